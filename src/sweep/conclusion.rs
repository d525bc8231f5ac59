//! Gathers what the verdict needs from the snapshot and the suite's lists, and puts the verdict into words.

use super::expected::Listing;
use super::snapshot::{FileSnapshot, Origin};
use crate::check::{Entry, ExpectedBy, Outcome, Reason, Status, Stored, Verdict, verdict};

/// Returns the verdict and its message. `snapshot` is `None` when snapshots are off.
pub fn conclude(
    name: &str,
    outcome: &mut Outcome,
    snapshot: Option<(&mut FileSnapshot, Origin)>,
    listing: &Listing,
) -> (Verdict, String) {
    let entry = outcome.entry.take();
    let stored = match (&snapshot, &entry) {
        (None, _) => Stored::Off,
        (Some((snapshot, _)), Some(entry)) => snapshot.compare(name, entry),
        (Some(_), None) => Stored::NotCompared,
    };
    let verdict = verdict(outcome.facts, stored, listing.listed());
    let mut found = std::mem::take(&mut outcome.message);
    if let (Some((snapshot, origin)), Some(entry)) = (snapshot, entry) {
        if matches!(verdict.reason, Reason::SnapshotChanged | Reason::SnapshotMissing | Reason::Error) {
            found = snapshot.complaint(name, &entry, outcome.facts.needs_snapshot);
        }
        if verdict.keeps_entry {
            snapshot.record(name, entry, origin, outcome.facts.needs_snapshot);
        }
    }
    let message = match (verdict.reason, verdict.expected_by) {
        (Reason::SnapshotsOff, _) if outcome.facts.only_snapshots => {
            "it has only `snapshot` checks, and snapshots are off".to_owned()
        }
        (Reason::SnapshotsOff, _) => {
            "snapshots are off, and a `snapshot` check may be the expected failure".to_owned()
        }
        (Reason::SnapshotChanged, Some(ExpectedBy::Xfail)) => outcome.xfail.clone().unwrap_or_default(),
        (_, None | Some(ExpectedBy::Xfail)) => found,
        _ if verdict.status == Status::Skip => found,
        _ => listing.explain(verdict.status, &found),
    };
    (verdict, message)
}

/// A snapshot pins our own bits for an approximate instruction, and a runner may rightly have others. So
/// an entry that differs only in records which a tolerance also judges counts as the stored one.
pub fn excuse_approximations(outcome: &mut Outcome, stored: &Entry) {
    let Some(entry) = outcome.entry.as_mut().filter(|entry| entry.0.len() == stored.0.len()) else { return };
    for &index in &outcome.tolerated_records {
        if let Some(record) = entry.0.get_mut(index).filter(|record| record.place == stored.0[index].place) {
            record.clone_from(&stored.0[index]);
        }
    }
}
