//! `gtest review`: what `cargo insta review` does, for people with no Rust toolchain.
//!
//! Nothing is decided without an answer: the end of the input leaves the rest pending.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};

use super::UNUSABLE;
use super::console::{paint, print, print_error, print_styled};
use crate::base::diag::Diagnostic;
use crate::sweep::snapshot::{self, Location, Present};
use crate::sweep::{self, SuiteFile};

/// Show each changed snapshot, and accept or reject it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest review                           Ask about each snapshot of cases/
  gtest review --accept cases/add.gtest  Accept one file's without asking")]
pub struct Args {
    /// The directories and files whose snapshots to review
    #[arg(value_name = "PATH", default_value = "cases")]
    paths: Vec<PathBuf>,
    /// Accept all without asking
    #[arg(long, conflicts_with = "reject")]
    accept: bool,
    /// Reject all without asking
    #[arg(long)]
    reject: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Accept,
    Reject,
    Skip,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let files = sweep::discover(&args.paths)?;
    if let Some(file) = files.iter().find(|file| file.only.is_some()) {
        let help = format!("name {} without `::`", file.path.display());
        return Err(Diagnostic::new("a file's snapshot is reviewed as a whole").with_help(help));
    }
    let pending = snapshot::find_pending(&args.paths, &files);
    let mut for_the_rest =
        args.accept.then_some(Decision::Accept).or(args.reject.then_some(Decision::Reject));
    let owners: BTreeMap<Location, &SuiteFile> =
        files.iter().map(|file| (Location::of(file), file)).collect();
    let (mut decisions, mut outdated) = (Vec::new(), Vec::new());
    for (position, location) in pending.iter().enumerate() {
        let title = format!("[{}/{}] {}", position + 1, pending.len(), location.stored.display());
        match review(location, owners.get(location).copied(), &title, &mut for_the_rest, &mut outdated) {
            Ok(decision) => decisions.push(decision),
            Err(error) => print_error(error),
        }
    }
    if !outdated.is_empty() {
        let message =
            format!("left out, since their cases have changed after the run:\n{}", outdated.join("\n"));
        print_error(Diagnostic::new(message).with_help("run them again"));
    }
    let count = |wanted| decisions.iter().filter(|decision| **decision == wanted).count();
    let (accepted, rejected) = (count(Decision::Accept), count(Decision::Reject));
    match pending.len() {
        0 => print("no snapshots to review"),
        all => print(format!("{accepted} accepted, {rejected} rejected, {} left", all - accepted - rejected)),
    }
    Ok(if decisions.len() == pending.len() && outdated.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::from(UNUSABLE)
    })
}

/// Adds to `outdated` the entries that were to be accepted and could not be.
fn review(
    location: &Location,
    owner: Option<&SuiteFile>,
    title: &str,
    for_the_rest: &mut Option<Decision>,
    outdated: &mut Vec<String>,
) -> Result<Decision, Diagnostic> {
    let mut seen = None;
    if for_the_rest.is_none() {
        let diff = location.pending_change(&mut Present::of(owner)?)?.diff();
        print_styled(&paint(Style::new().bold(), title));
        print_diff(&diff);
        seen = Some(diff);
    }
    let has_nothing_to_ask = seen.as_deref() == Some("");
    match for_the_rest.or(has_nothing_to_ask.then_some(Decision::Accept)).unwrap_or_else(|| ask(for_the_rest))
    {
        Decision::Accept => {
            let change = location.accept_pending(&mut Present::of(owner)?, seen.as_deref())?;
            outdated
                .extend(change.outdated.iter().map(|name| format!("{}: {name}", location.stored.display())));
            Ok(if change.is_empty() && !change.outdated.is_empty() {
                Decision::Reject
            } else {
                Decision::Accept
            })
        }
        Decision::Reject => location.reject_pending().map(|()| Decision::Reject),
        Decision::Skip => Ok(Decision::Skip),
    }
}

fn print_diff(diff: &str) {
    for line in diff.lines() {
        let style = match line.chars().next() {
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            _ => Style::new(),
        };
        print_styled(&paint(style, line));
    }
}

fn ask(for_the_rest: &mut Option<Decision>) -> Decision {
    loop {
        let mut stdout = io::stdout();
        write!(stdout, "[a]ccept, [r]eject, [s]kip, accept [A]ll, [q]uit, then Enter: ")
            .and_then(|()| stdout.flush())
            .ok();
        let answer = io::stdin().lines().next().and_then(Result::ok);
        if answer.is_none() || !io::stdin().is_terminal() {
            // No Enter was echoed.
            print("");
        }
        match answer.as_deref().map(str::trim) {
            Some("a" | "accept") => return Decision::Accept,
            Some("r" | "reject") => return Decision::Reject,
            Some("s" | "skip") => return Decision::Skip,
            Some("A") => return *for_the_rest.insert(Decision::Accept),
            Some("q" | "quit") | None => return *for_the_rest.insert(Decision::Skip),
            Some(_) => {}
        }
    }
}
