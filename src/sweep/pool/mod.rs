//! Drives the workers: a thread for each, which feeds it batches and replaces it when it is lost.
//!
//! A lost worker costs at most the one step that it was on. Everything else goes back on the queue.

mod spare_cores;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;

use super::ledger::Ledger;
use super::process::WorkerProcess;
use super::protocol::{Built, Loaded, Ran, Started, WorkerRequest, WorkerSetup};
use super::queue::{CaseJob, FileJob, Jobs, Leftover, Queue};
use super::{SweepPlan, SweepTarget, Task};
use crate::base::diag::Diagnostic;
use crate::base::subprocess::Loss;
use crate::check::{Outcome, Reason, Status};

/// Past a case's time limit, so that the engine can say where the time went before it is killed.
const GRACE: Duration = Duration::from_millis(500);
pub const START_LIMIT: Duration = Duration::from_secs(20);
const START_ATTEMPTS: usize = 3;
/// A sweep that ends within this many openings of the GPU is quickest with one worker.
const HEAD_START: u32 = 4;

pub fn run<'a>(plan: &'a SweepPlan<'a>, ledger: Ledger<'a>, program: PathBuf) -> Ledger<'a> {
    let jobs = plan.options.jobs.get();
    let may_be_gpu = plan.options.task == Task::Run && plan.options.target.may_be_gpu();
    // A second worker that waited to hear of the device would cost more than it could save.
    let at_once = if may_be_gpu && jobs > 2 { 1 } else { jobs };
    let spacing = plan.options.worker_spacing.map_or_else(OnceLock::new, OnceLock::from);
    let queue = Queue::new(plan.files.len(), at_once);
    let pool = Pool { plan, queue, ledger: Mutex::new(ledger), program, spacing };
    let started = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..at_once {
            scope.spawn(|| pool.drive_worker());
        }
        if at_once < jobs && plan.files.len() > 1 {
            scope.spawn(|| pool.fill_tool_cache());
        }
        for worker in at_once..jobs {
            if !pool.queue.add_thread_at(started + *pool.spacing.wait() * (HEAD_START + worker as u32)) {
                break;
            }
            scope.spawn(|| pool.drive_worker());
        }
    });
    pool.ledger.into_inner().expect("the scope passes on a panic")
}

struct Pool<'a> {
    plan: &'a SweepPlan<'a>,
    queue: Queue,
    ledger: Mutex<Ledger<'a>>,
    program: PathBuf,
    /// The time between the starts of two workers. A GPU's driver opens and closes devices one at a
    /// time, at up to a fifth of a second each, so there workers join as a sweep goes on.
    spacing: OnceLock<Duration>,
}

/// A case that waits in one of a worker's slots.
struct Ready {
    job: CaseJob,
    slot: usize,
    build_time: Duration,
    shares_pipeline: bool,
}

/// A batch's leftover; as an error, the worker is not to be used again.
type BatchEnd = Result<Leftover, Leftover>;

/// However a thread ends, the others must not wait for it.
struct CloseOnDrop<'a, 'plan>(&'a Pool<'plan>);

impl Drop for CloseOnDrop<'_, '_> {
    fn drop(&mut self) {
        self.0.queue.close();
        self.0.spacing.get_or_init(Duration::default);
    }
}

impl<'a> Pool<'a> {
    fn drive_worker(&self) {
        let closer = CloseOnDrop(self);
        let mut kept = None;
        let mut leftover = Leftover::default();
        while let Some(work) = self.queue.exchange(leftover).filter(|_| !self.stopped()) {
            let Some(mut worker) = kept.take().or_else(|| self.start_worker()) else { break };
            worker.forget_output();
            let end = match work {
                Jobs::Load(jobs) => self.load(&mut worker, &jobs),
                Jobs::Run(jobs) => self.run_batch(&mut worker, &jobs),
            };
            kept = end.is_ok().then_some(worker);
            leftover = end.unwrap_or_else(|leftover| leftover);
        }
        drop(closer);
        if let Some(worker) = kept {
            worker.close(|| self.stopped());
        }
    }

    fn setup(&self, target: Option<SweepTarget>) -> WorkerSetup {
        let options = self.plan.options;
        WorkerSetup {
            target,
            validate: options.validate,
            dump: options.dump.clone().map(Into::into),
            seed: options.seed,
            profile: options.profile,
            generation: options.generation,
            audit: options.audit,
            snapshots_off: options.snapshots.is_off(),
            admit_only: options.task == Task::Admit,
        }
    }

