//! Where a texel lies in memory.
//!
//! An image is made of tiles. A linear one's tile is a piece of a row, of 256 bytes. Each layer, or each slab
//! of slices in a 3D tiling, holds all levels, the smallest first. In the tilings of 4 and 64 KB the small
//! levels share the first tile, which is called the tail.

use super::descriptors::Texture;
use crate::amd::texture::tilings::{DISPLAY, LINEAR, PATTERNS};
use crate::amd::texture::{fields, kind};
use crate::ir::{Bit, Builder, Value, Wide};

const MOST_LEVELS: u32 = 15;

/// Of a texel inside the image. `level` is the image's, and z counts from the view's first layer.
pub fn texel_address(texture: Texture, bytes: Value, [x, y, z]: [Value; 3], level: Value) -> Wide {
    // The texels of one sample share the first routine's results.
    let [first, pitch, per_layer, left, top] =
        texture.routine("image level", [bytes, level], |texture, [bytes, level]| {
            Tile::of(texture, bytes).level(level)
        });
    let arguments = [bytes, first, pitch, per_layer, texture.b.add(x, left), texture.b.add(y, top), z];
    let [lo, hi] = texture.routine("texel address", arguments, |texture, arguments| {
        let (b, [bytes, first, pitch, per_layer, x, y, z]) = (texture.b, arguments);
        let tile = Tile::of(texture, bytes);
        let z = b.add(z, b.select(texture.is_whole_volume(), 0, texture.get(fields::BASE_LAYER)));
        let [column, row, layer] = [0, 1, 2].map(|axis| b.shr([x, y, z][axis], tile.sides[axis]));
        let index = b.add(b.add(b.mul(layer, per_layer), first), b.add(b.mul(row, pitch), column));
        let start = b.add64(texture.address(), b.umul_wide(index, tile.bytes()));
        b.add64(start, tile.offset([x, y, z])).words()
    });
    Wide::new(lo, hi)
}

struct Tile<'a> {
    texture: Texture<'a>,
    texel_bytes: Value,
    is_linear: Bit,
    /// The logarithm of its bytes, if it is not linear.
    size: Value,
    /// For each coordinate, the bits of an offset that come from it.
    masks: [Value; 3],
    /// The logarithms of its width, height and depth.
    sides: [Value; 3],
}

