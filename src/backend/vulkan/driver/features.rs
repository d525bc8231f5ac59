//! Queries and enables feature structures, which are all a header and a row of flags.

use std::collections::BTreeSet;
use std::ffi::c_void;

use ash::vk;

use crate::exec::registry::{FeatureStructure, REGISTRY};

/// More than any structure has.
const MOST_FLAGS: usize = 64;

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
        let structures =
            Vec::from_iter(REGISTRY.structures.iter().filter(|it| it.is_provided(api, extensions)));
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

    pub fn supported(&self) -> impl Iterator<Item = (&'static str, &'static FeatureStructure)> {
        self.structures.iter().zip(&self.links).flat_map(|(&structure, link)| {
            let flags = structure.names.split(' ').zip(link.flags);
            flags.filter(|&(_, flag)| flag != vk::FALSE).map(move |(name, _)| (name, structure))
        })
    }

    /// The chain for `VkDeviceCreateInfo`, with these features alone. It is valid until `self` is next used.
    pub fn for_enabling(&mut self, features: &BTreeSet<&str>) -> *const c_void {
        for (structure, link) in self.structures.iter().zip(&mut self.links) {
            let flags = structure.names.split(' ').zip(&mut link.flags);
            flags.filter(|(name, _)| !features.contains(name)).for_each(|(_, flag)| *flag = vk::FALSE);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_structure_fits_a_link() {
        assert!(REGISTRY.structures.iter().all(|structure| structure.names.split(' ').count() <= MOST_FLAGS));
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
