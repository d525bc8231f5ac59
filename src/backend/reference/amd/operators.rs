//! A small function for each action, compiled for the CPU at hand.
//!
//! One `match` in the interpreter's loop would be simpler. But the compiler then shares the loads of its
//! arms, and no longer vectorises some of them, which costs a factor of three.

use multiversion::multiversion;

use super::step::{Action, File, GANG, GangFile, Step, ballot};
use crate::audit::lanes_in;
use crate::base::simd::{choose, each_lane, merge, or_of_lanes};
use crate::ir::float::SingleOperation;
use crate::ir::{Binary, Combine, Unary};

/// Tells whether it has done the step. If not, the step's detail says what to do.
///
/// A function pointer would reach a closure that has its own CPU features only through a second call.
type Operator<const N: usize> = &'static (dyn Fn(&Step, &mut File<N>) -> bool + Sync);

/// Does the step for some waves of a gang, and gives those for which it has not.
type GangOperator<const N: usize> = &'static (dyn Fn(&Step, &mut GangFile<N>, u64) -> u64 + Sync);

/// By [`Action::code`].
pub struct Operators<const N: usize> {
    alone: Box<[Operator<N>; 256]>,
    together: Box<[GangOperator<N>; 256]>,
}

impl<const N: usize> Default for Operators<N> {
    fn default() -> Operators<N> {
        operators()
    }
}

impl<const N: usize> Operators<N> {
    /// Runs `steps` from `first`, and gives the index of the first that needs its detail, or their number.
    #[inline(always)]
    pub fn run(&self, steps: &[Step], first: usize, file: &mut File<N>) -> usize {
        let stopped = steps[first..].iter().position(|step| !self.alone[usize::from(step.code)](step, file));
        stopped.map_or(steps.len(), |index| first + index)
    }

    #[inline(always)]
    pub fn run_for_gang(&self, step: &Step, file: &mut GangFile<N>, waves: u64) -> u64 {
        self.together[usize::from(step.code)](step, file, waves)
    }
}

