//! RDNA4's float minima and maxima, which follow IEEE 754-2019.
//!
//! In `min_num` and its like a NaN loses, even one that signals. In `minimum` and its like a NaN wins.

use super::Meaning;
use super::compute::compute;
use super::float::{ALL_WIDTHS, NARROW, family};
use crate::amd::isa::{Facts, Operation, op, sig};
use crate::amd::launch::Mode;
use crate::amd::lower::alu::{Alu, Datum};
use crate::ir::float::{Float, Floats};

type Choice = fn(&Alu, Float, Float) -> Float;

pub fn rows() -> Vec<Operation> {
    let pairs: [(&str, Choice); 4] =
        [("min_num", min_num), ("max_num", max_num), ("minimum", minimum), ("maximum", maximum)];
    let triples: [(&str, Choice, Choice); 8] = [
        ("min3_num", min_num, min_num),
        ("max3_num", max_num, max_num),
        ("minmax_num", min_num, max_num),
        ("maxmin_num", max_num, min_num),
        ("minimum3", minimum, minimum),
        ("maximum3", maximum, maximum),
        ("minimummaximum", minimum, maximum),
        ("maximumminimum", maximum, minimum),
    ];
    let mut rows = family("med3_num", NARROW, sig!(F32 <- F32, F32, F32), |_| {
        of_floats(|b, [x, y, z]| quiet(b, ignoring_nans(b).median(x, y, z)))
    });
    for (stem, choose) in pairs {
        let meaning = || of_floats(move |b, [x, y]| choose(b, x, y));
        rows.extend(family(stem, ALL_WIDTHS, sig!(F32 <- F32, F32), |_| meaning()));
        rows.push(op(format!("v_pk_{stem}_f16"), Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2), meaning()));
    }
    for (stem, first, second) in triples {
        let meaning = |_| of_floats(move |b, [x, y, z]| second(b, first(b, x, y), z));
        rows.extend(family(stem, NARROW, sig!(F32 <- F32, F32, F32), meaning));
    }
    rows
}

fn of_floats<const N: usize>(row: impl Fn(&Alu, [Float; N]) -> Float + Send + Sync + 'static) -> Meaning {
    compute(move |b, sources| row(b, sources.map(Datum::float)))
}

/// Outside IEEE mode, the earlier `min` and `max` let every NaN lose.
fn ignoring_nans<'a>(b: &Alu<'a>) -> Floats<'a> {
    Floats::new(b.floats.b, b.and(b.mode, !Mode::GONE_IN_RDNA4))
}

fn quiet(b: &Alu, x: Float) -> Float {
    b.floats.nan_or(&[x], x)
}

fn min_num(b: &Alu, x: Float, y: Float) -> Float {
    quiet(b, ignoring_nans(b).min(x, y))
}

fn max_num(b: &Alu, x: Float, y: Float) -> Float {
    quiet(b, ignoring_nans(b).max(x, y))
}

/// The earlier `min` already lets a signalling NaN win, and that comes before a quiet one.
fn minimum(b: &Alu, x: Float, y: Float) -> Float {
    let least = b.floats.min(x, y);
    b.floats.nan_or(&[least, x, y], least)
}

fn maximum(b: &Alu, x: Float, y: Float) -> Float {
    let greatest = b.floats.max(x, y);
    b.floats.nan_or(&[greatest, x, y], greatest)
}
