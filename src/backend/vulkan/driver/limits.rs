//! A device's limits. A case that exceeds one is skipped, with Vulkan's name for the limit.

use std::ops::RangeInclusive;

use ash::vk;

use super::pipeline::stage_flag;
use super::{Device, Stop};
pub(super) use crate::exec::at_most;
use crate::exec::{ComputeLimits, ExtremeSize, Subgroup};
use crate::spirv::{Module, Needs, Stage};

#[derive(Clone, Debug)]
pub struct Limits {
    pub group_count: [u32; 3],
    /// Bytes that one storage buffer's descriptor may cover.
    pub storage_range: u32,
    pub(super) core: vk::PhysicalDeviceLimits,
    pub allocation_bytes: u64,
    /// The subgroup sizes that a compute pipeline may ask for, if it may ask.
    pub(super) subgroup_sizes: Option<RangeInclusive<u32>>,
    smallest_subgroup: u32,
    largest_subgroup: u32,
    subgroups_per_group: u32,
    pub(super) subgroup_stages: vk::ShaderStageFlags,
}

impl Limits {
    pub(super) fn new(
        core: &vk::PhysicalDeviceLimits,
        v11: &vk::PhysicalDeviceVulkan11Properties,
        sizes: &vk::PhysicalDeviceSubgroupSizeControlProperties,
    ) -> Limits {
        let may_ask = sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
        Limits {
            group_count: core.max_compute_work_group_count,
            storage_range: core.max_storage_buffer_range,
            core: *core,
            allocation_bytes: v11.max_memory_allocation_size,
            subgroup_sizes: may_ask.then_some(sizes.min_subgroup_size..=sizes.max_subgroup_size),
            smallest_subgroup: sizes.min_subgroup_size,
            largest_subgroup: sizes.max_subgroup_size,
            subgroup_stages: v11.subgroup_supported_stages,
            subgroups_per_group: sizes.max_compute_workgroup_subgroups,
        }
    }

    pub fn of_compute(&self, usual_subgroup: u32) -> ComputeLimits {
        let (core, sizes) =
            (&self.core, self.subgroup_sizes.clone().unwrap_or(usual_subgroup..=usual_subgroup));
        ComputeLimits {
            subgroup_sizes: sizes.filter(|size| size.is_power_of_two()).collect(),
            storage_alignment: core.min_storage_buffer_offset_alignment,
            uniform_alignment: core.min_uniform_buffer_offset_alignment,
            storage_bytes: core.max_storage_buffer_range,
            uniform_bytes: core.max_uniform_buffer_range,
            push_bytes: core.max_push_constants_size,
            shared_bytes: core.max_compute_shared_memory_size,
            threads: core.max_compute_work_group_invocations,
        }
    }

    pub(super) fn check_groups(&self, groups: [u32; 3]) -> Result<(), Stop> {
        each_at_most("maxComputeWorkGroupCount", groups, self.group_count)
    }
}

impl Device {
    /// Checks the module against the device's features and limits. `dispatch` does so too.
    /// Gives what its pipeline must ask of subgroups.
    pub fn check_module(&self, module: &Module, subgroup: Subgroup) -> Result<Subgroup, Stop> {
        self.check_needs(&module.needs, subgroup)?;
        let core = &self.info.limits.core;
        each_at_most("maxComputeWorkGroupSize", module.local_size, core.max_compute_work_group_size)?;
        let lanes = module.local_size.iter().fold(1, |lanes: u64, &size| lanes.saturating_mul(size.into()));
        at_most("maxComputeWorkGroupInvocations", lanes, core.max_compute_work_group_invocations)?;
        at_most("maxComputeSharedMemorySize", module.shared_bytes, core.max_compute_shared_memory_size)?;
        at_most(
            "maxPushConstantsSize",
            module.push.as_ref().map_or(0, |it| it.bytes),
            core.max_push_constants_size,
        )?;
        if module.stage != Stage::Compute {
            return self.check_stage_subgroup(module, subgroup).map(|()| Subgroup::default());
        }
        let extreme = subgroup.extreme.map(|end| match end {
            ExtremeSize::Smallest => self.info.limits.smallest_subgroup,
            ExtremeSize::Largest => self.info.limits.largest_subgroup,
        });
        let subgroup = self.steady(module, Subgroup { size: extreme.or(subgroup.size), ..subgroup })?;
        self.check_subgroup(subgroup, module.local_size[0], lanes).map(|()| subgroup)
    }

