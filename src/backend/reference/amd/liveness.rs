//! Which variables may still be read. Most carries, masks and `scc` values never are, and need no steps.

use crate::ir::{Block, Op, Position, Value, Variable};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Variables([u64; 8]);

impl Variables {
    pub const ALL: Variables = Variables([u64::MAX; 8]);

    #[inline(always)]
    pub fn contains(&self, variable: Variable) -> bool {
        self.0[variable.0 as usize / 64] >> (variable.0 % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn set(&mut self, variable: Variable, is_in: bool) {
        let (word, bit) = (&mut self.0[variable.0 as usize / 64], variable.0 % 64);
        *word = *word & !(1 << bit) | u64::from(is_in) << bit;
    }

    #[inline(always)]
    pub fn meets(&self, other: &Variables) -> bool {
        self.0.iter().zip(other.0).fold(0, |any, (own, other)| any | own & other) != 0
    }

    #[inline(always)]
    pub fn remove_all(&mut self, other: &Variables) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own &= !other);
    }

    pub fn add_all(&mut self, other: &Variables) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }

    pub fn iter(self) -> impl Iterator<Item = Variable> {
        let of_word =
            |(index, word)| crate::audit::lanes_in(word).map(move |bit| Variable((64 * index + bit) as u32));
        self.0.into_iter().enumerate().flat_map(of_word)
    }

    pub fn read_by(block: &Block) -> Variables {
        let reads = block.nodes.iter().filter(|node| !matches!(node.op, Op::Set(_)));
        reads.flat_map(|node| node.op.variables()).collect()
    }

    /// Which of a block's writes matter, if these variables do after it. An indexed read may see any.
    pub fn of_writes_in(&self, block: &Block) -> Variables {
        let is_indexed = block.nodes.iter().any(|node| matches!(node.op, Op::GetIndexed { .. }));
        if is_indexed { Variables::ALL } else { *self }
    }

    /// Those that matter before a block, if these do after it.
    ///
    /// A write to some lanes reads the others. That read counts only if the write does, or else a temporary
    /// in a divergent loop would keep itself alive from round to round.
    fn before(&self, block: &Block) -> Variables {
        let (writes, mut live) = (self.of_writes_in(block), *self);
        live.remove_all(&Variables::written_by(block));
        let mut is_needed = vec![false; block.nodes.len()];
        block.next.node().into_iter().for_each(|index| is_needed[index] = true);
        for (index, node) in block.nodes.iter().enumerate().rev() {
            let matters = match node.op {
                Op::Set(variable) => writes.contains(variable),
                _ => is_needed[index] || node.op.has_effect(),
            };
            if matters {
                node.arguments
                    .iter()
                    .filter_map(|value| value.node())
                    .for_each(|index| is_needed[index] = true);
            }
            if matters && !matches!(node.op, Op::Set(_)) {
                node.op.variables().for_each(|variable| live.set(variable, true));
            }
        }
        live
    }

    /// Those that it is certain to replace.
    pub fn written_by(block: &Block) -> Variables {
        let writes = block.nodes.iter().filter(|node| matches!(node.op, Op::Set(_)));
        writes.flat_map(|node| node.op.variables()).collect()
    }
}

impl FromIterator<Variable> for Variables {
    fn from_iter<I: IntoIterator<Item = Variable>>(variables: I) -> Variables {
        let mut all = Variables::default();
        variables.into_iter().for_each(|variable| all.set(variable, true));
        all
    }
}

/// For each block, the variables that matter after it. Those of `at_end` are read when a wave has ended.
pub fn live_after(blocks: &[Block], at_end: Variables) -> Vec<Variables> {
    let ended = Value::from(Position::Ended);
    let may_end = |block: &Block| {
        block.next == ended
            || block.nodes.iter().any(|node| node.op == Op::Select && node.arguments.contains(&ended))
    };
    let mut after: Vec<Variables> =
        blocks.iter().map(|block| if may_end(block) { at_end } else { Variables::default() }).collect();
    let mut before: Vec<Variables> =
        after.iter().zip(blocks).map(|(live, block)| live.before(block)).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, block) in blocks.iter().enumerate().rev() {
            let mut live = after[index];
            block.successors.iter().for_each(|&next| live.add_all(&before[next as usize]));
            if live != after[index] {
                (after[index], before[index], changed) = (live, live.before(block), true);
            }
        }
    }
    after
}
