//! The `gtest` command.
//!
//! A subcommand is a module with an `Args`, whose doc comment is its help, and a
//! `run(Args) -> Result<ExitCode, Diagnostic>`. An error is printed here and gives status 2.

mod asm;
mod check;
mod compare;
mod completions;
mod console;
mod devices;
mod disasm;
mod import;
mod init;
mod lsp;
mod merge;
mod one_case;
mod ops;
mod review;
mod run;
mod runner;
mod scorecard;
mod selection;
mod show;
mod summary;
mod trace;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use crate::base::diag::Diagnostic;

macro_rules! subcommands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($name($module::Args),)*
        }

        fn dispatch(command: Command) -> Result<ExitCode, Diagnostic> {
            match command {
                $(Command::$name(args) => $module::run(args),)*
            }
        }
    };
}

subcommands! {
    Run => run,
    Check => check,
    Trace => trace,
    Show => show,
    Review => review,
    Init => init,
    Import => import,
    Devices => devices,
    Asm => asm,
    Disasm => disasm,
    Ops => ops,
    Merge => merge,
    Compare => compare,
    Runner => runner,
    Lsp => lsp,
    Completions => completions,
}

/// The status for a wrong call, no device, or nothing run.
const UNUSABLE: u8 = 2;

pub fn main() -> ExitCode {
    crate::sweep::serve_if_worker(|| {
        let status = match Cli::try_parse() {
            Ok(cli) => dispatch(cli.command).unwrap_or_else(unusable),
            Err(usage) => {
                console::note_output(usage.print());
                if usage.use_stderr() { ExitCode::from(UNUSABLE) } else { ExitCode::SUCCESS }
            }
        };
        match console::finish_output() {
            Some(error) => unusable(Diagnostic::new(format!("cannot write the output: {error}"))),
            None => status,
        }
    })
}

fn unusable(error: Diagnostic) -> ExitCode {
    console::print_error(error);
    ExitCode::from(UNUSABLE)
}

/// Tests GPU programs: runs .gtest files on Vulkan and checks their results lane by lane
#[derive(Parser)]
#[command(
    name = "gtest",
    version,
    after_help = "\
Examples:
  gtest init my-suite         Make a suite with a passing case
  gtest run                   Run every file under cases/
  gtest run cases/add.gtest   Run one file
  gtest review                Accept or reject changed snapshots
  gtest help run              Show a command's options and examples"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}
