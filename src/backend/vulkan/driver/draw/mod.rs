//! One draw of users' modules, into targets that are a case's buffers.

mod attachments;
mod state;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use ash::vk;

use super::context::{Commands, Owned};
use super::image::Images;
use super::layout::Layout;
use super::pipeline::{Pipeline, Recipe, StageRecipe};
use super::uploaded::{CaseMemory, Uploaded};
use super::{Buffer, Device, Stop};
use crate::base::memory::Contents;
use crate::exec::{Bound, DrawSettings, Region, Vertices};
use crate::spirv::Stage;
use crate::work::DrawRun;
use attachments::{Attachment, Canvas};

impl Device {
    /// Checks the draw against the device's features, limits and formats. `draw` does so too.
    pub fn check_draw(&self, run: &DrawRun) -> Result<(), Stop> {
        self.checked_attachments(run).map(drop)
    }

    fn checked_attachments<'a>(&self, run: &'a DrawRun) -> Result<Vec<Attachment<'a>>, Stop> {
        if !self.info.draws {
            return Err(Stop::Unsupported("the device lacks a graphics queue".to_owned()));
        }
        self.check_needs(&run.joined.needs, Default::default())?;
        run.stages.iter().try_for_each(|stage| self.check_module(&stage.module, stage.subgroup).map(drop))?;
        self.check_state(&run.settings)?;
        self.attachments(&run.settings.framebuffer, run.settings.state.blend.is_some())
    }

    /// What each region holds afterwards.
    pub fn draw(
        &self,
        run: &DrawRun,
        push: &[u8],
        memory: CaseMemory,
        deadline: Instant,
    ) -> Result<Vec<Contents>, Stop> {
        let (attachments, pipeline) = (self.checked_attachments(run)?, self.draw_pipeline(run)?);
        self.check_contents(&run.settings, memory.regions)?;
        let submit = || self.submit_draw(run, &attachments, &pipeline, push, memory, deadline);
        submit()?.into_contents(submit)
    }

    /// The device keeps it for a while.
    pub fn draw_pipeline(&self, run: &DrawRun) -> Result<Arc<Pipeline>, Stop> {
        let (attachments, settings) = (self.checked_attachments(run)?, &run.settings);
        let formats = Vec::from_iter(attachments.iter().map(|attachment| attachment.format));
        let inputs = Vec::from_iter(
            settings
                .vertices
                .attributes
                .iter()
                .map(|own| (own.location, own.format.vulkan, own.stride, own.per_instance)),
        );
        // Vulkan takes no fragment shader where there will be no fragments.
        let modules = run.stages.iter().map(|stage| &*stage.module);
        let modules = modules.filter(|module| !settings.state.discard || module.stage != Stage::Fragment);
        let recipe = Recipe {
            stages: modules.clone().map(|module| StageRecipe::new(module, Default::default())).collect(),
            layout: Layout::of_module(&run.joined, &run.stages[0].bindings),
            fixed: format!(
                "{:?}",
                (&settings.state, settings.framebuffer.size, settings.framebuffer.samples, formats, inputs)
            ),
        };
        let words = Vec::from_iter(modules.map(|module| &*module.words));
        self.cached_pipeline(&words, recipe, |owned, stages, layout| {
            let pass = attachments::render_pass(owned, &attachments, settings.framebuffer.samples)?;
            state::create(
                owned,
                vk::GraphicsPipelineCreateInfo::default().stages(stages).layout(layout).render_pass(pass),
                settings,
                &run.stages[run.stages.len() - 1].module,
            )
        })
    }

    /// Vulkan takes no depth outside 0 to 1, and reads anything for an index that leads outside a buffer.
    fn check_contents(
        &self,
        DrawSettings { framebuffer, vertices, state }: &DrawSettings,
        regions: &[Region],
    ) -> Result<(), Stop> {
        let bytes = |bound: &Bound| &regions[bound.buffer].bytes[bound.range.clone()];
        let is_restricted = !self.enabled.extensions.contains("VK_EXT_depth_range_unrestricted");
        if let Some(target) = framebuffer.depth.as_ref().filter(|_| is_restricted) {
            let is_stored = target.clear.is_none() && target.format.scalar().is_float();
            let stored = bytes(&target.bound)
                .as_chunks()
                .0
                .iter()
                .filter(|_| is_stored)
                .map(|word| f32::from_le_bytes(*word));
            if let Some(depth) = stored
                .chain(target.clear.map(|clear| clear[0] as f32))
                .find(|depth| !(0.0..=1.0).contains(depth))
            {
                return Err(Stop::Error(format!(
                    "the depth target starts at {depth:e}; set it, or clear it, to a depth from 0 to 1"
                )));
            }
        }
        let (Some((bound, width)), Some(available)) = (&vertices.indices, vertices.available(false)) else {
            return Ok(());
        };
        let indices = bytes(bound).chunks(*width).skip(vertices.first as usize).take(vertices.count as usize);
        let indices = indices.filter(|index| !state.restart || index.iter().any(|&byte| byte != 0xff));
        let mut used = indices.map(|index| {
            index.iter().rfold(0, |sum, &byte| sum << 8 | i64::from(byte)) + i64::from(vertices.vertex_offset)
        });
        match used.find(|&vertex| u64::try_from(vertex).ok().is_none_or(|vertex| vertex >= available)) {
            Some(vertex) => Err(Stop::Error(format!(
                "an index leads to vertex {vertex}, and the draw's data has {available}"
            ))),
            None => Ok(()),
        }
    }

    fn submit_draw<'a>(
        &'a self,
        run: &DrawRun,
        attachments: &[Attachment],
        pipeline: &Pipeline,
        push: &[u8],
        memory: CaseMemory<'a>,
        deadline: Instant,
    ) -> Result<Uploaded<'a>, Stop> {
        let (DrawSettings { framebuffer, vertices, .. }, bindings) = (&run.settings, &run.stages[0].bindings);
        let own = framebuffer.targets().map(|target| &target.bound).chain(vertices.buffers());
        let used: BTreeSet<usize> = run.joined.bound(bindings).chain(own).map(|bound| bound.buffer).collect();
        let mut uploaded = Uploaded::new(self, memory, &used, run.joined.uses_addresses())?;
        let (mut images, mut owned) = (Images::new(self), Owned::new(&self.context));
        let mut fillings =
            uploaded.fill(&pipeline.layout, run.joined.descriptors_by_binding(), bindings, &mut images)?;
        if pipeline.layout.is_partly_bound {
            fillings.sets = Some(pipeline.new_sets(&mut owned)?);
        }
        let positions: &[u8] = bytemuck::cast_slice(&vertices.generated);
        let mut generated = self.buffer(positions.len())?;
        generated.write(0..positions.len()).copy_from_slice(positions);
        let (canvas, push) = (Canvas::new(self, attachments, framebuffer)?, uploaded.translated(push));

        self.context.submit(deadline, |commands| {
            generated.record_upload(commands);
            uploaded.record_upload(commands);
            commands.barrier();
            images.record_upload(commands);
            canvas.record(commands, &uploaded, || {
                pipeline.bind(commands, &fillings, &push);
                record_vertices(commands, vertices, &uploaded, &generated);
            });
            images.record_download(commands);
            uploaded.record_download(commands);
        })?;
        // A copy leaves the byte above a 24-bit depth undefined. A texel that kept its depth keeps that too.
        if let Some(target) = framebuffer.depth.as_ref().filter(|target| target.format.is_packed()) {
            let before =
                memory.regions[target.bound.buffer].bytes[target.bound.range.clone()].chunks_exact(4);
            for (new, old) in uploaded.host_mut(&target.bound).chunks_exact_mut(4).zip(before) {
                new[3] = if target.clear.is_none() && new[..3] == old[..3] { old[3] } else { 0 };
            }
        }
        Ok(uploaded)
    }
}

fn record_vertices(
    &Commands { device, handle }: &Commands,
    vertices: &Vertices,
    uploaded: &Uploaded,
    generated: &Buffer,
) {
    let &Vertices { first, count, vertex_offset, first_instance, instances, .. } = vertices;
    // SAFETY: a graphics pipeline is bound in a render pass, and every vertex and index lies in its buffer.
    unsafe {
        for (binding, attribute) in (0..).zip(&vertices.attributes) {
            let (buffer, offset) =
                attribute.source.as_ref().map_or((generated.handle(), 0), |source| uploaded.start_of(source));
            device.cmd_bind_vertex_buffers(handle, binding, &[buffer], &[offset]);
        }
        match &vertices.indices {
            _ if count == 0 => {}
            Some((bound, width)) => {
                let ty = [vk::IndexType::UINT8_EXT, vk::IndexType::UINT16, vk::IndexType::UINT32][width / 2];
                let (buffer, offset) = uploaded.start_of(bound);
                device.cmd_bind_index_buffer(handle, buffer, offset, ty);
                device.cmd_draw_indexed(handle, count, instances, first, vertex_offset, first_instance);
            }
            None => device.cmd_draw(handle, count, instances, first, first_instance),
        }
    }
}
