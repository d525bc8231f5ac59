//! A suite in a temporary directory, and the `gtest` binary run in it as a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Only a broken test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(900);
/// The message of a case whose shader never ends.
pub const STILL_RUNNING: &str = "had not ended when time ran out";

pub struct Suite {
    directory: TempDir,
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The JSON report, if the run wrote one.
    pub report: Value,
}

impl Suite {
    pub fn new(files: &[(&str, &str)]) -> Suite {
        let suite = Suite { directory: tempfile::Builder::new().prefix("gtest suite é").tempdir().unwrap() };
        files.iter().for_each(|(name, text)| suite.write(name, text));
        suite
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// A program in the suite's root, clear of the variables that change what gtest does.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.directory.path()).env("GTEST_CACHE_DIR", self.path(".cache"));
        for (name, _) in std::env::vars_os() {
            if ["CI", "TF_BUILD", "GTEST_DEVICE"].iter().any(|own| name == *own)
                || name.as_encoded_bytes().starts_with(b"INSTA_")
            {
                command.env_remove(name);
            }
        }
        command
    }

    /// `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_gtest"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn gtest(&self, arguments: &str) -> Run {
        self.finish(self.command(arguments).output().unwrap())
    }

    /// `gtest run` with a JSON report, on the CPU reference unless the arguments name a device.
    pub fn run(&self, arguments: &str) -> Run {
        self.run_with(&[], arguments)
    }

    pub fn run_with(&self, variables: &[(&str, &str)], arguments: &str) -> Run {
        self.finish(self.run_command(arguments).envs(variables.iter().copied()).output().unwrap())
    }

    pub fn run_command(&self, arguments: &str) -> Command {
        let mut command = self.command(&format!("run --report report.json {arguments}"));
        command.env("GTEST_DEVICE", "cpu");
        command
    }

    pub fn finish(&self, output: Output) -> Run {
        let report = fs::read(self.path("report.json")).map(|bytes| serde_json::from_slice(&bytes).unwrap());
        fs::remove_file(self.path("report.json")).ok();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        // The test harness shows this only if the test fails.
        println!("{}\n{stdout}{stderr}", output.status);
        Run { code: output.status.code(), stdout, stderr, report: report.unwrap_or_default() }
    }
}

/// Gives `attempt` ever longer timeouts, in seconds, until the only case that is cut short is the one that
/// never ends, at the step that `message` names. A slow machine then takes longer, and tests the same.
#[track_caller]
pub fn with_one_timeout(message: &str, attempt: impl Fn(u32) -> Run) -> Run {
    let is_as_meant = |run: &Run| {
        let cases = run.report["cases"].as_array().unwrap().iter();
        let late: Vec<&Value> = cases.filter(|case| case["reason"] == "timeout").collect();
        matches!(late[..], [case] if case["message"].as_str().unwrap().contains(message))
    };
    [1, 3, 9, 27, 81, 243]
        .into_iter()
        .map(attempt)
        .find(is_as_meant)
        .expect("no timeout gave the one that is meant")
}

/// Waits for what is bound to happen. Only a broken test runs out of patience.
#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Run {
    /// A field of each case in the report.
    pub fn column(&self, field: &str) -> Vec<&str> {
        self.report["cases"].as_array().unwrap().iter().map(|case| case[field].as_str().unwrap()).collect()
    }

    pub fn statuses(&self) -> Vec<&str> {
        self.column("status")
    }

    #[track_caller]
    pub fn ends(&self, code: i32, last_line: &str) -> &Run {
        assert_eq!((self.code, self.stdout.lines().last()), (Some(code), Some(last_line)));
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Run {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "the output lacks {text:?}");
        self
    }

    /// The call was wrong, and the error names the cause.
    #[track_caller]
    pub fn refuses(&self, cause: &str) {
        assert_eq!(self.code, Some(2));
        assert!(self.stderr.contains(cause), "the error lacks {cause:?}");
    }
}
