//! Records the files that a case names, so that `--watch` knows them even when the case has an error.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

thread_local! {
    static NAMED: RefCell<Option<BTreeSet<PathBuf>>> = const { RefCell::new(None) };
}

/// Also returns each path that `work` looked for on this thread, whether or not it is there.
pub fn recording<T>(work: impl FnOnce() -> T) -> (T, BTreeSet<PathBuf>) {
    let outer = NAMED.replace(Some(BTreeSet::new()));
    let result = work();
    let named = NAMED.replace(outer).unwrap_or_default();
    named.iter().for_each(|path| note(path));
    (result, named)
}

pub fn note(path: &Path) {
    NAMED.with_borrow_mut(|named| named.as_mut().map(|named| named.insert(path.to_owned())));
}
