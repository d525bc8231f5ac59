//! Judges a file's results against its snapshot, entry by entry, and updates the snapshot.
//!
//! A run changes only the entries of cases whose formulas held. It merges them, under a lock, into
//! what is on disk by then, so sweeps that run at once lose nothing of each other's.

mod file;
mod find;
mod pending;
mod policy;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

pub use file::Location;
pub use find::{find_orphans, find_pending};
pub use policy::{Mode, Policy};

use self::file::Entries;
use super::SuiteFile;
use crate::base::diag::Diagnostic;
use crate::check::Entry;

/// One file's snapshot during a sweep.
pub struct FileSnapshot {
    location: Location,
    source: String,
    policy: Policy,
    stored: Result<Entries, String>,
    /// The cases that gave what is stored.
    confirmed: HashSet<String>,
    /// The entries that changed or were missing.
    fresh: Entries,
}

pub enum Comparison {
    Same,
    Missing,
    Changed(String),
    Unreadable(String),
}

/// What a sweep did to the snapshots, and found in them.
#[derive(Debug, Default)]
pub struct Tally {
    pub stored: usize,
    pub pending: usize,
    /// Snapshots that still hold entries with no case, and those entries' names.
    pub stale: BTreeMap<PathBuf, Vec<String>>,
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        self.stored += other.stored;
        self.pending = self.pending.max(other.pending);
        self.stale.extend(other.stale);
    }
}

impl FileSnapshot {
    pub fn open(file: &SuiteFile, policy: Policy) -> FileSnapshot {
        let location = Location::of(file);
        let stored = refuse_shared_location(file).and_then(|()| file::read(&location.stored));
        FileSnapshot {
            location,
            source: file.name.clone(),
            policy,
            stored: stored.map(Option::unwrap_or_default).map_err(|error| error.to_string()),
            confirmed: HashSet::new(),
            fresh: Entries::new(),
        }
    }

    pub fn stored(&self, name: &str) -> Option<&Entry> {
        self.stored.as_ref().ok()?.get(name)
    }

    pub fn compare(&self, name: &str, entry: &Entry) -> Comparison {
        match self.stored.as_ref().map(|stored| stored.get(name)) {
            Err(message) => Comparison::Unreadable(message.clone()),
            Ok(None) => Comparison::Missing,
            Ok(Some(stored)) if stored == entry => Comparison::Same,
            Ok(Some(stored)) => Comparison::Changed(format!(
                "the results differ from the snapshot in {} (- stored, + now)\n{}",
                self.location.stored.display(),
                file::describe_change(stored, entry)
            )),
        }
    }

    /// Takes the entry of a case whose formulas held. Returns why the case fails, if it does.
    pub fn record(
        &mut self,
        name: &str,
        entry: Entry,
        comparison: Comparison,
        is_needed: bool,
    ) -> Option<String> {
        let is_accepted = self.policy.accepts(matches!(comparison, Comparison::Missing));
        let failure = match comparison {
            Comparison::Same => {
                self.confirmed.insert(name.to_owned());
                return None;
            }
            Comparison::Missing => (is_needed || self.policy.in_ci).then(|| {
                let why = if is_needed { "its `snapshot` check needs one" } else { "CI is set" };
                format!("{} has no entry for this case, and {why}", self.location.stored.display())
            }),
            Comparison::Changed(message) | Comparison::Unreadable(message) => Some(message),
        };
        if is_accepted || !self.policy.follows_a_device {
            self.fresh.insert(name.to_owned(), entry);
        }
        let failure = failure.filter(|_| !is_accepted && !self.policy.passes_pending())?;
        Some(format!("{failure}\n{}", self.policy.advice()))
    }

    /// Writes what the run changed. `names` are all of the file's cases; entries of others are dropped
    /// only if `may_drop`.
    pub fn close(self, names: &[String], may_drop: bool, tally: &mut Tally) -> Result<(), Diagnostic> {
        let Ok(stored) = &self.stored else { return Ok(()) };
        let known: HashSet<&String> = names.iter().collect();
        let stale: Vec<String> =
            stored.keys().filter(|name| may_drop && !known.contains(name)).cloned().collect();
        let prunes = self.policy.prune || self.policy.mode == Mode::Accept;
        let has_news = !self.fresh.is_empty() || !stale.is_empty() || self.location.pending().exists();
        if (has_news && self.policy.writes()) || (prunes && !stale.is_empty()) {
            self.update(names, may_drop, prunes, tally)?;
        }
        if !prunes && !stale.is_empty() {
            tally.stale.insert(self.location.stored, stale);
        }
        Ok(())
    }

    fn update(
        &self,
        names: &[String],
        may_drop: bool,
        prunes: bool,
        tally: &mut Tally,
    ) -> Result<(), Diagnostic> {
        let _lock = self.location.lock()?;
        let before = file::read(&self.location.stored)?.unwrap_or_default();
        let mut proposals = pending::read(&self.location, &before)?;

        let mut stored = before.clone();
        let accepted = self.fresh.iter().filter(|(name, _)| self.policy.accepts(!before.contains_key(*name)));
        stored.extend(accepted.map(|(name, entry)| (name.clone(), entry.clone())));
        let stored = in_file_order(stored, names, may_drop && prunes);
        if stored != before {
            file::store(&self.location.stored, &self.source, &stored)?;
            tally.stored += 1;
        }
        if !self.policy.writes() {
            return Ok(());
        }

        proposals.retain(|name, _| !self.confirmed.contains(name));
        proposals.extend(self.fresh.iter().map(|(name, entry)| (name.clone(), Some(entry.clone()))));
        // A case that is there again keeps its entry.
        proposals.retain(|name, entry| entry.is_some() || !names.contains(name));
        let proposed = in_file_order(pending::apply(stored.clone(), proposals), names, may_drop);
        pending::write(&self.location, &self.source, &stored, &proposed)?;
        tally.pending += usize::from(proposed != stored);
        Ok(())
    }
}

fn in_file_order(mut entries: Entries, names: &[String], drop_others: bool) -> Entries {
    let mut ordered: Entries = names.iter().filter_map(|name| entries.swap_remove_entry(name)).collect();
    if !drop_others {
        entries.sort_keys();
        ordered.extend(entries);
    }
    ordered
}

/// `b.gtest` and `cases/b.gtest` would both have `snapshots/b.snap`. It is the second one's.
fn refuse_shared_location(file: &SuiteFile) -> Result<(), Diagnostic> {
    let is_outside_cases = file.absolute.parent() == Some(&file.root);
    if is_outside_cases && file.root.join("cases").join(&file.name).exists() {
        let message = format!("{0} and cases/{0} would have the same snapshot", file.name);
        return Err(Diagnostic::new(message).with_help("rename one of them"));
    }
    Ok(())
}
