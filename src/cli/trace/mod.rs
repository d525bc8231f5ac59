//! `gtest trace`: runs one case on the CPU, and prints each instruction with what it wrote.

mod steps;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;

use steps::Steps;

use super::console;
use super::one_case::OneCase;
use crate::amd::Program;
use crate::amd::launch::Launch;
use crate::backend::Backend;
use crate::backend::reference::trace::trace;
use crate::backend::reference::{Altered, Reference};
use crate::base::diag::Diagnostic;
use crate::case::{Case, Environment};
use crate::check;
use crate::exec::Stop;
use crate::work::Finished;

/// Run one rdna2 case on the CPU, and print what each instruction writes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest trace cases/add.gtest                        Trace every lane of the file's one case
  gtest trace 'cases/add.gtest::wraps[k=3]' --lane 5  Trace one lane of one case")]
pub struct Args {
    #[command(flatten)]
    case: OneCase,
    /// Show only this lane's values, and only its wave's instructions
    #[arg(long, value_name = "N")]
    lane: Option<usize>,
}

/// The status is that of the case.
pub fn run(Args { case, lane }: Args) -> Result<ExitCode, Diagnostic> {
    let (case, deadline) = case.build(Environment::of(Reference.capabilities()))?;
    if let Some(other) = case.dispatches().find(|dispatch| dispatch.work.amd().is_none()) {
        return Err(other
            .shader
            .header
            .error("only `rdna2` shaders can be traced")
            .with_help("`gtest show` prints this one's SPIR-V"));
    }
    let lanes = case.dispatches().map(|dispatch| dispatch.grid.lanes()).max().unwrap_or(0);
    if let Some(lane) = lane.filter(|&lane| lane >= lanes) {
        return Err(Diagnostic::new(format!(
            "there is no lane {lane}: the case has {lanes} lanes, counted from 0"
        )));
    }
    let mut tracer = Tracer { case: &case, lane, dispatches: 0 };
    let mut backend = Altered(|program: &Arc<Program>, launch: &Launch| tracer.run(program, launch));
    let outcome = check::run(&case, &mut backend, deadline);
    console::print(format!("{}\n{}", outcome.status, outcome.message).trim_end());
    Ok(if outcome.status.is_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

struct Tracer<'a> {
    case: &'a Case,
    lane: Option<usize>,
    /// How many of the case's dispatches have run.
    dispatches: usize,
}

impl Tracer<'_> {
    fn run(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop> {
        let dispatch =
            self.case.dispatches().nth(self.dispatches).expect("each dispatch runs once, in order");
        self.dispatches += 1;
        let waves = match self.lane.map(|lane| launch.grid.locate(lane).0) {
            Some(wave) => wave..wave + 1,
            None => 0..launch.grid.waves(),
        };
        // A reader that has gone, such as `head`, ends the run.
        let mut output = BufWriter::new(io::stdout().lock());
        let mut print = |text: String| {
            output
                .write_all(console::plain(&text).as_bytes())
                .map_err(|error| Stop::Error(format!("cannot print the trace: {error}")))
        };
        let header = &dispatch.shader.header;
        print(format!(
            "dispatch {}: the shader at {}:{}\n",
            self.dispatches,
            header.source.path.display(),
            header.line_column().0
        ))?;
        let mut steps = Steps::new(self.case, &dispatch.shader, self.lane);
        let finished = trace(program, launch, waves, |step| print(steps.text(step)));
        print("\n".into())?;
        console::note_output(output.flush());
        finished
    }
}
