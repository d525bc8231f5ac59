//! Loops that the compiler can vectorise, for the operations that large buffers mostly need. Each
//! gives what `meaning` gives; one that cannot declines, and `meaning` is used instead.

use multiversion::multiversion;

use super::Column;
use super::column::Width::{Exact, Narrow, Wide};
use crate::formula::{Op, Ty, data};
use crate::num::Float;

/// Fills `out` and returns true, or leaves it empty.
pub fn run(op: Op, out: &mut Column, operands: &[&Column]) -> bool {
    if out.width == Exact || operands.iter().any(|operand| operand.width == Exact) {
        return false;
    }
    let done = match (op, operands) {
        (Op::Convert | Op::Bitcast, [a]) => convert(op, out, a),
        (Op::Index(_) | Op::Fit { .. }, [a]) => pass_allowed(op, out, a),
        (Op::Mix, [a, b]) => map2(out, a, b, data::mix),
        (Op::Between, [draws, low, high]) => between(out, draws, low, high),
        (Op::Shl | Op::Shr, [a, count]) => shift(op, out, a, count),
        (Op::Not, [a]) if a.ty == Ty::Bool => map1(out, a, |flag: u32| flag ^ 1),
        (_, [a, b]) => match (a.ty.float(), a.width) {
            (Some(float), _) => on_floats(op, float, out, a, b),
            (None, Narrow) => on_narrow(op, out, a, b),
            (None, _) => on_wide(op, out, a, b),
        },
        _ => false,
    };
    wrap(out);
    done
}

/// `?:` on columns of one width with no faults.
pub fn select(out: &mut Column, operands: &[&Column], len: usize) -> bool {
    fn choose<W: Word>(out: &mut Column, flags: &[u32], no: &Column, yes: &Column) {
        let (no, yes) = (W::of(no), W::of(yes));
        let at = |values: &[W], k: usize| values[k.min(values.len() - 1)];
        W::of_mut(out)
            .extend(flags.iter().enumerate().map(|(k, &flag)| at(if flag == 0 { no } else { yes }, k)));
    }
    let [flags, no, yes] = operands else { return false };
    if flags.narrow.len() != len || no.width != out.width || yes.width != out.width {
        return false;
    }
    match out.width {
        Narrow => choose::<u32>(out, &flags.narrow, no, yes),
        Wide => choose::<u64>(out, &flags.narrow, no, yes),
        Exact => return false,
    }
    true
}

/// Cuts 8-bit and 16-bit values, computed in 32 bits, back to their type.
pub fn wrap(out: &mut Column) {
    let unused = match out.ty.bits() {
        bits @ (8 | 16) => 32 - bits as u32,
        _ => return,
    };
    match out.signed {
        true => out.narrow.iter_mut().for_each(|x| *x = ((*x << unused) as i32 >> unused) as u32),
        false => out.narrow.iter_mut().for_each(|x| *x = *x << unused >> unused),
    }
}

macro_rules! integer_kernels {
    ($name:ident, $word:ty, $signed:ty) => {
        fn $name(op: Op, out: &mut Column, a: &Column, b: &Column) -> bool {
            // Flipping the sign bit turns a signed order into an unsigned one.
            let flip = if a.signed { <$signed>::MIN as $word } else { 0 };
            let divides = b.uniform().is_some_and(|divisor| divisor > 0) && a.signed;
            match op {
                Op::Add => map2(out, a, b, <$word>::wrapping_add),
                Op::Sub => map2(out, a, b, <$word>::wrapping_sub),
                Op::Mul => map2(out, a, b, <$word>::wrapping_mul),
                Op::Div if divides => {
                    map2(out, a, b, |x: $word, y: $word| (x as $signed / y as $signed) as $word)
                }
                Op::Rem if divides => {
                    map2(out, a, b, |x: $word, y: $word| (x as $signed % y as $signed) as $word)
                }
                Op::And | Op::Both => map2(out, a, b, |x: $word, y: $word| x & y),
                Op::Or => map2(out, a, b, |x: $word, y: $word| x | y),
                Op::Xor => map2(out, a, b, |x: $word, y: $word| x ^ y),
                Op::Eq | Op::Same { .. } => map2(out, a, b, |x: $word, y: $word| u32::from(x == y)),
                Op::Ne => map2(out, a, b, |x: $word, y: $word| u32::from(x != y)),
                Op::Lt => map2(out, a, b, move |x: $word, y: $word| u32::from(x ^ flip < y ^ flip)),
                Op::Le => map2(out, a, b, move |x: $word, y: $word| u32::from(x ^ flip <= y ^ flip)),
                _ => false,
            }
        }
    };
}

