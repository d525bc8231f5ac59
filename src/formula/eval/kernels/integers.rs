//! Kernels for integers and conditions.

use super::loops::{Word, map1, map2};
use super::{Column, Narrow};
use crate::formula::{Function, Op, Ty};

pub fn run(op: Op, out: &mut Column, operands: &[&Column]) -> bool {
    match (operands, operands[0].width) {
        ([a], Narrow) => narrow::unary(op, out, a),
        ([a], _) => wide::unary(op, out, a),
        ([a, b], Narrow) => narrow::binary(op, out, a, b),
        ([a, b], _) => wide::binary(op, out, a, b),
        ([a, offset, width], Narrow) if op == Op::Function(Function::Field) => {
            narrow::field(out, a, offset, width)
        }
        ([a, offset, width], _) if op == Op::Function(Function::Field) => wide::field(out, a, offset, width),
        _ => false,
    }
}

macro_rules! integer_kernels {
    ($module:ident, $word:ty, $signed:ty, $double:ty, $signed_double:ty) => {
        mod $module {
            use super::*;

            type W = $word;
            type S = $signed;

            pub fn unary(op: Op, out: &mut Column, a: &Column) -> bool {
                // The bits of the word above those of the type. An `int` has no width to count in.
                let unused = a.ty.typed().map(|scalar| W::BITS - scalar.bits());
                match (op, unused) {
                    (Op::Not, _) => map1(out, a, |x: W| !x),
                    (Op::Negate, _) => map1(out, a, W::wrapping_neg),
                    (Op::Function(Function::Abs), _) if a.signed => {
                        map1(out, a, |x: W| (x as S).unsigned_abs())
                    }
                    (Op::Function(Function::PopCount), Some(unused)) => {
                        map1(out, a, move |x: W| W::from((x << unused).count_ones()))
                    }
                    (Op::Function(Function::Clz), Some(unused)) => {
                        map1(out, a, move |x: W| W::from((x << unused >> unused).leading_zeros() - unused))
                    }
                    (Op::Function(Function::Ctz), Some(unused)) => {
                        map1(out, a, move |x: W| W::from(x.trailing_zeros().min(W::BITS - unused)))
                    }
                    (Op::Function(Function::Reverse), Some(unused)) => {
                        map1(out, a, move |x: W| x.reverse_bits() >> unused)
                    }
                    _ => false,
                }
            }

            pub fn binary(op: Op, out: &mut Column, a: &Column, b: &Column) -> bool {
                // Flipping the sign bit turns a signed order into an unsigned one.
                let flip = if a.signed { S::MIN as W } else { 0 };
                match op {
                    Op::Add => map2(out, a, b, W::wrapping_add),
                    Op::Sub => map2(out, a, b, W::wrapping_sub),
                    Op::Mul => map2(out, a, b, W::wrapping_mul),
                    Op::Div | Op::Rem => divide(op, out, a, b),
                    Op::Shl | Op::Shr => shift(op, out, a, b),
                    Op::And => map2(out, a, b, |x: W, y: W| x & y),
                    Op::Or => map2(out, a, b, |x: W, y: W| x | y),
                    Op::Xor => map2(out, a, b, |x: W, y: W| x ^ y),
                    Op::Eq | Op::Same { .. } => map2(out, a, b, |x: W, y: W| u32::from(x == y)),
                    Op::Ne => map2(out, a, b, |x: W, y: W| u32::from(x != y)),
                    Op::Lt => map2(out, a, b, move |x: W, y: W| u32::from(x ^ flip < y ^ flip)),
                    Op::Le => map2(out, a, b, move |x: W, y: W| u32::from(x ^ flip <= y ^ flip)),
                    Op::Function(Function::Min) => {
                        map2(out, a, b, move |x: W, y: W| (x ^ flip).min(y ^ flip) ^ flip)
                    }
                    Op::Function(Function::Max) => {
                        map2(out, a, b, move |x: W, y: W| (x ^ flip).max(y ^ flip) ^ flip)
                    }
                    Op::Function(Function::MulHi) if !a.signed => {
                        let bits = a.ty.bits();
                        map2(out, a, b, move |x: W, y: W| {
                            ((<$double>::from(x) * <$double>::from(y)) >> bits) as W
                        })
                    }
                    Op::Function(Function::MulHi) if a.ty != Ty::Int => {
                        let (bits, widened) = (a.ty.bits(), |x: W| <$signed_double>::from(x as S));
                        map2(out, a, b, move |x: W, y: W| ((widened(x) * widened(y)) >> bits) as W)
                    }
                    _ => false,
                }
            }

            /// The same field of each value, if it lies within the word.
            pub fn field(out: &mut Column, a: &Column, offset: &Column, width: &Column) -> bool {
                let (Some(offset @ 0..), Some(width @ 1..)) = (offset.uniform(), width.uniform()) else {
                    return false;
                };
                if a.ty == Ty::Int || offset + width > W::BITS.into() {
                    return false;
                }
                let (above, unused) = (W::BITS - (offset + width) as u32, W::BITS - width as u32);
                match a.signed {
                    true => map1(out, a, move |x: W| ((x << above) as S >> unused) as W),
                    false => map1(out, a, move |x: W| x << above >> unused),
                }
            }

            fn divide(op: Op, out: &mut Column, a: &Column, b: &Column) -> bool {
                let words = |column| W::of(column).iter();
                if words(b).any(|&divisor| divisor == 0) {
                    return false;
                }
                let is_small = |column| words(column).fold(0, |all, &word| all | word) >> 31 == 0;
                if let Some(divisor) =
                    b.uniform().filter(|&divisor| divisor > 1 && is_small(a) && is_small(b))
                {
                    // Lemire, Kaser and Kurz: for 32-bit numbers, a product with 2^64 / divisor, rounded up.
                    let (divisor, inverse) = (divisor as W, u128::from(u64::MAX / divisor as u64 + 1));
                    let quotient = move |x: W| ((u128::from(x) * inverse) >> 64) as W;
                    return match op {
                        Op::Div => map1(out, a, quotient),
                        _ => map1(out, a, move |x: W| x - quotient(x) * divisor),
                    };
                }
                match (op, a.signed) {
                    (Op::Div, false) => map2(out, a, b, |x: W, y: W| x / y),
                    (Op::Div, true) => map2(out, a, b, |x: W, y: W| (x as S).wrapping_div(y as S) as W),
                    (_, false) => map2(out, a, b, |x: W, y: W| x % y),
                    (_, true) => map2(out, a, b, |x: W, y: W| (x as S).wrapping_rem(y as S) as W),
                }
            }

            fn shift(op: Op, out: &mut Column, a: &Column, counts: &Column) -> bool {
                if counts.wide.iter().fold(0, |all, &count| all | count) >= W::BITS.into() {
                    return false;
                }
                match (op, a.signed) {
                    (Op::Shl, _) => map2(out, a, counts, |x: W, count: u64| x.wrapping_shl(count as u32)),
                    (_, false) => map2(out, a, counts, |x: W, count: u64| x.wrapping_shr(count as u32)),
                    (_, true) => {
                        map2(out, a, counts, |x: W, count: u64| (x as S).wrapping_shr(count as u32) as W)
                    }
                }
            }
        }
    };
}

integer_kernels!(narrow, u32, i32, u64, i64);
integer_kernels!(wide, u64, i64, u128, i128);
