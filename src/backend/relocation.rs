//! Addresses of buffers on a device.
//!
//! A case's `address(buf)` is the same on every device, but a driver picks its own. So each aligned
//! 64-bit word that is an address is moved on the way in and back on the way out. The shader itself
//! is never altered.

use std::collections::{BTreeMap, BTreeSet};

use crate::exec::{Addresses, Stop};

/// Where each buffer lies in one address space, and where it lies in the other.
pub struct Relocation {
    /// The start, the length and the new start, sorted.
    moves: Vec<(u64, u64, u64)>,
}

/// Addresses, and what each becomes.
pub type Translation = BTreeMap<u64, u64>;

impl Relocation {
    pub fn new(moves: impl Iterator<Item = (u64, u64, u64)>) -> Relocation {
        let mut moves: Vec<_> = moves.collect();
        moves.sort_unstable();
        Relocation { moves }
    }

    fn inverse(&self) -> Relocation {
        Relocation::new(self.moves.iter().map(|&(from, length, to)| (to, length, from)))
    }

    /// Of those values that point into a buffer, or just past it.
    pub fn translation(&self, values: impl Iterator<Item = u64>) -> Translation {
        let moved = |address: u64| match self.moves
            [..self.moves.partition_point(|&(from, ..)| from <= address)]
        {
            [.., (from, length, to)] if address - from <= length => Some((address, to + (address - from))),
            _ => None,
        };
        values.filter_map(moved).collect()
    }
}

pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

pub fn translate(translation: &Translation, bytes: &mut [u8]) {
    for word in bytes.as_chunks_mut().0 {
        if let Some(moved) = translation.get(&u64::from_le_bytes(*word)) {
            *word = moved.to_le_bytes();
        }
    }
}

/// The host's side of a device's copy of a case's buffers.
pub trait AddressHolders: Sized {
    /// Visits each buffer that may hold addresses, and what the case had in it.
    fn each_holder(&mut self, visit: impl FnMut(&mut [u8], &[u8]));

    /// Puts the case's addresses back once the work has run, and adds those that it made to `known`.
    ///
    /// A word that a shader wrote may point into a buffer by chance, as a hash might. To tell, `again`
    /// does the same work on a second copy, which lies elsewhere: data then comes out the same, and
    /// an address does not.
    fn move_back(
        &mut self,
        relocation: &Relocation,
        known: &Addresses,
        again: impl FnOnce() -> Result<Self, Stop>,
    ) -> Result<(), Stop> {
        let forward = relocation.translation(known.values().iter().copied());
        let (inverse, given) = (relocation.inverse(), forward.values().copied().collect());
        let mut backward = Translation::new();
        self.each_holder(|bytes, before| backward.extend(newly_written(&inverse, &given, bytes, before)));
        if !backward.is_empty() {
            again()?.each_holder(|bytes, _| words(bytes).for_each(|word| _ = backward.remove(&word)));
        }
        known.values().extend(backward.values());
        backward.extend(forward.iter().map(|(&own, &moved)| (moved, own)));
        self.each_holder(|bytes, before| restore(&forward, &backward, bytes, before));
        Ok(())
    }
}

/// Undoes `forward`. A word that the shader left alone gets its old value back, even one that
/// happens to look like one of the device's addresses.
fn restore(forward: &Translation, backward: &Translation, bytes: &mut [u8], before: &[u8]) {
    for (word, old) in bytes.as_chunks_mut().0.iter_mut().zip(words(before)) {
        let new = u64::from_le_bytes(*word);
        let is_unchanged = new == forward.get(&old).copied().unwrap_or(old);
        *word = if is_unchanged { old } else { backward.get(&new).copied().unwrap_or(new) }.to_le_bytes();
    }
}

/// The words that a shader wrote which point into the device's buffers, and were not handed to it.
fn newly_written(backward: &Relocation, given: &BTreeSet<u64>, bytes: &[u8], before: &[u8]) -> Translation {
    let changed = words(bytes).zip(words(before)).filter(|(new, old)| new != old).map(|(new, _)| new);
    backward.translation(changed.filter(|word| !given.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_move_both_ways_and_other_words_stay() {
        let relocation = Relocation::new([(0x9000, 16, 0x100), (0x5000, 8, 0x700)].into_iter());
        let forward = relocation.translation([0x9000, 0x9010, 0x9011, 0x4fff].into_iter());
        let before: [u64; 6] = [0x9000, 0x9010, 0x9011, 0x4fff, 0x5004, 0x108];
        let mut words = before;
        translate(&forward, bytemuck::cast_slice_mut(&mut words));
        assert_eq!(words, [0x100, 0x110, 0x9011, 0x4fff, 0x5004, 0x108]);

        words[3] = 0x108;
        let (bytes, before) = (bytemuck::cast_slice_mut(&mut words), bytemuck::cast_slice(&before));
        let backward =
            newly_written(&relocation.inverse(), &forward.values().copied().collect(), bytes, before);
        restore(&forward, &backward, bytes, before);
        assert_eq!(words, [0x9000, 0x9010, 0x9011, 0x9008, 0x5004, 0x108]);
    }
}
