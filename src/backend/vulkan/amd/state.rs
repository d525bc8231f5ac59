//! The variables of a batch of waves, as the state buffer holds them: each variable in turn, for every
//! lane of every wave.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::amd::launch::{Launch, Register, Registers};
use crate::amd::lower::variables;
use crate::base::memory::POISON_WORD;
use crate::exec::Grid;
use crate::ir::Variable;

/// Where each variable that a program uses is kept. Neighbours stay neighbours, for indexed access.
#[derive(Clone, Debug)]
pub struct Slots {
    of: BTreeMap<Variable, u32>,
    pub count: u32,
}

/// Whole groups that run together.
#[derive(Clone, Debug)]
pub struct Batch {
    pub grid: Grid,
    pub groups: Range<usize>,
}

impl Batch {
    pub fn first_wave(&self) -> usize {
        self.groups.start * self.grid.waves_per_group()
    }

    pub fn waves(&self) -> usize {
        self.groups.len() * self.grid.waves_per_group()
    }

    /// The words of one variable.
    pub fn stride(&self) -> usize {
        self.waves() * self.grid.wave as usize
    }

    /// The lanes of the dispatch that a wave of the batch holds.
    pub fn lanes_of(&self, wave: usize) -> Range<usize> {
        self.grid.lanes_of(self.first_wave() + wave)
    }

    /// Where a wave's lanes of the variable in a slot are.
    pub fn place(&self, slot: u32, wave: usize) -> Range<usize> {
        let first = slot as usize * self.stride() + wave * self.grid.wave as usize;
        first..first + self.grid.wave as usize
    }
}

impl Slots {
    /// Gives each variable a slot, from `first` on.
    pub fn new(variables: BTreeSet<Variable>, first: u32) -> Slots {
        let count = (first + variables.len() as u32).max(1);
        Slots { of: variables.into_iter().zip(first..).collect(), count }
    }

    pub fn get(&self, variable: Variable) -> Option<u32> {
        self.of.get(&variable).copied()
    }

    fn iter(&self) -> impl Iterator<Item = (Variable, u32)> {
        self.of.iter().map(|(&variable, &slot)| (variable, slot))
    }

    /// Gives the registers their values at the launch.
    pub fn fill(&self, state: &mut [u32], launch: &Launch, batch: &Batch) {
        for (variable, slot) in self.iter().filter(|&(variable, _)| variable < variables::FIRST_FREE) {
            let row = &mut state[slot as usize * batch.stride()..][..batch.stride()];
            row.fill(if variable == variables::MODE { launch.mode.bits() } else { POISON_WORD });
            let given = variables::register(variable).and_then(|register| launch.registers.get(&register));
            let Some(given) = given else { continue };
            for (wave, lanes) in row.chunks_mut(batch.grid.wave as usize).enumerate() {
                if variables::is_scalar(variable) {
                    lanes.fill(given[batch.first_wave() + wave]);
                } else {
                    let given = &given[batch.lanes_of(wave)];
                    lanes[..given.len()].copy_from_slice(given);
                }
            }
        }
    }

    /// Copies the batch's part of each of `registers` that the program uses.
    pub fn collect(&self, state: &[u32], batch: &Batch, registers: &mut Registers) {
        for (&register, words) in registers {
            let Some(slot) = self.get(variables::of(register)) else { continue };
            for wave in 0..batch.waves() {
                let lanes = &state[batch.place(slot, wave)];
                if let Register::Vector(_) = register {
                    let launched = batch.lanes_of(wave);
                    words[launched.clone()].copy_from_slice(&lanes[..launched.len()]);
                } else {
                    words[batch.first_wave() + wave] = lanes.iter().fold(0, |word, share| word | share);
                }
            }
        }
    }
}

/// The registers to read back, as they are at the launch.
pub fn untouched_registers(launch: &Launch) -> Registers {
    let poison = |register| {
        let is_vector = matches!(register, Register::Vector(_));
        vec![POISON_WORD; if is_vector { launch.grid.lanes() } else { launch.grid.waves() }]
    };
    let initial = |register| launch.registers.get(&register).cloned().unwrap_or_else(|| poison(register));
    launch.read_back.iter().map(|&register| (register, initial(register))).collect()
}
