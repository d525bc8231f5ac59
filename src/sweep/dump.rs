//! Where `--dump` puts each case's arrays, and the guard that keeps it off the cases' own inputs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{SuiteFile, SweepOptions, Task};
use crate::base::diag::Diagnostic;
use crate::check;
use crate::settings::{absolute, shown};

pub fn folder(directory: &Path, file: &Path, case: &str) -> PathBuf {
    let file = absolute(file);
    let from_here = shown(&file);
    check::dump_folder(&directory.join(from_here.strip_prefix("/").unwrap_or(from_here)), case)
}

/// Any case may read what another once dumped, so all are built first to learn what they read.
pub fn refuse_to_replace_inputs(files: &[SuiteFile], options: &SweepOptions) -> Result<(), Diagnostic> {
    let Some(directory) = options.dump.as_ref().filter(|directory| directory.exists()) else { return Ok(()) };
    let whole: Vec<SuiteFile> = files.iter().map(|file| SuiteFile { only: None, ..file.clone() }).collect();
    let &SweepOptions { jobs, timeout, seed, ref interrupt, .. } = options;
    let building =
        SweepOptions { jobs, timeout, seed, interrupt: interrupt.clone(), ..SweepOptions::new(Task::Check) };
    let built = super::run(&whole, &building, &mut ())?;
    let inputs: HashSet<PathBuf> =
        built.files_read.iter().flatten().flat_map(|path| path.canonicalize()).collect();
    let folders =
        built.cases.iter().filter_map(|case| Some(folder(directory, Path::new(&case.path), case.name()?)));
    let mut arrays = folders.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let is_at_stake = |path: &PathBuf| {
        path.extension().is_some_and(|ending| ending == "npy")
            && path.canonicalize().is_ok_and(|path| inputs.contains(&path))
    };
    arrays.find(is_at_stake).map_or(Ok(()), |input| {
        let message = format!("--dump could replace {}, which a case reads", input.display());
        Err(Diagnostic::new(message).with_help("dump to another folder, or move the file"))
    })
}
