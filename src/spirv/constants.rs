//! The integer and composite operations of `OpSpecConstantOp`, on which sizes and array lengths may depend.

use std::rc::Rc;

use rspirv::spirv::Op;

#[derive(Clone, Default)]
pub enum Constant {
    /// It is undefined, or comes from an operation on floats.
    #[default]
    Unknown,
    /// `spec_id` is that of the specialization constant which it is a copy of.
    Scalar {
        value: Value,
        spec_id: Option<u32>,
    },
    Composite(Rc<[Constant]>),
}

impl Constant {
    pub fn scalar(bits: u64, width: u32) -> Constant {
        Constant::Scalar { value: Value::new(bits, width), spec_id: None }
    }

    pub fn value(&self) -> Option<Value> {
        if let Constant::Scalar { value, .. } = *self { Some(value) } else { None }
    }

    pub fn parts(&self) -> &[Constant] {
        if let Constant::Composite(parts) = self { parts } else { &[] }
    }

    /// The result of an `OpSpecConstantOp`, whose scalars have this width. `get` looks up an id.
    pub fn of_operation(op: Op, words: &[u32], width: u32, get: impl Fn(u32) -> Constant) -> Constant {
        match (op, words) {
            (Op::CompositeExtract, [whole, path @ ..]) => {
                path.iter().fold(get(*whole), |it, &at| it.part(at))
            }
            (Op::CompositeInsert, [part, whole, path @ ..]) => get(*whole).with_part(path, &get(*part)),
            (Op::VectorShuffle, [first, second, picks @ ..]) => {
                let both = Constant::Composite([get(*first).parts(), get(*second).parts()].concat().into());
                Constant::Composite(picks.iter().map(|&at| both.part(at)).collect())
            }
            _ => each_component(op, &Vec::from_iter(words.iter().map(|&id| get(id))), width),
        }
    }

    fn part(&self, at: u32) -> Constant {
        self.parts().get(at as usize).cloned().unwrap_or_default()
    }

    fn with_part(&self, path: &[u32], part: &Constant) -> Constant {
        let Some((&index, rest)) = path.split_first() else { return part.clone() };
        let replaced =
            |(at, old): (u32, &Constant)| if at == index { old.with_part(rest, part) } else { old.clone() };
        Constant::Composite((0..).zip(self.parts()).map(replaced).collect())
    }
}

fn each_component(op: Op, operands: &[Constant], width: u32) -> Constant {
    match operands {
        [Constant::Scalar { value, .. }, x, y] if op == Op::Select => {
            if value.bits != 0 { x } else { y }.clone()
        }
        [Constant::Composite(first), ..] => {
            let component =
                |at| each_component(op, &Vec::from_iter(operands.iter().map(|it| it.part(at))), width);
            Constant::Composite((0..first.len() as u32).map(component).collect())
        }
        _ => {
            let values: Option<Vec<Value>> = operands.iter().map(Constant::value).collect();
            let bits = values.and_then(|values| fold(op, &values));
            bits.map_or(Constant::Unknown, |bits| Constant::scalar(bits, width))
        }
    }
}

/// A scalar constant, zero-extended.
#[derive(Clone, Copy)]
pub struct Value {
    pub bits: u64,
    pub width: u32,
}

impl Value {
    pub fn new(bits: u64, width: u32) -> Value {
        let width = width.clamp(1, 64);
        Value { bits: bits & (u64::MAX >> (64 - width)), width }
    }

    fn signed(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }
}

/// `None` for an operation that is not on scalar integers, or has no defined result.
fn fold(op: Op, operands: &[Value]) -> Option<u64> {
    match *operands {
        [x] => unary(op, x),
        [x, y] => arithmetic(op, x, y).or_else(|| comparison(op, x, y).map(u64::from)),
        _ => None,
    }
}

fn unary(op: Op, x: Value) -> Option<u64> {
    Some(match op {
        Op::UConvert => x.bits,
        Op::SConvert => x.signed() as u64,
        Op::SNegate => x.bits.wrapping_neg(),
        Op::Not => !x.bits,
        Op::LogicalNot => u64::from(x.bits == 0),
        _ => return None,
    })
}

fn arithmetic(op: Op, x: Value, y: Value) -> Option<u64> {
    let shift = u32::try_from(y.bits).ok().filter(|&count| count < x.width);
    Some(match op {
        Op::IAdd => x.bits.wrapping_add(y.bits),
        Op::ISub => x.bits.wrapping_sub(y.bits),
        Op::IMul => x.bits.wrapping_mul(y.bits),
        Op::UDiv => x.bits.checked_div(y.bits)?,
        Op::UMod => x.bits.checked_rem(y.bits)?,
        Op::SDiv => x.signed().checked_div(y.signed())? as u64,
        Op::SRem => x.signed().checked_rem(y.signed())? as u64,
        Op::SMod => {
            let divisor = i128::from(y.signed());
            ((i128::from(x.signed()).checked_rem(divisor)? + divisor) % divisor) as u64
        }
        Op::ShiftLeftLogical => x.bits << shift?,
        Op::ShiftRightLogical => x.bits >> shift?,
        Op::ShiftRightArithmetic => (x.signed() >> shift?) as u64,
        Op::BitwiseOr | Op::LogicalOr => x.bits | y.bits,
        Op::BitwiseAnd | Op::LogicalAnd => x.bits & y.bits,
        Op::BitwiseXor => x.bits ^ y.bits,
        _ => return None,
    })
}

fn comparison(op: Op, x: Value, y: Value) -> Option<bool> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual => x.bits == y.bits,
        Op::INotEqual | Op::LogicalNotEqual => x.bits != y.bits,
        Op::ULessThan => x.bits < y.bits,
        Op::ULessThanEqual => x.bits <= y.bits,
        Op::UGreaterThan => x.bits > y.bits,
        Op::UGreaterThanEqual => x.bits >= y.bits,
        Op::SLessThan => x.signed() < y.signed(),
        Op::SLessThanEqual => x.signed() <= y.signed(),
        Op::SGreaterThan => x.signed() > y.signed(),
        Op::SGreaterThanEqual => x.signed() >= y.signed(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fold32(op: Op, x: i32, y: i32) -> Option<i32> {
        fold(op, &[Value::new(x as u64, 32), Value::new(y as u64, 32)]).map(|bits| bits as i32)
    }

    #[test]
    fn signed_operations_read_the_sign_of_the_operands_width() {
        assert_eq!(fold32(Op::SDiv, -7, 2), Some(-3));
        assert_eq!(fold32(Op::SRem, -7, 2), Some(-1));
        assert_eq!(fold32(Op::SMod, -7, 2), Some(1));
        assert_eq!(fold32(Op::SMod, 7, -2), Some(-1));
        assert_eq!(fold32(Op::ShiftRightArithmetic, -8, 1), Some(-4));
        assert_eq!(fold32(Op::SLessThan, -1, 0), Some(1));
        assert_eq!(fold32(Op::ULessThan, -1, 0), Some(0));
    }

    #[test]
    fn undefined_results_have_no_value() {
        assert_eq!(fold32(Op::UDiv, 1, 0), None);
        assert_eq!(fold32(Op::ShiftLeftLogical, 1, 32), None);
    }
}
