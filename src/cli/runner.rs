//! `gtest runner`: the runner protocol, served by our own engine.

use std::io;
use std::process::ExitCode;

use crate::backend::runner;
use crate::base::diag::Diagnostic;
use crate::sweep::SweepTarget;

/// Serve the runner protocol on standard input and output, with gtest's own engine
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest run --runner 'gtest runner'                      What a right runner gives
  gtest run --runner 'tee requests.jsonl | gtest runner' --jobs 1   Keep the requests

docs/runners.md specifies the protocol.")]
pub struct Args {
    /// A part of a device's or driver's name, its index, or `cpu` [default: the best]
    #[arg(short, long, value_name = "NAME|INDEX", env = "GTEST_DEVICE")]
    device: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let (mut backend, label) = SweepTarget::named(args.device.as_deref()).open(false)?;
    let name = format!("gtest on {}", label.name);
    runner::serve(&mut *backend, &name, io::stdin().lock(), io::stdout().lock())
        .map_err(|error| Diagnostic::new(format!("cannot go on serving: {error}")))?;
    Ok(ExitCode::SUCCESS)
}
