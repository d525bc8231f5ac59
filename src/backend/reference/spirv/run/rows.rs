//! The rows of a running group, and which of its lanes are active.
//!
//! Two shortcuts make the common case fast. A row that is the same in all lanes, such as a loop's
//! counter, is computed in one. And a row has unset bits beside its values only while some are unset.

use std::mem::take;
use std::ops::Range;

use super::super::decoded::{Move, RowId, RowOp};
use super::super::lanewise::{Compute, Operands, Spread, Word};
use super::lanes::{Lanes, MOST_LANES};
use super::vectors::{RUN, blend, compress, repeat_first};
use crate::audit::{Held, Origin};
use crate::base::memory::POISON_WORD;

#[derive(Clone, Default)]
pub struct Row {
    pub values: Vec<u32>,
    /// It counts only if there is an `origin`.
    pub unset: Vec<u32>,
    pub origin: Option<Origin>,
    fill: Fill,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Fill {
    /// The first lane stands for all.
    #[default]
    First,
    /// Every lane holds the same.
    Same,
    Varying,
}

impl Row {
    #[inline(always)]
    pub fn is_uniform(&self) -> bool {
        self.fill != Fill::Varying
    }

    #[inline(always)]
    pub fn value(&self, lane: usize) -> u32 {
        self.values[if self.is_uniform() { 0 } else { lane }]
    }

    #[inline(always)]
    pub fn unset_bits(&self, lane: usize) -> u32 {
        if self.origin.is_none() { 0 } else { self.unset[if self.is_uniform() { 0 } else { lane }] }
    }

    /// Makes every lane hold its value.
    #[inline(always)]
    fn spread(&mut self, length: usize) {
        if self.fill == Fill::First {
            repeat_first(&mut self.values, length);
            if self.origin.is_some() {
                repeat_first(&mut self.unset, length);
            }
            self.fill = Fill::Same;
        }
    }

    /// Gives a varying row unset bits, if it has none: all clear.
    pub fn admit_unset(&mut self, origin: Origin) {
        if self.origin.is_none() {
            self.unset.clear();
            self.unset.resize(self.values.len(), 0);
        }
        self.origin = Some(origin);
    }

    /// Of a varying row.
    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, value: u32, unset: u32, origin: Origin) {
        self.values[lane] = value;
        if unset != 0 {
            self.admit_unset(origin);
        }
        if self.origin.is_some() {
            self.unset[lane] = unset;
        }
    }
}

pub struct Rows {
    rows: Vec<Row>,
    /// Of a row whose lanes are all there.
    pub length: usize,
    pub active: Lanes,
    pub first_active: usize,
    /// The runs that have active lanes, and those between them.
    pub span: Range<usize>,
    /// Every lane that has not ended is active.
    pub is_full: bool,
}

impl std::ops::Index<RowId> for Rows {
    type Output = Row;

    #[inline(always)]
    fn index(&self, id: RowId) -> &Row {
        &self.rows[id as usize]
    }
}

impl Rows {
    pub fn new(count: usize, lanes: usize) -> Rows {
        let length = lanes.next_multiple_of(RUN);
        Rows {
            rows: vec![Row { values: vec![0], ..Row::default() }; count],
            length,
            active: Lanes::default(),
            first_active: 0,
            span: 0..0,
            is_full: false,
        }
    }

    pub fn activate(&mut self, lanes: Lanes, live: &Lanes) {
        self.is_full = lanes == *live;
        if lanes != self.active {
            let Range { start, end } = lanes.bounds();
            (self.active, self.first_active) = (lanes, start);
            self.span = start / RUN * RUN..end.next_multiple_of(RUN);
        }
    }

    #[inline(always)]
    pub fn spread(&mut self, id: RowId) -> &Row {
        self.rows[id as usize].spread(self.length);
        &self[id]
    }

