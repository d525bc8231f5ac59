//! Blends the texels of a sample, one component at a time.
//!
//! The sum is a 64-bit integer with the exponent of its largest texel, and is rounded once at the end. So a blend
//! whose true value is an f32 gives exactly that, in whatever order the texels come.

use crate::amd::launch::Mode;
use crate::ir::float::{Float, Floats, Format};
use crate::ir::{Bit, Builder, Value, Wide};

/// The two words of the sum, and its biased exponent. It starts at zeros.
pub type Blend = [Value; 3];

/// In place of the exponent: the first word is the result as it stands. So it is for a lone texel, which may be
/// an integer, for the least or greatest of several, and for what is not finite.
const AS_IT_STANDS: u32 = 256;

/// A significand times a weight has 56 bits, which leaves these below it.
const SPARE_BITS: u32 = 6;

const QUIET_NAN: u32 = 0x7fc0_0000;

/// `weight` is in units of 2^-32, and 0 for all of it. `reduction` is the sampler's.
pub fn add(b: &Builder, [lo, hi, exponent]: Blend, texel: Value, weight: Value, reduction: Value) -> Blend {
    let field = b.field(texel, 23, 8);
    let (own, significand) = (b.umax(field, 1), b.insert(b.shl(b.ne(field, 0), 23), texel, 0, 23));
    let term = b.umul_wide(b.shl(significand, SPARE_BITS), weight);
    let term = b.select64(b.is_negative(texel), b.sub64(0, term), term);
    let largest = b.umax(exponent, own);
    let aligned = |x: Wide, exponent: Value| b.sar64(x, b.umin(b.sub(largest, exponent), 63));
    let sum = b.add64(aligned(Wide::new(lo, hi), exponent), aligned(term, own));

    let (stood, is_special, reduces) = (b.eq(exponent, AS_IT_STANDS), b.eq(field, 255), b.ne(reduction, 0));
    let order = |x: Value| b.xor(x, b.shr(b.sar(x, 31), 1));
    let wins = b.differ(b.slt(order(texel), order(lo)), b.bit(reduction, 1));
    let clashes = b.both(is_special, b.ne(texel, lo));
    let together = b.select(reduces, b.select(wins, texel, lo), b.select(clashes, QUIET_NAN, lo));
    let stands = b.any([stood, is_special, reduces, b.eq(weight, 0)]);
    [
        b.select(stands, b.select(stood, together, texel), sum.lo),
        sum.hi,
        b.select(stands, AS_IT_STANDS, largest),
    ]
}

pub fn result(b: &Builder, blend: Blend) -> Value {
    let [value] = b.routine("blended texels", [], blend, |b, [], [lo, hi, exponent]| {
        let (sum, is_negative) = (Wide::new(lo, hi), b.is_negative(hi));
        let magnitude = b.select64(is_negative, b.sub64(0, sum), sum);
        let scale = b.sub(exponent, 127 + 23 + 32 + SPARE_BITS);
        let rounded =
            Floats::new(b, Mode::default().bits()).convert_scaled(Format::F32, is_negative, magnitude, scale);
        [b.select(b.eq(exponent, AS_IT_STANDS), lo, rounded.top)]
    });
    value
}

/// 1.0 if the reference stands to the texel as the sampler's `comparison` asks, and else 0.
pub fn compared(b: &Builder, reference: Value, texel: Value, comparison: Value, is_unit: Bit) -> Value {
    let (f, one) = (Floats::new(b, Mode::default().bits()), Float::one(Format::F32).top);
    let reference = b.select(is_unit, b.smax(b.smin(reference, one), 0), reference);
    let relation = f.compare(Float::from_top(Format::F32, reference), Float::from_top(Format::F32, texel));
    let passing = b.or(b.or(relation.less, b.shl(relation.equal, 1)), b.shl(relation.greater, 2));
    // A NaN is only "not equal", and passes "always".
    let holds =
        b.select_bit(relation.unordered, b.eq(b.and(comparison, 5), 5), b.ne(b.and(comparison, passing), 0));
    b.select(holds, one, 0)
}
