//! How the hardware adds a few products to an accumulator.
//!
//! It does not round the exact sum. Each term is cut to a multiple of one power of two, the grid, which
//! lies about 24 bits below the largest term. Those integers are added, and their sum is rounded to nearest.
//!
//! RDNA3 takes a term whose sign is not the accumulator's as its ones' complement, which is one unit too
//! low. So `1 * 1 + -1 * 1 + 1.0` gives 0.99999994 there, and 1 on RDNA4, which rounds each
//! term down. RDNA4 first sums the products of each word on a grid of their own, and keeps denormals.
//!
//! These are the rules that AMD's rocjitsu inferred from captures on gfx1100 and gfx1201.

use crate::amd::isa::Generation;
use crate::ir::float::{Float, Floats, Format};
use crate::ir::{Bit, Builder, Value};

/// What a NaN among the factors gives, and what an invalid product or sum gives.
const FACTOR_NAN: u32 = 0xffc0_0a3d;
const INVALID: u32 = 0xffc0_0000;
/// The exponent of a product that is zero: so low that it never decides the grid.
const NO_EXPONENT: u32 = -1024_i32 as u32;
/// How far the grid lies below a product's exponent, and below the accumulator's.
const PRODUCT_BITS: u32 = 24;
const ACCUMULATOR_BITS: u32 = 26;
/// MODE's bit for f16 overflow to give the largest finite value. No other bit of MODE matters.
pub const F16_SATURATES: u32 = 1 << 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    F16,
    Bf16,
    /// E4M3, which has no infinity and one NaN of each sign.
    Fp8,
    /// E5M2.
    Bf8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accumulator {
    F32,
    F16,
    Bf16,
}

/// A chain of steps over two vectors. It is also the key of its routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DotProduct {
    pub generation: Generation,
    pub factors: [Factor; 2],
    pub accumulator: Accumulator,
    pub words_per_step: usize,
    /// In each vector.
    pub words: usize,
}

/// `±magnitude * 2^grid`.
#[derive(Clone, Copy)]
struct Addend {
    negative: Bit,
    magnitude: Value,
    grid: Value,
    is_infinite: Bit,
    /// Of a product: a factor is a NaN.
    is_nan: Bit,
    /// Zero times infinity.
    is_invalid: Bit,
}

impl Factor {
    pub fn bits(self) -> u32 {
        match self {
            Factor::F16 | Factor::Bf16 => 16,
            Factor::Fp8 | Factor::Bf8 => 8,
        }
    }

    pub fn fraction_bits(self) -> u32 {
        match self {
            Factor::F16 => 10,
            Factor::Bf16 => 7,
            Factor::Fp8 => 3,
            Factor::Bf8 => 2,
        }
    }
}

impl DotProduct {
    /// A 16-bit accumulator is in the low half of `sum`, and of the result.
    pub fn apply(self, b: &Builder, mode: Value, [x, y]: [&[Value]; 2], sum: Value) -> Value {
        let saturates =
            if self.accumulator == Accumulator::F16 { b.and(mode, F16_SATURATES) } else { Value::ZERO };
        b.call(self, &[saturates], &[x, y, &[sum]].concat(), |b, saturates, arguments| {
            let [x, y] =
                [0, self.words].map(|first| arguments[first..][..self.words].chunks(self.words_per_step));
            let f = Floats::new(b, saturates[0]).with_denormals(Format::F16, 3);
            let f = f.with_denormals(Format::F32, if self.generation == Generation::Rdna3 { 0 } else { 3 });
            vec![x.zip(y).fold(arguments[2 * self.words], |sum, (x, y)| self.step(f, x, y, sum))]
        })[0]
    }

    fn step(self, f: Floats, x: &[Value], y: &[Value], sum: Value) -> Value {
        let b = f.b;
        let offsets = || (0..32).step_by(self.factors[0].bits() as usize);
        let pairs = x.iter().zip(y).flat_map(|(&x, &y)| offsets().map(move |offset| ([x, y], offset)));
        let products: Vec<Addend> = pairs.map(|(words, offset)| self.product(b, words, offset)).collect();
        let sum = self.widened(b, sum);
        let old = self.accumulated(f, sum);
        let grid = products.iter().fold(old.grid, |grid, product| b.smax(grid, product.grid));
        let (total, flips) = match self.generation {
            Generation::Rdna3 => (in_ones_complement(b, &products, old, grid), old.negative),
            _ => (self.rounded_down(b, &products, old, grid), Bit::FALSE),
        };
        let finite = self.rounded(f, b.differ(b.is_negative(total), flips), b.abs(total), grid);
        let invalid = if self.factors[0].bits() == 8 { FACTOR_NAN } else { INVALID };
        let (is_special, special) = special_result(b, &products, old, sum, invalid);
        b.select(is_special, self.narrowed(b, special), finite)
    }

