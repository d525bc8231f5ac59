//! The rule on missing `s_waitcnt`: reading a load's result that no path has waited for is an error.
//!
//! The engine finishes each load at once, so without this rule a program that is wrong on hardware
//! would pass. Each register of each load is followed along every path until something overwrites it.
//! A read is refused if it is reached from the load, and none of the paths between them waits.

use std::collections::{BTreeSet, HashSet};

use super::isa::{Counter, Generation, Halves, Instruction, RegisterHalves};
use super::program::{Located, Program};
use crate::base::diag::TextError;

pub fn check(program: &Program) -> Result<(), TextError> {
    for load in
        program.instructions.iter().filter(|located| !located.instruction.op.facts.counters.is_empty())
    {
        for part in load.instruction.writes() {
            let search = Search { program, load, part };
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

/// For each counter: how many accesses are sure to finish after the load, or `None` once it has finished.
type Pending = [Option<u16>; Counter::ALL.len()];
const FINISHED: Pending = [None; Counter::ALL.len()];

struct Search<'a> {
    program: &'a Program,
    load: &'a Located,
    part: RegisterHalves,
}

impl Search<'_> {
    /// The indices of the instructions that read the part, on a path that has waited or on one that has not.
    fn reads(&self, after_wait: bool) -> BTreeSet<usize> {
        let start: Pending =
            Counter::ALL.map(|counter| self.load.instruction.is_counted_on(counter).then_some(0));
        let mut waiting = vec![(self.load.next(), start, self.part.halves)];
        let (mut seen, mut found) = (HashSet::new(), BTreeSet::new());
        while let Some(state @ (offset, pending, halves)) = waiting.pop() {
            let Some(index) = self.program.index_at(offset) else { continue };
            if (pending == FINISHED && !after_wait) || !seen.insert(state) {
                continue;
            }
            let located = &self.program.instructions[index];
            if self.overlap(located.instruction.reads()).intersects(halves) {
                if (pending == FINISHED) == after_wait {
                    found.insert(index);
                } else {
                    // A wait that only comes after an early read does not excuse it in the next round.
                    continue;
                }
            }
            let halves = halves - self.overlap(located.instruction.writes());
            let pending = self.advance(pending, &located.instruction);
            // A function may wait before it returns, and a compiler's always does.
            let is_call = located.instruction.op.facts.flow.is_call();
            let state_at =
                |next| (next, if is_call && next == located.next() { FINISHED } else { pending }, halves);
            waiting.extend(located.successors().filter(|_| !halves.is_empty()).map(state_at));
        }
        found
    }

    fn overlap(&self, parts: Vec<RegisterHalves>) -> Halves {
        parts
            .iter()
            .filter(|part| part.register == self.part.register)
            .fold(Halves::empty(), |halves, part| halves | part.halves)
    }

    fn advance(&self, pending: Pending, instruction: &Instruction) -> Pending {
        let is_behind = self.load.instruction.finishes_in_order() && instruction.finishes_in_order();
        Counter::ALL.map(|counter| {
            let count =
                pending[counter as usize]? + u16::from(is_behind && instruction.is_counted_on(counter));
            (count < instruction.most_unfinished(counter)).then_some(count)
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
