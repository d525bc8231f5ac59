//! Decides how each register gets its value, and finds the wrapper registers of its own.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{FIRST_GROUP_ID, USER_DESCRIPTOR};
use crate::amd::Program;
use crate::amd::isa::{Class, Generation, Operand, Traits};
use crate::amd::launch::{Launch, Register};
use crate::amd::lower::variables::SCALAR_COUNT;
use crate::backend::reference;
use crate::base::memory::POISON_WORD;
use crate::exec::Stop;
use crate::work::Finished;

/// `v0` to `v2` arrive with the thread's coordinates.
const FIRST_FREE_VECTOR: u8 = 3;
const FIRST_FREE_SCALAR: u8 = FIRST_GROUP_ID + 4;
/// Keeps the records within what one descriptor and one line of text can hold.
const MOST_RECORD_BYTES: usize = 1 << 30;
/// How many vector registers are tried for a program with relative moves.
const MOST_TRIES: usize = 8;

pub struct Plan {
    pub generation: Generation,
    /// From the lane's record: the vectors that the case sets, and the scalars that differ by wave.
    pub loaded: Vec<Register>,
    /// Every other register that the program or a check can see, with its value.
    pub constants: Vec<(Register, u32)>,

    pub stored: Vec<Register>,
    /// The vector register that holds the record's offset throughout.
    pub kept: u8,
    /// The first of four scalar registers, and two more. The program may use them in between.
    pub descriptor: u8,
    pub spares: [Register; 2],
    pub vector_count: u32,
}

impl Plan {
    pub fn new(program: &Arc<Program>, launch: &Launch) -> Result<Plan, Stop> {
        let instructions = || program.instructions.iter().map(|located| &located.instruction);
        let operands: BTreeSet<u32> =
            instructions().flat_map(|instruction| instruction.named_registers()).map(Operand::code).collect();
        let operands = operands.iter().copied().filter_map(Operand::from_code);
        let named: BTreeSet<Register> = operands.filter_map(Register::of).collect();
        let exists = |register: &Register| {
            program.wave == 64
                || named.contains(register)
                || !matches!(register, Register::ExecHi | Register::VccHi)
        };
        let has_relative = |class: Class| {
            instructions().any(|instruction| {
                instruction.op.has(Traits::RELATIVE) && instruction.op.facts.class == class
            })
        };

        use Register::{ExecHi, ExecLo, M0, Scc, VccHi, VccLo};
        let mut seen = &named | launch.read_back;
        let unnamed =
            (FIRST_FREE_VECTOR..=u8::MAX).filter(|&number| !seen.contains(&Register::Vector(number)));
        let unnamed: Vec<u8> = unnamed.collect();
        seen.extend([M0, Scc, ExecLo, ExecHi, VccLo, VccHi]);
        seen.extend((0..=u8::MAX).map(Register::Vector).filter(|_| has_relative(Class::Vector)));
        seen.extend((0..SCALAR_COUNT as u8).map(Register::Scalar).filter(|_| has_relative(Class::Scalar)));
        seen.retain(exists);

        let (loaded, constants): (Vec<_>, Vec<_>) =
            seen.iter().partition(|&&register| constant(register, launch).is_none());
        let stored: Vec<Register> = launch.read_back.iter().copied().filter(exists).collect();
        let (descriptor, spares) =
            free_scalars(&loaded, &stored).ok_or_else(|| no_registers("six scalar registers"))?;
        let mut plan = Plan {
            generation: program.target.generation(),
            constants: constants.into_iter().filter_map(|own| Some((own, constant(own, launch)?))).collect(),

            loaded,
            stored,
            kept: 0,
            descriptor,
            spares,
            vector_count: 0,
        };
        if (launch.grid.lanes() + 1) * plan.record_words() * 4 > MOST_RECORD_BYTES {
            return Err(Stop::Unsupported(
                "the wrapper can pass at most 1 GiB of registers to a runner".into(),
            ));
        }
        let kept = if has_relative(Class::Vector) {
            plan.unreached(&unnamed, program, launch)?
        } else {
            unnamed.first().copied()
        };
        plan.keep(kept.ok_or_else(|| no_registers("one vector register"))?, &seen);
        Ok(plan)
    }

