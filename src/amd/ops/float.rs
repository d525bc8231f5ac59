//! Vector float arithmetic, of every width and packed.

use super::Meaning;
use super::compute::{compute, floats, floats_always_scaled};
use crate::amd::isa::Encoding::{self, Vop1, Vop2, Vop3, Vop3p};
use crate::amd::isa::{Op, Signature, Target, Traits, Type, op, sig};
use crate::amd::lower::alu::{Alu, Datum};
use crate::ir::float::Format::{F16, F32};
use crate::ir::float::{Float, Floats, Rounding};

pub fn rows() -> Vec<Op> {
    let mut rows: Vec<Op> = families().into_iter().flatten().collect();
    rows.extend(approximate_families().into_iter().flatten());
    rows.extend(single_rows());
    rows.extend(legacy_rows());
    rows
}

/// A row for f32, f16 and f64, as far as there are `encodings`. `signature` is f32's.
pub fn family(
    stem: &str,
    encodings: &[Encoding],
    signature: Signature,
    meaning: impl Fn(Type) -> Meaning,
) -> Vec<Op> {
    let widths = [("f32", Type::F32), ("f16", Type::F16), ("f64", Type::F64)];
    let row = |(&encoding, (suffix, ty)): (&Encoding, (&str, Type))| {
        let row = op(format!("v_{stem}_{suffix}"), encoding, signature.replacing(Type::F32, ty), meaning(ty));
        if ty == Type::F16 && matches!(encoding, Vop3(_)) { row.with(Traits::OP_SEL) } else { row }
    };
    encodings.iter().zip(widths).map(row).collect()
}

#[rustfmt::skip]
fn families() -> Vec<Vec<Op>> {
    let whole = |rounding| move |_| floats(move |f, [x]| f.round_to_whole(x, rounding));
    vec![
        family("add", &[Vop2(3), Vop2(50), Vop3(356)], sig!(F32 <- F32, F32), |_| add()),
        family("sub", &[Vop2(4), Vop2(51)], sig!(F32 <- F32, F32), |_| floats(|f, [x, y]| f.add(x, f.neg(y)))),
        family("subrev", &[Vop2(5), Vop2(52)], sig!(F32 <- F32, F32), |_| floats(|f, [x, y]| f.add(f.neg(x), y))),
        family("mul", &[Vop2(8), Vop2(53), Vop3(357)], sig!(F32 <- F32, F32), |_| mul()),
        family("fma", &[Vop3(331), Vop3(843), Vop3(332)], sig!(F32 <- F32, F32, F32), |_| fma()),
        family("fmac", &[Vop2(43), Vop2(54)], sig!(F32 <- F32, F32, F32@Dest), |_| fma()),
        family("fmamk", &[Vop2(44), Vop2(55)], sig!(F32 <- F32, F32@Literal, F32), |_| fma()),
        family("fmaak", &[Vop2(45), Vop2(56)], sig!(F32 <- F32, F32, F32@Literal), |_| fma()),
        family("min", &[Vop2(15), Vop2(58), Vop3(358)], sig!(F32 <- F32, F32), |_| min()),
        family("max", &[Vop2(16), Vop2(57), Vop3(359)], sig!(F32 <- F32, F32), |_| max()),
        family("min3", &[Vop3(337), Vop3(849)], sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.min(f.min(x, y), z))),
        family("max3", &[Vop3(340), Vop3(852)], sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.max(f.max(x, y), z))),
        family("med3", &[Vop3(343), Vop3(855)], sig!(F32 <- F32, F32, F32), |_| floats(|f, [x, y, z]| f.median(x, y, z))),
        family("trunc", &[Vop1(33), Vop1(93), Vop1(23)], sig!(F32 <- F32), whole(Rounding::TOWARD_ZERO)),
        family("ceil", &[Vop1(34), Vop1(92), Vop1(24)], sig!(F32 <- F32), whole(Rounding::UP)),
        family("rndne", &[Vop1(35), Vop1(94), Vop1(25)], sig!(F32 <- F32), whole(Rounding::NEAREST_EVEN)),
        family("floor", &[Vop1(36), Vop1(91), Vop1(26)], sig!(F32 <- F32), whole(Rounding::DOWN)),
        family("fract", &[Vop1(32), Vop1(95), Vop1(62)], sig!(F32 <- F32), |_| floats(|f, [x]| f.fract(x))),
        family("frexp_mant", &[Vop1(64), Vop1(89), Vop1(61)], sig!(F32 <- F32), |_| floats(|f, [x]| f.frexp(x).0)),
        vec![
            op("v_ldexp_f32", Vop3(866), sig!(F32 <- F32, I32), compute(ldexp)),
            op("v_ldexp_f16", Vop2(59), sig!(F16 <- F16, Exponent), compute(ldexp)),
            op("v_ldexp_f64", Vop3(360), sig!(F64 <- F64, I32), compute(ldexp)),
        ],
    ]
}

