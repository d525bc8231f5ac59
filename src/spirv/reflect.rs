//! Finds what a module's entry point uses: sizes, descriptors, push constants and features.
//!
//! A variable counts only if a function that the entry point can call mentions it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::bindings::{Culprit, Misfit};
use super::constants::Constant;
use super::declarations::{Declarations, Variable};
use super::instruction::{Instruction, instructions};
use super::interface::{primitive_vertices, varyings};
use super::kernel::{KernelEntry, is_for_opencl};
use super::module::{Descriptor, DescriptorKind, Module};
use super::needs::{ImageUses, Values};
use super::stage::Stage;
use super::types::{Dimension, Kind, Length};
use crate::base::diag::suggest;

pub fn reflect(
    words: Arc<[u32]>,
    stage: Stage,
    entry: Option<&str>,
    specialization: BTreeMap<u32, Vec<u8>>,
) -> Result<Module, Misfit> {
    let all: Vec<Instruction> = instructions(&words).collect();
    let declarations = Declarations::read(&all, &specialization);
    let (function, entry) = entry_point(&all, stage, entry)?;
    let is_mode = |it: &&Instruction| matches!(it.op, Op::ExecutionMode | Op::ExecutionModeId);
    let modes: Vec<&Instruction> =
        all.iter().filter(is_mode).filter(|mode| mode.word(0) == function).collect();
    let code = reachable_code(&all, function);
    let used: HashSet<u32> = code.iter().flat_map(|instruction| instruction.used_ids()).collect();
    let variables: Vec<&Variable> =
        declarations.variables.iter().filter(|it| used.contains(&it.id)).collect();
    let of_class = |class: StorageClass| variables.iter().copied().filter(move |it| it.class == class as u32);

    let values = Values::new(&all, &declarations);
    let mut needs = values.needs(&all, &modes);
    if of_class(StorageClass::Workgroup).any(|variable| variable.initialized) {
        needs.features.insert("shaderZeroInitializeWorkgroupMemory".to_owned());
    }
    if words.get(1).is_some_and(|&version| version >= super::VERSION_1_6) {
        needs.features.insert("vulkan1.3".to_owned());
    }
    let mut descriptors = Vec::new();
    for variable in &variables {
        descriptors.extend(descriptor(variable, &declarations, |image| values.image_uses(&code, image))?);
    }
    descriptors.sort_by_key(|descriptor| (descriptor.set, descriptor.binding));
    let is_size = |mode: &&Instruction| {
        matches!(
            ExecutionMode::from_u32(mode.word(1)),
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId)
        )
    };
    let kernel = is_for_opencl(&words)
        .then(|| KernelEntry::new(&all, &code, &declarations, modes.iter().any(is_size)));
    let has_size = stage == Stage::Compute && kernel.as_ref().is_none_or(|kernel| kernel.states_size);
    let (local_size, size_constants) =
        if has_size { local_size(&modes, &declarations)? } else { ([1; 3], [None; 3]) };
    let is_entry = |it: &&Instruction| it.op == Op::EntryPoint && it.word(1) == function;
    let interface: HashSet<u32> =
        all.iter().filter(is_entry).flat_map(|it| it.words_from(2)).copied().collect();
    let outputs = declarations
        .variables
        .iter()
        .filter(|it| it.class == StorageClass::Output as u32 && interface.contains(&it.id));

    Ok(Module {
        hash: blake3::hash(bytemuck::cast_slice(&words)),
        stage,
        entry,
        kernel,
        specialization,
        local_size,
        size_constants,
        descriptors,
        push: of_class(StorageClass::PushConstant).next().map(|it| declarations.block(it.pointee)),
        inputs: varyings(of_class(StorageClass::Input), &declarations),
        outputs: varyings(outputs, &declarations),
        primitive_vertices: modes
            .iter()
            .find_map(|mode| primitive_vertices(mode.word(1)))
            .filter(|_| stage == Stage::Geometry),
        shared_bytes: shared_bytes(of_class(StorageClass::Workgroup), &declarations),
        needs,
        has_loop: code.iter().any(|instruction| instruction.op == Op::LoopMerge),
        spec_constants: declarations.spec_constants,
        words: Arc::clone(&words),
    })
}

fn shader_error(message: impl Into<String>) -> Misfit {
    Misfit::new(Culprit::Shader, message)
}

fn entry_point(all: &[Instruction], stage: Stage, wanted: Option<&str>) -> Result<(u32, String), Misfit> {
    let model = stage.execution_model() as u32;
    let is_of_stage =
        |own: u32| own == model || stage == Stage::Compute && own == ExecutionModel::Kernel as u32;
    let entries = all.iter().filter(|it| it.op == Op::EntryPoint && is_of_stage(it.word(0)));
    let (functions, names): (Vec<u32>, Vec<String>) = entries.map(|it| (it.word(1), it.string(2))).unzip();
    let name = match (wanted, names.as_slice()) {
        (_, []) => return Err(shader_error(format!("the shader has no {stage} entry point"))),
        (None, [only]) => only,
        _ => wanted.unwrap_or("main"),
    };
    let at = names.iter().position(|known| known == name).ok_or_else(|| {
        let listed = format!("choose one with `entry \"name\"`: {}", names.join(", "));
        shader_error(format!("the shader has no {stage} entry point `{name}`"))
            .with_help(suggest(name, &names).unwrap_or(listed))
    })?;
    Ok((functions[at], name.to_owned()))
}

