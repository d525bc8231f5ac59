//! Finite numbers between unpacking and rounding, and the one place where floats are rounded.

use super::long::Long;
use super::{Float, Floats, Format, Rounding};
use crate::ir::{Bit, Value, Wide};

/// `±significand * 2^exponent`, with the binary point after the significand's top bit.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub negative: Bit,
    pub exponent: Value,
    pub significand: Long<'a>,
}

/// A normalised zero's: so low that a sum never aligns the other term with it.
const EXPONENT_OF_ZERO: u32 = -10_000_i32 as u32;

impl<'a> Real<'a> {
    /// Longer, or shorter with a sticky bit.
    pub fn resized(self, words: usize) -> Real<'a> {
        Real { significand: self.significand.highest_sticky(words), ..self }
    }
}

impl<'a> Floats<'a> {
    /// The value of a finite float. A denormal's significand keeps its leading zeros.
    pub(super) fn unpack(self, x: Float) -> Real<'a> {
        let b = self.b;
        let bits = Long::new(b, &x.words());
        let fraction = bits.shift_left(bits.bits() + 1 - x.format.precision()).shift_right(1);
        let implicit_one = b.select(self.is_zero_or_denormal(x), 0, 1 << 31);
        Real {
            negative: self.sign_bit(x),
            exponent: b.sub(b.umax(self.exponent_field(x), 1), x.format.bias()),
            significand: fraction.or(fraction.with_top(implicit_one)),
        }
    }

    /// The value of a finite float from `source`, with the top bit set unless it is zero.
    pub(super) fn unpack_normalized(self, x: Float) -> Real<'a> {
        let real = self.unpack(x);
        let may_be_denormal = self.keeps_denormal_sources(x.format).constant() != Some(false);
        self.sink_zero(if may_be_denormal { self.normalized(real) } else { real }, self.is_zero(x))
    }

    pub(super) fn normalized(self, real: Real<'a>) -> Real<'a> {
        let zeros = real.significand.leading_zeros();
        Real {
            exponent: self.b.sub(real.exponent, zeros),
            significand: real.significand.shift_left(zeros),
            ..real
        }
    }

    pub(super) fn sink_zero(self, real: Real<'a>, is_zero: Bit) -> Real<'a> {
        Real { exponent: self.b.select(is_zero, EXPONENT_OF_ZERO, real.exponent), ..real }
    }

    /// `±words * 2^scale`.
    pub(super) fn real(self, negative: Bit, words: &[Value], scale: impl Into<Value>) -> Real<'a> {
        let significand = Long::new(self.b, words);
        Real { negative, exponent: self.b.add(scale, significand.bits() - 1), significand }
    }

    /// Exact, and as long as both factors together.
    pub(super) fn product(self, x: Real<'a>, y: Real<'a>) -> Real<'a> {
        Real {
            negative: self.b.differ(x.negative, y.negative),
            exponent: self.b.add(self.b.add(x.exponent, y.exponent), 1),
            significand: x.significand.times(y.significand),
        }
    }

    /// Exact but for a sticky bit. The terms have one length and end in a few zero bits, and the one
    /// of greater exponent has at most one leading zero, unless it is a denormal.
    pub(super) fn sum(self, x: Real<'a>, y: Real<'a>, rounding: Rounding) -> Real<'a> {
        let b = self.b;
        let swapped = b.slt(x.exponent, y.exponent);
        let exponent = b.add(b.select(swapped, y.exponent, x.exponent), 1);
        let distance = b.sub(exponent, b.select(swapped, x.exponent, y.exponent));
        let large = Long::select(swapped, y.significand, x.significand).shift_right(1);
        let small = Long::select(swapped, x.significand, y.significand).shift_right_sticky(distance);
        let subtracts = b.differ(x.negative, y.negative);
        let total = large.plus_or_minus(subtracts, small);
        let overshot = b.both(subtracts, b.is_negative(total.top()));
        let negative = b.select_bit(
            b.both(subtracts, total.is_zero()),
            self.is(rounding, Rounding::DOWN),
            b.differ(b.select_bit(swapped, y.negative, x.negative), overshot),
        );
        Real { negative, exponent, significand: total.negated_if(overshot) }
    }

    /// Rounds as MODE says. Where results are flushed, one is kept if it reaches the least normal
    /// when rounded to full precision.
    pub(super) fn round(self, real: Real<'a>, format: Format) -> Float {
        let b = self.b;
        let Real { negative, exponent, significand } = self.normalized(real).resized(format.words());
        let field = b.add(exponent, format.bias());
        let kept = self.keeps_denormal_results(format);
        let deficit = b.select(b.both(kept, b.slt(field, 1)), b.sub(1, field), 0);
        let aligned = significand.shift_right_sticky(deficit);
        let spare_bits = aligned.bits() - format.precision();
        let truncated = aligned.shift_right(spare_bits);
        let rest = b.shl(aligned.words()[0], 32 - spare_bits);
        let up = self.rounds_away(self.rounding(format), negative, b.bit(truncated.words()[0], 0), rest);
        // The implicit one, and any carry out of the significand, add themselves to the exponent.
        let exponent_bits = b.shl(b.sub(b.add(field, deficit), 1), format.exponent_offset());
        let packed = truncated.plus(truncated.with_bottom(up)).plus(truncated.with_top(exponent_bits));

        let is_tiny =
            b.select_bit(b.eq(field, 0), b.ult(packed.top(), format.min_normal()), b.is_negative(field));
        let vanishes = b.either(real.significand.is_zero(), b.both(b.negate(kept), is_tiny));
        let overflows = b.either(b.sgt(field, 2 * format.bias()), b.uge(packed.top(), format.infinity()));
        let special = [(vanishes, Float::zero(format)), (overflows, self.overflow(format, negative))];
        self.neg_if(negative, self.first_of(special, Float::from_words(b, format, packed.words())))
    }

    /// The magnitude of a result that is too large.
    pub fn overflow(self, format: Format, negative: Bit) -> Float {
        let away = self.rounds_away(self.rounding(format), negative, Bit::FALSE, u32::MAX.into());
        let is_infinite = self.b.both(away, self.b.negate(self.saturates(format)));
        self.select(is_infinite, Float::infinity(format), Float::below(format, format.infinity()))
    }

    /// The magnitude of a result far below the least denormal.
    pub fn underflow(self, format: Format, negative: Bit) -> Float {
        let away = self.rounds_away(self.rounding(format), negative, Bit::FALSE, 1.into());
        let least = self.b.both(away, self.keeps_denormal_results(format));
        Float::from_words(self.b, format, &[least.into(), Value::ZERO])
    }

    /// Whether a magnitude goes up, when `rest / 2^32` of a step has been cut from it.
    pub(super) fn rounds_away(self, rounding: Rounding, negative: Bit, is_odd: Bit, rest: Value) -> Bit {
        let b = self.b;
        let half_up = self.is(rounding, Rounding::HALF_UP);
        let to_nearest = b.either(half_up, self.is(rounding, Rounding::NEAREST_EVEN));
        let tie_goes_away = b.select_bit(half_up, b.negate(negative), is_odd);
        let outward =
            b.select_bit(negative, self.is(rounding, Rounding::DOWN), self.is(rounding, Rounding::UP));
        b.select_bit(to_nearest, b.ugt(b.or(rest, tie_goes_away), 1 << 31), b.both(outward, b.ne(rest, 0)))
    }

    fn is(self, rounding: Rounding, other: Rounding) -> Bit {
        self.b.eq(rounding.0, other.0)
    }

    /// The magnitude as a whole word and a fraction with a sticky bit. From an exponent of 32 on, it
    /// is some whole number of at least 2^30.
    pub(super) fn fixed_point(self, real: Real<'a>) -> Wide {
        let distance = self.b.smax(self.b.sub(31, real.exponent), 0);
        let fixed = real.resized(2).significand.shift_right_sticky(distance);
        Wide::new(fixed.words()[0], fixed.top())
    }
}
