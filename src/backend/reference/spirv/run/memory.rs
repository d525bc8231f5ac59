//! Loads and stores, of whole rows where that is possible, and else of one lane at a time.

use super::super::decoded::{MemoryWord, Move, Object, Path, Reach, RowId, RowOp, Site, stream};
use super::super::hazards::UnsetSource;
use super::super::lanewise::ones;
use super::Stepper;
use super::locating::{Located, Touch};
use super::resources::Area;
use super::vectors::{gather, little_endian};
use crate::audit::{Access, AccessKind, HazardKind, Held, Origin, Scope, Space, Stream, Unset};
use crate::exec::Stop;

pub const ZERO: Held = Held { value: 0, unset: 0, origin: Origin::NEVER_WRITTEN };

impl<'job> Stepper<'_, '_, 'job> {
    pub fn load(&mut self, operation: &RowOp, path: &Path) {
        self.expect_set(&operation.inputs, operation.site, "loads from an address made of it");
        let (located, first) = (self.locate(path, &operation.inputs), self.batch.rows.first_active);
        for (&word, &output) in path.words.iter().zip(&operation.outputs) {
            if located.is_some_and(|located| self.load_row(located, word, output, path.reach, operation.site))
            {
                continue;
            }
            self.batch.rows.cleared(output);
            for lane in self.batch.rows.active.iter() {
                let held = match self.touch(operation, path, located, word, lane, AccessKind::Read) {
                    Ok(touch) => self.read(touch),
                    Err(held) => held,
                };
                self.batch.rows.set_held(
                    &[output],
                    lane,
                    Held { unset: held.unset & ones(8 * word.bytes), ..held },
                );
            }
        }
        if let (true, Some(located), Some(&output)) = (path.is_polled, located, operation.outputs.first()) {
            let value = self.batch.rows[output].value(first);
            self.batch.loops.poll(operation.site, self.offset(located, first).into(), value.into());
        }
    }

    pub fn store(&mut self, operation: &RowOp, path: &Path) -> Result<(), Stop> {
        let (address, values) = operation.inputs.split_at(path.input_count());
        self.expect_set(address, operation.site, "stores to an address made of it");
        let located = self.locate(path, address).filter(|_| self.observer.is_none());
        for (&word, &value) in path.words.iter().zip(values) {
            if located.is_some_and(|located| self.store_row(located, word, value, path.reach, operation.site))
            {
                continue;
            }
            for lane in self.batch.rows.active.iter() {
                match self.touch(operation, path, located, word, lane, AccessKind::Write) {
                    Ok(touch) => self.write(touch, self.batch.rows.held(&[value], lane)),
                    Err(_) => self.refuse_wild_store(operation, lane)?,
                }
            }
        }
        Ok(())
    }

    /// No device drops a store through an address, so it fails even where nobody looks for hazards.
    pub fn refuse_wild_store(&self, operation: &RowOp, lane: usize) -> Result<(), Stop> {
        let is_address = Object::of_handle(self.batch.rows[operation.inputs[1]].value(lane)).is_none();
        if !is_address || self.interpreter.audits_a_driver || self.memory.seeks(HazardKind::OutOfRange) {
            return Ok(());
        }
        let message = format!("{} stores outside every buffer", self.who(lane));
        Err(Stop::Fault { offset: Some(operation.site), message })
    }

    fn private_row(&self, offset: u32) -> RowId {
        self.interpreter.decoded.rows as RowId + offset / 4
    }

