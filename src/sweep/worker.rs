//! The worker process: keeps one device open, and loads, builds and runs cases on request.
//!
//! It guards against nothing. A panic, a driver's crash or a hang ends it, and the sweep replaces it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use lru::LruCache;
use rayon::prelude::*;
use rustix::process::{Signal, getpid, kill_process_group};

use super::case_list::CaseList;
use super::kernel_devices::{KernelDevices, is_kernel_case};
use super::protocol::{
    self, Built, CaseAddress, Loaded, Ran, Started, WORKER_ARGUMENT, WorkerRequest, WorkerSetup, name_hash,
};
use super::{DeviceLabel, SweepTarget, dump, profile};
use crate::backend::{self, Backend};
use crate::base::diag::Diagnostic;
use crate::base::inputs;
use crate::case::{self, Case, CaseFile, Environment};
use crate::check::{self, Outcome, Reason, RunFacts};
use crate::settings::{Settings, absolute, root_of};

/// Formulas may nest 256 deep. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 64 << 20;
/// Two batches, and room to spare.
const KEPT_FILES: NonZeroUsize = NonZeroUsize::new(96).unwrap();
const KEPT_CASES: usize = 4096;

/// Serves a sweep if this process was started as its worker, and otherwise runs `main`. Either runs on
/// a stack that holds the deepest legal formula.
pub fn serve_if_worker(main: impl FnOnce() -> ExitCode + Send) -> ExitCode {
    let is_worker = std::env::args_os().nth(1).is_some_and(|argument| argument == WORKER_ARGUMENT);
    let work = move || match is_worker.then(serve) {
        None => main(),
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(error)) => {
            eprintln!("the worker lost its sweep: {error}");
            ExitCode::FAILURE
        }
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .name("gtest".into())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn serve() -> io::Result<()> {
    end_with_parent();
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global().map_err(io::Error::other)?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut lines = BufReader::new(&socket).lines();
    let setup: WorkerSetup = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?;
    let opened = setup.target.as_ref().map(|target| target.open(setup.validate)).transpose();
    let (backend, label) = match opened {
        Ok(opened) => opened.unzip(),
        Err(error) => return protocol::send(&socket, [Started::Err(error.message)]),
    };
    protocol::send(&socket, [Started::Ok(label)])?;

    let mut worker = Worker {
        setup,
        backend,
        kernel_devices: KernelDevices::default(),
        suite: None,
        files: LruCache::new(KEPT_FILES),
        slots: Vec::new(),
        compiling: None,
    };
    for line in lines {
        match serde_json::from_str(&line?)? {
            WorkerRequest::ListDevices => {
                let (devices, trouble) = backend::list();
                protocol::send(&socket, [(devices, trouble.map(|error| error.to_string()))])
            }
            WorkerRequest::Load { path } => protocol::send(&socket, [worker.load(Path::new(&path))]),
            WorkerRequest::Build { path, index, name_hash, slot, limit } => {
                let mut other_device = None;
                let (case, files_read) = inputs::recording(|| {
                    worker.build(Path::new(&path), index, name_hash, limit, &mut other_device)
                });
                let files_read = os_strings(files_read);
                protocol::send(&socket, [Built { other_device, files_read, ..worker.keep(slot, case) }])
            }
            WorkerRequest::CompileAhead { now, next, limit } => {
                let deadline = Instant::now() + limit;
                let done = worker.finish_compiling();
                worker
                    .start_compiling(now.into_iter().filter(|case| !done.contains(case)).collect(), deadline);
                worker.finish_compiling();
                worker.start_compiling(next, deadline);
                protocol::send(&socket, [()])
            }
            WorkerRequest::Prepare => {
                worker.prepare();
                protocol::send(&socket, [()])
            }
            WorkerRequest::Run { slot, limit } => protocol::send(&socket, [worker.run(slot, limit)]),
        }?;
    }
    worker.finish_compiling();
    Ok(())
}

/// A worker that hangs in a driver would never see its socket close.
fn end_with_parent() {
    let parent = parent_id();
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(Duration::from_millis(100));
        }
        kill_process_group(getpid(), Signal::KILL)
    });
}

