//! What a document declares and where its shaders are. It goes line by line, not through the
//! parser, because a file that is being typed rarely parses.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::document::{Document, is_word};
use crate::base::diag::{Source, Span};

struct Line<'a> {
    start: usize,
    /// Without its comment, unless it is a shader's.
    text: &'a str,
    /// The language, if it is a line of a shader's text.
    shader: Option<&'a str>,
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let (mut next, mut open_shader) = (0, None);
    text.split('\n').map(move |whole| {
        let start = next;
        next += whole.len() + 1;
        let code = whole.split('#').next().unwrap_or_default();
        if open_shader.is_some() && code.trim() != "end" {
            return Line { start, text: whole, shader: open_shader };
        }
        open_shader = language(code).filter(|_| words(code).all(|(_, word)| word != "from"));
        Line { start, text: code, shader: None }
    })
}

fn language(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace();
    words.next().filter(|first| *first == "shader").and(words.next())
}

/// Each word, with its offset.
fn words(line: &str) -> impl Iterator<Item = (usize, &str)> {
    line.split(|character| !is_word(character))
        .filter(|word| !word.is_empty())
        .map(|word| (word.as_ptr().addr() - line.as_ptr().addr(), word))
}

pub fn languages(document: &Document) -> impl Iterator<Item = &str> {
    lines(&document.source.text).filter(|line| line.shader.is_none()).filter_map(|line| language(line.text))
}

/// The language of the shader text that the cursor is in, unless it is inside a `${}`.
pub fn shader_at(document: &Document, at: usize) -> Option<&str> {
    let in_formula =
        document.line_before(at).rsplit_once("${").is_some_and(|(_, after)| !after.contains('}'));
    lines(&document.source.text).take_while(|line| line.start <= at).last()?.shader.filter(|_| !in_formula)
}

/// The names in force at the cursor, the nearest declaration first.
pub fn names(document: &Document, at: usize) -> Vec<Span> {
    let source = &document.source;
    let is_test = |line: &Line| line.shader.is_none() && line.text.trim_start().starts_with("test ");
    let tests: Vec<usize> = lines(&source.text).filter(is_test).map(|line| line.start).collect();
    let test_of = |offset: usize| tests.partition_point(|&start| start <= offset);
    let (mut names, mut own_line) = (Vec::new(), Vec::new());
    let mut seen = HashSet::from([source.path.clone()]);
    for line in lines(&source.text)
        .filter(|line| line.shader.is_none() && [0, test_of(at)].contains(&test_of(line.start)))
    {
        declared(source, &line, &mut names, &mut seen);
        if (line.start..=line.start + line.text.len()).contains(&at) {
            own_line = indices(source, &line);
        }
    }
    // An index in brackets is new only if nothing else has its name.
    own_line.retain(|(index, is_place)| !is_place || names.iter().all(|name| name.text() != index.text()));
    own_line.into_iter().map(|(index, _)| index).chain(names).collect()
}

fn declared(source: &Arc<Source>, line: &Line, names: &mut Vec<Span>, seen: &mut HashSet<PathBuf>) {
    let mut words = words(line.text);
    let span = |(offset, word): (usize, &str)| {
        Span::new(source, line.start + offset..line.start + offset + word.len())
    };
    match words.next().map(|(_, keyword)| keyword) {
        Some("let" | "buffer" | "image") => names.extend(words.next().map(span)),
        Some("for" | "repeat") if line.text.contains(" in") => {
            names.extend(words.take_while(|(_, word)| *word != "in").map(span))
        }
        Some("use") => {
            let path = line.text.split('"').nth(1).and_then(|name| source.beside(name).canonicalize().ok());
            if let Some(used) =
                path.filter(|path| seen.insert(path.clone())).and_then(|path| Source::read(&path).ok())
            {
                lines(&used.text)
                    .filter(|line| line.shader.is_none())
                    .for_each(|line| declared(&used, &line, names, seen));
            }
        }
        _ => {}
    }
}

/// The parameters and indices that a line names, and whether each is the index of a place.
fn indices(source: &Arc<Source>, line: &Line) -> Vec<(Span, bool)> {
    let left_side = line.text.find('=').unwrap_or(line.text.len());
    let is_let = line.text.trim_start().starts_with("let ");
    let index = |(offset, word): (usize, &str)| {
        let (before, after) = (line.text[..offset].trim_end(), line.text[offset + word.len()..].trim_start());
        let is_parameter = is_let && offset < left_side && before.contains('(');
        let is_place = !is_let && offset < left_side && before.ends_with('[') && after.starts_with(']');
        let span = Span::new(source, line.start + offset..line.start + offset + word.len());
        (is_parameter || is_place || before.ends_with(" for")).then_some((span, is_place))
    };
    words(line.text).filter(|(_, word)| word.starts_with(char::is_alphabetic)).filter_map(index).collect()
}

/// Where the name, label or file under the cursor comes from.
pub fn definition(document: &Document, at: usize) -> Option<Span> {
    let (source, word) = (&document.source, document.word(at));
    if shader_at(document, at).is_some() {
        let is_label = |line: &Line| {
            line.text
                .split_once(':')
                .is_some_and(|(label, _)| label.trim().trim_start_matches('.') == word.text())
        };
        let nearest = lines(&source.text)
            .filter(|line| line.shader.is_some() && is_label(line))
            .min_by_key(|line| line.start.abs_diff(at))?;
        return Some(document.span(nearest.start..nearest.start));
    }
    let before = document.line_before(at);
    if before.matches('"').count() % 2 == 1 {
        let path =
            source.beside(source.text[at - before.rsplit('"').next()?.len()..].split(['"', '\n']).next()?);
        return path.is_file().then(|| Span::new(&Source::new(path, ""), 0..0));
    }
    names(document, at).into_iter().find(|name| name.text() == word.text())
}
