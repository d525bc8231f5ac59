//! The text of a `.gtest` file as a syntax tree. It knows no name, type or instruction.

pub mod ast;
mod error;
mod formula;
mod layout;
mod literal;
mod statement;
mod template;

use std::ops::Range;
use std::sync::Arc;

use pest::Parser as _;
use pest::iterators::Pair;

use crate::base::diag::{Diagnostic, Source, Span};
pub use error::{CLAUSES, STATEMENTS};
pub use template::template;

/// The deepest nesting of brackets, operators, `repeat`, `use` and `let`.
pub const MAX_NESTING: usize = 256;

/// Enough for the recursion that [`MAX_NESTING`] allows, in a debug build too.
const PARSER_STACK: usize = 32 << 20;

#[derive(pest_derive::Parser)]
#[grammar = "grammar/formula.pest"]
#[grammar = "grammar/gtest.pest"]
struct Grammar;

pub fn parse(source: &Arc<Source>) -> Result<Vec<Arc<ast::Statement>>, Diagnostic> {
    let reader = Reader { source, start: 0 };
    stacker::maybe_grow(PARSER_STACK / 8, PARSER_STACK, || {
        let text = layout::flatten(source)?;
        let pairs = Grammar::parse(Rule::file, &text).map_err(|error| reader.explain(&error, &text))?;
        reader.statements(pairs)
    })
    .map_err(Diagnostic::naming_lookalikes)
}

pub fn too_deep(span: &Span) -> Diagnostic {
    span.error(format!("nesting is deeper than the limit of {MAX_NESTING}"))
}

/// Turns pest's pairs into the tree. The text that pest read begins at `start` in `source`.
struct Reader<'a> {
    source: &'a Arc<Source>,
    start: usize,
}

impl Reader<'_> {
    fn at(&self, range: Range<usize>) -> Span {
        Span::new(self.source, self.start + range.start..self.start + range.end)
    }

    fn span(&self, pair: &Pair<Rule>) -> Span {
        let start = pair.as_span().start();
        self.at(start..start + pair.as_str().trim_end().len())
    }

    fn name(&self, pair: &Pair<Rule>) -> ast::Name {
        ast::Name { text: pair.as_str().to_owned(), span: self.span(pair) }
    }
}

/// The children of a pair, taken by rule. Keywords and punctuation are simply never asked for.
struct Children<'i>(Vec<Pair<'i, Rule>>);

impl<'i> Children<'i> {
    fn of(pair: Pair<'i, Rule>) -> Children<'i> {
        Children(pair.into_inner().collect())
    }

    fn optional(&mut self, rule: Rule) -> Option<Pair<'i, Rule>> {
        let position = self.0.iter().position(|pair| pair.as_rule() == rule)?;
        Some(self.0.remove(position))
    }

    fn required(&mut self, rule: Rule) -> Pair<'i, Rule> {
        self.optional(rule).expect("the grammar requires this child")
    }

    fn all(&mut self, rule: Rule) -> Vec<Pair<'i, Rule>> {
        self.0.extract_if(.., |pair| pair.as_rule() == rule).collect()
    }
}
