//! `gtest completions`: a completion script for a shell.

use std::process::ExitCode;

use clap::CommandFactory;

use super::Cli;
use super::console::print_styled;
use crate::base::diag::Diagnostic;

/// Print a script that completes gtest's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest completions bash > ~/.local/share/bash-completion/completions/gtest
  gtest completions zsh > ~/.zfunc/_gtest
  gtest completions fish > ~/.config/fish/completions/gtest.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<ExitCode, Diagnostic> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "gtest", &mut script);
    print_styled(String::from_utf8_lossy(&script).trim_end());
    Ok(ExitCode::SUCCESS)
}
