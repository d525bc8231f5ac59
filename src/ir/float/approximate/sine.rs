//! The sine and cosine of an f16 or an f32 angle in turns.

use super::coefficients::SINE;
use super::{Cubic, cut_product, headroom, reaches, shift_to_nearest, short_product};
use crate::ir::float::{Float, Floats, Rounding};
use crate::ir::{Bit, Builder, Value};

/// The slope of the sine at 0, in Q21. It is six steps below 2 pi.
const SLOPE_AT_ZERO: u32 = 0xc9_0fd5;

/// Below this many 2^-31 turns, the cosine is 1.
const FLAT_TOP: u32 = 46_592;

/// An angle, folded into the first eighth of a turn.
struct Folded {
    /// It is the cosine of the folded angle that is wanted, not its sine.
    is_cosine: Bit,
    /// The angle was measured back from the next quarter turn. Its bits were flipped for that, not negated,
    /// so `angle` is one short.
    is_mirrored: Bit,
    /// In 2^-31 turns.
    angle: Value,
    piece: Value,
    offset: Value,
}

impl Floats<'_> {
    /// An exact zero is positive, except that of -0.
    pub fn sin(self, x: Float) -> Float {
        self.approximate("sin", x, |f, x| f.select(f.is_zero(x), x, f.sine(x, false)))
    }

    pub fn cos(self, x: Float) -> Float {
        self.approximate("cos", x, |f, x| f.sine(f.abs(x), true))
    }

    fn sine(self, x: Float, quarter_turn_on: bool) -> Float {
        let (b, real) = (self.b, self.unpack_normalized(x));
        let phase = b.add(self.fixed_point(real).lo, u32::from(quarter_turn_on) << 30);
        let folded = Folded::new(b, phase);
        let (value, fraction_bits) = folded.evaluate(b);

        // Below 1.5 * 2^-12, a sine is just a product, rounded to the nearest.
        let order = b.add(b.shl(real.exponent, 1), b.bit(real.significand.top(), 30));
        let is_small = b.both((!quarter_turn_on).into(), b.slt(order, -23_i32 as u32));
        let value = b.select64(is_small, b.umul_wide(real.significand.top(), SLOPE_AT_ZERO), value);
        let scale = b.select(is_small, b.sub(real.exponent, 31 + 21), b.neg(fraction_bits));
        let rounding = Rounding(b.select(is_small, Rounding::NEAREST_EVEN.0, Rounding::TOWARD_ZERO.0));
        let negative = b.both(b.differ(real.negative, b.is_negative(phase)), b.ne64(value, 0));
        let result = self.finish(x.format, negative, &value.words(), scale, rounding);
        self.select(self.is_infinite(x), Float::invalid(x.format), result)
    }
}

impl Folded {
    /// `phase` is in 2^-32 turns.
    fn new(b: &Builder, phase: Value) -> Folded {
        let is_mirrored = b.bit(phase, 29);
        let angle = b.field(b.select(is_mirrored, b.not(phase), phase), 1, 28);
        let is_cosine = b.differ(b.bit(phase, 30), is_mirrored);
        Folded { is_cosine, is_mirrored, angle, piece: b.shr(angle, 24), offset: b.field(angle, 0, 24) }
    }

    /// The value in fixed point, and how many fraction bits it has.
    fn evaluate(&self, b: &Builder) -> (Value, Value) {
        let terms = Cubic::of_piece(b, &SINE, b.or(b.shl(self.is_cosine, 4), self.piece));
        // The cosine's cubic term is measured from the piece's far end.
        let distance = b.and(b.select(self.is_cosine, b.not(self.offset), self.offset), 0xff_ffc0);
        let quadratic = b.sub(terms.quadratic, b.select(self.is_cosine, terms.cubic, 0));
        let factor =
            shift_to_nearest(b, b.add64(b.shl64(quadratic, 24), b.umul_wide(terms.cubic, distance)), 17);

        let (fine, gained) = self.near_zero(b, terms, factor);
        let is_fine = b.both(b.negate(self.is_cosine), b.ult(self.piece, 2));
        let is_flat = b.both(self.is_cosine, b.ult(self.angle, FLAT_TOP));
        let coarse = b.select(is_flat, 1 << 29, self.elsewhere(b, terms, factor));
        (b.select(is_fine, fine, coarse), b.select(is_fine, b.add(gained, 34), 29))
    }

    /// The offset rounded to a multiple of `2^bits`, where no carry gets past the 20 bits above those.
    fn rounded_offset(&self, b: &Builder, bits: u32) -> Value {
        let greatest = b.or(b.shr(self.offset, bits), (1 << 20) - 1);
        b.shl(b.umin(b.shr(b.add(self.offset, 1 << (bits - 1)), bits), greatest), bits)
    }

    /// The first two pieces of the sine keep more bits: Q34, and the second value more.
    fn near_zero(&self, b: &Builder, terms: Cubic, factor: Value) -> (Value, Value) {
        let is_first = b.eq(self.piece, 0);
        let whole_offset = b.add(self.offset, self.is_mirrored);
        let gained = b.select(is_first, headroom(b, whole_offset, 24), 0);
        let linear_gain = headroom(b, whole_offset, 25);
        let is_round = b.eq(b.field(b.shl(whole_offset, gained), 0, 20), 0);
        let scaled = b.sub(b.shl(whole_offset, linear_gain), b.both(self.is_mirrored, is_round));
        let first = b.shl(cut_product(b, terms.linear, scaled, b.sub(b.add(linear_gain, 18), gained)), 2);
        let second = b.shl(cut_product(b, terms.linear, self.rounded_offset(b, 2), 20), 4);

        let coarse = b.shr(self.offset, 7);
        let square = cut_product(b, b.shl(coarse, gained), coarse, 10);
        let curvature = shift_to_nearest(b, b.umul_wide(factor, square), 23);
        (b.sub(b.add(b.shl(terms.constant, 8), b.select(is_first, first, second)), curvature), gained)
    }

    /// In Q29.
    fn elsewhere(&self, b: &Builder, terms: Cubic, factor: Value) -> Value {
        let linear = short_product(b, terms.linear, b.shl(self.rounded_offset(b, 4), 2));
        let coarse = b.shr(self.offset, 7);
        let product = b.umul_wide(factor, cut_product(b, coarse, coarse, 10));
        // Rounded to 24 significant bits, and then up to Q28.
        let bias = b.sub((1 << 29) - 1, b.select(reaches(b, product, 47), 1 << 23, 1 << 22));
        let curvature = b.shl(b.funnel(b.add64(product, bias), 29), 1);
        b.sub(b.add(b.shl(terms.constant, 3), b.select(self.is_cosine, b.neg(linear), linear)), curvature)
    }
}
