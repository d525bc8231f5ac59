//! Evaluates a graph one chunk of positions at a time, each node as a column.
//!
//! Every node is computed for every position. An element that has no value carries a fault in its
//! place, and the fault counts only if that element is used: so `?:` is lazy, yet nodes are shared.

mod column;
mod coverage;
mod frame;
mod kernels;
mod reads;
mod reduce;
mod schedule;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rayon::prelude::*;

use super::{Domain, Graph, Kind, Memory, Term};
use crate::base::diag::Diagnostic;
pub use column::{Column, Fault};
pub use coverage::Coverage;
use frame::Frame;
use reads::Reads;
use schedule::Block;

/// The memory that a formula runs against.
pub trait Inputs: Sync {
    fn bytes(&self, memory: Memory, after: bool) -> &[u8];

    fn coverage(&self, _memory: Memory) -> Option<&Coverage> {
        None
    }
}

/// For a formula that reads no memory.
pub struct NoInputs;

impl Inputs for NoInputs {
    fn bytes(&self, _: Memory, _: bool) -> &[u8] {
        &[]
    }
}

/// Fails once the deadline has passed. A caller tells this error from others by the clock.
pub fn in_time(deadline: Instant) -> Result<(), Diagnostic> {
    if Instant::now() < deadline { Ok(()) } else { Err(Diagnostic::new("ran out of time while evaluating")) }
}

/// The steps that compute some terms over a domain.
pub struct Plan<'a> {
    graph: &'a Graph,
    domain: &'a Domain,
    block: Block<'a>,
    /// Holds what is the same at every position, so that no thread computes it again.
    first_frame: Frame,
    /// The root whose reads of results count as checked, and the uniform steps that have been marked.
    covering: Option<(usize, Vec<AtomicBool>)>,
    deadline: Instant,
}

/// The columns of some consecutive positions.
pub struct Chunk<'a> {
    plan: &'a Plan<'a>,
    frame: &'a Frame,
    pub start: u64,
    pub len: usize,
}

impl<'a> Plan<'a> {
    pub fn new(
        graph: &'a Graph,
        domain: &'a Domain,
        roots: &[Term],
        inputs: &'a dyn Inputs,
        deadline: Instant,
    ) -> Result<Plan<'a>, Diagnostic> {
        let block = schedule::schedule(graph, domain, roots, inputs);
        let first_frame = Frame::new(&block, deadline)?;
        Ok(Plan { graph, domain, block, first_frame, covering: None, deadline })
    }

    /// Makes a visit mark the results that this root reads.
    pub fn cover_reads_of(&mut self, root: usize) {
        let marked = self.block.steps.iter().map(|_| AtomicBool::new(false)).collect();
        self.covering = Some((self.block.roots[root], marked));
    }

    /// How many positions one thread takes at a time.
    pub fn task_size(&self) -> u64 {
        const WORTH_A_THREAD: u64 = 1 << 16;
        const MOST_TASKS: u64 = 256;
        let least = if self.block.has_loop() { self.block.chunk as u64 } else { WORTH_A_THREAD };
        self.domain.size().div_ceil(MOST_TASKS).next_multiple_of(least).max(least)
    }

    /// Calls `visit` on each chunk of `positions`, in order.
    pub fn visit(
        &self,
        positions: Range<u64>,
        mut visit: impl FnMut(&Chunk) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let mut frame = self.first_frame.clone();
        for start in positions.clone().step_by(self.block.chunk) {
            in_time(self.deadline)?;
            let len = (positions.end - start).min(self.block.chunk as u64) as usize;
            frame.run(&self.block, start, len, self.deadline)?;
            visit(&Chunk { plan: self, frame: &frame, start, len })?;
            if let Some((root, marked)) = &self.covering {
                let mut reads = Reads::new(&self.block, self.deadline);
                reads.add(&frame.columns, *root, 0..len);
                let is_new = |step: usize| {
                    !self.block.steps[step].uniform || !marked[step].swap(true, Ordering::Relaxed)
                };
                reads.mark(&mut frame, start, is_new)?;
            }
        }
        Ok(())
    }

    /// Visits the whole domain on all threads. Task `n` gets the n-th state and the n-th
    /// [`Plan::task_size`] positions; the states come back in order, or else the earliest error.
    pub fn visit_all<S: Send>(
        &self,
        states: impl Iterator<Item = S>,
        visit: impl Fn(&mut S, &Chunk) -> Result<(), Diagnostic> + Sync,
    ) -> Result<Vec<S>, Diagnostic> {
        let (size, task_size) = (self.domain.size(), self.task_size());
        let tasks: Vec<_> = (0..size).step_by(task_size as usize).zip(states).collect();
        let work = |(start, mut state): (u64, S)| {
            self.visit(start..size.min(start + task_size), |chunk| visit(&mut state, chunk)).map(|()| state)
        };
        // Small cases are the common ones, and they need not start the thread pool.
        if tasks.len() <= 1 {
            return tasks.into_iter().map(work).collect();
        }
        tasks.into_par_iter().map(work).collect::<Vec<_>>().into_iter().collect()
    }
}

impl Chunk<'_> {
    pub fn column(&self, root: usize) -> &Column {
        &self.frame.columns[self.plan.block.roots[root]]
    }

    /// The column, unless an element that `used` selects has a fault.
    pub fn checked(&self, root: usize, used: Option<&Column>) -> Result<&Column, Diagnostic> {
        let column = self.column(root);
        if !column.has_faults() {
            return Ok(column);
        }
        let is_used = |&k: &usize| used.is_none_or(|used| used.get(k) != 0);
        let Some((k, fault)) = (0..self.len).filter(is_used).find_map(|k| Some((k, column.fault(k)?))) else {
            return Ok(column);
        };
        let node = &self.plan.graph.nodes[fault.node];
        let message = fault.problem.explain(if let Kind::Apply(op) = node.kind { Some(op) } else { None });
        Err(node.span.error(match self.plan.domain.describe(self.start + k as u64) {
            place if place.is_empty() => message,
            place => format!("{message}, at {place}"),
        }))
    }
}
