//! Computes arithmetic nodes on the CPU, for all lanes at once.

use super::{Binary, Node, Op, Value};

pub const MAX_LANES: usize = 64;

pub type Lanes = [u32; MAX_LANES];

/// Computes a `Unary`, `Binary` or `Select` node from the values of the nodes before it, for as many
/// lanes as `result` has.
pub fn evaluate_pure(node: &Node, values: &[Lanes], result: &mut [u32]) {
    let argument = |index: usize| read(values, node.arguments[index]);
    match node.op {
        Op::Unary(unary) => result.iter_mut().zip(argument(0)).for_each(|(word, x)| *word = unary.apply(x)),
        Op::Binary(binary) => evaluate_binary(binary, &argument(0), &argument(1), result),
        _ => {
            let (bits, if_set, if_clear) = (argument(0), argument(1), argument(2));
            for (lane, word) in result.iter_mut().enumerate().take(MAX_LANES) {
                *word = if bits[lane] != 0 { if_set[lane] } else { if_clear[lane] };
            }
        }
    }
}

#[inline(always)]
pub fn read(values: &[Lanes], value: Value) -> Lanes {
    match value {
        Value::Constant(word) => [word; MAX_LANES],
        Value::Node(index) => values[index as usize],
    }
}

fn evaluate_binary(binary: Binary, x: &Lanes, y: &Lanes, result: &mut [u32]) {
    // One loop per operation, so that each is vectorised.
    macro_rules! specialised {
        ($($name:ident)*) => {
            match binary {
                $(Binary::$name => for ((word, &x), &y) in result.iter_mut().zip(x).zip(y) {
                    *word = Binary::$name.apply(x, y);
                })*
            }
        };
    }
    specialised!(Add Subtract Multiply MultiplyHigh Divide And Or Xor ShiftLeft ShiftRight ShiftRightSigned
        Equal Less LessSigned);
}
