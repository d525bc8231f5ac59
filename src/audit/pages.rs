//! The words that some groups have touched, with all that is known of each.

use super::byte_set::bits_of_bytes;
use super::history::{EMPTY, Histories, History};
use super::{ByteSet, Origin};
use crate::base::memory::POISON_WORD;

pub const PAGE_WORDS: usize = 64;

/// A buffer or an image before the dispatch.
#[derive(Clone, Copy)]
pub struct InputRegion<'a> {
    pub bytes: &'a [u8],
    /// The bytes that nothing has set, if there are any.
    pub unset: Option<&'a ByteSet>,
}

impl InputRegion<'_> {
    /// The bits of a word that nothing has set.
    #[inline]
    pub(super) fn unset_bits(&self, word: usize) -> u32 {
        self.unset.map_or(0, |unset| bits_of_bytes((unset.line(word / 16) >> (word % 16 * 4)) as u8))
    }
}

/// Every list has an entry for each word.
#[derive(Default)]
pub struct Words {
    pub values: Vec<u32>,
    pub unset: Vec<u32>,
    /// Shorter than the others until unset bits are stored.
    pub origins: Vec<Origin>,
    pub pasts: Vec<History>,
    pub histories: Histories,
    /// The number of records at which garbage is next collected.
    next_collection: usize,
}

impl Words {
    fn clear(&mut self) {
        self.values.clear();
        self.unset.clear();
        self.origins.clear();
        self.pasts.clear();
        self.histories.clear();
        self.next_collection = 0;
    }

    /// Makes this a group's shared memory, which nothing has set.
    pub fn reset_as_shared(&mut self, bytes: usize) {
        self.clear();
        let words = bytes.div_ceil(4);
        self.values.resize(words, POISON_WORD);
        self.unset.resize(words, u32::MAX);
        self.pasts.resize(words, EMPTY);
    }

    pub fn origin(&self, index: usize) -> Origin {
        self.origins.get(index).copied().unwrap_or(Origin::NEVER_WRITTEN)
    }

    pub fn set_origin(&mut self, index: usize, origin: Origin) {
        self.origins.resize(self.origins.len().max(index + 1), Origin::NEVER_WRITTEN);
        self.origins[index] = origin;
    }

    #[inline]
    pub fn tidy(&mut self) {
        if self.histories.len() > self.next_collection + self.pasts.len() / 64 + 2048 {
            self.histories.collect_garbage(&mut self.pasts);
            self.next_collection = self.histories.len() / 4 * 5;
        }
    }
}

/// The pages of the regions that have been touched. Each is copied in at its first use.
#[derive(Default)]
pub struct Pages {
    pub words: Words,
    /// For each word, a bit for each byte that was read, and above those one for each that was written.
    pub touched: Vec<u8>,
    /// The region and the number there of each page of `words`.
    pub places: Vec<(usize, usize)>,
    /// For each region and page, its position in `places` plus one, or 0.
    tables: Vec<Vec<u32>>,
}

impl Pages {
    pub fn new(regions: &[InputRegion]) -> Pages {
        let table = |region: &InputRegion| vec![0; region.bytes.len().div_ceil(4 * PAGE_WORDS)];
        Pages { tables: regions.iter().map(table).collect(), ..Pages::default() }
    }

    pub fn clear(&mut self) {
        self.places.drain(..).for_each(|(region, page)| self.tables[region][page] = 0);
        self.touched.clear();
        self.words.clear();
    }

    /// Where a word of a region is in `words`.
    #[inline(always)]
    pub fn index(&mut self, regions: &[InputRegion], region: usize, word: usize) -> usize {
        let page = match self.tables[region][word / PAGE_WORDS] {
            0 => self.copy_in(&regions[region], region, word / PAGE_WORDS),
            page => page,
        };
        (page as usize - 1) * PAGE_WORDS + word % PAGE_WORDS
    }

    #[inline(never)]
    fn copy_in(&mut self, input: &InputRegion, region: usize, page: usize) -> u32 {
        let (first, Words { values, unset, pasts, .. }) = (page * PAGE_WORDS, &mut self.words);
        let bytes = &input.bytes[4 * first..input.bytes.len().min(4 * (first + PAGE_WORDS))];
        let start = values.len();
        values.resize(start + PAGE_WORDS, POISON_WORD);
        bytemuck::cast_slice_mut(&mut values[start..])[..bytes.len()].copy_from_slice(bytes);
        for line in first / 16..(first + PAGE_WORDS) / 16 {
            match input.unset.map_or(0, |unset| unset.line(line)) {
                bits @ (0 | u64::MAX) => unset.extend([bits as u32; 16]),
                _ => unset.extend((16 * line..16 * line + 16).map(|word| input.unset_bits(word))),
            }
        }
        pasts.extend([EMPTY; PAGE_WORDS]);
        self.touched.extend([0; PAGE_WORDS]);
        self.places.push((region, page));
        self.tables[region][page] = self.places.len() as u32;
        self.places.len() as u32
    }
}
