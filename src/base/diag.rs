//! Source texts, positions in them, and errors that point at them.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A file's text, without its byte-order mark and with LF line ends.
#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Found once, since a file may have an error on every line.
    line_starts: OnceLock<Vec<usize>>,
    /// For a translation, where each of its lines came from. That is what a person is shown.
    origins: Vec<Span>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: &str) -> Arc<Source> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Arc::new(Source { path: path.into(), text, line_starts: OnceLock::new(), origins: Vec::new() })
    }

    /// Text that stands for `original`, with a place in that for each of its lines.
    pub fn translated(original: &Source, text: String, origins: Vec<Span>) -> Arc<Source> {
        Arc::new(Source { path: original.path.clone(), text, line_starts: OnceLock::new(), origins })
    }

    pub fn is_translated(&self) -> bool {
        !self.origins.is_empty()
    }

    /// The line that holds a byte, counted from 1, and the byte at which that line starts.
    pub fn line_at(&self, byte: usize) -> (usize, usize) {
        let after_newlines = || self.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = self.line_starts.get_or_init(|| [0].into_iter().chain(after_newlines()).collect());
        let line = starts.partition_point(|&start| start <= byte);
        (line, starts[line - 1])
    }

    /// The file that this source names with a relative path.
    pub fn beside(&self, name: &str) -> PathBuf {
        let path = self.path.parent().unwrap_or(Path::new("")).join(name);
        crate::base::inputs::note(&path);
        path
    }

    pub fn read(path: &Path) -> Result<Arc<Source>, Diagnostic> {
        let bytes = std::fs::read(path)
            .map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", path.display())))?;
        match std::str::from_utf8(&bytes) {
            Ok(text) => Ok(Source::new(path, text)),
            Err(_) => {
                let source = Source::new(path, &String::from_utf8_lossy(&bytes));
                let at = source.text.find('\u{fffd}').unwrap_or(0);
                Err(Span::new(&source, at..at)
                    .error("the file is not UTF-8 text")
                    .with_help("save it as UTF-8"))
            }
        }
    }
}

/// A range of bytes in a source.
#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    pub range: Range<usize>,
}

