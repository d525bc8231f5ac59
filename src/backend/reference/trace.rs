//! Runs a program on the CPU one instruction at a time, and tells what each one wrote.

use std::ops::Range;

use super::{AuditReport, AuditRequest};
use crate::amd::Program;
use crate::amd::launch::{Launch, Register};
use crate::amd::lower::variables;
use crate::amd::program::Located;
use crate::audit::Hazard;
use crate::exec::Stop;
use crate::ir::Variable;
use crate::work::Finished;

/// One instruction that one wave has run.
pub struct TracedStep<'a> {
    pub located: &'a Located,
    pub wave: usize,
    /// The lanes of the dispatch that the wave holds.
    pub lanes: Range<usize>,
    pub writes: &'a Writes,
    /// These three are as the instruction left them.
    pub exec: u64,
    pub vcc: u64,
    pub scc: bool,
}

#[derive(Default)]
pub struct Writes {
    pub registers: Vec<RegisterWrite>,
    pub memory: Vec<MemoryWrite>,
    /// Those that it ran into, if the run is audited.
    pub hazards: Vec<Hazard>,
}

pub struct RegisterWrite {
    /// One of `amd::lower::variables`.
    pub variable: Variable,
    /// A bit for each lane of the wave that was written, whether or not its value changed.
    pub lanes: u64,
    pub before: Vec<u32>,
    pub after: Vec<u32>,
}

pub struct MemoryWrite {
    /// In the wave.
    pub lane: usize,
    /// LDS and scratch memory are in their apertures.
    pub address: u64,
    pub bytes: u32,
    pub before: u64,
    pub after: u64,
}

pub(super) struct Tracer<'a> {
    pub waves: Range<usize>,
    pub observe: &'a mut dyn FnMut(&TracedStep) -> Result<(), Stop>,
}

/// Runs all waves, and shows `observe` each step of those in `waves`. Its error ends the run. With no
/// request, it looks for no hazards and gives the values.
pub fn trace(
    program: &Program,
    launch: &Launch,
    request: Option<&AuditRequest>,
    waves: Range<usize>,
    mut observe: impl FnMut(&TracedStep) -> Result<(), Stop>,
) -> AuditReport {
    super::amd::run(program, launch, request, Some(Tracer { waves, observe: &mut observe }))
}

/// Something that a check found to be wrong.
#[derive(Clone, Copy, Debug)]
pub enum Suspect {
    /// These bits of a register, in a lane of a wave.
    Register { register: Register, bits: u32, wave: usize, lane: usize },
    /// At this address.
    Byte(u64),
}

pub struct Writer {
    /// The index in the program's `instructions`.
    pub instruction: usize,
    /// In the dispatch, unless that lane was not launched.
    pub lane: Option<usize>,
}

/// Runs a launch, and leaves in `last` the instruction that last wrote to `suspect`, if any does.
pub fn last_writer(
    program: &Program,
    launch: &Launch,
    suspect: &Suspect,
    last: &mut Option<Writer>,
) -> Result<Finished, Stop> {
    let waves = match *suspect {
        Suspect::Register { wave, .. } => wave..wave + 1,
        Suspect::Byte(_) => 0..launch.grid.waves(),
    };
    let mut has_changed = false;
    trace(program, launch, None, waves, |step| {
        let lane = match *suspect {
            Suspect::Byte(address) => {
                let covers = |write: &&MemoryWrite| address.wrapping_sub(write.address) < write.bytes.into();
                step.writes.memory.iter().rfind(covers).map(|write| write.lane)
            }
            Suspect::Register { register, bits, lane, .. } => {
                let is_it = |write: &&RegisterWrite| {
                    write.variable == variables::of(register) && write.lanes >> lane & 1 != 0
                };
                step.writes.registers.iter().rfind(is_it).and_then(|write| {
                    // A write that leaves one half as it was may have been to the other half.
                    let changes = (write.before[lane] ^ write.after[lane]) & bits != 0;
                    has_changed |= changes;
                    (changes || bits == u32::MAX || !has_changed).then_some(lane)
                })
            }
        };
        if let (Some(lane), Some(instruction)) = (lane, program.index_at(step.located.offset)) {
            *last = Some(Writer { instruction, lane: step.lanes.clone().nth(lane) });
        }
        Ok(())
    })
    .into_finished()
}
