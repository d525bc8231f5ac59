//! The texel formats of images and texel buffers.

use Numeric::*;

use crate::num::ScalarType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    /// Several small floats in one word.
    PackedFloat,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    pub numeric: Numeric,
    /// Scalars per texel. A packed format has one.
    pub channels: usize,
    /// Its `VkFormat`.
    pub vulkan: i32,
    channel_bytes: u32,
    /// Its number as a SPIR-V `Image Format`, or 0 if it has none.
    spirv: u32,
}

impl Format {
    pub fn all() -> impl Iterator<Item = &'static Format> {
        FORMATS.iter()
    }

    pub fn named(name: &str) -> Option<&'static Format> {
        Format::all().find(|format| format.name == name)
    }

    pub fn from_spirv(number: u32) -> Option<&'static Format> {
        Format::all().find(|format| number != 0 && format.spirv == number)
    }

    /// How a channel is stored.
    pub fn scalar(&self) -> ScalarType {
        let letter = match self.numeric {
            Float => 'f',
            Snorm | Sint => 'i',
            Unorm | Uint | PackedFloat => 'u',
        };
        ScalarType::from_name(&format!("{letter}{}", self.channel_bytes * 8)).expect("a channel is a scalar")
    }

    pub fn texel_bytes(&self) -> usize {
        self.channels * self.channel_bytes as usize
    }

    pub fn is_depth(&self) -> bool {
        self.name.starts_with('d')
    }

    /// Whether a shader sees its texels as integers, and not as floats.
    pub fn is_integer(&self) -> bool {
        matches!(self.numeric, Uint | Sint)
    }
}

const fn row(
    name: &'static str,
    numeric: Numeric,
    channels: usize,
    channel_bytes: u32,
    vulkan: i32,
    spirv: u32,
) -> Format {
    Format { name, numeric, channels, vulkan, channel_bytes, spirv }
}

static FORMATS: &[Format] = &[
    row("r8_unorm", Unorm, 1, 1, 9, 15),
    row("r8_snorm", Snorm, 1, 1, 10, 20),
    row("r8_uint", Uint, 1, 1, 13, 39),
    row("r8_sint", Sint, 1, 1, 14, 29),
    row("rg8_unorm", Unorm, 2, 1, 16, 13),
    row("rg8_snorm", Snorm, 2, 1, 17, 18),
    row("rg8_uint", Uint, 2, 1, 20, 37),
    row("rg8_sint", Sint, 2, 1, 21, 27),
    row("rgba8_unorm", Unorm, 4, 1, 37, 4),
    row("rgba8_snorm", Snorm, 4, 1, 38, 5),
    row("rgba8_uint", Uint, 4, 1, 41, 32),
    row("rgba8_sint", Sint, 4, 1, 42, 23),
    row("r16_unorm", Unorm, 1, 2, 70, 14),
    row("r16_snorm", Snorm, 1, 2, 71, 19),
    row("r16_uint", Uint, 1, 2, 74, 38),
    row("r16_sint", Sint, 1, 2, 75, 28),
    row("r16_float", Float, 1, 2, 76, 9),
    row("rg16_unorm", Unorm, 2, 2, 77, 12),
    row("rg16_snorm", Snorm, 2, 2, 78, 17),
    row("rg16_uint", Uint, 2, 2, 81, 36),
    row("rg16_sint", Sint, 2, 2, 82, 26),
    row("rg16_float", Float, 2, 2, 83, 7),
    row("rgba16_unorm", Unorm, 4, 2, 91, 10),
    row("rgba16_snorm", Snorm, 4, 2, 92, 16),
    row("rgba16_uint", Uint, 4, 2, 95, 31),
    row("rgba16_sint", Sint, 4, 2, 96, 22),
    row("rgba16_float", Float, 4, 2, 97, 2),
    row("r32_uint", Uint, 1, 4, 98, 33),
    row("r32_sint", Sint, 1, 4, 99, 24),
    row("r32_float", Float, 1, 4, 100, 3),
    row("rg32_uint", Uint, 2, 4, 101, 35),
    row("rg32_sint", Sint, 2, 4, 102, 25),
    row("rg32_float", Float, 2, 4, 103, 6),
    row("rgba32_uint", Uint, 4, 4, 107, 30),
    row("rgba32_sint", Sint, 4, 4, 108, 21),
    row("rgba32_float", Float, 4, 4, 109, 1),
    row("rgb32_uint", Uint, 3, 4, 104, 0),
    row("rgb32_sint", Sint, 3, 4, 105, 0),
    row("rgb32_float", Float, 3, 4, 106, 0),
    row("r64_uint", Uint, 1, 8, 110, 40),
    row("r64_sint", Sint, 1, 8, 111, 41),
    row("rgba8_srgb", Unorm, 4, 1, 43, 0),
    row("bgra8_unorm", Unorm, 4, 1, 44, 0),
    row("bgra8_srgb", Unorm, 4, 1, 50, 0),
    row("rgb10a2_unorm", Unorm, 1, 4, 64, 11),
    row("rgb10a2_uint", Uint, 1, 4, 68, 34),
    row("rg11b10_float", PackedFloat, 1, 4, 122, 8),
    row("rgb9e5_float", PackedFloat, 1, 4, 123, 0),
    row("d16_unorm", Unorm, 1, 2, 124, 0),
    row("d32_float", Float, 1, 4, 126, 0),
];
