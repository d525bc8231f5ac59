//! `exp`, `log`, `sin` and their like, with the very bits that `libm` gives.
//!
//! `libm` takes one value at a time. For a format narrower than f64 there is a quicker way to the same
//! result: a short series, which is vectorised, estimates it to 40 bits or more. If all that the true value
//! could then be rounds to one number of the format, `libm`'s result does too. That leaves `libm` about one
//! f32 in ten thousand, and the operands that an estimate turns down by giving a NaN.

use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_E, SQRT_2};

use super::loops::{map1, map2, positions};
use super::{Column, Wide, convert};
use crate::formula::{Function, Op, Ty, meaning};
use crate::num::Float;

/// More than the relative error of any estimate.
const DOUBT: f64 = 1.0 / (1u64 << 38) as f64;

/// Adding this rounds a number to a whole one, which is then in the sum's lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

const INVERSE_ODDS: [f64; 9] =
    [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0, 1.0 / 17.0];

/// A function of one operand gets it twice.
pub fn run(function: Function, float: Float, out: &mut Column, a: &Column, b: &Column) -> bool {
    let Some(library) = meaning::real_function(function) else { return false };
    // Neighbours often have the same operand, as the weights of a row do in attention.
    let mut latest = None;
    let mut exactly = |k: usize| {
        let operands = (a.get(k) as u64, b.get(k) as u64);
        let result = match latest {
            Some((same, result)) if same == operands => result,
            _ => float.round(library(float.value(operands.0), float.value(operands.1))),
        };
        latest = Some((operands, result));
        result
    };
    match (float != Float::F64).then(|| estimates(function, a, b)).flatten() {
        Some(estimates) => {
            round_if_sure(float, out, &estimates);
            let (sign, last_number) = (float.sign() as u32, float.last_number() as u32);
            for k in positions(&out.narrow, move |bits| bits & !sign > last_number) {
                out.narrow[k] = exactly(k) as u32;
            }
        }
        None => out.extend((0..a.len().max(b.len())).map(|k| exactly(k).into())),
    }
    true
}

fn estimates(function: Function, a: &Column, b: &Column) -> Option<Column> {
    let widened = |operand: &Column| {
        let mut reals = Column::of_width(Ty::Real, Wide);
        convert::run(Op::Convert, &mut reals, operand);
        reals
    };
    let mut out = Column::of_width(Ty::Real, Wide);
    macro_rules! each {
        ($estimate:expr) => {
            map1(&mut out, &widened(a), |bits: u64| f64::to_bits($estimate(f64::from_bits(bits))))
        };
    }
    match function {
        Function::Exp => each!(|x| exp2(x * LOG2_E)),
        Function::Exp2 => each!(exp2),
        Function::Log => each!(|x| log2(x) * LN_2),
        Function::Log2 => each!(log2),
        Function::Sin => each!(sin),
        Function::Cos => each!(cos),
        Function::Tan => each!(|x| sin(x) / cos(x)),
        Function::Asin => each!(|x: f64| atan(x / ((1.0 - x) * (1.0 + x)).sqrt())),
        Function::Acos => each!(|x: f64| 2.0 * atan(((1.0 - x) / (1.0 + x)).sqrt())),
        Function::Atan => each!(atan),
        Function::Sinh => each!(sinh),
        Function::Cosh => each!(cosh),
        Function::Tanh => each!(tanh),
        Function::Atan2 => map2(&mut out, &widened(a), &widened(b), |y: u64, x: u64| {
            atan2(f64::from_bits(y), f64::from_bits(x)).to_bits()
        }),
        Function::Pow => {
            let mut logarithms = out.clone();
            map1(&mut logarithms, &widened(a), |x: u64| log2(f64::from_bits(x)).to_bits());
            let power = |x: u64, y: u64| exp2(f64::from_bits(x) * f64::from_bits(y)).to_bits();
            map2(&mut out, &logarithms, &widened(b), power)
        }
        _ => return None,
    };
    Some(out)
}

/// A NaN marks an estimate that is too near the middle of two numbers to say which.
fn round_if_sure(float: Float, out: &mut Column, estimates: &Column) {
    let nan = float.nan() as u32;
    let ends = |bits: u64| (f64::from_bits(bits) * (1.0 - DOUBT), f64::from_bits(bits) * (1.0 + DOUBT));
    let agreed = move |low: u32, high: u32| if low == high { low } else { nan };
    match float.narrow() {
        Some(narrow) => map1(out, estimates, move |bits: u64| {
            agreed(narrow.round_f64(ends(bits).0), narrow.round_f64(ends(bits).1))
        }),
        None => map1(out, estimates, move |bits: u64| {
            agreed((ends(bits).0 as f32).to_bits(), (ends(bits).1 as f32).to_bits())
        }),
    };
}

/// `coefficients[0] + coefficients[1] * x` and so on.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    coefficients.iter().rfold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// One over `first!`, `(first + step)!` and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut inverses, mut factorial, mut n) = ([1.0; N], 1.0, 1);
    while n <= first + (N - 1) * step {
        factorial *= n as f64;
        if (n - first).is_multiple_of(step) {
            inverses[(n - first) / step] = 1.0 / factorial;
        }
        n += 1;
    }
    inverses
}

