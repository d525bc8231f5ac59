//! `random`. A draw is a hash of the statement's key, the draw's place in the formula, the element
//! and the enclosing ranges' indices, so it depends on no order of evaluation.

use super::{Compiled, Compiler, Purpose};
use crate::base::diag::Span;
use crate::base::mix::mix;
use crate::formula::{Function, Kind, Op, Term, Ty};
use crate::num::ScalarType;
use crate::syntax::ast::Expr;

impl Compiler<'_> {
    pub(super) fn random(&mut self, scalar: ScalarType, range: &[Expr], span: &Span) -> Compiled<Term> {
        let (ty, draw) = (Ty::Typed(scalar), self.draw(span)?);
        let [low, high] = range else {
            let bits = self.apply(Op::Convert, Ty::Typed(scalar.unsigned()), &[draw], span)?;
            return self.apply(Op::Bitcast, ty, &[bits], span);
        };
        let (low, high) = (self.bound_of(scalar, low)?, self.bound_of(scalar, high)?);
        let ordered = self.apply(Op::Lt, Ty::Bool, &[low, high], span)?;
        let low = self.apply(Op::Require("`random` needs `lo < hi`"), low.ty, &[low, ordered, low], span)?;
        self.apply(Op::Between, ty, &[draw, low, high], span)
    }

    /// The transform of Box and Muller, in f64, and then rounded once.
    pub(super) fn normal(&mut self, scalar: ScalarType, shape: &[Expr], span: &Span) -> Compiled<Term> {
        if !scalar.is_float() {
            let help = format!("convert a float, as in `{scalar}(round_even(normal(f32, 100, 10)))`");
            return Err(span.error(format!("`normal` draws floats, not {scalar}")).with_help(help));
        }
        let mut fraction = || {
            let draw = self.draw(span)?;
            self.apply(Op::Between, Ty::Real, &[draw, Term::real(0.0), Term::real(1.0)], span)
        };
        let (u, v) = (fraction()?, fraction()?);
        let mut real = |op: Op, operands: &[Term]| self.apply(op, Ty::Real, operands, span);
        let above_zero = real(Op::Sub, &[Term::real(1.0), u])?;
        let logarithm = real(Op::Function(Function::Log), &[above_zero])?;
        let square = real(Op::Mul, &[logarithm, Term::real(-2.0)])?;
        let radius = real(Op::Function(Function::Sqrt), &[square])?;
        let angle = real(Op::Mul, &[v, Term::real(std::f64::consts::TAU)])?;
        let cosine = real(Op::Function(Function::Cos), &[angle])?;
        let mut drawn = real(Op::Mul, &[radius, cosine])?;
        if let [mean, deviation] = shape {
            for (op, formula) in [(Op::Mul, deviation), (Op::Add, mean)] {
                let term = self.scalar(formula)?;
                let term = self.apply(Op::Convert, Ty::Real, &[term], span)?;
                drawn = self.apply(op, Ty::Real, &[drawn, term], span)?;
            }
        }
        self.apply(Op::Convert, Ty::Typed(scalar), &[drawn], span)
    }

    /// Looks at a formula without using up its draws.
    pub fn aside<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let draws = self.counts.draws;
        let result = self.scoped(body);
        self.counts.draws = draws;
        result
    }

    fn draw(&mut self, span: &Span) -> Compiled<Term> {
        let Purpose::Setup(key) = self.purpose else {
            let help = "draw into a buffer or register, and use that here";
            return Err(span.error("`random` is allowed in setup only, and so is `normal`").with_help(help));
        };
        self.reads.device |= self.scope.seed_from_device;
        self.counts.draws += 1;
        let mut state = Term::constant(Ty::U64, mix(key, self.counts.draws).into());
        let position = self.graph.add(Kind::Position, Ty::Int, &[], span);
        for coordinate in [vec![position], self.context.steps.clone()].concat() {
            state = self.apply(Op::Mix, Ty::U64, &[state, coordinate], span)?;
        }
        Ok(state)
    }

    /// A float bound in its type; an integer bound as an `int`, since `hi` may be one past `T.max`.
    fn bound_of(&mut self, scalar: ScalarType, bound: &Expr) -> Compiled<Term> {
        let (span, mut term) = (&bound.span, self.scalar(bound)?);
        if scalar.is_float() || term.ty != Ty::Int {
            term = self.meet(&term.into(), Ty::Typed(scalar), true, span)?;
        }
        let (valid, message) = if scalar.is_float() {
            (
                self.apply(Op::Function(Function::IsFinite), Ty::Bool, &[term], span)?,
                "a bound of `random` must be finite in its type",
            )
        } else {
            term = self.as_int(term, span)?;
            let (min, max) = scalar.range();
            let above = self.int(Op::Le, Term::int(min), term, span)?;
            let below = self.int(Op::Le, term, Term::int(max + 1), span)?;
            (self.and(above, below, span), "the bound {} of `random` is outside its type")
        };
        self.apply(Op::Require(message), term.ty, &[term, valid, term], span)
    }
}
