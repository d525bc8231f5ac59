//! Hexadecimal floats, as C writes them.

/// The value of lower-case text such as `1.8p-3`, which followed a `0x`, rounded once.
pub fn parse(text: &str) -> Option<f64> {
    const FRACTION: i64 = 52;
    const LEAST_EXPONENT: i64 = -1074;
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if significand >> 100 == 0 {
            significand = significand << 4 | digit;
        } else {
            // This far down, a digit can only break a tie.
            significand |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let width = i64::from(128 - significand.leading_zeros());
    let dropped = (width - 1 - FRACTION).max(LEAST_EXPONENT - exponent).clamp(0, 126);
    if dropped > 0 {
        significand = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    }
    Some(libm::scalbn(significand as f64, (exponent + dropped).clamp(-5000, 5000) as i32))
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::Float;
    use rustc_apfloat::ieee::Double;

    use super::*;

    #[test]
    fn it_rounds_once_at_every_exponent() {
        let long = format!("1.00000000000008{}1", "0".repeat(40));
        for digits in [
            "7.d6682309c6f69e",
            "1.00000000000008",
            "1.00000000000018",
            &long,
            "0.001",
            "f.ffffffffffffff",
            "0",
        ] {
            for exponent in (-1200..-1000).chain(-3..3).chain(1015..1040) {
                let text = format!("{digits}p{exponent}");
                let expected: Double = format!("0x{text}").parse().unwrap();
                assert_eq!(parse(&text).unwrap().to_bits(), expected.to_bits() as u64, "{text}");
            }
        }
    }
}
