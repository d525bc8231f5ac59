//! The images that a draw renders into. Each is filled from its target before the draw, and copied back after it.

use ash::vk::{
    self, AccessFlags as Access, ImageAspectFlags as Aspect, ImageLayout, PipelineStageFlags as Stage,
};

use super::super::context::{Commands, Owned};
use super::super::limits::{aligned, at_most};
use super::super::uploaded::Uploaded;
use super::super::{Device, Stop};
use crate::exec::{Framebuffer, Numeric, RenderTarget};

/// A colour target, or the depth and the stencil target together.
pub struct Attachment<'a> {
    pub format: vk::Format,
    /// All that the format has, which may be more than the targets fill.
    aspects: Aspect,
    targets: Vec<(&'a RenderTarget, Aspect)>,
}

impl Device {
    /// The colours by location, and then the one for depth and stencil.
    pub(super) fn attachments<'a>(
        &self,
        framebuffer: &'a Framebuffer,
        blends: bool,
    ) -> Result<Vec<Attachment<'a>>, Stop> {
        use vk::FormatFeatureFlags as Feature;
        let core = &self.info.limits.core;
        at_most("maxFramebufferWidth", framebuffer.size[0].into(), core.max_framebuffer_width)?;
        at_most("maxFramebufferHeight", framebuffer.size[1].into(), core.max_framebuffer_height)?;
        at_most("maxColorAttachments", framebuffer.colours.len() as u64, core.max_color_attachments)?;
        let mut attachments = Vec::new();
        for target in &framebuffer.colours {
            let (format, targets) =
                (vk::Format::from_raw(target.format.vulkan), vec![(target, Aspect::COLOR)]);
            let needed = if blends { Feature::COLOR_ATTACHMENT_BLEND } else { Feature::COLOR_ATTACHMENT };
            attachments.push(self.first_offered(
                [Attachment { format, aspects: Aspect::COLOR, targets }],
                needed,
                framebuffer,
            )?);
        }
        let depth = framebuffer.depth.iter().map(|target| (target, Aspect::DEPTH));
        let targets =
            Vec::from_iter(depth.chain(framebuffer.stencil.iter().map(|target| (target, Aspect::STENCIL))));
        if !targets.is_empty() {
            targets
                .iter()
                .try_for_each(|(own, _)| aligned("alignment for copying depth", own.bound.range.start, 4))?;
            let choices = depth_stencil_formats(framebuffer).map(|(format, aspects)| Attachment {
                format,
                aspects,
                targets: targets.clone(),
            });
            attachments.push(self.first_offered(choices, Feature::DEPTH_STENCIL_ATTACHMENT, framebuffer)?);
        }
        Ok(attachments)
    }

    fn first_offered<'a>(
        &self,
        choices: impl IntoIterator<Item = Attachment<'a>>,
        needed: vk::FormatFeatureFlags,
        framebuffer: &Framebuffer,
    ) -> Result<Attachment<'a>, Stop> {
        let (instance, physical) = (&self.context.instance.handle, self.info.physical);
        let mut lacking = None;
        for choice in choices {
            let (format, info) = (choice.format, choice.image_info(framebuffer.size, framebuffer.samples));
            // SAFETY: the queries have no precondition beyond valid enumerants.
            let (features, images) = unsafe {
                (
                    instance.get_physical_device_format_properties(physical, format).optimal_tiling_features,
                    instance.get_physical_device_image_format_properties(
                        physical,
                        format,
                        info.image_type,
                        info.tiling,
                        info.usage,
                        info.flags,
                    ),
                )
            };
            if !features.contains(needed) {
                lacking.get_or_insert(format!("the format feature {needed:?} for {format:?}"));
            } else if !images.is_ok_and(|images| images.sample_counts.contains(info.samples)) {
                lacking.get_or_insert(format!("targets in {format:?} with {} samples", framebuffer.samples));
            } else {
                return Ok(choice);
            }
        }
        Err(Stop::Unsupported(format!("the device lacks {}", lacking.unwrap_or_default())))
    }
}

/// The formats that can hold the two targets, the narrowest first.
fn depth_stencil_formats(framebuffer: &Framebuffer) -> impl Iterator<Item = (vk::Format, Aspect)> {
    let both = Aspect::DEPTH | Aspect::STENCIL;
    let formats = [
        (vk::Format::D16_UNORM, Aspect::DEPTH, "d16_unorm"),
        (vk::Format::X8_D24_UNORM_PACK32, Aspect::DEPTH, "d24_unorm"),
        (vk::Format::D32_SFLOAT, Aspect::DEPTH, "d32_float"),
        (vk::Format::S8_UINT, Aspect::STENCIL, ""),
        (vk::Format::D16_UNORM_S8_UINT, both, "d16_unorm"),
        (vk::Format::D24_UNORM_S8_UINT, both, "d24_unorm"),
        (vk::Format::D32_SFLOAT_S8_UINT, both, "d32_float"),
    ];
    let fits = |&(_, aspects, depth): &(_, Aspect, &str)| {
        framebuffer.depth.as_ref().is_none_or(|target| target.format.name == depth)
            && (framebuffer.stencil.is_none() || aspects.contains(Aspect::STENCIL))
    };
    formats.into_iter().filter(fits).map(|(format, aspects, _)| (format, aspects))
}

