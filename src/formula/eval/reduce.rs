//! Folds each element's range into one value, always in rising order.

use std::ops::Range;

use super::frame::Frame;
use super::range::{Batch, Reduction};
use super::{Column, Fault, kernels, lockstep};
use crate::base::diag::Diagnostic;
use crate::formula::{Fold, Function, Op, meaning};

/// An element's result so far; `None` before its first item.
pub type Total = Result<Option<i128>, Fault>;

/// An element that is folded by itself, with the steps that it still has to take.
struct Job {
    element: usize,
    steps: Range<i128>,
    total: Total,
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
            return self.fold_distinct(frame, out, len);
        }
        // Neighbours often reduce the very same thing, as the elements of a row do in a softmax.
        let firsts: Vec<usize> = (0..len).filter(|&k| changes[k]).collect();
        let mut totals = out.clone();
        self.of_elements(&firsts, |distinct| distinct.fold_distinct(frame, &mut totals, firsts.len()))?;
        let ends = firsts.iter().skip(1).chain([&len]);
        out.repeat_from(&totals, firsts.iter().zip(ends).map(|(first, end)| end - first).enumerate());
        Ok(())
    }

    fn of_elements<T>(&self, elements: &[usize], work: impl FnOnce(&Reduction) -> T) -> T {
        let columns = Vec::from_iter(self.operands.iter().map(|operand| operand.selection(elements)));
        work(&Reduction { operands: &Vec::from_iter(&columns), ..*self })
    }

    /// Sets aside the elements that have no range.
    fn fold_distinct(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        if self.operands[2].count(len) == len && self.operands[..3].iter().all(|own| !own.has_faults()) {
            return self.fold_ranges(frame, out, len);
        }
        let ranged = Vec::from_iter((0..len).filter(|&k| self.steps(k).is_ok()));
        let (mut totals, mut places) = (out.clone(), 0..);
        if !ranged.is_empty() {
            self.of_elements(&ranged, |own| own.fold_ranges(frame, &mut totals, ranged.len()))?;
        }
        for element in 0..len {
            out.push(self.steps(element).and_then(|_| totals.element(places.next().unwrap_or(0))));
        }
        Ok(())
    }

    fn fold_ranges(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let (starts, ends) = (self.operands[0], self.operands[1]);
        if let (Some(start), Some(end), true) = (starts.uniform(), ends.uniform(), self.suits_lockstep(len)) {
            let folded = lockstep::run(self, frame, out, end.max(start).abs_diff(start), len)?;
            match folded.started.uniform() {
                Some(1) => *out = folded.totals,
                _ => (0..len).for_each(|k| out.push(self.value_of(folded.total(k)))),
            }
            return Ok(());
        }
        let mut ends = ends.values(len);
        match starts.uniform() {
            Some(start) => ends.iter_mut().for_each(|end| *end = start.max(*end)),
            None => ends.iter_mut().zip(starts.values(len)).for_each(|(end, start)| *end = start.max(*end)),
        }
        let (scans, mut jobs, mut next) = (self.scans(&ends), Vec::new(), 0);
        for scan in scans.iter().chain([&(len..len)]) {
            let job = |element| Job { element, steps: starts.get(element)..ends[element], total: Ok(None) };
            jobs.extend((std::mem::replace(&mut next, scan.end)..scan.start).map(job));
        }
        self.take_common_steps(frame, out, &mut jobs)?;
        self.take_steps(frame, &mut jobs)?;

        let mut jobs = jobs.into_iter();
        for scan in scans {
            jobs.by_ref().take(scan.start - out.len()).for_each(|job| out.push(self.value_of(job.total)));
            self.scan(frame, out, scan.start, &ends[scan])?;
        }
        jobs.for_each(|job| out.push(self.value_of(job.total)));
        Ok(())
    }

    #[inline]
    pub fn value_of(&self, total: Total) -> Result<i128, Fault> {
        total?.map_or_else(|| self.of_nothing(), Ok)
    }

    fn suits_lockstep(&self, elements: usize) -> bool {
        elements >= lockstep::LEAST_ELEMENTS && self.body.fold.op().is_some()
    }

    /// Takes in lockstep as many steps as every job has that has any.
    fn take_common_steps(
        &self,
        frame: &mut Frame,
        empty: &Column,
        jobs: &mut [Job],
    ) -> Result<(), Diagnostic> {
        let jobs = Vec::from_iter(jobs.iter_mut().filter(|job| !job.steps.is_empty()));
        let common = jobs.iter().map(|job| job.steps.end.abs_diff(job.steps.start)).min();
        let Some(common) = common.filter(|_| self.suits_lockstep(jobs.len())) else { return Ok(()) };
        let elements = Vec::from_iter(jobs.iter().map(|job| job.element));
        let folded =
            self.of_elements(&elements, |own| lockstep::run(own, frame, empty, common, jobs.len()))?;
        for (k, job) in jobs.into_iter().enumerate() {
            job.total = folded.total(k);
            job.steps.start = job.steps.start.wrapping_add_unsigned(common);
        }
        Ok(())
    }

    fn take_steps(&self, frame: &mut Frame, jobs: &mut [Job]) -> Result<(), Diagnostic> {
        // For each piece, the number of its job.
        let (mut batch, mut owners) = (Batch::default(), Vec::<usize>::new());
        let mut add_batch = |batch: &mut Batch, owners: &mut Vec<usize>, jobs: &mut [Job]| {
            self.run_batch(frame, batch)?;
            for (piece, owner) in batch.pieces.drain(..).zip(owners.drain(..)) {
                jobs[owner].total = self.add_rows(jobs[owner].total, frame, piece.rows, &[], drop);
            }
            Ok(())
        };
        for number in 0..jobs.len() {
            while !jobs[number].steps.is_empty() && jobs[number].total.is_ok() {
                owners.push(number);
                if batch.take(jobs[number].element, &mut jobs[number].steps, self.body.block.chunk) {
                    add_batch(&mut batch, &mut owners, jobs)?;
                }
            }
        }
        if batch.rows() > 0 { add_batch(&mut batch, &mut owners, jobs) } else { Ok(()) }
    }

    /// The total after some rows of the batch that ran last. `at_stop` gets the total before each row of `stops`.
    pub fn add_rows(
        &self,
        total: Total,
        frame: &Frame,
        rows: Range<usize>,
        stops: &[usize],
        mut at_stop: impl FnMut(Total),
    ) -> Total {
        let [keep, items] = self.results(frame);
        if let (Ok(total), false) = (total, keep.has_faults() || items.has_faults()) {
            let rows = kernels::Rows { keep, items, range: rows.clone(), stops };
            if let Some(total) = kernels::fold(self.body.fold, total, rows, |own| at_stop(Ok(own))) {
                return Ok(total);
            }
        }
        let (total, rest) = stops.iter().fold((total, rows.start), |(total, start), &stop| {
            let total = total.and_then(|total| self.add_one_by_one(total, keep, items, start..stop));
            at_stop(total);
            (total, stop)
        });
        self.add_one_by_one(total?, keep, items, rest..rows.end)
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
}
