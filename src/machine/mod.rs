//! Runs RDNA2 programs: on a Vulkan device or on the CPU.

use std::sync::Arc;

use crate::rdna2::Program;
use crate::rdna2::launch::{Finished, Launch, Mode, Stop};

/// Something that runs a program to its end.
pub trait Machine {
    /// The program has passed `rdna2::lower::check`, and the launch has the memory that it needs.
    fn run(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop>;

    /// Names programs that are likely to run soon, so that they can be compiled together.
    fn prepare(&mut self, _upcoming: &[(Arc<Program>, Mode)]) {}
}