impl Attachment<'_> {
    fn is_colour(&self) -> bool {
        self.aspects == Aspect::COLOR
    }

    fn image_info(&self, [width, height]: [u32; 2], samples: u32) -> vk::ImageCreateInfo<'static> {
        use vk::ImageUsageFlags as Usage;
        let usage = if self.is_colour() { Usage::COLOR_ATTACHMENT } else { Usage::DEPTH_STENCIL_ATTACHMENT };
        vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(self.format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::from_raw(samples))
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
    }

    fn clear(&self, aspects: Aspect) -> Option<[f64; 4]> {
        self.targets.iter().find(|(_, own)| aspects.contains(*own)).and_then(|(target, _)| target.clear)
    }

    fn clear_value(&self) -> vk::ClearValue {
        let [main, stencil] = [Aspect::COLOR | Aspect::DEPTH, Aspect::STENCIL]
            .map(|aspects| self.clear(aspects).unwrap_or_default());
        if !self.is_colour() {
            return vk::ClearValue {
                depth_stencil: vk::ClearDepthStencilValue {
                    depth: main[0] as f32,
                    stencil: stencil[0] as u32,
                },
            };
        }
        let bits = |channel: f64| match self.targets[0].0.format.numeric {
            Numeric::Uint | Numeric::Sint => channel as i64 as u32,
            _ => (channel as f32).to_bits(),
        };
        vk::ClearValue { color: vk::ClearColorValue { uint32: main.map(bits) } }
    }

    fn description(&self, samples: u32, is_resolve: bool) -> vk::AttachmentDescription2<'static> {
        let load = |aspects: Aspect| match self.clear(aspects) {
            _ if is_resolve => vk::AttachmentLoadOp::DONT_CARE,
            Some(_) => vk::AttachmentLoadOp::CLEAR,
            None => vk::AttachmentLoadOp::LOAD,
        };
        vk::AttachmentDescription2::default()
            .format(self.format)
            .samples(vk::SampleCountFlags::from_raw(samples))
            .load_op(load(Aspect::COLOR | Aspect::DEPTH))
            .stencil_load_op(load(Aspect::STENCIL))
            .store_op(vk::AttachmentStoreOp::STORE)
            .stencil_store_op(vk::AttachmentStoreOp::STORE)
            .initial_layout(ImageLayout::TRANSFER_DST_OPTIMAL)
            .final_layout(ImageLayout::TRANSFER_SRC_OPTIMAL)
    }
}

/// The render pass's images in order, each with its samples: those that are drawn into, and then any that they resolve to.
fn images<'a>(
    attachments: &'a [Attachment],
    samples: u32,
) -> impl Iterator<Item = (&'a Attachment<'a>, u32)> {
    let resolves = attachments.iter().filter(move |_| samples > 1).map(|attachment| (attachment, 1));
    attachments.iter().map(move |attachment| (attachment, samples)).chain(resolves)
}

pub fn render_pass(
    owned: &mut Owned,
    attachments: &[Attachment],
    samples: u32,
) -> Result<vk::RenderPass, Stop> {
    let descriptions = Vec::from_iter(
        images(attachments, samples).map(|(own, count)| own.description(count, count < samples)),
    );
    let references = Vec::from_iter((0..).zip(images(attachments, samples)).map(|(index, (own, _))| {
        let layout = if own.is_colour() {
            ImageLayout::COLOR_ATTACHMENT_OPTIMAL
        } else {
            ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        };
        vk::AttachmentReference2::default().attachment(index).layout(layout)
    }));
    let (drawn, resolved) = references.split_at(attachments.len());
    let colours = attachments.iter().filter(|own| own.is_colour()).count();
    let mut subpass = vk::SubpassDescription2::default().color_attachments(&drawn[..colours]);
    if samples > 1 {
        subpass = subpass.resolve_attachments(&resolved[..colours]);
    }
    if let Some(depth) = drawn.get(colours) {
        subpass = subpass.depth_stencil_attachment(depth);
    }
    let mut depth_resolve = vk::SubpassDescriptionDepthStencilResolve::default()
        .depth_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
        .stencil_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO);
    if let Some(depth) = resolved.get(colours) {
        depth_resolve = depth_resolve.depth_stencil_resolve_attachment(depth);
        subpass = subpass.push_next(&mut depth_resolve);
    }
    let dependencies = [(vk::SUBPASS_EXTERNAL, 0), (0, vk::SUBPASS_EXTERNAL)].map(|(from, to)| {
        let stages = |subpass| if subpass == 0 { Stage::ALL_GRAPHICS } else { Stage::ALL_COMMANDS };
        vk::SubpassDependency2::default()
            .src_subpass(from)
            .dst_subpass(to)
            .src_stage_mask(stages(from))
            .dst_stage_mask(stages(to))
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
    });
    let subpasses = [subpass];
    let info = vk::RenderPassCreateInfo2::default()
        .attachments(&descriptions)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    // SAFETY: the device has each format with these samples, and every device resolves to sample 0.
    Ok(owned.create(|device| unsafe { device.create_render_pass2(&info, None) })?)
}

