//! A module's types, each with its layout in memory: the stated one, or else OpenCL C's.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Dim, Op};

use super::{Decoder, Decoding, Statement};
use crate::spirv::{Dimension, Scalar};

pub const U32: Scalar = Scalar::Int { bits: 32, signed: false };
pub const U64: Scalar = Scalar::Int { bits: 64, signed: false };
pub const F32: Scalar = Scalar::Float { bits: 32 };

/// The most scalars in one value, such as an array that is loaded whole.
const MOST_SCALARS: u64 = 1 << 18;

pub fn integer(bits: u32) -> Scalar {
    Scalar::Int { bits, signed: false }
}

pub fn width(scalar: Scalar) -> u32 {
    match scalar {
        Scalar::Bool => 1,
        _ => 8 * scalar.bytes() as u32,
    }
}

pub struct DataType {
    pub form: Form,
    pub bytes: u64,
    alignment: u64,
    pub scalars: u64,
}

#[derive(Clone)]
pub enum Form {
    Scalar(Scalar),
    /// A vector, a matrix or an array.
    Repeated {
        element: Rc<DataType>,
        length: Option<u32>,
        stride: u64,
    },
    Struct(Vec<Member>),
    /// With its own id, since its target may not be declared yet.
    Pointer(u32),
    /// Its value is a handle, followed by a sampler's if it has one.
    Image {
        dimension: Dimension,
        arrayed: bool,
    },
    Sampler,
    Opaque,
}

#[derive(Clone)]
pub struct Member {
    pub ty: Rc<DataType>,
    pub offset: u64,
    pub name: String,
    pub is_coherent: bool,
}

impl DataType {
    fn simple(form: Form, bytes: u64, scalars: u64) -> Rc<DataType> {
        Rc::new(DataType { form, bytes, alignment: bytes.max(1), scalars })
    }

    pub fn of_scalar(scalar: Scalar) -> Rc<DataType> {
        DataType::simple(Form::Scalar(scalar), scalar.bytes() as u64, 1)
    }

    pub fn repeated(element: Rc<DataType>, length: Option<u32>, stride: u64) -> DataType {
        let count = u64::from(length.unwrap_or(0));
        DataType {
            bytes: stride.saturating_mul(count),
            alignment: element.alignment,
            scalars: element.scalars.saturating_mul(count),
            form: Form::Repeated { element, length, stride },
        }
    }

    /// Each scalar in order, with its offset.
    pub fn leaves(&self) -> Decoding<Vec<(u64, Scalar)>> {
        if self.scalars > MOST_SCALARS {
            return Err(format!("a value of more than {MOST_SCALARS} scalars"));
        }
        let (mut leaves, mut waiting) = (Vec::new(), vec![(0u64, self)]);
        while let Some((start, ty)) = waiting.pop() {
            match &ty.form {
                _ if ty.scalars == 0 => {}
                Form::Scalar(scalar) => leaves.push((start, *scalar)),
                Form::Pointer(_) => leaves.push((start, U64)),
                Form::Repeated { element, length, stride } => {
                    let indices = (0..u64::from(length.unwrap_or(0))).rev();
                    waiting.extend(indices.map(|index| (start + index * stride, &**element)));
                }
                Form::Struct(members) => {
                    waiting.extend(members.iter().rev().map(|member| (start + member.offset, &*member.ty)));
                }
                _ => leaves.extend((0..ty.scalars).map(|handle| (start + 4 * handle, U32))),
            }
        }
        Ok(leaves)
    }

    /// The type of its first scalar.
    pub fn scalar(&self) -> Scalar {
        match &self.form {
            Form::Scalar(scalar) => *scalar,
            Form::Repeated { element, .. } => element.scalar(),
            Form::Struct(members) => members.first().map_or(U32, |member| member.ty.scalar()),
            Form::Pointer(_) => U64,
            _ => U32,
        }
    }

    /// The scalars that these indices pick.
    pub fn scalars_at(&self, indices: &[u32]) -> std::ops::Range<usize> {
        let (mut first, mut ty) = (0, self);
        for &index in indices {
            match &ty.form {
                Form::Repeated { element, .. } => {
                    first += element.scalars * u64::from(index);
                    ty = element;
                }
                Form::Struct(members) => {
                    first += members[..index as usize].iter().map(|member| member.ty.scalars).sum::<u64>();
                    ty = &members[index as usize].ty;
                }
                _ => {}
            }
        }
        first as usize..(first + ty.scalars) as usize
    }

    /// The length of a matrix's columns.
    pub fn rows(&self) -> usize {
        self.scalars_at(&[0]).len()
    }

    pub fn has_coherent_member(&self) -> bool {
        match &self.form {
            Form::Repeated { element, .. } => element.has_coherent_member(),
            Form::Struct(members) => members.iter().any(|member| member.is_coherent),
            _ => false,
        }
    }

    /// A matrix's layout is a decoration of the member that holds it, through any arrays.
    fn with_matrix_layout(self: &Rc<Self>, matrix_stride: u64, row_major: bool) -> Rc<DataType> {
        let Form::Repeated { element: column, length, stride } = &self.form else { return Rc::clone(self) };
        let Form::Repeated { element, length: rows, .. } = &column.form else { return Rc::clone(self) };
        if !matches!(element.form, Form::Scalar(_)) {
            let element = column.with_matrix_layout(matrix_stride, row_major);
            return Rc::new(DataType::repeated(element, *length, *stride));
        }
        let (down, across) =
            if row_major { (matrix_stride, element.bytes) } else { (element.bytes, matrix_stride) };
        let column = Rc::new(DataType::repeated(Rc::clone(element), *rows, down));
        let bytes = column.bytes.max(across * u64::from(length.unwrap_or(0)));
        Rc::new(DataType { bytes, ..DataType::repeated(column, *length, across) })
    }
}

