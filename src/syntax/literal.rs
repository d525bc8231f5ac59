//! Number and string literals.

use super::ast::ExprKind;
use crate::base::hex_float;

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
    let real =
        if radix == 16 { hex_float::parse(body) } else { digits.parse().ok() }.ok_or_else(malformed)?;
    if real.is_infinite() {
        return Err(format!("`{text}` is beyond f64; write `inf` for an infinity"));
    }
    let mantissa = body.split(if radix == 16 { 'p' } else { 'e' }).next().unwrap_or(body);
    if real == 0.0 && mantissa.contains(|digit| !matches!(digit, '0' | '.')) {
        return Err(format!("`{text}` is too small for f64; write `0.0` for a zero"));
    }
    Ok(ExprKind::Real(real))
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
