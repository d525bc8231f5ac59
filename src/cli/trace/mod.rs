//! `gtest trace`: runs one case on the CPU, and prints each instruction with what it wrote.

mod shader;
mod steps;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use shader::ShaderLines;
use steps::Steps;

use super::console;
use super::one_case::OneCase;
use crate::backend::Backend;
use crate::backend::reference::trace::trace;
use crate::backend::reference::{AuditReport, AuditRequest, Reference, spirv};
use crate::base::diag::Diagnostic;
use crate::case::{Case, Environment};
use crate::check;
use crate::exec::{Capabilities, Stop};
use crate::work::{Finished, Input, Work};

/// Run one case on the CPU, and print what each instruction writes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gtest trace cases/add.gtest                        Trace every lane of the file's one case
  gtest trace 'cases/add.gtest::wraps[k=3]' --lane 5  Trace one lane of one case")]
pub struct Args {
    #[command(flatten)]
    case: OneCase,
    /// Show only this lane's values, and only the instructions of its wave or invocation
    #[arg(long, value_name = "N")]
    lane: Option<usize>,
}

/// The status is that of the case.
pub fn run(Args { case, lane }: Args) -> Result<ExitCode, Diagnostic> {
    let (case, deadline) = case.build(Environment::of(Reference.capabilities()))?;
    let lanes = case.dispatches().map(|dispatch| dispatch.grid.lanes()).max().unwrap_or(0);
    if let Some(lane) = lane.filter(|&lane| lane >= lanes) {
        return Err(Diagnostic::new(format!(
            "there is no lane {lane}: the case has {lanes} lanes, counted from 0"
        )));
    }
    let outcome = check::run(&case, &mut Tracer { case: &case, lane, dispatches: 0 }, deadline);
    console::print(format!("{}\n{}", outcome.status, outcome.message).trim_end());
    Ok(if outcome.status.is_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The reference, which prints as it goes.
struct Tracer<'a> {
    case: &'a Case,
    lane: Option<usize>,
    /// How many of the case's dispatches have run.
    dispatches: usize,
}

impl Backend for Tracer<'_> {
    fn capabilities(&self) -> &Capabilities {
        Reference.capabilities()
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        Reference.admit(work)
    }

    fn is_reference(&self) -> bool {
        true
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        self.trace(work, input, None)?.into_finished()
    }

    fn audit(&mut self, work: &Work, input: &Input, request: &AuditRequest) -> AuditReport {
        self.trace(work, input, Some(request)).unwrap_or_else(|stop| Err(stop).into())
    }
}

impl Tracer<'_> {
    /// The error is one of printing.
    fn trace(
        &mut self,
        work: &Work,
        input: &Input,
        request: Option<&AuditRequest>,
    ) -> Result<AuditReport, Stop> {
        let dispatch =
            self.case.dispatches().nth(self.dispatches).expect("each dispatch runs once, in order");
        self.dispatches += 1;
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
        let report = match (work.amd(), work.module()) {
            (Some(run), _) => {
                let waves = match self.lane.map(|lane| input.grid.locate(lane).0) {
                    Some(wave) => wave..wave + 1,
                    None => 0..input.grid.waves(),
                };
                let mut steps = Steps::new(self.case, &dispatch.shader, self.lane);
                trace(&run.program, &run.launch(input), request, waves, |step| print(steps.text(step)))
            }
            (_, Some(run)) => {
                let mut lines = ShaderLines::new(self.case, dispatch, self.lane, input.deadline);
                let finished =
                    spirv::trace::trace(run, input, self.capabilities(), |shown| print(lines.text(shown)));
                // A module's audit is a run of its own, which has nothing to add to a trace that was cut short.
                match request.filter(|_| !matches!(finished, Err(Stop::Error(_) | Stop::Timeout))) {
                    Some(request) => Reference.audit(work, input, request),
                    None => finished.into(),
                }
            }
            _ => Reference.run(work, input).into(),
        };
        print("\n".into())?;
        Ok(report)
    }
}
