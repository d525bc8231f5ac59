//! The host's own floats, as a fast way to what the exact routines give.
//!
//! IEEE 754 fixes the result of rounding to nearest, so on ordinary numbers every CPU agrees with the
//! routines. It leaves open which NaN comes out, and it does not flush denormals. So a fast path looks
//! at every lane's sources and result, and declines the whole wave if one of them is out of the ordinary.
//! The caller then runs the routine. Everything here is inlined into loops that the compiler vectorises.

use std::ops::{Add, Mul, Sub};

use super::{F16_SATURATES, FloatOperation, FloatRoutine, Format, Rounding};
use crate::ir::Routine;

#[derive(Clone, Copy, Debug)]
pub struct HostFloat {
    operation: FloatOperation,
    source: Format,
    result: Format,
}

/// The operations on f32 that are worth a place in an interpreter's inner loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SingleOperation {
    Add,
    Multiply,
    Fma,
}

impl Routine {
    /// Whether it computes on floats, so that any bit of a source can decide any bit of the result.
    pub fn is_float(&self) -> bool {
        self.key::<FloatRoutine>().is_some()
    }

    pub fn host_float(&self) -> Option<HostFloat> {
        let FloatRoutine { operation, result, ref sources } = *self.key()?;
        let source = sources.first().copied().unwrap_or(result);
        (!matches!(operation, FloatOperation::Named(_))).then_some(HostFloat { operation, source, result })
    }
}

impl SingleOperation {
    /// An operation of two sources ignores the third. `flushes` is from [`HostFloat::as_single`].
    #[inline(always)]
    pub fn apply<const N: usize>(self, flushes: bool, [x, y, z]: [&[u32; N]; 3]) -> Option<[u32; N]> {
        let rows = Rows::<N>(&[x, y, z]);
        let [words, _] = match self {
            SingleOperation::Add => rows.map::<Single, Single, 2>(
                flushes,
                #[inline(always)]
                |[x, y], _| x + y,
            ),
            SingleOperation::Multiply => rows.map::<Single, Single, 2>(
                flushes,
                #[inline(always)]
                |[x, y], _| x * y,
            ),
            SingleOperation::Fma => rows.map::<Single, Single, 3>(
                flushes,
                #[inline(always)]
                |sources, _| Single::fma(sources),
            ),
        }?;
        Some(words)
    }
}

impl HostFloat {
    /// Whether MODE flushes denormals for this operation; or nothing if the host cannot round as it says.
    fn flushes(self, mode: u32) -> Option<bool> {
        let field = |format: Format, offset: u32| mode >> (format.mode_offset() + offset) & 3;
        let saturates = self.result == Format::F16 && mode >> F16_SATURATES & 1 != 0;
        (field(self.result, 0) == 0 && !saturates).then(|| field(self.source, 4) & field(self.result, 4) != 3)
    }

    pub fn as_single(self, mode: u32) -> Option<(SingleOperation, bool)> {
        let operation = match (self.operation, self.source, self.result) {
            (FloatOperation::Add, Format::F32, Format::F32) => SingleOperation::Add,
            (FloatOperation::Multiply, Format::F32, Format::F32) => SingleOperation::Multiply,
            (FloatOperation::Fma, Format::F32, Format::F32) => SingleOperation::Fma,
            _ => return None,
        };
        Some((operation, self.flushes(mode)?))
    }

