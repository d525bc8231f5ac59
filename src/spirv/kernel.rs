//! What an OpenCL kernel asks of `push`, and of a driver.

use std::collections::{HashMap, HashSet};

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::declarations::Declarations;
use super::instruction::{Instruction, instructions};
use super::types::{Kind, Length, Scalar};
use crate::exec::{KernelParameter, NumberKind, ParameterKind};

#[derive(Clone, Debug)]
pub struct KernelEntry {
    pub parameters: Vec<KernelParameter>,
    /// It requires a size for its groups. Otherwise `threads` gives that.
    pub states_size: bool,
    /// 32 or 64.
    pub address_bits: u32,
    /// It does more with 16-bit floats than move them.
    pub computes_with_halves: bool,
}

/// Whether a module is for OpenCL. It need not have been validated.
pub fn is_for_opencl(words: &[u32]) -> bool {
    let mut capabilities = instructions(words).take_while(|own| own.op == Op::Capability);
    capabilities.any(|own| own.word(0) == Capability::Kernel as u32)
}

impl KernelEntry {
    /// `code` starts with the entry point's function.
    pub(super) fn new(
        all: &[Instruction],
        code: &[&Instruction],
        declarations: &Declarations,
        states_size: bool,
    ) -> KernelEntry {
        let layouts = c_layouts(all, declarations);
        let by_value =
            |ty: u32| layouts.get(&ty).map_or(ParameterKind::Handle, |own| ParameterKind::Bytes(own.bytes));
        let numbers = |scalar: Scalar, count| {
            let is_float = matches!(scalar, Scalar::Float { .. });
            ParameterKind::Numbers { number: NumberKind { is_float, bytes: scalar.bytes() as u64 }, count }
        };
        let parameter = |own: &&Instruction| KernelParameter {
            name: declarations.name(own.word(1)).map(str::to_owned),
            kind: match declarations.ty(own.word(0)).kind {
                Kind::Pointer { class, .. } if class == StorageClass::Workgroup as u32 => {
                    ParameterKind::Local
                }
                // That is how a structure is passed by value.
                Kind::Pointer { class, target } if class == StorageClass::Function as u32 => by_value(target),
                Kind::Pointer { .. } => ParameterKind::Buffer,
                Kind::Scalar(scalar) => numbers(scalar, 1),
                Kind::Vector { scalar, length } => numbers(scalar, length),
                _ => by_value(own.word(0)),
            },
        };
        let declared =
            code.iter().take_while(|own| own.op != Op::Label).filter(|own| own.op == Op::FunctionParameter);
        let is_narrow = |own: &Instruction| {
            own.op == Op::MemoryModel && own.word(0) == rspirv::spirv::AddressingModel::Physical32 as u32
        };
        KernelEntry {
            parameters: declared.map(parameter).collect(),
            states_size,
            address_bits: if all.iter().any(is_narrow) { 32 } else { 64 },
            computes_with_halves: computes_with_halves(code, declarations),
        }
    }
}

#[derive(Clone, Copy)]
struct CLayout {
    bytes: u64,
    alignment: u64,
}

/// The size and alignment that OpenCL C gives each type that has them.
fn c_layouts(all: &[Instruction], declarations: &Declarations) -> HashMap<u32, CLayout> {
    use Op::*;
    let mut layouts: HashMap<u32, CLayout> = HashMap::new();
    let is_type = |op| {
        matches!(
            op,
            TypeInt | TypeFloat | TypeVector | TypePointer | TypeForwardPointer | TypeArray | TypeStruct
        )
    };
    for id in all.iter().filter(|own| is_type(own.op)).map(|own| own.word(0)) {
        let (ty, is_packed) =
            (declarations.ty(id), declarations.decoration(id, Decoration::CPacked).is_some());
        let aligned = |bytes: u64, alignment| bytes.checked_next_multiple_of(alignment);
        let append = |whole: CLayout, member: &u32| {
            let member = layouts.get(member)?;
            let alignment = if is_packed { 1 } else { member.alignment };
            let bytes = aligned(whole.bytes, alignment)?.checked_add(member.bytes)?;
            Some(CLayout { bytes, alignment: alignment.max(whole.alignment) })
        };
        let layout = || match &ty.kind {
            Kind::Array { element, length: Length::Fixed(length) } => {
                let element = layouts.get(element)?;
                Some(CLayout { bytes: element.bytes.checked_mul(*length)?, ..*element })
            }
            Kind::Array { .. } => None,
            Kind::Struct { members } => {
                let whole = members.iter().try_fold(CLayout { bytes: 0, alignment: 1 }, append)?;
                Some(CLayout { bytes: aligned(whole.bytes, whole.alignment)?, ..whole })
            }
            _ => Some(CLayout {
                bytes: ty.packed.next_power_of_two(),
                alignment: ty.packed.next_power_of_two(),
            }),
        };
        if let Some(layout) = layout() {
            layouts.insert(id, layout);
        }
    }
    layouts
}

fn computes_with_halves(code: &[&Instruction], declarations: &Declarations) -> bool {
    use Op::*;
    let gives_half =
        |own: &Instruction| declarations.ty(own.word(0)).component() == Some(Scalar::Float { bits: 16 });
    let halves: HashSet<u32> = code.iter().filter(|own| gives_half(own)).map(|own| own.word(1)).collect();
    let only_moves = |op| {
        matches!(op, Load | Store | Phi | Select | Bitcast | CopyObject | Undef | ReturnValue)
            || matches!(op, Function | FunctionParameter | FunctionCall)
            || matches!(op, CompositeConstruct | CompositeExtract | CompositeInsert)
            || matches!(op, VectorExtractDynamic | VectorInsertDynamic | VectorShuffle)
    };
    let mut others = code.iter().filter(|own| !only_moves(own.op));
    others.any(|own| gives_half(own) || own.used_ids().into_iter().any(|id| halves.contains(&id)))
}
