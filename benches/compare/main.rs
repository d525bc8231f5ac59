//! Times gtest against Amber, a plain loop and itself, and prints a table.
//!
//! It drives both programs through their command lines and uses only the standard library, so the
//! executable also works when copied to another machine. `docs/performance.md` gives the method.

mod measure;
mod rows;
mod steps;
mod workloads;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
usage: cargo bench --bench compare -- [--amber PATH] [--gtest PATH] [--rounds N] [--shrink N] [ROW...]

  --amber PATH   Amber's executable; without it, gtest's side is timed alone
  --gtest PATH   default: the one that cargo built
  --rounds N     runs of each side, in turn; the median counts (default 5)
  --shrink N     divides every size by N, to try the benchmark itself
  ROW            files, dispatch, formulas, steps, memory, scaling (default: all)";

pub struct Options {
    amber: Option<PathBuf>,
    gtest: PathBuf,
    rounds: usize,
    shrink: usize,
    rows: Vec<String>,
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    // `cargo test --all-targets` runs a benchmark with no arguments.
    if arguments.is_empty() || arguments.iter().any(|argument| argument == "--help") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    match parse(arguments).and_then(|options| rows::run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn parse(arguments: Vec<String>) -> Result<Options> {
    let gtest = env!("CARGO_BIN_EXE_gtest").into();
    let mut options = Options { amber: None, gtest, rounds: 5, shrink: 1, rows: Vec::new() };
    let mut arguments = arguments.into_iter().filter(|argument| argument != "--bench");
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or_else(|| format!("{argument} needs a value"));
        let executable =
            |path: String| std::fs::canonicalize(&path).map_err(|error| format!("{path}: {error}"));
        let count = |text: String| {
            text.parse().ok().filter(|&count| count > 0).ok_or(format!("`{text}` is no count"))
        };
        match argument.as_str() {
            "--amber" => options.amber = Some(executable(value()?)?),
            "--gtest" => options.gtest = executable(value()?)?,
            "--rounds" => options.rounds = count(value()?)?,
            "--shrink" => options.shrink = count(value()?)?,
            row if rows::ROWS.iter().any(|(name, _)| *name == row) => options.rows.push(argument),
            _ => return Err(format!("unknown argument `{argument}`\n{USAGE}").into()),
        }
    }
    Ok(options)
}
