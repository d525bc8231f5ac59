//! A set of the invocations that run together.

use std::ops::{BitAnd, BitOr, Range, Sub};

use super::vectors::RUN;
use crate::audit::lanes_in;

pub const MOST_LANES: usize = 1024;

#[derive(Clone, Copy, Default)]
pub struct Lanes(pub [u64; MOST_LANES / 64]);

impl Lanes {
    pub fn of_range(range: Range<usize>) -> Lanes {
        let below = |end: usize, word: usize| match end.saturating_sub(64 * word) {
            64.. => u64::MAX,
            count => (1 << count) - 1,
        };
        Lanes(std::array::from_fn(|word| below(range.end, word) & !below(range.start, word)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn contains(&self, lane: usize) -> bool {
        self.0.get(lane / 64).is_some_and(|word| word >> (lane % 64) & 1 != 0)
    }

    pub fn insert(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    pub fn meets(&self, range: Range<usize>) -> bool {
        let (word, shift) = (range.start / 64, range.start % 64);
        match range.len() + shift {
            end @ 1..=64 => self.0[word] << (64 - end) >> (64 - range.len()) != 0,
            _ => !(*self & Lanes::of_range(range)).is_empty(),
        }
    }

    /// Each run of 64 lanes that has some, which is what the audit calls a row, with their bits.
    pub fn by_64(self) -> impl DoubleEndedIterator<Item = (usize, u64)> {
        self.0.into_iter().enumerate().filter(|&(_, bits)| bits != 0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.by_64().flat_map(|(word, bits)| lanes_in(bits).map(move |lane| 64 * word + lane))
    }

    /// The bits of each run of a span.
    pub fn runs(&self, span: &Range<usize>) -> impl Iterator<Item = u16> + Clone + use<'_> {
        (span.start / RUN..span.end / RUN).map(|run| (self.0[run / 4 % 16] >> (run % 4 * RUN)) as u16)
    }

    /// From the first to the last.
    pub fn bounds(&self) -> Range<usize> {
        let first = self.0.iter().position(|&bits| bits != 0).unwrap_or(0);
        let last = self.0.iter().rposition(|&bits| bits != 0).unwrap_or(0);
        64 * first + self.0[first].trailing_zeros() as usize % 64
            ..64 * (last + 1) - self.0[last].leading_zeros() as usize
    }
}

/// A derived one would call `memcmp`, at every branch.
impl PartialEq for Lanes {
    fn eq(&self, other: &Lanes) -> bool {
        self.0.iter().zip(&other.0).fold(0, |any, (own, other)| any | own ^ other) == 0
    }
}

impl BitAnd for Lanes {
    type Output = Lanes;

    fn bitand(self, other: Lanes) -> Lanes {
        Lanes(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for Lanes {
    type Output = Lanes;

    fn bitor(self, other: Lanes) -> Lanes {
        Lanes(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Sub for Lanes {
    type Output = Lanes;

    fn sub(self, other: Lanes) -> Lanes {
        Lanes(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}