    pub(super) fn check_needs(&self, needs: &Needs, subgroup: Subgroup) -> Result<(), Stop> {
        let mut lacking = self.info.lacking(needs);
        let controls = [(subgroup.full, "computeFullSubgroups"), (subgroup.varying, "subgroupSizeControl")];
        let controls = controls.into_iter().filter(|&(wanted, name)| wanted && !self.info.has(name));
        lacking.extend(controls.map(|(_, name)| name.to_owned()));
        if lacking.is_empty() {
            return Ok(());
        }
        Err(Stop::Unsupported(format!("the device lacks {}", Vec::from_iter(lacking).join(", "))))
    }

    /// A stage of a draw has the device's usual size.
    fn check_stage_subgroup(&self, module: &Module, subgroup: Subgroup) -> Result<(), Stop> {
        let uses_subgroups = module.needs.declared.iter().any(|name| name.starts_with("GroupNonUniform"));
        if uses_subgroups && !self.info.limits.subgroup_stages.contains(stage_flag(module.stage)) {
            return Err(Stop::Unsupported(format!(
                "the device's subgroupSupportedStages lack the {} stage",
                module.stage
            )));
        }
        match subgroup.size.filter(|&size| size != self.info.subgroup_size) {
            Some(size) => Err(Stop::Unsupported(format!(
                "the case needs a subgroup size of {size}, and the device's subgroupSize in a draw is {}",
                self.info.subgroup_size
            ))),
            None => Ok(()),
        }
    }

    /// From SPIR-V 1.6 on a driver may pick any size unless it is told one, and `wave` would be wrong.
    fn steady(&self, module: &Module, subgroup: Subgroup) -> Result<Subgroup, Stop> {
        let limits = &self.info.limits;
        if subgroup.varying
            || !module.sees_any_subgroup_size()
            || limits.smallest_subgroup == limits.largest_subgroup
        {
            return Ok(subgroup);
        }
        if limits.subgroup_sizes.is_none() {
            let why =
                "the device lacks requiredSubgroupSizeStages, so SPIR-V 1.6 needs `subgroups varying` on it";
            return Err(Stop::Unsupported(why.to_owned()));
        }
        Ok(Subgroup { size: subgroup.size.or(Some(self.info.subgroup_size)), ..subgroup })
    }

    fn check_subgroup(&self, subgroup: Subgroup, width: u32, lanes: u64) -> Result<(), Stop> {
        let (limits, usual) = (&self.info.limits, self.info.subgroup_size);
        if let Some(size) = subgroup.size {
            let sizes = limits.subgroup_sizes.clone().unwrap_or(usual..=usual);
            if !sizes.contains(&size) || !size.is_power_of_two() {
                let (least, most) = sizes.into_inner();
                let offered = if least == most { least.to_string() } else { format!("{least} to {most}") };
                return Err(Stop::Unsupported(format!(
                    "the case needs a subgroup size of {size}, and the device's subgroupSize is {offered}"
                )));
            }
            if limits.subgroup_sizes.is_some() {
                at_most(
                    "maxComputeWorkgroupSubgroups",
                    lanes.div_ceil(size.into()),
                    limits.subgroups_per_group,
                )?;
            }
        }
        let size = subgroup.size.unwrap_or(if subgroup.varying { limits.largest_subgroup } else { usual });
        if subgroup.full && !width.is_multiple_of(size) {
            return Err(Stop::Unsupported(format!(
                "full subgroups need a workgroup's width, here {width}, to be a multiple of the subgroupSize, {size}"
            )));
        }
        Ok(())
    }
}

fn each_at_most(name: &str, needed: [u32; 3], limit: [u32; 3]) -> Result<(), Stop> {
    let exceeded = (0..3).find(|&axis| needed[axis] > limit[axis]);
    exceeded.map_or(Ok(()), |axis| at_most(&format!("{name}[{axis}]"), needed[axis].into(), limit[axis]))
}

pub fn aligned(name: &str, offset: usize, alignment: u64) -> Result<(), Stop> {
    if (offset as u64).is_multiple_of(alignment) {
        return Ok(());
    }
    Err(Stop::Unsupported(format!(
        "a slice is bound at byte {offset}, and the device's {name} is {alignment}"
    )))
}
