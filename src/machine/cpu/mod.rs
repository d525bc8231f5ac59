//! The reference machine: interprets the lowered blocks, with no Vulkan.

mod interpreter;
mod memory;
pub mod trace;

use std::sync::Arc;

use interpreter::Interpreter;

use super::{Machine, lowered, schedule, with_any_jump};
use crate::rdna2::Program;
use crate::rdna2::launch::{Finished, Launch, Stop};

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
