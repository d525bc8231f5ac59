//! The form in which the reference runs a block: steps over numbered slots.
//!
//! A value that is the same in every lane takes one word, and any other a row. A register has a slot of
//! its own, and the steps that use it name that slot, so nothing is copied or looked up on the way.

use std::sync::Arc;

use super::transfer::Transfer;
use crate::base::simd::lanes_where;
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

    #[inline(always)]
    pub fn words_mut(&mut self, slot: Slot) -> &mut [u32] {
        if slot.is_scalar() {
            std::slice::from_mut(&mut self.scalars[slot.number()])
        } else {
            &mut self.rows[slot.number()].0
        }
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

/// The most waves that run side by side.
pub const GANG: usize = 8;

/// The files of several waves, slot by slot.
#[derive(Default)]
pub struct GangFile<const N: usize> {
    /// With a spare row, so that no two slots are a multiple of 4 KiB apart, which a CPU takes for one address.
    pub rows: Vec<[Row<N>; GANG + 1]>,
    pub scalars: Vec<[u32; GANG]>,
}

impl<const N: usize> GangFile<N> {
    #[inline(always)]
    pub fn take_in(&mut self, wave: usize, file: &File<N>) {
        self.rows.resize(file.rows.len(), [Row([0; N]); GANG + 1]);
        self.scalars.resize(file.scalars.len(), [0; GANG]);
        self.rows.iter_mut().zip(&file.rows).for_each(|(rows, &own)| rows[wave] = own);
        self.scalars.iter_mut().zip(&file.scalars).for_each(|(words, &own)| words[wave] = own);
    }

    #[inline(always)]
    pub fn hand_out(&self, wave: usize, file: &mut File<N>) {
        self.rows.iter().zip(&mut file.rows).for_each(|(rows, own)| *own = rows[wave]);
        self.scalars.iter().zip(&mut file.scalars).for_each(|(words, own)| *own = words[wave]);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub action: Action,
    /// The action's.
    pub code: u8,
    pub result: Slot,
    /// Those that the action does not use are [`Slot::ZERO`].
    pub sources: [Slot; 4],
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
    /// `[low scalar, if_set, if_clear, high scalar]`: by each lane's bit of a mask.
    SelectByMask,
    /// `x & !y`, which is how a mask loses lanes.
    ScalarAndNot,
    Copy,
    ScalarCopy,
    /// A scalar to every lane.
    Spread,
    /// A scalar with a bit from each lane of the low or the high 32.
    Ballot(u8),
    /// The same of a comparison.
    BallotOf(Binary, u8),
    /// `[low scalar, high scalar]`: each lane's bit of a mask.
    LaneBits,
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

impl Action {
    /// A different number for each.
    pub fn code(self) -> u8 {
        match self {
            Action::Binary(binary) => binary as u8,
            Action::BinaryWithScalar(binary) => 0x10 + binary as u8,
            Action::ScalarBinary(binary) => 0x20 + binary as u8,
            Action::BallotOf(binary, half) => 0x30 + 0x10 * half + binary as u8,
            Action::Unary(unary) => 0x50 + unary as u8,
            Action::ScalarUnary(unary) => 0x58 + unary as u8,
            Action::Single(operation, flushes) => 0x60 + 2 * operation as u8 + u8::from(flushes),
            Action::Ballot(half) => 0x70 + half,
            Action::Exchange(combine) => 0x72 + combine as u8,
            Action::Select => 0x80,
            Action::ScalarSelect => 0x81,
            Action::Copy => 0x82,
            Action::ScalarCopy => 0x83,
            Action::Spread => 0x84,
            Action::LaneBits => 0x85,
            Action::OrOfLanes => 0x86,
            Action::ReadLane => 0x87,
            Action::Shuffle => 0x88,
            Action::SelectByMask => 0x89,
            Action::ScalarAndNot => 0x8a,
            Action::Detailed => 0x8b,
        }
    }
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

/// A bit for each of the 32 lanes from `32 * half` for which `holds`.
#[inline(always)]
pub fn ballot<const N: usize>(half: usize, holds: impl Fn(usize) -> bool) -> u32 {
    (lanes_where::<N>(holds) >> (32 * half)) as u32
}
