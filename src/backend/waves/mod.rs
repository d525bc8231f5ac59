//! What the back ends that run AMD programs have in common: the lowered blocks, and the words for a fault.
//! `schedule` and `state` serve those that run a whole batch of waves at a time, as a device does.

pub mod fault;
mod listing;
pub mod schedule;
pub mod state;

use crate::amd::Program;
use crate::amd::launch::Mode;
use crate::amd::lower::{self, Grain, Lowered};
use crate::exec::Stop;
use crate::work::Finished;
use fault::Halt;
pub use listing::{ir_listing, variable_name};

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
