//! The operations of all generations. `isa` says how one is written, and its tables give them their numbers.

mod bits;
mod bytes;
mod compare;
mod compute;
mod control;
mod convert;
mod dot;
mod float;
mod fp8;
mod halves;
mod integer;
mod matrix;
mod meaning;
mod memory;
mod minmax;
mod mode;
mod moves;
mod refused;
mod scalar;
mod scalar_float;
mod steps;

pub use dot::{Accumulator, DotProduct, Factor};
pub use meaning::Meaning;

use super::isa::Operation;

pub(super) fn rows() -> Vec<Operation> {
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
        halves::rows(),
        minmax::rows(),
        fp8::rows(),
        dot::rows(),
        matrix::rows(),
        control::rows(),
        memory::rows(),
        refused::rows(),
    ];
    let mut rows: Vec<Operation> = groups.into_iter().flatten().collect();
    rows.extend(scalar_float::rows(&rows));
    rows
}
