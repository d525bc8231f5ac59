//! The scalar types of buffers and formulas: their layout, rounding and text.
//!
//! `ir` and `rdna2` take no arithmetic from here, so that a formula can disagree with them.

mod float;
mod narrow;
mod scalar;

pub use float::Float;
pub use narrow::NarrowFloat;
pub use scalar::ScalarType;
