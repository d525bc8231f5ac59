//! Between a texel's stored channels and the four values that a shader sees, by Vulkan's rules.

use super::super::floats::{nearest, value};
use super::super::lanewise::{ones, signed};
use crate::exec::{Format, Numeric};

/// Where one of red, green, blue and alpha lies in a texel.
#[derive(Clone, Copy)]
pub struct ChannelField {
    pub shift: u32,
    pub bits: u32,
}

impl ChannelField {
    pub fn of(self, texel: u128) -> u64 {
        (texel >> self.shift) as u64 & ones(self.bits)
    }
}

pub fn fields(format: &Format) -> [Option<ChannelField>; 4] {
    format
        .channel_bits()
        .map(|bits| bits.map(|bits| ChannelField { shift: bits.start, bits: bits.end - bits.start }))
}

/// An integer of 64 bits, or the bits of an f32. A channel that the format lacks is 0, or 1 for alpha.
pub fn decode(format: &Format, fields: &[Option<ChannelField>; 4], texel: u128) -> [u64; 4] {
    std::array::from_fn(|channel| {
        let Some(field @ ChannelField { bits, .. }) = fields[channel] else {
            return constant(format, channel == 3);
        };
        let stored = field.of(texel);
        let real = match format.numeric {
            Numeric::Uint => return stored,
            Numeric::Sint => return signed(stored, bits) as u64,
            Numeric::Uscaled => stored as f64,
            Numeric::Sscaled => signed(stored, bits) as f64,
            Numeric::Float if bits == 32 => return stored,
            Numeric::Float => value(stored, bits),
            Numeric::Snorm => (signed(stored, bits) as f64 / ones(bits - 1) as f64).max(-1.0),
            Numeric::Unorm if is_srgb(format, channel) => match stored as f64 / ones(bits) as f64 {
                dark @ ..=0.04045 => dark / 12.92,
                light => libm::pow((light + 0.055) / 1.055, 2.4),
            },
            Numeric::Unorm => stored as f64 / ones(bits) as f64,
            // Three mantissas share the exponent above them.
            Numeric::PackedFloat if bits == 9 => libm::ldexp(stored as f64, (texel >> 27 & 31) as i32 - 24),
            // A half with no sign and fewer bits of fraction.
            Numeric::PackedFloat => value(stored << (15 - bits), 16),
        };
        nearest(real, 32)
    })
}

/// One or zero, as the format's values are.
pub fn constant(format: &Format, is_one: bool) -> u64 {
    if format.is_integer() { is_one.into() } else { nearest(f64::from(is_one), 32) }
}

/// Signed integers of 32 bits need not be extended, as a field takes only the bits that fit.
pub fn encode(format: &Format, fields: &[Option<ChannelField>; 4], values: [u64; 4]) -> u128 {
    let real = |channel: usize| value(values[channel], 32);
    if fields[0].is_some_and(|field| field.bits == 9) {
        return shared_exponent([0, 1, 2].map(real));
    }
    let channel = |(channel, field): (usize, &Option<ChannelField>)| {
        let (ChannelField { shift, bits }, real) = ((*field)?, real(channel));
        let scaled = |real: f64, least: f64, most: u64| {
            (real.clamp(least, 1.0) * most as f64).round_ties_even() as i64
        };
        let stored = match format.numeric {
            Numeric::Uint | Numeric::Sint => values[channel],
            Numeric::Uscaled | Numeric::Sscaled => real as i64 as u64,
            Numeric::Float if bits == 32 => values[channel],
            Numeric::Float => nearest(real, bits),
            Numeric::Snorm => scaled(real, -1.0, ones(bits - 1)) as u64,
            Numeric::Unorm if is_srgb(format, channel) && real > 0.0031308 => {
                scaled(1.055 * libm::pow(real, 1.0 / 2.4) - 0.055, 0.0, ones(bits)) as u64
            }
            Numeric::Unorm => {
                scaled(if is_srgb(format, channel) { 12.92 * real } else { real }, 0.0, ones(bits)) as u64
            }
            Numeric::PackedFloat if real.is_nan() => u64::MAX,
            Numeric::PackedFloat => {
                let finite = if real == f64::INFINITY { real } else { real.clamp(0.0, 65504.0).abs() };
                nearest(finite, 16) >> (15 - bits)
            }
        };
        Some(u128::from(stored & ones(bits)) << shift)
    };
    fields.iter().enumerate().filter_map(channel).sum()
}

fn is_srgb(format: &Format, channel: usize) -> bool {
    channel < 3 && format.is_srgb()
}

fn shared_exponent(channels: [f64; 3]) -> u128 {
    let channels = channels.map(|real| if real > 0.0 { real.min(65408.0) } else { 0.0 });
    let mantissa = |real: f64, exponent: i32| libm::ldexp(real, 24 - exponent).round() as u128;
    let largest = channels.into_iter().fold(0.0, f64::max);
    let exponent = (0..31).find(|&exponent| mantissa(largest, exponent) < 512).unwrap_or(31);
    channels.iter().zip([0, 9, 18]).map(|(&real, shift)| mantissa(real, exponent) << shift).sum::<u128>()
        | (exponent as u128) << 27
}
