//! One program with all that it starts from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::images;
use crate::amd::Program;
use crate::amd::isa::{Counter, Encoding, Form, Instruction, Operand, Type};
use crate::amd::launch::{Launch, Mode, Register, Registers};
use crate::amd::texture::build::sampler_words;
use crate::amd::{AssemblyOptions, Target, assemble};
use crate::backend::Backend;
use crate::exec::{FIRST_BUFFER_ADDRESS, Format, Grid, Region, Sampler, Stop};
use crate::work::{AmdRun, Work};

/// Each lane has this much of every buffer, of LDS and of scratch memory to itself.
pub const SLOT_BYTES: usize = 16;
pub const SLOT_WORDS: usize = SLOT_BYTES / 4;
/// Far from the edge and the middle of any texel, where rounding would show.
const WITHIN_SLOT: f64 = 13.0 / 32.0;
/// Room for the far slots of the `st64` instructions.
const LDS_BYTES: u32 = 8192;

#[derive(Clone)]
pub struct Trial {
    pub target: Target,
    /// A group is one wave.
    pub grid: Grid,
    pub mode: Mode,
    /// A branch skips the instruction after it.
    pub instructions: Vec<Instruction>,
    pub state: TrialState,
    /// By their first register. No instruction writes them.
    pub pointers: BTreeMap<Register, Pointer>,
}

#[derive(Clone, Default, PartialEq)]
pub struct TrialState {
    pub registers: Registers,
    /// By number, a slot for each lane.
    pub buffers: BTreeMap<usize, Vec<u32>>,
}

/// A value that depends on where a lane or a buffer is.
#[derive(Clone, Copy)]
pub enum Pointer {
    Zero,
    SlotOffset,
    LdsSlot,
    SlotAddress(usize),
    Address(usize),
    Descriptor(usize),
    /// The first texel of the lane's slot, where a slot has this many.
    SlotTexel(usize),
    /// A float: a place within the lane's slot, as a part of the buffer.
    SlotFraction,
    Texture(usize, &'static Format),
    /// It takes the nearest texel, wraps, and passes a reference that is less.
    Sampler,
}

impl Trial {
    pub fn run(&self, machine: &mut dyn Backend, timeout: Duration) -> Result<TrialState, Stop> {
        let memory = self.state.buffers.iter().map(|(&number, words)| Region {
            address: buffer_address(number),
            bytes: bytemuck::cast_slice(words),
        });
        let launch = Launch {
            changed_code: None,
            grid: self.grid,
            lds: self.lds(),
            scratch: self.scratch(),
            mode: self.mode,
            registers: &self.first_registers(),
            read_back: &self.state.registers.keys().copied().collect(),
            memory: &memory.collect::<Vec<_>>(),
            deadline: Instant::now() + timeout,
        };
        let finished = machine.launch(&self.program()?, &launch)?;
        let words = finished.memory.iter().map(|bytes| {
            (**bytes).as_ref().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
        });
        Ok(TrialState {
            buffers: self.state.buffers.keys().copied().zip(words).collect(),
            registers: finished.registers,
        })
    }

    pub fn work(&self) -> Result<Work, Stop> {
        let (lds, scratch) = (self.lds(), self.scratch());
        Ok(Work::Amd(AmdRun {
            program: self.program()?,
            mode: self.mode,
            lds,
            scratch,
            arguments: Vec::new(),
        }))
    }

    fn program(&self) -> Result<Arc<Program>, Stop> {
        assemble(&self.text(), self.options()).map(Arc::new).map_err(|error| Stop::Error(error.message))
    }

    pub fn options(&self) -> AssemblyOptions {
        AssemblyOptions { target: self.target, wave: self.grid.wave }
    }

    /// With the waits and labels that the instructions need.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (index, instruction) in self.instructions.iter().enumerate() {
            let (op, is_last) = (instruction.op, index + 1 == self.instructions.len());
            text += &match is_branch(instruction) {
                true => format!("  {} after{}\n", op.mnemonic, index + usize::from(!is_last)),
                false => format!("  {instruction}\n"),
            };
            let is_memory = !op.encoding.is_scalar_alu() && !op.encoding.is_vector_alu();
            if is_memory && !instruction.results.is_empty() && instruction.returns() && !is_last {
                let waits = Counter::wait_text(
                    &[Counter::Load, Counter::Lds, Counter::Scalar],
                    self.target.generation(),
                );
                text.extend(waits.lines().map(|wait| format!("  {wait}\n")));
            }
            if self.instructions[..index].last().is_some_and(is_branch) || (is_last && is_branch(instruction))
            {
                text += &format!("after{index}:\n");
            }
        }
        text
    }

    pub fn mnemonics(&self) -> BTreeSet<&'static str> {
        self.instructions
            .iter()
            .flat_map(Instruction::operations)
            .map(|instruction| instruction.op.mnemonic)
            .collect()
    }

    pub fn lds(&self) -> u32 {
        if self.has(Encoding::Ds) { LDS_BYTES } else { 0 }
    }

    pub fn scratch(&self) -> u32 {
        if self.has(Encoding::Scratch) { SLOT_BYTES as u32 } else { 0 }
    }

    /// With some of its instructions, and only the registers and buffers that those use.
    pub fn keeping(&self, is_kept: impl Fn(usize, &Instruction) -> bool) -> Trial {
        let mut trial = self.clone();
        let kept = self.instructions.iter().enumerate().filter(|&(index, own)| is_kept(index, own));
        trial.instructions = kept.map(|(_, instruction)| instruction.clone()).collect();
        let named = trial.instructions.iter().flat_map(Instruction::named_registers);
        let named: Vec<Operand> = named.collect();
        let is_used = |register: &Register| {
            !matches!(register, Register::Vector(_) | Register::Scalar(_))
                || named.iter().any(|&operand| Register::of(operand) == Some(*register))
        };
        trial.state.registers.retain(|register, _| is_used(register));
        trial.pointers.retain(|register, _| is_used(register));
        trial
            .state
            .buffers
            .retain(|&number, _| trial.pointers.values().any(|own| own.buffer() == Some(number)));
        trial
    }

    /// With `s_nop` for its instructions.
    pub fn doing_nothing(&self) -> Trial {
        let nop = self.target.generation().opcode("s_nop").expect("the table has it");
        Trial {
            instructions: vec![Instruction::blank(nop, Form::Native, self.grid.wave)],
            ..self.keeping(|_, _| false)
        }
    }

    fn has(&self, encoding: Encoding) -> bool {
        self.instructions.iter().any(|instruction| instruction.op.encoding == encoding)
    }

    fn first_registers(&self) -> Registers {
        let mut registers = self.state.registers.clone();
        let tids = (0..self.grid.lanes() as u32).map(|lane| lane % self.grid.wave);
        registers.insert(Register::Vector(0), tids.collect());
        for (&first, pointer) in &self.pointers {
            let count = if first.is_vector() { self.grid.lanes() } else { self.grid.waves() };
            for lane in 0..count {
                for (step, word) in (0..).zip(pointer.words(lane, &self.grid)) {
                    registers.entry(after(first, step)).or_default().push(word);
                }
            }
        }
        registers
    }
}

