//! The values of one node over a chunk. A column of length 1 stands for that value everywhere.

use super::faults::{Fault, Faults};
use crate::formula::Ty;
use crate::formula::bounds::Bounds;

/// Which of a column's vectors holds its values, each cut to that width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Narrow,
    Wide,
    Exact,
}

impl Width {
    pub fn of(ty: Ty, (low, high): Bounds) -> Width {
        match ty {
            Ty::Int if low < i64::MIN.into() || high > i64::MAX.into() => Width::Exact,
            Ty::Int | Ty::Real => Width::Wide,
            _ if ty.bits() == 64 => Width::Wide,
            _ => Width::Narrow,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    pub ty: Ty,
    pub(super) width: Width,
    pub(super) signed: bool,
    pub(super) narrow: Vec<u32>,
    pub(super) wide: Vec<u64>,
    pub(super) exact: Vec<i128>,
    /// The value of an element with a fault is arbitrary.
    pub(super) faults: Faults,
}

impl Column {
    pub(super) fn new(ty: Ty, bounds: Bounds) -> Column {
        Column::of_width(ty, Width::of(ty, bounds))
    }

    pub(super) fn of_width(ty: Ty, width: Width) -> Column {
        let signed = ty.typed().map_or(ty == Ty::Int, |scalar| scalar.is_signed_integer());
        Column {
            ty,
            width,
            signed,
            narrow: Vec::new(),
            wide: Vec::new(),
            exact: Vec::new(),
            faults: Faults::default(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.narrow.len() + self.wide.len() + self.exact.len()
    }

    /// The value of every element, if it is known to be one.
    #[inline]
    pub fn uniform(&self) -> Option<i128> {
        (self.len() == 1).then(|| self.get(0))
    }

    #[inline(always)]
    pub fn get(&self, k: usize) -> i128 {
        #[inline(always)]
        fn at<T: Copy>(values: &[T], k: usize) -> T {
            values[k.min(values.len() - 1)]
        }
        match (self.width, self.signed) {
            (Width::Narrow, false) => at(&self.narrow, k).into(),
            (Width::Narrow, true) => (at(&self.narrow, k) as i32).into(),
            (Width::Wide, false) => at(&self.wide, k).into(),
            (Width::Wide, true) => (at(&self.wide, k) as i64).into(),
            (Width::Exact, _) => at(&self.exact, k),
        }
    }

    /// The first `len` elements. Counters and bounds are what needs this, so only they have a tight loop.
    pub(super) fn values(&self, len: usize) -> Vec<i128> {
        match self.wide.get(..len) {
            Some(wide) if self.signed => Vec::from_iter(wide.iter().map(|&bits| i128::from(bits as i64))),
            _ => Vec::from_iter((0..len).map(|k| self.get(k))),
        }
    }

    /// How many of the first `len` elements of a `bool` column are true.
    pub fn count(&self, len: usize) -> usize {
        match self.narrow[..] {
            [only] => len * (only & 1) as usize,
            _ => self.narrow.iter().fold(0u32, |count, flag| count.wrapping_add(flag & 1)) as usize,
        }
    }

    /// The bits of an element, as memory holds them.
    #[inline]
    pub fn bits(&self, k: usize) -> u64 {
        self.get(k) as u64 & self.mask()
    }

    #[inline]
    fn mask(&self) -> u64 {
        if matches!(self.ty, Ty::Int | Ty::Real) { u64::MAX } else { u64::MAX >> (64 - self.ty.bits()) }
    }

    /// Calls `visit` with the bits of each of the first `len` elements, in a tight loop.
    #[inline(always)]
    pub fn for_each_bits(&self, len: usize, mut visit: impl FnMut(usize, u64)) {
        let mask = self.mask();
        match self.width {
            Width::Narrow if self.len() == len => {
                for (k, &bits) in self.narrow.iter().enumerate() {
                    visit(k, u64::from(bits) & mask);
                }
            }
            Width::Wide if self.len() == len => {
                for (k, &bits) in self.wide.iter().enumerate() {
                    visit(k, bits);
                }
            }
            _ if self.len() == 1 => {
                let bits = self.bits(0);
                (0..len).for_each(|k| visit(k, bits));
            }
            _ => (0..len).for_each(|k| visit(k, self.bits(k))),
        }
    }

    /// Whether some element has these bits.
    pub(super) fn holds(&self, bits: u64) -> bool {
        let mut found = false;
        self.for_each_bits(self.len(), |_, own| found |= own == bits);
        found
    }

    #[inline]
    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// Its list of faults is not the whole story, since one stands for many elements.
    pub(super) fn may_fault_anywhere(&self) -> bool {
        self.faults.elsewhere.is_some() || self.len() == 1 && self.has_faults()
    }

    pub(super) fn is_all_faults(&self) -> bool {
        self.faults.elsewhere.is_some() || self.faults.listed.len() == self.len()
    }

    #[inline]
    pub fn fault(&self, k: usize) -> Option<Fault> {
        if self.has_faults() { self.faults.at(k.min(self.len() - 1)) } else { None }
    }

    #[inline]
    pub(super) fn element(&self, k: usize) -> Result<i128, Fault> {
        self.fault(k).map_or_else(|| Ok(self.get(k)), Err)
    }

    /// Takes on the faults of the operands, the first operand's first.
    #[inline]
    pub(super) fn inherit_faults(&mut self, operands: &[&Column]) {
        for operand in operands.iter().rev().filter(|operand| operand.has_faults()) {
            match operand.fault(0).filter(|_| operand.len() == 1) {
                Some(fault) => self.faults = Faults::everywhere(fault),
                None => self.faults.cover_with(&operand.faults),
            }
        }
    }

    /// For each of `len` elements, whether it may differ from the one before in some of the columns.
    pub(super) fn changes(columns: &[&Column], len: usize) -> Vec<bool> {
        fn mark<T: PartialEq>(changes: &mut [bool], values: &[T]) {
            let pairs = values.iter().zip(values.get(1..).unwrap_or_default());
            changes[1..].iter_mut().zip(pairs).for_each(|(changes, (a, b))| *changes |= a != b);
        }
        let mut changes = vec![false; len + 1];
        changes[0] = true;
        for column in columns {
            mark(&mut changes, &column.narrow);
            mark(&mut changes, &column.wide);
            mark(&mut changes, &column.exact);
            column.faults.listed.iter().for_each(|&(k, _)| changes[k..k + 2].fill(true));
        }
        changes.truncate(len);
        changes
    }
}
