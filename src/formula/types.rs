//! The types of formula values and of buffers.

use std::fmt;
use std::sync::Arc;

use crate::num::{Float, ScalarType};

/// The type of one value. Every value fits an `i128`: an integer as itself, a float as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    Int,
    Real,
    Typed(ScalarType),
}

impl Ty {
    pub const U16: Ty = Ty::Typed(ScalarType::U16);
    pub const U32: Ty = Ty::Typed(ScalarType::U32);
    pub const U64: Ty = Ty::Typed(ScalarType::U64);

    #[inline]
    pub fn float(self) -> Option<Float> {
        match self {
            Ty::Real => Some(Float::F64),
            Ty::Typed(scalar) => scalar.float(),
            Ty::Bool | Ty::Int => None,
        }
    }

    pub fn is_integer(self) -> bool {
        self != Ty::Bool && self.float().is_none()
    }

    pub fn typed(self) -> Option<ScalarType> {
        match self {
            Ty::Typed(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Its width in memory, where a `bool` is one bit of a mask.
    pub fn bits(self) -> u64 {
        self.typed().map_or(1, |scalar| scalar.bits().into())
    }

    pub fn show(self, value: i128) -> String {
        match self {
            Ty::Bool => (value != 0).to_string(),
            Ty::Int => value.to_string(),
            Ty::Real => ScalarType::F64.show(value),
            Ty::Typed(scalar) => scalar.show(value),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Ty::Bool => "bool",
            Ty::Int => "int",
            Ty::Real => "real",
            Ty::Typed(scalar) => scalar.name(),
        })
    }
}

/// The layout of memory, as in C.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(ScalarType),
    Array(Arc<Type>, u64),
    Record(Arc<Record>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Record {
    /// Without the `_` fields.
    pub fields: Vec<Field>,
    bytes: u64,
    alignment: u64,
    scalars: u64,
    /// Its fields, those of nested records included.
    pub size_of_declaration: usize,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub offset: u64,
    /// How many scalars of the record come before it.
    pub first_scalar: u64,
}

impl Type {
    pub fn array(element: Type, length: u64) -> Type {
        Type::Array(Arc::new(element), length)
    }

    /// Lays out fields in order. One named `_` is padding.
    pub fn record(members: Vec<(String, Type)>) -> Type {
        let mut record =
            Record { fields: Vec::new(), bytes: 0, alignment: 1, scalars: 0, size_of_declaration: 0 };
        for (name, ty) in members {
            let offset = record.bytes.next_multiple_of(ty.alignment());
            record.bytes = offset + ty.bytes();
            record.alignment = record.alignment.max(ty.alignment());
            record.size_of_declaration += 1 + match ty.innermost() {
                Type::Record(inner) => inner.size_of_declaration,
                _ => 0,
            };
            if name != "_" {
                let first_scalar = record.scalars;
                record.scalars += ty.scalars();
                record.fields.push(Field { name, ty, offset, first_scalar });
            }
        }
        record.bytes = record.bytes.next_multiple_of(record.alignment);
        Type::Record(Arc::new(record))
    }

    pub fn bytes(&self) -> u64 {
        match self {
            Type::Scalar(scalar) => scalar.bytes() as u64,
            Type::Array(element, length) => element.bytes().saturating_mul(*length),
            Type::Record(record) => record.bytes,
        }
    }

    pub fn alignment(&self) -> u64 {
        match self.innermost() {
            Type::Record(record) => record.alignment,
            scalar => scalar.bytes(),
        }
    }

    /// How many scalars it holds, padding aside.
    pub fn scalars(&self) -> u64 {
        match self {
            Type::Scalar(_) => 1,
            Type::Array(element, length) => element.scalars() * length,
            Type::Record(record) => record.scalars,
        }
    }

    /// The scalar or record under all its dimensions.
    pub fn innermost(&self) -> &Type {
        match self {
            Type::Array(element, _) => element.innermost(),
            other => other,
        }
    }

    pub fn dimensions(&self) -> Vec<u64> {
        let mut dimensions = Vec::new();
        let mut ty = self;
        while let Type::Array(element, length) = ty {
            dimensions.push(*length);
            ty = element;
        }
        dimensions
    }

    /// The width of its narrowest scalar. Every scalar starts and ends at a multiple of it.
    pub fn granule(&self) -> u64 {
        match self.innermost() {
            Type::Record(record) => record.fields.iter().map(|field| field.ty.granule()).min().unwrap_or(1),
            scalar => scalar.bytes(),
        }
    }

    /// Its size, and the offset of each field.
    pub fn layout(&self) -> String {
        let mut text = format!("  {self}, {} bytes", self.bytes());
        if let Type::Record(record) = self.innermost() {
            for field in &record.fields {
                text += &format!("\n  {:>6}  {}: {}", field.offset, field.name, field.ty);
            }
        }
        text
    }

    /// The type and offset of the scalar that holds a byte. Padding counts as unsigned granules.
    pub fn scalar_at(&self, byte: u64) -> (ScalarType, u64) {
        let (mut ty, mut start) = (self, 0);
        while let Some((inner, offset, _)) = ty.member_at(byte - start) {
            (ty, start) = (inner, start + offset);
        }
        match ty {
            Type::Scalar(scalar) => (*scalar, start),
            _ => (ScalarType::unsigned_of(self.granule()), byte),
        }
    }

    /// The way to the scalar that holds a byte, such as `[3].sum`.
    pub fn path_to(&self, byte: u64) -> String {
        match (self.member_at(byte), self) {
            (Some((inner, start, Some(field))), _) => format!(".{field}{}", inner.path_to(byte - start)),
            (Some((inner, start, None)), _) => {
                format!("[{}]{}", start / inner.bytes(), inner.path_to(byte - start))
            }
            (None, Type::Record(_)) => format!(" (padding at byte {byte})"),
            (None, _) => String::new(),
        }
    }

    /// The element or field that holds a byte: its type, its offset and a field's name.
    fn member_at(&self, byte: u64) -> Option<(&Type, u64, Option<&str>)> {
        match self {
            Type::Scalar(_) => None,
            Type::Array(element, _) => Some((element, byte - byte % element.bytes(), None)),
            Type::Record(record) => {
                let field = record
                    .fields
                    .iter()
                    .find(|own| (own.offset..own.offset + own.ty.bytes()).contains(&byte))?;
                Some((&field.ty, field.offset, Some(&field.name)))
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => scalar.fmt(f),
            Type::Array(..) => {
                self.innermost().fmt(f)?;
                self.dimensions().iter().try_for_each(|length| write!(f, "[{length}]"))
            }
            Type::Record(record) => {
                let fields: Vec<_> =
                    record.fields.iter().map(|own| format!("{}: {}", own.name, own.ty)).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
        }
    }
}