impl Pointer {
    pub fn buffer(self) -> Option<usize> {
        match self {
            Pointer::SlotAddress(number)
            | Pointer::Address(number)
            | Pointer::Descriptor(number)
            | Pointer::Texture(number, _) => Some(number),
            _ => None,
        }
    }

    pub fn registers(self) -> u8 {
        match self {
            Pointer::Zero
            | Pointer::SlotOffset
            | Pointer::LdsSlot
            | Pointer::SlotTexel(_)
            | Pointer::SlotFraction => 1,
            Pointer::SlotAddress(_) | Pointer::Address(_) => 2,
            Pointer::Descriptor(_) | Pointer::Sampler => 4,
            Pointer::Texture(..) => 8,
        }
    }

    /// The same value as `words`, for a case.
    pub fn formula(self, grid: &Grid) -> String {
        match self {
            Pointer::Zero => "0".to_owned(),
            Pointer::SlotOffset => format!("lane * {SLOT_BYTES}"),
            Pointer::LdsSlot => format!("tid * {SLOT_BYTES}"),
            Pointer::SlotAddress(number) => format!("address(data{number}) + lane * {SLOT_BYTES}"),
            Pointer::Address(number) => format!("address(data{number})"),
            Pointer::Descriptor(number) => format!("descriptor(data{number})"),
            Pointer::SlotTexel(texels) => format!("lane * {texels}"),
            Pointer::SlotFraction => format!("bits(f32((lane + {WITHIN_SLOT}) / lanes))"),
            Pointer::Texture(number, format) => {
                let (words, address) =
                    (images::descriptor(format, grid.lanes(), 0), format!("int(address(data{number}))"));
                let rest: Vec<String> = words[1..].iter().map(|word| format!("{word:#x}")).collect();
                format!("[{address} >> 8 & 0xffffffff, {address} >> 40 | {}]", rest.join(", "))
            }
            Pointer::Sampler => r#"sampler({compare: "less"})"#.to_owned(),
        }
    }

    fn words(self, lane: usize, grid: &Grid) -> Vec<u32> {
        let slot = (lane * SLOT_BYTES) as u32;
        let high = self.buffer().map_or(0, |number| (buffer_address(number) >> 32) as u32);
        match self {
            Pointer::Zero => vec![0],
            Pointer::SlotOffset => vec![slot],
            Pointer::LdsSlot => vec![slot % (grid.wave * SLOT_BYTES as u32)],
            Pointer::SlotAddress(_) => vec![slot, high],
            Pointer::Address(_) => vec![0, high],
            Pointer::Descriptor(_) => vec![0, high, (grid.lanes() * SLOT_BYTES) as u32, 0x3101_6fac],
            Pointer::SlotTexel(texels) => vec![(lane * texels) as u32],
            Pointer::SlotFraction => {
                vec![(((lane as f64 + WITHIN_SLOT) / grid.lanes() as f64) as f32).to_bits()]
            }
            Pointer::Texture(_, format) => images::descriptor(format, grid.lanes(), high),
            Pointer::Sampler => sampler_words(&Sampler { compare: Some(1), ..Sampler::default() }).to_vec(),
        }
    }
}

pub fn is_branch(instruction: &Instruction) -> bool {
    instruction.op.signature.sources.iter().any(|slot| slot.ty == Type::Label)
}

/// The numbered register that lies `step` above another.
pub fn after(first: Register, step: u8) -> Register {
    match first {
        Register::Vector(number) => Register::Vector(number + step),
        Register::Scalar(number) => Register::Scalar(number + step),
        named => named,
    }
}

fn buffer_address(number: usize) -> u64 {
    FIRST_BUFFER_ADDRESS + ((number as u64) << 36)
}
