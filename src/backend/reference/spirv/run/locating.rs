//! Where an access goes. If all lanes stay inside one object, that is found for the whole row at once.
//! Otherwise each lane goes alone, which is also where an access out of range is found.

use super::super::decoded::{MemoryWord, Object, Path, Reach, RowId, RowOp, Site, Storage};
use super::super::hazards::UnsetSource;
use super::Stepper;
use super::memory::ZERO;
use super::resources::{Area, View};
use super::vectors::{accumulate, all_equal};
use crate::audit::{AccessKind, HazardKind, Held};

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
    pub area: Area,
    pub start: u32,
    pub varies: bool,
}

impl Stepper<'_, '_, '_> {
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
            rows.spread(ids[0]);
            let (words, masks) = (|at: usize| &rows[ids[at]].values[span.clone()], rows.active.runs(&span));
            let has_high = match rows[ids[1]].is_uniform() {
                true => rows[ids[1]].value(0) == high,
                false => all_equal(words(1), masks.clone(), high),
            };
            let largest =
                accumulate(&mut offsets[span.clone()], words(0), masks, zero, stride as u32, varies);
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

    pub fn offset(&self, located: Located, lane: usize) -> u32 {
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
        kind: AccessKind,
    ) -> Result<Touch, Held> {
        let Some(located) = located else { return self.touch_alone(operation, path, word, lane, kind) };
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
        kind: AccessKind,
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
        if kind == AccessKind::Read && interpreter.decoded.loads_eagerly {
            return Err(Held {
                value: 0,
                unset: u64::MAX,
                origin: UnsetSource::LoadedOutside(site).origin(),
            });
        }
        let batch = self.batch.index;
        self.memory.report(HazardKind::OutOfRange, || {
            let reason = match (stray.and_then(|(index, _)| index.length), target) {
                (Some(length), _) => format!("the array has {length} elements"),
                _ if pointer == 0 => "the pointer is null".to_owned(),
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
                &format!(
                    "{} {}",
                    interpreter.who(batch, lane),
                    if kind.writes() { "writes" } else { "reads" }
                ),
                &element,
                &reason,
            )
        });
        touch.ok_or(ZERO)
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
}
