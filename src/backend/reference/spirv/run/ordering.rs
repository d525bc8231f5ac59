//! Atomics, and what fences and barriers tell the race detector.

use super::super::decoded::{AtomicOp, Change, Exit, Fence, MemoryWord, Path, RowOp, Storage, stream};
use super::Stepper;
use super::lanes::Lanes;
use super::locating::Touch;
use super::memory::{ZERO, access, loaded};
use super::phases::scope_of;
use super::resources::Area;
use crate::audit::{AccessKind, Held, Scope, Space, Stream};
use crate::exec::Stop;

fn streams(bits: u8) -> Vec<Stream> {
    stream::ORDERED.into_iter().filter(|stream| bits >> stream.0 & 1 != 0).collect()
}

impl Stepper<'_, '_, '_> {
    pub fn fence(&mut self, lanes: Lanes, fence: &Fence) {
        self.batch.has_device_fence |= fence.releases && scope_of(fence) == Scope::Device;
        if fence.acquires {
            self.acquire(lanes, scope_of(fence));
        }
        self.finish(lanes, fence);
    }

    fn finish(&mut self, lanes: Lanes, fence: &Fence) {
        if !fence.releases {
            return;
        }
        for (row, lanes) in lanes.by_64() {
            let now = self.memory.order.now(row);
            for stream in stream::ORDERED.into_iter().filter(|stream| fence.streams >> stream.0 & 1 != 0) {
                self.memory.order.finish(row, lanes, stream, fence.scope, now);
            }
        }
        self.release(lanes, scope_of(fence));
    }

    /// Without atomics, nothing could pass a release on.
    fn release(&mut self, lanes: Lanes, scope: Scope) {
        if self.interpreter.has_atomics {
            lanes.by_64().for_each(|(row, lanes)| self.memory.release(row, lanes, scope));
        }
    }

    fn acquire(&mut self, lanes: Lanes, scope: Scope) {
        if self.interpreter.has_atomics {
            lanes.by_64().for_each(|(row, lanes)| self.memory.acquire(row, lanes, scope));
        }
    }

    /// Only the active lanes take part, as Vulkan has it for a subgroup.
    pub fn subgroup_barrier(&mut self, fence: &Fence) {
        let active = self.batch.rows.active;
        self.fence(active, fence);
        active.by_64().for_each(|(row, lanes)| self.memory.subgroup_barrier(row, lanes, &stream::ORDERED));
    }

    /// Opens the barrier that ends this segment.
    ///
    /// Outside Vulkan's memory model, a fence counts for the whole group across a barrier: all lanes may
    /// store and fence, and after the barrier one of them raise a flag with no fence of its own.
    pub fn pass_barrier(&mut self, at: usize) {
        let (decoded, later, all) =
            (self.interpreter.decoded, self.interpreter.later_fences[at], self.batch.live);
        let Exit::Barrier(fence) = decoded.segments[at].exit else { return };
        let was_fenced = std::mem::take(&mut self.batch.has_device_fence) && !decoded.has_vulkan_model;
        if decoded.has_vulkan_model {
            self.memory.barrier(&streams(later.streams | if fence.acquires { fence.streams } else { 0 }));
        } else {
            if later.reaches_device {
                self.acquire(all, Scope::Device);
            }
            self.memory.barrier(&stream::ORDERED);
        }
        if fence.releases || was_fenced {
            self.release(all, if was_fenced { Scope::Device } else { scope_of(&fence) });
        }
    }

    pub fn zero_shared_variables(&mut self) {
        let (objects, mut has_zeroed) = (self.interpreter.decoded.objects.iter().enumerate(), false);
        for (at, _) in
            objects.filter(|(_, object)| matches!(object.storage, Storage::Shared { zeroed: true, .. }))
        {
            let Some(view) = self.interpreter.resources.of_object(at).and_then(|it| it.view) else {
                continue;
            };
            for offset in (view.start..view.start + view.bytes).step_by(4) {
                self.write(
                    Touch { lane: 0, area: view.area, offset, bytes: 4, reach: Some(Scope::Group), site: 0 },
                    ZERO,
                );
            }
            has_zeroed = true;
        }
        if has_zeroed {
            let now = self.memory.order.now(0);
            self.memory.order.finish(0, u64::MAX, stream::SHARED, Scope::Group, now);
            self.memory.barrier(&[stream::SHARED]);
        }
    }

    pub fn atomic(&mut self, operation: &RowOp, path: &Path, atomic: &AtomicOp) -> Result<(), Stop> {
        let (address, operands) = operation.inputs.split_at(path.input_count());
        let (active, site, bytes) = (self.batch.rows.active, operation.site, atomic.bits / 8);
        self.expect_set(address, site, "makes an atomic access to an address made of it");
        self.finish(active, &atomic.fence);
        operation.outputs.iter().for_each(|&id| _ = self.batch.rows.cleared(id));
        let (mut acquiring, mut waiting) = (Lanes::default(), Vec::new());
        let mut lanes = active.iter().peekable();
        let located = self.locate(path, address);
        let kind = if atomic.change == Change::Load { AccessKind::AtomicRead } else { AccessKind::Update };
        while let Some(lane) = lanes.next() {
            match self.touch(operation, path, located, MemoryWord { offset: 0, bytes }, lane, kind) {
                Ok(touch) if touch.offset % bytes != 0 => {
                    let message = format!("{} makes an atomic access that is not aligned", self.who(lane));
                    return Err(Stop::Fault { offset: Some(site), message });
                }
                Ok(touch) => waiting.push(touch),
                Err(held) => {
                    self.refuse_wild_store(operation, lane)?;
                    self.batch.rows.set_held(&operation.outputs, lane, held);
                }
            }
            if located.is_none() || lanes.peek().is_none_or(|next| next / 64 != lane / 64) {
                self.update(operation, operands, atomic, &waiting, &mut acquiring);
                if atomic.change != Change::Load {
                    waiting.iter().for_each(|&touch| self.observe_store(touch));
                }
                waiting.clear();
            }
        }
        if !acquiring.is_empty() {
            self.acquire(acquiring, scope_of(&atomic.fence));
        }
        Ok(())
    }

    /// For lanes that are in one of the audit's rows and in one area.
    fn update(
        &mut self,
        operation: &RowOp,
        operands: &[u32],
        atomic: &AtomicOp,
        touches: &[Touch],
        acquiring: &mut Lanes,
    ) {
        let Some(&first @ Touch { area, bytes, site, .. }) = touches.first() else { return };
        let (row, explainer) = (first.lane / 64, &self.interpreter.explainer);
        let mut change = |rows: &mut super::Rows, lane: usize, old: Held| {
            let old = Held { origin: loaded(old.origin, site), ..old };
            let new = changed(atomic, old, rows.held(&operands[..2], lane), rows.held(&operands[2..], lane));
            rows.set_held(&operation.outputs, lane, old);
            let has_failed = atomic.change == Change::CompareExchange && new.is_none();
            if [atomic.fence.acquires, atomic.failure_acquires][usize::from(has_failed)] {
                acquiring.insert(lane);
            }
            new.map(|new| {
                if new.unset == 0 { new } else { Held { origin: explainer.stored(new.origin, site), ..new } }
            })
        };
        let Area::Audited(space, stream) = area else {
            for &touch in touches {
                let halves = (0..bytes.div_ceil(4)).map(|half| {
                    (Touch { offset: touch.offset + 4 * half, bytes: bytes.min(4), ..touch }, 32 * half)
                });
                let old = halves.clone().fold(ZERO, |all, (touch, shift)| all.with(self.read(touch), shift));
                if let Some(new) = change(&mut self.batch.rows, touch.lane, old) {
                    halves.for_each(|(touch, shift)| self.write(touch, new.word_at(shift)));
                }
            }
            return;
        };
        let (mut offsets, mut lanes) = ([0; 64], 0);
        for touch in touches {
            offsets[touch.lane % 64] = touch.offset;
            lanes |= 1 << (touch.lane % 64);
        }
        let access =
            access(AccessKind::Update, (space, stream), bytes, (row, lanes), Some(atomic.fence.scope), site);
        self.memory.update(&access, &offsets, |lane, old| change(&mut self.batch.rows, 64 * row + lane, old));
        if atomic.is_read {
            let region = if let Space::Region(region) = space { region as u64 + 1 } else { 0 };
            let found = self.batch.rows.wide(&operation.outputs, first.lane);
            self.batch.loops.poll(site, region << 32 | u64::from(first.offset), found);
        }
    }
}

