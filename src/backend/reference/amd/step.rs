//! The form in which the reference runs a block: steps over numbered slots.
//!
//! A value that is the same in every lane takes one word, and any other a row. A register has a slot of
//! its own, and the steps that use it name that slot, so nothing is copied or looked up on the way.

use std::sync::Arc;

use super::transfer::Transfer;
use crate::ir::float::{HostFloat, SingleOperation};
use crate::ir::{Binary, Combine, Routine, Unary, Variable};

/// A word for each lane.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Row<const N: usize>(pub [u32; N]);

/// A row or a scalar of a [`File`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(u32);

impl Slot {
    /// The scalar that is always 0.
    pub const ZERO: Slot = Slot::new(0, true);

    pub const fn new(number: usize, is_scalar: bool) -> Slot {
        Slot((number as u32) << 1 | is_scalar as u32)
    }

    #[inline(always)]
    pub fn is_scalar(self) -> bool {
        self.0 & 1 != 0
    }

    /// Among the slots of its kind.
    #[inline(always)]
    pub fn number(self) -> usize {
        self.0 as usize >> 1
    }

    /// Among all slots.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn plus(self, count: u32) -> Slot {
        Slot(self.0 + (count << 1))
    }
}

/// The contents of every slot.
#[derive(Clone, Default)]
pub struct File<const N: usize> {
    pub rows: Vec<Row<N>>,
    pub scalars: Vec<u32>,
}

impl<const N: usize> File<N> {
    #[inline(always)]
    pub fn lanes(&self, slot: Slot) -> [u32; N] {
        if slot.is_scalar() { [self.scalars[slot.number()]; N] } else { self.rows[slot.number()].0 }
    }

    #[inline(always)]
    pub fn row(&self, slot: Slot) -> &[u32; N] {
        &self.rows[slot.number()].0
    }

    #[inline(always)]
    pub fn word(&self, slot: Slot, lane: usize) -> u32 {
        if slot.is_scalar() { self.scalars[slot.number()] } else { self.row(slot)[lane] }
    }

    /// A scalar takes the first lane.
    #[inline(always)]
    pub fn set(&mut self, slot: Slot, lanes: [u32; N]) {
        if slot.is_scalar() {
            self.scalars[slot.number()] = lanes[0]
        } else {
            self.rows[slot.number()].0 = lanes
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub action: Action,
    pub result: Slot,
    /// Those that the action does not use are [`Slot::ZERO`].
    pub sources: [Slot; 3],
    /// Of an action that has more to say: the index of its [`Detail`].
    pub detail: u32,
}

/// Sources and results are rows unless the name says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Binary(Binary),
    BinaryWithScalar(Binary),
    ScalarBinary(Binary),
    Unary(Unary),
    ScalarUnary(Unary),
    /// `[row, if_not_zero, if_zero]`
    Select,
    ScalarSelect,
    Copy,
    ScalarCopy,
    /// A scalar to every lane.
    Spread,
    /// A scalar with a bit from each lane of the low or the high 32.
    Ballot(u8),
    OrOfLanes,
    /// `[row, scalar lane]`
    ReadLane,
    /// `[row, lane to read]`
    Shuffle,
    Exchange(Combine),
    /// On the host if it can be, and else by its detail's routine. The flag says that MODE flushes.
    Single(SingleOperation, bool),
    /// Its detail says it all.
    Detailed,
}

pub struct Detail {
    pub task: Task,
    pub sources: Vec<Slot>,
    pub results: Vec<Slot>,
}

pub enum Task {
    Call(Arc<Routine>, Option<HostFloat>),
    /// `[enabled, scalar to add, address low, address high, data...]`
    Memory(Transfer),
    /// `[scalar index]`
    GetIndexed(Variable),
    /// `[scalar index, value]`
    SetIndexed(Variable),
    /// `[scalar index, value, lanes written]`: tells a tracer of the write that comes next.
    Announce(Variable),
}

/// A bit for each of the 32 lanes from `32 * half`, which are 0 or 1.
#[inline(always)]
pub fn ballot<const N: usize>(bits: &[u32; N], half: usize) -> u32 {
    let bits = &bits.as_chunks::<32>().0[half % (N / 32)];
    let mut word = 0;
    for (lane, bit) in bits.iter().enumerate() {
        word |= bit << lane;
    }
    word
}

/// A bit for each lane for which `holds`.
#[inline(always)]
pub fn lanes_where<const N: usize>(holds: impl Fn(usize) -> bool) -> u64 {
    let bits = each_lane::<N>(
        #[inline(always)]
        |lane| holds(lane).into(),
    );
    u64::from(ballot(&bits, 0)) | if N > 32 { u64::from(ballot(&bits, 1)) << 32 } else { 0 }
}

/// Unlike `array::from_fn`, it is sure to be inlined into code for the CPU at hand.
#[inline(always)]
pub fn each_lane<const N: usize>(compute: impl Fn(usize) -> u32) -> [u32; N] {
    let mut words = [0; N];
    for (lane, word) in words.iter_mut().enumerate() {
        *word = compute(lane);
    }
    words
}

#[inline(always)]
pub fn or_of_lanes<const N: usize>(words: &[u32; N]) -> u32 {
    let mut all = 0;
    for word in words {
        all |= word;
    }
    all
}
