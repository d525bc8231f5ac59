//! Sums, products and scaling, each rounded once.

use super::real::Real;
use super::{Float, FloatOperation, Floats, Format, Rounding};
use crate::ir::{Bit, Value};

/// What matters of a term of a sum when some term is not finite.
#[derive(Clone, Copy)]
struct Term {
    is_infinite: Bit,
    negative: Bit,
    /// Zero times infinity.
    is_invalid: Bit,
}

impl<'a> Floats<'a> {
    pub fn add(self, x: Float, y: Float) -> Float {
        let format = x.format;
        self.shared(FloatOperation::Add, format, [x, y], 0, |f, sources, _| {
            let [x, y] = sources.map(|x| f.source(x));
            let sum = f.round(f.sum(f.unpack(x), f.unpack(y), f.rounding(format)), format);
            f.nan_or(&[x, y], f.infinite_or(&[f.term(x), f.term(y)], sum))
        })
    }

    pub fn mul(self, x: Float, y: Float) -> Float {
        let format = x.format;
        self.shared(FloatOperation::Multiply, format, [x, y], 0, |f, sources, _| {
            let [x, y] = sources.map(|x| f.source(x));
            let product = f.round(f.exact_product(x, y).resized(format.words()), format);
            f.nan_or(&[x, y], f.infinite_or(&[f.product_term(x, y)], product))
        })
    }

    pub fn fma(self, x: Float, y: Float, z: Float) -> Float {
        self.fma_to(x.format, [x, y, z])
    }

    /// `x * y + z`, rounded straight to `format`.
    pub fn fma_to(self, format: Format, sources: [Float; 3]) -> Float {
        self.shared(FloatOperation::Fma, format, sources, 0, |f, sources, _| {
            f.fused(format, sources, Value::ZERO)
        })
    }

    /// `(x * y + z) * 2^scale`, for a small `scale`.
    pub fn scaled_fma(self, sources: [Float; 3], scale: Value) -> Float {
        let format = sources[0].format;
        self.shared(FloatOperation::ScaledFma, format, sources, scale, |f, sources, scale| {
            f.fused(format, sources, scale)
        })
    }

    fn fused(self, format: Format, sources: [Float; 3], scale: Value) -> Float {
        let [x, y, z] = sources.map(|x| self.source(x));
        let words = (2 * x.format.precision()).div_ceil(32) as usize;
        let terms = [self.exact_product(x, y), self.unpack_normalized(z)].map(|term| term.resized(words));
        let sum = self.sum(terms[0], terms[1], self.rounding(format));
        let rounded = self.round(Real { exponent: self.b.add(sum.exponent, scale), ..sum }, format);
        let product = self.product_term(x, y);
        // An invalid product hides a NaN that is added to it.
        let addend = self.select(product.is_invalid, x, z);
        self.nan_or(&[x, y, addend], self.infinite_or(&[product, self.term(z)], rounded))
    }

    /// `x[0] * y[0] + x[1] * y[1] + z`, for f16 factors and an f32 `z`. It ignores MODE: it rounds to
    /// nearest, flushes `z` alone, and makes a NaN quiet.
    pub fn dot2(self, x: [Float; 2], y: [Float; 2], z: Float) -> Float {
        let fixed = Floats::new(self.b, 1 << super::IEEE).with_denormals(Format::F16, 3);
        fixed.shared(
            FloatOperation::Dot2,
            z.format,
            [x[0], y[0], x[1], y[1], z],
            0,
            |f, [x0, y0, x1, y1, z], _| {
                let nearest = Rounding::NEAREST_EVEN;
                // Three words hold any sum of two such products.
                let [low, high] = [(x0, y0), (x1, y1)].map(|(x, y)| f.exact_product(x, y).resized(3));
                let products = f.sum(low, high, nearest);
                let products = f.sink_zero(f.normalized(products), products.significand.is_zero());
                let sum = f.sum(products, f.unpack_normalized(f.source(z)).resized(3), nearest);
                let terms = [f.product_term(x0, y0), f.product_term(x1, y1), f.term(z)];
                f.nan_or(&[x0, y0, x1, y1], f.nan_or(&[z], f.infinite_or(&terms, f.round(sum, z.format))))
            },
        )
    }

    /// `x * 2^scale`, for any signed `scale`.
    pub fn ldexp(self, x: Float, scale: impl Into<Value>) -> Float {
        self.shared(FloatOperation::Ldexp, x.format, [x], scale, |f, [x], scale| {
            // Beyond this, every number overflows or underflows.
            let limit = 4 * x.format.bias();
            let scale = f.b.smax(f.b.smin(scale, limit), limit.wrapping_neg());
            let real = f.unpack(f.source(x));
            let scaled = f.round(Real { exponent: f.b.add(real.exponent, scale), ..real }, x.format);
            f.nan_or(&[x], f.select(f.is_finite(x), scaled, x))
        })
    }

    /// A significand in `[0.5, 1)` and its exponent. What has none gives itself and 0.
    pub fn frexp(self, x: Float) -> (Float, Value) {
        let (b, x) = (self.b, self.source(x));
        let real = self.unpack_normalized(x);
        let ordinary = b.both(self.is_finite(x), b.negate(self.is_zero(x)));
        let bits = real.significand.shift_right(real.significand.bits() - x.format.precision());
        // The top bit adds itself to the exponent, which makes that of 0.5.
        let bits = bits.plus(bits.with_top((x.format.bias() - 2) * x.format.min_normal()));
        let significand = self.neg_if(real.negative, Float::from_words(b, x.format, bits.words()));
        (
            self.select(ordinary, significand, self.nan_or(&[x], x)),
            b.select(ordinary, b.add(real.exponent, 1), 0),
        )
    }

    /// `x - floor(x)`, and less than 1 even where that rounds up.
    pub fn fract(self, x: Float) -> Float {
        let floor = self.round_to_whole(x, Rounding::DOWN);
        let difference = self.add(x, self.neg(floor));
        let one = Float::one(x.format);
        let below_one = Float::below(x.format, x.format.bias() * x.format.min_normal());
        let special = [(self.is_nan(difference), difference), (self.same_bits(difference, one), below_one)];
        self.first_of(special, self.abs(difference))
    }

    fn exact_product(self, x: Float, y: Float) -> Real<'a> {
        self.product(self.unpack_normalized(x), self.unpack_normalized(y))
    }

    fn term(self, x: Float) -> Term {
        Term { is_infinite: self.is_infinite(x), negative: self.sign_bit(x), is_invalid: Bit::FALSE }
    }

    fn product_term(self, x: Float, y: Float) -> Term {
        let b = self.b;
        let invalid = |x, y| b.both(self.is_infinite(x), self.is_zero(y));
        Term {
            is_infinite: b.either(self.is_infinite(x), self.is_infinite(y)),
            negative: b.differ(self.sign_bit(x), self.sign_bit(y)),
            is_invalid: b.either(invalid(x, y), invalid(y, x)),
        }
    }

    /// The sum of `terms` if one is infinite, or else `finite`.
    fn infinite_or(self, terms: &[Term], finite: Float) -> Float {
        let b = self.b;
        let up = b.any(terms.iter().map(|term| b.both(term.is_infinite, b.negate(term.negative))));
        let down = b.any(terms.iter().map(|term| b.both(term.is_infinite, term.negative)));
        let invalid = b.either(b.both(up, down), b.any(terms.iter().map(|term| term.is_invalid)));
        let infinity = self.neg_if(down, Float::infinity(finite.format));
        self.first_of([(invalid, Float::invalid(finite.format)), (b.either(up, down), infinity)], finite)
    }
}
