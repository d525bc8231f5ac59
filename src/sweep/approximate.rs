//! A snapshot pins our own bits for an approximate instruction, and a runner may rightly have others.
//!
//! What a check with a tolerance covers is open in the snapshot anyway. This is for `snapshot` checks.

use super::snapshot::FileSnapshot;
use crate::amd::isa::{Generation, Precision};
use crate::check::{Entry, Outcome, Record, Status};

/// Leaves a changed `snapshot` of an approximate program to the tolerance that also covers its place.
/// Without one, the snapshot judges it.
pub fn excuse(name: &str, outcome: &mut Outcome, snapshot: &FileSnapshot) {
    let is_approximate = |mnemonic: &String| {
        Generation::Rdna2.opcode(mnemonic).is_some_and(|op| op.facts.precision == Precision::Approximate)
    };
    let (true, Some(stored), Some(entry)) =
        (outcome.opcodes.iter().any(is_approximate), snapshot.stored(name), &outcome.entry)
    else {
        return;
    };
    let places = |entry: &Entry| entry.0.iter().map(|record| record.place.clone()).collect::<Vec<_>>();
    if outcome.status != Status::Pass || !outcome.needs_snapshot || places(stored) != places(entry) {
        return;
    }
    let mut changed = entry.0.iter().zip(&stored.0).filter(|(now, before)| now != before).map(|(now, _)| now);
    let is_excused = |record: &Record| {
        outcome.snapshots_have_formulas && entry.0.iter().any(|check| leaves_open(check, record))
    };
    if changed.all(is_excused) {
        outcome.entry = Some(stored.clone());
    }
}

fn leaves_open(check: &Record, snapshot: &Record) -> bool {
    let is_open = |text: &String| text.split(' ').any(|word| word == "open");
    !std::ptr::eq(check, snapshot)
        && label(check) == label(snapshot)
        && check.values.values().chain(&check.whole).any(is_open)
}

/// The place without its type.
fn label(record: &Record) -> &str {
    record.place.rsplit_once(" as ").map_or(&record.place, |(label, _)| label)
}
