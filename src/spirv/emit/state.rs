//! Loads a wave's variables from the state buffer, and stores them again.
//!
//! On software drivers an access to a buffer or to an array takes some 30 times as long to compile
//! as a select. So a loop has one access, and selects the variable that it is for.

use std::ops::Range;

use rspirv::spirv::Op;

use super::Binding;
use super::module::{Id, Module};
use crate::ir::Parameter;

/// Variables per loop. Each round has a select for each of them.
const RUN: usize = 32;

impl Module {
    pub fn load_state(&self) {
        // Every variable needs a value for its select to keep.
        self.variables.iter().for_each(|&variable| self.store(variable, self.constant(0)));
        for run in self.runs() {
            self.for_each_row(&run, |m, index, place| {
                let word = m.load(place);
                if run == m.indexed {
                    return m.store(m.variable_at(run.start, index), word);
                }
                for (variable, is_it) in m.candidates(&run, index) {
                    m.store(variable, m.word(Op::Select, [is_it, word, m.load(variable)]));
                }
            });
        }
    }

    pub fn store_state(&self) {
        for run in self.runs() {
            self.for_each_row(&run, |m, index, place| {
                let choose =
                    |others, (variable, is_it)| m.word(Op::Select, [is_it, m.load(variable), others]);
                let word = if run == m.indexed {
                    m.load(m.variable_at(run.start, index))
                } else {
                    m.candidates(&run, index).fold(m.constant(0), choose)
                };
                m.store(place, word);
            });
        }
    }

    fn runs(&self) -> impl Iterator<Item = Range<u32>> {
        let cut = |all: Range<u32>| {
            all.clone().step_by(RUN).map(move |first| first..all.end.min(first + RUN as u32))
        };
        let plain = [0..self.indexed.start, self.indexed.end..self.variables.len() as u32];
        plain.into_iter().flat_map(cut).chain([self.indexed.clone()]).filter(|run| !run.is_empty())
    }

    /// Each variable of the run, and whether it is the one at `index`.
    fn candidates(&self, run: &Range<u32>, index: Id) -> impl Iterator<Item = (Id, Id)> {
        (0..).zip(run.clone()).map(move |(own, number)| {
            (self.variable(number), self.bit(Op::IEqual, [index, self.constant(own)]))
        })
    }

    /// Calls `copy` with each index into the run, and that variable's place in the state buffer.
    fn for_each_row(&self, run: &Range<u32>, copy: impl FnOnce(&Module, Id, Id)) {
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
