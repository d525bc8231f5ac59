//! Finds and parses each `${formula}` in a shader's text.

use pest::Parser as _;

use super::ast::Template;
use super::{Grammar, PARSER_STACK, Reader, Rule, layout};
use crate::base::diag::{Diagnostic, Span};

pub fn template(text: Span) -> Result<Template, Diagnostic> {
    let source = &text.source;
    let mut holes = Vec::new();
    let mut position = text.range.start;
    while let Some(offset) = source.text[position..text.range.end].find("${") {
        let dollar = position + offset;
        let close = layout::closing_brace(source, dollar + 1)?;
        let reader = Reader { source, start: dollar + 2 };
        let formula = stacker::maybe_grow(PARSER_STACK / 8, PARSER_STACK, || {
            let inside = &source.text[reader.start..close];
            let mut pairs = Grammar::parse(Rule::interpolation, inside)
                .map_err(|error| reader.unexpected(&error, inside))?;
            reader.formula(pairs.next().expect("an interpolation holds a formula"))
        })?;
        position = close + 1;
        holes.push((Span::new(source, dollar..position), formula));
    }
    Ok(Template { text, holes })
}
