//! Folds each element's range into one value, always in rising order, and does no step twice that
//! it can avoid: an element whose range goes on from its neighbour's starts from that total.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::frame::Frame;
use super::range::{Batch, RangeKey, Reduction};
use super::{Column, Fault, kernels, lockstep};
use crate::base::diag::Diagnostic;
use crate::formula::{Fold, Function, Op, meaning};

/// An element's result so far; `None` before its first item.
type Total = Result<Option<i128>, Fault>;

/// Totals of long ranges. They carry a prefix sum from one chunk
/// to the next, on any thread.
#[derive(Default)]
pub struct Checkpoints(Mutex<BTreeMap<RangeKey, Total>>);

const WORTH_A_CHECKPOINT: u128 = 1024;
const MOST_CHECKPOINTS: usize = 1 << 16;

/// The steps that an element still has to take.
struct Job {
    element: usize,
    steps: Range<i128>,
    /// The element whose total it goes on from.
    after: Option<usize>,
}

impl Fold {
    /// What adds an item to a total. [`Fold::Agree`] and [`Fold::Ranked`] have no such operation.
    pub(super) fn op(self) -> Option<Op> {
        match self {
            Fold::Sum => Some(Op::Add),
            Fold::Min => Some(Op::Function(Function::Min)),
            Fold::Max => Some(Op::Function(Function::Max)),
            Fold::All => Some(Op::And),
            Fold::Some => Some(Op::Or),
            Fold::Agree | Fold::Ranked => None,
        }
    }
}

