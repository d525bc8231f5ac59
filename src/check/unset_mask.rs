//! The bytes of one buffer or register that nothing is known to have set.

use std::ops::Range;

use crate::audit::ByteSet;

/// Byte `n` is bit `n % 64` of word `n / 64`.
#[derive(Clone)]
pub struct UnsetMask(Vec<u64>);

impl UnsetMask {
    pub fn new(bytes: usize, are_unset: bool) -> UnsetMask {
        let mut unset = UnsetMask(vec![0; bytes.div_ceil(64)]);
        unset.mark(0..bytes, are_unset);
        unset
    }

    pub fn of(set: &ByteSet, bytes: usize) -> UnsetMask {
        UnsetMask(set.bits().iter().copied().chain(std::iter::repeat(0)).take(bytes.div_ceil(64)).collect())
    }

    pub fn mark(&mut self, bytes: Range<usize>, are_unset: bool) {
        for (word, mask) in masks(bytes) {
            self.0[word] = if are_unset { self.0[word] | mask } else { self.0[word] & !mask };
        }
    }

    pub fn has_all(&self, bytes: Range<usize>) -> bool {
        !bytes.is_empty()
            && masks(bytes).all(|(word, mask)| self.0.get(word).is_some_and(|own| own & mask == mask))
    }

    /// Whether it has all of some aligned value of `size` bytes, which is 1, 2, 4 or 8.
    pub fn has_a_value_of(&self, size: u64) -> bool {
        let starts = u64::MAX / ((1 << size) - 1);
        self.0
            .iter()
            .any(|&word| word != 0 && (0..size).fold(starts, |whole, byte| whole & word >> byte) != 0)
    }

    /// Those that still hold the poison after a dispatch; `None` if none does. The shader may yet
    /// have written that very byte.
    pub fn remaining(&self, results: &[u8], poison: u8) -> Option<UnsetMask> {
        let still_poison = |(&unset, line): (&u64, &[u8])| match unset {
            0 => 0,
            _ if !line.iter().fold(false, |any, &byte| any | (byte == poison)) => 0,
            _ => unset & line.iter().rfold(0, |flags, &byte| flags << 1 | u64::from(byte == poison)),
        };
        let words: Vec<u64> = self.0.iter().zip(results.chunks(64)).map(still_poison).collect();
        words.iter().any(|&word| word != 0).then_some(UnsetMask(words))
    }
}

impl From<&UnsetMask> for ByteSet {
    fn from(unset: &UnsetMask) -> ByteSet {
        ByteSet::from_bits(unset.0.clone())
    }
}

/// Each word that has some of the bytes, and their bits in it.
fn masks(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (bytes.start / 64..bytes.end.div_ceil(64)).map(move |word| {
        let (first, end) = (bytes.start.saturating_sub(64 * word), (bytes.end - 64 * word).min(64));
        (word, u64::MAX << first & u64::MAX >> (64 - end))
    })
}
