//! Turns a load of a value that nothing set into a fault, which then counts only where the value is used.

use std::ops::Range;

use super::schedule::Step;
use super::{Column, Fault};
use crate::base::memory::POISON;
use crate::formula::meaning::Problem;
use crate::formula::{Graph, Kind, Memory};

/// Knows which bytes nothing has set.
pub trait Unset: Sync {
    /// False spares asking about each value.
    fn may_be(&self, memory: Memory, after: bool) -> bool;

    /// Of an input, it is asked only about values that hold the poison.
    fn is(&self, memory: Memory, after: bool, bytes: Range<usize>) -> bool;
}

/// A load that may read what nothing has set.
#[derive(Clone, Copy)]
pub struct Doubt<'a> {
    pub unset: &'a dyn Unset,
    pub memory: Memory,
    pub after: bool,
}

const UNSET: &str = "nothing has set byte {}";

pub fn fault(step: &Step, loaded: &mut Column, offset_of: impl Fn(usize) -> u64) {
    let (Some(Doubt { unset, memory, after }), Some(scalar)) = (step.doubt, loaded.ty.typed()) else {
        return;
    };
    let poison = scalar.to_bits(scalar.read(&[POISON; 8]));
    if !after && !loaded.holds(poison) {
        return;
    }
    for k in 0..loaded.len() {
        let offset = offset_of(k) as usize;
        if unset.is(memory, after, offset..offset.saturating_add(scalar.bytes())) {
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
    pub span: crate::base::diag::Span,
}

impl Fault {
    pub fn as_unset_use(self, graph: &Graph) -> Option<UnsetUse> {
        let node = &graph.nodes[self.node];
        let Kind::Load { memory, after } = node.kind else { return None };
        Some(UnsetUse { memory, after, offset: self.problem.value as u64, span: node.span.clone() })
    }
}
