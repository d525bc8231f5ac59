//! Memory as a running group sees it.

use super::byte_set::{bits_of_bytes, bytes_of_bits};
use super::history::{EMPTY, History, Record, Witness};
use super::order::Event;
use super::pages::{PAGE_WORDS, Pages, Words};
use super::releases::Releases;
use super::{
    Access, AccessKind, Hazard, HazardKind, HazardKinds, InputRegion, Job, Order, Race, Scope, Space, Stream,
    lanes_in,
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

/// How a region has been used. One that is only read needs no pages and no histories, and most are.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub is_watched: bool,
    pub was_read_unwatched: bool,
    pub was_written: bool,
}

/// The regions as some groups have changed them, and what was found on the way.
pub(super) struct Workspace<'a> {
    pub regions: &'a [InputRegion<'a>],
    pub usage: Vec<Usage>,
    pub pages: Pages,
    pub releases: Releases,
    pub parked: Vec<u32>,
    pub sought: HazardKinds,
    pub race: Option<Race>,
    pub hazard: Option<Hazard>,
    /// Whether an atomic has touched a region.
    pub has_atomics: bool,
    /// Whether anything was acquired before the race, which may then be none.
    pub has_acquired: bool,
    /// Atomic accesses since one last changed a region. Many of them mean that a group waits.
    pub polls: u32,
}

impl<'a> Workspace<'a> {
    pub fn new(job: &Job<'a>, watched: &[bool], pages: Pages) -> Workspace<'a> {
        Workspace {
            regions: job.regions,
            usage: watched.iter().map(|&is_watched| Usage { is_watched, ..Usage::default() }).collect(),
            pages,
            releases: Releases::default(),
            parked: Vec::new(),
            sought: job.sought,
            race: None,
            hazard: None,
            has_atomics: false,
            has_acquired: false,
            polls: 0,
        }
    }
}

/// Offsets are in bytes, need no alignment, and must be in range in the lanes that take part. Every
/// slice has a word for each lane of the row. Lanes take their turns in rising order.
pub struct GroupMemory<'a, 'job> {
    pub order: &'a mut Order,
    pub(super) shared: &'a mut Words,
    pub(super) workspace: &'a mut Workspace<'job>,
}

/// The part of one lane's access that lies in one word, or of several lanes' to consecutive words.
#[derive(Clone, Copy)]
struct Piece {
    lane: usize,
    count: usize,
    /// In its space.
    word: usize,
    /// A bit for each byte of the word.
    bytes: u8,
    /// How many bits further left the word has them than the lane's value.
    shift: i32,
}

impl Piece {
    #[inline(always)]
    fn to_word(self, value: u32) -> u32 {
        (u64::from(value) << 32 >> (32 - self.shift)) as u32 & bits_of_bytes(self.bytes)
    }

    #[inline(always)]
    fn to_value(self, word: u32) -> u32 {
        (u64::from(word & bits_of_bytes(self.bytes)) << 32 >> (32 + self.shift)) as u32
    }
}

/// Cuts an access into pieces, as few as it can.
#[inline(always)]
fn for_each_piece(access: &Access, offsets: &[u32], mut visit: impl FnMut(Piece)) {
    let (mut rest, all_bytes) = (access.lanes, (1u32 << access.bytes) - 1);
    while rest != 0 {
        let lane = rest.trailing_zeros() as usize;
        let (word, skip) = (offsets[lane] as usize / 4, offsets[lane] % 4);
        let mut count = 1;
        if all_bytes << skip == 15 {
            let most = ((rest >> lane).trailing_ones() as usize).min(PAGE_WORDS - word % PAGE_WORDS);
            let expected = (offsets[lane]..).step_by(4);
            count = offsets[lane..lane + most]
                .iter()
                .zip(expected)
                .take_while(|(given, expected)| *given == expected)
                .count();
        }
        let piece =
            Piece { lane, count, word, bytes: (all_bytes << skip & 15) as u8, shift: 8 * skip as i32 };
        visit(piece);
        if all_bytes << skip > 15 {
            visit(Piece {
                word: word + 1,
                bytes: (all_bytes << skip >> 4) as u8,
                shift: piece.shift - 32,
                ..piece
            });
        }
        rest &= !(u64::MAX >> (64 - count) << lane);
    }
}

/// One access on its way through the histories, with the answers that it has had so far.
struct Visit {
    record: Record,
    space: Space,
    /// The old history, the lanes, the bytes and the changed bytes; and the new history.
    known: [((History, u64, u8, u8), History); 4],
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
        let (mut visit, mut first_unset) = (self.begin(access), None);
        for_each_piece(
            access,
            offsets,
            #[inline(always)]
            |piece| {
                let index = self.locate(access.space, piece, piece.bytes);
                self.note(&mut visit, piece, index, None);
                let words = self.words(access.space);
                let (lanes, indices) = (piece.lane..piece.lane + piece.count, index..index + piece.count);
                if piece.count > 1 {
                    values[lanes.clone()].copy_from_slice(&words.values[indices.clone()]);
                    unset[lanes.clone()].copy_from_slice(&words.unset[indices]);
                } else {
                    let earlier = if piece.shift < 0 { u32::MAX } else { 0 };
                    values[piece.lane] = values[piece.lane] & earlier | piece.to_value(words.values[index]);
                    unset[piece.lane] = unset[piece.lane] & earlier | piece.to_value(words.unset[index]);
                }
                if unset[lanes.clone()].iter().fold(0, |any, bits| any | bits) != 0 && first_unset.is_none() {
                    let step = unset[lanes].iter().take_while(|&&bits| bits == 0).count();
                    first_unset = Some((piece.lane + step, words.origin(index + step)));
                }
            },
        );
        first_unset
    }