    /// The routine's results for its inputs, unless some lane needs the routine itself.
    #[inline(always)]
    pub fn apply<const N: usize>(self, inputs: &[&[u32; N]]) -> Option<[[u32; N]; 2]> {
        use {FloatOperation::*, Format::*};
        let (flushes, rows) = (self.flushes(inputs[0][0])?, Rows(&inputs[1..]));
        match (self.operation, self.source, self.result) {
            (Dot2, F16, F32) => rows.dot2(),
            (Convert, F16, F32) => rows.map::<Half, Single, 1>(
                flushes,
                #[inline(always)]
                |[x], _| x,
            ),
            (Convert, F32, F16) => rows.map::<Single, Half, 1>(
                flushes,
                #[inline(always)]
                |[x], _| x,
            ),
            (Convert, F32, F64) => rows.map::<Single, Double, 1>(
                flushes,
                #[inline(always)]
                |[x], _| x.into(),
            ),
            (Convert, F64, F32) => rows.map::<Double, Single, 1>(
                flushes,
                #[inline(always)]
                |[x], _| x as f32,
            ),
            (Fma, F32, F16) => rows.map::<Single, Half, 3>(
                flushes,
                #[inline(always)]
                |sources, _| {
                    let [x, y, z] = [f64::from(sources[0]), sources[1].into(), sources[2].into()];
                    narrow_to_odd(sum_to_odd(x * y, z))
                },
            ),
            (_, F16, F16) => rows.within::<Half>(self.operation, flushes),
            (_, F32, F32) => rows.within::<Single>(self.operation, flushes),
            (_, F64, F64) => rows.within::<Double>(self.operation, flushes),
            _ => None,
        }
    }
}

