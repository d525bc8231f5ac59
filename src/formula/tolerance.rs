//! Whether a result is within a tolerance. Rounding must decide nothing, so a close call is made exactly.

use num_rational::BigRational;

use super::Ty;
use crate::syntax::ast::Unit;

/// `tolerance` is finite and not negative, or else it has a fault and the answer is not used.
pub fn is_near(unit: Unit, ty: Ty, actual: i128, expected: i128, tolerance: f64) -> bool {
    let (error, size) = match ty.float() {
        None => (actual.abs_diff(expected) as f64, expected.unsigned_abs() as f64),
        Some(float) if !float.is_finite(actual as u64) || !float.is_finite(expected as u64) => return false,
        Some(float) if unit == Unit::Ulp => {
            return float
                .steps_between(actual as u64, expected as u64)
                .is_some_and(|steps| steps <= tolerance as u64);
        }
        Some(float) => {
            let (actual, expected) = (float.value(actual as u64), float.value(expected as u64));
            ((actual - expected).abs(), expected.abs())
        }
    };
    if error == 0.0 || tolerance == 0.0 {
        return error == 0.0;
    }
    let bound = if unit == Unit::Percent { size * tolerance / 100.0 } else { tolerance };
    if bound.is_normal() && error.is_finite() && (error - bound).abs() > bound * 1e-9 {
        return error < bound;
    }
    is_exactly_near(unit, ty, actual, expected, tolerance) == Some(true)
}

fn is_exactly_near(unit: Unit, ty: Ty, actual: i128, expected: i128, tolerance: f64) -> Option<bool> {
    let whole = |number: i128| BigRational::from_integer(number.into());
    let exact = |bits: i128| {
        ty.float().map_or(Some(whole(bits)), |float| BigRational::from_float(float.value(bits as u64)))
    };
    let magnitude = |number: BigRational| (-&number).max(number);
    let (expected, mut bound) = (exact(expected)?, BigRational::from_float(tolerance)?);
    if unit == Unit::Percent {
        // 2.3 percent of 3000 is 69, though the f64 nearest to 2.3 lies below it.
        bound = as_written(tolerance)? * magnitude(expected.clone()) / whole(100);
    }
    Some(magnitude(exact(actual)? - expected) <= bound)
}

/// The shortest decimal that reads as this number.
fn as_written(number: f64) -> Option<BigRational> {
    let text = number.to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction}/1{}", "0".repeat(fraction.len())).parse().ok()
}
