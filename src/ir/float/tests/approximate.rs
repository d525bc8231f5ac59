//! The approximate functions give the bits of AMD's models, and keep to AMD's documented error.

use std::f64::consts::TAU;

use super::{evaluate, singles, to_host};
use crate::amd::launch::{Mode, Rounding};
use crate::ir::float::{Float, Floats, Format};

type Function = (fn(Floats, Float) -> Float, fn(f64) -> f64);

/// Ours, and the host's.
const FUNCTIONS: [Function; 7] = [
    (|f, x| f.with_denormals(Format::F32, 0).reciprocal(x), f64::recip),
    (|f, x| f.with_denormals(Format::F32, 0).reciprocal_root(x), |x| x.sqrt().recip()),
    (|f, x| f.with_denormals(Format::F32, 0).square_root(x), f64::sqrt),
    (|f, x| f.with_denormals(Format::F32, 0).exp2(x), libm::exp2),
    (|f, x| f.with_denormals(Format::F32, 0).log2(x), libm::log2),
    (|f, x| f.sin(x), |x| (x % 1.0 * TAU).sin()),
    (|f, x| f.cos(x), |x| (x % 1.0 * TAU).cos()),
];

fn results(format: Format, rows: &[[u64; 1]], ours: fn(Floats, Float) -> Float) -> Vec<u64> {
    // MODE's rounding has no effect.
    let mode = Mode { round32: Rounding::Up, round64: Rounding::Down, ..Mode::default() };
    evaluate(format, mode, rows, |f, [x]| ours(f, x).words())
}

/// Any bits; the binades where the functions bend; and values at every distance from 1, 1/2, 1/4 and 1/8.
fn f32_inputs() -> Vec<[u64; 1]> {
    let three = |k: u32| {
        let random = k.wrapping_mul(0x9e37_79b1);
        let (anchor, distance) = (0x3e00_0000 + ((k % 4) << 23), random >> 9 >> (k / 8 % 23));
        let near = if k / 4 % 2 == 1 { anchor - distance } else { anchor + distance };
        [random, random & 0x807f_ffff | (97 + k % 38) << 23, near].map(|bits| [bits.into()])
    };
    (0..40_000).flat_map(three).collect()
}

/// Any bits; and values at every distance from both ends of the extreme and the middle binades.
fn f64_inputs() -> Vec<[u64; 1]> {
    let three = |k: u64| {
        let random = k.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let exponent = [0, 1, 2, 1023, 1024, 2044, 2045, 2046][k as usize % 8] << 52;
        let distance = random >> 12 >> (k / 8 % 53);
        [[random], [exponent | distance], [exponent | (distance ^ ((1 << 52) - 1))]]
    };
    (0..40_000).flat_map(three).collect()
}

fn digest(results: impl IntoIterator<Item = u64>) -> u64 {
    results
        .into_iter()
        .fold(0, |hash: u64, bits| hash.rotate_left(5).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ bits)
}

/// The digests come from a separate program that follows rocjitsu's models step by step, in 64-bit integers.
/// In those of f16, a NaN counts as 0.
#[test]
fn results_have_the_bits_of_amds_models() {
    let digests: [(&str, u64, u64, Option<u64>); 7] = [
        ("reciprocal", 0x9987_bc6a_6ae9_d2aa, 0x4c83_dc6f_2cbf_0c44, Some(0x42d1_91cd_db59_b383)),
        ("reciprocal_root", 0xe2f6_c311_dac6_f5bd, 0xa052_bd7a_890f_4590, Some(0x0de3_675c_2e4c_f245)),
        ("square_root", 0x438b_dcdd_1d0c_a1b1, 0x3554_1466_beb5_7fcc, Some(0xfe48_9f6d_fc65_27ad)),
        ("exp2", 0x8ca6_117d_cfef_5079, 0x61c0_5a31_4bd4_f3d3, None),
        ("log2", 0x9594_c420_6b31_0afa, 0x1e9c_36e4_f854_3ed3, None),
        ("sin", 0x3eef_6979_5bf6_b458, 0x2ad3_4263_de0a_30cd, None),
        ("cos", 0x3c8a_1612_68d6_6ca5, 0x68a5_3e42_be31_9ed2, None),
    ];
    let mut wrong = Vec::new();
    for ((ours, _), (name, of_f16, of_f32, of_f64)) in FUNCTIONS.into_iter().zip(digests) {
        let halves = results(Format::F16, &singles(Format::F16, 0), ours);
        let halves =
            halves.into_iter().map(|bits| if to_host(Format::F16, bits).is_nan() { 0 } else { bits });
        let agree = [
            digest(halves) == of_f16,
            digest(results(Format::F32, &f32_inputs(), ours)) == of_f32,
            of_f64.is_none_or(|of_f64| digest(results(Format::F64, &f64_inputs(), ours)) == of_f64),
        ];
        wrong.extend(agree.contains(&false).then_some((name, agree)));
    }
    assert_eq!(wrong, []);
}

#[test]
fn f32_results_are_within_an_ulp_and_sines_within_their_absolute_error() {
    let rows = f32_inputs();
    for (index, (ours, host)) in FUNCTIONS.into_iter().enumerate() {
        for ([x], actual) in rows.iter().zip(results(Format::F32, &rows, ours)) {
            let (source, exact) = (f32::from_bits(*x as u32), host(to_host(Format::F32, *x)));
            let nearest = exact as f32;
            let steps = actual.abs_diff(nearest.to_bits().into());
            let is_close =
                if index < 5 { steps <= 1 } else { (to_host(Format::F32, actual) - exact).abs() < 2e-7 };
            assert!(
                is_close || !source.is_normal() || !nearest.is_normal(),
                "{index}: {x:#x} gives {actual:#x}"
            );
        }
    }
}
