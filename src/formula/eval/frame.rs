//! The columns of one block, and the running of its steps.

use std::time::Instant;

use super::schedule::{Action, Block, Step};
use super::{Column, Coverage, Fault, kernels, reduce};
use crate::base::diag::Diagnostic;
use crate::base::stack;
use crate::formula::meaning::{self, Problem};
use crate::formula::{Op, Run, Ty};

#[derive(Clone)]
pub struct Frame {
    pub columns: Vec<Column>,
    /// The frame of each reduction, by its step.
    pub inner: Vec<Option<Frame>>,
    varying: Vec<usize>,
}

impl Frame {
    pub fn new(block: &Block, deadline: Instant) -> Result<Frame, Diagnostic> {
        let mut frame = Frame { columns: Vec::new(), inner: Vec::new(), varying: Vec::new() };
        for (index, step) in block.steps.iter().enumerate() {
            frame.columns.push(step.empty.clone());
            frame.inner.push(match &step.action {
                Action::Reduce(_, body) => Some(stack::deeper(|| Frame::new(body, deadline))?),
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

    pub fn run(
        &mut self,
        block: &Block,
        start: u64,
        len: usize,
        deadline: Instant,
    ) -> Result<(), Diagnostic> {
        for position in 0..self.varying.len() {
            let index = self.varying[position];
            self.step(index, &block.steps[index], start, len, deadline)?;
        }
        Ok(())
    }

    fn step(
        &mut self,
        index: usize,
        step: &Step,
        start: u64,
        len: usize,
        deadline: Instant,
    ) -> Result<(), Diagnostic> {
        let (earlier, rest) = self.columns.split_at_mut(index);
        let out = &mut rest[0];
        let operands: Vec<&Column> = step.operands.iter().map(|&operand| &earlier[operand]).collect();
        let len = operands.iter().map(|operand| operand.len()).max().unwrap_or(len);
        out.clear();
        match &step.action {
            Action::Constant(value) => out.push(Ok(*value)),
            Action::Captured(_) | Action::Counter => {}
            Action::Axis { stride, extent } => axis(out, start, len, *stride, *extent),
            Action::Apply(Op::Pick) => pick(out, &operands, len),
            Action::Apply(Op::Both) if operands.iter().any(|own| own.has_faults()) => {
                both(out, &operands, len)
            }
            Action::Apply(Op::Nth) if operands[1..].iter().all(|flag| flag.len() == 1) => {
                nth(step.node, out, &operands)
            }
            Action::Apply(op) => apply(*op, step.node, out, &operands, len),
            Action::Table(table) => {
                out.extend((0..len).map(|k| table.get(operands[0].get(k) as usize).copied().unwrap_or(0)));
                out.inherit_faults(&operands);
            }
            Action::Load(bytes) => {
                load(out, bytes, (0..len).map(|k| operands[0].get(k) as usize));
                out.inherit_faults(&operands);
            }
            Action::LoadRun(bytes, run) => load_run(out, bytes, *run, start as usize, len),
            Action::Cover(coverage, ty) => cover(out, *coverage, *ty, operands[0], operands[1], len),
            Action::CoverRun(coverage, ty, run) => cover_run(out, *coverage, *ty, *run, start, len),
            Action::Reduce(fold, body) => {
                let frame = self.inner[index].as_mut().expect("a reduction has a frame");
                let reduction =
                    reduce::Reduction { fold: *fold, body, node: step.node, operands: &operands, deadline };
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

fn apply(op: Op, node: usize, out: &mut Column, operands: &[&Column], len: usize) {
    if !kernels::run(op, out, operands) {
        let mut values = vec![0; operands.len()];
        for k in 0..len {
            values.iter_mut().zip(operands).for_each(|(value, operand)| *value = operand.get(k));
            let result = meaning::apply(op, out.ty, operands[0].ty, &values);
            out.push(result.map_err(|problem: Problem| Fault { node, problem }));
        }
    }
    out.inherit_faults(operands);
}

fn pick(out: &mut Column, operands: &[&Column], len: usize) {
    let (index, items) = (operands[0], &operands[1..]);
    let chosen = |k: usize| items[(index.get(k) as usize).min(items.len() - 1)];
    if items.iter().any(|item| item.has_faults()) {
        (0..len).for_each(|k| out.push(chosen(k).element(k)));
    } else if !kernels::select(out, operands, len) {
        out.extend((0..len).map(|k| chosen(k).get(k)));
    }
    out.inherit_faults(&[index]);
}

fn both(out: &mut Column, operands: &[&Column], len: usize) {
    for k in 0..len {
        let (a, b) = (operands[0].element(k), operands[1].element(k));
        out.push(if a == Ok(0) || b == Ok(0) { Ok(0) } else { a.and(b) });
    }
}

/// With the same flags at every position, they are counted once.
fn nth(node: usize, out: &mut Column, operands: &[&Column]) {
    let (index, flags) = (operands[0], &operands[1..]);
    let positions = meaning::true_positions(flags.iter().map(|flag| flag.get(0)));
    for k in 0..index.len() {
        out.push(meaning::nth(&positions, index.get(k)).map_err(|problem| Fault { node, problem }));
    }
    out.inherit_faults(operands);
}

/// An offset outside the memory comes only from an element with a fault.
#[inline]
fn load(out: &mut Column, bytes: &[u8], offsets: impl Iterator<Item = usize>) {
    #[inline]
    fn at<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
        bytes.get(offset..).and_then(|rest| rest.first_chunk()).copied().unwrap_or([0; N])
    }
    match out.ty.bits() {
        1 => out.narrow.extend(offsets.map(|bit| u32::from(at::<1>(bytes, bit / 8)[0] >> (bit % 8) & 1))),
        8 => out.narrow.extend(offsets.map(|offset| u32::from(at::<1>(bytes, offset)[0]))),
        16 => out.narrow.extend(offsets.map(|offset| u32::from(u16::from_le_bytes(at(bytes, offset))))),
        32 => out.narrow.extend(offsets.map(|offset| u32::from_le_bytes(at(bytes, offset)))),
        _ => out.wide.extend(offsets.map(|offset| u64::from_le_bytes(at(bytes, offset)))),
    }
    kernels::wrap(out);
}

fn load_run(out: &mut Column, bytes: &[u8], run: Run, start: usize, len: usize) {
    let first = run.start + start * run.stride;
    let packed =
        bytes.get(first..first + len * run.stride).filter(|_| run.stride as u64 * 8 == out.ty.bits());
    // The library's copy uses the widest loads that the processor has, and large reads are bound by those.
    let copied = packed.filter(|_| cfg!(target_endian = "little")).and_then(|bytes| match run.stride {
        4 => bytemuck::try_cast_slice(bytes).ok().map(|words| out.narrow.extend_from_slice(words)),
        8 => bytemuck::try_cast_slice(bytes).ok().map(|words| out.wide.extend_from_slice(words)),
        _ => None,
    });
    if copied.is_none() {
        load(out, bytes, (0..len).map(|k| first + k * run.stride));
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
