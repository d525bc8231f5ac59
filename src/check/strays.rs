//! Finds what a dispatch changed and no check covers.

use rayon::prelude::*;

use super::explain::{self, Failure, MOST_SHOWN, Wrong};
use super::judge::Judge;
use super::{Difference, LaneMap};
use crate::formula::eval::Coverage;
use crate::formula::{Memory, Ty};
use crate::num::ScalarType;

/// Coverage words that one thread takes at a time.
const WORDS_PER_TASK: usize = 1 << 13;

/// Every buffer is watched, and each register that a check covers in part.
pub fn find(judge: &Judge) -> Vec<Failure> {
    let watched = judge
        .coverage
        .iter()
        .filter(|(memory, coverage)| matches!(memory, Memory::Buffer(_)) || coverage.times_marked() > 0);
    watched.filter_map(|(&memory, coverage)| in_memory(judge, memory, coverage)).collect()
}

/// A scalar of a memory: its offset in bits, and its type.
type Element = (u64, Ty);

#[derive(Default)]
struct Changed {
    first: Vec<Element>,
    count: u64,
}

fn in_memory(judge: &Judge, memory: Memory, coverage: &Coverage) -> Option<Failure> {
    let (before, after) = (judge.before.get(memory), judge.after.get(memory));
    let bytes_per_word = coverage.granule_bits() * 8;
    let words = before.len().div_ceil(bytes_per_word);
    let task = |task: usize| {
        let mut changed = Changed::default();
        let mut last = None;
        for word in task * WORDS_PER_TASK..words.min((task + 1) * WORDS_PER_TASK) {
            let (covered, bytes) =
                (coverage.word(word), word * bytes_per_word..before.len().min((word + 1) * bytes_per_word));
            if covered == u64::MAX || before[bytes.clone()] == after[bytes.clone()] {
                continue;
            }
            let mut granules =
                differing_granules(&before[bytes.clone()], &after[bytes], coverage.granule_bits()) & !covered;
            while granules != 0 {
                let bit = (word * 64 + granules.trailing_zeros() as usize) * coverage.granule_bits();
                granules &= granules - 1;
                if let Some(element) =
                    element_at(judge, memory, bit as u64).filter(|&own| last.replace(own) != Some(own))
                {
                    changed.count += 1;
                    changed.first.extend((changed.first.len() < MOST_SHOWN).then_some(element));
                }
            }
        }
        changed
    };
    let tasks = match words.div_ceil(WORDS_PER_TASK) {
        1 => vec![task(0)],
        tasks => (0..tasks).into_par_iter().map(task).collect(),
    };
    let count = tasks.iter().map(|task| task.count).sum();
    let first: Vec<Element> = tasks.into_iter().flat_map(|task| task.first).take(MOST_SHOWN).collect();
    (count > 0).then(|| failure(judge, memory, &first, count))
}

/// A flag for each of up to 64 granules.
fn differing_granules(before: &[u8], after: &[u8], granule_bits: usize) -> u64 {
    fn by<const N: usize>(before: &[u8], after: &[u8]) -> u64 {
        let pairs = before.as_chunks::<N>().0.iter().zip(after.as_chunks::<N>().0);
        pairs.enumerate().fold(0, |flags, (k, (a, b))| flags | u64::from(a != b) << k)
    }
    match granule_bits {
        1 => before.iter().zip(after).rfold(0, |flags, (a, b)| flags << 8 | u64::from(a ^ b)),
        8 => by::<1>(before, after),
        16 => by::<2>(before, after),
        32 => by::<4>(before, after),
        _ => by::<8>(before, after),
    }
}

/// `None` for a bit of a mask that belongs to no launched lane.
fn element_at(judge: &Judge, memory: Memory, bit: u64) -> Option<Element> {
    match memory {
        Memory::Buffer(index) => {
            let (scalar, offset) = judge.case.buffers[index].ty.scalar_at(bit / 8);
            Some((offset * 8, Ty::Typed(scalar)))
        }
        Memory::Exec | Memory::Vcc => explain::lane_of_bit(judge.dispatch.grid, bit).map(|_| (bit, Ty::Bool)),
        _ => Some((bit / 32 * 32, Ty::Typed(ScalarType::U32))),
    }
}

fn failure(judge: &Judge, memory: Memory, first: &[Element], count: u64) -> Failure {
    let (case, grid) = (judge.case, judge.dispatch.grid);
    let name = memory.name(&case.buffers);
    let values = |(bit, ty): Element| {
        [judge.before, judge.after].map(|state| {
            let bytes = &state.get(memory)[bit as usize / 8..];
            ty.typed().map_or((bytes[0] >> (bit % 8) & 1).into(), |scalar| scalar.read(bytes))
        })
    };
    let difference = |&(bit, ty): &Element| {
        let [before, after] = values((bit, ty));
        let at = match memory {
            Memory::Buffer(_) => explain::element_name(case, memory, bit / 8),
            Memory::Exec | Memory::Vcc => format!("lane {}", explain::lane_of_bit(grid, bit).unwrap_or(0)),
            Memory::Vector(_) => format!("lane {}", bit / 32),
            _ => format!("wave {}", bit / 32),
        };
        Difference::new(bit / ty.bits(), at, ty, &[before], after)
    };
    let span = match memory {
        Memory::Buffer(index) => &case.buffers[index].span,
        _ => {
            let checks = &judge.dispatch.checks;
            let covering =
                checks.iter().find(|check| check.formulas.graph.results_read().any(|own| own == memory));
            &covering.unwrap_or(&checks[0]).formulas.span
        }
    };
    let help = format!("what no check covers must stay unchanged; `expect {name} = any` frees it");
    let noun = if matches!(memory, Memory::Buffer(_)) { "element" } else { "value" };
    let headline = format!(
        "{count} {noun}{} of `{name}` that no check covers changed",
        if count == 1 { "" } else { "s" }
    );
    let differences = first.iter().map(difference).collect();
    let mismatch = explain::summary(span, (count, count), differences, Vec::new(), LaneMap::default());
    let ((bit, ty), [before, after]) = (first[0], values(first[0]));
    let first_wrong = Some(Wrong::new(memory, if ty == Ty::Bool { bit } else { bit / 8 }, ty, before, after));
    Failure { error: span.error(headline).with_help(help), mismatch, first_wrong }
}
