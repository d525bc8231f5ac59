//! Number and string literals.

use super::ast::ExprKind;

pub fn number(text: &str) -> Result<ExprKind, String> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let malformed = || format!("`{text}` is not a number; write 12, 0xff, 0b101, 0.25, 1e-3 or 0x1.8p-3");
    let (radix, body) = match digits.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0b", body)) => (2, body),
        _ => (10, digits.as_str()),
    };
    if !body.is_empty() && body.chars().all(|digit| digit.is_digit(radix)) {
        let value = i128::from_str_radix(body, radix).map_err(|_| "this integer is beyond 128 bits")?;
        return Ok(ExprKind::Int { value, hex: radix == 16 });
    }
    let real = if radix == 16 { hex_float(body) } else { digits.parse().ok() }.ok_or_else(malformed)?;
    if real.is_infinite() {
        return Err(format!("`{text}` is beyond f64; write `inf` for an infinity"));
    }
    Ok(ExprKind::Real(real))
}

fn hex_float(body: &str) -> Option<f64> {
    let (mantissa, exponent) = body.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let digits =
        u128::from_str_radix(&format!("0{whole}{fraction}"), 16).ok().filter(|_| !mantissa.is_empty())?;
    let exponent = exponent.parse::<i32>().ok()?.saturating_sub(i32::try_from(4 * fraction.len()).ok()?);
    Some(libm::scalbn(digits as f64, exponent))
}

/// The text between the quotes, with its escapes read.
pub fn string(quoted: &str) -> Result<String, String> {
    let mut text = String::new();
    let mut characters = quoted[1..quoted.len() - 1].chars();
    while let Some(character) = characters.next() {
        text.push(match (character == '\\').then(|| characters.next()).flatten() {
            None => character,
            Some('n') => '\n',
            Some('t') => '\t',
            Some(literal @ ('\\' | '"')) => literal,
            Some(other) => {
                return Err(format!(
                    "`\\{other}` is not an escape; write `\\\\` for a backslash, or `/` in a path"
                ));
            }
        });
    }
    Ok(text)
}