impl Decoder<'_> {
    pub fn ty(&self, id: u32) -> Decoding<Rc<DataType>> {
        self.types.get(&id).cloned().ok_or_else(|| self.refusal(id))
    }

    /// The type that a statement declares, whose id is its first operand.
    pub fn declared_type(&mut self, statement: &Statement) -> Decoding<Rc<DataType>> {
        let [id, first, second] = statement.first();
        let array = |element: Rc<DataType>, length: Option<u32>| {
            let stride = self.declarations.decoration(id, Decoration::ArrayStride);
            let stride = stride.map_or(element.bytes, u64::from);
            Rc::new(DataType::repeated(element, length, stride))
        };
        Ok(match statement.op {
            Op::TypeBool => DataType::of_scalar(Scalar::Bool),
            Op::TypeInt if matches!(first, 8 | 16 | 32 | 64) => {
                DataType::of_scalar(Scalar::Int { bits: first, signed: second != 0 })
            }
            Op::TypeFloat if statement.operands.len() == 2 => {
                DataType::of_scalar(Scalar::Float { bits: first })
            }
            Op::TypeVector => {
                let element = self.ty(first)?;
                let (stride, bytes) = (element.bytes, element.bytes * u64::from(second.next_power_of_two()));
                Rc::new(DataType {
                    bytes,
                    alignment: bytes,
                    ..DataType::repeated(element, Some(second), stride)
                })
            }
            Op::TypeMatrix => array(self.ty(first)?, Some(second)),
            Op::TypeArray => {
                let length = u32::try_from(self.literal(second)?).map_err(|_| "so long an array")?;
                array(self.ty(first)?, Some(length))
            }
            Op::TypeRuntimeArray => array(self.ty(first)?, None),
            Op::TypeStruct => self.structure(id, &statement.operands[1..])?,
            Op::TypePointer | Op::TypeForwardPointer => {
                self.pointer_types.insert(id, (first, second));
                DataType::simple(Form::Pointer(id), 8, 1)
            }
            Op::TypeImage => {
                let [_, _, dimension, _depth, arrayed] = statement.first();
                let dimension = match Dim::from_u32(dimension) {
                    _ if self.is_kernel => return Err("OpenCL's images".into()),
                    Some(Dim::Dim1D) => Dimension::One,
                    Some(Dim::Dim2D) => Dimension::Two,
                    Some(Dim::Dim3D) => Dimension::Three,
                    Some(Dim::DimCube) => Dimension::Cube,
                    Some(Dim::DimBuffer) => Dimension::Buffer,
                    _ => return Err("input attachments".into()),
                };
                DataType::simple(Form::Image { dimension, arrayed: arrayed != 0 }, 4, 1)
            }
            Op::TypeSampledImage => match self.ty(first)?.form {
                Form::Image { dimension, arrayed } => {
                    DataType::simple(Form::Image { dimension, arrayed }, 8, 2)
                }
                _ => return Err(statement.refusal()),
            },
            Op::TypeSampler => DataType::simple(Form::Sampler, 4, 1),
            Op::TypeEvent => DataType::simple(Form::Opaque, 8, 1),
            Op::TypeVoid | Op::TypeFunction | Op::TypeOpaque => DataType::simple(Form::Opaque, 0, 0),
            _ => return Err(statement.refusal()),
        })
    }

    fn structure(&self, id: u32, types: &[u32]) -> Decoding<Rc<DataType>> {
        let is_packed = self.declarations.decoration(id, Decoration::CPacked).is_some();
        let (mut members, mut end, mut alignment, mut scalars) = (Vec::new(), 0u64, 1, 0u64);
        for (index, &ty) in (0..).zip(types) {
            let decoration = |decoration| self.declarations.member_decoration(id, index, decoration);
            let mut ty = self.ty(ty)?;
            if let Some(stride) = decoration(Decoration::MatrixStride) {
                ty = ty.with_matrix_layout(stride.into(), decoration(Decoration::RowMajor).is_some());
            }
            let own_alignment = if is_packed { 1 } else { ty.alignment };
            let aligned = end.checked_next_multiple_of(own_alignment).ok_or("so large a structure")?;
            let offset = decoration(Decoration::Offset).map_or(aligned, u64::from);
            end = end.max(offset.saturating_add(ty.bytes));
            alignment = alignment.max(own_alignment);
            scalars = scalars.saturating_add(ty.scalars);
            let name = self.declarations.member_name(id, index).map_or(index.to_string(), str::to_owned);
            let is_coherent = decoration(Decoration::Coherent).or(decoration(Decoration::Volatile)).is_some();
            members.push(Member { ty, offset, name, is_coherent });
        }
        let bytes = end.checked_next_multiple_of(alignment).ok_or("so large a structure")?;
        Ok(Rc::new(DataType { form: Form::Struct(members), bytes, alignment, scalars }))
    }
}