    pub fn set_uniform(&mut self, id: RowId, value: u32) {
        let row = &mut self.rows[id as usize];
        (row.values[0], row.fill, row.origin) = (value, Fill::First, None);
    }

    pub fn set_unset(&mut self, id: RowId, origin: Origin) {
        self.set_uniform(id, POISON_WORD);
        let row = &mut self.rows[id as usize];
        row.unset.clear();
        row.unset.push(u32::MAX);
        row.origin = Some(origin);
    }

    /// The row as one that varies, to be filled anew.
    #[inline(always)]
    pub fn cleared(&mut self, id: RowId) -> &mut Row {
        let row = &mut self.rows[id as usize];
        if row.values.len() < self.length {
            row.values.resize(self.length, 0);
        }
        (row.fill, row.origin) = (Fill::Varying, None);
        row
    }

    /// The row as one that varies, with its values kept.
    #[inline(always)]
    pub fn varying(&mut self, id: RowId) -> &mut Row {
        let row = &mut self.rows[id as usize];
        row.spread(self.length);
        row.fill = Fill::Varying;
        row
    }

    /// One lane of one or two rows.
    #[inline(always)]
    pub fn held(&self, ids: &[RowId], lane: usize) -> Held {
        let mut held = Held { value: 0, unset: 0, origin: Origin::NEVER_WRITTEN };
        for (row, shift) in ids.iter().map(|&id| &self[id]).zip([0, 32]) {
            held.value |= u64::from(row.value(lane)) << shift;
            if let Some(origin) = row.origin.filter(|_| row.unset_bits(lane) != 0) {
                (held.unset, held.origin) = (held.unset | u64::from(row.unset_bits(lane)) << shift, origin);
            }
        }
        held
    }

    /// Of one or two rows that vary.
    #[inline(always)]
    pub fn set_held(&mut self, ids: &[RowId], lane: usize, Held { value, unset, origin }: Held) {
        for (&id, shift) in ids.iter().zip([0, 32]) {
            self.rows[id as usize].set_lane(lane, (value >> shift) as u32, (unset >> shift) as u32, origin);
        }
    }

    #[inline(always)]
    pub fn wide(&self, ids: &[RowId], lane: usize) -> u64 {
        u64::join(self[ids[0]].value(lane), self[ids[1]].value(lane))
    }

    /// An active lane with unset bits in one of these rows.
    #[inline(always)]
    pub fn first_unset(&self, ids: &[RowId]) -> Option<(usize, Origin)> {
        if ids.iter().all(|&id| self[id].origin.is_none()) {
            return None;
        }
        ids.iter().find_map(|&id| {
            let origin = self[id].origin?;
            Some((self.active.iter().find(|&lane| self[id].unset_bits(lane) != 0)?, origin))
        })
    }

    /// The active lanes in which a condition holds.
    pub fn holding(&self, id: RowId) -> Lanes {
        match &self[id] {
            row if row.is_uniform() => [Lanes::default(), self.active][usize::from(row.values[0] != 0)],
            row => compress(&row.values[..self.span.end], self.span.start) & self.active,
        }
    }

    #[inline(always)]
    pub fn compute(&mut self, operation: &RowOp, compute: &Compute) {
        let RowOp { inputs, outputs, .. } = operation;
        let (mut varies, mut has_unset) = (false, false);
        for &id in inputs {
            varies |= !self[id].is_uniform();
            has_unset |= self[id].origin.is_some();
        }
        let span = if varies { self.span.clone() } else { 0..1 };
        if varies {
            inputs.iter().for_each(|&id| _ = self.spread(id));
            outputs.iter().for_each(|&id| _ = self.cleared(id));
        } else {
            outputs.iter().for_each(|&id| self.set_uniform(id, 0));
        }
        if let [low, high] = outputs[..] {
            let mut words = take(&mut self.rows[high as usize].values);
            self.apply(compute, inputs, low, &mut words[span.clone()], span);
            self.rows[high as usize].values = words;
        } else {
            self.apply(compute, inputs, outputs[0], &mut [], span);
        }
        if has_unset {
            self.pass_on_unset(operation, compute);
        }
    }

