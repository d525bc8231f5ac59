//! Whether what a case binds fits a module. None of it needs a device.

use super::module::{Descriptor, DescriptorKind, InterfaceBlock, Module};
use super::types::{Dimension, ImageType};
use crate::exec::{Bindings, Bound, Slot, Unfilled};

/// Why a case and its shader do not go together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Misfit {
    pub culprit: Culprit,
    pub message: String,
    pub help: Option<String>,
    /// The help is a block's layout, to set the case's own beside.
    pub shows_layout: bool,
}

/// The statement to point at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Shader,
    Push,
    Spec(u32),
    /// What fills this slot.
    Slot(Slot),
}

impl Module {
    /// Checks that every descriptor that the shader uses is filled with something that fits it.
    pub fn check(&self, bindings: &Bindings, push_bytes: usize) -> Result<(), Misfit> {
        if let Some(block) = self.push.as_ref().filter(|_| !bindings.leniency.short_push) {
            let culprit = if push_bytes == 0 { Culprit::Shader } else { Culprit::Push };
            check_block(block, push_bytes, "`push`", culprit)?;
        }
        self.descriptors_by_binding().try_for_each(check_aliases)?;
        for descriptor in &self.descriptors {
            descriptor.slots(bindings).try_for_each(|slot| descriptor.check(slot, bindings))?;
        }
        self.check_image_overlap(bindings)
    }

    /// The bytes that its descriptors cover.
    pub fn bound<'a>(&self, bindings: &'a Bindings) -> impl Iterator<Item = &'a Bound> {
        let with_bytes = self.descriptors.iter().filter(|it| !matches!(it.kind, DescriptorKind::Sampler));
        with_bytes.flat_map(|descriptor| descriptor.slots(bindings)).flat_map(|slot| bindings.levels(slot))
    }

    /// An image lives apart from its buffer's bytes, so a write to one would not show in the other.
    fn check_image_overlap(&self, bindings: &Bindings) -> Result<(), Misfit> {
        let mut uses = Vec::new();
        for descriptor in &self.descriptors {
            let image = descriptor.image().filter(|image| image.dimension != Dimension::Buffer);
            let writes = descriptor
                .image()
                .map_or(matches!(descriptor.kind, DescriptorKind::Storage(_)), |it| it.storage);
            for slot in descriptor.slots(bindings) {
                let levels: Vec<&Bound> = bindings.levels(slot).collect();
                uses.push((slot, levels, image.map(|image| (image.dimension, image.arrayed)), writes));
            }
        }
        for (slot, levels, view, writes) in uses.iter().filter(|(_, _, view, _)| view.is_some()) {
            for (other, other_levels, other_view, other_writes) in &uses {
                let overlap = levels.iter().any(|a| other_levels.iter().any(|b| a.overlaps(b)));
                if overlap && (*writes || *other_writes) && (levels, view) != (other_levels, other_view) {
                    let message = format!(
                        "{slot} and {other} share bytes that the shader may write, but not as the same image"
                    );
                    return Err(Misfit::new(Culprit::Slot(*slot), message));
                }
            }
        }
        Ok(())
    }
}

fn check_aliases(aliases: &[Descriptor]) -> Result<(), Misfit> {
    let class = |descriptor: &Descriptor| match (&descriptor.kind, descriptor.image()) {
        (DescriptorKind::Storage(_), _) => "a storage buffer",
        (DescriptorKind::Uniform(_), _) => "a uniform buffer",
        (_, Some(ImageType { dimension: Dimension::Buffer, storage: true, .. })) => "a storage texel buffer",
        (_, Some(ImageType { dimension: Dimension::Buffer, .. })) => "a uniform texel buffer",
        (_, Some(ImageType { storage: true, .. })) => "a storage image",
        _ => "a sampled image or sampler",
    };
    let first = &aliases[0];
    let Some(other) = aliases.iter().find(|other| class(other) != class(first)) else { return Ok(()) };
    let slot = Slot::new(first.set, first.binding, 0);
    let message = format!("the shader uses {slot} both as {} and as {}", class(first), class(other));
    Err(Misfit::new(Culprit::Shader, message).with_help("give each a binding number of its own"))
}

