//! The error of the approximate functions: none beyond rounding on any f16, and small otherwise.

use std::f64::consts::TAU;

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float as Oracle, FloatConvert};

use super::{FORMATS, assert_same, evaluate, singles, to_host, with_oracle};
use crate::amd::launch::{Mode, Rounding};
use crate::ir::float::{Float, Floats, Format};

/// Hard values, and for f32 also an even spread over the four binades around 1.
fn inputs(format: Format) -> Vec<[u64; 1]> {
    let mut rows = singles(format, 50_000);
    if format == Format::F32 {
        rows.extend(
            (0x3e80_0000..0x4080_0000).step_by(251).chain(0x3f7f_f000..0x3f80_1000).map(|bits| [bits]),
        );
    }
    rows
}

/// Each input, our result and the host's.
fn results(format: Format, ours: fn(Floats, Float) -> Float, host: fn(f64) -> f64) -> Vec<(u64, u64, f64)> {
    // They round to nearest in any mode.
    let mode = Mode { round32: Rounding::Up, round64: Rounding::Down, ..Mode::default() };
    let rows = inputs(format);
    let actual = evaluate(format, mode, &rows, |f, [x]| ours(f, x).words());
    rows.into_iter().zip(actual).map(|([x], actual)| (x, actual, host(to_host(format, x)))).collect()
}

fn rounded(format: Format, x: f64) -> u64 {
    fn nearest<T: Oracle>(x: f64) -> u64
    where
        Double: FloatConvert<T>,
    {
        Double::from_bits(x.to_bits().into()).convert(&mut false).value.to_bits() as u64
    }
    with_oracle!(format, nearest(x))
}

fn assert_correctly_rounded(format: Format, ours: fn(Floats, Float) -> Float, host: fn(f64) -> f64) {
    for (x, actual, exact) in results(format, ours, host) {
        assert_same(format, actual, rounded(format, exact), x);
    }
}

fn assert_close(format: Format, ulps: f64, ours: fn(Floats, Float) -> Float, host: fn(f64) -> f64) {
    for (x, actual, exact) in results(format, ours, host) {
        let nearest = rounded(format, exact);
        if exact == 0.0 || !to_host(format, nearest).is_finite() {
            assert_same(format, actual, nearest, x);
        } else if actual != nearest {
            let ulp = (to_host(format, actual) - to_host(format, nearest)).abs();
            let error = (to_host(format, actual) - exact).abs() / ulp;
            assert!(actual.abs_diff(nearest) == 1 && error <= ulps, "{x:#x}: {actual:#x} is {error} ulp off");
        }
    }
}

#[test]
fn reciprocals_and_square_roots_are_correctly_rounded() {
    for format in FORMATS {
        assert_correctly_rounded(format, |f, x| f.reciprocal(x), f64::recip);
        assert_correctly_rounded(format, |f, x| f.square_root(x), f64::sqrt);
    }
}

#[test]
fn an_f64_reciprocal_root_is_within_an_ulp() {
    assert_close(
        Format::F64,
        1.0,
        |f, x| f.reciprocal_root(x),
        |x| {
            // One step of Newton's method, with exact remainders, removes the host's own error.
            let (root, y) = (x.sqrt(), x.sqrt().recip());
            let error = y.mul_add(-root, 1.0) + root.mul_add(root, -x) / x / 2.0;
            if (1e-280..1e280).contains(&x) { y.mul_add(error, y) } else { y }
        },
    );
}

/// Reduces exactly, so that the zeros are exact and the host's sine sees a small angle.
fn sine_of_turns(turns: f64) -> f64 {
    let half_turns = (2.0 * turns).round_ties_even();
    let sine = ((turns - half_turns / 2.0) * TAU).sin();
    (if half_turns % 2.0 == 0.0 { sine } else { -sine }) + 0.0
}

type Pair = (fn(Floats, Float) -> Float, fn(f64) -> f64);

const FUNCTIONS: [Pair; 5] = [
    (|f, x| f.reciprocal_root(x), |x| x.sqrt().recip()),
    (|f, x| f.exp2(x), libm::exp2),
    (|f, x| f.log2(x), libm::log2),
    (|f, x| f.sin(x), |x| if x == 0.0 { x } else { sine_of_turns(x) }),
    (|f, x| f.cos(x), |x| sine_of_turns(x % 1.0 + 0.25)),
];

#[test]
fn every_f16_result_is_correctly_rounded() {
    FUNCTIONS.into_iter().for_each(|(ours, host)| assert_correctly_rounded(Format::F16, ours, host));
}

#[test]
fn f32_results_are_within_two_thirds_of_an_ulp() {
    FUNCTIONS.into_iter().for_each(|(ours, host)| assert_close(Format::F32, 0.66, ours, host));
}
