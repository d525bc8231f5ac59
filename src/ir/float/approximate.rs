//! The functions that hardware only approximates. All round to nearest, whatever MODE says.
//!
//! The reciprocal and square root are correctly rounded, which compilers' division and square-root
//! sequences can then rely on for every input. The others are computed to about 27 bits (60 for an
//! f64), so they stay within one ulp. In comments, "2.30" is fixed point with two whole bits.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use super::long::Long;
use super::real::Real;
use super::{Float, Floats, Rounding};
use crate::ir::{Bit, Value};

/// Each of Newton's steps doubles the correct bits, so these fill a word from a straight-line guess.
const STEPS_TO_FILL_A_WORD: usize = 3;

impl<'a> Floats<'a> {
    pub fn reciprocal(self, x: Float) -> Float {
        self.approximate("reciprocal", x, |f, x| {
            let (b, real, precision) = (f.b, f.unpack_normalized(x), x.format.precision());
            let spare_bits = real.significand.bits() - precision;
            let estimate = f.invert(real.significand);
            // 2^(2 * precision) over the whole significand, to the nearest or next nearest integer.
            let quotient = shift_right_rounding(estimate, spare_bits - 2);
            let product = quotient.times(real.significand.shift_right(spare_bits));
            let remainder = product.with_bottom(1).shift_left(2 * precision).minus(product);
            let result = f.settle(quotient, remainder, b.not(b.add(real.exponent, precision)));
            let special =
                [(f.is_zero(x), Float::infinity(x.format)), (f.is_infinite(x), Float::zero(x.format))];
            f.neg_if(real.negative, f.first_of(special, f.round(result, x.format)))
        })
    }

    pub fn square_root(self, x: Float) -> Float {
        self.approximate("square_root", x, |f, x| {
            let (b, precision) = (f.b, x.format.precision());
            let (fraction, half_exponent, inverse_root) = f.invert_root(f.unpack_normalized(x));
            let spare_bits = fraction.bits() - precision;
            let root = shift_right_rounding(fraction.times_fraction(inverse_root), spare_bits - 3);
            let square = root.times(root);
            let scaled = fraction.highest(square.words().len()).shift_right(2 * spare_bits - 2);
            let result = f.settle(root, scaled.minus(square), b.sub(half_exponent, precision + 1));
            let invalid = (f.sign_bit(x), Float::invalid(x.format));
            f.first_of([(f.is_zero(x), x), invalid, (f.is_infinite(x), x)], f.round(result, x.format))
        })
    }

    pub fn reciprocal_root(self, x: Float) -> Float {
        self.approximate("reciprocal_root", x, |f, x| {
            let (_, half_exponent, significand) = f.invert_root(f.unpack_normalized(x));
            let result = Real { negative: Bit::FALSE, exponent: f.b.sub(1, half_exponent), significand };
            let special = [
                (f.is_zero(x), f.neg_if(f.sign_bit(x), Float::infinity(x.format))),
                (f.sign_bit(x), Float::invalid(x.format)),
                (f.is_infinite(x), Float::zero(x.format)),
            ];
            f.first_of(special, f.round(result, x.format))
        })
    }

    /// Of an f16 or an f32, like the next three.
    pub fn exp2(self, x: Float) -> Float {
        self.approximate("exp2", x, |f, x| {
            let (b, real) = (f.b, f.unpack(x));
            // From 2^9 on, every result overflows or underflows.
            let magnitude = f.fixed_point(Real { exponent: b.smin(real.exponent, 9), ..real });
            let fixed = b.select64(real.negative, b.sub64(0, magnitude), magnitude);
            let taylor = series(11, 1.0, |term, k| term * LN_2 / k);
            let power = horner(&taylor, 31, |term, rest| b.add(term, b.umulhi(rest, fixed.lo)));
            let result = f.round(f.real(Bit::FALSE, &[power], b.sub(fixed.hi, 31)), x.format);
            f.select(f.same_bits(x, Float::infinity(x.format)), x, result)
        })
    }

