//! The end of a sweep's output, its reports and its exit status. The counts are always the last line.

use std::process::ExitCode;

use clap::builder::styling::AnsiColor;
use indexmap::IndexMap;

use super::UNUSABLE;
use super::console::{paint, print, print_error, print_styled};
use super::selection::Reports;
use crate::base::diag::Diagnostic;
use crate::check::Status;
use crate::report::{CaseResult, Counts, Report};
use crate::sweep::snapshot::{Location, SnapshotTally};

pub const INTERRUPTED: u8 = 130;
const LONGEST_LIST: usize = 20;

/// Writes the reports and the last line. `problems` are what kept the run from doing its job.
pub fn conclude(
    report: &Report,
    reports: &Reports,
    problems: Vec<Diagnostic>,
    is_interrupted: bool,
) -> ExitCode {
    let unwritten = reports.destinations.iter().filter_map(|destination| destination.write(report).err());
    let errors: Vec<Diagnostic> = problems.into_iter().chain(unwritten).collect();
    errors.iter().for_each(print_error);
    let counts = report.counts();
    if is_interrupted {
        print("interrupted: not every case has run");
    } else if !report.complete && errors.is_empty() {
        print("stopped at the first failure: not every case has run");
    } else if counts.passed + counts.failed == 0 && errors.is_empty() {
        let why = if counts.skipped > 0 {
            "every case was skipped"
        } else {
            "no case matches the paths and options"
        };
        print_error(Diagnostic::new(format!("nothing was run: {why}")));
    }
    let (status, color) = match counts {
        _ if is_interrupted => (INTERRUPTED, AnsiColor::Yellow),
        Counts { failed: 1.., .. } => (1, AnsiColor::Red),
        Counts { passed: 1.., .. } if errors.is_empty() => (0, AnsiColor::Green),
        _ => (UNUSABLE, AnsiColor::Yellow),
    };
    print_styled(&paint(color.on_default().bold(), &counts.to_string()));
    ExitCode::from(status)
}

/// Ends a run that could not start.
pub fn abandon(error: Diagnostic, reports: &Reports) -> ExitCode {
    conclude(&Report::unfinished(false), reports, vec![error], false)
}

pub fn print_details(report: &Report, slowest: Option<usize>, verbose: bool) {
    if report.devices.len() > 1 {
        print_device_table(report, verbose);
    }
    report.scorecards.iter().for_each(|scorecard| super::scorecard::print_scorecard(scorecard, verbose));
    print_slowest(&report.cases, slowest);
    print_counts("OpenCL kernels ran on", report.cases.iter().filter_map(|case| case.ran_on.as_deref()));
    let skips = report.cases.iter().filter(|case| case.status == Status::Skip);
    print_counts("skipped", skips.map(|case| case.message.lines().next().unwrap_or_default()));
    report.audit_gaps().iter().for_each(print);
    print_list("flaky", report.cases.iter().filter(|case| case.flaky).map(|case| case.id.clone()));
    // A single failure is still in view.
    let failures = report.cases.iter().filter(|case| case.status.is_failure());
    if failures.clone().count() > 1 {
        print_list("failures", failures.map(|case| format!("{:7} {}", case.status, case.id)));
    }
}

fn print_counts<'a>(title: &str, texts: impl Iterator<Item = &'a str>) {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    print_list(title, counts.iter().map(|(text, count)| format!("{count}: {text}")));
}

fn print_slowest(cases: &[CaseResult], count: Option<usize>) {
    let mut slow: Vec<&CaseResult> =
        cases.iter().filter(|case| count.is_some() || case.seconds > 1.0).collect();
    slow.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    slow.truncate(count.unwrap_or(5));
    if !slow.is_empty() {
        print("slowest:");
        slow.iter().for_each(|case| print(format!("  {:8.3} s  {}", case.seconds, case.id)));
    }
}

/// A long table leaves out the cases that pass everywhere.
fn print_device_table(report: &Report, verbose: bool) {
    let mut rows: IndexMap<(&str, &str), Vec<Option<Status>>> = IndexMap::new();
    for (column, device) in report.devices.iter().enumerate() {
        let cases = || report.cases.iter().filter(|case| case.device == *device);
        print(format!("[{column}] {device}: {}", Counts::of(cases()).brief()));
        for case in cases() {
            rows.entry((&case.path, &case.id)).or_insert_with(|| vec![None; report.devices.len()])[column] =
                Some(case.status);
        }
    }
    let total = rows.len();
    if total > LONGEST_LIST && !verbose {
        rows.retain(|_, statuses| statuses.iter().any(|status| *status != Some(Status::Pass)));
    }
    let print_row = |cells: Vec<String>, id: &str| {
        print(format!("  {}{id}", cells.iter().map(|cell| format!("{cell:9}")).collect::<String>()));
    };
    print_row((0..report.devices.len()).map(|column| format!("[{column}]")).collect(), "case");
    for ((_, id), statuses) in &rows {
        print_row(
            statuses
                .iter()
                .map(|status| status.map_or("-".to_owned(), |status| status.to_string()))
                .collect(),
            id,
        );
    }
    if rows.len() < total {
        print_row(
            vec![Status::Pass.to_string(); report.devices.len()],
            &format!("{} other cases", total - rows.len()),
        );
    }
}

/// For a sweep with no device. It goes to standard error, so that a list of ids stays one.
pub fn note_device_dependence(files: &[std::path::PathBuf]) {
    for file in files {
        print_error(format!(
            "note: the cases of {} depend on the device; here `driver` is \"\" and a subgroup has 32 lanes",
            file.display()
        ));
    }
}

pub fn print_snapshots(tally: &SnapshotTally) {
    let stale = tally
        .stale
        .iter()
        .flat_map(|(path, names)| names.iter().map(|name| format!("{}: {name}", path.display())));
    print_list("snapshot entries with no case (--prune removes them)", stale);
    if tally.stored > 0 {
        print(format!("snapshots stored: {}", tally.stored));
    }
    if tally.pending > 0 {
        print(format!("snapshots to review: {} (`gtest review` or `cargo insta review`)", tally.pending));
    }
}

pub fn handle_orphans(orphans: &[Location], prune: bool) -> Result<(), Diagnostic> {
    let mut title = "snapshots with no .gtest file (--prune removes them)";
    if prune {
        orphans.iter().try_for_each(Location::remove)?;
        title = "removed snapshots with no .gtest file";
    }
    print_list(title, orphans.iter().map(|orphan| orphan.stored.display().to_string()));
    Ok(())
}

fn print_list(title: &str, mut items: impl Iterator<Item = String>) {
    let shown: Vec<String> = items.by_ref().take(LONGEST_LIST).collect();
    if !shown.is_empty() {
        print(format!("{title}:\n  {}", shown.join("\n  ")));
    }
    if let more @ 1.. = items.count() {
        print(format!("  and {more} more"));
    }
}
