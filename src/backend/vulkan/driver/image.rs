//! Images, samplers and texel buffers, which last for one dispatch.
//!
//! An image is filled from its buffers before the dispatch, and copied back if it is a storage image.

use ash::vk::{self, FormatFeatureFlags as Feature, ImageLayout};

use super::context::{Commands, Owned};
use super::limits::{aligned, at_most};
use super::pipeline::Filling;
use super::{Device, Stop};
use crate::exec::{Bound, Format, Sampler, Texels};
use crate::spirv::{Dimension, Extent, ImageType};

/// What is bound at each mip level, with the buffer that holds it.
type Levels = Vec<(Bound, vk::Buffer)>;

pub struct Images<'a> {
    device: &'a Device,
    owned: Owned,
    images: Vec<Image>,
}

struct Image {
    handle: vk::Image,
    view: vk::ImageView,
    view_type: vk::ImageViewType,
    levels: Levels,
    copies: Vec<vk::BufferImageCopy>,
    whole: vk::ImageSubresourceRange,
    written: bool,
}

impl<'a> Images<'a> {
    pub fn new(device: &'a Device) -> Images<'a> {
        Images { device, owned: Owned::new(&device.context), images: Vec::new() }
    }

    /// For levels that were checked against the image's type.
    pub fn filling(
        &mut self,
        image: Option<ImageType>,
        levels: Levels,
        sampler: Option<&Sampler>,
    ) -> Result<Filling, Stop> {
        let mut info = vk::DescriptorImageInfo::default().image_layout(ImageLayout::GENERAL);
        if let Some(image) = image {
            let first =
                levels.first().ok_or_else(|| Stop::Error("a sampler of an array has no image".to_owned()))?;
            let (texels, extent) = describe(image, &first.0)?;
            if image.dimension == Dimension::Buffer {
                return self.texel_buffer(image, texels.format, extent, first).map(Filling::Texels);
            }
            let filters = sampler.map_or([0; 3], |it| [it.mag_filter, it.min_filter, it.mip_filter]);
            let compares = sampler.is_some_and(|sampler| sampler.compare.is_some());
            let mut needed = if image.storage { Feature::STORAGE_IMAGE } else { Feature::SAMPLED_IMAGE };
            if filters.contains(&vk::Filter::LINEAR.as_raw()) && !compares {
                needed |= Feature::SAMPLED_IMAGE_FILTER_LINEAR;
            }
            let offered = self.format_properties(texels.format).optimal_tiling_features;
            require(texels.format, needed | Feature::TRANSFER_SRC | Feature::TRANSFER_DST, offered)?;
            info.image_view = self.view(image, levels, offered)?;
        }
        if let Some(sampler) = sampler {
            info.sampler = self.sampler(sampler)?;
        }
        Ok(Filling::Image(info))
    }

    pub fn record_upload(&self, commands: &Commands) {
        let (&Commands { device, handle }, layout) = (commands, ImageLayout::GENERAL);
        for image in &self.images {
            let barrier = vk::ImageMemoryBarrier::default()
                .image(image.handle)
                .subresource_range(image.whole)
                .new_layout(layout)
                .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
            let (before, after) = (vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::TRANSFER);
            // SAFETY: each level's bytes lie in its buffer, and are as many as its texels take.
            unsafe {
                device.cmd_pipeline_barrier(handle, before, after, Default::default(), &[], &[], &[barrier]);
                for ((_, buffer), copy) in image.levels.iter().zip(&image.copies) {
                    device.cmd_copy_buffer_to_image(handle, *buffer, image.handle, layout, &[*copy]);
                }
            }
            commands.barrier();
        }
    }

    pub fn record_download(&self, commands: &Commands) {
        let (&Commands { device, handle }, layout) = (commands, ImageLayout::GENERAL);
        for image in self.images.iter().filter(|image| image.written) {
            commands.barrier();
            for ((_, buffer), copy) in image.levels.iter().zip(&image.copies) {
                // SAFETY: as in `record_upload`.
                unsafe { device.cmd_copy_image_to_buffer(handle, image.handle, layout, *buffer, &[*copy]) };
            }
        }
    }

    fn format_properties(&self, format: &Format) -> vk::FormatProperties {
        let (instance, physical) = (&self.device.context.instance.handle, self.device.info.physical);
        // SAFETY: every format in the table is in Vulkan 1.0.
        unsafe {
            instance.get_physical_device_format_properties(physical, vk::Format::from_raw(format.vulkan))
        }
    }

    fn texel_buffer(
        &mut self,
        image: ImageType,
        format: &Format,
        extent: Extent,
        (bound, buffer): &(Bound, vk::Buffer),
    ) -> Result<vk::BufferView, Stop> {
        let core = &self.device.info.limits.core;
        let needed =
            if image.storage { Feature::STORAGE_TEXEL_BUFFER } else { Feature::UNIFORM_TEXEL_BUFFER };
        require(format, needed, self.format_properties(format).buffer_features)?;
        at_most("maxTexelBufferElements", extent.size[0] as u64, core.max_texel_buffer_elements)?;
        aligned("minTexelBufferOffsetAlignment", bound.range.start, core.min_texel_buffer_offset_alignment)?;
        let info = vk::BufferViewCreateInfo::default()
            .buffer(*buffer)
            .format(vk::Format::from_raw(format.vulkan))
            .offset(bound.range.start as u64)
            .range(bound.range.len() as u64);
        // SAFETY: the range lies in the buffer and within the limits.
        Ok(self.owned.create(|device| unsafe { device.create_buffer_view(&info, None) })?)
    }

    /// Slots that hold the same levels share one image, so that each sees the other's writes.
    fn view(&mut self, ty: ImageType, levels: Levels, offered: Feature) -> Result<vk::ImageView, Stop> {
        let same = self.images.iter().position(|it| it.levels == levels && it.view_type == view_type(ty));
        if same.is_none() {
            let image = self.create(ty, levels, offered)?;
            self.images.push(image);
        }
        let at = same.unwrap_or(self.images.len() - 1);
        self.images[at].written |= ty.storage;
        Ok(self.images[at].view)
    }

    fn create(&mut self, ty: ImageType, levels: Levels, offered: Feature) -> Result<Image, Stop> {
        let (texels, extent) = describe(ty, &levels[0].0)?;
        let info = image_info(ty, texels.format, extent, offered).mip_levels(levels.len() as u32);
        self.check_size(&info, texels.format, extent)?;
        let aspect_mask =
            if texels.format.is_depth() { vk::ImageAspectFlags::DEPTH } else { vk::ImageAspectFlags::COLOR };
        let (level_count, layer_count) = (info.mip_levels, info.array_layers);
        let whole = vk::ImageSubresourceRange { aspect_mask, level_count, layer_count, ..Default::default() };
        let mut copies = Vec::new();
        for (mip_level, (bound, _)) in (0..).zip(&levels) {
            let alignment = if texels.format.is_depth() { 4 } else { 1 };
            aligned("alignment for copying depth", bound.range.start, alignment)?;
            copies.push(vk::BufferImageCopy {
                buffer_offset: bound.range.start as u64,
                image_subresource: vk::ImageSubresourceLayers {
                    aspect_mask,
                    mip_level,
                    base_array_layer: 0,
                    layer_count,
                },
                image_extent: extent_3d(describe(ty, bound)?.1),
                ..Default::default()
            });
        }
        let device = &self.device.context.device;
        // SAFETY: the device supports the format, usage and size, and the memory meets the requirements.
        unsafe {
            let handle = self.owned.create(|device| device.create_image(&info, None))?;
            let choices = [vk::MemoryPropertyFlags::DEVICE_LOCAL, vk::MemoryPropertyFlags::empty()];
            let memory =
                self.owned.allocate(device.get_image_memory_requirements(handle), &choices, false)?;
            device.bind_image_memory(handle, memory, 0)?;
            let view_type = view_type(ty);
            let view =
                vk::ImageViewCreateInfo::default().image(handle).view_type(view_type).format(info.format);
            let view =
                self.owned.create(|device| device.create_image_view(&view.subresource_range(whole), None))?;
            Ok(Image { handle, view, view_type, levels, copies, whole, written: false })
        }
    }

    fn check_size(&self, info: &vk::ImageCreateInfo, format: &Format, extent: Extent) -> Result<(), Stop> {
        let (instance, physical) = (&self.device.context.instance.handle, self.device.info.physical);
        let &vk::ImageCreateInfo { image_type, tiling, usage, flags, .. } = info;
        // SAFETY: the query has no precondition beyond valid enumerants.
        let most = unsafe {
            instance.get_physical_device_image_format_properties(
                physical,
                info.format,
                image_type,
                tiling,
                usage,
                flags,
            )
        };
        let most = most
            .map_err(|_| Stop::Unsupported(format!("the device lacks such an image in {}", format.name)))?;
        let vk::Extent3D { width, height, depth } = most.max_extent;
        for (needed, limit) in extent.size.into_iter().zip([width, height, depth]) {
            at_most("maxImageDimension", needed as u64, limit)?;
        }
        at_most("maxImageArrayLayers", extent.layers as u64, most.max_array_layers)?;
        at_most("maxMipLevels", info.mip_levels.into(), most.max_mip_levels)
    }

    fn sampler(&mut self, sampler: &Sampler) -> Result<vk::Sampler, Stop> {
        let [u, v, w] = sampler.address.map(vk::SamplerAddressMode::from_raw);
        let mirrors_once = [u, v, w].contains(&vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE);
        if mirrors_once && !self.device.info.has("samplerMirrorClampToEdge") {
            return Err(Stop::Unsupported("the device lacks samplerMirrorClampToEdge".to_owned()));
        }
        let every_level = if sampler.unnormalized { 0.0 } else { vk::LOD_CLAMP_NONE };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(sampler.mag_filter))
            .min_filter(vk::Filter::from_raw(sampler.min_filter))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(sampler.mip_filter))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .border_color(vk::BorderColor::from_raw(sampler.border))
            .compare_enable(sampler.compare.is_some())
            .compare_op(vk::CompareOp::from_raw(sampler.compare.unwrap_or(0)))
            .min_lod(sampler.min_lod)
            .max_lod(sampler.max_lod.unwrap_or(every_level))
            .unnormalized_coordinates(sampler.unnormalized);
        // SAFETY: the `sampler` statement allows only valid combinations.
        Ok(self.owned.create(|device| unsafe { device.create_sampler(&info, None) })?)
    }
}

