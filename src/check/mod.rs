//! Runs a built case and judges its results.

mod audit;
mod blame;
mod dump;
mod execute;
mod exercised;
mod explain;
mod file_memory;
mod hazard;
mod judge;
mod loop_limit;
mod outcome;
mod record;
mod replay;
mod state;
mod store;
mod strays;
mod submission;
mod taint;
mod unordered;
mod unset;
mod unset_mask;
mod untouched;
mod verdict;

use std::path::Path;
use std::time::Instant;

use crate::amd::isa::Precision;
use crate::backend::Backend;
use crate::base::diag::Diagnostic;
use crate::case::{Case, Dispatch, Step};
use crate::exec::{MistakeIn, Stop};
pub use audit::{AuditExtent, AuditGap};
use audit::{Auditor, Objection};
pub use dump::dump_folder;
pub use exercised::{Cause, Exercised, generation_name};
use file_memory::FileMemory;
pub use hazard::{HazardLine, ShownHazard};
use judge::Compared;
pub use outcome::{Difference, Entry, LaneMap, Mismatch, Outcome, Record, Status};
use state::State;
pub use verdict::{ExpectedBy, Listed, Reason, RunFacts, Stored, Verdict, verdict};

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
        submitter: submission::Submitter::new(case),
        auditor: Auditor::new(case),
        replays: replay::Replays::new(case, deadline),
        notes: Vec::new(),
        compared: if case.checks_finish { Compared::Formula } else { Compared::Nothing },
    };
    let mut outcome = match run.steps() {
        Ok(()) => {
            let (entry, open) = run.records.into_entry(case);
            let tolerated_records = if has_tolerated_snapshots(case) { open } else { Vec::new() };
            Outcome {
                entry: Some(entry),
                tolerated_records,
                ..Outcome::new(Reason::Held, run.notes.join("\n\n"))
            }
        }
        Err(ended) => ended.into_outcome(case, Instant::now() >= deadline),
    };
    let account = run.backend.take_runner_account();
    let facts = RunFacts {
        ending: if account.refused { Reason::Refused } else { outcome.facts.ending },
        xfail: case.xfail.is_some(),
        needs_snapshot: case.has_snapshot_check(),
        only_snapshots: run.compared == Compared::Snapshot,
        ..outcome.facts
    };
    outcome = Outcome {
        audit_gap: run.auditor.gap(),
        xfail: case.xfail.clone(),
        exercised: Exercised::by(case, &account),
        ..outcome
    }
    .with(facts);
    match (&case.xfail, outcome.status) {
        (Some(reason), Status::Xfail) => outcome.message = format!("{reason}\n{}", outcome.message),
        (Some(reason), Status::Xpass) => {
            let error = case.span.error(format!("every check holds, but the case says `xfail \"{reason}\"`"));
            outcome.message = error.with_help("remove the `xfail`").render("xpass");
        }
        _ => {}
    }
    outcome
}

/// Passes a case that the back end would run.
pub fn admit(case: &Case, backend: &dyn Backend) -> Outcome {
    turn_away(case, backend)
        .map_or_else(|ended| ended.into_outcome(case, false), |()| Outcome::new(Reason::Held, ""))
}

/// Comes before the case's buffers are filled.
fn turn_away(case: &Case, backend: &dyn Backend) -> Result<(), Ended> {
    if let Some(reason) = &case.skip {
        return Err(ended(Reason::SkipStatement, reason));
    }
    for dispatch in case.dispatches() {
        backend.admit(&dispatch.work).map_err(|stop| stopped(stop, dispatch))?;
    }
    match backend.capabilities().lacking(&case.requirements).as_slice() {
        [] => Ok(()),
        lacking => Err(ended(Reason::Unsupported, format!("the device lacks {}", lacking.join(", ")))),
    }
}

/// Whether it has an approximate instruction, and a formula for the whole of each `snapshot`.
fn has_tolerated_snapshots(case: &Case) -> bool {
    let mut instructions = case.amd_runs().flat_map(|run| &run.program.instructions);
    instructions.any(|located| located.instruction.op.facts.precision == Precision::Approximate)
        && case.dispatches().all(Dispatch::snapshots_have_formulas)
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

impl Ended {
    fn into_outcome(self, case: &Case, is_late: bool) -> Outcome {
        match self {
            Ended::Error(error) if is_late => {
                Outcome::new(Reason::Timeout, error.at(&case.span).render("timeout"))
            }
            Ended::Error(error) => Outcome::new(Reason::Error, error.at(&case.span).to_string()),
            Ended::With(outcome) => *outcome,
        }
    }
}

fn ended(reason: Reason, message: impl Into<String>) -> Ended {
    Ended::With(Box::new(Outcome::new(reason, message)))
}

struct Run<'a> {
    case: &'a Case,
    dump: Option<&'a Path>,
    backend: &'a mut dyn Backend,
    deadline: Instant,
    state: State,
    records: record::Records,
    submitter: submission::Submitter<'a>,
    auditor: Auditor<'a>,
    replays: replay::Replays<'a>,
    notes: Vec<String>,
    compared: Compared,
}

