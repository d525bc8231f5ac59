//! Image operations, one lane at a time.

use super::super::decoded::image_input::*;
use super::super::decoded::{ImageAction, ImageOp, Object, RowOp};
use super::super::floats::{nearest, value};
use super::super::hazards::UnsetSource;
use super::super::lanewise::ones;
use super::Stepper;
use super::locating::Touch;
use super::memory::ZERO;
use super::ordering::WordArithmetic;
use super::resources::{Level, Resource};
use super::sampling::{Lookup, Tap, axes, passes};
use super::texels::{self, ChannelField};
use crate::audit::{HazardKind, Held};
use crate::exec::{Format, Numeric};
use crate::spirv::Dimension;

/// One lane's image operation.
struct Visit<'a> {
    operation: &'a RowOp,
    image: &'a ImageOp,
    resource: &'a Resource<'a>,
    format: &'static Format,
    fields: [Option<ChannelField>; 4],
    lane: usize,
    words: [u32; TEXEL],
}

impl Visit<'_> {
    fn integer(&self, at: usize) -> i64 {
        (self.words[at] as i32).into()
    }

    fn real(&self, at: usize) -> f64 {
        value(self.words[at].into(), 32)
    }

    /// Each word of a texel, with its place in that.
    fn touches(&self, level: &Level, texel: [usize; 4]) -> impl Iterator<Item = (Touch, u32)> + use<> {
        let (lane, site, area, bytes) =
            (self.lane, self.operation.site, level.view.area, self.format.texel_bytes() as u32);
        let (start, reach) =
            (level.view.start + self.offset_of(level, texel), self.image.reach.min(self.resource.reach));
        let touch =
            move |at: u32| Touch { lane, area, offset: start + at, bytes: (bytes - at).min(4), reach, site };
        (0..bytes).step_by(4).map(move |at| (touch(at), 8 * at))
    }

    fn offset_of(&self, level: &Level, [x, y, z, layer]: [usize; 4]) -> u32 {
        let [width, height, depth] = level.extent.size;
        let texel = ((layer * depth + z) * height + y) * width + x;
        ((texel * level.extent.samples + self.words[SAMPLE] as usize) * level.format.texel_bytes()) as u32
    }
}

fn plain(value: u64) -> Held {
    Held { value, ..ZERO }
}

