//! A short way for most loads: every lane lies within one memory, and all that it finds is set.

use multiversion::multiversion;

use super::addresses::{Addresses, Window};
use super::machine::Machine;
use super::operators::lane_bits;
use super::step::{Detail, each_lane, or_of_lanes};
use super::transfer::Transfer;
use super::wave::Wave;
use crate::audit::{AccessKind, GroupMemory, Space};

/// Tells whether it has done the load. If not, `access` has to.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2+fma"))]
pub fn load_plainly<const N: usize>(
    machine: &Machine,
    wave: &mut Wave<N>,
    memory: &mut GroupMemory,
    transfer: &Transfer,
    detail: &Detail,
) -> bool {
    let (addresses, bytes) = (Addresses::of(detail, &wave.file), transfer.access.bytes);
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
    // From bare bytes, a shorter load takes a whole word and drops the rest.
    let (inside, offsets) =
        addresses.within(window, first, if bare.is_some() { bytes.next_multiple_of(4) } else { bytes });
    if enabled == 0 || enabled & !inside != 0 || !wave.loads_into_lds.is_empty() {
        return false;
    }
    let mut found = [[0; N]; 2];
    for (start, words) in [0, 4].into_iter().zip(&mut found).take(detail.results.len()) {
        let (offsets, bytes) = (
            each_lane::<N>(
                #[inline(always)]
                |lane| offsets[lane].wrapping_add(start),
            ),
            (bytes - start).min(4),
        );
        if let Some(bare) = bare {
            let (on, spare) = (lane_bits::<N>(enabled as u32, (enabled >> 32) as u32), offsets[first]);
            let whole = gather(
                bare,
                &each_lane::<N>(
                    #[inline(always)]
                    |lane| if on[lane] != 0 { offsets[lane] } else { spare },
                ),
            );
            *words = each_lane(
                #[inline(always)]
                |lane| whole[lane] & on[lane].wrapping_neg() & u32::MAX >> (32 - 8 * bytes),
            );
        } else {
            let access = wave.begin_access(memory, transfer, (space, AccessKind::Read), enabled, bytes);
            if memory.load(&access, &offsets, words, &mut [0; N]).is_some() {
                return false;
            }
        }
    }
    for (slot, words) in detail.results.iter().zip(&found) {
        wave.file.rows[slot.number()].0 = *words;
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

/// Neighbouring lanes mostly read one word, or one after another.
#[inline(always)]
fn gather<const N: usize>(bytes: &[u8], offsets: &[u32; N]) -> [u32; N] {
    let mut words = [0; N];
    for (words, offsets) in words.as_chunks_mut::<16>().0.iter_mut().zip(offsets.as_chunks::<16>().0) {
        let first = offsets[0];
        let stride = offsets[1].wrapping_sub(first) & 4;
        let strays = each_lane::<16>(
            #[inline(always)]
            |lane| offsets[lane].wrapping_sub(stride * lane as u32) ^ first,
        );
        *words = match (or_of_lanes(&strays), stride) {
            (0, 4) => words_from(&bytes[first as usize..]),
            (0, _) => [word_at(bytes, first); 16],
            _ => each_lane(
                #[inline(always)]
                |lane| word_at(bytes, offsets[lane]),
            ),
        };
    }
    words
}
