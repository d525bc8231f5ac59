//! `gtest run`: a sweep on each chosen device, then the summary and the reports.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::console::{Console, print, print_error};
use super::selection::Selection;
use super::{UNUSABLE, summary, watch};
use crate::amd::launch::Profile;
use crate::base::diag::Diagnostic;
use crate::case::AuditMode;
use crate::check::Status;
use crate::report::Report;
use crate::sweep::snapshot::{self, Policy, SnapshotMode, SnapshotTally};
use crate::sweep::{
    self, BaselineOptions, RunnerTarget, SuiteFile, SweepOptions, SweepTarget, Task, last_failed,
};

/// Run cases and compare their results with formulas and snapshots
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest run                                    Every file under cases/
  gtest run 'cases/add.gtest::carry[T=u32]'    One case
  gtest run --filter f16 --device swiftshader  Some cases, on a chosen device
  gtest run --runner 'python3 adapter.py'      On your own translator, with a scorecard
  gtest run --runner ./adapter --record-baseline  From now on, only a change fails
  gtest run cases/rdna? --target rdna4         What serves RDNA4, built for it
  gtest run --watch cases/add.gtest            Again whenever it is saved
  gtest run --shard 2/4 --report shard2.json   A quarter of the files, for `gtest merge`

Exit status: 0 if something passed and nothing failed; 1 if a case failed;
2 for a wrong call, no device or nothing run; 130 after Ctrl-C.")]
pub struct Args {
    #[command(flatten)]
    pub selection: Selection,
    /// A part of a device's or driver's name, its index, `cpu`, `opencl` or `all` [default: the best]
    #[arg(short, long, value_name = "NAME|INDEX", env = "GTEST_DEVICE")]
    device: Option<String>,
    /// Send AMD cases to this shell command instead (docs/runners.md); writes no snapshot
    #[arg(long, value_name = "COMMAND", conflicts_with = "prune")]
    runner: Option<String>,
    /// Keep to what one machine runs: `console` is gfx1013, MODE 0xc0 and full waves; turns snapshots off
    #[arg(long, value_name = "NAME", conflicts_with_all = ["prune", "target"])]
    profile: Option<Profile>,
    /// What to do with snapshots [default: new, or check if CI is set]
    #[arg(long, value_name = "MODE")]
    snapshots: Option<SnapshotMode>,
    /// Look for races and other hazards: `on` (within a budget), `full` or `off` [default: on, or gtest.yaml's]
    #[arg(long, value_name = "MODE")]
    audit: Option<AuditMode>,
    /// Seed `random` in every case with N; turns snapshots off
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Remove the snapshots and entries that have no case
    #[arg(long, conflicts_with_all = ["seed", "target"])]
    prune: bool,
    /// Hold the run to this baseline [default: baselines/DRIVER.yaml in the suite, if it is there]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write what fails or is skipped now to the baseline; after that, only a change fails
    #[arg(long, conflicts_with_all = ["watch", "list", "seed", "fail_fast"])]
    record_baseline: bool,
    /// Take only the cases that failed when they last ran
    #[arg(long)]
    last_failed: bool,
    /// Run each case N times, and fail those whose runs disagree
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Turn on Vulkan's validation layer; a message from it fails the case
    #[arg(long)]
    validate: bool,
    /// Write each case's buffers and checked registers under DIR, as .npy files
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// Time between the starts of two workers [default: what a GPU takes to open]
    #[arg(long, value_name = "MILLISECONDS")]
    worker_spacing: Option<u32>,
    /// List the N slowest cases [default: the 5 slowest that took over a second]
    #[arg(long, value_name = "N")]
    slowest: Option<usize>,
    /// Print the cases' ids, and run nothing
    #[arg(long, conflicts_with_all = ["watch", "prune", "destinations"])]
    list: bool,
    /// Keep going: run again what a saved file affects
    #[arg(short, long)]
    watch: bool,
}

/// How a pass over some files ended.
pub struct Pass {
    pub status: ExitCode,
    /// For each file, the others that it read.
    pub files_read: Vec<BTreeSet<PathBuf>>,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    if args.list {
        return list(&args);
    }
    args.selection.reports.begin(&args.selection.paths, false)?;
    Ok(sweep_or_watch(&args).unwrap_or_else(|error| summary::abandon(error, &args.selection.reports)))
}

