//! Conversions between types, and the rows that pack two results into one word.

use std::ops::RangeInclusive;

use super::Meaning;
use super::bits::pack;
use super::compute::{compute, floats, saturate_to, wides, words};
use crate::amd::isa::{Facts, Operation, Traits, Type, op, sig};
use crate::amd::lower::alu::{Alu, Datum};
use crate::ir::Value;
use crate::ir::float::Format::{self, F16, F32, F64};
use crate::ir::float::{Float, Floats, Rounding};

type Range = RangeInclusive<i64>;

const U32: Range = 0..=u32::MAX as i64;
const I32: Range = i32::MIN as i64..=i32::MAX as i64;
const U16: Range = 0..=u16::MAX as i64;
const I16: Range = i16::MIN as i64..=i16::MAX as i64;
const SNORM16: Range = -(i16::MAX as i64)..=i16::MAX as i64;

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    let mut rows = vec![
        op("v_cvt_f16_f32", Facts::VECTOR, sig!(F16 <- F32), to_float(F16)),
        op("v_cvt_f32_f16", Facts::VECTOR, sig!(F32 <- F16), to_float(F32)),
        op("v_cvt_f32_f64", Facts::VECTOR, sig!(F32 <- F64), to_float(F32)),
        op("v_cvt_f64_f32", Facts::VECTOR, sig!(F64 <- F32), to_float(F64)),

        op("v_cvt_f16_u16", Facts::VECTOR, sig!(F16 <- U16), from_unsigned(F16)),
        op("v_cvt_f16_i16", Facts::VECTOR, sig!(F16 <- I16), from_signed(F16)),
        op("v_cvt_f32_u32", Facts::VECTOR, sig!(F32 <- U32), from_unsigned(F32)),
        op("v_cvt_f32_i32", Facts::VECTOR, sig!(F32 <- I32), from_signed(F32)),
        op("v_cvt_f64_u32", Facts::VECTOR, sig!(F64 <- U32), from_unsigned(F64)),
        op("v_cvt_f64_i32", Facts::VECTOR, sig!(F64 <- I32), from_signed(F64)),
        op("v_cvt_off_f32_i4", Facts::VECTOR, sig!(F32 <- U32), words(sixteenths)),

        op("v_cvt_u16_f16", Facts::VECTOR, sig!(U16 <- F16), truncate(U16)),
        op("v_cvt_i16_f16", Facts::VECTOR, sig!(I16 <- F16), truncate(I16)),
        op("v_cvt_u32_f32", Facts::VECTOR, sig!(U32 <- F32), truncate(U32)),
        op("v_cvt_i32_f32", Facts::VECTOR, sig!(I32 <- F32), truncate(I32)),
        op("v_cvt_u32_f64", Facts::VECTOR, sig!(U32 <- F64), truncate(U32)),
        op("v_cvt_i32_f64", Facts::VECTOR, sig!(I32 <- F64), truncate(I32)),
        op("v_cvt_rpi_i32_f32", Facts::VECTOR, sig!(I32 <- F32), round_saturating_nan(Rounding::HALF_UP)).with(Traits::NO_OMOD),
        op("v_cvt_flr_i32_f32", Facts::VECTOR, sig!(I32 <- F32), round_saturating_nan(Rounding::DOWN)).with(Traits::NO_OMOD),
        op("v_cvt_norm_i16_f16", Facts::VECTOR, sig!(I16 <- F16), floats(|f, [x]| snorm(f, x))),
        op("v_cvt_norm_u16_f16", Facts::VECTOR, sig!(U16 <- F16), floats(|f, [x]| unorm(f, x))),

        op("v_cvt_pkrtz_f16_f32", Facts::VECTOR, sig!(F16x2 <- F32, F32), pack_floats(|f, x| f.with_rounding(Rounding::TOWARD_ZERO).convert(F16, x).top)),
        op("v_pack_b32_f16", Facts::VECTOR, sig!(U32 <- F16, F16), pack_floats(|f, x| f.nan_or(&[x], f.source(x)).top)).with(Traits::OP_SEL),
        op("v_cvt_pknorm_i16_f16", Facts::VECTOR, sig!(I16x2 <- F16, F16), pack_floats(snorm)).with(Traits::OP_SEL),
        op("v_cvt_pknorm_u16_f16", Facts::VECTOR, sig!(U16x2 <- F16, F16), pack_floats(unorm)).with(Traits::OP_SEL),
        op("v_cvt_pknorm_i16_f32", Facts::VECTOR, sig!(I16x2 <- F32, F32), pack_floats(snorm)),
        op("v_cvt_pknorm_u16_f32", Facts::VECTOR, sig!(U16x2 <- F32, F32), pack_floats(unorm)),
        op("v_cvt_pk_u16_u32", Facts::VECTOR, sig!(U16x2 <- U32, U32), pack_saturated(Type::U16)),
        op("v_cvt_pk_i16_i32", Facts::VECTOR, sig!(I16x2 <- I32, I32), pack_saturated(Type::I16)),
        op("v_cvt_pk_u8_f32", Facts::VECTOR, sig!(U32 <- F32, U32, U32), compute(insert_byte)),
        op("v_sat_pk_u8_i16", Facts::VECTOR, sig!(U32 <- U32), words(saturate_halves)),
        op("v_sat_pk_u8_i16/rdna3", Facts::VECTOR, sig!(U16 <- U32), words(saturate_halves)),
        op("v_cvt_pk_i16_f32", Facts::VECTOR, sig!(I16x2 <- F32, F32), pack_floats(|f, x| f.to_integer(x, Rounding::TOWARD_ZERO, I16))),
        op("v_cvt_pk_u16_f32", Facts::VECTOR, sig!(U16x2 <- F32, F32), pack_floats(|f, x| f.to_integer(x, Rounding::TOWARD_ZERO, U16))),
    ];
    rows.extend((0..4).map(|byte: u32| {
        let meaning = words(move |b, [x]| b.floats.convert_unsigned(F32, b.field(x, 8 * byte, 8)));
        op(format!("v_cvt_f32_ubyte{byte}"), Facts::VECTOR, sig!(F32 <- U32), meaning)
    }));
    rows
}

