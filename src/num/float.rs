//! The float formats, as bit patterns. Every rounding here is to nearest-even and happens once.

use super::NarrowFloat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    /// The OCP format with no infinity and one NaN of each sign.
    E4m3,
    E5m2,
    F16,
    Bf16,
    F32,
    F64,
}

impl Float {
    #[inline]
    pub fn fraction_bits(self) -> u32 {
        match self {
            Float::E4m3 => 3,
            Float::E5m2 => 2,
            Float::F16 => 10,
            Float::Bf16 => 7,
            Float::F32 => 23,
            Float::F64 => 52,
        }
    }

    #[inline]
    pub fn sign(self) -> u64 {
        match self {
            Float::E4m3 | Float::E5m2 => 1 << 7,
            Float::F16 | Float::Bf16 => 1 << 15,
            Float::F32 => 1 << 31,
            Float::F64 => 1 << 63,
        }
    }

    #[inline]
    pub fn min_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    #[inline]
    pub fn has_infinity(self) -> bool {
        self != Float::E4m3
    }

    /// What an overflow gives: the NaN, in a format with no infinity.
    #[inline]
    pub fn infinity(self) -> u64 {
        self.sign() - if self.has_infinity() { self.min_normal() } else { 1 }
    }

    /// The greatest magnitude that is no NaN.
    #[inline]
    pub fn last_number(self) -> u64 {
        self.infinity() - u64::from(!self.has_infinity())
    }

    /// `None` for f32 and f64.
    #[inline]
    pub fn narrow(self) -> Option<NarrowFloat> {
        (!matches!(self, Float::F32 | Float::F64)).then(|| NarrowFloat::of(self))
    }

    #[inline]
    pub fn max(self) -> u64 {
        self.infinity() - 1
    }

    #[inline]
    pub fn quiet_bit(self) -> u64 {
        self.min_normal() >> 1
    }

    /// The positive quiet NaN with no payload.
    #[inline]
    pub fn nan(self) -> u64 {
        self.infinity() | self.quiet_bit()
    }

    #[inline]
    pub fn magnitude(self, bits: u64) -> u64 {
        bits & (self.sign() - 1)
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.last_number()
    }

    #[inline]
    pub fn is_finite(self, bits: u64) -> bool {
        self.magnitude(bits) < self.infinity()
    }

    /// Exact, but for a NaN's payload.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Float::F32 => f32::from_bits(bits as u32).into(),
            Float::F64 => f64::from_bits(bits),
            _ => NarrowFloat::of(self).value(bits as u32).into(),
        }
    }

    /// Every NaN becomes [`Float::nan`], since hosts disagree on the one that arithmetic gives.
    #[inline]
    pub fn round(self, value: f64) -> u64 {
        match self {
            _ if value.is_nan() => self.nan(),
            Float::F32 => (value as f32).to_bits().into(),
            Float::F64 => value.to_bits(),
            _ => NarrowFloat::of(self).round_f64(value).into(),
        }
    }

    pub fn round_integer(self, value: i128) -> u64 {
        let nearest = value as f64;
        if self == Float::F64 {
            return nearest.to_bits();
        }
        self.round(to_odd(nearest, value.saturating_sub(nearest as i128) as f64))
    }

    /// A value of another format. A NaN keeps its sign and the top of its payload, and turns quiet.
    pub fn convert(self, from: Float, bits: u64) -> u64 {
        if from == self {
            return bits;
        }
        if !from.is_nan(bits) {
            return self.round(from.value(bits));
        }
        let fraction = bits << (64 - from.fraction_bits()) >> (64 - self.fraction_bits());
        self.nan() | fraction | if bits & from.sign() == 0 { 0 } else { self.sign() }
    }

    /// `a * b + c`, rounded once.
    pub fn fused(self, a: u64, b: u64, c: u64) -> u64 {
        let (a, b, c) = (self.value(a), self.value(b), self.value(c));
        if self == Float::F64 {
            return self.round(a.mul_add(b, c));
        }
        // The product is exact in f64, and Knuth's two-sum gives what the addition loses.
        let product = a * b;
        let sum = product + c;
        let addend = sum - product;
        self.round(to_odd(sum, (product - (sum - addend)) + (c - addend)))
    }

    /// The position among the format's values, with both zeros at 0.
    #[inline]
    pub fn ordinal(self, bits: u64) -> i64 {
        let magnitude = self.magnitude(bits) as i64;
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    /// As [`Float::ordinal`], but `-0.0` is below `0.0`.
    #[inline]
    pub fn rank(self, bits: u64) -> i128 {
        i128::from(self.ordinal(bits)) - i128::from(bits & self.sign() != 0)
    }

    pub fn steps_between(self, a: u64, b: u64) -> Option<u64> {
        (!self.is_nan(a) && !self.is_nan(b)).then(|| self.ordinal(a).abs_diff(self.ordinal(b)))
    }

    #[inline]
    pub fn next_up(self, bits: u64) -> u64 {
        match bits {
            _ if self.is_nan(bits) || bits == self.infinity() => bits,
            _ if self.magnitude(bits) == 0 => 1,
            _ if bits & self.sign() == 0 => bits + 1,
            _ => bits - 1,
        }
    }

    #[inline]
    pub fn next_down(self, bits: u64) -> u64 {
        self.next_up(bits ^ self.sign()) ^ self.sign()
    }

    /// The gap above the magnitude, or below it at the greatest finite value.
    #[inline]
    pub fn ulp(self, bits: u64) -> u64 {
        let magnitude = self.magnitude(bits);
        if !self.is_finite(bits) {
            return magnitude;
        }
        let below = magnitude.min(self.max() - 1);
        self.round(self.value(below + 1) - self.value(below))
    }

    /// The shortest decimal that reads back as these bits; a NaN shows its sign, kind and payload.
    pub fn show(self, bits: u64) -> String {
        let value = self.value(bits);
        if self.is_nan(bits) {
            let sign = if bits & self.sign() == 0 { "" } else { "-" };
            let kind = if bits & self.quiet_bit() == 0 { "snan" } else { "nan" };
            return match bits & (self.quiet_bit() - 1) & !self.nan() {
                0 => format!("{sign}{kind}"),
                payload => format!("{sign}{kind}({payload:#x})"),
            };
        }
        // A whole number reads better in full: 65504.0, not 65500.0.
        if self == Float::F64 || value.fract() == 0.0 && value.abs() < 1e10 {
            return format!("{value:?}");
        }
        let shortest = (0..9)
            .filter_map(|digits| format!("{value:.digits$e}").parse().ok())
            .find(|&decimal| self.round(decimal) == bits);
        format!("{:?}", shortest.unwrap_or(value))
    }
}

