//! Reads of shared memory that need not enter the histories yet.
//!
//! A tiled kernel writes a tile, meets at a barrier, reads the tile many times over, and meets again. No
//! read races with a read, and the second barrier forgets them all, so noting each in the history of each
//! of its words is wasted. A read of a part that nobody has written since the last such barrier is therefore
//! only listed. If another access comes near it before the next, the list enters the histories first.

use super::Access;
use super::order::Event;

/// The offsets that may be listed, which bounds the memory of a group that meets no barrier.
const MOST_OFFSETS: usize = 1 << 18;

/// A bit for each 64th of shared memory.
pub type Zones = u64;

#[derive(Default)]
pub struct DeferredReads {
    /// A zone has 2 to this power of bytes.
    zone_bits: u32,
    written: Zones,
    listed: Zones,
    reads: Vec<(Access, Event)>,
    /// The same number for each read.
    offsets: Vec<u32>,
}

impl DeferredReads {
    pub fn reset(&mut self, shared_bytes: usize) {
        self.zone_bits = shared_bytes.div_ceil(64).max(4).next_power_of_two().ilog2();
        self.forget_all();
    }

    /// For a barrier that has ordered every access so far.
    pub fn forget_all(&mut self) {
        self.clear_list();
        self.written = 0;
    }

    fn clear_list(&mut self) {
        self.reads.clear();
        self.offsets.clear();
        self.listed = 0;
    }

    /// From the zone of the lowest byte to that of the highest.
    #[inline(always)]
    pub fn zones(&self, offsets: impl Iterator<Item = u32>, bytes: u32) -> Zones {
        let (least, most) = offsets.fold((u32::MAX, 0), |(least, most), own| (own.min(least), own.max(most)));
        let [first, last] = [least, most + bytes - 1].map(|offset| (offset >> self.zone_bits).min(63));
        Zones::MAX << first & Zones::MAX >> (63 - last)
    }

    #[inline(always)]
    pub fn can_list(&self, zones: Zones) -> bool {
        zones & self.written == 0 && self.offsets.len() < MOST_OFFSETS
    }

    #[inline(always)]
    pub fn list(&mut self, access: Access, event: Event, offsets: &[u32], zones: Zones) {
        self.reads.push((access, event));
        self.offsets.extend_from_slice(offsets);
        self.listed |= zones;
    }

    /// Comes before any access that is not listed. `note` gets the reads that must go ahead of it, in order.
    pub fn make_way(&mut self, zones: Zones, writes: bool, mut note: impl FnMut(&Access, Event, &[u32])) {
        self.written |= if writes { zones } else { 0 };
        if zones & self.listed != 0 {
            let lanes = self.offsets.len() / self.reads.len();
            for ((access, event), offsets) in self.reads.iter().zip(self.offsets.chunks(lanes)) {
                note(access, *event, offsets);
            }
            self.clear_list();
        }
    }
}
