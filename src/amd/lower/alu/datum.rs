//! The values that pass between the frame and a row.

use crate::amd::isa::Type;
use crate::ir::float::{Float, Format};
use crate::ir::{Bit, Builder, Value, Wide};

/// One source or result.
#[derive(Clone, Copy)]
pub struct Datum {
    /// Low word first. A narrow integer source is extended to 64 bits by its type's sign.
    pub words: [Value; 4],
    /// Of a `Mask` or `Scc` source: this lane's bit.
    pub bit: Bit,
    pub(super) ty: Type,
}

impl Datum {
    /// A source of type `ty` from the words that hold it.
    pub(super) fn read(b: &Builder, ty: Type, words: &[Value]) -> Datum {
        let first = words[0];
        let extended = match ty {
            Type::U16 | Type::F16 | Type::Bf16 => b.field(first, 0, 16).into(),
            Type::U24 => b.field(first, 0, 24).into(),
            Type::I16 => b.sign_extend(b.signed_field(first, 0, 16)),
            Type::I24 => b.sign_extend(b.signed_field(first, 0, 24)),
            Type::I32 => b.sign_extend(first),
            _ => return Datum::of_words(ty, words),
        };
        Datum::of_words(ty, &Wide::words(extended))
    }

    fn of_words(ty: Type, words: &[Value]) -> Datum {
        let words = std::array::from_fn(|index| words.get(index).copied().unwrap_or(Value::ZERO));
        Datum { words, bit: Bit::FALSE, ty }
    }

    pub fn word(self) -> Value {
        self.words[0]
    }

    pub fn wide(self) -> Wide {
        Wide::new(self.words[0], self.words[1])
    }

    pub fn float(self) -> Float {
        match self.ty {
            Type::F16 => Float::from_top(Format::F16, self.word()),
            Type::F64 => Float { format: Format::F64, top: self.words[1], low: self.word() },
            _ => Float::from_top(Format::F32, self.word()),
        }
    }

    /// The low (0) or high (1) half of a packed source.
    pub fn half(self, b: &Builder, half: u32) -> Datum {
        Datum::read(b, half_type(self.ty), &[b.shr(self.word(), 16 * half)])
    }
}

pub(super) fn half_type(packed: Type) -> Type {
    match packed {
        Type::F16x2 => Type::F16,
        Type::I16x2 => Type::I16,
        _ => Type::U16,
    }
}

impl From<Value> for Datum {
    fn from(word: Value) -> Datum {
        Datum::of_words(Type::U32, &[word])
    }
}

impl From<Wide> for Datum {
    fn from(wide: Wide) -> Datum {
        Datum::of_words(Type::U64, &wide.words())
    }
}

impl From<[Value; 4]> for Datum {
    fn from(words: [Value; 4]) -> Datum {
        Datum::of_words(Type::B128, &words)
    }
}

impl From<Bit> for Datum {
    fn from(bit: Bit) -> Datum {
        Datum { bit, ..Datum::of_words(Type::Mask, &[bit.into()]) }
    }
}

impl From<Float> for Datum {
    fn from(float: Float) -> Datum {
        let ty = match float.format {
            Format::F16 => Type::F16,
            Format::F32 => Type::F32,
            Format::F64 => Type::F64,
        };
        Datum::of_words(ty, &float.words())
    }
}

/// One datum for each result of the signature, which cuts it to size. `omod` and `clamp` act on the
/// first if it was made from a `Float`.
pub struct Results(pub(super) Vec<Datum>);

impl<First: Into<Datum>> From<First> for Results {
    fn from(first: First) -> Results {
        Results(vec![first.into()])
    }
}

impl<First: Into<Datum>, Second: Into<Datum>> From<(First, Second)> for Results {
    fn from((first, second): (First, Second)) -> Results {
        Results(vec![first.into(), second.into()])
    }
}

impl From<(Wide, Wide, Bit)> for Results {
    fn from((first, second, third): (Wide, Wide, Bit)) -> Results {
        Results(vec![first.into(), second.into(), third.into()])
    }
}
