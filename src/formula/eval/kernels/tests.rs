use super::*;
use crate::formula::{Fold, Function, data, meaning};
use crate::num::ScalarType;
use crate::syntax::ast::Unit;

fn column(ty: Ty, values: &[i128]) -> Column {
    let mut column = Column::new(ty, (0, 0));
    column.extend(values.iter().copied());
    column
}

/// Returns whether a kernel took the operation.
fn agrees(op: Op, to: Ty, operands: &[&Column]) -> bool {
    let mut out = Column::new(to, (0, 0));
    let taken = run(op, &mut out, operands);
    for k in 0..out.len() {
        let values: Vec<i128> = operands.iter().map(|operand| operand.get(k)).collect();
        let expected = meaning::apply(op, to, operands[0].ty, &values);
        assert_eq!(Ok(out.get(k)), expected, "{op:?} from {} to {to} of {values:x?}", operands[0].ty);
    }
    let len = operands.iter().map(|operand| operand.len()).max().unwrap();
    assert_eq!(out.len(), if taken { len } else { 0 });
    taken
}

/// Its corners, a signalling NaN and some random patterns.
fn samples(scalar: ScalarType) -> Vec<i128> {
    let drawn = (0..32).map(|n| scalar.wrap((mix(1, n) >> (n % 2 * 40)).into()));
    let signalling = scalar.float().map(|float| scalar.wrap((float.infinity() | 1).into()));
    data::corners(scalar).into_iter().chain(drawn).chain(signalling).collect()
}

/// How many of the operations a kernel took.
fn taken(ops: &[Op], to: Ty, operands: &[&Column]) -> usize {
    ops.iter().filter(|&&op| agrees(op, to, operands)).count()
}

#[test]
fn operations_on_two_values_give_what_the_meaning_gives() {
    use Function::*;
    let shared = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Function(Min), Op::Function(Max)];
    let tests = [Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Same { any_nan: true }, Op::Same { any_nan: false }];
    for scalar in ScalarType::ALL {
        let (ty, values) = (Ty::Typed(scalar), samples(scalar));
        let own = match scalar.is_float() {
            true => [CopySign, Pow, Atan2].map(Op::Function).to_vec(),
            false => vec![Op::And, Op::Or, Op::Xor, Op::Function(MulHi)],
        };
        let all = column(ty, &values);
        let natural =
            column(ty, &Vec::from_iter(values.iter().map(|value| value & 0x7fff_ffff & scalar.range().1)));
        for (index, &value) in values.iter().enumerate() {
            let rotated = column(ty, &[&values[index..], &values[..index]].concat());
            let one = column(ty, &[value]);
            for pair in [[&all, &one], [&one, &all], [&all, &rotated], [&natural, &one]] {
                assert!(taken(&shared, ty, &pair) >= 5 && taken(&own, ty, &pair) >= 3);
                assert_eq!(taken(&tests, Ty::Bool, &pair), tests.len());
            }
            if !scalar.is_float() {
                let count = column(Ty::Int, &[index as i128 - 1]);
                assert!(taken(&[Op::Shl, Op::Shr], ty, &[&all, &count]) == 2 || !(1..=32).contains(&index));
                let width = column(Ty::Int, &[index as i128 % 7]);
                assert!(agrees(Op::Function(Field), ty, &[&all, &count, &width]) || index != 5);
                continue;
            }
            assert!(agrees(Op::Function(Ldexp), ty, &[&all, &column(Ty::Int, &[index as i128 * 5 - 160])]));
            assert!(agrees(Op::Function(Fma), ty, &[&all, &rotated, &one]));
            assert!(agrees(Op::Function(Fma), ty, &[&all, &one, &all]));
            for amount in [0.0, 0.5, 1.0, 50.0, 1e300_f64] {
                let amount = column(Ty::Real, &[amount.to_bits().into()]);
                let units = [Unit::Ulp, Unit::Absolute, Unit::Percent].map(Op::Near);
                assert_eq!(taken(&units, Ty::Bool, &[&all, &rotated, &amount]), 3);
            }
        }
    }
}

#[test]
fn operations_on_one_value_give_what_the_meaning_gives() {
    use Function::*;
    for scalar in ScalarType::ALL {
        let (ty, all) = (Ty::Typed(scalar), &column(Ty::Typed(scalar), &samples(scalar)));
        if scalar.is_float() {
            let functions =
                [Abs, Sqrt, Floor, Ceil, Trunc, RoundEven, Exp, Exp2, Log, Log2, Sin, Cos, Tanh, Erf]
                    .map(Op::Function);
            let more =
                [Tan, Asin, Acos, Atan, Sinh, Cosh, Erfc, Flush, NextUp, NextDown, Ulp].map(Op::Function);
            // A long column of a narrow format goes through a table.
            for values in [all, &column(ty, &samples(scalar).repeat(8))] {
                assert_eq!(
                    taken(&functions, ty, &[values]) + taken(&more, ty, &[values]),
                    functions.len() + more.len()
                );
            }
            assert_eq!(taken(&[IsNan, IsFinite, IsInf, SignBit].map(Op::Function), Ty::Bool, &[all]), 4);
        } else {
            assert!(taken(&[Abs, PopCount, Clz, Ctz, Reverse].map(Op::Function), ty, &[all]) >= 4);
            assert!(agrees(Op::Not, ty, &[all]));
        }
        assert!(agrees(Op::Negate, ty, &[all]));
        for to in ScalarType::ALL {
            assert!(agrees(Op::Convert, Ty::Typed(to), &[all]));
            assert!(to.bits() != scalar.bits() || agrees(Op::Bitcast, Ty::Typed(to), &[all]));
        }
    }
}

#[test]
fn a_long_column_of_reals_goes_through_no_table() {
    let reals = column(Ty::Real, &samples(ScalarType::F64).repeat(8));
    assert!(agrees(Op::Function(Function::Sin), Ty::Real, &[&reals]));
}

#[test]
fn folds_give_what_the_meaning_gives() {
    let keep = column(Ty::Bool, &[1]);
    for scalar in ScalarType::ALL {
        let (ty, values) = (Ty::Typed(scalar), samples(scalar));
        for (kind, start) in
            [Fold::Sum, Fold::Min, Fold::Max].into_iter().flat_map(|kind| (0..60).map(move |k| (kind, k)))
        {
            let add = |total, item| meaning::apply(kind.op().unwrap(), ty, ty, &[total, item]).unwrap();
            let range = start..start + 1 + start % 4;
            let until = |end: usize| values[start..end].iter().copied().reduce(add);
            let (stops, items, mut seen) = (&[start, start + 1], &column(ty, &values), Vec::new());
            let rows = Rows { keep: &keep, items, range: range.clone(), stops };
            assert_eq!(
                fold(kind, None, rows, |own| seen.push(own)),
                Some(until(range.end)),
                "{kind:?} of {ty}"
            );
            assert_eq!(seen, stops.map(until));
        }
    }
}
