//! The results of a sweep, and the files that they are written to.
//!
//! The JSON report is this data as it stands, so the other formats can be made from it later. Names
//! and messages are users' text, and stay text in every format.

mod html;
mod junit;
mod merge;
pub mod scorecard;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

pub use merge::merge;
use scorecard::Scorecard;
use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Source};
use crate::check::{Mismatch, Status};

const FORMAT_VERSION: u32 = 1;

/// How the message of a case starts that fails as `gtest.yaml` says it will.
pub const KNOWN_FAILURE: &str = "known failure";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    /// False if the sweep ended before every selected case had run.
    pub complete: bool,
    pub devices: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Part>,
    pub seconds: f64,
    pub cases: Vec<CaseResult>,
    /// One for each device that is a runner.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scorecards: Vec<Scorecard>,
    /// The text of the files with a failure, by `path`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseResult {
    /// `file::name`, or `file` alone for an error of the whole file.
    pub id: String,
    /// From the suite's root.
    pub file: String,
    /// From the directory in which the sweep ran.
    pub path: String,
    pub status: Status,
    pub message: String,
    pub device: String,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opcodes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
}

impl CaseResult {
    /// `None` for an error of the whole file.
    pub fn name(&self) -> Option<&str> {
        self.id.strip_prefix(&self.file)?.strip_prefix("::")
    }

    /// The argument of `gtest run` that selects just this case.
    pub fn selector(&self) -> String {
        let guard = if self.path.starts_with('-') { "./" } else { "" };
        let name = self.name().map(|name| format!("::{name}")).unwrap_or_default();
        format!("{guard}{}{name}", self.path)
    }
}

/// The K-th of N parts of a list of files, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

/// A shard, and what tells its sweep from others.
#[derive(Debug, Serialize, Deserialize)]
pub struct Part {
    #[serde(flatten)]
    pub shard: Shard,
    /// A hash of the command, the filters and the names of all shards' files.
    pub selection: String,
    /// None for `gtest check`, or if the shard has no file.
    pub drivers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Counts {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a CaseResult>) -> Counts {
        let mut counts = Counts::default();
        for case in cases {
            counts.passed += usize::from(case.status.is_pass());
            counts.failed += usize::from(case.status.is_failure());
            counts.skipped += usize::from(case.status == Status::Skip);
        }
        counts
    }

    /// Such as `3 pass, 1 skip`, which no script will take for a run's last line.
    pub fn brief(self) -> String {
        let parts = [(self.passed, "pass"), (self.failed, "fail"), (self.skipped, "skip")];
        let parts =
            parts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!("{count} {word}"));
        parts.collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

/// Bounds the lane-by-lane details of a report, however many cases fail. Messages are always kept.
#[derive(Default)]
pub struct DetailBudget {
    spent: usize,
}

impl DetailBudget {
    const ELEMENTS: usize = 40_000;
    /// A map takes about as much room as this many elements.
    const MAP_COST: usize = 20;

    pub fn trim(&mut self, case: &mut CaseResult) {
        case.mismatches.retain(|mismatch| {
            self.spent += mismatch.differences.len() + mismatch.matches.len() + Self::MAP_COST;
            self.spent <= Self::ELEMENTS
        });
    }
}

/// A file to write a report to, in the format that its ending names.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    render: fn(&Report) -> String,
}

impl Destination {
    pub fn new(path: PathBuf) -> Result<Destination, &'static str> {
        let render = match path.extension().map(|ending| ending.to_ascii_lowercase()) {
            Some(ending) if ending == "json" => json,
            Some(ending) if ending == "xml" => junit::render,
            Some(ending) if ending == "html" => html::render,
            _ => return Err("a report's name ends in .json, .xml (JUnit) or .html"),
        };
        Ok(Destination { path, render })
    }

    pub fn write(&self, report: &Report) -> Result<(), Diagnostic> {
        crate::base::files::write(&self.path, (self.render)(report).as_bytes())
            .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", self.path.display())))
    }
}

fn json(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
}

impl Report {
    pub fn new(shard: Option<Part>) -> Report {
        Report { version: FORMAT_VERSION, complete: true, shard, ..Report::default() }
    }

    /// Adds one device's sweep. A second device of one name gets a number.
    pub fn add_device(&mut self, name: Option<String>, mut cases: Vec<CaseResult>) {
        if let Some(mut name) = name {
            if self.devices.contains(&name) {
                name = format!("{name} #{}", self.devices.len());
                cases.iter_mut().for_each(|case| case.device.clone_from(&name));
            }
            self.devices.push(name);
        }
        self.cases.extend(cases);
    }

    /// Draws up the scorecards of the devices that are runners.
    pub fn score(&mut self, runners: impl IntoIterator<Item = String>) {
        self.scorecards = runners.into_iter().map(|runner| Scorecard::new(runner, &self.cases)).collect();
    }

    pub fn counts(&self) -> Counts {
        Counts::of(&self.cases)
    }

    /// Keeps the text of the files that failures point into, so that the report stands alone.
    pub fn attach_sources(&mut self) {
        let failed = self.cases.iter().filter(|case| case.status.is_failure());
        let paths =
            failed.flat_map(|case| case.mismatches.iter().map(|mismatch| &mismatch.file).chain([&case.path]));
        read_sources(paths, &mut self.sources);
    }
}

/// Adds the files that can be read, as far as a page can hold them.
fn read_sources<'a>(paths: impl Iterator<Item = &'a String>, sources: &mut BTreeMap<String, String>) {
    const LARGEST_FILE: u64 = 1 << 20;
    const ALL_FILES: usize = 16 << 20;
    let mut total: usize = sources.values().map(String::len).sum();
    for path in paths {
        let fits = || std::fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE);
        if total < ALL_FILES
            && !sources.contains_key(path)
            && fits()
            && let Ok(source) = Source::read(Path::new(path))
        {
            total += source.text.len();
            sources.insert(path.clone(), source.text.clone());
        }
    }
}
