//! Turns a load of a value that nothing set into a fault, which then counts only where the value is used.

use std::ops::Range;

use super::schedule::ScheduledStep;
use super::{Column, Fault};
use crate::base::diag::Span;
use crate::base::memory::POISON;
use crate::formula::meaning::Problem;
use crate::formula::{Graph, Kind, Memory, Ty};

/// Knows which bits nothing has set.
pub trait Unset: Sync {
    /// False spares asking about each value.
    fn may_be(&self, memory: Memory, after: bool) -> bool;

    /// Of an input, it is asked only about values that hold the poison.
    fn is(&self, memory: Memory, after: bool, bits: Range<u64>) -> bool;
}

/// A load that may read what nothing has set.
#[derive(Clone, Copy)]
pub struct Doubt<'a> {
    pub unset: &'a dyn Unset,
    pub memory: Memory,
    pub after: bool,
}

const UNSET: &str = "nothing has set byte {}";

pub fn fault(step: &ScheduledStep, loaded: &mut Column, offset_of: impl Fn(usize) -> u64) {
    let Some(Doubt { unset, memory, after }) = step.doubt else { return };
    let poison = u64::from_ne_bytes([POISON; 8]) >> (64 - loaded.ty.bits());
    if !after && !loaded.holds(poison) {
        return;
    }
    for k in 0..loaded.len() {
        let offset = offset_of(k);
        if unset.is(memory, after, bits_at(offset, loaded.ty)) {
            let problem = Problem { message: UNSET, value: offset as i128 };
            loaded.faults.listed.push((k, Fault { node: step.node, problem }));
        }
    }
}

/// The load that met a value that nothing set.
pub struct UnsetUse {
    pub memory: Memory,
    pub after: bool,
    pub offset: u64,
    pub ty: Ty,
    pub span: Span,
}

impl UnsetUse {
    pub fn bits(&self) -> Range<u64> {
        bits_at(self.offset, self.ty)
    }
}

/// An offset is in bits for a `bool`, and otherwise in bytes.
fn bits_at(offset: u64, ty: Ty) -> Range<u64> {
    let start = offset.saturating_mul(if ty == Ty::Bool { 1 } else { 8 });
    start..start.saturating_add(ty.bits())
}

impl Fault {
    pub fn as_unset_use(self, graph: &Graph) -> Option<UnsetUse> {
        let node = &graph.nodes[self.node];
        let Kind::Load { memory, after } = node.kind else { return None };
        Some(UnsetUse {
            memory,
            after,
            offset: self.problem.value as u64,
            ty: node.ty,
            span: node.span.clone(),
        })
    }
}
