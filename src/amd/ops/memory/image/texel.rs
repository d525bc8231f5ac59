//! Reads, writes and converts one texel. The conversions of components are those of buffers.

use half::bf16;

use super::super::format::{INTEGER, Shape, UNORM};
use super::descriptors::Texture;
use crate::amd::launch::Mode;
use crate::amd::texture::fields;
use crate::amd::texture::formats::{FLOAT_CLAMP, IMAGE_FORMATS, SHARED_EXPONENT, SRGB};
use crate::ir::float::{Float, Floats, Format, Rounding};
use crate::ir::{Access, AccessKind, Bit, Builder, Value, Wide};

#[derive(Clone, Copy)]
pub struct TexelFormat<'a> {
    b: &'a Builder,
    number: Value,
    pub shape: Shape,
}

/// A component that has been taken out of its texel. It is passed to routines as an array.
pub type Encoded = [Value; 6];

impl<'a> TexelFormat<'a> {
    pub fn of(texture: Texture<'a>) -> TexelFormat<'a> {
        let (b, number) = (texture.b, texture.get(fields::FORMAT));
        let shape = IMAGE_FORMATS.iter().fold(Shape::of(b, number).0, |others, &(own, widths, kind)| {
            b.select(b.eq(number, own), Shape::packed(widths, kind), others)
        });
        TexelFormat::with_shape(texture, shape)
    }

    /// Where `of` has looked up the shape before.
    pub fn with_shape(texture: Texture<'a>, shape: Value) -> TexelFormat<'a> {
        TexelFormat { b: texture.b, number: texture.get(fields::FORMAT), shape: Shape(shape) }
    }

    pub fn bytes(self) -> Value {
        self.shape.bytes(self.b)
    }

    pub fn is_integer(self) -> Bit {
        self.b.eq(self.b.and(self.shape.kind(self.b), !1), INTEGER)
    }

    pub fn is_srgb(self) -> Bit {
        self.b.ule(self.b.sub(self.number, *SRGB.start()), SRGB.end() - SRGB.start())
    }

    pub fn has_shared_exponent(self) -> Bit {
        self.b.eq(self.number, SHARED_EXPONENT)
    }

    /// Whether its values lie from 0 to 1.
    pub fn is_unit(self) -> Bit {
        self.b.either(self.b.eq(self.shape.kind(self.b), UNORM), self.b.eq(self.number, FLOAT_CLAMP))
    }

    /// Each access that some format needs, enabled for those: with its first word, its size and its address.
    /// No byte beside the texel is touched, since the audit would see that.
    fn parts(self, address: Wide, enabled: Bit) -> [(usize, u32, Bit, Wide); 5] {
        let (b, size) = (self.b, self.bytes());
        let is_twelve = b.eq(size, 12);
        let at = |offset: Value| b.add64(address, offset);
        [
            (0, 1, b.eq(size, 1), address),
            (0, 2, b.eq(size, 2), address),
            (0, 4, b.either(b.eq(size, 4), is_twelve), at(b.select(is_twelve, 8, 0))),
            (0, 8, b.uge(size, 8), address),
            (2, 8, b.eq(size, 16), at(8.into())),
        ]
        .map(|(word, bytes, is_needed, address)| (word, bytes, b.both(enabled, is_needed), address))
    }

    /// Zeros where it is not enabled.
    pub fn read(self, address: Wide, enabled: Bit, site: u32) -> [Value; 4] {
        let b = self.b;
        let [byte, short, word, low, high] =
            self.parts(address, enabled).map(|(_, bytes, enabled, address)| {
                b.access(Access { kind: AccessKind::Load, bytes, site }, enabled, address, &[])
            });
        let is_long = b.uge(self.bytes(), 8);
        let first = b.select(is_long, low.lo, b.or(b.or(byte.lo, short.lo), word.lo));
        [first, low.hi, b.or(high.lo, b.select(is_long, word.lo, 0)), high.hi]
    }

    pub fn write(self, address: Wide, enabled: Bit, site: u32, words: [Value; 4]) {
        let b = self.b;
        for (first, bytes, enabled, address) in self.parts(address, enabled) {
            let data = match bytes {
                8 => [words[first], words[first + 1]],
                4 => [b.select(b.eq(self.bytes(), 12), words[2], words[0]), Value::ZERO],
                _ => [words[0], Value::ZERO],
            };
            b.access(Access { kind: AccessKind::Store, bytes, site }, enabled, address, &data);
        }
    }

    /// What `decode` needs for a descriptor's `selector`. A routine's result counts as unset if any argument is,
    /// so the other components are kept out of these.
    pub fn pick(self, words: [Value; 4], selector: Value, is_srgb: Bit) -> Encoded {
        let b = self.b;
        let (raw, width) = self.shape.pick(b, words, selector);
        let raw = b.select(b.uge(selector, 4), b.and(raw, b.shr(u32::MAX, b.neg(width))), 0);
        let is_colour = b.ult(b.sub(selector, 4), 3);
        let exponent = b.select(self.has_shared_exponent(), b.sub(b.shr(words[0], 27), 24), 0);
        let is_srgb = b.all([is_srgb, is_colour, b.eq(width, 8)]);
        [self.shape.0, raw, width, selector, is_srgb.into(), b.select(is_colour, exponent, 0)]
    }

    /// An f32 or an integer as the half that `d16` gives. Integers saturate, and a float format rounds toward zero.
    pub fn narrowed(self, value: Value) -> Value {
        let [half] =
            self.b.routine("image d16", [], [self.shape.kind(self.b), value], |b, [], [kind, value]| {
                let f = Floats::new(b, Mode::default().bits());
                let signed = b.smax(b.smin(value, 0x7fff), !0x7fff);
                let integer = b.select(b.bit(kind, 0), b.and(signed, 0xffff), b.umin(value, 0xffff));
                let [nearest, truncated] = [f, f.with_rounding(Rounding::TOWARD_ZERO)]
                    .map(|f| f.convert(Format::F16, Float::from_top(Format::F32, value)).top);
                [b.select(
                    b.ult(kind, INTEGER),
                    nearest,
                    b.select(b.ule(kind, INTEGER + 1), integer, truncated),
                )]
            });
        half
    }
}

/// The bits of an f32, or an integer.
pub fn decode(b: &Builder, encoded: Encoded) -> Value {
    let [value] = b.routine(
        "image component",
        [],
        encoded,
        |b, [], [shape, raw, width, selector, is_srgb, exponent]| {
            let value = Shape(shape).decode(b, (raw, width), selector, Format::F32);
            let scaled = b.select(b.eq(value, 0), 0, b.add(value, b.shl(exponent, 23)));
            [b.select(b.ne(is_srgb, 0), linear_of_srgb(b, raw), scaled)]
        },
    );
    value
}

/// The hardware's values have the precision of a bf16, so a word of the table holds two.
fn linear_of_srgb(b: &Builder, code: Value) -> Value {
    let linear = |code: u32| {
        let x = f64::from(code) / 255.0;
        let exact = if x <= 0.04045 { x / 12.92 } else { libm::pow((x + 0.055) / 1.055, 2.4) };
        u32::from(bf16::from_f64(exact).to_bits())
    };
    let pairs: Vec<u32> = (0..128).map(|pair| linear(2 * pair) | linear(2 * pair + 1) << 16).collect();
    let pair = b.lookup(&pairs, b.shr(code, 1));
    b.select(b.bit(code, 0), b.and(pair, 0xffff_0000), b.shl(pair, 16))
}
