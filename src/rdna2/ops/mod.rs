//! The rows of the opcode table. `isa` says how one is written.

mod meaning;
mod refused;

pub use meaning::Meaning;

use super::isa::Op;

pub(super) fn rows() -> Vec<Op> {
    refused::rows()
}
