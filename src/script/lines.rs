//! A script's lines and blocks, and a cursor over the words of one line.

use std::ops::Range;
use std::sync::Arc;

use pest::Parser as _;
use pest::error::InputLocation;
use pest::iterators::Pair;

use super::Parsed;
use super::element::Number;
use super::model::Tolerance;
use crate::base::diag::{Diagnostic, Source, Span, suggest};

#[derive(pest_derive::Parser)]
#[grammar = "grammar/script.pest"]
struct Grammar;

/// A line, with the lines or the text that it opens. A section's words are those of its title.
pub struct Line {
    pub span: Span,
    words: Vec<Range<usize>>,
    body: Option<Vec<Line>>,
    text: Option<Span>,
    pub is_ray_tracing: bool,
}

pub fn of_amber(source: &Arc<Source>) -> Parsed<Vec<Line>> {
    parse(Rule::amber, source, "cannot read this line")
}

pub fn of_vkrunner(source: &Arc<Source>) -> Parsed<Vec<Line>> {
    parse(Rule::vkrunner, source, "expected a section, such as `[test]`")
        .map_err(|error| error.with_help("an AmberScript file needs `#!amber` as its first line"))
}

fn parse(rule: Rule, source: &Arc<Source>, complaint: &str) -> Parsed<Vec<Line>> {
    let pairs = Grammar::parse(rule, &source.text).map_err(|error| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
        Span::new(source, at..at + 1).error(complaint)
    })?;
    Ok(pairs.filter(|pair| pair.as_rule() != Rule::EOI).map(|pair| Line::new(pair, source)).collect())
}

impl Line {
    fn new(pair: Pair<Rule>, source: &Arc<Source>) -> Line {
        let range = |pair: &Pair<Rule>| pair.as_span().start()..pair.as_span().end();
        let (whole, rule) = (range(&pair), pair.as_rule());
        let mut body = matches!(rule, Rule::outer_block | Rule::inner_block | Rule::section).then(Vec::new);
        let (mut words, mut text) = (Vec::new(), None);
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::word => words.push(range(&child)),
                Rule::title => words.extend(child.into_inner().map(|word| range(&word))),
                Rule::amber_text | Rule::section_text => {
                    text = child.into_inner().next().map(|lines| Span::new(source, range(&lines)));
                }
                Rule::kw_end => {}
                _ => body.get_or_insert_default().push(Line::new(child, source)),
            }
        }
        let range = words.first().zip(words.last()).map_or(whole, |(first, last)| first.start..last.end);
        Line { span: Span::new(source, range), words, body, text, is_ray_tracing: rule == Rule::ray_tracing }
    }

    /// Reads the line with `read`, which must take every word.
    pub fn read<'a, T>(&'a self, read: impl FnOnce(&mut LineWords<'a>) -> Parsed<T>) -> Parsed<T> {
        let mut words = LineWords { line: self, next: 0 };
        let result = read(&mut words).map_err(|error| error.at(&self.span))?;
        if words.is_done() { Ok(result) } else { Err(words.expected("the end of the line")) }
    }

    /// Calls `read` until the line has no more words.
    pub fn read_each(&self, mut read: impl FnMut(&mut LineWords) -> Parsed<()>) -> Parsed<()> {
        self.read(|words| {
            while !words.is_done() {
                read(words)?;
            }
            Ok(())
        })
    }

    pub fn body(&self) -> Parsed<&[Line]> {
        self.body.as_deref().ok_or_else(|| self.lacks_end())
    }

    pub fn text(&self) -> Parsed<&Span> {
        self.text.as_ref().ok_or_else(|| self.lacks_end())
    }

    fn lacks_end(&self) -> Diagnostic {
        self.span.error("this block has no `END`").with_help("`END` needs a line to itself")
    }
}

pub struct LineWords<'a> {
    pub line: &'a Line,
    next: usize,
}

impl<'a> LineWords<'a> {
    pub fn is_done(&self) -> bool {
        self.next == self.line.words.len()
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Option<&'a str> {
        let range = self.line.words.get(self.next + ahead)?;
        Some(self.line.span.source.text[range.clone()].trim_matches('"'))
    }

