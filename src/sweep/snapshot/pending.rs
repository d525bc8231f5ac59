//! A `.snap.new`: the stored entries with the changes that wait for review.
//!
//! Its header names the changed entries, and what each was made from. The others are only copies, which must not undo what a
//! commit or another sweep has stored since.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::file::{self, Entries, Location};
use super::origin::{Fingerprint, Present};
use crate::base::diag::{Diagnostic, Source};
use crate::base::yaml;
use crate::check::Entry;

/// A comment, so `cargo insta accept` leaves it behind.
const CHANGED: &str = "# changed: ";

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

pub struct Proposal {
    /// `None` drops the stored one.
    pub entry: Option<Entry>,
    pub made_from: Option<Fingerprint>,
}

/// By the case's name.
pub type Proposals = IndexMap<String, Proposal>;

/// What accepting a pending snapshot would do.
pub struct PendingChange {
    stored: Entries,
    proposed: Entries,
    /// The cases that have changed since their entries were proposed. Those are left out.
    pub outdated: Vec<String>,
}

pub fn read(location: &Location, stored: &Entries) -> Result<Proposals, Diagnostic> {
    let Some(proposed) = file::read(&location.pending())? else { return Ok(Proposals::new()) };
    proposals(location, stored, &proposed)
}

/// `proposed` is all the entries of the pending file.
fn proposals(location: &Location, stored: &Entries, proposed: &Entries) -> Result<Proposals, Diagnostic> {
    let source = Source::read(&location.pending())?;
    let list = source.text.lines().nth(1).and_then(|line| line.strip_prefix(CHANGED));
    let listed =
        list.and_then(|list| serde_json::from_str(&percent_decode_str(list).decode_utf8_lossy()).ok());
    let listed: IndexMap<String, Option<Fingerprint>> =
        listed.unwrap_or_else(|| changed(stored, proposed).map(|name| (name.clone(), None)).collect());
    let proposal = |(name, made_from): (String, _)| {
        let entry = proposed.get(&name).cloned();
        (name, Proposal { entry, made_from })
    };
    Ok(listed.into_iter().map(proposal).collect())
}

/// Removes the file if nothing is changed.
pub fn write(
    location: &Location,
    source: &str,
    stored: &Entries,
    proposed: &Entries,
    proposals: &Proposals,
) -> Result<(), Diagnostic> {
    let made_from = |name| proposals.get(name).and_then(|proposal| proposal.made_from.as_ref());
    let names: IndexMap<&String, _> = changed(stored, proposed).map(|name| (name, made_from(name))).collect();
    if names.is_empty() {
        return file::remove(&location.pending());
    }
    // YAML ends a line at more characters than JSON escapes.
    let list = serde_json::to_string(&names).expect("names are strings");
    let comment = format!("{CHANGED}{}\n", utf8_percent_encode(&list, ESCAPED));
    file::write(&location.pending(), source, proposed, &comment)
}

pub fn apply(mut entries: Entries, proposals: &Proposals) -> Entries {
    entries.retain(|name, _| proposals.get(name).is_none_or(|proposal| proposal.entry.is_some()));
    entries.extend(
        proposals.iter().filter_map(|(name, proposal)| Some((name.clone(), proposal.entry.clone()?))),
    );
    entries
}

fn changed<'a>(stored: &'a Entries, proposed: &'a Entries) -> impl Iterator<Item = &'a String> {
    let dropped = stored.keys().filter(|name| !proposed.contains_key(*name));
    proposed.keys().filter(|name| stored.get(*name) != proposed.get(*name)).chain(dropped)
}

impl PendingChange {
    /// Each entry is shown whole, so that no changed row lacks its case's name.
    pub fn diff(&self) -> String {
        let text = |entries: &Entries, name: &String| {
            entries.get(name).map(|entry| yaml::to_text(&IndexMap::from([(name, entry)]))).unwrap_or_default()
        };
        changed(&self.stored, &self.proposed)
            .flat_map(|name| {
                file::diff(&text(&self.stored, name), &text(&self.proposed, name), usize::MAX / 4)
            })
            .map(|line| line + "\n")
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        self.stored == self.proposed
    }
}

impl Location {
    pub fn pending_change(&self, present: &mut Present) -> Result<PendingChange, Diagnostic> {
        let stored = file::read(&self.stored)?.unwrap_or_default();
        let Some(pending) = file::read(&self.pending())? else {
            return Ok(PendingChange { proposed: stored.clone(), stored, outdated: Vec::new() });
        };
        let (mut proposals, mut outdated) = (proposals(self, &stored, &pending)?, Vec::new());
        proposals.retain(|name, proposal| {
            let holds = match &proposal.entry {
                Some(_) => proposal.made_from.as_ref().is_none_or(|made_from| present.matches(made_from)),
                None => !present.has_case(name),
            };
            outdated.extend((!holds).then(|| name.clone()));
            holds
        });
        let order: Vec<String> = pending.into_keys().collect();
        let proposed = super::in_file_order(apply(stored.clone(), &proposals), &order);
        Ok(PendingChange { stored, proposed, outdated })
    }

    /// `seen` is the diff that a person agreed to. A sweep may have altered it since.
    pub fn accept_pending(
        &self,
        present: &mut Present,
        seen: Option<&str>,
    ) -> Result<PendingChange, Diagnostic> {
        let _lock = self.lock()?;
        let change = self.pending_change(present)?;
        if seen.is_some_and(|seen| seen != change.diff()) {
            return Err(Diagnostic::new(format!("{} changed during the review", self.pending().display())));
        }
        if !change.is_empty() {
            file::store(&self.stored, &file::source_of(&self.pending())?, &change.proposed)?;
        }
        file::remove(&self.pending()).map(|()| change)
    }

    pub fn reject_pending(&self) -> Result<(), Diagnostic> {
        let _lock = self.lock()?;
        file::remove(&self.pending())
    }
}
