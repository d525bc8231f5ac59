//! Counts the rounds of a batch's loops, and tells which of them only wait.
//!
//! A round waits if its atomics and coherent loads found just what they found the time before. If such a
//! value changes later, the waiting was the doing of our own schedule, and its rounds do not count.

use std::ops::Range;

use super::super::decoded::Site;
use super::lanes::Lanes;

/// After waiting so long, lanes are taken to wait for others of their own subgroup.
const LONGEST_WAIT: u64 = 1 << 16;

/// Every so many rounds a loop lets others run, in case it waits in a way that does not show.
const TIME_SLICE: u64 = 1 << 16;

#[derive(Default)]
pub struct LoopWatch {
    /// The rounds that all live lanes have run since some last ended.
    common: u64,
    by_subgroup: Vec<u64>,
    polls: Vec<Poll>,
    /// In this round, some poll has found what it found before; some poll has not.
    has_repeated: bool,
    has_news: bool,
    waited: u64,
    back_edges: u64,
    /// A device that runs a subgroup in step would still be waiting.
    is_stuck_in_step: bool,
}

/// What an instruction last found.
struct Poll {
    site: Site,
    address: u64,
    value: u64,
    repeats: u64,
}

/// Who should let others run.
#[derive(PartialEq, Eq)]
pub enum Pause {
    Nobody,
    Subgroups,
    Lanes,
}

impl LoopWatch {
    pub fn reset(&mut self, subgroups: usize) {
        *self = LoopWatch { by_subgroup: vec![0; subgroups], ..LoopWatch::default() };
    }

    pub fn poll(&mut self, site: Site, address: u64, value: u64) {
        let new = Poll { site, address, value, repeats: 0 };
        let Some(last) = self.polls.iter_mut().find(|last| last.site == site) else {
            return self.polls.push(new);
        };
        if (last.address, last.value) == (address, value) {
            (last.repeats, self.has_repeated) = (last.repeats + 1, true);
        } else {
            self.waited -= if last.address == address { last.repeats.min(self.waited) } else { 0 };
            (*last, self.has_news) = (new, true);
        }
    }

    fn is_waiting(&self) -> bool {
        self.has_repeated && !self.has_news
    }

    /// Notes that lanes reach a loop's header. `lanes` is `None` for all that are live.
    pub fn count(&mut self, lanes: Option<&Lanes>, subgroups: &[Range<usize>]) {
        match lanes {
            _ if self.is_waiting() => {}
            None => self.common += 1,
            Some(lanes) => self.add(1, lanes, subgroups),
        }
    }

    fn add(&mut self, rounds: u64, lanes: &Lanes, subgroups: &[Range<usize>]) {
        for (count, subgroup) in self.by_subgroup.iter_mut().zip(subgroups) {
            *count += if lanes.meets(subgroup.clone()) { rounds } else { 0 };
        }
    }

    pub fn before_ending(&mut self, live: &Lanes, subgroups: &[Range<usize>]) {
        let common = std::mem::take(&mut self.common);
        self.add(common, live, subgroups);
    }

    #[inline]
    pub fn back_edge(&mut self) -> Pause {
        self.back_edges += 1;
        let is_waiting = self.is_waiting();
        (self.has_repeated, self.has_news) = (false, false);
        if is_waiting {
            self.waited += 1;
            self.is_stuck_in_step |= self.waited > LONGEST_WAIT;
            return if self.is_stuck_in_step { Pause::Lanes } else { Pause::Subgroups };
        }
        if self.back_edges.is_multiple_of(TIME_SLICE) { Pause::Subgroups } else { Pause::Nobody }
    }

    /// Of the subgroup with the most. The last visit to a header only leaves the loop.
    pub fn rounds(&self) -> u64 {
        let waited = self.waited.max(if self.is_stuck_in_step { LONGEST_WAIT + 1 } else { 0 });
        (self.by_subgroup.iter().max().unwrap_or(&0) + waited).saturating_sub(1)
    }
}