#[inline(always)]
fn exp2(x: f64) -> f64 {
    // Beyond that, every format that is estimated has only zero or infinity.
    let x = x.clamp(-300.0, 300.0);
    let rounded = x + ROUNDER;
    let scale = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    polynomial((x - (rounded - ROUNDER)) * LN_2, const { inverse_factorials::<12>(0, 1) }) * scale
}

#[inline(always)]
fn log2(x: f64) -> f64 {
    // x = 2^exponent * fraction, with a fraction between the roots of 1/2 and of 2.
    let biased = (x * SQRT_2).to_bits() >> 52;
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let fraction = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let logarithm = exponent + 2.0 * LOG2_E * ratio * polynomial(ratio * ratio, INVERSE_ODDS);
    if (x > 0.0) & (x < f64::INFINITY) { logarithm } else { f64::NAN }
}

#[inline(always)]
fn sin(x: f64) -> f64 {
    sine_from_zero(x, 0.0)
}

#[inline(always)]
fn cos(x: f64) -> f64 {
    -sine_from_zero(x, 0.5)
}

/// `sin(x - first_zero * PI)`, from the distance to its nearest zero.
#[inline(always)]
fn sine_from_zero(x: f64, first_zero: f64) -> f64 {
    // The first part has 33 bits, so its product with the number of a zero is exact.
    const PI: [f64; 2] = [3.141_592_653_468_251_2, 1.215_420_101_301_238_4e-10];
    let rounded = x * FRAC_1_PI - first_zero + ROUNDER;
    let zero = rounded - ROUNDER + first_zero;
    let distance = x - zero * PI[0] - zero * PI[1];
    let sine = distance * polynomial(-distance * distance, const { inverse_factorials::<10>(1, 2) });
    let has_its_digits = (x.abs() < 1e5) & ((distance.abs() > 1e-6) | (zero == 0.0));
    if has_its_digits { f64::from_bits(sine.to_bits() ^ rounded.to_bits() << 63) } else { f64::NAN }
}

#[inline(always)]
fn atan(x: f64) -> f64 {
    let of_half_angle = |tangent: f64| tangent / (1.0 + (1.0 + tangent * tangent).sqrt());
    let small = of_half_angle(of_half_angle(of_half_angle(x)));
    8.0 * small * polynomial(-small * small, INVERSE_ODDS)
}

#[inline(always)]
fn atan2(y: f64, x: f64) -> f64 {
    // Two ways to the tangent of half the angle. Each loses its digits on the other's side.
    let radius = (x * x + y * y).sqrt();
    let tangent = if x > 0.0 { y / (radius + x) } else { (radius - x) / y };
    if radius < f64::INFINITY { 2.0 * atan(tangent) } else { f64::NAN }
}

#[inline(always)]
fn sinh(x: f64) -> f64 {
    let grown = exp2(x * LOG2_E);
    // Near zero, the difference would lose its digits.
    let series = x * polynomial(x * x, const { inverse_factorials::<6>(1, 2) });
    if x.abs() < 0.25 { series } else { (grown - 1.0 / grown) / 2.0 }
}

#[inline(always)]
fn cosh(x: f64) -> f64 {
    let grown = exp2(x * LOG2_E);
    (grown + 1.0 / grown) / 2.0
}

#[inline(always)]
fn tanh(x: f64) -> f64 {
    sinh(x) / cosh(x)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::mix::mix;
    use crate::num::ScalarType;

    #[test]
    fn every_estimate_is_well_within_the_doubt() {
        use Function::*;
        let column = |seed: u64| {
            // Any bits, then numbers from -128 to 128 and from 0.75 to 1.25, then some near the zeros of the sine.
            let value = |n: u64| match (n % 4, mix(seed, n) as i32) {
                (0, bits) => f32::from_bits(bits as u32),
                (1, bits) => bits as f32 / (1 << 24) as f32,
                (2, bits) => 1.0 + bits as f32 / (1u64 << 33) as f32,
                (_, bits) => (f64::from(bits >> 15) * std::f64::consts::FRAC_PI_2) as f32,
            };
            let mut column = Column::new(Ty::Typed(ScalarType::F32), (0, 0));
            column.extend((0..20_001).map(|n| value(n + seed).to_bits().into()));
            column
        };
        let (a, b) = (column(2), column(1));
        for function in [Exp, Exp2, Log, Log2, Pow, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh]
        {
            let (estimates, mut taken) = (estimates(function, &a, &b).unwrap(), 0);
            for (k, estimate) in estimates.wide.iter().map(|&bits| f64::from_bits(bits)).enumerate() {
                let [x, y] = [&a, &b].map(|own| Float::F32.value(own.bits(k)));
                let exact = meaning::real_function(function).unwrap()(x, y);
                let is_at_limit = !(1e-46..1e39).contains(&exact.abs());
                let is_out_of_range = is_at_limit && estimate as f32 == exact as f32;
                let is_near = (estimate - exact).abs() <= exact.abs() * DOUBT / 4.0;
                assert!(estimate.is_nan() || is_near || is_out_of_range, "{function:?} of {x} and {y}");
                taken += usize::from(!estimate.is_nan());
            }
            assert!(taken > 4000, "{function:?}");
        }
    }
}
