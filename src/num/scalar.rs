//! The scalar types. An integer is held as its value and a float as its bits.

use std::fmt;

use super::Float;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ScalarType {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    F8e4m3,
    F8e5m2,
}

use ScalarType::*;

impl ScalarType {
    pub const ALL: [ScalarType; 14] =
        [U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64, F8e4m3, F8e5m2];

    pub fn name(self) -> &'static str {
        [
            "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "f8e4m3",
            "f8e5m2",
        ][self as usize]
    }

    pub fn from_name(name: &str) -> Option<ScalarType> {
        Self::ALL.into_iter().find(|ty| ty.name() == name)
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            U8 | I8 | F8e4m3 | F8e5m2 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    #[inline]
    pub fn float(self) -> Option<Float> {
        match self {
            F8e4m3 => Some(Float::E4m3),
            F8e5m2 => Some(Float::E5m2),
            F16 => Some(Float::F16),
            Bf16 => Some(Float::Bf16),
            F32 => Some(Float::F32),
            F64 => Some(Float::F64),
            _ => None,
        }
    }

    pub fn is_float(self) -> bool {
        self.float().is_some()
    }

    #[inline]
    pub fn is_signed_integer(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// The type that stands for it in a NumPy file: its bits, if NumPy lacks it.
    pub fn in_numpy(self) -> ScalarType {
        if matches!(self, Bf16 | F8e4m3 | F8e5m2) { self.unsigned() } else { self }
    }

    /// The unsigned integer of the same width.
    pub fn unsigned(self) -> ScalarType {
        Self::unsigned_of(self.bytes() as u64)
    }

    pub fn unsigned_of(bytes: u64) -> ScalarType {
        match bytes {
            1 => U8,
            2 => U16,
            4 => U32,
            _ => U64,
        }
    }

    /// The least and the greatest value of an integer type.
    #[inline]
    pub fn range(self) -> (i128, i128) {
        let half = 1i128 << (self.bits() - 1);
        if self.is_signed_integer() { (-half, half - 1) } else { (0, 2 * half - 1) }
    }

    /// The value whose bits are the low bits of `value`.
    #[inline]
    pub fn wrap(self, value: i128) -> i128 {
        let unused = 64 - self.bits();
        let top = (value as u64) << unused;
        if self.is_signed_integer() { i128::from(top as i64 >> unused) } else { i128::from(top >> unused) }
    }

    #[inline]
    pub fn to_bits(self, value: i128) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits()))
    }

    /// The value that `bytes` starts with.
    pub fn read(self, bytes: &[u8]) -> i128 {
        let mut word = [0; 8];
        word[..self.bytes()].copy_from_slice(&bytes[..self.bytes()]);
        self.wrap(u64::from_le_bytes(word).into())
    }

    /// How many representable steps lie between two values; `None` with a NaN.
    pub fn steps_between(self, a: i128, b: i128) -> Option<u64> {
        match self.float() {
            Some(float) => float.steps_between(a as u64, b as u64),
            None => Some(a.abs_diff(b) as u64),
        }
    }

    /// Text that tells the value from every other of its type.
    pub fn show(self, value: i128) -> String {
        self.float().map_or_else(|| value.to_string(), |float| float.show(value as u64))
    }

    pub fn show_hex(self, value: i128) -> String {
        format!("{:#0width$x}", self.to_bits(value), width = 2 + 2 * self.bytes())
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
