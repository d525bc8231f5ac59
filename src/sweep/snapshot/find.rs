//! Finds the snapshots that belong under a command line's paths: those that wait for review, and
//! those whose `.gtest` file is gone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::file::{Location, is_ours};
use crate::base::files;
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
        !case_files_of(location).iter().any(|file| file.as_ref().is_none_or(|file| may_exist(file)))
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

/// Whether a link makes the snapshot that of another case file too, whose entries must stay.
pub fn is_shared(location: &Location, own: &Path) -> bool {
    case_files_of(location).iter().flatten().any(|file| file.is_file() && !files::is_same(file, own))
        && resolved(location) != absolute(&location.stored)
}

/// The case files that would have this snapshot, by its name and by where its links lead. `None` stands
/// for one that cannot be told.
fn case_files_of(location: &Location) -> Vec<Option<PathBuf>> {
    let mut candidates = Vec::new();
    for stored in [absolute(&location.stored), resolved(location)] {
        let before = candidates.len();
        for folder in stored.ancestors().filter(|folder| folder.ends_with("snapshots")) {
            if let (Some(root), Ok(below)) = (folder.parent(), stored.strip_prefix(folder)) {
                let below = below.with_extension("gtest");
                candidates.push(Some(root.join("cases").join(&below)));
                candidates.extend((stored.parent() == Some(folder)).then(|| Some(root.join(&below))));
            }
        }
        candidates.extend((candidates.len() == before).then_some(None));
    }
    candidates
}

fn resolved(location: &Location) -> PathBuf {
    let by_pending = |_| location.pending().canonicalize().map(|pending| stored_path(&pending));
    location.stored.canonicalize().or_else(by_pending).unwrap_or_else(|_| absolute(&location.stored))
}

/// Also true if that cannot be told, since pruning must lose nothing that is still in use.
fn may_exist(file: &Path) -> bool {
    file.try_exists().unwrap_or(true) || file.ancestors().any(|path| path.is_symlink() && !path.exists())
}
