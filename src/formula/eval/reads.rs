//! Marks the results that an `assert` reads. Every node is computed at every position, so this goes
//! back from the root, into only the branches that each position took.

use std::time::Instant;

use super::Column;
use super::frame::Frame;
use super::range::Reduction;
use super::schedule::{Action, Sequence};
use crate::base::diag::Diagnostic;
use crate::base::stack;
use crate::formula::Op;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Marks every result that is read.
    Cover,
    /// Stops at the first result that is compared. In `all(after(x[j]) == 5 for j in 0..after(n[0]))`,
    /// `n` only says which others are, so with no steps there is none.
    FindCompared,
}

/// For each step of a block, the elements of its column that the root's value comes from.
pub struct Reads<'a> {
    block: &'a Sequence<'a>,
    used: Vec<Vec<bool>>,
    goal: Goal,
    pub found: bool,
    deadline: Instant,
}

impl<'a> Reads<'a> {
    pub fn new(block: &'a Sequence<'a>, goal: Goal, deadline: Instant) -> Reads<'a> {
        Reads { block, used: vec![Vec::new(); block.steps.len()], goal, found: false, deadline }
    }

    /// A column may hold one value for all its elements. They are still distinct reads, unless the step is uniform.
    pub fn add(&mut self, step: usize, is_used: &[bool]) {
        let (own, used) = (&self.block.steps[step], &mut self.used[step]);
        if own.has_results && is_used.contains(&true) {
            let is_used = if own.uniform { &[true] } else { is_used };
            used.resize(used.len().max(is_used.len()), false);
            used.iter_mut().zip(is_used).for_each(|(used, &more)| *used |= more);
        }
    }

    fn add_one(&mut self, step: usize, element: usize) {
        let (own, used) = (&self.block.steps[step], &mut self.used[step]);
        if own.has_results {
            let element = if own.uniform { 0 } else { element };
            used.resize(used.len().max(element + 1), false);
            used[element] = true;
        }
    }

    /// Goes through the steps that `wanted` selects. The frame holds the positions from `start` on.
    pub fn mark(
        &mut self,
        frame: &mut Frame,
        start: u64,
        mut wanted: impl FnMut(usize) -> bool,
    ) -> Result<(), Diagnostic> {
        let Frame { columns, inner, .. } = frame;
        for (index, step) in self.block.steps.iter().enumerate().rev() {
            if self.found || self.used[index].is_empty() || !wanted(index) {
                continue;
            }
            let used = self.used[index].clone();
            let mut needed = &step.operands[..];
            match (&step.action, step.coverage) {
                (Action::Load { .. } | Action::LoadRun(..), Some(_)) if self.goal == Goal::FindCompared => {
                    self.found = true;
                }
                (Action::Load { addends, .. }, Some(coverage)) => {
                    let valid = flagged(&used).filter(|&k| columns[index].fault(k).is_none());
                    let offset =
                        |k: usize| needed[..*addends].iter().map(|&own| columns[own].get(k)).sum::<i128>();
                    coverage.mark_values(step.ty, valid.map(|k| offset(k) as u64));
                }
                (Action::LoadRun(_, run), Some(coverage)) => {
                    let offset = |k: usize| (run.start + (start as usize + k) * run.stride) as u64;
                    coverage.mark_values(step.ty, flagged(&used).map(offset));
                }
                (Action::Apply(Op::Pick), _) => {
                    let (choice, items) = needed.split_at(1);
                    for k in flagged(&used) {
                        let item = items[(columns[choice[0]].get(k) as usize).min(items.len() - 1)];
                        self.add_one(item, k);
                    }
                    needed = choice;
                }
                (Action::Reduce(body), _) => {
                    let operands: Vec<&Column> = needed.iter().map(|&operand| &columns[operand]).collect();
                    let reduction =
                        Reduction { body, node: step.node, operands: &operands, deadline: self.deadline };
                    let frame = inner[index].as_mut().expect("a reduction has a frame");
                    stack::deeper(|| {
                        self.mark_range(
                            &reduction,
                            frame,
                            &needed[3..3 + body.captures],
                            flagged(&used).collect(),
                        )
                    })?;
                    // What is left is the rank of a `sort`.
                    let bounds = if self.follows_selection(&reduction) { &needed[..2] } else { &[] };
                    bounds.iter().for_each(|&bound| self.add(bound, &used));
                    needed = &needed[3 + body.captures..];
                }
                _ => {}
            }
            needed.iter().for_each(|&operand| self.add(operand, &used));
        }
        Ok(())
    }

    /// Whether to go into the bounds and the `if` of a range.
    fn follows_selection(&self, reduction: &Reduction) -> bool {
        let block = &reduction.body.block;
        self.goal == Goal::Cover || !block.steps[block.roots[1]].has_results
    }

    /// Runs a reduction's steps again, since its frame keeps only the last batch.
    fn mark_range(
        &mut self,
        reduction: &Reduction,
        frame: &mut Frame,
        captures: &[usize],
        mut elements: Vec<usize>,
    ) -> Result<(), Diagnostic> {
        // Equal results of two lanes are still two reads.
        if captures.iter().all(|&step| !self.block.steps[step].has_results || self.block.steps[step].uniform)
        {
            elements.dedup_by(|element, kept| reduction.is_same_for(*element, *kept));
            elements.retain(|&element| self.goal != Goal::Cover || reduction.is_yet_to_mark(element));
        }
        let body = &reduction.body.block;
        reduction.for_batches(frame, elements.into_iter(), |frame, batch| {
            let (mut reads, [keep, _]) =
                (Reads::new(body, self.goal, self.deadline), reduction.results(frame));
            if self.follows_selection(reduction) {
                reads.add(body.roots[0], &vec![true; batch.rows()]);
            }
            reads.add(body.roots[1], &Vec::from_iter((0..batch.rows()).map(|row| keep.get(row) != 0)));
            reads.mark(frame, 0, |_| true)?;
            self.found |= reads.found;
            for (index, step) in body.steps.iter().enumerate() {
                if let Action::Captured(capture) = step.action {
                    let rows = batch.elements().zip(&reads.used[index]).filter(|&(_, &is_used)| is_used);
                    rows.for_each(|(element, _)| self.add_one(captures[capture], element));
                }
            }
            Ok(!self.found)
        })
    }
}

fn flagged(flags: &[bool]) -> impl Iterator<Item = usize> {
    flags.iter().enumerate().filter(|&(_, &flag)| flag).map(|(element, _)| element)
}
