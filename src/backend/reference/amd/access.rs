//! Makes one access, in all its lanes.

use multiversion::multiversion;

use super::addresses::{LaneAddresses, Window};
use super::changer::{Atomics, Changer};
use super::machine::Machine;
use super::origins::UnsetSource;
use super::step::{Detail, Slot};
use super::transfer::Transfer;
use super::unset::SET;
use super::wave::{LoadIntoLds, Wave};
use crate::amd::address::{LDS_APERTURE, NOT_FLAT, READ_GRANULE, SCRATCH_APERTURE};
use crate::amd::fault::Cause;
use crate::amd::isa::Counter;
use crate::audit::{
    self, AccessKind, GroupMemory, HazardKind, Held, Origin, Scope, Space, Stream, Unset, lanes_in,
};
use crate::backend::reference::trace::MemoryWrite;
use crate::base::memory::POISON;
use crate::base::simd::{each_lane, lanes_where};
use crate::ir;

/// Two words in each lane, with their unset bits.
struct Words<const N: usize> {
    values: [[u32; N]; 2],
    unset: [[u32; N]; 2],
    origin: Origin,
}

impl<const N: usize> Words<N> {
    const ZERO: Words<N> = Words { values: [[0; N]; 2], unset: [[0; N]; 2], origin: SET };

    fn put(&mut self, lane: usize, held: Held) {
        for half in 0..2 {
            self.values[half][lane] = (held.value >> (32 * half)) as u32;
            self.unset[half][lane] = (held.unset >> (32 * half)) as u32;
        }
        self.origin = self.origin.max(if held.unset == 0 { SET } else { held.origin });
    }
}

struct Accessor<'a, 'memory, 'job, const N: usize> {
    machine: &'a Machine<'a>,
    wave: &'a mut Wave<N>,
    memory: &'a mut GroupMemory<'memory, 'job>,
    atomics: &'a mut Atomics,
    transfer: &'a Transfer,
    data: &'a [Slot],
    /// Whether the wave's shadow is being kept.
    follows: bool,
    found: Words<N>,
}

/// Tells whether the results have unset bits. If so they are in the shadow, even where it was not being kept.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn access<const N: usize>(
    machine: &Machine,
    wave: &mut Wave<N>,
    memory: &mut GroupMemory,
    atomics: &mut Atomics,
    (transfer, detail): (&Transfer, &Detail),
    follows: bool,
) -> Result<bool, Cause> {
    let ir::Access { bytes, ref kind, .. } = transfer.access;
    let mut own = Accessor {
        machine,
        wave,
        memory,
        atomics,
        transfer,
        data: &detail.sources[4..],
        follows,
        found: Words::ZERO,
    };
    let mut rest = LaneAddresses::of(detail, &own.wave.file).enabled;
    if follows && own.wave.shadow.origin_of_all(&detail.sources[..4]) != SET {
        own.check_address(&detail.sources[..4], rest);
    }
    while rest != 0 {
        let (addresses, lane) = (LaneAddresses::of(detail, &own.wave.file), rest.trailing_zeros() as usize);
        let address = addresses.of_lane(lane);
        let fault = || {
            let is_astray = !transfer.reaches_apertures
                && [LDS_APERTURE, SCRATCH_APERTURE].contains(&(address >> 32 << 32));
            Cause::Access {
                access: transfer.access.clone(),
                lane,
                address: address | if is_astray { NOT_FLAT } else { 0 },
            }
        };
        let window = machine.addresses.window(address, transfer.reaches_apertures).ok_or_else(fault)?;
        let (inside, offsets) = addresses.within(window, lane, bytes);
        let aligned = lanes_where::<N>(
            #[inline(always)]
            |lane| offsets[lane] & (bytes.next_power_of_two() - 1) == 0,
        );
        let allowed = if let ir::AccessKind::Atomic(_) = kind { aligned } else { u64::MAX };
        if allowed >> lane & 1 == 0 || kind.writes() && window.space == Some(machine.addresses.code) {
            return Err(fault());
        }
        let mut lanes = rest & inside & allowed;
        if kind.writes() {
            // Lanes write in rising order, so none may overtake one that has to wait.
            lanes &= ((rest & !lanes) & (rest & !lanes).wrapping_neg()).wrapping_sub(1);
        }
        let is_over_edge = lanes >> lane & 1 == 0;
        let is_traced = kind.writes() && own.wave.writes.is_some();
        if is_over_edge || is_traced || kind.writes() && bytes > 4 && lanes & !aligned != 0 {
            lanes = 1 << lane;
        }
        let before = is_traced.then(|| own.peek(window, lane, offsets[lane]));
        if is_over_edge {
            own.over_edge(window, lane, address - window.start).ok_or_else(fault)?;
        } else if let Some(space) = window.space {
            own.inside(space, lanes, &offsets, lanes & !aligned == 0);
        } else {
            own.scratch(lanes, &offsets);
        }
        if let Some(before) = before {
            let write =
                MemoryWrite { lane, address, bytes, before, after: own.peek(window, lane, offsets[lane]) };
            own.wave.writes.get_or_insert_default().memory.push(write);
        }
        rest &= !lanes;
    }
    let Accessor { wave, found, .. } = own;
    let has_unset = found.origin != SET && machine.follows_unset;
    for (half, &result) in detail.results.iter().enumerate() {
        wave.file.set(result, found.values[half]);
        if follows || has_unset {
            wave.shadow.set(result, found.unset[half], found.origin);
        }
    }
    Ok(has_unset)
}

