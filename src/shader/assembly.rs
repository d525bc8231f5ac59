//! SPIR-V assembly, through `spirv-as`, with the tools' errors put back in terms of the text.

use std::ops::Range;

use indexmap::IndexSet;

use super::tool::{self, SPIRV_AS};
use super::validate::{Rejection, Validated, validate};
use super::{Request, Version, line_range};
use crate::base::diag::TextError;

pub fn assemble(text: &str, request: &Request) -> Result<Validated, TextError> {
    let version = request.options.version.map_or_else(|| version(text), Ok)?;
    // The final line end keeps the input from being empty, which the assembler does not explain.
    let module = run_assembler(&format!("{text}\n"), version, request)?
        .map_err(|complaint| syntax_error(text, &complaint))?;
    validate(&module, request, |rejection| validation_error(text, rejection))
}

/// The module, or the assembler's complaint.
fn run_assembler(
    text: &str,
    version: Version,
    request: &Request,
) -> Result<Result<Vec<u8>, String>, TextError> {
    #[cfg(feature = "spirv-tools-bindings")]
    if let Some(answer) = tool::built_in::assemble(text, version, &request.options.flags) {
        return Ok(answer);
    }
    let (mut command, directory) = (SPIRV_AS.command()?, tool::scratch_directory()?);
    command.current_dir(&directory).args(&request.options.flags);
    command.args(["--target-env", &format!("spv{version}"), "-o", "-", "-"]);
    let finished = tool::run(&mut command, text.as_bytes(), request.deadline)?;
    Ok(if finished.status.success() { Ok(finished.output) } else { Err(finished.complaint()) })
}

fn version(text: &str) -> Result<Version, TextError> {
    let stated = text.lines().enumerate().find_map(|(at, line)| {
        Some((
            at + 1,
            line.trim()
                .strip_prefix(';')?
                .trim_start()
                .strip_prefix("Version:")?
                .split_whitespace()
                .next()?,
        ))
    });
    match stated {
        None if tokens(text).any(|token| &text[token] == "BufferBlock") => Ok(Version::V1_3),
        // No OpenCL driver need take a later one, and PoCL takes none.
        None if tokens(text).any(|token| &text[token] == "Kernel") => Ok(Version { minor: 4 }),
        None => Ok(Version::DEFAULT),
        Some((line, version)) => {
            Version::parse(version).map_err(|message| TextError::new(message, line_range(text, line, None)))
        }
    }
}

/// Reads `error: LINE: COLUMN: message`.
fn syntax_error(text: &str, complaint: &str) -> TextError {
    let located = || {
        let mut parts = complaint.strip_prefix("error: ")?.splitn(3, ": ");
        let (line, column) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let range = line_range(text, line, Some(column));
        let word = range.and_then(|range| tokens(text).find(|token| token.end > range.start));
        let message = parts.next()?;
        let opcode = message.strip_prefix("Invalid Opcode name '").and_then(|rest| rest.split('\'').next());
        Some(TextError::new(message, word).with_help(opcode.and_then(crate::spirv::suggest_opcode)))
    };
    located().unwrap_or_else(|| TextError::new(format!("spirv-as failed: {complaint}"), None))
}

fn validation_error(text: &str, rejection: Rejection) -> TextError {
    let range = rejection.instruction.and_then(|number| instructions(text).into_iter().nth(number - 1));
    // The assembler numbers names in the order in which it meets them.
    let names = tokens(text).map(|token| &text[token]).filter(|token| token.starts_with('%')).collect();
    TextError::new(format!("invalid SPIR-V: {}", restore_names(&rejection.message, &names)), range)
}

/// Turns each `8[%8]` in a message into the name that the text has for that id.
fn restore_names(message: &str, names: &IndexSet<&str>) -> String {
    let (mut restored, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once("[%") {
        let words = before.trim_end_matches(|c: char| c.is_ascii_digit());
        let id = before[words.len()..].parse::<usize>().ok();
        let name = id.and_then(|id| names.get_index(id.checked_sub(1)?));
        let (Some(name), Some((_, after))) = (name, after.split_once(']')) else { break };
        restored.extend([words, name]);
        rest = after;
    }
    restored + rest
}

/// An instruction starts at its opcode, or at the `%name =` before it, wherever the lines break.
pub fn instructions(text: &str) -> Vec<Range<usize>> {
    let tokens: Vec<Range<usize>> = tokens(text).collect();
    let word = |at: usize| tokens.get(at).map_or("", |token| &text[token.clone()]);
    let mut instructions: Vec<Range<usize>> = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_opcode = word(at).strip_prefix("Op").is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let starts = word(at + 1) == "=" || (is_opcode && word(at.wrapping_sub(1)) != "=");
        match instructions.last_mut() {
            Some(current) if !starts => current.end = token.end,
            _ => instructions.push(token.clone()),
        }
    }
    instructions
}

/// Words and strings, without comments.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut bytes = text.bytes().enumerate().peekable();
    std::iter::from_fn(move || {
        let mut in_comment = false;
        let (start, first) = bytes.find(|&(_, byte)| {
            in_comment = byte == b';' || (in_comment && byte != b'\n');
            !in_comment && !byte.is_ascii_whitespace()
        })?;
        let (mut end, mut in_string, mut escaped) = (start + 1, first == b'"', false);
        while let Some((at, byte)) =
            bytes.next_if(|&(_, it)| in_string || !(it.is_ascii_whitespace() || it == b';'))
        {
            in_string ^= byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            end = at + 1;
        }
        Some(start..end)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_ignore_comments_strings_and_line_breaks() {
        let text = "OpName %a \"; \\\" OpNop\" ; OpNop\n%a =\n  OpTypeInt 32 0 OpSource OpenCL_C 1";
        let found: Vec<&str> = instructions(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, ["OpName %a \"; \\\" OpNop\"", "%a =\n  OpTypeInt 32 0", "OpSource OpenCL_C 1"]);
    }

    #[test]
    fn messages_name_ids_as_the_text_does() {
        let names = IndexSet::from(["%main", "%two"]);
        assert_eq!(restore_names("ID '2[%2]' is not '1[%x]'", &names), "ID '%two' is not '%main'");
    }
}
