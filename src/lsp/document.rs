//! An open file, and the protocol's way of naming files and positions: URIs and UTF-16 columns.

use std::sync::Arc;

use lsp_types::{Location, Position, Range};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::base::diag::{Source, Span};

pub struct Document {
    pub source: Arc<Source>,
}

impl Document {
    /// Editors differ in what they escape, so `uri` may hold any character.
    pub fn new(uri: &str, text: &str) -> Document {
        let after_scheme = uri.split_once(':').map_or(uri, |(_, rest)| rest);
        let after_host = after_scheme.strip_prefix("//").and_then(|rest| Some(&rest[rest.find('/')?..]));
        let path = percent_decode_str(after_host.unwrap_or(after_scheme)).decode_utf8_lossy();
        Document { source: Source::new(&*path, text) }
    }

    pub fn offset(&self, position: Position) -> usize {
        let text = &self.source.text;
        let start: usize = text.split_inclusive('\n').take(position.line as usize).map(str::len).sum();
        let mut units = 0;
        let before = text[start..].chars().take_while(|&character| {
            units += character.len_utf16();
            character != '\n' && units <= position.character as usize
        });
        start + before.map(char::len_utf8).sum::<usize>()
    }

    pub fn span(&self, range: std::ops::Range<usize>) -> Span {
        Span::new(&self.source, range)
    }

    /// The word that the cursor is in or just after; empty if there is none.
    pub fn word(&self, at: usize) -> Span {
        let text = &self.source.text;
        self.span(
            text[..at].trim_end_matches(is_word).len()
                ..text.len() - text[at..].trim_start_matches(is_word).len(),
        )
    }

    /// The text of the cursor's line, up to the cursor.
    pub fn line_before(&self, at: usize) -> &str {
        self.source.text[..at].rsplit('\n').next().unwrap_or_default()
    }
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn range(span: &Span) -> Range {
    let position = |offset: usize| {
        let (line, line_start) = span.source.line_at(offset);
        Position::new(line as u32 - 1, span.source.text[line_start..offset].encode_utf16().count() as u32)
    };
    Range::new(position(span.range.start), position(span.range.end))
}

pub fn location(span: &Span) -> Option<Location> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let path = crate::settings::absolute(&span.source.path);
    let path = path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    let uri = format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED));
    Some(Location::new(uri.parse().ok()?, range(span)))
}
