//! The rule on missing `s_waitcnt`: reading a load's result that no path has waited for is an error.
//!
//! The engine finishes each load at once, so without this rule a program that is wrong on hardware
//! would pass. Each register of each load is followed along every path until something overwrites it.
//! A read is refused if it is reached from the load, and none of the paths between them waits.

use std::collections::{BTreeSet, HashMap};

use super::isa::{Counter, Generation, Halves, Instruction, RegisterHalves};
use super::program::{Located, Program};
use crate::base::diag::TextError;

pub fn check(program: &Program) -> Result<(), TextError> {
    let footprint = |located: &Located| [located.instruction.reads(), located.instruction.writes()];
    let footprints = &Vec::from_iter(program.instructions.iter().map(footprint));
    for load in
        program.instructions.iter().filter(|located| !located.instruction.op.facts.counters.is_empty())
    {
        for part in load.instruction.writes() {
            let search = Search { program, footprints, load, part };
            // Correct code ends here, after a search that stops at the first wait.
            let early = search.reads(false);
            if early.is_empty() {
                continue;
            }
            if let Some(&index) = early.difference(&search.reads(true)).next() {
                return Err(search.error(&program.instructions[index]));
            }
        }
    }
    Ok(())
}

/// For each counter: how many accesses are sure to finish after the load, or `DONE` once it has finished.
type Pending = [u16; Counter::ALL.len()];
const DONE: u16 = u16::MAX;
const FINISHED: Pending = [DONE; Counter::ALL.len()];

struct Search<'a> {
    program: &'a Program,
    /// What each instruction reads and writes.
    footprints: &'a [[Vec<RegisterHalves>; 2]],
    load: &'a Located,
    part: RegisterHalves,
}

impl Search<'_> {
    /// The indices of the instructions that read the part, on a path that has waited or on one that has not.
    fn reads(&self, after_wait: bool) -> BTreeSet<usize> {
        let start: Pending =
            Counter::ALL.map(|counter| if self.load.instruction.is_counted_on(counter) { 0 } else { DONE });
        let mut waiting = BTreeSet::from([(self.load.next(), start, self.part.halves)]);
        let (mut seen, mut found) = (HashMap::<_, Vec<Pending>>::new(), BTreeSet::new());
        while let Some((offset, pending, halves)) = waiting.pop_first() {
            let Some(index) = self.program.index_at(offset) else { continue };
            // A higher count finishes no later. So one path can stand for the many that branches around loads make.
            let stands_for_it = |other: &Pending| {
                other.iter().zip(pending).all(|(&other, own)| other == own || (other > own) == after_wait)
            };
            let others = seen.entry((index, halves)).or_default();
            if (pending == FINISHED && !after_wait) || others.iter().any(stands_for_it) {
                continue;
            }
            others.push(pending);
            let (located, [reads, writes]) = (&self.program.instructions[index], &self.footprints[index]);
            if self.overlap(reads).intersects(halves) {
                if (pending == FINISHED) == after_wait {
                    found.insert(index);
                } else {
                    // A wait that only comes after an early read does not excuse it in the next round.
                    continue;
                }
            }
            let halves = halves - self.overlap(writes);
            let pending = self.advance(pending, &located.instruction);
            // A function may wait before it returns, and a compiler's always does.
            let is_call = located.instruction.op.facts.flow.is_call();
            let state_at =
                |next| (next, if is_call && next == located.next() { FINISHED } else { pending }, halves);
            waiting.extend(located.successors().filter(|_| !halves.is_empty()).map(state_at));
        }
        found
    }

    fn overlap(&self, parts: &[RegisterHalves]) -> Halves {
        parts
            .iter()
            .filter(|part| part.register == self.part.register)
            .fold(Halves::empty(), |halves, part| halves | part.halves)
    }

    fn advance(&self, pending: Pending, instruction: &Instruction) -> Pending {
        let is_behind = self.load.instruction.finishes_in_order() && instruction.finishes_in_order();
        Counter::ALL.map(|counter| {
            let count = pending[counter as usize]
                .saturating_add((is_behind && instruction.is_counted_on(counter)).into());
            if count < instruction.most_unfinished(counter) { count } else { DONE }
        })
    }

    fn error(&self, reader: &Located) -> TextError {
        let load = &self.load.instruction;
        let counters: Vec<Counter> =
            Counter::ALL.into_iter().filter(|&own| load.is_counted_on(own)).collect();
        let wait = Counter::wait_text(&counters, load.op.generation()).replace('\n', "` and `");
        let any = if load.op.generation() == Generation::Rdna4 { "s_wait_*" } else { "s_waitcnt" };
        let why = match load.finishes_in_order() {
            true => "a count of n leaves the latest n accesses unfinished",
            false => "scalar loads finish in any order, so only a count of 0 waits for one",
        };
        let register = self.part.register.text(1);
        let message = format!("{register} is read before any `{any}` has waited for `{load}`");
        reader.error(message).with_help(format!("put `{wait}` before it: {why}"))
    }
}
