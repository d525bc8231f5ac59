//! The values of one node over a chunk. A column of length 1 stands for that value everywhere.

use crate::formula::Ty;
use crate::formula::bounds::Bounds;
use crate::formula::meaning::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(super) node: usize,
    pub(super) problem: Problem,
}

/// Which of a column's vectors holds its values, each cut to that width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Narrow,
    Wide,
    Exact,
}

#[derive(Clone, Debug)]
pub struct Column {
    pub ty: Ty,
    pub(super) width: Width,
    pub(super) signed: bool,
    pub(super) narrow: Vec<u32>,
    pub(super) wide: Vec<u64>,
    exact: Vec<i128>,
    /// Empty while there is none. The value of an element with a fault is arbitrary.
    faults: Vec<Option<Fault>>,
}

impl Column {
    pub(super) fn new(ty: Ty, (low, high): Bounds) -> Column {
        let width = match ty {
            Ty::Int if low < i64::MIN.into() || high > i64::MAX.into() => Width::Exact,
            Ty::Int | Ty::Real => Width::Wide,
            _ if ty.bits() == 64 => Width::Wide,
            _ => Width::Narrow,
        };
        let signed = ty.typed().map_or(ty == Ty::Int, |scalar| scalar.is_signed_integer());
        Column {
            ty,
            width,
            signed,
            narrow: Vec::new(),
            wide: Vec::new(),
            exact: Vec::new(),
            faults: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.narrow.len() + self.wide.len() + self.exact.len()
    }

    /// The value of every element, if it is known to be one.
    pub fn uniform(&self) -> Option<i128> {
        (self.len() == 1).then(|| self.get(0))
    }

    #[inline]
    pub fn get(&self, k: usize) -> i128 {
        #[inline]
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

    pub(super) fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    #[inline]
    pub fn fault(&self, k: usize) -> Option<Fault> {
        self.faults.get(k.min(self.len() - 1)).copied().flatten()
    }

    pub(super) fn clear(&mut self) {
        self.narrow.clear();
        self.wide.clear();
        self.exact.clear();
        self.faults.clear();
    }

    #[inline]
    pub(super) fn extend(&mut self, values: impl Iterator<Item = i128>) {
        match self.width {
            Width::Narrow => self.narrow.extend(values.map(|value| value as u32)),
            Width::Wide => self.wide.extend(values.map(|value| value as u64)),
            Width::Exact => self.exact.extend(values),
        }
    }

    #[inline]
    pub(super) fn push(&mut self, value: Result<i128, Fault>) {
        self.extend(std::iter::once(value.unwrap_or(0)));
        if let Err(fault) = value {
            self.set_fault(self.len() - 1, fault);
        }
    }

    pub(super) fn set_fault(&mut self, k: usize, fault: Fault) {
        if self.faults.len() <= k {
            self.faults.resize(k + 1, None);
        }
        self.faults[k] = Some(fault);
    }

    #[inline]
    pub(super) fn element(&self, k: usize) -> Result<i128, Fault> {
        self.fault(k).map_or_else(|| Ok(self.get(k)), Err)
    }

    /// Takes on the faults of the operands, the first operand's first.
    pub(super) fn inherit_faults(&mut self, operands: &[&Column]) {
        for operand in operands.iter().rev().filter(|operand| operand.has_faults()) {
            for k in 0..self.len() {
                if let Some(fault) = operand.fault(k) {
                    self.set_fault(k, fault);
                }
            }
        }
    }
}