    pub fn record_words(&self) -> usize {
        self.loaded.len() + self.stored.len() + 1
    }

    pub fn record_offset(&self, lane: usize) -> u32 {
        (lane * self.record_words() * 4) as u32
    }

    pub fn is_seen(&self, register: Register) -> bool {
        self.loaded.contains(&register) || self.constants.iter().any(|&(own, _)| own == register)
    }

    fn keep(&mut self, kept: u8, seen: &BTreeSet<Register>) {
        let last = seen.range(..=Register::Vector(u8::MAX)).next_back().copied();
        let last = if let Some(Register::Vector(last)) = last { last.max(kept) } else { kept };
        (self.kept, self.vector_count) = (kept, u32::from(last) + 1);
        self.constants.retain(|&(register, _)| register != Register::Vector(kept));
    }

    /// A relative move can reach any register. The reference tells which of the candidates it does not:
    /// one that ends as it began, and whose value changes no result.
    fn unreached(
        &self,
        candidates: &[u8],
        program: &Arc<Program>,
        launch: &Launch,
    ) -> Result<Option<u8>, Stop> {
        // The lanes that start switched off count too.
        let (grid, registers) = launch.with_full_waves();
        let launch = &Launch { grid, registers: &registers, ..launch.clone() };
        let mut unset: Vec<u8> = candidates.to_vec();
        unset.retain(|&number| !self.loaded.contains(&Register::Vector(number)));
        let plain = match reference::run_amd(program, launch) {
            Ok(plain) => plain,
            Err(Stop::Fault { .. }) => return Ok(unset.last().copied()),
            Err(stop) => return Err(stop),
        };
        let offsets: Vec<u32> = (0..launch.grid.lanes()).map(|lane| self.record_offset(lane)).collect();
        let is_unreached = |&number: &u8| {
            let (mut registers, mut read_back) = (launch.registers.clone(), launch.read_back.clone());
            registers.insert(Register::Vector(number), offsets.clone());
            read_back.insert(Register::Vector(number));
            let marked = Launch { registers: &registers, read_back: &read_back, ..launch.clone() };
            reference::run_amd(program, &marked).is_ok_and(|mut marked| {
                marked.registers.remove(&Register::Vector(number)).as_ref() == Some(&offsets)
                    && are_equal(&plain, &marked)
            })
        };
        Ok(unset.iter().copied().rev().step_by(unset.len().div_ceil(MOST_TRIES).max(1)).find(is_unreached))
    }
}

/// The value that it starts with in every lane, also in those that are not launched.
fn constant(register: Register, launch: &Launch) -> Option<u32> {
    match launch.registers.get(&register) {
        None => Some(POISON_WORD),
        Some(words) => {
            Some(words[0]).filter(|first| !register.is_vector() && words.iter().all(|word| word == first))
        }
    }
}

/// The prologue sets them last and the epilogue no longer needs them, so only those are taken that a
/// record loads or stores.
fn free_scalars(loaded: &[Register], stored: &[Register]) -> Option<(u8, [Register; 2])> {
    let is_free = |number: u8| !loaded.iter().chain(stored).any(|&own| own == Register::Scalar(number));
    let count = SCALAR_COUNT as u8;
    let mut quads = [USER_DESCRIPTOR].into_iter().chain((FIRST_FREE_SCALAR..count - 3).step_by(4));
    let first = quads.find(|&first| (first..first + 4).all(is_free))?;
    let mut spares =
        (FIRST_FREE_SCALAR..count).filter(|number| is_free(*number) && !(first..first + 4).contains(number));
    Some((first, [spares.next()?, spares.next()?].map(Register::Scalar)))
}

fn no_registers(need: &str) -> Stop {
    Stop::Unsupported(format!("the case leaves no registers for the runner's wrapper, which needs {need}"))
}

fn are_equal(a: &Finished, b: &Finished) -> bool {
    a.registers == b.registers
        && a.memory.iter().zip(&b.memory).all(|(a, b)| (**a).as_ref() == (**b).as_ref())
}