    /// The bytes of a region that is set throughout and is only read, so that there is nothing to audit.
    #[inline(always)]
    fn unchanging(&mut self, space: Space) -> Option<&'job [u8]> {
        let Space::Region(region) = space else { return None };
        self.memory.unwatched(region).filter(|input| input.unset.is_none()).map(|input| input.bytes)
    }

    /// Whether each lane's word of private memory is all of one row.
    fn is_whole_word(&self, located: Located, word: MemoryWord) -> bool {
        let offsets = if located.varies { &self.batch.offsets[self.batch.rows.span.clone()] } else { &[] };
        word.bytes == 4
            && offsets.iter().fold(located.start + word.offset, |any, offset| any | offset).is_multiple_of(4)
    }

    pub fn read(&mut self, Touch { lane, area, offset, bytes, reach, site }: Touch) -> Held {
        match area {
            Area::Push => {
                Held { value: little_endian(&self.interpreter.resources.push, offset, bytes).into(), ..ZERO }
            }
            Area::Private => {
                let (row, shift, mask) = (self.private_row(offset), 8 * (offset % 4), ones(8 * bytes));
                let both =
                    self.batch.rows.held(&[row, row + 1][..(offset % 4 + bytes).div_ceil(4) as usize], lane);
                Held { value: both.value >> shift & mask, unset: both.unset >> shift & mask, ..both }
            }
            Area::Audited(space, stream) => {
                if let Some(memory) = self.unchanging(space) {
                    return Held { value: little_endian(memory, offset, bytes).into(), ..ZERO };
                }
                let access = access(
                    AccessKind::Read,
                    (space, stream),
                    bytes,
                    (lane / 64, 1 << (lane % 64)),
                    reach,
                    site,
                );
                let (mut values, mut unset, at) = ([0; 64], [0; 64], lane % 64);
                let found = self.memory.load(&access, &[offset; 64], &mut values, &mut unset);
                let origin = found.map_or(Origin::NEVER_WRITTEN, |(_, origin)| loaded(origin, site));
                Held { value: values[at].into(), unset: unset[at].into(), origin }
            }
        }
    }

    pub fn write(&mut self, touch @ Touch { lane, area, offset, bytes, reach, site }: Touch, new: Held) {
        match area {
            Area::Push => {}
            Area::Private => {
                let (row, shift) = (self.private_row(offset), 8 * (offset % 4));
                let (ids, rows) =
                    (&[row, row + 1][..(offset % 4 + bytes).div_ceil(4) as usize], &mut self.batch.rows);
                let (old, mask) = (rows.held(ids, lane), ones(8 * bytes) << shift);
                let merge = |old: u64, new: u64| old & !mask | new << shift & mask;
                let origin = if new.unset != 0 { new.origin } else { old.origin };
                ids.iter().for_each(|&id| _ = rows.varying(id));
                rows.set_held(
                    ids,
                    lane,
                    Held { value: merge(old.value, new.value), unset: merge(old.unset, new.unset), origin },
                );
            }
            Area::Audited(space, stream) => {
                let access = access(
                    AccessKind::Write,
                    (space, stream),
                    bytes,
                    (lane / 64, 1 << (lane % 64)),
                    reach,
                    site,
                );
                let bits = &[new.unset as u32; 64];
                let unset = (new.unset != 0)
                    .then(|| Unset { bits, origin: self.interpreter.explainer.stored(new.origin, site) });
                self.memory.store(&access, &[offset; 64], &[new.value as u32; 64], unset);
                self.observe_store(touch);
            }
        }
    }

    /// Reads shared memory past the race detector, while nothing can write it. False if some bits are unset.
    fn load_settled(&mut self, located: Located, word: MemoryWord, output: RowId) -> bool {
        let (batch, offset) = (&mut *self.batch, located.start + word.offset);
        let [values, unset] = self.memory.shared_words().map(bytemuck::cast_slice::<u32, u8>);
        if !located.varies {
            batch.rows.set_uniform(output, little_endian(values, offset, word.bytes));
            return little_endian(unset, offset, word.bytes) == 0;
        }
        let span = batch.rows.span.clone();
        let (row, offsets) = (&mut batch.rows.cleared(output).values[span.clone()], &batch.offsets[span]);
        gather(row, &unset[offset as usize..], offsets, word.bytes);
        let is_set = row.iter().fold(0, |any, bits| any | bits) == 0;
        gather(row, &values[offset as usize..], offsets, word.bytes);
        is_set
    }

    /// False if each lane must go alone.
    #[inline(always)]
    fn load_row(
        &mut self,
        located: Located,
        word: MemoryWord,
        output: RowId,
        reach: Reach,
        site: Site,
    ) -> bool {
        let (offset, span) = (located.start + word.offset, self.batch.rows.span.clone());
        if self.is_shared_settled
            && reach.is_some()
            && matches!(located.area, Area::Audited(Space::Shared, _))
            && self.load_settled(located, word, output)
        {
            return true;
        }
        let constant = match located.area {
            Area::Private if !self.is_whole_word(located, word) => return false,
            Area::Private if located.varies => {
                let (first, batch) = (self.private_row(offset), &mut *self.batch);
                batch.rows.cleared(output);
                for lane in batch.rows.active.iter() {
                    let held = batch.rows.held(&[first + batch.offsets[lane] / 4], lane);
                    batch.rows.set_held(&[output], lane, held);
                }
                return true;
            }
            Area::Private => {
                self.batch.rows.copy(self.private_row(offset), output);
                return true;
            }
            Area::Push => Some(&self.interpreter.resources.push[..]),
            Area::Audited(space, _) => self.unchanging(space),
        };
        let batch = &mut *self.batch;
        match (constant, located.area) {
            (Some(bytes), _) if !located.varies => {
                batch.rows.set_uniform(output, little_endian(bytes, offset, word.bytes))
            }
            (Some(bytes), _) => {
                let values = &mut batch.rows.cleared(output).values[span.clone()];
                gather(values, &bytes[offset as usize..], &batch.offsets[span], word.bytes);
            }
            (None, Area::Audited(space, stream)) => {
                let (active, first, length) = (batch.rows.active, batch.rows.first_active, batch.rows.length);
                let (row, mut origin) = (batch.rows.cleared(output), None);
                for (at, lanes) in active.by_64() {
                    let range = 64 * at..length.min(64 * at + 64);
                    let access =
                        access(AccessKind::Read, (space, stream), word.bytes, (at, lanes), reach, site);
                    let offsets = shifted(located.varies.then(|| &batch.offsets[range.clone()]), offset);
                    let found = self.memory.load(
                        &access,
                        &offsets,
                        &mut row.values[range.clone()],
                        &mut batch.unset[range],
                    );
                    origin = origin.or(found.map(|(_, origin)| loaded(origin, site)));
                }
                if let Some(origin) = origin {
                    row.admit_unset(origin);
                    active.iter().for_each(|lane| row.unset[lane] = batch.unset[lane]);
                } else if !located.varies {
                    let value = row.values[first];
                    batch.rows.set_uniform(output, value);
                }
            }
            (None, _) => return false,
        }
        true
    }

    #[inline(always)]
    fn store_row(
        &mut self,
        located: Located,
        word: MemoryWord,
        from: RowId,
        reach: Reach,
        site: Site,
    ) -> bool {
        let offset = located.start + word.offset;
        match located.area {
            Area::Private if !self.is_whole_word(located, word) => return false,
            Area::Private if located.varies => {
                let (first, batch) = (self.private_row(offset), &mut *self.batch);
                for lane in batch.rows.active.iter() {
                    let Held { value, unset, origin } = batch.rows.held(&[from], lane);
                    let row = batch.rows.varying(first + batch.offsets[lane] / 4);
                    row.set_lane(lane, value as u32, unset as u32, origin);
                }
            }
            Area::Private => {
                self.batch.rows.move_row(Move { from, to: self.private_row(offset), is_last_use: false });
            }
            Area::Audited(space, stream) => {
                self.batch.rows.spread(from);
                let (rows, offsets) = (&self.batch.rows, &self.batch.offsets);
                let origin = rows
                    .first_unset(&[from])
                    .map(|(_, origin)| self.interpreter.explainer.stored(origin, site));
                for (at, lanes) in rows.active.by_64() {
                    let range = 64 * at..rows.length.min(64 * at + 64);
                    let access =
                        access(AccessKind::Write, (space, stream), word.bytes, (at, lanes), reach, site);
                    let unset = origin.map(|origin| Unset { bits: &rows[from].unset[range.clone()], origin });
                    let offsets = shifted(located.varies.then(|| &offsets[range.clone()]), offset);
                    self.memory.store(&access, &offsets, &rows[from].values[range], unset);
                }
            }
            Area::Push => {}
        }
        true
    }
}

#[inline(always)]
pub fn access(
    kind: AccessKind,
    (space, stream): (Space, Stream),
    bytes: u32,
    (row, lanes): (usize, u64),
    reach: Reach,
    site: Site,
) -> Access {
    let stream = if reach.is_some() { stream } else { stream::PRIVATE };
    Access { kind, space, bytes, row, lanes, stream, scope: reach.unwrap_or(Scope::Subgroup), site }
}

/// Bits that no store has reached have the load that meets them as their origin.
pub fn loaded(origin: Origin, site: Site) -> Origin {
    if origin == Origin::NEVER_WRITTEN { UnsetSource::Loaded(site).origin() } else { origin }
}

#[inline(always)]
fn shifted(offsets: Option<&[u32]>, by: u32) -> [u32; 64] {
    let mut shifted = [by; 64];
    shifted
        .iter_mut()
        .zip(offsets.unwrap_or_default())
        .for_each(|(sum, offset)| *sum = sum.wrapping_add(*offset));
    shifted
}
