//! Images, samplers and texel buffers, which last for one dispatch.
//!
//! An image is filled from its buffers before the dispatch, and copied back if it is a storage image.

use ash::vk::{self, FormatFeatureFlags2 as Feature, ImageLayout};

use super::context::{Commands, Owned};
use super::limits::{aligned, at_most};
use super::multisample::{self, SampleCopy};
use super::pipeline::Filling;
use super::{Device, Stop};
use crate::exec::{Bound, Format, Numeric, Sampler, Texels};
use crate::spirv::{Descriptor, Dimension, Extent, ImageType};

/// What is bound at each mip level, with the buffer that holds it.
type Levels = Vec<(Bound, vk::Buffer)>;

pub struct Images<'a> {
    device: &'a Device,
    owned: Owned,
    images: Vec<Image>,
    multisampled: Vec<Multisampled>,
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

struct Multisampled {
    image: Image,
    fill: SampleCopy,
    read_back: SampleCopy,
}

impl<'a> Images<'a> {
    pub fn new(device: &'a Device) -> Images<'a> {
        Images { device, owned: Owned::new(&device.context), images: Vec::new(), multisampled: Vec::new() }
    }

    /// For levels that were checked against the binding's variables. With none, the image is null.
    pub fn filling(
        &mut self,
        aliases: &[Descriptor],
        levels: Levels,
        sampler: Option<&Sampler>,
    ) -> Result<Filling, Stop> {
        let mut info = vk::DescriptorImageInfo::default().image_layout(ImageLayout::GENERAL);
        let image = aliases.iter().find_map(Descriptor::image);
        match (image, levels.first()) {
            (Some(ImageType { dimension: Dimension::Buffer, .. }), None) => {
                return Ok(Filling::Texels(vk::BufferView::null()));
            }
            (Some(image), Some(first)) => {
                let (texels, extent) = describe(image, &first.0)?;
                let offered = self.device.check_format(texels.format, aliases, sampler)?;
                info.image_view = match image.dimension {
                    Dimension::Buffer => {
                        return self.texel_buffer(texels.format, extent, first).map(Filling::Texels);
                    }
                    _ if image.multisampled => self.multisampled_view(image, levels, offered)?,
                    _ => self.view(image, levels, offered)?,
                };
            }
            _ => {}
        }
        if aliases.iter().any(Descriptor::has_sampler) {
            let is_of_integers = image.is_some_and(|image| image.numeric != Numeric::Float);
            info.sampler = self.sampler(sampler.unwrap_or(&Sampler::default()), is_of_integers)?;
        }
        Ok(Filling::Image(info))
    }

    pub fn record_upload(&self, commands: &Commands) {
        let (&Commands { device, handle }, layout) = (commands, ImageLayout::GENERAL);
        for image in self.images.iter().chain(self.multisampled.iter().map(|own| &own.image)) {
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
        self.multisampled.iter().for_each(|own| own.fill.record(commands));
    }

    pub fn record_download(&self, commands: &Commands) {
        let (&Commands { device, handle }, layout) = (commands, ImageLayout::GENERAL);
        self.multisampled.iter().for_each(|own| own.read_back.record(commands));
        for image in self.images.iter().filter(|image| image.written) {
            commands.barrier();
            for ((_, buffer), copy) in image.levels.iter().zip(&image.copies) {
                // SAFETY: as in `record_upload`.
                unsafe { device.cmd_copy_image_to_buffer(handle, image.handle, layout, *buffer, &[*copy]) };
            }
        }
    }

    fn texel_buffer(
        &mut self,
        format: &Format,
        extent: Extent,
        (bound, buffer): &(Bound, vk::Buffer),
    ) -> Result<vk::BufferView, Stop> {
        let core = &self.device.info.limits.core;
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

    fn multisampled_view(
        &mut self,
        ty: ImageType,
        levels: Levels,
        offered: Feature,
    ) -> Result<vk::ImageView, Stop> {
        let mut known = self.multisampled.iter().map(|own| &own.image);
        if let Some(same) = known.find(|it| it.levels == levels && it.view_type == view_type(ty)) {
            return Ok(same.view);
        }
        if !self.device.info.has("shaderStorageImageMultisample") {
            return Err(Stop::Unsupported("the device lacks shaderStorageImageMultisample".to_owned()));
        }
        let ((bound, buffer), device) = (levels[0].clone(), self.device);
        let (texels, extent) = describe(ty, &bound)?;
        let texels = multisample::twin_texels(texels.format, extent)?;
        let (raw, twin) = (texels.format, vec![(Bound { texels: Some(texels), ..bound }, buffer)]);
        let twin = self.view(multisample::TWIN, twin, device.format_features(raw, false))?;
        let image = Image { copies: Vec::new(), ..self.create(ty, levels, offered)? };
        let views =
            [twin, self.create_view(image.handle, vk::ImageViewType::TYPE_2D_ARRAY, raw, image.whole)?];
        let mut copy = |fills| SampleCopy::new(device, &mut self.owned, views, raw, extent, fills);
        let (view, fill, read_back) = (image.view, copy(true)?, copy(false)?);
        self.multisampled.push(Multisampled { image, fill, read_back });
        Ok(view)
    }

    fn create_view(
        &mut self,
        image: vk::Image,
        view_type: vk::ImageViewType,
        format: &Format,
        range: vk::ImageSubresourceRange,
    ) -> Result<vk::ImageView, Stop> {
        let info =
            vk::ImageViewCreateInfo::default().image(image).view_type(view_type).subresource_range(range);
        let info = info.format(vk::Format::from_raw(format.vulkan));
        // SAFETY: the image has memory, and allows a view of this type and format.
        Ok(self.owned.create(|device| unsafe { device.create_image_view(&info, None) })?)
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
        let (handle, view_type) = (self.owned.image(&info)?, view_type(ty));
        let view = self.create_view(handle, view_type, texels.format, whole)?;
        Ok(Image { handle, view, view_type, levels, copies, whole, written: false })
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
        if !most.sample_counts.contains(info.samples) {
            let samples = extent.samples;
            return Err(Stop::Unsupported(format!(
                "the device lacks {samples} in the sampleCounts of {}",
                format.name
            )));
        }
        at_most("maxImageArrayLayers", extent.layers as u64, most.max_array_layers)?;
        at_most("maxMipLevels", info.mip_levels.into(), most.max_mip_levels)
    }

    fn sampler(&mut self, sampler: &Sampler, is_of_integers: bool) -> Result<vk::Sampler, Stop> {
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
            .border_color(vk::BorderColor::from_raw(sampler.border.unwrap_or(is_of_integers.into())))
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
        Dimension::Two if ty.multisampled => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::MUTABLE_FORMAT),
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
        .samples(vk::SampleCountFlags::from_raw(extent.samples as u32))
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
