//! The power of two and the logarithm, of an f16 or an f32.

use super::coefficients::{LOGARITHM, POWER};
use super::{Cubic, cut_product, headroom, shift_to_nearest, short_product};
use crate::ir::float::real::Real;
use crate::ir::float::{Float, Floats, Rounding};
use crate::ir::{Bit, Wide};

/// The rows of `LOGARITHM` after its 32 even pieces.
const REFINED: u32 = 32;
const ABOVE_ONE: u32 = 33;
const BELOW_ONE: u32 = 36;

/// The fraction bits of an f32 that lie within one piece.
const OFFSET_BITS: u32 = 18;

impl Floats<'_> {
    pub fn exp2(self, x: Float) -> Float {
        self.approximate("exp2", x, |f, x| {
            let (b, real) = (f.b, f.unpack_normalized(x));
            // From 2^9 on, every result overflows or underflows.
            let magnitude = f.fixed_point(Real { exponent: b.smin(real.exponent, 9), ..real });
            // The bits are flipped, not negated, so -3 is read as the very end of the piece before it.
            let fixed = b.select64(real.negative, b.not64(magnitude), magnitude);
            let terms = Cubic::of_piece(b, &POWER, b.shr(fixed.lo, 27));
            let offset = b.field(fixed.lo, 3, 24);
            let coarse = b.shr(offset, 6);
            let q28 = b.add(terms.constant, b.shr(short_product(b, terms.linear, offset), 1));
            let factor = b.add(b.shl(terms.quadratic, 7), b.mul(terms.cubic, coarse));
            let square = cut_product(b, coarse, coarse, 12);
            let curvature = short_product(b, shift_to_nearest(b, factor.into(), 7), square);
            let q36 = b.add64(b.shl64(q28, 8), curvature);

            let result = f.round(f.real(Bit::FALSE, &q36.words(), b.sub(fixed.hi, 36)), x.format);
            let is_tiny = b.slt(real.exponent, -24_i32 as u32);
            f.first_of(
                [(f.same_bits(x, Float::infinity(x.format)), x), (is_tiny, Float::one(x.format))],
                result,
            )
        })
    }

    /// Within 1/64 below 1 and 1/32 above it, the exponent and the cubic would cancel. Those sources have
    /// pieces of their own, in their distance from 1.
    pub fn log2(self, x: Float) -> Float {
        self.approximate("log2", x, |f, x| {
            let (b, real) = (f.b, f.unpack_normalized(x));
            let fraction = b.field(real.significand.top(), 8, 23);
            let (piece, offset) = (b.shr(fraction, OFFSET_BITS), b.field(fraction, 0, OFFSET_BITS));
            let is_above = b.eq(b.or(real.exponent, piece), 0);
            let is_below = b.both(b.eq(real.exponent, u32::MAX), b.eq(piece, 31));
            let is_near = b.either(is_above, is_below);
            let distance = b.select(is_below, b.sub(1 << OFFSET_BITS, offset), offset);

            let is_far = b.uge(distance, 1 << 17);
            let own_row = b.select(is_below, BELOW_ONE, b.add(ABOVE_ONE, b.uge(distance, 1 << 16)));
            let even_row = b.select(b.both(b.eq(piece, 1), is_far), REFINED, piece);
            let terms = Cubic::of_piece(b, &LOGARITHM, b.select(is_near, b.add(own_row, is_far), even_row));

            let gained = b.select(is_near, headroom(b, distance, OFFSET_BITS), 0);
            let scaled = b.shl(distance, gained);
            let linear = b.and(cut_product(b, terms.linear, scaled, 13), b.select(is_near, !0, !7));
            let square = cut_product(b, scaled, distance, 12);
            let quadratic = b.shl64(terms.quadratic, 22);
            let slope =
                b.umul_wide(terms.cubic, b.select(is_below, b.sub(distance, 1), b.or(b.shl(distance, 1), 1)));
            let factor = b.select64(is_below, b.add64(quadratic, slope), b.sub64(quadratic, slope));
            let factor = shift_to_nearest(b, factor, 22);

            // Both are in Q35, and `gained` bits more.
            let curvature = b.funnel(b.add64(b.umul_wide(factor, square), (1 << 26) - 1), 26);
            let below = b.sub64(terms.constant, b.shl(b.add(linear, curvature), 1));
            let constant = b.select64(is_near, terms.constant, b.shl64(terms.constant, 5));
            let start = b.add64(constant, Wide::new(0, b.shl(real.exponent, 3)));
            let otherwise = b.add64(start, b.sub(b.shl(linear, 2), short_product(b, factor, square)));
            let sum = b.select64(is_below, below, otherwise);

            // The sum is rounded down, except just above 1, where it goes to the next value up even if exact.
            let negative = b.is_negative(sum.hi);
            let magnitude = b.or64(b.shl64(b.select64(negative, b.sub64(0, sum), sum), 1), is_above);
            let rounding = Rounding(b.select(is_above, Rounding::UP.0, Rounding::DOWN.0));
            let result =
                f.finish(x.format, negative, &magnitude.words(), b.sub(-36_i32 as u32, gained), rounding);
            let special = [
                (f.is_zero(x), f.neg(f.pole(x.format))),
                (f.sign_bit(x), Float::invalid(x.format)),
                (f.is_infinite(x), x),
                (f.same_bits(x, Float::one(x.format)), Float::zero(x.format)),
            ];
            f.first_of(special, result)
        })
    }
}
