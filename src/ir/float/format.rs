//! The three formats, and what can be read from or done to a float's bits without arithmetic.

use super::Floats;
use crate::ir::{Bit, Builder, Value, Wide};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    F32,
    F64,
}

impl Format {
    /// Bits of the significand, with the implicit one.
    pub fn precision(self) -> u32 {
        match self {
            Format::F16 => 11,
            Format::F32 => 24,
            Format::F64 => 53,
        }
    }

    pub fn bias(self) -> u32 {
        match self {
            Format::F16 => 15,
            Format::F32 => 127,
            Format::F64 => 1023,
        }
    }

    pub(super) fn words(self) -> usize {
        if self == Format::F64 { 2 } else { 1 }
    }

    /// Where its rounding field is in MODE. f16 has none of its own and follows f64.
    pub(super) fn mode_offset(self) -> u32 {
        if self == Format::F32 { 0 } else { 2 }
    }

    /// Where the exponent starts in the top word. This and the next four describe that word.
    pub(super) fn exponent_offset(self) -> u32 {
        (self.precision() - 1) % 32
    }

    pub(super) fn min_normal(self) -> u32 {
        1 << self.exponent_offset()
    }

    pub(super) fn infinity(self) -> u32 {
        (2 * self.bias() + 1) * self.min_normal()
    }

    pub(super) fn sign(self) -> u32 {
        self.infinity() + self.min_normal()
    }

    pub(super) fn quiet_bit(self) -> u32 {
        self.min_normal() / 2
    }
}

/// A float in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub format: Format,
    /// The word with the sign and exponent. An f16 is zero-extended.
    pub top: Value,
    /// The low word of an f64, and zero otherwise.
    pub low: Value,
}

impl Float {
    /// From the words of its registers, low word first. An f16 is the low half of its word.
    pub fn from_words(b: &Builder, format: Format, words: &[Value]) -> Float {
        match format {
            Format::F16 => Float::from_top(format, b.field(words[0], 0, 16)),
            Format::F32 => Float::from_top(format, words[0]),
            Format::F64 => Float { format, top: words[1], low: words[0] },
        }
    }

    pub fn words(self) -> Vec<Value> {
        if self.format == Format::F64 { vec![self.low, self.top] } else { vec![self.top] }
    }

    pub fn from_top(format: Format, top: impl Into<Value>) -> Float {
        Float { format, top: top.into(), low: Value::ZERO }
    }

    pub fn zero(format: Format) -> Float {
        Float::from_top(format, 0)
    }

    pub fn one(format: Format) -> Float {
        Float::from_top(format, format.bias() * format.min_normal())
    }

    pub fn infinity(format: Format) -> Float {
        Float::from_top(format, format.infinity())
    }

    /// What an invalid operation gives: the negative quiet NaN with no payload.
    pub fn invalid(format: Format) -> Float {
        Float::from_top(format, format.sign() | format.infinity() | format.quiet_bit())
    }

    /// The largest float below the one whose top word is `top` and whose other bits are zero.
    pub(super) fn below(format: Format, top: u32) -> Float {
        let low = if format == Format::F64 { u32::MAX } else { 0 };
        Float { format, top: (top - 1).into(), low: low.into() }
    }
}

