//! The texel formats of images and texel buffers.

use rspirv::spirv::ImageFormat::{self, *};

use super::types::Scalar;
use Numeric::*;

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
    spirv: ImageFormat,
}

impl Format {
    pub fn all() -> impl Iterator<Item = &'static Format> {
        FORMATS.iter()
    }

    pub fn named(name: &str) -> Option<&'static Format> {
        Format::all().find(|format| format.name == name)
    }

    pub(super) fn from_spirv(number: u32) -> Option<&'static Format> {
        Format::all().find(|format| format.spirv != Unknown && format.spirv as u32 == number)
    }

    /// How a channel is stored.
    pub fn scalar(&self) -> Scalar {
        let bits = self.channel_bytes * 8;
        match self.numeric {
            Float => Scalar::Float { bits },
            numeric => Scalar::Int { bits, signed: matches!(numeric, Snorm | Sint) },
        }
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
    spirv: ImageFormat,
) -> Format {
    Format { name, numeric, channels, vulkan, channel_bytes, spirv }
}

static FORMATS: &[Format] = &[
    row("r8_unorm", Unorm, 1, 1, 9, R8),
    row("r8_snorm", Snorm, 1, 1, 10, R8Snorm),
    row("r8_uint", Uint, 1, 1, 13, R8ui),
    row("r8_sint", Sint, 1, 1, 14, R8i),
    row("rg8_unorm", Unorm, 2, 1, 16, Rg8),
    row("rg8_snorm", Snorm, 2, 1, 17, Rg8Snorm),
    row("rg8_uint", Uint, 2, 1, 20, Rg8ui),
    row("rg8_sint", Sint, 2, 1, 21, Rg8i),
    row("rgba8_unorm", Unorm, 4, 1, 37, Rgba8),
    row("rgba8_snorm", Snorm, 4, 1, 38, Rgba8Snorm),
    row("rgba8_uint", Uint, 4, 1, 41, Rgba8ui),
    row("rgba8_sint", Sint, 4, 1, 42, Rgba8i),
    row("r16_unorm", Unorm, 1, 2, 70, R16),
    row("r16_snorm", Snorm, 1, 2, 71, R16Snorm),
    row("r16_uint", Uint, 1, 2, 74, R16ui),
    row("r16_sint", Sint, 1, 2, 75, R16i),
    row("r16_float", Float, 1, 2, 76, R16f),
    row("rg16_unorm", Unorm, 2, 2, 77, Rg16),
    row("rg16_snorm", Snorm, 2, 2, 78, Rg16Snorm),
    row("rg16_uint", Uint, 2, 2, 81, Rg16ui),
    row("rg16_sint", Sint, 2, 2, 82, Rg16i),
    row("rg16_float", Float, 2, 2, 83, Rg16f),
    row("rgba16_unorm", Unorm, 4, 2, 91, Rgba16),
    row("rgba16_snorm", Snorm, 4, 2, 92, Rgba16Snorm),
    row("rgba16_uint", Uint, 4, 2, 95, Rgba16ui),
    row("rgba16_sint", Sint, 4, 2, 96, Rgba16i),
    row("rgba16_float", Float, 4, 2, 97, Rgba16f),
    row("r32_uint", Uint, 1, 4, 98, R32ui),
    row("r32_sint", Sint, 1, 4, 99, R32i),
    row("r32_float", Float, 1, 4, 100, R32f),
    row("rg32_uint", Uint, 2, 4, 101, Rg32ui),
    row("rg32_sint", Sint, 2, 4, 102, Rg32i),
    row("rg32_float", Float, 2, 4, 103, Rg32f),
    row("rgba32_uint", Uint, 4, 4, 107, Rgba32ui),
    row("rgba32_sint", Sint, 4, 4, 108, Rgba32i),
    row("rgba32_float", Float, 4, 4, 109, Rgba32f),
    row("rgb32_uint", Uint, 3, 4, 104, Unknown),
    row("rgb32_sint", Sint, 3, 4, 105, Unknown),
    row("rgb32_float", Float, 3, 4, 106, Unknown),
    row("r64_uint", Uint, 1, 8, 110, R64ui),
    row("r64_sint", Sint, 1, 8, 111, R64i),
    row("rgba8_srgb", Unorm, 4, 1, 43, Unknown),
    row("bgra8_unorm", Unorm, 4, 1, 44, Unknown),
    row("bgra8_srgb", Unorm, 4, 1, 50, Unknown),
    row("rgb10a2_unorm", Unorm, 1, 4, 64, Rgb10A2),
    row("rgb10a2_uint", Uint, 1, 4, 68, Rgb10a2ui),
    row("rg11b10_float", PackedFloat, 1, 4, 122, R11fG11fB10f),
    row("rgb9e5_float", PackedFloat, 1, 4, 123, Unknown),
    row("d16_unorm", Unorm, 1, 2, 124, Unknown),
    row("d32_float", Float, 1, 4, 126, Unknown),
];
