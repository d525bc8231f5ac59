//! Runs RDNA2 programs: on a Vulkan device or on the CPU.
//!
//! Both run the same lowered blocks under the same `schedule`, which gives every wave turns until
//! all have ended. They differ only in how a turn is computed.

pub mod fault;
pub mod schedule;
pub mod state;

use crate::amd::Program;
use crate::amd::launch::Mode;
use crate::amd::lower::{self, Grain, Lowered};
use crate::exec::Stop;
use crate::work::Finished;
use fault::Halt;

/// Starts over with a block per instruction if a computed jump lands inside a block.
pub fn with_any_jump(mut run: impl FnMut(Grain) -> Result<Finished, Halt>) -> Result<Finished, Stop> {
    match run(Grain::Branches) {
        Err(Halt::JumpIntoBlock) => run(Grain::Instructions),
        result => result,
    }
    .map_err(Stop::from)
}

pub fn lowered(program: &Program, mode: Mode, grain: Grain) -> Result<Lowered, Stop> {
    lower::lower(program, mode, grain).map_err(|error| Stop::Error(error.message))
}
