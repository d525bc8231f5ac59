//! The steps of longer computations that compilers spell out: division, the reduction of an angle,
//! and the choice of a cube map's face.

use super::Meaning;
use super::compute::{compute, floats, floats_always_scaled};
use super::float::{ALL_WIDTHS, family, flushing};
use crate::amd::isa::{Facts, Operation, Precision, op, sig};
use crate::amd::lower::alu::{Alu, Datum};
use crate::ir::float::Format::{self, F16, F32, F64};
use crate::ir::float::{Float, Floats, Rounding};
use crate::ir::{Bit, Value, Wide};

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    let mut rows = vec![
        op("v_div_scale_f32", Facts::VECTOR, sig!(F32, Mask <- F32, F32, F32), floats(scale_for_division)),
        op("v_div_scale_f64", Facts::VECTOR, sig!(F64, Mask <- F64, F64, F64), floats(scale_for_division)),
        op("v_div_fmas_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32, Mask@Vcc), compute(fma_and_unscale)),
        op("v_div_fmas_f64", Facts::VECTOR, sig!(F64 <- F64, F64, F64, Mask@Vcc), compute(fma_and_unscale)),
        op("v_trig_preop_f64", Facts { precision: Precision::Assumed, ..Facts::VECTOR }, sig!(F64 <- F64, U32), compute(segment_of_two_over_pi)),
        op("v_cubeid_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), cube(|_, _| [0.0, 1.0, 2.0, 3.0, 4.0, 5.0].map(constant))),
        op("v_cubesc_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), cube(|f, [x, _, z]| [f.neg(z), z, x, x, x, f.neg(x)])),
        op("v_cubetc_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), cube(|f, [_, y, z]| [f.neg(y), f.neg(y), z, f.neg(z), f.neg(y), f.neg(y)])),
        op("v_cubema_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), floats_always_scaled(twice_major_axis)),
    ];
    rows.extend(family("div_fixup", ALL_WIDTHS, sig!(F32 <- F32, F32, F32), |_| floats(fix_quotient)));
    rows
}

/// The exponents by which a division is kept clear of denormals and overflow.
struct Scaling {
    step: u32,
    /// How far apart the exponents are when the quotient itself needs scaling.
    far_apart: u32,
    /// The greatest exponent field of a numerator whose remainders would be denormal.
    tiny_numerator: u32,
}

impl Scaling {
    fn of(format: Format) -> Scaling {
        match format {
            F64 => Scaling { step: 128, far_apart: 768, tiny_numerator: 53 },
            _ => Scaling { step: 64, far_apart: 96, tiny_numerator: 24 },
        }
    }
}

/// Scales `x`, which is the denominator or the numerator. The bit says that only one of the two is
/// scaled, so that `v_div_fmas` has to scale the quotient back.
fn scale_for_division(f: Floats, sources: [Float; 3]) -> (Float, Bit) {
    let (b, [x, denominator, numerator]) = (f.b, sources.map(|x| f.source(x)));
    let Scaling { step, far_apart, tiny_numerator } = Scaling::of(x.format);
    let (below, above) = (f.exponent_field(denominator), f.exponent_field(numerator));
    let is_huge = b.sge(b.sub(above, below), far_apart);
    let is_tiny = b.sge(b.sub(below, above), far_apart);
    let has_denormal_reciprocal = b.uge(below, 2 * x.format.bias() - 1);
    let by = |for_denominator: u32, for_numerator: u32| {
        b.select(f.same_bits(x, denominator), for_denominator, for_numerator)
    };
    let down = step.wrapping_neg();
    let cases = [
        (is_huge, by(step, 0)),
        (b.eq(below, 0), step.into()),
        (b.both(has_denormal_reciprocal, is_tiny), by(down, 0)),
        (has_denormal_reciprocal, down.into()),
        (is_tiny, by(0, step)),
        (b.ule(above, tiny_numerator), step.into()),
    ];
    let scale = cases.into_iter().rfold(Value::ZERO, |rest, (holds, scale)| b.select(holds, scale, rest));
    let has_zero = b.either(f.is_zero(denominator), f.is_zero(numerator));
    let special = [(has_zero, Float::invalid(x.format)), (f.is_nan(x), x)];
    (f.first_of(special, f.ldexp(x, scale)), b.either(is_huge, is_tiny))
}

/// The addend is the quotient so far. If it is large, it was scaled down, and the other way round.
fn fma_and_unscale(b: &Alu, [x, y, quotient, is_scaled]: [Datum; 4]) -> Float {
    let (f, format) = (b.floats, x.float().format);
    let step = Scaling::of(format).step;
    let scale = b.select(b.ugt(f.exponent_field(quotient.float()), format.bias()), step, step.wrapping_neg());
    f.with_denormal_sources(format)
        .scaled_fma([x, y, quotient].map(Datum::float), b.select(is_scaled.bit, scale, 0))
}

/// Gives a quotient its sign, or replaces it where the sequence before could not compute it.
fn fix_quotient(f: Floats, sources: [Float; 3]) -> Float {
    let format = sources[0].format;
    f.shared("fix_quotient", format, sources, 0, |f, [quotient, denominator, numerator], _| {
        let (b, denominator, numerator) = (f.b, f.source(denominator), f.source(numerator));
        let negative = b.differ(f.sign_bit(denominator), f.sign_bit(numerator));
        let distance = b.sub(f.exponent_field(denominator), f.exponent_field(numerator));
        let underflows =
            b.both((format != F16).into(), b.sgt(distance, format.bias() + format.precision() - 1));
        let is_infinite = b.either(f.is_zero(denominator), f.is_infinite(numerator));
        let is_zero = b.either(f.is_infinite(denominator), f.is_zero(numerator));
        let special = [
            (is_infinite, Float::infinity(format)),
            (is_zero, Float::zero(format)),
            (underflows, f.underflow(format, negative)),
            (b.negate(f.is_finite(quotient)), f.overflow(format, negative)),
        ];
        let signed = f.neg_if(negative, f.first_of(special, f.abs(quotient)));
        f.nan_or(
            &[numerator, denominator],
            f.select(b.both(is_infinite, is_zero), Float::invalid(format), signed),
        )
    })
}

/// The first 1,201 bits of 2/π, and zeros.
#[rustfmt::skip]
const TWO_OVER_PI: [u32; 41] = [
    0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab, 0xdebb_c561,
    0xb724_6e3a, 0x424d_d2e0, 0x0649_2eea, 0x09d1_921c, 0xfe1d_eb1c, 0xb129_a73e, 0xe882_35f5, 0x2ebb_4484,
    0xe99c_7026, 0xb45f_7e41, 0x3991_d639, 0x8353_39f4, 0x9c84_5f8b, 0xbdf9_283b, 0x1ff8_97ff, 0xde05_980f,
    0xef2f_118b, 0x5a0a_6d1f, 0x6d36_7ecf, 0x27cb_09b7, 0x4f46_3f66, 0x9e5f_ea2d, 0x7527_bac7, 0xebe5_f17b,
    0x3d07_39f7, 0x8a52_92ea, 0x6bfb_5fb1, 0x1f8d_5d08, 0x5603_3046, 0xfc7b_0000, 0, 0, 0,
];

/// 53 bits of 2/π at their own weight, after the bits whose product with `angle` is whole turns.
fn segment_of_two_over_pi(b: &Alu, [angle, segment]: [Datum; 2]) -> Float {
    let f = b.floats.with_rounding(Rounding::TOWARD_ZERO);
    f.shared("segment_of_two_over_pi", F64, [angle.float()], segment.word(), |f, [angle], segment| {
        let (b, exponent) = (f.b, f.exponent_field(angle));
        let start = b.add(b.mul(b.and(segment, 31), 53), b.sub(b.umax(exponent, 1077), 1077));
        let index = b.umin(b.shr(start, 5), TWO_OVER_PI.len() as u32 - 3);
        let [first, second, third] = [0, 1, 2].map(|ahead| b.lookup(&TWO_OVER_PI[ahead..], index));
        let aligned = |hi, lo| b.shl64(Wide { lo, hi }, b.and(start, 31)).hi;
        let bits = b.shr64(Wide::new(aligned(second, third), aligned(first, second)), 11);
        // For the largest angles, the bits are scaled up so that they stay normal.
        let scale = b.sub(b.select(b.uge(exponent, 1968), 128, 0), b.add(start, 53));
        f.convert_scaled(F64, Bit::FALSE, bits, scale)
    })
}

fn constant(number: f32) -> Float {
    Float::from_top(F32, number.to_bits())
}

type Faces = fn(Floats, [Float; 3]) -> [Float; 6];

fn cube(faces: Faces) -> Meaning {
    floats_always_scaled(move |f, direction| {
        let chosen = on_face(f, direction, faces);
        f.nan_or(&[chosen], chosen)
    })
}

/// `faces` has the value for +x, -x, +y, -y, +z and -z. Of two equal axes, the later is major.
fn on_face(f: Floats, direction: [Float; 3], faces: Faces) -> Float {
    let (f, values) = (flushing(f), faces(f, direction));
    let reaches = |axis: usize, other: usize| {
        let relation = f.compare(f.abs(direction[axis]), f.abs(direction[other]));
        f.b.either(relation.greater, relation.equal)
    };
    let along = |axis: usize| {
        f.select(f.compare(direction[axis], Float::zero(F32)).less, values[2 * axis + 1], values[2 * axis])
    };
    f.first_of([(f.b.both(reaches(2, 0), reaches(2, 1)), along(2)), (reaches(1, 0), along(1))], along(0))
}

fn twice_major_axis(f: Floats, direction: [Float; 3]) -> Float {
    let major = on_face(f, direction, |_, [x, y, z]| [x, x, y, y, z, z]);
    // The sum makes -0 into +0, unless MODE rounds down.
    flushing(f).add(flushing(f).ldexp(major, 1), Float::zero(F32))
}
