//! The formats of texels and of vertex attributes.

use std::ops::Range;
use std::sync::LazyLock;

use Numeric::*;

use crate::num::ScalarType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    /// Integers that a shader sees as floats.
    Uscaled,
    Sscaled,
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
    scalar: ScalarType,
    /// Without `VK_FORMAT_`.
    vulkan_name: String,
}

impl Format {
    pub fn all() -> impl Iterator<Item = &'static Format> {
        FORMATS.iter()
    }

    pub fn named(name: &str) -> Option<&'static Format> {
        Format::all().find(|format| format.name == name)
    }

    /// Such as `R8G8B8A8_UNORM`.
    pub fn of_vulkan_name(name: &str) -> Option<&'static Format> {
        // `D24_UNORM` is the depth of `D24_UNORM_S8_UINT`.
        let name = if name == "D24_UNORM" { "X8_D24_UNORM_PACK32" } else { name };
        Format::all().find(|format| format.vulkan_name == name)
    }

    /// The one in which a shader sees these scalars as they are.
    pub fn of_scalars(scalar: ScalarType, channels: usize) -> Option<&'static Format> {
        Format::all().find(|own| {
            (own.scalar, own.channels) == (scalar, channels)
                && matches!(own.numeric, Uint | Sint | Float)
                && !own.is_packed()
        })
    }

    pub fn from_spirv(number: u32) -> Option<&'static Format> {
        Format::named(IN_SPIRV.split_whitespace().nth(number.checked_sub(1)? as usize)?)
    }

    /// How a channel is stored.
    pub fn scalar(&self) -> ScalarType {
        self.scalar
    }

    pub fn texel_bytes(&self) -> usize {
        self.channels * self.scalar.bytes()
    }

    /// The bits of a texel that hold red, green, blue and alpha. A depth or a stencil value counts as red.
    pub fn channel_bits(&self) -> [Option<Range<u32>>; 4] {
        let layout = self.vulkan_name.replace("X8_", "");
        let layout = layout.split('_').next().unwrap_or_default();
        let widths = layout.split(char::is_alphabetic).filter_map(|digits| digits.parse::<u32>().ok());
        let mut parts = Vec::from_iter(layout.chars().filter(char::is_ascii_alphabetic).zip(widths));
        // The name of a packed format starts at its highest bits.
        if self.is_packed() {
            parts.reverse();
        }
        ["RDS", "G", "B", "A"].map(|letters| {
            let position = parts.iter().position(|&(letter, _)| letters.contains(letter))?;
            let start = parts[..position].iter().map(|(_, width)| width).sum();
            Some(start..start + parts[position].1)
        })
    }

    /// What each stored channel is: 0 for red, to 3 for alpha.
    pub fn channel_order(&self) -> impl Iterator<Item = usize> + use<> {
        let order = if self.name.starts_with("bgr") { [2, 1, 0, 3] } else { [0, 1, 2, 3] };
        order.into_iter().take(self.channels)
    }

    pub fn is_depth(&self) -> bool {
        self.name.starts_with('d')
    }

    pub fn is_stencil(&self) -> bool {
        self.name.starts_with('s')
    }

    pub fn is_packed(&self) -> bool {
        self.vulkan_name.contains("_PACK")
    }

    pub fn is_srgb(&self) -> bool {
        self.name.ends_with("srgb")
    }

    /// Whether a shader sees its texels as integers, and not as floats.
    pub fn is_integer(&self) -> bool {
        matches!(self.numeric, Uint | Sint)
    }
}

/// In the order of SPIR-V's `Image Format`, from 1.
const IN_SPIRV: &str = "\
    rgba32_float rgba16_float r32_float rgba8_unorm rgba8_snorm rg32_float rg16_float rg11b10_float
    r16_float rgba16_unorm rgb10a2_unorm rg16_unorm rg8_unorm r16_unorm r8_unorm rgba16_snorm rg16_snorm
    rg8_snorm r16_snorm r8_snorm rgba32_sint rgba16_sint rgba8_sint r32_sint rg32_sint rg16_sint
    rg8_sint r16_sint r8_sint rgba32_uint rgba16_uint rgba8_uint r32_uint rgb10a2_uint rg32_uint
    rg16_uint rg8_uint r16_uint r8_uint r64_uint r64_sint";

const BYTES: &str = "UNORM SNORM USCALED SSCALED UINT SINT SRGB";
const TEN_BITS: &str = "UNORM SNORM USCALED SSCALED UINT SINT";
const HALVES: &str = "UNORM SNORM USCALED SSCALED UINT SINT SFLOAT";
const WORDS: &str = "UINT SINT SFLOAT";