integer_kernels!(on_narrow, u32, i32);
integer_kernels!(on_wide, u64, i64);

fn on_floats(op: Op, float: Float, out: &mut Column, a: &Column, b: &Column) -> bool {
    macro_rules! arithmetic {
        ($word:ty, $read:expr, $round:expr) => {
            match op {
                Op::Add => map2(out, a, b, |x: $word, y: $word| $round($read(x) + $read(y))),
                Op::Sub => map2(out, a, b, |x: $word, y: $word| $round($read(x) - $read(y))),
                Op::Mul => map2(out, a, b, |x: $word, y: $word| $round($read(x) * $read(y))),
                Op::Div => map2(out, a, b, |x: $word, y: $word| $round($read(x) / $read(y))),
                Op::Same { any_nan } => {
                    let (magnitude, infinity) = ((float.sign() - 1) as $word, float.infinity() as $word);
                    let is_nan = move |bits: $word| bits & magnitude > infinity;
                    map2(out, a, b, move |x: $word, y: $word| {
                        u32::from((x == y) | (any_nan & is_nan(x) & is_nan(y)))
                    })
                }
                _ => false,
            }
        };
    }
    let single = |value: f32| if value.is_nan() { Float::F32.nan() as u32 } else { value.to_bits() };
    match float {
        Float::F32 => arithmetic!(u32, f32::from_bits, single),
        Float::F64 => arithmetic!(u64, f64::from_bits, |value| Float::F64.round(value)),
        _ => arithmetic!(u32, |bits: u32| float.value(bits.into()), |value| float.round(value) as u32),
    }
}

fn shift(op: Op, out: &mut Column, a: &Column, count: &Column) -> bool {
    let limit = if a.width == Narrow { 32 } else { 64 };
    let Some(count) = count.uniform().filter(|count| (0..limit).contains(count)) else { return false };
    let count = count as u32;
    match (op, a.width, a.signed) {
        (Op::Shl, Narrow, _) => map1(out, a, move |x: u32| x << count),
        (Op::Shl, ..) => map1(out, a, move |x: u64| x << count),
        (_, Narrow, false) => map1(out, a, move |x: u32| x >> count),
        (_, Narrow, true) => map1(out, a, move |x: u32| (x as i32 >> count) as u32),
        (.., false) => map1(out, a, move |x: u64| x >> count),
        (.., true) => map1(out, a, move |x: u64| (x as i64 >> count) as u64),
    }
}

fn convert(op: Op, out: &mut Column, a: &Column) -> bool {
    let floats = if op == Op::Bitcast { (None, None) } else { (a.ty.float(), out.ty.float()) };
    match (floats, a.width, out.width) {
        ((None, None), Narrow, Narrow) => map1(out, a, |x: u32| x),
        ((None, None), Wide, Narrow) => map1(out, a, |x: u64| x as u32),
        ((None, None), Wide, Wide) => map1(out, a, |x: u64| x),
        ((None, None), Narrow, Wide) if a.signed => map1(out, a, |x: u32| i64::from(x as i32) as u64),
        ((None, None), Narrow, Wide) => map1(out, a, |x: u32| u64::from(x)),
        ((None, Some(Float::F32)), Wide, _) if a.signed => map1(out, a, |x: u64| (x as i64 as f32).to_bits()),
        ((None, Some(Float::F64)), Wide, _) if a.signed => map1(out, a, |x: u64| (x as i64 as f64).to_bits()),
        ((Some(Float::F64), Some(Float::F32)), ..) => {
            map1(out, a, |x: u64| Float::F32.convert(Float::F64, x) as u32)
        }
        ((Some(Float::F32), Some(Float::F64)), ..) => {
            map1(out, a, |x: u32| Float::F64.convert(Float::F32, x.into()))
        }
        _ => false,
    }
}

