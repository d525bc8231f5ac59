//! Memory as a running group sees it.

use super::byte_set::bits_of_bytes;
use super::deferred::DeferredReads;
use super::pages::Words;
use super::pieces::{Piece, RUN, Shape, for_each_piece, run, run_mut};
use super::visit::Visit;
use super::workspace::Workspace;
use super::{
    Access, AccessKind, Hazard, HazardKind, InputRegion, Order, Race, Scope, Space, Stream, lanes_in,
};
use crate::base::memory::POISON;

/// The interpreter's number for the place at which unset bits came into a program. It travels with
/// them through memory, so that a message can name that place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin(pub u32);

impl Origin {
    /// Of bytes that no store has reached. The load that meets them is their origin.
    pub const NEVER_WRITTEN: Origin = Origin(0);
}

/// The bits that nothing has set in what is stored.
#[derive(Clone, Copy)]
pub struct Unset<'a> {
    /// A word for each lane.
    pub bits: &'a [u32],
    pub origin: Origin,
}

/// Offsets are in bytes, need no alignment, and must be in range in the lanes that take part. Every
/// slice has a word for each lane of the row. Lanes take their turns in rising order.
pub struct GroupMemory<'a, 'job> {
    pub order: &'a mut Order,
    pub(super) shared: &'a mut Words,
    pub(super) deferred: &'a mut DeferredReads,
    pub(super) workspace: &'a mut Workspace<'job>,
}

