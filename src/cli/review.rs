//! `gtest review`: what `cargo insta review` does, for people with no Rust toolchain.
//!
//! Nothing is decided without an answer: the end of the input leaves the rest pending.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};

use super::UNUSABLE;
use super::console::{paint, print, print_error, print_styled};
use crate::base::diag::Diagnostic;
use crate::sweep::{self, snapshot};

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
    let mut decisions = Vec::new();
    for (position, location) in pending.iter().enumerate() {
        let title = format!("[{}/{}] {}", position + 1, pending.len(), location.stored.display());
        match review(location, &title, &mut for_the_rest) {
            Ok(decision) => decisions.push(decision),
            Err(error) => print_error(error),
        }
    }
    let count = |wanted| decisions.iter().filter(|decision| **decision == wanted).count();
    let (accepted, rejected) = (count(Decision::Accept), count(Decision::Reject));
    match pending.len() {
        0 => print("no snapshots to review"),
        all => print(format!("{accepted} accepted, {rejected} rejected, {} left", all - accepted - rejected)),
    }
    Ok(if decisions.len() == pending.len() { ExitCode::SUCCESS } else { ExitCode::from(UNUSABLE) })
}

fn review(
    location: &snapshot::Location,
    title: &str,
    for_the_rest: &mut Option<Decision>,
) -> Result<Decision, Diagnostic> {
    let decision = match *for_the_rest {
        Some(Decision::Accept) => {
            location.accept_pending(None)?;
            return Ok(Decision::Accept);
        }
        Some(decision) => decision,
        None => {
            let change = location.pending_change()?;
            print_styled(&paint(Style::new().bold(), title));
            print_diff(&change);
            let decision = ask(for_the_rest);
            if decision == Decision::Accept {
                location.accept_pending(Some(&change))?;
            }
            decision
        }
    };
    if decision == Decision::Reject {
        location.reject_pending()?;
    }
    Ok(decision)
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
