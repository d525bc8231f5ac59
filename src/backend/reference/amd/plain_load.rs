//! A short way for most loads: every lane lies within one memory, and all that it finds is set.

use multiversion::multiversion;

use super::addresses::{LaneAddresses, Window};
use super::machine::Machine;
use super::step::Detail;
use super::transfer::Transfer;
use super::wave::Wave;
use crate::audit::{AccessKind, GroupMemory, Space};
use crate::base::simd::{choose, each_lane, has_stride, or_of_lanes};

/// Tells whether it has done the load. If not, `access` has to.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn load_plainly<const N: usize>(
    machine: &Machine,
    wave: &mut Wave<N>,
    memory: &mut GroupMemory,
    transfer: &Transfer,
    detail: &Detail,
) -> bool {
    let (addresses, bytes) = (LaneAddresses::of(detail, &wave.file), transfer.access.bytes);
    let (enabled, first) = (addresses.enabled, addresses.enabled.trailing_zeros() as usize % N);
    let address = addresses.of_lane(first);
    let Some(window @ &Window { space: Some(space), .. }) =
        machine.addresses.window(address, transfer.reaches_apertures)
    else {
        return false;
    };
    let input = if let Space::Region(region) = space { memory.unwatched(region) } else { None };
    // A region that is only read and all set is just bytes.
    let bare = input.filter(|input| input.unset.is_none()).map(|input| input.bytes);
    if let Some(rest) =
        bare.filter(|_| bytes % 4 == 0).and_then(|bare| bare.get((address - window.start) as usize..))
    {
        if bytes == 4 && rest.len() >= 4 * N && addresses.has_stride(4) {
            wave.file.rows[detail.results[0].number()].0 = words_from(rest);
            return true;
        } else if rest.len() >= bytes as usize && addresses.has_stride(0) {
            for (half, slot) in (0..).zip(&detail.results) {
                wave.file.rows[slot.number()].0 = [word_at(rest, 4 * half); N];
            }
            return true;
        }
    }
    // From bare bytes and from LDS, a shorter load takes a whole word and drops the rest.
    let is_gathered = bare.is_some() || space == Space::Shared;
    let (inside, offsets) =
        addresses.within(window, first, if is_gathered { bytes.next_multiple_of(4) } else { bytes });
    if enabled == 0 || enabled & !inside != 0 || !wave.loads_into_lds.is_empty() {
        return false;
    }
    let is_on = |lane: usize| enabled & 1 << lane != 0;
    let offsets = each_lane::<N>(
        #[inline(always)]
        |lane| choose(is_on(lane), offsets[lane], offsets[first]),
    );
    let kept = each_lane::<N>(
        #[inline(always)]
        |lane| choose(is_on(lane), u32::MAX >> (32 - 8 * bytes.min(4)), 0),
    );
    let (values, unset) = match bare {
        Some(bare) => (bare, None),
        None if space == Space::Shared => {
            let access = wave.begin_access(memory, transfer, (space, AccessKind::Read), enabled, bytes);
            let Some([values, unset]) = memory.read_shared_unopposed(&access, &offsets) else { return false };
            (values, Some(unset))
        }
        None => {
            let mut found = [[0; N]; 2];
            for (start, words) in [0, 4].into_iter().zip(&mut found).take(detail.results.len()) {
                let access = wave.begin_access(
                    memory,
                    transfer,
                    (space, AccessKind::Read),
                    enabled,
                    (bytes - start).min(4),
                );
                let offsets = each_lane::<N>(
                    #[inline(always)]
                    |lane| offsets[lane] + start,
                );
                if memory.load(&access, &offsets, words, &mut [0; N]).is_some() {
                    return false;
                }
            }
            detail
                .results
                .iter()
                .zip(found)
                .for_each(|(slot, words)| wave.file.rows[slot.number()].0 = words);
            return true;
        }
    };
    for half in 0..detail.results.len() {
        if let Some(unset) = unset
            && or_of_lanes(&gather(&unset[4 * half..], &offsets, &kept)) != 0
        {
            return false;
        }
    }
    for (half, slot) in detail.results.iter().enumerate() {
        wave.file.rows[slot.number()].0 = gather(&values[4 * half..], &offsets, &kept);
    }
    true
}

#[inline(always)]
fn word_at(bytes: &[u8], offset: u32) -> u32 {
    u32::from_le_bytes(bytes[offset as usize..offset as usize + 4].try_into().expect("four bytes"))
}

#[inline(always)]
fn words_from<const COUNT: usize>(bytes: &[u8]) -> [u32; COUNT] {
    let words = bytes[..4 * COUNT].as_chunks().0;
    each_lane(
        #[inline(always)]
        |lane| u32::from_le_bytes(words[lane]),
    )
}

/// The `kept_bits` of the word at each offset. Neighbouring lanes mostly read one word, or one after another.
#[inline(always)]
fn gather<const N: usize>(bytes: &[u8], offsets: &[u32; N], kept_bits: &[u32; N]) -> [u32; N] {
    let mut words = [0; N];
    for (words, offsets) in words.as_chunks_mut::<16>().0.iter_mut().zip(offsets.as_chunks::<16>().0) {
        *words = if has_stride(offsets, 4) {
            words_from(&bytes[offsets[0] as usize..])
        } else if has_stride(offsets, 0) {
            [word_at(bytes, offsets[0]); 16]
        } else {
            each_lane(
                #[inline(always)]
                |lane| word_at(bytes, offsets[lane]),
            )
        };
    }
    each_lane(
        #[inline(always)]
        |lane| words[lane] & kept_bits[lane],
    )
}
