//! The columns of one block, and the running of its steps.

use std::time::Instant;

use super::load::{self, Stretch};
use super::range::Reduction;
use super::schedule::{Action, ScheduledStep, Sequence};
use super::{Column, Coverage, operations, unset};
use crate::base::diag::Diagnostic;
use crate::base::stack;
use crate::formula::{Run, Ty};

#[derive(Clone, Default)]
pub struct Frame {
    pub columns: Vec<Column>,
    /// The frame of each reduction, by its step.
    pub inner: Vec<Option<Box<Frame>>>,
    varying: Vec<usize>,
    /// For the loads whose offsets start from a captured column: that column as stretches.
    stretches: Vec<Option<Vec<Stretch>>>,
    /// The storage of columns that no later step reads. Using the latest first keeps it in the cache.
    spare_narrow: Vec<Vec<u32>>,
    spare_wide: Vec<Vec<u64>>,
}

impl Frame {
    pub fn new(block: &Sequence, deadline: Instant) -> Result<Frame, Diagnostic> {
        let mut frame = Frame::default();
        for (index, step) in block.steps.iter().enumerate() {
            frame.columns.push(step.empty());
            frame.stretches.push(None);
            frame.inner.push(match &step.action {
                Action::Reduce(body) => Some(Box::new(stack::deeper(|| Frame::new(&body.block, deadline))?)),
                _ => None,
            });
            match step.action {
                _ if step.uniform => frame.step(index, step, 0, 1, deadline)?,
                Action::Captured(_) | Action::Counter => {}
                _ => frame.varying.push(index),
            }
        }
        Ok(frame)
    }

    /// Fills each captured column, given its place among the captures.
    pub fn capture(&mut self, block: &Sequence, mut fill: impl FnMut(&mut Column, usize)) {
        self.stretches.fill(None);
        for (step, column) in block.steps.iter().zip(&mut self.columns) {
            if let Action::Captured(capture) = step.action {
                fill(column, capture);
            }
        }
    }

    pub fn run(
        &mut self,
        block: &Sequence,
        start: u64,
        len: usize,
        deadline: Instant,
    ) -> Result<(), Diagnostic> {
        for position in 0..self.varying.len() {
            let index = self.varying[position];
            let step = &block.steps[index];
            self.columns[index].borrow_storage(&mut self.spare_narrow, &mut self.spare_wide);
            self.step(index, step, start, len, deadline)?;
            for &finished in &step.last_uses {
                self.columns[finished].return_storage(&mut self.spare_narrow, &mut self.spare_wide);
            }
        }
        Ok(())
    }

    fn step(
        &mut self,
        index: usize,
        step: &ScheduledStep,
        start: u64,
        len: usize,
        deadline: Instant,
    ) -> Result<(), Diagnostic> {
        let (earlier, rest) = self.columns.split_at_mut(index);
        let out = &mut rest[0];
        // Most steps have too little work to pay for an allocation.
        let operands: &[&Column] = match step.operands[..] {
            [a] => &[&earlier[a]],
            [a, b] => &[&earlier[a], &earlier[b]],
            _ => &step.operands.iter().map(|&operand| &earlier[operand]).collect::<Vec<_>>(),
        };
        let len = operands.iter().map(|operand| operand.len()).max().unwrap_or(len);
        out.clear();
        match &step.action {
            Action::Constant(value) => out.push(Ok(*value)),
            Action::Captured(_) | Action::Counter => {}
            Action::Axis { stride, extent } => axis(out, start, len, *stride, *extent),
            Action::Apply(op) => operations::apply(*op, step.node, out, operands),
            Action::Table(table) => {
                out.extend((0..len).map(|k| table.get(operands[0].get(k) as usize).copied().unwrap_or(0)));
                out.inherit_faults(operands);
            }
            Action::Load { bytes, addends } => {
                match operands[..*addends] {
                    [fixed, moving] if moving.len() == 1 && out.ty != Ty::Bool => {
                        let find = || load::stretches(&fixed.wide, out.ty.bits() / 8);
                        match &self.stretches[index].get_or_insert_with(find)[..] {
                            [] => load::scattered(out, bytes, &[fixed, moving]),
                            stretches => load::stretched(out, bytes, stretches, moving.wide[0]),
                        }
                    }
                    _ => load::scattered(out, bytes, &operands[..*addends]),
                }
                if step.doubt.is_some()
                    || step.coverage.is_some()
                    || operands.iter().any(|operand| operand.has_faults())
                {
                    out.spread(len);
                }
                unset::fault(step, out, |k| {
                    operands[..*addends].iter().map(|own| own.get(k)).sum::<i128>() as u64
                });
                out.inherit_faults(operands);
            }
            Action::LoadRun(bytes, run) => {
                load::run(out, bytes, *run, start, len);
                unset::fault(step, out, |k| run.start as u64 + (start + k as u64) * run.stride as u64);
            }
            Action::Cover(coverage, ty) => cover(out, *coverage, *ty, operands[0], operands[1], len),
            Action::CoverRun(coverage, ty, run) => cover_run(out, *coverage, *ty, *run, start, len),
            Action::Reduce(body) => {
                let frame = self.inner[index].as_mut().expect("a reduction has a frame");
                let reduction = Reduction { body, node: step.node, operands, deadline };
                stack::deeper(|| reduction.run(frame, out, len))?;
            }
        }
        Ok(())
    }
}

fn axis(out: &mut Column, start: u64, len: usize, stride: u64, extent: u64) {
    let (mut index, mut within) = (start / stride % extent, start % stride);
    while out.wide.len() < len {
        let left = (len - out.wide.len()) as u64;
        if stride == 1 {
            out.wide.extend(index..index + left.min(extent - index));
            index = 0;
        } else {
            out.wide.extend(std::iter::repeat_n(index, left.min(stride - within) as usize));
            (index, within) = (if index + 1 == extent { 0 } else { index + 1 }, 0);
        }
    }
}

fn cover(
    out: &mut Column,
    coverage: Option<&Coverage>,
    ty: Ty,
    offsets: &Column,
    selected: &Column,
    len: usize,
) {
    let marked = (0..len).filter(|&k| selected.element(k) == Ok(1) && offsets.fault(k).is_none());
    if let Some(coverage) = coverage {
        coverage.mark_values(ty, marked.map(|k| offsets.get(k) as u64));
    }
    out.extend(std::iter::repeat_n(0, len));
    out.inherit_faults(&[offsets]);
}

fn cover_run(out: &mut Column, coverage: Option<&Coverage>, ty: Ty, run: Run, start: u64, len: usize) {
    let (stride, bits) = (run.stride as u64, ty.bits());
    let first = run.start as u64 + start * stride;
    out.push(Ok(0));
    match coverage {
        Some(coverage) if stride * 8 == bits => {
            coverage.mark(std::iter::once(first * 8..first * 8 + len as u64 * bits))
        }
        Some(coverage) => coverage.mark_values(ty, (0..len as u64).map(|k| first + k * stride)),
        None => {}
    }
}