/// The closures take on the target's features from this function.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn operators<const N: usize>() -> Operators<N> {
    let mut all = Operators::<N> {
        alone: Box::new([&|_, _| false; 256]),
        together: Box::new([&|_, _, waves| waves; 256]),
    };
    macro_rules! place {
        ($file:ident, $slot:expr, row $(, $wave:ident)?) => {
            $file.rows[$slot.number()]$([$wave % GANG])?.0
        };
        ($file:ident, $slot:expr, scalar $(, $wave:ident)?) => {
            $file.scalars[$slot.number()]$([$wave % GANG])?
        };
    }
    macro_rules! source {
        ($place:expr, row) => {
            &$place
        };
        ($place:expr, scalar) => {
            $place
        };
    }
    macro_rules! together {
        (($($name:ident: scalar),*) -> scalar, $value:expr) => {
            &|step, file, waves| {
                let [$($name,)* ..] = step.sources.map(|slot| slot.number());
                let ($($name,)* old) = ($(file.scalars[$name],)* file.scalars[step.result.number()]);
                let new = each_lane(#[inline(always)] |wave| {
                    $(let $name = $name[wave];)*
                    $value
                });
                file.scalars[step.result.number()] = merge(waves as u32, &new, &old);
                0
            }
        };
        (($($name:ident: $kind:tt),*) -> $result:tt, $value:expr) => {
            &|step, file, waves| {
                let ([$($name,)* ..], result, mut left) = (step.sources, step.result, 0);
                for wave in lanes_in(waves) {
                    $(let $name = source!(place!(file, $name, $kind, wave), $kind);)*
                    match Option::from($value) {
                        Some(value) => place!(file, result, $result, wave) = value,
                        None => left |= 1 << wave,
                    }
                }
                left
            }
        };
    }
    macro_rules! define {
        ($action:expr, ($($name:ident: $kind:tt),*) -> $result:tt, $value:expr) => {
            all.alone[usize::from($action.code())] = &|step, file| {
                let [$($name,)* ..] = step.sources;
                $(let $name = source!(place!(file, $name, $kind), $kind);)*
                let Some(value) = Option::from($value) else { return false };
                place!(file, step.result, $result) = value;
                true
            };
            all.together[usize::from($action.code())] = together!(($($name: $kind),*) -> $result, $value);
        };
    }
    macro_rules! lanes {
        ($lane:ident => $word:expr) => {
            each_lane::<N>(
                #[inline(always)]
                |$lane| $word,
            )
        };
    }
    macro_rules! binaries {
        ($($name:ident)*) => {$(
            define!(Action::Binary(Binary::$name), (x: row, y: row) -> row, lanes!(lane => Binary::$name.apply(x[lane], y[lane])));
            define!(Action::BinaryWithScalar(Binary::$name), (x: row, y: scalar) -> row, lanes!(lane => Binary::$name.apply(x[lane], y)));
            define!(Action::ScalarBinary(Binary::$name), (x: scalar, y: scalar) -> scalar, Binary::$name.apply(x, y));
        )*};
    }
    macro_rules! unaries {
        ($($name:ident)*) => {$(
            define!(Action::Unary(Unary::$name), (x: row) -> row, lanes!(lane => Unary::$name.apply(x[lane])));
            define!(Action::ScalarUnary(Unary::$name), (x: scalar) -> scalar, Unary::$name.apply(x));
        )*};
    }
    macro_rules! halves {
        ($($half:literal)*) => {$(
            define!(Action::Ballot($half), (x: row) -> scalar, ballot::<N>($half, #[inline(always)] |lane| x[lane] != 0));
            halves!($half: Equal Less LessSigned);
        )*};
        ($half:literal: $($name:ident)*) => {$(
            define!(Action::BallotOf(Binary::$name, $half), (x: row, y: row) -> scalar,
                ballot::<N>($half, #[inline(always)] |lane| Binary::$name.apply(x[lane], y[lane]) != 0));
        )*};
    }
    macro_rules! singles {
        ($($name:ident $flushes:literal),*) => {$(
            define!(Action::Single(SingleOperation::$name, $flushes), (x: row, y: row, z: row) -> row, SingleOperation::$name.apply($flushes, [x, y, z]));
        )*};
    }
    binaries!(Add Subtract Multiply MultiplyHigh Divide And Or Xor ShiftLeft ShiftRight ShiftRightSigned Equal Less LessSigned);
    unaries!(LeadingZeros CountOnes Reverse);
    halves!(0 1);
    singles!(Add false, Add true, Multiply false, Multiply true, Fma false, Fma true);
    define!(Action::Select, (tested: row, x: row, y: row) -> row, lanes!(lane => choose(tested[lane] != 0, x[lane], y[lane])));
    define!(Action::ScalarSelect, (tested: scalar, x: scalar, y: scalar) -> scalar, choose(tested != 0, x, y));
    define!(Action::SelectByMask, (low: scalar, x: row, y: row, high: scalar) -> row,
        lanes!(lane => choose(is_in_mask(low, high, lane), x[lane], y[lane])));
    define!(Action::ScalarAndNot, (x: scalar, y: scalar) -> scalar, x & !y);
    define!(Action::Copy, (x: row) -> row, *x);
    define!(Action::ScalarCopy, (x: scalar) -> scalar, x);
    define!(Action::Spread, (x: scalar) -> row, [x; N]);
    define!(Action::LaneBits, (low: scalar, high: scalar) -> row, lane_bits::<N>(low, high));
    define!(Action::OrOfLanes, (x: row) -> scalar, or_of_lanes(x));
    define!(Action::ReadLane, (x: row, lane: scalar) -> scalar, x[lane as usize % N]);
    define!(Action::Shuffle, (x: row, sources: row) -> row, shuffle(x, sources));
    define!(Action::Exchange(Combine::Or), (to: row, x: row, from: row) -> row, exchange(Combine::Or, to, x, from));
    define!(Action::Exchange(Combine::Max), (to: row, x: row, from: row) -> row, exchange(Combine::Max, to, x, from));
    all
}

#[inline(always)]
fn is_in_mask(low: u32, high: u32, lane: usize) -> bool {
    (if lane < 32 { low } else { high }) & 1 << (lane % 32) != 0
}

#[inline(always)]
pub fn lane_bits<const N: usize>(low: u32, high: u32) -> [u32; N] {
    each_lane(
        #[inline(always)]
        |lane| is_in_mask(low, high, lane).into(),
    )
}

#[inline(always)]
pub fn shuffle<const N: usize>(values: &[u32; N], sources: &[u32; N]) -> [u32; N] {
    each_lane(
        #[inline(always)]
        |lane| values[sources[lane] as usize % N],
    )
}

pub fn exchange<const N: usize>(
    combine: Combine,
    targets: &[u32; N],
    values: &[u32; N],
    sources: &[u32; N],
) -> [u32; N] {
    let mut cells = [0; N];
    for (&target, &value) in targets.iter().zip(values) {
        let cell = &mut cells[target as usize % N];
        *cell = match combine {
            Combine::Or => *cell | value,
            Combine::Max => value.max(*cell),
        };
    }
    shuffle(&cells, sources)
}