    pub fn store(&mut self, access: &Access, offsets: &[u32], values: &[u32], unset: Option<Unset>) {
        let mut visit = self.begin(access);
        for_each_piece(
            access,
            offsets,
            #[inline(always)]
            |piece| {
                let index = self.locate(access.space, piece, piece.bytes << 4);
                let lanes = piece.lane..piece.lane + piece.count;
                self.note(&mut visit, piece, index, Some(&values[lanes.clone()]));
                let words = self.words(access.space);
                if piece.count > 1 && unset.is_none() {
                    words.values[index..index + piece.count].copy_from_slice(&values[lanes]);
                    return words.unset[index..index + piece.count].fill(0);
                }
                for (index, lane) in (index..).zip(lanes) {
                    let bits = unset.map_or(0, |unset| unset.bits[lane]);
                    put(
                        words,
                        index,
                        piece,
                        values[lane],
                        bits,
                        unset.map_or(Origin::NEVER_WRITTEN, |unset| unset.origin),
                    );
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
        let mut visit = self.begin(access);
        for lane in lanes_in(access.lanes) {
            let (word, skip) = (offsets[lane] as usize / 4, offsets[lane] % 4);
            let bytes = (((1 << access.bytes.min(4)) - 1) << skip) as u8;
            let piece = Piece { lane, count: 1, word, bytes, shift: 8 * skip as i32 };
            let (index, halves) =
                (self.locate(access.space, piece, bytes), 0..access.bytes.div_ceil(4) as usize);
            let words = self.words(access.space);
            let read = |list: &[u32]| {
                halves
                    .clone()
                    .fold(0, |all, half| all | u64::from(piece.to_value(list[index + half])) << (32 * half))
            };
            let old =
                Held { value: read(&words.values), unset: read(&words.unset), origin: words.origin(index) };
            let new = change(lane, old);
            visit.record.kind = if new.is_some() { AccessKind::Update } else { AccessKind::AtomicRead };
            for half in halves {
                let piece = Piece { word: word + half, ..piece };
                self.locate(access.space, piece, if new.is_some() { bytes << 4 } else { bytes });
                self.note(&mut visit, piece, index + half, None);
                if let Some(Held { value, unset, origin }) = new {
                    let [value, unset] = [value, unset].map(|bits| (bits >> (32 * half)) as u32);
                    put(self.words(access.space), index + half, piece, value, unset, origin);
                }
            }
            if new.is_some_and(|new| new.value != old.value) {
                self.workspace.polls = 0;
            }
        }
    }

    /// What memory holds, with no access being made: at most 8 bytes.
    pub fn peek(&mut self, space: Space, offset: u32, bytes: u32) -> u64 {
        (offset..offset + bytes).rev().fold(0, |all, offset| {
            let piece = Piece { lane: 0, count: 1, word: offset as usize / 4, bytes: 0, shift: 0 };
            let index = self.locate(space, piece, 0);
            all << 8 | u64::from(self.words(space).values[index].to_le_bytes()[offset as usize % 4])
        })
    }

    #[inline(always)]
    fn words(&mut self, space: Space) -> &mut Words {
        if space == Space::Shared { self.shared } else { &mut self.workspace.pages.words }
    }

    #[inline(always)]
    fn locate(&mut self, space: Space, piece: Piece, touched: u8) -> usize {
        let Space::Region(region) = space else { return piece.word };
        let pages = &mut self.workspace.pages;
        let index = pages.index(self.workspace.regions, region, piece.word);
        pages.touched[index..index + piece.count].iter_mut().for_each(|bytes| *bytes |= touched);
        index
    }

    #[inline(always)]
    fn begin(&mut self, access: &Access) -> Visit {
        let Access { kind, space, site, mut scope, .. } = *access;
        if let Space::Region(region) = space {
            let usage = &mut self.workspace.usage[region];
            (usage.is_watched, usage.was_written) = (true, usage.was_written || kind.writes());
            self.workspace.has_atomics |= kind.is_atomic();
            self.workspace.polls += u32::from(kind.is_atomic());
        } else if scope == Scope::Group {
            // No other group can see this memory.
            scope = Scope::Device;
        }
        self.words(space).tidy();
        let event: Event = self.order.tick(access.row, access.stream, space == Space::Shared);
        let record = Record { event, kind, scope, site, bytes: 0, is_replaced: false, lanes: 0 };
        Visit { record, space, known: [((EMPTY, 0, 0, 0), EMPTY); 4] }
    }

    /// Adds a piece to the histories of its words. A plain write gives its `values`.
    #[inline(always)]
    fn note(&mut self, visit: &mut Visit, piece: Piece, index: usize, values: Option<&[u32]>) {
        if self.workspace.race.is_some() || !self.seeks(HazardKind::Race) {
            return;
        }
        let lanes =
            if self.order.actors.per_row > 1 { (1u64 << piece.lane).rotate_right(index as u32) } else { 1 };
        let mut step = 0;
        while step < piece.count {
            let words = self.words(visit.space);
            let (stored, old) =
                (words.pasts[index + step], words.histories.remembered(words.pasts[index + step]));
            let changes = |step: usize| match values.filter(|_| old != EMPTY) {
                None => 0,
                Some(values) => match (piece.to_word(values[step]) ^ words.values[index + step])
                    & bits_of_bytes(piece.bytes)
                {
                    0 => 0,
                    bits if words.histories.has_partial_writes => bytes_of_bits(bits),
                    _ => 15,
                },
            };
            let changed = changes(step);
            let alike = (step + 1..piece.count)
                .take_while(|&step| words.pasts[index + step] == stored && changes(step) == changed);
            let mut count = 1 + alike.count();
            let key = (old, lanes, piece.bytes, changed | (visit.record.kind as u8) << 4);
            let slot = (old as usize ^ usize::from(changed)) % visit.known.len();
            let mut new = visit.known[slot].1;
            if visit.known[slot].0 != key {
                let record = Record { bytes: piece.bytes, lanes, ..visit.record };
                let Some((found, depends_on_word)) =
                    self.judge(visit.space, old, record, changed, piece.word + step)
                else {
                    return;
                };
                new = found;
                if depends_on_word { count = 1 } else { visit.known[slot] = (key, new) }
            }
            self.words(visit.space).pasts[index + step..][..count].fill(new);
            step += count;
        }
    }

    /// The word's next history, and whether it holds for this word alone; or nothing after a race.
    #[inline(never)]
    fn judge(
        &mut self,
        space: Space,
        old: History,
        record: Record,
        changed: u8,
        word: usize,
    ) -> Option<(History, bool)> {
        let Workspace { pages, releases, parked, race, .. } = &mut *self.workspace;
        let words = if space == Space::Shared { &mut *self.shared } else { &mut pages.words };
        let mut witness = Witness { order: self.order, releases, parked, depends_on_word: false };
        match words.histories.after(old, record, changed, word, &mut witness) {
            Ok(new) => Some((new, witness.depends_on_word)),
            Err((byte, earlier, later)) => {
                *race = Some(Race { space, offset: 4 * word as u64 + u64::from(byte), earlier, later });
                None
            }
        }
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
