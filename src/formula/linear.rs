//! Offsets as sums of multiples, which shows the loads that read neighbouring elements.

use std::collections::BTreeMap;

use super::{Domain, Graph, Kind, Op, Term, Ty};
use crate::base::diag::Span;

/// A value that is `start + position * stride` over a whole domain.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub start: usize,
    pub stride: usize,
}

/// A constant plus multiples of nodes.
#[derive(Default)]
struct Linear {
    constant: i128,
    factors: BTreeMap<usize, i128>,
    /// The range checks that were looked through.
    checks: Vec<Term>,
}

impl Graph {
    /// The offset as a run, if it rises evenly with the position.
    pub fn run(&self, offset: Term, domain: &Domain) -> Option<Run> {
        let Linear { constant, factors, .. } = self.linear(&[(offset, 1)], false)?;
        let mut by_axis = BTreeMap::new();
        // Even a node that cancels out may have a fault, or put the offset inside a reduction.
        for (node, factor) in factors {
            let Kind::Axis(axis) = self.nodes[node].kind else { return None };
            by_axis.insert(axis, factor);
        }
        let mut stride = None;
        for (axis, distance) in domain.strides().filter(|(axis, _)| axis.extent > 1) {
            let factor = *by_axis.get(&axis.id).filter(|&&factor| factor != 0)?;
            if stride.get_or_insert(factor).checked_mul(distance.into()) != Some(factor) {
                return None;
            }
        }
        Some(Run { start: constant.try_into().ok()?, stride: stride?.try_into().ok()? })
    }

    /// `end - start`, if it is the same everywhere.
    pub fn distance(&self, start: Term, end: Term) -> Option<i128> {
        let sum = self.linear(&[(end, 1), (start, -1)], false)?;
        sum.factors.values().all(|&factor| factor == 0).then_some(sum.constant)
    }

    /// The operands of a load inside a reduction: its offset as `fixed + moving`, where only `moving`
    /// changes with the innermost counter, and then the range checks of its indices.
    ///
    /// `m[y + a][x + b]`, summed over `b`, becomes `(y * row + a * row + x * 4) + b * 4`. The
    /// evaluator then finds the neighbouring elements once, and copies them at each step.
    pub(super) fn split_offset(&mut self, offset: Term, span: &Span) -> Option<Vec<Term>> {
        const LARGEST: u128 = 1 << 48;
        let counter = *self.node(offset)?.depends.counters.last()?;
        let Linear { constant, factors, checks } = self.linear(&[(offset, 1)], true)?;
        let is_small = |(&node, &factor): (&usize, &i128)| {
            let (low, high) = self.bounds(Term::of_node(Ty::Int, node));
            [low, high, factor, constant].iter().all(|number| number.unsigned_abs() < LARGEST)
        };
        let moves = |graph: &Graph, node: usize| graph.nodes[node].depends.counters.contains(&counter);
        if !factors.iter().all(is_small) || factors.keys().all(|&node| moves(self, node)) {
            return None;
        }
        let mut sums = [Term::int(constant), Term::int(0)];
        for (node, factor) in factors {
            let sum = &mut sums[usize::from(moves(self, node))];
            let factors = [Term::of_node(Ty::Int, node), Term::int(factor)];
            let product = self.add(Kind::Apply(Op::Mul), Ty::Int, &factors, span);
            *sum = match sum.value() {
                Some(0) => product,
                _ => self.add(Kind::Apply(Op::Add), Ty::Int, &[*sum, product], span),
            };
        }
        Some([vec![self.add(Kind::Apply(Op::Add), Ty::Int, &sums, span)], checks].concat())
    }

    fn linear(&self, terms: &[(Term, i128)], through_checks: bool) -> Option<Linear> {
        const MOST_STEPS: usize = 256;
        let mut sum = Linear::default();
        let mut pending = terms.to_vec();
        for _ in 0..MOST_STEPS {
            let Some((term, factor)) = pending.pop() else { return Some(sum) };
            let Some(index) = term.node() else {
                sum.constant = sum.constant.checked_add(term.value()?.checked_mul(factor)?)?;
                continue;
            };
            match (self.nodes[index].kind, &self.nodes[index].operands[..]) {
                (Kind::Apply(Op::Add), &[a, b]) => pending.extend([(a, factor), (b, factor)]),
                (Kind::Apply(Op::Sub), &[a, b]) => pending.extend([(a, factor), (b, factor.checked_neg()?)]),
                (Kind::Apply(Op::Mul), &[a, scale] | &[scale, a]) if scale.value().is_some() => {
                    pending.push((a, factor.checked_mul(scale.value()?)?));
                }
                (Kind::Apply(Op::Index(_)), &[unchecked]) if through_checks => {
                    sum.checks.insert(0, term);
                    pending.push((unchecked, factor));
                }
                _ => {
                    let total = sum.factors.entry(index).or_insert(0);
                    *total = total.checked_add(factor)?;
                }
            }
        }
        None
    }
}
