//! Kernels that add consecutive items of a column to one total, in order.

use std::convert::identity;
use std::ops::Range;

use super::{Column, Exact};
use crate::formula::Fold;
use crate::num::Float;

/// Rows of two columns that have no faults.
pub struct Rows<'a> {
    pub keep: &'a Column,
    pub items: &'a Column,
    pub range: Range<usize>,
    /// The rows before which the total so far is wanted, in order.
    pub stops: &'a [usize],
}

/// The total after the rows that are kept, or `None` to decline.
pub fn fold(
    fold: Fold,
    total: Option<i128>,
    rows: Rows,
    at_stop: impl FnMut(Option<i128>),
) -> Option<Option<i128>> {
    let keep = rows.keep;
    if rows.items.len() < rows.range.end || rows.items.width == Exact {
        return None;
    }
    match keep.uniform() {
        Some(1) => by_type(fold, Walk { total, rows, at_stop, kept: |rows: Range<usize>| rows }),
        _ => {
            let kept = |rows: Range<usize>| rows.filter(|&row| keep.get(row) != 0);
            by_type(fold, Walk { total, rows, at_stop, kept })
        }
    }
}

struct Walk<'a, K, S> {
    total: Option<i128>,
    rows: Rows<'a>,
    /// Those of some rows that are kept.
    kept: K,
    at_stop: S,
}

impl<K: Fn(Range<usize>) -> I, I: Iterator<Item = usize>, S: FnMut(Option<i128>)> Walk<'_, K, S> {
    /// Adds up in `T` from each stop to the next. A first item is the total as it is, so a NaN keeps its bits.
    #[inline(always)]
    fn run<T>(
        mut self,
        read: impl Fn(i128) -> T,
        add: impl Fn(T, usize) -> T,
        write: impl Fn(T) -> i128,
    ) -> Option<i128> {
        let Rows { items, range, stops, .. } = self.rows;
        let (mut total, mut start) = (self.total, range.start);
        for (number, &stop) in stops.iter().chain([&range.end]).enumerate() {
            let mut rows = (self.kept)(std::mem::replace(&mut start, stop)..stop);
            total = total.or_else(|| rows.next().map(|row| items.get(row)));
            if let (Some(so_far), Some(row)) = (total, rows.next()) {
                total = Some(write(rows.fold(add(read(so_far), row), &add)));
            }
            if number < stops.len() {
                (self.at_stop)(total);
            }
        }
        total
    }
}

fn by_type<I: Iterator<Item = usize>>(
    fold: Fold,
    walk: Walk<impl Fn(Range<usize>) -> I, impl FnMut(Option<i128>)>,
) -> Option<Option<i128>> {
    let items = walk.rows.items;
    let (narrow, wide) = (&items.narrow[..], &items.wide[..]);
    Some(match (fold, items.ty.float()) {
        (Fold::Sum, Some(Float::F32)) => walk.run(
            |total| f32::from_bits(total as u32),
            |sum, row| sum + f32::from_bits(narrow[row]),
            |sum| if sum.is_nan() { Float::F32.nan().into() } else { sum.to_bits().into() },
        ),
        (Fold::Sum, Some(Float::F64)) => walk.run(
            |total| f64::from_bits(total as u64),
            |sum, row| sum + f64::from_bits(wide[row]),
            |sum| Float::F64.round(sum).into(),
        ),
        (Fold::Sum, Some(float)) => {
            let format = float.narrow()?;
            let add = |sum, row: usize| format.round(format.value(sum) + format.value(narrow[row]));
            walk.run(|total| total as u32, add, i128::from)
        }
        (Fold::Min | Fold::Max, Some(float)) => {
            // The winner has the highest rank. A NaN has none, and is the result only if all are NaNs.
            let (sign, last_number) = (float.sign(), float.last_number());
            let flip = if fold == Fold::Min { sign | (sign - 1) } else { 0 };
            let rank = move |bits: u64| match bits & sign {
                _ if bits & !sign > last_number => 0,
                0 => (bits | sign) ^ flip,
                _ => (!bits & (sign - 1)) ^ flip,
            };
            let bits = move |(best, first): (u64, i128)| match best ^ flip {
                _ if best == 0 => first,
                rank if rank & sign != 0 => (rank ^ sign).into(),
                rank => (!rank & (sign - 1) | sign).into(),
            };
            let item = |row: usize| if narrow.is_empty() { wide[row] } else { narrow[row].into() };
            walk.run(
                |total| (rank(total as u64), total),
                |(best, first), row| (rank(item(row)).max(best), first),
                bits,
            )
        }
        (Fold::Sum, None) => match items.ty.typed() {
            Some(scalar) if scalar.bits() <= 32 => {
                let add = |sum: u32, row: usize| sum.wrapping_add(narrow[row]);
                walk.run(|total| total as u32, add, |sum| scalar.wrap(sum.into()))
            }
            Some(scalar) => {
                let add = |sum: u64, row: usize| sum.wrapping_add(wide[row]);
                walk.run(|total| total as u64, add, |sum| scalar.wrap(sum.into()))
            }
            // It would take 2^64 items to overflow.
            None => walk.run(identity, |sum, row| sum + i128::from(wide[row] as i64), identity),
        },
        (Fold::Min | Fold::All, None) => walk.run(identity, |least, row| least.min(items.get(row)), identity),
        (Fold::Max | Fold::Some, None) => walk.run(identity, |most, row| most.max(items.get(row)), identity),
        _ => return None,
    })
}