fn to_float(format: Format) -> Meaning {
    floats(move |f, [x]| f.convert(format, x))
}

fn from_unsigned(format: Format) -> Meaning {
    words(move |b, [x]| b.floats.convert_unsigned(format, x))
}

fn from_signed(format: Format) -> Meaning {
    words(move |b, [x]| b.floats.convert_signed(format, x))
}

fn sixteenths(b: &Alu, [x]: [Value; 1]) -> Float {
    let count = b.signed_field(x, 0, 4);
    b.floats.convert_scaled(F32, b.is_negative(count), b.abs(count).into(), -4_i32 as u32)
}

fn truncate(range: Range) -> Meaning {
    floats(move |f, [x]| f.to_integer(x, Rounding::TOWARD_ZERO, range.clone()))
}

/// A NaN counts as the infinity of its sign.
fn round_saturating_nan(rounding: Rounding) -> Meaning {
    floats(move |f, [x]| {
        let infinity = f.neg_if(f.sign_bit(x), Float::infinity(F32));
        f.to_integer(f.select(f.is_nan(x), infinity, x), rounding, I32)
    })
}

fn snorm(f: Floats, x: Float) -> Value {
    f.to_normalized(x, Rounding::NEAREST_EVEN, SNORM16)
}

fn unorm(f: Floats, x: Float) -> Value {
    f.to_normalized(x, Rounding::NEAREST_EVEN, U16)
}

fn pack_floats(half: fn(Floats, Float) -> Value) -> Meaning {
    floats(move |f, [x, y]| pack(f.b, half(f, x), half(f, y)))
}

fn pack_saturated(ty: Type) -> Meaning {
    wides(move |b, [x, y]| pack(b, saturate_to(b, ty, x), saturate_to(b, ty, y)))
}

fn insert_byte(b: &Alu, [x, index, word]: [Datum; 3]) -> Value {
    let byte = b.floats.to_integer(x.float(), b.floats.rounding(F32), 0..=255);
    let offset = b.shl(index.word(), 3);
    b.blend(b.shl(0xff, offset), b.shl(byte, offset), word.word())
}

fn saturate_halves(b: &Alu, [x]: [Value; 1]) -> Value {
    let [low, high] = [0, 16].map(|offset| b.smin(b.smax(b.signed_field(x, offset, 16), 0), 255));
    b.or(low, b.shl(high, 8))
}
