//! Vector float arithmetic, of every width and packed.

use super::Meaning;
use super::compute::{compute, floats, floats_always_scaled};
use crate::amd::isa::{Facts, OperandSlot, Operation, Signature, Traits, Type, op, sig};
use crate::amd::lower::alu::{Alu, Datum};
use crate::ir::float::Format::{F16, F32};
use crate::ir::float::{Float, Floats, Rounding};

pub fn rows() -> Vec<Operation> {
    let mut rows: Vec<Operation> = families().into_iter().flatten().collect();
    rows.extend(approximate_families().into_iter().flatten());
    rows.extend(single_rows());
    rows.extend(legacy_rows());
    rows
}

/// Suffixes with their types.
type Widths = &'static [(&'static str, Type)];

pub const ALL_WIDTHS: Widths = &[("f32", Type::F32), ("f16", Type::F16), ("f64", Type::F64)];
pub const NARROW: Widths = ALL_WIDTHS.split_at(2).0;
const F32_ONLY: Widths = ALL_WIDTHS.split_at(1).0;

/// A row for each width. `signature` is f32's.
pub fn family(
    stem: &str,
    widths: Widths,
    signature: Signature,
    meaning: impl Fn(Type) -> Meaning,
) -> Vec<Operation> {
    let has_op_sel = signature.sources == [OperandSlot::new(Type::F32); 3];
    let row = |&(suffix, ty): &(&str, Type)| {
        let row =
            op(format!("v_{stem}_{suffix}"), Facts::VECTOR, signature.replacing(Type::F32, ty), meaning(ty));
        if ty == Type::F16 && has_op_sel { row.with(Traits::OP_SEL) } else { row }
    };
    widths.iter().map(row).collect()
}

#[rustfmt::skip]
fn families() -> Vec<Vec<Operation>> {
    let whole = |rounding| move |_| floats(move |f, [x]| f.round_to_whole(x, rounding));
    vec![
        family("add", ALL_WIDTHS, sig!(F32 <- F32, F32), |_| add()),
        family("sub", NARROW, sig!(F32 <- F32, F32), |_| floats(|f, [x, y]| f.add(x, f.neg(y)))),
        family("subrev", NARROW, sig!(F32 <- F32, F32), |_| floats(|f, [x, y]| f.add(f.neg(x), y))).into_iter().map(|row| row.with(Traits::REVERSED)).collect(),
        family("mul", ALL_WIDTHS, sig!(F32 <- F32, F32), |_| mul()),
        family("fma", ALL_WIDTHS, sig!(F32 <- F32, F32, F32), |_| fma()),
        family("fmac", NARROW, sig!(F32 <- F32, F32, F32@Dest), |_| fma()),
        family("fmamk", NARROW, sig!(F32 <- F32, F32@Literal, F32), |_| fma()),
        family("fmaak", NARROW, sig!(F32 <- F32, F32, F32@Literal), |_| fma()),
        family("min", ALL_WIDTHS, sig!(F32 <- F32, F32), |_| min()),
        family("max", ALL_WIDTHS, sig!(F32 <- F32, F32), |_| max()),
        family("min3", NARROW, sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.min(f.min(x, y), z))),
        family("max3", NARROW, sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.max(f.max(x, y), z))),
        family("med3", NARROW, sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.median(x, y, z))),
        family("minmax", NARROW, sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.max(f.min(x, y), z))),
        family("maxmin", NARROW, sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.min(f.max(x, y), z))),
        family("trunc", ALL_WIDTHS, sig!(F32 <- F32), whole(Rounding::TOWARD_ZERO)),
        family("ceil", ALL_WIDTHS, sig!(F32 <- F32), whole(Rounding::UP)),
        family("rndne", ALL_WIDTHS, sig!(F32 <- F32), whole(Rounding::NEAREST_EVEN)),
        family("floor", ALL_WIDTHS, sig!(F32 <- F32), whole(Rounding::DOWN)),
        family("fract", ALL_WIDTHS, sig!(F32 <- F32), |_| floats(|f, [x]| f.fract(x))),
        family("frexp_mant", ALL_WIDTHS, sig!(F32 <- F32), |_| floats(|f, [x]| f.frexp(x).0)),
        vec![
            op("v_ldexp_f32", Facts::VECTOR, sig!(F32 <- F32, I32), compute(ldexp)),
            op("v_ldexp_f16", Facts::VECTOR, sig!(F16 <- F16, Exponent), compute(ldexp)),
            op("v_ldexp_f64", Facts::VECTOR, sig!(F64 <- F64, I32), compute(ldexp)),
        ],
    ]
}

#[rustfmt::skip]
fn approximate_families() -> Vec<Vec<Operation>> {
    vec![
        approximate("rcp", ALL_WIDTHS, |f, x| flushing(f).reciprocal(x)),
        approximate("rcp_iflag", F32_ONLY, |f, x| flushing(f).reciprocal(x)),
        approximate("rsq", ALL_WIDTHS, |f, x| flushing(f).reciprocal_root(x)),
        approximate("sqrt", ALL_WIDTHS, |f, x| flushing(f).square_root(x)),
        approximate("exp", NARROW, |f, x| flushing(f).exp2(x)),
        approximate("log", NARROW, |f, x| flushing(f).log2(x)),
        approximate("sin", NARROW, |f, x| f.sin(x)),
        approximate("cos", NARROW, |f, x| f.cos(x)),
    ]
}

