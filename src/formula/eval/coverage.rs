//! Which parts of a memory the checks of one dispatch have covered. Threads mark it together.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::formula::Ty;

pub struct Coverage {
    /// A flag stands for `1 << granule` bits of the memory.
    granule: u32,
    words: usize,
    flags: OnceLock<Vec<AtomicU64>>,
    times_marked: AtomicU64,
}

impl Coverage {
    /// `granule_bits` is a power of two that divides every offset and width that will be marked.
    pub fn new(bytes: usize, granule_bits: u64) -> Coverage {
        let granule = granule_bits.trailing_zeros();
        Coverage {
            granule,
            words: ((bytes * 8) >> granule).div_ceil(64),
            flags: OnceLock::new(),
            times_marked: AtomicU64::new(0),
        }
    }

    pub fn granule_bits(&self) -> usize {
        1 << self.granule
    }

    /// Marks values at offsets in bytes, or in bits for a `bool`.
    #[inline]
    pub fn mark_values(&self, ty: Ty, offsets: impl Iterator<Item = u64>) {
        let (scale, bits) = (if ty == Ty::Bool { 1 } else { 8 }, ty.bits());
        self.mark(offsets.map(|offset| offset * scale..offset * scale + bits));
    }

    /// Marks ranges of bits.
    #[inline]
    pub fn mark(&self, ranges: impl Iterator<Item = Range<u64>>) {
        let mut ranges = ranges.peekable();
        if ranges.peek().is_none() {
            return;
        }
        self.times_marked.fetch_add(1, Relaxed);
        let flags = self.flags.get_or_init(|| (0..self.words).map(|_| AtomicU64::new(0)).collect());
        let store =
            |word: u64, mask: u64| flags.get(word as usize).map(|flags| flags.fetch_or(mask, Relaxed));
        // Neighbours mostly share a word, which then costs one atomic operation.
        let (mut word, mut mask) = (0, 0);
        for range in ranges {
            let (mut flag, end) = (range.start >> self.granule, range.end >> self.granule);
            while flag < end {
                if flag / 64 != word {
                    store(word, std::mem::take(&mut mask));
                    word = flag / 64;
                }
                let count = (end - flag).min(64 - flag % 64);
                mask |= u64::MAX >> (64 - count) << (flag % 64);
                flag += count;
            }
        }
        store(word, mask);
    }

    pub fn times_marked(&self) -> u64 {
        self.times_marked.load(Relaxed)
    }

    /// The flags of granules `64 * word` and up.
    #[inline]
    pub fn word(&self, word: usize) -> u64 {
        self.flags.get().map_or(0, |flags| flags[word].load(Relaxed))
    }
}
