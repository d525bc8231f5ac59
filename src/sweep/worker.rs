//! The worker process: keeps one device open, and loads, builds and runs cases on request.
//!
//! It guards against nothing. A panic, a driver's crash or a hang ends it, and the sweep replaces it.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustix::process::{Signal, getpid, kill_process_group};

use super::protocol::{
    self, Built, CaseAddress, Loaded, Ran, Request, Setup, Started, WORKER_ARGUMENT, name_hash,
};
use super::verdict::ONLY_SNAPSHOTS;
use crate::backend::{self, Backend};
use crate::base::diag::Diagnostic;
use crate::base::inputs;
use crate::case::{self, Case, CaseFile, Environment};
use crate::check::{self, Outcome, Status};
use crate::settings::{Settings, absolute, root_of, shown};

/// Formulas may nest 256 deep. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 64 << 20;
/// Two batches, and room to spare.
const KEPT_FILES: usize = 96;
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
    let setup: Setup = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())?;
    let opened = setup.target.as_ref().map(|target| target.open(setup.validate)).transpose();
    let (backend, label) = match opened {
        Ok(opened) => opened.unzip(),
        Err(error) => return protocol::send(&socket, [Started::Err(error.message)]),
    };
    protocol::send(&socket, [Started::Ok(label)])?;

    let mut worker =
        Worker { setup, backend, suite: None, files: VecDeque::new(), slots: Vec::new(), compiling: None };
    for line in lines {
        match serde_json::from_str(&line?)? {
            Request::ListDevices => {
                let (devices, trouble) = backend::list();
                protocol::send(&socket, [(devices, trouble.map(|error| error.to_string()))])
            }
            Request::Load { path } => protocol::send(&socket, [worker.load(Path::new(&path))]),
            Request::Build { path, index, name_hash, slot, limit } => {
                let (case, files_read) =
                    inputs::recording(|| worker.build(Path::new(&path), index, name_hash, limit));
                protocol::send(&socket, [worker.keep(slot, case, os_strings(files_read))])
            }
            Request::CompileAhead { now, next, limit } => {
                let deadline = Instant::now() + limit;
                let done = worker.finish_compiling();
                worker
                    .start_compiling(now.into_iter().filter(|case| !done.contains(case)).collect(), deadline);
                worker.finish_compiling();
                worker.start_compiling(next, deadline);
                protocol::send(&socket, [()])
            }
            Request::Prepare => {
                worker.prepare();
                protocol::send(&socket, [()])
            }
            Request::Run { slot, limit } => protocol::send(&socket, [worker.run(slot, limit)]),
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
    setup: Setup,
    backend: Option<Box<dyn Backend>>,
    /// The root of the latest file, and its environment.
    suite: Option<(PathBuf, Arc<Environment>)>,
    /// The files used last, the latest at the back.
    files: VecDeque<Arc<OpenFile>>,
    slots: Vec<Option<Slot>>,
    /// The thread that compiles ahead. It gives back the cases that it was given.
    compiling: Option<JoinHandle<Vec<CaseAddress>>>,
}

struct Slot {
    case: Case,
    dump: Option<PathBuf>,
}

struct OpenFile {
    path: PathBuf,
    environment: Arc<Environment>,
    contents: CaseFile,
    used: BTreeSet<PathBuf>,
}

impl Worker {
    fn load(&mut self, path: &Path) -> Loaded {
        let (file, files_read) = inputs::recording(|| self.open(path));
        let names = file.map(|file| file.contents.cases.iter().map(|case| case.name().to_owned()).collect());
        Loaded { names: names.map_err(|error| error.to_string()), files_read: os_strings(files_read) }
    }

    fn open(&mut self, path: &Path) -> Result<Arc<OpenFile>, Diagnostic> {
        if let Some(file) = self.files.iter().rfind(|file| file.path.as_os_str() == path.as_os_str()) {
            file.used.iter().for_each(|path| inputs::note(path));
            return Ok(Arc::clone(file));
        }
        let kept_cases = |files: &VecDeque<Arc<OpenFile>>| {
            files.iter().map(|file| file.contents.cases.len()).sum::<usize>()
        };
        // A batch may straddle two large files.
        while self.files.len() >= KEPT_FILES || (self.files.len() > 1 && kept_cases(&self.files) > KEPT_CASES)
        {
            self.files.pop_front();
        }
        let environment = self.environment(root_of(&absolute(path)))?;
        let (contents, used) = inputs::recording(|| case::load(path, &environment));
        let file = Arc::new(OpenFile { path: path.to_owned(), contents: contents?, environment, used });
        self.files.push_back(Arc::clone(&file));
        Ok(file)
    }

    fn environment(&mut self, root: PathBuf) -> Result<Arc<Environment>, Diagnostic> {
        if let Some((_, environment)) = self.suite.as_ref().filter(|(latest, _)| *latest == root) {
            return Ok(Arc::clone(environment));
        }
        let device = self.backend.as_ref().map(|own| Environment::of(own.capabilities())).unwrap_or_default();
        let environment =
            Arc::new(Settings::load(&root)?.environment(Environment { seed: self.setup.seed, ..device }));
        self.suite = Some((root, Arc::clone(&environment)));
        Ok(environment)
    }

    fn build(&mut self, path: &Path, index: usize, hash: u64, limit: Duration) -> Result<Slot, Box<Outcome>> {
        let deadline = Instant::now() + limit;
        let built = self.open(path).and_then(|file| {
            let plan = file.contents.cases.get(index).filter(|plan| name_hash(plan.name()) == hash);
            let changed = || Diagnostic::new(format!("{} changed during the run", path.display()));
            let plan = plan.ok_or_else(changed)?;
            let dump = self.setup.dump.as_ref().map(|directory| {
                let path = absolute(path);
                let mirrored = path
                    .strip_prefix("/")
                    .ok()
                    .filter(|_| shown(&path).is_absolute())
                    .unwrap_or(shown(&path));
                check::dump_folder(&Path::new(directory).join(mirrored), plan.name())
            });
            Ok(Slot { case: plan.build(&file.environment, deadline)?, dump })
        });
        built.map_err(|error| {
            let status = if Instant::now() >= deadline { Status::Timeout } else { Status::Error };
            Box::new(Outcome::new(status, error.to_string()))
        })
    }

    /// An error here is met again, and reported, when its case is built and run.
    fn start_compiling(&mut self, cases: Vec<CaseAddress>, deadline: Instant) {
        let open = |(path, index): &CaseAddress| Some((self.open(Path::new(path)).ok()?, *index));
        let files: Vec<_> = cases.iter().filter_map(open).collect();
        let device =
            self.backend.as_ref().and_then(|own| Some((own.precompiler()?, own.capabilities().clone())));
        let compile = move |(file, index): (Arc<OpenFile>, usize)| {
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
    fn keep(&mut self, slot: usize, built: Result<Slot, Box<Outcome>>, files_read: Vec<OsString>) -> Built {
        self.slots.resize_with(slot, || None);
        let Slot { case, dump } = match built {
            Ok(slot) => slot,
            Err(outcome) => {
                return Built { outcome: Some(*outcome), may_share_pipeline: false, files_read };
            }
        };
        let outcome = if self.backend.is_none() {
            Some(Outcome::new(Status::Pass, ""))
        } else if self.setup.snapshots_off && case.only_snapshot_checks() {
            Some(Outcome::new(Status::Skip, ONLY_SNAPSHOTS))
        } else {
            None
        };
        let may_share_pipeline =
            self.backend.as_ref().is_some_and(|own| case.works().any(|work| own.may_share_pipeline(work)));
        self.slots.push(outcome.is_none().then_some(Slot { case, dump }));
        Built { outcome, may_share_pipeline, files_read }
    }

    fn prepare(&mut self) {
        if let Some(backend) = &mut self.backend {
            backend.prepare(&Vec::from_iter(self.slots.iter().flatten().flat_map(|slot| slot.case.works())));
        }
    }

    fn run(&mut self, slot: usize, limit: Duration) -> Ran {
        let (Some(Slot { case, dump }), Some(backend)) = (&self.slots[slot], &mut self.backend) else {
            unreachable!("a case that is built without an outcome has a slot and a device")
        };
        let mut outcome = check::run_and_dump(case, &mut **backend, Instant::now() + limit, dump.as_deref());
        let messages = backend.take_validation_messages();
        if !messages.is_empty() {
            // An `xfail` excuses a wrong result, not a misuse of the driver.
            outcome.status = if matches!(outcome.status, Status::Error | Status::Crash | Status::Timeout) {
                outcome.status
            } else {
                Status::Fail
            };
            outcome.message =
                format!("the validation layer reports:\n{}\n{}", messages.join("\n"), outcome.message);
        }
        Ran { outcome, device_is_lost: !backend.is_usable() }
    }
}

fn os_strings(paths: BTreeSet<PathBuf>) -> Vec<OsString> {
    paths.into_iter().map(OsString::from).collect()
}
