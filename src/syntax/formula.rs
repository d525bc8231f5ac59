//! Formulas: pest's flat runs of operators become a tree, with Rust's precedence.

use std::iter::Peekable;

use pest::iterators::Pair;

use super::ast::{BinaryOp, Expr, ExprKind, Generator, Sequence, Subscript, UnaryOp};
use super::{Children, MAX_NESTING, Reader, Rule, literal, too_deep};
use crate::base::diag::Diagnostic;

const COMPARISON: u8 = 2;

/// Each operator with its level, in the order of [`BinaryOp`]. A higher level binds tighter.
pub const OPERATORS: [(&str, BinaryOp, u8); 18] = [
    ("*", BinaryOp::Mul, 8),
    ("/", BinaryOp::Div, 8),
    ("%", BinaryOp::Rem, 8),
    ("+", BinaryOp::Add, 7),
    ("-", BinaryOp::Sub, 7),
    ("<<", BinaryOp::Shl, 6),
    (">>", BinaryOp::Shr, 6),
    ("&", BinaryOp::BitAnd, 5),
    ("^", BinaryOp::BitXor, 4),
    ("|", BinaryOp::BitOr, 3),
    ("==", BinaryOp::Eq, COMPARISON),
    ("!=", BinaryOp::Ne, COMPARISON),
    ("<", BinaryOp::Lt, COMPARISON),
    ("<=", BinaryOp::Le, COMPARISON),
    (">", BinaryOp::Gt, COMPARISON),
    (">=", BinaryOp::Ge, COMPARISON),
    ("&&", BinaryOp::And, 1),
    ("||", BinaryOp::Or, 0),
];