impl Run<'_> {
    fn steps(&mut self) -> Result<(), Ended> {
        self.dump.map(|folder| dump::clear(folder, self.case)).transpose()?;
        turn_away(self.case, self.backend)?;
        for (number, step) in self.case.steps.iter().enumerate() {
            crate::formula::eval::in_time(self.deadline)?;
            if let Step::Store(store) = step {
                self.check_inputs(number, store)?;
            }
            match step {
                Step::Dispatch(dispatch) if !dispatch.is_queued => self.dispatch(number, dispatch)?,
                _ => prepare(step, self.case, &mut self.state, &mut self.submitter, self.deadline)?,
            }
        }
        if self.compared == Compared::Nothing { Err(self.case.compares_nothing().into()) } else { Ok(()) }
    }

    fn dispatch(&mut self, step: usize, dispatch: &Dispatch) -> Result<(), Ended> {
        self.auditor.taint = taint::Taint::before(&self.state, self.case);
        let results = execute::dispatch(self.case, dispatch, &self.state, self.deadline, |input| match self
            .auditor
            .audit(&self.submitter.submission(dispatch, input), input, self.backend)?
        {
            Some(finished) => {
                self.submitter.clear_queue();
                Ok(finished)
            }
            None => Ok(self.submitter.run(self.backend, dispatch, input)?),
        });
        let mut after = results.map_err(|objection| match objection {
            Objection::Stop(Stop::Fault { offset: Some(offset), message }) => {
                let placed = self.case.at_instruction(dispatch, offset, &message, self.deadline);
                ended(Reason::Fault, placed.render("fault"))
            }
            Objection::Stop(stop) => stopped(stop, dispatch),
            Objection::Hazard(hazard) => hazardous(*hazard),
        })?;
        after.inherit_unset(&mut self.state);
        let taint = std::mem::take(&mut self.auditor.taint);
        let hazard = taint.settle(self.case, dispatch, &self.state, &mut after, self.deadline)?;
        let judge = judge::Judge::new(self.case, dispatch, &self.state, &after, self.deadline);
        let mut judgement = judge.run(&mut self.records)?;
        self.replays.judge(self.backend, step, &judge, &mut judgement.failures)?;
        if let Some(hazard) = hazard {
            return Err(hazardous(hazard));
        }
        if self.notes.is_empty() {
            self.notes.extend(judgement.notes.iter().map(|note| note.render("note")));
        }
        let is_last = || self.case.dispatches().next_back().is_some_and(|last| std::ptr::eq(last, dispatch));
        if let Some(folder) = self.dump.filter(|_| !judgement.failures.is_empty() || is_last()) {
            dump::write(folder, self.case, &after)?;
        }
        self.compared = self.compared.max(judgement.compared);
        if !judgement.failures.is_empty() {
            let mut texts = blame::texts(&judge, &judgement.failures, self.backend.capabilities());
            if dispatch.work.module().is_some_and(|run| run.module.has_loop)
                && self.backend.capabilities().driver == "llvmpipe"
                && self.auditor.gap().is_some()
            {
                texts.push(LOOP_CUT.into());
            }
            let mismatches = judgement.failures.into_iter().map(|failure| failure.mismatch).collect();
            return Err(Ended::With(Box::new(Outcome {
                mismatches,
                ..Outcome::new(Reason::Mismatch, texts.join("\n\n"))
            })));
        }
        after.open = judgement.open;
        self.state.continue_from(after);
        Ok(())
    }
}

/// Takes a step that runs nothing on the device.
fn prepare<'a>(
    step: &'a Step,
    case: &Case,
    state: &mut State,
    submitter: &mut submission::Submitter<'a>,
    deadline: Instant,
) -> Result<(), Diagnostic> {
    match step {
        Step::Allocate { memory, bytes, fill } => match FileMemory::symbol_bytes(case, *memory, state) {
            Some(variable) => state.put(*memory, variable),
            None => state.allocate(*memory, *bytes as usize, *fill)?,
        },
        Step::ResetRegisters { grid, dimensions } => state.reset_registers(*grid, *dimensions),
        Step::Store(store) => {
            store::run(store, state, case, deadline)?;
            submitter.note_store(store, state);
        }
        Step::Dispatch(queued) => submitter.queue(queued, state),
    }
    Ok(())
}

fn hazardous(hazard: hazard::LocatedHazard) -> Ended {
    let outcome = Outcome::new(Reason::Hazard, hazard.text());
    Ended::With(Box::new(Outcome { hazard: Some(hazard.shown()), ..outcome }))
}

fn stopped(stop: Stop, dispatch: &Dispatch) -> Ended {
    let at_shader = |heading: &str, message: String| dispatch.shader.header.error(message).render(heading);
    match stop {
        Stop::Unsupported(reason) => ended(Reason::Unsupported, reason),
        Stop::Error(message) => ended(Reason::Error, at_shader("error", message)),
        Stop::Mistake(MistakeIn::Shader, error) => dispatch.shader.locate(*error).into(),
        Stop::Mistake(MistakeIn::Push, error) => {
            let span = dispatch.push.as_ref().unwrap_or(&dispatch.shader.header);
            span.error(error.message).with_suggestion(error.help).into()
        }
        Stop::Crash(message) => ended(Reason::Crash, at_shader("crash", message)),
        Stop::Timeout => {
            ended(Reason::Timeout, at_shader("timeout", "the shader had not ended when time ran out".into()))
        }
        Stop::Fault { message, .. } => ended(Reason::Fault, at_shader("fault", message)),
    }
}
