//! Runs many files in worker processes and collects their results.
//!
//! This process never reads a case or touches a driver, so no fault of either can end the sweep.
//! Results come in the order of the files and their cases, whatever the number of workers.

mod baseline;
mod case_list;
mod conclusion;
mod devices;
mod discover;
mod dump;
mod expected;
mod handshake;
mod kernel_devices;
pub mod last_failed;
mod ledger;
mod pool;
mod process;
mod profile;
mod protocol;
mod queue;
mod rounds;
pub mod snapshot;
mod target;
mod worker;

use std::collections::{BTreeSet, HashMap};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use baseline::BaselineOptions;
pub use devices::all_devices;
pub use discover::{SuiteFile, discover};
pub use target::{DeviceLabel, RunnerTarget, SweepTarget};
pub use worker::serve_if_worker;

use crate::amd::isa::Generation;
use crate::amd::launch::Profile;
use crate::base::diag::Diagnostic;
use crate::case::AuditMode;
use crate::report::CaseResult;
use crate::settings::Settings;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Sweeps `files`. The program's `main` must begin with [`serve_if_worker`].
pub fn run(
    files: &[SuiteFile],
    options: &SweepOptions,
    listener: &mut dyn Listener,
) -> Result<Sweep, Diagnostic> {
    let mut settings = HashMap::new();
    for file in files {
        if !settings.contains_key(file.root.as_path()) {
            settings.insert(file.root.as_path(), Settings::load(&file.root)?);
        }
    }
    dump::refuse_to_replace_inputs(files, options)?;
    let program = worker_program()?;
    let plan = SweepPlan {
        files,
        options,
        settings,
        halted: AtomicBool::new(false),
        depends_on_device: files.iter().map(|_| AtomicBool::new(false)).collect(),
    };
    let sweep = pool::run(&plan, ledger::Ledger::new(&plan, listener), program).finish();
    let dependent =
        files.iter().zip(&plan.depends_on_device).filter(|(_, flag)| flag.load(Ordering::Relaxed));
    Ok(Sweep { device_dependent: dependent.map(|(file, _)| file.path.clone()).collect(), ..sweep })
}

fn worker_program() -> Result<PathBuf, Diagnostic> {
    std::env::current_exe()
        .map_err(|error| Diagnostic::new(format!("cannot find this program to start workers: {error}")))
}

#[derive(Clone, Debug)]
pub struct SweepOptions {
    pub task: Task,
    pub target: SweepTarget,
    pub jobs: NonZeroUsize,
    /// Overrides the time between two workers' starts.
    pub worker_spacing: Option<Duration>,
    /// Overrides the suite's setting.
    pub timeout: Option<Duration>,
    pub seed: Option<u64>,
    pub profile: Option<Profile>,
    /// Takes only the cases that serve it, and builds them for it.
    pub generation: Option<Generation>,
    /// Overrides the suite's setting.
    pub audit: Option<AuditMode>,
    /// A case runs if its id holds any of these, or if there are none.
    pub filters: Vec<String>,
    pub snapshots: snapshot::Policy,
    pub baseline: BaselineOptions,
    pub repeat: NonZeroU32,
    pub fail_fast: bool,
    pub validate: bool,
    /// Where to write results as `.npy` files.
    pub dump: Option<PathBuf>,
    /// Passes on what drivers print.
    pub show_output: bool,
    /// Ends the sweep early once it is set.
    pub interrupt: Arc<AtomicBool>,
}

impl SweepOptions {
    /// One worker on the default device, with snapshots off.
    pub fn new(task: Task) -> SweepOptions {
        SweepOptions {
            task,
            target: SweepTarget::Best,
            jobs: NonZeroUsize::MIN,
            worker_spacing: None,
            timeout: None,
            seed: None,
            profile: None,
            generation: None,
            audit: None,
            filters: Vec::new(),
            snapshots: snapshot::Policy::default(),
            baseline: BaselineOptions::default(),
            repeat: NonZeroU32::MIN,
            fail_fast: false,
            validate: false,
            dump: None,
            show_output: false,
            interrupt: Arc::default(),
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}

/// How far each case is taken. It passes if it gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    List,
    Check,
    /// As far as the device's word on whether it can run the case.
    Admit,
    Run,
}

/// Hears of a sweep as it goes. Cases and files come in their final order.
pub trait Listener: Send {
    fn device(&mut self, _device: &DeviceLabel) {}
    /// The total grows as files are read.
    fn progress(&mut self, _done: usize, _total: usize) {}
    fn case(&mut self, _case: &CaseResult) {}
    fn file(&mut self, _cases: &[CaseResult]) {}
}

impl Listener for () {}

#[derive(Debug, Default)]
pub struct Sweep {
    pub device: Option<DeviceLabel>,
    pub cases: Vec<CaseResult>,
    /// Every selected case has a result.
    pub complete: bool,
    /// Why the sweep could not do its job.
    pub aborted: Option<Diagnostic>,
    /// A line for each baseline that was written.
    pub recorded: Vec<String>,
    pub snapshots: snapshot::SnapshotTally,
    /// The files whose cases follow from `driver` or from the device's subgroup size.
    pub device_dependent: Vec<PathBuf>,
    /// For each file, in order, the other files that it read.
    pub files_read: Vec<BTreeSet<PathBuf>>,
}

/// The cores, or fewer if memory would not hold a worker for each.
pub fn default_jobs() -> NonZeroUsize {
    const BYTES_PER_WORKER: u64 = 1 << 30;
    let number_after = |file: &str, label: &str| -> Option<u64> {
        std::fs::read_to_string(file).ok()?.split_once(label)?.1.split_whitespace().next()?.parse().ok()
    };
    let available = number_after("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes << 10);
    let container = number_after("/sys/fs/cgroup/memory.max", "");
    let memory = available.into_iter().chain(container).min().unwrap_or(u64::MAX);
    let fitting = NonZeroUsize::new((memory / BYTES_PER_WORKER) as usize).unwrap_or(NonZeroUsize::MIN);
    std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN).min(fitting)
}

/// What all threads of one sweep read.
struct SweepPlan<'a> {
    files: &'a [SuiteFile],
    options: &'a SweepOptions,
    /// By root.
    settings: HashMap<&'a Path, Settings>,
    halted: AtomicBool,
    /// For each file.
    depends_on_device: Vec<AtomicBool>,
}

impl SweepPlan<'_> {
    fn settings(&self, file: usize) -> &Settings {
        &self.settings[self.files[file].root.as_path()]
    }

    fn timeout(&self, file: usize) -> Duration {
        let suite = self.settings(file).timeout.map(|timeout| timeout.0);
        self.options.timeout.or(suite).unwrap_or(DEFAULT_TIMEOUT)
    }

    fn halt(&self) {
        self.halted.store(true, Ordering::Relaxed);
    }

    fn is_stopped(&self) -> bool {
        self.halted.load(Ordering::Relaxed) || self.options.is_interrupted()
    }
}
