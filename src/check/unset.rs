//! Finds where a formula uses a value that nothing has set or written.
//!
//! Such a value holds the poison, and the poison satisfies many a check: it is below 5 as an `i32`,
//! and equal to any other unwritten result. So the formula is evaluated once more, with each load of
//! such a value as a fault. Like any fault, that counts only in the branches that an element takes.

use std::ops::Range;
use std::time::Instant;

use super::explain::{self, Failure};
use super::state::State;
use super::{Difference, LaneMap};
use crate::base::diag::Diagnostic;
use crate::case::{Case, Check, Formulas, Store};
use crate::formula::eval::{Inputs, Plan, Unset, UnsetUse};
use crate::formula::{Domain, Memory, Term};

/// The states around one step of a case. Around an assignment, both are the one before it.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub before: &'a State,
    pub after: &'a State,
}

impl Moment<'_> {
    pub fn state(&self, after: bool) -> &State {
        if after { self.after } else { self.before }
    }
}

/// The values that hold the poison in a run of the case, and in each of its replays the poison of that.
pub struct StillPoison<'a> {
    pub case: &'a Case,
    pub run: Moment<'a>,
    pub replays: &'a [Moment<'a>],
    /// It is about results, and not about inputs.
    pub of_results: bool,
}

impl Unset for StillPoison<'_> {
    fn may_be(&self, memory: Memory, after: bool) -> bool {
        let smallest = match memory {
            Memory::Buffer(index) => self.case.buffers[index].ty.granule(),
            _ => 2,
        };
        after == self.of_results
            && self.run.state(after).unset(memory).is_some_and(|own| own.has_a_value_of(smallest))
    }

    fn is(&self, memory: Memory, after: bool, bits: Range<u64>) -> bool {
        let bytes = bits.start as usize / 8..bits.end.div_ceil(8) as usize;
        let in_run =
            |run: &Moment| run.state(after).unset(memory).is_some_and(|own| own.has_all(bytes.clone()));
        in_run(&self.run) && self.replays.iter().all(in_run)
    }
}

/// Evaluates formulas to see what they use.
pub struct UseFinder<'a> {
    pub run: Moment<'a>,
    pub unset: &'a dyn Unset,
    pub deadline: Instant,
}

impl Inputs for UseFinder<'_> {
    fn bytes(&self, memory: Memory, after: bool) -> &[u8] {
        self.run.state(after).get(memory)
    }

    fn unset(&self) -> Option<&dyn Unset> {
        Some(self.unset)
    }
}

impl UseFinder<'_> {
    pub fn in_check(&self, check: &Check) -> Result<Option<UnsetUse>, Diagnostic> {
        let graph = &check.formulas.graph;
        for comparison in &check.comparisons {
            // The verdict needs the whole reference again, which is spared if only the place is in doubt.
            let doubted = |term| {
                graph.loads(&[term]).filter(|&(memory, after)| self.unset.may_be(memory, after)).count()
            };
            let needs_verdict = doubted(comparison.holds) > doubted(comparison.actual);
            let used = [comparison.actual, if needs_verdict { comparison.holds } else { Term::TRUE }];
            let found = self.first(&check.formulas, &comparison.domain, comparison.needs_value, used)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    pub fn in_store(&self, store: &Store) -> Result<Option<UnsetUse>, Diagnostic> {
        let each = store
            .writes
            .iter()
            .map(|own| self.first(&store.formulas, &own.domain, own.selected, [own.offset, own.value]));
        each.filter_map(Result::transpose).next().transpose()
    }

    /// The first that the condition uses, or that the terms use where it holds.
    fn first(
        &self,
        formulas: &Formulas,
        domain: &Domain,
        condition: Term,
        [first, second]: [Term; 2],
    ) -> Result<Option<UnsetUse>, Diagnostic> {
        let (graph, roots) = (&formulas.graph, [condition, first, second]);
        if condition == Term::FALSE
            || !graph.loads(&roots).any(|(memory, after)| self.unset.may_be(memory, after))
        {
            return Ok(None);
        }
        let plan = Plan::new(graph, domain, &roots, self, self.deadline)?;
        let tasks = plan.visit_all(std::iter::repeat_with(|| None), |found, chunk| {
            let columns = [0, 1, 2].map(|root| chunk.column(root));
            if found.is_none() && columns.iter().any(|column| column.has_faults()) {
                let fault = |k: usize| match columns[0].fault(k) {
                    None if columns[0].get(k) != 0 => columns[1].fault(k).or(columns[2].fault(k)),
                    of_condition => of_condition,
                };
                *found = (0..chunk.len).find_map(|k| fault(k)?.as_unset_use(graph));
            }
            Ok(())
        })?;
        Ok(tasks.into_iter().flatten().next())
    }
}

fn name(case: &Case, used: &UnsetUse) -> String {
    let (name, cell) = (explain::element_name(case, used.memory, used.offset), used.offset / 4);
    match used.memory {
        Memory::Buffer(_) => format!("`{name}`"),
        Memory::Vector(_) => format!("`{name}` in lane {cell}"),
        _ => format!("`{name}` in wave {cell}"),
    }
}

pub fn input_error(case: &Case, used: &UnsetUse) -> Diagnostic {
    let help = "set it first. In a check, a name means the value before the dispatch: `after(...)` reads a result, and `poison` says that one stays unset";
    used.span.error(format!("this reads {}, which nothing has set", name(case, used))).with_help(help)
}

pub fn unwritten_result(case: &Case, check: &Check, used: &UnsetUse, results: &State) -> Failure {
    let (span, name) = (&check.formulas.span, name(case, used));
    let help =
        "it still holds the poison. If that is right, leave it out with `where`, or expect `poison` there";
    let error =
        span.error(format!("this check reads {name}, which nothing has set or written")).with_help(help);
    let value =
        used.ty.typed().map_or(0, |scalar| scalar.read(&results.get(used.memory)[used.offset as usize..]));
    let difference = Difference::new(0, name.replace('`', ""), used.ty, &[], value);
    let difference = Difference { expected: "a written value".into(), ..difference };
    let mismatch = explain::summary(span, (1, 1), vec![difference], Vec::new(), LaneMap::default());
    Failure { error, mismatch, first_wrong: None }
}
