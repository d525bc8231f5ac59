//! Tells a value that nothing wrote from a right one that happens to look like the poison.
//!
//! No device says which bytes it wrote, and one byte in 256 of a right result is 0xCD. So when a
//! formula uses a value in doubt, the case runs again with another poison. A value that a shader
//! wrote is then the same as before, and one that nothing wrote holds the new poison.

use std::time::Instant;

use super::explain::Failure;
use super::judge::Judge;
use super::state::State;
use super::submission::Submitter;
use super::unset::{self, Moment, StillPoison, UseFinder};
use super::{Ended, Run, execute, prepare, stopped};
use crate::audit::HazardKind;
use crate::backend::Backend;
use crate::base::diag::Diagnostic;
use crate::case::{Case, Step, Store};
use crate::exec::Stop;
use crate::work::Input;

/// Two, since results that come in any order may put any byte anywhere.
const OTHER_POISONS: [u8; 2] = [0x32, 0x97];

/// They start when they are first needed, and go on from where they were, so no step runs more than
/// once in each.
pub struct Replays<'a> {
    case: &'a Case,
    deadline: Instant,
    started: Vec<Replay<'a>>,
}

struct Replay<'a> {
    /// The step that `before` is the state for.
    step: usize,
    before: State,
    /// If that step is a dispatch, and has run.
    after: Option<State>,
    submitter: Submitter<'a>,
    /// With this poison the case faults or has an error, so it shows no value to be written.
    has_failed: bool,
}

impl<'a> Replays<'a> {
    pub fn new(case: &'a Case, deadline: Instant) -> Replays<'a> {
        Replays { case, deadline, started: Vec::new() }
    }

    /// What `find` finds at the step with this number, among the results or else among the inputs.
    fn find_unset<T>(
        &mut self,
        backend: &mut dyn Backend,
        (step, run): (usize, Moment),
        of_results: bool,
        find: impl Fn(&UseFinder) -> Result<Option<T>, Diagnostic>,
    ) -> Result<Option<T>, Ended> {
        let (case, deadline) = (self.case, self.deadline);
        let look = |replays: &[Replay]| {
            let replays = replays.iter().filter(|replay| !replay.has_failed).map(Replay::moment);
            let unset = StillPoison { case, run, replays: &replays.collect::<Vec<_>>(), of_results };
            find(&UseFinder { run, unset: &unset, deadline })
        };
        let mut found = look(&[])?;
        for (number, poison) in OTHER_POISONS.into_iter().enumerate() {
            if found.is_none() {
                break;
            }
            if number == self.started.len() {
                let (before, submitter) = (State::with_poison(poison), Submitter::new(case));
                self.started.push(Replay { step: 0, before, after: None, submitter, has_failed: false });
            }
            self.started[number].reach(case, backend, step, of_results, deadline)?;
            found = look(&self.started[..=number])?;
        }
        Ok(found)
    }
}

impl<'a> Replay<'a> {
    fn moment(&self) -> Moment<'_> {
        Moment { before: &self.before, after: self.after.as_ref().unwrap_or(&self.before) }
    }

    /// Runs up to a step, and for its results that step too.
    fn reach(
        &mut self,
        case: &'a Case,
        backend: &mut dyn Backend,
        step: usize,
        for_results: bool,
        deadline: Instant,
    ) -> Result<(), Ended> {
        while !self.has_failed && (self.step < step || for_results && self.after.is_none()) {
            match (&case.steps[self.step], self.after.take()) {
                (_, Some(after)) => {
                    self.before.continue_from(after);
                    self.step += 1;
                }
                (Step::Dispatch(dispatch), None) if !dispatch.is_queued => {
                    let submit = |input: &Input| self.submitter.run(backend, dispatch, input);
                    match execute::dispatch(case, dispatch, &self.before, deadline, submit) {
                        Ok(mut after) => {
                            after.inherit_unset(&mut self.before);
                            self.after = Some(after);
                        }
                        Err(Stop::Fault { .. }) => self.has_failed = true,
                        Err(stop) => return Err(stopped(stop, dispatch)),
                    }
                }
                (other, None) => {
                    self.has_failed =
                        prepare(other, case, &mut self.before, &mut self.submitter, deadline).is_err();
                    crate::formula::eval::in_time(deadline)?;
                    self.step += 1;
                }
            }
        }
        Ok(())
    }
}

impl Run<'_> {
    /// Refuses an assignment that uses an unset value.
    pub(super) fn check_inputs(&mut self, step: usize, store: &Store) -> Result<(), Ended> {
        let at = (step, Moment { before: &self.state, after: &self.state });
        let found = self.replays.find_unset(self.backend, at, false, |finder| finder.in_store(store))?;
        found.map_or(Ok(()), |used| Err(unset::input_error(self.case, &used).into()))
    }
}

impl Replays<'_> {
    /// Refuses a check that uses an unset input. If the checks hold, fails those that use an unwritten result.
    pub fn judge(
        &mut self,
        backend: &mut dyn Backend,
        step: usize,
        judge: &Judge,
        failures: &mut Vec<Failure>,
    ) -> Result<(), Ended> {
        let (case, at) = (self.case, (step, Moment { before: judge.before, after: judge.after }));
        if !judge.dispatch.sought.contains(HazardKind::Uninitialized) {
            return Ok(());
        }
        let all_hold = failures.is_empty();
        for check in &judge.dispatch.checks {
            let mut find =
                |of_results| self.find_unset(backend, at, of_results, |finder| finder.in_check(check));
            if let Some(used) = find(false)? {
                return Err(unset::input_error(case, &used).into());
            }
            if all_hold && let Some(used) = find(true)? {
                failures.push(unset::unwritten_result(case, check, &used, judge.after));
            }
        }
        Ok(())
    }
}
