//! Pipelines, kept for reuse, and running one over storage buffers.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use ash::vk;
use lru::LruCache;

use super::context::{Commands, Owned};
use super::layout::Layout;
use super::limits::at_most;
use super::{Buffer, Device, Kind, Stop, lock};
use crate::base::memory::POISON;
use crate::exec::Subgroup;
use crate::spirv::{Module, Stage};

/// A software driver holds up to megabytes of machine code for each.
const KEPT_BY_SOFTWARE: NonZeroUsize = NonZeroUsize::new(32).unwrap();
/// Those of the cases that run, and of those that are compiled meanwhile.
const KEPT_BY_GPU: NonZeroUsize = NonZeroUsize::new(96).unwrap();

pub type Cache = Mutex<LruCache<Recipe, Arc<Pipeline>>>;

pub fn empty_cache(kind: Kind) -> Cache {
    Mutex::new(LruCache::new(if kind == Kind::Software { KEPT_BY_SOFTWARE } else { KEPT_BY_GPU }))
}

/// All that a pipeline depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct Recipe {
    pub stages: Vec<StageRecipe>,
    pub layout: Layout,
    /// For a draw, all that is fixed between its stages, as text.
    pub fixed: String,
}

#[derive(PartialEq, Eq, Hash)]
pub struct StageRecipe {
    module: blake3::Hash,
    stage: Stage,
    entry: CString,
    specialization: BTreeMap<u32, Vec<u8>>,
    subgroup: Subgroup,
}

impl StageRecipe {
    pub fn new(module: &Module, subgroup: Subgroup) -> StageRecipe {
        let (entry, specialization) =
            (CString::new(module.entry.as_str()).unwrap_or_default(), module.specialization.clone());
        StageRecipe { module: module.hash, stage: module.stage, entry, specialization, subgroup }
    }

    /// Where each constant lies, and their bytes.
    fn constants(&self) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
        let (mut constants, mut values) = (Vec::new(), Vec::new());
        for (&constant_id, bytes) in &self.specialization {
            constants.push(vk::SpecializationMapEntry {
                constant_id,
                offset: values.len() as u32,
                size: bytes.len(),
            });
            values.extend(bytes);
            values.resize(values.len().next_multiple_of(8), 0);
        }
        (constants, values)
    }
}

pub fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    match stage {
        Stage::Compute => vk::ShaderStageFlags::COMPUTE,
        Stage::Vertex => vk::ShaderStageFlags::VERTEX,
        Stage::TessellationControl => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessellationEvaluation => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => vk::ShaderStageFlags::GEOMETRY,
        Stage::Fragment => vk::ShaderStageFlags::FRAGMENT,
    }
}

/// Makes the pipeline itself, of its stages and its layout.
pub trait Create:
    FnOnce(&mut Owned, &[vk::PipelineShaderStageCreateInfo], vk::PipelineLayout) -> Result<vk::Pipeline, Stop>
{
}

impl<
    F: FnOnce(
        &mut Owned,
        &[vk::PipelineShaderStageCreateInfo],
        vk::PipelineLayout,
    ) -> Result<vk::Pipeline, Stop>,
> Create for F
{
}

pub struct Pipeline {
    _owned: Owned,
    handle: vk::Pipeline,
    layout_handle: vk::PipelineLayout,
    pub(super) layout: Layout,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    /// Rewritten for each dispatch, under the queue's lock.
    sets: Vec<vk::DescriptorSet>,
}

/// What fills a pipeline's layout, in the layout's order.
#[derive(Default)]
pub struct Fillings {
    pub elements: Vec<Filling>,
    pub dynamic_offsets: Vec<u32>,
    /// Sets to use in place of the pipeline's own.
    pub sets: Option<Vec<vk::DescriptorSet>>,
}

#[derive(Clone, Copy)]
pub enum Groups {
    Stated([u32; 3]),
    Indirect { buffer: vk::Buffer, offset: u64 },
}

/// What fills one element of a binding.
pub enum Filling {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
    /// It stays unwritten, in a layout that is partly bound.
    Nothing,
}

impl Device {
    /// The pipeline of a valid module whose entry point `main` uses no optional feature, and whose
    /// storage buffers are bindings `0..buffers` of set 0.
    pub fn pipeline(&self, words: &[u32], buffers: u32, push_bytes: u32) -> Result<Arc<Pipeline>, Stop> {
        self.own_pipeline(words, Layout::of_one_type(vk::DescriptorType::STORAGE_BUFFER, buffers, push_bytes))
    }

    pub(super) fn own_pipeline(&self, words: &[u32], layout: Layout) -> Result<Arc<Pipeline>, Stop> {
        let stage = StageRecipe {
            module: blake3::hash(bytemuck::cast_slice(words)),
            stage: Stage::Compute,
            entry: c"main".to_owned(),
            specialization: BTreeMap::new(),
            subgroup: Subgroup::default(),
        };
        self.compute_pipeline(words, stage, layout)
    }