    /// RDNA4's sum.
    fn rounded_down(self, b: &Builder, products: &[Addend], old: Addend, grid: Value) -> Value {
        let signed = |term: &Addend| b.select(term.negative, b.neg(term.magnitude), term.magnitude);
        let word_sum = |terms: &[Addend]| {
            let own = terms[1..].iter().fold(terms[0].grid, |own, term| b.smax(own, term.grid));
            let units = terms.iter().map(|term| b.sar(signed(term), distance(b, term.grid, own)));
            b.sar(units.fold(Value::ZERO, |sum, units| b.add(sum, units)), distance(b, own, grid))
        };
        // An accumulator that lies wholly below a coarse grid counts for nothing, even if it is negative.
        let shift = distance(b, old.grid, grid);
        let is_lost = b.both(b.eq(b.shr(old.magnitude, shift), 0), b.sgt(grid, self.least_exponent()));
        let first = b.select(is_lost, 0, b.sar(signed(&old), shift));
        products
            .chunks(32 / self.factors[0].bits() as usize)
            .fold(first, |total, terms| b.add(total, word_sum(terms)))
    }

    /// The accumulator is never aligned as if it had a lower one.
    fn least_exponent(self) -> u32 {
        match (self.accumulator, self.generation) {
            (Accumulator::F16, _) => -14_i32 as u32,
            (_, Generation::Rdna3) => NO_EXPONENT,
            _ => -126_i32 as u32,
        }
    }

    fn product(self, b: &Builder, words: [Value; 2], offset: u32) -> Addend {
        let [x, y] = [0, 1].map(|index| self.factor(b, self.factors[index], words[index], offset));
        let spare_bits = PRODUCT_BITS - self.factors[0].fraction_bits() - self.factors[1].fraction_bits();
        let magnitude = b.shl(b.mul(x.magnitude, y.magnitude), spare_bits);
        let (is_zero, is_infinite) = (b.eq(magnitude, 0), b.either(x.is_infinite, y.is_infinite));
        Addend {
            negative: b.differ(x.negative, y.negative),
            magnitude,
            grid: b.select(is_zero, NO_EXPONENT, b.sub(b.add(x.grid, y.grid), spare_bits)),
            is_infinite,
            is_nan: b.either(x.is_nan, y.is_nan),
            is_invalid: b.both(is_infinite, is_zero),
        }
    }

    fn factor(self, b: &Builder, factor: Factor, word: Value, offset: u32) -> Addend {
        let (bits, fraction_bits) = (factor.bits(), factor.fraction_bits());
        let unsigned = b.field(word, offset, bits - 1);
        let (field, fraction) = (b.shr(unsigned, fraction_bits), b.field(unsigned, 0, fraction_bits));
        let top_field: u32 = (1 << (bits - 1 - fraction_bits)) - 1;
        let denormal = if (factor, self.generation) == (Factor::Bf16, Generation::Rdna3) {
            Value::ZERO
        } else {
            fraction
        };
        Addend {
            negative: b.bit(word, offset + bits - 1),
            magnitude: b.select(b.eq(field, 0), denormal, b.or(fraction, 1 << fraction_bits)),
            grid: b.sub(b.umax(field, 1), top_field / 2 + fraction_bits),
            is_infinite: b.both((factor != Factor::Fp8).into(), b.eq(unsigned, top_field << fraction_bits)),
            is_nan: b.ugt(unsigned, if factor == Factor::Fp8 { 0x7e } else { top_field << fraction_bits }),
            is_invalid: Bit::FALSE,
        }
    }

    /// The accumulator as the bits of an f32.
    fn widened(self, b: &Builder, sum: Value) -> Value {
        let keeping = Floats::new(b, 0).with_denormals(Format::F16, 3);
        match self.accumulator {
            Accumulator::F32 => sum,
            Accumulator::F16 => {
                keeping.convert(Format::F32, Float::from_top(Format::F16, b.field(sum, 0, 16))).top
            }
            Accumulator::Bf16 => b.shl(sum, 16),
        }
    }

