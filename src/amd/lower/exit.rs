//! The ways in which an instruction ends its block.

use super::Wave;
use crate::ir::{Bit, Wide};

#[derive(Clone, Copy)]
pub enum Exit {
    /// To this offset if the bit is set, and else to the next instruction.
    Branch(Bit, u32),
    /// To an address.
    Jump(Wide),
    /// If the bit is clear, the wave faults instead.
    Barrier(Bit),
    End,
}

impl Wave<'_> {
    /// Goes to the instruction's label if `taken`, which must be the same in every lane.
    pub fn branch_if(&self, taken: Bit) {
        let located = self.located();
        self.exit.set(Some(Exit::Branch(taken, located.branch_target().unwrap_or(located.next()))));
    }

    pub fn jump(&self, address: Wide) {
        self.exit.set(Some(Exit::Jump(address)));
    }

    pub fn barrier(&self, is_allowed: Bit) {
        self.exit.set(Some(Exit::Barrier(is_allowed)));
    }

    pub fn end(&self) {
        self.exit.set(Some(Exit::End));
    }

    pub fn next_address(&self) -> Wide {
        (self.code_address + u64::from(self.located().next())).into()
    }
}
