//! RDNA2's f16, f32 and f64 arithmetic, built from 32-bit integer operations alone.
//!
//! No device's own floats are used, so every result has the same bits everywhere. Nothing branches:
//! each special case is a select, and those that a constant MODE rules out fold away. A finite
//! result is computed exactly, as a `Real`, and rounded once. `docs/rdna2-floats.md` has the rules.

mod approximate;
mod arithmetic;
mod convert;
mod format;
mod host;
mod long;
mod order;
mod real;
#[cfg(test)]
mod tests;

pub use format::{Float, Format};
pub use host::{HostFloat, SingleOperation};

use super::{Bit, Builder, Value};

/// Float operations under one value of the MODE register.
#[derive(Clone, Copy)]
pub struct Floats<'a> {
    pub b: &'a Builder,
    mode: Value,
}

/// A way to round: one of the four in MODE, or `HALF_UP`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding(Value);

impl Rounding {
    pub const NEAREST_EVEN: Rounding = Rounding(Value::Constant(0));
    pub const UP: Rounding = Rounding(Value::Constant(1));
    pub const DOWN: Rounding = Rounding(Value::Constant(2));
    pub const TOWARD_ZERO: Rounding = Rounding(Value::Constant(3));
    /// To the nearest, with ties toward positive infinity.
    pub const HALF_UP: Rounding = Rounding(Value::Constant(4));
}

/// What a shared routine computes. `host` knows a faster way to each, except those that have only a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOperation {
    Add,
    Multiply,
    Fma,
    ScaledFma,
    Dot2,
    Ldexp,
    Min,
    Max,
    Convert,
    FromUnsigned,
    FromSigned,
    Whole(Rounding),
    Named(&'static str),
}

impl From<&'static str> for FloatOperation {
    fn from(name: &'static str) -> FloatOperation {
        FloatOperation::Named(name)
    }
}

/// The key of such a routine. Its inputs are MODE, the words of its sources, and one integer.
#[derive(PartialEq)]
struct FloatRoutine {
    operation: FloatOperation,
    result: Format,
    sources: Vec<Format>,
}

impl std::fmt::Debug for FloatRoutine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.operation {
            FloatOperation::Named(name) => f.write_str(name)?,
            operation => write!(f, "{operation:?}")?,
        }
        write!(f, " {:?} to {:?}", self.sources, self.result)
    }
}

const DX10_CLAMP: u32 = 8;
const IEEE: u32 = 9;
const F16_SATURATES: u32 = 23;

impl<'a> Floats<'a> {
    pub fn new(b: &'a Builder, mode: impl Into<Value>) -> Floats<'a> {
        Floats { b, mode: mode.into() }
    }

    /// The same, with one of MODE's four ways to round for every format.
    pub fn with_rounding(self, rounding: Rounding) -> Floats<'a> {
        Floats { mode: self.b.insert(self.mode, self.b.mul(rounding.0, 0b0101), 0, 4), ..self }
    }

    /// The same, with other denormal bits for `format`: bit 0 keeps sources, and bit 1 results.
    pub fn with_denormals(self, format: Format, kept: u32) -> Floats<'a> {
        Floats { mode: self.b.insert(self.mode, kept, 4 + format.mode_offset(), 2), ..self }
    }

    /// The same, but reading `format`'s denormal sources whatever MODE says.
    pub fn with_denormal_sources(self, format: Format) -> Floats<'a> {
        Floats { mode: self.b.insert(self.mode, 1, 4 + format.mode_offset(), 1), ..self }
    }

    pub fn rounding(self, format: Format) -> Rounding {
        Rounding(self.b.field(self.mode, format.mode_offset(), 2))
    }

    pub fn keeps_denormal_results(self, format: Format) -> Bit {
        self.b.bit(self.mode, 5 + format.mode_offset())
    }

    pub fn is_ieee(self) -> Bit {
        self.b.bit(self.mode, IEEE)
    }

    fn keeps_denormal_sources(self, format: Format) -> Bit {
        self.b.bit(self.mode, 4 + format.mode_offset())
    }

    fn clamps_nan_to_zero(self) -> Bit {
        self.b.bit(self.mode, DX10_CLAMP)
    }

    /// Whether an overflow gives the largest finite value however it is rounded.
    fn saturates(self, format: Format) -> Bit {
        self.b.both((format == Format::F16).into(), self.b.bit(self.mode, F16_SATURATES))
    }

    /// Runs `body` as a routine that every use with this operation, these formats and this MODE shares.
    /// `integer` is one more argument, for the operations that have one.
    pub fn shared<const N: usize>(
        self,
        operation: impl Into<FloatOperation>,
        result: Format,
        sources: [Float; N],
        integer: impl Into<Value>,
        body: impl FnOnce(Floats, [Float; N], Value) -> Float,
    ) -> Float {
        let formats = sources.map(|source| source.format);
        let mut arguments: Vec<Value> = sources.iter().flat_map(|source| source.words()).collect();
        arguments.push(integer.into());
        let key = FloatRoutine { operation: operation.into(), result, sources: formats.to_vec() };
        let words = self.b.call(key, &[self.mode], &arguments, |b, mode, mut rest| {
            let sources = formats.map(|format| {
                let words;
                (words, rest) = rest.split_at(format.words());
                Float::from_words(b, format, words)
            });
            body(Floats::new(b, mode[0]), sources, rest[0]).words()
        });
        Float::from_words(self.b, result, &words)
    }
}
