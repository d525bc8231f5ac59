//! Finds the `.gtest` files and the scripts that a command line names.
//!
//! The list is sorted and holds each file once, so shards and results agree between machines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use walkdir::{DirEntry, WalkDir};

use crate::base::diag::Diagnostic;
use crate::report::Shard;
use crate::settings::{absolute, is_case_file, root_of, shown, split_id};

#[derive(Clone, Debug)]
pub struct SuiteFile {
    /// As messages show it: from the working directory, if it lies below.
    pub path: PathBuf,
    pub absolute: PathBuf,
    pub root: PathBuf,
    /// The path from the root, with which the ids of its cases begin.
    pub name: String,
    /// The tests or cases that were asked for by name; `None` asks for all.
    pub only: Option<Vec<String>>,
    /// A name in `only` that the file lacks is no error.
    pub only_if_present: bool,
}

/// Each argument is a directory, a file, or `FILE::NAME` for one of its tests or cases.
pub fn discover(arguments: &[PathBuf]) -> Result<Vec<SuiteFile>, Diagnostic> {
    let mut files: BTreeMap<PathBuf, Option<Vec<String>>> = BTreeMap::new();
    for argument in arguments {
        let (path, name) = split_name(argument);
        let metadata = std::fs::metadata(path).map_err(|error| not_found(path, &error))?;
        if metadata.is_dir() && name.is_none() {
            files.extend(walk(&absolute(path), is_case_file).map(|file| (file, None)));
        } else if !is_case_file(path) {
            return Err(Diagnostic::new(format!("{} is not a .gtest file or a script", path.display())));
        } else if let Some(name) = name {
            if let Some(only) = files.entry(absolute(path)).or_insert(Some(Vec::new())) {
                only.push(name.to_owned());
            }
        } else {
            files.insert(absolute(path), None);
        }
    }
    let describe = |(absolute, only): (PathBuf, _)| {
        let root = root_of(&absolute);
        let name = absolute.strip_prefix(&root).unwrap_or(&absolute).to_string_lossy().into_owned();
        let path = shown(&absolute).to_owned();
        SuiteFile { path, absolute, root, name, only, only_if_present: false }
    };
    Ok(files.into_iter().map(describe).collect())
}

/// The path and the name of `FILE::NAME`.
fn split_name(argument: &Path) -> (&Path, Option<&str>) {
    argument
        .to_str()
        .and_then(split_id)
        .map_or((argument, None), |(file, name)| (Path::new(file), Some(name)))
}

fn not_found(path: &Path, error: &std::io::Error) -> Diagnostic {
    let help = (path == Path::new("cases"))
        .then(|| "name a file or directory, or make a suite with `gtest init`".to_owned());
    Diagnostic::new(format!("cannot read {}: {error}", path.display())).with_suggestion(help)
}

/// Whether this is a case file, or a folder with one.
pub(super) fn has_case_files(path: &Path) -> bool {
    path.exists() && walk(path, is_case_file).next().is_some()
}

/// The wanted files below `directory`, and the folders and links that cannot be read, whose errors must show.
pub fn walk(directory: &Path, wanted: fn(&Path) -> bool) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(directory).follow_links(true).into_iter().filter_entry(is_searched);
    entries.filter_map(move |entry| match entry {
        Ok(entry) => (!entry.file_type().is_dir() && wanted(entry.path())).then(|| entry.into_path()),
        Err(error) if error.loop_ancestor().is_some() => None,
        Err(error) => error
            .path()
            .filter(|path| !is_hidden(path) && (wanted(path) || path.is_dir() || path.is_symlink()))
            .map(Path::to_owned),
    })
}

/// Leaves out editors' lock files, `.git` and build directories.
fn is_searched(entry: &DirEntry) -> bool {
    let is_cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
    entry.depth() == 0 || !(is_hidden(entry.path()) || is_cache())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

impl Shard {
    /// Deals the files out in turn, since neighbours tend to cost about the same.
    pub fn select(self, files: Vec<SuiteFile>) -> Vec<SuiteFile> {
        files.into_iter().skip(self.number - 1).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        text.split_once('/')
            .and_then(|(number, count)| {
                Some(Shard { number: number.parse().ok()?, count: count.parse().ok()? })
            })
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("a shard is K/N with K from 1 to N, such as 2/4")
    }
}