    #[inline(always)]
    fn apply(
        &mut self,
        compute: &Compute,
        inputs: &[RowId],
        low: RowId,
        high: &mut [u32],
        span: Range<usize>,
    ) {
        let (before, rest) = self.rows.split_at_mut(low as usize);
        let (own, after) = rest.split_at_mut(1);
        let mut operands: Operands = [&[]; 6];
        for (operand, &id) in operands.iter_mut().zip(inputs) {
            let row = before.get(id as usize).unwrap_or_else(|| &after[(id - low - 1) as usize]);
            *operand = &row.values[span.start..];
        }
        (compute.function)(&operands, &mut own[0].values[span], high);
    }

    #[cold]
    fn pass_on_unset(&mut self, RowOp { inputs, outputs, .. }: &RowOp, compute: &Compute) {
        let (a, rest) = inputs.split_at(compute.words[0]);
        let (b, c) = rest.split_at(compute.words[1]);
        if compute.spread == Spread::InPlace && a == b {
            return;
        }
        for lane in self.active.iter() {
            let operands = [a, b, c].map(|ids| self.held(ids, lane));
            let unset = compute.unset(operands.map(|it| it.value), operands.map(|it| it.unset));
            let is_skipped =
                |at: usize| compute.spread == Spread::Select && at == 1 + (operands[0].value as usize & 1);
            let cause = (0..3).find(|&at| operands[at].unset != 0 && !is_skipped(at));
            if unset != 0 {
                let origin = operands[cause.unwrap_or(0)].origin;
                outputs.iter().for_each(|&id| _ = self.varying(id));
                self.set_held(outputs, lane, Held { unset, origin, ..self.held(outputs, lane) });
            }
        }
    }

    /// In the active lanes alone.
    #[inline(always)]
    pub fn move_row(&mut self, Move { from, to, is_last_use }: Move) {
        match (self.is_full, is_last_use) {
            (true, true) => self.rows.swap(from as usize, to as usize),
            (true, false) => self.copy(from, to),
            (false, _) => self.blend(from, to),
        }
    }

    /// In the active lanes, and perhaps in others.
    pub fn copy(&mut self, from: RowId, to: RowId) {
        if self[from].is_uniform() && self[from].origin.is_none() {
            return self.set_uniform(to, self[from].values[0]);
        }
        self.spread(from);
        self.cleared(to);
        let (span, [from, to]) = (self.span.clone(), pair(&mut self.rows, from, to));
        to.values[span.clone()].copy_from_slice(&from.values[span.clone()]);
        to.origin = from.origin.filter(|_| from.unset[span].iter().any(|&bits| bits != 0));
        if to.origin.is_some() {
            to.unset.clone_from(&from.unset);
        }
    }

    fn blend(&mut self, from: RowId, to: RowId) {
        self.spread(from);
        self.varying(to);
        let (span, [from, to]) = (self.span.clone(), pair(&mut self.rows, from, to));
        let masks = self.active.runs(&span);
        blend(&mut to.values[span.clone()], &from.values[span.clone()], masks.clone());
        if let Some(origin) = from.origin {
            to.admit_unset(origin);
            blend(&mut to.unset[span.clone()], &from.unset[span], masks);
        } else if to.origin.is_some() {
            blend(&mut to.unset[span], &[0; MOST_LANES], masks);
        }
        if to.origin.is_some() && to.unset.iter().fold(0, |any, bits| any | bits) == 0 {
            to.origin = None;
        }
    }
}

fn pair(rows: &mut [Row], a: RowId, b: RowId) -> [&mut Row; 2] {
    rows.get_disjoint_mut([a as usize, b as usize]).expect("no row is moved to itself")
}
