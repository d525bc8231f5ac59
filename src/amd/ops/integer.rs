//! Vector integer arithmetic and logic, of 16 to 64 bits and packed.

use super::Meaning;
use super::bits::{highest_one, lowest_one, ones, sign_bits};
use super::compute::{Shareable, saturate, saturating, wides, words};
use crate::amd::isa::{Facts, Operation, Signature, Traits, Type, op, sig};
use crate::amd::lower::alu::Alu;
use crate::ir::{Bit, Builder, Value, Wide};

pub fn rows() -> Vec<Operation> {
    let mut rows = bit_rows();
    rows.extend(wrapping_rows());
    rows.extend(saturating_rows().into_iter().map(|row| row.with(Traits::CLAMP)));
    rows.extend(order_rows());
    rows.extend(half_rows());
    rows
}

#[rustfmt::skip]
fn bit_rows() -> Vec<Operation> {
    vec![
        op("v_not_b32", Facts::VECTOR, sig!(U32 <- U32), words(|b, [x]| b.not(x))),
        op("v_bfrev_b32", Facts::VECTOR, sig!(U32 <- U32), words(|b, [x]| b.reverse(x))),
        op("v_ffbh_u32", Facts::VECTOR, sig!(I32 <- U32), wides(|b, [x]| highest_one(b, x, 32))),
        op("v_ffbl_b32", Facts::VECTOR, sig!(I32 <- U32), wides(|b, [x]| lowest_one(b, x))),
        op("v_ffbh_i32", Facts::VECTOR, sig!(I32 <- I32), wides(|b, [x]| sign_bits(b, x, 32))),
        op("v_lshrrev_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [count, x]| b.shr(x, count))).with(Traits::REVERSED),
        op("v_ashrrev_i32", Facts::VECTOR, sig!(I32 <- U32, I32), words(|b, [count, x]| b.sar(x, count))).with(Traits::REVERSED),
        op("v_lshlrev_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [count, x]| b.shl(x, count))).with(Traits::REVERSED),
        op("v_and_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.and(x, y))),
        op("v_or_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.or(x, y))),
        op("v_xor_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.xor(x, y))),
        op("v_xnor_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.not(b.xor(x, y)))),
        op("v_bfe_u32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, offset, width]| b.and(b.shr(x, offset), ones(b, width, 0)))),
        op("v_bfe_i32", Facts::VECTOR, sig!(I32 <- I32, U32, U32), words(|b, [x, offset, width]| extend_sign(b, b.sar(x, offset), width))),
        op("v_bfi_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [mask, x, y]| b.blend(mask, x, y))),
        op("v_alignbit_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), align(0)),
        op("v_alignbyte_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), align(3)),
        op("v_alignbit_b32/rdna3", Facts::VECTOR, sig!(U32 <- U32, U32, U16), align(0)),
        op("v_alignbyte_b32/rdna3", Facts::VECTOR, sig!(U32 <- U32, U32, U16), align(3)),
        op("v_xor3_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, y, z]| b.xor(b.xor(x, y), z))),
        op("v_lshlrev_b64", Facts::VECTOR, sig!(U64 <- U32, U64), wides(|b, [count, x]| b.shl64(x, count.lo))).with(Traits::ONE_SCALAR | Traits::REVERSED),
        op("v_lshrrev_b64", Facts::VECTOR, sig!(U64 <- U32, U64), wides(|b, [count, x]| b.shr64(x, count.lo))).with(Traits::ONE_SCALAR | Traits::REVERSED),
        op("v_ashrrev_i64", Facts::VECTOR, sig!(I64 <- U32, I64), wides(|b, [count, x]| b.sar64(x, count.lo))).with(Traits::ONE_SCALAR | Traits::REVERSED),
        op("v_bfm_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [width, offset]| ones(b, width, offset))),
        op("v_bcnt_u32_b32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, sum]| b.add(b.popcount(x), sum))),
        op("v_lshl_or_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, count, y]| b.or(b.shl(x, count), y))),
        op("v_and_or_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, y, z]| b.or(b.and(x, y), z))),
        op("v_or3_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, y, z]| b.or(b.or(x, y), z))),
    ]
}

#[rustfmt::skip]
fn wrapping_rows() -> Vec<Operation> {
    vec![
        op("v_mul_hi_i32_i24", Facts::VECTOR, sig!(I32 <- I24, I24), words(|b, [x, y]| b.smulhi(x, y))),
        op("v_mul_hi_u32_u24", Facts::VECTOR, sig!(U32 <- U24, U24), words(|b, [x, y]| b.umulhi(x, y))),
        op("v_mul_lo_u32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.mul(x, y))),
        op("v_mul_hi_u32", Facts::VECTOR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.umulhi(x, y))),
        op("v_mul_lo_i32", Facts::VECTOR, sig!(I32 <- I32, I32), words(|b, [x, y]| b.mul(x, y))),
        op("v_mul_hi_i32", Facts::VECTOR, sig!(I32 <- I32, I32), words(|b, [x, y]| b.smulhi(x, y))),
        op("v_xad_u32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, y, z]| b.add(b.xor(x, y), z))),
        op("v_lshl_add_u32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, count, y]| b.add(b.shl(x, count), y))),
        op("v_add_lshl_u32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, y, count]| b.shl(b.add(x, y), count))),
        op("v_add3_u32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(|b, [x, y, z]| b.add(b.add(x, y), z))),
    ]
}

#[rustfmt::skip]
fn saturating_rows() -> Vec<Operation> {
    vec![
        op("v_add_nc_u32", Facts::VECTOR, sig!(U32 <- U32, U32), add()),
        op("v_sub_nc_u32", Facts::VECTOR, sig!(U32 <- U32, U32), subtract()),
        op("v_subrev_nc_u32", Facts::VECTOR, sig!(U32 <- U32, U32), saturating(|b, [x, y]| b.sub64(y, x))).with(Traits::REVERSED),
        op("v_add_nc_i32", Facts::VECTOR, sig!(I32 <- I32, I32), add()),
        op("v_sub_nc_i32", Facts::VECTOR, sig!(I32 <- I32, I32), subtract()),
        op("v_add_co_u32", Facts::VECTOR, sig!(U32, Mask <- U32, U32), carrying(|b, [x, y]| b.add64(x, y))),
        op("v_sub_co_u32", Facts::VECTOR, sig!(U32, Mask <- U32, U32), carrying(|b, [x, y]| b.sub64(x, y))),
        op("v_subrev_co_u32", Facts::VECTOR, sig!(U32, Mask <- U32, U32), carrying(|b, [x, y]| b.sub64(y, x))).with(Traits::REVERSED),
        op("v_add_co_ci_u32", Facts::VECTOR, sig!(U32, Mask <- U32, U32, Mask), carrying(|b, [x, y, carry]| b.add64(b.add64(x, y), carry))),
        op("v_sub_co_ci_u32", Facts::VECTOR, sig!(U32, Mask <- U32, U32, Mask), carrying(|b, [x, y, borrow]| b.sub64(b.sub64(x, y), borrow))),
        op("v_subrev_co_ci_u32", Facts::VECTOR, sig!(U32, Mask <- U32, U32, Mask), carrying(|b, [x, y, borrow]| b.sub64(b.sub64(y, x), borrow))).with(Traits::REVERSED),
        op("v_mul_i32_i24", Facts::VECTOR, sig!(I32 <- I24, I24), saturating(|b, [x, y]| product(b, x, y))),
        op("v_mul_u32_u24", Facts::VECTOR, sig!(U32 <- U24, U24), saturating(|b, [x, y]| product(b, x, y))),
        op("v_mad_i32_i24", Facts::VECTOR, sig!(I32 <- I24, I24, I32), multiply_add()),
        op("v_mad_u32_u24", Facts::VECTOR, sig!(U32 <- U24, U24, U32), multiply_add()),
        op("v_mad_u32_u16", Facts::VECTOR, sig!(U32 <- U16, U16, U32), multiply_add()).with(Traits::OP_SEL),
        op("v_mad_i32_i16", Facts::VECTOR, sig!(I32 <- I16, I16, I32), multiply_add()).with(Traits::OP_SEL),
        op("v_mad_u64_u32", Facts::VECTOR, sig!(U64, Mask <- U32, U32, U64), wides(|b, [x, y, z]| add_unsigned_pairs(b, product(b, x, y), z))),
        op("v_mad_i64_i32", Facts::VECTOR, sig!(I64, Mask <- I32, I32, I64), wides(|b, [x, y, z]| add_signed_pairs(b, product(b, x, y), z))),
    ]
}

/// `min`, `max`, `min3`, `max3` and `med3` of each type, and `minmax` and `maxmin` of words.
fn order_rows() -> Vec<Operation> {
    let families = [("i32", Type::I32), ("u32", Type::U32), ("i16", Type::I16), ("u16", Type::U16)];
    let family = |(suffix, ty): (&str, Type)| {
        let row = |name: &str, signature: Signature, meaning| {
            op(format!("v_{name}_{suffix}"), Facts::VECTOR, signature.replacing(Type::U32, ty), meaning)
        };
        let three = |name, meaning| {
            let row = row(name, sig!(U32 <- U32, U32, U32), meaning);
            if ty.is_16_bit() { row.with(Traits::OP_SEL | Traits::CLAMP) } else { row }
        };
        [
            row("min", sig!(U32 <- U32, U32), minimum()),
            row("max", sig!(U32 <- U32, U32), maximum()),
            three("min3", words(|b, [x, y, z]| lesser(b, lesser(b, x, y), z))),
            three("max3", words(|b, [x, y, z]| greater(b, greater(b, x, y), z))),
            three("med3", words(|b, [x, y, z]| greater(b, lesser(b, x, y), lesser(b, greater(b, x, y), z)))),
        ]
    };
    let clamps = families[..2].iter().flat_map(|&(suffix, ty)| {
        let signature = sig!(U32 <- U32, U32, U32).replacing(Type::U32, ty);
        let row = |name, meaning| op(format!("v_{name}_{suffix}"), Facts::VECTOR, signature.clone(), meaning);
        [
            row("maxmin", words(|b, [x, y, z]| lesser(b, greater(b, x, y), z))),
            row("minmax", words(|b, [x, y, z]| greater(b, lesser(b, x, y), z))),
        ]
    });
    families.into_iter().flat_map(family).chain(clamps).collect()
}

/// The 16-bit rows, and the packed rows that do the same in both halves.
#[rustfmt::skip]
fn half_rows() -> Vec<Operation> {
    let multiply = || words(|b, [x, y]| b.mul(x, y));
    let left = || words(|b, [count, x]| b.shl(x, b.and(count, 15)));
    // The value has been extended by its type's sign.
    let right = || words(|b, [count, x]| b.sar(x, b.and(count, 15)));
    let saturating = [
        op("v_add_nc_u16", Facts::VECTOR, sig!(U16 <- U16, U16), add()),
        op("v_sub_nc_u16", Facts::VECTOR, sig!(U16 <- U16, U16), subtract()),
        op("v_add_nc_i16", Facts::VECTOR, sig!(I16 <- I16, I16), add()),
        op("v_sub_nc_i16", Facts::VECTOR, sig!(I16 <- I16, I16), subtract()),
        op("v_mad_u16", Facts::VECTOR, sig!(U16 <- U16, U16, U16), multiply_add()),
        op("v_mad_i16", Facts::VECTOR, sig!(I16 <- I16, I16, I16), multiply_add()),
    ];
    let single = [
        op("v_mul_lo_u16", Facts::VECTOR, sig!(U16 <- U16, U16), multiply()),
        op("v_lshrrev_b16", Facts::VECTOR, sig!(U16 <- U16, U16), right()).with(Traits::REVERSED),
        op("v_ashrrev_i16", Facts::VECTOR, sig!(I16 <- U16, I16), right()).with(Traits::REVERSED),
        op("v_lshlrev_b16", Facts::VECTOR, sig!(U16 <- U16, U16), left()).with(Traits::REVERSED),
    ];
    let packed = [
        op("v_pk_mad_i16", Facts::VECTOR, sig!(I16x2 <- I16x2, I16x2, I16x2), multiply_add()),
        op("v_pk_mul_lo_u16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), multiply()),
        op("v_pk_add_i16", Facts::VECTOR, sig!(I16x2 <- I16x2, I16x2), add()),
        op("v_pk_sub_i16", Facts::VECTOR, sig!(I16x2 <- I16x2, I16x2), subtract()),
        op("v_pk_lshlrev_b16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), left()).with(Traits::REVERSED),
        op("v_pk_lshrrev_b16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), right()).with(Traits::REVERSED),
        op("v_pk_ashrrev_i16", Facts::VECTOR, sig!(I16x2 <- U16x2, I16x2), right()).with(Traits::REVERSED),
        op("v_pk_max_i16", Facts::VECTOR, sig!(I16x2 <- I16x2, I16x2), maximum()),
        op("v_pk_min_i16", Facts::VECTOR, sig!(I16x2 <- I16x2, I16x2), minimum()),
        op("v_pk_mad_u16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2, U16x2), multiply_add()),
        op("v_pk_add_u16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), add()),
        op("v_pk_sub_u16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), subtract()),
        op("v_pk_max_u16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), maximum()),
        op("v_pk_min_u16", Facts::VECTOR, sig!(U16x2 <- U16x2, U16x2), minimum()),
    ];
    saturating.into_iter().map(|row| row.with(Traits::CLAMP | Traits::OP_SEL)).chain(single).chain(packed).collect()
}

/// A word from a pair, at an offset in bits or, with a `scale` of 3, in bytes.
fn align(scale: u32) -> Meaning {
    words(move |b, [hi, lo, count]| b.funnel(Wide { lo, hi }, b.shl(count, scale)))
}

fn add() -> Meaning {
    saturating(|b, [x, y]| b.add64(x, y))
}

fn subtract() -> Meaning {
    saturating(|b, [x, y]| b.sub64(x, y))
}

fn multiply_add() -> Meaning {
    saturating(|b, [x, y, z]| b.add64(product(b, x, y), z))
}

fn minimum() -> Meaning {
    words(|b, [x, y]| lesser(b, x, y))
}

fn maximum() -> Meaning {
    words(|b, [x, y]| greater(b, x, y))
}

/// Every type but `U32` fits a signed word.
fn lesser(b: &Alu, x: Value, y: Value) -> Value {
    if b.result == Type::U32 { b.umin(x, y) } else { b.smin(x, y) }
}

fn greater(b: &Alu, x: Value, y: Value) -> Value {
    if b.result == Type::U32 { b.umax(x, y) } else { b.smax(x, y) }
}

/// Like `saturating`, with the carry or borrow as a second result.
fn carrying<const N: usize>(row: impl Fn(&Alu, [Wide; N]) -> Wide + Shareable) -> Meaning {
    wides(move |b, sources| {
        let exact = row(b, sources);
        (saturate(b, exact), b.ne(exact.hi, 0))
    })
}

/// Wraps at 64 bits, which two extended words never reach.
pub fn product(b: &Builder, x: Wide, y: Wide) -> Wide {
    let low = b.umul_wide(x.lo, y.lo);
    let cross = |low, high| if high == Value::ZERO { high } else { b.mul(low, high) };
    Wide::new(low.lo, b.add(low.hi, b.add(cross(x.lo, y.hi), cross(y.lo, x.hi))))
}

/// The sum, and bit 64 of it.
fn add_unsigned_pairs(b: &Alu, x: Wide, y: Wide) -> (Wide, Bit) {
    let sum = b.add64(x, y);
    let carry = b.ult64(sum, y);
    (b.select64(b.both(b.clamp.into(), carry), u64::MAX, sum), carry)
}

/// The sum, and bit 64 of it, which is its true sign.
fn add_signed_pairs(b: &Alu, x: Wide, y: Wide) -> (Wide, Bit) {
    let sum = b.add64(x, y);
    let overflows = b.is_negative(b.and(b.xor(sum.hi, x.hi), b.xor(sum.hi, y.hi)));
    let negative = b.differ(b.is_negative(sum.hi), overflows);
    let limit = b.select64(negative, i64::MIN as u64, i64::MAX as u64);
    (b.select64(b.both(b.clamp.into(), overflows), limit, sum), negative)
}

/// From the low bits of `x`, as many as the low five bits of `width` say.
fn extend_sign(b: &Builder, x: Value, width: Value) -> Value {
    let unused = b.neg(width);
    b.select(b.eq(b.and(width, 31), 0), 0, b.sar(b.shl(x, unused), unused))
}
