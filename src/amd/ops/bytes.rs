//! Rows that treat a word as several small integers: dot products, sums of absolute differences,
//! and byte shuffles.

use super::Meaning;
use super::compute::{compute, saturate, saturate_to, saturating, words};
use crate::amd::isa::{Facts, Operation, Traits, Type, op, sig};
use crate::amd::lower::alu::{Alu, Datum};
use crate::ir::{Builder, Value, Wide};

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    let dots = [
        op("v_dot4c_i32_i8", Facts::VECTOR, sig!(I32 <- U32, U32, I32@Dest), dot(8)).with(Traits::NO_VOP3),
        op("v_dot2_i32_i16", Facts::VECTOR, sig!(I32 <- I16x2, I16x2, I32), dot(16)),
        op("v_dot2_u32_u16", Facts::VECTOR, sig!(U32 <- U16x2, U16x2, U32), dot(16)),
        op("v_dot4_i32_i8", Facts::VECTOR, sig!(I32 <- U32, U32, I32), dot(8)),
        op("v_dot4_u32_u8", Facts::VECTOR, sig!(U32 <- U32, U32, U32), dot(8)),
        op("v_dot8_i32_i4", Facts::VECTOR, sig!(I32 <- U32, U32, I32), dot(4)),
        op("v_dot8_u32_u4", Facts::VECTOR, sig!(U32 <- U32, U32, U32), dot(4)),
        op("v_dot4_i32_iu8", Facts::VECTOR, sig!(I32 <- U32, U32, I32), dot(8)).with(Traits::SIGNS_BY_NEG),
        op("v_dot8_i32_iu4", Facts::VECTOR, sig!(I32 <- U32, U32, I32), dot(4)).with(Traits::SIGNS_BY_NEG),
    ];
    let differences = [
        op("v_sad_u8", Facts::VECTOR, sig!(U32 <- U32, U32, U32), accumulate(|b, x, y| distance(b, x, y, 8))),
        op("v_sad_hi_u8", Facts::VECTOR, sig!(U32 <- U32, U32, U32), accumulate(|b, x, y| b.shl(distance(b, x, y, 8), 16))),
        op("v_sad_u16", Facts::VECTOR, sig!(U32 <- U32, U32, U32), accumulate(|b, x, y| distance(b, x, y, 16))),
        op("v_sad_u32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), accumulate(|b, x, y| distance(b, x, y, 32))),
        op("v_msad_u8", Facts::VECTOR, sig!(U32 <- U32, U32, U32), accumulate(masked_distance)),
        op("v_qsad_pk_u16_u8", Facts::VECTOR, sig!(U64 <- U64, U32, U64), slide_into_halves(|b, x, y| distance(b, x, y, 8))),
        op("v_mqsad_pk_u16_u8", Facts::VECTOR, sig!(U64 <- U64, U32, U64), slide_into_halves(masked_distance)),
        op("v_mqsad_u32_u8", Facts::VECTOR, sig!(B128 <- U64, U32, B128), compute(slide_into_words)),
    ];
    let mut rows = vec![
        op("v_lerp_u8", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(average_bytes)),
        op("v_perm_b32", Facts::VECTOR, sig!(U32 <- U32, U32, U32), words(permute_bytes)),
    ];
    rows.extend(dots);
    rows.extend(differences.map(|row| row.with(Traits::CLAMP)));
    rows
}

/// Of parts of `width` bits, which have the result's sign unless `neg_lo` tells.
fn dot(width: u32) -> Meaning {
    saturating(move |b, [x, y, sum]| {
        let is_told = b.instruction.op.has(Traits::SIGNS_BY_NEG);
        let signed = [0, 1]
            .map(|index| if is_told { b.instruction.sources[index].neg } else { b.result == Type::I32 });
        let products = products(b, [x.lo, y.lo], width, signed);
        products.fold(sum, |sum, product| {
            b.add64(sum, if b.result == Type::I32 { b.sign_extend(product) } else { product.into() })
        })
    })
}

