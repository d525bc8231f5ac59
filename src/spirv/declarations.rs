//! Everything that a module declares before its functions: names, decorations, types, constants
//! and variables. Each is defined before its use, so one pass reads them all.

use std::collections::{BTreeMap, HashMap};

use rspirv::spirv::{Decoration, Dim, FPEncoding, Op};

use super::constants::Constant;
use super::instruction::Instruction;
use super::module::InterfaceBlock;
use super::needs::CooperativeMatrix;
use super::types::{Dimension, ImageType, Kind, Length, Scalar, Type};
use crate::base::memory::number_in;
use crate::exec::{Format, Numeric};

/// Stands for the member in a name or decoration of a whole id.
const WHOLE: u32 = u32::MAX;

pub struct Variable {
    pub id: u32,
    pub class: u32,
    pub pointee: u32,
    pub initialized: bool,
}

#[derive(Default)]
pub struct Declarations {
    pub variables: Vec<Variable>,
    pub spec_constants: BTreeMap<u32, Scalar>,
    names: HashMap<(u32, u32), String>,
    /// The first literal of each decoration, by id, member and decoration.
    decorations: BTreeMap<(u32, u32, u32), u32>,
    types: HashMap<u32, Type>,
    constants: BTreeMap<u32, Constant>,
}

impl Declarations {
    pub fn read(instructions: &[Instruction], specialization: &BTreeMap<u32, Vec<u8>>) -> Declarations {
        let mut declarations = Declarations::default();
        for instruction in instructions.iter().take_while(|instruction| instruction.op != Op::Function) {
            if let Some(declared) = declarations.read_type(instruction) {
                declarations.types.insert(instruction.word(0), declared);
            } else if instruction.typed_result().is_some() {
                declarations.read_value(instruction, specialization);
            } else {
                declarations.read_annotation(instruction);
            }
        }
        declarations
    }

    pub(super) fn ty(&self, id: u32) -> &Type {
        static OTHER: Type = Type { kind: Kind::Other, extent: 0, packed: 0 };
        self.types.get(&id).unwrap_or(&OTHER)
    }

    pub fn name(&self, id: u32) -> Option<&str> {
        self.names.get(&(id, WHOLE)).map(String::as_str).filter(|name| !name.is_empty())
    }

    pub fn member_name(&self, id: u32, member: u32) -> Option<&str> {
        self.names.get(&(id, member)).map(String::as_str)
    }

