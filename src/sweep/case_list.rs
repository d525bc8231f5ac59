//! The names of a file's cases, as one device sees them.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::case::CasePlan;
use crate::settings::is_within;

#[derive(Default, Serialize, Deserialize)]
pub struct CaseList {
    names: Vec<String>,
    /// The tests that may have other cases on another device, as with `for k in 0..wave`.
    open_ended: BTreeSet<String>,
    /// Indices in the order of their names.
    #[serde(skip)]
    sorted: OnceCell<Vec<usize>>,
}

impl CaseList {
    pub fn of(cases: &[CasePlan]) -> CaseList {
        let open_ended = cases.iter().filter(|case| case.may_have_other_cases());
        CaseList {
            names: cases.iter().map(|case| case.name().to_owned()).collect(),
            open_ended: open_ended.map(|case| case.test_name().to_owned()).collect(),
            sorted: OnceCell::new(),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn has(&self, name: &str) -> bool {
        self.starting_with(name).next().is_some_and(|index| self.names[index] == name)
    }

    /// The index of the case with this name, or else those of the test with this name.
    pub fn find(&self, name: &str) -> Vec<usize> {
        if self.has(name) {
            return self.starting_with(name).take(1).collect();
        }
        self.starting_with(name).filter(|&index| is_within(&self.names[index], name)).collect()
    }

    /// Whether another device may have a case of this name.
    pub fn may_have_elsewhere(&self, name: &str) -> bool {
        let ends = name.match_indices('[').map(|(at, _)| at).chain([name.len()]);
        ends.into_iter().any(|end| self.open_ended.contains(&name[..end]))
    }

    fn starting_with(&self, start: &str) -> impl Iterator<Item = usize> {
        let sorted = self.sorted.get_or_init(|| {
            let mut sorted = Vec::from_iter(0..self.names.len());
            sorted.sort_by_key(|&index| &self.names[index]);
            sorted
        });
        let first = sorted.partition_point(|&index| self.names[index].as_str() < start);
        sorted[first..].iter().copied().take_while(move |&index| self.names[index].starts_with(start))
    }
}
