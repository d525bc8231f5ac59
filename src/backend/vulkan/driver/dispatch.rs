//! One dispatch of a user's module over a case's buffers.

use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, DescriptorType as Type};
use rayon::prelude::*;

use super::addresses::Relocation;
use super::image::Images;
use super::layout::Layout;
use super::limits::{aligned, at_most};
use super::pipeline::{Filling, Pipeline, Recipe};
use super::{Buffer, Device, Stop};
use crate::base::memory::{Contents, POISON};
use crate::exec::{Bindings, Bound, Region, Slot, Subgroup};
use crate::spirv::{Descriptor, Module};

/// Poison after each buffer. Robust access may read it, and it shows an overrun through an address.
const GUARD_BYTES: usize = 256;

/// Larger buffers are copied by several threads, since most of the time goes to page faults.
const COPY_CHUNK_BYTES: usize = 4 << 20;

pub struct ModuleDispatch<'a> {
    /// Already specialized.
    pub module: &'a Module,
    pub groups: [u32; 3],
    pub subgroup: Subgroup,
    pub push: &'a [u8],
    /// Every buffer of the case, at its `address`.
    pub memory: &'a [Region<'a>],
    /// The buffers whose type has a `u64`. Only they and `push` are searched for addresses.
    pub address_holders: &'a [usize],
    pub bindings: &'a Bindings,
    pub deadline: Instant,
}

/// The device's copy of each buffer that the shader can reach.
type Uploaded = [Option<Buffer>];

impl Device {
    /// What each region holds afterwards.
    pub fn dispatch(&self, dispatch: &ModuleDispatch) -> Result<Vec<Contents>, Stop> {
        let &ModuleDispatch { module, bindings, subgroup, groups, .. } = dispatch;
        module.check(bindings, dispatch.push.len()).map_err(|misfit| Stop::Error(misfit.message))?;
        self.info.limits.check_groups(groups)?;
        let pipeline = self.module_pipeline(module, subgroup, bindings)?;

        let mut buffers = self.upload(dispatch)?;
        let mut push = dispatch.push.to_vec();
        let relocation = module.uses_addresses().then(|| self.relocate(dispatch, &mut buffers, &mut push));
        let mut images = Images::new(self);
        let (fillings, dynamic_offsets) = self.fill(dispatch, &pipeline.layout, &buffers, &mut images)?;

        self.context.submit(dispatch.deadline, |commands| {
            if buffers
                .iter_mut()
                .flatten()
                .fold(false, |copied, buffer| buffer.record_upload(commands) | copied)
            {
                commands.barrier();
            }
            images.record_upload(commands);
            pipeline.record(commands, &fillings, &dynamic_offsets, &push, groups);
            images.record_download(commands);
            if self.stages_buffers {
                commands.barrier();
                buffers
                    .iter_mut()
                    .flatten()
                    .for_each(|buffer| buffer.record_download(commands, 0..buffer.length()));
            }
        })?;
        if let Some(relocation) = relocation {
            restore_addresses(dispatch, &relocation, &mut buffers)?;
        }
        let contents = |(buffer, region): (Option<Buffer>, &Region)| match buffer {
            Some(mut buffer) => {
                buffer.truncate(region.bytes.len());
                buffer.into_contents()
            }
            None => Ok(Box::new(region.bytes.to_vec()) as Contents),
        };
        buffers.into_iter().zip(dispatch.memory).map(contents).collect()
    }

    /// The module's pipeline, which the device keeps for a while. The bindings must fit the module.
    pub fn module_pipeline(
        &self,
        module: &Module,
        subgroup: Subgroup,
        bindings: &Bindings,
    ) -> Result<Arc<Pipeline>, Stop> {
        self.check_module(module, subgroup)?;
        let (entry, specialization) = (module.entry.clone(), module.specialization.clone());
        let layout = Layout::of_module(module, bindings);
        self.cached_pipeline(
            &module.words,
            Recipe { module: module.hash, entry, specialization, subgroup, layout },
        )
    }

    fn upload(&self, dispatch: &ModuleDispatch) -> Result<Vec<Option<Buffer>>, Stop> {
        let mut reachable = vec![dispatch.module.uses_addresses(); dispatch.memory.len()];
        for slot in
            dispatch.module.descriptors.iter().flat_map(|descriptor| descriptor.slots(dispatch.bindings))
        {
            for bound in dispatch.bindings.levels(slot) {
                assert!(
                    bound.range.end <= dispatch.memory[bound.buffer].bytes.len(),
                    "a slice beyond its buffer"
                );
                reachable[bound.buffer] = true;
            }
        }
        let upload = |bytes: &[u8]| {
            let mut buffer = self.buffer(bytes.len() + GUARD_BYTES)?;
            let (contents, guard) = buffer.write(0..bytes.len() + GUARD_BYTES).split_at_mut(bytes.len());
            guard.fill(POISON);
            if bytes.len() <= COPY_CHUNK_BYTES {
                contents.copy_from_slice(bytes);
            } else {
                let chunks =
                    contents.par_chunks_mut(COPY_CHUNK_BYTES).zip(bytes.par_chunks(COPY_CHUNK_BYTES));
                chunks.for_each(|(to, from)| to.copy_from_slice(from));
            }
            Ok(buffer)
        };
        let regions = dispatch.memory.iter().zip(reachable);
        regions.map(|(region, reachable)| reachable.then(|| upload(region.bytes)).transpose()).collect()
    }

