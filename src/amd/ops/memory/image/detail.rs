//! The level of detail, in 256ths of a level.
//!
//! From gradients it follows the model in AMD's rocjitsu, whose figures these are: the longer axis of the
//! ellipse that a pixel covers, from values of 11 bits, with a polygon for a circle and a logarithm in eight pieces.

use super::descriptors::{Sampler, Texture};
use crate::amd::launch::Mode;
use crate::amd::texture::fields;
use crate::ir::float::{Float, Floats, Format, Rounding};
use crate::ir::{Bit, Builder, Value};

/// For gradients of zero.
const LEAST: i32 = -32 * 256;

/// The directions, in 256ths, that a vector is projected on to find its length.
const DIRECTIONS: [(u32, u32); 5] = [(256, 16), (250, 56), (238, 96), (221, 130), (197, 164)];
/// The logarithm in 1024ths at each eighth from 1 to 2, and how much it rises in that eighth.
const LOGARITHM_STARTS: [u32; 8] = [0, 175, 330, 471, 599, 717, 827, 929];
const LOGARITHM_RISES: [u32; 8] = [176, 155, 142, 129, 119, 110, 102, 95];

/// `gradients` are f32s: those of x across and down, then of y, then of z.
pub fn of_gradients(texture: Texture, is_normalized: Bit, gradients: [Value; 6]) -> Value {
    let [a, b, c, d, e, f] = gradients;
    let arguments = [is_normalized.into(), a, b, c, d, e, f];
    let [detail] =
        texture.routine("level of detail", arguments, |texture, [is_normalized, gradients @ ..]| {
            let (b, sizes) = (texture.b, texture.sizes(texture.get(fields::BASE_LEVEL)));
            let counts = [Bit::TRUE, b.negate(texture.is_line()), texture.is_volume()];
            let axes = [0, 1, 2].map(|axis| {
                let pair = [0, 1].map(|direction| b.select(counts[axis], gradients[2 * axis + direction], 0));
                in_texels(b, pair, b.select(b.ne(is_normalized, 0), sizes[axis], 1))
            });
            let exponent = b.umax(b.umax(axes[0].1, axes[1].1), axes[2].1);
            let [x, y, z] = axes.map(|(pair, own)| pair.map(|value| shifted(b, value, b.sub(exponent, own))));

            // The ellipse's longer axis is the mean of these two lengths. A volume takes its longer gradient.
            let is_volume = texture.is_volume();
            let [first, second] = [0, 1].map(|index| {
                let signed = |value| if index == 0 { value } else { b.neg(value) };
                let across = b.select(is_volume, x[index], b.add(x[0], signed(y[1])));
                let flat = length(b, across, b.select(is_volume, y[index], b.sub(y[0], signed(x[1]))));
                b.select(is_volume, length(b, flat, z[index]), flat)
            });
            let longest = b.select(is_volume, b.umax(first, second), b.shr(b.add(first, second), 1));
            // The exponent is still biased, and the length has ten bits after its point.
            let detail = b.add(logarithm(b, longest), b.shl(b.sub(exponent, 127 + 10), 8));
            [b.select(b.eq(longest, 0), LEAST as u32, b.smax(detail, LEAST as u32))]
        });
    detail
}

/// Two gradients times a size, as signed numbers with ten bits after the point, and their biased exponent.
fn in_texels(b: &Builder, pair: [Value; 2], size: Value) -> ([Value; 2], Value) {
    let infinity = Float::infinity(Format::F32).top;
    let magnitudes = pair.map(|x| b.field(x, 0, 31)).map(|x| b.select(b.ugt(x, infinity), 0, x));
    let exponents = magnitudes.map(|x| b.shr(x, 23));
    let (exponent, size_exponent) = (b.umax(exponents[0], exponents[1]), b.sub(31, b.clz(size)));
    let size = b.shr(b.shl(size, 10), size_exponent);
    let scaled = [0, 1].map(|index| {
        let whole = b.select(b.eq(exponents[index], 0), 0, b.insert(1 << 23, magnitudes[index], 0, 23));
        let short = b.umin(shifted(b, whole, b.add(b.sub(exponent, exponents[index]), 13)), 2047);
        shifted(b, b.mul(b.select(b.is_negative(pair[index]), b.neg(short), short), size), 10.into())
    });
    (scaled, b.add(exponent, size_exponent))
}

/// To the right, with ties rounded up.
fn shifted(b: &Builder, x: Value, count: Value) -> Value {
    let count = b.umin(count, 30);
    b.sar(b.add(x, b.shr(b.shl(1, count), 1)), count)
}

fn length(b: &Builder, x: Value, y: Value) -> Value {
    let (x, y) = (b.abs(x), b.abs(y));
    let (long, short) = (b.umax(x, y), b.umin(x, y));
    let projections = DIRECTIONS.map(|(along, across)| b.add(b.mul(long, along), b.mul(short, across)));
    shifted(b, projections.into_iter().fold(Value::ZERO, |most, own| b.umax(most, own)), 8.into())
}

/// In 256ths, of a number from 1 to 65,535.
fn logarithm(b: &Builder, x: Value) -> Value {
    let whole = b.sub(31, b.clz(x));
    let fraction = b.shl(x, b.sub(16, whole));
    let (piece, within) = (b.field(fraction, 13, 3), b.field(fraction, 0, 13));
    let start = b.shl(b.lookup(&LOGARITHM_STARTS, piece), 13);
    let rest = b.add(start, b.mul(b.lookup(&LOGARITHM_RISES, piece), within));
    b.add(b.shl(whole, 8), shifted(b, rest, 15.into()))
}

/// An f32 in 256ths, to the nearest even. A NaN is 0.
pub fn in_256ths(b: &Builder, x: Value) -> Value {
    let f = Floats::new(b, Mode::default().bits());
    let is_moderate = b.ult(b.field(x, 23, 8), 200);
    let scaled = Float::from_top(Format::F32, b.add(x, b.select(is_moderate, 8 << 23, 0)));
    f.to_integer(scaled, Rounding::NEAREST_EVEN, -(1 << 20)..=1 << 20)
}

/// A level of detail, through each of its limits.
pub struct Detail {
    /// With the sampler's bias.
    pub biased: Value,
    pub is_minified: Bit,
    /// Among the view's levels.
    pub clamped: Value,
}

impl Detail {
    /// `least` is the instruction's own limit.
    pub fn new(texture: Texture, sampler: Sampler, detail: Value, least: Value) -> Detail {
        let b = texture.b;
        let biased = b.add(detail, b.signed_field(sampler.get(fields::LOD_BIAS), 0, fields::LOD_BIAS.width));
        let of_view = b.sub(texture.get(fields::VIEW_MIN_LOD), b.shl(texture.get(fields::BASE_LEVEL), 8));
        let limited = b.smin(b.smax(biased, least), sampler.get(fields::MAX_LOD));
        let limited = b.smax(limited, b.smax(sampler.get(fields::MIN_LOD), of_view));
        let last = b.select(sampler.has(fields::MIP_FILTER), b.smax(b.sub(texture.levels(), 1), 0), 0);
        Detail { biased, is_minified: b.ne(limited, 0), clamped: b.umin(limited, b.shl(last, 8)) }
    }
}
