//! The reciprocal, the square root and its reciprocal.
//!
//! One datapath serves every format. It reads 28 or 29 bits of the fraction, and gives 35 or 36. An f32
//! or f16 is that, rounded. An f64 is that as it is, so only about half of its bits are right.

use super::coefficients::{RECIPROCAL, RECIPROCAL_ROOT, ROOT};
use super::{Cubic, cut_product, reaches, shift_to_nearest, short_product};
use crate::ir::float::real::Real;
use crate::ir::float::{Float, Floats, Format, Rounding};
use crate::ir::{Bit, Builder, Value, Wide};

/// Where a source lies among the pieces.
struct Position {
    /// Counted within the source's binade.
    piece: Value,
    /// The 24 bits after those that choose the piece.
    offset: Value,
    /// The exponent is odd. A root has other pieces then.
    is_odd: Bit,
    /// The source is more than a power of two, but only in bits that the datapath does not read.
    is_barely_above_power: Bit,
}

impl Position {
    fn new(b: &Builder, real: Real, piece_bits: u32) -> Position {
        let fraction = real.significand.shift_left(1);
        let read = b.shr(fraction.top(), 8 - piece_bits);
        Position {
            piece: b.shr(read, 24),
            offset: b.field(read, 0, 24),
            is_odd: b.bit(real.exponent, 0),
            is_barely_above_power: b.both(b.eq(read, 0), b.negate(fraction.is_zero())),
        }
    }

    /// The magnitude of the quadratic and cubic terms together.
    fn curvature(&self, b: &Builder, terms: Cubic, quadratic_shift: u32, cubic_shift: u32) -> Value {
        let coarse = b.shr(self.offset, 7);
        let slope = b.mul(terms.cubic, b.add(b.shr(self.offset, 4), 1));
        let factor =
            b.sub(b.shl(terms.quadratic, quadratic_shift), shift_to_nearest(b, slope.into(), cubic_shift));
        short_product(b, factor, cut_product(b, coarse, coarse, 10))
    }
}

impl Floats<'_> {
    pub fn reciprocal(self, x: Float) -> Float {
        self.approximate("reciprocal", x, |f, x| {
            let (b, real) = (f.b, f.unpack_normalized(x));
            let at = Position::new(b, real, 5);
            let terms = Cubic::of_piece(b, &RECIPROCAL, at.piece);
            let product = b.umul_wide(terms.linear, at.offset);
            let small = b.funnel(b.add64(product, 0x17_ffff), 21);
            let linear = b.select(reaches(b, product, 44), shift_to_nearest(b, product, 21), small);
            let constant = f.constant_term(x, terms, 9, b.ne(at.piece, 0));
            let q35 = b.add64(b.sub64(constant, b.shl(linear, 6)), at.curvature(b, terms, 8, 12));

            let scale = b.sub(b.neg(real.exponent), 35);
            let result = if x.format == Format::F64 {
                // The greatest significand gives the value just above a half.
                let is_greatest =
                    b.eq64(Wide::new(real.significand.words()[0], real.significand.top()), u64::MAX << 11);
                let q35 = b.select64(is_greatest, 1_u64 << 34, q35);
                f.nudged(q35, scale, at.is_barely_above_power, is_greatest)
            } else {
                f.round(f.real(Bit::FALSE, &q35.words(), scale), x.format)
            };
            let special = [(f.is_zero(x), f.pole(x.format)), (f.is_infinite(x), Float::zero(x.format))];
            f.neg_if(real.negative, f.first_of(special, result))
        })
    }

    pub fn reciprocal_root(self, x: Float) -> Float {
        self.approximate("reciprocal_root", x, |f, x| {
            let (b, real) = (f.b, f.unpack_normalized(x));
            let at = Position::new(b, real, 5);
            let terms = Cubic::of_piece(b, &RECIPROCAL_ROOT, b.or(b.shl(at.is_odd, 5), at.piece));
            // The last piece's linear term does not see two bits of the offset.
            let offset = b.and(at.offset, b.select(b.eq(at.piece, 31), !0x30, !0));
            let product = b.umul_wide(terms.linear, offset);
            let bias = b.select(reaches(b, product, 43), 0x17_ffff, 0x1b_ffff);
            let linear = b.funnel(b.add64(product, bias), 21);
            let constant = f.constant_term(x, terms, 10, b.ne(at.piece, 0));
            let q36 = b.add64(b.sub64(constant, b.shl(linear, 7)), at.curvature(b, terms, 9, 11));

            let scale = b.sub(b.neg(b.sar(real.exponent, 1)), 36);
            let result = if x.format == Format::F64 {
                f.nudged(q36, scale, b.both(at.is_barely_above_power, b.negate(at.is_odd)), Bit::FALSE)
            } else {
                f.round(f.real(Bit::FALSE, &q36.words(), scale), x.format)
            };
            let special = [
                (f.is_zero(x), f.neg_if(f.sign_bit(x), f.pole(x.format))),
                (f.sign_bit(x), Float::invalid(x.format)),
                (f.is_infinite(x), Float::zero(x.format)),
            ];
            f.first_of(special, result)
        })
    }

    pub fn square_root(self, x: Float) -> Float {
        self.approximate("square_root", x, |f, x| {
            let (b, real) = (f.b, f.unpack_normalized(x));
            let at = Position::new(b, real, 4);
            let terms = Cubic::of_piece(b, &ROOT, b.or(b.shl(at.is_odd, 4), at.piece));
            let product = b.umul_wide(terms.linear, at.offset);
            let small = b.funnel(b.add64(product, 1 << 20), 22);
            let linear = b.select(reaches(b, product, 45), shift_to_nearest(b, product, 22), small);
            let constant = b.add64(f.constant_term(x, terms, 10, b.ne(at.piece, 15)), 1_u64 << 35);
            let q35 = b.sub64(b.add64(constant, b.shl(linear, 7)), at.curvature(b, terms, 8, 11));

            let root = f.real(Bit::FALSE, &q35.words(), b.sub(b.sar(real.exponent, 1), 35));
            let invalid = (f.sign_bit(x), Float::invalid(x.format));
            f.first_of([(f.is_zero(x), x), invalid, (f.is_infinite(x), x)], f.round(root, x.format))
        })
    }

    /// The constant, shifted left. In most pieces an f64's has half a unit more than the table.
    fn constant_term(self, x: Float, terms: Cubic, shift: u32, has_half: Bit) -> Wide {
        let half = self.b.both(has_half, (x.format == Format::F64).into());
        self.b.shl64(self.b.or(self.b.shl(terms.constant, 1), half), shift - 1)
    }

    /// The f64 `value * 2^scale`, which is exact, or its neighbour below or above.
    fn nudged(self, value: Wide, scale: Value, down: Bit, up: Bit) -> Float {
        const SPARE_BITS: u32 = 24;
        let b = self.b;
        let value = b.add64(b.sub64(b.shl64(value, SPARE_BITS), down), up);
        // Only a reciprocal overflows, and it does so whichever way it is nudged.
        let is_finite = b.slt(scale, 1024 - 35);
        let rounding = b.select(b.both(down, is_finite), Rounding::TOWARD_ZERO.0, Rounding::UP.0);
        self.finish(Format::F64, Bit::FALSE, &value.words(), b.sub(scale, SPARE_BITS), Rounding(rounding))
    }
}
