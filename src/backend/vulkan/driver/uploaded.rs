//! The device's copy of a case's buffers, for one submission.

use std::collections::BTreeSet;

use ash::vk::{self, DescriptorType as Type};
use rayon::prelude::*;

use super::context::Commands;
use super::image::Images;
use super::layout::Layout;
use super::limits::{aligned, at_most};
use super::pipeline::{Filling, Fillings};
use super::{Buffer, Device, Stop};
use crate::backend::relocation::{self, AddressHolders, Relocation, Translation};
use crate::base::memory::{Contents, POISON};
use crate::exec::{Addresses, Bindings, Bound, Region, Slot, Unfilled};
use crate::spirv::Descriptor;

/// Poison after each buffer. Robust access may read it, and it shows an overrun where that is off.
const GUARD_BYTES: usize = 256;
/// The same before it. A multiple of every alignment, a 12-byte texel's too.
const FRONT_GUARD_BYTES: usize = 768;

/// Larger buffers are copied by several threads, since most of the time goes to page faults.
const COPY_CHUNK_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub struct CaseMemory<'a> {
    /// Every buffer of the case, at its `address`.
    pub regions: &'a [Region<'a>],
    /// The buffers whose type has a `u64`. Only they and push constants are searched for addresses.
    pub address_holders: &'a [usize],
    pub addresses: &'a Addresses,
}

pub struct Uploaded<'a> {
    device: &'a Device,
    memory: CaseMemory<'a>,
    /// Those that a shader can reach.
    buffers: Vec<Option<Buffer>>,
    /// The bytes of each front guard. There is none where robust access stops every stray write.
    front: usize,
    /// From the case's addresses to the device's, if a shader uses addresses.
    relocation: Option<Relocation>,
    forward: Translation,
}

