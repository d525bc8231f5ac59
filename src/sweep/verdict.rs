//! Turns the engine's outcome into the final one, by the stored snapshot and the known failures.
//!
//! A failure that is expected never writes an entry: its results are the wrong ones.

use super::snapshot::{Comparison, FileSnapshot};
use crate::check::{Outcome, Status};
use crate::report::KNOWN_FAILURE;
use crate::settings::KnownFailure;

pub const ONLY_SNAPSHOTS: &str = "it has only `snapshot` checks, and snapshots are off";

/// `snapshot` is `None` when snapshots are off.
pub fn judge(
    name: &str,
    outcome: &mut Outcome,
    snapshot: Option<&mut FileSnapshot>,
    known: Option<&KnownFailure>,
) {
    let entry = outcome.entry.take();
    let snapshot_may_fail = outcome.status == Status::Xpass && outcome.needs_snapshot;
    match (snapshot, entry) {
        (None, _) if outcome.status == Status::Pass && outcome.only_snapshots => {
            set(outcome, Status::Skip, ONLY_SNAPSHOTS)
        }
        (None, _)
            if snapshot_may_fail
                || (outcome.status == Status::Pass && outcome.needs_snapshot && known.is_some()) =>
        {
            set(
                outcome,
                Status::Skip,
                "snapshots are off, and a `snapshot` check may be the expected failure",
            );
        }
        (Some(snapshot), Some(entry)) if outcome.status == Status::Pass || snapshot_may_fail => {
            match snapshot.compare(name, &entry) {
                Comparison::Unreadable(message) => set(outcome, Status::Error, message),
                Comparison::Changed(_) if snapshot_may_fail => {
                    let reason = outcome.xfail.clone().unwrap_or_default();
                    set(outcome, Status::Xfail, reason);
                }
                _ if snapshot_may_fail => {}
                Comparison::Changed(message) if known.is_some() => set(outcome, Status::Fail, message),
                _ if known.is_some() => {}
                comparison => {
                    if let Some(failure) = snapshot.record(name, entry, comparison, outcome.needs_snapshot) {
                        set(outcome, Status::Fail, failure);
                    }
                }
            }
        }
        _ => {}
    }
    if let Some(known) = known {
        apply_known_failure(outcome, known);
    }
}

fn apply_known_failure(outcome: &mut Outcome, known: &KnownFailure) {
    if outcome.status == Status::from(known.status) {
        set(outcome, Status::Xfail, format!("{KNOWN_FAILURE}: {}", known.reason));
    } else if outcome.status == Status::Pass {
        let message = format!(
            "the case passes, but gtest.yaml lists `{}` as a known failure ({})\nTake it off the list.",
            known.case, known.reason
        );
        set(outcome, Status::Xpass, message);
    }
}

fn set(outcome: &mut Outcome, status: Status, message: impl Into<String>) {
    outcome.status = status;
    outcome.message = message.into();
}
