//! A `.snap.new`: the stored entries with the changes that wait for review.
//!
//! Its header names the changed entries. The others are only copies, which must not undo what a
//! commit or another sweep has stored since.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::file::{self, Entries, Location};
use crate::base::diag::{Diagnostic, Source};
use crate::base::yaml;
use crate::check::Entry;

/// A comment, so `cargo insta accept` leaves it behind.
const CHANGED: &str = "# changed: ";

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// The new entry of each name, or `None` to drop it.
pub type Proposals = IndexMap<String, Option<Entry>>;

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
    let names: Vec<String> = listed.unwrap_or_else(|| changed(stored, proposed).cloned().collect());
    Ok(names.into_iter().map(|name| (name.clone(), proposed.get(&name).cloned())).collect())
}

/// Removes the file if nothing is changed.
pub fn write(
    location: &Location,
    source: &str,
    stored: &Entries,
    proposed: &Entries,
) -> Result<(), Diagnostic> {
    let names: Vec<&String> = changed(stored, proposed).collect();
    if names.is_empty() {
        return file::remove(&location.pending());
    }
    // YAML ends a line at more characters than JSON escapes.
    let list = serde_json::to_string(&names).expect("names are strings");
    let comment = format!("{CHANGED}{}\n", utf8_percent_encode(&list, ESCAPED));
    file::write(&location.pending(), source, proposed, &comment)
}

pub fn apply(mut entries: Entries, proposals: Proposals) -> Entries {
    entries.retain(|name, _| proposals.get(name) != Some(&None));
    entries.extend(proposals.into_iter().filter_map(|(name, entry)| Some((name, entry?))));
    entries
}

fn changed<'a>(stored: &'a Entries, proposed: &'a Entries) -> impl Iterator<Item = &'a String> {
    let dropped = stored.keys().filter(|name| !proposed.contains_key(*name));
    proposed.keys().filter(|name| stored.get(*name) != proposed.get(*name)).chain(dropped)
}

/// Each entry is shown whole, so that no changed row lacks its case's name.
fn diff(stored: &Entries, proposed: &Entries) -> String {
    let text = |entries: &Entries, name: &String| {
        entries.get(name).map(|entry| yaml::to_text(&IndexMap::from([(name, entry)]))).unwrap_or_default()
    };
    changed(stored, proposed)
        .flat_map(|name| file::diff(&text(stored, name), &text(proposed, name), usize::MAX / 4))
        .map(|line| line + "\n")
        .collect()
}

impl Location {
    /// What accepting the pending snapshot would change, as a unified diff.
    pub fn pending_change(&self) -> Result<String, Diagnostic> {
        let (stored, proposed) = self.before_and_after()?;
        Ok(diff(&stored, &proposed))
    }

    /// `seen` is the change that a person agreed to. A sweep may have altered it since.
    pub fn accept_pending(&self, seen: Option<&str>) -> Result<(), Diagnostic> {
        let _lock = self.lock()?;
        let (stored, proposed) = self.before_and_after()?;
        if seen.is_some_and(|seen| seen != diff(&stored, &proposed)) {
            return Err(Diagnostic::new(format!("{} changed during the review", self.pending().display())));
        }
        file::store(&self.stored, &file::source_of(&self.pending())?, &proposed)?;
        file::remove(&self.pending())
    }

    pub fn reject_pending(&self) -> Result<(), Diagnostic> {
        let _lock = self.lock()?;
        file::remove(&self.pending())
    }

    fn before_and_after(&self) -> Result<(Entries, Entries), Diagnostic> {
        let stored = file::read(&self.stored)?.unwrap_or_default();
        let Some(pending) = file::read(&self.pending())? else { return Ok((stored.clone(), stored)) };
        let proposed = apply(stored.clone(), proposals(self, &stored, &pending)?);
        let order: Vec<String> = pending.into_keys().collect();
        Ok((stored, super::in_file_order(proposed, &order, false)))
    }
}