    pub fn log2(self, x: Float) -> Float {
        self.approximate("log2", x, |f, x| {
            let (b, real) = (f.b, f.unpack_normalized(x));
            // With x = 2^exponent * (1 + t) and t from -1/4 to 1/2, little cancels in the last sum.
            let halved = b.bit(real.significand.top(), 30);
            let exponent = b.add(real.exponent, halved);
            let t = b.sub(b.shr(real.significand.top(), b.add(halved, 7)), 1 << 24);
            let slope = f.log2_slope(t);
            let fraction = Long::new(b, &b.umul_wide(b.abs(t), slope).words());
            let total = fraction.with_top(b.shl(exponent, 22)).plus_or_minus(halved, fraction);
            let negative = b.is_negative(total.top());
            let result = f.real(negative, total.negated_if(negative).words(), -54_i32 as u32);
            let special = [
                (f.is_zero(x), f.neg(Float::infinity(x.format))),
                (f.sign_bit(x), Float::invalid(x.format)),
                (f.is_infinite(x), x),
            ];
            f.first_of(special, f.round(result, x.format))
        })
    }

    /// `log2(1 + t) / t` in 2.30, for a signed `t` in 8.24. With `s = t / (2 + t)`, the logarithm is
    /// `2 / ln 2 * (s + s^3 / 3 + s^5 / 5 + ...)`.
    fn log2_slope(self, t: Value) -> Value {
        let b = self.b;
        let divisor = b.add(t, 2 << 24);
        let is_below_two = b.is_negative(t);
        let inverse = self.invert(Long::new(b, &[b.shl(divisor, b.add(is_below_two, 6))])).top();
        // 1 / (2 + t) in 0.32.
        let inverse = b.shl(inverse, is_below_two);
        let s = b.umulhi(b.shl(b.abs(t), 8), inverse);
        let square = b.umulhi(s, s);
        let terms = series(7, 2.0 / LN_2, |term, k| term * (2.0 * k - 1.0) / (2.0 * k + 1.0));
        b.umulhi(horner(&terms, 30, |term, rest| b.add(term, b.umulhi(rest, square))), inverse)
    }

    /// Of an angle in turns. An exact zero is positive, except that of -0.
    pub fn sin(self, x: Float) -> Float {
        self.approximate("sin", x, |f, x| f.select(f.is_zero(x), x, f.sine(x, false)))
    }

    pub fn cos(self, x: Float) -> Float {
        self.approximate("cos", x, |f, x| f.sine(f.abs(x), true))
    }

    fn sine(self, x: Float, quarter_turn_on: bool) -> Float {
        let (b, real) = (self.b, self.unpack_normalized(x));
        let phase = b.add(self.fixed_point(real).lo, u32::from(quarter_turn_on) << 30);
        // The distance to the nearest zero of the sine, in quarter turns and 1.31.
        let distance = b.abs(b.shl(phase, 1));
        let fraction = b.shl(b.umin(distance, u32::MAX >> 1), 1);
        let square = b.umulhi(fraction, fraction);
        let taylor =
            series(8, FRAC_PI_2, |term, k| term * FRAC_PI_2 * FRAC_PI_2 / (2.0 * k * (2.0 * k + 1.0)));
        let slope = horner(&taylor, 31, |term, rest| b.sub(term, b.umulhi(rest, square)));
        // Fixed point would lose the low bits of a small angle.
        let is_small = b.both((!quarter_turn_on).into(), b.slt(real.exponent, -2_i32 as u32));
        let significand = b.select(is_small, real.significand.top(), distance);
        let scale = b.sub(b.select(is_small, b.add(real.exponent, 2), 0), 62);
        let negative = b.both(b.differ(real.negative, b.is_negative(phase)), b.ne(significand, 0));
        let result = self.convert_scaled(x.format, negative, b.umul_wide(significand, slope), scale);
        self.select(self.is_infinite(x), Float::invalid(x.format), result)
    }

    fn approximate(self, name: &str, x: Float, body: impl FnOnce(Floats, Float) -> Float) -> Float {
        let nearest = self.with_rounding(Rounding::NEAREST_EVEN);
        nearest.shared(name, x.format, [x], 0, |f, [x], _| f.nan_or(&[x], body(f, f.source(x))))
    }

