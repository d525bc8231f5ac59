//! The program's address space. `vulkan::amd::memory_unit` keeps the same rules.

use super::step::{Detail, File, Slot};
use crate::amd::Program;
use crate::amd::address::{LDS_APERTURE, SCRATCH_APERTURE};
use crate::amd::launch::Launch;
use crate::audit::Space;
use crate::base::simd::{each_lane, has_stride, lanes_where};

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
pub struct LaneAddresses<'a, const N: usize> {
    file: &'a File<N>,
    pub enabled: u64,
    addend: u32,
    low: &'a [u32; N],
    high: Slot,
}

impl<'a, const N: usize> LaneAddresses<'a, N> {
    #[inline(always)]
    pub fn of(detail: &Detail, file: &'a File<N>) -> LaneAddresses<'a, N> {
        let [enabled, addend, low, high] = *detail.sources.first_chunk().expect("an access has an address");
        let enabled = match enabled.is_scalar() {
            true => u64::from(file.word(enabled, 0)).wrapping_neg() >> (64 - N),
            false => {
                let bits = file.row(enabled);
                lanes_where::<N>(
                    #[inline(always)]
                    |lane| bits[lane] != 0,
                )
            }
        };
        LaneAddresses { file, enabled, addend: file.word(addend, 0), low: file.row(low), high }
    }

    #[inline(always)]
    pub fn of_lane(&self, lane: usize) -> u64 {
        (u64::from(self.file.word(self.high, lane)) << 32 | u64::from(self.low[lane]))
            .wrapping_add(self.addend.into())
    }

    /// Whether all lanes take part, each `stride` bytes after the one before, and none carries into its high word.
    #[inline(always)]
    pub fn has_stride(&self, stride: u32) -> bool {
        self.enabled == u64::MAX >> (64 - N)
            && self.low[0].checked_add(stride * (N as u32 - 1)) == Some(self.low[N - 1])
            && has_stride(self.low, stride)
            && (self.high.is_scalar() || has_stride(self.file.row(self.high), 0))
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
