//! What runs work, behind one trait. To add a back end, give it a folder and a line in [`PROVIDERS`].

mod choice;
pub mod opencl;
pub mod reference;
mod relocation;
pub mod runner;
#[cfg(test)]
mod toy;
pub mod vulkan;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use choice::{Listed, OpenOptions, Provider, is_vulkan, list, open};

use crate::amd::Program;
use crate::amd::launch::Launch;
use crate::exec::{Addresses, Capabilities, Region, Stop};
use crate::work::{AmdRun, Finished, Input, Work};

/// What `--device` can name. The first also takes every name that no other has.
const PROVIDERS: &[Provider] = &[
    vulkan::PROVIDER,
    opencl::PROVIDER,
    reference::PROVIDER,
    #[cfg(test)]
    toy::PROVIDER,
];

/// Compiles work into a back end's caches, on any thread.
pub type Precompiler = Arc<dyn Fn(&Work) + Send + Sync>;

/// What only a runner knows of the work that it was given.
#[derive(Default)]
pub struct RunnerAccount {
    pub wrapper_opcodes: BTreeSet<&'static str>,
    /// The runner itself turned the work down, and perhaps said for which opcode.
    pub refused: bool,
    pub refused_opcode: Option<&'static str>,
}

/// An open device, or anything else that can run work. Only the first three methods are required.
pub trait Backend {
    fn capabilities(&self) -> &Capabilities;

    /// Turns work away before its buffers are filled. [`Stop::Unsupported`] skips the case.
    fn admit(&self, work: &Work) -> Result<(), Stop>;

    /// Runs admitted work to its end.
    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop>;

    /// Runs several modules, each on the memory that the one before has left. Every input has the
    /// memory that the first starts from. A device takes them in one submission.
    fn run_queue(&mut self, queue: &[(&Work, Input)]) -> Result<Finished, Stop> {
        let mut finished = Finished::of_memory(Vec::new());
        for (work, input) in queue {
            let mut memory: Vec<Region> = input.memory.to_vec();
            memory
                .iter_mut()
                .zip(&finished.memory)
                .for_each(|(region, left)| region.bytes = (**left).as_ref());
            finished =
                self.run(work, &Input { grid: work.grid(input.grid, &memory)?, memory: &memory, ..*input })?;
        }
        Ok(finished)
    }

    /// Its results are those of the audit's own run, so that one run serves for both.
    fn is_reference(&self) -> bool {
        false
    }

    /// Looks for hazards, before `run`. Only a back end that is the reference has reason to do that its own way.
    fn audit(
        &mut self,
        work: &Work,
        input: &Input,
        request: &reference::AuditRequest,
    ) -> reference::AuditReport {
        reference::audit(work, input, request)
    }

    /// Names the work that is likely to run next, so that it can be compiled together.
    fn prepare(&mut self, _upcoming: &[&Work]) {}

    /// Whether a crash in this work could be the doing of other work that `prepare` was given.
    fn may_share_pipeline(&self, _work: &Work) -> bool {
        false
    }

    fn precompiler(&self) -> Option<Precompiler> {
        None
    }

    /// What a validation layer has said since the last call.
    fn take_validation_messages(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Of the work since the last call.
    fn take_runner_account(&mut self) -> RunnerAccount {
        RunnerAccount::default()
    }

    /// False once the device has hung or was lost. Only the end of the process frees it then.
    fn is_usable(&self) -> bool {
        true
    }

    /// Runs an AMD program that belongs to no case.
    fn launch(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop> {
        let &Launch { grid, lds, scratch, mode, registers, read_back, memory, changed_code, deadline } =
            launch;
        let work =
            Work::Amd(AmdRun { program: Arc::clone(program), mode, lds, scratch, arguments: Vec::new() });
        self.admit(&work)?;
        self.run(
            &work,
            &Input {
                grid,
                memory,
                address_holders: &[],
                addresses: &Addresses::default(),
                push: &[],
                registers,
                read_back,
                changed_code,
                deadline,
            },
        )
    }
}