impl<const N: usize> Accessor<'_, '_, '_, N> {
    /// `slots` say whether a lane takes part, and where.
    fn check_address(&mut self, slots: &[Slot], enabled: u64) {
        for (index, &slot) in slots.iter().enumerate() {
            let bits = self.wave.shadow.bits(slot);
            let lanes =
                lanes_where::<N>(|lane| bits[lane] != 0) & if index == 0 { u64::MAX } else { enabled };
            if lanes != 0 {
                let (origin, lane) = (self.wave.shadow.origin(slot), lanes.trailing_zeros() as usize);
                return self.machine.report_unset_address(
                    self.wave,
                    self.memory,
                    origin,
                    self.transfer.access.site,
                    lane,
                    index == 0,
                );
            }
        }
    }

    #[inline(always)]
    fn begin(&mut self, space: Space, kind: AccessKind, lanes: u64, bytes: u32) -> audit::Access {
        self.wave.begin_access(self.memory, self.transfer, (space, kind), lanes, bytes)
    }

    #[inline(always)]
    fn inside(&mut self, space: Space, lanes: u64, offsets: &[u32; N], is_aligned: bool) {
        let (transfer, is_lds) = (self.transfer, space == Space::Shared);
        let bytes = transfer.access.bytes;
        let kind = match transfer.access.kind {
            ir::AccessKind::Atomic(_) => AccessKind::Update,
            ir::AccessKind::Store if is_aligned && !is_lds => AccessKind::Publish,
            ir::AccessKind::Store => AccessKind::Write,
            _ if transfer.is_coherent && !(is_lds && transfer.acquires) => AccessKind::AtomicRead,
            _ => AccessKind::Read,
        };
        if is_lds && (!self.wave.loads_into_lds.is_empty() || transfer.in_lds.0 != Stream(Counter::Lds as u8))
        {
            self.check_loads_into_lds(lanes, offsets);
        }
        if matches!(kind, AccessKind::Publish | AccessKind::Update) && self.memory.order.follows_releases() {
            let finished = self.machine.finished_before(self.wave, transfer.instruction);
            self.wave.finish(self.memory, &finished);
            self.memory.release(self.wave.row, 1, Scope::Device);
        }
        if kind == AccessKind::Update {
            self.update(space, lanes, offsets);
        }
        for half in 0..if kind == AccessKind::Update { 0 } else { bytes.div_ceil(4) as usize } {
            let access = self.begin(space, kind, lanes, (bytes - 4 * half as u32).min(4));
            let offsets = each_lane::<N>(
                #[inline(always)]
                |lane| offsets[lane].wrapping_add(4 * half as u32),
            );
            if kind.writes() {
                let (slot, origin) = (self.data[half], self.origin_of(self.data[half]));
                let bits = (origin != SET)
                    .then(|| self.wave.shadow.bits(slot))
                    .filter(|bits| lanes_where::<N>(|lane| bits[lane] != 0) & lanes != 0);
                let unset = bits
                    .as_ref()
                    .map(|bits| Unset { bits, origin: self.machine.stored(space, origin, access.site) });
                self.memory.store(&access, &offsets, &self.wave.file.lanes(slot), unset);
            } else if let Some((_, origin)) =
                self.memory.load(&access, &offsets, &mut self.found.values[half], &mut self.found.unset[half])
            {
                self.found.origin =
                    self.found.origin.max(self.machine.loaded(Some(space), origin, access.site));
            }
        }
        if transfer.acquires && kind != AccessKind::Read {
            self.memory.acquire(self.wave.row, 1, Scope::Device);
        }
    }

    fn origin_of(&self, slot: Slot) -> Origin {
        if self.follows { self.wave.shadow.origin(slot) } else { SET }
    }

    fn update(&mut self, space: Space, lanes: u64, offsets: &[u32; N]) {
        let access = self.begin(space, AccessKind::Update, lanes, self.transfer.access.bytes);
        let (machine, wave, data) = (self.machine, &*self.wave, self.data);
        let mut changer = Changer::new(&self.transfer.access.kind, wave, data, self.follows, self.atomics);
        self.memory.update(&access, offsets, |lane, mut old| {
            old.origin =
                if old.unset == 0 { SET } else { machine.loaded(Some(space), old.origin, access.site) };
            self.found.put(lane, old);
            let new = changer.apply(lane, old)?;
            Some(if new.unset == 0 {
                new
            } else {
                Held { origin: machine.stored(space, new.origin, access.site), ..new }
            })
        });
    }

    fn scratch(&mut self, lanes: u64, offsets: &[u32; N]) {
        let ir::Access { bytes, site, ref kind } = self.transfer.access;
        let mut scratch = std::mem::take(&mut self.wave.scratch);
        let mut changer = Changer::new(kind, self.wave, self.data, self.follows, self.atomics);
        for lane in lanes_in(lanes) {
            let mut old = Held { value: 0, unset: 0, origin: SET };
            if *kind != ir::AccessKind::Store {
                old = scratch.read(lane, offsets[lane], bytes);
                old.origin = if old.unset == 0 { SET } else { self.machine.loaded(None, old.origin, site) };
                self.found.put(lane, old);
            }
            changer
                .apply(lane, old)
                .into_iter()
                .for_each(|new| scratch.write(lane, offsets[lane], bytes, new));
        }
        self.wave.scratch = scratch;
    }

    /// One lane whose bytes are not all in the window. Gives nothing for a fault.
    ///
    /// Beyond LDS, bytes read as 0 and are not written, and the offset wraps. Beyond a buffer, they read
    /// as poison for a little way.
    fn over_edge(&mut self, window: &Window, lane: usize, offset: u64) -> Option<()> {
        let (ir::Access { bytes, site, ref kind }, space) = (self.transfer.access.clone(), window.space?);
        let beyond = if space == Space::Shared {
            (window.bytes > 0).then_some(())?;
            self.machine.report_beyond_lds(self.wave, self.memory, self.transfer, lane, offset);
            Held { value: 0, unset: 0, origin: SET }
        } else {
            (!kind.writes()
                && offset.checked_add(bytes.into())? <= window.bytes.next_multiple_of(READ_GRANULE as u64))
            .then_some(())?;
            Held {
                value: POISON.into(),
                unset: 0xff,
                origin: self.machine.origins.pack(UnsetSource::PastEnd, Some(site)),
            }
        };
        let places = (0..bytes).map(|byte| {
            (
                8 * byte,
                Some((offset as u32).wrapping_add(byte)).filter(|&offset| u64::from(offset) < window.bytes),
            )
        });
        let mut old = Held { value: 0, unset: 0, origin: SET };
        for (shift, place) in places.clone().filter(|_| *kind != ir::AccessKind::Store) {
            let byte = place.map_or(beyond, |offset| {
                let (access, mut value, mut unset) = (self.begin(space, AccessKind::Read, 1, 1), [0], [0]);
                let origin = self.memory.load(&access, &[offset], &mut value, &mut unset);
                let origin = origin.map_or(SET, |(_, origin)| self.machine.loaded(Some(space), origin, site));
                Held { value: value[0].into(), unset: unset[0].into(), origin }
            });
            old = Held {
                value: old.value | byte.value << shift,
                unset: old.unset | byte.unset << shift,
                origin: old.origin.max(byte.origin),
            };
        }
        self.found.put(lane, old);
        if let Some(new) =
            Changer::new(kind, self.wave, self.data, self.follows, self.atomics).apply(lane, old)
        {
            for (shift, offset) in places.filter_map(|(shift, place)| Some((shift, place?))) {
                let access = self.begin(space, AccessKind::Write, 1, 1);
                let unset = Unset { bits: &[(new.unset >> shift) as u32], origin: new.origin };
                self.memory.store(&access, &[offset], &[(new.value >> shift) as u32], Some(unset));
            }
        }
        Some(())
    }

    /// What a trace shows of a write's bytes.
    fn peek(&mut self, window: &Window, lane: usize, offset: u32) -> u64 {
        let offsets = (0..self.transfer.access.bytes).rev().map(|byte| offset.wrapping_add(byte));
        offsets.fold(0, |all, offset| {
            all << 8
                | match window.space {
                    _ if u64::from(offset) >= window.bytes => 0,
                    Some(space) => self.memory.peek(space, offset).into(),
                    None => self.wave.scratch.read(lane, offset, 1).value,
                }
        })
    }

    /// Another wave that touches such bytes too early is a race, and the wave itself is found here.
    fn check_loads_into_lds(&mut self, lanes: u64, offsets: &[u32; N]) {
        let (transfer, finished) =
            (self.transfer, self.machine.finished_before(self.wave, self.transfer.instruction));
        self.wave.loads_into_lds.retain(|load| load.time >= finished[usize::from(load.stream.0)]);
        let ranges = lanes_in(lanes).map(|lane| offsets[lane]..offsets[lane] + transfer.access.bytes);
        let (stream, before) = transfer.in_lds;
        if stream != Stream(Counter::Lds as u8) {
            let time = self.wave.issued[usize::from(stream.0)].wrapping_add(before);
            return self.wave.loads_into_lds.push(LoadIntoLds {
                instruction: transfer.instruction,
                stream,
                time,
                bytes: ranges.collect(),
            });
        }
        let overlap = |load: &LoadIntoLds| {
            let first = |own: std::ops::Range<u32>| {
                load.bytes
                    .iter()
                    .find(|filled| filled.start < own.end && own.start < filled.end)
                    .map(|filled| filled.start.max(own.start))
            };
            Some((load.instruction, ranges.clone().find_map(first)?))
        };
        if let Some((load, offset)) = self.wave.loads_into_lds.iter().find_map(overlap) {
            let hazard = self.machine.early_use_of_lds(self.wave, load, transfer, offset);
            self.wave.report(self.memory, HazardKind::Unwaited, || hazard);
        }
    }
}
