//! Images with several samples in each texel.
//!
//! No command copies samples to or from a buffer. So each such image has a plain twin, in which a
//! texel's samples lie side by side as they do in the case's array, and a shader copies between the two.
//! It sees both as unsigned integers, so that every bit survives.

use std::sync::Arc;

use ash::vk;

use super::context::{Commands, Owned};
use super::layout::Layout;
use super::pipeline::{Filling, Fillings, Groups, Pipeline};
use super::{Device, Stop};
use crate::exec::{Format, Numeric, Texels};
use crate::spirv::{Dimension, Extent, ImageType, sample_copy};

pub const TWIN: ImageType = ImageType {
    dimension: Dimension::Two,
    arrayed: true,
    multisampled: false,
    storage: true,
    numeric: Numeric::Uint,
    format: None,
};

pub fn twin_texels(format: &Format, extent: Extent) -> Result<Texels, Stop> {
    let mut raw =
        ["r8_uint", "r16_uint", "r32_uint", "rg32_uint", "rgba32_uint"].into_iter().filter_map(Format::named);
    let raw = raw.find(|raw| raw.texel_bytes() == format.texel_bytes());
    let raw = raw.ok_or_else(|| {
        Stop::Unsupported(format!("the device lacks multisampled images in {}", format.name))
    })?;
    let [width, height, _] = extent.size;
    Ok(Texels { format: raw, shape: vec![extent.layers, height, width * extent.samples] })
}

/// A copy of every sample, from the twin or to it.
pub struct SampleCopy {
    pipeline: Arc<Pipeline>,
    fillings: Fillings,
    groups: [u32; 3],
}

impl SampleCopy {
    /// `views` are of the twin and of the image, both as arrays in the twin's format.
    pub fn new(
        device: &Device,
        owned: &mut Owned,
        views: [vk::ImageView; 2],
        format: &Format,
        extent: Extent,
        fills: bool,
    ) -> Result<SampleCopy, Stop> {
        let words = sample_copy(format.texel_bytes(), extent.samples as u32, fills);
        let pipeline =
            device.own_pipeline(&words, Layout::of_one_type(vk::DescriptorType::STORAGE_IMAGE, 2, 0))?;
        let general = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
        let elements = views.map(|view| Filling::Image(general.image_view(view))).into();
        let fillings = Fillings { elements, sets: Some(pipeline.new_sets(owned)?), ..Fillings::default() };
        let groups =
            [extent.size[0] * extent.samples, extent.size[1], extent.layers].map(|count| count as u32);
        Ok(SampleCopy { pipeline, fillings, groups })
    }

    pub fn record(&self, commands: &Commands) {
        commands.barrier();
        self.pipeline.record(commands, &self.fillings, &[], Groups::Stated(self.groups));
        commands.barrier();
    }
}
