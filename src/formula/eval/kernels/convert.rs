//! Kernels that make a value of one type from another.

use super::loops::{Word, map1, positions};
use super::{Column, Narrow, Wide};
use crate::formula::{Op, data};
use crate::num::Float;

pub fn run(op: Op, out: &mut Column, a: &Column) -> bool {
    match if op == Op::Bitcast { (None, None) } else { (a.ty.float(), out.ty.float()) } {
        (None, None) => keep_bits(out, a),
        (None, Some(to)) => from_integer(to, out, a),
        (Some(from), None) => to_integer(from, out, a),
        (Some(from), Some(to)) if from == to => keep_bits(out, a),
        (Some(from), Some(to)) => between_formats(from, to, out, a),
    }
}

fn keep_bits(out: &mut Column, a: &Column) -> bool {
    // A narrow float has no sign to extend.
    let mask = out.ty.float().map_or(u64::MAX, |float| float.sign() | (float.sign() - 1)) as u32;
    match (a.width, out.width) {
        (Narrow, Narrow) => map1(out, a, move |x: u32| x & mask),
        (_, Narrow) => map1(out, a, |x: u64| x as u32),
        (Narrow, _) if a.signed => map1(out, a, |x: u32| i64::from(x as i32) as u64),
        (Narrow, _) => map1(out, a, |x: u32| u64::from(x)),
        _ => map1(out, a, |x: u64| x),
    }
}

/// Calls `$kernel` with `$round`, which gives the word of the format `$to` for an f64.
macro_rules! rounding_to {
    ($to:ident, |$round:ident| $kernel:expr) => {
        match $to.narrow() {
            Some(narrow) => {
                let $round = move |x: f64| narrow.round_f64(x);
                $kernel
            }
            None if $to == Float::F32 => {
                let $round = |x: f64| (x as f32).to_bits();
                $kernel
            }
            None => {
                let $round = f64::to_bits;
                $kernel
            }
        }
    };
}

fn from_integer(to: Float, out: &mut Column, a: &Column) -> bool {
    match (a.width, a.signed, to) {
        (Narrow, true, _) => rounding_to!(to, |round| map1(out, a, move |x: u32| round(f64::from(x as i32)))),
        (Narrow, false, _) => rounding_to!(to, |round| map1(out, a, move |x: u32| round(f64::from(x)))),
        (_, true, Float::F32) => map1(out, a, |x: u64| (x as i64 as f32).to_bits()),
        (_, true, Float::F64) => map1(out, a, |x: u64| (x as i64 as f64).to_bits()),
        (_, false, Float::F32) => map1(out, a, |x: u64| (x as f32).to_bits()),
        (_, false, Float::F64) => map1(out, a, |x: u64| (x as f64).to_bits()),
        _ => {
            let signed = a.signed;
            map1(out, a, move |x: u64| {
                to.round_integer(if signed { (x as i64).into() } else { x.into() }) as u32
            })
        }
    }
}

fn to_integer(from: Float, out: &mut Column, a: &Column) -> bool {
    let Some((low, high)) = out.ty.typed().map(|scalar| scalar.range()) else { return false };
    fn each<R: Word>(from: Float, out: &mut Column, a: &Column, saturated: impl Fn(f64) -> R) -> bool {
        match a.width {
            Narrow => map1(out, a, move |x: u32| saturated(from.value(x.into()))),
            _ => map1(out, a, move |x: u64| saturated(f64::from_bits(x))),
        }
    }
    match (out.width, out.signed) {
        (Narrow, _) => each(from, out, a, move |x| (x as i64).clamp(low as i64, high as i64) as u32),
        (_, true) => each(from, out, a, |x| x as i64 as u64),
        (_, false) => each(from, out, a, |x| x as u64),
    }
}

fn between_formats(from: Float, to: Float, out: &mut Column, a: &Column) -> bool {
    match from.narrow() {
        Some(narrow) => rounding_to!(to, |round| map1(out, a, move |x: u32| round(narrow.value(x).into()))),
        None if from == Float::F32 => {
            rounding_to!(to, |round| map1(out, a, move |x| round(f32::from_bits(x).into())))
        }
        None => rounding_to!(to, |round| map1(out, a, move |x| round(f64::from_bits(x)))),
    };
    // A NaN keeps the top of its payload.
    let (sign, last_number) = (from.sign(), from.last_number());
    let is_nan = move |x: u64| x & !sign > last_number;
    for k in [positions(&a.narrow, move |x| is_nan(x.into())), positions(&a.wide, is_nan)].concat() {
        let nan = to.convert(from, a.get(k) as u64);
        if out.width == Wide { out.wide[k] = nan } else { out.narrow[k] = nan as u32 }
    }
    true
}

pub fn between(out: &mut Column, draws: &Column, low: &Column, high: &Column) -> bool {
    let (Some(low), Some(high)) = (low.uniform(), high.uniform()) else { return false };
    let narrow = |float: Float| {
        let draw = data::between_floats(float, low as u64, high as u64);
        move |bits: u64| draw(bits) as u32
    };
    let integer = move |draw: u64| data::between_integers(draw, low, high);
    match out.ty.float() {
        Some(Float::F64) => map1(out, draws, data::between_floats(Float::F64, low as u64, high as u64)),
        Some(Float::F32) => map1(out, draws, narrow(Float::F32)),
        Some(float) => map1(out, draws, narrow(float)),
        None if out.width == Narrow => map1(out, draws, move |draw| integer(draw) as u32),
        None => map1(out, draws, move |draw| integer(draw) as u64),
    }
}
