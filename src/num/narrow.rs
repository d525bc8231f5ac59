//! Floats narrower than f32, to and from f32. There is no branch on the format, so a loop of these
//! is vectorised.

use super::Float;

#[derive(Clone, Copy)]
pub struct NarrowFloat {
    sign: u32,
    sign_to_f32: u32,
    /// The fraction bits that f32 has more.
    dropped: u32,
    /// The difference between the two exponent biases, in the place of f32's exponent.
    rebias: u32,
    /// Magnitudes below this have an exponent in f32, and none here. bf16 shares f32's denormals.
    first_normal: u32,
    denormal_step: f32,
    infinity: u32,
    last_number: u32,
    nan: u32,
}

const F32_SIGN: u32 = 1 << 31;

impl NarrowFloat {
    #[inline]
    pub(super) fn of(float: Float) -> NarrowFloat {
        let (sign, fraction) = (float.sign() as u32, float.fraction_bits());
        let bias = (sign >> (fraction + 1)) - 1;
        let has_own_denormals = bias < 127;
        NarrowFloat {
            sign,
            sign_to_f32: sign.leading_zeros(),
            dropped: 23 - fraction,
            rebias: (127 - bias) << 23,
            first_normal: if has_own_denormals { 1 << fraction } else { 0 },
            denormal_step: if has_own_denormals {
                f32::from_bits((128 - bias - fraction) << 23)
            } else {
                0.0
            },
            infinity: float.infinity() as u32,
            last_number: float.last_number() as u32,
            nan: float.nan() as u32,
        }
    }

    /// Exact, but for a NaN's payload.
    #[inline(always)]
    pub fn value(self, bits: u32) -> f32 {
        let magnitude = bits & (self.sign - 1);
        let denormal = (magnitude as i32 as f32 * self.denormal_step).to_bits();
        let normal = (magnitude << self.dropped) + self.rebias;
        let special = if magnitude > self.last_number { f32::NAN } else { f32::INFINITY }.to_bits();
        let finite = if magnitude < self.first_normal { denormal } else { normal };
        let wide = if magnitude < self.infinity { finite } else { special };
        f32::from_bits(wide | (bits & self.sign) << self.sign_to_f32)
    }

    /// To nearest-even. Every NaN becomes [`Float::nan`].
    #[inline(always)]
    pub fn round(self, value: f32) -> u32 {
        let magnitude = value.to_bits() & !F32_SIGN;
        // Adding a number whose last bit is worth one denormal step lets the host do the rounding.
        let shifter = self.denormal_step * (1 << 23) as f32;
        let denormal = (value.abs() + shifter).to_bits().wrapping_sub(shifter.to_bits());
        let rebiased = magnitude.wrapping_sub(self.rebias);
        let below_half = (1 << (self.dropped - 1)) - 1;
        let normal = rebiased.wrapping_add(below_half + (rebiased >> self.dropped & 1)) >> self.dropped;
        let is_denormal = magnitude < (self.first_normal << self.dropped) + self.rebias;
        let rounded = if is_denormal { denormal } else { normal.min(self.infinity) };
        let signed = rounded | (value.to_bits() & F32_SIGN) >> self.sign_to_f32;
        if value.is_nan() | (rounded > self.last_number) { self.nan } else { signed }
    }

    /// Goes through the odd one of the two f32s around the value, which keeps a tie from forming.
    #[inline(always)]
    pub fn round_f64(self, value: f64) -> u32 {
        let nearest = value as f32;
        let widened = f64::from(nearest);
        let toward_zero = nearest.to_bits() - u32::from(widened.abs() > value.abs());
        self.round(f32::from_bits(toward_zero | u32::from(widened != value)))
    }
}
