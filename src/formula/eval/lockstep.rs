//! Takes the same step of many elements' ranges at once.
//!
//! A float sum must be added in order, so its own steps cannot be vectorised. The sums of different
//! elements can: in a matrix product, step `k` adds a whole row of products to a whole row of totals.

use super::frame::Frame;
use super::operations::apply;
use super::range::Reduction;
use super::{Column, Fault, in_time};
use crate::base::diag::Diagnostic;
use crate::formula::{Op, Ty};

/// With fewer, starting each operation costs more than doing it.
pub const LEAST_ELEMENTS: usize = 64;

pub struct Folded {
    pub totals: Column,
    /// Whether each element has had an item. Its first is its total as it is, so `-0.0` stays that.
    pub started: Column,
}

impl Folded {
    pub fn total(&self, k: usize) -> Result<Option<i128>, Fault> {
        self.totals.element(k).map(|total| (self.started.get(k) != 0).then_some(total))
    }
}

/// Folds the first `steps` steps of each of `len` elements, into columns like `empty`.
pub fn run(
    reduction: &Reduction,
    frame: &mut Frame,
    empty: &Column,
    steps: u128,
    len: usize,
) -> Result<Folded, Diagnostic> {
    let Reduction { body, node, operands, deadline } = *reduction;
    let op = body.fold.op().expect("only such a fold suits lockstep");
    frame.capture(&body.block, |column, capture| column.clone_from(reduction.captures()[capture]));
    let flag = |value: bool| Column::new(Ty::Bool, (0, 1)).holding(value.into());
    let mut folded = Folded { totals: empty.clone().holding(0), started: flag(false) };
    let [mut widened, mut next, mut picked] = [(); 3].map(|()| empty.clone());
    for step in 0..steps {
        in_time(deadline)?;
        if let Some(counter) = body.block.counter {
            frame.columns[counter].offset_from(operands[0], step as i128);
        }
        frame.run(&body.block, 0, len, deadline)?;
        let [keep, mut items] = reduction.results(frame);
        if items.width != empty.width {
            apply(Op::Convert, node, &mut widened, &[items]);
            items = &widened;
        }
        apply(op, node, &mut next, &[&folded.totals, items]);
        let all_started = folded.started.uniform() == Some(1);
        if !all_started {
            apply(Op::Pick, node, &mut picked, &[&folded.started, items, &next]);
            std::mem::swap(&mut next, &mut picked);
        }
        let keeps_all = !keep.has_faults() && keep.count(len) == len;
        if keeps_all {
            std::mem::swap(&mut folded.totals, &mut next);
        } else {
            apply(Op::Pick, node, &mut picked, &[keep, &folded.totals, &next]);
            std::mem::swap(&mut folded.totals, &mut picked);
        }
        if !all_started {
            let mut started = flag(false);
            apply(Op::Or, node, &mut started, &[&folded.started, keep]);
            folded.started =
                if started.count(len) == len && !started.has_faults() { flag(true) } else { started };
        }
        if folded.totals.is_all_faults() {
            break;
        }
    }
    Ok(folded)
}
