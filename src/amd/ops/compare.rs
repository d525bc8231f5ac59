//! Comparisons: SOPC, SOPK's `s_cmpk` and VOPC.
//!
//! A test is a set of the outcomes that make it true: bit 0 less, bit 1 equal, bit 2 greater, and for
//! floats bit 3 unordered.

use super::Meaning;
use super::compute::{compute, floats, wides};
use super::scalar::Size;
use crate::amd::isa::Type::{self, *};
use crate::amd::isa::{Facts, Operation, Place, Signature, op, sig};
use crate::ir::{Bit, Builder, Wide};

const INTEGER_TESTS: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
const FLOAT_TESTS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];

const SCALAR_TESTS: [(&str, u16); 6] = [("eq", 2), ("lg", 5), ("gt", 4), ("ge", 6), ("lt", 1), ("le", 3)];

pub fn rows() -> Vec<Operation> {
    let mut rows = scalar_rows();
    for (suffix, ty) in [("i32", I32), ("i64", I64), ("u32", U32), ("u64", U64)] {
        rows.extend((0..8).flat_map(|test| integer_rows(suffix, ty, test)));
    }
    // The 16-bit integers have no `f` and no `t`.
    for (suffix, ty) in [("i16", I16), ("u16", U16)] {
        rows.extend((1..7).flat_map(|test| integer_rows(suffix, ty, test)));
    }
    for (suffix, ty) in [("f32", F32), ("f64", F64), ("f16", F16)] {
        rows.extend((0..16).flat_map(|test| float_rows(suffix, ty, test)));
        let signature = sig!(Mask <- F32, U32).replacing(F32, ty);
        rows.extend(with_exec_form(&format!("class_{suffix}"), signature, is_of_class));
    }
    rows.extend(with_exec_form("class_f16/rdna3", sig!(Mask <- F16, Exponent), is_of_class));
    // The scalar ones have no `f` and no `tru`.
    for (suffix, ty) in [("f32", F32), ("f16", F16)] {
        rows.extend((1..15).map(|test| {
            let name = format!("s_cmp_{}_{suffix}", FLOAT_TESTS[usize::from(test)]);
            op(name, Facts::SCALAR, sig!(Scc <- F32, F32).replacing(F32, ty), float_test(test))
        }));
    }
    rows
}

fn scalar_rows() -> Vec<Operation> {
    let mut rows = Vec::new();
    for (name, test) in SCALAR_TESTS {
        let row = |stem, suffix, ty, signature: Signature| {
            op(
                format!("{stem}_{name}_{suffix}"),
                Facts::SCALAR,
                signature.replacing(I32, ty),
                integers(ty, test),
            )
        };
        for (suffix, ty) in [("i32", I32), ("u32", U32)] {
            rows.push(row("s_cmp", suffix, ty, sig!(Scc <- I32, I32)));
            rows.push(row("s_cmpk", suffix, ty, sig!(Scc <- I32, I32@Imm)));
        }
        // Pairs are only tested for equality, which treats less and greater alike.
        if test & 1 == test >> 2 {
            rows.push(row("s_cmp", "u64", U64, sig!(Scc <- I32, I32)));
        }
    }
    for (size, digit) in [Size::Word, Size::Pair].into_iter().flat_map(|size| [(size, 0), (size, 1)]) {
        let meaning = wides(move |b, [x, index]| {
            b.differ(b.eq64(b.and64(x, size.bit(b, index)), 0), (digit == 1).into())
        });
        let name = format!("s_bitcmp{digit}_b{}", size.bits());
        rows.push(op(name, Facts::SCALAR, size.signature(sig!(Scc <- U64, U32)), meaning));
    }
    rows
}

fn integer_rows(suffix: &str, ty: Type, test: u16) -> [Operation; 2] {
    let name = format!("{}_{suffix}", INTEGER_TESTS[usize::from(test)]);
    with_exec_form(&name, sig!(Mask <- I32, I32).replacing(I32, ty), || integers(ty, test))
}

fn integers(ty: Type, test: u16) -> Meaning {
    wides(move |b, [x, y]| {
        let less = |x: Wide, y: Wide| match ty {
            I64 => b.slt64(x, y),
            U64 => b.ult64(x, y),
            I16 | I32 => b.slt(x.lo, y.lo),
            _ => b.ult(x.lo, y.lo),
        };
        let equal = if matches!(ty, I64 | U64) { b.eq64(x, y) } else { b.eq(x.lo, y.lo) };
        holds(b, test, &[less(x, y), equal, less(y, x)])
    })
}

fn is_of_class() -> Meaning {
    compute(|b, [x, classes]| b.bit(classes.word(), b.floats.class(x.float())))
}

fn float_test(test: u16) -> Meaning {
    floats(move |f, [x, y]| {
        let relation = f.compare(x, y);
        holds(f.b, test, &[relation.less, relation.equal, relation.greater, relation.unordered])
    })
}

fn float_rows(suffix: &str, ty: Type, test: u16) -> [Operation; 2] {
    let name = format!("{}_{suffix}", FLOAT_TESTS[usize::from(test)]);
    with_exec_form(&name, sig!(Mask <- F32, F32).replacing(F32, ty), || float_test(test))
}

/// Whether the one outcome that is true has its bit in `test`. Looks at as few as it can.
fn holds(b: &Builder, test: u16, outcomes: &[Bit]) -> Bit {
    let inverted = test.count_ones() as usize * 2 > outcomes.len();
    let listed = outcomes.iter().enumerate().filter(|(index, _)| (test >> index & 1 == 1) != inverted);
    b.differ(b.any(listed.map(|(_, &outcome)| outcome)), inverted.into())
}

/// A `v_cmp`, and the `v_cmpx` that writes `exec` instead.
fn with_exec_form(name: &str, signature: Signature, meaning: impl Fn() -> Meaning) -> [Operation; 2] {
    let to_exec = Signature { results: vec![signature.results[0].at(Place::Exec)], ..signature.clone() };
    [
        op(format!("v_cmp_{name}"), Facts::VECTOR, signature, meaning()),
        op(format!("v_cmpx_{name}"), Facts::VECTOR, to_exec, meaning()),
    ]
}
