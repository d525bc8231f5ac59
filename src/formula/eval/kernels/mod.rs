//! Loops that the compiler can vectorise, for the operations that large buffers mostly need. Each
//! gives what `meaning` gives; one that cannot declines, and `meaning` is used instead.

mod convert;
mod floats;
mod fold;
mod integers;
mod library;
mod loops;
mod remembered;
#[cfg(test)]
mod tests;

use super::Column;
use super::column::Width::{Exact, Narrow, Wide};
use crate::base::mix::mix;
use crate::formula::{Op, Ty};
pub use fold::{Rows, fold};
pub use loops::append;
use loops::{map1, map2, map3};

/// Fills `out` and returns true, or leaves it empty.
pub fn run(op: Op, out: &mut Column, operands: &[&Column]) -> bool {
    if out.width == Exact || operands.iter().any(|operand| operand.width == Exact) {
        return false;
    }
    let done = match (op, operands) {
        (Op::Convert | Op::Bitcast, [a]) => convert::run(op, out, a),
        (Op::Require(_), [value, holds, _]) => {
            holds.count(holds.len()) == holds.len() && {
                convert::run(Op::Bitcast, out, value);
                out.spread(operands.iter().map(|operand| operand.len()).max().unwrap_or(1));
                true
            }
        }
        (Op::Mix, [a, b]) => map2(out, a, b, mix),
        (Op::Between, [draws, low, high]) => convert::between(out, draws, low, high),
        (Op::Not, [a]) if a.ty == Ty::Bool => map1(out, a, |flag: u32| flag ^ 1),
        (Op::Nth, _) => false,
        _ => match operands[0].ty.float() {
            Some(float) => floats::run(op, float, out, operands),
            None => integers::run(op, out, operands),
        },
    };
    wrap(out);
    done
}

/// The values of `?:`, on columns of one width.
pub fn select(out: &mut Column, flags: &Column, items: &[&Column], len: usize) -> bool {
    let &[no, yes] = items else { return false };
    if flags.ty != Ty::Bool || no.width != out.width || yes.width != out.width {
        return false;
    }
    match out.width {
        Narrow => {
            map3(out, [flags, no, yes], len, |flag: u32, no: u32, yes| if flag == 0 { no } else { yes })
        }
        Wide => map3(out, [flags, no, yes], len, |flag: u32, no: u64, yes| if flag == 0 { no } else { yes }),
        Exact => false,
    }
}

pub fn can_check_range(out: &Column, values: &Column) -> bool {
    out.width == Wide && values.width == Wide
}

/// Copies the values of an `Index` or a `Fit`, and returns the elements that it does not allow.
pub fn copy_finding_outside(op: Op, out: &mut Column, values: &Column) -> Vec<usize> {
    let (low, high) = op.allowed().expect("the operation checks a range");
    let allowed = low as i64..=high.min(i64::MAX.into()) as i64;
    out.wide.extend_from_slice(&values.wide);
    loops::positions(&values.wide, move |x| !allowed.contains(&(x as i64)))
}

/// Cuts 8-bit and 16-bit values, computed in 32 bits, back to their type.
pub fn wrap(out: &mut Column) {
    let unused = match out.ty.bits() {
        bits @ (8 | 16) if out.ty.is_integer() => 32 - bits as u32,
        _ => return,
    };
    match out.signed {
        true => out.narrow.iter_mut().for_each(|x| *x = ((*x << unused) as i32 >> unused) as u32),
        false => out.narrow.iter_mut().for_each(|x| *x = *x << unused >> unused),
    }
}
