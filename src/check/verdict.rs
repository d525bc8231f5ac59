//! The one place that decides a case's status: a pure function of what is known about the case.

use serde::{Deserialize, Serialize};

use super::Status;

/// What became of a case, whether or not that was expected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Every check held.
    #[default]
    Held,
    /// A check did not hold.
    Mismatch,
    /// The program did something wrong, such as a store outside every buffer.
    Fault,
    /// The audit found one, such as a race.
    Hazard,
    /// The validation layer objected.
    Validation,
    /// Its runs disagreed.
    Flaky,
    SnapshotChanged,
    SnapshotMissing,
    /// The case, its file or its snapshot is wrong, or the back end reported an error.
    Error,
    Crash,
    Timeout,
    /// A `skip` statement applies.
    SkipStatement,
    /// The device lacks something.
    Unsupported,
    /// A runner turned the program down.
    Refused,
    /// Only a snapshot could judge it.
    SnapshotsOff,
}

/// What said how the case would end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExpectedBy {
    Xfail,
    KnownFailure,
    Baseline,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RunFacts {
    pub ending: Reason,
    /// The validation layer had a message.
    pub misused_driver: bool,
    pub flaky: bool,
    /// An `xfail` statement applies.
    pub xfail: bool,
    /// The case has a `snapshot` statement.
    pub needs_snapshot: bool,
    /// No formula compared anything.
    pub only_snapshots: bool,
}

/// How the results stand to the stored snapshot. A difference is `forgiven` if it is being accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// There is no entry to compare, or that is left to the sweep.
    NotCompared,
    Off,
    Same,
    Changed {
        forgiven: bool,
    },
    Missing {
        forgiven: bool,
        in_ci: bool,
    },
    Unreadable,
}

/// What the suite says of the case on this driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    Nowhere,
    KnownFailure(Status),
    /// A baseline is in force. A case that it leaves out must run and pass.
    Baseline(Option<Status>),
    /// The baseline is being recorded, so it says whatever happens.
    Recording,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub status: Status,
    pub reason: Reason,
    pub expected_by: Option<ExpectedBy>,
    /// The results may go into the snapshot. Those of a case that is expected to fail are the wrong ones.
    pub keeps_entry: bool,
}

impl Reason {
    /// The status if nothing else was expected.
    pub fn status(self) -> Status {
        use Reason::*;
        match self {
            Held => Status::Pass,
            Mismatch | Fault | Hazard | Validation | Flaky | SnapshotChanged | SnapshotMissing => {
                Status::Fail
            }
            Error => Status::Error,
            Crash => Status::Crash,
            Timeout => Status::Timeout,
            SkipStatement | Unsupported | Refused | SnapshotsOff => Status::Skip,
        }
    }
}

pub fn verdict(run: RunFacts, stored: Stored, listed: Listed) -> Verdict {
    let listed_as_failing = matches!(listed, Listed::KnownFailure(status) | Listed::Baseline(Some(status)) if status.is_failure());
    let reason = reason(run, stored, listed_as_failing);
    let (status, expected_by) = match expectation(run, reason, listed) {
        Some((status, by)) => (status, Some(by)),
        None => (reason.status(), None),
    };
    let formulas_held = matches!(reason, Reason::Held | Reason::SnapshotChanged | Reason::SnapshotMissing);
    let keeps_entry = formulas_held && !run.xfail && !listed_as_failing && status != Status::Xfail;
    Verdict { status, reason, expected_by, keeps_entry }
}

