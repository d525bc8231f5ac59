//! The least and greatest value of an `int` operation. They let the evaluator use 64-bit columns
//! and drop range checks, so they must never be too tight.

use super::{Function, Op};

pub type Bounds = (i128, i128);

pub const UNBOUNDED: Bounds = (i128::MIN, i128::MAX);

pub fn of(op: Op, operands: &[Bounds]) -> Bounds {
    let a = operands[0];
    let b = operands.get(1).copied().unwrap_or(UNBOUNDED);
    let largest = |(low, high): Bounds| low.saturating_abs().max(high.saturating_abs());
    let all_ones = |value: i128| i128::MAX >> (value | 1).leading_zeros().saturating_sub(1);
    let count = (b.0.clamp(0, 127), b.1.clamp(0, 127));
    match op {
        Op::Add => (a.0.saturating_add(b.0), a.1.saturating_add(b.1)),
        Op::Sub => (a.0.saturating_sub(b.1), a.1.saturating_sub(b.0)),
        Op::Mul => product(a, b),
        Op::Div if b.0 > 0 => at_corners(a, b, |x, y| x / y),
        Op::Rem if a.0 >= 0 => (0, a.1.min(largest(b) - 1).max(0)),
        Op::Div | Op::Rem | Op::Negate => (-largest(a), largest(a)),
        Op::Shl if count.1 < 127 => product(a, (1 << count.0, 1 << count.1)),
        Op::Shr => at_corners(a, count, |x, y| x >> y),
        Op::And if a.0 >= 0 && b.0 >= 0 => (0, a.1.min(b.1)),
        Op::And if a.0 >= 0 || b.0 >= 0 => (0, if a.0 >= 0 { a.1 } else { b.1 }),
        Op::And | Op::Or | Op::Xor => {
            let high = all_ones(largest(a).max(largest(b)));
            (if a.0 >= 0 && b.0 >= 0 { 0 } else { !high }, high)
        }
        Op::Not => (!a.1, !a.0),
        Op::Convert | Op::Require(_) => a,
        Op::Index(_) | Op::Fit { .. } => op.allowed().unwrap_or(a),
        Op::Pick => hull(operands[1..].iter().copied()),
        Op::Nth => (0, operands.len() as i128 - 2),
        Op::Function(Function::Abs) => (0, largest(a)),
        Op::Function(Function::Min) => (a.0.min(b.0), a.1.min(b.1)),
        Op::Function(Function::Max) => (a.0.max(b.0), a.1.max(b.1)),
        Op::Function(Function::PopCount | Function::Ctz) => (0, 128),
        _ => UNBOUNDED,
    }
}

pub fn product(a: Bounds, b: Bounds) -> Bounds {
    at_corners(a, b, i128::saturating_mul)
}

fn at_corners(a: Bounds, b: Bounds, f: impl Fn(i128, i128) -> i128) -> Bounds {
    hull([f(a.0, b.0), f(a.0, b.1), f(a.1, b.0), f(a.1, b.1)].into_iter().map(|value| (value, value)))
}

fn hull(all: impl Iterator<Item = Bounds>) -> Bounds {
    all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0, 0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::{Ty, meaning};

    #[test]
    fn every_result_lies_within_its_bounds() {
        let ends = [-9, -8, -1, 0, 1, 3, 8];
        let ranges: Vec<Bounds> = ends
            .iter()
            .flat_map(|&low| ends.map(|high| (low, high)))
            .filter(|(low, high)| low <= high)
            .collect();
        let functions = [Function::Abs, Function::Min, Function::Max].map(Op::Function);
        let arithmetic = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Negate];
        for op in
            [&arithmetic[..], &[Op::Shl, Op::Shr, Op::And, Op::Or, Op::Xor, Op::Not], &functions].concat()
        {
            for (&a, &b) in ranges.iter().flat_map(|a| ranges.iter().map(move |b| (a, b))) {
                let (low, high) = of(op, &[a, b]);
                for (x, y) in (a.0..=a.1).flat_map(|x| (b.0..=b.1).map(move |y| (x, y))) {
                    if let Ok(value) = meaning::apply(op, Ty::Int, Ty::Int, &[x, y]) {
                        assert!((low..=high).contains(&value), "{op:?} of {x} in {a:?} and {y} in {b:?}");
                    }
                }
            }
        }
    }
}
