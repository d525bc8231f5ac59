//! Values and the operations that make them.

use std::sync::Arc;

use super::{DeviceOp, Repeat, Routine};

/// A 32-bit word in each lane. A `u32` converts into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    /// The result of the node at this index of the block or routine being built.
    Node(u32),
    Constant(u32),
}

impl Value {
    pub const ZERO: Value = Value::Constant(0);

    pub fn constant(self) -> Option<u32> {
        match self {
            Value::Constant(word) => Some(word),
            Value::Node(_) => None,
        }
    }

    pub fn node(self) -> Option<usize> {
        match self {
            Value::Node(index) => Some(index as usize),
            Value::Constant(_) => None,
        }
    }
}

impl From<u32> for Value {
    fn from(word: u32) -> Value {
        Value::Constant(word)
    }
}

/// A truth value in each lane. It converts into a `Value` of 0 or 1 at no cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bit(pub(super) Value);

impl Bit {
    pub const FALSE: Bit = Bit(Value::Constant(0));
    pub const TRUE: Bit = Bit(Value::Constant(1));

    pub fn constant(self) -> Option<bool> {
        self.0.constant().map(|word| word != 0)
    }
}

impl From<bool> for Bit {
    fn from(truth: bool) -> Bit {
        Bit(Value::Constant(truth.into()))
    }
}

impl From<Bit> for Value {
    fn from(bit: Bit) -> Value {
        bit.0
    }
}

/// A word per lane that outlives a block: a register, or a temporary of a back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub arguments: Vec<Value>,
}

/// What a node does. The arguments are listed in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A routine's parameter.
    Input(usize),
    Unary(Unary),
    Binary(Binary),
    /// `[bit, if_set, if_clear]`
    Select,
    /// Has the routine's results, which `Result` nodes pick.
    Call(Arc<Routine>),
    /// `[needed rounds, fixed values..., carried values...]`. Its results are the carried values at the end.
    Repeat(Repeat),
    /// `[call, loop or memory access]`
    Result(usize),
    /// The lane's position in its wave.
    Lane,
    /// `[bit]`: the bits of lanes `32 * half` onwards, as one word.
    Ballot {
        half: u32,
    },
    /// `[cell, value, cell to read]`: each lane adds its value to one of as many cells as the wave
    /// has lanes, which start at zero, and then reads one.
    Exchange(Combine),
    Get(Variable),
    /// `[value]`; or `[value, share]`, until [`choose_shares`](super::choose_shares) keeps one.
    Set(Variable),
    /// `[index]`, which is less than `count`.
    GetIndexed {
        first: Variable,
        count: u32,
    },
    /// `[index, value]`
    SetIndexed {
        first: Variable,
        count: u32,
    },
    /// `[enabled, address low, address high, data...]`. Has two results: the bytes that memory held,
    /// zero-extended. Lanes that touch the same bytes take turns in rising order.
    Memory(Access),
    Device(DeviceOp),
}

impl Op {
    /// Whether the node must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        match self {
            Op::Device(device) => device.has_effect(),
            _ => matches!(self, Op::Set(_) | Op::SetIndexed { .. } | Op::Memory(_) | Op::Repeat(_)),
        }
    }

    /// Whether two such nodes with the same arguments always have the same result.
    pub fn is_repeatable(&self) -> bool {
        match self {
            Op::Get(_) | Op::GetIndexed { .. } => false,
            Op::Device(device) if device.reads_memory() => false,
            _ => !self.has_effect(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// 32 for zero.
    LeadingZeros,
    CountOnes,
    Reverse,
}

impl Unary {
    #[inline(always)]
    pub fn apply(self, x: u32) -> u32 {
        match self {
            Unary::LeadingZeros => x.leading_zeros(),
            Unary::CountOnes => x.count_ones(),
            Unary::Reverse => x.reverse_bits(),
        }
    }
}

/// Arithmetic wraps. The builder keeps shift counts below 32 and divisors above 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    Divide,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Equal,
    Less,
    LessSigned,
}

impl Binary {
    #[inline(always)]
    pub fn apply(self, x: u32, y: u32) -> u32 {
        match self {
            Binary::Add => x.wrapping_add(y),
            Binary::Subtract => x.wrapping_sub(y),
            Binary::Multiply => x.wrapping_mul(y),
            Binary::MultiplyHigh => ((u64::from(x) * u64::from(y)) >> 32) as u32,
            Binary::Divide => x / y.max(1),
            Binary::And => x & y,
            Binary::Or => x | y,
            Binary::Xor => x ^ y,
            Binary::ShiftLeft => x.wrapping_shl(y),
            Binary::ShiftRight => x.wrapping_shr(y),
            Binary::ShiftRightSigned => (x as i32).wrapping_shr(y) as u32,
            Binary::Equal => (x == y).into(),
            Binary::Less => (x < y).into(),
            Binary::LessSigned => ((x as i32) < (y as i32)).into(),
        }
    }

    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Multiply | MultiplyHigh | And | Or | Xor | Equal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combine {
    Or,
    Max,
}

/// One access to the program's address space, of at most 8 bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub kind: AccessKind,
    pub bytes: u32,
    /// The offset of the instruction, to name it in a fault.
    pub site: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Load,
    /// A load that cannot see half of another wave's aligned 8-byte write.
    CoherentLoad,
    /// The data is two words.
    Store,
    /// The routine takes the two words in memory and then the data, and gives the two new words.
    Atomic(Arc<Routine>),
}

impl AccessKind {
    pub fn writes(&self) -> bool {
        matches!(self, AccessKind::Store | AccessKind::Atomic(_))
    }
}