fn reason(run: RunFacts, stored: Stored, listed_as_failing: bool) -> Reason {
    match run.ending {
        Reason::Error | Reason::Crash | Reason::Timeout => return run.ending,
        _ if run.misused_driver => return Reason::Validation,
        _ if run.flaky => return Reason::Flaky,
        Reason::Held => {}
        ending => return ending,
    }
    let expects_failure = run.xfail || listed_as_failing;
    match stored {
        // The failure that is expected may be the snapshot's.
        Stored::Off if run.only_snapshots || (run.needs_snapshot && expects_failure) => Reason::SnapshotsOff,
        // An `xfail` speaks of the case's own checks.
        _ if run.xfail && !run.needs_snapshot => Reason::Held,
        Stored::Unreadable => Reason::Error,
        Stored::Changed { forgiven } if expects_failure || !forgiven => Reason::SnapshotChanged,
        Stored::Missing { forgiven: false, in_ci } if !expects_failure && (run.needs_snapshot || in_ci) => {
            Reason::SnapshotMissing
        }
        _ => Reason::Held,
    }
}

/// The status that an expectation gives, if one has a say.
fn expectation(run: RunFacts, reason: Reason, listed: Listed) -> Option<(Status, ExpectedBy)> {
    let plain = reason.status();
    let met = if plain == Status::Skip { Status::Skip } else { Status::Xfail };
    match (reason, listed) {
        // What fails only sometimes does not fail as anything says. Nor is the driver to blame for the others.
        _ if run.flaky => None,
        (Reason::SnapshotsOff | Reason::SnapshotMissing, _) => None,
        // A fault is no failed check, so it stays a failure.
        (Reason::Mismatch | Reason::SnapshotChanged, _) if run.xfail => {
            Some((Status::Xfail, ExpectedBy::Xfail))
        }
        (Reason::Held, _) if run.xfail => Some((Status::Xpass, ExpectedBy::Xfail)),
        (Reason::Held, Listed::KnownFailure(_)) => Some((Status::Xpass, ExpectedBy::KnownFailure)),
        (Reason::Held, Listed::Baseline(Some(_))) => Some((Status::Xpass, ExpectedBy::Baseline)),
        (Reason::Held, _) => None,
        (_, Listed::KnownFailure(status)) if status == plain => Some((met, ExpectedBy::KnownFailure)),
        (_, Listed::Recording) => Some((met, ExpectedBy::Baseline)),
        (_, Listed::Baseline(status)) if status == Some(plain) => Some((met, ExpectedBy::Baseline)),
        (_, Listed::Baseline(_)) if plain == Status::Skip => Some((Status::Fail, ExpectedBy::Baseline)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use Listed::{Baseline, KnownFailure, Nowhere, Recording};
    use Reason::*;
    use Status::{Fail, Pass, Skip, Xfail, Xpass};
    use Stored::{NotCompared, Off, Same, Unreadable};

    use super::*;

    const CHANGED: Stored = Stored::Changed { forgiven: false };
    const ACCEPTED: Stored = Stored::Changed { forgiven: true };
    const MISSING: Stored = Stored::Missing { forgiven: false, in_ci: false };
    const MISSING_IN_CI: Stored = Stored::Missing { forgiven: false, in_ci: true };
    const KNOWN: Listed = KnownFailure(Fail);

    #[test]
    fn each_combination_gets_the_documented_status() {
        // The ending and its flags, the snapshot, the list; then the status, the reason, and whether the entry is kept.
        let table = [
            (Held, "", Same, Nowhere, Pass, Held, true),
            (Mismatch, "", NotCompared, Nowhere, Fail, Mismatch, false),
            (Refused, "", NotCompared, Nowhere, Skip, Refused, false),
            // Snapshots
            (Held, "", CHANGED, Nowhere, Fail, SnapshotChanged, true),
            (Held, "", ACCEPTED, Nowhere, Pass, Held, true),
            (Held, "", MISSING, Nowhere, Pass, Held, true),
            (Held, "", MISSING_IN_CI, Nowhere, Fail, SnapshotMissing, true),
            (Held, "needs", MISSING, Nowhere, Fail, SnapshotMissing, true),
            (Held, "needs", Stored::Missing { forgiven: true, in_ci: true }, Nowhere, Pass, Held, true),
            (Held, "", Unreadable, Nowhere, Status::Error, Error, false),
            (Held, "needs", Off, Nowhere, Pass, Held, true),
            (Held, "needs only", Off, Nowhere, Skip, SnapshotsOff, false),
            // `xfail`
            (Mismatch, "xfail", NotCompared, Nowhere, Xfail, Mismatch, false),
            (Hazard, "xfail", NotCompared, Nowhere, Fail, Hazard, false),
            (Fault, "xfail", NotCompared, Nowhere, Fail, Fault, false),
            (Crash, "xfail", NotCompared, Nowhere, Status::Crash, Crash, false),
            (Held, "xfail", CHANGED, Nowhere, Xpass, Held, false),
            (Held, "xfail needs", ACCEPTED, Nowhere, Xfail, SnapshotChanged, false),
            (Held, "xfail needs", MISSING, Nowhere, Xpass, Held, false),
            (Held, "xfail needs", Off, Nowhere, Skip, SnapshotsOff, false),
            // The validation layer, and repeats
            (Held, "misused", Same, Nowhere, Fail, Validation, false),
            (Mismatch, "misused xfail", NotCompared, Nowhere, Fail, Validation, false),
            (Timeout, "misused", NotCompared, Nowhere, Status::Timeout, Timeout, false),
            (Held, "flaky", NotCompared, Nowhere, Fail, Flaky, false),
            (Mismatch, "flaky xfail", NotCompared, KNOWN, Fail, Flaky, false),
            (Crash, "flaky", NotCompared, Recording, Status::Crash, Crash, false),
            // Known failures
            (Fault, "", NotCompared, KNOWN, Xfail, Fault, false),
            (Crash, "", NotCompared, KNOWN, Status::Crash, Crash, false),
            (Crash, "", NotCompared, KnownFailure(Status::Crash), Xfail, Crash, false),
            (Held, "", ACCEPTED, KNOWN, Xfail, SnapshotChanged, false),
            (Held, "", MISSING_IN_CI, KNOWN, Xpass, Held, false),
            (Held, "needs", Off, KNOWN, Skip, SnapshotsOff, false),
            (Unsupported, "", NotCompared, KNOWN, Skip, Unsupported, false),
            // A baseline
            (Held, "", Same, Baseline(None), Pass, Held, true),
            (Mismatch, "", NotCompared, Baseline(None), Fail, Mismatch, false),
            (Refused, "", NotCompared, Baseline(None), Fail, Refused, false),
            (Mismatch, "", NotCompared, Baseline(Some(Fail)), Xfail, Mismatch, false),
            (Refused, "", NotCompared, Baseline(Some(Fail)), Fail, Refused, false),
            (Held, "", Same, Baseline(Some(Fail)), Xpass, Held, false),
            (Refused, "", NotCompared, Baseline(Some(Skip)), Skip, Refused, false),
            (Mismatch, "", NotCompared, Baseline(Some(Skip)), Fail, Mismatch, false),
            (Held, "", Same, Baseline(Some(Skip)), Xpass, Held, true),
            (Held, "needs only", Off, Baseline(None), Skip, SnapshotsOff, false),
            (Timeout, "", NotCompared, Recording, Xfail, Timeout, false),
            (Held, "", CHANGED, Recording, Xfail, SnapshotChanged, false),
            (Held, "needs", MISSING, Recording, Fail, SnapshotMissing, true),
        ];
        for row @ (ending, flags, stored, listed, status, reason, keeps_entry) in table {
            let has = |flag| flags.split(' ').any(|own| own == flag);
            let run = RunFacts {
                ending,
                misused_driver: has("misused"),
                flaky: has("flaky"),
                xfail: has("xfail"),
                needs_snapshot: has("needs"),
                only_snapshots: has("only"),
            };
            let got = verdict(run, stored, listed);
            assert_eq!((got.status, got.reason, got.keeps_entry), (status, reason, keeps_entry), "{row:?}");
        }
    }
}
