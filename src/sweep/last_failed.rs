//! Remembers which cases failed, for `--last-failed`: a list of ids per suite, in the user's cache.
//!
//! A case leaves the list when it passes or its file runs without it, so a narrow run forgets nothing.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::SuiteFile;
use crate::base::cache::Cache;
use crate::check::Status;
use crate::report::CaseResult;
use crate::settings::is_within;

/// Narrows `files` to the cases on the lists.
pub fn select(mut files: Vec<SuiteFile>) -> Vec<SuiteFile> {
    let lists = read_lists(&files);
    files.retain_mut(|file| {
        let list = &lists[&file.root];
        if list.contains(&file.name) {
            return true;
        }
        let prefix = format!("{}::", file.name);
        let is_asked = |name: &&str| {
            file.only.as_ref().is_none_or(|only| only.iter().any(|wanted| is_within(name, wanted)))
        };
        let names: Vec<String> = list
            .range(prefix.clone()..)
            .map_while(|id| id.strip_prefix(&prefix))
            .filter(is_asked)
            .map(str::to_owned)
            .collect();
        file.only_if_present = true;
        !file.only.insert(names).is_empty()
    });
    files
}

/// `ran_all` says that no filter or early end left out cases of the files that were asked for whole.
pub fn record(files: &[SuiteFile], cases: &[CaseResult], ran_all: bool) {
    let before = read_lists(files);
    let mut lists = before.clone();
    let by_path: HashMap<_, _> = files.iter().map(|file| (file.path.to_string_lossy(), file)).collect();
    let skipped: BTreeSet<&String> =
        cases.iter().filter(|case| case.status == Status::Skip).map(|case| &case.id).collect();
    for (root, list) in &mut lists {
        let in_suite = |file: &SuiteFile| file.root == *root;
        let whole: BTreeSet<&str> = files
            .iter()
            .filter(|file| ran_all && in_suite(file) && file.only.is_none())
            .map(|file| file.name.as_str())
            .collect();
        list.retain(|id| {
            skipped.contains(id) || !whole.contains(id.split_once("::").map_or(id.as_str(), |(file, _)| file))
        });
    }
    // Failures come last: a case that failed on one device stays listed.
    for failed in [false, true] {
        for case in cases.iter().filter(|case| case.status.is_failure() == failed) {
            let Some(list) = by_path.get(case.path.as_str()).and_then(|file| lists.get_mut(&file.root))
            else {
                continue;
            };
            if failed {
                list.insert(case.id.clone());
            } else if case.status.is_pass() {
                list.remove(&case.id);
            }
        }
    }
    for (root, list) in lists.iter().filter(|(root, list)| before[*root] != **list) {
        // A cache that cannot be written must not fail a run.
        write_list(root, list);
    }
}

fn read_lists(files: &[SuiteFile]) -> HashMap<PathBuf, BTreeSet<String>> {
    let read = |root: &Path| serde_json::from_slice(&std::fs::read(list_path(root)?).ok()?).ok();
    let roots: BTreeSet<&PathBuf> = files.iter().map(|file| &file.root).collect();
    roots.into_iter().map(|root| (root.clone(), read(root).unwrap_or_default())).collect()
}

fn write_list(root: &Path, list: &BTreeSet<String>) -> Option<()> {
    let path = list_path(root)?;
    if list.is_empty() {
        std::fs::remove_file(path).ok()
    } else {
        crate::base::files::write(&path, &serde_json::to_vec(list).ok()?).ok()
    }
}

fn list_path(root: &Path) -> Option<PathBuf> {
    let hash = blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex();
    Some(Cache::user().directory()?.join("last-failed").join(&hash[..32]))
}