fn sweep_or_watch(args: &Args) -> Result<ExitCode, Diagnostic> {
    let options = SweepOptions {
        seed: args.seed,
        profile: args.profile,
        audit: args.audit,
        snapshots: args.policy()?,
        baseline: BaselineOptions {
            path: args.baseline.clone(),
            record: args.record_baseline,
            variant: args.profile.map(Profile::name).or(args.target_name()),
        },
        repeat: args.repeat,
        worker_spacing: args.worker_spacing.map(|spacing| Duration::from_millis(spacing.into())),
        validate: args.validate,
        dump: args.dump.clone(),
        ..args.selection.options(Task::Run)?
    };
    if args.watch {
        return watch::watch(args, &options);
    }
    let found = sweep::discover(&args.selection.paths)?;
    Ok(run_pass(args, &options, &args.narrow(found.clone()), &found)?.status)
}

fn list(args: &Args) -> Result<ExitCode, Diagnostic> {
    let files = args.narrow(sweep::discover(&args.selection.paths)?);
    let sweep = sweep::run(&files, &args.selection.options(Task::List)?, &mut ())?;
    summary::note_device_dependence(&sweep.device_dependent);
    let (errors, cases): (Vec<_>, Vec<_>) = sweep.cases.iter().partition(|case| case.status.is_failure());
    cases.iter().for_each(|case| print(&case.id));
    errors.iter().map(|case| &case.message).for_each(print_error);
    sweep.aborted.iter().for_each(print_error);
    Ok(match (errors.is_empty(), sweep.complete && !cases.is_empty()) {
        (false, _) => ExitCode::FAILURE,
        (true, true) => ExitCode::SUCCESS,
        (true, false) => ExitCode::from(UNUSABLE),
    })
}

/// Runs `files`, which are some of those `found` under the paths.
pub fn run_pass(
    args: &Args,
    options: &SweepOptions,
    files: &[SuiteFile],
    found: &[SuiteFile],
) -> Result<Pass, Diagnostic> {
    let started = Instant::now();
    let mut report = Report::new(
        args.selection.part_of(found, if args.last_failed { "run --last-failed" } else { "run" }),
    );
    let mut files_read = vec![BTreeSet::new(); files.len()];
    let mut tally = SnapshotTally::default();
    let (mut problems, mut recorded) = (Vec::new(), Vec::new());
    let mut options = options.clone();
    for target in args.targets(&options)? {
        if options.is_interrupted() || (options.fail_fast && report.counts().failed > 0) {
            report.complete = false;
            break;
        }
        let rerun_options = args.rerun_options(&target);
        let mut console = Console::new(args.selection.verbose, Some(rerun_options.clone()));
        options.target = target;
        let mut sweep = sweep::run(files, &options, &mut console)?;
        for case in sweep.cases.iter_mut().filter(|case| case.status != Status::Pass) {
            case.rerun = Some(case.rerun_command(&rerun_options));
        }
        recorded.extend(sweep.recorded);
        options.snapshots = options.snapshots.for_later_device();
        if let (Some(part), Some(device)) = (&mut report.shard, &sweep.device) {
            part.drivers.push(device.driver.clone());
        }
        report.add_device(sweep.device.map(|device| device.name), sweep.cases);
        report.complete &= sweep.complete;
        files_read.iter_mut().zip(sweep.files_read).for_each(|(all, read)| all.extend(read));
        tally.add(sweep.snapshots);
        problems.extend(sweep.aborted);
    }
    report.seconds = started.elapsed().as_secs_f64();
    if args.runner.is_some() {
        report.score(report.devices.clone());
    }
    report.attach_sources();
    let is_unfiltered = options.filters.is_empty() && options.generation.is_none();
    last_failed::record(files, &report.cases, report.complete && is_unfiltered);

    summary::print_details(&report, args.slowest, args.selection.verbose);
    summary::print_snapshots(&tally);
    recorded.iter().for_each(print);
    // A run of nothing is a slip, such as a wrong path or a checkout without its cases.
    let counts = report.counts();
    if !options.snapshots.is_off() && report.complete && counts.passed + counts.failed > 0 {
        let orphans = snapshot::find_orphans(&args.selection.paths, found);
        problems.extend(summary::handle_orphans(&orphans, args.prune).err());
    }
    let status = summary::conclude(&report, &args.selection.reports, problems, options.is_interrupted());
    Ok(Pass { status, files_read })
}

