//! Straight runs of nodes, and how control passes between them.

use std::collections::BTreeSet;

use super::routine::without_unused;
use super::{Node, Op, Value, Variable};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    pub nodes: Vec<Node>,
    /// A `Position` as a word, the same in every lane.
    pub next: Value,
    /// Every block that `next` can name.
    pub successors: Vec<u32>,
}

/// Where a wave is between two blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// About to run this block.
    At(u32),
    /// To run this block once the other waves of its group have reached a barrier or ended.
    Waiting(u32),
    /// Stopped by a fault of the instruction at this offset.
    Faulted(u32),
    Ended,
}

impl Position {
    const PAYLOAD: u32 = (1 << 30) - 1;

    pub fn word(self) -> u32 {
        match self {
            Position::At(block) => block,
            Position::Waiting(block) => 1 << 30 | block,
            Position::Faulted(site) => 2 << 30 | site,
            Position::Ended => 3 << 30,
        }
    }

    pub fn from_word(word: u32) -> Position {
        match word >> 30 {
            0 => Position::At(word),
            1 => Position::Waiting(word & Position::PAYLOAD),
            2 => Position::Faulted(word & Position::PAYLOAD),
            _ => Position::Ended,
        }
    }

    pub fn block(self) -> Option<u32> {
        match self {
            Position::At(block) | Position::Waiting(block) => Some(block),
            Position::Faulted(_) | Position::Ended => None,
        }
    }
}

impl From<Position> for Value {
    fn from(position: Position) -> Value {
        position.word().into()
    }
}

impl Block {
    /// Keeps the nodes that matter.
    pub fn new(nodes: Vec<Node>, next: Value, successors: Vec<u32>) -> Block {
        let mut roots = [next];
        let nodes = without_unused(nodes, &mut roots);
        Block { nodes, next: roots[0], successors }
    }
}

impl Op {
    /// The variables that the node may read or write.
    pub fn variables(&self) -> impl Iterator<Item = Variable> + use<> {
        match *self {
            Op::Get(variable) | Op::Set(variable) => variable.0..variable.0 + 1,
            Op::GetIndexed { first, count } | Op::SetIndexed { first, count } => first.0..first.0 + count,
            _ => 0..0,
        }
        .map(Variable)
    }
}

/// Leaves each `Set` one argument: the share if no block will read the variable, else the value.
///
/// A comparison writes a mask, with a bit from every lane. To build that number the lanes must exchange
/// their bits, which is slow on a device, and most masks are only ever read back by the host. So each
/// lane may store just its *share* of the number, and whoever reads the variable takes the OR of all lanes.
///
/// If lanes 0 and 2 pass `v_cmp_lt_u32 vcc_lo, ...`, the value is 5 in every lane. The shares are 1 in
/// lane 0, 4 in lane 2, and 0 in the others.
pub fn choose_shares(blocks: Vec<Block>) -> Vec<Block> {
    let mut live_in = vec![BTreeSet::new(); blocks.len()];
    let live_out = |block: &Block, live_in: &[BTreeSet<Variable>]| -> BTreeSet<Variable> {
        block.successors.iter().flat_map(|&next| &live_in[next as usize]).copied().collect()
    };
    let has_shares = blocks.iter().flat_map(|block| &block.nodes).any(has_share);
    let mut changed = has_shares;
    while std::mem::take(&mut changed) {
        for (index, block) in blocks.iter().enumerate().rev() {
            let mut live = live_out(block, &live_in);
            block.nodes.iter().rev().for_each(|node| step_back(&mut live, node));
            changed |= live != live_in[index];
            live_in[index] = live;
        }
    }
    let choose = |mut block: Block| {
        let mut live = live_out(&block, &live_in);
        for node in block.nodes.iter_mut().rev() {
            if has_share(node) {
                let is_live = node.op.variables().any(|variable| live.contains(&variable));
                node.arguments.remove(usize::from(is_live));
            }
            step_back(&mut live, node);
        }
        Block::new(block.nodes, block.next, block.successors)
    };
    if has_shares { blocks.into_iter().map(choose).collect() } else { blocks }
}

fn has_share(node: &Node) -> bool {
    matches!(node.op, Op::Set(_)) && node.arguments.len() == 2
}

fn step_back(live: &mut BTreeSet<Variable>, node: &Node) {
    match node.op {
        Op::Set(variable) => _ = live.remove(&variable),
        Op::Get(_) | Op::GetIndexed { .. } => live.extend(node.op.variables()),
        _ => {}
    }
}
