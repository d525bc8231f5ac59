//! Hover: an instruction's signature, a statement's form, or a formula's type.

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};

use super::document::{self, Document};
use super::{analysis, outline};
use crate::amd::isa::{Opcode, Target};
use crate::base::diag::Span;
use crate::syntax::STATEMENTS;

pub fn hover(document: &Document, at: usize, run_compilers: bool) -> Option<Hover> {
    let word = document.word(at);
    let starts_line = document.line_before(word.range.start).trim().is_empty();
    let statement = STATEMENTS.iter().find(|(keyword, _)| starts_line && *keyword == word.text());
    let (span, text) = match (outline::shader_at(document, at), statement) {
        (Some(language), _) => {
            (word.clone(), instruction(word.text(), Target::from_name(language)?).map(describe)?)
        }
        (None, Some((_, form))) => (word, (*form).to_owned()),
        (None, None) => {
            let target = declared_formula(document, &word).unwrap_or_else(|| document.span(at..at + 1));
            let (span, descriptions) = analysis::formula_at(document, target, run_compilers)?;
            (if span.range.contains(&at) { span } else { word }, descriptions.join("\n"))
        }
    };
    // Plain text, since a value may be any string.
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value: text });
    Some(Hover { contents, range: Some(document::range(&span)) })
}

fn instruction(word: &str, target: Target) -> Option<&'static Opcode> {
    let mnemonic = word.to_lowercase();
    let bare =
        ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| mnemonic.strip_suffix(suffix));
    target.generation().opcode(bare.unwrap_or(&mnemonic))
}

pub fn describe(op: &Opcode) -> String {
    let (format, number) = (op.encoding.name(), op.number);
    match op.refusal() {
        Some(reason) => format!("{} does not run: {reason}", op.mnemonic),
        None => format!("{}  {}  ({format} {number})", op.mnemonic, op.signature),
    }
}

/// On the name that a `let` or `buffer` declares: its formula or type, as far as it is on that line.
fn declared_formula(document: &Document, word: &Span) -> Option<Span> {
    let separator = match document.line_before(word.range.start).trim() {
        "let" => '=',
        "buffer" => ':',
        _ => return None,
    };
    let line = document.source.text[word.range.end..].split(['\n', '#']).next()?;
    let rest = line.split_once(separator)?.1.trim_start();
    let formula = if separator == ':' {
        [" binding ", " set ", "="].iter().fold(rest, |rest, end| rest.split(end).next().unwrap_or(rest))
    } else {
        rest
    };
    let start = word.range.end + line.len() - rest.len();
    Some(document.span(start..start + formula.trim_end().len()))
}
