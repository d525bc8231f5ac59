//! Records the files that a case names, so that `--watch` knows them even when the case has an error.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

thread_local! {
    static NAMED: RefCell<Option<BTreeSet<PathBuf>>> = const { RefCell::new(None) };
}

/// Also returns each path that `work` looked for on this thread, whether or not it is there.
pub fn recording<T>(work: impl FnOnce() -> T) -> (T, BTreeSet<PathBuf>) {
    NAMED.set(Some(BTreeSet::new()));
    (work(), NAMED.take().unwrap_or_default())
}

pub fn note(path: &Path) {
    NAMED.with_borrow_mut(|named| named.as_mut().map(|named| named.insert(path.to_owned())));
}