/// Rounds to odd, given the nearest value and what it lacks. A second rounding to a format at least
/// two bits narrower then gives what a single one would.
#[inline]
fn to_odd(nearest: f64, error: f64) -> f64 {
    match nearest.to_bits() & 1 {
        0 if error > 0.0 => nearest.next_up(),
        0 if error < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
    use rustc_apfloat::{Float as _, FloatConvert};

    use super::*;

    fn patterns() -> impl Iterator<Item = u64> {
        (1..60_000u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(n as u32))
    }

    #[test]
    fn narrowing_rounds_once() {
        fn oracle<T: rustc_apfloat::Float>(value: f64) -> u64
        where
            Double: FloatConvert<T>,
        {
            Double::from_bits(value.to_bits().into()).convert(&mut false).value.to_bits() as u64
        }
        let formats = [
            (Float::F16, oracle::<Half> as fn(f64) -> u64),
            (Float::Bf16, oracle::<BFloat>),
            (Float::E4m3, oracle::<Float8E4M3FN>),
            (Float::E5m2, oracle::<Float8E5M2>),
        ];
        for (float, oracle) in formats {
            for bits in 0..=float.max() {
                let exact = float.value(bits);
                assert_eq!(oracle(exact), bits, "{float:?} {exact:e}");
                let tie = exact + float.value(float.ulp(bits)) / 2.0;
                for value in [exact, tie, tie.next_up(), -tie.next_down()] {
                    assert_eq!(float.round(value), oracle(value), "{float:?} {value:e}");
                }
            }
        }
        assert_eq!((Float::E4m3.value(0x7e), Float::E4m3.round(-f64::INFINITY)), (448.0, 0x7f));
        assert_eq!(Float::Bf16.round(1e300), 0x7f80);
        assert_eq!(Float::F32.round_integer((1 << 80) + (1 << 56) + 1), 0x6780_0001);
    }

    #[test]
    fn fused_multiply_add_rounds_once() {
        fn check<T: rustc_apfloat::Float>(float: Float, [a, b, c]: [u64; 3]) {
            let read = |bits: u64| T::from_bits(bits.into());
            let exact = read(a).mul_add(read(b), read(c)).value;
            let expected = if exact.is_nan() { float.nan() } else { exact.to_bits() as u64 };
            assert_eq!(float.fused(a, b, c), expected, "{float:?} {a:#x} {b:#x} {c:#x}");
        }
        for bits in patterns() {
            let halves = [0, 16, 32].map(|shift| bits >> shift & 0xffff);
            check::<Half>(Float::F16, halves);
            check::<BFloat>(Float::Bf16, halves);
            check::<Single>(Float::F32, [0, 16, 32].map(|shift| bits >> shift & 0xffff_ffff));
        }
    }

    #[test]
    fn text_tells_every_half_from_every_other() {
        let texts: std::collections::HashSet<_> = (0..=0xffff).map(|bits| Float::F16.show(bits)).collect();
        assert_eq!(texts.len(), 0x10000);
        assert_eq!(Float::F16.show(0x2e66), "0.1");
        assert_eq!(Float::F32.show(0xffa0_0001), "-snan(0x200001)");
    }
}
