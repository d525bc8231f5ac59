//! `gtest lsp`: the language server.

use std::process::ExitCode;

use crate::base::diag::Diagnostic;

/// Serve an editor over the Language Server Protocol, on standard input and output
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest lsp                   The command to give your editor
  gtest lsp --run-compilers   Also run the compilers that gtest.yaml names")]
pub struct Args {
    /// Run the compilers that a suite's gtest.yaml names. Use it only for suites that you trust
    #[arg(long)]
    run_compilers: bool,
    /// Clients pass this; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    crate::lsp::serve(args.run_compilers)
        .map_err(|error| Diagnostic::new(format!("the language server stopped: {error}")))?;
    Ok(ExitCode::SUCCESS)
}
