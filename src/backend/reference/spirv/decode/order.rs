//! Splits a function into basic blocks, and puts them in the order in which lanes should run them.
//!
//! The interpreter always runs the earliest block at which lanes wait. So lanes that part meet again
//! if each merge block comes after all of its construct, and each loop's exits after all of the loop.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::Op;

use super::Statement;

pub struct BasicBlock<'a> {
    pub label: u32,
    /// Without the label.
    pub code: &'a [Statement<'a>],
    /// The labels that its last instruction names, in order.
    pub successors: Vec<u32>,
    /// Lanes may arrive here at different times, and must wait for each other.
    pub is_meeting_place: bool,
}

/// The blocks that can be reached. `is_wide` tells whether a switch's selector has 64 bits.
pub fn ordered_blocks<'a>(body: &'a [Statement<'a>], is_wide: impl Fn(u32) -> bool) -> Vec<BasicBlock<'a>> {
    let chunks = body.chunk_by(|_, next| next.op != Op::Label).filter(|chunk| chunk[0].op == Op::Label);
    let block = |chunk: &'a [Statement<'a>]| BasicBlock {
        label: chunk[0].operands[0],
        code: &chunk[1..],
        successors: successors(&chunk[chunk.len() - 1], &is_wide),
        is_meeting_place: false,
    };
    let mut blocks: Vec<BasicBlock> = chunks.map(block).collect();
    let index: HashMap<u32, usize> = blocks.iter().zip(0..).map(|(block, at)| (block.label, at)).collect();
    let indices = |labels: &[u32]| labels.iter().map(|label| index[label]).collect::<Vec<usize>>();
    let edges: Vec<Vec<usize>> = blocks.iter().map(|block| indices(&block.successors)).collect();
    let plain = reverse_postorder(&edges);
    let mut predecessors = vec![Vec::new(); blocks.len()];
    plain.iter().for_each(|&from| edges[from].iter().for_each(|&to| predecessors[to].push(from)));
    for (block, predecessors) in blocks.iter_mut().zip(&predecessors) {
        block.is_meeting_place = predecessors.len() > 1;
    }

    // An edge from a header to where its construct ends, taken first, puts that last.
    let mut with_ends = edges.clone();
    let mut position = vec![usize::MAX; blocks.len()];
    plain.iter().enumerate().for_each(|(at, &block)| position[block] = at);
    for &header in &plain {
        let merge =
            blocks[header].code.iter().rfind(|it| matches!(it.op, Op::SelectionMerge | Op::LoopMerge));
        let (ends, is_loop) = match merge {
            Some(merge) if merge.op == Op::SelectionMerge => (indices(&merge.operands[..1]), false),
            Some(merge) => (indices(&[merge.operands[1], merge.operands[0]]), true),
            None => {
                let latches = predecessors[header].iter().filter(|&&from| position[from] >= position[header]);
                (loop_exits(header, latches.copied().collect(), &edges, &predecessors), true)
            }
        };
        if is_loop {
            let exits = if merge.is_some() { &ends[1..] } else { &ends[..] };
            exits.iter().for_each(|&exit| blocks[exit].is_meeting_place = true);
        }
        with_ends[header].extend(ends.into_iter().filter(|&end| position[end] != usize::MAX));
    }
    let mut blocks: Vec<Option<BasicBlock>> = blocks.into_iter().map(Some).collect();
    reverse_postorder(&with_ends).into_iter().filter_map(|at| blocks[at].take()).collect()
}

fn successors(last: &Statement, is_wide: impl Fn(u32) -> bool) -> Vec<u32> {
    match last.op {
        Op::Branch => last.operands[..1].to_vec(),
        Op::BranchConditional => last.operands[1..3].to_vec(),
        Op::Switch => {
            let step = if is_wide(last.operands[0]) { 3 } else { 2 };
            last.operands[1..].iter().step_by(step).copied().collect()
        }
        _ => Vec::new(),
    }
}

/// For a loop that does not state its merge block, as a kernel's need not.
fn loop_exits(header: usize, latches: Vec<usize>, edges: &[Vec<usize>], from: &[Vec<usize>]) -> Vec<usize> {
    if latches.is_empty() {
        return Vec::new();
    }
    let (mut inside, mut waiting) = (HashSet::from([header]), latches);
    while let Some(block) = waiting.pop() {
        if inside.insert(block) {
            waiting.extend(&from[block]);
        }
    }
    // With a second way into the loop, the walk has left it, and there is no better order.
    if inside.contains(&0) {
        return Vec::new();
    }
    let targets = inside.iter().flat_map(|&block| &edges[block]);
    let mut exits: Vec<usize> = targets.filter(|target| !inside.contains(target)).copied().collect();
    exits.sort_unstable();
    exits
}

/// From block 0. A block's last edge is followed first.
fn reverse_postorder(edges: &[Vec<usize>]) -> Vec<usize> {
    let Some(first) = edges.first() else { return Vec::new() };
    let (mut order, mut seen, mut path) = (Vec::new(), vec![false; edges.len()], vec![(0, first.iter())]);
    seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        match rest.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => path.push((next, edges[next].iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