impl Reader<'_> {
    pub(super) fn formula(&self, pair: Pair<Rule>) -> Result<Expr, Diagnostic> {
        self.nested(pair, 0)
    }

    pub(super) fn place(&self, pair: Pair<Rule>) -> Result<Expr, Diagnostic> {
        self.operand(&mut pair.into_inner().peekable(), 0)
    }

    /// `depth` counts the unary operators and further subscripts around the formula. Brackets
    /// were counted before parsing.
    fn nested(&self, pair: Pair<Rule>, depth: usize) -> Result<Expr, Diagnostic> {
        let span = self.span(&pair);
        let mut arms = Vec::new();
        let mut last = None;
        for child in pair.into_inner() {
            match child.as_rule() {
                Rule::operation => {
                    last = Some(self.operation(&mut child.into_inner().peekable(), 0, depth)?)
                }
                Rule::formula => arms.extend(last.take().zip(Some(self.nested(child, depth)?))),
                _ => {}
            }
        }
        let last = last.expect("a formula ends in an operation");
        if arms.is_empty() {
            return Ok(last);
        }
        Ok(Expr { kind: ExprKind::Conditional { arms, otherwise: Box::new(last) }, span })
    }

    /// Reads operands for as long as the operators between them have at least level `lowest`.
    fn operation<'i>(&self, run: &mut Run<'i>, lowest: u8, depth: usize) -> Result<Expr, Diagnostic> {
        let start = run.peek().map(|first| self.span(first)).expect("an operation has an operand");
        let mut left = self.operand(run, depth)?;
        while let Some((_, level)) = next_operator(run).filter(|&(_, level)| level >= lowest) {
            let mut rest = Vec::new();
            let mut span = start.clone();
            while let Some((operator, _)) = next_operator(run).filter(|&(_, next)| next == level) {
                let symbol = run.next().expect("it was peeked");
                if level == COMPARISON && !rest.is_empty() {
                    let error = self.span(&symbol).error("comparisons do not chain");
                    return Err(error.with_help("write `a < b && b < c`"));
                }
                let right = self.operation(run, level + 1, depth)?;
                span = start.to(&right.span);
                rest.push((operator, right));
            }
            left = Expr { kind: ExprKind::Binary(Box::new(left), rest), span };
        }
        Ok(left)
    }

    fn operand<'i>(&self, run: &mut Run<'i>, depth: usize) -> Result<Expr, Diagnostic> {
        let is_postfix =
            |pair: &Pair<Rule>| matches!(pair.as_rule(), Rule::call | Rule::subscript | Rule::field);
        let prefixes: Vec<_> = std::iter::from_fn(|| run.next_if(|p| p.as_rule() == Rule::prefix)).collect();
        let primary = run.next().expect("an operand has a primary");
        let postfixes: Vec<_> = std::iter::from_fn(|| run.next_if(is_postfix)).collect();
        let depth = depth + prefixes.len() + postfixes.len().saturating_sub(1);
        if depth > MAX_NESTING {
            return Err(too_deep(&self.span(prefixes.first().unwrap_or(&primary))));
        }
        let mut expr = self.primary(primary, depth)?;
        for postfix in postfixes {
            expr = self.postfix(expr, postfix, depth)?;
        }
        Ok(prefixes.iter().rfold(expr, |operand, prefix| {
            let operator = match prefix.as_str() {
                "-" => UnaryOp::Negate,
                "!" => UnaryOp::Not,
                _ => UnaryOp::Complement,
            };
            Expr {
                span: self.span(prefix).to(&operand.span),
                kind: ExprKind::Unary(operator, Box::new(operand)),
            }
        }))
    }

    fn primary(&self, pair: Pair<Rule>, depth: usize) -> Result<Expr, Diagnostic> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::number => literal::number(pair.as_str()).map_err(|message| span.error(message))?,
            Rule::string => ExprKind::Text(self.string(&pair)?),
            Rule::name => ExprKind::Name(pair.as_str().to_owned()),
            Rule::parentheses => {
                let mut children = Children::of(pair);
                let mut items = self.items(&mut children, depth)?;
                match children.optional(Rule::comma) {
                    None => items.remove(0).kind,
                    Some(_) => ExprKind::Tuple(items),
                }
            }
            Rule::list => {
                let mut children = Children::of(pair);
                match self.generator(&mut children, depth)? {
                    Some(generator) => ExprKind::Comprehension(generator),
                    None => ExprKind::List(self.items(&mut children, depth)?),
                }
            }
            _ => {
                let mut children = Children::of(pair);
                let values = self.items(&mut children, depth)?;
                ExprKind::Record(children.all(Rule::name).iter().map(|n| self.name(n)).zip(values).collect())
            }
        };
        Ok(Expr { kind, span })
    }

    fn postfix(&self, base: Expr, pair: Pair<Rule>, depth: usize) -> Result<Expr, Diagnostic> {
        let span = base.span.to(&self.span(&pair));
        let (base, rule) = (Box::new(base), pair.as_rule());
        let mut children = Children::of(pair);
        let kind = match rule {
            Rule::field => ExprKind::Field(base, self.name(&children.required(Rule::name))),
            Rule::call => match self.generator(&mut children, depth)? {
                Some(generator) => ExprKind::Reduction(base, generator),
                None => ExprKind::Call(base, self.items(&mut children, depth)?),
            },
            _ => {
                let mut items = self.items(&mut children, depth)?.into_iter();
                let subscript = match (items.next(), items.next()) {
                    (None, _) => Subscript::Empty,
                    (Some(index), None) => Subscript::At(index),
                    (Some(a), Some(b)) if children.optional(Rule::dots).is_some() => Subscript::Slice(a, b),
                    (Some(first), Some(last)) => Subscript::Registers(first, last),
                };
                ExprKind::Index(base, Box::new(subscript))
            }
        };
        Ok(Expr { kind, span })
    }

    pub(super) fn items(&self, children: &mut Children, depth: usize) -> Result<Vec<Expr>, Diagnostic> {
        children.all(Rule::formula).into_iter().map(|item| self.nested(item, depth)).collect()
    }

    fn generator(&self, children: &mut Children, depth: usize) -> Result<Option<Box<Generator>>, Diagnostic> {
        let Some(generator) = children.optional(Rule::generator) else { return Ok(None) };
        let mut parts = Children::of(generator);
        Ok(Some(Box::new(Generator {
            item: self.nested(children.required(Rule::formula), depth)?,
            name: self.name(&parts.required(Rule::name)),
            over: self.sequence(parts.required(Rule::source), depth)?,
            filter: self.items(&mut parts, depth)?.pop(),
            otherwise: match parts.optional(Rule::otherwise) {
                Some(otherwise) => self.items(&mut Children::of(otherwise), depth)?.pop(),
                None => None,
            },
        })))
    }

    pub(super) fn sequence(&self, pair: Pair<Rule>, depth: usize) -> Result<Sequence, Diagnostic> {
        let mut bounds = self.items(&mut Children::of(pair), depth)?;
        let first = bounds.remove(0);
        Ok(match bounds.pop() {
            Some(end) => Sequence::Range(first, end),
            None => Sequence::Items(first),
        })
    }

    pub(super) fn string(&self, pair: &Pair<Rule>) -> Result<String, Diagnostic> {
        literal::string(pair.as_str()).map_err(|message| self.span(pair).error(message))
    }
}

type Run<'i> = Peekable<pest::iterators::Pairs<'i, Rule>>;

fn next_operator(run: &mut Run) -> Option<(BinaryOp, u8)> {
    let symbol = run.peek()?.as_str();
    OPERATORS.iter().find(|(own, ..)| *own == symbol).map(|&(_, operator, level)| (operator, level))
}
