//! Replaces a new node by a simpler value where that is certain to be the same.

use super::{Binary, Bit, Builder, Node, Op, Unary, Value};

/// What is known of a value without running anything.
#[derive(Clone, Copy)]
pub struct Facts {
    /// Every other bit is zero.
    pub possible_ones: u32,
    /// The same in every lane.
    pub uniform: bool,
    pub from_ballot: bool,
}

impl Facts {
    pub fn of(b: &Builder, node: &Node) -> Facts {
        let argument = |index: usize| b.facts(node.arguments[index]);
        let arguments = || (0..node.arguments.len()).map(argument);
        let possible_ones = match node.op {
            Op::Binary(binary) => possible_ones(b, binary, node.arguments[0], node.arguments[1]),
            Op::Unary(Unary::LeadingZeros | Unary::CountOnes) | Op::Lane => 63,
            Op::Select => argument(1).possible_ones | argument(2).possible_ones,
            _ => u32::MAX,
        };
        let uniform = match node.op {
            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Call(_) | Op::Result(_) => {
                arguments().all(|facts| facts.uniform)
            }
            Op::Ballot { .. } => true,
            Op::Exchange(_) => argument(2).uniform,
            _ => false,
        };
        let from_ballot = match node.op {
            Op::Ballot { .. } => true,
            Op::Binary(_) | Op::Select => uniform && arguments().any(|facts| facts.from_ballot),
            _ => false,
        };
        Facts { possible_ones, uniform, from_ballot }
    }
}

fn possible_ones(b: &Builder, binary: Binary, x: Value, y: Value) -> u32 {
    let (left, right) = (b.facts(x).possible_ones, b.facts(y).possible_ones);
    let up_to = |largest: u32| u32::MAX.checked_shr(largest.leading_zeros()).unwrap_or(0);
    match (binary, y.constant()) {
        (Binary::Equal | Binary::Less | Binary::LessSigned, _) => 1,
        (Binary::And, _) => left & right,
        (Binary::Or | Binary::Xor, _) => left | right,
        (Binary::Add, _) => up_to(left.saturating_add(right)),
        // The audit must see that a program's product with 0 used the other factor.
        (Binary::Multiply | Binary::MultiplyHigh, Some(0)) if !b.in_routine => 1,
        (Binary::Multiply, _) => up_to(left.saturating_mul(right)),
        (Binary::MultiplyHigh, _) => up_to(binary.apply(left, right)),
        (Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightSigned, Some(count)) => {
            binary.apply(left, count)
        }
        (Binary::ShiftLeft, None) if left == 0 => 0,
        (Binary::ShiftRight | Binary::Divide, _) => up_to(left),
        _ => u32::MAX,
    }
}

/// The arguments of a commuting operation are sorted, so a constant is second.
pub fn simplify(b: &Builder, node: &Node) -> Option<Value> {
    match (&node.op, node.arguments.as_slice()) {
        (Op::Unary(unary), [Value::Constant(x)]) => Some(unary.apply(*x).into()),
        (Op::Binary(binary), [Value::Constant(x), Value::Constant(y)]) => Some(binary.apply(*x, *y).into()),
        (Op::Binary(binary), [x, Value::Constant(y)]) => with_constant(b, *binary, *x, *y),
        (Op::Binary(binary), [x, y]) if x == y => with_itself(*binary, *x),
        (Op::Select, [bit, if_set, if_clear]) => select(b, *bit, *if_set, *if_clear),
        (Op::Ballot { .. } | Op::Exchange(_), [Value::ZERO] | [_, Value::ZERO, _]) => Some(Value::ZERO),
        _ => None,
    }
}

fn with_constant(b: &Builder, binary: Binary, x: Value, y: u32) -> Option<Value> {
    use Binary::*;
    let ones = b.facts(x).possible_ones;
    match (binary, y) {
        (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, 0) => Some(x),
        (Multiply | Divide, 1) => Some(x),
        (And, _) if ones & !y == 0 => Some(x),
        (Or, _) if ones & !y == 0 => Some(y.into()),
        (Equal, _) if y & !ones != 0 => Some(Value::ZERO),
        (Equal, _) if ones == 1 => Some(b.xor(x, y ^ 1)),
        (Equal, 0) if is_one_bit(b, x) => Some(Value::ZERO),
        (Less, 0) => Some(Value::ZERO),
        (Less, _) if ones < y => Some(1.into()),
        (Add | And | Or | Xor, _) => match b.definition(x)? {
            Node { op: Op::Binary(inner), arguments } if inner == binary => {
                Some(b.binary(binary, arguments[0], binary.apply(arguments[1].constant()?, y)))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Such as a lane's bit of a mask that has all.
fn is_one_bit(b: &Builder, x: Value) -> bool {
    b.definition(x)
        .is_some_and(|node| node.op == Op::Binary(Binary::ShiftLeft) && node.arguments[0] == 1.into())
}

fn with_itself(binary: Binary, x: Value) -> Option<Value> {
    match binary {
        Binary::And | Binary::Or => Some(x),
        Binary::Subtract | Binary::Xor | Binary::Less | Binary::LessSigned => Some(Value::ZERO),
        Binary::Equal => Some(1.into()),
        _ => None,
    }
}

fn select(b: &Builder, bit: Value, if_set: Value, if_clear: Value) -> Option<Value> {
    if let Some(word) = bit.constant() {
        return Some(if word != 0 { if_set } else { if_clear });
    }
    // A register that is written twice under one mask nests two selects on the same bit.
    let decided = |value: Value, arm: usize| match b.definition(value) {
        Some(Node { op: Op::Select, arguments }) if arguments[0] == bit => arguments[arm],
        _ => value,
    };
    let arms = (decided(if_set, 1), decided(if_clear, 2));
    match arms {
        _ if arms.0 == arms.1 => Some(arms.0),
        (Value::Constant(1), Value::ZERO) => Some(bit),
        (Value::ZERO, Value::Constant(1)) => Some(b.xor(bit, 1)),
        _ if arms != (if_set, if_clear) => Some(b.select(Bit(bit), arms.0, arms.1)),
        _ => None,
    }
}
