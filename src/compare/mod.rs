//! Runs seeded random programs on a machine and on the CPU reference, and shrinks each difference to a
//! small `.gtest` file.
//!
//! Invariant: a program holds nothing that the instruction set leaves open, so a difference is a fault of
//! one of the two. `generate` says what is left out.

mod accesses;
mod crew;
mod file;
mod generate;
mod images;
mod observe;
mod operands;
mod random;
mod shrink;
mod trial;

use std::collections::BTreeSet;
use std::time::Duration;

use crew::{Crew, HAND, Opener};
use generate::Deck;
use observe::Observation;
use trial::Trial;

use crate::amd::isa::Generation;
use crate::amd::launch::Profile;
use crate::backend::Backend;
use crate::backend::reference::Reference;
use crate::base::diag::Diagnostic;
use crate::exec::Stop;

pub struct SearchOptions {
    pub generation: Generation,
    /// It has one chip of that generation.
    pub profile: Option<Profile>,
    pub seed: u64,
    pub programs: u64,
    /// An opcode is drawn if its mnemonic holds any of these, or if there are none.
    pub filters: Vec<String>,
    /// For each run of a program.
    pub timeout: Duration,
    /// The search ends at this many differences.
    pub limit: usize,
    /// The machine can go on after a crash or a timeout, as a runner can and a device cannot.
    pub restarts: bool,
    /// How many machines run programs at once.
    pub jobs: usize,
}

/// A shrunk difference.
pub struct Finding {
    /// The opcodes that it is laid on. They are left out of later programs.
    pub culprits: Vec<&'static str>,
    pub instructions: usize,
    /// A case that passes on the reference, and not on the machine.
    pub text: String,
}

#[derive(Default)]
pub struct SearchTally {
    pub programs: u64,
    pub differences: usize,
    /// The opcodes that both have run.
    pub compared: BTreeSet<&'static str>,
    /// Those that the machine has turned down in some form.
    pub unsupported: BTreeSet<&'static str>,
    /// The latest reason that it gave.
    pub refusal: Option<String>,
    /// Why the search ended early.
    pub stopped: Option<&'static str>,
}

/// Hears of the search as it goes.
pub trait Listener {
    fn program_done(&mut self);
    fn found(&mut self, finding: Finding) -> Result<(), Diagnostic>;
}

pub fn run(
    machine: &mut dyn Backend,
    open_another: Opener,
    options: &SearchOptions,
    listener: &mut dyn Listener,
) -> Result<SearchTally, Diagnostic> {
    let mut deck = Deck::new(options)?;
    let mut search = Search { machine, options, tally: SearchTally::default(), known_wrong: BTreeSet::new() };
    std::thread::scope(|scope| {
        let crew = Crew::new(scope, options.jobs - 1, open_another, options.timeout);
        while search.tally.programs < options.programs && search.tally.stopped.is_none() {
            let count = (options.programs - search.tally.programs).min((options.jobs * HAND) as u64);
            let trials = Vec::from_iter((0..count).map(|_| search.without_known_wrong(&deck.deal())));
            let results = crew.run(search.machine, &trials);
            for (trial, result) in trials.into_iter().zip(results) {
                if search.tally.stopped.is_none() {
                    search.explore(trial, result, listener)?;
                    search.tally.programs += 1;
                    listener.program_done();
                }
            }
        }
        Ok(search.tally)
    })
}

struct Search<'a> {
    machine: &'a mut dyn Backend,
    options: &'a SearchOptions,
    tally: SearchTally,
    known_wrong: BTreeSet<&'static str>,
}

enum Comparison {
    Same,
    Unsupported(String),
    Differs(Difference),
}

struct Difference {
    trial: Trial,
    expected: Vec<Observation>,
    /// Or why the machine gave no result.
    actual: Result<Vec<Observation>, String>,
    /// The machine crashed or ran out of time.
    broke_down: bool,
}