/// A routine's inputs after MODE.
#[derive(Clone, Copy)]
struct Rows<'a, const N: usize>(&'a [&'a [u32; N]]);

impl<const N: usize> Rows<'_, N> {
    /// `compute` gets a lane's sources, and the lane. It declines by giving a NaN.
    #[inline(always)]
    fn map<From: Stored, To: Stored, const COUNT: usize>(
        self,
        flushes: bool,
        compute: impl Fn([From::Host; COUNT], usize) -> To::Host,
    ) -> Option<[[u32; N]; 2]> {
        let rows = &self.0[..COUNT * From::WORDS];
        let (mut words, mut is_odd) = ([[0; N]; 2], false);
        for lane in 0..N {
            let mut sources = [From::Host::NAN; COUNT];
            for (index, source) in sources.iter_mut().enumerate() {
                *source =
                    From::unpack(rows[index * From::WORDS][lane], rows[(index + 1) * From::WORDS - 1][lane]);
            }
            let result = compute(sources, lane);
            is_odd |= result.is_nan();
            [words[0][lane], words[1][lane]] = To::pack(result);
        }
        if flushes {
            for row in rows.chunks(From::WORDS) {
                is_odd |= any_tiny::<From, N>(row[0], row[From::WORDS - 1]);
            }
            is_odd |= any_tiny::<To, N>(&words[0], &words[To::WORDS - 1]);
        }
        (!is_odd).then_some(words)
    }

    /// Of sources and a result in one format.
    #[inline(always)]
    fn within<F: Stored>(self, operation: FloatOperation, flushes: bool) -> Option<[[u32; N]; 2]> {
        let integer = self.0[self.0.len() - 1];
        macro_rules! of {
            ([$($source:ident),*], $lane:pat => $result:expr) => {
                self.map::<F, F, { <[&str]>::len(&[$(stringify!($source)),*]) }>(flushes, #[inline(always)] |[$($source),*], $lane| $result)
            };
        }
        match operation {
            FloatOperation::Add => of!([x, y], _ => x + y),
            FloatOperation::Multiply => of!([x, y], _ => x * y),
            FloatOperation::ScaledFma if *integer != [0; N] => None,
            FloatOperation::Fma | FloatOperation::ScaledFma => of!([x, y, z], _ => F::fma([x, y, z])),
            FloatOperation::Ldexp => of!([x], lane => x * F::Host::power_of_two(integer[lane] as i32)),
            FloatOperation::Min => of!([x, y], _ => if x.is_nan() || x.precedes(y) { x } else { y }),
            FloatOperation::Max => of!([x, y], _ => if x.is_nan() || y.precedes(x) { x } else { y }),
            FloatOperation::FromUnsigned => of!([], lane => F::Host::of_unsigned(integer[lane])),
            FloatOperation::FromSigned => of!([], lane => F::Host::of_signed(integer[lane] as i32)),
            FloatOperation::Whole(Rounding::NEAREST_EVEN) => of!([x], _ => x.round_ties_even()),
            FloatOperation::Whole(Rounding::UP) => of!([x], _ => x.ceil()),
            FloatOperation::Whole(Rounding::DOWN) => of!([x], _ => x.floor()),
            FloatOperation::Whole(Rounding::TOWARD_ZERO) => of!([x], _ => x.trunc()),
            _ => None,
        }
    }

    #[inline(always)]
    fn dot2(self) -> Option<[[u32; N]; 2]> {
        let [x0, y0, x1, y1, ..] = *self.0 else { return None };
        Rows(&self.0[4..]).map::<Single, Single, 1>(
            true,
            #[inline(always)]
            |[z], lane| {
                let low = f64::from(Half::unpack(x0[lane], 0) * Half::unpack(y0[lane], 0));
                let high = f64::from(Half::unpack(x1[lane], 0) * Half::unpack(y1[lane], 0));
                let sum = sum_to_odd(low + high, z.into()) as f32;
                if error_of_sum(low, high) == 0.0 { sum } else { f32::NAN }
            },
        )
    }
}

/// Whether some lane is a denormal, or the least normal, to which one may have been rounded up.
#[inline(always)]
fn any_tiny<F: Stored, const N: usize>(low: &[u32; N], top: &[u32; N]) -> bool {
    let mut any = false;
    for lane in 0..N {
        let magnitude = top[lane] & (F::FORMAT.sign() - 1);
        any |=
            (magnitude <= F::FORMAT.min_normal()) & ((magnitude != 0) | (F::WORDS == 2) & (low[lane] != 0));
    }
    any
}

/// What the rounded `x + y` lacks, exactly (Knuth's two-sum).
#[inline(always)]
fn error_of_sum<H: Host>(x: H, y: H) -> H {
    let of_y = (x + y) - x;
    (x - ((x + y) - of_y)) + (y - of_y)
}

/// Rounding twice can differ from rounding once: a sum just above a tie becomes the tie, and then goes
/// to even. So an inexact sum takes the neighbour whose last bit is odd, which is never a tie of a
/// format that is two or more bits narrower.
#[inline(always)]
fn sum_to_odd<H: Host>(x: H, y: H) -> H {
    (x + y).made_odd(error_of_sum(x, y))
}

#[inline(always)]
fn narrow_to_odd(x: f64) -> f32 {
    // Only the sign of the error counts. Where it underflows, the result is zero as an f16 anyway.
    (x as f32).made_odd((x - f64::from(x as f32)) as f32)
}

/// `f32` or `f64`.
trait Host: Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    const NAN: Self;
    fn is_nan(self) -> bool;
    /// Less, where -0 is less than +0.
    fn precedes(self, other: Self) -> bool;
    /// If it is even and the true value is `error` away, its neighbour on that side.
    fn made_odd(self, error: Self) -> Self;
    /// A NaN for an exponent that is not small.
    fn power_of_two(exponent: i32) -> Self;
    fn of_unsigned(integer: u32) -> Self;
    fn of_signed(integer: i32) -> Self;
    fn round_ties_even(self) -> Self;
    fn ceil(self) -> Self;
    fn floor(self) -> Self;
    fn trunc(self) -> Self;
}

