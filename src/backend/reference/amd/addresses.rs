//! The program's address space. `vulkan::amd::memory_unit` keeps the same rules.

use multiversion::multiversion;

use super::step::{Detail, File, Slot, ballot, each_lane, lanes_where, or_of_lanes};
use super::transfer::Transfer;
use crate::amd::Program;
use crate::amd::address::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::amd::launch::Launch;
use crate::audit::{GroupMemory, Space};

/// The stretch of addresses that an access lies in, or runs over the end of.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: u64,
    pub bytes: u64,
    /// `None` is scratch memory.
    pub space: Option<Space>,
}

pub struct AddressSpace {
    /// The launch's regions and the code, by rising address. The code is the last region.
    regions: Vec<Window>,
    lds: Window,
    scratch: Window,
    pub code: Space,
}

impl AddressSpace {
    pub fn new(program: &Program, launch: &Launch) -> AddressSpace {
        let all = launch
            .memory
            .iter()
            .map(|region| (region.address, region.bytes.len()))
            .chain([(program.address, program.code.len())]);
        let window = |(index, (start, bytes))| Window {
            start,
            bytes: bytes as u64,
            space: Some(Space::Region(index)),
        };
        let mut regions: Vec<Window> = all.enumerate().map(window).collect();
        regions.sort_by_key(|window| window.start);
        AddressSpace {
            regions,
            lds: Window { start: LDS_APERTURE, bytes: launch.lds.into(), space: Some(Space::Shared) },
            scratch: Window { start: SCRATCH_APERTURE, bytes: launch.scratch.into(), space: None },
            code: Space::Region(launch.memory.len()),
        }
    }

    #[inline(always)]
    pub fn window(&self, address: u64, reaches_apertures: bool) -> Option<&Window> {
        match address & !u64::from(u32::MAX) {
            LDS_APERTURE => reaches_apertures.then_some(&self.lds),
            SCRATCH_APERTURE => reaches_apertures.then_some(&self.scratch),
            _ => self.regions.iter().rfind(|window| window.start <= address),
        }
    }
}

/// The address of an access in each lane.
pub struct Addresses<'a, const N: usize> {
    file: &'a File<N>,
    pub enabled: u64,
    addend: u32,
    low: &'a [u32; N],
    high: Slot,
}

impl<'a, const N: usize> Addresses<'a, N> {
    #[inline(always)]
    pub fn of(detail: &Detail, file: &'a File<N>) -> Addresses<'a, N> {
        let [enabled, addend, low, high] = *detail.sources.first_chunk().expect("an access has an address");
        let enabled = match enabled.is_scalar() {
            true => u64::from(file.word(enabled, 0)).wrapping_neg() >> (64 - N),
            false => {
                u64::from(ballot(file.row(enabled), 0))
                    | if N > 32 { u64::from(ballot(file.row(enabled), 1)) << 32 } else { 0 }
            }
        };
        Addresses { file, enabled, addend: file.word(addend, 0), low: file.row(low), high }
    }

    #[inline(always)]
    pub fn of_lane(&self, lane: usize) -> u64 {
        (u64::from(self.file.word(self.high, lane)) << 32 | u64::from(self.low[lane]))
            .wrapping_add(self.addend.into())
    }

    /// The lanes that have the high word of `lane` and whose `bytes` bytes all lie in `window`, and
    /// every lane's offset there.
    #[inline(always)]
    pub fn within(&self, window: &Window, lane: usize, bytes: u32) -> (u64, [u32; N]) {
        let (low, high) = (self.low, self.file.word(self.high, lane));
        let shift =
            (u64::from(high) << 32).wrapping_add(self.addend.into()).wrapping_sub(window.start) as i64;
        let offsets = each_lane(
            #[inline(always)]
            |lane| low[lane].wrapping_add(shift as u32),
        );
        let least = shift.saturating_neg().max(0);
        let greatest = (window.bytes as i64 - i64::from(bytes)).saturating_sub(shift).min(u32::MAX.into());
        if greatest < least {
            return (0, offsets);
        }
        let (least, span) = (least as u32, (greatest - least) as u32);
        let mut inside = lanes_where::<N>(
            #[inline(always)]
            |lane| low[lane].wrapping_sub(least) <= span,
        );
        if !self.high.is_scalar() {
            let highs = self.file.row(self.high);
            inside &= lanes_where::<N>(
                #[inline(always)]
                |lane| highs[lane] == high,
            );
        }
        (inside, offsets)
    }
}

/// Does a load of whole words from a region that is only read and all set, as most loads are; or tells
/// that this is no such load.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn load_unwatched<const N: usize>(
    space: &AddressSpace,
    transfer: &Transfer,
    detail: &Detail,
    file: &mut File<N>,
    memory: &mut GroupMemory,
) -> bool {
    let (addresses, bytes) = (Addresses::of(detail, file), transfer.access.bytes);
    let (enabled, first) = (addresses.enabled, addresses.enabled.trailing_zeros() as usize % N);
    let Some(window @ &Window { space: Some(Space::Region(region)), .. }) =
        space.window(addresses.of_lane(first), false)
    else {
        return false;
    };
    // A shorter load takes a whole word and drops the rest.
    let (inside, mut offsets) = addresses.within(window, first, bytes.next_multiple_of(4));
    let Some(input) = Some(region)
        .filter(|_| enabled != 0 && enabled & !inside == 0)
        .and_then(|region| memory.unwatched(region))
    else {
        return false;
    };
    if input.unset.is_some() {
        return false;
    }
    let mut kept = [u32::MAX >> (8 * (bytes.wrapping_neg() % 4)); N];
    if enabled != u64::MAX >> (64 - N) {
        let on: [u32; N] = each_lane(
            #[inline(always)]
            |lane| ((enabled >> (lane & 32)) as u32 >> (lane % 32) & 1).wrapping_neg(),
        );
        let spare = offsets[first];
        offsets = each_lane(
            #[inline(always)]
            |lane| offsets[lane] & on[lane] | spare & !on[lane],
        );
        kept = each_lane(
            #[inline(always)]
            |lane| kept[lane] & on[lane],
        );
    }
    for (half, &result) in detail.results.iter().enumerate() {
        let words =
            if 4 * half < bytes as usize { gather(&input.bytes[4 * half..], &offsets) } else { [0; N] };
        file.rows[result.number()].0 = each_lane(
            #[inline(always)]
            |lane| words[lane] & kept[lane],
        );
    }
    true
}

/// Neighbouring lanes mostly read one word, or one after another.
#[inline(always)]
fn gather<const N: usize>(bytes: &[u8], offsets: &[u32; N]) -> [u32; N] {
    let word = |offset: u32| {
        u32::from_le_bytes(bytes[offset as usize..offset as usize + 4].try_into().expect("four bytes"))
    };
    let mut words = [0; N];
    for (words, offsets) in words.as_chunks_mut::<16>().0.iter_mut().zip(offsets.as_chunks::<16>().0) {
        let first = offsets[0];
        let has_stride = |stride: u32| {
            or_of_lanes(&each_lane::<16>(
                #[inline(always)]
                |lane| offsets[lane] ^ first.wrapping_add(stride * lane as u32),
            )) == 0
        };
        *words = if has_stride(4) {
            bytemuck::pod_read_unaligned::<[u32; 16]>(&bytes[first as usize..first as usize + 64])
                .map(u32::from_le)
        } else if has_stride(0) {
            [word(first); 16]
        } else {
            each_lane(
                #[inline(always)]
                |lane| word(offsets[lane]),
            )
        };
    }
    words
}
