//! What a device can do with each format, against what a shader does with an image.

use ash::vk::{self, FormatFeatureFlags2 as Feature};

use super::{Device, Stop};
use crate::exec::{Format, Sampler};
use crate::spirv::{Descriptor, Dimension, ImageType};

impl Device {
    /// The features of the format, as long as they suffice for each of a binding's variables.
    pub(super) fn check_format(
        &self,
        format: &Format,
        aliases: &[Descriptor],
        sampler: Option<&Sampler>,
    ) -> Result<Feature, Stop> {
        let images = || aliases.iter().filter_map(|alias| Some((alias.image()?, alias)));
        let needed =
            images().fold(Feature::empty(), |all, (image, alias)| all | needed(image, alias, sampler));
        let offered =
            self.format_features(format, images().any(|(image, _)| image.dimension == Dimension::Buffer));
        if offered.contains(needed) {
            return Ok(offered);
        }
        let lacking = needed & !offered;
        Err(Stop::Unsupported(format!("the device lacks the format feature {lacking:?} for {}", format.name)))
    }

    /// In a texel buffer, or else in an image.
    pub(super) fn format_features(&self, format: &Format, in_buffer: bool) -> Feature {
        let tells_all = self.info.has("VK_KHR_format_feature_flags2");
        let (mut first, mut all) = (vk::FormatProperties2::default(), vk::FormatProperties3::default());
        if tells_all {
            first = first.push_next(&mut all);
        }
        let (instance, number) = (&self.context.instance.handle, vk::Format::from_raw(format.vulkan));
        // SAFETY: every format in the table is in Vulkan 1.0, and the device knows each structure.
        unsafe { instance.get_physical_device_format_properties2(self.info.physical, number, &mut first) };
        let first = first.format_properties;
        if tells_all {
            return if in_buffer { all.buffer_features } else { all.optimal_tiling_features };
        }
        // On such a device the module's capabilities stand for these, whatever the format.
        let implied = Feature::STORAGE_READ_WITHOUT_FORMAT
            | Feature::STORAGE_WRITE_WITHOUT_FORMAT
            | when(format.is_depth(), Feature::SAMPLED_IMAGE_DEPTH_COMPARISON);
        let told = if in_buffer { first.buffer_features } else { first.optimal_tiling_features };
        Feature::from_raw(told.as_raw().into()) | implied
    }
}

fn needed(image: ImageType, descriptor: &Descriptor, sampler: Option<&Sampler>) -> Feature {
    let (uses, copied) = (descriptor.image_uses, Feature::TRANSFER_SRC | Feature::TRANSFER_DST);
    let is_linear = sampler.is_some_and(|sampler| {
        let filters = [sampler.mag_filter, sampler.min_filter, sampler.mip_filter];
        filters.contains(&vk::Filter::LINEAR.as_raw()) && sampler.compare.is_none()
    });
    let without_format = when(uses.reads, Feature::STORAGE_READ_WITHOUT_FORMAT)
        | when(uses.writes, Feature::STORAGE_WRITE_WITHOUT_FORMAT);
    let of_kind = match (image.dimension, image.storage) {
        (Dimension::Buffer, true) => {
            Feature::STORAGE_TEXEL_BUFFER | when(uses.atomics, Feature::STORAGE_TEXEL_BUFFER_ATOMIC)
        }
        (Dimension::Buffer, false) => Feature::UNIFORM_TEXEL_BUFFER,
        (_, true) => copied | Feature::STORAGE_IMAGE | when(uses.atomics, Feature::STORAGE_IMAGE_ATOMIC),
        (_, false) => copied | Feature::SAMPLED_IMAGE | when(is_linear, Feature::SAMPLED_IMAGE_FILTER_LINEAR),
    };
    of_kind
        | when(image.format.is_none(), without_format)
        | when(uses.compares, Feature::SAMPLED_IMAGE_DEPTH_COMPARISON)
        // A shader of our own stores its samples.
        | when(image.multisampled, Feature::STORAGE_IMAGE)
}

fn when(condition: bool, feature: Feature) -> Feature {
    if condition { feature } else { Feature::empty() }
}