fn pass_allowed(op: Op, out: &mut Column, a: &Column) -> bool {
    let Some((low, high)) = op.allowed() else { return false };
    let allowed = low as i64..=high.min(i64::MAX.into()) as i64;
    a.wide.iter().all(|&x| allowed.contains(&(x as i64))) && map1(out, a, |x: u64| x)
}

fn between(out: &mut Column, draws: &Column, low: &Column, high: &Column) -> bool {
    let (Some(low), Some(high)) = (low.uniform(), high.uniform()) else { return false };
    let narrow = |float: Float| {
        let draw = data::between_floats(float, low as u64, high as u64);
        move |bits: u64| draw(bits) as u32
    };
    match out.ty.float() {
        Some(Float::F64) => map1(out, draws, data::between_floats(Float::F64, low as u64, high as u64)),
        Some(Float::F32) => map1(out, draws, narrow(Float::F32)),
        Some(float) => map1(out, draws, narrow(float)),
        None => false,
    }
}

trait Word: Copy {
    fn of(column: &Column) -> &[Self];
    fn of_mut(column: &mut Column) -> &mut Vec<Self>;
}

impl Word for u32 {
    fn of(column: &Column) -> &[u32] {
        &column.narrow
    }

    fn of_mut(column: &mut Column) -> &mut Vec<u32> {
        &mut column.narrow
    }
}

impl Word for u64 {
    fn of(column: &Column) -> &[u64] {
        &column.wide
    }

    fn of_mut(column: &mut Column) -> &mut Vec<u64> {
        &mut column.wide
    }
}

// Closures here and above capture by value: a loop that reads through a reference is not vectorised.
#[inline]
fn map1<A: Word, R: Word>(out: &mut Column, a: &Column, f: impl Fn(A) -> R) -> bool {
    R::of_mut(out).extend(A::of(a).iter().map(move |&x| f(x)));
    true
}

#[multiversion(targets("x86_64+avx2"))]
fn map2<A: Word, R: Word>(out: &mut Column, a: &Column, b: &Column, f: impl Fn(A, A) -> R) -> bool {
    let out = R::of_mut(out);
    match (A::of(a), A::of(b)) {
        (a, &[y]) => out.extend(a.iter().map(move |&x| f(x, y))),
        (&[x], b) => out.extend(b.iter().map(move |&y| f(x, y))),
        (a, b) => out.extend(a.iter().zip(b).map(move |(&x, &y)| f(x, y))),
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::meaning;
    use crate::num::ScalarType;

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
        assert_eq!(out.len(), if taken { operands[0].len() } else { 0 });
        taken
    }

    #[test]
    fn every_kernel_gives_what_the_meaning_gives() {
        let arithmetic =
            [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::And, Op::Or, Op::Xor, Op::Shl, Op::Shr];
        let tests = [Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Same { any_nan: true }, Op::Same { any_nan: false }];
        let mut taken = 0;
        for scalar in ScalarType::ALL {
            let (ty, corners) = (Ty::Typed(scalar), data::corners(scalar));
            let all = column(ty, &corners);
            for (index, &corner) in corners.iter().enumerate() {
                let rotated = [&corners[index..], &corners[..index]].concat();
                for other in [column(ty, &[corner]), column(ty, &rotated)] {
                    let ops = if scalar.is_float() { &arithmetic[..5] } else { &arithmetic[..] };
                    taken += ops.iter().filter(|&&op| agrees(op, ty, &[&all, &other])).count();
                    taken += tests.iter().filter(|&&op| agrees(op, Ty::Bool, &[&all, &other])).count();
                }
            }
            for to in ScalarType::ALL {
                taken += usize::from(agrees(Op::Convert, Ty::Typed(to), &[&all]));
                taken +=
                    usize::from(to.bits() == scalar.bits() && agrees(Op::Bitcast, Ty::Typed(to), &[&all]));
            }
        }
        assert!(taken > 5000, "{taken}");
    }
}