    /// An infinity or a NaN in the accumulator's format.
    fn narrowed(self, b: &Builder, special: Value) -> Value {
        match self.accumulator {
            Accumulator::F32 => special,
            Accumulator::F16 => b.blend(0x8000, b.shr(special, 16), b.field(special, 13, 15)),
            Accumulator::Bf16 => b.shr(special, 16),
        }
    }

    fn accumulated(self, f: Floats, sum: Value) -> Addend {
        let (b, float) = (f.b, Float::from_top(Format::F32, sum));
        let (field, fraction) = (f.exponent_field(float), b.field(sum, 0, 23));
        let denormal = if self.generation == Generation::Rdna3 { Value::ZERO } else { fraction };
        let magnitude =
            b.shl(b.select(b.eq(field, 0), denormal, b.or(fraction, 1 << 23)), ACCUMULATOR_BITS - 23);
        let exponent = b.select(b.eq(magnitude, 0), NO_EXPONENT, b.sub(b.umax(field, 1), 127));
        let aligned = b.smax(exponent, self.least_exponent());
        Addend {
            negative: f.sign_bit(float),
            magnitude: b.shr(magnitude, distance(b, exponent, aligned)),
            grid: b.sub(aligned, ACCUMULATOR_BITS),
            is_infinite: f.is_infinite(float),
            is_nan: f.is_nan(float),
            is_invalid: Bit::FALSE,
        }
    }

    /// A bf16 is the top half of the f32. A zero is positive.
    fn rounded(self, f: Floats, negative: Bit, magnitude: Value, grid: Value) -> Value {
        let format = if self.accumulator == Accumulator::F16 { Format::F16 } else { Format::F32 };
        let float = f.convert_scaled(format, negative, magnitude.into(), grid);
        let bits = f.b.select(f.is_zero(float), 0, float.top);
        if self.accumulator == Accumulator::Bf16 { f.b.shr(bits, 16) } else { bits }
    }
}

/// How far to shift from one grid to a coarser one.
fn distance(b: &Builder, from: Value, to: Value) -> Value {
    b.umin(b.sub(to, from), 31)
}

/// RDNA3's sum, which is positive where it has the accumulator's sign.
fn in_ones_complement(b: &Builder, products: &[Addend], old: Addend, grid: Value) -> Value {
    let units = |term: &Addend| {
        b.xor(
            b.shr(term.magnitude, distance(b, term.grid, grid)),
            b.neg(b.differ(term.negative, old.negative)),
        )
    };
    let all_zero = b.all(products.iter().chain([&old]).map(|term| b.eq(term.magnitude, 0)));
    b.select(all_zero, 0, products.iter().fold(units(&old), |total, product| b.add(total, units(product))))
}

/// Whether some term is not finite, and then the result as an f32. The products come before the accumulator.
fn special_result(
    b: &Builder,
    products: &[Addend],
    old: Addend,
    old_bits: Value,
    invalid: u32,
) -> (Bit, Value) {
    let infinite = |terms: &[Addend], negative: bool| {
        b.any(terms.iter().map(|term| b.both(term.is_infinite, b.differ(term.negative, (!negative).into()))))
    };
    let [up, down] = [false, true].map(|negative| infinite(products, negative));
    let is_invalid = b.any(products.iter().map(|term| term.is_invalid).chain([b.both(up, down)]));
    let [up, down] =
        [(up, false), (down, true)].map(|(own, negative)| b.either(own, infinite(&[old], negative)));
    let cases: [(Bit, Value); 6] = [
        (b.any(products.iter().map(|term| term.is_nan)), FACTOR_NAN.into()),
        (is_invalid, invalid.into()),
        (old.is_nan, b.or(old_bits, 1 << 22)),
        (b.both(up, down), invalid.into()),
        (up, f32::INFINITY.to_bits().into()),
        (down, f32::NEG_INFINITY.to_bits().into()),
    ];
    let result = cases.iter().rfold(Value::ZERO, |rest, &(holds, bits)| b.select(holds, bits, rest));
    (b.any(cases.map(|(holds, _)| holds)), result)
}
