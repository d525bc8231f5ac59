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
use super::run::{Args, Pass, run_pass};
use super::summary::INTERRUPTED;
use crate::check::Status;
use crate::diag::Diagnostic;
use crate::settings::{self, absolute};
use crate::sweep::{self, Options, SuiteFile};

/// An editor saves in several steps.
const QUIET_TIME: Duration = Duration::from_millis(100);

/// What a `.gtest` file's results depend on.
#[derive(Default)]
struct Inputs {
    files: BTreeSet<PathBuf>,
    /// A file with an error may not have got to read its inputs, but the message names the one at fault.
    errors: String,
}

pub fn watch(args: &Args, options: &Options) -> Result<ExitCode, Diagnostic> {
    let cannot_watch = |error: notify::Error| Diagnostic::new(format!("cannot watch the files: {error}"));
    let (sender, events) = channel();
    let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
    let mut found = sweep::discover(&args.selection.paths)?;
    let trees: Vec<PathBuf> =
        args.selection.paths.iter().filter(|path| path.is_dir()).map(|path| absolute(path)).collect();
    for tree in &trees {
        watcher.watch(tree, RecursiveMode::Recursive).map_err(cannot_watch)?;
    }
    // Editors replace files, so it is their folders that are watched.
    let mut folders = BTreeSet::new();
    let mut watch_folders = |inputs: &HashMap<PathBuf, Inputs>| {
        for folder in inputs.values().flat_map(|inputs| &inputs.files).filter_map(|file| file.parent()) {
            let is_covered = folders.contains(folder) || trees.iter().any(|tree| folder.starts_with(tree));
            if !is_covered && watcher.watch(folder, RecursiveMode::NonRecursive).is_ok() {
                folders.insert(folder.to_owned());
            }
        }
    };

    let mut inputs: HashMap<PathBuf, Inputs> = HashMap::new();
    let mut changed = BTreeSet::new();
    loop {
        let mut files = args.narrow(found.clone());
        files.retain(|file| inputs.get(&file.absolute).is_none_or(|inputs| inputs.are_among(&changed)));
        if !files.is_empty() || changed.is_empty() {
            for file in &files {
                let own = [file.absolute.clone(), file.root.join(settings::FILE_NAME)];
                inputs.entry(file.absolute.clone()).or_default().files.extend(own);
            }
            watch_folders(&inputs);
            match run_pass(args, options, &files, &found) {
                Ok(pass) => learn(&mut inputs, &files, pass),
                Err(error) => print_error(error),
            }
            watch_folders(&inputs);
            print("watching for changes; Ctrl-C ends it");
        }
        changed = wait_for_changes(&events, options);
        if options.is_interrupted() {
            return Ok(ExitCode::from(INTERRUPTED));
        }
        found = sweep::discover(&args.selection.paths)
            .inspect_err(|error| print_error(error))
            .unwrap_or_default();
    }
}

impl Inputs {
    fn are_among(&self, changed: &BTreeSet<PathBuf>) -> bool {
        let is_named =
            |path: &Path| path.file_name().is_some_and(|name| self.errors.contains(&*name.to_string_lossy()));
        changed.iter().any(|path| self.files.contains(path) || (path.is_file() && is_named(path)))
    }
}

fn learn(inputs: &mut HashMap<PathBuf, Inputs>, files: &[SuiteFile], pass: Pass) {
    let mut errors: HashMap<&str, String> = HashMap::new();
    for case in pass.report.cases.iter().filter(|case| case.status == Status::Error) {
        errors.entry(&case.path).or_default().push_str(&case.message);
    }
    for (file, read) in files.iter().zip(pass.files_read) {
        let inputs = inputs.entry(file.absolute.clone()).or_default();
        inputs.files.extend(read.iter().map(|path| absolute(path)));
        inputs.errors = errors.remove(&*file.path.to_string_lossy()).unwrap_or_default();
    }
}

/// Returns the paths once no more are changing, or after Ctrl-C.
fn wait_for_changes(events: &Receiver<notify::Result<Event>>, options: &Options) -> BTreeSet<PathBuf> {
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
