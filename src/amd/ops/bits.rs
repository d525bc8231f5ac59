//! Bit counts and fields that scalar and vector rows have in common.

use crate::ir::{Builder, Value, Wide};

/// The zeros above the highest one of `width` bits, or -1 if there is none.
pub fn highest_one(b: &Builder, x: Wide, width: u32) -> Value {
    b.select(b.eq64(x, 0), u32::MAX, if width == 64 { b.clz64(x) } else { b.clz(x.lo) })
}

/// The bits that equal the sign at the top of a sign-extended number, or -1 if all do.
pub fn sign_bits(b: &Builder, x: Wide, width: u32) -> Value {
    let sign = b.sar(x.hi, 31);
    highest_one(
        b,
        Wide::new(b.xor(x.lo, sign), if width == 64 { b.xor(x.hi, sign) } else { Value::ZERO }),
        width,
    )
}

/// The place of the lowest one, or -1 if there is none.
pub fn lowest_one(b: &Builder, x: Wide) -> Value {
    b.select(b.eq64(x, 0), u32::MAX, if x.hi == Value::ZERO { b.ctz(x.lo) } else { b.ctz64(x) })
}

/// `width` ones from bit `offset`. Uses five bits of each.
pub fn ones(b: &Builder, width: Value, offset: impl Into<Value>) -> Value {
    b.shl(b.sub(b.shl(1, width), 1), offset)
}

/// The low halves of two words, as one.
pub fn pack(b: &Builder, low: Value, high: Value) -> Value {
    b.insert(low, high, 16, 16)
}
