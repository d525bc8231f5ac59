//! Unary and binary operators, and `?:`.

use std::sync::Arc;

use super::{Compiled, Compiler, Value};
use crate::base::diag::{Diagnostic, Span};
use crate::base::drivers;
use crate::formula::{Op, Term, Ty};
use crate::syntax::ast::{BinaryOp, Expr, UnaryOp};

impl Compiler<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOp, operand: &Expr, span: &Span) -> Compiled<Term> {
        if operator == UnaryOp::Not {
            let condition = self.condition(operand)?;
            return Ok(self.not(condition, span));
        }
        let term = self.scalar(operand)?;
        let op = match operator {
            UnaryOp::Negate if term.ty != Ty::Bool => Op::Negate,
            UnaryOp::Complement if term.ty.is_integer() => Op::Not,
            UnaryOp::Negate => return Err(undefined("-", term.ty, span)),
            _ => return Err(undefined("~", term.ty, span)),
        };
        Ok(self
            .apply(op, term.ty, &[term], span)?
            .with_hex(term.hex)
            .with_risk(term.at_risk && op == Op::Negate))
    }

    pub(super) fn chain(&mut self, first: &Expr, rest: &[(BinaryOp, Expr)], span: &Span) -> Compiled<Value> {
        if let Some((operator @ (BinaryOp::And | BinaryOp::Or), _)) = rest.first() {
            return self.logical(*operator == BinaryOp::And, first, rest, span).map(Value::from);
        }
        let (mut left, mut left_span) = (self.reference(first)?, first.span.clone());
        for (operator, operand) in rest {
            let right = self.reference(operand)?;
            let whole = Span::new(&span.source, first.span.range.start..operand.span.range.end);
            left = self.binary(*operator, (left, &left_span), (right, &operand.span), &whole)?;
            left_span = whole;
        }
        Ok(left)
    }

    fn logical(&mut self, all: bool, first: &Expr, rest: &[(BinaryOp, Expr)], span: &Span) -> Compiled<Term> {
        let mut result = self.condition(first)?;
        for (_, operand) in rest {
            let undecided = if all { result } else { self.not(result, span) };
            if undecided == Term::FALSE {
                break;
            }
            let next = self.only_if(undecided, span, |this| this.condition(operand))?;
            result = if all { self.and(result, next, span) } else { self.or(result, next, span) };
        }
        Ok(result)
    }

    fn binary(
        &mut self,
        operator: BinaryOp,
        left: (Value, &Span),
        right: (Value, &Span),
        span: &Span,
    ) -> Compiled<Value> {
        use BinaryOp::*;
        match (operator, &left.0, &right.0) {
            (Eq | Ne, Value::Text(_), Value::Text(_)) | (Eq | Ne, Value::Type(_), Value::Type(_)) => {
                self.check_driver_name(&left.0, &right)?;
                self.check_driver_name(&right.0, &left)?;
                return Ok(Term::bool((left.0 == right.0) == (operator == Eq)).into());
            }
            (Add, Value::Text(a), Value::Text(b)) => return joined(a, b, span),
            (Shl | Shr, ..) => {
                let (value, count) = (self.term(left.0, left.1)?, self.term(right.0, right.1)?);
                if !value.ty.is_integer() {
                    return Err(undefined(operator.symbol(), value.ty, span));
                }
                let count = self.as_int(count, right.1)?;
                let op = if operator == Shl { Op::Shl } else { Op::Shr };
                return self.apply(op, value.ty, &[value, count], span).map(Value::from);
            }
            _ => {}
        }
        let mut operands =
            self.unify(vec![left, right], matches!(operator, Div | Rem | Lt | Le | Gt | Ge))?;
        let ty = operands[0].ty;
        let (numeric, bitwise) = (ty != Ty::Bool, ty.float().is_none());
        let (op, result) = match operator {
            Add if numeric => (Op::Add, ty),
            Sub if numeric => (Op::Sub, ty),
            Mul if numeric => (Op::Mul, ty),
            Div if numeric => (Op::Div, ty),
            Rem if numeric => (Op::Rem, ty),
            BitAnd if bitwise => (Op::And, ty),
            BitOr if bitwise => (Op::Or, ty),
            BitXor if bitwise => (Op::Xor, ty),
            Eq => (Op::Eq, Ty::Bool),
            Ne => (Op::Ne, Ty::Bool),
            Lt | Gt if numeric => (Op::Lt, Ty::Bool),
            Le | Ge if numeric => (Op::Le, Ty::Bool),
            _ => return Err(undefined(operator.symbol(), ty, span)),
        };
        if result == Ty::Bool && matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le) && operands[0] == operands[1]
        {
            self.refuse_self_comparison(operands[0], span)?;
        }
        if matches!(operator, Gt | Ge) {
            operands.reverse();
        }
        self.apply(op, result, &operands, span).map(Value::from)
    }

    /// Fails for a result, unless this may be just one of many rounds, as in `x[k] >= x[0]`.
    pub fn refuse_self_comparison(&self, term: Term, span: &Span) -> Compiled<()> {
        if self.reads.counter || !self.graph.node(term).is_some_and(|node| node.depends.results) {
            return Ok(());
        }
        let help = match term.ty.float() {
            Some(_) => "without `after`, a name means the value before the dispatch; `isnan` tests for a NaN",
            None => "without `after`, a name means the value before the dispatch",
        };
        Err(span.error("this compares a result with itself").with_help(help))
    }

    /// A branch that a constant condition rules out is not compiled, so it need not have a type.
    pub(super) fn conditional(
        &mut self,
        arms: &[(Expr, Expr)],
        otherwise: &Expr,
        span: &Span,
    ) -> Compiled<Value> {
        let mut conditions = Vec::new();
        let mut branches = Vec::new();
        self.scoped(|this| -> Compiled<()> {
            let mut last = otherwise;
            for (condition, branch) in arms {
                match this.condition(condition)? {
                    Term::FALSE => {}
                    Term::TRUE => {
                        last = branch;
                        break;
                    }
                    condition => {
                        branches
                            .push((this.only_if(condition, span, |this| this.branch(branch))?, &branch.span));
                        conditions.push(condition);
                        let missed = this.not(condition, span);
                        this.narrow(missed, span);
                    }
                }
            }
            let value = if conditions.is_empty() { this.reference(last) } else { this.branch(last) };
            branches.push((value?, &last.span));
            Ok(())
        })?;
        if conditions.is_empty() {
            return Ok(branches.remove(0).0);
        }
        let branches = self.share_type(branches)?;
        let as_term = |branch: &Value| if let Value::Term(term) = branch { Some(*term) } else { None };
        Ok(match branches.iter().map(as_term).collect::<Option<Vec<_>>>() {
            Some(terms) => self.first_true(&conditions, &terms, span).into(),
            None => {
                let numbers: Vec<_> = (0..branches.len() as u64).map(Term::int).collect();
                Value::Choice(self.first_true(&conditions, &numbers, span), branches.into())
            }
        })
    }

    fn branch(&mut self, branch: &Expr) -> Compiled<Value> {
        let value = self.reference(branch)?;
        match self.read(value, &branch.span)? {
            // Left open, a chain of `let`s would nest choices into a tree that doubles with each.
            Value::Choice(index, items)
                if items.iter().all(
                    |item| matches!((item, &items[0]), (Value::Term(a), Value::Term(b)) if a.ty == b.ty),
                ) =>
            {
                self.term(Value::Choice(index, items), &branch.span).map(Value::from)
            }
            value => Ok(value),
        }
    }

    /// The term of the first condition that holds, or else the last term.
    fn first_true(&mut self, conditions: &[Term], terms: &[Term], span: &Span) -> Term {
        let last = terms[conditions.len()];
        conditions
            .iter()
            .zip(terms)
            .rfold(last, |rest, (&condition, &term)| self.select(condition, term, rest, span))
    }

    /// Refuses to compare `driver` with a name that no driver has.
    fn check_driver_name(&self, one: &Value, (other, span): &(Value, &Span)) -> Compiled<()> {
        let is_driver = |text| Arc::ptr_eq(text, &self.scope.driver);
        match (one, other) {
            (Value::Text(driver), Value::Text(name)) if is_driver(driver) && !is_driver(name) => {
                let known = self.scope.declared_drivers.iter().map(String::as_str).chain([&**driver]);
                drivers::check_name(name, known).map_err(|error| error.at(span))
            }
            _ => Ok(()),
        }
    }
}

fn joined(a: &str, b: &str, span: &Span) -> Compiled<Value> {
    const LONGEST: usize = 1 << 20;
    if a.len() + b.len() > LONGEST {
        return Err(span.error(format!("this string exceeds the limit of {LONGEST} bytes")));
    }
    Ok(Value::Text([a, b].concat().into()))
}

fn undefined(symbol: &str, ty: Ty, span: &Span) -> Diagnostic {
    let help = match ty {
        Ty::Bool => "`u32(x)` gives 0 or 1, and `!` negates a bool",
        _ => "`bits(x)` gives a typed float's bits",
    };
    span.error(format!("`{symbol}` does not apply to {ty}")).with_help(help)
}