fn reachable_code<'a>(all: &'a [Instruction<'a>], entry: u32) -> Vec<&'a Instruction<'a>> {
    let mut functions: HashMap<u32, &[Instruction]> = all
        .chunk_by(|_, next| next.op != Op::Function)
        .filter(|chunk| chunk[0].op == Op::Function)
        .map(|body| (body[0].word(1), body))
        .collect();
    let (mut code, mut waiting) = (Vec::new(), vec![entry]);
    while let Some(function) = waiting.pop() {
        let body = functions.remove(&function).unwrap_or_default();
        waiting.extend(body.iter().filter(|it| it.op == Op::FunctionCall).map(|call| call.word(2)));
        code.extend(body);
    }
    code
}

/// The size, and the specialization constants that it is made of. A constant decorated
/// `WorkgroupSize` overrides either execution mode.
fn local_size(
    modes: &[&Instruction],
    declarations: &Declarations,
) -> Result<([u32; 3], [Option<u32>; 3]), Misfit> {
    let operands = |wanted: ExecutionMode| {
        modes.iter().find(|mode| mode.word(1) == wanted as u32).map(|mode| mode.words_from(2))
    };
    let built_in = declarations.built_in_constant(BuiltIn::WorkgroupSize as u32);
    let parts: Vec<Constant> = match (built_in, operands(ExecutionMode::LocalSizeId)) {
        (Some(constant), _) => constant.parts().to_vec(),
        (None, Some(ids)) => ids.iter().map(|&id| declarations.constant(id)).collect(),
        (None, None) => {
            let sizes = operands(ExecutionMode::LocalSize).unwrap_or_default();
            sizes.iter().map(|&size| Constant::scalar(size.into(), 32)).collect()
        }
    };
    let spec_id =
        |axis: usize| if let Constant::Scalar { spec_id, .. } = parts[axis] { spec_id } else { None };
    let sizes: Option<Vec<u32>> = parts.iter().map(|part| u32::try_from(part.value()?.bits).ok()).collect();
    match sizes.as_deref() {
        Some(&[x, y, z]) if x > 0 && y > 0 && z > 0 => Ok(([x, y, z], [0, 1, 2].map(spec_id))),
        Some(&[x, y, z]) => {
            Err(shader_error(format!("the shader's workgroup size, {x} x {y} x {z}, is empty")))
        }
        _ => Err(shader_error("the shader's workgroup size has no value that can be computed")),
    }
}

fn descriptor(
    variable: &Variable,
    declarations: &Declarations,
    image_uses: impl Fn(&Kind) -> ImageUses,
) -> Result<Option<Descriptor>, Misfit> {
    let Some(binding) = declarations.decoration(variable.id, Decoration::Binding) else { return Ok(None) };
    let set = declarations.decoration(variable.id, Decoration::DescriptorSet).unwrap_or(0);
    let refuse = |why: &str| shader_error(format!("binding {binding} of set {set} {why}"));
    let (ty, count) = match declarations.ty(variable.pointee).kind {
        Kind::Array { element, length: Length::Runtime } => (element, None),
        Kind::Array { element, length } => match length {
            Length::Fixed(length @ 1..=0xffff_ffff) => (element, Some(length as u32)),
            _ => return Err(refuse("is an array with no valid length")),
        },
        _ => (variable.pointee, Some(1)),
    };
    let is_storage = variable.class == StorageClass::StorageBuffer as u32
        || declarations.decoration(ty, Decoration::BufferBlock).is_some();
    let kind = match declarations.ty(ty).kind {
        Kind::Struct { .. } if is_storage => DescriptorKind::Storage(declarations.block(ty)),
        Kind::Struct { .. } => DescriptorKind::Uniform(declarations.block(ty)),
        Kind::SampledImage(image) if image.dimension != Dimension::Buffer => {
            DescriptorKind::ImageWithSampler(image)
        }
        Kind::Image(image) | Kind::SampledImage(image) => DescriptorKind::Image(image),
        Kind::Sampler => DescriptorKind::Sampler,
        _ => {
            return Err(refuse("is not a buffer, a sampler or an image, so no case can fill it"));
        }
    };
    let name = declarations.name(variable.id).or(declarations.name(ty)).map(str::to_owned);
    let image_uses = match &declarations.ty(ty).kind {
        image @ (Kind::Image(_) | Kind::SampledImage(_)) => image_uses(image),
        _ => ImageUses::default(),
    };
    Ok(Some(Descriptor { set, binding, name, count, kind, image_uses }))
}

/// Blocks in shared memory alias each other, and other variables add up.
fn shared_bytes<'a>(variables: impl Iterator<Item = &'a Variable>, declarations: &Declarations) -> u64 {
    variables.fold(0, |total, variable| {
        let ty = declarations.ty(variable.pointee);
        match declarations.decoration(variable.pointee, Decoration::Block) {
            Some(_) => total.max(ty.extent),
            None => total.saturating_add(ty.packed),
        }
    })
}