    /// The next word, which `parse` must accept.
    pub fn parsed<T>(&mut self, what: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        let value = self.peek().and_then(parse).ok_or_else(|| self.expected(what))?;
        self.next += 1;
        Ok(value)
    }

    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        self.parsed(what, Some)
    }

    pub fn rest(&mut self) -> Vec<&'a str> {
        std::iter::from_fn(|| self.word("").ok()).collect()
    }

    /// Takes the next word if it is this one.
    pub fn take(&mut self, keyword: &str) -> bool {
        let is_next = self.peek() == Some(keyword);
        self.next += usize::from(is_next);
        is_next
    }

    pub fn keyword(&mut self, keyword: &str) -> Parsed<()> {
        self.one_of(&[keyword]).map(drop)
    }

    pub fn one_of(&mut self, choices: &[&str]) -> Parsed<&'a str> {
        let Some(word) = self.peek().filter(|word| choices.contains(word)) else {
            let nearest = self.peek().and_then(|word| suggest(word, choices));
            return Err(self.expected(&format!("`{}`", choices.join("`, `"))).with_suggestion(nearest));
        };
        self.next += 1;
        Ok(word)
    }

    pub fn switch(&mut self) -> Parsed<bool> {
        Ok(self.one_of(&["on", "off"])? == "on")
    }

    pub fn has_number(&self) -> bool {
        self.peek().and_then(Number::parse).is_some()
    }

    pub fn number(&mut self) -> Parsed<Number> {
        self.parsed("a number", Number::parse)
    }

    pub fn real(&mut self) -> Parsed<f64> {
        self.number().map(Number::real)
    }

    pub fn reals<const N: usize>(&mut self) -> Parsed<[f64; N]> {
        let mut values = [0.0; N];
        values.iter_mut().try_for_each(|value| self.real().map(|read| *value = read))?;
        Ok(values)
    }

    pub fn count(&mut self) -> Parsed<usize> {
        self.count_in(0..=u32::MAX)
    }

    pub fn count_in(&mut self, range: std::ops::RangeInclusive<u32>) -> Parsed<usize> {
        let count = self.peek().and_then(Number::parse).and_then(Number::whole);
        let count = count.and_then(|count| u32::try_from(count).ok()).filter(|count| range.contains(count));
        let what = format!("a whole number from {} to {}", range.start(), range.end());
        self.parsed(&what, |_| count).map(|count| count as usize)
    }

    /// The count after a keyword.
    pub fn count_after(&mut self, keyword: &str) -> Parsed<usize> {
        self.keyword(keyword)?;
        self.count()
    }

    pub fn optional_count(&mut self, keyword: &str) -> Parsed<Option<usize>> {
        self.take(keyword).then(|| self.count()).transpose()
    }

    /// One to four amounts, such as `0.1` and `5%`.
    pub fn tolerances(&mut self) -> Parsed<Vec<Tolerance>> {
        let amount = |word: &str| {
            let amount = Number::parse(word.trim_end_matches('%'))?.real();
            (0.0..f64::INFINITY).contains(&amount).then_some((amount, word.ends_with('%')))
        };
        let mut tolerances = Vec::new();
        while tolerances.is_empty() || (tolerances.len() < 4 && self.peek().and_then(amount).is_some()) {
            let (amount, is_percent) = self.parsed("a tolerance", amount)?;
            tolerances.push(Tolerance { amount, is_percent: is_percent || self.take("%") });
        }
        Ok(tolerances)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        let Span { source, range } = &self.line.span;
        match self.line.words.get(self.next).map(|word| Span::new(source, word.clone())) {
            Some(word) => word.error(format!("expected {what}, and found `{}`", word.text())),
            None => {
                Span::new(source, range.end..range.end).error(format!("expected {what}, and the line ends"))
            }
        }
    }

    /// The word that was taken last.
    pub fn last(&self) -> Span {
        Span::new(&self.line.span.source, self.line.words[self.next - 1].clone())
    }
}
