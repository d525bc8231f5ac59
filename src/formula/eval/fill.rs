//! The ways to give a column its values.

use std::iter::repeat_n;

use super::column::Width;
use super::faults::Faults;
use super::{Column, Fault};

impl Column {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.narrow.clear();
        self.wide.clear();
        self.exact.clear();
        self.faults.listed.clear();
        self.faults.elsewhere = None;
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
        if let Err(fault) = value {
            self.faults.listed.push((self.len(), fault));
        }
        self.extend(std::iter::once(value.unwrap_or(0)));
    }

    pub(super) fn holding(mut self, value: i128) -> Column {
        self.push(Ok(value));
        self
    }

    /// Gives each element a copy of a value that stood for all, so that each can have its own fault.
    pub(super) fn spread(&mut self, len: usize) {
        if let Some(value) = self.uniform() {
            self.extend(repeat_n(value, len - 1));
        }
    }

    /// Appends `first`, `first + 1` and so on.
    #[inline]
    pub(super) fn count_from(&mut self, first: i128, count: usize) {
        match self.width {
            Width::Wide => self.wide.extend((0..count as u64).map(|k| k.wrapping_add(first as u64))),
            _ => self.extend((0..count).map(|k| first + k as i128)),
        }
    }

    /// Becomes `starts + distance`, whatever faults those have.
    pub(super) fn offset_from(&mut self, starts: &Column, distance: i128) {
        self.clear();
        match (self.width, starts.width) {
            (Width::Wide, Width::Wide) => {
                self.wide.extend(starts.wide.iter().map(|start| start.wrapping_add(distance as u64)));
            }
            _ => self.extend((0..starts.len()).map(|k| starts.get(k) + distance)),
        }
    }

    /// Becomes some elements of another column, each as often as its run says.
    pub(super) fn repeat_from(&mut self, source: &Column, runs: impl Iterator<Item = (usize, usize)>) {
        self.clear();
        for (element, count) in runs {
            if source.len() == 1 {
                return self.push(source.element(0));
            }
            if let Some(fault) = source.fault(element) {
                self.faults.listed.extend((self.len()..).take(count).map(|k| (k, fault)));
            }
            self.extend(repeat_n(source.get(element), count));
        }
    }

    /// A column of some of its elements.
    pub(super) fn selection(&self, elements: &[usize]) -> Column {
        let mut selection = Column::of_width(self.ty, self.width);
        selection.repeat_from(self, elements.iter().map(|&element| (element, 1)));
        selection
    }

    #[inline]
    pub(super) fn borrow_storage(&mut self, narrow: &mut Vec<Vec<u32>>, wide: &mut Vec<Vec<u64>>) {
        match self.width {
            Width::Narrow if self.narrow.capacity() == 0 => self.narrow = narrow.pop().unwrap_or_default(),
            Width::Wide if self.wide.capacity() == 0 => self.wide = wide.pop().unwrap_or_default(),
            _ => {}
        }
    }

    #[inline]
    pub(super) fn return_storage(&mut self, narrow: &mut Vec<Vec<u32>>, wide: &mut Vec<Vec<u64>>) {
        match self.width {
            Width::Narrow => narrow.push(std::mem::take(&mut self.narrow)),
            Width::Wide => wide.push(std::mem::take(&mut self.wide)),
            Width::Exact => self.exact = Vec::new(),
        }
        self.faults = Faults::default();
    }
}
