//! Follows the bits that nothing has set through a wave's steps.
//!
//! Each slot has a shadow with those bits, and an origin that says where they came from. A slot with no
//! origin has none, whatever its shadow holds. A block that reads only such slots skips all of this.

use multiversion::multiversion;

use super::layout::Layout;
use super::operators::{exchange, lane_bits, shuffle};
use super::step::{Action, Detail, File, Slot, Step, ballot};
use crate::audit::Origin;
use crate::base::simd::{all_if, each_lane, or_of_lanes};
use crate::ir::{Binary, Bits, Combine};

pub const SET: Origin = Origin(0);

pub struct Shadow<const N: usize> {
    bits: File<N>,
    /// By [`Slot::index`].
    origins: Vec<Origin>,
}

impl<const N: usize> Shadow<N> {
    pub fn new(layout: &Layout) -> Shadow<N> {
        Shadow { bits: layout.file_of_zeros(), origins: vec![SET; layout.indices()] }
    }

    #[inline(always)]
    pub fn origin(&self, slot: Slot) -> Origin {
        self.origins[slot.index()]
    }

    #[inline(always)]
    pub fn set_origin(&mut self, slot: Slot, origin: Origin) {
        self.origins[slot.index()] = origin;
    }

    /// Of several origins the greatest is kept: see `origins`.
    #[inline(always)]
    pub fn origin_of_all(&self, slots: &[Slot]) -> Origin {
        slots.iter().fold(SET, |all, &slot| all.max(self.origin(slot)))
    }

    #[inline(always)]
    pub fn bits(&self, slot: Slot) -> [u32; N] {
        if self.origin(slot) == SET { [0; N] } else { self.bits.lanes(slot) }
    }

    #[inline(always)]
    pub fn word(&self, slot: Slot, lane: usize) -> u32 {
        if self.origin(slot) == SET { 0 } else { self.bits.word(slot, lane) }
    }

    #[inline(always)]
    pub fn words_mut(&mut self, slot: Slot) -> &mut [u32] {
        self.bits.words_mut(slot)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, bits: [u32; N], origin: Origin) {
        self.bits.set(slot, bits);
        self.set_origin(slot, if or_of_lanes(&bits) == 0 { SET } else { origin });
    }

    /// Comes before the step, which may overwrite its sources.
    #[inline(always)]
    pub fn follow(&mut self, step: &Step, file: &File<N>) {
        match self.origin_of_all(&step.sources) {
            SET => self.set_origin(step.result, SET),
            origin => follow_unset(self, step, file, origin),
        }
    }

    /// In each lane, any unset bit of a source leaves all of the results unset.
    pub fn follow_call(&mut self, call: &Detail) {
        let origin = self.origin_of_all(&call.sources);
        if origin == SET {
            return call.results.iter().for_each(|&slot| self.set_origin(slot, SET));
        }
        let mut any = [0; N];
        for bits in call.sources.iter().map(|&slot| self.bits(slot)) {
            any = each_lane(|lane| any[lane] | all_if_any(bits[lane]));
        }
        call.results.iter().for_each(|&slot| self.set(slot, any, origin));
    }
}

#[inline(always)]
fn all_if_any(bits: u32) -> u32 {
    all_if(bits != 0)
}

#[multiversion(targets("x86_64+avx2+fma"))]
fn follow_unset<const N: usize>(shadow: &mut Shadow<N>, step: &Step, file: &File<N>, mut origin: Origin) {
    let [a, b, c, high] = step.sources;
    let (mut values, mut unset) =
        ([file.lanes(a), file.lanes(b), file.lanes(c)], [shadow.bits(a), shadow.bits(b), shadow.bits(c)]);
    if step.action == Action::SelectByMask {
        values[0] = lane_bits(values[0][0], file.word(high, 0));
        unset[0] = lane_bits(unset[0][0], shadow.word(high, 0));
    }
    let source = |index: usize, lane: usize| Bits { value: values[index][lane], unset: unset[index][lane] };
    let bits = match step.action {
        Action::Binary(binary) | Action::BinaryWithScalar(binary) | Action::ScalarBinary(binary) => binary
            .in_each_lane(
                #[inline(always)]
                |binary, lane| binary.unset(source(0, lane), source(1, lane)),
            ),
        Action::Unary(unary) | Action::ScalarUnary(unary) => each_lane(|lane| unary.unset(source(0, lane))),
        Action::ScalarAndNot => {
            [Binary::And.unset(source(0, 0), Bits { value: !values[1][0], ..source(1, 0) }); N]
        }
        Action::Select | Action::ScalarSelect | Action::SelectByMask => {
            // A side that no lane takes is no origin of the result.
            let taken = |side: usize| {
                or_of_lanes(&each_lane::<N>(
                    #[inline(always)]
                    |lane| unset[side][lane] & all_if_any(u32::from((values[0][lane] != 0) == (side == 1))),
                ))
            };
            origin = [(a, 1), (high, 1), (b, taken(1)), (c, taken(2))]
                .into_iter()
                .filter(|&(_, bits)| bits != 0)
                .fold(SET, |all, (slot, _)| all.max(shadow.origin(slot)));
            each_lane(
                #[inline(always)]
                |lane| source(0, lane).unset_of_select(source(1, lane), source(2, lane)),
            )
        }
        Action::Copy | Action::ScalarCopy | Action::Spread => unset[0],
        Action::Ballot(half) => [ballot::<N>(half.into(), |lane| unset[0][lane] != 0); N],
        Action::BallotOf(binary, half) => {
            let open: [u32; N] = binary.in_each_lane(
                #[inline(always)]
                |binary, lane| binary.unset(source(0, lane), source(1, lane)),
            );
            [ballot::<N>(half.into(), |lane| open[lane] != 0); N]
        }
        Action::LaneBits => lane_bits(unset[0][0], unset[1][0]),
        Action::OrOfLanes => {
            [or_of_lanes(&unset[0]) & !or_of_lanes(&each_lane::<N>(|lane| values[0][lane] & !unset[0][lane]));
                N]
        }
        Action::ReadLane | Action::Shuffle => {
            let moved = shuffle(&unset[0], &values[1]);
            each_lane(|lane| moved[lane] | all_if_any(unset[1][lane]))
        }
        Action::Exchange(combine) => {
            let moved = exchange(Combine::Or, &values[0], &unset[1], &values[2]);
            // What a lane sends to an unknown cell may arrive anywhere.
            let astray = or_of_lanes(&each_lane::<N>(|lane| {
                all_if_any(unset[0][lane]) & (values[1][lane] | unset[1][lane])
            }));
            let widened = |bits: u32| if combine == Combine::Or { bits } else { all_if_any(bits) };
            each_lane(|lane| widened(moved[lane] | astray) | all_if_any(unset[2][lane]))
        }
        Action::Single(..) => each_lane(
            #[inline(always)]
            |lane| all_if_any(unset[0][lane] | unset[1][lane] | unset[2][lane]),
        ),
        Action::Detailed => unreachable!("its task follows its own bits"),
    };
    shadow.set(step.result, bits, origin);
}
