//! Prefix sums and their like. Neighbours whose ranges differ only in ending later go through the longest
//! of them once, and each takes the total so far at its end.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::frame::Frame;
use super::range::{Batch, RangeKey, Reduction};
use super::reduce::Total;
use super::{Column, lockstep};
use crate::base::diag::Diagnostic;

/// Totals of long ranges. They carry a prefix sum from one chunk to the next, on any thread.
#[derive(Default)]
pub struct Checkpoints(Mutex<BTreeMap<RangeKey, Total>>);

const WORTH_A_CHECKPOINT: u128 = 1024;
const MOST_CHECKPOINTS: usize = 1 << 16;
/// Fewer elements with short ranges are sooner done each by itself.
const WORTH_A_SCAN: usize = 16;

impl Reduction<'_> {
    /// The runs of elements that are worth a scan. `ends` has the end of each element's range.
    pub fn scans(&self, ends: &[i128]) -> Vec<Range<usize>> {
        let changes = Column::changes(&[&self.operands[..1], self.captures()].concat(), ends.len());
        let starts = Vec::from_iter((0..ends.len()).filter(|&k| changes[k] || ends[k] < ends[k - 1]));
        let next_starts = starts[1..].iter().copied().chain([ends.len()]);
        let runs = starts.iter().zip(next_starts).map(|(&start, end)| start..end);
        // A lone element may go on from another chunk, but many of them are better off in lockstep.
        let least_of_long = if starts.len() < lockstep::LEAST_ELEMENTS { 1 } else { 2 };
        let least = |last: usize| if self.is_long(last, ends[last]) { least_of_long } else { WORTH_A_SCAN };
        runs.filter(|run| run.len() >= least(run.end - 1)).collect()
    }

    /// Appends the value of `first` and its neighbours, whose ranges end at these steps.
    pub fn scan(
        &self,
        frame: &mut Frame,
        out: &mut Column,
        first: usize,
        mut ends: &[i128],
    ) -> Result<(), Diagnostic> {
        let start = self.operands[0].get(first);
        let (done, mut total) = self.checkpoint(first, ends[0]).unwrap_or((start, Ok(None)));
        let mut steps = done..ends[ends.len() - 1];
        while !steps.is_empty() && total.is_ok() {
            let (mut batch, batch_start) = (Batch::default(), steps.start);
            batch.take(first, &mut steps, self.body.block.chunk);
            self.run_batch(frame, &batch)?;
            let (inside, later) = ends.split_at(ends.partition_point(|&end| end <= steps.start));
            let stops = Vec::from_iter(inside.iter().map(|end| (end - batch_start) as usize));
            total = self.add_rows(total, frame, 0..batch.rows(), &stops, |own| out.push(self.value_of(own)));
            ends = later;
        }
        ends.iter().for_each(|_| out.push(self.value_of(total)));
        self.remember(first, steps.end, total);
        Ok(())
    }

    fn is_long(&self, element: usize, end: i128) -> bool {
        end.abs_diff(self.operands[0].get(element)) >= WORTH_A_CHECKPOINT
    }

    fn checkpoint_key(&self, element: usize, end: i128) -> Option<RangeKey> {
        self.is_long(element, end).then(|| Some((self.identity(element)?, end)))?
    }

    /// The latest step up to `end` at which the element's total is known, and that total.
    fn checkpoint(&self, element: usize, end: i128) -> Option<(i128, Total)> {
        let key = self.checkpoint_key(element, end)?;
        let known = self.body.checkpoints.0.lock().unwrap_or_else(PoisonError::into_inner);
        let ((identity, done), total) = known.range(..=&key).next_back()?;
        (*identity == key.0).then_some((*done, *total))
    }

    fn remember(&self, element: usize, end: i128, total: Total) {
        let Some(key) = self.checkpoint_key(element, end) else { return };
        let mut known = self.body.checkpoints.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() == MOST_CHECKPOINTS {
            known.clear();
        }
        known.insert(key, total);
    }
}