struct Worker {
    setup: WorkerSetup,
    backend: Option<Box<dyn Backend>>,
    kernel_devices: KernelDevices,
    /// The root of the latest file, and its environment.
    suite: Option<(PathBuf, Arc<Environment>)>,
    files: LruCache<OsString, Arc<LoadedFile>>,
    slots: Vec<Option<BuiltCase>>,
    /// The thread that compiles ahead. It gives back the cases that it was given.
    compiling: Option<JoinHandle<Vec<CaseAddress>>>,
}

struct BuiltCase {
    case: Case,
    dump: Option<PathBuf>,
    test_hash: String,
    /// Its index among the kernel devices, if it runs on one.
    kernel_device: Option<usize>,
}

struct LoadedFile {
    environment: Arc<Environment>,
    contents: CaseFile,
    used: BTreeSet<PathBuf>,
}

impl Worker {
    fn load(&mut self, path: &Path) -> Loaded {
        let (file, files_read) = inputs::recording(|| self.open(path));
        let depends_on_device =
            file.iter().flat_map(|file| &file.contents.cases).any(|case| case.depends_on_device());
        let cases = file.map(|file| CaseList::of(&file.contents.cases)).map_err(|error| error.to_string());
        Loaded { cases, depends_on_device, files_read: os_strings(files_read) }
    }

    fn open(&mut self, path: &Path) -> Result<Arc<LoadedFile>, Diagnostic> {
        if let Some(file) = self.files.get(path.as_os_str()) {
            file.used.iter().for_each(|path| inputs::note(path));
            return Ok(Arc::clone(file));
        }
        // A batch may straddle two large files.
        while self.files.len() > 1
            && self.files.iter().map(|(_, file)| file.contents.cases.len()).sum::<usize>() > KEPT_CASES
        {
            self.files.pop_lru();
        }
        let environment = self.environment(root_of(&absolute(path)))?;
        let (contents, used) = inputs::recording(|| case::load(path, &environment));
        let file = Arc::new(LoadedFile { contents: contents?, environment, used });
        self.files.put(path.into(), Arc::clone(&file));
        Ok(file)
    }

    fn environment(&mut self, root: PathBuf) -> Result<Arc<Environment>, Diagnostic> {
        if let Some((_, environment)) = self.suite.as_ref().filter(|(latest, _)| *latest == root) {
            return Ok(Arc::clone(environment));
        }
        let device = self.backend.as_ref().map(|own| Environment::of(own.capabilities())).unwrap_or_default();
        let environment = Arc::new(Settings::load(&root)?.environment(Environment {
            seed: self.setup.seed,
            profile: self.setup.profile,
            generation: self.setup.generation,
            audit: self.setup.audit,
            ..device
        }));
        self.suite = Some((root, Arc::clone(&environment)));
        Ok(environment)
    }

    fn build(
        &mut self,
        path: &Path,
        index: usize,
        hash: u64,
        limit: Duration,
        other_device: &mut Option<DeviceLabel>,
    ) -> Result<BuiltCase, Box<Outcome>> {
        let deadline = Instant::now() + limit;
        let built = self.open(path).and_then(|file| {
            let plan = file.contents.cases.get(index).filter(|plan| name_hash(plan.name()) == hash);
            let changed = || Diagnostic::new(format!("{} changed during the run", path.display()));
            let plan = plan.ok_or_else(changed)?;
            let dump =
                self.setup.dump.as_ref().map(|directory| dump::folder(directory.as_ref(), path, plan.name()));
            let test_hash = if self.setup.snapshots_off { String::new() } else { plan.test_hash() };
            let (mut case, mut kernel_device) = (plan.build(&file.environment, deadline), None);
            if self.setup.target.as_ref().is_some_and(SweepTarget::is_vulkan)
                && is_kernel_case(&case, plan, &file.environment, deadline)
            {
                let (index, own_case) = self.kernel_devices.build(plan, &file.environment, deadline);
                *other_device = Some(DeviceLabel::of(self.kernel_devices.get(index).capabilities()));
                (case, kernel_device) = (own_case, Some(index));
            }
            let case = case?;
            Ok(match profile::exclude(&case, plan, &file.environment, deadline) {
                Some(outcome) => Err(Box::new(outcome)),
                None => Ok(BuiltCase { case, dump, test_hash, kernel_device }),
            })
        });
        built.map_err(|error| {
            let reason = if Instant::now() >= deadline { Reason::Timeout } else { Reason::Error };
            Box::new(Outcome::new(reason, error.to_string()))
        })?
    }

