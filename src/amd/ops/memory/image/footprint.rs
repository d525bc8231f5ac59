//! The texels that a sample reads, and their weights.
//!
//! A tap is one of them. Bits 0 to 2 of its number choose the upper texel on each axis, and bit 3 the smaller of
//! two levels. Positions and weights are in 256ths.

use super::cube;
use super::descriptors::{Sampler, Texture};
use super::detail::{Detail, in_256ths};
use super::sample::SampleRequest;
use crate::amd::texture::{fields, kind};
use crate::ir::{Bit, Builder, Value, Wide};

// The address modes. An odd one mirrors, and the last two give the border colour as these do.
const MIRROR: u32 = 1;
const CLAMP: u32 = 2;
pub const HALF_BORDER: u32 = 4;
const BORDER: u32 = 6;

pub const SMALLER_LEVEL: u32 = 3;

/// Where a sample lies in one level.
pub struct Footprint {
    /// The image's, not the view's.
    pub level: Value,
    weight: Value,
    /// On each axis, the lower texel before the address mode, or else the layer; and the weight of the upper one.
    origins: [Value; 3],
    fractions: [Value; 3],
}

pub struct Tap {
    pub position: [Value; 3],
    /// In units of 2^-32. It is 0 for a tap that has the whole weight.
    pub weight: Value,
    pub has_weight: Bit,
    pub is_border: Bit,
}

impl Footprint {
    pub fn of(request: &SampleRequest, is_smaller: Value) -> Footprint {
        let [level, weight, x, y, z, across, down, deep] =
            request.routine("sample footprint", [is_smaller], |request, [is_smaller]| {
                let Footprint { level, weight, origins: [x, y, z], fractions: [across, down, deep] } =
                    Footprint::compute(request, request.b.ne(is_smaller, 0));
                [level, weight, x, y, z, across, down, deep]
            });
        Footprint { level, weight, origins: [x, y, z], fractions: [across, down, deep] }
    }

    fn compute(request: &SampleRequest, is_smaller: Bit) -> Footprint {
        let SampleRequest { b, texture, sampler, .. } = *request;
        let asked = b.add(request.detail, in_256ths(b, request.bias));
        let detail = Detail::new(texture, sampler, asked, in_256ths(b, request.least));
        let blends = b.negate(request.format.is_integer());
        let is_between = b.both(blends, b.bit(sampler.get(fields::MIP_FILTER), 1));
        let first = b.shr(b.add(detail.clamped, b.select(is_between, 0, 128)), 8);
        let level = b.add(b.add(texture.get(fields::BASE_LEVEL), first), is_smaller);
        let fraction = b.select(is_between, b.and(detail.clamped, 255), 0);

        let filter =
            b.select(detail.is_minified, sampler.get(fields::MIN_FILTER), sampler.get(fields::MAG_FILTER));
        let is_linear = b.both(blends, b.bit(filter, 0));
        let own_filter = b.both(blends, b.bit(sampler.get(fields::Z_FILTER), 1));
        let is_linear = [
            b.either(is_linear, request.is_gather()),
            b.select_bit(request.is_gather(), b.negate(request.is_horizontal()), is_linear),
            b.both(
                b.negate(request.is_gather()),
                b.select_bit(sampler.has(fields::Z_FILTER), own_filter, is_linear),
            ),
        ];
        let sizes = texture.sizes(level);
        let others = [Value::ZERO, Value::ZERO, layer(texture, request.coordinates[2], sizes[2])];
        let axes = [0, 1, 2].map(|axis| {
            let at = position(request, axis, sizes[axis], is_linear[axis]);
            let has_fraction = b.both(is_linear[axis], request.filters(axis));
            (
                b.select(request.filters(axis), b.sar(at, 8), others[axis]),
                b.select(has_fraction, b.and(at, 255), 0),
            )
        });
        let weight = b.select(is_smaller, fraction, b.sub(256, fraction));
        Footprint { level, weight, origins: axes.map(|axis| axis.0), fractions: axes.map(|axis| axis.1) }
    }

