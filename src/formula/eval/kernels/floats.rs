//! Kernels for floats.
//!
//! A narrower format is computed in f32. That has more than twice its digits, so rounding a sum,
//! product, quotient or root a second time gives what rounding it once would.

use super::loops::{Word, map1, map2, map3, positions};
use super::{Column, library, remembered};
use crate::formula::{Function, Op, Ty, meaning, tolerance};
use crate::num::Float;
use crate::syntax::ast::Unit;

/// `$read` gives the host's float for a word, and `$round` the word for a result.
macro_rules! float_kernels {
    ($op:ident, $float:ident, $out:ident, $operands:ident, $word:ty, $read:expr, $round:expr) => {{
        type W = $word;
        let (read, round, out) = ($read, $round, $out);
        let (sign, infinity) = ($float.sign() as W, $float.infinity() as W);
        let (min_normal, last_number) = ($float.min_normal() as W, $float.last_number() as W);
        let is_nan = move |x: W| x & !sign > last_number;
        // Rises with the value, and has -0.0 below 0.0.
        let rank = move |x: W| if x & sign == 0 { x | sign } else { !x & (sign - 1) };
        match ($op, $operands) {
            (Op::Add, [a, b]) => map2(out, a, b, move |x: W, y: W| round(read(x) + read(y))),
            (Op::Sub, [a, b]) => map2(out, a, b, move |x: W, y: W| round(read(x) - read(y))),
            (Op::Mul, [a, b]) => map2(out, a, b, move |x: W, y: W| round(read(x) * read(y))),
            (Op::Div, [a, b]) => map2(out, a, b, move |x: W, y: W| round(read(x) / read(y))),
            (Op::Rem, [a, b]) => map2(out, a, b, move |x: W, y: W| round(read(x) % read(y))),
            (Op::Eq, [a, b]) => map2(out, a, b, move |x: W, y: W| u32::from(read(x) == read(y))),
            (Op::Ne, [a, b]) => map2(out, a, b, move |x: W, y: W| u32::from(read(x) != read(y))),
            (Op::Lt, [a, b]) => map2(out, a, b, move |x: W, y: W| u32::from(read(x) < read(y))),
            (Op::Le, [a, b]) => map2(out, a, b, move |x: W, y: W| u32::from(read(x) <= read(y))),
            (Op::Same { any_nan }, [a, b]) => {
                map2(out, a, b, move |x: W, y: W| u32::from((x == y) | (any_nan & is_nan(x) & is_nan(y))))
            }
            (Op::Negate, [a]) => map1(out, a, move |x: W| x ^ sign),
            (Op::Near(unit), &[a, b, c]) => near(out, unit, [a, b, c], move |x: W| f64::from(read(x))),
            (Op::Function(function), [a]) => match function {
                Function::Abs => map1(out, a, move |x: W| x & !sign),
                Function::IsNan => map1(out, a, move |x: W| u32::from(is_nan(x))),
                Function::IsFinite => map1(out, a, move |x: W| u32::from(x & !sign < infinity)),
                Function::IsInf => map1(out, a, move |x: W| u32::from((x & !sign == infinity) & !is_nan(x))),
                Function::SignBit => map1(out, a, move |x: W| u32::from(x & sign != 0)),
                Function::Sqrt => map1(out, a, move |x: W| round(read(x).sqrt())),
                Function::Floor => map1(out, a, move |x: W| round(read(x).floor())),
                Function::Ceil => map1(out, a, move |x: W| round(read(x).ceil())),
                Function::Trunc => map1(out, a, move |x: W| round(read(x).trunc())),
                Function::RoundEven => map1(out, a, move |x: W| round(read(x).round_ties_even())),
                Function::Flush => {
                    map1(out, a, move |x: W| if x & !sign < min_normal { x & sign } else { x })
                }
                _ if remembered::run(function, out, a) => true,
                Function::NextUp => map1(out, a, move |x: W| $float.next_up(x.into()) as W),
                Function::NextDown => map1(out, a, move |x: W| $float.next_down(x.into()) as W),
                Function::Ulp => map1(out, a, move |x: W| $float.ulp(x.into()) as W),
                _ => library::run(function, $float, out, a, a),
            },
            (Op::Function(function), [a, b]) => match function {
                Function::CopySign => map2(out, a, b, move |x: W, y: W| x & !sign | y & sign),
                Function::Ldexp if b.ty == Ty::Int => map2(out, a, b, move |x: W, exponent: u64| {
                    $float.round(meaning::scaled(read(x).into(), (exponent as i64).into())) as W
                }),
                Function::Min | Function::Max => {
                    let flip = if function == Function::Max { W::MAX } else { 0 };
                    let wins = move |y: W, x: W| !is_nan(y) & (is_nan(x) | (rank(y) ^ flip < rank(x) ^ flip));
                    map2(out, a, b, move |x: W, y: W| if wins(y, x) { y } else { x })
                }
                _ => library::run(function, $float, out, a, b),
            },
            (Op::Function(Function::Fma), &[a, b, c]) => {
                let len = a.len().max(b.len()).max(c.len());
                match $float.narrow() {
                    None => map3(out, [a, b, c], len, move |x: W, y: W, z: W| {
                        round(read(x).mul_add(read(y), read(z)))
                    }),
                    Some(_) => narrow_fma($float, out, [a, b, c], len),
                }
            }
            _ => false,
        }
    }};
}