impl Search<'_> {
    /// Goes on with the rest of a program after a wrong instruction, and with its halves if it is turned down.
    fn explore(
        &mut self,
        whole: Trial,
        mut known: Option<Comparison>,
        listener: &mut dyn Listener,
    ) -> Result<(), Diagnostic> {
        let whole_length = whole.instructions.len();
        let mut waiting = vec![whole];
        while let Some(trial) = waiting.pop().filter(|_| self.tally.stopped.is_none()) {
            let trial = self.without_known_wrong(&trial);
            let length = trial.instructions.len();
            if length == 0 {
                continue;
            }
            match self.compare(&trial, known.take().filter(|_| length == whole_length))? {
                Comparison::Same => self.tally.compared.extend(trial.mnemonics()),
                Comparison::Unsupported(_) if length == 1 => self.tally.unsupported.extend(trial.mnemonics()),
                Comparison::Unsupported(_) => {
                    waiting.extend(
                        [false, true].map(|first| trial.keeping(|index, _| (index < length / 2) == first)),
                    );
                }
                Comparison::Differs(difference) => {
                    listener.found(self.pin_down(difference))?;
                    waiting.push(trial);
                }
            }
        }
        Ok(())
    }

    fn pin_down(&mut self, difference: Difference) -> Finding {
        let (has_result, timeout) = (difference.actual.is_ok(), self.options.timeout);
        let bare = self.difference_in(&difference.trial.doing_nothing());
        let is_general = bare.is_some();
        let smallest = shrink::shrink(bare.unwrap_or(difference), timeout, |trial| {
            self.difference_in(trial).filter(|smaller| smaller.actual.is_ok() == has_result)
        });
        if is_general {
            self.stop("even a program that does nothing differs, so suspect the wrapper's instructions");
        } else if self.tally.differences + 1 >= self.options.limit {
            self.stop("that is the limit of differences");
        }
        let mut culprits: Vec<_> = smallest.trial.mnemonics().into_iter().collect();
        if culprits.iter().any(|mnemonic| !accesses::is_scaffold(mnemonic)) {
            culprits.retain(|mnemonic| !accesses::is_scaffold(mnemonic));
        }
        self.known_wrong.extend(&culprits);
        self.tally.compared.extend(&culprits);
        self.tally.differences += 1;
        let origin = format!("program {} of seed {}", self.tally.programs + 1, self.options.seed);
        Finding {
            culprits,
            instructions: smallest.trial.instructions.len(),
            text: file::write(&smallest, &origin),
        }
    }

    fn stop(&mut self, why: &'static str) {
        self.tally.stopped.get_or_insert(why);
    }

    fn difference_in(&mut self, trial: &Trial) -> Option<Difference> {
        match self.tally.stopped.is_none().then(|| self.compare(trial, None))? {
            Ok(Comparison::Differs(difference)) => Some(difference),
            _ => None,
        }
    }

    fn without_known_wrong(&self, trial: &Trial) -> Trial {
        trial.keeping(|_, instruction| {
            !instruction.operations().any(|own| self.known_wrong.contains(own.op.mnemonic))
        })
    }

    /// Runs the program, unless its result is `known`.
    fn compare(&mut self, trial: &Trial, known: Option<Comparison>) -> Result<Comparison, Diagnostic> {
        let comparison = known.map_or_else(|| compare(self.machine, trial, self.options.timeout), Ok)?;
        match &comparison {
            Comparison::Unsupported(why) => self.tally.refusal = Some(why.clone()),
            Comparison::Differs(Difference { broke_down: true, .. }) if !self.options.restarts => {
                self.stop("the device is lost");
            }
            _ => {}
        }
        Ok(comparison)
    }
}

fn compare(machine: &mut dyn Backend, trial: &Trial, timeout: Duration) -> Result<Comparison, Diagnostic> {
    let reference = trial.run(&mut Reference, timeout).map_err(|stop| {
        Diagnostic::new(format!("the reference gave no result ({}) for:\n{}", describe(stop), trial.text()))
    })?;
    let expected = observe::results(trial, &reference);
    let outcome = trial.run(machine, timeout);
    let broke_down = matches!(outcome, Err(Stop::Crash(_) | Stop::Timeout));
    let actual = match outcome {
        Ok(state) => Ok(observe::results(trial, &state)),
        Err(Stop::Unsupported(why)) => return Ok(Comparison::Unsupported(why)),
        Err(stop) => Err(describe(stop)),
    };
    let agrees =
        |actual: &Vec<Observation>| expected.iter().zip(actual).all(|(a, b)| a.first_difference(b).is_none());
    if actual.as_ref().is_ok_and(agrees) {
        return Ok(Comparison::Same);
    }
    Ok(Comparison::Differs(Difference { trial: trial.clone(), expected, actual, broke_down }))
}

fn describe(stop: Stop) -> String {
    match stop {
        Stop::Timeout => "time ran out".to_owned(),
        Stop::Mistake(_, error) => error.message,
        Stop::Fault { message, .. }
        | Stop::Unsupported(message)
        | Stop::Error(message)
        | Stop::Crash(message) => message,
    }
}
