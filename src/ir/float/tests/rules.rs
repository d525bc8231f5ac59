//! What IEEE 754 leaves open: which NaN a result is, and the modes that only this hardware has.

use super::evaluate;
use crate::amd::launch::Mode;
use crate::ir::float::{Float, Floats, Format};

const ONE: u64 = 0x3f80_0000;
const INFINITY: u64 = 0x7f80_0000;
const INVALID: u64 = 0xffc0_0000;
const QUIET: u64 = 0x7fc0_0001;
const SIGNALLING: u64 = 0xffa0_0002;
const QUIETED: u64 = 0xffe0_0002;

/// The result for f32 sources without IEEE mode, and with it.
fn by_ieee<const N: usize>(row: [u64; N], operation: impl Fn(Floats, [Float; N]) -> Float) -> [u64; 2] {
    [false, true].map(|ieee| {
        evaluate(Format::F32, Mode { ieee, ..Mode::default() }, &[row], |f, sources| {
            operation(f, sources).words()
        })[0]
    })
}

#[test]
fn the_first_nan_wins_and_only_ieee_mode_makes_it_quiet() {
    assert_eq!(by_ieee([SIGNALLING, QUIET], |f, [x, y]| f.add(x, y)), [SIGNALLING, QUIETED]);
    assert_eq!(by_ieee([QUIET, SIGNALLING], |f, [x, y]| f.mul(x, y)), [QUIET; 2]);
    assert_eq!(by_ieee([ONE, ONE, SIGNALLING], |f, [x, y, z]| f.fma(x, y, z)), [SIGNALLING, QUIETED]);
    assert_eq!(by_ieee([SIGNALLING], |f, [x]| f.square_root(x)), [SIGNALLING, QUIETED]);
}

#[test]
fn an_invalid_product_hides_a_nan_addend() {
    assert_eq!(by_ieee([INFINITY, 0, QUIET], |f, [x, y, z]| f.fma(x, y, z)), [INVALID; 2]);
}

#[test]
fn a_signalling_nan_wins_a_minimum_only_in_ieee_mode() {
    assert_eq!(by_ieee([ONE, SIGNALLING], |f, [x, y]| f.min(x, y)), [ONE, QUIETED]);
    assert_eq!(by_ieee([0, ONE, QUIET], |f, [x, y, z]| f.median(x, y, z)), [0; 2]);
}

#[test]
fn a_converted_nan_keeps_the_top_of_its_payload() {
    assert_eq!(by_ieee([SIGNALLING], |f, [x]| f.convert(Format::F16, x)), [0xff00; 2]);
    let widened = by_ieee([SIGNALLING], |f, [x]| f.convert(Format::F64, x));
    assert_eq!(widened, [0xfff4_0000_4000_0000, 0xfffc_0000_4000_0000]);
}

#[test]
fn each_denormal_bit_acts_alone() {
    let half = 0x3f00_0000;
    let rows = [[0x0040_0000, 0x4080_0000], [0x0080_0000, half]];
    let products = [0, 1, 2, 3].map(|denorm32| {
        evaluate(Format::F32, Mode { denorm32, ..Mode::default() }, &rows, |f, [x, y]| f.mul(x, y).words())
    });
    assert_eq!(products, [[0, 0], [0x0100_0000, 0], [0, 0x0040_0000], [0x0100_0000, 0x0040_0000]]);
}
