//! Runs RDNA2 programs: on a Vulkan device or on the CPU.
//!
//! Both run the same lowered blocks under the same `schedule`, which gives every wave turns until
//! all have ended. They differ only in how a turn is computed.

mod cpu;
mod fault;
mod schedule;
mod state;
mod vulkan;

use std::sync::Arc;

pub use cpu::{Cpu, trace};
pub use vulkan::{Vulkan, spirv_modules};

use crate::rdna2::Program;
use crate::rdna2::launch::{Finished, Launch, Mode, Stop};
use crate::rdna2::lower::{self, Grain, Lowered};
use fault::Halt;

/// Something that runs a program to its end.
pub trait Machine {
    /// The program has passed `rdna2::lower::check`, and the launch has the memory that it needs.
    fn run(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop>;

    /// Names programs that are likely to run soon, so that they can be compiled together.
    fn prepare(&mut self, _upcoming: &[(Arc<Program>, Mode)]) {}
}

/// Starts over with a block per instruction if a computed jump lands inside a block.
fn with_any_jump(mut run: impl FnMut(Grain) -> Result<Finished, Halt>) -> Result<Finished, Stop> {
    match run(Grain::Branches) {
        Err(Halt::JumpIntoBlock) => run(Grain::Instructions),
        result => result,
    }
    .map_err(Stop::from)
}

fn lowered(program: &Program, mode: Mode, grain: Grain) -> Result<Lowered, Stop> {
    lower::lower(program, mode, grain).map_err(|error| Stop::Error(error.message))
}
