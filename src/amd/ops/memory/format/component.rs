//! Converts one component between a buffer format and a register.

use crate::amd::isa::names::buffer_formats;
use crate::amd::launch::Mode;
use crate::ir::float::{Float, Floats, Format, Rounding};
use crate::ir::{Bit, Builder, Value, Wide};

/// A kind is an index into this. An odd one is signed.
const KINDS: [&str; 7] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT"];
pub const UNORM: u32 = 0;
const SCALED: u32 = 2;
pub const INTEGER: u32 = 4;
const FLOAT: u32 = 6;

const LARGEST_F16: u32 = 65504;

const WIDTH_BITS: u32 = 6;
const KIND_OFFSET: u32 = 4 * WIDTH_BITS;

/// A format as one word: the width of each component from the lowest bits up, and then the kind.
#[derive(Clone, Copy)]
pub struct Shape(pub Value);

impl Shape {
    pub fn of(b: &Builder, format: Value) -> Shape {
        let [shape] = b.routine("buffer format", [], [format], |b, [], [format]| {
            let shapes = buffer_formats().map(|(_, (widths, kind))| Shape::packed(widths, kind));
            let table: Vec<u32> = [0].into_iter().chain(shapes).collect();
            [b.select(b.ult(format, table.len() as u32), b.lookup(&table, format), 0)]
        });
        Shape(shape)
    }

    /// Of a format by the parts of its name, which has the highest bits first.
    pub fn packed(widths: &str, kind: &str) -> u32 {
        let widths = widths.split('_').filter_map(|width| width.parse::<u32>().ok());
        let kind = KINDS.iter().take_while(|&&name| name != kind).count() as u32;
        widths.fold(0, |packed, width| packed << WIDTH_BITS | width) | kind << KIND_OFFSET
    }

    pub fn bytes(self, b: &Builder) -> Value {
        b.shr(self.start(b, 4), 3)
    }

    /// The register's value for a descriptor's `selector`. A component that the format lacks is 0.
    pub fn load(self, b: &Builder, words: [Value; 4], selector: Value, register: Format) -> Value {
        self.decode(b, self.pick(b, words, selector), selector, register)
    }

    /// A word that starts with the selected component, and its width.
    pub fn pick(self, b: &Builder, words: [Value; 4], selector: Value) -> (Value, Value) {
        let component = b.and(selector, 3);
        let start = b.lookup(&[0, 1, 2, 3].map(|index| self.start(b, index)), component);
        let width = b.field(b.shr(self.0, b.mul(component, WIDTH_BITS)), 0, WIDTH_BITS);
        (b.shr(b.lookup(&words, b.shr(start, 5)), start), width)
    }

    /// The register's value for what `pick` gave.
    pub fn decode(
        self,
        b: &Builder,
        (raw, width): (Value, Value),
        selector: Value,
        register: Format,
    ) -> Value {
        let [value] = b.routine(
            ("from buffer format", register),
            [self.kind(b), width],
            [raw],
            |b, [kind, width], [raw]| [Component { b, kind, width }.decode(raw, register)],
        );
        let one = b.select(is(b, self.kind(b), INTEGER), 1, Float::one(register).top);
        b.select(b.both(b.uge(selector, 4), b.ne(width, 0)), value, b.select(b.eq(selector, 1), one, 0))
    }

    /// The selector of component `c % n` for that of component `c`, where the format has `n`.
    pub fn wrapped(self, b: &Builder, selector: Value) -> Value {
        let lacks = |component| b.eq(self.width(b, component), 0);
        let of_three = b.select(b.both(lacks(3), b.eq(selector, 7)), 4, selector);
        let wrapped = b.select(lacks(1), 4, b.select(lacks(2), b.and(selector, 5), of_three));
        b.select(b.uge(selector, 4), wrapped, selector)
    }

    /// Adds a component to the element's words.
    pub fn store(self, b: &Builder, words: &mut [Value; 4], component: u32, value: Value, register: Format) {
        let (start, width) = (self.start(b, component), self.width(b, component));
        let [raw] = b.routine(
            ("to buffer format", register),
            [self.kind(b), width],
            [value],
            |b, [kind, width], [value]| [Component { b, kind, width }.encode(value, register)],
        );
        for (index, word) in (0..).zip(words) {
            *word = b.or(
                *word,
                b.select(b.both(b.eq(b.shr(start, 5), index), b.ne(width, 0)), b.shl(raw, start), 0),
            );
        }
    }

    pub fn kind(self, b: &Builder) -> Value {
        b.shr(self.0, KIND_OFFSET)
    }

