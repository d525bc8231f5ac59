//! Floats of 16, 32 and 64 bits as their bits, with each of SPIR-V's rounding modes.

use half::f16;
use rspirv::spirv::FPRoundingMode;

pub fn value(float: u64, bits: u32) -> f64 {
    match bits {
        16 => f16::from_bits(float as u16).to_f64(),
        32 => f32::from_bits(float as u32).into(),
        _ => f64::from_bits(float),
    }
}

pub fn nearest(value: f64, bits: u32) -> u64 {
    match bits {
        16 => {
            let single = value as f32;
            let is_inexact = single.is_finite() && f64::from(single) != value;
            let odd = to_odd(single.to_bits().into(), is_inexact, value.abs() > single.abs().into());
            f16::from_f32(f32::from_bits(odd as u32)).to_bits().into()
        }
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Rounds a number that is `close` as the nearest f64, and lies beside that on the side of `rest`'s sign.
pub fn rounded(close: f64, rest: f64, bits: u32, mode: FPRoundingMode) -> u64 {
    let is_inexact = bits < 64 && close.is_finite() && rest.abs() > 0.0;
    let close = f64::from_bits(to_odd(close.to_bits(), is_inexact, (rest > 0.0) == (close > 0.0)));
    let nearest = nearest(close, bits);
    let error = if bits < 64 { close - value(nearest, bits) } else { rest };
    let upward = match mode {
        FPRoundingMode::RTE => return nearest,
        FPRoundingMode::RTZ => close < 0.0,
        FPRoundingMode::RTP => true,
        FPRoundingMode::RTN => false,
    };
    match (if upward { error > 0.0 } else { error < 0.0 }, upward == (close > 0.0)) {
        (false, _) => nearest,
        (true, true) => nearest + 1,
        (true, false) => nearest - 1,
    }
}

/// Rounding twice can go wrong: a number just above a tie first becomes the tie, and then goes down.
/// It cannot if the first rounding leaves every inexact result odd, since ties are even.
fn to_odd(float: u64, is_inexact: bool, is_too_small: bool) -> u64 {
    match (is_inexact && float & 1 == 0, is_too_small) {
        (false, _) => float,
        (true, true) => float + 1,
        (true, false) => float - 1,
    }
}

/// The nearest f64 to a sum, and what it leaves out (Knuth's two-sum).
pub fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

pub fn smallest_normal(bits: u32) -> f64 {
    match bits {
        16 => f16::MIN_POSITIVE.to_f64(),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

pub fn flushed(float: u64, bits: u32) -> u64 {
    if value(float, bits).abs() < smallest_normal(bits) { float & 1 << (bits - 1) } else { float }
}

#[cfg(test)]
mod tests {
    use FPRoundingMode::*;

    use super::*;

    #[test]
    fn a_half_is_rounded_once() {
        let tie = 1.0 + 0.5f64.powi(11);
        assert_eq!(nearest(tie, 16), 0x3c00);
        assert_eq!(nearest(tie + 0.5f64.powi(50), 16), 0x3c01);
        assert_eq!(rounded(tie, 1e-30, 16, RTE), 0x3c01);
    }

    #[test]
    fn each_mode_rounds_its_own_way() {
        let modes = |close, rest| [RTE, RTZ, RTP, RTN].map(|mode| rounded(close, rest, 16, mode));
        assert_eq!(modes(1.0, -1e-30), [0x3c00, 0x3bff, 0x3c00, 0x3bff]);
        assert_eq!(modes(-1.0001, 0.0), [0xbc00, 0xbc00, 0xbc00, 0xbc01]);
        assert_eq!(modes(1e10, 0.0), [0x7c00, 0x7bff, 0x7c00, 0x7bff]);
        assert_eq!(modes(-1e-60, 0.0), [0x8000, 0x8000, 0x8000, 0x8001]);
        assert_eq!(modes(f64::INFINITY, f64::NAN), [0x7c00; 4]);
    }
}