    pub(super) fn compute_pipeline(
        &self,
        words: &[u32],
        stage: StageRecipe,
        layout: Layout,
    ) -> Result<Arc<Pipeline>, Stop> {
        self.cached_pipeline(
            &[words],
            Recipe { stages: vec![stage], layout, fixed: String::new() },
            |owned, stages, layout| {
                let info = [vk::ComputePipelineCreateInfo::default().stage(stages[0]).layout(layout)];
                Ok(owned.create(|device| {
                    // SAFETY: the layout holds every descriptor that the entry point uses.
                    let created =
                        unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &info, None) };
                    created.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
                })?)
            },
        )
    }

    /// Dispatches a pipeline that `pipeline` made, and waits for it.
    pub fn run(
        &self,
        pipeline: &Pipeline,
        buffers: &mut [&mut Buffer],
        push: &[u8],
        groups: [u32; 3],
        deadline: Instant,
    ) -> Result<(), Stop> {
        assert_eq!(buffers.len(), pipeline.layout.entries.len(), "one buffer for each binding");
        self.info.limits.check_groups(groups)?;
        let mut fillings = Fillings::default();
        for buffer in buffers.iter() {
            let range = buffer.length().max(4) as u64;
            at_most("maxStorageBufferRange", range, self.info.limits.storage_range)?;
            fillings.elements.push(Filling::Buffer(vk::DescriptorBufferInfo {
                buffer: buffer.handle(),
                offset: 0,
                range,
            }));
        }
        self.context.submit(deadline, |commands| {
            if buffers.iter_mut().fold(false, |copied, buffer| buffer.record_upload(commands) | copied) {
                commands.barrier();
            }
            pipeline.record(commands, &fillings, push, Groups::Stated(groups));
        })
    }

    /// `words` are the module of each stage.
    pub(super) fn cached_pipeline(
        &self,
        words: &[&[u32]],
        recipe: Recipe,
        create: impl Create,
    ) -> Result<Arc<Pipeline>, Stop> {
        let kept = lock(&self.pipelines).pop(&recipe);
        let pipeline = kept.map_or_else(|| self.build_pipeline(words, &recipe, create).map(Arc::new), Ok)?;
        if self.context.instance.has_messages() {
            // The layer objects only as a pipeline is made, and must do so for every case that uses it.
            return Ok(pipeline);
        }
        lock(&self.pipelines).put(recipe, Arc::clone(&pipeline));
        Ok(pipeline)
    }

    fn build_pipeline(
        &self,
        words: &[&[u32]],
        recipe: &Recipe,
        create: impl Create,
    ) -> Result<Pipeline, Stop> {
        use vk::PipelineShaderStageCreateFlags as Flags;
        recipe.layout.check(&self.info.limits)?;
        let mut owned = Owned::new(&self.context);
        let (layout_handle, set_layouts) = create_layout(&mut owned, &recipe.layout)?;
        let sets = allocate_sets(&mut owned, &recipe.layout, &set_layouts)?;

        let constants = Vec::from_iter(recipe.stages.iter().map(StageRecipe::constants));
        let specializations =
            Vec::from_iter(constants.iter().map(|(entries, values)| {
                vk::SpecializationInfo::default().map_entries(entries).data(values)
            }));
        let mut sizes = vec![vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default(); words.len()];
        let mut stages = Vec::new();
        for (((own, words), specialization), required) in
            recipe.stages.iter().zip(words).zip(&specializations).zip(&mut sizes)
        {
            let code = vk::ShaderModuleCreateInfo::default().code(words);
            // SAFETY: the words are a valid module.
            let module = owned.create(|device| unsafe { device.create_shader_module(&code, None) })?;
            let flag = |wanted: bool, flag: Flags| if wanted { flag } else { Flags::empty() };
            let flags = flag(own.subgroup.full, Flags::REQUIRE_FULL_SUBGROUPS)
                | flag(own.subgroup.varying, Flags::ALLOW_VARYING_SUBGROUP_SIZE);
            let mut stage = vk::PipelineShaderStageCreateInfo::default()
                .flags(flags)
                .stage(stage_flag(own.stage))
                .module(module)
                .name(&own.entry)
                .specialization_info(specialization);
            if let Some(size) = own.subgroup.size.filter(|_| self.info.limits.subgroup_sizes.is_some()) {
                required.required_subgroup_size = size;
                stage = stage.push_next(required);
            }
            stages.push(stage);
        }
        let handle = create(&mut owned, &stages, layout_handle)?;
        Ok(Pipeline {
            _owned: owned,
            handle,
            layout_handle,
            layout: recipe.layout.clone(),
            set_layouts,
            sets,
        })
    }
}

