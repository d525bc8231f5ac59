//! Adds operations to the graph, folding what is constant or needless.

use super::{Compiled, Compiler, SizeSet};
use crate::base::diag::Span;
use crate::formula::{Axis, Kind, Op, Term, Ty, meaning};

impl Compiler<'_> {
    /// Adds an operation, or folds it. An error in a constant waits if the formula may not reach it.
    pub fn apply(&mut self, op: Op, ty: Ty, operands: &[Term], span: &Span) -> Compiled<Term> {
        if let Some(values) = operands.iter().map(|operand| operand.value()).collect::<Option<Vec<_>>>() {
            match meaning::apply(op, ty, operands[0].ty, &values) {
                Ok(value) => return Ok(Term::constant(ty, value)),
                Err(problem) if self.reached() == Term::TRUE => {
                    return Err(span.error(problem.explain(Some(op))));
                }
                Err(_) => {}
            }
        }
        Ok(self
            .simplified(op, ty, operands, span)
            .unwrap_or_else(|| self.graph.add(Kind::Apply(op), ty, operands, span)))
    }

    /// The index arithmetic that need not be done, or can be done more cheaply.
    fn simplified(&mut self, op: Op, ty: Ty, operands: &[Term], span: &Span) -> Option<Term> {
        let (a, b) = (operands[0].with_hex(false), operands.get(1).and_then(|b| b.value()));
        let (low, high) = self.graph.bounds(a);
        let natural = ty == Ty::Int && low >= 0;
        let power = b.filter(|&b| natural && b > 0 && b.count_ones() == 1);
        let mut with = |op: Op, b: i128| self.graph.add(Kind::Apply(op), ty, &[a, Term::int(b)], span);
        match (op, b) {
            (Op::Convert | Op::Bitcast, _) if a.ty == ty => Some(a),
            (Op::Index(_) | Op::Fit { .. }, _) => {
                op.allowed().filter(|own| own.0 <= low && high <= own.1).map(|_| a)
            }
            (Op::Require(_), Some(1)) => Some(a),
            (Op::Add | Op::Sub, Some(0)) | (Op::Mul | Op::Div, Some(1)) if ty == Ty::Int => Some(a),
            (Op::Add, _) if a == Term::int(0) => Some(operands[1]),
            (Op::Rem, Some(divisor)) if natural && high < divisor => Some(a),
            (Op::Rem, _) => power.map(|power| with(Op::And, power - 1)),
            (Op::Div, _) => power.map(|power| with(Op::Shr, power.trailing_zeros().into())),
            _ => None,
        }
    }

    /// An operation on two `int`s.
    pub fn int(&mut self, op: Op, a: Term, b: impl Into<TermOrNumber>, span: &Span) -> Compiled<Term> {
        let ty = if matches!(op, Op::Eq | Op::Ne | Op::Lt | Op::Le) { Ty::Bool } else { Ty::Int };
        self.apply(op, ty, &[a, b.into().0], span)
    }

    /// `condition ? yes : no`, of one type.
    pub fn select(&mut self, condition: Term, yes: Term, no: Term, span: &Span) -> Term {
        self.pick(condition, &[no, yes], span)
    }

    pub fn and(&mut self, a: Term, b: Term, span: &Span) -> Term {
        if b == Term::TRUE { a } else { self.select(a, b, Term::FALSE, span) }
    }

    /// As `and`, but either condition guards the other.
    pub fn both(&mut self, a: Term, b: Term, span: &Span) -> Term {
        match (a, b) {
            (Term::TRUE, other) | (other, Term::TRUE) => other,
            (Term::FALSE, _) | (_, Term::FALSE) => Term::FALSE,
            _ => self.graph.add(Kind::Apply(Op::Both), Ty::Bool, &[a, b], span),
        }
    }

    pub fn or(&mut self, a: Term, b: Term, span: &Span) -> Term {
        self.select(a, Term::TRUE, b, span)
    }

    pub fn not(&mut self, a: Term, span: &Span) -> Term {
        a.value().map_or_else(
            || self.graph.add(Kind::Apply(Op::Not), Ty::Bool, &[a], span),
            |a| Term::bool(a == 0),
        )
    }

    /// The item at an index that is known to be in range. The items have one type.
    pub fn pick(&mut self, index: Term, items: &[Term], span: &Span) -> Term {
        if let Some(index) = index.value() {
            return items[index as usize];
        }
        let picked = self.graph.add(Kind::Apply(Op::Pick), items[0].ty, &[&[index], items].concat(), span);
        picked.with_hex(items.iter().any(|item| item.hex))
    }

    /// Compiles what is evaluated only where `condition` holds.
    pub fn only_if<T>(&mut self, condition: Term, span: &Span, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.reached;
        self.narrow(condition, span);
        let result = body(self);
        self.context.reached = outer;
        result
    }

    /// From here on, the formula is evaluated only where `condition` holds too.
    pub(super) fn narrow(&mut self, condition: Term, span: &Span) {
        self.context.reached = match (self.context.reached, condition) {
            (outer, Term::TRUE) => outer,
            (Term::FALSE, _) | (_, Term::FALSE) => Term::FALSE,
            (outer, _) => self.graph.add(Kind::Apply(Op::Both), Ty::Bool, &[outer, condition], span),
        };
    }

    /// A value of `reached` and those that it was narrowed from, out to `true`.
    pub(super) fn guards(&self, reached: Term) -> impl Iterator<Item = Term> {
        std::iter::successors(Some(reached), |&guard| {
            (guard != Term::TRUE).then(|| self.graph.node(guard).map_or(Term::TRUE, |node| node.operands[0]))
        })
    }

    pub(super) fn reached(&mut self) -> Term {
        self.counts.uses_of_reached += 1;
        self.context.reached
    }

    pub fn axis(&mut self, axis: &Axis, span: &Span) -> Term {
        self.graph.add_index(Kind::Axis(axis.id), (0, i128::from(axis.extent) - 1), span)
    }

    pub fn lane_axis(&mut self) -> Axis {
        let grid = self.read_sizes(SizeSet::THREADS | SizeSet::GROUPS);
        Axis { id: Axis::LANE, name: "lane".into(), extent: grid.lanes() as u64 }
    }

    pub fn lane(&mut self, span: &Span) -> Term {
        let axis = self.lane_axis();
        self.axis(&axis, span)
    }
}

/// A term, or a plain number that stands for one.
pub struct TermOrNumber(Term);

impl From<Term> for TermOrNumber {
    fn from(term: Term) -> TermOrNumber {
        TermOrNumber(term)
    }
}

impl From<u64> for TermOrNumber {
    fn from(value: u64) -> TermOrNumber {
        TermOrNumber(Term::int(value))
    }
}