    /// An error here is met again, and reported, when its case is built and run.
    fn start_compiling(&mut self, cases: Vec<CaseAddress>, deadline: Instant) {
        let open = |(path, index): &CaseAddress| Some((self.open(Path::new(path)).ok()?, *index));
        let files: Vec<_> = cases.iter().filter_map(open).collect();
        let device =
            self.backend.as_ref().and_then(|own| Some((own.precompiler()?, own.capabilities().clone())));
        let compile = move |(file, index): (Arc<LoadedFile>, usize)| {
            let case = file.contents.cases.get(index)?.build(&file.environment, deadline).ok()?;
            let (precompile, capabilities) = device.as_ref()?;
            capabilities.lacking(&case.requirements).is_empty().then(|| case.works().for_each(&**precompile))
        };
        self.compiling = (!files.is_empty()).then(|| {
            std::thread::spawn(move || {
                files.into_par_iter().for_each(|file| _ = compile(file));
                cases
            })
        });
    }

    fn finish_compiling(&mut self) -> Vec<CaseAddress> {
        self.compiling.take().and_then(|thread| thread.join().ok()).unwrap_or_default()
    }

    /// Puts a built case in its slot, if it is to be run.
    fn keep(&mut self, slot: usize, built: Result<BuiltCase, Box<Outcome>>) -> Built {
        self.slots.resize_with(slot, || None);
        let slot = match built {
            Ok(slot) => slot,
            Err(outcome) => return Built { outcome: Some(*outcome), ..Built::default() },
        };
        let backend = match slot.kernel_device {
            Some(index) => Some(&*self.kernel_devices.get(index)),
            None => self.backend.as_deref(),
        };
        let outcome = match backend {
            None => Some(Outcome::new(Reason::Held, "")),
            // Nothing would look at its results.
            Some(_) if self.setup.snapshots_off && slot.case.only_snapshot_checks() => {
                let facts = RunFacts { needs_snapshot: true, only_snapshots: true, ..RunFacts::default() };
                Some(Outcome::new(Reason::Held, "").with(facts))
            }
            Some(backend) => self.setup.admit_only.then(|| check::admit(&slot.case, backend)),
        };
        let may_share_pipeline =
            backend.is_some_and(|own| slot.case.works().any(|work| own.may_share_pipeline(work)));
        let (test_hash, depends_on_device) = (slot.test_hash.clone(), slot.case.depends_on_device);
        self.slots.push(outcome.is_none().then_some(slot));
        Built { outcome, may_share_pipeline, depends_on_device, test_hash, ..Built::default() }
    }

    fn prepare(&mut self) {
        if let Some(backend) = &mut self.backend {
            backend.prepare(&Vec::from_iter(self.slots.iter().flatten().flat_map(|slot| slot.case.works())));
        }
    }

    fn run(&mut self, slot: usize, limit: Duration) -> Ran {
        let (Some(BuiltCase { case, dump, kernel_device, .. }), Some(backend)) =
            (&self.slots[slot], &mut self.backend)
        else {
            unreachable!("a case that is built without an outcome has a slot and a device")
        };
        let backend = kernel_device.map_or(&mut **backend, |index| self.kernel_devices.get(index));
        let mut outcome = check::run_and_dump(case, backend, Instant::now() + limit, dump.as_deref());
        let messages = backend.take_validation_messages();
        if !messages.is_empty() {
            let facts = RunFacts { misused_driver: true, ..outcome.facts };
            outcome = outcome.with(facts);
            outcome.message =
                format!("the validation layer reports:\n{}\n{}", messages.join("\n"), outcome.message);
        }
        Ran { outcome, device_is_lost: !backend.is_usable() }
    }
}

fn os_strings(paths: BTreeSet<PathBuf>) -> Vec<OsString> {
    paths.into_iter().map(OsString::from).collect()
}
