//! Assembly text as lines without comments, each of which knows where it came from.

use std::cell::OnceCell;
use std::ops::Range;

use super::parse::{self, Item};
use super::{AsmResult, LINE_LIMIT, error};
use crate::base::diag::TextError;

pub struct Line {
    /// Comments have become spaces, so that offsets are those of the text that was handed in.
    pub text: String,
    /// Its place in that text, or the place of the macro's line that it was expanded from.
    pub origin: Range<usize>,
    pub is_expanded: bool,
    /// Kept for the next round of a `.rept`.
    operands: OnceCell<Vec<Item>>,
}

/// The lines that are not blank.
pub fn split(text: &str) -> AsmResult<Vec<Line>> {
    let mut lines = Vec::new();
    let mut open_comment = None;
    let mut start = 0;
    for raw in text.split_inclusive('\n') {
        let bare = without_comments(raw, start, &mut open_comment);
        let trimmed = bare.trim_matches(is_blank);
        if !trimmed.is_empty() && !trimmed.starts_with('#') {
            let first = start + bare.len() - bare.trim_start_matches(is_blank).len();
            let line = Line::new(trimmed.to_owned(), first..first + trimmed.len(), false);
            if lines.len() == LINE_LIMIT {
                return Err(too_many(&line.origin));
            }
            lines.push(line);
        }
        start += raw.len();
    }
    open_comment.map_or(Ok(lines), |at| Err(error("this comment has no `*/`", &(at..at + 2))))
}

pub fn too_many(range: &Range<usize>) -> TextError {
    error("the shader has more than the limit of a million assembler lines", range)
}

fn is_blank(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\u{feff}'
}

fn without_comments(line: &str, start: usize, open_comment: &mut Option<usize>) -> String {
    let mut bare = String::with_capacity(line.len());
    loop {
        let rest = &line[bare.len()..];
        if let Some(opened) = *open_comment {
            let from = if opened >= start { 2 } else { 0 };
            let Some(end) = rest[from..].find("*/") else { return bare };
            bare.extend(std::iter::repeat_n(' ', from + end + 2));
            *open_comment = None;
            continue;
        }
        let starts_comment =
            |&(at, _): &(usize, u8)| matches!(rest.as_bytes()[at..], [b';', ..] | [b'/', b'/' | b'*', ..]);
        let end = outside_quotes(rest).find(starts_comment).map_or(rest.len(), |(at, _)| at);
        bare += &rest[..end];
        if !rest[end..].starts_with("/*") {
            return bare;
        }
        *open_comment = Some(start + bare.len());
    }
}

/// Each byte with its offset, apart from those of strings and character constants.
pub fn outside_quotes(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at += match *bytes.get(at..)? {
                [] => return None,
                [b'\'', b'\\', _, b'\'', ..] => 4,
                [b'\'', _, b'\'', ..] => 3,
                [b'"', ref rest @ ..] => {
                    let mut length = 0;
                    while let Some(&byte) = rest.get(length).filter(|&&byte| byte != b'"') {
                        length += if byte == b'\\' { 2 } else { 1 };
                    }
                    length + 2
                }
                [byte, ..] => {
                    at += 1;
                    return Some((at - 1, byte));
                }
            };
        }
    })
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.' | '$')
}

/// The name that `text` starts with, which may be empty.
pub fn leading_name(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_name_character).len()]
}

impl Line {
    pub fn new(text: String, origin: Range<usize>, is_expanded: bool) -> Line {
        Line { text, origin, is_expanded, operands: OnceCell::new() }
    }

    /// The first word from `start` on.
    pub fn word_at(&self, start: usize) -> Word<'_> {
        let start = self.text.len() - self.text[start..].trim_start_matches(is_blank).len();
        let rest = &self.text[start..];
        let quoted = rest.strip_prefix('"').and_then(|inside| inside.find('"')).map(|end| &rest[..end + 2]);
        let name = quoted.unwrap_or_else(|| leading_name(rest));
        Word { line: self, name, range: start..start + name.len() }
    }

    /// Moves an error from this line's text into the text that was handed in.
    pub fn locate(&self, mut error: TextError) -> TextError {
        let start = self.origin.start;
        error.range = Some(match error.range {
            Some(range) if !self.is_expanded => start + range.start..start + range.end,
            _ => self.origin.clone(),
        });
        if self.is_expanded {
            let shown: String = self.text.chars().take(200).collect();
            error.message += &format!(", in the expansion `{shown}`");
        }
        error
    }
}

/// A label, mnemonic or directive, with the rest of its line.
#[derive(Clone)]
pub struct Word<'a> {
    pub line: &'a Line,
    pub name: &'a str,
    pub range: Range<usize>,
}

impl<'a> Word<'a> {
    pub fn rest(&self) -> &'a str {
        self.line.text[self.range.end..].trim_start_matches(is_blank)
    }

    pub fn next(&self) -> Word<'a> {
        self.line.word_at(self.range.end)
    }

    /// This word, with the mark that follows it if that is there.
    pub fn with_mark(&self, mark: char) -> Option<Word<'a>> {
        let after = self.rest().strip_prefix(mark)?;
        Some(Word { range: self.range.start..self.line.text.len() - after.len(), ..self.clone() })
    }

    /// The rest of the line, parsed. Only one word of a line may ask.
    pub fn operands(&self) -> AsmResult<&'a [Item]> {
        let parsed = &self.line.operands;
        if let Some(items) = parsed.get() {
            return Ok(items);
        }
        // Spaces in front keep the offsets those of the line.
        let items = parse::operands(&(" ".repeat(self.range.end) + &self.line.text[self.range.end..]))?;
        Ok(parsed.get_or_init(|| items))
    }

    pub fn one_operand(&self) -> AsmResult<&'a Item> {
        match self.operands()? {
            [item] => Ok(item),
            _ => Err(self.error(format!("`{}` takes one value", self.name))),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> TextError {
        error(message, &self.range)
    }
}
