//! What a module asks of a device. Its capabilities tell only part: the rest follows from its
//! execution modes, types and instructions.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use rspirv::spirv::{Capability, ExecutionMode, Op, Scope, StorageClass};

use super::declarations::Declarations;
use super::instruction::Instruction;
use super::types::{Kind, Scalar, Type};

/// A device has these as features if it lets f32 have a mode of its own, or every width.
pub const DENORM_INDEPENDENCE: [&str; 2] =
    ["denormBehaviorIndependence for f32", "denormBehaviorIndependence for all widths"];
pub const ROUNDING_INDEPENDENCE: [&str; 2] =
    ["roundingModeIndependence for f32", "roundingModeIndependence for all widths"];

/// What a device must offer.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// SPIR-V capabilities and extensions.
    pub declared: BTreeSet<String>,
    /// Vulkan features that its instructions need, which no capability tells apart.
    pub features: BTreeSet<String>,
    pub matrices: Vec<MatrixNeed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CooperativeMatrix {
    pub component: Scalar,
    pub rows: u32,
    pub columns: u32,
    /// SPIR-V's numbers for these. The role is 0 for A, 1 for B and 2 for an accumulator.
    pub scope: u32,
    pub role: u32,
}

/// A device lists the products that it can compute. One of them must fit each need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixNeed {
    Type(CooperativeMatrix),
    /// A, B, C and the result.
    Product {
        matrices: [CooperativeMatrix; 4],
        saturates: bool,
    },
}

/// What a shader does with the images of one type. A device offers each for some formats alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageUses {
    pub reads: bool,
    pub writes: bool,
    pub atomics: bool,
    pub compares: bool,
}

/// The type of each of a module's values.
pub(super) struct Values<'a> {
    declarations: &'a Declarations,
    types: HashMap<u32, u32>,
}

impl<'a> Values<'a> {
    pub fn new(all: &[Instruction], declarations: &'a Declarations) -> Values<'a> {
        let types = all.iter().filter_map(Instruction::typed_result).map(|(ty, id)| (id, ty)).collect();
        Values { declarations, types }
    }

    fn type_of(&self, id: u32) -> &Type {
        self.declarations.ty(self.types.get(&id).copied().unwrap_or(0))
    }

    pub fn needs(&self, all: &[Instruction], modes: &[&Instruction]) -> Needs {
        use ExecutionMode::*;
        let of_modes = modes.iter().filter_map(|mode| mode_feature(mode));
        let independence = [
            independence(modes, [DenormPreserve, DenormFlushToZero], DENORM_INDEPENDENCE),
            independence(modes, [RoundingModeRTE, RoundingModeRTZ], ROUNDING_INDEPENDENCE),
        ];
        let features = all.iter().filter_map(|instruction| self.feature(instruction)).chain(of_modes);
        Needs {
            declared: all.iter().filter_map(declared_name).collect(),
            features: features.chain(independence.into_iter().flatten()).collect(),
            matrices: all.iter().filter_map(|instruction| self.matrix_need(instruction)).collect(),
        }
    }

    fn feature(&self, instruction: &Instruction) -> Option<String> {
        let number = instruction.op as u32;
        let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&number);
        match instruction.op {
            _ if within(Op::GroupNonUniformElect, Op::GroupNonUniformQuadSwap) => {
                let operands = instruction.used_ids().into_iter();
                let mut scalars = operands.filter_map(|id| self.type_of(id).component());
                let is_extended = |it: Scalar| it.bytes() != 4 && it != Scalar::Float { bits: 64 };
                scalars.any(is_extended).then(|| "shaderSubgroupExtendedTypes".to_owned())
            }
            Op::ReadClockKHR => {
                let is_device = self.declarations.scalar(instruction.word(2))? == Scope::Device as u64;
                Some(if is_device { "shaderDeviceClock" } else { "shaderSubgroupClock" }.to_owned())
            }
            Op::GroupNonUniformRotateKHR => {
                (instruction.word(5) != 0).then(|| "shaderSubgroupRotateClustered".to_owned())
            }
            Op::FmaKHR => {
                let scalar = self.declarations.ty(instruction.word(0)).component()?;
                Some(format!("shaderFmaFloat{}", scalar.bytes() * 8))
            }
            Op::AtomicFAddEXT => self.atomic_feature(instruction, "AtomicAdd"),
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => self.atomic_feature(instruction, "AtomicMinMax"),
            _ if within(Op::AtomicLoad, Op::AtomicXor) => self.atomic_feature(instruction, "Atomics"),
            _ => None,
        }
    }

    /// One capability covers all wide atomics, but a device offers them by memory and operation.
    fn atomic_feature(&self, atomic: &Instruction, operation: &str) -> Option<String> {
        let Kind::Pointer { class, .. } = self.type_of(*atomic.used_ids().first()?).kind else { return None };
        let memory = match StorageClass::from_u32(class)? {
            StorageClass::Workgroup => "Shared",
            StorageClass::Image => "Image",
            _ => "Buffer",
        };
        // An untyped pointer does not tell, so the type is that of the result, or of what is stored.
        match self.type_of(atomic.word(if atomic.op == Op::AtomicStore { 3 } else { 1 })).kind {
            Kind::Scalar(Scalar::Float { bits }) => Some(format!("shader{memory}Float{bits}{operation}")),
            Kind::Scalar(Scalar::Int { bits: 64, .. }) => Some(format!("shader{memory}Int64{operation}")),
            _ => None,
        }
    }

