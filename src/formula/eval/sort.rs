//! `sort`. Each element asks for one rank, and the items are sorted once for all that share them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::frame::Frame;
use super::range::{RangeKey, Reduction};
use super::{Column, Fault};
use crate::base::diag::Diagnostic;

const MOST_ITEMS: u128 = 1 << 26;

/// Lists are forgotten once they hold this many items together.
const MOST_KEPT: u128 = 1 << 24;

/// The items in order, or the first fault among them.
type Sorted = Result<Column, Fault>;

type Shared = Arc<OnceLock<Result<Sorted, Diagnostic>>>;

/// The lists that have been sorted, and how many items they hold.
#[derive(Default)]
pub struct SortedLists(Mutex<(HashMap<RangeKey, Shared>, u128)>);

impl Reduction<'_> {
    pub fn rank(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let (ranks, others) = self.operands.split_last().expect("a sort has a rank");
        let changes = Column::changes(others, len);
        let mut list = Shared::default();
        for (element, &changes) in changes.iter().enumerate() {
            if changes {
                list = self.shared_list(element);
            }
            let sorted =
                list.get_or_init(|| self.sorted(frame, element, out)).as_ref().map_err(Clone::clone)?;
            out.push(ranks.element(element).and_then(|rank| match sorted {
                Ok(items) if (0..items.len() as i128).contains(&rank) => Ok(items.get(rank as usize)),
                Ok(_) => Err(self.fault("this index is outside the sorted list")),
                Err(fault) => Err(*fault),
            }));
        }
        Ok(())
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
            items.narrow.sort_unstable_by_key(|&bits| key(bits.into()));
            items.wide.sort_unstable_by_key(|&bits| key(bits));
        }
        None => {
            let flip = u64::from(signed);
            items.narrow.sort_unstable_by_key(|&bits| bits ^ (flip as u32) << 31);
            items.wide.sort_unstable_by_key(|&bits| bits ^ flip << 63);
            items.exact.sort_unstable();
        }
    }
}
