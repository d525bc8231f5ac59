//! The pass before the grammar: blanks comments and the line ends inside brackets, keeping every
//! byte offset, and bounds the nesting so that pest's recursion is bounded too.

use std::ops::Range;
use std::sync::Arc;

use super::{MAX_NESTING, too_deep};
use crate::base::diag::{Diagnostic, Source, Span};

pub fn flatten(source: &Arc<Source>) -> Result<String, Diagnostic> {
    let mut layout = Layout { source, text: String::with_capacity(source.text.len()), open: Vec::new() };
    let mut shader_header: Option<Range<usize>> = None;
    for line in source.text.split_inclusive('\n') {
        let start = layout.text.len();
        let after_end = line.trim_start().strip_prefix("end").map(str::trim_start);
        if shader_header.is_some() && !after_end.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
        {
            layout.text.push_str(line);
            continue;
        }
        let words = layout.line(line)?;
        shader_header = opens_shader(&words).then(|| start..start + line.trim_end().len());
    }
    if let Some(header) = shader_header {
        return Err(Span::new(source, header)
            .error("this shader has no `end`")
            .with_help("`end` needs a line to itself; only a `#` comment may follow it"));
    }
    match layout.open.iter().rfind(|(mark, _)| *mark != '?') {
        Some(&(bracket, at)) => Err(layout.error(at, format!("this `{bracket}` is never closed"))),
        None => Ok(layout.text),
    }
}

/// The offset of the `}` that closes the `{` at `start`, which must be on the same line.
pub fn closing_brace(source: &Arc<Source>, start: usize) -> Result<usize, Diagnostic> {
    let mut layout = Layout { source, text: String::new(), open: Vec::new() };
    let mut strings = Strings::default();
    for (offset, character) in source.text[start..].char_indices().take_while(|&(_, c)| c != '\n') {
        if !strings.covers(character) {
            layout.nest(character, start + offset)?;
            if layout.open.is_empty() {
                return Ok(start + offset);
            }
        }
    }
    Err(layout.error(start, "this `${` is not closed on its line".into()))
}

fn opens_shader(line: &str) -> bool {
    let mut words = line.split_whitespace();
    words.next() == Some("shader")
        && words.next().is_some_and(|language| language.starts_with(char::is_alphabetic))
        && words.all(|word| word.split('(').next() != Some("from"))
}

struct Layout<'a> {
    source: &'a Arc<Source>,
    text: String,
    /// The brackets that are open and the `?` that await their `:`, with their offsets.
    open: Vec<(char, usize)>,
}

impl Layout<'_> {
    /// Appends a line of statements, and returns it without its strings and comment.
    fn line(&mut self, line: &str) -> Result<String, Diagnostic> {
        let content = line.trim_end_matches('\n');
        let end = self.text.len() + content.len();
        let mut words = String::new();
        let mut strings = Strings::default();
        let mut quote = 0;
        for character in content.chars() {
            let was_inside = strings.inside;
            if strings.covers(character) {
                if !was_inside {
                    quote = self.text.len();
                    words.push(' ');
                }
            } else if character == '#' {
                break;
            } else {
                self.nest(character, self.text.len())?;
                words.push(character);
            }
            self.text.push(character);
        }
        if strings.inside {
            return Err(self.error(quote, "this string is not closed on its line".into()));
        }
        self.text.extend(std::iter::repeat_n(' ', end - self.text.len()));
        if line.ends_with('\n') {
            self.text.push(if self.open.iter().any(|(mark, _)| *mark != '?') { ' ' } else { '\n' });
        }
        Ok(words)
    }

    fn nest(&mut self, character: char, at: usize) -> Result<(), Diagnostic> {
        let is_question = |&(mark, _): &(char, usize)| mark == '?';
        match character {
            '(' | '[' | '{' | '?' if self.open.len() == MAX_NESTING => {
                return Err(too_deep(&Span::new(self.source, at..at + 1)));
            }
            '(' | '[' | '{' | '?' => self.open.push((character, at)),
            ':' => drop(self.open.pop_if(|open| is_question(open))),
            ')' | ']' | '}' => {
                while self.open.pop_if(|open| is_question(open)).is_some() {}
                match self.open.pop() {
                    Some((open, _)) if matches!((open, character), ('(', ')') | ('[', ']') | ('{', '}')) => {}
                    Some((open, opened)) => {
                        let (line, column) = Span::new(self.source, opened..opened).line_column();
                        let message = format!("`{character}` does not close the `{open}` at {line}:{column}");
                        return Err(self.error(at, message));
                    }
                    None => return Err(self.error(at, format!("this `{character}` closes nothing"))),
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn error(&self, at: usize, message: String) -> Diagnostic {
        Span::new(self.source, at..at + 1).error(message)
    }
}

#[derive(Default)]
struct Strings {
    inside: bool,
    escaped: bool,
}

impl Strings {
    /// Whether the next character of a line belongs to a string, quotes included.
    fn covers(&mut self, character: char) -> bool {
        let covered = self.inside || character == '"';
        self.inside ^= character == '"' && !self.escaped;
        self.escaped = self.inside && character == '\\' && !self.escaped;
        covered
    }
}
