//! Makes a difference small: few instructions, one wave, no needless mode or modifier, and the same
//! values in every lane. A step is kept only if the machines still differ.

use std::time::Duration;

use super::Difference;
use super::trial::{SLOT_WORDS, Trial};
use crate::amd::isa::{Instruction, Omod};
use crate::amd::launch::{Mode, Register};
use crate::backend::reference::Reference;

pub fn shrink(
    first: Difference,
    timeout: Duration,
    differs: impl FnMut(&Trial) -> Option<Difference>,
) -> Difference {
    let mut shrinker = Shrinker { smallest: first, differs, timeout };
    shrinker.drop_instructions();
    let grid = shrinker.smallest.trial.grid;
    (0..grid.waves()).any(|wave| shrinker.try_edit(|trial| keep_wave(trial, wave)));
    shrinker.simplify();
    (0..grid.wave as usize).any(|lane| shrinker.try_edit(|trial| spread_lane(trial, lane)));
    shrinker.drop_instructions();
    shrinker.smallest
}

struct Shrinker<F> {
    smallest: Difference,
    differs: F,
    timeout: Duration,
}

impl<F: FnMut(&Trial) -> Option<Difference>> Shrinker<F> {
    fn try_trial(&mut self, trial: &Trial) -> bool {
        (self.differs)(trial).map(|smaller| self.smallest = smaller).is_some()
    }

    fn try_edit(&mut self, edit: impl FnOnce(&mut Trial)) -> bool {
        let (before, mut trial) = (&self.smallest.trial, self.smallest.trial.clone());
        edit(&mut trial);
        let is_same = trial.mode == before.mode
            && trial.instructions == before.instructions
            && trial.state == before.state;
        is_same || self.try_trial(&trial)
    }

    fn drop_instructions(&mut self) {
        while let length @ 2.. = self.smallest.trial.instructions.len() {
            let dropped = (0..length)
                .rev()
                .any(|gone| self.try_trial(&self.smallest.trial.keeping(|index, _| index != gone)));
            if !dropped && !self.skip_first() {
                break;
            }
        }
    }

    /// Starts from what the reference has after the first instruction.
    fn skip_first(&mut self) -> bool {
        let mut trial = self.smallest.trial.clone();
        let first = Trial { instructions: trial.instructions[..1].to_vec(), ..trial.clone() };
        first.run(&mut Reference, self.timeout).is_ok_and(|state| {
            trial.state = state;
            self.try_trial(&trial.keeping(|index, _| index > 0))
        })
    }

    fn simplify(&mut self) {
        self.try_edit(|trial| trial.mode = Mode::default());
        let modifiers: [fn(&mut Instruction); 3] = [
            |instruction| instruction.output.clamp = false,
            |instruction| instruction.output.omod = Omod::None,
            |instruction| {
                instruction
                    .sources
                    .iter_mut()
                    .for_each(|own| (own.neg, own.neg_hi, own.abs) = Default::default())
            },
        ];
        for remove in modifiers {
            self.try_edit(|trial| trial.instructions.iter_mut().for_each(remove));
        }
        let halves = self.smallest.trial.grid.wave as usize / 32;
        let (exec, vcc) = ([Register::ExecLo, Register::ExecHi], [Register::VccLo, Register::VccHi]);
        self.try_edit(|trial| fill(trial, &exec[..halves], u32::MAX));
        [0, u32::MAX].into_iter().any(|word| self.try_edit(|trial| fill(trial, &vcc[..halves], word)));
        self.try_edit(|trial| fill(trial, &[Register::Scc], 0));
    }
}

fn fill(trial: &mut Trial, registers: &[Register], word: u32) {
    let chosen = trial.state.registers.iter_mut().filter(|(register, _)| registers.contains(register));
    chosen.for_each(|(_, words)| words.fill(word));
}

fn keep_wave(trial: &mut Trial, wave: usize) {
    let waves = trial.grid.waves();
    for words in trial.state.registers.values_mut().chain(trial.state.buffers.values_mut()) {
        let each = words.len() / waves;
        *words = words[wave * each..][..each].to_vec();
    }
    trial.grid.groups = [1; 3];
}

/// Gives every lane the values of one.
fn spread_lane(trial: &mut Trial, lane: usize) {
    for (_, words) in trial.state.registers.iter_mut().filter(|(register, _)| register.is_vector()) {
        *words = vec![words[lane]; words.len()];
    }
    for words in trial.state.buffers.values_mut() {
        *words = words[lane * SLOT_WORDS..][..SLOT_WORDS].repeat(words.len() / SLOT_WORDS);
    }
}
