//! Marks the results that an `assert` reads. Every node is computed at every position, so this goes
//! back from the root, into only the branches that each position took.

use std::time::Instant;

use super::Column;
use super::frame::Frame;
use super::reduce::{Batch, Reduction};
use super::schedule::{Action, Block};
use crate::base::diag::Diagnostic;
use crate::base::stack;
use crate::formula::Op;

/// For each step of a block, the elements of its column that the root's value comes from.
pub struct Reads<'a> {
    block: &'a Block<'a>,
    used: Vec<Vec<bool>>,
    deadline: Instant,
}

impl<'a> Reads<'a> {
    pub fn new(block: &'a Block<'a>, deadline: Instant) -> Reads<'a> {
        Reads { block, used: vec![Vec::new(); block.steps.len()], deadline }
    }

    pub fn add(&mut self, columns: &[Column], step: usize, elements: impl Iterator<Item = usize>) {
        if self.block.steps[step].has_results {
            let (used, len) = (&mut self.used[step], columns[step].len());
            used.resize(len, false);
            elements.for_each(|element| used[element.min(len - 1)] = true);
        }
    }

    fn elements(&self, step: usize) -> impl Iterator<Item = usize> {
        self.used[step].iter().enumerate().filter(|&(_, &is_used)| is_used).map(|(element, _)| element)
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
            let elements: Vec<usize> = self.elements(index).collect();
            if elements.is_empty() || !wanted(index) {
                continue;
            }
            let mut needed = &step.operands[..];
            match (&step.action, step.coverage) {
                (Action::Load(_), Some(coverage)) => {
                    let offsets = &columns[needed[0]];
                    let valid = elements.iter().filter_map(|&k| offsets.element(k).ok());
                    coverage.mark_values(step.empty.ty, valid.map(|offset| offset as u64));
                }
                (Action::LoadRun(_, run), Some(coverage)) => {
                    let offset = |&k: &usize| (run.start + (start as usize + k) * run.stride) as u64;
                    coverage.mark_values(step.empty.ty, elements.iter().map(offset));
                }
                (Action::Apply(Op::Pick), _) => {
                    let (choice, items) = needed.split_at(1);
                    for &k in &elements {
                        let item = items[(columns[choice[0]].get(k) as usize).min(items.len() - 1)];
                        self.add(columns, item, std::iter::once(k));
                    }
                    needed = choice;
                }
                (Action::Reduce(fold, body), _) => {
                    let operands: Vec<&Column> = needed.iter().map(|&operand| &columns[operand]).collect();
                    let reduction = Reduction {
                        fold: *fold,
                        body,
                        node: step.node,
                        operands: &operands,
                        deadline: self.deadline,
                    };
                    let frame = inner[index].as_mut().expect("a reduction has a frame");
                    stack::deeper(|| {
                        self.mark_range(&reduction, frame, columns, &needed[3..], elements.clone())
                    })?;
                    needed = &needed[..2];
                }
                _ => {}
            }
            needed.iter().for_each(|&operand| self.add(columns, operand, elements.iter().copied()));
        }
        Ok(())
    }

    /// Runs a reduction's steps again, since its frame keeps only the last batch.
    fn mark_range(
        &mut self,
        reduction: &Reduction,
        frame: &mut Frame,
        columns: &[Column],
        captures: &[usize],
        mut elements: Vec<usize>,
    ) -> Result<(), Diagnostic> {
        // Equal results of two lanes are still two reads.
        if captures.iter().all(|&step| !self.block.steps[step].has_results || columns[step].len() == 1) {
            elements.dedup_by(|element, kept| reduction.is_same_for(*element, *kept));
        }
        let body = reduction.body;
        let mut steps = elements.into_iter().flat_map(|element| {
            reduction.steps(element).unwrap_or_default().map(move |counter| (element, counter))
        });
        loop {
            let (elements, counters) = steps.by_ref().take(body.chunk).unzip();
            let batch = Batch { elements, counters };
            let all = 0..batch.elements.len();
            if all.is_empty() {
                return Ok(());
            }
            reduction.run_body(frame, &batch)?;
            let (mut reads, keep) = (Reads::new(body, self.deadline), &frame.columns[body.roots[0]]);
            reads.add(&frame.columns, body.roots[0], all.clone());
            reads.add(&frame.columns, body.roots[1], all.clone().filter(|&k| keep.get(k) != 0));
            reads.mark(frame, 0, |_| true)?;
            for (index, step) in body.steps.iter().enumerate() {
                if let Action::Captured(capture) = step.action {
                    self.add(columns, captures[capture], reads.elements(index).map(|k| batch.elements[k]));
                }
            }
        }
    }
}
