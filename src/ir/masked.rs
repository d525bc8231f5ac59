//! Lets a node read a value from before it was merged with the lanes that are switched off.
//!
//! Under a mask, `v1 = a + b; v1 = v1 * c` lowers to two selects, each between the new value and the old:
//!
//! ```text
//! %1 = select exec, a + b, old        %2 = select exec, %1 * c, old
//! ```
//!
//! The product counts only where `exec` is set, and there `%1` is `a + b`. With that put in, nothing needs
//! `%1`. So this works out, from the last node back, under which masks each node's result is used.

use super::{Binary, Block, Op, Value};

/// A bit for each of a block's masks. Any past the 64th have none, and keep their selects.
type Masks = u64;

impl Block {
    /// The same block, but for what it computes in lanes whose results are dropped.
    pub fn without_masked_detours(&self) -> Block {
        let own = self.masks();
        // Where a bit is set, so are the masks that it is the AND of.
        let mut implied = own.clone();
        let of = |masks: &[Masks], value: Value| value.node().map_or(0, |index| masks[index]);
        for (index, node) in
            self.nodes.iter().enumerate().filter(|(_, node)| node.op == Op::Binary(Binary::And))
        {
            implied[index] |= of(&implied, node.arguments[0]) | of(&implied, node.arguments[1]);
        }

        let (mut nodes, mut used_under) = (self.nodes.clone(), vec![Masks::MAX; self.nodes.len()]);
        self.next.node().into_iter().for_each(|index| used_under[index] = 0);
        for (index, node) in nodes.iter_mut().enumerate().rev() {
            let (under, given) = (used_under[index], &self.nodes[index].arguments);
            for (position, argument) in node.arguments.iter_mut().enumerate() {
                let masks = match (&node.op, position) {
                    (Op::Select, 1) => under | of(&implied, given[0]),
                    (Op::Memory(_), 1..) => of(&implied, given[0]),
                    // Only one side may lean on the other.
                    (Op::Binary(Binary::And), _)
                        if of(&own, given[position]) == 0 && of(&own, given[1 - position]) != 0 =>
                    {
                        under | of(&implied, given[1 - position])
                    }
                    (Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Call(_) | Op::Result(_), _) => under,
                    _ => 0,
                };
                while let Some(select) = argument.node().map(|index| &self.nodes[index])
                    && select.op == Op::Select
                    && of(&own, select.arguments[0]) & masks != 0
                {
                    *argument = select.arguments[1];
                }
                argument.node().into_iter().for_each(|index| used_under[index] &= masks);
            }
        }
        Block::new(nodes, self.next, self.successors.clone())
    }

    /// For each node, its own bit if a write to a variable selects by it.
    fn masks(&self) -> Vec<Masks> {
        let (mut masks, mut next) = (vec![0; self.nodes.len()], 1);
        let mut is_held = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            match (&node.op, node.arguments.as_slice()) {
                (Op::Get(_), _) => is_held[index] = true,
                (Op::Select, &[Value::Node(bit), _, Value::Node(old)]) if is_held[old as usize] => {
                    is_held[index] = true;
                    if masks[bit as usize] == 0 {
                        (masks[bit as usize], next) = (next, next << 1);
                    }
                }
                _ => {}
            }
        }
        masks
    }
}
