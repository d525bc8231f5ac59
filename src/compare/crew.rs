//! Runs the next programs on several machines at once, each with a thread of its own.
//!
//! The search then takes the results in the order of the programs, so what it finds does not depend on
//! the number of machines.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;
use std::time::Duration;

use super::trial::Trial;
use super::{Comparison, compare};
use crate::backend::Backend;

/// A machine gets up to this many programs at a time, and may compile them together.
pub const HAND: usize = 16;

/// Opens one more machine of the same kind, if it can.
pub type Opener<'a> = &'a (dyn Fn() -> Option<Box<dyn Backend>> + Sync);

/// The ways to a machine's thread and back.
type Member = (Sender<Vec<Trial>>, Receiver<Vec<Comparison>>);

/// The machines besides the search's own.
pub struct Crew {
    members: Vec<Member>,
    timeout: Duration,
}

impl Crew {
    pub fn new<'a>(scope: &'a Scope<'a, '_>, count: usize, open: Opener<'a>, timeout: Duration) -> Crew {
        let member = |_| {
            let ((hand_out, hands), (report, reports)) = (channel::<Vec<Trial>>(), channel());
            scope.spawn(move || {
                let mut machine = None;
                for hand in hands {
                    let Some(machine) = machine.get_or_insert_with(open) else { return };
                    report.send(play(&mut **machine, &hand, timeout)).ok();
                }
            });
            (hand_out, reports)
        };
        Crew { members: (0..count).map(member).collect(), timeout }
    }

    /// A result for each program, except those that the search has to run itself.
    pub fn run(&self, own: &mut dyn Backend, trials: &[Trial]) -> Vec<Option<Comparison>> {
        let hands = Vec::from_iter(trials.chunks(trials.len().div_ceil(1 + self.members.len())));
        for ((hand_out, _), hand) in self.members.iter().zip(&hands[1..]) {
            hand_out.send(hand.to_vec()).ok();
        }
        let others = self.members.iter().map(|(_, reports)| reports.recv().unwrap_or_default());
        let reports = [play(own, hands[0], self.timeout)].into_iter().chain(others);
        let padded = |(hand, report): (&&[Trial], Vec<Comparison>)| {
            report.into_iter().map(Some).chain(std::iter::repeat_with(|| None)).take(hand.len())
        };
        hands.iter().zip(reports).flat_map(padded).collect()
    }
}

/// It ends at the first difference. The later programs may have the same fault, and each hang for it.
fn play(machine: &mut dyn Backend, hand: &[Trial], timeout: Duration) -> Vec<Comparison> {
    let work = Vec::from_iter(hand.iter().filter_map(|trial| trial.work().ok()));
    machine.prepare(&Vec::from_iter(&work));
    let mut report = Vec::new();
    for trial in hand {
        let Ok(comparison) = compare(machine, trial, timeout) else { break };
        report.push(comparison);
        if matches!(report.last(), Some(Comparison::Differs(_))) {
            break;
        }
    }
    report
}
