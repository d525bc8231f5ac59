//! Makes a launch into a request, and the reply's memory into its results.
//!
//! Registers travel in one more region, with a record for each lane: the words to load, the words that
//! are stored, and a mark that the lane has ended. A last record serves the lanes that are not launched.
//! While the case's code runs, the wrapper keeps one vector register, with the offset of the record.

mod plan;
mod splice;
mod text;

use std::sync::Arc;
use std::time::Instant;

use plan::Plan;
use splice::Spliced;

use super::protocol::{MemoryBlock, Request, SystemSgpr};
use crate::amd::address::LOW_HALF_END;
use crate::amd::isa::Generation;
use crate::amd::launch::{Launch, Register, Registers};
use crate::amd::program::Located;
use crate::amd::{AssemblyOptions, Program, Target, assemble, rules};
use crate::base::memory::{Contents, POISON_WORD};
use crate::exec::Stop;
use crate::formula::mix;
use crate::work::Finished;

/// Below the buffers, and far from a kernel's arguments.
const RECORDS_ADDRESS: u64 = 0xc_0000_0000;

/// The user SGPRs below this are the case's. Those from it on hold the records' descriptor.
const USER_DESCRIPTOR: u8 = 12;
/// The three system SGPRs follow the user ones.
const FIRST_GROUP_ID: u8 = 16;

pub struct Wrapper<'a> {
    program: &'a Program,
    launch: &'a Launch<'a>,
    plan: Plan,
    code: Spliced,
    /// Those of the prologue and the epilogue.
    pub opcodes: Vec<&'static str>,
}

impl<'a> Wrapper<'a> {
    pub fn new(program: &'a Arc<Program>, launch: &'a Launch<'a>) -> Result<Wrapper<'a>, Stop> {
        let plan = Plan::new(program, launch)?;
        let options = AssemblyOptions { target: program.target, wave: program.wave };
        let part = |text: String| {
            let wrong = |why| Stop::Error(format!("the wrapper does not assemble: {why}"));
            assemble(&text, options).map_err(|error| wrong(error.message))
        };
        let (prologue, epilogue) =
            (part(text::prologue(&plan, launch))?, part(text::epilogue(&plan, launch))?);
        let mut code = splice::splice(&prologue, program, &epilogue).map_err(Stop::Unsupported)?;
        code.set_constants(program, launch.changed_code.unwrap_or(&program.code));
        let code_end = program.address + (code.bytes.len() - code.program_start as usize) as u64;
        for region in launch.memory {
            if region.address >= LOW_HALF_END {
                return Err(Stop::Unsupported("a runner takes no buffer at or above 2^47".into()));
            } else if (program.address..code_end).contains(&region.address) {
                return Err(Stop::Unsupported(
                    "the runner's wrapper does not fit before the variables".into(),
                ));
            }
        }
        let own = prologue.instructions.iter().chain(&epilogue.instructions);
        Ok(Wrapper {
            program,
            launch,
            plan,
            code,
            opcodes: own.map(|own| own.instruction.op.mnemonic).collect(),
        })
    }

    pub fn request(&self, id: u64) -> Request {
        let Wrapper { program, launch, plan, code, .. } = self;
        let own =
            |number| launch.registers.get(&Register::Scalar(number)).map_or(POISON_WORD, |words| words[0]);
        let mut memory: Vec<MemoryBlock> = launch
            .memory
            .iter()
            .map(|region| MemoryBlock { address: region.address, data: region.bytes.to_vec() })
            .collect();
        let records = (0..=launch.grid.lanes()).flat_map(|lane| self.first_record(lane));
        let data = records.flat_map(u32::to_le_bytes).collect();
        memory.insert(self.records_index(), MemoryBlock { address: RECORDS_ADDRESS, data });
        let has_computed_jump = program.instructions.iter().any(Located::is_computed_jump);
        Request {
            id,
            target: chip(program).name().to_owned(),
            code: MemoryBlock {
                address: program.address - u64::from(code.program_start),
                data: code.bytes.clone(),
            },
            wave: launch.grid.wave,
            threads: launch.grid.threads,
            groups: launch.grid.groups,
            user_sgprs: (0..USER_DESCRIPTOR).map(own).chain(descriptor(plan, launch)).collect(),
            system_sgprs: match plan.generation {
                Generation::Rdna4 => Vec::new(),
                _ => vec![SystemSgpr::WorkgroupIdX, SystemSgpr::WorkgroupIdY, SystemSgpr::WorkgroupIdZ],
            },
            thread_ids: thread_ids(launch),
            vgprs: plan.vector_count,
            mode: launch.mode.bits(),
            force_alignment: !launch.mode.unaligned,
            lds: launch.lds,
            scratch: launch.scratch,
            memory,
            seconds: launch.deadline.saturating_duration_since(Instant::now()).as_secs_f64(),
            instructions: has_computed_jump.then(|| code.offsets.clone()),
        }
    }

    /// The case's instruction at an offset in the request's code.
    pub fn instruction_at(&self, offset: u32) -> Option<&'a Located> {
        let index = self.program.index_at(self.code.program_offset(offset)?)?;
        Some(&self.program.instructions[index])
    }

