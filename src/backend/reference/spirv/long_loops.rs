//! For a driver that silently cuts loops short: does a group that outlasts the audit's budget ever end?

use std::sync::atomic::{AtomicU64, Ordering};

use super::AuditReport;
use super::run::{Batch, Ending, Interpreter};
use crate::audit::{self, BUDGET, GroupMemory, Groups, Hazard, Job, Race, Ran, Turn};
use crate::exec::Stop;

fn is_long(ending: &Ending) -> bool {
    ending.instructions > BUDGET / 2
}

/// The audit gives up within a group at twice its budget.
pub fn was_cut(ran: &Ran<Ending>, budget: u64, batches: usize) -> bool {
    ran.extent.instructions > 2 * budget
        && ran.extent.groups < batches
        && !ran.outputs.iter().any(|(_, ending)| is_long(ending))
}

/// Runs until a long group has ended. The report has only its rounds, and what went wrong before that.
pub fn follow(interpreter: &Interpreter, job: &Job) -> AuditReport {
    let followed = Followed { interpreter, loop_rounds: AtomicU64::new(0) };
    // With a budget, however large, groups come in the order of the sample that was cut.
    let ran = audit::run(&followed, &Job { budget: Some(u64::MAX / 4), ..*job });
    let stop = ran.stop.filter(|stop| !matches!(stop, Stop::Unsupported(_)));
    AuditReport {
        hazard: ran.hazard,
        stop,
        loop_rounds: followed.loop_rounds.into_inner(),
        ..AuditReport::default()
    }
}

struct Followed<'a> {
    interpreter: &'a Interpreter<'a>,
    loop_rounds: AtomicU64,
}

impl Groups for Followed<'_> {
    type State = Batch;
    type Output = ();

    fn start(&self, group: usize, used: Option<Batch>) -> Batch {
        self.interpreter.start(group, used)
    }

    fn turn(&self, batch: &mut Batch, memory: &mut GroupMemory) -> Result<Turn, Stop> {
        let turn = self.interpreter.turn(batch, memory)?;
        let Some(ending) = turn.has_ended.then(|| self.interpreter.output(batch)).flatten() else {
            return Ok(turn);
        };
        self.loop_rounds.fetch_max(ending.loop_rounds, Ordering::Relaxed);
        if is_long(&ending) { Err(Stop::Unsupported("a long group has ended".into())) } else { Ok(turn) }
    }

    fn output(&self, _: &mut Batch) -> Option<()> {
        None
    }

    fn describe(&self, race: &Race) -> Hazard {
        self.interpreter.describe(race)
    }
}