/// The products of the parts of `width` bits of two words.
pub fn products(
    b: &Builder,
    words: [Value; 2],
    width: u32,
    signed: [bool; 2],
) -> impl Iterator<Item = Value> {
    (0..32).step_by(width as usize).map(move |offset| {
        let [x, y] = [0, 1].map(|index| match signed[index] {
            true => b.signed_field(words[index], offset, width),
            false => b.field(words[index], offset, width),
        });
        b.mul(x, y)
    })
}

type Distance = fn(&Builder, Value, Value) -> Value;

fn accumulate(distance: Distance) -> Meaning {
    saturating(move |b, [x, y, sum]| b.add64(sum, distance(b, x.lo, y.lo)))
}

/// The sum of the absolute differences of unsigned parts of `width` bits.
fn distance(b: &Builder, x: Value, y: Value, width: u32) -> Value {
    (0..32).step_by(width as usize).fold(Value::ZERO, |sum, offset| {
        let (x, y) = (b.field(x, offset, width), b.field(y, offset, width));
        b.add(sum, b.select(b.ult(x, y), b.sub(y, x), b.sub(x, y)))
    })
}

/// Leaves out the bytes that are zero in `reference`.
fn masked_distance(b: &Builder, x: Value, reference: Value) -> Value {
    let counted = each_byte(b, |offset| b.select(b.eq(b.field(reference, offset, 8), 0), 0, 0xff));
    distance(b, b.and(x, counted), reference, 8)
}

/// The distances of `reference` from the words at the first four byte offsets of `x`.
fn slide(b: &Builder, x: Datum, reference: Datum, distance: Distance) -> [Value; 4] {
    [0, 8, 16, 24].map(|offset| distance(b, b.funnel(x.wide(), offset), reference.word()))
}

fn slide_into_halves(distance: Distance) -> Meaning {
    compute(move |b, [x, reference, sums]| {
        let distances = slide(b, x, reference, distance);
        let half = |index: usize| {
            let sum = b.add(distances[index], b.field(sums.words[index / 2], 16 * (index as u32 % 2), 16));
            if b.clamp { saturate_to(b, Type::U16, sum.into()) } else { sum }
        };
        Wide::new(b.insert(half(0), half(1), 16, 16), b.insert(half(2), half(3), 16, 16))
    })
}

fn slide_into_words(b: &Alu, [x, reference, sums]: [Datum; 3]) -> [Value; 4] {
    let distances = slide(b, x, reference, masked_distance);
    std::array::from_fn(|index| saturate(b, b.add64(sums.words[index], distances[index])))
}

/// The lowest bit of each byte of `rounding` says whether that byte's average rounds up.
fn average_bytes(b: &Alu, [x, y, rounding]: [Value; 3]) -> Value {
    each_byte(b, |offset| {
        b.shr(b.add(b.add(b.field(x, offset, 8), b.field(y, offset, 8)), b.field(rounding, offset, 1)), 1)
    })
}

/// A selector of 0 to 7 picks a byte, 8 to 11 the sign of a half, 12 zeros, and any other ones.
fn permute_bytes(b: &Alu, [hi, lo, selectors]: [Value; 3]) -> Value {
    let all = Wide { lo, hi };
    each_byte(b, |offset| {
        let selector = b.field(selectors, offset, 8);
        let byte = b.shr64(all, b.shl(selector, 3)).lo;
        let sign = b.bit(b.shr64(all, b.shl(selector, 4)).lo, 15);
        let filled = b.select_bit(b.ult(selector, 12), sign, b.ne(selector, 12));
        b.select(b.ult(selector, 8), byte, b.neg(filled))
    })
}

/// A word of the low bytes of what `byte` gives for each byte's offset.
fn each_byte(b: &Builder, byte: impl Fn(u32) -> Value) -> Value {
    [0, 8, 16, 24].into_iter().fold(Value::ZERO, |word, offset| b.insert(word, byte(offset), offset, 8))
}