impl<'a> Tile<'a> {
    fn of(texture: Texture<'a>, texel_bytes: Value) -> Tile<'a> {
        let (b, tiling) = (texture.b, texture.get(fields::TILING));
        let (is_linear, texel_bits) = (b.eq(tiling, LINEAR), b.ctz(texel_bytes));
        let size = b.add(b.and(tiling, 0xc), 8);
        let family = b.select(texture.is_volume(), 2, b.eq(b.and(tiling, 3), DISPLAY));
        let masks = ['x', 'y', 'z'].map(|axis| {
            let mask =
                |pattern: &str| pattern.match_indices(axis).fold(0, |mask, (bit, _)| mask | 1u32 << bit);
            let by_family = PATTERNS.map(|patterns| b.lookup(&patterns.map(mask), texel_bits));
            b.select(is_linear, 0, b.and(b.lookup(&by_family, family), low_bits(b, size)))
        });
        let mut sides = masks.map(|mask| b.popcount(mask));
        sides[0] = b.select(is_linear, b.sub(8, texel_bits), sides[0]);
        Tile { texture, texel_bytes, is_linear, size, masks, sides }
    }

    fn bytes(&self) -> Value {
        let b = self.texture.b;
        b.select(self.is_linear, b.shl(self.texel_bytes, self.sides[0]), b.shl(1, self.size))
    }

    /// Of a texel in its tile.
    fn offset(&self, [x, y, z]: [Value; 3]) -> Value {
        let b = self.texture.b;
        let is_display = b.eq(b.and(self.texture.get(fields::TILING), 3), DISPLAY);
        let swapped = b.blend(3, b.or(b.field(y, 1, 1), b.shl(y, 1)), y);
        let y = b.select(b.both(is_display, b.eq(self.texel_bytes, 1)), swapped, y);
        let (mut rest, mut tiled) = ([x, y, z], Value::ZERO);
        for bit in 0..16 {
            for (rest, mask) in rest.iter_mut().zip(self.masks) {
                let takes = b.field(mask, bit, 1);
                tiled = b.or(tiled, b.shl(b.and(*rest, takes), bit));
                *rest = b.shr(*rest, takes);
            }
        }
        b.select(self.is_linear, b.mul(b.and(x, low_bits(b, self.sides[0])), self.texel_bytes), tiled)
    }

    /// In tiles: where the level starts in its layer, its pitch, and the size of a layer. Then in texels: where
    /// it starts in the tail.
    fn level(&self, level: Value) -> [Value; 5] {
        let (texture, b) = (self.texture, self.texture.b);
        let last_level = b.umax(texture.get(fields::MAX_MIP), texture.get(fields::LAST_LEVEL));
        let [mut last_x, last_y] = texture.last_texel();
        let has_pitch = b.all([self.is_linear, b.eq(last_level, 0), texture.is_any_of([kind::D1, kind::D2])]);
        last_x = b.umax(last_x, b.select(has_pitch, texture.get(fields::PITCH), 0));

        // In memory the size of a level is rounded up, though its texels are counted rounding down.
        let [last_column, last_row] = [b.shr(last_x, self.sides[0]), b.shr(last_y, self.sides[1])];
        let tiles = |last: Value, level: Value| b.add(b.shr(last, level), 1);
        let tail = self.first_in_tail(last_level);
        let has_tail = b.ule(tail, last_level);
        let (mut first, mut per_layer) = (has_tail.into(), has_tail.into());
        for other in (0..MOST_LEVELS).map(Value::from) {
            let size = b.mul(tiles(last_column, other), tiles(last_row, other));
            let size = b.select(b.ult(other, tail), size, 0);
            per_layer = b.add(per_layer, size);
            first = b.add(first, b.select(b.ult(level, other), size, 0));
        }
        let is_in_tail = b.uge(level, tail);
        let [left, top] = self.place_in_tail(b.sub(level, tail)).map(|start| b.select(is_in_tail, start, 0));
        [b.select(is_in_tail, 0, first), tiles(last_column, level), per_layer, left, top]
    }

    /// How many levels a tail has room for.
    fn tail_levels(&self) -> Value {
        let (b, is_large) = (self.texture.b, self.texture.b.eq(self.size, 16));
        b.select(self.texture.is_volume(), b.select(is_large, 10, 5), b.select(is_large, 12, 8))
    }

    /// The first level that fits half a tile and leaves room for the rest, or else one past the last.
    fn first_in_tail(&self, last_level: Value) -> Value {
        let (texture, b) = (self.texture, self.texture.b);
        let halves_height = b.both(texture.is_volume(), b.eq(self.size, 12));
        let halved = [b.negate(halves_height), halves_height];
        let levels = b.add(last_level, 1);
        let first = (0..2).fold(b.smax(b.sub(levels, self.tail_levels()), 0), |first, axis| {
            let bits = b.sub(32, b.clz(texture.last_texel()[axis]));
            b.smax(first, b.sub(bits, b.sub(self.sides[axis], halved[axis])))
        });
        b.select(b.both(b.ugt(self.size, 8), b.ne(last_level, 0)), b.umin(first, levels), levels)
    }

    /// The levels of a tail start at falling powers of two, and the last seven 256 bytes apart. Above its lowest
    /// eight, the bits of that offset count pieces of 256 bytes: down and across, in turns.
    fn place_in_tail(&self, index: Value) -> [Value; 2] {
        let b = self.texture.b;
        let from_last = b.sub(b.sub(self.tail_levels(), 1), index);
        let piece = b.select(b.ugt(from_last, 6), b.shl(1, b.sub(from_last, 4)), from_last);
        [0, 1].map(|axis| {
            let bit = |bit: u32| b.shl(b.field(piece, 2 * bit + 1 - axis as u32, 1), bit);
            let pieces = (0..4).fold(Value::ZERO, |pieces, index| b.or(pieces, bit(index)));
            b.shl(pieces, b.popcount(b.and(self.masks[axis], 0xff)))
        })
    }
}

fn low_bits(b: &Builder, count: Value) -> Value {
    b.sub(b.shl(1, count), 1)
}
