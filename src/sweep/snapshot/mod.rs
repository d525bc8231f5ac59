//! Judges a file's results against its snapshot, entry by entry, and updates the snapshot.
//!
//! A run changes only the entries of cases whose formulas held. It merges them, under a lock, into
//! what is on disk by then, so sweeps that run at once lose nothing of each other's.

mod file;
mod find;
mod origin;
mod pending;
mod policy;

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

pub use file::Location;
pub use find::{find_orphans, find_pending};
use indexmap::IndexMap;
pub use origin::{Origin, Present};
pub use policy::{Policy, SnapshotMode};

use self::file::Entries;
use self::origin::FileHashes;
use self::pending::Proposal;
use super::SuiteFile;
use super::case_list::CaseList;
use crate::base::diag::Diagnostic;
use crate::check::{Entry, Stored};

/// One file's snapshot during a sweep.
pub struct FileSnapshot {
    location: Location,
    file: SuiteFile,
    policy: Policy,
    stored: Result<Entries, String>,
    /// The cases that gave what is stored.
    confirmed: HashSet<String>,
    /// The entries that changed or were missing.
    fresh: IndexMap<String, (Entry, Origin)>,
    /// A case passed only because its entry will be reviewed afterwards.
    awaits_review: bool,
}

/// What a sweep did to the snapshots, and found in them.
#[derive(Debug, Default)]
pub struct SnapshotTally {
    pub stored: usize,
    pub pending: usize,
    /// The snapshots that would have failed a case, had no review been promised.
    pub awaiting_review: Vec<PathBuf>,
    /// Snapshots that still hold entries with no case, and those entries' names.
    pub stale: BTreeMap<PathBuf, Vec<String>>,
}

impl SnapshotTally {
    pub fn add(&mut self, other: SnapshotTally) {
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
            file: file.clone(),
            policy,
            stored: stored.map(Option::unwrap_or_default).map_err(|error| error.to_string()),
            confirmed: HashSet::new(),
            fresh: IndexMap::new(),
            awaits_review: false,
        }
    }

    pub fn stored(&self, name: &str) -> Option<&Entry> {
        self.stored.as_ref().ok()?.get(name)
    }

    pub fn compare(&self, name: &str, entry: &Entry) -> Stored {
        let forgives = |was_missing| self.policy.accepts(was_missing) || self.policy.passes_pending();
        match self.stored.as_ref().map(|stored| stored.get(name)) {
            Err(_) => Stored::Unreadable,
            Ok(None) => Stored::Missing { forgiven: forgives(true), in_ci: self.policy.in_ci },
            Ok(Some(stored)) if entry.matches(stored) => Stored::Same,
            Ok(Some(_)) => Stored::Changed { forgiven: forgives(false) },
        }
    }

    /// Says why an entry that is not the stored one fails its case.
    pub fn complaint(&self, name: &str, entry: &Entry, is_needed: bool) -> String {
        let (path, advice) = (self.location.stored.display(), self.policy.advice());
        match self.stored.as_ref().map(|stored| stored.get(name)) {
            Err(message) => message.clone(),
            Ok(None) => {
                let why = if is_needed { "its `snapshot` check needs one" } else { "CI is set" };
                format!("{path} has no entry for this case, and {why}\n{advice}")
            }
            Ok(Some(stored)) => format!(
                "the results differ from the snapshot in {path} (- stored, + now)\n{}\n{advice}",
                file::describe_change(stored, entry)
            ),
        }
    }

    /// Takes the entry of a case whose formulas held.
    pub fn record(&mut self, name: &str, entry: Entry, origin: Origin, is_needed: bool) {
        if self.stored(name) == Some(&entry) {
            self.confirmed.insert(name.to_owned());
            return;
        }
        let is_missing = self.stored(name).is_none();
        let is_accepted = self.policy.accepts(is_missing);
        let would_fail = !is_accepted && (!is_missing || is_needed || self.policy.in_ci);
        self.awaits_review |= would_fail && self.policy.passes_pending();
        if is_accepted || !self.policy.follows_a_device {
            self.fresh.insert(name.to_owned(), (entry, origin));
        }
    }

    /// Writes what the run changed. Entries that have no case on any device are dropped only if `may_drop`.
    pub fn close(
        self,
        cases: &CaseList,
        may_drop: bool,
        tally: &mut SnapshotTally,
    ) -> Result<(), Diagnostic> {
        let Ok(stored) = &self.stored else { return Ok(()) };
        let is_shared = LazyCell::new(|| find::is_shared(&self.location, &self.file.absolute));
        let is_stale =
            |name: &str| may_drop && !cases.has(name) && !cases.may_have_elsewhere(name) && !*is_shared;
        let stale: Vec<String> = stored.keys().filter(|name| is_stale(name)).cloned().collect();
        tally.awaiting_review.extend(self.awaits_review.then(|| self.location.stored.clone()));
        let prunes = self.policy.prune || self.policy.mode == SnapshotMode::Accept;
        let has_news = !self.fresh.is_empty() || !stale.is_empty() || self.location.pending().exists();
        if (has_news && self.policy.writes()) || (prunes && !stale.is_empty()) {
            self.update(cases, &is_stale, prunes, tally)?;
        }
        if !prunes && !stale.is_empty() {
            tally.stale.insert(self.location.stored.clone(), stale);
        }
        Ok(())
    }

    fn update(
        &self,
        cases: &CaseList,
        is_stale: &dyn Fn(&str) -> bool,
        prunes: bool,
        tally: &mut SnapshotTally,
    ) -> Result<(), Diagnostic> {
        let _lock = self.location.lock()?;
        let before = file::read(&self.location.stored)?.unwrap_or_default();
        let mut proposals = pending::read(&self.location, &before)?;

        let mut stored = before.clone();
        let accepted = self.fresh.iter().filter(|(name, _)| self.policy.accepts(!before.contains_key(*name)));
        stored.extend(accepted.map(|(name, (entry, _))| (name.clone(), entry.clone())));
        stored.retain(|name, _| !(prunes && is_stale(name)));
        let stored = in_file_order(stored, cases.names());
        if stored != before {
            file::store(&self.location.stored, &self.file.name, &stored)?;
            tally.stored += 1;
        }
        if !self.policy.writes() {
            return Ok(());
        }

        proposals.retain(|name, _| !self.confirmed.contains(name) && !self.fresh.contains_key(name));
        let mut hashes = FileHashes::new(&self.file.root);
        for (name, (entry, origin)) in
            self.fresh.iter().filter(|(name, (entry, _))| stored.get(*name) != Some(entry))
        {
            let made_from = Some(hashes.fingerprint(origin));
            proposals.insert(name.clone(), Proposal { entry: Some(entry.clone()), made_from });
        }
        // A case that is there again keeps its entry.
        proposals.retain(|name, proposal| proposal.entry.is_some() || !cases.has(name));
        let mut proposed = pending::apply(stored.clone(), &proposals);
        proposed.retain(|name, _| !is_stale(name));
        let proposed = in_file_order(proposed, cases.names());
        pending::write(&self.location, &self.file.name, &stored, &proposed, &proposals)?;
        tally.pending += usize::from(proposed != stored);
        Ok(())
    }
}

/// Entries that the file does not name come last, in an order that no run changes.
fn in_file_order(mut entries: Entries, names: &[String]) -> Entries {
    let mut ordered: Entries = names.iter().filter_map(|name| entries.swap_remove_entry(name)).collect();
    entries.sort_keys();
    ordered.extend(entries);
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
