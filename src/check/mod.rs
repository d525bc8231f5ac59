//! Runs a built case and judges its results.

mod blame;
mod dump;
mod execute;
mod explain;
mod judge;
mod outcome;
mod record;
mod state;
mod store;
mod strays;
mod unordered;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use crate::backend::Backend;
use crate::base::diag::Diagnostic;
use crate::case::{Case, Dispatch, Step};
use crate::exec::Stop;
pub use dump::dump_folder;
use judge::Compared;
pub use outcome::{Difference, Entry, LaneMap, Mismatch, Outcome, Record, Status};
use state::State;

const LOOP_CUT: &str = "note: the shader has a loop, and some versions of lavapipe (22.3 is one) silently cut a \
                        shader's loops short after 65,535 rounds in all; that may be the cause";

/// The outcome has `xfail` applied. Its entry is for the caller to compare with the stored one.
pub fn run(case: &Case, backend: &mut dyn Backend, deadline: Instant) -> Outcome {
    run_and_dump(case, backend, deadline, None)
}

/// Also writes the results of the last dispatch, or of the one that failed, to the folder.
pub fn run_and_dump(
    case: &Case,
    backend: &mut dyn Backend,
    deadline: Instant,
    dump: Option<&Path>,
) -> Outcome {
    let mut run = Run {
        case,
        dump,
        backend,
        deadline,
        state: State::default(),
        records: record::Records::default(),
        compared: Compared::Nothing,
    };
    let outcome = match run.steps() {
        Ok(()) => Outcome { entry: Some(run.records.into_entry(case)), ..Outcome::new(Status::Pass, "") },
        Err(Ended::Error(error)) if Instant::now() >= deadline => {
            Outcome::new(Status::Timeout, error.at(&case.span).render("timeout"))
        }
        Err(Ended::Error(error)) => Outcome::new(Status::Error, error.at(&case.span).to_string()),
        Err(Ended::With(outcome)) => *outcome,
    };
    let programs = case.amd_runs().flat_map(|run| &run.program.instructions);
    let opcodes: BTreeSet<&str> = programs.map(|located| located.instruction.op.mnemonic).collect();
    Outcome {
        needs_snapshot: case.has_snapshot_check(),
        only_snapshots: run.compared == Compared::Snapshot,
        snapshots_have_formulas: case.dispatches().all(Dispatch::snapshots_have_formulas),
        xfail: case.xfail.clone(),
        opcodes: opcodes.into_iter().map(String::from).collect(),
        ..expecting_failure(outcome, case)
    }
}

fn expecting_failure(outcome: Outcome, case: &Case) -> Outcome {
    match (&case.xfail, outcome.status) {
        // A fault is no failed check, so it stays a failure.
        (Some(reason), Status::Fail) if !outcome.mismatches.is_empty() => {
            Outcome { status: Status::Xfail, message: format!("{reason}\n{}", outcome.message), ..outcome }
        }
        (Some(reason), Status::Pass) => {
            let error = case.span.error(format!("every check holds, but the case says `xfail \"{reason}\"`"));
            Outcome {
                status: Status::Xpass,
                message: error.with_help("remove the `xfail`").render("xpass"),
                ..outcome
            }
        }
        _ => outcome,
    }
}

/// Why a case stopped before its end.
enum Ended {
    Error(Diagnostic),
    With(Box<Outcome>),
}

impl From<Diagnostic> for Ended {
    fn from(error: Diagnostic) -> Ended {
        Ended::Error(error)
    }
}

fn ended(status: Status, message: impl Into<String>) -> Ended {
    Ended::With(Box::new(Outcome::new(status, message)))
}

struct Run<'a> {
    case: &'a Case,
    dump: Option<&'a Path>,
    backend: &'a mut dyn Backend,
    deadline: Instant,
    state: State,
    records: record::Records,
    compared: Compared,
}

impl Run<'_> {
    fn steps(&mut self) -> Result<(), Ended> {
        self.dump.map(|folder| dump::clear(folder, self.case)).transpose()?;
        if let Some(reason) = &self.case.skip {
            return Err(ended(Status::Skip, reason));
        }
        self.admit()?;
        for step in &self.case.steps {
            crate::formula::eval::in_time(self.deadline)?;
            match step {
                Step::Allocate { memory, bytes, fill } => {
                    self.state.allocate(*memory, *bytes as usize, *fill)?
                }
                Step::ResetRegisters { grid, dimensions } => self.state.reset_registers(*grid, *dimensions),
                Step::Store(store) => store::run(store, &mut self.state, self.case, self.deadline)?,
                Step::Dispatch(dispatch) => self.dispatch(dispatch)?,
            }
        }
        if self.compared == Compared::Nothing { Err(self.case.compares_nothing().into()) } else { Ok(()) }
    }

    /// Turns the case away before its buffers are filled.
    fn admit(&self) -> Result<(), Ended> {
        for dispatch in self.case.dispatches() {
            self.backend.admit(&dispatch.work).map_err(|stop| stopped(stop, dispatch))?;
        }
        match self.backend.capabilities().lacking(&self.case.requirements).as_slice() {
            [] => Ok(()),
            lacking => Err(ended(Status::Skip, format!("the device lacks {}", lacking.join(", ")))),
        }
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<(), Ended> {
        let results = execute::dispatch(self.case, dispatch, &self.state, self.deadline, |input| {
            self.backend.run(&dispatch.work, input)
        });
        let mut after = results.map_err(|stop| stopped(stop, dispatch))?;
        self.state.poison_unset_registers(&after);
        let judge = judge::Judge::new(self.case, dispatch, &self.state, &after, self.deadline);
        let judgement = judge.run(&mut self.records)?;
        let is_last = || self.case.dispatches().next_back().is_some_and(|last| std::ptr::eq(last, dispatch));
        if let Some(folder) = self.dump.filter(|_| !judgement.failures.is_empty() || is_last()) {
            dump::write(folder, self.case, &after)?;
        }
        self.compared = self.compared.max(judgement.compared);
        if !judgement.failures.is_empty() {
            let mut texts = blame::texts(&judge, &judgement.failures);
            if dispatch.work.module().is_some_and(|run| run.module.has_loop)
                && self.backend.capabilities().driver == "llvmpipe"
            {
                texts.push(LOOP_CUT.into());
            }
            let mismatches = judgement.failures.into_iter().map(|failure| failure.mismatch).collect();
            return Err(Ended::With(Box::new(Outcome {
                mismatches,
                ..Outcome::new(Status::Fail, texts.join("\n\n"))
            })));
        }
        after.open = judgement.open;
        self.state.continue_from(after);
        Ok(())
    }
}

fn stopped(stop: Stop, dispatch: &Dispatch) -> Ended {
    let at_shader = |heading: &str, message: String| dispatch.shader.header.error(message).render(heading);
    match stop {
        Stop::Unsupported(reason) => ended(Status::Skip, reason),
        Stop::Error(message) => ended(Status::Error, at_shader("error", message)),
        Stop::Crash(message) => ended(Status::Crash, at_shader("crash", message)),
        Stop::Timeout => {
            ended(Status::Timeout, at_shader("timeout", "the shader had not ended when time ran out".into()))
        }
        Stop::Fault { offset, message } => {
            let located = match (dispatch.work.amd(), offset) {
                (Some(run), Some(offset)) => {
                    run.program.index_at(offset).map(|index| &run.program.instructions[index])
                }
                _ => None,
            };
            ended(
                Status::Fail,
                match located {
                    Some(located) => dispatch.shader.locate(located.error(message)).render("fault"),
                    None => at_shader("fault", message),
                },
            )
        }
    }
}
