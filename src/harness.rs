//! Runs a directory of cases under `cargo test` and nextest, each file as a test of its own.
//!
//! The whole of a test target with `harness = false` is:
//!
//! ```text
//! use std::process::ExitCode;
//! fn main() -> ExitCode { gtest_engine::harness::run("cases") }
//! ```
//!
//! The test executable is its own worker, so no `gtest` binary is needed.

use std::collections::{HashMap, HashSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::{Mutex, Once};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use serde::Deserialize;

use crate::base::diag::Diagnostic;
use crate::check::Status;
use crate::report::Counts;
use crate::sweep::snapshot::{Location, Policy, SnapshotMode};
use crate::sweep::{self, SuiteFile, SweepOptions, SweepTarget, Task};

/// The snapshots whose change failed no test, because `cargo insta test` promised to review them.
static AWAITING_REVIEW: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A relative `directory` starts at the package's root. `GTEST_DEVICE` chooses the device.
pub fn run(directory: impl AsRef<Path>) -> ExitCode {
    let directory = directory.as_ref();
    sweep::serve_if_worker(|| {
        let arguments = Arguments::from_args();
        let failing =
            |message: String| vec![Trial::test(directory.display().to_string(), || Err(message.into()))];
        let trials = match sweep::discover(&[directory.to_owned()]) {
            Ok(files) if files.is_empty() => failing(format!("{} holds no .gtest file", directory.display())),
            Ok(files) => trials(files, &arguments),
            Err(error) => failing(error.to_string()),
        };
        let status = libtest_mimic::run(&arguments, trials).exit_code();
        refuse_unseen_snapshots().map_or_else(
            |error| {
                eprintln!("{error}");
                ExitCode::FAILURE
            },
            |()| status,
        )
    })
}

fn trials(files: Vec<SuiteFile>, arguments: &Arguments) -> Vec<Trial> {
    // nextest takes every test that exits with 0 for a pass. It learns of skips only from this list.
    let lists_ignored = arguments.list && arguments.ignored;
    let skipped = if lists_ignored { wholly_skipped(&files).unwrap_or_default() } else { HashSet::new() };
    let trial = |file: SuiteFile| {
        let name = file.path.display().to_string();
        let is_skipped = skipped.contains(&name);
        Trial::ignorable_test(name, move || run_file(file)).with_ignored_flag(is_skipped)
    };
    files.into_iter().map(trial).collect()
}

/// The paths of the files of which the device would run no case. An error is for the tests to report.
fn wholly_skipped(files: &[SuiteFile]) -> Result<HashSet<String>, Diagnostic> {
    let sweep = |task, files: &[SuiteFile]| {
        let snapshots = Policy { mode: SnapshotMode::Check, ..Policy::default() };
        let options = SweepOptions {
            target: target(),
            jobs: sweep::default_jobs(),
            snapshots,
            ..SweepOptions::new(task)
        };
        sweep::run(files, &options, &mut ())
    };
    let skipped_among = |files: &[SuiteFile]| -> Result<HashSet<String>, Diagnostic> {
        let sweep = sweep(Task::Admit, files)?;
        let by_file = sweep.cases.chunk_by(|a, b| a.path == b.path).filter(|_| sweep.complete);
        let skipped = by_file.filter(|cases| cases.iter().all(|case| case.status == Status::Skip));
        Ok(skipped.map(|cases| cases[0].path.clone()).collect())
    };
    // Most files are cleared by their first case, and building the others would double the run's work.
    let listed = sweep(Task::List, files)?.cases;
    let first: HashMap<&str, &str> =
        listed.iter().rev().filter_map(|case| Some((&*case.path, case.name()?))).collect();
    let first_only = |file: &SuiteFile| {
        let only = first.get(&*file.path.to_string_lossy()).map(|name| vec![name.to_string()]);
        SuiteFile { only, only_if_present: true, ..file.clone() }
    };
    let doubtful = skipped_among(&Vec::from_iter(files.iter().map(first_only)))?;
    let is_doubtful = |file: &&SuiteFile| doubtful.contains(&*file.path.to_string_lossy());
    skipped_among(&Vec::from_iter(files.iter().filter(is_doubtful).cloned()))
}

/// `cargo insta` overlooks a snapshot under another manifest, in an ignored folder, behind a link, and
/// more. It would then report success, so we ask it what it sees.
fn refuse_unseen_snapshots() -> Result<(), Diagnostic> {
    #[derive(Deserialize)]
    struct Seen {
        path: PathBuf,
    }
    let mut unseen = std::mem::take(&mut *AWAITING_REVIEW.lock().expect("no test panics while it adds"));
    if !unseen.is_empty() {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        let listed = cargo.args(["insta", "pending-snapshots", "--as-json"]).output().map(|own| own.stdout);
        let listed = listed.unwrap_or_default();
        let seen = serde_json::Deserializer::from_slice(&listed).into_iter::<Seen>().map_while(Result::ok);
        let seen: HashSet<PathBuf> = seen.map(|seen| seen.path).collect();
        unseen.retain(|path| !seen.contains(&crate::settings::absolute(path)));
    }
    if unseen.is_empty() {
        return Ok(());
    }
    let paths: String = unseen.iter().map(|path| format!("\n{}", path.display())).collect();
    Err(Diagnostic::new(format!("these snapshots have changed, and `cargo insta` does not see them:{paths}"))
        .with_help(
            "review them with `gtest review`. `cargo insta` looks neither under another Cargo.toml nor in ignored folders, \
             and with INSTA_PENDING_DIR only there",
        ))
}

fn target() -> SweepTarget {
    SweepTarget::named(env::var("GTEST_DEVICE").ok().as_deref())
}

/// One worker is enough, since the test runner runs several files at once.
fn run_file(file: SuiteFile) -> Result<Completion, Failed> {
    Location::of(&file).tell_cargo_insta()?;
    let is_set = |name| env::var_os(name).is_some_and(|value| value == "1");
    let reviewed_afterwards = is_set("INSTA_CARGO_INSTA") && is_set("INSTA_FORCE_PASS");
    let options = SweepOptions {
        target: target(),
        snapshots: Policy { reviewed_afterwards, ..Policy::from_environment(None)? },
        ..SweepOptions::new(Task::Run)
    };
    let sweep = sweep::run(&[file], &options, &mut ())?;
    AWAITING_REVIEW.lock().expect("no test panics while it adds").extend(sweep.snapshots.awaiting_review);
    if let Some(reason) = sweep.aborted {
        return Err(reason.into());
    }
    if let Some(note) = sweep.device.as_ref().and_then(|device| device.note.as_ref()) {
        static SAID: Once = Once::new();
        SAID.call_once(|| eprintln!("{note}"));
    }
    let counts = Counts::of(&sweep.cases);
    if counts.failed > 0 {
        let failures = sweep.cases.iter().filter(|case| case.status.is_failure());
        let text: String =
            failures.map(|case| format!("{} {}\n{}\n\n", case.status, case.id, case.message)).collect();
        let device = sweep.device.map(|device| device.name).unwrap_or_default();
        return Err(format!("{text}{counts} on {device}").into());
    }
    Ok(match sweep.cases.first() {
        Some(skipped) if counts.passed == 0 => Completion::ignored_with(&skipped.message),
        _ => Completion::Completed,
    })
}