impl Descriptor {
    /// Each element's slot. An array of no stated length ends at the last element that is bound.
    pub fn slots(&self, bindings: &Bindings) -> impl Iterator<Item = Slot> + use<> {
        let (set, binding) = (self.set, self.binding);
        let count = self.count.unwrap_or_else(|| {
            let slots = bindings.buffers.keys().chain(bindings.samplers.keys());
            let indices =
                slots.filter(|slot| (slot.set, slot.binding) == (set, binding)).map(|slot| slot.index);
            indices.max().unwrap_or(0).saturating_add(1)
        });
        (0..count).map(move |index| Slot::new(set, binding, index))
    }

    pub fn image(&self) -> Option<ImageType> {
        match self.kind {
            DescriptorKind::Image(image) | DescriptorKind::ImageWithSampler(image) => Some(image),
            _ => None,
        }
    }

    pub fn has_sampler(&self) -> bool {
        matches!(self.kind, DescriptorKind::Sampler | DescriptorKind::ImageWithSampler(_))
    }

    fn check(&self, slot: Slot, bindings: &Bindings) -> Result<(), Misfit> {
        let place = self.name.as_ref().map_or(slot.to_string(), |name| format!("{slot} (`{name}`)"));
        let unfilled = |what: &str| {
            let index = if self.count == Some(1) { String::new() } else { format!(" index {}", slot.index) };
            Misfit::new(Culprit::Shader, format!("the shader uses {place}, and no {what} fills it"))
                .with_help(format!("give one `binding {} set {}{index}`", slot.binding, slot.set))
        };
        let is_sampler = matches!(self.kind, DescriptorKind::Sampler);
        let may_stay_unfilled = match bindings.leniency.unfilled {
            Unfilled::Error => false,
            // Vulkan has no null sampler.
            Unfilled::Null => !is_sampler,
            Unfilled::Unwritten => true,
        };
        if may_stay_unfilled && (is_sampler || bindings.levels(slot).next().is_none()) {
            return Ok(());
        }
        if self.has_sampler() && !bindings.samplers.contains_key(&slot) {
            return Err(unfilled("sampler"));
        }
        let bound = bindings.buffers.get(&slot);
        match &self.kind {
            DescriptorKind::Sampler => Ok(()),
            DescriptorKind::Storage(block) | DescriptorKind::Uniform(block) => {
                let bytes = bound.ok_or_else(|| unfilled("buffer"))?.range.len();
                if bytes == 0 {
                    return Err(Misfit::new(Culprit::Slot(slot), format!("the buffer at {place} is empty")));
                }
                if bindings.leniency.short_buffers {
                    return Ok(());
                }
                check_block(block, bytes, &format!("the buffer at {place}"), Culprit::Slot(slot))
            }
            DescriptorKind::Image(image) | DescriptorKind::ImageWithSampler(image) => {
                bound.ok_or_else(|| unfilled("image"))?;
                image.check(slot, &place, bindings)
            }
        }
    }
}

fn check_block(block: &InterfaceBlock, bytes: usize, what: &str, culprit: Culprit) -> Result<(), Misfit> {
    if bytes as u64 >= block.bytes {
        return Ok(());
    }
    let message = format!("{what} has {bytes} bytes, and the shader's block needs {}", block.bytes);
    let help = Some(format!("the shader's layout:\n{}", block.layout));
    Err(Misfit { culprit, message, help, shows_layout: true })
}

impl Misfit {
    pub(super) fn new(culprit: Culprit, message: impl Into<String>) -> Misfit {
        Misfit { culprit, message: message.into(), help: None, shows_layout: false }
    }

    pub(super) fn with_help(self, help: impl Into<String>) -> Misfit {
        Misfit { help: Some(help.into()), ..self }
    }
}