impl Floats<'_> {
    pub fn select(self, bit: Bit, if_set: Float, if_clear: Float) -> Float {
        let top = self.b.select(bit, if_set.top, if_clear.top);
        Float { top, low: self.b.select(bit, if_set.low, if_clear.low), ..if_set }
    }

    /// The value of the first case that holds, or else `otherwise`.
    pub fn first_of<const N: usize>(self, cases: [(Bit, Float); N], otherwise: Float) -> Float {
        cases.into_iter().rev().fold(otherwise, |rest, (holds, value)| self.select(holds, value, rest))
    }

    pub fn sign_bit(self, x: Float) -> Bit {
        self.b.uge(x.top, x.format.sign())
    }

    pub fn abs(self, x: Float) -> Float {
        Float { top: self.b.and(x.top, x.format.sign() - 1), ..x }
    }

    pub fn neg(self, x: Float) -> Float {
        self.neg_if(Bit::TRUE, x)
    }

    pub fn neg_if(self, bit: Bit, x: Float) -> Float {
        Float { top: self.b.xor(x.top, self.b.select(bit, x.format.sign(), 0)), ..x }
    }

    /// The exponent's field, with its bias.
    pub fn exponent_field(self, x: Float) -> Value {
        self.b.shr(self.abs(x).top, x.format.exponent_offset())
    }

    /// One word that compares with zero, the least normal and infinity as the magnitude does.
    fn summary(self, x: Float) -> Value {
        self.b.or(self.abs(x).top, self.b.ne(x.low, 0))
    }

    pub fn is_zero(self, x: Float) -> Bit {
        self.b.eq(self.summary(x), 0)
    }

    pub fn is_zero_or_denormal(self, x: Float) -> Bit {
        self.b.ult(self.abs(x).top, x.format.min_normal())
    }

    pub fn is_finite(self, x: Float) -> Bit {
        self.b.ult(self.abs(x).top, x.format.infinity())
    }

    pub fn is_infinite(self, x: Float) -> Bit {
        self.b.eq(self.summary(x), x.format.infinity())
    }

    pub fn is_nan(self, x: Float) -> Bit {
        self.b.ugt(self.summary(x), x.format.infinity())
    }

    pub(super) fn is_signalling(self, x: Float) -> Bit {
        self.b.both(self.is_nan(x), self.b.eq(self.b.and(x.top, x.format.quiet_bit()), 0))
    }

    pub fn same_bits(self, x: Float, y: Float) -> Bit {
        self.b.both(self.b.eq(x.top, y.top), self.b.eq(x.low, y.low))
    }

    pub(super) fn zero_of_sign(self, x: Float) -> Float {
        Float::from_top(x.format, self.b.and(x.top, x.format.sign()))
    }

    /// `x` as arithmetic reads it: a denormal is a zero of its sign, unless MODE keeps them.
    pub fn source(self, x: Float) -> Float {
        self.flush_unless(self.keeps_denormal_sources(x.format), x)
    }

    pub fn flush_unless(self, kept: Bit, x: Float) -> Float {
        self.select(self.b.both(self.b.negate(kept), self.is_zero_or_denormal(x)), self.zero_of_sign(x), x)
    }

    /// The first of `sources` that is a NaN, made quiet in IEEE mode; or else `result`.
    pub fn nan_or(self, sources: &[Float], result: Float) -> Float {
        let first = sources.iter().copied().rev().reduce(|later, x| self.select(self.is_nan(x), x, later));
        let any = self.b.any(sources.iter().map(|&x| self.is_nan(x)));
        first.map_or(result, |nan| self.select(any, self.nan_as(result.format, nan), result))
    }

    /// A NaN in `format`, with its sign and the top of its payload. Narrowing could lose the whole
    /// payload, so it always makes the NaN quiet.
    pub(super) fn nan_as(self, format: Format, nan: Float) -> Float {
        let b = self.b;
        let narrows = format.precision() < nan.format.precision();
        let quiet_bit = b.select(b.either(narrows.into(), self.is_ieee()), format.quiet_bit(), 0);
        let moved = if format == nan.format { nan } else { self.payload_as(format, nan) };
        Float { top: b.or(moved.top, quiet_bit), ..moved }
    }

    fn payload_as(self, format: Format, nan: Float) -> Float {
        let b = self.b;
        let payload = b.shl64(Wide::new(nan.low, nan.top), 32 - nan.format.exponent_offset());
        let payload = b.shr64(payload, 32 - format.exponent_offset());
        let low = if format == Format::F64 { payload.lo } else { Value::ZERO };
        self.neg_if(self.sign_bit(nan), Float { format, top: b.or(payload.hi, format.infinity()), low })
    }
}