    fn matrix_need(&self, instruction: &Instruction) -> Option<MatrixNeed> {
        const SATURATING: u32 = 0x10;
        let matrix =
            |ty: &Type| if let Kind::CooperativeMatrix(matrix) = ty.kind { Some(matrix) } else { None };
        match instruction.op {
            Op::TypeCooperativeMatrixKHR => {
                matrix(self.declarations.ty(instruction.word(0))).map(MatrixNeed::Type)
            }
            Op::CooperativeMatrixMulAddKHR => {
                let [a, b, c, result] = [2, 3, 4, 1].map(|at| matrix(self.type_of(instruction.word(at))));
                let (mut matrices, flags) = ([a?, b?, c?, result?], instruction.word(5));
                // The instruction's flags, and not the types, say which integers are signed.
                for (bit, matrix) in matrices.iter_mut().enumerate() {
                    if let Scalar::Int { signed, .. } = &mut matrix.component {
                        *signed = flags >> bit & 1 != 0;
                    }
                }
                Some(MatrixNeed::Product { matrices, saturates: flags & SATURATING != 0 })
            }
            _ => None,
        }
    }

    /// Images of one type are not told apart, since a function may be handed any of them.
    pub fn image_uses(&self, code: &[&Instruction], image: &Kind) -> ImageUses {
        let image_of = |kind: &Kind| match *kind {
            Kind::Image(image) | Kind::SampledImage(image) => Some(image),
            _ => None,
        };
        let mut uses = ImageUses::default();
        for instruction in code {
            let (used, at) = match instruction.op {
                Op::ImageRead | Op::ImageSparseRead => (&mut uses.reads, 2),
                Op::ImageWrite => (&mut uses.writes, 0),
                Op::ImageTexelPointer => (&mut uses.atomics, 2),
                Op::ImageSampleDrefImplicitLod
                | Op::ImageSampleDrefExplicitLod
                | Op::ImageSampleProjDrefImplicitLod
                | Op::ImageSampleProjDrefExplicitLod
                | Op::ImageDrefGather => (&mut uses.compares, 2),
                _ => continue,
            };
            let operand = match &self.type_of(instruction.word(at)).kind {
                Kind::Pointer { target, .. } => &self.declarations.ty(*target).kind,
                other => other,
            };
            *used |= image_of(operand) == image_of(image);
        }
        uses
    }
}

fn declared_name(instruction: &Instruction) -> Option<String> {
    let number = instruction.word(0);
    match instruction.op {
        Op::Extension => Some(instruction.string(0)),
        Op::Capability => {
            Some(Capability::from_u32(number).map_or(number.to_string(), |it| format!("{it:?}")))
        }
        _ => None,
    }
}

fn mode_feature(mode: &Instruction) -> Option<String> {
    use ExecutionMode::*;
    match ExecutionMode::from_u32(mode.word(1))? {
        LocalSizeId => Some("maintenance4".to_owned()),
        control @ (DenormPreserve
        | DenormFlushToZero
        | SignedZeroInfNanPreserve
        | RoundingModeRTE
        | RoundingModeRTZ) => Some(format!("shader{control:?}Float{}", mode.word(2))),
        _ => None,
    }
}

/// The feature that it takes to give floats of different widths these opposite modes.
fn independence(modes: &[&Instruction], opposites: [ExecutionMode; 2], names: [&str; 2]) -> Option<String> {
    let is_control = |mode: &u32| opposites.iter().any(|&own| own as u32 == *mode);
    let of_width = |bits| modes.iter().filter(|it| it.word(2) == bits).map(|it| it.word(1)).find(is_control);
    let [half, single, double] = [16, 32, 64].map(of_width);
    let differ = |a: Option<u32>, b: Option<u32>| a.zip(b).is_some_and(|(a, b)| a != b);
    let [for_f32, for_all] = names.map(str::to_owned);
    differ(half, double).then_some(for_all).or(differ(single, half.or(double)).then_some(for_f32))
}

impl fmt::Display for CooperativeMatrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} {}", self.rows, self.columns, self.component)
    }
}

impl fmt::Display for MatrixNeed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            MatrixNeed::Type(matrix) => {
                let role = ["A", "B"].get(matrix.role as usize).unwrap_or(&"an accumulator");
                write!(f, "a cooperative matrix of {matrix} as {role}")
            }
            MatrixNeed::Product { matrices: [a, b, c, result], saturates } => {
                let saturating = if *saturates { "saturating " } else { "" };
                write!(f, "the {saturating}cooperative matrix product ({a}) * ({b}) + ({c}) = ({result})")
            }
        }
    }
}
