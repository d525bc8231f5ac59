//! Notices a tolerance so wide that the check would pass had the shader done nothing.

use super::judge::Judge;
use crate::base::diag::Diagnostic;
use crate::case::{Check, Comparison};
use crate::formula::Memory;
use crate::formula::eval::{Inputs, Plan};

/// The dispatch's inputs, also in the place of its results.
struct Untouched<'a>(&'a Judge<'a>);

impl Inputs for Untouched<'_> {
    fn bytes(&self, memory: Memory, _after: bool) -> &[u8] {
        self.0.before.get(memory)
    }
}

pub fn note(judge: &Judge, check: &Check) -> Option<Diagnostic> {
    let mut needs_tolerance = false;
    for comparison in &check.comparisons {
        needs_tolerance |= passes_untouched(judge, check, comparison)?;
    }
    let message = "this tolerance is so wide that the output would have passed as it was before the dispatch";
    let help = "narrow it, or start the output with values that are far from the right ones";
    needs_tolerance.then(|| check.formulas.span.error(message).with_help(help))
}

/// `None` if it would fail. Otherwise whether it takes the tolerance to pass.
fn passes_untouched(judge: &Judge, check: &Check, comparison: &Comparison) -> Option<bool> {
    let (roots, untouched) = ([comparison.holds, comparison.holds_exactly?], Untouched(judge));
    let plan =
        Plan::new(&check.formulas.graph, &comparison.domain, &roots, &untouched, judge.deadline).ok()?;
    let mut is_exact = true;
    // Nearly every check fails at its first element, which spares computing its reference twice.
    for positions in [0..1, 1..comparison.domain.size()] {
        let visited = plan.visit(positions, |chunk| {
            is_exact &= chunk.column(1).count(chunk.len) == chunk.len;
            let holds = chunk.checked(0, None)?.count(chunk.len) == chunk.len;
            if holds { Ok(()) } else { Err(Diagnostic::new("an untouched element fails")) }
        });
        visited.ok()?;
    }
    Some(!is_exact)
}
