//! The T# of a case's `image`, and the S# of a sampler's settings.

use super::fields::{self, BitField};
use super::formats::{IMAGE_FORMATS, SHARED_EXPONENT, SRGB};
use super::kind;
use super::tilings::{LINEAR, ROW_BYTES};
use crate::amd::isa::names::buffer_formats;
use crate::exec::{Format, Numeric, Sampler};

/// What a case may state of an image's view. The rest follows from the image.
#[derive(Default)]
pub struct ViewWishes {
    pub kind: Option<u32>,
    pub tiling: Option<u32>,
    pub format: Option<u32>,
    pub selectors: Option<u32>,
    /// The width, the height, and the depth or the layers.
    pub sizes: [Option<u32>; 3],
    pub levels: Option<u32>,
    pub base_level: Option<u32>,
    pub last_level: Option<u32>,
    pub base_layer: Option<u32>,
}

#[derive(Debug)]
pub struct Unfit {
    pub message: String,
    pub help: Option<String>,
}

fn unfit(message: impl Into<String>) -> Unfit {
    Unfit { message: message.into(), help: None }
}

/// With an address of 0. `shape` counts texels, outermost first.
pub fn texture_words(format: &Format, shape: &[u64], wishes: &ViewWishes) -> Result<[u32; 8], Unfit> {
    let (kind, stored) = kind_and_sizes(shape, wishes.kind)?;
    let sizes = [0, 1, 2].map(|axis| wishes.sizes[axis].map_or(stored[axis], u64::from));
    let (levels, tiling) = (wishes.levels.unwrap_or(1), wishes.tiling.unwrap_or(LINEAR));
    let (number, selectors) = format_and_selectors(format);
    let number =
        wishes.format.or(number).ok_or_else(|| unfit(format!("RDNA2 has no format for {}", format.name)))?;
    let is_plain = matches!(kind, kind::D1 | kind::D2);
    let mut words = [0; 8];
    let mut set = |name: &str, field: BitField, value: u64, least: u64| {
        let most = u64::from(field.most()) + least;
        if !(least..=most).contains(&value) {
            return Err(unfit(format!("an image's {name} must be from {least} to {most}, and is {value}")));
        }
        field.set(&mut words, (value - least) as u32);
        Ok(())
    };
    let width = BitField { word: 7, shift: 0, width: fields::WIDTH_LOW.width + fields::WIDTH_HIGH.width };
    set("width", width, sizes[0], 1)?;
    set("height", fields::HEIGHT, sizes[1], 1)?;
    set("depth", fields::DEPTH, sizes[2], 1)?;
    set("`levels`", fields::MAX_MIP, levels.into(), 1)?;
    set("`base_level`", fields::BASE_LEVEL, wishes.base_level.unwrap_or(0).into(), 0)?;
    set("`last_level`", fields::LAST_LEVEL, wishes.last_level.unwrap_or(levels - 1).into(), 0)?;
    set("`base_layer`", fields::BASE_LAYER, wishes.base_layer.unwrap_or(0).into(), 0)?;
    set("`format`", fields::FORMAT, number.into(), 0)?;
    set("`dst_sel`", fields::SELECTORS, wishes.selectors.unwrap_or(selectors).into(), 0)?;
    // Levels and tiles lie as the hardware has them, whatever the buffer's shape.
    if levels == 1 && tiling == LINEAR {
        let pitch = stated_pitch(format, stored, sizes, is_plain)?;
        pitch.map_or(Ok(()), |pitch| set("pitch", fields::PITCH, pitch, 1))?;
    }
    let last_x = std::mem::take(&mut words[width.word]);
    for (field, value) in [
        (fields::WIDTH_LOW, last_x),
        (fields::WIDTH_HIGH, last_x >> fields::WIDTH_LOW.width),
        (fields::KIND, kind),
        (fields::TILING, tiling),
        (fields::RESOURCE_LEVEL, 1),
        (fields::PERF_MOD, 4),
    ] {
        field.set(&mut words, value);
    }
    Ok(words)
}

/// The shapes are those of a Vulkan image.
fn kind_and_sizes(shape: &[u64], wished: Option<u32>) -> Result<(u32, [u64; 3]), Unfit> {
    use kind::*;
    Ok(match (wished, shape) {
        (None | Some(D1), &[width]) => (D1, [width, 1, 1]),
        (None | Some(D2), &[height, width]) => (D2, [width, height, 1]),
        (Some(D1_ARRAY), &[layers, width]) => (D1_ARRAY, [width, 1, layers]),
        (None | Some(D3 | D2_ARRAY), &[depth, height, width]) => {
            (wished.unwrap_or(D3), [width, height, depth])
        }
        (Some(CUBE), &[6, height, width]) => (CUBE, [width, height, 6]),
        (None | Some(CUBE), &[cubes, 6, height, width]) => (CUBE, [width, height, 6 * cubes]),
        _ => {
            let shape: String = shape.iter().map(|length| format!("[{length}]")).collect();
            return Err(unfit(format!("an image of this kind cannot have {shape} texels")));
        }
    })
}

