//! Kernels that add consecutive items of a column to one total, in order.

use std::ops::Range;

use super::{Column, Exact};
use crate::formula::Fold;
use crate::num::Float;

/// The total after the rows that are kept, or `None` to decline. The columns have no faults.
#[inline]
pub fn fold(
    fold: Fold,
    total: Option<i128>,
    keep: &Column,
    items: &Column,
    rows: Range<usize>,
) -> Option<Option<i128>> {
    if items.len() < rows.end || items.width == Exact {
        return None;
    }
    match keep.uniform() {
        Some(1) => kept(fold, total, items, rows),
        _ => kept(fold, total, items, rows.filter(|&row| keep.get(row) != 0)),
    }
}

#[inline]
fn kept(
    fold: Fold,
    total: Option<i128>,
    items: &Column,
    rows: impl Iterator<Item = usize>,
) -> Option<Option<i128>> {
    let mut rows = rows.peekable();
    let Some(total) = total.or_else(|| rows.next().map(|row| items.get(row))) else { return Some(None) };
    if rows.peek().is_none() {
        return Some(Some(total));
    }
    let values = |rows: std::iter::Peekable<_>| rows.map(|row| items.get(row));
    Some(Some(match (fold, items.ty.float()) {
        (Fold::Sum, Some(Float::F32)) => {
            let sum =
                rows.fold(f32::from_bits(total as u32), |sum, row| sum + f32::from_bits(items.narrow[row]));
            Float::F32.round(sum.into()).into()
        }
        (Fold::Sum, Some(Float::F64)) => {
            let sum =
                rows.fold(f64::from_bits(total as u64), |sum, row| sum + f64::from_bits(items.wide[row]));
            Float::F64.round(sum).into()
        }
        (Fold::Sum, Some(float)) => {
            let narrow = float.narrow()?;
            rows.fold(total as u32, |sum, row| {
                narrow.round(narrow.value(sum) + narrow.value(items.narrow[row]))
            })
            .into()
        }
        (Fold::Min | Fold::Max, Some(float)) => {
            let rank = |bits: u64| if fold == Fold::Min { -float.rank(bits) } else { float.rank(bits) };
            let wins =
                |next: u64, best: u64| !float.is_nan(next) && (float.is_nan(best) || rank(next) > rank(best));
            values(rows).fold(total, |best, next| if wins(next as u64, best as u64) { next } else { best })
        }
        (Fold::Sum, None) => {
            let sum = total.checked_add(values(rows).sum())?;
            items.ty.typed().map_or(sum, |scalar| scalar.wrap(sum))
        }
        (Fold::Min | Fold::All, None) => values(rows).fold(total, i128::min),
        (Fold::Max | Fold::Some, None) => values(rows).fold(total, i128::max),
        _ => return None,
    }))
}
