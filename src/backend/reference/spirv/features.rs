//! What the reference offers, in Vulkan's words.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::exec::registry::{FLOAT_CONTROLS, OPENCL_EXTENSIONS, REGISTRY, SUBGROUP_OPERATIONS, known_names};
use crate::spirv::{DENORM_INDEPENDENCE, Module, ROUNDING_INDEPENDENCE};

const NAMES: &str = "
    vulkan1.2 vulkan1.3 vulkan1.4 maintenance4 maintenance5 maintenance8 maintenance9
    robustBufferAccess robustBufferAccess2 robustImageAccess robustImageAccess2 nullDescriptor
    shaderInt8 shaderInt16 shaderInt64 shaderFloat16 shaderFloat64 shaderIntegerDotProduct
    shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64 shaderFloatControls2 shaderExpectAssume
    storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8
    storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16
    scalarBlockLayout uniformBufferStandardLayout variablePointers variablePointersStorageBuffer
    bufferDeviceAddress vulkanMemoryModel vulkanMemoryModelDeviceScope
    vulkanMemoryModelAvailabilityVisibilityChains shaderZeroInitializeWorkgroupMemory
    shaderReplicatedComposites shaderRelaxedExtendedInstruction shaderDemoteToHelperInvocation
    shaderTerminateInvocation subgroupSizeControl computeFullSubgroups shaderSubgroupExtendedTypes
    subgroupBroadcastDynamicId shaderSubgroupRotate shaderSubgroupRotateClustered shaderQuadControl
    shaderSubgroupUniformControlFlow shaderMaximalReconvergence
    descriptorIndexing runtimeDescriptorArray descriptorBindingPartiallyBound imageCubeArray
    shaderImageGatherExtended shaderStorageImageExtendedFormats shaderStorageImageReadWithoutFormat
    shaderStorageImageWriteWithoutFormat samplerMirrorClampToEdge shaderStorageImageMultisample
    VK_EXT_buffer_device_address VK_EXT_descriptor_indexing VK_EXT_image_robustness VK_EXT_robustness2
    VK_EXT_scalar_block_layout VK_EXT_shader_atomic_float VK_EXT_shader_atomic_float2
    VK_EXT_shader_image_atomic_int64 VK_EXT_shader_replicated_composites VK_EXT_shader_subgroup_ballot
    VK_EXT_shader_subgroup_vote VK_GOOGLE_decorate_string VK_GOOGLE_hlsl_functionality1 VK_GOOGLE_user_type
    VK_KHR_robustness2 VK_KHR_shader_expect_assume VK_KHR_shader_float_controls2 VK_KHR_shader_fma
    VK_KHR_shader_maximal_reconvergence VK_KHR_shader_quad_control VK_KHR_shader_relaxed_extended_instruction
    VK_KHR_shader_subgroup_rotate VK_KHR_shader_subgroup_uniform_control_flow
    VK_KHR_workgroup_memory_explicit_layout
";

const VULKAN_1_3: u32 = 1 << 22 | 3 << 12;

/// Every name that `require` finds on the reference.
pub fn features() -> &'static BTreeSet<&'static str> {
    static FEATURES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
        let is_of_family = |name: &&str| {
            let is_atomic =
                ["shaderBuffer", "shaderShared", "shaderImage"].iter().any(|it| name.starts_with(it));
            is_atomic && name.contains("Atomic")
                || name.starts_with("workgroupMemoryExplicitLayout")
                || name.starts_with("shader")
                    && name.contains("Array")
                    && name.ends_with("Indexing")
                    && !name.contains("Tensor")
                || crate::exec::registry::is_core(name, VULKAN_1_3)
        };
        let listed = NAMES.split_whitespace().chain(SUBGROUP_OPERATIONS).chain(FLOAT_CONTROLS);
        let listed =
            listed.filter(|name| !matches!(*name, "subgroupPartitioned" | "shaderRoundingModeRTZFloat64"));
        listed
            .chain(OPENCL_EXTENSIONS.split_whitespace())
            .chain(DENORM_INDEPENDENCE)
            .chain(ROUNDING_INDEPENDENCE)
            .chain(known_names().filter(is_of_family))
            .collect()
    });
    &FEATURES
}

/// What a module needs beyond those. A capability that Vulkan does not know, such as a kernel's, is
/// left to the decoder, which refuses the instructions that it cannot run.
pub fn lacking(module: &Module) -> Vec<&str> {
    let for_declared = |declared: &String| match REGISTRY.allowing(declared).as_slice() {
        names if names.iter().any(|name| features().contains(name)) => None,
        names => names.first().copied(),
    };
    let needed = module.needs.features.iter().map(String::as_str).filter(|name| !features().contains(name));
    module
        .needs
        .declared
        .iter()
        .filter_map(for_declared)
        .chain(needed)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_one_of_vulkans() {
        let known: BTreeSet<&str> = known_names().collect();
        let unknown =
            NAMES.split_whitespace().filter(|name| !name.starts_with("vulkan1.") && !known.contains(name));
        assert_eq!(unknown.collect::<Vec<_>>(), [""; 0]);
    }
}
