//! The operations that atomics and subgroup arithmetic share.

use super::floats::{nearest, value};
use super::lanewise::{ones, signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Replace,
    Add,
    Multiply,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    FloatAdd,
    FloatMultiply,
    FloatMin,
    FloatMax,
}

impl Combine {
    #[inline]
    pub fn apply(self, a: u64, b: u64, bits: u32) -> u64 {
        let second_if = |wanted: bool| if wanted { b } else { a };
        let float = |float: u64| value(float, bits);
        match self {
            Combine::Replace => b,
            Combine::Add => a.wrapping_add(b) & ones(bits),
            Combine::Multiply => a.wrapping_mul(b) & ones(bits),
            Combine::SignedMin => second_if(signed(b, bits) < signed(a, bits)),
            Combine::SignedMax => second_if(signed(b, bits) > signed(a, bits)),
            Combine::UnsignedMin => a.min(b),
            Combine::UnsignedMax => a.max(b),
            Combine::And => a & b,
            Combine::Or => a | b,
            Combine::Xor => a ^ b,
            Combine::FloatAdd => nearest(float(a) + float(b), bits),
            Combine::FloatMultiply => nearest(float(a) * float(b), bits),
            Combine::FloatMin => second_if(float(b) < float(a) || float(a).is_nan()),
            Combine::FloatMax => second_if(float(b) > float(a) || float(a).is_nan()),
        }
    }

    /// The unset bits of the result, from two values that each come with their own.
    #[inline]
    pub fn unset(self, (a, x): (u64, u64), (b, y): (u64, u64), bits: u32) -> u64 {
        let either = x | y;
        match self {
            _ if either == 0 => 0,
            Combine::Replace => y,
            Combine::Add | Combine::Multiply => (either | either.wrapping_neg()) & ones(bits),
            Combine::And => either & (a | x) & (b | y),
            Combine::Or => either & (!a | x) & (!b | y),
            Combine::Xor => either,
            _ => ones(bits),
        }
    }

    /// What an exclusive scan gives its first lane.
    pub fn identity(self, bits: u32) -> u64 {
        match self {
            Combine::Multiply => 1,
            Combine::SignedMin => ones(bits) >> 1,
            Combine::SignedMax => 1 << (bits - 1),
            Combine::UnsignedMin | Combine::And => ones(bits),
            Combine::FloatMultiply => nearest(1.0, bits),
            Combine::FloatMin => nearest(f64::INFINITY, bits),
            Combine::FloatMax => nearest(f64::NEG_INFINITY, bits),
            _ => 0,
        }
    }
}
