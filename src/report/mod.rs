//! The results of a sweep, and the files that they are written to.
//!
//! The JSON report is this data as it stands, so the other formats can be made from it later. Names
//! and messages are users' text, and stay text in every format.

mod destination;
mod html;
mod junit;
mod merge;
pub mod scorecard;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

pub use destination::Destination;
use indexmap::IndexMap;
pub use merge::merge;
use scorecard::Scorecard;
use serde::{Deserialize, Serialize};

use crate::base::diag::Source;
use crate::check::{AuditGap, Exercised, ExpectedBy, Mismatch, Reason, ShownHazard, Status};

const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    /// False if the sweep ended before every selected case had run.
    pub complete: bool,
    /// `gtest merge` wrote it, and so may replace it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub merged: bool,
    pub devices: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardOfSweep>,
    pub seconds: f64,
    pub cases: Vec<CaseResult>,
    /// One for each runner and each generation of chips that it was given.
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
    /// Reports of the first release have none.
    pub reason: Option<Reason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_by: Option<ExpectedBy>,
    pub message: String,
    /// The sweep's.
    pub device: String,
    /// Present if another device took its OpenCL kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<String>,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flaky: bool,
    /// The command that runs just this case, unless it passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    #[serde(flatten)]
    pub exercised: Exercised,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hazard: Option<ShownHazard>,
    /// Present if the case was not audited whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditGap>,
}

impl CaseResult {
    /// `None` for an error of the whole file.
    pub fn name(&self) -> Option<&str> {
        self.id.strip_prefix(&self.file)?.strip_prefix("::")
    }

    /// The shell command that runs just this case.
    pub fn rerun_command(&self, options: &[String]) -> String {
        let guard = if self.path.starts_with('-') { "./" } else { "" };
        let name = self.name().map(|name| format!("::{name}")).unwrap_or_default();
        let selector = format!("{guard}{}{name}", self.path);
        let words = ["gtest", "run", &selector].into_iter().chain(options.iter().map(String::as_str));
        shlex::Quoter::new().allow_nul(true).join(words).expect("every character is allowed")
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
pub struct ShardOfSweep {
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
    /// And so many cells of an array, with their pictures, as one.
    const CELLS_PER_ELEMENT: usize = 16;

    pub fn trim(&mut self, case: &mut CaseResult) {
        case.mismatches.retain(|mismatch| {
            self.spent += mismatch.differences.len() + mismatch.matches.len() + Self::MAP_COST;
            self.spent +=
                mismatch.array.as_ref().map_or(0, |array| array.cells.len() / Self::CELLS_PER_ELEMENT);
            self.spent <= Self::ELEMENTS
        });
    }
}

impl Report {
    pub fn new(shard: Option<ShardOfSweep>) -> Report {
        Report { version: FORMAT_VERSION, complete: true, shard, ..Report::default() }
    }

    /// Of a sweep that has not ended.
    pub fn unfinished(merged: bool) -> Report {
        Report { complete: false, merged, ..Report::new(None) }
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
        self.scorecards =
            runners.into_iter().flat_map(|runner| Scorecard::all(&runner, &self.cases)).collect();
    }

    /// A line for each reason that cases were not audited whole, such as `not audited: 2 cases (why)`.
    pub fn audit_gaps(&self) -> Vec<String> {
        let mut counts: IndexMap<&AuditGap, usize> = IndexMap::new();
        self.cases.iter().flat_map(|case| &case.audit).for_each(|gap| *counts.entry(gap).or_default() += 1);
        let line = |(gap, count): (&AuditGap, usize)| {
            format!(
                "{}: {count} case{} ({})",
                gap.extent.words(),
                if count == 1 { "" } else { "s" },
                gap.reason
            )
        };
        counts.into_iter().map(line).collect()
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
