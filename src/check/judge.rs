//! Evaluates the checks of one dispatch.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::explain::{self, Failure};
use super::record::{Recorder, Records};
use super::state::State;
use super::{strays, unordered, untouched};
use crate::base::diag::Diagnostic;
use crate::case::{Case, Check, CheckKind, Comparison, Dispatch};
use crate::formula::eval::{Coverage, Inputs, Plan};
use crate::formula::{Memory, Term};

pub struct Judge<'a> {
    pub case: &'a Case,
    pub dispatch: &'a Dispatch,
    pub before: &'a State,
    pub after: &'a State,
    pub coverage: BTreeMap<Memory, Coverage>,
    pub deadline: Instant,
}

pub struct Judgement {
    pub failures: Vec<Failure>,
    pub compared: Compared,
    /// On checks that hold.
    pub notes: Vec<Diagnostic>,
    /// The memories whose contents may now differ between conforming devices.
    pub open: BTreeSet<Memory>,
}

/// The strongest kind of check that has compared something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Compared {
    Nothing,
    Snapshot,
    Formula,
}

/// What one comparison, or one `unordered` check, came to.
#[derive(Default)]
pub struct Tally {
    pub selected: u64,
    pub compared: u64,
    pub differing: u64,
    pub recorder: Recorder,
}

impl Inputs for Judge<'_> {
    fn bytes(&self, memory: Memory, after: bool) -> &[u8] {
        if after { self.after.get(memory) } else { self.before.get(memory) }
    }

    fn coverage(&self, memory: Memory) -> Option<&Coverage> {
        self.coverage.get(&memory)
    }
}