    /// `1 / fraction` with two whole bits, for a fraction whose top bit is worth 1/2 and set.
    fn invert(self, fraction: Long<'a>) -> Long<'a> {
        let step = |fraction: Long<'a>, y: Long<'a>| {
            let factor = y.with_top(fixed(2.0, 30)).minus(fraction.times_fraction(y));
            y.times_fraction(factor.shift_left(1)).shift_left(1)
        };
        let guess = self.line(fraction.top(), fixed(48.0 / 17.0, 30), fixed(32.0 / 17.0, 30));
        refine(fraction, guess, step)
    }

    /// Splits a number into a fraction from 1/4 to 1 and a power of four. Gives the fraction, that
    /// power's exponent, and `1 / sqrt(fraction)` with two whole bits.
    fn invert_root(self, real: Real<'a>) -> (Long<'a>, Value, Long<'a>) {
        let b = self.b;
        let is_even = b.negate(b.bit(real.exponent, 0));
        let fraction = real.significand.shift_right(is_even);
        let step = |fraction: Long<'a>, y: Long<'a>| {
            let nearly_one = fraction.times_fraction(y).shift_left(1).times_fraction(y);
            let factor = y.with_top(fixed(3.0, 29)).minus(nearly_one);
            y.times_fraction(factor.shift_left(1)).shift_left(1)
        };
        // The line nearest to 1 / sqrt from 1/2 to 1, within 2.3%.
        let [start, fall] = [1.7877, 0.81].map(|x| b.select(is_even, fixed(x * SQRT_2, 30), fixed(x, 30)));
        let inverse_root = refine(fraction, self.line(real.significand.top(), start, fall), step);
        (fraction, b.add(b.sar(real.exponent, 1), 1), inverse_root)
    }

    /// `start - fall * fraction`.
    fn line(self, fraction: Value, start: impl Into<Value>, fall: impl Into<Value>) -> Long<'a> {
        Long::new(self.b, &[self.b.sub(start, self.b.umulhi(fraction, fall))])
    }

    /// A number that rounds as the true result does, which is less than 1 from `estimate * 2^scale`
    /// on the side that the sign of a small `remainder` tells.
    fn settle(self, estimate: Long<'a>, remainder: Long<'a>, scale: Value) -> Real<'a> {
        let b = self.b;
        let remainder = remainder.lowest(estimate.words().len());
        let nudge = estimate.with_bottom(b.negate(remainder.is_zero()));
        let doubled = estimate.shift_left(1).plus_or_minus(b.is_negative(remainder.top()), nudge);
        self.real(Bit::FALSE, doubled.words(), b.sub(scale, 1))
    }
}

/// Newton's method, in one word until that is full and then in as many as `fraction` has.
fn refine<'a>(
    fraction: Long<'a>,
    guess: Long<'a>,
    step: impl Fn(Long<'a>, Long<'a>) -> Long<'a>,
) -> Long<'a> {
    let words = fraction.words().len();
    let word = (0..STEPS_TO_FILL_A_WORD).fold(guess, |y, _| step(fraction.highest(1), y));
    (0..2 * (words - 1)).fold(word.highest(words), |y, _| step(fraction, y))
}

fn shift_right_rounding(x: Long<'_>, count: u32) -> Long<'_> {
    x.plus(x.with_bottom(1 << (count - 1))).shift_right(count)
}

/// The first `count` coefficients of a series, where `next(term, k)` gives number `k` from the last.
fn series(count: u32, first: f64, next: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    (1..count).fold(vec![first], |mut terms, k| {
        terms.push(next(terms[terms.len() - 1], k.into()));
        terms
    })
}

fn horner(coefficients: &[f64], fraction_bits: u32, step: impl Fn(Value, Value) -> Value) -> Value {
    coefficients.iter().rfold(Value::ZERO, |rest, &term| step(fixed(term, fraction_bits).into(), rest))
}

fn fixed(x: f64, fraction_bits: u32) -> u32 {
    (x * f64::from(1_u32 << fraction_bits)).round() as u32
}
