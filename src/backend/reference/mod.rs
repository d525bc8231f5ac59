//! The reference machine: interprets the lowered blocks, with no Vulkan.

mod interpreter;
mod memory;
pub mod trace;

use std::sync::Arc;

use interpreter::Interpreter;

use crate::amd::Program;
use crate::amd::launch::{Finished, Launch};
use crate::backend::waves::{Machine, lowered, schedule, with_any_jump};
use crate::exec::Stop;

#[derive(Default)]
pub struct Cpu;

impl Machine for Cpu {
    fn run(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop> {
        with_any_jump(|grain| {
            let lowered = lowered(program, launch.mode, grain)?;
            let mut interpreter = Interpreter::new(program, &lowered, launch, None);
            let registers = schedule::run(&mut interpreter, program, launch)?;
            Ok(Finished { registers, memory: interpreter.into_contents() })
        })
    }
}
