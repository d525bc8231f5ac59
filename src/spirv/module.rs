//! A validated shader, with what its entry point uses.
//!
//! The words are never altered: a specialization travels beside them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bindings::{Culprit, Misfit};
use super::interface::Varying;
use super::kernel::KernelEntry;
use super::needs::{ImageUses, Needs};
use super::reflect::reflect;
use super::stage::Stage;
use super::types::{ImageType, Scalar};

#[derive(Clone, Debug)]
pub struct Module {
    pub words: Arc<[u32]>,
    /// The hash of the words.
    pub hash: blake3::Hash,
    pub stage: Stage,
    pub entry: String,
    /// Present for an OpenCL kernel.
    pub kernel: Option<KernelEntry>,
    /// The values that `specialize` gave. Every field below reflects them.
    pub specialization: BTreeMap<u32, Vec<u8>>,
    pub spec_constants: BTreeMap<u32, Scalar>,
    /// Outside the compute stage it is 1 x 1 x 1.
    pub local_size: [u32; 3],
    /// The specialization constant that is that size along each axis, if one is.
    pub size_constants: [Option<u32>; 3],
    /// Sorted by set and binding. Variables that alias one binding each have an entry.
    pub descriptors: Vec<Descriptor>,
    pub push: Option<InterfaceBlock>,
    /// Those that it uses, and all that it declares. Built-in ones are left out.
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    /// Of a geometry shader, how many vertices each of its inputs has.
    pub primitive_vertices: Option<u32>,
    pub shared_bytes: u64,
    pub needs: Needs,
    pub has_loop: bool,
}

#[derive(Clone, Debug)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    /// The variable's or block's name, if the module has names.
    pub name: Option<String>,
    /// 1 for a single descriptor, and `None` for an array whose length the case decides.
    pub count: Option<u32>,
    pub kind: DescriptorKind,
    pub image_uses: ImageUses,
}

#[derive(Clone, Debug)]
pub enum DescriptorKind {
    Storage(InterfaceBlock),
    Uniform(InterfaceBlock),
    Image(ImageType),
    ImageWithSampler(ImageType),
    Sampler,
}

#[derive(Clone, Debug)]
pub struct InterfaceBlock {
    /// The least that a buffer must hold.
    pub bytes: u64,
    /// A table of its members.
    pub layout: String,
}

impl Module {
    /// Reflects words that SPIRV-Tools has validated. With no `entry`, it takes the stage's only
    /// entry point, or `main`.
    pub(crate) fn from_validated(
        words: Arc<[u32]>,
        stage: Stage,
        entry: Option<&str>,
    ) -> Result<Module, Misfit> {
        reflect(words, stage, entry, BTreeMap::new())
    }

    /// The module with these little-endian values for its specialization constants.
    pub fn specialize(self: &Arc<Self>, values: &BTreeMap<u32, Vec<u8>>) -> Result<Arc<Module>, Misfit> {
        if *values == self.specialization {
            return Ok(Arc::clone(self));
        }
        for (&id, bytes) in values {
            let scalar = self.spec_constant(id)?;
            if bytes.len() != scalar.bytes() {
                let bits = bytes.len() * 8;
                let message =
                    format!("specialization constant {id} is {scalar}, but the value has {bits} bits");
                return Err(Misfit::new(Culprit::Spec(id), message));
            }
        }
        let mut module = reflect(Arc::clone(&self.words), self.stage, Some(&self.entry), values.clone())?;
        module.needs.features.extend(self.needs.features.iter().cloned());
        Ok(Arc::new(module))
    }

    pub fn spec_constant(&self, id: u32) -> Result<Scalar, Misfit> {
        self.spec_constants.get(&id).copied().ok_or_else(|| {
            let known: Vec<String> =
                self.spec_constants.iter().map(|(id, ty)| format!("{id} ({ty})")).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            Misfit::new(Culprit::Spec(id), format!("the shader has no specialization constant {id}"))
                .with_help(format!("it has {known}"))
        })
    }

    /// For each binding, the variables that share it.
    pub fn descriptors_by_binding(&self) -> impl Iterator<Item = &[Descriptor]> {
        self.descriptors.chunk_by(|a, b| (a.set, a.binding) == (b.set, b.binding))
    }

    pub fn uses_subgroups(&self) -> bool {
        let is_of_subgroups =
            |name: &String| ["Group", "Subgroup", "Cooperative"].iter().any(|it| name.starts_with(it));
        self.needs.declared.iter().any(is_of_subgroups)
    }

    /// Whether it uses subgroups, in a version that leaves their size to the driver.
    pub fn sees_any_subgroup_size(&self) -> bool {
        self.words[1] >= super::VERSION_1_6 && self.uses_subgroups()
    }

    /// Whether it reaches buffers through their addresses.
    pub fn uses_addresses(&self) -> bool {
        self.needs.declared.contains("PhysicalStorageBufferAddresses")
    }
}
