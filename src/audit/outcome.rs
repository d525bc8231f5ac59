//! What a run leaves behind, gathered from the workspaces of its groups.

use std::ops::Range;

use super::byte_set::bytes_of_bits;
use super::pages::PAGE_WORDS;
use super::workspace::Workspace;
use super::{ByteSet, Hazard, InputRegion, Origin};
use crate::base::memory::{self, Owned};
use crate::exec::Stop;

pub struct Ran<Output> {
    /// A race if there is one, and else the first that was reported.
    pub hazard: Option<Hazard>,
    /// Why the run ended early. The other fields tell of what came before.
    pub stop: Option<Stop>,
    pub extent: Extent,
    pub regions: Vec<RegionAfter>,
    /// Of the groups that ended and gave one, by rising group.
    pub outputs: Vec<(usize, Output)>,
}

/// How much of a dispatch has run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    /// That ran to their end.
    pub groups: usize,
    pub instructions: u64,
}

#[derive(Default)]
pub struct RegionAfter {
    /// `None` if nothing was written, or the job wants no values.
    pub bytes: Option<Owned>,
    pub written: ByteSet,
    /// Those of `written` that have unset bits, by rising offset.
    pub unset: Vec<UnsetBytes>,
    read: ByteSet,
    was_read_unwatched: bool,
    was_written: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsetBytes {
    pub range: Range<usize>,
    pub origin: Origin,
}

impl RegionAfter {
    /// Whether a write may have raced with a read of which nothing was kept.
    pub(super) fn needs_watching(&self) -> bool {
        self.was_read_unwatched && self.was_written
    }

    fn note_unset(&mut self, word: usize, bytes: u8, origin: Origin) {
        for byte in super::lanes_in(bytes.into()).map(|byte| 4 * word + byte) {
            match self.unset.last_mut().filter(|last| last.range.end == byte && last.origin == origin) {
                Some(last) => last.range.end += 1,
                None => self.unset.push(UnsetBytes { range: byte..byte + 1, origin }),
            }
        }
    }
}

/// Adds what a workspace did to the regions. Tells whether it read or wrote a byte that another has
/// written, or wrote one that another has read.
pub(super) fn merge(
    workspace: &Workspace,
    wants_values: bool,
    all_ended: bool,
    regions: &mut [RegionAfter],
) -> Result<bool, Stop> {
    for (region, usage) in regions.iter_mut().zip(&workspace.usage) {
        region.was_read_unwatched |= usage.was_read_unwatched;
        region.was_written |= usage.was_written;
    }
    let (pages, mut overlaps) = (&workspace.pages, false);
    let lines = pages.places.iter().flat_map(|&(region, page)| {
        (0..PAGE_WORDS / 16).map(move |line| (region, page * PAGE_WORDS / 16 + line))
    });
    for ((index, touched), (number, line)) in
        (0..).step_by(16).zip(pages.touched.as_chunks::<16>().0).zip(lines)
    {
        let region = &mut regions[number];
        let [read, written] = [0, 4].map(|shift| nibbles(u128::from_le_bytes(*touched) >> shift));
        overlaps |=
            (read | written) & region.written.line(line) != 0 || written & region.read.line(line) != 0;
        region.read.add_to_line(line, read);
        region.written.add_to_line(line, written);
        if written == 0 {
            continue;
        }
        let unset = &pages.words.unset[index..index + 16];
        // A group that was cut short might yet have replaced them.
        if all_ended && unset.iter().fold(0, |any, bits| any | bits) != 0 {
            for word in 0..16 {
                let bytes = bytes_of_bits(unset[word]) & touched[word] >> 4;
                region.note_unset(16 * line + word, bytes, pages.words.origin(index + word));
            }
        }
        if wants_values {
            let bytes = match &mut region.bytes {
                Some(bytes) => bytes,
                none => none.insert(copy_of(&workspace.regions[number])?),
            };
            let (new, old): (&[u8], _) =
                (bytemuck::cast_slice(&pages.words.values[index..index + 16]), &mut bytes[64 * line..]);
            match written {
                u64::MAX => old[..64].copy_from_slice(new),
                _ => super::lanes_in(written).for_each(|byte| old[byte] = new[byte]),
            }
        }
    }
    Ok(overlaps)
}

/// The low four bits of each byte, packed.
fn nibbles(bytes: u128) -> u64 {
    let pack = |half: u64| {
        let half = half & 0x0f0f_0f0f_0f0f_0f0f;
        let half = (half | half >> 4) & 0x00ff_00ff_00ff_00ff;
        let half = (half | half >> 8) & 0x0000_ffff_0000_ffff;
        (half | half >> 16) & 0xffff_ffff
    };
    pack(bytes as u64) | pack((bytes >> 64) as u64) << 32
}

fn copy_of(input: &InputRegion) -> Result<Owned, Stop> {
    let length = input.bytes.len();
    let mut bytes = memory::zeroed(length)
        .map_err(|error| Stop::Error(format!("cannot allocate {length} bytes: {error}")))?;
    bytes.copy_from_slice(input.bytes);
    Ok(bytes)
}
