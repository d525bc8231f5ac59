//! `sort`. Each element asks for one rank, and the items are sorted once for all that share them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::frame::Frame;
use super::range::{RangeKey, Reduction};
use super::{Column, Fault};
use crate::base::diag::Diagnostic;
use crate::base::radix;
use crate::formula::Fold;

const MOST_ITEMS: u128 = 1 << 26;

/// Lists are forgotten once they hold this many items together.
const MOST_KEPT: u128 = 1 << 24;

/// The items in order, or the first fault among them.
type Sorted = Result<Column, Fault>;

#[derive(Default)]
struct List {
    sorted: OnceLock<Result<Sorted, Diagnostic>>,
    /// The results that its items read have been marked as checked.
    is_marked: AtomicBool,
}

type Shared = Arc<List>;

/// The lists that have been sorted, and how many items they hold.
#[derive(Default)]
pub struct SortedLists(Mutex<(HashMap<RangeKey, Shared>, u128)>);

impl Reduction<'_> {
    pub fn rank(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let (ranks, others) = self.operands.split_last().expect("a sort has a rank");
        let changes = Column::changes(others, len);
        let mut first = 0;
        for run in changes.chunk_by(|_, &changes| !changes) {
            let (elements, list) = (first..first + run.len(), self.shared_list(first));
            let sorted = list.sorted.get_or_init(|| self.sorted(frame, first, out));
            let sorted = sorted.as_ref().map_err(Clone::clone)?;
            first = elements.end;
            for element in elements {
                out.push(ranks.element(element).and_then(|rank| match sorted {
                    Ok(items) if (0..items.len() as i128).contains(&rank) => Ok(items.get(rank as usize)),
                    Ok(_) => Err(self.fault("this index is outside the sorted list")),
                    Err(fault) => Err(*fault),
                }));
            }
        }
        Ok(())
    }

    /// Every rank of a list reads all its items, so only the first to ask has them to mark.
    pub fn is_yet_to_mark(&self, element: usize) -> bool {
        self.body.fold != Fold::Ranked || !self.shared_list(element).is_marked.swap(true, Ordering::Relaxed)
    }

    fn shared_list(&self, element: usize) -> Shared {
        /// What keeping a list costs beside its items, in items.
        const OVERHEAD: u128 = 64;
        let (Ok(steps), Some(identity)) = (self.steps(element), self.identity(element)) else {
            return Shared::default();
        };
        let (lists, items) = &mut *self.body.sorted.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (identity, steps.end);
        if !lists.contains_key(&key) {
            if *items > MOST_KEPT {
                (*lists, *items) = Default::default();
            }
            *items += steps.end.abs_diff(steps.start).min(MOST_ITEMS) + OVERHEAD;
        }
        Arc::clone(lists.entry(key).or_default())
    }

    fn sorted(&self, frame: &mut Frame, element: usize, like: &Column) -> Result<Sorted, Diagnostic> {
        match self.steps(element) {
            Ok(steps) if steps.end.abs_diff(steps.start) <= MOST_ITEMS => {}
            Ok(_) => return Ok(Err(self.fault("`sort` has a limit of 2^26 items"))),
            Err(fault) => return Ok(Err(fault)),
        }
        let (mut all, mut fault) = (like.selection(&[]), None);
        self.for_batches(frame, std::iter::once(element), |frame, batch| {
            let [keep, items] = self.results(frame);
            let kept = || (0..batch.rows()).filter(|&row| keep.element(row) != Ok(0));
            if keep.has_faults() || items.has_faults() {
                fault = kept().find_map(|row| keep.fault(row).or(items.fault(row)));
            }
            all.extend(kept().map(|row| items.get(row)));
            Ok(fault.is_none())
        })?;
        sort(&mut all);
        Ok(fault.map_or(Ok(all), Err))
    }
}

/// Rising, with `-0.0` before `0.0`, and NaNs last in the order of their bits.
fn sort(items: &mut Column) {
    let (ty, signed) = (items.ty, items.signed);
    match ty.float() {
        Some(float) => {
            let (sign, last_number) = (float.sign(), float.last_number());
            let key = move |bits: u64| match bits & sign {
                0 => bits + last_number + 1,
                _ if bits - sign > last_number => bits,
                _ => last_number - (bits - sign),
            };
            radix::sort_by_key(&mut items.narrow, |bits| key(bits.into()));
            radix::sort_by_key(&mut items.wide, key);
        }
        None => {
            let flip = u64::from(signed);
            radix::sort_by_key(&mut items.narrow, |bits| u64::from(bits) ^ flip << 31);
            radix::sort_by_key(&mut items.wide, |bits| bits ^ flip << 63);
            items.exact.sort_unstable();
        }
    }
}
