//! The ways to write an arithmetic row's meaning as a closure over its sources.
//!
//! Each puts the closure in the frame of `lower::alu`. They differ in what the closure sees.

use super::Meaning;
use crate::amd::isa::{OperandSlot, Signature, Type};
use crate::amd::lower::alu::{Alu, Datum, Frame, Results};
use crate::ir::float::{Float, Floats};
use crate::ir::{Builder, Value, Wide};

pub trait Shareable: Send + Sync + 'static {}

impl<T: Send + Sync + 'static> Shareable for T {}

/// For sources of several kinds.
pub fn compute<const N: usize, R: Into<Results>>(row: impl Fn(&Alu, [Datum; N]) -> R + Shareable) -> Meaning {
    framed(false, Box::new(move |alu, sources| row(alu, all(sources)).into()))
}

/// Each source is a word, extended by its type's sign if it is narrower.
pub fn words<const N: usize, R: Into<Results>>(row: impl Fn(&Alu, [Value; N]) -> R + Shareable) -> Meaning {
    compute(move |alu, sources| row(alu, sources.map(Datum::word)))
}

/// Each source is 64 bits, extended by its type's sign if it is narrower.
pub fn wides<const N: usize, R: Into<Results>>(row: impl Fn(&Alu, [Wide; N]) -> R + Shareable) -> Meaning {
    compute(move |alu, sources| row(alu, sources.map(Datum::wide)))
}

/// Like `wides`, for an exact result that `clamp` saturates and that otherwise wraps.
pub fn saturating<const N: usize>(row: impl Fn(&Alu, [Wide; N]) -> Wide + Shareable) -> Meaning {
    wides(move |alu, sources| saturate(alu, row(alu, sources)))
}

pub fn floats<const N: usize, R: Into<Results>>(
    row: impl Fn(Floats, [Float; N]) -> R + Shareable,
) -> Meaning {
    compute(move |alu, sources| row(alu.floats, sources.map(Datum::float)))
}

/// Like `floats`, for the instructions whose `omod` acts even while MODE keeps denormals.
pub fn floats_always_scaled<const N: usize>(
    row: impl Fn(Floats, [Float; N]) -> Float + Shareable,
) -> Meaning {
    framed(true, Box::new(move |alu, sources| row(alu.floats, all(sources).map(Datum::float)).into()))
}

type Row = dyn Fn(&Alu, &[Datum]) -> Results + Send + Sync;

fn framed(always_scaled: bool, row: Box<Row>) -> Meaning {
    Meaning::runs(move |wave, instruction| {
        let mut frame = Frame::new(wave, instruction);
        frame.scales_in_any_denormal_mode = always_scaled;
        frame.run(&row)
    })
}

fn all<const N: usize>(sources: &[Datum]) -> [Datum; N] {
    sources.try_into().expect("a row's closure takes as many sources as its signature has")
}

/// A signed 64-bit number as a word, held to the range of the result's type under `clamp`.
pub fn saturate(alu: &Alu, exact: Wide) -> Value {
    if alu.clamp { saturate_to(alu, alu.result, exact) } else { exact.lo }
}

pub fn saturate_to(b: &Builder, ty: Type, exact: Wide) -> Value {
    let (least, greatest): (i64, i64) = match ty {
        Type::U16 => (0, u16::MAX.into()),
        Type::I16 => (i16::MIN.into(), i16::MAX.into()),
        Type::I32 => (i32::MIN.into(), i32::MAX.into()),
        _ => (0, u32::MAX.into()),
    };
    let limited = b.select(b.slt64(greatest as u64, exact), greatest as u32, exact.lo);
    b.select(b.slt64(exact, least as u64), least as u32, limited)
}

impl Signature {
    /// For a family of rows: the same slots, with type `to` wherever this has `from`.
    pub(super) fn replacing(&self, from: Type, to: Type) -> Signature {
        let replace =
            |slot: &OperandSlot| if slot.ty == from { OperandSlot { ty: to, ..*slot } } else { *slot };
        Signature {
            results: self.results.iter().map(replace).collect(),
            sources: self.sources.iter().map(replace).collect(),
        }
    }
}
