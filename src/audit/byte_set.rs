//! A set of the bytes of one memory.

use std::ops::Range;

/// The default is the empty set. It takes a bit for each byte up to the last that it has held.
#[derive(Clone, Debug, Default)]
pub struct ByteSet {
    bits: Vec<u64>,
}

impl ByteSet {
    /// The set whose byte `n` is bit `n % 64` of word `n / 64`.
    pub fn from_bits(bits: Vec<u64>) -> ByteSet {
        ByteSet { bits }
    }

    pub fn of_range(range: Range<usize>) -> ByteSet {
        let mut set = ByteSet::default();
        set.insert(range);
        set
    }

    pub fn bits(&self) -> &[u64] {
        &self.bits
    }

    pub fn is_empty(&self) -> bool {
        self.bits.iter().all(|&bits| bits == 0)
    }

    pub fn contains(&self, byte: usize) -> bool {
        self.line(byte / 64) >> (byte % 64) & 1 != 0
    }

    pub fn insert(&mut self, range: Range<usize>) {
        for line in range.start / 64..range.end.div_ceil(64) {
            let (first, end) = (range.start.saturating_sub(64 * line), (range.end - 64 * line).min(64));
            self.add_to_line(line, u64::MAX << first & u64::MAX >> (64 - end));
        }
    }

    /// The bits of the 64 bytes from `64 * line`.
    #[inline]
    pub(super) fn line(&self, line: usize) -> u64 {
        self.bits.get(line).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn add_to_line(&mut self, line: usize, bits: u64) {
        if bits != 0 {
            self.bits.resize(self.bits.len().max(line + 1), 0);
            self.bits[line] |= bits;
        }
    }
}

/// A word whose byte `n` is all ones if bit `n` of `bytes` is set.
#[inline(always)]
pub(super) fn bits_of_bytes(bytes: u8) -> u32 {
    (u32::from(bytes & 15).wrapping_mul(0x0020_4081) & 0x0101_0101) * 0xff
}

/// Bit `n` tells whether byte `n` of `word` has any bit set.
#[inline(always)]
pub(super) fn bytes_of_bits(word: u32) -> u8 {
    let tops = (((word & 0x7f7f_7f7f) + 0x7f7f_7f7f) | word) & 0x8080_8080;
    (tops.wrapping_mul(0x0020_4081) >> 28) as u8
}
