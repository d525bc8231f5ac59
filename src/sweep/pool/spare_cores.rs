//! Compiles shaders ahead of their cases, on the cores that have no worker yet.
//!
//! This only fills caches. Whatever goes wrong here is met again, and reported, in the case's turn.

use super::{GRACE, Pool, START_LIMIT, each_alone};
use crate::sweep::process::WorkerProcess;
use crate::sweep::protocol::{CaseAddress, Started, WorkerRequest};
use crate::sweep::queue::{CaseJob, Jobs, Leftover};

const FILES_AT_ONCE: usize = 64;

impl Pool<'_> {
    /// Runs the shader tools in a worker that needs no device, so it starts while the GPU opens.
    pub(super) fn fill_tool_cache(&self) -> Option<()> {
        let is_over = || self.stopped() || self.queue.is_closed();
        let mut worker = WorkerProcess::spawn(&self.program, false).ok()?;
        worker.send([self.setup(None)]);
        worker.receive::<Started>(START_LIMIT, is_over).ok()?.ok()?;
        let (files, limit) = (self.plan.files.len(), self.plan.timeout(0));
        for first in (0..files).step_by(FILES_AT_ONCE).take_while(|_| self.has_spare_cores()) {
            let now = (first..files).take(FILES_AT_ONCE).filter_map(|file| self.first_case(file)).collect();
            worker.send([WorkerRequest::CompileAhead { now, next: Vec::new(), limit }]);
            worker.receive::<()>(limit + GRACE, is_over).ok()?;
        }
        Some(())
    }

    /// Compiles this batch's pipelines, and has the worker go on with the next while this one runs.
    /// Otherwise it waits until the worker has nothing left to compile.
    pub(super) fn compile_ahead(
        &self,
        worker: &mut WorkerProcess,
        jobs: &[CaseJob],
        may_share: bool,
    ) -> Result<(), Leftover> {
        let (mut now, mut next) = (Vec::new(), Vec::new());
        let addresses = |jobs: &[CaseJob]| jobs.iter().map(|job| self.address(job.file, job.index)).collect();
        if may_share && jobs.len() > 1 && self.has_spare_cores() {
            now = addresses(jobs);
            next = match self.queue.peek() {
                Some(Jobs::Run(jobs)) if jobs.len() > 1 => addresses(&jobs),
                Some(Jobs::Load(jobs)) => jobs.iter().filter_map(|job| self.first_case(job.file)).collect(),
                _ => Vec::new(),
            };
        } else if !worker.is_compiling_ahead {
            return Ok(());
        }
        worker.is_compiling_ahead = !next.is_empty();
        let limit = self.plan.timeout(jobs[0].file);
        worker.send([WorkerRequest::CompileAhead { now, next, limit }]);
        self.receive::<()>(worker, limit).map_err(|_| each_alone(jobs))
    }

    fn has_spare_cores(&self) -> bool {
        self.spacing.get().is_none_or(|spacing| !spacing.is_zero())
            && self.queue.threads() * 2 <= self.plan.options.jobs.get()
    }

    /// Of a file that is yet to be loaded, if that case is sure to be wanted.
    fn first_case(&self, file: usize) -> Option<CaseAddress> {
        (self.plan.options.filters.is_empty() && self.plan.files[file].only.is_none())
            .then(|| self.address(file, 0))
    }

    fn address(&self, file: usize, index: usize) -> CaseAddress {
        (self.plan.files[file].path.clone().into(), index)
    }
}
