//! How values come to share a type: an untyped value takes the type that it meets, and two types
//! never mix.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Compiled, Compiler, Purpose, Value};
use crate::base::diag::{Diagnostic, Span};
use crate::base::memory::POISON;
use crate::formula::meaning;
use crate::formula::{Kind, Memory, Op, Term, Ty};
use crate::num::ScalarType;

impl Compiler<'_> {
    /// The value as one number or `bool`.
    pub fn term(&mut self, value: Value, span: &Span) -> Compiled<Term> {
        let value = self.read(value, span)?;
        match self.type_of(&value, span)? {
            Some(ty) => self.meet(&value, ty, false, span),
            None if value == Value::Poison => {
                Err(span.error("`poison` meets no type here").with_help("name one, as in `u32(poison)`"))
            }
            None => Err(self.expected("a number", &value, span)),
        }
    }

    /// Reads the elements and registers that the value stands for, or chooses among.
    pub fn read(&mut self, value: Value, span: &Span) -> Compiled<Value> {
        match &value {
            Value::View(view) if value.is_unread() => self.load_element(view, span).map(Value::from),
            Value::Register(register) if value.is_unread() => {
                self.read_register(register, span).map(Value::from)
            }
            Value::Choice(index, items) => {
                self.map_choice(*index, items, span, |this, item| this.read(item.clone(), span))
            }
            Value::OneOf(items) => items
                .iter()
                .map(|item| self.read(item.clone(), span))
                .collect::<Compiled<_>>()
                .map(Value::OneOf),
            _ => Ok(value),
        }
    }

    /// Compiles something for each item of a choice, as reached only where that item is chosen.
    pub fn for_choice<T>(
        &mut self,
        index: Term,
        items: &[Value],
        span: &Span,
        mut each: impl FnMut(&mut Self, &Value) -> Compiled<T>,
    ) -> Compiled<Vec<T>> {
        self.spend(items.len() as u64, span)?;
        let results = (0..).zip(items).map(|(k, item)| match item {
            Value::Term(_) => each(self, item),
            _ => {
                let chosen = self.apply(Op::Eq, Ty::Bool, &[index, Term::constant(index.ty, k)], span)?;
                self.only_if(chosen, span, |this| each(this, item))
            }
        });
        results.collect()
    }

    pub fn map_choice(
        &mut self,
        index: Term,
        items: &[Value],
        span: &Span,
        each: impl FnMut(&mut Self, &Value) -> Compiled<Value>,
    ) -> Compiled<Value> {
        Ok(Value::Choice(index, self.for_choice(index, items, span, each)?.into()))
    }

    /// The type that the numbers in a read value share, if it has any.
    pub fn type_of(&self, value: &Value, span: &Span) -> Compiled<Option<Ty>> {
        match value {
            Value::Term(term) => Ok(Some(term.ty)),
            Value::Choice(_, items) | Value::OneOf(items) => {
                self.common_type(items.iter().map(|item| (item, span)))
            }
            _ => Ok(None),
        }
    }

    fn common_type<'v>(
        &self,
        values: impl Iterator<Item = (&'v Value, &'v Span)> + Clone,
    ) -> Compiled<Option<Ty>> {
        let mut common = None;
        let beside_others = values.clone().any(|(value, _)| match value {
            Value::Term(term) => term.ty != Ty::Bool,
            _ => false,
        });
        for (value, span) in values {
            let own = match value {
                Value::Term(term) if beside_others && self.is_scc(*term) => Some(Ty::Int),
                _ => self.type_of(value, span)?,
            };
            common = match (common, own) {
                (None, any) | (any, None) => any,
                (Some(a), Some(b)) => Some(join(a, b).ok_or_else(|| mixed(a, b, span))?),
            };
        }
        Ok(common)
    }

    /// `scc` is set with a `bool`, 0 or 1, so it is read as either.
    fn is_scc(&self, term: Term) -> bool {
        self.graph.node(term).is_some_and(|node| matches!(node.kind, Kind::Load { memory: Memory::Scc, .. }))
    }

    /// The operands in their common type. With `strict`, an `int` must be in that type's own range.
    pub(super) fn unify(&mut self, operands: Vec<(Value, &Span)>, strict: bool) -> Compiled<Vec<Term>> {
        let operands = self.read_all(operands)?;
        let ty = self.common_type(operands.iter().map(|(value, span)| (value, *span)))?;
        let meet = |(value, span): (Value, &Span)| match ty {
            Some(ty) => self.meet(&value, ty, strict, span),
            None => self.term(value, span),
        };
        operands.into_iter().map(meet).collect()
    }

    fn read_all<'s>(&mut self, values: Vec<(Value, &'s Span)>) -> Compiled<Vec<(Value, &'s Span)>> {
        values.into_iter().map(|(value, span)| Ok((self.read(value, span)?, span))).collect()
    }

    /// Gives the numbers among list items or branches one type, and leaves the rest as they are.
    pub(super) fn share_type(&mut self, items: Vec<(Value, &Span)>) -> Compiled<Vec<Value>> {
        // A list of places stays one, so that `for r in [v1, v2]` can set and check them.
        let has_number = items.iter().any(|(item, _)| matches!(item, Value::Term(_)));
        let items = if has_number { self.read_all(items)? } else { items };
        let ty = self.common_type(items.iter().map(|(value, span)| (value, *span)))?;
        items.into_iter().map(|(item, span)| self.retype(item, ty, span)).collect()
    }

    fn retype(&mut self, value: Value, ty: Option<Ty>, span: &Span) -> Compiled<Value> {
        let mut all = |items: &[Value]| -> Compiled<Arc<[Value]>> {
            items.iter().map(|item| self.retype(item.clone(), ty, span)).collect()
        };
        match (&value, ty) {
            (Value::Choice(index, items), Some(_)) => Ok(Value::Choice(*index, all(items)?)),
            (Value::OneOf(items), Some(_)) => Ok(Value::OneOf(all(items)?)),
            (Value::Term(_), Some(ty)) | (Value::Poison, Some(ty @ Ty::Typed(_))) => {
                self.meet(&value, ty, false, span).map(Value::from)
            }
            _ => Ok(value),
        }
    }

    /// The value as it is when it meets `ty`.
    pub fn meet(&mut self, value: &Value, ty: Ty, strict: bool, span: &Span) -> Compiled<Term> {
        let term = match (value, ty) {
            (Value::Term(term), _) => *term,
            (Value::Poison, Ty::Typed(scalar)) => return Ok(self.poison(scalar, span)),
            (Value::Poison, _) => return self.term(Value::Poison, span),
            (Value::Choice(index, items), _) => {
                let items =
                    self.for_choice(*index, items, span, |this, item| this.meet(item, ty, strict, span))?;
                return Ok(self.pick(*index, &items, span));
            }
            _ if value.is_unread() => self.term(value.clone(), span)?,
            _ => return Err(self.expected("a number", value, span)),
        };
        match (term.ty, ty) {
            (own, _) if own == ty => Ok(term),
            (Ty::Int, _) if term.hex && ty.float().is_some() => {
                let float = ty.typed().unwrap_or(ScalarType::F32);
                let help =
                    format!("write `bitcast({float}, x)` for these bits, or `{float}(x)` for this value");
                Err(span.error(format!("a hex integer does not become {ty} by itself")).with_help(help))
            }
            (Ty::Int, Ty::Typed(scalar)) if !scalar.is_float() => {
                let fit = Op::Fit { ty: scalar, strict };
                if let Some(Err(problem)) =
                    term.value().map(|value| meaning::apply(fit, Ty::Int, Ty::Int, &[value]))
                {
                    return Err(span
                        .error(problem.explain(Some(fit)))
                        .with_help(format!("`{ty}(x)` wraps it")));
                }
                let fitted = self.apply(fit, Ty::Int, &[term], span)?;
                self.apply(Op::Convert, ty, &[fitted], span)
            }
            (Ty::Int | Ty::Real, _) if ty.float().is_some() => {
                self.check_literals_fit(term, ty, span)?;
                self.apply(Op::Convert, ty, &[term], span)
            }
            (Ty::Bool, _) if self.is_scc(term) => self.apply(Op::Convert, ty, &[term], span),
            (own, Ty::Bool) => Err(span.error(format!("expected a bool, found a value of type {own}"))),
            (own, _) => Err(span
                .error(format!("expected {ty}, found a value of type {own}"))
                .with_help(format!("`{ty}(x)` converts by value; `bitcast({ty}, x)` keeps the bits"))),
        }
    }

    fn poison(&mut self, scalar: ScalarType, span: &Span) -> Term {
        self.reads.poison = true;
        match self.purpose {
            Purpose::Constant => Term::constant(Ty::Typed(scalar), scalar.read(&[POISON; 8])),
            _ => self.graph.add(Kind::Poison, Ty::Typed(scalar), &[], span),
        }
    }

    /// Refuses a literal, also in a branch of the term, that would become an infinity or a zero.
    fn check_literals_fit(&self, term: Term, ty: Ty, span: &Span) -> Compiled<()> {
        let (mut pending, mut seen) = (vec![term], HashSet::new());
        while let Some(term) = pending.pop() {
            let pick = self.graph.node(term).filter(|node| node.kind == Kind::Apply(Op::Pick));
            pending.extend(pick.filter(|_| seen.insert(term)).iter().flat_map(|node| &node.operands[1..]));
            let (Some(value), Some(float), true) = (term.value(), ty.float(), term.at_risk) else { continue };
            let bits = meaning::apply(Op::Convert, ty, term.ty, &[value]).unwrap_or(0) as u64;
            let (problem, meant) = match float.magnitude(bits) {
                0 => ("too small for", "0.0"),
                _ if !float.is_finite(bits) => ("beyond the range of", "inf"),
                _ => continue,
            };
            let help = format!("write `{meant}` if that is meant; `{ty}(x)` rounds whatever it is given");
            return Err(span.error(format!("{} is {problem} {ty}", term.ty.show(value))).with_help(help));
        }
        Ok(())
    }

    pub fn as_int(&mut self, term: Term, span: &Span) -> Compiled<Term> {
        if !term.ty.is_integer() && !self.is_scc(term) {
            return Err(self.expected("an integer", &term.into(), span));
        }
        self.apply(Op::Convert, Ty::Int, &[term], span)
    }
}

fn join(a: Ty, b: Ty) -> Option<Ty> {
    let takes = |untyped: Ty, other: Ty| match untyped {
        Ty::Int => other != Ty::Bool,
        Ty::Real => other.float().is_some(),
        _ => untyped == other,
    };
    if takes(a, b) { Some(b) } else { takes(b, a).then_some(a) }
}

fn mixed(a: Ty, b: Ty, span: &Span) -> Diagnostic {
    let target = a.typed().or(b.typed()).unwrap_or(ScalarType::U32);
    span.error(format!("{a} and {b} do not mix"))
        .with_help(format!("convert one of them, as in `{target}(x)`"))
}