    /// `memory` has the shape of the request's.
    pub fn results(&self, mut memory: Vec<MemoryBlock>) -> Result<Finished, Stop> {
        let Wrapper { launch, plan, .. } = self;
        let records = memory.remove(self.records_index()).data;
        let words: Vec<u32> = records.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let records: Vec<&[u32]> = words.chunks(plan.record_words()).take(launch.grid.lanes()).collect();
        records.iter().enumerate().try_for_each(|(lane, record)| self.check_record(lane, record))?;

        let mut registers = Registers::new();
        for (position, &register) in (plan.loaded.len()..).zip(&plan.stored) {
            let by_lane = records.iter().map(|record| record[position]).collect();
            registers.insert(
                register,
                if register.is_vector() { by_lane } else { self.by_wave(register, by_lane)? },
            );
        }
        // The high halves of a wave32's masks, which the program does not name.
        for &register in launch.read_back {
            registers.entry(register).or_insert_with(|| launch.registers[&register].clone());
        }
        Ok(Finished {
            registers,
            memory: memory.into_iter().map(|block| Box::new(block.data) as Contents).collect(),
        })
    }

    fn records_index(&self) -> usize {
        self.launch.memory.partition_point(|region| region.address < RECORDS_ADDRESS)
    }

    /// A word that is never stored must not look like any that a case expects, not even the poison.
    fn first_record(&self, lane: usize) -> impl Iterator<Item = u32> {
        let Wrapper { launch, plan, .. } = self;
        let loaded = plan.loaded.iter().map(move |register| match launch.registers.get(register) {
            Some(words) if lane < launch.grid.lanes() => {
                words[if register.is_vector() { lane } else { launch.grid.locate(lane).0 }]
            }
            _ => POISON_WORD,
        });
        let unstored = (0..plan.stored.len()).map(move |position| mix(lane as u64, position as u64) as u32);
        loaded.chain(unstored).chain([!plan.record_offset(lane)])
    }

    /// These are errors and not failures, so that no `xfail` excuses them.
    fn check_record(&self, lane: usize, record: &[u32]) -> Result<(), Stop> {
        let loaded = &record[..self.plan.loaded.len()];
        let why = if record.last() != Some(&self.plan.record_offset(lane)) {
            format!("lane {lane} did not reach the wrapper's last store, or lost its v{}", self.plan.kept)
        } else if !loaded.iter().copied().eq(self.first_record(lane).take(loaded.len())) {
            format!("a stray store changed the wrapper's inputs for lane {lane}")
        } else {
            return Ok(());
        };
        Err(Stop::Error(format!("in the runner's reply, {why}")))
    }

    fn by_wave(&self, register: Register, by_lane: Vec<u32>) -> Result<Vec<u32>, Stop> {
        let grid = self.launch.grid;
        let waves = by_lane.chunks(grid.lanes_per_group()).flat_map(|group| group.chunks(grid.wave as usize));
        let word = |(wave, lanes): (usize, &[u32])| match lanes.iter().find(|&&word| word != lanes[0]) {
            None => Ok(lanes[0]),
            Some(other) => Err(Stop::Error(format!(
                "in the runner's reply, the lanes of wave {wave} disagree about {register}: {:#x} and {other:#x}",
                lanes[0]
            ))),
        };
        waves.enumerate().map(word).collect()
    }
}

/// The earliest real chip that can run it, unless the program mixes the instructions of two.
fn chip(program: &Program) -> Target {
    let operations = || program.instructions.iter().flat_map(|located| located.instruction.operations());
    let is_legal =
        |chip| program.instructions.iter().all(|located| rules::check(&located.instruction, chip).is_ok());
    let has_all = |&chip: &Target| operations().all(|own| own.op.targets.contains(&chip)) && is_legal(chip);
    let (generation, is_open) =
        (program.target.generation(), program.target == program.target.generation().target());
    let mut chips = generation.targets().skip(1).filter(|&chip| is_open && chip != Target::Gfx1013);
    chips.find(has_all).unwrap_or(program.target)
}

fn thread_ids(launch: &Launch) -> usize {
    launch.grid.threads.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1)
}

/// A raw buffer descriptor of the records.
fn descriptor(plan: &Plan, launch: &Launch) -> [u32; 4] {
    let size = plan.record_offset(launch.grid.lanes() + 1);
    [RECORDS_ADDRESS as u32, (RECORDS_ADDRESS >> 32) as u32, size, 0x3101_6fac]
}
