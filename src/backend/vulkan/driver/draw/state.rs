//! A draw's settings as the structures that make a graphics pipeline.

use ash::vk;

use super::super::context::Owned;
use super::super::limits::at_most;
use super::super::{Device, Stop};
use crate::exec::{DrawSettings, FixedState, StencilState, VertexAttribute};
use crate::spirv::Module;

impl Device {
    pub(super) fn check_state(
        &self,
        DrawSettings { vertices, state, .. }: &DrawSettings,
    ) -> Result<(), Stop> {
        let (core, instance) = (&self.info.limits.core, &self.context.instance.handle);
        for attribute in &vertices.attributes {
            at_most(
                "maxVertexInputAttributes",
                u64::from(attribute.location) + 1,
                core.max_vertex_input_attributes,
            )?;
            at_most(
                "maxVertexInputBindingStride",
                attribute.stride.into(),
                core.max_vertex_input_binding_stride,
            )?;
            // SAFETY: every format in the table is in Vulkan 1.0.
            let offered = unsafe {
                instance.get_physical_device_format_properties(self.info.physical, format(attribute))
            };
            if !offered.buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
                return Err(Stop::Unsupported(format!(
                    "the device lacks vertices in {}",
                    attribute.format.name
                )));
            }
        }
        at_most("maxVertexInputBindings", vertices.attributes.len() as u64, core.max_vertex_input_bindings)?;
        if vk::PrimitiveTopology::from_raw(state.topology) == vk::PrimitiveTopology::PATCH_LIST {
            at_most("maxTessellationPatchSize", state.patch.into(), core.max_tessellation_patch_size)?;
        }
        let [x, y, width, height] = state.viewport;
        at_most("maxViewportDimensions", width as u64, core.max_viewport_dimensions[0])?;
        at_most("maxViewportDimensions", height.abs() as u64, core.max_viewport_dimensions[1])?;
        let [least, most] = core.viewport_bounds_range;
        match [x, y, x + width, y + height].into_iter().find(|edge| !(least..=most).contains(edge)) {
            Some(edge) => Err(Stop::Unsupported(format!(
                "the viewport reaches {edge}, and the device's viewportBoundsRange is {least} to {most}"
            ))),
            None => Ok(()),
        }
    }
}

/// `info` has the stages, the layout and the render pass. Attribute `n` reads the vertex buffer at binding `n`.
pub fn create(
    owned: &mut Owned,
    info: vk::GraphicsPipelineCreateInfo,
    settings: &DrawSettings,
    last_stage: &Module,
) -> Result<vk::Pipeline, Stop> {
    let DrawSettings { framebuffer, vertices, state } = settings;
    let (bindings, attributes): (Vec<_>, Vec<_>) = (0..).zip(&vertices.attributes).map(vertex_input).unzip();
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology))
        .primitive_restart_enable(state.restart);
    let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(state.patch);

    let ([x, y, width, height], [min_depth, max_depth]) = (state.viewport, state.depth_range);
    let viewports = [vk::Viewport { x, y, width, height, min_depth, max_depth }];
    // Vulkan wants no fragment outside the framebuffer.
    let [x, y] = [0, 1].map(|axis| state.scissor[axis].min(framebuffer.size[axis]));
    let extent = vk::Extent2D {
        width: state.scissor[2].min(framebuffer.size[0] - x),
        height: state.scissor[3].min(framebuffer.size[1] - y),
    };
    let scissors = [vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent }];
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);

    let sample_mask = [state.sample_mask];
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(framebuffer.samples))
        .sample_shading_enable(state.sample_shading)
        .min_sample_shading(1.0)
        .alpha_to_coverage_enable(state.alpha_to_coverage)
        .sample_mask(&sample_mask);
    let blends = Vec::from_iter(
        (0..framebuffer.colours.len() as u32)
            .map(|location| blend(state, last_stage.colour_channels(location))),
    );
    let colour = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&blends)
        .blend_constants(state.blend.map_or([0.0; 4], |blend| blend.constant))
        .logic_op_enable(state.logic_op.is_some())
        .logic_op(vk::LogicOp::from_raw(state.logic_op.unwrap_or(0)));
    let (rasterization, depth_stencil) = (rasterization(state), depth_stencil(state));
    let info = info
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth_stencil)
        .color_blend_state(&colour);
    Ok(owned.create(|device| {
        // SAFETY: the case checked the settings against each other, and `check_state` against the device.
        let created = unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        created.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
    })?)
}

fn format(attribute: &VertexAttribute) -> vk::Format {
    vk::Format::from_raw(attribute.format.vulkan)
}

fn vertex_input(
    (binding, own): (u32, &VertexAttribute),
) -> (vk::VertexInputBindingDescription, vk::VertexInputAttributeDescription) {
    let input_rate =
        if own.per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
    (
        vk::VertexInputBindingDescription { binding, stride: own.stride, input_rate },
        vk::VertexInputAttributeDescription {
            location: own.location,
            binding,
            format: format(own),
            offset: 0,
        },
    )
}

fn rasterization(state: &FixedState) -> vk::PipelineRasterizationStateCreateInfo<'static> {
    let [constant, clamp, slope] = state.depth_bias.unwrap_or_default();
    vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(state.discard)
        .polygon_mode(vk::PolygonMode::from_raw(state.polygon))
        .cull_mode(vk::CullModeFlags::from_raw(state.cull as u32))
        .front_face(vk::FrontFace::from_raw(state.front))
        .line_width(state.line_width)
        .depth_clamp_enable(state.depth_clamp)
        .depth_bias_enable(state.depth_bias.is_some())
        .depth_bias_constant_factor(constant)
        .depth_bias_clamp(clamp)
        .depth_bias_slope_factor(slope)
}

fn depth_stencil(state: &FixedState) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let face = |own: StencilState| {
        let [fail_op, pass_op, depth_fail_op] = own.operations.map(vk::StencilOp::from_raw);
        let StencilState { compare_mask, write_mask, reference, .. } = own;
        let compare_op = vk::CompareOp::from_raw(own.compare);
        vk::StencilOpState {
            fail_op,
            pass_op,
            depth_fail_op,
            compare_op,
            compare_mask,
            write_mask,
            reference,
        }
    };
    let [front, back] = state.stencil.map(|faces| faces.map(face)).unwrap_or_default();
    let ((compare, writes), [least, most]) =
        (state.depth.unwrap_or_default(), state.depth_bounds.unwrap_or_default());
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.depth.is_some())
        .depth_compare_op(vk::CompareOp::from_raw(compare))
        .depth_write_enable(writes)
        .depth_bounds_test_enable(state.depth_bounds.is_some())
        .min_depth_bounds(least)
        .max_depth_bounds(most)
        .stencil_test_enable(state.stencil.is_some())
        .front(front)
        .back(back)
}

/// Vulkan puts anything in a channel that the shader does not write, so only the `written` ones may change.
fn blend(state: &FixedState, written: u32) -> vk::PipelineColorBlendAttachmentState {
    let plain = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::from_raw(state.write_mask & written));
    state.blend.map_or(plain, |blend| {
        plain
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::from_raw(blend.colour[0]))
            .dst_color_blend_factor(vk::BlendFactor::from_raw(blend.colour[1]))
            .color_blend_op(vk::BlendOp::from_raw(blend.colour[2]))
            .src_alpha_blend_factor(vk::BlendFactor::from_raw(blend.alpha[0]))
            .dst_alpha_blend_factor(vk::BlendFactor::from_raw(blend.alpha[1]))
            .alpha_blend_op(vk::BlendOp::from_raw(blend.alpha[2]))
    })
}
