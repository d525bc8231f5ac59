//! A module's types, with as much of each as a case must agree with.

use std::fmt;

use super::needs::CooperativeMatrix;
use crate::exec::{Format, Numeric};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    /// One of IEEE 754.
    Float {
        bits: u32,
    },
    Bfloat16,
    Float8 {
        exponent_bits: u32,
    },
}

impl Scalar {
    /// A `bool` takes four bytes, as it does in a specialization.
    pub fn bytes(self) -> usize {
        match self {
            Scalar::Bool => 4,
            Scalar::Bfloat16 => 2,
            Scalar::Float8 { .. } => 1,
            Scalar::Int { bits, .. } | Scalar::Float { bits } => bits as usize / 8,
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool => f.write_str("bool"),
            Scalar::Int { bits, signed } => write!(f, "{}{bits}", if signed { 'i' } else { 'u' }),
            Scalar::Float { bits } => write!(f, "f{bits}"),
            Scalar::Bfloat16 => f.write_str("bf16"),
            Scalar::Float8 { exponent_bits } => write!(f, "e{exponent_bits}m{}", 7 - exponent_bits),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    One,
    Two,
    Three,
    Cube,
    /// A texel buffer.
    Buffer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageType {
    pub dimension: Dimension,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    /// What the shader reads and writes: `Float`, `Uint` or `Sint`.
    pub numeric: Numeric,
    /// The format that the shader states, if it states one.
    pub format: Option<&'static Format>,
}

pub(super) struct Type {
    pub kind: Kind,
    /// Up to the end of its last scalar, by its offsets and strides. A runtime array counts as empty.
    pub extent: u64,
    /// The bytes of its scalars alone.
    pub packed: u64,
}

pub(super) enum Kind {
    Scalar(Scalar),
    Vector { scalar: Scalar, length: u64 },
    Matrix { scalar: Scalar, rows: u64, columns: u64 },
    CooperativeMatrix(CooperativeMatrix),
    Array { element: u32, length: Length },
    Struct { members: Vec<u32> },
    Pointer { class: u32, target: u32 },
    Image(ImageType),
    SampledImage(ImageType),
    Sampler,
    Other,
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Fixed(u64),
    Runtime,
    /// It comes from a constant operation that reflection does not compute.
    Unknown,
}

impl Type {
    pub fn dense(kind: Kind, bytes: u64) -> Type {
        Type { kind, extent: bytes, packed: bytes }
    }

    /// The scalar of a scalar or vector.
    pub fn component(&self) -> Option<Scalar> {
        match self.kind {
            Kind::Scalar(scalar) | Kind::Vector { scalar, .. } => Some(scalar),
            _ => None,
        }
    }
}