pub fn run(op: Op, float: Float, out: &mut Column, operands: &[&Column]) -> bool {
    let single = |value: f32| if value.is_nan() { Float::F32.nan() as u32 } else { value.to_bits() };
    match float.narrow() {
        Some(narrow) => {
            float_kernels!(op, float, out, operands, u32, move |x| narrow.value(x), move |x| narrow.round(x))
        }
        None if float == Float::F32 => float_kernels!(op, float, out, operands, u32, f32::from_bits, single),
        None => float_kernels!(op, float, out, operands, u64, f64::from_bits, |x| Float::F64.round(x)),
    }
}

/// The product is exact in f64. The sum is rounded to odd there, with what Knuth's two-sum says it lost.
fn narrow_fma(float: Float, out: &mut Column, operands: [&Column; 3], len: usize) -> bool {
    let Some(narrow) = float.narrow() else { return false };
    map3(out, operands, len, move |x: u32, y: u32, z: u32| {
        let product = f64::from(narrow.value(x)) * f64::from(narrow.value(y));
        let addend = f64::from(narrow.value(z));
        let sum = product + addend;
        let lost = (product - (sum - (sum - product))) + (addend - (sum - product));
        let is_inexact = lost.abs() > 0.0;
        let toward_zero = sum.to_bits() - u64::from(is_inexact & ((lost < 0.0) != (sum < 0.0)));
        narrow.round_f64(f64::from_bits(toward_zero | u64::from(is_inexact)))
    })
}

/// Decides in f64 what is plainly inside or outside the tolerance, and leaves the rest to [`tolerance`].
fn near<W: Word + Into<u64>>(
    out: &mut Column,
    unit: Unit,
    operands: [&Column; 3],
    read: impl Fn(W) -> f64,
) -> bool {
    const CLOSE_CALL: u32 = 2;
    let [actual, expected, amounts] = operands;
    let Some(float) = actual.ty.float() else { return false };
    let len = actual.len().max(expected.len()).max(amounts.len());
    let (sign, infinity) = (float.sign(), float.infinity());
    if unit == Unit::Ulp {
        map3(out, operands, len, move |x: W, y: W, amount: u64| {
            let (x, y): (u64, u64) = (x.into(), y.into());
            let (a, b) = (x & !sign, y & !sign);
            let steps = if (x ^ y) & sign == 0 { a.abs_diff(b) } else { a + b };
            u32::from((a < infinity) & (b < infinity) & (steps <= f64::from_bits(amount) as u64))
        })
    } else {
        let is_relative = unit == Unit::Percent;
        map3(out, operands, len, move |x: W, y: W, amount: u64| {
            let (error, amount) = ((read(x) - read(y)).abs(), f64::from_bits(amount));
            let bound = if is_relative { read(y).abs() * amount / 100.0 } else { amount };
            let is_plain = (bound >= f64::MIN_POSITIVE)
                & (error < f64::INFINITY)
                & ((error - bound).abs() > bound * 1e-9);
            if is_plain { u32::from(error < bound) } else { CLOSE_CALL }
        })
    };
    for k in positions(&out.narrow, |flag| flag == CLOSE_CALL) {
        let amount = f64::from_bits(amounts.get(k) as u64);
        out.narrow[k] = tolerance::is_near(unit, actual.ty, actual.get(k), expected.get(k), amount).into();
    }
    true
}
