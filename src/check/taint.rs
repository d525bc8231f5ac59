//! What the audit knows to be unset, from one dispatch to the next, and the results that came of it.
//!
//! The audit sees what a program should write, and the checks see what the device did write. So a
//! state keeps the two views apart.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use super::explain;
use super::hazard::LocatedHazard;
use super::state::State;
use super::unset::{Moment, UseFinder};
use super::unset_mask::UnsetMask;
use crate::amd::launch::Registers;
use crate::audit::ByteSet;
use crate::backend::reference::{AuditReport, Holder};
use crate::base::diag::Diagnostic;
use crate::case::{Case, Check, Dispatch};
use crate::formula::Memory;
use crate::formula::eval::Unset;
use crate::work::Input;

#[derive(Default)]
pub struct Taint {
    /// By the buffer's address.
    buffers: BTreeMap<u64, ByteSet>,
    pub registers: Registers,
    /// The audit has run every group of the dispatch, so `buffers` is true of its results.
    is_complete: bool,
    /// Each memory's runs of bits that were written from an unset value, by their start, with the
    /// end and the number of the hazard.
    results: BTreeMap<Memory, BTreeMap<u64, (u64, usize)>>,
    hazards: Vec<LocatedHazard>,
}

impl Taint {
    pub fn before(state: &State, case: &Case) -> Taint {
        let mut taint = Taint::default();
        for (memory, unset) in state.unset_in_audit() {
            match (memory, &State::words_of(memory)[..]) {
                // The audit takes a file's variables to be set when a dispatch starts.
                (Memory::Buffer(index), _) if case.symbols.contains_key(&index) => {}
                (Memory::Buffer(index), _) => {
                    drop(taint.buffers.insert(case.buffers[index].address, unset.into()))
                }
                (_, &[register]) => {
                    let byte = |at: usize| if unset.has_all(at..at + 1) { u8::MAX } else { 0 };
                    let word = |cell: usize| u32::from_le_bytes(std::array::from_fn(|k| byte(4 * cell + k)));
                    taint.registers.insert(register, (0..state.get(memory).len() / 4).map(word).collect());
                }
                _ => {}
            }
        }
        taint
    }

    pub fn of_regions(&self, input: &Input) -> Vec<Option<&ByteSet>> {
        input.memory.iter().map(|region| self.buffers.get(&region.address)).collect()
    }

    /// Takes in what the audit of a dispatch has found.
    pub fn update(&mut self, report: &AuditReport, case: &Case, dispatch: &Dispatch, input: &Input) {
        self.is_complete = report.stop.is_none() && report.groups == input.grid.group_count();
        for (region, written) in input.memory.iter().zip(&report.written) {
            if let Some(unset) = self.buffers.get_mut(&region.address) {
                let written = written.bits().iter().chain(std::iter::repeat(&0));
                *unset =
                    ByteSet::from_bits(unset.bits().iter().zip(written).map(|(own, it)| own & !it).collect());
            }
        }
        (self.results, self.hazards) = Default::default();
        for result in &report.unset_results {
            let tainted = match result.holder {
                Holder::Region(region) => {
                    let address = input.memory[region].address;
                    match case.buffer_at(address) {
                        Some(index) => {
                            let unset = self.buffers.entry(address).or_default();
                            result.bits.iter().for_each(|bits| {
                                unset.insert(bits.start as usize / 8..bits.end.div_ceil(8) as usize)
                            });
                            vec![(Memory::Buffer(index), result.bits.clone())]
                        }
                        None => in_symbols(case, dispatch, address, &result.bits),
                    }
                }
                Holder::Register(register) => {
                    let mut read =
                        dispatch.checks.iter().flat_map(|check| check.formulas.graph.results_read());
                    let Some(memory) = read.find(|&own| State::words_of(own).contains(&register)) else {
                        continue;
                    };
                    let words = State::words_of(memory);
                    let half = words.iter().position(|&word| word == register).unwrap_or(0) as u64;
                    let runs =
                        result.bits.iter().flat_map(|bits| interleaved(bits, half, words.len() as u64));
                    vec![(memory, runs.collect())]
                }
            };
            if dispatch.sought.contains(result.hazard.kind) && !tainted.is_empty() {
                for (memory, runs) in tainted {
                    let runs = runs.into_iter().map(|bits| (bits.start, (bits.end, self.hazards.len())));
                    self.results.entry(memory).or_default().extend(runs);
                }
                self.hazards.push(LocatedHazard::new(&result.hazard, case, dispatch, input));
            }
        }
    }

