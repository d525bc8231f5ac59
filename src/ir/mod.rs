//! The small language that AMD's programs are lowered to, and that every back end runs.
//!
//! Every value is a 32-bit word per lane of a wave, and every operation is defined for all inputs,
//! so no result depends on a device. Floats are built from these operations. Control flow is
//! uniform: all lanes of a wave run every node, and a lane that is switched off discards the result.

mod block;
mod builder;
mod device;
mod evaluate;
pub mod float;
mod fold;
mod masked;
mod node;
mod print;
mod repeat;
mod routine;
#[cfg(test)]
mod tests;
mod verify;
mod wide;
mod word;

pub use block::{Block, Position, choose_shares};
pub use builder::Builder;
pub use device::{DeviceOp, Parameter};
pub use evaluate::Bits;
pub use node::{Access, AccessKind, Binary, Bit, Combine, Node, Op, Unary, Value, Variable};
pub use print::listing;
pub use repeat::Repeat;
pub use routine::Routine;
pub use verify::verify;
pub use wide::Wide;