macro_rules! host {
    ($float:ident, $bits:ident, $($same:ident)*) => {
        impl Host for $float {
            const NAN: $float = $float::NAN;

            #[inline(always)]
            fn is_nan(self) -> bool {
                $float::is_nan(self)
            }

            #[inline(always)]
            fn precedes(self, other: $float) -> bool {
                (self < other) | (self == other) & self.is_sign_negative()
            }

            #[inline(always)]
            fn made_odd(self, error: $float) -> $float {
                let is_toward_zero = error.is_sign_negative() != self.is_sign_negative();
                let odd = self.to_bits().wrapping_sub(is_toward_zero.into()) | 1;
                if (error.abs() > 0.0) & self.is_finite() { $float::from_bits(odd) } else { self }
            }

            #[inline(always)]
            fn power_of_two(exponent: i32) -> $float {
                let field = exponent.wrapping_add($float::MAX_EXP - 1) as $bits;
                let power = $float::from_bits(field << ($float::MANTISSA_DIGITS - 1));
                if exponent.unsigned_abs() <= 100 { power } else { $float::NAN }
            }

            #[inline(always)]
            fn of_unsigned(integer: u32) -> $float {
                integer as $float
            }

            #[inline(always)]
            fn of_signed(integer: i32) -> $float {
                integer as $float
            }

            $(#[inline(always)]
            fn $same(self) -> $float {
                $float::$same(self)
            })*
        }
    };
}

host!(f32, u32, round_ties_even ceil floor trunc);
host!(f64, u64, round_ties_even ceil floor trunc);

/// A format as registers hold it, and the host's type that computes for it.
trait Stored {
    type Host: Host;
    const FORMAT: Format;
    const WORDS: usize = 1;
    fn unpack(low: u32, top: u32) -> Self::Host;
    fn pack(number: Self::Host) -> [u32; 2];
    fn fma(sources: [Self::Host; 3]) -> Self::Host;
}

/// An f32 holds any product of two exactly, and is wide enough to round any sum twice.
struct Half;
struct Single;
struct Double;

impl Stored for Half {
    type Host = f32;
    const FORMAT: Format = Format::F16;

    #[inline(always)]
    fn unpack(bits: u32, _: u32) -> f32 {
        let (magnitude, rebias) = (bits & 0x7fff, (127 - 15) << 23);
        let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * rebias } else { rebias };
        let denormal = (magnitude as i32 as f32 / (1 << 24) as f32).to_bits();
        f32::from_bits(if magnitude < 0x400 { denormal } else { normal } | (bits & 0x8000) << 16)
    }

    /// Adding a number whose last bit is worth the f16's last bit makes the host round to that.
    #[inline(always)]
    fn pack(number: f32) -> [u32; 2] {
        let (least_field, overflowed) = (127 - 14, 65536f32.to_bits());
        let magnitude = number.abs().to_bits().min(overflowed);
        let field = (magnitude >> 23).max(least_field);
        let addend = (field + 13) << 23;
        let steps = (f32::from_bits(magnitude) + f32::from_bits(addend)).to_bits() - addend;
        [(((field - least_field) << 10) + steps) | number.to_bits() >> 16 & 0x8000, 0]
    }

    #[inline(always)]
    fn fma([x, y, z]: [f32; 3]) -> f32 {
        sum_to_odd(x * y, z)
    }
}

impl Stored for Single {
    type Host = f32;
    const FORMAT: Format = Format::F32;

    #[inline(always)]
    fn unpack(bits: u32, _: u32) -> f32 {
        f32::from_bits(bits)
    }

    #[inline(always)]
    fn pack(number: f32) -> [u32; 2] {
        [number.to_bits(), 0]
    }

    #[inline(always)]
    fn fma([x, y, z]: [f32; 3]) -> f32 {
        x.mul_add(y, z)
    }
}

impl Stored for Double {
    type Host = f64;
    const FORMAT: Format = Format::F64;
    const WORDS: usize = 2;

    #[inline(always)]
    fn unpack(low: u32, top: u32) -> f64 {
        f64::from_bits(u64::from(top) << 32 | u64::from(low))
    }

    #[inline(always)]
    fn pack(number: f64) -> [u32; 2] {
        [number.to_bits() as u32, (number.to_bits() >> 32) as u32]
    }

    #[inline(always)]
    fn fma([x, y, z]: [f64; 3]) -> f64 {
        x.mul_add(y, z)
    }
}