impl<'a> Uploaded<'a> {
    /// `used` are the buffers that descriptors or commands name. With addresses, all can be reached.
    pub fn new(
        device: &'a Device,
        memory: CaseMemory<'a>,
        used: &BTreeSet<usize>,
        uses_addresses: bool,
    ) -> Result<Uploaded<'a>, Stop> {
        let is_robust = device.enabled.features.contains("robustBufferAccess");
        let front = if uses_addresses || !is_robust { FRONT_GUARD_BYTES } else { 0 };
        let upload = |(index, region): (usize, &Region)| {
            (uses_addresses || used.contains(&index))
                .then(|| guarded(device, front, region.bytes))
                .transpose()
        };
        let buffers = memory.regions.iter().enumerate().map(upload).collect::<Result<_, _>>()?;
        let mut uploaded =
            Uploaded { device, memory, buffers, front, relocation: None, forward: Translation::new() };
        if uses_addresses {
            uploaded.relocate();
        }
        Ok(uploaded)
    }

    fn relocate(&mut self) {
        let moves = self.memory.regions.iter().zip(self.buffers.iter().flatten()).map(|(region, buffer)| {
            let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle());
            // SAFETY: the device has the feature, since the module needs it, so the buffer is addressable.
            let start = unsafe { self.device.context.device.get_buffer_device_address(&info) };
            (region.address, region.bytes.len() as u64, start + self.front as u64)
        });
        let relocation = self.relocation.insert(Relocation::new(moves));
        let forward = relocation.translation(self.memory.addresses.values().iter().copied());
        self.each_holder(|bytes, _| relocation::translate(&forward, bytes));
        self.forward = forward;
    }

    /// Push constants, with the device's addresses.
    pub fn translated(&self, push: &[u8]) -> Vec<u8> {
        let mut push = push.to_vec();
        relocation::translate(&self.forward, &mut push);
        push
    }

    /// The device's buffer that has these bytes, and where they lie in it.
    pub fn locate(&self, bound: &Bound) -> (Bound, vk::Buffer) {
        assert!(
            bound.range.end <= self.memory.regions[bound.buffer].bytes.len(),
            "a slice beyond its buffer"
        );
        let buffer = self.buffers[bound.buffer].as_ref().expect("a buffer that is used was uploaded");
        let range = bound.range.start + self.front..bound.range.end + self.front;
        (Bound { range, ..bound.clone() }, buffer.handle())
    }

    /// As a command names the first of these bytes.
    pub fn start_of(&self, bound: &Bound) -> (vk::Buffer, u64) {
        let (located, buffer) = self.locate(bound);
        (buffer, located.range.start as u64)
    }

    /// The host's side of these bytes.
    pub fn host_mut(&mut self, bound: &Bound) -> &mut [u8] {
        let (located, _) = self.locate(bound);
        &mut self.buffers[bound.buffer].as_mut().expect("it was located").host_mut()[located.range]
    }

    /// What fills each element of the layout. `descriptors` has the variables of each of its bindings.
    pub fn fill<'d>(
        &self,
        layout: &Layout,
        descriptors: impl Iterator<Item = &'d [Descriptor]>,
        bindings: &Bindings,
        images: &mut Images,
    ) -> Result<Fillings, Stop> {
        let mut fillings = Fillings::default();
        for (entry, aliases) in layout.entries.iter().zip(descriptors) {
            let is_buffer = aliases.iter().all(|alias| alias.image().is_none() && !alias.has_sampler());
            for slot in (0..entry.count).map(|index| Slot::new(entry.set, entry.binding, index)) {
                let sampler =
                    bindings.samplers.get(&slot).filter(|_| aliases.iter().any(Descriptor::has_sampler));
                let has_bytes = entry.descriptor_type != Type::SAMPLER;
                let levels =
                    Vec::from_iter(bindings.levels(slot).filter(|_| has_bytes).map(|it| self.locate(it)));
                let is_unfilled = if has_bytes { levels.is_empty() } else { sampler.is_none() };
                let mut dynamic_offset = 0;
                fillings.elements.push(match levels.first() {
                    _ if is_unfilled && bindings.leniency.unfilled == Unfilled::Unwritten => Filling::Nothing,
                    Some((bound, buffer)) if is_buffer => {
                        let mut info = self.buffer_info(entry.descriptor_type, bound, *buffer)?;
                        if entry.is_dynamic() {
                            dynamic_offset = u32::try_from(info.offset).unwrap_or(0);
                            info.offset -= u64::from(dynamic_offset);
                        }
                        Filling::Buffer(info)
                    }
                    None if is_buffer => {
                        Filling::Buffer(vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE))
                    }
                    _ => images.filling(aliases, levels, sampler)?,
                });
                fillings.dynamic_offsets.extend(entry.is_dynamic().then_some(dynamic_offset));
            }
        }
        Ok(fillings)
    }

    fn buffer_info(
        &self,
        ty: Type,
        bound: &Bound,
        buffer: vk::Buffer,
    ) -> Result<vk::DescriptorBufferInfo, Stop> {
        let (core, range) = (&self.device.info.limits.core, bound.range.len() as u64);
        let start = bound.range.start - self.front;
        if matches!(ty, Type::STORAGE_BUFFER | Type::STORAGE_BUFFER_DYNAMIC) {
            at_most("maxStorageBufferRange", range, core.max_storage_buffer_range)?;
            aligned("minStorageBufferOffsetAlignment", start, core.min_storage_buffer_offset_alignment)?;
        } else {
            at_most("maxUniformBufferRange", range, core.max_uniform_buffer_range)?;
            aligned("minUniformBufferOffsetAlignment", start, core.min_uniform_buffer_offset_alignment)?;
        }
        Ok(vk::DescriptorBufferInfo { buffer, offset: bound.range.start as u64, range })
    }

    pub fn record_upload(&mut self, commands: &Commands) {
        if self
            .buffers
            .iter_mut()
            .flatten()
            .fold(false, |copied, buffer| buffer.record_upload(commands) | copied)
        {
            commands.barrier();
        }
    }

    pub fn record_download(&mut self, commands: &Commands) {
        if self.device.stages_buffers {
            commands.barrier();
            self.buffers
                .iter_mut()
                .flatten()
                .for_each(|buffer| buffer.record_download(commands, 0..buffer.length()));
        }
    }

    /// What each region holds once the submission has finished. `again` submits the same work once more.
    pub fn into_contents(
        mut self,
        again: impl FnOnce() -> Result<Uploaded<'a>, Stop>,
    ) -> Result<Vec<Contents>, Stop> {
        self.check_guards()?;
        if let Some(relocation) = self.relocation.take() {
            self.move_back(&relocation, self.memory.addresses, again)?;
        }
        let contents = |(buffer, region): (Option<Buffer>, &Region)| match buffer {
            Some(buffer) => buffer.into_part(self.front..self.front + region.bytes.len()),
            None => Ok(Box::new(region.bytes.to_vec()) as Contents),
        };
        self.buffers.into_iter().zip(self.memory.regions).map(contents).collect()
    }

    fn check_guards(&mut self) -> Result<(), Stop> {
        for (buffer, region) in self.buffers.iter_mut().zip(self.memory.regions).filter(|_| self.front > 0) {
            let Some(bytes) = buffer.as_mut().map(Buffer::host_mut) else { continue };
            let (length, address) = (region.bytes.len(), region.address);
            if let Some(at) =
                (0..self.front).chain(self.front + length..bytes.len()).find(|&at| bytes[at] != POISON)
            {
                return Err(Stop::stray_store(at as isize - self.front as isize, length, address));
            }
        }
        Ok(())
    }
}

impl AddressHolders for Uploaded<'_> {
    fn each_holder(&mut self, mut visit: impl FnMut(&mut [u8], &[u8])) {
        for &holder in self.memory.address_holders {
            let before = self.memory.regions[holder].bytes;
            if let Some(buffer) = &mut self.buffers[holder] {
                visit(&mut buffer.host_mut()[self.front..][..before.len()], before);
            }
        }
    }
}

fn guarded(device: &Device, front: usize, bytes: &[u8]) -> Result<Buffer, Stop> {
    let mut buffer = device.buffer(front + bytes.len() + GUARD_BYTES)?;
    let (before, rest) = buffer.write(0..buffer.length()).split_at_mut(front);
    let (contents, after) = rest.split_at_mut(bytes.len());
    before.fill(POISON);
    after.fill(POISON);
    if bytes.len() <= COPY_CHUNK_BYTES {
        contents.copy_from_slice(bytes);
    } else {
        let chunks = contents.par_chunks_mut(COPY_CHUNK_BYTES).zip(bytes.par_chunks(COPY_CHUNK_BYTES));
        chunks.for_each(|(to, from)| to.copy_from_slice(from));
    }
    Ok(buffer)
}