fn create_layout(
    owned: &mut Owned,
    layout: &Layout,
) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSetLayout>), Stop> {
    let stage_flags = layout.stages;
    let mut set_layouts = Vec::new();
    for set in 0..layout.set_count() as u32 {
        let entries = layout.entries.iter().filter(|entry| entry.set == set);
        let bindings = Vec::from_iter(entries.map(|entry| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(entry.binding)
                .descriptor_type(entry.descriptor_type)
                .descriptor_count(entry.count)
                .stage_flags(stage_flags)
        }));
        let flags = vec![vk::DescriptorBindingFlags::PARTIALLY_BOUND; bindings.len()];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if layout.is_partly_bound {
            info = info.push_next(&mut flags);
        }
        // SAFETY: the layout is within the device's limits.
        set_layouts.push(owned.create(|device| unsafe { device.create_descriptor_set_layout(&info, None) })?);
    }
    let push = (layout.push_bytes > 0).then_some(vk::PushConstantRange {
        stage_flags,
        offset: 0,
        size: layout.push_bytes,
    });
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&set_layouts)
        .push_constant_ranges(push.as_slice());
    // SAFETY: as above.
    let handle = owned.create(|device| unsafe { device.create_pipeline_layout(&info, None) })?;
    Ok((handle, set_layouts))
}

fn allocate_sets(
    owned: &mut Owned,
    layout: &Layout,
    set_layouts: &[vk::DescriptorSetLayout],
) -> Result<Vec<vk::DescriptorSet>, Stop> {
    if set_layouts.is_empty() {
        return Ok(Vec::new());
    }
    let sizes = Vec::from_iter(
        layout
            .entries
            .iter()
            .map(|it| vk::DescriptorPoolSize { ty: it.descriptor_type, descriptor_count: it.count }),
    );
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_layouts.len() as u32).pool_sizes(&sizes);
    // SAFETY: the pool is as large as the sets, and no other thread has it.
    unsafe {
        let pool = owned.create(|device| device.create_descriptor_pool(&info, None))?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(set_layouts);
        Ok(owned.context.device.allocate_descriptor_sets(&info)?)
    }
}

impl Pipeline {
    /// Sets of its layout that last as long as `owned`.
    pub(super) fn new_sets(&self, owned: &mut Owned) -> Result<Vec<vk::DescriptorSet>, Stop> {
        allocate_sets(owned, &self.layout, &self.set_layouts)
    }

    pub(super) fn record(&self, commands: &Commands, fillings: &Fillings, push: &[u8], groups: Groups) {
        self.bind(commands, fillings, push);
        let &Commands { device, handle } = commands;
        // SAFETY: a compute pipeline is bound, with all that it uses.
        unsafe {
            match groups {
                Groups::Stated([x, y, z]) => device.cmd_dispatch(handle, x, y, z),
                Groups::Indirect { buffer, offset } => device.cmd_dispatch_indirect(handle, buffer, offset),
            }
        }
    }

    pub(super) fn bind(&self, commands: &Commands, fillings: &Fillings, push: &[u8]) {
        use std::slice::from_ref;
        let sets = fillings.sets.as_ref().unwrap_or(&self.sets);
        let elements =
            self.layout.entries.iter().flat_map(|entry| (0..entry.count).map(move |index| (entry, index)));
        let writes =
            Vec::from_iter(elements.zip(&fillings.elements).filter_map(|((entry, index), filling)| {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[entry.set as usize])
                    .dst_binding(entry.binding)
                    .dst_array_element(index)
                    .descriptor_type(entry.descriptor_type);
                Some(match filling {
                    Filling::Buffer(buffer) => write.buffer_info(from_ref(buffer)),
                    Filling::Image(image) => write.image_info(from_ref(image)),
                    Filling::Texels(view) => write.texel_buffer_view(from_ref(view)),
                    Filling::Nothing => return None,
                })
            }));
        let mut push = push.to_vec();
        push.resize(self.layout.push_bytes as usize, POISON);
        let (&Commands { device, handle }, stages) = (commands, self.layout.stages);
        let point = if stages == stage_flag(Stage::Compute) {
            vk::PipelineBindPoint::COMPUTE
        } else {
            vk::PipelineBindPoint::GRAPHICS
        };
        // SAFETY: recording holds the queue's lock, so nothing is using the sets.
        unsafe {
            device.cmd_bind_pipeline(handle, point, self.handle);
            if !sets.is_empty() {
                device.update_descriptor_sets(&writes, &[]);
                device.cmd_bind_descriptor_sets(
                    handle,
                    point,
                    self.layout_handle,
                    0,
                    sets,
                    &fillings.dynamic_offsets,
                );
            }
            if !push.is_empty() {
                device.cmd_push_constants(handle, self.layout_handle, stages, 0, &push);
            }
        }
    }
}
