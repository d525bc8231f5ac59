//! Loads a wave's variables from the state buffer, and stores them again.
//!
//! On software drivers an access to a buffer or to an array takes some 30 times as long to compile
//! as a select. So a loop has one access, and selects the variable that it is for.

use std::collections::BTreeSet;
use std::ops::Range;

use rspirv::spirv::Op;

use super::Binding;
use super::module::{Id, ModuleWriter};
use crate::ir::Parameter;

/// Variables per loop. Each round has a select for each of them.
const RUN: u32 = 32;
const RUN_FOR_SPEED: u32 = 8;

impl ModuleWriter {
    pub fn load_state(&self, used: &BTreeSet<u32>) {
        // Every variable needs a value for its select to keep.
        used.iter().for_each(|&number| self.store(self.variables[number as usize], self.constant(0)));
        for run in self.runs(used) {
            self.for_each_row(&run, |m, index, place| {
                let word = m.load(place);
                if run == m.indexed {
                    return m.store(m.variable_at(run.start, index), word);
                }
                for &number in used.range(run.clone()) {
                    let variable = m.variable(number);
                    m.store(
                        variable,
                        m.word(Op::Select, [m.is(index, number - run.start), word, m.load(variable)]),
                    );
                }
            });
        }
    }

    pub fn store_state(&self, written: &BTreeSet<u32>) {
        for run in self.runs(written) {
            self.for_each_row(&run, |m, index, place| {
                if run == m.indexed {
                    return m.store(place, m.load(m.variable_at(run.start, index)));
                }
                let (mut word, mut rows) = (m.constant(0), 0);
                for &number in written.range(run.clone()) {
                    word = m.word(
                        Op::Select,
                        [m.is(index, number - run.start), m.load(m.variable(number)), word],
                    );
                    rows |= 1 << (number - run.start);
                }
                let is_written = m.word(
                    Op::BitwiseAnd,
                    [m.word(Op::ShiftRightLogical, [m.constant(rows), index]), m.constant(1)],
                );
                m.when(m.is(is_written, 1), |m| m.store(place, word));
            });
        }
    }

    /// Ranges that cover `variables`: the indexed ones, and others of at most a run's length.
    fn runs(&self, variables: &BTreeSet<u32>) -> Vec<Range<u32>> {
        let length = if self.is_for_speed { RUN_FOR_SPEED } else { RUN };
        let mut runs: Vec<Range<u32>> = Vec::new();
        for &number in variables {
            let is_plain = |run: &Range<u32>| run.start >= self.indexed.end || number < self.indexed.start;
            match runs.last_mut() {
                Some(run) if run.contains(&number) => {}
                _ if self.indexed.contains(&number) => runs.push(self.indexed.clone()),
                Some(run) if is_plain(run) && number < run.start + length => run.end = number + 1,
                _ => runs.push(number..number + 1),
            }
        }
        runs
    }

    fn is(&self, word: Id, number: u32) -> Id {
        self.bit(Op::IEqual, [word, self.constant(number)])
    }

    /// Calls `copy` with each index into the run, and that variable's place in the state buffer.
    fn for_each_row(&self, run: &Range<u32>, copy: impl FnOnce(&ModuleWriter, Id, Id)) {
        self.store(self.counter, self.constant(0));
        self.repeat_without_fuel(|m| {
            let index = m.load(m.counter);
            let row = m.word(Op::IAdd, [index, m.constant(run.start)]);
            let first = m.word(Op::IMul, [row, m.parameter(Parameter::Stride)]);
            copy(
                m,
                index,
                m.buffer_element(Binding::State as usize, m.word(Op::IAdd, [first, m.invocation])),
            );
            let next = m.word(Op::IAdd, [index, m.constant(1)]);
            m.store(m.counter, next);
            m.below(next, run.len() as u32)
        });
    }
}
