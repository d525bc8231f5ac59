//! Checks what back ends take for granted about lowered blocks.
//!
//! - An argument is a constant or an earlier node that has one value.
//! - A node has as many arguments as its operation takes, and a `Set` has lost its share.
//! - A `Result` picks from the latest call or access, which has such a result.
//! - A block has no `Input` and no `Device` node, and a routine only arithmetic. A loop's body may also call
//!   and access memory.
//! - A shift's count is below 32, an index below its count, and an access has 1 to 8 bytes.
//! - `next` is the same in every lane, and names only blocks that are among the successors.

use super::{AccessKind, Binary, Block, Builder, Node, Op, Position, Routine, Value, Variable};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("block {block}, node {node}: {flaw}")]
pub struct Malformed {
    pub block: usize,
    /// One past the last stands for the block's end.
    pub node: usize,
    pub flaw: Flaw,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("an argument is not an earlier node with one value")]
    Argument,
    #[error("the number of arguments is wrong")]
    ArgumentCount,
    #[error("the latest call or access has no such result")]
    Result,
    #[error("the operation does not belong here")]
    Misplaced,
    #[error("a count, an index or a size can be out of range")]
    Range,
    #[error("lanes can go different ways")]
    Divergent,
    #[error("it leads to a block that is not a successor, or does not exist")]
    Successor,
}

/// `is_uniform` tells the variables that are the same in every lane.
pub fn verify(blocks: &[Block], is_uniform: impl Fn(Variable) -> bool) -> Result<(), Malformed> {
    for (index, block) in blocks.iter().enumerate() {
        let malformed = |node, flaw| Malformed { block: index, node, flaw };
        // Building the block again works out what is known of each value.
        let (b, mut values) = (Builder::default(), Vec::new());
        for (position, node) in block.nodes.iter().enumerate() {
            check_shape(node, &block.nodes[..position], false).map_err(|flaw| malformed(position, flaw))?;
            let arguments: Vec<Value> = node.arguments.iter().map(|value| value.renamed(&values)).collect();
            if !is_in_range(&b, &node.op, &arguments) {
                return Err(malformed(position, Flaw::Range));
            }
            values.push(match node.op {
                Op::Get(variable) => b.get(variable, is_uniform(variable)),
                Op::GetIndexed { first, .. } => b.get(first, is_uniform(first)),
                _ => b.push(node.op.clone(), &arguments),
            });
        }
        check_end(block, blocks.len(), |next| b.facts(next.renamed(&values)).uniform)
            .map_err(|flaw| malformed(block.nodes.len(), flaw))?;
    }
    Ok(())
}

fn result_count(op: &Op) -> Option<usize> {
    match op {
        Op::Call(routine) => Some(routine.results.len()),
        Op::Repeat(repeat) => Some(repeat.body.results.len()),
        Op::Memory(_) => Some(2),
        _ => None,
    }
}

fn has_one_value(value: Value, earlier: &[Node]) -> bool {
    let has_one = |node: &Node| result_count(&node.op).is_none() && !node.op.has_effect();
    value.node().is_none_or(|index| earlier.get(index).is_some_and(has_one))
}

fn check_shape(node: &Node, earlier: &[Node], in_routine: bool) -> Result<(), Flaw> {
    let count = match &node.op {
        Op::Unary(_) => 1,
        Op::Binary(_) => 2,
        Op::Select => 3,
        Op::Input(_) if in_routine => 0,
        Op::Input(_) | Op::Device(_) => return Err(Flaw::Misplaced),
        _ if in_routine => return Err(Flaw::Misplaced),
        Op::Lane | Op::Get(_) => 0,
        Op::Result(_) | Op::Ballot { .. } | Op::Set(_) | Op::GetIndexed { .. } => 1,
        Op::SetIndexed { .. } => 2,
        Op::Exchange(_) => 3,
        Op::Call(routine) => check_routine(routine)?,
        Op::Repeat(repeat) => check_body(&repeat.body)?,
        Op::Memory(access) => match &access.kind {
            AccessKind::Load | AccessKind::CoherentLoad => 3,
            AccessKind::Store => 5,
            AccessKind::Atomic(routine) => 1 + check_routine(routine)?,
        },
    };
    if node.arguments.len() != count {
        return Err(Flaw::ArgumentCount);
    }
    let Op::Result(index) = node.op else {
        return node
            .arguments
            .iter()
            .all(|&value| has_one_value(value, earlier))
            .then_some(())
            .ok_or(Flaw::Argument);
    };
    let latest = earlier.iter().rposition(|node| result_count(&node.op).is_some());
    let picked = latest.filter(|_| latest == node.arguments[0].node());
    picked
        .and_then(|latest| result_count(&earlier[latest].op))
        .filter(|&count| index < count)
        .map(drop)
        .ok_or(Flaw::Result)
}

/// Gives the number of its inputs.
fn check_routine(routine: &Routine) -> Result<usize, Flaw> {
    for (position, node) in routine.nodes.iter().enumerate() {
        check_shape(node, &routine.nodes[..position], true)?;
    }
    Ok(routine.input_count)
}

/// Gives the number of its inputs, which is that of its loop's arguments.
fn check_body(body: &Routine) -> Result<usize, Flaw> {
    for (position, node) in body.nodes.iter().enumerate() {
        let is_as_in_block = matches!(node.op, Op::Call(_) | Op::Result(_) | Op::Memory(_));
        check_shape(node, &body.nodes[..position], !is_as_in_block)?;
    }
    Ok(body.input_count)
}

fn is_in_range(b: &Builder, op: &Op, arguments: &[Value]) -> bool {
    let is_below = |value: Value, limit: u32| b.facts(value).possible_ones < limit;
    match *op {
        Op::Binary(Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightSigned) => {
            is_below(arguments[1], 32)
        }
        Op::GetIndexed { count, .. } | Op::SetIndexed { count, .. } => {
            let is_guarded = |select: Node| {
                select.op == Op::Select
                    && select.arguments
                        == [b.ult(select.arguments[1], count).into(), select.arguments[1], Value::ZERO]
            };
            is_below(arguments[0], count) || b.definition(arguments[0]).is_some_and(is_guarded)
        }
        Op::Memory(ref access) => (1..=8).contains(&access.bytes),
        _ => true,
    }
}

fn check_end(block: &Block, block_count: usize, is_uniform: impl Fn(Value) -> bool) -> Result<(), Flaw> {
    if !has_one_value(block.next, &block.nodes) {
        return Err(Flaw::Argument);
    } else if !is_uniform(block.next) {
        return Err(Flaw::Divergent);
    }
    let mut choices = vec![block.next];
    while let Some(choice) = choices.pop() {
        match choice {
            Value::Node(index) => choices.extend(
                Some(&block.nodes[index as usize])
                    .filter(|node| node.op == Op::Select)
                    .map_or(&[][..], |select| &select.arguments[1..]),
            ),
            Value::Constant(word)
                if Position::from_word(word)
                    .block()
                    .is_some_and(|next| !block.successors.contains(&next)) =>
            {
                return Err(Flaw::Successor);
            }
            Value::Constant(_) => {}
        }
    }
    block.successors.iter().all(|&next| (next as usize) < block_count).then_some(()).ok_or(Flaw::Successor)
}
