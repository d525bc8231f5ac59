//! Stops a wave whose descriptors ask for what is not modelled, where it would else get a wrong value.

use super::Operands;
use super::descriptors::Texture;
use super::texel::TexelFormat;
use crate::amd::texture::tilings::{DISPLAY, LINEAR, TILINGS};
use crate::amd::texture::{Unmodelled, fields, kind};
use crate::ir::{Access, AccessKind, Bit, Builder, Value, Wide};

impl<'a> Operands<'a, '_> {
    /// The image's format. `own` gives the limits of this kind of instruction.
    pub fn checked_format<const N: usize>(
        &self,
        own: impl FnOnce(TexelFormat) -> [(Bit, Unmodelled); N],
    ) -> TexelFormat<'a> {
        let (w, texture) = (self.w, self.texture());
        let compression = fields::COMPRESSION;
        let is_compressed = w.bit(self.descriptor_word(compression.word as u8), compression.shift);
        let [shape, reason] =
            texture.routine("image format", [is_compressed.into()], |texture, [is_compressed]| {
                let format = TexelFormat::of(texture);
                [format.shape.0, common_reason(texture, format, texture.b.ne(is_compressed, 0))]
            });
        let format = TexelFormat::with_shape(texture, shape);
        let reason = w.select(w.ne(reason, 0), reason, first_reason(w, own(format)));
        let stops = w.all([w.active(), texture.is_bound(), w.ne(reason, 0)]);
        let access = Access { kind: AccessKind::Load, bytes: 1, site: w.located().offset };
        w.access(access, stops, Wide::new(reason, Unmodelled::ADDRESS_HIGH), &[]);
        format
    }
}

fn common_reason(texture: Texture, format: TexelFormat, is_compressed: Bit) -> Value {
    let (b, tiling) = (texture.b, texture.get(fields::TILING));
    let known_tilings = TILINGS.iter().fold(0, |known, (_, number)| known | 1u32 << number);
    let is_flat_only = b.either(b.ult(tiling, 4), b.eq(b.and(tiling, 3), DISPLAY));
    let fits_no_tile = b.either(b.both(texture.is_volume(), is_flat_only), b.eq(format.bytes(), 12));
    let limits = [
        (b.uge(texture.get(fields::KIND), kind::MULTISAMPLED), Unmodelled::Multisampled),
        (b.eq(format.bytes(), 0), Unmodelled::Format),
        (b.negate(b.bit(known_tilings, tiling)), Unmodelled::Tiling),
        (b.both(b.ne(tiling, LINEAR), fits_no_tile), Unmodelled::TilingOfShape),
        (is_compressed, Unmodelled::Metadata),
        (texture.has(fields::CORNER_SAMPLES), Unmodelled::CornerSamples),
    ];
    first_reason(b, limits)
}

/// 0 if none holds.
fn first_reason<const N: usize>(b: &Builder, limits: [(Bit, Unmodelled); N]) -> Value {
    limits.into_iter().rfold(Value::ZERO, |later, (holds, limit)| b.select(holds, limit as u32, later))
}
