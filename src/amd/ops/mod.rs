//! The rows of the opcode table. `isa` says how one is written.

mod bits;
mod bytes;
mod compare;
mod compute;
mod control;
mod convert;
mod float;
mod integer;
mod meaning;
mod memory;
mod mode;
mod moves;
mod refused;
mod scalar;
mod steps;

pub use meaning::Meaning;

use super::isa::Op;

pub(super) fn rows() -> Vec<Op> {
    let groups = [
        scalar::rows(),
        compare::rows(),
        mode::rows(),
        moves::rows(),
        integer::rows(),
        bytes::rows(),
        float::rows(),
        convert::rows(),
        steps::rows(),
        control::rows(),
        memory::rows(),
        refused::rows(),
    ];
    groups.into_iter().flatten().collect()
}
