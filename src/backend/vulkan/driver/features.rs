//! Queries and enables feature structures, which are all a header and a row of flags.

use std::collections::BTreeSet;
use std::ffi::c_void;

use ash::vk;

use crate::exec::registry::{FeatureStructure, REGISTRY, version};

/// More than any structure has.
const MOST_FLAGS: usize = 64;

/// Features that stay off: they serve debuggers and protected content, and may cost speed.
const LEFT_OFF: [&str; 3] =
    ["protectedMemory", "bufferDeviceAddressCaptureReplay", "bufferDeviceAddressMultiDevice"];

/// Extensions that allow something in SPIR-V, but only outside compute shaders or with objects that a
/// case cannot make. They stay off, since some take long to start or depend on others.
const NOT_FOR_COMPUTE: [&str; 16] = [
    "ray_",
    "mesh",
    "fragment",
    "shading_rate",
    "viewport",
    "multiview",
    "micromap",
    "acceleration",
    "tile",
    "tensor",
    "graph",
    "descriptor_heap",
    "transform_feedback",
    "cluster",
    "abort",
    "buffer_device_address",
];

/// Extensions that no capability names, and that make a dispatch safer or better defined.
const ALSO_WANTED: [&str; 5] = [
    "VK_EXT_robustness2",
    "VK_EXT_image_robustness",
    "VK_EXT_subgroup_size_control",
    "VK_KHR_maintenance4",
    "VK_KHR_portability_subset",
];

#[repr(C)]
struct Flags {
    structure_type: vk::StructureType,
    next: *mut c_void,
    flags: [vk::Bool32; MOST_FLAGS],
}

/// A linked list of feature structures. The first is `VkPhysicalDeviceFeatures2`.
pub struct Chain {
    structures: Vec<&'static FeatureStructure>,
    links: Box<[Flags]>,
}

impl Chain {
    /// What the device supports of its version's features and of these extensions'.
    pub fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        api: u32,
        extensions: &BTreeSet<&str>,
    ) -> Chain {
        let is_offered = |structure: &&FeatureStructure| match version(structure.provider) {
            Some(version) => version <= api,
            None => extensions.contains(structure.provider) && !is_core(structure.provider, api),
        };
        let structures: Vec<_> = REGISTRY.structures.iter().filter(is_offered).collect();
        let empty = |structure: &&FeatureStructure| Flags {
            structure_type: vk::StructureType::from_raw(structure.structure_type),
            next: std::ptr::null_mut(),
            flags: [vk::FALSE; MOST_FLAGS],
        };
        let mut chain = Chain { links: structures.iter().map(empty).collect(), structures };
        // SAFETY: each link is at least as large as the structure that its type names.
        unsafe { (instance.fp_v1_1().get_physical_device_features2)(device, chain.link().cast()) };
        chain
    }

    pub fn supported(&self) -> impl Iterator<Item = &'static str> {
        let rows = self.structures.iter().zip(&self.links);
        let flags = rows.flat_map(|(structure, link)| structure.names.split(' ').zip(link.flags));
        flags.filter(|&(_, flag)| flag != vk::FALSE).map(|(name, _)| name)
    }

    /// The chain for `VkDeviceCreateInfo`. It is valid until `self` is next used.
    pub fn for_enabling(&mut self) -> *const c_void {
        for (structure, link) in self.structures.iter().zip(&mut self.links) {
            let flags = structure.names.split(' ').zip(&mut link.flags);
            flags.filter(|(name, _)| LEFT_OFF.contains(name)).for_each(|(_, flag)| *flag = vk::FALSE);
        }
        self.link().cast()
    }

    fn link(&mut self) -> *mut Flags {
        let (first, count) = (self.links.as_mut_ptr(), self.links.len());
        for at in 1..count {
            // SAFETY: both indices are in bounds.
            unsafe { (*first.add(at - 1)).next = first.add(at).cast() };
        }
        first
    }
}

pub fn is_core(extension: &str, api: u32) -> bool {
    REGISTRY.extensions.get(extension).copied().flatten().is_some_and(|version| version <= api)
}

/// Those of a device's extensions that can change what a compute shader may do.
pub fn extensions_to_enable<'a>(offered: impl Iterator<Item = &'a str>, api: u32) -> BTreeSet<&'a str> {
    let for_spirv: BTreeSet<&str> = REGISTRY.allowing_anything().collect();
    let has_feature_for_spirv = |extension: &str| {
        let mut structures = REGISTRY.structures.iter().filter(|structure| structure.provider == extension);
        structures.any(|structure| structure.names.split(' ').any(|name| for_spirv.contains(name)))
    };
    let is_wanted = |extension: &&str| {
        let for_compute = !NOT_FOR_COMPUTE.iter().any(|part| extension.contains(part));
        let for_spirv = || for_spirv.contains(extension) || has_feature_for_spirv(extension);
        !is_core(extension, api) && (ALSO_WANTED.contains(extension) || (for_compute && for_spirv()))
    };
    offered.filter(is_wanted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_structure_fits_a_link() {
        assert!(REGISTRY.structures.iter().all(|structure| structure.names.split(' ').count() <= MOST_FLAGS));
    }

    #[test]
    fn only_extensions_for_compute_shaders_are_enabled() {
        let offered =
            ["VK_EXT_shader_atomic_float", "VK_KHR_maintenance4", "VK_KHR_ray_query", "VK_KHR_swapchain"];
        let enabled = |api| Vec::from_iter(extensions_to_enable(offered.into_iter(), api));
        assert_eq!(enabled(vk::API_VERSION_1_2), offered[..2]);
        assert_eq!(enabled(vk::API_VERSION_1_3), offered[..1]);
    }

    /// The flags are read by position, so a wrong count would misname every one after it.
    #[test]
    fn the_core_structures_agree_with_ash() {
        let flags = |bytes: usize| (bytes - size_of::<vk::BaseOutStructure>()) / 4;
        let expected = [
            (vk::StructureType::PHYSICAL_DEVICE_FEATURES_2, size_of::<vk::PhysicalDeviceFeatures2>()),
            (
                vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                size_of::<vk::PhysicalDeviceVulkan11Features>(),
            ),
            (
                vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                size_of::<vk::PhysicalDeviceVulkan12Features>(),
            ),
            (
                vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                size_of::<vk::PhysicalDeviceVulkan13Features>(),
            ),
        ];
        for (structure, (structure_type, bytes)) in REGISTRY.structures.iter().zip(expected) {
            assert_eq!(structure.structure_type, structure_type.as_raw());
            assert_eq!(structure.names.split(' ').count().next_multiple_of(2), flags(bytes));
        }
    }
}
