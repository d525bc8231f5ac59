//! Finds the few opcodes or causes that explain many bad cases, where bad is failed or refused.
//!
//! A case has several opcodes and one status. If `ds_read_b32` is wrong, the cases of forty other LDS
//! opcodes fail too, because they read their results with it. Blaming each case's own opcode would convict
//! all forty, and blaming what the failures have in common would convict `s_waitcnt`. So:
//!
//! 1. An opcode that is good in some case, and in all the cases that are about it, is established. It is
//!    no suspect.
//! 2. Of the other opcodes, we take the set that explains the bad cases at the least [`surprise`].
//!
//! A bad case with no suspect stays unexplained.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::Cause;

/// Minus the logarithm of the chance that any one opcode is wrong, taken as 1 in 1,000.
const SURPRISE_OF_A_FAULT: f64 = 6.9;
/// More suspects than this that no case tells apart are no explanation.
const MOST_ALIKE: usize = 2;
/// A cause is a suspect once bad cases about this many opcodes have it.
const FEWEST_OPCODES_OF_A_CAUSE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspect<'a> {
    Opcode(&'a str),
    Cause(Cause),
}

pub struct BadCase<'a> {
    /// All that could have made it bad.
    pub holds: BTreeSet<Suspect<'a>>,
    /// The opcodes that it is about.
    pub subjects: Vec<&'a str>,
}

/// How many good cases hold each.
pub type GoodCases<'a> = BTreeMap<Suspect<'a>, usize>;

/// Suspects that no case tells apart, and the bad cases that are laid on them.
struct Conviction<'a> {
    suspects: Vec<Suspect<'a>>,
    good: usize,
    cases: Vec<usize>,
}

/// For each bad case, what explains it.
pub fn explain<'a>(bad: &[BadCase<'a>], good: &GoodCases<'a>) -> Vec<Vec<Suspect<'a>>> {
    let mut convictions = cover(bad, good);
    dissolve_needless(&mut convictions, bad);
    let mut explanations = vec![Vec::new(); bad.len()];
    for Conviction { suspects, cases, .. } in convictions {
        let is_clear = suspects.len() <= MOST_ALIKE;
        cases.into_iter().filter(|_| is_clear).for_each(|case| explanations[case].clone_from(&suspects));
    }
    explanations
}

/// Minus the logarithm of the chance that an opcode is wrong, and spoils just these `bad` of the cases that
/// hold it. A fault may show in any share of them. One that spoils all its cases is the least surprising.
fn surprise(bad: usize, good: usize) -> f64 {
    let log_factorial = |n: usize| libm::lgamma(n as f64 + 1.0);
    SURPRISE_OF_A_FAULT + log_factorial(bad + good + 1) - log_factorial(bad) - log_factorial(good)
}

/// The suspects that are not established, with the bad cases that hold them.
fn suspects<'a>(bad: &[BadCase<'a>], good: &GoodCases<'a>) -> BTreeMap<Suspect<'a>, Vec<usize>> {
    let mut held: BTreeMap<Suspect, Vec<usize>> = BTreeMap::new();
    for (index, case) in bad.iter().enumerate() {
        case.holds.iter().for_each(|&suspect| held.entry(suspect).or_default().push(index));
    }
    held.retain(|suspect, cases| {
        let good = good.get(suspect).copied().unwrap_or(0);
        let subjects: BTreeSet<&str> = cases.iter().flat_map(|&case| &bad[case].subjects).copied().collect();
        match suspect {
            Suspect::Opcode(mnemonic) => good == 0 || subjects.contains(mnemonic),
            Suspect::Cause(_) => cases.len() > good && subjects.len() >= FEWEST_OPCODES_OF_A_CAUSE,
        }
    });
    held
}

/// Convicts, again and again, the suspect with the least surprise for each case that it newly explains.
fn cover<'a>(bad: &[BadCase<'a>], good: &GoodCases<'a>) -> Vec<Conviction<'a>> {
    let mut open = suspects(bad, good);
    let good = |suspect: &Suspect<'a>| good.get(suspect).copied().unwrap_or(0);
    let mut convictions = Vec::new();
    loop {
        // Between equals, an opcode that the cases are about comes first.
        let rank = |(suspect, cases): (&Suspect<'a>, &Vec<usize>)| {
            let is_about =
                |case: &usize| matches!(suspect, Suspect::Opcode(own) if bad[*case].subjects.contains(own));
            (surprise(cases.len(), good(suspect)) / cases.len() as f64, !cases.iter().any(is_about))
        };
        let ranked: Vec<_> = open.iter().map(|own| (rank(own), own)).collect();
        let least = ranked.iter().min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let Some(&(best, (first, cases))) = least else { return convictions };
        let alike = ranked.iter().filter(|(rank, (_, own))| *rank == best && *own == cases);
        let suspects = alike.map(|(_, (suspect, _))| **suspect).collect();
        let conviction = Conviction { suspects, good: good(first), cases: cases.clone() };
        open.retain(|_, cases| {
            cases.retain(|case| conviction.cases.binary_search(case).is_err());
            !cases.is_empty()
        });
        convictions.push(conviction);
    }
}

/// An opcode whose every case fails is convicted early, even if a more basic one is convicted later and
/// explains those cases too. This hands them over where that is less surprising.
fn dissolve_needless(convictions: &mut [Conviction], bad: &[BadCase]) {
    let mut order: Vec<usize> = (0..convictions.len()).collect();
    order.sort_by_key(|&own| convictions[own].cases.len());
    for own in order {
        let heir_of = |case: &usize| {
            let others =
                (0..convictions.len()).filter(|&other| other != own && !convictions[other].cases.is_empty());
            let held = others
                .filter(|&other| convictions[other].suspects.iter().all(|it| bad[*case].holds.contains(it)));
            held.max_by_key(|&other| convictions[other].cases.len())
        };
        let Some(heirs) = convictions[own].cases.iter().map(heir_of).collect::<Option<Vec<usize>>>() else {
            continue;
        };
        let added = BTreeSet::from_iter(&heirs).into_iter().map(|&heir| {
            let Conviction { cases, good, .. } = &convictions[heir];
            let more = heirs.iter().filter(|&&other| other == heir).count();
            surprise(cases.len() + more, *good) - surprise(cases.len(), *good)
        });
        if added.sum::<f64>() < surprise(heirs.len(), convictions[own].good) {
            let cases = std::mem::take(&mut convictions[own].cases);
            cases.into_iter().zip(heirs).for_each(|(case, heir)| convictions[heir].cases.push(case));
        }
    }
}

impl std::fmt::Display for Suspect<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Suspect::Opcode(mnemonic) => f.pad(mnemonic),
            Suspect::Cause(cause) => cause.fmt(f),
        }
    }
}
