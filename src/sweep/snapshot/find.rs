//! Finds the snapshots that belong under a command line's paths: those that wait for review, and
//! those whose `.gtest` file is gone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::file::{Location, is_ours};
use crate::settings::{absolute, root_of};
use crate::sweep::SuiteFile;
use crate::sweep::discover::walk;

/// `files` are those that were discovered under `arguments`.
pub fn find_pending(arguments: &[PathBuf], files: &[SuiteFile]) -> Vec<Location> {
    let mut locations = snapshots_under(arguments);
    locations.retain(|location| is_ours(&location.pending()));
    locations.extend(files.iter().map(Location::of).filter(|location| location.pending().exists()));
    locations.into_iter().collect()
}

/// `files` are those that were discovered under `arguments`.
pub fn find_orphans(arguments: &[PathBuf], files: &[SuiteFile]) -> Vec<Location> {
    let mut locations = snapshots_under(arguments);
    for file in files {
        locations.remove(&Location::of(file));
    }
    let is_orphan = |location: &Location| {
        !has_case_file(&absolute(&location.stored))
            && (is_ours(&location.stored) || is_ours(&location.pending()))
    };
    locations.into_iter().filter(is_orphan).collect()
}

fn snapshots_under(arguments: &[PathBuf]) -> BTreeSet<Location> {
    let is_snapshot =
        |path: &Path| stored_path(path).extension().is_some_and(|extension| extension == "snap");
    let directories =
        arguments.iter().filter(|argument| argument.is_dir()).map(|directory| mirror(&absolute(directory)));
    directories
        .flat_map(|directory| walk(&directory, is_snapshot))
        .map(|path| Location::at(&stored_path(&path)))
        .collect()
}

/// Where the snapshots of the files below `directory` are.
fn mirror(directory: &Path) -> PathBuf {
    let root = root_of(&directory.join("any.gtest"));
    match directory.strip_prefix(root.join("cases")) {
        Ok(below) => root.join("snapshots").join(below),
        Err(_) => directory.to_owned(),
    }
}

fn stored_path(path: &Path) -> PathBuf {
    if path.extension().is_some_and(|extension| extension == "new") {
        path.with_extension("")
    } else {
        path.to_owned()
    }
}

/// Also true if that cannot be told, since pruning must lose nothing that is still in use.
fn has_case_file(stored: &Path) -> bool {
    let mut candidates = Vec::new();
    for folder in stored.ancestors().filter(|folder| folder.ends_with("snapshots")) {
        if let (Some(root), Ok(below)) = (folder.parent(), stored.strip_prefix(folder)) {
            let below = below.with_extension("gtest");
            candidates.push(root.join("cases").join(&below));
            candidates.extend((stored.parent() == Some(folder)).then(|| root.join(&below)));
        }
    }
    let is_dead_link = |path: &Path| path.is_symlink() && !path.exists();
    let may_exist = |file: &PathBuf| file.try_exists().unwrap_or(true) || file.ancestors().any(is_dead_link);
    candidates.is_empty() || candidates.iter().any(may_exist)
}
