//! `gtest merge`: one result from the JSON reports of several runs.

use std::path::PathBuf;
use std::process::ExitCode;

use super::selection::Reports;
use super::summary;
use crate::base::diag::Diagnostic;
use crate::report;

/// Join the JSON reports of shards or devices, and exit as one run would have
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest merge shard*.json --report all.xml --report all.html
  gtest merge lavapipe.json radv.json   A table of cases by device")]
pub struct Args {
    /// JSON reports of `gtest run`
    #[arg(value_name = "REPORT", required = true)]
    parts: Vec<PathBuf>,
    #[command(flatten)]
    reports: Reports,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    args.reports.begin(&args.parts, true)?;
    let (report, gaps) = report::merge(&args.parts)?;
    summary::print_details(&report, None, false);
    Ok(summary::conclude(&report, &args.reports, gaps.into_iter().map(Diagnostic::new).collect(), false))
}
