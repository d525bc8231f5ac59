//! Formulas over a range: reductions, comprehensions, and what the lanes of a wave compute together.

use super::{Compiled, Compiler, SizeSet, Value};
use crate::base::diag::{Span, suggest};
use crate::formula::eval::{NoInputs, Plan};
use crate::formula::{Domain, Fold, Function, Kind, Op, Term, Ty};
use crate::syntax::ast::{Expr, Generator, Sequence};

pub const REDUCTIONS: [&str; 7] = ["sum", "min", "max", "all", "some", "count", "sort"];

pub const LONGEST_LIST: u64 = 1 << 20;

/// The steps of a range, and the list that they index if it is one.
struct Steps {
    start: Term,
    end: Term,
    list: Option<Value>,
}

impl Compiler<'_> {
    pub(super) fn reduction(&mut self, callee: &Expr, generator: &Generator, span: &Span) -> Compiled<Value> {
        let Some(name) = callee.as_name().filter(|name| REDUCTIONS.contains(name)) else {
            let message = format!("only {} take `for`", REDUCTIONS.join(", "));
            return Err(callee.span.error(message).with_suggestion(suggest(callee.span.text(), REDUCTIONS)));
        };
        let otherwise = generator.otherwise.as_ref();
        if !matches!(name, "min" | "max") {
            refuse_else(generator)?;
        }
        let steps = self.steps(&generator.over)?;
        self.wanted_constant = false;
        let looped = self.reduce(name, [steps.start, steps.end], otherwise, span, |this, counter| {
            let (keep, item) = this.step(generator, &steps, counter)?;
            Ok((keep, this.only_if(keep, span, |this| this.term(item, &generator.item.span))?))
        });
        if looped.is_err() && self.wanted_constant && steps.start.value().and(steps.end.value()).is_some() {
            // As in `sum(v[8 + c] for c in 0..4)`: the index is needed as a constant.
            let list = self.listed(generator, span)?;
            return self.reduce_list(name, &list, otherwise, span);
        }
        looped
    }

    pub(super) fn reduce_list(
        &mut self,
        name: &str,
        list: &Value,
        otherwise: Option<&Expr>,
        span: &Span,
    ) -> Compiled<Value> {
        let length = self
            .length(list, span)?
            .ok_or_else(|| self.expected("a list, or `f for j in a..b`", list, span))?;
        self.reduce(name, [Term::int(0), length], otherwise, span, |this, counter| {
            if *list == Value::List([].into()) {
                return Ok((
                    Term::FALSE,
                    if matches!(name, "sum" | "min" | "max" | "sort") { Term::int(0) } else { Term::FALSE },
                ));
            }
            let item = this.index(list, counter, span)?;
            Ok((Term::TRUE, this.term(item, span)?))
        })
    }

    fn reduce(
        &mut self,
        name: &str,
        [start, end]: [Term; 2],
        otherwise: Option<&Expr>,
        span: &Span,
        body: impl FnOnce(&mut Self, Term) -> Compiled<(Term, Term)>,
    ) -> Compiled<Value> {
        let fold = match name {
            "min" => Fold::Min,
            "max" => Fold::Max,
            "all" => Fold::All,
            "some" => Fold::Some,
            _ => Fold::Sum,
        };
        let (counter, index) = self.counter(start, end, span);
        let entered = self.int(Op::Lt, start, end, span)?;
        let (keep, mut item) = self.scoped(|this| {
            this.context.steps.push(index);
            this.only_if(entered, span, |this| body(this, index))
        })?;
        match (matches!(name, "all" | "some" | "count"), item.ty == Ty::Bool) {
            (true, false) => return Err(span.error(format!("`{name}` takes conditions, not {}", item.ty))),
            (false, true) => {
                return Err(span
                    .error(format!("`{name}` takes numbers"))
                    .with_help("`count` counts conditions"));
            }
            _ if name == "count" => item = self.apply(Op::Convert, Ty::Int, &[item], span)?,
            _ => {}
        }
        let reached = self.reached_by(counter, [start, end, keep, item]);
        if name == "sort" {
            return self.sorted(counter, [start, end, reached, keep, item], span);
        }
        let reduced = |this: &mut Self, fold: Fold, item: Term| {
            let operands = [start, end, reached, keep, item];
            let total = this.graph.add(Kind::Reduce { fold, counter }, item.ty, &operands, span);
            this.folded(total, span)
        };
        let Some(otherwise) = otherwise else { return reduced(self, fold, item).map(Value::from) };
        let has_items = if keep == Term::TRUE { entered } else { reduced(self, Fold::Some, Term::TRUE)? };
        let total = self.only_if(has_items, span, |this| reduced(this, fold, item))?;
        let is_empty = self.not(has_items, span);
        let default = self.only_if(is_empty, span, |this| this.reference(otherwise))?;
        let terms = self.unify(vec![(total.into(), span), (default, &otherwise.span)], false)?;
        Ok(self.select(has_items, terms[0], terms[1], span).into())
    }

    /// Where a reduction of these terms must take its steps. Elsewhere they are skipped: under
    /// `where r < 16`, a product computes 16 rows, and bounds that nothing reaches may be far apart.
    fn reached_by(&mut self, counter: usize, terms: [Term; 4]) -> Term {
        if terms[..2].iter().any(|bound| bound.value().is_none()) {
            return self.reached();
        }
        let own = self.graph.dependencies(Kind::Reduce { fold: Fold::Sum, counter }, &terms);
        if !own.position && !own.memory && own.counters.is_empty() {
            return Term::TRUE;
        }
        // A condition on an index that the range does not use would have it run for each value of that.
        let is_shared = |guard: &Term| {
            self.graph.node(*guard).map(|node| &node.depends).is_none_or(|guard| {
                (own.position || !guard.position) && guard.counters.iter().all(|it| own.counters.contains(it))
            })
        };
        let guard = self.guards(self.context.reached).find(is_shared).unwrap_or(Term::TRUE);
        self.counts.uses_of_reached += u64::from(guard != Term::TRUE);
        guard
    }

    pub(super) fn counter(&mut self, start: Term, end: Term, span: &Span) -> (usize, Term) {
        self.counts.reductions += 1;
        let bounds = (self.graph.bounds(start).0, self.graph.bounds(end).1.saturating_sub(1));
        (self.counts.reductions, self.graph.add_index(Kind::Counter(self.counts.reductions), bounds, span))
    }

    /// The term as a constant, if it depends on nothing.
    pub(super) fn folded(&mut self, term: Term, span: &Span) -> Compiled<Term> {
        let Some(depends) = self.graph.node(term).map(|node| &node.depends) else { return Ok(term) };
        if depends.position || depends.memory || depends.poison || !depends.counters.is_empty() {
            return Ok(term);
        }
        let mut value = 0;
        let evaluated = Plan::new(&self.graph, &Domain::default(), &[term], &NoInputs, self.deadline)?.visit(
            0..1,
            |chunk| {
                value = chunk.checked(0, None)?.get(0);
                Ok(())
            },
        );
        match evaluated {
            Ok(()) => Ok(Term::constant(term.ty, value)),
            Err(error) if self.reached() == Term::TRUE => Err(error.at(span)),
            Err(_) => Ok(term),
        }
    }

    fn steps(&mut self, over: &Sequence) -> Compiled<Steps> {
        match over {
            Sequence::Range(start, end) => {
                Ok(Steps { start: self.integer(start)?, end: self.integer(end)?, list: None })
            }
            Sequence::Items(items) => {
                let list = self.reference(items)?;
                let end = self.length(&list, &items.span)?;
                let end = end.ok_or_else(|| self.expected("a list or a range", &list, &items.span))?;
                Ok(Steps { start: Term::int(0), end, list: Some(list) })
            }
        }
    }

    /// Whether the generator keeps its item at an index, and that item.
    fn step(&mut self, generator: &Generator, steps: &Steps, index: Term) -> Compiled<(Term, Value)> {
        let span = &generator.item.span;
        self.scoped(|this| {
            let value = steps.list.as_ref().map_or(Ok(index.into()), |list| this.index(list, index, span))?;
            this.bind_index(&generator.name, value)?;
            let keep = generator.filter.as_ref().map_or(Ok(Term::TRUE), |filter| this.condition(filter))?;
            if keep == Term::FALSE && index.value().is_some() {
                return Ok((keep, Value::Poison));
            }
            Ok((keep, this.only_if(keep, span, |this| this.reference(&generator.item))?))
        })
    }

    pub(super) fn comprehension(&mut self, generator: &Generator, span: &Span) -> Compiled<Value> {
        refuse_else(generator)?;
        self.listed(generator, span)
    }

    fn listed(&mut self, generator: &Generator, span: &Span) -> Compiled<Value> {
        let (steps, range) = (self.steps(&generator.over)?, generator.over.span());
        let Some(count) = self.graph.distance(steps.start, steps.end) else {
            return self.varying_comprehension(generator, &steps, &range);
        };
        self.written_out(generator, &steps, count, span)
    }

    /// A list whose length depends on the lane or the like.
    fn varying_comprehension(
        &mut self,
        generator: &Generator,
        steps: &Steps,
        span: &Span,
    ) -> Compiled<Value> {
        const MOST_WRITTEN_OUT: i128 = 1 << 12;
        let length = self.steps_between(steps.start, steps.end, span)?;
        if generator.filter.is_none() {
            let lazy = self.lazy_list(length, span, |this, k| {
                let index = this.int(Op::Add, steps.start, k, span)?;
                Ok(this.step(generator, steps, index)?.1)
            });
            if lazy.is_ok() || self.graph.bounds(length).1 > MOST_WRITTEN_OUT {
                return lazy;
            }
        }
        match self.graph.bounds(length).1 {
            longest @ ..=MOST_WRITTEN_OUT => self.written_out(generator, steps, longest, span),
            _ => Err(span
                .error(format!(
                    "with an `if`, a list whose bounds vary may have at most {MOST_WRITTEN_OUT} steps"
                ))
                .with_help("bound it, as in `0..min(n[0], 64)`")),
        }
    }

    /// How many steps `start..end` has.
    pub(super) fn steps_between(&mut self, start: Term, end: Term, span: &Span) -> Compiled<Term> {
        let distance = match self.graph.distance(start, end) {
            Some(distance) => Term::int(distance),
            None => self.int(Op::Sub, end, start, span)?,
        };
        self.int(Op::Function(Function::Max), distance, 0, span)
    }

    /// The first `count` items, of which those past a varying end are not kept.
    fn written_out(
        &mut self,
        generator: &Generator,
        steps: &Steps,
        count: i128,
        span: &Span,
    ) -> Compiled<Value> {
        let end_varies = self.graph.distance(steps.start, steps.end).is_none();
        let mut items = Vec::new();
        let mut kept = Vec::new();
        for k in 0..self.list_length(count, span)? {
            let index = self.int(Op::Add, steps.start, k, span)?;
            let inside = if end_varies { self.int(Op::Lt, index, steps.end, span)? } else { Term::TRUE };
            let (keep, item) = self.only_if(inside, span, |this| this.step(generator, steps, index))?;
            let keep = if keep == Term::FALSE { keep } else { self.and(inside, keep, span) };
            if keep != Term::FALSE {
                items.push((item, &generator.item.span));
                kept.push(keep);
            }
        }
        let items = self.share_type(items)?.into();
        Ok(if kept.iter().all(|&keep| keep == Term::TRUE) {
            Value::List(items)
        } else {
            Value::Filtered(items, kept.into())
        })
    }

    pub(super) fn list_length(&mut self, count: i128, span: &Span) -> Compiled<u64> {
        if count > LONGEST_LIST.into() {
            let help = "a formula of `i` fills an array of any length";
            return Err(span
                .error(format!("this list exceeds the limit of {LONGEST_LIST} items"))
                .with_help(help));
        }
        self.spend(count.max(0) as u64, span)?;
        Ok(count.max(0) as u64)
    }

    pub(super) fn ballot(&mut self, condition: &Expr, span: &Span) -> Compiled<Term> {
        let ty = match self.read_sizes(SizeSet::WAVE).wave {
            ..=32 => Ty::U32,
            33..=64 => Ty::U64,
            wave => return Err(span.error(format!("`ballot` has 64 bits, and the wave has {wave} lanes"))),
        };
        // Every lane of the wave votes, whichever of them reach the ballot.
        let vote = self.scoped(|this| {
            this.context.reached = Term::TRUE;
            this.condition(condition)
        })?;
        let lane = self.lane(span);
        let (wave, position) = self.wave_of(lane, span)?;
        let bit = self.apply(Op::Shl, ty, &[Term::constant(ty, 1), position], span)?;
        self.over_wave(Fold::Sum, wave, [vote, bit], true, span)
    }

    /// Folds an item over the launched lanes of a wave that keep it. In a vote, each lane draws.
    pub fn over_wave(
        &mut self,
        fold: Fold,
        wave: Term,
        keep_and_item: [Term; 2],
        is_vote: bool,
        span: &Span,
    ) -> Compiled<Term> {
        let grid = self.read_sizes(SizeSet::WAVE | SizeSet::THREADS | SizeSet::GROUPS);
        let (threads, waves) = (grid.lanes_per_group() as u64, grid.waves_per_group() as u64);
        let group = self.int(Op::Div, wave, waves, span)?;
        let group_start = self.int(Op::Mul, group, threads, span)?;
        let in_group = self.int(Op::Rem, wave, waves, span)?;
        let first_tid = self.int(Op::Mul, in_group, u64::from(grid.wave), span)?;
        let end_tid = self.int(Op::Add, first_tid, u64::from(grid.wave), span)?;
        let end_tid = self.int(Op::Function(Function::Min), end_tid, threads, span)?;
        let (start, end) = (
            self.int(Op::Add, group_start, first_tid, span)?,
            self.int(Op::Add, group_start, end_tid, span)?,
        );

        let (counter, lane) = self.counter(Term::int(0), Term::int(grid.lanes() as u64), span);
        // An argument of a `let` was compiled for the lanes that reach its call, yet all of them vote.
        let assumed: Vec<Term> = self.guards(self.context.reached).filter(|_| is_vote).collect();
        let [keep, item] = keep_and_item.map(|term| self.graph.in_lane(term, lane, &assumed, is_vote));
        Ok(self.graph.add(
            Kind::Reduce { fold, counter },
            item.ty,
            &[start, end, Term::TRUE, keep, item],
            span,
        ))
    }
}

fn refuse_else(generator: &Generator) -> Compiled<()> {
    generator.otherwise.as_ref().map_or(Ok(()), |own| Err(own.span.error("only `min` and `max` take `else`")))
}