impl Args {
    /// The files and cases that `--shard` and `--last-failed` leave.
    pub fn narrow(&self, found: Vec<SuiteFile>) -> Vec<SuiteFile> {
        let files = self.selection.shard_of(found);
        if self.last_failed { last_failed::select(files) } else { files }
    }

    fn target_name(&self) -> Option<&'static str> {
        self.selection.target.map(|generation| generation.target().name())
    }

    fn policy(&self) -> Result<Policy, Diagnostic> {
        let changer = self
            .seed
            .map(|_| "--seed")
            .or(self.profile.map(|_| "--profile"))
            .or(self.selection.target.map(|_| "--target"));
        let mode = match (changer, self.snapshots) {
            (None, Some(SnapshotMode::Off)) if self.prune => {
                return Err(Diagnostic::new("--prune needs snapshots to be on"));
            }
            (None, mode) => mode,
            (Some(_), None | Some(SnapshotMode::Off)) => Some(SnapshotMode::Off),
            (Some(option), Some(_)) => {
                return Err(Diagnostic::new(format!(
                    "{option} changes the results, so it implies `--snapshots off`"
                )));
            }
        };
        let mode = match (&self.runner, mode) {
            (Some(_), None) => Some(SnapshotMode::Check),
            (Some(_), Some(SnapshotMode::New | SnapshotMode::Accept)) => {
                return Err(Diagnostic::new(
                    "a runner's results are never stored: use `--snapshots check` or `off`",
                ));
            }
            _ => mode,
        };
        Ok(Policy { prune: self.prune, ..Policy::from_environment(mode)? })
    }

    fn targets(&self, options: &SweepOptions) -> Result<Vec<SweepTarget>, Diagnostic> {
        if let Some(command) = &self.runner {
            let timeout = self.selection.timeout.map(|timeout| timeout.0);
            let mut runner = RunnerTarget::new(command, timeout, self.profile, self.selection.target);
            runner.device_is_stated = self.device != std::env::var("GTEST_DEVICE").ok();
            runner.device.clone_from(&self.device);
            return Ok(vec![SweepTarget::Runner(runner)]);
        }
        if self.device.as_deref() != Some("all") {
            return Ok(vec![SweepTarget::named(self.device.as_deref())]);
        }
        if self.dump.is_some() || self.baseline.is_some() {
            return Err(Diagnostic::new("--dump and --baseline need one device, and not `--device all`"));
        }
        sweep::all_devices(options)
    }

    /// The options that a case's result may depend on.
    fn rerun_options(&self, target: &SweepTarget) -> Vec<String> {
        let device = match target {
            SweepTarget::Best => None,
            SweepTarget::Runner(runner) => runner.device.clone().filter(|_| runner.device_is_stated),
            SweepTarget::Named(selector) => Some(selector.clone()),
        };
        let options = [
            ("--device", device),
            ("--runner", self.runner.clone()),
            ("--baseline", self.baseline.as_ref().map(|path| path.display().to_string())),
            ("--audit", self.audit.map(|mode| mode.name().to_owned())),
            ("--seed", self.seed.map(|seed| seed.to_string())),
            ("--profile", self.profile.map(|profile| profile.name().to_owned())),
            ("--target", self.target_name().map(str::to_owned)),
            ("--timeout", self.selection.timeout.map(|timeout| timeout.0.as_secs_f64().to_string())),
            ("--repeat", (self.repeat.get() > 1).then(|| self.repeat.to_string())),
            ("--snapshots", (self.snapshots == Some(SnapshotMode::Off)).then(|| "off".to_owned())),
            ("--snapshots", (self.snapshots == Some(SnapshotMode::Check)).then(|| "check".to_owned())),
        ];
        let words = options.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])).flatten();
        words.chain(self.validate.then(|| "--validate".to_owned())).collect()
    }
}