    fn width(self, b: &Builder, component: u32) -> Value {
        b.field(self.0, component * WIDTH_BITS, WIDTH_BITS)
    }

    /// In bits.
    fn start(self, b: &Builder, component: u32) -> Value {
        (0..component).fold(Value::ZERO, |sum, earlier| b.add(sum, self.width(b, earlier)))
    }
}

/// Whether `kind` is this one, signed or not.
fn is(b: &Builder, kind: Value, unsigned: u32) -> Bit {
    b.eq(b.and(kind, !1), unsigned)
}

struct Component<'a> {
    b: &'a Builder,
    kind: Value,
    width: Value,
}

impl Component<'_> {
    /// `raw` has the component in its low bits. What a 16-bit register cannot hold saturates.
    fn decode(&self, raw: Value, register: Format) -> Value {
        let (b, f) = (self.b, self.floats());
        let (at_top, spare) = (b.shl(raw, b.neg(self.width)), b.neg(self.width));
        let integer = b.select(self.is_signed(), b.sar(at_top, spare), b.shr(at_top, spare));

        // A normalized value is a quotient, here with 48 bits after the point. It is never a tie.
        let negative = b.both(self.is_signed(), b.is_negative(integer));
        let is_scaled = is(b, self.kind, SCALED);
        let mut rest = b.umin(b.abs(integer), self.largest());
        let digits = [(); 3].map(|()| {
            let digit = b.udiv(b.shl(rest, 16), self.largest());
            rest = b.sub(b.shl(rest, 16), b.mul(digit, self.largest()));
            digit
        });
        let quotient = Wide::new(b.or(b.or(b.shl(digits[1], 16), digits[2]), b.ne(rest, 0)), digits[0]);
        let whole =
            if register == Format::F16 { b.umin(b.abs(integer), LARGEST_F16) } else { b.abs(integer) };
        let magnitude = b.select64(is_scaled, whole, quotient);
        let fixed =
            f.convert_scaled(register, negative, magnitude, b.select(is_scaled, 0, 48u32.wrapping_neg()));

        // The unsigned floats of 11 and 10 bits are an f16 without its sign and last bits.
        let half = Float::from_top(Format::F16, b.shl(integer, self.missing_half_bits()));
        let [half, single] = [half, Float::from_top(Format::F32, integer)]
            .map(|float| converted(f.with_rounding(Rounding::TOWARD_ZERO), register, float).top);
        let float = b.select(b.eq(self.width, 32), single, half);
        let held = if register == Format::F16 { self.saturated(integer, 0xffff.into()) } else { integer };
        b.select(is(b, self.kind, FLOAT), float, b.select(is(b, self.kind, INTEGER), held, fixed.top))
    }

    /// Everything saturates. Floats round toward zero, and normalized values half away from it. A scaled
    /// value is stored as if it were normalized, so it does not survive a load and a store.
    fn encode(&self, value: Value, register: Format) -> Value {
        let (b, f) = (self.b, self.floats());
        let given = Float::from_words(b, register, &[value]);
        let single = converted(f, Format::F32, given);
        let half = converted(f.with_rounding(Rounding::TOWARD_ZERO), Format::F16, given);
        let is_dropped = b.all([b.ult(self.width, 16), f.sign_bit(half), b.negate(f.is_nan(half))]);
        let cut = b.shr(half.top, self.missing_half_bits());
        let loses_payload =
            b.both(f.is_nan(half), b.eq(b.shr(b.field(half.top, 0, 10), self.missing_half_bits()), 0));
        let small = b.select(is_dropped, 0, b.or(cut, loses_payload));
        let float = b.select(b.eq(self.width, 32), single.top, small);

        let extended = if register == Format::F16 {
            b.select(self.is_signed(), b.signed_field(value, 0, 16), value)
        } else {
            value
        };
        let normalized = self.normalized(single);
        let normalized = b.select(self.is_signed(), normalized, b.smax(normalized, 0));
        let number = b.select(is(b, self.kind, INTEGER), self.saturated(extended, self.mask()), normalized);
        let raw = b.select(is(b, self.kind, FLOAT), float, number);
        b.and(raw, self.mask())
    }

    /// `number` held to the range of an integer that has the bits of `mask`, and is signed as the kind is.
    fn saturated(&self, number: Value, mask: Value) -> Value {
        let (b, largest) = (self.b, self.b.shr(mask, 1));
        b.select(self.is_signed(), b.smax(b.smin(number, largest), b.not(largest)), b.umin(number, mask))
    }

    /// `x` held to `[-1, 1]`, times the largest value, as a signed integer. A NaN gives 0.
    fn normalized(&self, x: Float) -> Value {
        let (b, f) = (self.b, self.floats());
        let magnitude = b.umin(f.abs(x).top, Float::one(Format::F32).top);
        let product = b.umul_wide(b.or(b.field(magnitude, 0, 23), 1 << 23), self.largest());
        let point = b.umin(b.sub(150, b.shr(magnitude, 23)), 63);
        let half = b.shl64(1, b.sub(point, 1));
        let rounded = b.select(f.is_nan(x), 0, b.shr64(b.add64(product, half), point).lo);
        b.select(f.sign_bit(x), b.neg(rounded), rounded)
    }

    /// The conversions do not depend on MODE, and make no NaN quiet.
    fn floats(&self) -> Floats<'_> {
        Floats::new(self.b, Mode { ieee: false, ..Mode::default() }.bits())
    }

    fn is_signed(&self) -> Bit {
        self.b.bit(self.kind, 0)
    }

    fn mask(&self) -> Value {
        self.b.shr(u32::MAX, self.b.neg(self.width))
    }

    fn largest(&self) -> Value {
        self.b.shr(self.mask(), self.is_signed())
    }

    fn missing_half_bits(&self) -> Value {
        self.b.sub(15, self.b.umin(self.width, 15))
    }
}