    pub fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.member_decoration(id, WHOLE, decoration)
    }

    pub fn scalar(&self, id: u32) -> Option<u64> {
        self.constant(id).value().map(|value| value.bits)
    }

    pub(super) fn constant(&self, id: u32) -> Constant {
        self.constants.get(&id).cloned().unwrap_or_default()
    }

    /// The constant that is decorated as this built-in.
    pub(super) fn built_in_constant(&self, built_in: u32) -> Option<&Constant> {
        let is_wanted = |id: u32| self.decoration(id, Decoration::BuiltIn) == Some(built_in);
        self.constants.iter().find(|(id, _)| is_wanted(**id)).map(|(_, constant)| constant)
    }

    pub fn block(&self, id: u32) -> InterfaceBlock {
        let mut layout = String::from("offset  bytes  member");
        if let Kind::Struct { members } = &self.ty(id).kind {
            for (member, &ty) in (0..).zip(members) {
                let offset = self.member_decoration(id, member, Decoration::Offset).unwrap_or(0);
                let bytes = match self.ty(ty).kind {
                    Kind::Array { length: Length::Runtime, .. } => "rest".to_owned(),
                    _ => self.member_extent(id, member, ty).to_string(),
                };
                let name = self.names.get(&(id, member)).map_or(String::new(), |name| format!("{name}: "));
                layout += &format!("\n{offset:>6}  {bytes:>5}  {name}{}", self.describe(ty));
            }
        }
        InterfaceBlock { bytes: self.ty(id).extent, layout }
    }

    fn describe(&self, mut id: u32) -> String {
        let stride = self.decoration(id, Decoration::ArrayStride);
        let mut lengths = String::new();
        while let Kind::Array { element, length } = self.ty(id).kind {
            lengths += &if let Length::Fixed(length) = length { format!("[{length}]") } else { "[]".into() };
            id = element;
        }
        let element = match self.ty(id).kind {
            Kind::Scalar(scalar) => scalar.to_string(),
            Kind::Vector { scalar, length } => format!("vec{length}<{scalar}>"),
            Kind::Matrix { scalar, rows, columns } => format!("mat{columns}x{rows}<{scalar}>"),
            Kind::Pointer { .. } => "address".to_owned(),
            _ => self.name(id).unwrap_or("struct").to_owned(),
        };
        element + &lengths + &stride.map_or(String::new(), |stride| format!(", stride {stride}"))
    }

    pub fn member_decoration(&self, id: u32, member: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, decoration as u32)).copied()
    }

    fn read_annotation(&mut self, instruction: &Instruction) {
        let [id, second, third, fourth] = [0, 1, 2, 3].map(|at| instruction.word(at));
        match instruction.op {
            Op::Name => _ = self.names.insert((id, WHOLE), instruction.string(1)),
            Op::MemberName => _ = self.names.insert((id, second), instruction.string(2)),
            Op::Decorate => _ = self.decorations.insert((id, WHOLE, second), third),
            Op::MemberDecorate => _ = self.decorations.insert((id, second, third), fourth),
            Op::GroupDecorate => {
                instruction.words_from(1).iter().for_each(|&target| self.apply_group(id, target, WHOLE));
            }
            Op::GroupMemberDecorate => {
                instruction.words_from(1).chunks_exact(2).for_each(|to| self.apply_group(id, to[0], to[1]));
            }
            _ => {}
        }
    }

    fn apply_group(&mut self, group: u32, target: u32, member: u32) {
        let of_group = self.decorations.range((group, WHOLE, 0)..=(group, WHOLE, u32::MAX));
        let copies: Vec<_> = of_group.map(|(key, &value)| ((target, member, key.2), value)).collect();
        self.decorations.extend(copies);
    }

    fn read_type(&self, instruction: &Instruction) -> Option<Type> {
        let [id, first, second] = [0, 1, 2].map(|at| instruction.word(at));
        let scalar = |scalar: Scalar| Type::dense(Kind::Scalar(scalar), scalar.bytes() as u64);
        let repeated = |kind: Kind| Type::dense(kind, self.ty(first).packed * u64::from(second));
        Some(match (instruction.op, &self.ty(first).kind) {
            (Op::TypeBool, _) => scalar(Scalar::Bool),
            (Op::TypeInt, _) => scalar(Scalar::Int { bits: first, signed: second != 0 }),
            (Op::TypeFloat, _) => {
                scalar(match instruction.operands.get(2).copied().and_then(FPEncoding::from_u32) {
                    Some(FPEncoding::BFloat16KHR) => Scalar::Bfloat16,
                    Some(FPEncoding::Float8E4M3EXT) => Scalar::Float8 { exponent_bits: 4 },
                    Some(FPEncoding::Float8E5M2EXT) => Scalar::Float8 { exponent_bits: 5 },
                    _ => Scalar::Float { bits: first },
                })
            }
            (Op::TypeCooperativeMatrixKHR, &Kind::Scalar(component)) => {
                let [scope, rows, columns, role] =
                    [2, 3, 4, 5].map(|at| self.scalar(instruction.word(at)).map(|value| value as u32));
                let matrix = CooperativeMatrix {
                    component,
                    scope: scope?,
                    rows: rows?,
                    columns: columns?,
                    role: role?,
                };
                Type::dense(Kind::CooperativeMatrix(matrix), 0)
            }
            (Op::TypeVector, &Kind::Scalar(scalar)) => {
                repeated(Kind::Vector { scalar, length: second.into() })
            }
            (Op::TypeMatrix, &Kind::Vector { scalar, length }) => {
                repeated(Kind::Matrix { scalar, rows: length, columns: second.into() })
            }
            (Op::TypeArray, _) => {
                self.array(id, first, self.scalar(second).map_or(Length::Unknown, Length::Fixed))
            }
            (Op::TypeRuntimeArray, _) => self.array(id, first, Length::Runtime),
            (Op::TypeStruct, _) => self.structure(id, instruction.words_from(1)),
            (Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR, _) => {
                Type::dense(Kind::Pointer { class: first, target: second }, 8)
            }
            (Op::TypeImage, &Kind::Scalar(texel)) => Type::dense(Kind::Image(image(instruction, texel)?), 0),
            (Op::TypeSampledImage, &Kind::Image(image)) => Type::dense(Kind::SampledImage(image), 0),
            (Op::TypeSampler, _) => Type::dense(Kind::Sampler, 0),
            _ => return None,
        })
    }

    fn array(&self, id: u32, element: u32, length: Length) -> Type {
        let (kind, element) = (Kind::Array { element, length }, self.ty(element));
        let Length::Fixed(count @ 1..) = length else { return Type::dense(kind, 0) };
        let stride = self.decoration(id, Decoration::ArrayStride).map_or(element.extent, u64::from);
        let extent = stride.saturating_mul(count - 1).saturating_add(element.extent);
        Type { kind, extent, packed: element.packed.saturating_mul(count) }
    }

    fn structure(&self, id: u32, members: &[u32]) -> Type {
        let end = |(member, &ty): (u32, &u32)| {
            let offset = self.member_decoration(id, member, Decoration::Offset).unwrap_or(0);
            self.member_extent(id, member, ty).saturating_add(offset.into())
        };
        Type {
            kind: Kind::Struct { members: members.to_vec() },
            extent: (0..).zip(members).map(end).max().unwrap_or(0),
            packed: members.iter().fold(0, |sum, &ty| self.ty(ty).packed.saturating_add(sum)),
        }
    }

    /// A matrix's stride is a decoration of the member that holds it, through any arrays.
    fn member_extent(&self, id: u32, member: u32, ty: u32) -> u64 {
        let extent = self.ty(ty).extent;
        let mut innermost = self.ty(ty);
        while let Kind::Array { element, .. } = innermost.kind {
            innermost = self.ty(element);
        }
        match (&innermost.kind, self.member_decoration(id, member, Decoration::MatrixStride)) {
            (&Kind::Matrix { scalar, rows, columns }, Some(stride)) if extent > 0 => {
                let row_major = self.member_decoration(id, member, Decoration::RowMajor).is_some();
                let (lines, length) = if row_major { (rows, columns) } else { (columns, rows) };
                let strided = u64::from(stride) * lines.saturating_sub(1) + length * scalar.bytes() as u64;
                (extent - innermost.extent).saturating_add(strided)
            }
            _ => extent,
        }
    }

    fn read_value(&mut self, instruction: &Instruction, specialization: &BTreeMap<u32, Vec<u8>>) {
        let (ty, id) = (instruction.word(0), instruction.word(1));
        match (instruction.op, &self.ty(ty).kind) {
            (Op::Variable, &Kind::Pointer { class, target }) => {
                let initialized = instruction.word(3) != 0;
                self.variables.push(Variable { id, class, pointee: target, initialized });
            }
            (Op::UntypedVariableKHR, &Kind::Pointer { class, .. }) => {
                let (pointee, initialized) = (instruction.word(3), instruction.word(4) != 0);
                self.variables.push(Variable { id, class, pointee, initialized });
            }
            _ => {
                let mut constant = self.default_value(instruction);
                if let (Some(spec_id), &Kind::Scalar(scalar), Some(mut value)) =
                    (self.decoration(id, Decoration::SpecId), &self.ty(ty).kind, constant.value())
                {
                    self.spec_constants.insert(spec_id, scalar);
                    if let Some(bytes) = specialization.get(&spec_id) {
                        value.bits = number_in(bytes);
                    }
                    constant = Constant::Scalar { value, spec_id: Some(spec_id) };
                }
                self.constants.insert(id, constant);
            }
        }
    }

    fn default_value(&self, instruction: &Instruction) -> Constant {
        let (ty, [first, second]) = (self.ty(instruction.word(0)), [2, 3].map(|at| instruction.word(at)));
        let width = ty.component().map_or(64, |scalar| scalar.bytes() as u32 * 8);
        let in_each_component = |part: Constant| match ty.kind {
            Kind::Scalar(_) => part,
            Kind::Vector { length, .. } => Constant::Composite(vec![part; length as usize].into()),
            _ => Constant::Unknown,
        };
        match instruction.op {
            Op::Constant | Op::SpecConstant => {
                Constant::scalar(u64::from(first) | u64::from(second) << 32, width)
            }
            Op::ConstantTrue | Op::SpecConstantTrue => Constant::scalar(1, width),
            Op::ConstantFalse | Op::SpecConstantFalse => Constant::scalar(0, width),
            Op::ConstantNull => in_each_component(Constant::scalar(0, width)),
            Op::Undef => in_each_component(Constant::Unknown),
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                in_each_component(self.constant(first))
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                Constant::Composite(instruction.words_from(2).iter().map(|&id| self.constant(id)).collect())
            }
            Op::SpecConstantOp => Op::from_u32(first).map_or(Constant::Unknown, |op| {
                Constant::of_operation(op, instruction.words_from(3), width, |id| self.constant(id))
            }),
            _ => Constant::Unknown,
        }
    }
}

/// `None` for an image that a case cannot fill, such as a subpass's input.
fn image(instruction: &Instruction, texel: Scalar) -> Option<ImageType> {
    let [dimension, _depth, arrayed, multisampled, sampled, format] =
        [2, 3, 4, 5, 6, 7].map(|at| instruction.word(at));
    let dimension = match Dim::from_u32(dimension)? {
        Dim::Dim1D => Dimension::One,
        Dim::Dim2D => Dimension::Two,
        Dim::Dim3D => Dimension::Three,
        Dim::DimCube => Dimension::Cube,
        Dim::DimBuffer => Dimension::Buffer,
        _ => return None,
    };
    let numeric = match texel {
        Scalar::Int { signed: true, .. } => Numeric::Sint,
        Scalar::Int { signed: false, .. } => Numeric::Uint,
        _ => Numeric::Float,
    };
    let format = Format::from_spirv(format);
    Some(ImageType {
        dimension,
        arrayed: arrayed != 0,
        multisampled: multisampled != 0,
        storage: sampled == 2,
        numeric,
        format,
    })
}
