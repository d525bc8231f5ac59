//! Loads and stores. Where all lanes stay inside one object, whole rows move at once. Otherwise each
//! lane goes alone, which is also where an access out of range is found.

use multiversion::multiversion;

use super::super::decoded::{MemoryWord, Move, Object, Path, Reach, RowId, RowOp, Site, Storage, stream};
use super::super::hazards::Source;
use super::super::lanewise::ones;
use super::Stepper;
use super::resources::{Area, View};
use crate::audit::{Access, AccessKind, HazardKind, Held, Origin, Scope, Space, Stream, Unset};
use crate::exec::Stop;

pub const ZERO: Held = Held { value: 0, unset: 0, origin: Origin::NEVER_WRITTEN };

/// One lane's access to one word.
#[derive(Clone, Copy)]
pub struct Touch {
    pub lane: usize,
    pub area: Area,
    pub offset: u32,
    pub bytes: u32,
    pub reach: Reach,
    pub site: Site,
}

/// Where an access starts in its area: at `start` in every lane, or that far beyond the batch's `offsets`.
#[derive(Clone, Copy)]
pub struct Located {
    area: Area,
    start: u32,
    varies: bool,
}

impl Stepper<'_, '_, '_> {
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
                let held = match self.touch(operation, path, located, word, lane, "reads") {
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
                match self.touch(operation, path, located, word, lane, "writes") {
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
        if !is_address || self.memory.seeks(HazardKind::OutOfRange) {
            return Ok(());
        }
        let message = format!("{} stores outside every buffer", self.who(lane));
        Err(Stop::Fault { offset: Some(operation.site), message })
    }

    pub fn size(&mut self, RowOp { inputs, outputs, .. }: &RowOp) {
        let (rows, resources) = (&mut self.batch.rows, &self.interpreter.resources);
        let size =
            |handle: u32| resources.of_handle(handle).and_then(|it| it.view).map_or(0, |view| view.bytes);
        if rows[inputs[0]].is_uniform() {
            return rows.set_uniform(outputs[0], size(rows[inputs[0]].value(0)));
        }
        for lane in rows.active.iter() {
            let handle = rows[inputs[0]].value(lane);
            rows.cleared(outputs[0]).values[lane] = size(handle);
        }
    }

    /// `None` unless it is plain that every active lane is in range, and in the same object.
    #[inline(always)]
    pub fn locate(&mut self, path: &Path, inputs: &[RowId]) -> Option<Located> {
        let (rows, offsets) = (&mut self.batch.rows, &mut self.batch.offsets);
        let (first, span) = (rows.first_active, rows.span.clone());
        let pointer = rows.wide(inputs, first);
        let (view, in_view) = self.interpreter.resources.resolve(pointer)?;
        let (mut start, mut farthest, mut varies) = (path.offset, 0u64, false);
        // Adds a row, less `zero`, to the offsets. Its high word must be `high` in all active lanes.
        let mut add = |rows: &mut super::Rows, ids: &[RowId], (zero, high): (u32, u32), stride: u64| {
            let is_high = |(words, mask): (&[u32], &[u32])| all_equal(words, mask, high);
            let has_high = if rows[ids[1]].is_uniform() {
                rows[ids[1]].value(0) == high
            } else {
                is_high(rows.masked(ids[1]))
            };
            rows.spread(ids[0]);
            let (indices, mask) = rows.masked(ids[0]);
            let largest = accumulate(&mut offsets[span.clone()], indices, mask, zero, stride as u32, varies);
            (farthest, varies) = (farthest.checked_add(stride.checked_mul(largest.into())?)?, true);
            (has_high && largest <= i32::MAX as u32).then_some(largest)
        };
        if rows[inputs[0]].is_uniform() && rows[inputs[1]].is_uniform() {
            start = start.checked_add(in_view)?;
        } else {
            let origin = pointer.wrapping_sub(in_view as u64);
            add(rows, inputs, (origin as u32, (origin >> 32) as u32), 1)?;
        }
        for (index, ids) in path.indices.iter().zip(inputs[2..].chunks_exact(2)) {
            let value = if rows[ids[0]].is_uniform() && rows[ids[1]].is_uniform() {
                let value = index.value(rows.wide(ids, 0));
                start = start.checked_add(value.checked_mul(i64::try_from(index.stride).ok()?)?)?;
                value
            } else {
                add(rows, ids, (0, 0), index.stride)?.into()
            };
            if !index.admits(value) {
                return None;
            }
        }
        Some(Located {
            area: view.area,
            start: view.place(start, farthest.checked_add(path.extent)?)?,
            varies,
        })
    }

    fn offset(&self, located: Located, lane: usize) -> u32 {
        located.start + if located.varies { self.batch.offsets[lane] } else { 0 }
    }

    /// Where one lane's word is. If it is out of range, that is reported, and the error is what a load gets.
    pub fn touch(
        &mut self,
        operation: &RowOp,
        path: &Path,
        located: Option<Located>,
        word: MemoryWord,
        lane: usize,
        verb: &str,
    ) -> Result<Touch, Held> {
        let Some(located) = located else { return self.touch_alone(operation, path, word, lane, verb) };
        let offset = self.offset(located, lane) + word.offset;
        Ok(Touch {
            lane,
            area: located.area,
            offset,
            bytes: word.bytes,
            reach: path.reach,
            site: operation.site,
        })
    }

    fn touch_alone(
        &mut self,
        operation: &RowOp,
        path: &Path,
        word: MemoryWord,
        lane: usize,
        verb: &str,
    ) -> Result<Touch, Held> {
        let (rows, interpreter, site) = (&self.batch.rows, self.interpreter, operation.site);
        let (pointer, ids) = (rows.wide(&operation.inputs, lane), operation.inputs[2..].chunks_exact(2));
        let indices = || {
            path.indices
                .iter()
                .zip(ids.clone())
                .map(|(index, ids)| (index, index.value(rows.wide(ids, lane))))
        };
        let distance =
            indices().fold(path.offset.saturating_add(word.offset.into()), |sum, (index, value)| {
                sum.saturating_add(value.saturating_mul(index.stride.min(i64::MAX as u64) as i64))
            });
        let object =
            Object::of_handle((pointer >> 32) as u32).map(|(at, _)| interpreter.decoded.objects.get(at));
        let at_end = || interpreter.resources.resolve(pointer.wrapping_add_signed(distance));
        let target: Option<(View, i64)> = match interpreter.resources.resolve(pointer) {
            Some((view, at)) if object.is_some() => Some((view, at.saturating_add(distance))),
            // A kernel may step before a variable's start and come back, which passes through another handle.
            None if object.is_some() && !interpreter.decoded.is_kernel => None,
            _ => at_end(),
        };
        let touch = target.and_then(|(view, at)| {
            let offset = view.place(at, word.bytes.into())?;
            Some(Touch { lane, area: view.area, offset, bytes: word.bytes, reach: path.reach, site })
        });
        let stray = indices().find(|(index, value)| !index.admits(*value));
        let is_descriptor =
            object.flatten().is_some_and(|object| matches!(object.storage, Storage::Descriptor { .. }));
        let robustness = interpreter.robustness;
        let is_defined = match (touch, target) {
            (Some(_), _) => stray.is_none(),
            (None, Some(_)) => is_descriptor && robustness.buffers,
            (None, None) => {
                (pointer >> 32) as u32 == Object::DROPPED
                    || robustness.null_descriptors
                        && interpreter.resources.of_handle((pointer >> 32) as u32).is_some()
            }
        };
        if is_defined || robustness.everything || !self.memory.seeks(HazardKind::OutOfRange) {
            return touch.ok_or(ZERO);
        }
        if verb == "reads" && interpreter.decoded.loads_eagerly {
            return Err(Held { value: 0, unset: u64::MAX, origin: Source::LoadedOutside(site).origin() });
        }
        let batch = self.batch.index;
        self.memory.report(HazardKind::OutOfRange, || {
            let reason = match (stray.and_then(|(index, _)| index.length), target) {
                (Some(length), _) => format!("the array has {length} elements"),
                (_, None) => "no such element exists".to_owned(),
                (_, Some((view, at))) => {
                    let whole = if object.is_some() { "what it belongs to" } else { "the nearest buffer" };
                    let whole = if is_descriptor { "the bound range" } else { whole };
                    format!("that is byte {at} of {whole}, which has {} bytes", view.bytes)
                }
            };
            let element = path.text_with(indices().map(|(_, value)| value));
            interpreter.explainer.out_of_range(
                site,
                &format!("{} {verb}", interpreter.who(batch, lane)),
                &element,
                &reason,
            )
        });
        touch.ok_or(ZERO)
    }

    fn private_row(&self, offset: u32) -> RowId {
        self.interpreter.decoded.rows as RowId + offset / 4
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
        let constant = match located.area {
            Area::Private if located.varies || word.bytes < 4 || !offset.is_multiple_of(4) => return false,
            Area::Private => {
                self.batch.rows.copy(self.private_row(offset), output);
                return true;
            }
            Area::Push => Some(&self.interpreter.resources.push[..]),
            Area::Audited(Space::Region(region), _) => {
                self.memory.unwatched(region).filter(|input| input.unset.is_none()).map(|input| input.bytes)
            }
            Area::Audited(Space::Shared, _) => None,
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
            Area::Private if !located.varies && word.bytes == 4 && offset.is_multiple_of(4) => {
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
            _ => return false,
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
    if origin == Origin::NEVER_WRITTEN { Source::Loaded(site).origin() } else { origin }
}

#[inline(always)]
fn little_endian(memory: &[u8], offset: u32, bytes: u32) -> u32 {
    match &memory[offset as usize..][..bytes as usize] {
        &[a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
        fewer => fewer.iter().rfold(0, |sum, &byte| sum << 8 | u32::from(byte)),
    }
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

/// Gives the largest index. An inactive lane adds nothing, so its offset is as safe to read as any.
#[multiversion(targets("x86_64+avx2"))]
fn accumulate(offsets: &mut [u32], indices: &[u32], mask: &[u32], zero: u32, stride: u32, adds: bool) -> u32 {
    let (kept, mut largest) = (if adds { u32::MAX } else { 0 }, 0);
    for ((offset, index), mask) in offsets.iter_mut().zip(indices).zip(mask) {
        let index = index.wrapping_sub(zero) & mask;
        largest = largest.max(index);
        *offset = (*offset & kept).wrapping_add(index.wrapping_mul(stride));
    }
    largest
}

#[multiversion(targets("x86_64+avx2"))]
fn all_equal(words: &[u32], mask: &[u32], wanted: u32) -> bool {
    words.iter().zip(mask).fold(0, |differing, (word, mask)| differing | (word ^ wanted) & mask) == 0
}

/// Runs of lanes that read consecutive words, or one word, are the usual case.
#[multiversion(targets("x86_64+avx2"))]
fn gather(values: &mut [u32], memory: &[u8], offsets: &[u32], bytes: u32) {
    for (values, offsets) in values.as_chunks_mut::<8>().0.iter_mut().zip(offsets.as_chunks::<8>().0) {
        let first = offsets[0];
        if bytes == 4 && *offsets == std::array::from_fn(|lane| first.wrapping_add(4 * lane as u32)) {
            *values = bytemuck::pod_read_unaligned(&memory[first as usize..][..32]);
            values.iter_mut().for_each(|value| *value = u32::from_le(*value));
        } else if *offsets == [first; 8] {
            *values = [little_endian(memory, first, bytes); 8];
        } else if bytes == 4 {
            values
                .iter_mut()
                .zip(offsets)
                .for_each(|(value, &offset)| *value = little_endian(memory, offset, 4));
        } else {
            values
                .iter_mut()
                .zip(offsets)
                .for_each(|(value, &offset)| *value = little_endian(memory, offset, bytes));
        }
    }
}
