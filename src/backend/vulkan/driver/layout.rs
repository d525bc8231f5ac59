//! A pipeline's layout: the descriptor type and count of each binding.

use ash::vk::{self, DescriptorType as Type};

use super::limits::at_most;
use super::{Limits, Stop};
use crate::exec::{Bindings, Unfilled};
use crate::spirv::{Descriptor, DescriptorKind, Dimension, Module, Stage};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Sorted by set and binding.
    pub entries: Vec<Entry>,
    /// A multiple of 4.
    pub push_bytes: u32,
    /// Elements may stay unwritten.
    pub is_partly_bound: bool,
    /// Those that see it.
    pub stages: vk::ShaderStageFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub set: u32,
    pub binding: u32,
    pub count: u32,
    pub descriptor_type: Type,
}

impl Entry {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.descriptor_type, Type::STORAGE_BUFFER_DYNAMIC | Type::UNIFORM_BUFFER_DYNAMIC)
    }
}

impl Layout {
    /// Bindings `0..count` of set 0.
    pub fn of_one_type(descriptor_type: Type, count: u32, push_bytes: u32) -> Layout {
        let entries =
            (0..count).map(|binding| Entry { set: 0, binding, count: 1, descriptor_type }).collect();
        Layout {
            entries,
            push_bytes: push_bytes.next_multiple_of(4),
            is_partly_bound: false,
            stages: vk::ShaderStageFlags::COMPUTE,
        }
    }

    /// For a module that the device and the bindings were checked against.
    pub fn of_module(module: &Module, bindings: &Bindings) -> Layout {
        let entry = |aliases: &[Descriptor]| {
            let slots = || aliases.iter().flat_map(|alias| alias.slots(bindings));
            let dynamic = slots().any(|slot| bindings.buffers.get(&slot).is_some_and(|bound| bound.dynamic));
            Entry {
                set: aliases[0].set,
                binding: aliases[0].binding,
                count: slots().map(|slot| slot.index + 1).max().unwrap_or(1),
                descriptor_type: descriptor_type(aliases, dynamic),
            }
        };
        let push_bytes = module.push.as_ref().map_or(0, |block| block.bytes.next_multiple_of(4) as u32);
        Layout {
            entries: module.descriptors_by_binding().map(entry).collect(),
            push_bytes,
            stages: if module.stage == Stage::Compute {
                vk::ShaderStageFlags::COMPUTE
            } else {
                vk::ShaderStageFlags::ALL_GRAPHICS
            },
            is_partly_bound: bindings.leniency.unfilled == Unfilled::Unwritten,
        }
    }

    pub fn set_count(&self) -> u64 {
        self.entries.last().map_or(0, |entry| u64::from(entry.set) + 1)
    }

    pub fn check(&self, limits: &Limits) -> Result<(), Stop> {
        /// Drivers allocate tables that binding numbers index.
        const HIGHEST_BINDING: u32 = 0xffff;
        let core = &limits.core;
        at_most("maxBoundDescriptorSets", self.set_count(), core.max_bound_descriptor_sets)?;
        at_most("maxPushConstantsSize", self.push_bytes.into(), core.max_push_constants_size)?;
        if self.entries.iter().any(|entry| entry.binding > HIGHEST_BINDING) {
            return Err(Stop::Error(format!("binding numbers are limited to {HIGHEST_BINDING}")));
        }
        let counted = |name: &str, limit: u32, types: &[Type]| {
            let entries = self.entries.iter().filter(|entry| types.contains(&entry.descriptor_type));
            at_most(name, entries.map(|entry| u64::from(entry.count)).sum(), limit)
        };
        let per_stage = |name: &str, limit, types: &[Type]| {
            counted(&format!("maxPerStageDescriptor{name}"), limit, types)
        };
        let (storage, uniform) = (Type::STORAGE_BUFFER_DYNAMIC, Type::UNIFORM_BUFFER_DYNAMIC);
        let combined = Type::COMBINED_IMAGE_SAMPLER;
        per_stage(
            "StorageBuffers",
            core.max_per_stage_descriptor_storage_buffers,
            &[Type::STORAGE_BUFFER, storage],
        )?;
        per_stage(
            "UniformBuffers",
            core.max_per_stage_descriptor_uniform_buffers,
            &[Type::UNIFORM_BUFFER, uniform],
        )?;
        per_stage("Samplers", core.max_per_stage_descriptor_samplers, &[Type::SAMPLER, combined])?;
        let sampled = [Type::SAMPLED_IMAGE, Type::UNIFORM_TEXEL_BUFFER, combined];
        per_stage("SampledImages", core.max_per_stage_descriptor_sampled_images, &sampled)?;
        let stored = [Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER];
        per_stage("StorageImages", core.max_per_stage_descriptor_storage_images, &stored)?;
        counted(
            "maxDescriptorSetStorageBuffersDynamic",
            core.max_descriptor_set_storage_buffers_dynamic,
            &[storage],
        )?;
        counted(
            "maxDescriptorSetUniformBuffersDynamic",
            core.max_descriptor_set_uniform_buffers_dynamic,
            &[uniform],
        )
    }
}

fn descriptor_type(aliases: &[Descriptor], dynamic: bool) -> vk::DescriptorType {
    let image = aliases.iter().find_map(Descriptor::image);
    match (&aliases[0].kind, image.map(|image| (image.dimension, image.storage))) {
        (DescriptorKind::Storage(_), _) if dynamic => Type::STORAGE_BUFFER_DYNAMIC,
        (DescriptorKind::Storage(_), _) => Type::STORAGE_BUFFER,
        (DescriptorKind::Uniform(_), _) if dynamic => Type::UNIFORM_BUFFER_DYNAMIC,
        (DescriptorKind::Uniform(_), _) => Type::UNIFORM_BUFFER,
        (_, None) => Type::SAMPLER,
        (_, Some((Dimension::Buffer, true))) => Type::STORAGE_TEXEL_BUFFER,
        (_, Some((Dimension::Buffer, false))) => Type::UNIFORM_TEXEL_BUFFER,
        (_, Some((_, true))) => Type::STORAGE_IMAGE,
        _ if aliases.iter().any(Descriptor::has_sampler) => Type::COMBINED_IMAGE_SAMPLER,
        _ => Type::SAMPLED_IMAGE,
    }
}