    /// Hands the buffers' unset bytes on to the results. Returns the hazard behind the first tainted
    /// result that a check uses.
    pub fn settle(
        mut self,
        case: &Case,
        dispatch: &Dispatch,
        before: &State,
        after: &mut State,
        deadline: Instant,
    ) -> Result<Option<LocatedHazard>, Diagnostic> {
        for (&address, unset) in
            self.buffers.iter().filter(|(_, unset)| self.is_complete && !unset.is_empty())
        {
            let memory = Memory::Buffer(case.buffer_at(address).expect("only buffers are kept"));
            after.set_unset_in_audit(memory, UnsetMask::of(unset, after.get(memory).len()));
        }
        for check in dispatch.checks.iter().filter(|_| !self.hazards.is_empty()) {
            let checked = CheckedBits { taint: &self, mask: mask_of(check) };
            let finder = UseFinder { run: Moment { before, after }, unset: &checked, deadline };
            if let Some(used) = finder.in_check(check)? {
                let hazard = self.runs_in(used.memory, used.bits()).next().map(|(_, hazard)| hazard);
                let element = Some(explain::element_name(case, used.memory, used.bits().start / 8));
                return Ok(hazard.map(|number| LocatedHazard { element, ..self.hazards.swap_remove(number) }));
            }
        }
        Ok(None)
    }

    /// The tainted parts of these bits, each with its hazard.
    fn runs_in(&self, memory: Memory, bits: Range<u64>) -> impl Iterator<Item = (Range<u64>, usize)> {
        let runs = self.results.get(&memory).into_iter().flat_map(move |runs| runs.range(..bits.end).rev());
        runs.take_while(move |(_, (end, _))| *end > bits.start)
            .map(move |(&start, &(end, hazard))| (start.max(bits.start)..end.min(bits.end), hazard))
    }
}

/// Runs of bits of the region at `address`, as they lie in each buffer that is declared over a variable there.
fn in_symbols(
    case: &Case,
    dispatch: &Dispatch,
    address: u64,
    runs: &[Range<u64>],
) -> Vec<(Memory, Vec<Range<u64>>)> {
    let in_buffer = |index: usize| {
        let buffer = &case.buffers[index];
        let (first, length) = (8 * buffer.address.checked_sub(address)?, 8 * buffer.ty.bytes());
        let moved = |bit: u64| bit.saturating_sub(first).min(length);
        let runs = runs.iter().map(|bits| moved(bits.start)..moved(bits.end)).filter(|bits| !bits.is_empty());
        Some((Memory::Buffer(index), runs.collect()))
    };
    case.symbols_of(dispatch).filter_map(in_buffer).collect()
}

/// Bits of a row of words, as they lie in a memory where that is word `half` of every `words`.
fn interleaved(bits: &Range<u64>, half: u64, words: u64) -> Vec<Range<u64>> {
    let in_cell = |cell: u64| {
        let shift = 32 * (cell * (words - 1) + half);
        bits.start.max(32 * cell) + shift..bits.end.min(32 * cell + 32) + shift
    };
    if words == 1 {
        vec![bits.clone()]
    } else {
        (bits.start / 32..bits.end.div_ceil(32)).map(in_cell).collect()
    }
}

/// The bits of a value that a check compares, and its width. `None` if those vary.
fn mask_of(check: &Check) -> Option<(u64, Option<u64>)> {
    let Some(masked) = check.comparisons.first().filter(|comparison| comparison.masked) else {
        return Some((u64::MAX, None));
    };
    let mask = check.formulas.graph.node(masked.recorded)?.operands.get(1)?;
    Some((mask.value()? as u64, Some(mask.ty.bits())))
}

struct CheckedBits<'a> {
    taint: &'a Taint,
    mask: Option<(u64, Option<u64>)>,
}

impl Unset for CheckedBits<'_> {
    fn may_be(&self, memory: Memory, after: bool) -> bool {
        after && self.taint.results.contains_key(&memory)
    }

    fn is(&self, memory: Memory, _after: bool, bits: Range<u64>) -> bool {
        let ones = |run: &Range<u64>| {
            u64::MAX.unbounded_shr(64 - (run.end - run.start) as u32) << (run.start - bits.start)
        };
        let tainted = self.taint.runs_in(memory, bits.clone()).fold(0, |all, (run, _)| all | ones(&run));
        match self.mask.filter(|(_, width)| width.is_none_or(|width| width == bits.end - bits.start)) {
            Some((mask, _)) => tainted & mask != 0,
            None => tainted == ones(&bits),
        }
    }
}
