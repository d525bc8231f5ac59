//! Dispatches of users' modules over a case's buffers, in one submission.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::context::Owned;
use super::image::Images;
use super::layout::Layout;
use super::pipeline::{Groups, Pipeline, StageRecipe};
use super::uploaded::{CaseMemory, Uploaded};
use super::{Device, Stop};
use crate::base::memory::Contents;
use crate::exec::{Bindings, Bound, Subgroup};
use crate::spirv::Module;

pub struct ModuleDispatch<'a> {
    /// Already specialized.
    pub module: &'a Module,
    pub groups: [u32; 3],
    /// Where the device reads the numbers of groups, in place of `groups`.
    pub indirect: Option<&'a Bound>,
    pub subgroup: Subgroup,
    pub push: &'a [u8],
    pub bindings: &'a Bindings,
}

impl Device {
    /// Runs the dispatches in order, with a barrier between them. Gives what each region then holds.
    pub fn dispatch(
        &self,
        queue: &[ModuleDispatch],
        memory: CaseMemory,
        deadline: Instant,
    ) -> Result<Vec<Contents>, Stop> {
        let mut pipelines = Vec::new();
        for &ModuleDispatch { module, bindings, subgroup, groups, push, .. } in queue {
            module.check(bindings, push.len()).map_err(|misfit| Stop::Error(misfit.message))?;
            self.info.limits.check_groups(groups)?;
            pipelines.push(self.module_pipeline(module, subgroup, bindings)?);
        }
        let submit = || self.submit(queue, &pipelines, memory, deadline);
        submit()?.into_contents(submit)
    }

    /// The module's pipeline, which the device keeps for a while. The bindings must fit the module.
    pub fn module_pipeline(
        &self,
        module: &Module,
        subgroup: Subgroup,
        bindings: &Bindings,
    ) -> Result<Arc<Pipeline>, Stop> {
        let subgroup = self.check_module(module, subgroup)?;
        self.compute_pipeline(
            &module.words,
            StageRecipe::new(module, subgroup),
            Layout::of_module(module, bindings),
        )
    }

    fn submit<'a>(
        &'a self,
        queue: &[ModuleDispatch],
        pipelines: &[Arc<Pipeline>],
        memory: CaseMemory<'a>,
        deadline: Instant,
    ) -> Result<Uploaded<'a>, Stop> {
        let mut used = BTreeSet::new();
        for dispatch in queue {
            let bound = dispatch.module.bound(dispatch.bindings).chain(dispatch.indirect);
            used.extend(bound.map(|bound| bound.buffer));
        }
        let uses_addresses = queue.iter().any(|dispatch| dispatch.module.uses_addresses());
        let mut uploaded = Uploaded::new(self, memory, &used, uses_addresses)?;

        let (mut owned, mut prepared) = (Owned::new(&self.context), Vec::new());
        for (dispatch, pipeline) in queue.iter().zip(pipelines) {
            let (mut images, descriptors) = (Images::new(self), dispatch.module.descriptors_by_binding());
            let mut fillings =
                uploaded.fill(&pipeline.layout, descriptors, dispatch.bindings, &mut images)?;
            // A pipeline's own sets serve one dispatch at a time, and keep what an earlier case wrote.
            if queue.len() > 1 || pipeline.layout.is_partly_bound {
                fillings.sets = Some(pipeline.new_sets(&mut owned)?);
            }
            let groups = match dispatch.indirect.map(|counts| uploaded.locate(counts)) {
                Some((counts, buffer)) => Groups::Indirect { buffer, offset: counts.range.start as u64 },
                None => Groups::Stated(dispatch.groups),
            };
            prepared.push((pipeline, images, fillings, uploaded.translated(dispatch.push), groups));
        }
        self.context.submit(deadline, |commands| {
            uploaded.record_upload(commands);
            for (number, (pipeline, images, fillings, push, groups)) in prepared.iter().enumerate() {
                if number > 0 {
                    commands.barrier();
                }
                images.record_upload(commands);
                pipeline.record(commands, fillings, push, *groups);
                images.record_download(commands);
            }
            uploaded.record_download(commands);
        })?;
        Ok(uploaded)
    }
}
