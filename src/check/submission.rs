//! What lasts between a case's dispatches on their way to the back end: the dispatches that wait to
//! be submitted together, and which values in memory are addresses.

use std::collections::BTreeSet;

use super::state::State;
use crate::backend::Backend;
use crate::case::{Case, Dispatch, Store, Write};
use crate::exec::{Addresses, Stop};
use crate::formula::{Graph, Kind, Memory, Term, Ty};
use crate::work::{Finished, Input, Work};

/// `address(a) - 8 + 8 * i` has a constant that lies a little outside `a`.
const NEAR: i128 = 1 << 32;

pub struct Submitter<'a> {
    case: &'a Case,
    /// With the push constants that each had.
    queued: Vec<(&'a Dispatch, Vec<u8>)>,
    /// `None` if no shader of the case uses addresses.
    address_sources: Option<BTreeSet<Memory>>,
    addresses: Addresses,
}

impl<'a> Submitter<'a> {
    pub fn new(case: &'a Case) -> Submitter<'a> {
        let uses_addresses =
            case.modules().any(|module| module.uses_addresses()) || case.works().any(Work::is_opencl);
        let address_sources = uses_addresses.then(BTreeSet::new);
        Submitter { case, queued: Vec::new(), address_sources, addresses: Addresses::default() }
    }

    pub fn queue(&mut self, dispatch: &'a Dispatch, state: &State) {
        self.queued.push((dispatch, state.get(Memory::Push).to_vec()));
    }

    /// What is queued and then this dispatch, each with its push constants.
    pub fn submission<'s>(
        &'s self,
        dispatch: &'s Dispatch,
        input: &Input<'s>,
    ) -> Vec<(&'s Dispatch, &'s [u8])> {
        self.queued
            .iter()
            .map(|(own, push)| (*own, push.as_slice()))
            .chain([(dispatch, input.push)])
            .collect()
    }

    /// For when the audit has given the results.
    pub fn clear_queue(&mut self) {
        self.queued.clear();
    }

    /// Runs the dispatch, after those that were queued.
    pub fn run(
        &mut self,
        backend: &mut dyn Backend,
        dispatch: &Dispatch,
        input: &Input,
    ) -> Result<Finished, Stop> {
        let (queued, input) =
            (std::mem::take(&mut self.queued), Input { addresses: &self.addresses, ..*input });
        let known = self.addresses.values().len();
        let finished = if queued.is_empty() {
            backend
                .run(&dispatch.work, &Input { grid: dispatch.work.grid(input.grid, input.memory)?, ..input })
        } else {
            let earlier =
                queued.iter().map(|(own, push)| (&own.work, Input { grid: own.grid, push, ..input }));
            backend.run_queue(&Vec::from_iter(earlier.chain([(&dispatch.work, input)])))
        };
        if let Some(sources) = self.address_sources.as_mut().filter(|_| self.addresses.values().len() > known)
        {
            sources.extend(input.address_holders.iter().map(|&index| Memory::Buffer(index)));
        }
        finished
    }

    /// Notes the addresses that a statement has just stored.
    pub fn note_store(&mut self, store: &Store, state: &State) {
        let graph = &store.formulas.graph;
        for write in store.writes.iter().filter(|write| write.value.ty == Ty::U64) {
            if self.follows_from_address(graph, write.value) {
                let words = written_words(graph, write, state.get(write.memory));
                self.addresses.values().extend(words.filter(|&word| self.is_near_a_buffer(word.into())));
                self.address_sources.iter_mut().for_each(|sources| _ = sources.insert(write.memory));
            }
        }
    }

    /// `address()` is folded into a constant, so it is known by its value. Random numbers and files
    /// have no such constant.
    fn follows_from_address(&self, graph: &Graph, value: Term) -> bool {
        let Some(sources) = &self.address_sources else { return false };
        let (mut waiting, mut seen) = (vec![value], std::collections::HashSet::new());
        while let Some(term) = waiting.pop() {
            match graph.node(term) {
                None if term.value().is_some_and(|constant| self.is_near_a_buffer(constant)) => return true,
                Some(node) if matches!(node.kind, Kind::Load { memory, .. } if sources.contains(&memory)) => {
                    return true;
                }
                Some(node) if seen.insert(term) => waiting.extend(&node.operands),
                _ => {}
            }
        }
        false
    }

    fn is_near_a_buffer(&self, value: i128) -> bool {
        let buffers = &self.case.buffers;
        let below = buffers[..buffers.partition_point(|own| i128::from(own.address) - NEAR <= value)].last();
        below.is_some_and(|own| value <= i128::from(own.address + own.ty.bytes()) + NEAR)
    }
}

/// Every word of the memory, unless it is plain which ones the write has set.
fn written_words<'b>(graph: &Graph, write: &Write, bytes: &'b [u8]) -> impl Iterator<Item = u64> + use<'b> {
    let (start, stride, count) = match (write.offset.value(), graph.run(write.offset, &write.domain)) {
        (Some(offset), _) => (offset as usize, 8, 1),
        (_, Some(run)) => (run.start, run.stride, write.domain.size() as usize),
        _ => (0, 8, bytes.len()),
    };
    let words = bytes.get(start..).unwrap_or_default().chunks(stride).take(count);
    words.filter_map(|word| word.first_chunk().copied().map(u64::from_le_bytes))
}
