//! The elements of a column that have no value. They are mostly few, as at the border of a stencil,
//! so they are listed, and the values beside them are still computed at full speed.

use crate::formula::meaning::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(super) node: usize,
    pub(super) problem: Problem,
}

#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// By rising element.
    pub listed: Vec<(usize, Fault)>,
    /// The fault of every element that is not listed.
    pub elsewhere: Option<Fault>,
}

impl Faults {
    pub fn everywhere(fault: Fault) -> Faults {
        Faults { listed: Vec::new(), elsewhere: Some(fault) }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.elsewhere.is_none()
    }

    pub fn at(&self, k: usize) -> Option<Fault> {
        let found = self.listed.binary_search_by_key(&k, |&(element, _)| element);
        found.map_or(self.elsewhere, |position| Some(self.listed[position].1))
    }

    /// Adds faults, which replace those of the same elements.
    pub fn cover_with(&mut self, above: &Faults) {
        if self.is_empty() || above.elsewhere.is_some() {
            self.listed.clone_from(&above.listed);
            self.elsewhere = above.elsewhere;
            return;
        }
        let mut below = std::mem::take(&mut self.listed).into_iter().peekable();
        for &(k, fault) in &above.listed {
            self.listed.extend(std::iter::from_fn(|| below.next_if(|&(own, _)| own < k)));
            below.next_if(|&(own, _)| own == k);
            self.listed.push((k, fault));
        }
        self.listed.extend(below);
    }
}
