//! Test data: random draws, `corners` and `edges`. Stored snapshots depend on every bit of
//! these, so they never change.

use indexmap::IndexSet;

use super::Ty;
use crate::num::{Float, ScalarType};

/// Maps a draw to a value of `low <= x < high`.
pub fn between(ty: Ty, draw: u64, low: i128, high: i128) -> i128 {
    match ty.float() {
        Some(float) => between_floats(float, low as u64, high as u64)(draw).into(),
        None => between_integers(draw, low, high),
    }
}

#[inline]
pub fn between_integers(draw: u64, low: i128, high: i128) -> i128 {
    low.wrapping_add((u128::from(draw).wrapping_mul(high.abs_diff(low)) >> 64) as i128)
}

#[inline]
pub fn between_floats(float: Float, low: u64, high: u64) -> impl Fn(u64) -> u64 {
    let (start, end, last) = (float.value(low), float.value(high), float.next_down(high));
    move |draw| {
        let fraction = (draw >> 11) as i64 as f64 / (1u64 << 53) as f64;
        let drawn = float.round((start * (1.0 - fraction) + end * fraction).max(start));
        if float.ordinal(drawn) > float.ordinal(last) { last } else { drawn }
    }
}

/// 32 distinct hard values.
pub fn corners(ty: ScalarType) -> Vec<i128> {
    let Some(float) = ty.float() else {
        let width = i128::from(ty.bits());
        let (top, half) = (1 << (width - 1), 1 << (width / 2));
        let repeated = |byte: i128| byte * 0x0101_0101_0101_0101;
        let ends = [0, 1, 2, 3, -1, -2, top - 1, top, top + 1, top - 2, top / 2, top + top / 2];
        let counts = [width - 1, width, width + 1, 2 * width - 1];
        let halves = [half - 1, half, half / 2, half / 2 - 1, -half, -half / 2];
        let bytes = [0x7f, 0x80, 0xff, 0x100, 1 << 23, (1 << 24) - 1, 1 << 24];
        let patterns = [repeated(0x55), repeated(0xaa), 0x1234_5678_9abc_def0 >> (64 - width)];
        let spares = [-3, 4, 5, 100, -100, 31, 32, 33, 63, 10, -7, 6, 11, 13, -9];
        let all = [&ends[..], &counts, &halves, &bytes, &patterns, &spares].concat();
        return first_distinct(all.into_iter().map(|value| ty.wrap(value)));
    };
    let round = |value: f64| float.round(value);
    let first_without_fraction = float.min_normal() as f64;
    let beyond_an_integer = match ty.bits() {
        8 => 128.0,
        _ if float == Float::F16 => 32768.0,
        _ => 2147483648.0,
    };
    let signed = [0, 1, float.min_normal(), round(0.5), round(1.0), round(1.5), round(beyond_an_integer)];
    let signed = signed.into_iter().chain([float.max(), float.infinity()]);
    let others = [
        float.nan(),
        marked_nan(float) | float.sign(),
        float.min_normal() - 1,
        float.sign() | float.quiet_bit(),
        round(0.5) - 1,
        round(1.0) - 1,
        round(1.0) + 1,
        round(2.0),
        round(2.5),
        round(-3.0),
        round(0.1),
        round(std::f64::consts::PI),
        round(first_without_fraction - 0.5),
        round(1.0 / first_without_fraction / 2.0),
    ];
    let spares = [4.0, -5.0, 7.0, 0.25, -0.375, 12.0, -24.0, 96.0].map(round);
    let all = signed.flat_map(|bits| [bits, bits | float.sign()]).chain(others).chain(spares);
    first_distinct(all.map(i128::from))
}

/// In a narrow type some corners coincide, and spares take their place.
fn first_distinct(values: impl Iterator<Item = i128>) -> Vec<i128> {
    values.collect::<IndexSet<_>>().into_iter().take(32).collect()
}

/// A quiet NaN with as much of the payload 42 as the format holds.
fn marked_nan(float: Float) -> u64 {
    float.nan() | 42 & (float.quiet_bit() - 1)
}

/// The start of `edges(T)`, before it goes on with its index.
pub fn first_edges(ty: ScalarType) -> Vec<i128> {
    let (min, max) = ty.range();
    match ty.float() {
        Some(f) => {
            let sign = f.sign();
            [
                sign | f.infinity(),
                marked_nan(f),
                sign | f.max(),
                f.max(),
                sign,
                f.round(0.1),
                f.round(-0.1),
                0,
            ]
            .map(i128::from)
            .to_vec()
        }
        None if min < 0 => vec![min, min / 2, max, max / 2, 0, min + 1, max - 1, -1],
        None => vec![max, max / 2, 0, max - 1],
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_type_has_32_distinct_corners_and_no_signalling_nan() {
        for ty in ScalarType::ALL {
            let corners = corners(ty);
            assert_eq!(corners.len(), 32, "{ty}");
            assert_eq!(corners.iter().collect::<HashSet<_>>().len(), 32, "{ty}");
            assert!(corners.iter().all(|&value| !ty.show(value).contains("snan")), "{ty}");
        }
    }

    #[test]
    fn a_float_draw_never_rounds_up_to_its_end() {
        let draw = between_floats(Float::F16, 0x3c00, 0x4000);
        assert_eq!((draw(0), draw(u64::MAX)), (0x3c00, 0x3fff));
    }
}
