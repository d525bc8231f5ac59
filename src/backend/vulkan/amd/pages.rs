//! Cuts a large shader into several, each with a copy of the services that it calls.
//!
//! A driver's time to compile grows faster than the shader, and a page that no wave reaches is never
//! compiled. All pages share the state buffer. A wave whose next block is on another page stops, and
//! the host dispatches that one.

use std::collections::HashSet;
use std::ops::Range;

use crate::ir::Block;
use crate::spirv::emit::Shader;

/// About how many nodes a page has, besides its services.
const PAGE_NODES: usize = 6000;

/// `whole` ends with its services: first the blocks `in_loops`, which call others, and then the rest.
pub fn cut(whole: Shader, in_loops: Range<usize>) -> Vec<Shader> {
    let ranges = ranges(&whole, in_loops.start);
    if ranges.len() <= 1 {
        return vec![whole];
    }
    let page = |range: Range<usize>| {
        let called_by = |callers: &[usize], services: Range<usize>| -> Vec<usize> {
            let called: HashSet<u32> =
                callers.iter().filter_map(|&index| whole.blocks[index].1.next.constant()).collect();
            services.filter(|&index| called.contains(&whole.blocks[index].0)).collect()
        };
        let mut kept: Vec<usize> = range.collect();
        if !called_by(&kept, in_loops.clone()).is_empty() {
            kept.extend(in_loops.clone());
        }
        kept.extend(called_by(&kept, in_loops.end..whole.blocks.len()));
        let moved = |span: &Range<usize>| {
            Some(kept.binary_search(&span.start).ok()?..kept.binary_search(&(span.end - 1)).ok()? + 1)
        };
        let blocks = kept.iter().map(|&index| whole.blocks[index].clone()).collect();
        Shader { blocks, loops: whole.loops.iter().filter_map(moved).collect(), repeats: true, ..whole }
    };
    ranges.into_iter().map(page).collect()
}

/// A loop that has no calls stays in one piece, unless it is larger than a page by itself.
fn ranges(whole: &Shader, end: usize) -> Vec<Range<usize>> {
    let size =
        |blocks: &[(u32, Block)]| blocks.iter().map(|(_, block)| block.nodes.len() + 10).sum::<usize>();
    let total = size(&whole.blocks[..end]);
    let target = total / (total / PAGE_NODES).max(1);
    let small_loops = whole.loops.iter().filter(|&span| size(&whole.blocks[span.clone()]) <= PAGE_NODES);
    let inside_loops: HashSet<usize> = small_loops.flat_map(|span| span.start + 1..span.end).collect();
    let (mut ranges, mut first, mut nodes) = (Vec::new(), 0, 0);
    for next in 1..=end {
        nodes += size(&whole.blocks[next - 1..next]);
        if next == end || (nodes >= target && !inside_loops.contains(&next)) {
            ranges.push(first..next);
            (first, nodes) = (next, 0);
        }
    }
    ranges
}