impl<'job> GroupMemory<'_, 'job> {
    pub fn seeks(&self, kind: HazardKind) -> bool {
        self.workspace.sought.contains(kind)
    }

    /// Keeps the first hazard of a kind that is sought. The run goes on, since a race that it finds
    /// later may be the cause, and then takes this one's place.
    pub fn report(&mut self, kind: HazardKind, hazard: impl FnOnce() -> Hazard) {
        if self.workspace.hazard.is_none() && self.seeks(kind) {
            self.workspace.hazard = Some(hazard());
        }
    }

    /// The first race so far. Only in `run_in_order` is it certain to be one.
    pub fn race(&self) -> Option<&Race> {
        self.workspace.race.as_ref()
    }

    /// Opens a barrier of the whole group. It orders what each actor has [finished](Order::finish) of
    /// these streams.
    pub fn barrier(&mut self, streams: &[Stream]) {
        self.order.barrier(streams, &mut self.workspace.releases);
        if !self.order.follows_releases() && self.order.has_settled_shared_memory() {
            self.shared.histories.forget_all();
            self.deferred.forget_all();
        }
    }

    /// The same within each subgroup of some lanes.
    pub fn subgroup_barrier(&mut self, row: usize, lanes: u64, streams: &[Stream]) {
        self.order.subgroup_barrier(row, lanes, streams, &mut self.workspace.releases);
    }

    /// Lets the lanes' later atomic writes pass on what they have [finished](Order::finish), and all
    /// that is ordered before that.
    pub fn release(&mut self, row: usize, lanes: u64, scope: Scope) {
        self.order.release(row, lanes, scope, &mut self.workspace.releases);
    }

    /// Orders the lanes' later accesses after what their atomics have so far been passed.
    pub fn acquire(&mut self, row: usize, lanes: u64, scope: Scope) {
        self.workspace.has_acquired |= self.workspace.race.is_none();
        self.order.acquire(row, lanes, scope, &mut self.workspace.releases);
    }

    /// A region's bytes, if a plain read may take them from here and need not call `load`.
    #[inline]
    pub fn unwatched(&mut self, region: usize) -> Option<&'job InputRegion<'job>> {
        let usage = &mut self.workspace.usage[region];
        usage.was_read_unwatched |= !usage.is_watched;
        (!usage.is_watched).then(|| &self.workspace.regions[region])
    }

    /// Gives each lane that takes part its bytes, zero-extended, and the bits of them that nothing has
    /// set. If there are any, it returns the first lane with some, and their origin.
    pub fn load(
        &mut self,
        access: &Access,
        offsets: &[u32],
        values: &mut [u32],
        unset: &mut [u32],
    ) -> Option<(usize, Origin)> {
        if let (Space::Region(region), AccessKind::Read) = (access.space, access.kind)
            && let Some(input) = self.unwatched(region)
        {
            return load_input(input, access, offsets, values, unset)
                .map(|lane| (lane, Origin::NEVER_WRITTEN));
        }
        let (mut visit, mut first_unset) = (self.begin(access, offsets), None);
        for_each_piece(
            access,
            offsets,
            #[inline(always)]
            |piece| {
                let (index, lane) = (visit.locate(piece, false), piece.lane);
                visit.note(piece, index, None);
                let words = visit.words();
                let found = match piece.shape {
                    Shape::Run => {
                        *run_mut(values, lane) = *run(&words.values, index);
                        *run_mut(unset, lane) = *run(&words.unset, index);
                        run(unset, lane).iter().fold(0, |any, bits| any | bits)
                    }
                    Shape::Shared => {
                        *run_mut(values, lane) = [piece.to_value(words.values[index]); RUN];
                        *run_mut(unset, lane) = [piece.to_value(words.unset[index]); RUN];
                        unset[lane]
                    }
                    Shape::One => {
                        let earlier = if piece.shift < 0 { u32::MAX } else { 0 };
                        values[lane] = values[lane] & earlier | piece.to_value(words.values[index]);
                        unset[lane] = unset[lane] & earlier | piece.to_value(words.unset[index]);
                        unset[lane]
                    }
                };
                if found != 0 && first_unset.is_none() {
                    let step = unset[lane..].iter().take_while(|&&bits| bits == 0).count();
                    first_unset = Some((lane + step, words.origin(index + step)));
                }
            },
        );
        first_unset
    }

    pub fn store(&mut self, access: &Access, offsets: &[u32], values: &[u32], unset: Option<Unset>) {
        let mut visit = self.begin(access, offsets);
        for_each_piece(
            access,
            offsets,
            #[inline(always)]
            |piece| {
                let (index, lane) = (visit.locate(piece, true), piece.lane);
                visit.note(piece, index, Some(&values[lane..]));
                let words = visit.words();
                if piece.shape == Shape::Run && unset.is_none() {
                    *run_mut(&mut words.values, index) = *run(values, lane);
                    *run_mut(&mut words.unset, index) = [0; RUN];
                    return;
                }
                for step in 0..piece.words() {
                    let (bits, origin) = unset
                        .map_or((0, Origin::NEVER_WRITTEN), |unset| (unset.bits[lane + step], unset.origin));
                    put(words, index + step, piece, values[lane + step], bits, origin);
                }
            },
        );
    }

    /// An atomic on naturally aligned bytes. `change` gets a lane and what memory holds, and gives what
    /// it is to hold; or nothing, which makes this lane's access an atomic read.
    pub fn update(
        &mut self,
        access: &Access,
        offsets: &[u32],
        mut change: impl FnMut(usize, Held) -> Option<Held>,
    ) {
        let (mut visit, mut has_changed) = (self.begin(access, offsets), false);
        for lane in lanes_in(access.lanes) {
            let piece = Piece::one(lane, offsets[lane], access.bytes.min(4));
            let (index, is_wide) = (visit.locate(piece, false), access.bytes > 4);
            let words = visit.words();
            let read = |list: &[u32]| {
                u64::from(piece.to_value(list[index]))
                    | if is_wide { u64::from(list[index + 1]) << 32 } else { 0 }
            };
            let old =
                Held { value: read(&words.values), unset: read(&words.unset), origin: words.origin(index) };
            let new = change(lane, old);
            visit.set_kind(if new.is_some() { AccessKind::Update } else { AccessKind::AtomicRead });
            for half in 0..=usize::from(is_wide) {
                let piece = Piece { word: piece.word + half, ..piece };
                visit.locate(piece, new.is_some());
                visit.note(piece, index + half, None);
                if let Some(Held { value, unset, origin }) = new {
                    put(
                        visit.words(),
                        index + half,
                        piece,
                        (value >> (32 * half)) as u32,
                        (unset >> (32 * half)) as u32,
                        origin,
                    );
                }
            }
            has_changed |= new.is_some_and(|new| new.value != old.value);
        }
        if has_changed {
            self.workspace.polls = 0;
        }
    }

    /// The values and the unset bits of shared memory, for reads that are known not to race.
    pub fn shared_words(&self) -> [&[u32]; 2] {
        [&self.shared.values, &self.shared.unset]
    }

    /// Makes a plain read of shared memory, of up to 8 bytes a lane, if no write can have raced with it. Gives
    /// all the memory's bytes and their unset bits, from which the caller takes its own.
    ///
    /// The lanes that take no part must have the offset of one that does.
    #[inline(always)]
    pub fn read_shared_unopposed(&mut self, access: &Access, offsets: &[u32]) -> Option<[&[u8]; 2]> {
        let zones = self.deferred.zones(offsets.iter().copied(), access.bytes);
        if self.order.follows_releases() || !self.deferred.can_list(zones) {
            return None;
        }
        self.deferred.list(*access, self.order.tick(access.row, access.stream, true), offsets, zones);
        Some(self.shared_words().map(bytemuck::cast_slice))
    }

    /// What a byte holds, with no access being made.
    pub fn peek(&mut self, space: Space, offset: u32) -> u8 {
        let (word, Workspace { pages, regions, .. }) = (offset as usize / 4, &mut *self.workspace);
        let value = match space {
            Space::Shared => self.shared.values[word],
            Space::Region(region) => {
                let index = pages.index(regions, region, word);
                pages.words.values[index]
            }
        };
        value.to_le_bytes()[offset as usize % 4]
    }

    #[inline(always)]
    fn begin(&mut self, access: &Access, offsets: &[u32]) -> Visit<'_, 'job> {
        if let Space::Region(region) = access.space {
            let usage = &mut self.workspace.usage[region];
            (usage.is_watched, usage.was_written) = (true, usage.was_written || access.kind.writes());
            self.workspace.has_atomics |= access.kind.is_atomic();
            self.workspace.polls += u32::from(access.kind.is_atomic());
        } else {
            self.note_deferred_reads(access, offsets);
        }
        let event = self.order.tick(access.row, access.stream, access.space == Space::Shared);
        Visit::new(access, event, self.order, self.shared, self.workspace)
    }

    /// Those that must enter the histories before this access does.
    fn note_deferred_reads(&mut self, access: &Access, offsets: &[u32]) {
        let zones = match access.lanes.count_ones() as usize == offsets.len() {
            true => self.deferred.zones(offsets.iter().copied(), access.bytes),
            false => self.deferred.zones(lanes_in(access.lanes).map(|lane| offsets[lane]), access.bytes),
        };
        self.deferred.make_way(zones, access.kind.writes(), |read, event, offsets| {
            for start in (0..read.bytes).step_by(4) {
                let (word, mut moved) = (Access { bytes: (read.bytes - start).min(4), ..*read }, [0; 64]);
                moved.iter_mut().zip(offsets).for_each(|(moved, offset)| *moved = offset + start);
                let mut visit = Visit::new(&word, event, self.order, self.shared, self.workspace);
                for_each_piece(&word, &moved[..offsets.len()], |piece| visit.note(piece, piece.word, None));
            }
        });
    }
}

