//! The loops that every kernel is one of, each also compiled for wider vectors.
//!
//! The closures that they take capture by value: a loop that reads through a reference is not vectorised.

use std::borrow::Cow;

use multiversion::multiversion;

use super::Column;

pub trait Word: Copy + Default {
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

/// As `extend`, but sure to be inlined, and so compiled for the processor features of its caller.
#[inline(always)]
pub fn append<W: Copy + Default>(out: &mut Vec<W>, values: impl ExactSizeIterator<Item = W>) {
    let start = out.len();
    out.resize(start + values.len(), W::default());
    for (slot, value) in out[start..].iter_mut().zip(values) {
        *slot = value;
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn map1<A: Word, R: Word>(out: &mut Column, a: &Column, f: impl Fn(A) -> R) -> bool {
    append(R::of_mut(out), A::of(a).iter().map(move |&x| f(x)));
    true
}

/// The narrow floats' constants need the 32 registers of AVX-512.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn map2<A: Word, B: Word, R: Word>(
    out: &mut Column,
    a: &Column,
    b: &Column,
    f: impl Fn(A, B) -> R,
) -> bool {
    let out = R::of_mut(out);
    match (A::of(a), B::of(b)) {
        (a, &[y]) => append(out, a.iter().map(move |&x| f(x, y))),
        (&[x], b) => append(out, b.iter().map(move |&y| f(x, y))),
        (a, b) => append(out, a.iter().zip(b).map(move |(&x, &y)| f(x, y))),
    }
    true
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub fn map3<A: Word, B: Word, C: Word, R: Word>(
    out: &mut Column,
    operands: [&Column; 3],
    len: usize,
    f: impl Fn(A, B, C) -> R,
) -> bool {
    let (a, b, c) =
        (spread::<A>(operands[0], len), spread::<B>(operands[1], len), spread::<C>(operands[2], len));
    append(R::of_mut(out), a.iter().zip(&*b).zip(&*c).map(move |((&x, &y), &z)| f(x, y, z)));
    true
}

fn spread<W: Word>(column: &Column, len: usize) -> Cow<'_, [W]> {
    match W::of(column) {
        &[only] => vec![only; len].into(),
        all => all.into(),
    }
}

/// The positions of the values that pass a test which few do.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn positions<W: Word>(values: &[W], test: impl Fn(W) -> bool) -> Vec<usize> {
    const GROUP: usize = 64;
    let mut found = Vec::new();
    for (number, group) in values.chunks(GROUP).enumerate() {
        if group.iter().fold(false, |any, &value| any | test(value)) {
            found.extend((0..group.len()).filter(|&k| test(group[k])).map(|k| number * GROUP + k));
        }
    }
    found
}