impl Stepper<'_, '_, '_> {
    pub fn image(&mut self, operation: &RowOp, image: &ImageOp) {
        self.expect_set(&operation.inputs[..TEXEL], operation.site, "picks a texel with it");
        operation.outputs.iter().for_each(|&id| _ = self.batch.rows.cleared(id));
        let mut known: Option<(&Format, [Option<ChannelField>; 4])> = None;
        for lane in self.batch.rows.active.iter() {
            let words: [u32; TEXEL] =
                std::array::from_fn(|at| self.batch.rows[operation.inputs[at]].value(lane));
            let resource = self.interpreter.resources.of_handle(words[IMAGE]);
            let values = match resource.and_then(|resource| Some((resource, resource.levels.first()?.format)))
            {
                Some((resource, format)) => {
                    let same = known.filter(|(known, _)| std::ptr::eq(*known, format));
                    let fields = known.insert(same.unwrap_or_else(|| (format, texels::fields(format)))).1;
                    self.image_lane(&Visit { operation, image, resource, format, fields, lane, words })
                }
                None => {
                    let is_defined = resource.is_some() && self.interpreter.robustness.null_descriptors;
                    self.outside(operation, image, lane, is_defined, || {
                        ("an image".into(), "none is bound there".into())
                    })
                }
            };
            for (ids, held) in operation.outputs.chunks(2).zip(values) {
                self.batch.rows.set_held(ids, lane, held);
            }
        }
    }

    fn image_lane(&mut self, visit: &Visit) -> [Held; 4] {
        let &Visit { operation, image, resource, format, lane, .. } = visit;
        let level = resource.levels.get(visit.words[LEVEL] as usize);
        let axes = axes(image.dimension);
        let mut texel = [0; 4];
        (0..axes)
            .for_each(|axis| texel[axis] = visit.integer(COORDINATES + axis) + visit.integer(OFFSET + axis));
        if image.arrayed || image.dimension == Dimension::Cube {
            texel[3] = visit.integer(COORDINATES + axes);
        }
        let sizes = level.map_or([0; 4], |Level { extent, .. }| {
            [extent.size[0], extent.size[1], extent.size[2], extent.layers]
        });
        let inside =
            level.filter(|_| texel.iter().zip(sizes).all(|(at, size)| (0..size as i64).contains(at)));
        let inside = inside.filter(|level| (visit.words[SAMPLE] as usize) < level.extent.samples);
        match (image.kind, inside.map(|level| (level, texel.map(|at| at as usize)))) {
            (ImageAction::Levels, _) => [plain(resource.levels.len() as u64); 4],
            (ImageAction::Samples, _) => [plain(resource.levels[0].extent.samples as u64); 4],
            (ImageAction::Size, _) => {
                let faces = if image.dimension == Dimension::Cube { 6 } else { 1 };
                [sizes[0], sizes[1], sizes[2], sizes[3] / faces].map(|size| plain(size as u64))
            }
            (ImageAction::Sample { .. } | ImageAction::Gather { .. }, _) => self.sample(visit),
            (ImageAction::Read, Some((level, texel))) => self.read_texel(visit, level, texel),
            (ImageAction::Write, Some((level, texel))) => {
                self.write_texel(visit, level, texel);
                [ZERO; 4]
            }
            (ImageAction::Address, Some((level, texel))) => {
                [plain(u64::from(visit.words[IMAGE]) << 32 | u64::from(visit.offset_of(level, texel))); 4]
            }
            (_, None) => {
                let robustness = self.interpreter.robustness;
                let is_defined =
                    if image.dimension == Dimension::Buffer { robustness.buffers } else { robustness.images };
                let mut values = self.outside(operation, image, lane, is_defined, || {
                    let shown = (0..axes).chain((sizes[3] > 1 || texel[3] != 0).then_some(3));
                    let (at, size): (Vec<_>, Vec<_>) =
                        shown.map(|at| (texel[at].to_string(), sizes[at].to_string())).unzip();
                    let reason = match level {
                        Some(level) if visit.words[SAMPLE] as usize >= level.extent.samples => {
                            format!("it has no sample {}", visit.integer(SAMPLE))
                        }
                        Some(_) => format!("the image's size is {}", size.join(" x ")),
                        None => format!("the image has no level {}", visit.integer(LEVEL)),
                    };
                    (format!("the texel ({})", at.join(", ")), reason)
                });
                values[3].value = texels::constant(format, visit.fields[3].is_none());
                values
            }
        }
    }

    /// Reports an access outside an image unless it is defined, and gives its result.
    fn outside(
        &mut self,
        operation: &RowOp,
        image: &ImageOp,
        lane: usize,
        is_defined: bool,
        describe: impl FnOnce() -> (String, String),
    ) -> [Held; 4] {
        let (interpreter, batch, site) = (self.interpreter, self.batch.index, operation.site);
        let is_sought =
            !is_defined && !interpreter.robustness.everything && self.memory.seeks(HazardKind::OutOfRange);
        if is_sought && image.kind == ImageAction::Read && interpreter.decoded.loads_eagerly {
            return [Held { value: 0, unset: u64::MAX, origin: UnsetSource::LoadedOutside(site).origin() };
                4];
        }
        if is_sought {
            self.memory.report(HazardKind::OutOfRange, || {
                let verb = if matches!(image.kind, ImageAction::Write | ImageAction::Address) {
                    "writes"
                } else {
                    "reads"
                };
                let (element, reason) = describe();
                interpreter.explainer.outside_image(
                    site,
                    &format!("{} {verb}", interpreter.who(batch, lane)),
                    &element,
                    &reason,
                )
            });
        }
        [plain(if image.kind == ImageAction::Address { u64::from(Object::DROPPED) << 32 } else { 0 }); 4]
    }

    fn read_texel(&mut self, visit: &Visit, level: &Level, texel: [usize; 4]) -> [Held; 4] {
        let (mut stored, mut unset, mut origin) = (0u128, 0u128, ZERO.origin);
        for (touch, shift) in visit.touches(level, texel) {
            let word = self.read(touch);
            (stored, unset) =
                (stored | u128::from(word.value) << shift, unset | u128::from(word.unset) << shift);
            origin = if word.unset != 0 { word.origin } else { origin };
        }
        let values = texels::decode(visit.format, &visit.fields, stored);
        std::array::from_fn(|channel| {
            let unset = visit.fields[channel].map_or(0, |field| field.of(unset));
            let is_converted = unset != 0 && visit.format.numeric != Numeric::Uint;
            Held { value: values[channel], unset: if is_converted { u64::MAX } else { unset }, origin }
        })
    }

    fn write_texel(&mut self, visit: &Visit, level: &Level, texel: [usize; 4]) {
        let given: [Held; 4] = std::array::from_fn(|channel| {
            self.batch.rows.held(&visit.operation.inputs[TEXEL + 2 * channel..][..2], visit.lane)
        });
        let (stored, mut unset, mut origin) =
            (texels::encode(visit.format, &visit.fields, given.map(|it| it.value)), 0, ZERO.origin);
        for (held, field) in given.iter().zip(visit.fields).filter_map(|(held, field)| Some((held, field?))) {
            if held.unset != 0 {
                let bits = if visit.format.is_integer() { held.unset } else { u64::MAX } & ones(field.bits);
                (unset, origin) = (unset | u128::from(bits) << field.shift, held.origin);
            }
        }
        for (touch, shift) in visit.touches(level, texel) {
            self.write(
                touch,
                Held { value: (stored >> shift) as u64, unset: (unset >> shift) as u64, origin }.word_at(0),
            );
        }
    }

    fn sample(&mut self, visit: &Visit) -> [Held; 4] {
        let &Visit { operation, image, resource, format, lane, .. } = visit;
        let sampler = self.interpreter.resources.of_handle(visit.words[SAMPLER]).and_then(|it| it.sampler);
        let Some(sampler) = sampler else {
            return self.outside(operation, image, lane, false, || {
                ("with a sampler".into(), "none is bound there".into())
            });
        };
        let (coordinates, offset) = (
            std::array::from_fn(|at| visit.real(COORDINATES + at)),
            [0, 1, 2].map(|at| visit.integer(OFFSET + at)),
        );
        let top = &resource.levels[0];
        let lookup = Lookup::new(sampler, (image.dimension, image.arrayed), top.extent, coordinates, offset);
        let (compares, lod) = match image.kind {
            ImageAction::Gather { compares, channel } => {
                let taps: Vec<Tap> = lookup.taps(top.extent, true).map(|(tap, _)| tap).collect();
                return [2, 3, 1, 0]
                    .map(|at| self.read_tap(visit, &lookup, top, taps[at], compares)[channel]);
            }
            ImageAction::Sample { compares, has_gradients: true } => {
                let gradients = [0, 3].map(|first| [0, 1, 2].map(|at| visit.real(GRADIENTS + first + at)));
                (compares, lookup.level_of_gradients(top.extent, gradients))
            }
            kind => (matches!(kind, ImageAction::Sample { compares: true, .. }), visit.real(LEVEL)),
        };
        let (levels, is_linear) = lookup.levels(lod, resource.levels.len());
        let (mut sums, mut result) = ([-0.0; 4], [ZERO; 4]);
        for (level, level_weight) in levels.map(|(level, weight)| (&resource.levels[level], weight)) {
            for (tap, weight) in
                lookup.taps(level.extent, is_linear).filter(|(_, weight)| weight * level_weight != 0.0)
            {
                let texel = self.read_tap(visit, &lookup, level, tap, compares);
                if format.is_integer() {
                    return texel;
                }
                for ((sum, result), held) in sums.iter_mut().zip(&mut result).zip(texel) {
                    *sum += level_weight * weight * value(held.value, 32);
                    *result = result.with(held, 0);
                }
            }
        }
        std::array::from_fn(|channel| Held { value: nearest(sums[channel], 32), ..result[channel] })
    }

    fn read_tap(
        &mut self,
        visit: &Visit,
        lookup: &Lookup,
        level: &Level,
        tap: Tap,
        compares: bool,
    ) -> [Held; 4] {
        let format = visit.format;
        let mut texel = tap.map(|texel| self.read_texel(visit, level, texel)).unwrap_or_else(|| {
            // `VkBorderColor` has two each of transparent black, opaque black and white.
            let (is_opaque, is_white) = (lookup.sampler.border >= Some(2), lookup.sampler.border >= Some(4));
            let is_one = |channel: usize| match visit.fields[channel] {
                Some(_) => is_white || channel == 3 && is_opaque,
                None => channel == 3,
            };
            std::array::from_fn(|channel| plain(texels::constant(format, is_one(channel))))
        });
        if let Some(operation) = lookup.sampler.compare.filter(|_| compares) {
            let reference = visit.real(REFERENCE);
            let reference =
                if format.numeric == Numeric::Unorm { reference.clamp(0.0, 1.0) } else { reference };
            texel[0].value =
                texels::constant(format, passes(operation, reference, value(texel[0].value, 32)));
        }
        texel
    }
}
