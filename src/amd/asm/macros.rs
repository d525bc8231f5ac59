//! `.macro` and `.irp`: parameters, arguments, and their substitution as text.

use super::AsmResult;
use super::lines::{self, Line, Word};
use super::reader::LineRun;

pub struct Macro {
    parameters: Vec<Parameter>,
    pub body: LineRun,
}

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    takes_rest: bool,
}

impl Macro {
    /// `name` is followed by parameters such as `a, b=1, c:req, d:vararg`.
    pub fn define(name: &Word, body: LineRun) -> AsmResult<Macro> {
        let parameter = |text: &str| {
            let (head, default) = text.split_once('=').unwrap_or((text, ""));
            let (own_name, kind) = head.trim().split_once(':').unwrap_or((head.trim(), ""));
            if own_name.is_empty()
                || lines::leading_name(own_name) != own_name
                || !["", "req", "vararg"].contains(&kind)
            {
                return Err(name.error(format!(
                    "`{text}` is not a parameter such as `x`, `x=1`, `x:req` or `x:vararg`"
                )));
            }
            let (name, default) = (own_name.to_owned(), unquoted(default.trim()).to_owned());
            Ok(Parameter { name, default, is_required: kind == "req", takes_rest: kind == "vararg" })
        };
        let parameters = split_arguments(name.rest().trim_start_matches(',')).into_iter().map(parameter);
        Ok(Macro { parameters: parameters.collect::<AsmResult<_>>()?, body })
    }

    /// Each parameter's name, with its text in this call.
    pub fn bind<'a>(&'a self, call: &Word<'a>) -> AsmResult<Vec<(&'a str, &'a str)>> {
        let mut values: Vec<(&str, &str)> =
            self.parameters.iter().map(|parameter| (&*parameter.name, "")).collect();
        let text = call.rest();
        for (position, argument) in split_arguments(text).into_iter().enumerate() {
            let named = argument.split_once('=').filter(|(_, value)| !value.starts_with('=')).and_then(
                |(name, value)| {
                    Some((values.iter().position(|(known, _)| *known == name.trim())?, value.trim()))
                },
            );
            let (index, value) = named.unwrap_or((position, argument));
            let too_many =
                || call.error(format!("`{}` takes at most {} arguments", call.name, self.parameters.len()));
            if self.parameters.get(index).ok_or_else(too_many)?.takes_rest {
                values[index].1 = &text[value.as_ptr() as usize - text.as_ptr() as usize..];
                break;
            }
            values[index].1 = unquoted(value);
        }
        for (parameter, (name, value)) in
            self.parameters.iter().zip(&mut values).filter(|(_, (_, value))| value.is_empty())
        {
            if parameter.is_required {
                return Err(call.error(format!("`{}` needs a value for `{name}`", call.name)));
            }
            *value = &parameter.default;
        }
        Ok(values)
    }
}

pub fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// Commas separate arguments outside brackets, and so do spaces that have no operator beside them.
pub fn split_arguments(text: &str) -> Vec<&str> {
    const OPERATORS: &[u8] = b"+-*/%&|^~!<>=, \t";
    let (bytes, mut arguments) = (text.as_bytes(), Vec::new());
    let (mut start, mut depth) = (0, 0_usize);
    for (at, byte) in lines::outside_quotes(text) {
        let is_gap = || {
            let after = bytes.get(at + 1).is_some_and(|next| !OPERATORS.contains(next));
            after
                && text[start..at].trim_end().as_bytes().last().is_some_and(|last| !OPERATORS.contains(last))
        };
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b',' | b' ' | b'\t' if depth == 0 && (byte == b',' || is_gap()) => {
                arguments.push(text[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    arguments.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    arguments
}

/// The lines with each `\name` replaced. `\()` ends a name, and `room` counts down the bytes made.
pub fn expand(body: &[Line], values: &[(&str, &str)], room: &mut usize) -> Option<Vec<Line>> {
    let expand_line = |line: &Line| {
        let mut pieces = line.text.split('\\');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let name = if piece.starts_with('@') { "@" } else { lines::leading_name(piece) };
            match (values.iter().find(|(known, _)| *known == name), piece.strip_prefix("()")) {
                (Some((_, value)), _) => text.extend([value, &piece[name.len()..]]),
                (None, Some(rest)) => text += rest,
                (None, None) => text.extend(["\\", piece]),
            }
            room.checked_sub(text.len())?;
        }
        *room = room.checked_sub(text.len())?;
        let is_expanded = line.is_expanded || text != line.text;
        Some(Line::new(text, line.origin.clone(), is_expanded))
    };
    body.iter().map(expand_line).collect()
}