/// A NaN keeps the top of its payload, or 1 if that is all zeros.
fn converted(f: Floats, format: Format, x: Float) -> Float {
    match (x.format, format) {
        (Format::F32, Format::F16) => {
            let magnitude = f.b.or(Float::infinity(format).top, f.b.umax(f.b.field(x.top, 13, 10), 1));
            let nan = f.neg_if(f.sign_bit(x), Float::from_top(format, magnitude));
            f.select(f.is_nan(x), nan, f.convert(format, x))
        }
        (Format::F16, Format::F32) => f.convert(format, x),
        _ => x,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Routine;

    /// Takes the kind, the width and the value.
    fn conversion(convert: fn(&Component, Value) -> Value) -> impl Fn(&str, u32, u32) -> u32 {
        let routine = Routine::build(3, |b, inputs| {
            vec![convert(&Component { b, kind: inputs[0], width: inputs[1] }, inputs[2])]
        });
        move |kind, width, value| {
            let kind = KINDS.iter().position(|&name| name == kind).unwrap();
            routine.evaluate(&[kind as u32, width, value])[0]
        }
    }

    #[test]
    fn normalized_values_are_correctly_rounded_and_survive_a_store() {
        let decode = conversion(|component, raw| component.decode(raw, Format::F32));
        let encode = conversion(|component, value| component.encode(value, Format::F32));
        for width in [2, 8, 10, 11, 16] {
            let (unsigned, signed) = ((1u32 << width) - 1, (1i32 << (width - 1)) - 1);
            for raw in (0..=unsigned).step_by(if width == 16 { 51 } else { 1 }) {
                let unorm = (raw as f32 / unsigned as f32).to_bits();
                assert_eq!((decode("UNORM", width, raw), encode("UNORM", width, unorm)), (unorm, raw));
                let number = ((raw << (32 - width)) as i32 >> (32 - width)).max(-signed);
                let snorm = (number as f32 / signed as f32).to_bits();
                assert_eq!(
                    (decode("SNORM", width, raw), encode("SNORM", width, snorm)),
                    (snorm, number as u32 & unsigned)
                );
            }
        }
    }

    #[test]
    fn stores_saturate() {
        let encode = conversion(|component, value| component.encode(value, Format::F32));
        for (kind, width, value, raw) in [
            ("UNORM", 8, 7.0, 255),
            ("UNORM", 8, -0.5, 0),
            ("UNORM", 8, 0.5, 128),
            ("UNORM", 8, f32::NAN, 0),
            ("SNORM", 8, f32::NEG_INFINITY, 0x81),
            ("USCALED", 10, 2.0, 1023),
            ("SSCALED", 8, -3.9, 0x81),
            ("FLOAT", 16, 1e9, 0x7bff),
            ("FLOAT", 11, 1.5, 0x3e0),
            ("FLOAT", 10, -1.0, 0),
        ] {
            assert_eq!(encode(kind, width, f32::to_bits(value)), raw, "{value} as {width} bits of {kind}");
        }
        assert_eq!(
            [encode("UINT", 8, 300), encode("SINT", 8, 300), encode("SINT", 8, -300i32 as u32)],
            [255, 127, 128]
        );
        assert_eq!([encode("UINT", 32, u32::MAX), encode("SINT", 32, 1 << 31)], [u32::MAX, 1 << 31]);
    }
}
