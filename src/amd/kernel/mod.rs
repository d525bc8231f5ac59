//! Kernels as a compiler leaves them: in its assembly output or in a code object.
//!
//! The compiler's descriptor says how a wave starts, and its metadata where the arguments lie.
//! Invariant: both kinds of file become the same [`RawDescriptor`] and [`Metadata`] before either is read.

pub(super) mod bundle;
mod descriptor;
mod elf;
mod mesa;
mod metadata;
pub(super) mod names;
mod start;
mod triton;

pub(super) use descriptor::{RawDescriptor, setting};
pub(super) use elf::read_code_object;
pub(super) use mesa::{MESA_HEADER_BYTES, mesa_setting};
pub(super) use metadata::Metadata;
pub use start::{Start, coordinates, group_ids, lane_ids};
pub use triton::TritonMetadata;

use super::image::CodeImage;
use super::isa::Generation;
use super::launch::Mode;
use super::{ProgramRequest, Target, asm};
use crate::base::diag::TextError;

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    pub wave: u32,
    /// Bytes per group.
    pub lds: u32,
    /// Bytes per lane.
    pub scratch: u32,
    pub mode: Mode,
    /// The size of a group, if the source fixes it.
    pub threads: Option<[u32; 3]>,
    /// How many vector registers a wave is given, if the compiler says.
    pub vector_registers: Option<u32>,
    pub generation: Generation,
    descriptor: RawDescriptor,
    metadata: Option<metadata::KernelMetadata>,
    /// The bytes per group of each area whose address Triton's launcher adds to the arguments.
    work_areas: Vec<u32>,
}

/// The offset at which the program starts, and the kernel that starts there, if it has any.
pub(super) fn choose(image: &CodeImage, request: ProgramRequest) -> Result<(u32, Option<Kernel>), TextError> {
    let whole = |message: String| TextError::new(message, None);
    let kernels = || image.kernels.iter().map(|(name, _)| name.as_str());
    let labels = || image.labels.keys().map(String::as_str);
    let listed = || format!("the kernels are: {}", names::list(kernels()));
    let name = match (request.entry, image.kernels.as_slice()) {
        (Some(name), known) => {
            let found =
                if known.is_empty() { names::find(name, labels()) } else { names::find(name, kernels()) };
            found.map_err(|(message, help)| whole(message).with_help(help))?.unwrap_or(name)
        }
        (None, []) => return Ok((image.text.start, None)),
        (None, [(name, _)]) => name,
        (None, _) => {
            return Err(
                whole("there are several kernels: name one with `entry \"name\"`".into()).with_help(listed())
            );
        }
    };
    let descriptor = image.kernels.iter().find(|(known, _)| known == name);
    if descriptor.is_none() && !image.kernels.is_empty() {
        return Err(whole(format!("there is no kernel `{name}`")).with_help(listed()));
    }
    let entry = image
        .labels
        .get(name)
        .filter(|&&at| at % 4 == 0 && (image.text.start..=image.text.end).contains(&at));
    let missing =
        || whole(format!("no instruction has the label `{name}`")).with_help(names::suggest(name, labels()));
    let entry = *entry.ok_or_else(missing)?;
    let Some((_, descriptor)) = descriptor else { return Ok((entry, None)) };
    let kernel = Kernel::new(name, request.target.generation(), descriptor, image).map_err(whole)?;
    if let Some(wave) = request.wave.filter(|&wave| wave != kernel.wave) {
        return Err(whole(format!("`{}` was compiled for wave {}, not {wave}", kernel.name, kernel.wave)));
    }
    Ok((entry, Some(kernel)))
}

impl Kernel {
    fn new(
        name: &str,
        generation: Generation,
        descriptor: &RawDescriptor,
        image: &CodeImage,
    ) -> Result<Kernel, String> {
        // What HIP reserves when the compiler cannot bound the stack. A case may state more.
        const DYNAMIC_STACK: u32 = 1024;
        if descriptor.get(descriptor::FP16_OVERFLOW) == 1 {
            return Err(format!("`{name}` asks for f16 overflow to saturate, which is not modelled"));
        }
        let metadata = image.metadata.as_ref().and_then(|metadata| metadata.kernel(name));
        let stack = descriptor.get(descriptor::USES_DYNAMIC_STACK) * DYNAMIC_STACK;
        let kernel = Kernel {
            name: names::readable(name),
            wave: descriptor.wave(),
            lds: descriptor.lds().max(image.lds_end),
            scratch: descriptor.get(descriptor::SCRATCH_SIZE).saturating_add(stack),
            mode: descriptor.mode().within(generation),
            threads: metadata.and_then(|metadata| metadata.threads),
            vector_registers: descriptor
                .vector_registers
                .map(|count| count.clamp(1, 256).next_multiple_of(descriptor.vector_granule())),
            generation,
            descriptor: descriptor.clone(),
            metadata: metadata.cloned(),
            work_areas: Vec::new(),
        };
        kernel.check_group().map(|()| kernel)
    }

    fn check_group(&self) -> Result<(), String> {
        let lanes = self.threads.into_iter().flatten().fold(1, u32::saturating_mul);
        if !(1..=1024).contains(&lanes) || self.lds > 1 << 16 {
            return Err(format!(
                "`{}` asks for a group that no chip has: the limits are 1024 threads and 64 KiB of LDS",
                self.name
            ));
        }
        Ok(())
    }
}

/// The wave size of a text's kernels, which its instructions need before their descriptors come.
pub(super) fn wave_of_text(text: &str) -> Option<u32> {
    let wave = |value| if value == "0" { Some(64) } else { (value == "1").then_some(32) };
    let in_mesa = asm::values_of("enable_wavefront_size32 =", text);
    asm::values_of(".amdhsa_wavefront_size32", text).chain(in_mesa).find_map(wave)
}

pub(super) fn target_of_text(text: &str, asked: Target) -> Result<Target, String> {
    let mut ids = asm::values_of(".amdgcn_target", text).chain(asm::values_of(".amd_amdgpu_isa", text));
    ids.find_map(chip_in).map_or(Ok(asked), |chip| target_for_chip(chip, asked))
}

/// Of an id such as `amdgcn-amd-amdhsa--gfx1030:xnack-`.
fn chip_in(id: &str) -> Option<&str> {
    id[id.find("gfx")?..].split(':').next()
}

/// The target to read a chip's code for. The name of a generation takes all its chips.
fn target_for_chip(chip: &str, asked: Target) -> Result<Target, String> {
    let generation = asked.generation();
    match Target::of_chip(chip) {
        Some(Target::Gfx1013) if asked == Target::Rdna2 => Ok(Target::Gfx1013),
        Some(own) if own == asked || own.generation().target() == asked => Ok(asked),
        Some(own) if own.generation() != generation => {
            Err(format!("this was compiled for {chip}: its language is `{}`", own.generation().target()))
        }
        None if asked == generation.target() => {
            let example = generation.targets().nth(1).unwrap_or(asked);
            Err(format!("this was compiled for {chip}: compile it with `-mcpu={example}`"))
        }
        _ => Err(format!("this was compiled for {chip}, not for {asked}")),
    }
}