    fn relocate(&self, dispatch: &ModuleDispatch, buffers: &mut Uploaded, push: &mut [u8]) -> Relocation {
        let relocation =
            Relocation::new(dispatch.memory.iter().zip(buffers.iter().flatten()).map(|(region, buffer)| {
                let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle());
                // SAFETY: the device has the feature, since the module needs it, so the buffer is addressable.
                (region.address, region.bytes.len() as u64, unsafe {
                    self.context.device.get_buffer_device_address(&info)
                })
            }));
        relocation.apply(push);
        for &holder in dispatch.address_holders {
            buffers[holder].iter_mut().for_each(|buffer| relocation.apply(buffer.host_mut()));
        }
        relocation
    }

    /// What fills each element of the layout, and the dynamic offsets.
    fn fill(
        &self,
        dispatch: &ModuleDispatch,
        layout: &Layout,
        buffers: &Uploaded,
        images: &mut Images,
    ) -> Result<(Vec<Filling>, Vec<u32>), Stop> {
        let (mut fillings, mut dynamic_offsets) = (Vec::new(), Vec::new());
        let with_handle = |bound: &Bound| Some((bound.clone(), buffers[bound.buffer].as_ref()?.handle()));
        for (entry, aliases) in layout.entries.iter().zip(dispatch.module.descriptors_by_binding()) {
            let image = aliases.iter().find_map(Descriptor::image);
            for slot in (0..entry.count).map(|index| Slot::new(entry.set, entry.binding, index)) {
                let levels: Vec<_> = dispatch.bindings.levels(slot).filter_map(with_handle).collect();
                let sampler = dispatch
                    .bindings
                    .samplers
                    .get(&slot)
                    .filter(|_| aliases.iter().any(Descriptor::has_sampler));
                fillings.push(match levels.first() {
                    Some((bound, buffer)) if image.is_none() && sampler.is_none() => {
                        self.buffer_filling(entry.descriptor_type, bound, *buffer, &mut dynamic_offsets)?
                    }
                    _ => images.filling(image, levels, sampler)?,
                });
            }
        }
        Ok((fillings, dynamic_offsets))
    }

    fn buffer_filling(
        &self,
        descriptor_type: Type,
        bound: &Bound,
        buffer: vk::Buffer,
        dynamic_offsets: &mut Vec<u32>,
    ) -> Result<Filling, Stop> {
        let (core, start, range) = (&self.info.limits.core, bound.range.start, bound.range.len() as u64);
        if matches!(descriptor_type, Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC) {
            at_most("maxStorageBufferRange", range, core.max_storage_buffer_range)?;
            aligned("minStorageBufferOffsetAlignment", start, core.min_storage_buffer_offset_alignment)?;
        } else {
            at_most("maxUniformBufferRange", range, core.max_uniform_buffer_range)?;
            aligned("minUniformBufferOffsetAlignment", start, core.min_uniform_buffer_offset_alignment)?;
        }
        let mut offset = start as u64;
        if matches!(descriptor_type, Type::STORAGE_BUFFER_DYNAMIC | Type::UNIFORM_BUFFER_DYNAMIC) {
            let dynamic = u32::try_from(start).unwrap_or(0);
            dynamic_offsets.push(dynamic);
            offset -= u64::from(dynamic);
        }
        Ok(Filling::Buffer(vk::DescriptorBufferInfo { buffer, offset, range }))
    }
}

/// Also reports a write into a guard, which robust access does not prevent through an address.
fn restore_addresses(
    dispatch: &ModuleDispatch,
    forward: &Relocation,
    buffers: &mut Uploaded,
) -> Result<(), Stop> {
    let backward = forward.inverse();
    for (index, (buffer, region)) in buffers.iter_mut().flatten().zip(dispatch.memory).enumerate() {
        let (contents, guard) = buffer.host_mut().split_at_mut(region.bytes.len());
        if let Some(at) = guard.iter().position(|&byte| byte != POISON) {
            let (byte, length, address) = (contents.len() + at, contents.len(), region.address);
            let message =
                format!("the shader wrote byte {byte} of the {length}-byte buffer at address {address:#x}");
            return Err(Stop::Fault { offset: None, message });
        }
        if dispatch.address_holders.contains(&index) {
            backward.undo(forward, contents, region.bytes);
        }
    }
    Ok(())
}
