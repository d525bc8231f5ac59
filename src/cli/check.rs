//! `gtest check`: a sweep that ends before the first dispatch.

use std::process::ExitCode;
use std::time::Instant;

use super::console::Console;
use super::selection::Selection;
use super::summary;
use crate::base::diag::Diagnostic;
use crate::report::Report;
use crate::sweep::{self, SweepOptions, Task};

/// Parse, type-check and compile cases; needs no device
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest check                  Check every file under cases/
  gtest check cases/add.gtest  Check one file")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

pub fn run(Args { selection }: Args) -> Result<ExitCode, Diagnostic> {
    selection.reports.begin(&selection.paths, false)?;
    let options = selection.options(Task::Check)?;
    Ok(check(&selection, &options).unwrap_or_else(|error| summary::abandon(error, &selection.reports)))
}

fn check(selection: &Selection, options: &SweepOptions) -> Result<ExitCode, Diagnostic> {
    let started = Instant::now();
    let found = sweep::discover(&selection.paths)?;
    let part = selection.part_of(&found, "check");
    let sweep = sweep::run(&selection.shard_of(found), options, &mut Console::new(selection.verbose, None))?;
    summary::note_device_dependence(&sweep.device_dependent);
    let mut report = Report { complete: sweep.complete, cases: sweep.cases, ..Report::new(part) };
    report.seconds = started.elapsed().as_secs_f64();
    report.attach_sources();
    let problems = Vec::from_iter(sweep.aborted);
    Ok(summary::conclude(&report, &selection.reports, problems, options.is_interrupted()))
}
