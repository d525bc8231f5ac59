//! Buffer device addresses.
//!
//! A case's `address(buf)` is the same on every device, but a driver picks its own. So each aligned
//! 64-bit word that points into a buffer, or just past it, is moved on the way in and back on the
//! way out. The shader itself is never altered.

/// Where each buffer lies in one address space, and where it lies in the other.
pub struct Relocation {
    /// The start, the length and the new start, sorted.
    moves: Vec<(u64, u64, u64)>,
}

impl Relocation {
    pub fn new(moves: impl Iterator<Item = (u64, u64, u64)>) -> Relocation {
        let mut moves: Vec<_> = moves.collect();
        moves.sort_unstable();
        Relocation { moves }
    }

    pub fn inverse(&self) -> Relocation {
        Relocation::new(self.moves.iter().map(|&(from, length, to)| (to, length, from)))
    }

    pub fn apply(&self, bytes: &mut [u8]) {
        for word in bytes.as_chunks_mut().0 {
            *word = self.moved(*word);
        }
    }

    /// Undoes `forward`. A word that the shader left alone gets its old value back, even one that
    /// happens to look like one of the device's addresses.
    pub fn undo(&self, forward: &Relocation, bytes: &mut [u8], before: &[u8]) {
        for (word, &old) in bytes.as_chunks_mut().0.iter_mut().zip(before.as_chunks().0) {
            *word = if *word == forward.moved(old) { old } else { self.moved(*word) };
        }
    }

    fn moved(&self, word: [u8; 8]) -> [u8; 8] {
        let address = u64::from_le_bytes(word);
        match self.moves[..self.moves.partition_point(|&(from, ..)| from <= address)] {
            [.., (from, length, to)] if address - from <= length => (to + (address - from)).to_le_bytes(),
            _ => word,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_move_both_ways_and_other_words_stay() {
        let forward = Relocation::new([(0x9000, 16, 0x100), (0x5000, 8, 0x700)].into_iter());
        let before: [u64; 6] = [0x9000, 0x9010, 0x9011, 0x4fff, 0x5004, 0x104];
        let mut words = before;
        forward.apply(bytemuck::cast_slice_mut(&mut words));
        assert_eq!(words, [0x100, 0x110, 0x9011, 0x4fff, 0x704, 0x104]);

        words[3] = 0x108;
        forward.inverse().undo(&forward, bytemuck::cast_slice_mut(&mut words), bytemuck::cast_slice(&before));
        assert_eq!(words, [0x9000, 0x9010, 0x9011, 0x9008, 0x5004, 0x104]);
    }
}