impl Reduction<'_> {
    pub fn fold(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let changes = Column::changes(self.operands, len);
        if changes.iter().filter(|&&changes| changes).count() > len / 2 {
            return self.fold_each(frame, out, len);
        }
        // Neighbours often reduce the very same thing, as the elements of a row do in a softmax.
        let firsts: Vec<usize> = (0..len).filter(|&k| changes[k]).collect();
        let columns: Vec<Column> = self.operands.iter().map(|operand| operand.selection(&firsts)).collect();
        let mut totals = out.clone();
        let distinct = Reduction { operands: &Vec::from_iter(&columns), ..*self };
        distinct.fold_each(frame, &mut totals, firsts.len())?;
        let ends = firsts.iter().skip(1).chain([&len]);
        out.repeat_from(&totals, firsts.iter().zip(ends).map(|(first, end)| end - first).enumerate());
        Ok(())
    }

    fn fold_each(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let mut totals: Vec<Total> = Vec::new();
        let bounds = &self.operands[..2];
        let is_regular = bounds.iter().all(|own| own.len() == 1)
            && self.operands[2].count(len) == len
            && self.operands[..3].iter().all(|own| !own.has_faults());
        if let Some(steps) = self.steps(0).ok().filter(|_| is_regular && self.suits_lockstep(len)) {
            let folded = lockstep::run(self, frame, out, steps.end.abs_diff(steps.start), len)?;
            if folded.started.uniform() == Some(1) {
                *out = folded.totals;
                return Ok(());
            }
            totals.extend((0..len).map(|k| folded.total(k)));
        } else if let Some(ends) = self.rising_ends(len) {
            return self.scan(frame, out, &ends);
        } else {
            totals.resize(len, Ok(None));
            let mut jobs = self.jobs(&mut totals);
            self.resume(jobs.first_mut(), &mut totals);
            self.take_common_steps(frame, out, &mut jobs, &mut totals)?;
            self.take_steps(frame, &jobs, &mut totals)?;
            jobs.last().inspect(|job| self.remember(job.element, totals[job.element]));
        }
        totals.into_iter().for_each(|total| out.push(self.value_of(total)));
        Ok(())
    }

    fn value_of(&self, total: Total) -> Result<i128, Fault> {
        total?.map_or_else(|| self.of_nothing(), Ok)
    }

    /// Where each range ends, if they differ in nothing else and none ends before its neighbour, as in a prefix sum.
    fn rising_ends(&self, len: usize) -> Option<Vec<i128>> {
        let are_alike = self.operands[..1].iter().chain(self.captures()).all(|own| own.len() == 1)
            && self.operands[2].count(len) == len
            && self.operands[..3].iter().all(|own| !own.has_faults());
        let ends = (are_alike && len > 1).then(|| Vec::from_iter((0..len).map(|k| self.operands[1].get(k))));
        ends.filter(|ends| ends.is_sorted())
    }

    /// Goes through the longest range once, and gives each element the total so far at its end.
    fn scan(&self, frame: &mut Frame, out: &mut Column, ends: &[i128]) -> Result<(), Diagnostic> {
        let start = self.operands[0].get(0);
        let (mut first, mut totals) =
            (Job { element: 0, steps: start..ends[0].max(start), after: None }, [Ok(None)]);
        let (mut at, last) = (first.steps.end, ends[ends.len() - 1]);
        self.resume(Some(&mut first), &mut totals);
        self.take_steps(frame, &[first], &mut totals)?;
        let [mut total] = totals;
        // The steps whose items the frame holds.
        let mut held = at..at;
        for &end in ends {
            while at < end && total.is_ok() {
                if at == held.end {
                    let (mut batch, mut rest) = (Batch::default(), at..last);
                    batch.take(0, &mut rest, self.body.block.chunk);
                    self.run_batch(frame, &batch)?;
                    held = at..rest.start;
                }
                let until = end.min(held.end);
                total =
                    self.add_rows(total, frame, (at - held.start) as usize..(until - held.start) as usize);
                at = until;
            }
            out.push(self.value_of(total));
        }
        self.remember(ends.len() - 1, total);
        Ok(())
    }

    fn suits_lockstep(&self, elements: usize) -> bool {
        elements >= lockstep::LEAST_ELEMENTS && self.body.fold.op().is_some()
    }

    fn jobs(&self, totals: &mut [Total]) -> Vec<Job> {
        let changes = Column::changes(&[&self.operands[..1], self.captures()].concat(), totals.len());
        let mut jobs = Vec::with_capacity(totals.len());
        // The latest element with these items, and where its range ends.
        let mut latest: Option<(usize, i128)> = None;
        for (element, total) in totals.iter_mut().enumerate() {
            if changes[element] {
                latest = None;
            }
            match (self.steps(element), latest) {
                (Err(fault), _) => *total = Err(fault),
                (Ok(steps), Some((other, end))) if end <= steps.end => {
                    if end < steps.end {
                        latest = Some((element, steps.end));
                    }
                    jobs.push(Job { element, steps: end..steps.end, after: Some(other) });
                }
                (Ok(steps), _) => {
                    latest = Some((element, steps.end));
                    jobs.push(Job { element, steps, after: None });
                }
            }
        }
        jobs
    }

    /// Takes in lockstep as many steps as every fresh job has.
    fn take_common_steps(
        &self,
        frame: &mut Frame,
        empty: &Column,
        jobs: &mut [Job],
        totals: &mut [Total],
    ) -> Result<(), Diagnostic> {
        let is_fresh = |job: &&mut Job| {
            job.after.is_none()
                && !job.steps.is_empty()
                && self.operands[0].get(job.element) == job.steps.start
        };
        let fresh: Vec<&mut Job> = jobs.iter_mut().filter(is_fresh).collect();
        let common = fresh.iter().map(|job| job.steps.end.abs_diff(job.steps.start)).min();
        let Some(common) = common.filter(|_| self.suits_lockstep(fresh.len())) else { return Ok(()) };
        let elements: Vec<usize> = fresh.iter().map(|job| job.element).collect();
        let columns: Vec<Column> = self.operands.iter().map(|operand| operand.selection(&elements)).collect();
        let chosen = Reduction { operands: &Vec::from_iter(&columns), ..*self };
        let folded = lockstep::run(&chosen, frame, empty, common, elements.len())?;
        for (k, job) in fresh.into_iter().enumerate() {
            totals[job.element] = folded.total(k);
            job.steps.start = job.steps.start.wrapping_add_unsigned(common);
        }
        Ok(())
    }

    fn take_steps(&self, frame: &mut Frame, jobs: &[Job], totals: &mut [Total]) -> Result<(), Diagnostic> {
        let mut batch = Batch::default();
        // For each piece, the element whose total it goes on from.
        let mut sources = Vec::new();
        for job in jobs {
            let (mut steps, mut source) = (job.steps.clone(), job.after.unwrap_or(job.element));
            while !steps.is_empty() && totals[job.element].is_ok() {
                sources.push(std::mem::replace(&mut source, job.element));
                if batch.take(job.element, &mut steps, self.body.block.chunk) {
                    self.add_batch(frame, &mut batch, &mut sources, totals)?;
                }
            }
        }
        if batch.rows() > 0 {
            self.add_batch(frame, &mut batch, &mut sources, totals)?;
        }
        for job in jobs.iter().filter(|job| job.steps.is_empty()) {
            totals[job.element] = totals[job.after.unwrap_or(job.element)];
        }
        Ok(())
    }

    fn add_batch(
        &self,
        frame: &mut Frame,
        batch: &mut Batch,
        sources: &mut Vec<usize>,
        totals: &mut [Total],
    ) -> Result<(), Diagnostic> {
        self.run_batch(frame, batch)?;
        for (piece, source) in batch.pieces.drain(..).zip(sources.drain(..)) {
            totals[piece.element] = self.add_rows(totals[source], frame, piece.rows);
        }
        Ok(())
    }

    #[inline(always)]
    fn add_rows(&self, total: Total, frame: &Frame, rows: Range<usize>) -> Total {
        let (total, [keep, items]) = (total?, self.results(frame));
        let is_clean = !keep.has_faults() && !items.has_faults();
        let quick =
            is_clean.then(|| kernels::fold(self.body.fold, total, keep, items, rows.clone())).flatten();
        quick.map_or_else(|| self.add_one_by_one(total, keep, items, rows), Ok)
    }

    fn add_one_by_one(
        &self,
        total: Option<i128>,
        keep: &Column,
        items: &Column,
        mut rows: Range<usize>,
    ) -> Total {
        rows.try_fold(total, |total, row| {
            if keep.element(row)? == 0 {
                return Ok(total);
            }
            let item = items.element(row)?;
            match (total, self.body.fold.op()) {
                (Some(total), Some(op)) => meaning::apply(op, items.ty, items.ty, &[total, item])
                    .map(Some)
                    .map_err(|problem| Fault { node: self.node, problem }),
                (Some(total), None) if total != item => {
                    Err(self.fault("this differs between the lanes of a wave, which share the register"))
                }
                _ => Ok(Some(item)),
            }
        })
    }

    fn of_nothing(&self) -> Result<i128, Fault> {
        match self.body.fold {
            Fold::Min | Fold::Max => {
                Err(self.fault("with no `else`, `min` or `max` of an empty range has no value"))
            }
            fold => Ok((fold == Fold::All).into()),
        }
    }

    fn checkpoint_key(&self, element: usize) -> Option<RangeKey> {
        let steps =
            self.steps(element).ok().filter(|own| own.end.abs_diff(own.start) >= WORTH_A_CHECKPOINT)?;
        Some((self.identity(element)?, steps.end))
    }

    fn resume(&self, job: Option<&mut Job>, totals: &mut [Total]) {
        let Some((key, job)) = job.and_then(|job| Some((self.checkpoint_key(job.element)?, job))) else {
            return;
        };
        let known = self.body.checkpoints.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(((_, end), total)) =
            known.range(..=&key).next_back().filter(|((own, _), _)| *own == key.0)
        {
            (job.steps.start, totals[job.element]) = (*end, *total);
        }
    }

    fn remember(&self, element: usize, total: Total) {
        let Some(key) = self.checkpoint_key(element) else { return };
        let mut known = self.body.checkpoints.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() == MOST_CHECKPOINTS {
            known.clear();
        }
        known.insert(key, total);
    }
}
