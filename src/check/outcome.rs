//! What running one case gives: plain data, which crosses from a worker to the reports.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::explain::array_map::ArrayMap;
use super::{AuditGap, Exercised, Listed, Reason, RunFacts, ShownHazard, Stored, verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Xfail,
    Skip,
    Fail,
    Xpass,
    Error,
    Crash,
    Timeout,
}

impl Status {
    pub fn is_pass(self) -> bool {
        matches!(self, Status::Pass | Status::Xfail)
    }

    pub fn is_failure(self) -> bool {
        !self.is_pass() && self != Status::Skip
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// The verdict on the `facts` alone. A sweep also knows of snapshots and known failures.
    pub status: Status,
    pub facts: RunFacts,
    /// The whole explanation as plain text, with source lines and tables. Empty for a pass.
    pub message: String,
    /// The checks that failed, for reports that draw them.
    pub mismatches: Vec<Mismatch>,
    pub hazard: Option<ShownHazard>,
    pub audit_gap: Option<AuditGap>,
    /// Present when every formula held.
    pub entry: Option<Entry>,
    /// The entry's `snapshot` records whose bits are an approximation, and which a tolerance also judges.
    pub tolerated_records: Vec<usize>,
    /// The text of the `xfail` that applies.
    pub xfail: Option<String>,
    pub exercised: Exercised,
}

impl Outcome {
    pub fn new(ending: Reason, message: impl Into<String>) -> Outcome {
        Outcome {
            status: ending.status(),
            facts: RunFacts { ending, ..RunFacts::default() },
            message: message.into(),
            mismatches: Vec::new(),
            hazard: None,
            audit_gap: None,
            entry: None,
            tolerated_records: Vec::new(),
            xfail: None,
            exercised: Exercised::default(),
        }
    }

    pub fn with(self, facts: RunFacts) -> Outcome {
        Outcome { status: verdict(facts, Stored::NotCompared, Listed::Nowhere).status, facts, ..self }
    }
}

/// One failed check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mismatch {
    /// The first line of the statement.
    pub check: String,
    pub file: String,
    pub line: usize,
    pub compared: u64,
    pub differing: u64,
    /// The first elements that differ, at most 256.
    pub differences: Vec<Difference>,
    /// The first elements that match, at most 256.
    pub matches: Vec<Difference>,
    pub map: LaneMap,
    /// For a check of an array with rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub array: Option<ArrayMap>,
}

/// One compared element, as text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// Its position in the check's [`LaneMap`].
    pub position: u64,
    /// Such as `lane 17` or `out[3][1]`.
    pub at: String,
    /// What the formula read there: names and values.
    pub inputs: Vec<(String, String)>,
    pub expected: String,
    pub expected_hex: String,
    pub actual: String,
    pub actual_hex: String,
    pub ulp: Option<u64>,
}

/// Where a check failed, over all its positions: lanes, or elements if it has indices.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LaneMap {
    pub by_lane: bool,
    pub positions: u64,
    pub wave: u32,
    /// Lanes per group. A group starts a new wave.
    pub threads: u32,
    /// How many positions each character of `cells` stands for: a power of two.
    pub per_cell: u64,
    /// At most 4,096 of `x` (something differs), `o` (all match) and `.` (not compared).
    pub cells: String,
}

/// A case's part of its file's snapshot: a record per check, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Entry(pub Vec<Record>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The place and its type, such as `v2: f32`.
    pub place: String,
    /// Rows of values, under the lanes or indices that they belong to.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub values: IndexMap<String, String>,
    /// The count and hash of a result that is too long to show whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole: Option<String>,
}