    fn start_worker(&self) -> Option<WorkerProcess> {
        let options = self.plan.options;
        let setup = self.setup(
            matches!(options.task, Task::Admit | Task::Run)
                .then(|| options.target.after(self.ledger().device())),
        );
        let limit = START_LIMIT + options.target.extra_time();
        let mut failure = String::new();
        for _ in 0..START_ATTEMPTS {
            let spawned = Instant::now();
            let started = WorkerProcess::spawn(&self.program, options.show_output).map(|mut worker| {
                worker.send([&setup]);
                (worker.receive::<Started>(limit, || self.stopped()), worker)
            });
            failure = match started {
                Ok((Ok(Ok(device)), worker)) => {
                    let is_gpu = device.as_ref().is_some_and(|device| device.is_gpu);
                    self.spacing.get_or_init(|| if is_gpu { spawned.elapsed() } else { Duration::ZERO });
                    return self.ledger().worker_started(device).then_some(worker);
                }
                Ok((Ok(Err(refusal)), _)) => {
                    failure = refusal;
                    break;
                }
                Ok((Err(Loss::Cancelled), _)) => return None,
                Ok((Err(Loss::Died(how)), _)) => format!("cannot open the device: {how}"),
                Ok((Err(Loss::Silent), _)) => format!("the device did not open in {limit:?}"),
                Err(error) => format!("cannot start {} as a worker: {error}", self.program.display()),
            };
        }
        self.ledger().abort(Diagnostic::new(failure));
        None
    }

    fn load(&self, worker: &mut WorkerProcess, jobs: &[FileJob]) -> BatchEnd {
        worker.send(
            jobs.iter()
                .map(|job| WorkerRequest::Load { path: self.plan.files[job.file].path.clone().into() }),
        );
        let mut cases = Vec::new();
        for (position, job) in jobs.iter().enumerate() {
            match self.receive::<Loaded>(worker, self.plan.timeout(job.file)) {
                Ok(loaded) => {
                    self.plan.depends_on_device[job.file].fetch_or(loaded.depends_on_device, Relaxed);
                    cases.extend(self.ledger().file_loaded(job.file, loaded));
                }
                Err(loss) => {
                    let mut files = jobs[position + 1..].to_vec();
                    // The whole file is at stake, so a fresh worker must fail on it too.
                    if !job.is_retry {
                        files.insert(0, FileJob { is_retry: true, ..*job });
                    } else if let Some(outcome) = self.outcome_of(loss, job.file, "reading the file") {
                        self.ledger().file_failed(job.file, outcome);
                    }
                    return Err(Leftover { files, cases });
                }
            }
        }
        Ok(Leftover { files: Vec::new(), cases })
    }

    fn run_batch(&self, worker: &mut WorkerProcess, jobs: &[CaseJob]) -> BatchEnd {
        // In shared work, a validation message or a rare crash would belong to no one case.
        let may_share = !self.plan.options.validate && self.plan.options.repeat.get() == 1;
        self.compile_ahead(worker, jobs, may_share)?;
        let mut ready = self.build(worker, jobs)?;
        let sharing = ready.iter().filter(|case| case.shares_pipeline).count();
        if may_share && sharing > 1 {
            worker.send([WorkerRequest::Prepare]);
            if self.receive::<()>(worker, self.plan.timeout(jobs[0].file)).is_err() {
                return Err(requeue(ready, true));
            }
        } else {
            ready.iter_mut().for_each(|case| case.shares_pipeline = false);
        }
        let started = Instant::now();
        while !self.stopped() {
            // Handing over a quick case would cost more than running it.
            if ready.len() > 1 && started.elapsed() > GRACE && self.queue.is_starving() {
                self.queue.share(requeue(ready.split_off(ready.len() / 2), false).cases);
            }
            if ready.is_empty() {
                break;
            }
            self.run_first(worker, &mut ready)?;
        }
        Ok(Leftover::default())
    }

