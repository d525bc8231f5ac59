//! Scalar arithmetic, logic and moves: SOP1, SOP2 and SOPK.

use super::Meaning;
use super::bits::{highest_one, lowest_one, ones, pack, sign_bits};
use super::compute::{Shareable, compute, wides, words};
use super::integer::product;
use crate::amd::isa::{Facts, Operation, Signature, Type, op, sig};
use crate::amd::lower::alu::Alu;
use crate::ir::{Bit, Builder, Value, Wide};

pub fn rows() -> Vec<Operation> {
    let mut rows = arithmetic();
    rows.extend(bit_rows());
    rows.extend([Size::Word, Size::Pair].into_iter().flat_map(sized));
    rows.extend([Size::Word, Size::Pair].into_iter().flat_map(logic));
    rows
}

#[rustfmt::skip]
fn arithmetic() -> Vec<Operation> {
    let mut rows = vec![
        op("s_add_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), wides(|b, [x, y]| carrying(b, b.add64(x, y)))),
        op("s_sub_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), wides(|b, [x, y]| carrying(b, b.sub64(x, y)))),
        op("s_add_i32", Facts::SCALAR, sig!(I32, Scc <- I32, I32), wides(|b, [x, y]| overflowing(b, b.add64(x, y)))),
        op("s_sub_i32", Facts::SCALAR, sig!(I32, Scc <- I32, I32), wides(|b, [x, y]| overflowing(b, b.sub64(x, y)))),
        op("s_addc_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32, Scc), wides(|b, [x, y, carry]| carrying(b, b.add64(b.add64(x, y), carry)))),
        op("s_subb_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32, Scc), wides(|b, [x, y, borrow]| carrying(b, b.sub64(b.sub64(x, y), borrow)))),
        op("s_min_i32", Facts::SCALAR, sig!(I32, Scc <- I32, I32), words(|b, [x, y]| (b.smin(x, y), b.slt(x, y)))),
        op("s_min_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), words(|b, [x, y]| (b.umin(x, y), b.ult(x, y)))),
        op("s_max_i32", Facts::SCALAR, sig!(I32, Scc <- I32, I32), words(|b, [x, y]| (b.smax(x, y), b.sgt(x, y)))),
        op("s_max_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), words(|b, [x, y]| (b.umax(x, y), b.ugt(x, y)))),
        op("s_max_i32/rdna3", Facts::SCALAR, sig!(I32, Scc <- I32, I32), words(|b, [x, y]| (b.smax(x, y), b.sge(x, y)))),
        op("s_max_u32/rdna3", Facts::SCALAR, sig!(U32, Scc <- U32, U32), words(|b, [x, y]| (b.umax(x, y), b.uge(x, y)))),
        op("s_mul_i32", Facts::SCALAR, sig!(I32 <- I32, I32), words(|b, [x, y]| b.mul(x, y))),
        op("s_add_nc_u64", Facts::SCALAR, sig!(U64 <- U64, U64), wides(|b, [x, y]| b.add64(x, y))),
        op("s_sub_nc_u64", Facts::SCALAR, sig!(U64 <- U64, U64), wides(|b, [x, y]| b.sub64(x, y))),
        op("s_mul_u64", Facts::SCALAR, sig!(U64 <- U64, U64), wides(|b, [x, y]| product(b, x, y))),
        op("s_absdiff_i32", Facts::SCALAR, sig!(I32, Scc <- I32, I32), tested(|b, [x, y]| b.abs(b.sub(x.lo, y.lo)))),
        op("s_mul_hi_u32", Facts::SCALAR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.umulhi(x, y))),
        op("s_mul_hi_i32", Facts::SCALAR, sig!(I32 <- I32, I32), words(|b, [x, y]| b.smulhi(x, y))),
        op("s_abs_i32", Facts::SCALAR, sig!(I32, Scc <- I32), tested(|b, [x]| b.abs(x.lo))),
        op("s_movk_i32", Facts::SCALAR, sig!(I32 <- I32@Imm), words(|_, [x]| x)),
        op("s_cmovk_i32", Facts::SCALAR, sig!(I32 <- I32@Imm, Scc, I32@Dest), compute(|b, [x, scc, old]| b.select(scc.bit, x.word(), old.word()))),
        op("s_addk_i32", Facts::SCALAR, sig!(I32, Scc <- I32@Dest, I32@Imm), wides(|b, [x, y]| overflowing(b, b.add64(x, y)))),
        op("s_mulk_i32", Facts::SCALAR, sig!(I32 <- I32@Dest, I32@Imm), words(|b, [x, y]| b.mul(x, y))),
    ];
    rows.extend((1..=4).map(|count: u32| {
        let meaning = wides(move |b, [x, y]| carrying(b, b.add64(b.shl64(x, count), y)));
        op(format!("s_lshl{count}_add_u32"), Facts::SCALAR, sig!(U32, Scc <- U32, U32), meaning)
    }));
    rows
}

#[rustfmt::skip]
fn bit_rows() -> Vec<Operation> {
    vec![
        op("s_brev_b32", Facts::SCALAR, sig!(U32 <- U32), words(|b, [x]| b.reverse(x))),
        op("s_brev_b64", Facts::SCALAR, sig!(U64 <- U64), wides(|b, [x]| Wide::new(b.reverse(x.hi), b.reverse(x.lo)))),
        op("s_flbit_i32", Facts::SCALAR, sig!(I32 <- I32), wides(|b, [x]| sign_bits(b, x, 32))),
        op("s_flbit_i32_i64", Facts::SCALAR, sig!(I32 <- I64), wides(|b, [x]| sign_bits(b, x, 64))),
        op("s_sext_i32_i8", Facts::SCALAR, sig!(I32 <- U32), words(|b, [x]| b.signed_field(x, 0, 8))),
        op("s_sext_i32_i16", Facts::SCALAR, sig!(I32 <- U32), words(|b, [x]| b.signed_field(x, 0, 16))),
        op("s_bitreplicate_b64_b32", Facts::SCALAR, sig!(U64 <- U32), words(|b, [x]| Wide::new(doubled(b, x), doubled(b, b.shr(x, 16))))),
        op("s_lshl_b32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), tested(|b, [x, count]| b.shl(x.lo, count.lo))),
        op("s_lshl_b64", Facts::SCALAR, sig!(U64, Scc <- U64, U32), tested(|b, [x, count]| b.shl64(x, count.lo))),
        op("s_lshr_b32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), tested(|b, [x, count]| b.shr(x.lo, count.lo))),
        op("s_lshr_b64", Facts::SCALAR, sig!(U64, Scc <- U64, U32), tested(|b, [x, count]| b.shr64(x, count.lo))),
        op("s_ashr_i32", Facts::SCALAR, sig!(I32, Scc <- I32, U32), tested(|b, [x, count]| b.sar(x.lo, count.lo))),
        op("s_ashr_i64", Facts::SCALAR, sig!(I64, Scc <- I64, U32), tested(|b, [x, count]| b.sar64(x, count.lo))),
        op("s_bfm_b32", Facts::SCALAR, sig!(U32 <- U32, U32), words(|b, [width, offset]| ones(b, width, offset))),
        op("s_bfm_b64", Facts::SCALAR, sig!(U64 <- U32, U32), words(|b, [width, offset]| b.shl64(b.sub64(b.shl64(1, width), 1), offset))),
        op("s_bfe_u32", Facts::SCALAR, sig!(U32, Scc <- U32, U32), tested(|b, [x, field]| extract(b, x, field.lo))),
        op("s_bfe_i32", Facts::SCALAR, sig!(I32, Scc <- I32, U32), tested(|b, [x, field]| extract(b, x, field.lo))),
        op("s_bfe_u64", Facts::SCALAR, sig!(U64, Scc <- U64, U32), tested(|b, [x, field]| extract(b, x, field.lo))),
        op("s_bfe_i64", Facts::SCALAR, sig!(I64, Scc <- I64, U32), tested(|b, [x, field]| extract(b, x, field.lo))),
        op("s_pack_ll_b32_b16", Facts::SCALAR, sig!(U32 <- U32, U32), words(|b, [x, y]| pack(b, x, y))),
        op("s_pack_lh_b32_b16", Facts::SCALAR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.blend(0xffff, x, y))),
        op("s_pack_hl_b32_b16", Facts::SCALAR, sig!(U32 <- U32, U32), words(|b, [x, y]| pack(b, b.shr(x, 16), y))),
        op("s_pack_hh_b32_b16", Facts::SCALAR, sig!(U32 <- U32, U32), words(|b, [x, y]| b.blend(0xffff, b.shr(x, 16), y))),
    ]
}

/// Many rows come as a `_b32` and a `_b64`.
#[derive(Clone, Copy)]
pub enum Size {
    Word,
    Pair,
}

impl Size {
    pub fn bits(self) -> u32 {
        32 << self as u32
    }

    /// `signature` is the `_b64`'s.
    fn row(self, stem: &str, signature: Signature, meaning: Meaning) -> Operation {
        op(format!("{stem}_b{}", self.bits()), Facts::SCALAR, self.signature(signature), meaning)
    }

    pub fn signature(self, of_pairs: Signature) -> Signature {
        match self {
            Size::Word => of_pairs.replacing(Type::U64, Type::U32),
            Size::Pair => of_pairs,
        }
    }

    /// The bit that `index` names.
    pub fn bit(self, b: &Builder, index: Wide) -> Wide {
        b.shl64(1, b.and(index.lo, self.bits() - 1))
    }

    fn invert(self, b: &Builder, x: Wide) -> Wide {
        b.xor64(x, u64::MAX >> (64 - self.bits()))
    }
}

#[rustfmt::skip]
fn sized(size: Size) -> Vec<Operation> {
    
    vec![
        size.row("s_mov", sig!(U64 <- U64), wides(|_, [x]| x)),
        size.row("s_cmov", sig!(U64 <- U64, Scc, U64@Dest), compute(|b, [x, scc, old]| b.select64(scc.bit, x.wide(), old.wide()))),
        size.row("s_not", sig!(U64, Scc <- U64), tested(|b, [x]| b.not64(x))),
        size.row("s_wqm", sig!(U64, Scc <- U64), tested(|b, [x]| Wide::new(b.mul(quads(b, x.lo), 15), b.mul(quads(b, x.hi), 15)))),
        size.row("s_bcnt0_i32", sig!(I32, Scc <- U64), tested(move |b, [x]| b.popcount64(size.invert(b, x)))),
        size.row("s_bcnt1_i32", sig!(I32, Scc <- U64), tested(|b, [x]| b.popcount64(x))),
        size.row("s_ff0_i32", sig!(I32 <- U64), wides(move |b, [x]| lowest_one(b, size.invert(b, x)))),
        size.row("s_ff1_i32", sig!(I32 <- U64), wides(|b, [x]| lowest_one(b, x))),
        size.row("s_flbit_i32", sig!(I32 <- U64), wides(move |b, [x]| highest_one(b, x, size.bits()))),
        size.row("s_bitset0", sig!(U64 <- U32, U64@Dest), wides(move |b, [index, old]| b.and64(old, b.not64(size.bit(b, index))))),
        size.row("s_bitset1", sig!(U64 <- U32, U64@Dest), wides(move |b, [index, old]| b.or64(old, size.bit(b, index)))),
        size.row("s_quadmask", sig!(U64, Scc <- U64), tested(|b, [x]| b.or(quad_mask(b, x.lo), b.shl(quad_mask(b, x.hi), 8)))),
        size.row("s_cselect",  sig!(U64 <- U64, U64, Scc), compute(|b, [x, y, scc]| b.select64(scc.bit, x.wide(), y.wide()))),
    ]
}

type Logic = fn(&Builder, Wide, Wide) -> Wide;

/// The last two exist only as forms that write `exec`.
const LOGIC: [(&str, Logic); 10] = [
    ("and", |b, x, y| b.and64(x, y)),
    ("or", |b, x, y| b.or64(x, y)),
    ("xor", |b, x, y| b.xor64(x, y)),
    ("andn2", |b, x, y| b.and64(x, b.not64(y))),
    ("orn2", |b, x, y| b.or64(x, b.not64(y))),
    ("nand", |b, x, y| b.not64(b.and64(x, y))),
    ("nor", |b, x, y| b.not64(b.or64(x, y))),
    ("xnor", |b, x, y| b.not64(b.xor64(x, y))),
    ("andn1", |b, x, y| b.and64(b.not64(x), y)),
    ("orn1", |b, x, y| b.or64(b.not64(x), y)),
];

fn logic(size: Size) -> Vec<Operation> {
    let writing_exec = |name: String, logic: Logic, saves: bool| {
        let meaning = wides(move |b, [x, exec]| {
            let (new, any) = with_scc(b, logic(b, x, exec));
            (if saves { exec } else { new }, new, any)
        });
        size.row(&name, sig!(U64, U64@Exec, Scc <- U64, U64@Exec), meaning)
    };
    let plain = LOGIC[..8].iter().map(|&(name, logic)| {
        size.row(&format!("s_{name}"), sig!(U64, Scc <- U64, U64), tested(move |b, [x, y]| logic(b, x, y)))
    });
    let saving = LOGIC.map(|(name, logic)| writing_exec(format!("s_{name}_saveexec"), logic, true));
    let writing =
        [LOGIC[3], LOGIC[8]].map(|(name, logic)| writing_exec(format!("s_{name}_wrexec"), logic, false));
    plain.chain(saving).chain(writing).collect()
}

/// Like `wides`, for a row that sets `scc` unless its result is zero.
fn tested<const N: usize, R: Into<Wide>>(row: impl Fn(&Alu, [Wide; N]) -> R + Shareable) -> Meaning {
    wides(move |b, sources| with_scc(b, row(b, sources).into()))
}

fn with_scc(b: &Alu, result: Wide) -> (Wide, Bit) {
    let result = if matches!(b.result, Type::U64 | Type::I64) { result } else { result.lo.into() };
    (result, b.ne64(result, 0))
}

fn carrying(b: &Builder, exact: Wide) -> (Value, Bit) {
    (exact.lo, b.ne(exact.hi, 0))
}

fn overflowing(b: &Builder, exact: Wide) -> (Value, Bit) {
    (exact.lo, b.ne(exact.hi, b.sar(exact.lo, 31)))
}

/// `field` has the offset in its low bits and the width in bits 22:16. The result's type has the sign.
fn extract(b: &Alu, x: Wide, field: Value) -> Wide {
    let is_signed = matches!(b.result, Type::I32 | Type::I64);
    let shift_right = |x, count| if is_signed { b.sar64(x, count) } else { b.shr64(x, count) };
    let offset = b.field(field, 0, if matches!(b.result, Type::U64 | Type::I64) { 6 } else { 5 });
    let width = b.field(field, 16, 7);
    let unused = b.sub(64, b.umin(width, 64));
    b.select64(b.eq(width, 0), 0, shift_right(b.shl64(shift_right(x, offset), unused), unused))
}

/// The lowest bit of each group of four that has any set.
fn quads(b: &Builder, x: Value) -> Value {
    let pairs = b.or(x, b.shr(x, 1));
    b.and(b.or(pairs, b.shr(pairs, 2)), 0x1111_1111)
}

fn quad_mask(b: &Builder, x: Value) -> Value {
    let steps = [(3, 0x0303_0303), (6, 0x000f_000f), (12, 0xff)];
    steps.into_iter().fold(quads(b, x), |bits, (count, mask)| b.and(b.or(bits, b.shr(bits, count)), mask))
}

/// Each bit of the low half, twice.
fn doubled(b: &Builder, x: Value) -> Value {
    let steps = [(8, 0x00ff_00ff), (4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
    let spread = |bits, (count, mask): (u32, u32)| b.and(b.or(bits, b.shl(bits, count)), mask);
    b.mul(steps.into_iter().fold(b.field(x, 0, 16), spread), 3)
}
