//! What a runner's sweep says about each opcode.
//!
//! A case has several opcodes and one status. A pass speaks for all of them, and a failure or a refusal
//! is laid on the likeliest. Invariant: every failed case leaves at least one of its opcodes wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{CaseResult, KNOWN_FAILURE};
use crate::amd::isa::Generation;
use crate::backend::runner::UNSUPPORTED;
use crate::check::Status;

#[derive(Debug, Serialize, Deserialize)]
pub struct Scorecard {
    pub device: String,
    /// By encoding, and then `all`.
    pub families: Vec<Family>,
    /// Those with a verdict, in the table's order.
    pub opcodes: Vec<Opcode>,
}

/// Counts of opcodes.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Family {
    pub name: String,
    pub right: usize,
    pub wrong: usize,
    pub unsupported: usize,
    pub untested: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Opcode {
    pub mnemonic: String,
    pub family: String,
    pub verdict: Verdict,
    /// The cases that it passed in, and those that it is blamed for.
    pub passed: usize,
    pub failed: usize,
    pub refused: usize,
    /// The id of a case that decided the verdict.
    pub example: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Right,
    Wrong,
    Unsupported,
}

/// Cases by mnemonic.
type Evidence<'a> = BTreeMap<&'a str, Vec<&'a CaseResult>>;

impl Scorecard {
    pub fn new(device: String, cases: &[CaseResult]) -> Scorecard {
        let cases_with = |verdict| {
            cases
                .iter()
                .filter(|case| case.device == device && verdict_of(case) == Some(verdict))
                .collect::<Vec<_>>()
        };
        let passed = by_opcode(&cases_with(Verdict::Right), |case| opcodes(case).collect());
        let failed = blame(&cases_with(Verdict::Wrong), &passed);
        let refused = blame(&cases_with(Verdict::Unsupported), &passed);

        let mut families: IndexMap<&str, Family> = IndexMap::new();
        let mut all = Family { name: "all".into(), ..Family::default() };
        let mut opcodes = Vec::new();
        for op in Generation::Rdna2.opcodes().iter().filter(|op| op.refusal().is_none()) {
            let (mnemonic, family) = (op.mnemonic, op.encoding.name());
            let ranked =
                [(Verdict::Wrong, &failed), (Verdict::Right, &passed), (Verdict::Unsupported, &refused)];
            let decided =
                ranked.into_iter().find_map(|(verdict, cases)| Some((verdict, cases.get(mnemonic)?[0])));
            let own =
                families.entry(family).or_insert_with(|| Family { name: family.into(), ..Family::default() });
            [own, &mut all].into_iter().for_each(|counts| counts.add(decided.map(|(verdict, _)| verdict)));
            opcodes.extend(decided.map(|(verdict, example)| Opcode {
                mnemonic: mnemonic.into(),
                family: family.into(),
                verdict,
                passed: count(&passed, mnemonic),
                failed: count(&failed, mnemonic),
                refused: count(&refused, mnemonic),
                example: example.id.clone(),
            }));
        }
        Scorecard { device, families: families.into_values().chain([all]).collect(), opcodes }
    }
}

impl Family {
    fn add(&mut self, verdict: Option<Verdict>) {
        *match verdict {
            Some(Verdict::Right) => &mut self.right,
            Some(Verdict::Wrong) => &mut self.wrong,
            Some(Verdict::Unsupported) => &mut self.unsupported,
            None => &mut self.untested,
        } += 1;
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Family { right, wrong, unsupported, untested, .. } = self;
        write!(f, "{right} right, {wrong} wrong, {unsupported} unsupported, {untested} untested")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A case that fails by its own `xfail`, or that is skipped for a reason of its own, tells nothing.
fn verdict_of(case: &CaseResult) -> Option<Verdict> {
    match case.status {
        Status::Pass => Some(Verdict::Right),
        Status::Skip => case.message.starts_with(UNSUPPORTED).then_some(Verdict::Unsupported),
        Status::Xfail => case.message.starts_with(KNOWN_FAILURE).then_some(Verdict::Wrong),
        Status::Xpass => None,
        Status::Fail | Status::Error | Status::Crash | Status::Timeout => Some(Verdict::Wrong),
    }
}

/// A case goes to the opcodes that it is plainly about. Any other goes to those of its opcodes that are
/// blamed already, or else to those that pass least often.
fn blame<'a>(cases: &[&'a CaseResult], passed: &Evidence) -> Evidence<'a> {
    let present = by_opcode(cases, |case| opcodes(case).collect());
    let plain = by_opcode(cases, subjects);
    let suspicion = |mnemonic: &str| {
        let (bad, good) = (count(&present, mnemonic) as u64, count(passed, mnemonic) as u64);
        if plain.contains_key(mnemonic) { u64::MAX } else { (bad << 32) / (bad + good) }
    };
    by_opcode(cases, |case| match subjects(case) {
        subjects if !subjects.is_empty() => subjects,
        _ => {
            let most = opcodes(case).map(suspicion).max();
            opcodes(case).filter(|mnemonic| Some(suspicion(mnemonic)) == most).collect()
        }
    })
}

/// Its opcodes that the runner's refusal names, or else its id, or else its only one.
fn subjects(case: &CaseResult) -> Vec<&str> {
    let named_in = |text: &str| {
        let words: BTreeSet<&str> =
            text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
        opcodes(case).filter(|mnemonic| words.contains(mnemonic)).collect::<Vec<_>>()
    };
    let refusal = if case.status == Status::Skip { case.message.as_str() } else { "" };
    let only = opcodes(case).filter(|_| case.opcodes.len() == 1).collect();
    [named_in(refusal), named_in(&case.id), only]
        .into_iter()
        .find(|found| !found.is_empty())
        .unwrap_or_default()
}

fn opcodes(case: &CaseResult) -> impl Iterator<Item = &str> {
    case.opcodes.iter().map(String::as_str)
}

fn by_opcode<'a>(cases: &[&'a CaseResult], chosen: impl Fn(&'a CaseResult) -> Vec<&'a str>) -> Evidence<'a> {
    let mut evidence = Evidence::new();
    for &case in cases {
        chosen(case).into_iter().for_each(|mnemonic| evidence.entry(mnemonic).or_default().push(case));
    }
    evidence
}

fn count(evidence: &Evidence, mnemonic: &str) -> usize {
    evidence.get(mnemonic).map_or(0, Vec::len)
}
