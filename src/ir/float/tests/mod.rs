//! Checks the routines against `rustc_apfloat` and the host, on seeded hard inputs.

mod approximate;
mod exact;
mod host;
mod rules;

use std::array::from_fn;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Float, Floats, Format};
use crate::amd::launch::Mode;
use crate::ir::{Op, Routine, Value};

const LANES: usize = 64;

const FORMATS: [Format; 3] = [Format::F16, Format::F32, Format::F64];

/// The bits that `operation` gives for each row of sources. It is built twice, with MODE constant
/// and with MODE an input, since the two fold differently and must agree.
fn evaluate<const N: usize>(
    format: Format,
    mode: Mode,
    rows: &[[u64; N]],
    operation: impl Fn(Floats, [Float; N]) -> Vec<Value>,
) -> Vec<u64> {
    let [folded, general] = [true, false].map(|is_constant| {
        let routine = Routine::build(2 * N + 1, |b, inputs| {
            let sources = from_fn(|index| Float::from_words(b, format, &inputs[2 * index..]));
            operation(Floats::new(b, if is_constant { mode.bits().into() } else { inputs[2 * N] }), sources)
        });
        run(&routine, mode, rows)
    });
    assert!(folded == general, "a constant {mode:?} changes a result");
    folded
}

fn run<const N: usize>(routine: &Routine, mode: Mode, rows: &[[u64; N]]) -> Vec<u64> {
    let (mut results, mut values) = (Vec::new(), vec![[0; LANES]; routine.nodes.len()]);
    let read = |values: &[[u32; LANES]], value: Value| match value {
        Value::Constant(word) => [word; LANES],
        Value::Node(index) => values[index as usize],
    };
    // Many rows at once, since there are millions.
    for chunk in rows.chunks(LANES) {
        for (index, node) in routine.nodes.iter().enumerate() {
            let argument = |index: usize| read(&values, node.arguments[index]);
            values[index] = match node.op {
                Op::Input(word) if word == 2 * N => [mode.bits(); LANES],
                Op::Input(word) => {
                    from_fn(|lane| (chunk[lane % chunk.len()][word / 2] >> (32 * (word % 2))) as u32)
                }
                Op::Unary(unary) => argument(0).map(|x| unary.apply(x)),
                Op::Binary(binary) => {
                    let (x, y) = (argument(0), argument(1));
                    binary.in_each_lane(|binary, lane| binary.apply(x[lane], y[lane]))
                }
                _ => {
                    let [bits, if_set, if_clear] = [0, 1, 2].map(argument);
                    from_fn(|lane| if bits[lane] != 0 { if_set[lane] } else { if_clear[lane] })
                }
            };
        }
        let words: Vec<[u32; LANES]> = routine.results.iter().map(|&value| read(&values, value)).collect();
        results.extend(
            (0..chunk.len())
                .map(|lane| words.iter().rfold(0, |bits, word| bits << 32 | u64::from(word[lane]))),
        );
    }
    results
}

/// Every f16, or else `count` hard values.
fn singles(format: Format, count: usize) -> Vec<[u64; 1]> {
    if format == Format::F16 { (0..1 << 16).map(|bits| [bits]).collect() } else { hard_rows(format, count) }
}

/// Rows of values that favour the edges of the range, long runs of ones and zeros, and exponents
/// close to each other's.
fn hard_rows<const N: usize>(format: Format, count: usize) -> Vec<[u64; N]> {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let fraction_bits = u64::from(format.precision() - 1);
    let (bias, top) = (u64::from(format.bias()), u64::from(2 * format.bias() + 1));
    let mut below = |limit: u64| rng.next_u64() % limit;
    let mut row = || {
        let mut previous = bias;
        from_fn(|_| {
            let near = |centre: u64, step: u64, reach: u64| (centre + step).saturating_sub(reach).min(top);
            previous = match below(8) {
                0 => below(3),
                1 => top - below(3),
                2 | 3 => near(previous, below(5), 2),
                4 => near(previous, below(4 * fraction_bits), 2 * fraction_bits),
                5 => near(bias, below(80), 40),
                6 => near(bias.saturating_sub(previous), below(5), 2),
                _ => below(top + 1),
            };
            let run = ((1_u64 << below(fraction_bits + 1)) - 1) << below(fraction_bits);
            let fraction =
                [0, u64::MAX, below(3), run, !run, below(u64::MAX), below(u64::MAX)][below(7) as usize];
            ((below(2) * (top + 1) + previous) << fraction_bits) | (fraction % (1 << fraction_bits))
        })
    };
    (0..count).map(|_| row()).collect()
}

fn to_host(format: Format, bits: u64) -> f64 {
    match format {
        Format::F16 => half::f16::from_bits(bits as u16).into(),
        Format::F32 => f32::from_bits(bits as u32).into(),
        Format::F64 => f64::from_bits(bits),
    }
}

/// Any NaN matches any other here. `rules` checks which one a result is.
fn assert_same(format: Format, actual: u64, expected: u64, context: impl std::fmt::Debug) {
    let are_nan = to_host(format, actual).is_nan() && to_host(format, expected).is_nan();
    assert!(actual == expected || are_nan, "{format:?} {context:x?}: {actual:#x}, not {expected:#x}");
}

/// Calls a generic function with the `rustc_apfloat` type of a format.
macro_rules! with_oracle {
    ($format:expr, $function:ident($($argument:expr),*)) => {
        match $format {
            Format::F16 => $function::<rustc_apfloat::ieee::Half>($($argument),*),
            Format::F32 => $function::<rustc_apfloat::ieee::Single>($($argument),*),
            Format::F64 => $function::<rustc_apfloat::ieee::Double>($($argument),*),
        }
    };
}
use with_oracle;
