//! Comparing floats, and choosing among them.

use super::{Float, FloatOperation, Floats, Format};
use crate::ir::{Bit, Value, Wide};

/// How one float stands to another. Exactly one of these holds.
#[derive(Clone, Copy)]
pub struct Relation {
    pub less: Bit,
    pub equal: Bit,
    pub greater: Bit,
    pub unordered: Bit,
}

impl Floats<'_> {
    pub fn compare(self, x: Float, y: Float) -> Relation {
        let (b, x, y) = (self.b, self.source(x), self.source(y));
        let unordered = b.either(self.is_nan(x), self.is_nan(y));
        let zeros = b.both(self.is_zero(x), self.is_zero(y));
        let by_bits = b.negate(b.either(unordered, zeros));
        Relation {
            less: b.both(by_bits, self.precedes(x, y)),
            equal: b.either(zeros, b.both(by_bits, self.same_bits(x, y))),
            greater: b.both(by_bits, self.precedes(y, x)),
            unordered,
        }
    }

    /// `x < y`, where -0 is less than +0.
    fn precedes(self, x: Float, y: Float) -> Bit {
        let b = self.b;
        let key = |x: Float| {
            let flip = b.neg(self.sign_bit(x));
            let low = if x.format == Format::F64 { b.xor(x.low, flip) } else { Value::ZERO };
            Wide::new(low, b.xor(self.abs(x).top, flip))
        };
        let (x, y) = (key(x), key(y));
        b.either(b.slt(x.hi, y.hi), b.both(b.eq(x.hi, y.hi), b.ult(x.lo, y.lo)))
    }

    pub fn min(self, x: Float, y: Float) -> Float {
        self.shared(FloatOperation::Min, x.format, [x, y], 0, |f, sources, _| {
            f.choose(sources, |x, y| f.precedes(x, y))
        })
    }

    pub fn max(self, x: Float, y: Float) -> Float {
        self.shared(FloatOperation::Max, x.format, [x, y], 0, |f, sources, _| {
            f.choose(sources, |x, y| f.precedes(y, x))
        })
    }

    /// A NaN loses, and of two the first stays. But in IEEE mode a signalling NaN wins.
    fn choose(self, sources: [Float; 2], first_wins: impl Fn(Float, Float) -> Bit) -> Float {
        let (b, [x, y]) = (self.b, sources.map(|x| self.source(x)));
        let takes_first = b.either(self.is_nan(y), b.both(b.negate(self.is_nan(x)), first_wins(x, y)));
        let signals = |x| (b.both(self.is_ieee(), self.is_signalling(x)), self.nan_as(x.format, x));
        self.first_of([signals(x), signals(y), (takes_first, x)], y)
    }

    /// With a NaN among them, the minimum.
    pub fn median(self, x: Float, y: Float, z: Float) -> Float {
        self.shared("median", x.format, [x, y, z], 0, |f, sources, _| {
            let [x, y, z] = sources.map(|x| f.source(x));
            let rising = f.precedes(x, y);
            let (low, high) = (f.select(rising, x, y), f.select(rising, y, x));
            let any_nan = f.b.any([x, y, z].map(|x| f.is_nan(x)));
            let least = f.min(f.min(x, y), z);
            f.first_of([(any_nan, least), (f.precedes(z, low), low), (f.precedes(high, z), high)], z)
        })
    }

    /// To `[+0, 1]`.
    pub fn clamp(self, x: Float) -> Float {
        let (zero, one) = (Float::zero(x.format), Float::one(x.format));
        let nan = self.select(self.clamps_nan_to_zero(), zero, x);
        self.first_of([(self.is_nan(x), nan), (self.sign_bit(x), zero), (self.b.uge(x.top, one.top), one)], x)
    }

    /// 0 for a signalling NaN and 1 for a quiet one; then infinity, normal, denormal and zero are 2
    /// to 5 when negative, and 9 to 6 when positive.
    pub fn class(self, x: Float) -> Value {
        let b = self.b;
        let steps = [self.is_finite(x), self.is_zero_or_denormal(x), self.is_zero(x)];
        let negative = steps.into_iter().fold(Value::from(2), |class, step| b.add(class, step));
        let number = b.select(self.sign_bit(x), negative, b.sub(11, negative));
        b.select(self.is_nan(x), b.negate(self.is_signalling(x)), number)
    }
}
