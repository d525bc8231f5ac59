//! The operations of a generated shader.
//!
//! No lowered program has these, and the verifier refuses them. The Vulkan back end puts them in place of
//! `Memory` nodes and some calls, so that the same builder folds its code, and `spirv::emit` writes them out.

use super::float::SingleOperation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceOp {
    Parameter(Parameter),
    /// The wave's position in its dispatch.
    WaveIndex,
    /// `[address low, address high]`: the four words of the last row of the region table that starts
    /// at or below the address. A row's first two words are its start, and the first row's is 0.
    FindRegion,
    /// `[cell]`: the two words of an 8-byte cell of memory.
    Read {
        bank: u32,
    },
    /// `[enabled, cell, low, high]`
    Write {
        bank: u32,
    },
    /// `[enabled, lock]`: tries once, and gives whether this lane now holds the lock.
    Lock,
    /// `[held, lock]`
    Unlock,
    /// `[word]`, which counts from the start of the bank.
    ReadWord {
        bank: u32,
    },
    /// `[enabled, word, value]`
    WriteWord {
        bank: u32,
    },
    /// Waits for the wave's other lanes, and orders the accesses before it and after it.
    Barrier,
    /// `[sources...]`: the device's own f32 operation, rounded to nearest. A result that is not exactly zero,
    /// and no larger than the least normal, becomes a NaN.
    Float(SingleOperation),
}

impl DeviceOp {
    pub(super) fn has_effect(self) -> bool {
        use DeviceOp::{Barrier, Lock, Unlock, Write, WriteWord};
        matches!(self, Write { .. } | WriteWord { .. } | Lock | Unlock | Barrier)
    }

    pub(super) fn reads_memory(self) -> bool {
        matches!(self, DeviceOp::Read { .. } | DeviceOp::ReadWord { .. })
    }
}

/// The push constants of a generated shader, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// A 0 that the driver's compiler cannot see.
    Zero,
    /// Lanes in the state buffer: the distance from one variable to the next.
    Stride,
    /// Loop rounds after which a wave stops, to go on in a later dispatch.
    Fuel,
    /// A power of two, and at least 2.
    RegionRows,
    /// A power of two.
    Locks,
    WavesPerGroup,
}

impl Parameter {
    pub const COUNT: usize = Parameter::WavesPerGroup as usize + 1;
}
