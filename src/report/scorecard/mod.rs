//! What a runner's sweep says about each opcode, and about what many opcodes share.
//!
//! Invariant: an opcode is `right` only if it has passed, no case about it has failed, and every failure
//! that holds it is explained by something else.

mod blame;
mod evidence;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use self::blame::Suspect;
use self::evidence::{Evidence, weigh};
use super::CaseResult;
use crate::amd::isa::Generation;
use crate::check::{Cause, generation_name};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scorecard {
    pub device: String,
    /// Of the chips whose opcodes these are.
    pub generation: String,
    /// By encoding, and then `all`.
    pub families: Vec<Family>,
    /// Those with a verdict, in the table's order.
    pub opcodes: Vec<OpcodeScore>,
    /// The mnemonics of the others.
    pub untested: Vec<String>,
    pub causes: Vec<CauseScore>,
    /// The ids of the failures and refusals that are laid on nothing.
    pub unexplained: Vec<String>,
}

/// Counts of opcodes.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Family {
    pub name: String,
    pub right: usize,
    pub wrong: usize,
    pub suspect: usize,
    pub blocked: usize,
    pub unsupported: usize,
    pub untested: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OpcodeScore {
    pub mnemonic: String,
    pub family: String,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CauseScore {
    pub cause: Cause,
    #[serde(flatten)]
    pub score: Score,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Score {
    pub verdict: Grade,
    /// The cases that it passed in, and those that are laid on it.
    pub passed: usize,
    pub failed: usize,
    pub refused: usize,
    /// The id of a case that decided the verdict.
    pub example: String,
    /// What that case is laid on, if the verdict is `blocked`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocked_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Right,
    Wrong,
    /// It is in a failure that nothing explains.
    Suspect,
    /// Its cases also need something that is wrong or unsupported.
    Blocked,
    Unsupported,
}

impl Scorecard {
    /// One for each generation that the device's cases are of.
    pub fn all(device: &str, cases: &[CaseResult]) -> Vec<Scorecard> {
        let of_generation = |generation: Generation| {
            let name = generation_name(generation);
            let is_of_it = |case: &&CaseResult| match &case.exercised.generation {
                Some(own) => *own == name,
                // Reports of the first release name none.
                None => generation == Generation::ALL[0] && !case.exercised.opcodes.is_empty(),
            };
            let cases: Vec<&CaseResult> =
                cases.iter().filter(|case| case.device == device).filter(is_of_it).collect();
            (!cases.is_empty()).then(|| Scorecard::new(device, generation, &cases))
        };
        Generation::ALL.into_iter().filter_map(of_generation).collect()
    }

    fn new(device: &str, generation: Generation, cases: &[&CaseResult]) -> Scorecard {
        let (evidence, unexplained) = weigh(generation, cases);
        let score = |suspect| evidence.get(&suspect).and_then(Evidence::score);
        let mut families: IndexMap<&str, Family> = IndexMap::new();
        let mut all = Family { name: "all".into(), ..Family::default() };
        let (mut opcodes, mut untested) = (Vec::new(), Vec::new());
        for op in generation.opcodes().iter().filter(|op| op.refusal().is_none()) {
            let (family, score) = (op.encoding.name(), score(Suspect::Opcode(op.mnemonic)));
            let own =
                families.entry(family).or_insert_with(|| Family { name: family.into(), ..Family::default() });
            [own, &mut all].into_iter().for_each(|counts| counts.add(score.as_ref().map(|own| own.verdict)));
            untested.extend(score.is_none().then(|| op.mnemonic.to_owned()));
            opcodes.extend(score.map(|score| OpcodeScore {
                mnemonic: op.mnemonic.into(),
                family: family.into(),
                score,
            }));
        }
        let causes: BTreeSet<Cause> = cases.iter().flat_map(|case| &case.exercised.causes).copied().collect();
        let causes = causes
            .into_iter()
            .filter_map(|cause| Some(CauseScore { cause, score: score(Suspect::Cause(cause))? }));
        Scorecard {
            device: device.to_owned(),
            generation: generation_name(generation),
            families: families.into_values().chain([all]).collect(),
            opcodes,
            untested,
            causes: causes.collect(),
            unexplained,
        }
    }
}

impl Family {
    fn add(&mut self, grade: Option<Grade>) {
        *match grade {
            Some(Grade::Right) => &mut self.right,
            Some(Grade::Wrong) => &mut self.wrong,
            Some(Grade::Suspect) => &mut self.suspect,
            Some(Grade::Blocked) => &mut self.blocked,
            Some(Grade::Unsupported) => &mut self.unsupported,
            None => &mut self.untested,
        } += 1;
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Family { right, wrong, suspect, blocked, unsupported, untested, .. } = self;
        write!(f, "{right} right, {wrong} wrong, {suspect} suspect, {blocked} blocked, ")?;
        write!(f, "{unsupported} unsupported, {untested} untested")
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
