//! The order in which groups are taken, so that any number of them from the start is a fair sample.

/// The instructions that the audit of one dispatch may run before it leaves the other groups out. An
/// instruction counts once for each wave, or for each 32 invocations.
pub const BUDGET: u64 = 1 << 21;

/// Neighbours are taken together, since most races are between them.
const NEIGHBOURS: usize = 2;

/// A dispatch is cut into at most this many runs of neighbours.
const MOST_RUNS: usize = 4096;

/// Each group once: the first, the last, and then the others in steps that spread them evenly.
pub fn sample_order(groups: usize) -> impl Iterator<Item = usize> {
    let length = NEIGHBOURS.max(groups.div_ceil(MOST_RUNS));
    let runs = groups.div_ceil(length);
    let inner = runs.saturating_sub(2);
    // A step near the golden section leaves no large gap at any time, and one with no common factor meets every run.
    let step = (inner * 618 / 1000..).find(|&step| greatest_common_divisor(step, inner) == 1).unwrap_or(1);
    let ends = [0, runs.saturating_sub(1)].into_iter().take(runs);
    let order = ends.chain((1..=inner).map(move |count| 1 + count * step % inner));
    order.flat_map(move |run| {
        let (own, is_last) = (run * length..groups.min((run + 1) * length), run > 0 && run + 1 == runs);
        // The very last group is the one that runs over an edge.
        own.clone().map(move |group| if is_last { own.start + own.end - 1 - group } else { group })
    })
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
