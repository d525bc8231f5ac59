//! Sorts a runner's results into what they say of each opcode and cause.

use std::collections::{BTreeMap, BTreeSet};

use super::blame::{self, BadCase, GoodCases, Suspect};
use super::{Grade, Score};
use crate::amd::isa::{Class, Encoding, Generation};
use crate::check::{ExpectedBy, Reason, Status};
use crate::report::CaseResult;

/// A case with more opcodes than this, such as a compiled kernel, is about none of them.
const MOST_OPCODES_OF_A_FOCUSED_CASE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    Passed,
    Failed,
    Refused,
}

/// What the cases say of one opcode or cause.
#[derive(Default)]
pub struct Evidence<'a> {
    passes: Vec<&'a CaseResult>,
    failures: Vec<&'a CaseResult>,
    refusals: Vec<&'a CaseResult>,
    unexplained_failure: Option<&'a CaseResult>,
    /// A bad case that is laid on something else, and that something.
    own_failure_blocked: Option<(&'a CaseResult, Suspect<'a>)>,
    any_blocked: Option<(&'a CaseResult, Suspect<'a>)>,
}

/// Also returns the ids of the bad cases that nothing explains.
pub fn weigh<'a>(
    generation: Generation,
    cases: &[&'a CaseResult],
) -> (BTreeMap<Suspect<'a>, Evidence<'a>>, Vec<String>) {
    let (mut evidence, mut unexplained) = (BTreeMap::<Suspect, Evidence>::new(), Vec::new());
    let ended = |wanted: &'static [Ending]| {
        cases.iter().copied().filter(move |case| ending(case).is_some_and(|own| wanted.contains(&own)))
    };
    for case in ended(&[Ending::Passed]) {
        in_programs(case).for_each(|suspect| evidence.entry(suspect).or_default().passes.push(case));
    }
    let uses = counts(cases.iter().flat_map(|case| in_programs(case)));
    // A program that ran and failed was not turned down.
    for (bad_ending, good_endings) in
        [(&[Ending::Failed], &[Ending::Passed][..]), (&[Ending::Refused], &[Ending::Passed, Ending::Failed])]
    {
        let is_failure = *bad_ending == [Ending::Failed];
        let telling =
            |case| in_wrapper(case).filter(move |own| !(is_failure && only_fills(*own, generation)));
        let held = |case| BTreeSet::from_iter(in_programs(case).chain(telling(case)));
        let good = counts(ended(good_endings).flat_map(held));
        // A wrapper uses an opcode in one way. That works if most good cases have it, or most that have it are good.
        let good_count = ended(good_endings).count();
        let in_bad_wrappers = counts(ended(bad_ending).flat_map(telling));
        let is_doubtful = |own: &Suspect| {
            let good = good.get(own).copied().unwrap_or(0);
            2 * good < good_count && good <= in_bad_wrappers[own]
        };
        let bad: Vec<BadCase> = ended(bad_ending)
            .map(|case| {
                let of_wrapper = telling(case).filter(is_doubtful);
                let bad = describe(case, subjects(case, generation, &uses), of_wrapper, generation, &good);
                if is_failure { bad } else { without_accepted(bad, &good) }
            })
            .collect();
        for ((case, described), culprits) in ended(bad_ending).zip(&bad).zip(blame::explain(&bad, &good)) {
            for &culprit in &culprits {
                let own = evidence.entry(culprit).or_default();
                if is_failure { &mut own.failures } else { &mut own.refusals }.push(case);
            }
            unexplained.extend(culprits.is_empty().then(|| case.id.clone()));
            for suspect in in_programs(case).filter(|suspect| !culprits.contains(suspect)) {
                let own = evidence.entry(suspect).or_default();
                let is_own = matches!(suspect, Suspect::Opcode(name) if described.subjects.contains(&name));
                let blocked = culprits.first().map(|&culprit| (case, culprit));
                own.any_blocked = own.any_blocked.or(blocked);
                own.own_failure_blocked =
                    own.own_failure_blocked.or(blocked.filter(|_| is_failure && is_own));
                own.unexplained_failure =
                    own.unexplained_failure.or((is_failure && blocked.is_none()).then_some(case));
            }
        }
    }
    (evidence, unexplained)
}

fn counts<'a>(suspects: impl Iterator<Item = Suspect<'a>>) -> BTreeMap<Suspect<'a>, usize> {
    let mut counts = BTreeMap::new();
    suspects.for_each(|suspect| *counts.entry(suspect).or_default() += 1);
    counts
}

/// An opcode that the runner never accepts is reason enough for a refusal, and clears those that it does.
fn without_accepted<'a>(mut refused: BadCase<'a>, good: &GoodCases<'a>) -> BadCase<'a> {
    let is_opcode = |own: &Suspect| matches!(own, Suspect::Opcode(_));
    if refused.holds.iter().any(|own| is_opcode(own) && !good.contains_key(own)) {
        refused.holds.retain(|own| !(is_opcode(own) && good.contains_key(own)));
    }
    refused
}

