//! Conversions to and from the 8-bit floats of the Open Compute Project: `fp8` is E4M3 and `bf8` is E5M2.
//!
//! They keep denormals and round to nearest, whatever MODE says.

use super::compute::{compute, words};
use super::dot::{F16_SATURATES, Factor};
use crate::amd::isa::{Facts, Operation, Precision, Traits, op, sig};
use crate::amd::lower::alu::Alu;
use crate::ir::float::{Float, Floats, Format};
use crate::ir::{Value, Wide};

pub fn rows() -> Vec<Operation> {
    let (plain, assumed) =
        (Traits::NO_CLAMP | Traits::NO_OMOD, Facts { precision: Precision::Assumed, ..Facts::VECTOR });
    let of_format = |(name, format): (&str, Factor)| {
        let one = words(move |b, [x]| widen(b, format, b.shr(x, 8 * u32::from(b.instruction.selector))));
        let two = words(move |b, [x]| Wide::new(widen(b, format, x), widen(b, format, b.shr(x, 8))));
        let pack = compute(move |b, [x, y]| {
            b.insert(narrow(b, format, x.word(), None), narrow(b, format, y.word(), None), 8, 8)
        });
        let stochastic = compute(move |b, [x, random, old]| {
            b.insert(
                old.word(),
                narrow(b, format, x.word(), Some(random.word())),
                8 * u32::from(b.instruction.selector),
                8,
            )
        });
        [
            op(format!("v_cvt_f32_{name}"), Facts::VECTOR, sig!(F32 <- U32), one).with(Traits::BYTE_SOURCE),
            op(format!("v_cvt_pk_f32_{name}"), assumed, sig!(U64 <- Exponent), two),
            op(format!("v_cvt_pk_{name}_f32"), assumed, sig!(U16 <- F32, F32), pack),
            op(format!("v_cvt_sr_{name}_f32"), assumed, sig!(U32 <- F32, U32, U32@Dest), stochastic)
                .with(Traits::BYTE_RESULT),
        ]
    };
    [("fp8", Factor::Fp8), ("bf8", Factor::Bf8)]
        .into_iter()
        .flat_map(of_format)
        .map(|row| row.with(plain))
        .collect()
}

/// The low byte as an f32. A bf8 is the top of an f16, and an fp8 is 256 times the f16 that has its bits.
fn widen(b: &Alu, format: Factor, byte: Value) -> Value {
    let f = Floats::new(b, b.mode).with_denormals(Format::F16, 3);
    let (sign, unsigned) = (b.shl(b.field(byte, 7, 1), 15), b.field(byte, 0, 7));
    let half = |bits| f.convert(Format::F32, Float::from_top(Format::F16, b.or(sign, bits)));
    match format {
        Factor::Fp8 => f.ldexp(half(b.select(b.eq(unsigned, 0x7f), 0x7e00, b.shl(unsigned, 7))), 8).top,
        _ => half(b.shl(unsigned, 8)).top,
    }
}

/// With `random`, its top bits are added below the last place, and the sum is cut off there.
///
/// What is too large becomes an infinity, which in fp8 is a NaN; or the largest finite value, if MODE has
/// f16 overflow saturate.
fn narrow(b: &Alu, format: Factor, x: Value, random: Option<Value>) -> Value {
    let (largest, nan, bias) = if format == Factor::Fp8 { (0x7e, 0x7f, 7) } else { (0x7b, 0x7e, 15) };
    let (field, dropped) = (b.field(x, 23, 8), 23 - format.fraction_bits());
    let significand = b.or(b.field(x, 0, 23), 1 << 23);
    let least_normal: u32 = 128 - bias;
    let deficit = b.umin(b.sub(least_normal, b.umin(field, least_normal)), 31);
    let rounded = match random {
        Some(random) => b.shr(b.add(b.shr(significand, deficit), b.shr(random, 32 - dropped)), dropped),
        None => {
            let cut = b.umin(b.add(deficit, dropped), 31);
            let below_half = b.sub(b.shl(1, b.sub(cut, 1)), 1);
            b.shr(b.add(b.add(significand, below_half), b.bit(significand, cut)), cut)
        }
    };
    // The leading one, and any carry out of the significand, add themselves to the exponent.
    let bits =
        b.add(b.shl(b.sub(b.umax(field, least_normal), least_normal), format.fraction_bits()), rounded);
    let limit = b.select(b.ne(b.and(b.mode, F16_SATURATES), 0), largest, largest + 1);
    let is_nan = b.floats.is_nan(Float::from_top(Format::F32, x));
    b.or(b.select(is_nan, nan, b.umin(bits, limit)), b.shl(b.shr(x, 31), 7))
}