fn describe(ty: ImageType, bound: &Bound) -> Result<(&Texels, Extent), Stop> {
    let described = bound.texels.as_ref().and_then(|texels| Some((texels, ty.extent(texels)?)));
    let fills_range = |(texels, _): &(&Texels, Extent)| {
        texels.shape.iter().product::<usize>() * texels.format.texel_bytes() == bound.range.len()
    };
    described
        .filter(fills_range)
        .ok_or_else(|| Stop::Error("an image's texels do not match its bytes".to_owned()))
}

fn require(format: &Format, needed: Feature, offered: Feature) -> Result<(), Stop> {
    if offered.contains(needed) {
        return Ok(());
    }
    Err(Stop::Unsupported(format!(
        "the device lacks the format feature {:?} for {}",
        needed & !offered,
        format.name
    )))
}

fn extent_3d(extent: Extent) -> vk::Extent3D {
    let [width, height, depth] = extent.size.map(|length| length as u32);
    vk::Extent3D { width, height, depth }
}

/// The image gets every use that its format allows, since another slot may share it.
fn image_info(
    ty: ImageType,
    format: &Format,
    extent: Extent,
    offered: Feature,
) -> vk::ImageCreateInfo<'static> {
    use vk::ImageUsageFlags as Usage;
    let usage =
        |feature: Feature, usage: Usage| if offered.contains(feature) { usage } else { Usage::empty() };
    let usage = usage(Feature::STORAGE_IMAGE, Usage::STORAGE) | usage(Feature::SAMPLED_IMAGE, Usage::SAMPLED);
    let (image_type, flags) = match ty.dimension {
        Dimension::One | Dimension::Buffer => (vk::ImageType::TYPE_1D, Default::default()),
        Dimension::Two => (vk::ImageType::TYPE_2D, Default::default()),
        Dimension::Three => (vk::ImageType::TYPE_3D, Default::default()),
        Dimension::Cube => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
    };
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(image_type)
        .format(vk::Format::from_raw(format.vulkan))
        .extent(extent_3d(extent))
        .array_layers(extent.layers as u32)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
}

fn view_type(ty: ImageType) -> vk::ImageViewType {
    use vk::ImageViewType as View;
    match (ty.dimension, ty.arrayed) {
        (Dimension::One | Dimension::Buffer, false) => View::TYPE_1D,
        (Dimension::One | Dimension::Buffer, true) => View::TYPE_1D_ARRAY,
        (Dimension::Two, false) => View::TYPE_2D,
        (Dimension::Two, true) => View::TYPE_2D_ARRAY,
        (Dimension::Three, _) => View::TYPE_3D,
        (Dimension::Cube, false) => View::CUBE,
        (Dimension::Cube, true) => View::CUBE_ARRAY,
    }
}
