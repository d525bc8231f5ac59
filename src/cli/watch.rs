//! `gtest run --watch`: runs everything, then what each saved file affects.
//!
//! Only files that a case depends on start a run, so a run's own snapshots and reports never do.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};

use super::console::{print, print_error};
use super::run::{Args, run_pass};
use super::summary::{self, INTERRUPTED};
use crate::base::diag::Diagnostic;
use crate::settings::{self, absolute};
use crate::sweep::{self, SuiteFile, SweepOptions};

/// An editor saves in several steps.
const QUIET_TIME: Duration = Duration::from_millis(100);

/// For each `.gtest` file, the files that its results depend on.
type Inputs = HashMap<PathBuf, BTreeSet<PathBuf>>;

pub fn watch(args: &Args, options: &SweepOptions) -> Result<ExitCode, Diagnostic> {
    let cannot_watch = |error: notify::Error| Diagnostic::new(format!("cannot watch the files: {error}"));
    let (sender, events) = channel();
    let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
    let mut found = sweep::discover(&args.selection.paths)?;
    let trees: Vec<PathBuf> =
        args.selection.paths.iter().filter(|path| path.is_dir()).map(|path| absolute(path)).collect();
    // Editors replace files, so it is their folders that are watched. Those may be replaced too, or not
    // be there yet, so this is done anew after each change.
    let mut watch_folders = |inputs: &Inputs| {
        let trees_there: Vec<&PathBuf> = trees.iter().filter(|tree| tree.is_dir()).collect();
        let paths = inputs.values().flatten().chain(&trees);
        let folders: BTreeSet<&Path> =
            paths.filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir())).collect();
        for folder in
            folders.into_iter().filter(|folder| !trees_there.iter().any(|tree| folder.starts_with(tree)))
        {
            watcher.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        trees_there
            .iter()
            .try_for_each(|tree| watcher.watch(tree, RecursiveMode::Recursive))
            .map_err(cannot_watch)
    };

    let mut inputs = Inputs::new();
    let mut changed = BTreeSet::new();
    watch_folders(&inputs)?;
    loop {
        let mut files = args.narrow(found.clone());
        let has_changed = |input: &PathBuf| input.ancestors().any(|path| changed.contains(path));
        files.retain(|file| inputs.get(&file.absolute).is_none_or(|inputs| inputs.iter().any(has_changed)));
        if !files.is_empty() || changed.is_empty() {
            for file in &files {
                learn(&mut inputs, file, [file.absolute.clone(), file.root.join(settings::FILE_NAME)]);
            }
            watch_folders(&inputs).unwrap_or_else(print_error);
            args.selection.reports.begin(&args.selection.paths, false)?;
            match run_pass(args, options, &files, &found) {
                Ok(pass) => {
                    files.iter().zip(pass.files_read).for_each(|(file, read)| learn(&mut inputs, file, read))
                }
                Err(error) => _ = summary::abandon(error, &args.selection.reports),
            }
            watch_folders(&inputs).unwrap_or_else(print_error);
            print("watching for changes; Ctrl-C ends it");
        }
        changed = wait_for_changes(&events, options);
        if options.is_interrupted() {
            return Ok(ExitCode::from(INTERRUPTED));
        }
        watch_folders(&inputs).unwrap_or_else(print_error);
        found = sweep::discover(&args.selection.paths)
            .inspect_err(|error| print_error(error))
            .unwrap_or_default();
    }
}

/// A link changes when it is replaced, and when its target is.
fn learn(inputs: &mut Inputs, file: &SuiteFile, paths: impl IntoIterator<Item = PathBuf>) {
    let names = paths.into_iter().flat_map(|path| [Some(absolute(&path)), path.canonicalize().ok()]);
    inputs.entry(file.absolute.clone()).or_default().extend(names.flatten());
}

/// Returns the paths once no more are changing, or after Ctrl-C.
fn wait_for_changes(events: &Receiver<notify::Result<Event>>, options: &SweepOptions) -> BTreeSet<PathBuf> {
    let mut changed = BTreeSet::new();
    while !options.is_interrupted() {
        match events.recv_timeout(QUIET_TIME) {
            Ok(Ok(event)) if !event.kind.is_access() => changed.extend(event.paths),
            Err(_) if !changed.is_empty() => break,
            _ => {}
        }
    }
    changed
}
