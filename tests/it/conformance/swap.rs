//! A planted fault: a machine that runs one opcode as another.
//!
//! Invariant: a swap counts as noticed only if a case that passes on the reference fails a check or
//! faults with it. A program that no longer assembles, is refused or does not end counts for nothing.

use std::sync::Arc;
use std::{fmt, thread};

use gtest_engine::internal::amd::isa::{
    Dimension, Encoding, Form, Generation, ImageTraits, Instruction, Opcode, OperandSlot, Place, Traits, Type,
};
use gtest_engine::internal::amd::launch::Launch;
use gtest_engine::internal::amd::ops::Meaning;
use gtest_engine::internal::amd::{AssemblyOptions, Program, code, machine_code};
use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::trace::trace;
use gtest_engine::internal::backend::reference::{Altered, Reference};
use gtest_engine::internal::exec::Stop;
use gtest_engine::internal::sweep::default_jobs;
use gtest_engine::internal::work::Finished;
use indicatif::ProgressBar;

use super::equivalents;
use super::suite::Suite;

/// Of all waves together. No case of the suite that has a loop takes half as many.
const MOST_STEPS: u32 = 100_000;

/// Each swap, and whether the suite notices it.
pub fn try_each(swaps: &[Swap], suite: &Suite) -> Vec<(Swap, bool)> {
    // Not rayon, which a case uses too: a thread that waits inside one case could take up a swap that waits for that case.
    let (threads, progress) = (default_jobs().get(), ProgressBar::new(swaps.len() as u64));
    let share = |first: usize| -> Vec<(Swap, bool)> {
        let own = swaps.iter().skip(first).step_by(threads);
        own.map(|&swap| (swap, swap.is_noticed(suite))).inspect(|_| progress.inc(1)).collect()
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|first| scope.spawn(move || share(first))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

#[derive(Clone, Copy)]
pub struct Swap {
    pub from: &'static Opcode,
    pub to: &'static Opcode,
}

impl Swap {
    /// Each opcode that has an effect, with each other that runs and takes the same operands.
    pub fn all(generation: Generation) -> Vec<Swap> {
        let running = generation.opcodes().iter().filter(|op| op.refusal().is_none());
        let shaped: Vec<(&Opcode, Shape)> = running.map(|op| (op, Shape::of(op))).collect();
        let mut swaps = Vec::new();
        for (from, shape) in shaped.iter().filter(|(op, _)| matches!(op.meaning, Meaning::Runs(_))) {
            let others = shaped.iter().filter(|(to, own)| to != from && own == shape);
            swaps.extend(others.map(|&(to, _)| Swap { from, to }));
        }
        swaps
    }

    /// Why the two opcodes mean the same, if they do.
    pub fn equivalence(&self) -> Option<&'static str> {
        equivalents::reason(self.from.mnemonic, self.to.mnemonic)
    }

    /// Why no case can notice it although the two differ, if that is so.
    pub fn obstacle(&self) -> Option<&'static str> {
        equivalents::obstacle(self.from.generation(), self.from.mnemonic, self.to.mnemonic)
    }

    pub fn is_noticed(&self, suite: &Suite) -> bool {
        suite.cases_with(self.from).iter().any(|case| case.catches(self.backend()))
    }

    /// The instruction with the other opcode, in the first form in which the assembler takes it.
    fn apply(&self, instruction: &Instruction) -> Option<Instruction> {
        let options = AssemblyOptions { target: self.to.targets[0], wave: instruction.wave };
        let forms = match instruction.form {
            Form::Native | Form::Vop3 => vec![Form::Native, Form::Vop3],
            extended => vec![extended],
        };
        forms.into_iter().filter(|&form| self.to.allows(form)).find_map(|form| {
            let mut swapped = Instruction { form, ..instruction.clone() };
            let second = swapped.second.as_mut().map(|second| &mut second.op);
            second
                .into_iter()
                .chain([&mut swapped.op])
                .filter(|op| **op == self.from)
                .for_each(|op| *op = self.to);
            let bytes = machine_code(&swapped.to_string(), options).ok()?;
            // A modifier that the text dropped would be a second change.
            code::decode(&bytes, options).ok().map(|(decoded, _)| decoded).filter(|own| *own == swapped)
        })
    }

    /// The reference, with the swap made in every program.
    pub fn backend(&self) -> impl Backend {
        Altered(|program: &Arc<Program>, launch: &Launch| self.run(program, launch))
    }

    fn run(&self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop> {
        let mut program = Program::clone(program);
        let has_it = |instruction: &Instruction| instruction.operations().any(|own| own.op == self.from);
        for located in program.instructions.iter_mut().filter(|own| has_it(&own.instruction)) {
            let swapped = self.apply(&located.instruction);
            located.instruction = swapped.ok_or_else(|| Stop::Error("it does not assemble".into()))?;
        }
        check_that_it_ends(&program, launch)?;
        Reference.launch(&Arc::new(program), launch)
    }
}

fn check_that_it_ends(program: &Program, launch: &Launch) -> Result<(), Stop> {
    let mut instructions = program.instructions.iter();
    let mut steps = 0;
    if instructions.any(|own| own.is_computed_jump() || own.successors().any(|next| next <= own.offset)) {
        trace(program, launch, None, 0..launch.grid.waves(), |_| {
            steps += 1;
            if steps < MOST_STEPS { Ok(()) } else { Err(Stop::Error(String::new())) }
        });
    }
    if steps < MOST_STEPS { Ok(()) } else { Err(Stop::Error("it does not end".into())) }
}

impl fmt::Debug for Swap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} as {}", self.from.mnemonic, self.to.mnemonic)
    }
}

/// A signature with its types cut down to their registers, so that `v_min_i32` and `v_min_u32` are alike.
#[derive(PartialEq)]
struct Shape {
    unit: &'static str,
    addressing: [bool; 3],
    /// Of an image instruction: the kinds of its operands, and the registers of a 2D address.
    image: (ImageTraits, usize),
    slots: [Vec<(Place, Type)>; 2],
}

impl Shape {
    fn of(op: &'static Opcode) -> Shape {
        let unit = match op.encoding {
            encoding if encoding.is_scalar_alu() => "scalar",
            Encoding::Vopd => "dual",
            encoding if encoding.is_vector_alu() => "vector",
            encoding => encoding.name(),
        };
        let plain = |&OperandSlot { place, ty }: &OperandSlot| match ty {
            Type::Mask | Type::Scc | Type::Label | Type::Counters | Type::Dependencies | Type::Hwreg => {
                (place, ty)
            }
            _ if ty.registers(32) == 1 => (place, Type::U32),
            _ if ty.registers(32) == 2 => (place, Type::U64),
            _ => (place, ty),
        };
        let mut in_2d = Instruction::blank(op, Form::Native, 32);
        in_2d.image.dimension = Dimension::D2;
        Shape {
            unit,
            image: (
                op.image & (ImageTraits::SAMPLER | ImageTraits::GATHER | ImageTraits::CONVERTS),
                in_2d.address_length(),
            ),
            addressing: [Traits::TWO_OFFSETS, Traits::NO_ADDRESS, Traits::DESCRIPTOR].map(|own| op.has(own)),
            slots: [&op.signature.results, &op.signature.sources]
                .map(|slots| slots.iter().map(plain).collect()),
        }
    }
}
