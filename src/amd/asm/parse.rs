//! The operands of a line as a tree, by `grammar/rdna2.pest`. No name has a meaning yet, except a register's.

use std::ops::Range;

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;

use super::expression::{self, Expression, Relocation, Term};
use super::registers::{self, RegisterRun};
use super::{AsmResult, NESTING_LIMIT, error};
use crate::amd::isa::Halves;
use crate::base::diag::TextError;

#[derive(pest_derive::Parser)]
#[grammar = "grammar/rdna2.pest"]
struct Grammar;

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: ItemKind,
    /// In the text that was parsed.
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum ItemKind {
    Register(RegisterRun),
    /// `v[first:last]`: the bank, one or two expressions, and the half if it names one.
    RegisterRange(String, Vec<Item>, Option<Halves>),
    Expression(Expression),
    String(Vec<u8>),
    List(Vec<Item>),
    /// `{id: 1, size: 4}`: each item is a `Modifier`.
    Fields(Vec<Item>),
    /// `-x` and `|x|` count as calls of `neg` and `abs`.
    Call(String, Vec<Item>),
    Modifier(String, Box<Item>),
    /// What follows `::`: a mnemonic and its operands.
    Second(String, Vec<Item>),
}

impl Item {
    /// The name, if that is all it is.
    pub fn word(&self) -> Option<&str> {
        match &self.kind {
            ItemKind::Expression(expression) => expression.lone_symbol(),
            _ => None,
        }
    }
}

pub fn operands(text: &str) -> AsmResult<Vec<Item>> {
    check_nesting(text)?;
    let pairs = Grammar::parse(Rule::operands, text).map_err(|failure| {
        let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = failure.location;
        unexpected(text, at)
    })?;
    pairs.flat_map(Pair::into_inner).filter(|pair| pair.as_rule() != Rule::EOI).map(item).collect()
}

/// The error for a character that cannot stand at this offset.
pub fn unexpected(text: &str, at: usize) -> TextError {
    let Some(found) = text[at..].chars().next() else {
        return error("the line ends before its operand", &(0..at));
    };
    let shown = if found.is_ascii_graphic() {
        format!("`{found}`")
    } else {
        format!("character U+{:04X}", found as u32)
    };
    let help = (found == '#').then(|| "a comment after an instruction starts with `;` or `//`".to_owned());
    error(format!("unexpected {shown}"), &(at..at + found.len_utf8())).with_help(help)
}

/// The parser recurses at each bracket.
fn check_nesting(text: &str) -> AsmResult<()> {
    let mut open = Vec::new();
    for (at, byte) in super::lines::outside_quotes(text) {
        match byte {
            b'(' | b'[' | b'{' => open.push(at),
            b')' | b']' | b'}' => drop(open.pop()),
            _ => {}
        }
        if open.len() > NESTING_LIMIT {
            return Err(error(
                format!("brackets nest deeper than the limit of {NESTING_LIMIT}"),
                &(at..at + 1),
            ));
        }
    }
    open.last().map_or(Ok(()), |&at| Err(error("this bracket is never closed", &(at..at + 1))))
}

fn range_of(pair: &Pair<Rule>) -> Range<usize> {
    let start = pair.as_span().start();
    start..start + pair.as_str().trim_end().len()
}

fn item(pair: Pair<Rule>) -> AsmResult<Item> {
    let (range, text, rule) = (range_of(&pair), pair.as_str(), pair.as_rule());
    if let Rule::expression | Rule::lone_term = rule {
        return expression_item(pair);
    }
    let mut parts = pair.into_inner();
    let has_name = matches!(rule, Rule::register_range | Rule::call | Rule::modifier | Rule::second);
    let name = has_name.then(|| parts.next()).flatten().map_or("", |name| name.as_str()).to_owned();
    let mut items =
        parts.filter(|part| part.as_rule() != Rule::half).map(item).collect::<AsmResult<Vec<Item>>>()?;
    let kind = match rule {
        Rule::register => ItemKind::Register(registers::numbered(text, &range)?),
        Rule::register_range => {
            ItemKind::RegisterRange(name, items, registers::split_half(text.trim_end()).1)
        }
        Rule::dimension => ItemKind::Expression(Expression {
            terms: vec![Term::Symbol(text.into())],
            ..Expression::default()
        }),
        Rule::second => ItemKind::Second(name, items),
        Rule::negated => ItemKind::Call("neg".to_owned(), items),
        Rule::absolute => match items.as_mut_slice() {
            // Between bars, LLVM does not look at `lit`.
            [Item { kind: ItemKind::Call(name, inner), .. }] if name == "lit" && inner.len() == 1 => {
                ItemKind::Call("abs".to_owned(), std::mem::take(inner))
            }
            _ => ItemKind::Call("abs".to_owned(), items),
        },
        Rule::call => ItemKind::Call(name, items),
        Rule::modifier => ItemKind::Modifier(name, Box::new(items.remove(0))),
        Rule::fields => ItemKind::Fields(items),
        Rule::string => ItemKind::String(unescape(&text[1..text.len() - 1])),
        _ => ItemKind::List(items),
    };
    Ok(Item { kind, range })
}

