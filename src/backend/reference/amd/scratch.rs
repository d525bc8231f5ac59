//! A wave's scratch memory. Only its own lane sees a byte, so nothing here can race.

use super::unset::SET;
use crate::audit::{Held, Origin};
use crate::base::memory::POISON_WORD;

/// A row for each word, since lanes mostly use the same offset.
#[derive(Default)]
pub struct Scratch<const N: usize> {
    values: Vec<[u32; N]>,
    unset: Vec<[u32; N]>,
    /// Of the unset bits that were last stored in each row.
    origins: Vec<Origin>,
}

impl<const N: usize> Scratch<N> {
    /// Rows are made when they are first written, since most of a stack never is.
    pub fn clear(&mut self) {
        self.values.clear();
        self.unset.clear();
        self.origins.clear();
    }

    #[inline]
    pub fn read(&self, lane: usize, offset: u32, bytes: u32) -> Held {
        let (words, shift) = (offset as usize / 4..(offset + bytes).div_ceil(4) as usize, offset % 4 * 8);
        let of = |rows: &[[u32; N]], fresh: u32| {
            let all = words
                .clone()
                .rev()
                .fold(0, |all, word| all << 32 | u128::from(rows.get(word).map_or(fresh, |row| row[lane])));
            (all >> shift) as u64 & u64::MAX >> (64 - 8 * bytes)
        };
        let origin = self.origins.get(words.start).copied().unwrap_or(SET);
        Held { value: of(&self.values, POISON_WORD), unset: of(&self.unset, u32::MAX), origin }
    }

    #[inline]
    pub fn write(&mut self, lane: usize, offset: u32, bytes: u32, new: Held) {
        let (words, shift) = (offset as usize / 4..(offset + bytes).div_ceil(4) as usize, offset % 4 * 8);
        if self.values.len() < words.end {
            self.values.resize(words.end, [POISON_WORD; N]);
            self.unset.resize(words.end, [u32::MAX; N]);
            self.origins.resize(words.end, SET);
        }
        for (step, word) in words.enumerate() {
            let part = |bits: u64| (u128::from(bits) << shift >> (32 * step)) as u32;
            let mask = part(u64::MAX >> (64 - 8 * bytes));
            self.values[word][lane] = self.values[word][lane] & !mask | part(new.value) & mask;
            self.unset[word][lane] = self.unset[word][lane] & !mask | part(new.unset) & mask;
            if part(new.unset) & mask != 0 {
                self.origins[word] = new.origin;
            }
        }
    }
}