/// What memory holds after an atomic, if it writes.
#[inline(always)]
fn changed(atomic: &AtomicOp, old: Held, given: Held, compared: Held) -> Option<Held> {
    let origin = if given.unset != 0 { given.origin } else { old.origin };
    match atomic.change {
        Change::Load => None,
        Change::Store => Some(given),
        Change::CompareExchange => {
            let doubtful = [old, compared].into_iter().find(|held| held.unset != 0);
            let new = doubtful.map_or(given, |doubtful| Held {
                unset: u64::MAX >> (64 - atomic.bits),
                value: given.value,
                ..doubtful
            });
            (old.value == compared.value).then_some(new)
        }
        Change::Combine(combine) => Some(Held {
            value: combine.apply(old.value, given.value, atomic.bits),
            unset: combine.unset((old.value, old.unset), (given.value, given.unset), atomic.bits),
            origin,
        }),
    }
}

/// Putting words together and taking them apart.
pub trait WordArithmetic {
    fn with(self, word: Held, shift: u32) -> Held;
    fn word_at(self, shift: u32) -> Held;
}

impl WordArithmetic for Held {
    fn with(self, word: Held, shift: u32) -> Held {
        let origin = if word.unset != 0 { word.origin } else { self.origin };
        Held { value: self.value | word.value << shift, unset: self.unset | word.unset << shift, origin }
    }

    fn word_at(self, shift: u32) -> Held {
        let word = |bits: u64| u64::from((bits >> shift) as u32);
        Held { value: word(self.value), unset: word(self.unset), ..self }
    }
}