/// The hardware pads each row of a linear image, so the buffer must have such rows. A 1D or 2D image may
/// state longer ones.
fn stated_pitch(
    format: &Format,
    stored: [u64; 3],
    sizes: [u64; 3],
    is_plain: bool,
) -> Result<Option<u64>, Unfit> {
    let step = ROW_BYTES >> format.texel_bytes().trailing_zeros();
    let (padded, [width, height, depth]) = (sizes[0].next_multiple_of(step), stored);
    let has_other_layers = depth > 1 && sizes[1] != height;
    if has_other_layers || (0..3).any(|axis| sizes[axis] > stored[axis]) {
        let [x, y, z] = sizes;
        return Err(unfit(format!(
            "{x} x {y} x {z} texels do not lie as the image's {width} x {height} x {depth} do"
        )));
    }
    if width == padded || height * depth == 1 {
        return Ok(None);
    } else if is_plain && width.is_multiple_of(step) {
        return Ok(Some(width));
    }
    Err(Unfit {
        message: format!(
            "RDNA2 pads a row of {} {} texels to {padded}, and this image's rows have {width}",
            sizes[0], format.name
        ),
        help: Some(format!(
            "give the image rows of {padded} texels, and `descriptor` the field `{{width: {}}}`",
            sizes[0]
        )),
    })
}

/// A channel that the format lacks is 0, or 1 for alpha.
fn format_and_selectors(format: &Format) -> (Option<u32>, u32) {
    let channels = format.channel_bits();
    let mut stored: Vec<_> = channels.iter().flatten().collect();
    stored.sort_by_key(|bits| bits.start);
    let selector = |channel: usize| {
        let component = stored.iter().position(|&bits| Some(bits) == channels[channel].as_ref());
        component.map_or(u32::from(channel == 3), |component| 4 + component as u32)
    };
    let selectors = (0..4).rfold(0, |later, channel| later << 3 | selector(channel));
    let widths = stored.iter().rev().map(|bits| bits.len().to_string()).collect::<Vec<_>>().join("_");
    match widths.as_str() {
        "9_9_9" => (Some(SHARED_EXPONENT), selectors),
        // A 64-bit integer is two words, as for an atomic.
        "64" if format.is_integer() => (number_of(format, "32_32"), 0o1054),
        widths => (number_of(format, widths), selectors),
    }
}

fn number_of(format: &Format, widths: &str) -> Option<u32> {
    let kind = match format.numeric {
        Numeric::Unorm => "UNORM",
        Numeric::Snorm => "SNORM",
        Numeric::Uscaled => "USCALED",
        Numeric::Sscaled => "SSCALED",
        Numeric::Uint => "UINT",
        Numeric::Sint => "SINT",
        Numeric::Float | Numeric::PackedFloat => "FLOAT",
    };
    let of_buffers = buffer_formats().map(|(number, (widths, kind))| (u32::from(number), widths, kind));
    let mut all = of_buffers.chain(IMAGE_FORMATS);
    all.find(|own| (SRGB.contains(&own.0), own.1, own.2) == (format.is_srgb(), widths, kind)).map(|own| own.0)
}

pub fn sampler_words(sampler: &Sampler) -> [u32; 4] {
    /// By Vulkan's number.
    const ADDRESS_MODES: [u32; 5] = [0, 1, 2, 6, 3];
    let level = |level: f32| ((level * 256.0) as u32).min(fields::MAX_LOD.most());
    let modes =
        fields::ADDRESS_MODES.into_iter().zip(sampler.address.map(|mode| ADDRESS_MODES[mode as usize]));
    let others = [
        (fields::COMPARISON, sampler.compare.unwrap_or(0) as u32),
        (fields::UNNORMALIZED, sampler.unnormalized.into()),
        // Vulkan's nearest texel is the one that the coordinate lies in.
        (fields::TRUNCATES, (sampler.min_filter == 0 && sampler.mag_filter == 0).into()),
        (fields::MIN_LOD, level(sampler.min_lod)),
        (fields::MAX_LOD, level(sampler.max_lod.unwrap_or(f32::MAX))),
        (fields::MAG_FILTER, sampler.mag_filter as u32),
        (fields::MIN_FILTER, sampler.min_filter as u32),
        (fields::MIP_FILTER, sampler.mip_filter as u32 + 1),
        // Vulkan has each colour twice, for floats and for integers.
        (fields::BORDER, sampler.border.unwrap_or(0) as u32 / 2),
    ];
    let mut words = [0; 4];
    modes.chain(others).for_each(|(field, value)| field.set(&mut words, value));
    words
}