impl<'a> Judge<'a> {
    pub fn new(
        case: &'a Case,
        dispatch: &'a Dispatch,
        before: &'a State,
        after: &'a State,
        deadline: Instant,
    ) -> Judge<'a> {
        let granule_bits = |memory: Memory| match memory {
            Memory::Buffer(index) => case.buffers[index].ty.granule() * 8,
            Memory::Exec | Memory::Vcc | Memory::Scc => 1,
            _ => 16,
        };
        let coverage = after
            .memories()
            .map(|memory| (memory, Coverage::new(after.get(memory).len(), granule_bits(memory))));
        Judge { case, dispatch, before, after, coverage: coverage.collect(), deadline }
    }

    pub fn run(&self, records: &mut Records) -> Result<Judgement, Diagnostic> {
        let mut judgement = Judgement {
            failures: Vec::new(),
            compared: Compared::Nothing,
            notes: Vec::new(),
            open: self.before.open.clone(),
        };
        if self.dispatch.checks.is_empty() {
            // No check has pinned down what this dispatch wrote.
            judgement.open.extend(
                self.after.memories().filter(|&memory| self.after.get(memory) != self.before.get(memory)),
            );
            return Ok(judgement);
        }
        let mut left_open = BTreeSet::new();
        for check in &self.dispatch.checks {
            let (marks, earlier_failures) = (self.marks(), judgement.failures.len());
            let (selected, is_open) = self.check(check, records, &mut judgement)?;
            if let (0, Some(error)) = (selected, check.formulas.selects_nothing()) {
                return Err(error);
            }
            let covered = self.marks().into_iter().zip(marks).filter(|(now, before)| now != before);
            let covered: Vec<Memory> = covered.map(|((memory, _), _)| memory).collect();
            if check.kind == CheckKind::Assert
                && covered.is_empty()
                && judgement.failures.len() == earlier_failures
            {
                return Err(Check::reads_no_result(&check.formulas.span));
            }
            judgement
                .notes
                .extend(judgement.failures.is_empty().then(|| untouched::note(self, check)).flatten());
            if is_open {
                // Also what it would have covered on a device that takes other branches.
                let places = check.comparisons.iter().filter_map(|own| Some(own.location?.0));
                let read = check.formulas.graph.results_read().filter(|_| check.kind == CheckKind::Assert);
                left_open.extend(covered.into_iter().chain(places).chain(read));
            } else if check.is_whole {
                judgement.open.retain(|memory| !covered.contains(memory));
            }
        }
        judgement.open.extend(left_open);
        judgement.failures.extend(strays::find(self));
        Ok(judgement)
    }

    fn marks(&self) -> Vec<(Memory, u64)> {
        self.coverage.iter().map(|(&memory, coverage)| (memory, coverage.times_marked())).collect()
    }

    /// How many elements the check selected, and whether it left any of them open.
    fn check(
        &self,
        check: &Check,
        records: &mut Records,
        judgement: &mut Judgement,
    ) -> Result<(u64, bool), Diagnostic> {
        let tallies = match check.kind {
            CheckKind::Unordered { axis } => unordered::compare(self, check, axis, &mut judgement.failures)?,
            _ => check
                .comparisons
                .iter()
                .map(|comparison| self.compare(check, comparison))
                .collect::<Result<_, _>>()?,
        };
        let (mut selected, mut is_open) = (0, matches!(check.kind, CheckKind::Unordered { .. }));
        for (comparison, tally) in check.comparisons.iter().zip(tallies) {
            selected += tally.selected;
            if tally.compared > 0 {
                let kind =
                    if check.kind == CheckKind::Snapshot { Compared::Snapshot } else { Compared::Formula };
                judgement.compared = judgement.compared.max(kind);
            }
            if tally.differing > 0 {
                judgement.failures.push(explain::mismatch(self, check, comparison, &tally)?);
            }
            let from_device = self.is_from_device(check, comparison);
            is_open |= from_device || tally.recorder.has_open();
            records.add(check, comparison, (!from_device).then_some(tally.recorder));
        }
        Ok((selected, is_open))
    }

    /// A `snapshot` is always recorded: left open, it would compare nothing.
    fn is_from_device(&self, check: &Check, comparison: &Comparison) -> bool {
        let graph = &check.formulas.graph;
        let terms =
            [&[comparison.selected, comparison.open], &comparison.covers[..], &comparison.expected].concat();
        let mask_is_open = || {
            graph
                .loads(&[comparison.recorded])
                .any(|(memory, after)| !after && self.before.open.contains(&memory))
        };
        check.kind != CheckKind::Snapshot
            && (self.before.leaves_open(&check.formulas, &terms) || mask_is_open())
    }

    fn compare(&self, check: &Check, comparison: &Comparison) -> Result<Tally, Diagnostic> {
        let Comparison { selected, holds, compared, open, recorded, .. } = *comparison;
        let roots = [&[selected, holds, compared, open, recorded], &comparison.covers[..]].concat();
        let plan = match check.kind {
            CheckKind::Assert => Plan::of_assertion(
                &check.formulas.graph,
                &comparison.domain,
                (&roots, 1),
                self,
                self.deadline,
            )?,
            _ => self.plan(check, comparison, &roots)?,
        };
        let tasks = plan.visit_all(
            std::iter::repeat_with(|| Tally {
                recorder: Recorder::new(check, comparison),
                ..Tally::default()
            }),
            |tally, chunk| {
                let selected = chunk.checked(0, None)?;
                (5..roots.len()).try_for_each(|cover| chunk.checked(cover, Some(selected)).map(drop))?;
                tally.differing += (chunk.len - chunk.checked(1, None)?.count(chunk.len)) as u64;
                tally.compared += chunk.checked(2, None)?.count(chunk.len) as u64;
                tally.selected += selected.count(chunk.len) as u64;
                tally.recorder.add_chunk(chunk, selected, chunk.column(3), chunk.column(4));
                Ok(())
            },
        )?;
        let merged = tasks.into_iter().reduce(|mut total, task| {
            total.selected += task.selected;
            total.compared += task.compared;
            total.differing += task.differing;
            total.recorder.append(task.recorder);
            total
        });
        let tally = merged.unwrap_or_default();
        let is_vacuous = plan.asserted_nothing() && tally.differing == 0;
        Ok(Tally { compared: if is_vacuous { 0 } else { tally.compared }, ..tally })
    }

    pub fn plan<'p>(
        &'p self,
        check: &'p Check,
        comparison: &'p Comparison,
        roots: &[Term],
    ) -> Result<Plan<'p>, Diagnostic> {
        Plan::new(&check.formulas.graph, &comparison.domain, roots, self, self.deadline)
    }
}
