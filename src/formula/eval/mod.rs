//! Evaluates a graph one chunk of positions at a time, each node as a column.
//!
//! Every node is computed for every position. An element that has no value carries a fault in its
//! place, and the fault counts only if that element is used: so `?:` is lazy, yet nodes are shared.

mod column;
mod coverage;
mod faults;
mod fill;
mod frame;
mod kernels;
mod load;
mod lockstep;
mod operations;
mod range;
mod reads;
mod reduce;
mod scan;
mod schedule;
mod sort;
mod unset;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rayon::prelude::*;

use super::{Domain, Graph, Kind, Memory, Term};
use crate::base::diag::Diagnostic;
use crate::base::memory::POISON;
pub use column::Column;
pub use coverage::Coverage;
pub use faults::Fault;
use frame::Frame;
use reads::{Goal, Reads};
use schedule::{Scheduler, Sequence};
pub use unset::{Unset, UnsetUse};

/// The memory that a formula runs against.
pub trait Inputs: Sync {
    fn bytes(&self, memory: Memory, after: bool) -> &[u8];

    fn coverage(&self, _memory: Memory) -> Option<&Coverage> {
        None
    }

    /// With this, loading a value that nothing has set is a fault.
    fn unset(&self) -> Option<&dyn Unset> {
        None
    }

    /// The byte that `poison` stands for.
    fn poison(&self) -> u8 {
        POISON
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
    block: Sequence<'a>,
    /// Holds what is the same at every position, so that no thread computes it again.
    first_frame: Frame,
    assertion: Option<Assertion>,
    deadline: Instant,
}

/// The root whose reads of results count as checked.
struct Assertion {
    step: usize,
    /// For each [`Goal`], the uniform steps that it has been through.
    visited: [Vec<AtomicBool>; 2],
    has_compared: AtomicBool,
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
        Plan::of(Scheduler { graph, domain, inputs, keeps_columns: false }, roots, deadline)
    }

    /// A plan whose visits also mark the results that the root with the number `condition` reads.
    pub fn of_assertion(
        graph: &'a Graph,
        domain: &'a Domain,
        (roots, condition): (&[Term], usize),
        inputs: &'a dyn Inputs,
        deadline: Instant,
    ) -> Result<Plan<'a>, Diagnostic> {
        let plan = Plan::of(Scheduler { graph, domain, inputs, keeps_columns: true }, roots, deadline)?;
        let visited = [(); 2].map(|()| plan.block.steps.iter().map(|_| AtomicBool::new(false)).collect());
        let assertion = Assertion { step: plan.block.roots[condition], visited, has_compared: false.into() };
        Ok(Plan { assertion: Some(assertion), ..plan })
    }

    fn of(scheduler: Scheduler<'a>, roots: &[Term], deadline: Instant) -> Result<Plan<'a>, Diagnostic> {
        let block = scheduler.schedule(roots);
        let first_frame = Frame::new(&block, deadline)?;
        let Scheduler { graph, domain, .. } = scheduler;
        Ok(Plan { graph, domain, block, first_frame, assertion: None, deadline })
    }

    /// It is an assertion, and all that its visits have read of the results made its ranges empty.
    pub fn asserted_nothing(&self) -> bool {
        self.assertion.as_ref().is_some_and(|assertion| !assertion.has_compared.load(Ordering::Relaxed))
    }

    /// How many positions one thread takes at a time.
    pub fn task_size(&self) -> u64 {
        const WORTH_A_THREAD: u64 = 1 << 16;
        const STEPS_OF_A_LONG_FORMULA: usize = 256;
        const MOST_TASKS: u64 = 256;
        let is_slow = self.block.has_loop() || self.block.steps.len() > STEPS_OF_A_LONG_FORMULA;
        let least = if is_slow { self.block.chunk as u64 } else { WORTH_A_THREAD };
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
            let Some(assertion) = &self.assertion else { continue };
            for (goal, visited) in [Goal::Cover, Goal::FindCompared].into_iter().zip(&assertion.visited) {
                if goal == Goal::Cover || self.asserted_nothing() {
                    let mut reads = Reads::new(&self.block, goal, self.deadline);
                    reads.add(assertion.step, &vec![true; len]);
                    let is_new = |step: usize| {
                        !self.block.steps[step].uniform || !visited[step].swap(true, Ordering::Relaxed)
                    };
                    reads.mark(&mut frame, start, is_new)?;
                    assertion.has_compared.fetch_or(reads.found, Ordering::Relaxed);
                }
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
