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

use std::env;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Once;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

use crate::report::Counts;
use crate::sweep::snapshot::{Location, Policy};
use crate::sweep::{self, Options, SuiteFile, Target, Task};

/// A relative `directory` starts at the package's root. `GTEST_DEVICE` chooses the device.
pub fn run(directory: impl AsRef<Path>) -> ExitCode {
    let directory = directory.as_ref();
    sweep::serve_if_worker(|| {
        let failing =
            |message: String| vec![Trial::test(directory.display().to_string(), || Err(message.into()))];
        let trials = match sweep::discover(&[directory.to_owned()]) {
            Ok(files) if files.is_empty() => failing(format!("{} holds no .gtest file", directory.display())),
            Ok(files) => files.into_iter().map(trial).collect(),
            Err(error) => failing(error.to_string()),
        };
        libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
    })
}

fn trial(file: SuiteFile) -> Trial {
    Trial::ignorable_test(file.path.display().to_string(), move || run_file(file))
}

/// One worker is enough, since the test runner runs several files at once.
fn run_file(file: SuiteFile) -> Result<Completion, Failed> {
    Location::of(&file).tell_cargo_insta()?;
    let is_set = |name| env::var_os(name).is_some_and(|value| value == "1");
    let reviewed_afterwards = is_set("INSTA_CARGO_INSTA") && is_set("INSTA_FORCE_PASS");
    let options = Options {
        target: Target::named(env::var("GTEST_DEVICE").ok().as_deref()),
        snapshots: Policy { reviewed_afterwards, ..Policy::from_environment(None)? },
        ..Options::new(Task::Run)
    };
    let sweep = sweep::run(&[file], &options, &mut ())?;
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
