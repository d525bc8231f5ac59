//! The functions that hardware only approximates, with the hardware's bits.
//!
//! Each cuts its range into pieces, and evaluates a cubic for the piece in fixed point. The result is up to
//! an ulp from the true value, and which way depends on where each product is cut short. So the shifts and
//! roundings here are not free to change: they follow AMD's models of gfx1100 and gfx1201, as
//! `docs/rdna2-floats.md` tells. MODE's rounding has no effect. "Q28" is fixed point with 28 fraction bits.

mod coefficients;
mod powers;
mod roots;
mod sine;

use super::{Float, Floats, Format, Rounding};
use crate::ir::{Bit, Builder, Value, Wide};

/// The magnitudes of one piece's terms.
#[derive(Clone, Copy)]
struct Cubic {
    constant: Value,
    linear: Value,
    quadratic: Value,
    cubic: Value,
}

impl Cubic {
    /// A look-up costs a select for every row, so the last two terms share one where they fit a word.
    fn of_piece(b: &Builder, table: &[[u32; 4]], piece: Value) -> Cubic {
        let column =
            |term: &dyn Fn(&[u32; 4]) -> u32| b.lookup(&table.iter().map(term).collect::<Vec<_>>(), piece);
        let width =
            |term: usize| table.iter().map(|row| u32::BITS - row[term].leading_zeros()).max().unwrap_or(0);
        let [quadratic, cubic] = if width(2) + width(3) <= u32::BITS {
            let low_bits = width(2);
            let both = column(&|row| row[2] | row[3] << low_bits);
            [b.field(both, 0, low_bits), b.shr(both, low_bits)]
        } else {
            [column(&|row| row[2]), column(&|row| row[3])]
        };
        Cubic { constant: column(&|row| row[0]), linear: column(&|row| row[1]), quadratic, cubic }
    }
}

/// `x / 2^count`, to nearest-even. It must fit a word.
fn shift_to_nearest(b: &Builder, x: Wide, count: u32) -> Value {
    let bias = b.add(b.bit(x.lo, count), (1 << (count - 1)) - 1);
    b.funnel(b.add64(x, bias), count)
}

/// Whether `x` is at least `2^bit`, for a bit of the high word.
fn reaches(b: &Builder, x: Wide, bit: u32) -> Bit {
    b.uge(x.hi, 1 << (bit - 32))
}

/// What the hardware's multiplier gives: `x * y / 2^23`, rounded to at most 24 significant bits.
fn short_product(b: &Builder, x: Value, y: Value) -> Value {
    let product = b.umul_wide(x, y);
    let coarse = b.shl(shift_to_nearest(b, product, 24), 1);
    b.select(reaches(b, product, 47), coarse, shift_to_nearest(b, product, 23))
}

/// `x * y / 2^count`, cut short. It must fit a word.
fn cut_product(b: &Builder, x: Value, y: Value, count: impl Into<Value>) -> Value {
    b.funnel(b.umul_wide(x, y), count)
}

/// How far a small number is scaled up to keep its precision: by whole groups of four bits, as long as it
/// stays within `bits`.
fn headroom(b: &Builder, x: Value, bits: u32) -> Value {
    b.and(b.smax(b.sub(b.clz(x), 32 - bits), 0), !3)
}

impl Floats<'_> {
    fn approximate(self, name: &'static str, x: Float, body: impl FnOnce(Floats, Float) -> Float) -> Float {
        let nearest = self.with_rounding(Rounding::NEAREST_EVEN);
        nearest.shared(name, x.format, [x], 0, |f, [x], _| f.nan_or(&[x], body(f, f.source(x))))
    }

    /// The magnitude of a result at a pole, such as 1/0. MODE may hold an f16 to its largest finite value.
    fn pole(self, format: Format) -> Float {
        self.overflow(format, Bit::FALSE)
    }

    /// `±magnitude * 2^scale`. An f32 is rounded as given, and an f16 always to the nearest.
    fn finish(
        self,
        format: Format,
        negative: Bit,
        magnitude: &[Value],
        scale: Value,
        rounding: Rounding,
    ) -> Float {
        let rounding = if format == Format::F16 { Rounding::NEAREST_EVEN } else { rounding };
        self.with_rounding(rounding).round(self.real(negative, magnitude, scale), format)
    }
}
