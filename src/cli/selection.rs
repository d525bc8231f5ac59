//! The options that `run` and `check` share: which cases, how many at once, and where the results go.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::amd::Target;
use crate::amd::isa::Generation;
use crate::base::diag::Diagnostic;
use crate::report::{Destination, Report, Shard, ShardOfSweep};
use crate::settings::Timeout;
use crate::sweep::{self, SuiteFile, SweepOptions, Task};

#[derive(clap::Args)]
pub struct Selection {
    /// Directories, files, or FILE::NAME for one test or case
    #[arg(value_name = "PATH", default_value = "cases")]
    pub paths: Vec<PathBuf>,
    /// Take only the cases whose id contains TEXT; repeat it to take more
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub filter: Vec<String>,
    /// Take only the AMD cases that serve this generation, and build them for it; turns snapshots off
    #[arg(long, value_parser = generation_parser())]
    pub target: Option<Generation>,
    /// Take the K-th of N parts of the files
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    /// Worker processes [default: the cores, within memory]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Time limit of each case [default: 60, or gtest.yaml's]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<Timeout>,
    /// Stop at the first failure
    #[arg(long)]
    fail_fast: bool,
    /// Print a line for every case, and what drivers print
    #[arg(short, long)]
    pub verbose: bool,
    #[command(flatten)]
    pub reports: Reports,
}

#[derive(clap::Args)]
pub struct Reports {
    /// Write a report: .json, .xml (JUnit) or .html; repeatable
    #[arg(long = "report", value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Destination::new))]
    pub destinations: Vec<Destination>,
}

pub fn generation_parser() -> impl TypedValueParser<Value = Generation> {
    let names = PossibleValuesParser::new(Generation::ALL.map(|generation| generation.target().name()));
    names.try_map(|name| Target::from_name(&name).map(Target::generation).ok_or("no such generation"))
}

impl Reports {
    /// Comes before any work. From here on a kill leaves reports that say so, and not the last run's.
    pub fn begin(&self, arguments: &[PathBuf], is_merge: bool) -> Result<(), Diagnostic> {
        self.destinations.iter().try_for_each(|destination| destination.check(arguments, is_merge))?;
        let mut occupied = self.destinations.iter().filter(|destination| destination.is_occupied());
        occupied.try_for_each(|destination| destination.write(&Report::unfinished(is_merge)))
    }
}

impl Selection {
    pub fn shard_of(&self, files: Vec<SuiteFile>) -> Vec<SuiteFile> {
        match self.shard {
            Some(shard) => shard.select(files),
            None => files,
        }
    }

    /// What a report says of `--shard`, which divides the files that were `found`. `command` holds
    /// whatever else decides which cases run, and how far.
    pub fn part_of(&self, found: &[SuiteFile], command: &str) -> Option<ShardOfSweep> {
        let shard = self.shard?;
        let names: Vec<_> = found.iter().map(|file| (&file.name, &file.only)).collect();
        let selection = serde_json::json!([command, self.filter, self.target, names]).to_string();
        let selection = format!("{:.16}", blake3::hash(selection.as_bytes()).to_hex());
        Some(ShardOfSweep { shard, selection, drivers: Vec::new() })
    }

    /// Also makes Ctrl-C end the sweep in good order.
    pub fn options(&self, task: Task) -> Result<SweepOptions, Diagnostic> {
        const MOST_JOBS: usize = 1024;
        if self.jobs.is_some_and(|jobs| jobs.get() > MOST_JOBS) {
            return Err(Diagnostic::new(format!("--jobs may be at most {MOST_JOBS}")));
        }
        let options = SweepOptions {
            jobs: self.jobs.unwrap_or_else(sweep::default_jobs),
            timeout: self.timeout.map(|timeout| timeout.0),
            generation: self.target,
            filters: self.filter.clone(),
            fail_fast: self.fail_fast,
            show_output: self.verbose,
            ..SweepOptions::new(task)
        };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&options.interrupt))
                .map_err(|error| Diagnostic::new(format!("cannot handle Ctrl-C: {error}")))?;
        }
        Ok(options)
    }
}