/// Formats that differ only in how their bits are read, in the order of `VkFormat` from 1: our name, Vulkan's
/// with a `*` for each reading, the readings, and the count and bits of the scalars.
const FAMILIES: [(&str, &str, &str, usize, u32); 35] = [
    ("gr4", "R4G4_*_PACK8", "UNORM", 1, 8),
    ("abgr4", "R4G4B4A4_*_PACK16", "UNORM", 1, 16),
    ("argb4", "B4G4R4A4_*_PACK16", "UNORM", 1, 16),
    ("b5g6r5", "R5G6B5_*_PACK16", "UNORM", 1, 16),
    ("r5g6b5", "B5G6R5_*_PACK16", "UNORM", 1, 16),
    ("a1bgr5", "R5G5B5A1_*_PACK16", "UNORM", 1, 16),
    ("a1rgb5", "B5G5R5A1_*_PACK16", "UNORM", 1, 16),
    ("bgr5a1", "A1R5G5B5_*_PACK16", "UNORM", 1, 16),
    ("r8", "R8_*", BYTES, 1, 8),
    ("rg8", "R8G8_*", BYTES, 2, 8),
    ("rgb8", "R8G8B8_*", BYTES, 3, 8),
    ("bgr8", "B8G8R8_*", BYTES, 3, 8),
    ("rgba8", "R8G8B8A8_*", BYTES, 4, 8),
    ("bgra8", "B8G8R8A8_*", BYTES, 4, 8),
    ("rgba8_packed", "A8B8G8R8_*_PACK32", BYTES, 1, 32),
    ("bgr10a2", "A2R10G10B10_*_PACK32", TEN_BITS, 1, 32),
    ("rgb10a2", "A2B10G10R10_*_PACK32", TEN_BITS, 1, 32),
    ("r16", "R16_*", HALVES, 1, 16),
    ("rg16", "R16G16_*", HALVES, 2, 16),
    ("rgb16", "R16G16B16_*", HALVES, 3, 16),
    ("rgba16", "R16G16B16A16_*", HALVES, 4, 16),
    ("r32", "R32_*", WORDS, 1, 32),
    ("rg32", "R32G32_*", WORDS, 2, 32),
    ("rgb32", "R32G32B32_*", WORDS, 3, 32),
    ("rgba32", "R32G32B32A32_*", WORDS, 4, 32),
    ("r64", "R64_*", WORDS, 1, 64),
    ("rg64", "R64G64_*", WORDS, 2, 64),
    ("rgb64", "R64G64B64_*", WORDS, 3, 64),
    ("rgba64", "R64G64B64A64_*", WORDS, 4, 64),
    ("rg11b10", "B10G11R11_*_PACK32", "UFLOAT", 1, 32),
    ("rgb9e5", "E5B9G9R9_*_PACK32", "UFLOAT", 1, 32),
    ("d16", "D16_*", "UNORM", 1, 16),
    ("d24", "X8_D24_*_PACK32", "UNORM", 1, 32),
    ("d32", "D32_*", "SFLOAT", 1, 32),
    ("s8", "S8_*", "UINT", 1, 8),
];

static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let members =
        FAMILIES.iter().flat_map(|family| family.2.split(' ').map(move |reading| (family, reading)));
    let format =
        |(vulkan, (&(family, pattern, _, channels, bits), reading)): (i32, (&(_, &str, _, _, _), &str))| {
            let (numeric, letter) = match reading {
                "UNORM" | "SRGB" => (Unorm, 'u'),
                "SNORM" => (Snorm, 'i'),
                "USCALED" => (Uscaled, 'u'),
                "SSCALED" => (Sscaled, 'i'),
                "UINT" => (Uint, 'u'),
                "SINT" => (Sint, 'i'),
                "SFLOAT" => (Float, 'f'),
                _ => (PackedFloat, 'u'),
            };
            let letter = if pattern.contains("_PACK") { 'u' } else { letter };
            let ending = if reading.ends_with("FLOAT") { "float".to_owned() } else { reading.to_lowercase() };
            Format {
                name: format!("{family}_{ending}").leak(),
                numeric,
                channels,
                vulkan,
                scalar: ScalarType::from_name(&format!("{letter}{bits}")).expect("a channel is a scalar"),
                vulkan_name: pattern.replace('*', reading),
            }
        };
    (1..).zip(members).map(format).collect()
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn channels_lie_where_vulkans_name_puts_them() {
        let bits = |name| Format::named(name).unwrap().channel_bits();
        assert_eq!(bits("bgra8_unorm"), [16..24, 8..16, 0..8, 24..32].map(Some));
        assert_eq!(bits("bgr10a2_uint"), [20..30, 10..20, 0..10, 30..32].map(Some));
        assert_eq!(bits("rgb9e5_float"), [Some(0..9), Some(9..18), Some(18..27), None]);
        assert_eq!(bits("d24_unorm"), [Some(0..24), None, None, None]);
    }

    #[test]
    fn the_numbers_are_vulkans_and_spirvs() {
        for format in Format::all() {
            assert_eq!(format!("{:?}", ash::vk::Format::from_raw(format.vulkan)), format.vulkan_name);
        }
        use rspirv::spirv::ImageFormat::*;
        for (number, name) in [(Rgba32f, "rgba32_float"), (Rgb10a2ui, "rgb10a2_uint"), (R64i, "r64_sint")] {
            assert_eq!(Format::from_spirv(number as u32).map(|format| format.name), Some(name));
        }
        assert!((1..=R64i as u32).all(|number| Format::from_spirv(number).is_some()));
    }
}