/// The grammar reads `vcc_lo` and `-vcc_lo` as expressions.
fn expression_item(pair: Pair<Rule>) -> AsmResult<Item> {
    let (range, text) = (range_of(&pair), pair.as_str().trim_end());
    if let Some(register) = registers::named(text.strip_prefix('-').unwrap_or(text).trim_start()) {
        let item = Item { kind: ItemKind::Register(register), range: range.clone() };
        let is_negated = text.starts_with('-');
        return Ok(if is_negated {
            Item { kind: ItemKind::Call("neg".to_owned(), vec![item]), range }
        } else {
            item
        });
    }
    let mut expression = Expression::default();
    push_terms(pair, &mut expression)?;
    Ok(Item { kind: ItemKind::Expression(expression), range })
}

/// Appends an expression's terms in postfix order.
fn push_terms(pair: Pair<Rule>, expression: &mut Expression) -> AsmResult<()> {
    let mut waiting: Vec<(u8, Term)> = Vec::new();
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::prefix => waiting.push((u8::MAX, Term::Prefix(part.as_str().as_bytes()[0]))),
            Rule::infix => {
                let (precedence, operator) = expression::infix(part.as_str());
                while let Some((_, term)) = waiting.pop_if(|(earlier, _)| *earlier >= precedence) {
                    expression.terms.push(term);
                }
                waiting.push((precedence, Term::Infix(operator)));
            }
            Rule::expression => push_terms(part, expression)?,
            _ => push_atom(part, expression)?,
        }
    }
    expression.terms.extend(waiting.into_iter().rev().map(|(_, term)| term));
    Ok(())
}

fn push_atom(pair: Pair<Rule>, expression: &mut Expression) -> AsmResult<()> {
    let (range, text) = (range_of(&pair), pair.as_str());
    let term = match pair.as_rule() {
        Rule::integer => Term::Number(integer(text).map_err(|message| error(message, &range))?),
        Rule::float => Term::Float(float(text).ok_or_else(|| error("malformed number", &range))?),
        Rule::character => {
            Term::Number(unescape(&text[1..text.len() - 1]).first().copied().unwrap_or(0).into())
        }
        Rule::function => {
            let mut parts = pair.into_inner();
            let name = parts.next().map_or("", |name| name.as_str());
            let count = parts.len();
            parts.try_for_each(|argument| push_terms(argument, expression))?;
            Term::Function(name.into(), count)
        }
        _ => {
            let (name, relocation) = text.split_once('@').unwrap_or((text, ""));
            if !relocation.is_empty() {
                let unknown = || error(format!("unknown relocation `@{relocation}`"), &range);
                expression.relocation = Some(Relocation::named(relocation).ok_or_else(unknown)?);
            }
            Term::Symbol(name.into())
        }
    };
    expression.terms.push(term);
    Ok(())
}

fn integer(text: &str) -> Result<i64, String> {
    let lower = text.to_ascii_lowercase();
    let digits = lower.trim_end_matches(['u', 'l']);
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    u64::from_str_radix(digits, radix).map(|value| value as i64).map_err(|failure| match failure.kind() {
        std::num::IntErrorKind::PosOverflow => format!("`{text}` does not fit in 64 bits"),
        _ if radix == 8 => format!("`{text}` is not a number: a leading 0 makes it octal"),
        _ => format!("`{text}` is not a number"),
    })
}

fn float(text: &str) -> Option<f64> {
    let lower = text.to_ascii_lowercase();
    lower.strip_prefix("0x").map_or_else(|| lower.parse().ok(), crate::base::hex_float::parse)
}

/// C's escapes, which compilers use for tables of bytes.
fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut rest = text.bytes().peekable();
    while let Some(byte) = rest.next() {
        let Some(escape) = rest.next_if(|_| byte == b'\\') else {
            bytes.push(byte);
            continue;
        };
        let mut number = |first: u8, radix: u8, most: usize| {
            let is_digit = |byte: &u8| char::from(*byte).is_digit(radix.into());
            let digits = std::iter::from_fn(|| char::from(rest.next_if(is_digit)?).to_digit(radix.into()));
            digits.take(most).fold(first, |value, digit| value.wrapping_mul(radix).wrapping_add(digit as u8))
        };
        bytes.push(match escape {
            b'0'..=b'7' => number(escape - b'0', 8, 2),
            b'x' | b'X' => number(0, 16, usize::MAX),
            b'b' => 8,
            b't' => b'\t',
            b'n' => b'\n',
            b'f' => 12,
            b'r' => b'\r',
            other => other,
        });
    }
    bytes
}
