//! Lists that are never written out: those whose length depends on the lane, converted arrays, and `sort`.
//!
//! Each is one item, as a formula of a counter. Indexing the list puts the index in the counter's place.

use std::sync::Arc;

use super::{Compiled, Compiler, Value};
use crate::base::diag::Span;
use crate::formula::{Fold, Kind, Op, Term, Ty};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct LazyList {
    pub length: Term,
    counter: Term,
    /// A term, or another lazy list.
    pub item: Value,
}

impl LazyList {
    /// The term of its scalars.
    pub(super) fn innermost(&self) -> &Value {
        if let Value::Lazy(inner) = &self.item { inner.innermost() } else { &self.item }
    }
}

impl Compiler<'_> {
    /// The list of `item(k)` for `k` in `0..length`. An item is a number or a lazy list.
    pub(super) fn lazy_list(
        &mut self,
        length: Term,
        span: &Span,
        item: impl FnOnce(&mut Self, Term) -> Compiled<Value>,
    ) -> Compiled<Value> {
        let (_, counter) = self.counter(Term::int(0), length, span);
        let entered = self.int(Op::Lt, Term::int(0), length, span)?;
        let item = self.scoped(|this| {
            this.context.steps.push(counter);
            this.only_if(entered, span, |this| match item(this, counter)? {
                list @ Value::Lazy(_) => Ok(list),
                other => this.term(other, span).map(Value::from),
            })
        })?;
        Ok(Value::Lazy(Arc::new(LazyList { length, counter, item })))
    }

    pub(super) fn lazy_item(&mut self, list: &LazyList, index: Term, span: &Span) -> Compiled<Value> {
        let longest = u64::try_from(self.graph.bounds(list.length).1.max(0)).unwrap_or(u64::MAX);
        let mut index = self.apply(Op::Index(longest), Ty::Int, &[index], span)?;
        if list.length.value().is_none() {
            let inside = self.int(Op::Lt, index, list.length, span)?;
            index = self.apply(
                Op::Require("index {} is outside the list"),
                Ty::Int,
                &[index, inside, index],
                span,
            )?;
        }
        let item = self.at_step(&list.item, list.counter, index);
        let Value::Term(term) = item else { return Ok(item) };
        // The index must be in range even where the item does not use it.
        let is_valid = self.int(Op::Le, Term::int(0), index, span)?;
        let uses_index = list.item != item;
        let term = if uses_index { term } else { self.select(is_valid, term, term, span) };
        self.folded(term, span).map(Value::from)
    }

    fn at_step(&mut self, item: &Value, counter: Term, index: Term) -> Value {
        match item {
            Value::Lazy(list) => Value::Lazy(Arc::new(LazyList {
                length: self.graph.at_step(list.length, counter, index),
                counter: list.counter,
                item: self.at_step(&list.item, counter, index),
            })),
            Value::Term(term) => self.graph.at_step(*term, counter, index).into(),
            other => other.clone(),
        }
    }

    /// `scalar` of a number, or of each number of a list or an array.
    pub(super) fn each_scalar(
        &mut self,
        value: Value,
        span: &Span,
        scalar: &dyn Fn(&mut Self, Value) -> Compiled<Term>,
    ) -> Compiled<Value> {
        if let Value::List(items) = &value {
            let items = items.iter().map(|item| self.each_scalar(item.clone(), span, scalar));
            return items.collect::<Compiled<_>>().map(Value::List);
        }
        match self.length(&value, span)? {
            Some(length) => self.lazy_list(length, span, |this, index| {
                let item = this.index(&value, index, span)?;
                this.each_scalar(item, span, scalar)
            }),
            None => {
                let value = self.read(value, span)?;
                scalar(self, value).map(Value::from)
            }
        }
    }

    /// The items of a reduction in rising order. `operands` are those of its node, but for the rank.
    pub(super) fn sorted(&mut self, counter: usize, operands: [Term; 5], span: &Span) -> Compiled<Value> {
        let [start, end, reached, keep, item] = operands;
        if operands.iter().any(|&term| self.graph.node(term).is_some_and(|node| node.depends.draws)) {
            let help = "draw into a buffer, and then sort that: `keys = sort(keys)`";
            return Err(span.error("each element would draw a list of its own to sort").with_help(help));
        }
        let length = if keep == Term::TRUE {
            self.steps_between(start, end, span)?
        } else {
            let count = Kind::Reduce { fold: Fold::Sum, counter };
            let count = self.graph.add(count, Ty::Int, &[start, end, reached, keep, Term::int(1)], span);
            self.folded(count, span)?
        };
        self.lazy_list(length, span, |this, rank| {
            let kind = Kind::Reduce { fold: Fold::Ranked, counter };
            Ok(this.graph.add(kind, item.ty, &[start, end, reached, keep, item, rank], span).into())
        })
    }
}