/// The bytes that an atomic finds or leaves.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: u64,
    pub unset: u64,
    pub origin: Origin,
}

#[inline(always)]
fn put(words: &mut Words, index: usize, piece: Piece, value: u32, unset: u32, origin: Origin) {
    let kept = !bits_of_bytes(piece.bytes);
    words.values[index] = words.values[index] & kept | piece.to_word(value);
    words.unset[index] = words.unset[index] & kept | piece.to_word(unset);
    if piece.to_word(unset) != 0 {
        words.set_origin(index, origin);
    }
}

/// Gives the first lane that gets unset bits.
fn load_input(
    input: &InputRegion,
    access: &Access,
    offsets: &[u32],
    values: &mut [u32],
    unset: &mut [u32],
) -> Option<usize> {
    let all = u32::MAX >> (32 - 8 * access.bytes);
    for lane in lanes_in(access.lanes) {
        let rest = &input.bytes[offsets[lane] as usize..];
        let padded = || std::array::from_fn(|byte| rest.get(byte).copied().unwrap_or(POISON));
        values[lane] = u32::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(padded)) & all;
        unset[lane] = 0;
    }
    input.unset?;
    for lane in lanes_in(access.lanes) {
        let (word, skip) = (offsets[lane] as usize / 4, offsets[lane] % 4);
        let bits = u64::from(input.unset_bits(word + 1)) << 32 | u64::from(input.unset_bits(word));
        unset[lane] = (bits >> (8 * skip)) as u32 & all;
    }
    lanes_in(access.lanes).find(|&lane| unset[lane] != 0)
}