    pub fn tap(&self, request: &SampleRequest, number: Value) -> Tap {
        let Footprint { level, weight, origins: [x, y, z], fractions: [across, down, deep] } = *self;
        let arguments = [number, level, weight, x, y, z, across, down, deep];
        let [x, y, z, weight, has_weight, is_border] =
            request.routine("sample tap", arguments, |request, arguments| {
                let [number, level, weight, x, y, z, across, down, deep] = arguments;
                let footprint =
                    Footprint { level, weight, origins: [x, y, z], fractions: [across, down, deep] };
                let Tap { position: [x, y, z], weight, has_weight, is_border } =
                    footprint.compute_tap(request, number);
                [x, y, z, weight, has_weight.into(), is_border.into()]
            });
        let [has_weight, is_border] = [has_weight, is_border].map(|flag| request.b.bit(flag, 0));
        Tap { position: [x, y, z], weight, has_weight, is_border }
    }

    fn compute_tap(&self, request: &SampleRequest, number: Value) -> Tap {
        let (b, sizes) = (request.b, request.texture.sizes(self.level));
        let is_upper = [0, 1, 2].map(|axis| b.bit(number, axis));
        let mut steps = is_upper.map(Value::from);
        steps[0] = b.select(request.is_horizontal(), b.sub(b.and(number, 3), 1), steps[0]);
        steps[1] = b.select(request.is_horizontal(), 0, steps[1]);
        let indices =
            [0, 1, 2].map(|axis| b.add(self.origins[axis], b.select(request.filters(axis), steps[axis], 0)));
        let reached = [0, 1, 2].map(|axis| reach(b, indices[axis], sizes[axis], address_mode(request, axis)));
        let mut position =
            [0, 1, 2].map(|axis| b.select(request.filters(axis), reached[axis].0, indices[axis]));
        let is_border = b.any([0, 1, 2].map(|axis| b.both(request.filters(axis), reached[axis].1)));
        let weight_of = |axis: usize, is_upper| {
            b.select(is_upper, self.fractions[axis], b.sub(256, self.fractions[axis]))
        };
        let weight = (0..3).fold(1.into(), |product, axis| b.mul(product, weight_of(axis, is_upper[axis])));

        // Past one edge of a cube's face lies another face. Past a corner there is no texel, so the
        // other three share its weight.
        let is_past = |axis: usize, index| b.both(request.is_seamless(), b.uge(index, sizes[axis]));
        let [is_beside, is_below] = [0, 1].map(|axis| is_past(axis, indices[axis]));
        let (face, is_corner) =
            (b.sub(indices[2], b.mul(b.udiv(indices[2], 6), 6)), b.both(is_beside, is_below));
        let mut neighbour = cube::neighbour(b, [indices[0], indices[1], face], is_beside, b.sub(sizes[0], 1));
        neighbour[2] = b.add(neighbour[2], b.sub(indices[2], face));
        position =
            [0, 1, 2].map(|axis| b.select(b.differ(is_beside, is_below), neighbour[axis], position[axis]));
        let [across, down] = [0, 1].map(|axis| {
            let [lower, upper] = [0, 1].map(|step| is_past(axis, b.add(self.origins[axis], step)));
            b.select(b.either(lower, upper), weight_of(axis, upper), 0)
        });
        let of_corner = b.mul(b.mul(across, down), weight_of(2, is_upper[2]));
        let third = b.udiv(of_corner, 3);
        let share = b.select(b.either(is_beside, is_below), third, b.sub(of_corner, b.shl(third, 1)));
        let weight = b.select(is_corner, 0, b.add(weight, share));

        let has_weight = b.both(b.ne(weight, 0), b.ne(self.weight, 0));
        Tap { position, weight: b.mul(weight, self.weight), has_weight, is_border }
    }
}

/// Of an array, the nearest that exists. A cube's is its face, plus eight for each cube before it.
fn layer(texture: Texture, coordinate: Value, layers: Value) -> Value {
    let (b, fixed) = (texture.b, fixed_point(texture.b, coordinate));
    let nearest = b.smax(nearest_even(b, fixed.hi, fixed.lo), 0);
    let cubes_before = b.umin(b.shr(nearest, 3), b.udiv(b.smax(b.sub(layers, 6), 0), 6));
    let of_cube = b.add(b.mul(cubes_before, 6), b.umin(b.and(nearest, 7), 5));
    b.umin(b.select(texture.is(fields::KIND, kind::CUBE), of_cube, nearest), b.smax(b.sub(layers, 1), 0))
}