#[rustfmt::skip]
fn approximate_families() -> Vec<Vec<Op>> {
    vec![
        family("rcp", &[Vop1(42), Vop1(84), Vop1(47)], sig!(F32 <- F32), approximate(|f, x| flushing(f).reciprocal(x))),
        family("rcp_iflag", &[Vop1(43)], sig!(F32 <- F32), approximate(|f, x| flushing(f).reciprocal(x))),
        family("rsq", &[Vop1(46), Vop1(86), Vop1(49)], sig!(F32 <- F32), approximate(|f, x| flushing(f).reciprocal_root(x))),
        family("sqrt", &[Vop1(51), Vop1(85), Vop1(52)], sig!(F32 <- F32), approximate(|f, x| flushing(f).square_root(x))),
        family("exp", &[Vop1(37), Vop1(88)], sig!(F32 <- F32), approximate(|f, x| flushing(f).exp2(x))),
        family("log", &[Vop1(39), Vop1(87)], sig!(F32 <- F32), approximate(|f, x| flushing(f).log2(x))),
        family("sin", &[Vop1(53), Vop1(96)], sig!(F32 <- F32), approximate(|f, x| f.sin(x))),
        family("cos", &[Vop1(54), Vop1(97)], sig!(F32 <- F32), approximate(|f, x| f.cos(x))),
    ]
}

#[rustfmt::skip]
fn single_rows() -> Vec<Op> {
    let exponent = || floats(|f, [x]| f.frexp(x).1);
    let mix_to_half = || floats(|f, sources| f.fma_to(F16, sources));
    vec![
        op("v_frexp_exp_i32_f32", Vop1(63), sig!(I32 <- F32), exponent()).with(Traits::NO_OMOD),
        op("v_frexp_exp_i16_f16", Vop1(90), sig!(I16 <- F16), exponent()),
        op("v_frexp_exp_i32_f64", Vop1(60), sig!(I32 <- F64), exponent()),
        op("v_pk_fmac_f16", Vop2(60), sig!(F16x2 <- F16x2, F16x2, F16x2@Dest), fma()).with(Traits::NO_VOP3).with(Traits::NO_DPP),
        op("v_pk_fma_f16", Vop3p(14), sig!(F16x2 <- F16x2, F16x2, F16x2), fma()),
        op("v_pk_add_f16", Vop3p(15), sig!(F16x2 <- F16x2, F16x2), add()),
        op("v_pk_mul_f16", Vop3p(16), sig!(F16x2 <- F16x2, F16x2), mul()),
        op("v_pk_min_f16", Vop3p(17), sig!(F16x2 <- F16x2, F16x2), min()),
        op("v_pk_max_f16", Vop3p(18), sig!(F16x2 <- F16x2, F16x2), max()),
        op("v_dot2c_f32_f16", Vop2(2), sig!(F32 <- F16x2, F16x2, F32@Dest), dot2()).only(Target::GFX1030).with(Traits::NO_VOP3),
        op("v_dot2_f32_f16", Vop3p(19), sig!(F32 <- F16x2, F16x2, F32), dot2()).only(Target::GFX1030),
        op("v_fma_mix_f32", Vop3p(32), sig!(F32 <- Mix, Mix, Mix), fma()),
        op("v_fma_mixlo_f16", Vop3p(33), sig!(F16 <- Mix, Mix, Mix), mix_to_half()),
        op("v_fma_mixhi_f16", Vop3p(34), sig!(High <- Mix, Mix, Mix), mix_to_half()),
    ]
}

/// The unfused multiply-adds, and Direct3D 9's rule that zero times anything is +0.
#[rustfmt::skip]
fn legacy_rows() -> Vec<Op> {
    let fma_legacy = || floats(|f, [x, y, z]| { let [x, y] = legacy_factors(f, x, y); f.fma(x, y, z) });
    let mad = || floats_always_scaled(|f, [x, y, z]| flushing(f).add(flushing(f).mul(x, y), z));
    let mad_legacy = || floats_always_scaled(|f, [x, y, z]| flushing(f).add(legacy_product(flushing(f), x, y), z));
    vec![
        op("v_mul_legacy_f32", Vop2(7), sig!(F32 <- F32, F32), floats(|f, [x, y]| legacy_product(f, x, y))),
        op("v_mullit_f32", Vop3(336), sig!(F32 <- F32, F32, F32), floats(lighting_product)),
        op("v_fmac_legacy_f32", Vop2(6), sig!(F32 <- F32, F32, F32@Dest), fma_legacy()).only(Target::GFX1030).with(Traits::NO_DPP),
        op("v_fma_legacy_f32", Vop3(320), sig!(F32 <- F32, F32, F32), fma_legacy()).only(Target::GFX1030),
        op("v_mac_legacy_f32", Vop2(6), sig!(F32 <- F32, F32, F32@Dest), mad_legacy()).only(Target::GFX1013).with(Traits::NO_DPP),
        op("v_mad_legacy_f32", Vop3(320), sig!(F32 <- F32, F32, F32), mad_legacy()).only(Target::GFX1013),
        op("v_mac_f32", Vop2(31), sig!(F32 <- F32, F32, F32@Dest), mad()).only(Target::MAD),
        op("v_madmk_f32", Vop2(32), sig!(F32 <- F32, F32@Literal, F32), mad()).only(Target::MAD),
        op("v_madak_f32", Vop2(33), sig!(F32 <- F32, F32, F32@Literal), mad()).only(Target::MAD),
        op("v_mad_f32", Vop3(321), sig!(F32 <- F32, F32, F32), mad()).only(Target::MAD),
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

fn approximate(function: fn(Floats, Float) -> Float) -> impl Fn(Type) -> Meaning {
    move |ty| match ty {
        Type::F32 => floats_always_scaled(move |f, [x]| function(f, x)),
        _ => floats(move |f, [x]| function(f, x)),
    }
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