    fn build(&self, worker: &mut WorkerProcess, jobs: &[CaseJob]) -> Result<VecDeque<Ready>, Leftover> {
        worker.send(jobs.iter().enumerate().map(|(slot, job)| WorkerRequest::Build {
            path: self.plan.files[job.file].path.clone().into(),
            index: job.index,
            name_hash: job.name_hash,
            slot,
            limit: self.plan.timeout(job.file),
        }));
        let mut ready = VecDeque::new();
        for (slot, &job) in jobs.iter().enumerate() {
            let started = Instant::now();
            let reply = self.receive::<Built>(worker, self.plan.timeout(job.file));
            let build_time = started.elapsed();
            match reply {
                Ok(built) => {
                    self.plan.depends_on_device[job.file].fetch_or(built.depends_on_device, Relaxed);
                    let mut ledger = self.ledger();
                    ledger.case_built(job, built.test_hash, built.files_read, built.other_device);
                    match built.outcome {
                        Some(outcome) => ledger.case_finished(job, outcome, build_time),
                        None => ready.push_back(Ready {
                            job,
                            slot,
                            build_time,
                            shares_pipeline: built.may_share_pipeline,
                        }),
                    }
                }
                Err(_) if worker.is_compiling_ahead => {
                    return Err(each_alone(ready.iter().map(|case| &case.job).chain(&jobs[slot..])));
                }
                Err(loss) => {
                    if let Some(outcome) = self.outcome_of(loss, job.file, "checking and compiling the case")
                    {
                        self.ledger().case_finished(job, outcome, build_time);
                    }
                    let mut leftover = requeue(ready, false);
                    leftover.cases.extend(&jobs[slot + 1..]);
                    return Err(leftover);
                }
            }
        }
        Ok(ready)
    }

    /// Runs the first case once, and takes it off the list unless it is to be repeated.
    fn run_first(&self, worker: &mut WorkerProcess, ready: &mut VecDeque<Ready>) -> Result<(), Leftover> {
        let Ready { job, slot, build_time, shares_pipeline } = ready[0];
        let limit = self.plan.timeout(job.file).saturating_sub(build_time);
        let started = Instant::now();
        worker.forget_output();
        worker.send([WorkerRequest::Run { slot, limit }]);
        let reply = self.receive::<Ran>(worker, limit);
        let took_worker_down = reply.as_ref().map_or(true, |ran| ran.device_is_lost);
        let is_late = reply.as_ref().is_ok_and(|ran| ran.outcome.status == Status::Timeout);
        if worker.is_compiling_ahead && (took_worker_down || is_late) {
            return Err(each_alone(ready.iter().map(|case| &case.job)));
        }
        if took_worker_down && shares_pipeline {
            // The fault may lie in another case's code.
            return Err(requeue(std::mem::take(ready), true));
        }
        let outcome = match reply {
            Ok(ran) => ran.outcome,
            Err(loss) => self.outcome_of(loss, job.file, "running the case").ok_or_else(Leftover::default)?,
        };
        // The next case must not inherit whatever this one left running.
        let is_spent = took_worker_down || matches!(outcome.status, Status::Crash | Status::Timeout);
        if self.ledger().round_finished(job, outcome, build_time + started.elapsed()) {
            ready.pop_front();
        }
        if is_spent { Err(requeue(std::mem::take(ready), false)) } else { Ok(()) }
    }

    fn receive<T: DeserializeOwned>(&self, worker: &mut WorkerProcess, limit: Duration) -> Result<T, Loss> {
        worker.receive(limit + GRACE, || self.stopped())
    }

    fn outcome_of(&self, loss: Loss, file: usize, step: &str) -> Option<Outcome> {
        let limit = self.plan.timeout(file).as_secs_f64();
        match loss {
            Loss::Died(how) => Some(Outcome::new(Reason::Crash, format!("while {step}, {how}"))),
            Loss::Silent => Some(Outcome::new(
                Reason::Timeout,
                format!("{step} took longer than the timeout of {limit} s, so its worker was killed"),
            )),
            Loss::Cancelled => None,
        }
    }

    fn stopped(&self) -> bool {
        self.plan.is_stopped()
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger<'a>> {
        self.ledger.lock().expect("no thread panics in the ledger")
    }
}

fn requeue(ready: VecDeque<Ready>, separate: bool) -> Leftover {
    let job =
        |case: Ready| CaseJob { alone: case.job.alone || (separate && case.shares_pipeline), ..case.job };
    Leftover { files: Vec::new(), cases: ready.into_iter().map(job).collect() }
}

/// For a worker that was lost while it compiled other cases, any of which may be at fault.
fn each_alone<'j>(jobs: impl IntoIterator<Item = &'j CaseJob>) -> Leftover {
    Leftover {
        files: Vec::new(),
        cases: jobs.into_iter().map(|&job| CaseJob { alone: true, ..job }).collect(),
    }
}