/// The attachments' images, which last for one draw.
pub struct Canvas<'a> {
    _owned: Owned,
    pass: vk::RenderPass,
    handle: vk::Framebuffer,
    extent: vk::Extent2D,
    /// With whether it has one sample, and so stands for its targets.
    images: Vec<(vk::Image, &'a Attachment<'a>, bool)>,
}

impl<'a> Canvas<'a> {
    pub fn new(
        device: &Device,
        attachments: &'a [Attachment],
        framebuffer: &Framebuffer,
    ) -> Result<Canvas<'a>, Stop> {
        let mut owned = Owned::new(&device.context);
        let pass = render_pass(&mut owned, attachments, framebuffer.samples)?;
        let (mut own_images, mut views) = (Vec::new(), Vec::new());
        for (attachment, samples) in images(attachments, framebuffer.samples) {
            let info = attachment.image_info(framebuffer.size, samples);
            let image = owned.image(&info)?;
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(info.format);
            // SAFETY: the view is of the whole image, in its own format.
            let view = owned.create(|device| unsafe {
                device.create_image_view(&view.subresource_range(whole(attachment.aspects)), None)
            })?;
            own_images.push((image, attachment, samples == 1));
            views.push(view);
        }
        let [width, height] = framebuffer.size;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        // SAFETY: the views are those that the pass describes, and the size is within the limits.
        let handle = owned.create(|device| unsafe { device.create_framebuffer(&info, None) })?;
        Ok(Canvas { _owned: owned, pass, handle, extent: vk::Extent2D { width, height }, images: own_images })
    }

    /// Records the render pass with `draw` inside it, between the copies from and to each target's buffer.
    pub fn record(&self, commands: &Commands, uploaded: &Uploaded, draw: impl FnOnce()) {
        let &Commands { device, handle } = commands;
        let barriers = Vec::from_iter(self.images.iter().map(|(image, attachment, _)| {
            vk::ImageMemoryBarrier::default()
                .image(*image)
                .subresource_range(whole(attachment.aspects))
                .new_layout(ImageLayout::TRANSFER_DST_OPTIMAL)
                .dst_access_mask(Access::TRANSFER_WRITE)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        }));
        let clears = Vec::from_iter(self.images.iter().map(|(_, attachment, _)| attachment.clear_value()));
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.pass)
            .framebuffer(self.handle)
            .render_area(self.extent.into())
            .clear_values(&clears);
        // SAFETY: each target's bytes lie in its buffer, and are as many as the image's texels take.
        unsafe {
            device.cmd_pipeline_barrier(
                handle,
                Stage::TOP_OF_PIPE,
                Stage::TRANSFER,
                Default::default(),
                &[],
                &[],
                &barriers,
            );
            for (image, _, buffer, copy) in
                self.copies(uploaded).filter(|(_, target, ..)| target.clear.is_none())
            {
                device.cmd_copy_buffer_to_image(
                    handle,
                    buffer,
                    image,
                    ImageLayout::TRANSFER_DST_OPTIMAL,
                    &[copy],
                );
                commands.barrier();
            }
            device.cmd_begin_render_pass(handle, &begin, vk::SubpassContents::INLINE);
            draw();
            device.cmd_end_render_pass(handle);
            for (image, _, buffer, copy) in self.copies(uploaded) {
                device.cmd_copy_image_to_buffer(
                    handle,
                    image,
                    ImageLayout::TRANSFER_SRC_OPTIMAL,
                    buffer,
                    &[copy],
                );
            }
        }
    }

    fn copies(
        &self,
        uploaded: &Uploaded,
    ) -> impl Iterator<Item = (vk::Image, &RenderTarget, vk::Buffer, vk::BufferImageCopy)> {
        let single = self.images.iter().filter(|(.., is_single)| *is_single);
        single.flat_map(move |(image, attachment, _)| {
            attachment.targets.iter().map(move |&(target, aspect_mask)| {
                let (buffer, buffer_offset) = uploaded.start_of(&target.bound);
                let copy = vk::BufferImageCopy {
                    buffer_offset,
                    image_subresource: vk::ImageSubresourceLayers {
                        aspect_mask,
                        layer_count: 1,
                        ..Default::default()
                    },
                    image_extent: self.extent.into(),
                    ..Default::default()
                };
                (*image, target, buffer, copy)
            })
        })
    }
}

fn whole(aspect_mask: Aspect) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange { aspect_mask, level_count: 1, layer_count: 1, ..Default::default() }
}