/// A case that fails by its own `xfail` or hazard, or that is skipped for a reason of its own, tells nothing.
fn ending(case: &CaseResult) -> Option<Ending> {
    match (case.reason, case.reason.map_or(case.status, Reason::status)) {
        _ if case.expected_by == Some(ExpectedBy::Xfail) => None,
        (Some(Reason::Refused), _) => Some(Ending::Refused),
        (Some(Reason::SnapshotMissing | Reason::Hazard), _)
        | (_, Status::Skip | Status::Xfail | Status::Xpass) => None,
        (_, Status::Pass) => Some(Ending::Passed),
        (_, Status::Fail | Status::Error | Status::Crash | Status::Timeout) => Some(Ending::Failed),
    }
}

/// The opcodes that a case is about: the one that was refused, or those that its id names, or else those
/// that the sweep uses least. The others are there to set it up and to read its results.
fn subjects<'a>(
    case: &'a CaseResult,
    generation: Generation,
    uses: &BTreeMap<Suspect<'a>, usize>,
) -> Vec<&'a str> {
    if let Some(refused) = &case.exercised.refused_opcode {
        return vec![refused];
    }
    let opcodes = case.exercised.opcodes.iter().map(String::as_str);
    let words: BTreeSet<&str> =
        case.id.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
    let named: Vec<&str> = opcodes.clone().filter(|mnemonic| words.contains(mnemonic)).collect();
    let mut active: Vec<&str> = opcodes.filter(|own| !changes_no_result(own, generation)).collect();
    if !named.is_empty() || active.len() > MOST_OPCODES_OF_A_FOCUSED_CASE {
        return named;
    }
    let fewest = active.iter().map(|own| uses[&Suspect::Opcode(own)]).min().unwrap_or(0);
    active.retain(|own| uses[&Suspect::Opcode(own)] < 2 * fewest);
    active
}

fn describe<'a>(
    case: &'a CaseResult,
    subjects: Vec<&'a str>,
    of_wrapper: impl Iterator<Item = Suspect<'a>>,
    generation: Generation,
    good: &GoodCases<'a>,
) -> BadCase<'a> {
    let may_be_guilty = |suspect: &Suspect| match *suspect {
        Suspect::Opcode(name) if !subjects.contains(&name) => {
            case.exercised.refused_opcode.is_none()
                && !(changes_no_result(name, generation) && good.contains_key(suspect))
        }
        _ => true,
    };
    BadCase { holds: in_programs(case).chain(of_wrapper).filter(may_be_guilty).collect(), subjects }
}

/// A wrapper fills LDS and scratch memory with the poison, which a right program never reads. So a pass says
/// nothing for the store that did it. Counted, such passes would clear a wrong `ds_write_b32`.
fn only_fills(of_wrapper: Suspect, generation: Generation) -> bool {
    let Suspect::Opcode(mnemonic) = of_wrapper else { return false };
    generation.opcode(mnemonic).is_some_and(|op| matches!(op.encoding, Encoding::Ds | Encoding::Scratch))
}

fn changes_no_result(mnemonic: &str, generation: Generation) -> bool {
    generation.opcode(mnemonic).is_some_and(|op| matches!(op.facts.class, Class::Wait(_) | Class::Hint))
}

fn in_programs(case: &CaseResult) -> impl Iterator<Item = Suspect<'_>> {
    let causes = case.exercised.causes.iter().copied().map(Suspect::Cause);
    case.exercised.opcodes.iter().map(|mnemonic| Suspect::Opcode(mnemonic)).chain(causes)
}

fn in_wrapper(case: &CaseResult) -> impl Iterator<Item = Suspect<'_>> {
    case.exercised.wrapper_opcodes.iter().map(|mnemonic| Suspect::Opcode(mnemonic))
}

impl Evidence<'_> {
    /// `None` if it is untested.
    pub fn score(&self) -> Option<Score> {
        let plain = |grade, case: Option<&CaseResult>| case.map(|case| (grade, case.id.clone(), None));
        let blocked = |by: Option<(&CaseResult, Suspect)>| {
            by.map(|(case, culprit)| (Grade::Blocked, case.id.clone(), Some(culprit.to_string())))
        };
        let (verdict, example, blocked_by) = plain(Grade::Wrong, self.failures.first().copied())
            .or_else(|| plain(Grade::Suspect, self.unexplained_failure))
            .or_else(|| blocked(self.own_failure_blocked))
            .or_else(|| plain(Grade::Right, self.passes.first().copied()))
            .or_else(|| plain(Grade::Unsupported, self.refusals.first().copied()))
            .or_else(|| blocked(self.any_blocked))?;
        let (passed, failed, refused) = (self.passes.len(), self.failures.len(), self.refusals.len());
        Some(Score { verdict, passed, failed, refused, example, blocked_by })
    }
}