/// In 256ths of a texel: from the edge of the image, or for a linear filter from the middle of its first texel.
fn position(request: &SampleRequest, axis: usize, size: Value, is_linear: Bit) -> Value {
    let (b, mode) = (request.b, address_mode(request, axis));
    let mut u = fixed_point(b, request.coordinates[axis]);
    // A cube's face goes from 1 to 2.
    let on_face = b.select64(b.slt(u.hi, 1), 0, Wide::new(u.lo, b.sub(u.hi, 1)));
    u = b.select64(request.texture.is(fields::KIND, kind::CUBE), on_face, u);
    // Whole periods make no difference, and nor does how far outside it is, so the product stays small.
    let (scale, far) =
        (b.select(request.is_normalized(), size, 1), b.select(request.is_normalized(), 128, 1 << 15));
    let whole = b.select(b.ule(mode, MIRROR), b.and(u.hi, 1), b.smax(b.smin(u.hi, far), b.neg(far)));
    let part = b.umul_wide(u.lo, scale);
    let offset = b.signed_field(request.offsets, 8 * axis as u32, 6);
    let texel = b.add(b.add(b.mul(whole, scale), part.hi), offset);

    let (exact, rest) = (b.or(b.shl(texel, 8), b.shr(part.lo, 24)), b.shl(part.lo, 8));
    let rounds_up = b.both(b.is_negative(rest), b.negate(request.sampler.has(fields::TRUNCATES)));
    let at = b.select(is_linear, nearest_even(b, exact, rest), b.add(exact, rounds_up));
    let is_held = b.either(b.eq(b.and(mode, !MIRROR), HALF_BORDER), request.is_seamless());
    let end = b.sub(b.shl(size, 8), b.both(request.is_seamless(), b.negate(is_linear)));
    let held = b.smax(b.smin(b.select(b.bit(mode, 0), b.abs(at), at), end), 0);
    b.sub(b.select(is_held, held, at), b.select(is_linear, 128, 0))
}

/// Coordinates in texels do not repeat.
fn address_mode(request: &SampleRequest, axis: usize) -> Value {
    let (b, mode) = (request.b, Sampler::get(request.sampler, fields::ADDRESS_MODES[axis]));
    let clamps = b.both(b.ule(mode, MIRROR), b.negate(request.is_normalized()));
    b.select(request.is_seamless(), CLAMP, b.select(clamps, b.or(mode, CLAMP), mode))
}

/// The texel that an index stands for, and whether that is the border instead.
fn reach(b: &Builder, index: Value, size: Value, mode: Value) -> (Value, Bit) {
    let (mirrors, period) = (b.bit(mode, 0), b.shl(size, 1));
    // An offset can take it 33 texels below zero.
    let positive = b.add(index, b.shl(period, 5));
    let within = b.sub(positive, b.mul(b.udiv(positive, period), period));
    let second_half = b.select(mirrors, b.sub(b.sub(period, 1), within), b.sub(within, size));
    let repeated = b.select(b.ult(within, size), within, second_half);
    let once = b.select(b.both(mirrors, b.is_negative(index)), b.not(index), index);
    let clamped = b.smax(b.smin(once, b.sub(size, 1)), 0);
    let has_border = b.any([HALF_BORDER, BORDER].map(|own| b.eq(b.and(mode, !MIRROR), own)));
    (b.select(b.ule(mode, MIRROR), repeated, clamped), b.both(has_border, b.uge(once, size)))
}

/// An f32 with 32 bits after the point. A NaN is 0, and what is too large becomes an even number above 2^29.
fn fixed_point(b: &Builder, x: Value) -> Wide {
    const WHOLE_AT: u32 = 127 + 23 - 32;
    let exponent = b.field(x, 23, 8);
    let is_zero = b.either(b.eq(exponent, 0), b.ugt(b.field(x, 0, 31), 0x7f80_0000));
    let significand = b.select(is_zero, 0, b.insert(1 << 23, x, 0, 23));
    let large = b.shl64(significand, b.umin(b.sub(exponent, WHOLE_AT), 38));
    let count = b.umin(b.sub(WHOLE_AT, exponent), 31);
    // What is shifted out leaves a trace, so that it is not taken for a tie.
    let small = b.shr(significand, count);
    let small = b.or(small, b.ne(b.shl(small, count), significand));
    let magnitude = b.select64(b.ult(exponent, WHOLE_AT), small, large);
    b.select64(b.is_negative(x), b.sub64(0, magnitude), magnitude)
}

/// `rest` is the 32 bits after the point.
fn nearest_even(b: &Builder, whole: Value, rest: Value) -> Value {
    b.add(whole, b.ugt(rest, b.sub(1 << 31, b.and(whole, 1))))
}