impl Span {
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Span {
        let on_boundary = |at: usize| {
            (0..=at.min(source.text.len())).rfind(|&at| source.text.is_char_boundary(at)).unwrap_or(0)
        };
        let range = on_boundary(range.start)..on_boundary(range.end.max(range.start));
        Span { source: Arc::clone(source), range }
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// From the start of this span to the end of a later one in the same source.
    pub fn to(&self, last: &Span) -> Span {
        Span::new(&self.source, self.range.start..last.range.end)
    }

    /// What a translation's span came from; any other span is its own.
    fn original(&self) -> &Span {
        let origins = &self.source.origins;
        origins
            .last()
            .map_or(self, |last| origins.get(self.source.line_at(self.range.start).0 - 1).unwrap_or(last))
    }

    /// The line and column of the start, both counted from 1.
    pub fn line_column(&self) -> (usize, usize) {
        let Span { source, range } = self.original();
        let (line, line_start) = source.line_at(range.start);
        (line, source.text[line_start..range.start].chars().count() + 1)
    }

    /// The whole line on which the span starts.
    pub fn line_text(&self) -> &str {
        let Span { source, range } = self.original();
        source.text[source.line_at(range.start).1..].lines().next().unwrap_or("")
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.line_column();
        write!(f, "{}:{line}:{column}", self.original().source.path.display())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An error for a person. `Display` shows the file, line, column and source line.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Diagnostic {
        Diagnostic { message: message.into(), span: None, help: None }
    }

    /// Locates the error, unless it already has a place.
    pub fn at(mut self, span: &Span) -> Diagnostic {
        self.span.get_or_insert_with(|| span.original().clone());
        self
    }

    pub fn with_help(self, help: impl Into<String>) -> Diagnostic {
        self.with_suggestion(Some(help.into()))
    }

    /// Adds a line under any help that it has.
    pub fn with_more_help(mut self, line: String) -> Diagnostic {
        let help = self.help.take().map_or(String::new(), |help| help + "\n");
        self.with_help(help + &line)
    }

    /// Names a character on the error's line that an editor shows as an ASCII one, or not at all. Text that
    /// was pasted from a web page or a chat has them, and the error alone would make no sense.
    pub fn naming_lookalikes(self) -> Diagnostic {
        let line = self.span.as_ref().map_or("", Span::line_text);
        let lookalike = line.chars().find_map(|character| {
            let kind = match character {
                '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "an invisible character",
                '\u{2010}'..='\u{2015}' | '\u{2212}' => "a dash that is not `-`",
                '\u{2018}'..='\u{201f}' => "a curly quote",
                _ if character.is_whitespace() && !character.is_ascii() => {
                    "a space that is not the plain one"
                }
                _ => return None,
            };
            Some(format!("this line holds U+{:04X}, {kind}", u32::from(character)))
        });
        lookalike.into_iter().fold(self, Diagnostic::with_more_help)
    }

    pub fn with_suggestion(mut self, help: Option<String>) -> Diagnostic {
        self.help = help;
        self
    }

    /// The diagnostic under a heading such as `error` or `mismatch`.
    pub fn render(&self, heading: &str) -> String {
        self.render_with(heading, &[])
    }

    /// Also marks more places, each with its label.
    pub fn render_with(&self, heading: &str, places: &[(Span, String)]) -> String {
        let mut group = Group::with_title(Level::ERROR.with_name(heading).primary_title(&self.message));
        let labelled = places.iter().map(|(span, label)| (span, Some(label.as_str())));
        for (span, label) in self.span.iter().map(|span| (span, None)).chain(labelled) {
            // The first line is enough to find a statement that holds a long list.
            let length = span.text().lines().next().map_or(0, str::len);
            // The renderer takes time for all the text that it gets. The end of a file is shown on the
            // last line.
            let text = &span.source.text;
            let (line, line_start) = span.source.line_at(span.range.start.min(text.len().saturating_sub(1)));
            let marked = span.range.start - line_start..span.range.start - line_start + length;
            let snippet = Snippet::source(text[line_start..].split_inclusive('\n').next().unwrap_or(""))
                .line_start(line)
                .path(span.source.path.display().to_string())
                .annotation(AnnotationKind::Primary.span(marked).label(label));
            group = group.element(snippet);
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render("error"))
    }
}

impl std::error::Error for Diagnostic {}

/// An error in a shader's text, from a part that does not know where that text came from.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TextError {
    pub message: String,
    /// Bytes of the text that was handed in; `None` blames the whole shader.
    pub range: Option<Range<usize>>,
    pub help: Option<String>,
}

impl TextError {
    pub fn new(message: impl Into<String>, range: impl Into<Option<Range<usize>>>) -> TextError {
        TextError { message: message.into(), range: range.into(), help: None }
    }

    pub fn with_help(mut self, help: impl Into<Option<String>>) -> TextError {
        self.help = help.into();
        self
    }

    /// The error as a diagnostic, when the text that was handed in is all of `source`.
    pub fn in_source(self, source: &Arc<Source>) -> Diagnostic {
        let span = Span::new(source, self.range.unwrap_or(0..0));
        span.error(self.message).with_suggestion(self.help)
    }
}

/// "did you mean `x`?" for the known name nearest to a misspelt one.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    const LONGEST_NAME: usize = 100;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let wanted = name.to_lowercase();
    let (distance, nearest) = known
        .into_iter()
        .map(|candidate| {
            let candidate = candidate.as_ref();
            (strsim::osa_distance(&wanted, &candidate.to_lowercase()), candidate.to_owned())
        })
        .min()?;
    (distance <= name.len().div_ceil(3) && distance < name.len())
        .then(|| format!("did you mean `{nearest}`?"))
}
