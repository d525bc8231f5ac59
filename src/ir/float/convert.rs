//! Conversions between formats, to and from integers, and to whole numbers.

use std::ops::RangeInclusive;

use super::long::Long;
use super::real::Real;
use super::{Float, FloatOperation, Floats, Format, Rounding};
use crate::ir::{Bit, Value, Wide};

impl<'a> Floats<'a> {
    pub fn convert(self, format: Format, x: Float) -> Float {
        self.shared(FloatOperation::Convert, format, [x], 0, |f, [x], _| {
            let infinity = f.neg_if(f.sign_bit(x), Float::infinity(format));
            f.nan_or(&[x], f.select(f.is_finite(x), f.round(f.unpack(f.source(x)), format), infinity))
        })
    }

    pub fn convert_unsigned(self, format: Format, x: Value) -> Float {
        self.shared(FloatOperation::FromUnsigned, format, [], x, |f, [], x| {
            f.round(f.real(Bit::FALSE, &[x], 0), format)
        })
    }

    pub fn convert_signed(self, format: Format, x: Value) -> Float {
        self.shared(FloatOperation::FromSigned, format, [], x, |f, [], x| {
            f.round(f.real(f.b.is_negative(x), &[f.b.abs(x)], 0), format)
        })
    }

    /// `±magnitude * 2^scale`, rounded as MODE says.
    pub fn convert_scaled(
        self,
        format: Format,
        negative: Bit,
        magnitude: Wide,
        scale: impl Into<Value>,
    ) -> Float {
        self.round(self.real(negative, &magnitude.words(), scale), format)
    }

    /// Saturates to `range`, which holds 0 and fits `i32` or `u32`. A NaN gives 0.
    pub fn to_integer(self, x: Float, rounding: Rounding, range: RangeInclusive<i64>) -> Value {
        let x = self.source(x);
        self.saturated(x, self.unpack(x), rounding, range)
    }

    /// The exact product of `x` and the end of `range`, converted as by `to_integer`. This gives the
    /// `unorm` and `snorm` formats. `x` is an f16 or an f32.
    pub fn to_normalized(self, x: Float, rounding: Rounding, range: RangeInclusive<i64>) -> Value {
        let x = self.source(x);
        let factor = self.normalized(self.real(Bit::FALSE, &[(*range.end() as u32).into()], 0));
        self.saturated(x, self.product(self.unpack(x), factor), rounding, range)
    }

    fn saturated(self, x: Float, real: Real<'a>, rounding: Rounding, range: RangeInclusive<i64>) -> Value {
        let b = self.b;
        let Wide { lo: rest, hi: whole } = self.fixed_point(real);
        let limit = b.select(real.negative, range.start().unsigned_abs() as u32, *range.end() as u32);
        let beyond = b.any([b.sgt(real.exponent, 31), b.uge(whole, limit), self.is_infinite(x)]);
        let rounded = b.add(whole, self.rounds_away(rounding, real.negative, b.bit(whole, 0), rest));
        let magnitude = b.select(self.is_nan(x), 0, b.select(beyond, limit, rounded));
        b.select(real.negative, b.neg(magnitude), magnitude)
    }

    /// `floor`, `ceil` and their like. A zero keeps the sign of `x`.
    pub fn round_to_whole(self, x: Float, rounding: Rounding) -> Float {
        self.shared(FloatOperation::Whole(rounding), x.format, [x], 0, |f, [x], _| {
            let (b, format, x) = (f.b, x.format, f.source(x));
            let real = f.unpack(x);
            let bits = Long::new(b, &x.words());
            let fraction_bits = b.sub(format.precision() - 1, real.exponent);
            let whole = bits.shift_right(fraction_bits);
            let rest = bits.shift_left(b.sub(bits.bits(), fraction_bits)).highest_sticky(1).top();
            // From 1 to 2 this bit is the exponent's, which is odd there too.
            let is_odd = b.bit(whole.words()[0], 0);
            let away = f.rounds_away(rounding, real.negative, is_odd, rest);
            let rounded = whole.plus(whole.with_bottom(away)).shift_left(fraction_bits);

            let small_away = f.rounds_away(rounding, real.negative, Bit::FALSE, f.fixed_point(real).lo);
            let small =
                f.neg_if(real.negative, f.select(small_away, Float::one(format), Float::zero(format)));
            let is_whole = b.either(b.slt(fraction_bits, 1), f.is_infinite(x));
            let special = [(is_whole, x), (b.is_negative(real.exponent), small)];
            f.nan_or(&[x], f.first_of(special, Float::from_words(b, format, rounded.words())))
        })
    }
}