#[rustfmt::skip]
fn single_rows() -> Vec<Operation> {
    let exponent = || floats(|f, [x]| f.frexp(x).1);
    let mix_to_half = || floats(|f, sources| f.fma_to(F16, sources));
    vec![
        op("v_frexp_exp_i32_f32", Facts::VECTOR, sig!(I32 <- F32), exponent()).with(Traits::NO_OMOD),
        op("v_frexp_exp_i16_f16", Facts::VECTOR, sig!(I16 <- F16), exponent()),
        op("v_frexp_exp_i32_f64", Facts::VECTOR, sig!(I32 <- F64), exponent()),
        op("v_pk_fmac_f16", Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2, F16x2@Dest), fma()).with(Traits::NO_VOP3 | Traits::NO_DPP),
        op("v_pk_fma_f16", Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2, F16x2), fma()),
        op("v_pk_add_f16", Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2), add()),
        op("v_pk_mul_f16", Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2), mul()),
        op("v_pk_min_f16", Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2), min()),
        op("v_pk_max_f16", Facts::VECTOR, sig!(F16x2 <- F16x2, F16x2), max()),
        op("v_dot2c_f32_f16", Facts::VECTOR, sig!(F32 <- F16x2, F16x2, F32@Dest), dot2()).with(Traits::NO_VOP3),
        op("v_dot2_f32_f16", Facts::VECTOR, sig!(F32 <- F16x2, F16x2, F32), dot2()),
        op("v_fma_mix_f32", Facts::VECTOR, sig!(F32 <- Mix, Mix, Mix), fma()),
        op("v_fma_mixlo_f16", Facts::VECTOR, sig!(F16 <- Mix, Mix, Mix), mix_to_half()),
        op("v_fma_mixhi_f16", Facts::VECTOR, sig!(High <- Mix, Mix, Mix), mix_to_half()),
    ]
}

/// The unfused multiply-adds, and Direct3D 9's rule that zero times anything is +0.
#[rustfmt::skip]
fn legacy_rows() -> Vec<Operation> {
    let fma_legacy = || floats(|f, [x, y, z]| { let [x, y] = legacy_factors(f, x, y); f.fma(x, y, z) });
    let mad = || floats_always_scaled(|f, [x, y, z]| flushing(f).add(flushing(f).mul(x, y), z));
    let mad_legacy = || floats_always_scaled(|f, [x, y, z]| flushing(f).add(legacy_product(flushing(f), x, y), z));
    vec![
        op("v_mul_legacy_f32", Facts::VECTOR, sig!(F32 <- F32, F32), floats(|f, [x, y]| legacy_product(f, x, y))),
        op("v_mullit_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), floats(lighting_product)),
        op("v_fmac_legacy_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32@Dest), fma_legacy()).with(Traits::NO_DPP),
        op("v_fma_legacy_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), fma_legacy()),
        op("v_mac_legacy_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32@Dest), mad_legacy()).with(Traits::NO_DPP),
        op("v_mad_legacy_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), mad_legacy()),
        op("v_mac_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32@Dest), mad()),
        op("v_madmk_f32", Facts::VECTOR, sig!(F32 <- F32, F32@Literal, F32), mad()),
        op("v_madak_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32@Literal), mad()),
        op("v_mad_f32", Facts::VECTOR, sig!(F32 <- F32, F32, F32), mad()),
    ]
}

fn add() -> Meaning {
    floats(|f, [x, y]| f.add(x, y))
}

fn mul() -> Meaning {
    floats(|f, [x, y]| f.mul(x, y))
}

fn fma() -> Meaning {
    floats(|f, [x, y, z]| f.fma(x, y, z))
}

fn min() -> Meaning {
    floats(|f, [x, y]| f.min(x, y))
}

fn max() -> Meaning {
    floats(|f, [x, y]| f.max(x, y))
}

/// Gives bits rather than a float, since `clamp` does nothing to it.
fn dot2() -> Meaning {
    compute(|b, [x, y, sum]| {
        let halves = |packed: Datum| [0, 1].map(|half| packed.half(b, half).float());
        b.floats.dot2(halves(x), halves(y), sum.float()).top
    })
}

fn ldexp(b: &Alu, [x, scale]: [Datum; 2]) -> Float {
    let width = if b.result == Type::F16 { 16 } else { 32 };
    b.floats.ldexp(x.float(), b.signed_field(scale.word(), 0, width))
}

fn approximate(stem: &str, widths: Widths, function: fn(Floats, Float) -> Float) -> Vec<Operation> {
    let meaning = |ty| match ty {
        Type::F32 => floats_always_scaled(move |f, [x]| function(f, x)),
        _ => floats(move |f, [x]| function(f, x)),
    };
    let rows = family(stem, widths, sig!(F32 <- F32), meaning).into_iter();
    rows.map(|row| Operation { facts: Facts::APPROXIMATE, ..row }).collect()
}

/// For the instructions that have no f32 denormals, whatever MODE says.
pub fn flushing(f: Floats) -> Floats {
    f.with_denormals(F32, 0)
}

fn legacy_factors(f: Floats, x: Float, y: Float) -> [Float; 2] {
    let has_zero = f.b.either(f.is_zero(f.source(x)), f.is_zero(f.source(y)));
    [x, y].map(|factor| f.select(has_zero, Float::zero(F32), factor))
}

fn legacy_product(f: Floats, x: Float, y: Float) -> Float {
    let [x, y] = legacy_factors(f, x, y);
    f.mul(x, y)
}

/// The least finite number, unless `y` is above that and `limit` is above zero.
fn lighting_product(f: Floats, [x, y, limit]: [Float; 3]) -> Float {
    let least = Float::from_top(F32, f32::MIN.to_bits());
    let is_lit = f.b.both(f.compare(y, least).greater, f.compare(limit, Float::zero(F32)).greater);
    f.select(is_lit, legacy_product(f, x, y), least)
}
