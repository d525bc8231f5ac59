//! Which of a device's features and extensions are turned on.
//!
//! The usual choice suits nearly every case. Whatever else the device offers can be added to it, so
//! a name is in an [`Offer`] only if it can be turned on.

use std::collections::BTreeSet;

use crate::exec::registry::{FeatureStructure, REGISTRY, is_core, version};

/// Parts of the names of features that are on only if a case asks: they serve debuggers and
/// protected content, and may cost speed.
const ON_REQUEST: [&str; 3] = ["protectedMemory", "CaptureReplay", "MultiDevice"];

/// Unless a device has `robustBufferAccessUpdateAfterBind`, these exclude robust access.
pub const BUFFERS_UPDATED_AFTER_BIND: [&str; 4] = [
    "descriptorBindingUniformBufferUpdateAfterBind",
    "descriptorBindingStorageBufferUpdateAfterBind",
    "descriptorBindingUniformTexelBufferUpdateAfterBind",
    "descriptorBindingStorageTexelBufferUpdateAfterBind",
];

/// Extensions that Vulkan 1.2 replaces, and that may not be on beside it.
const REPLACED: [&str; 2] = ["VK_EXT_buffer_device_address", "VK_AMD_negative_viewport_height"];

/// Parts of the names of extensions that allow something in SPIR-V, but that few shaders use. Some
/// take long to start, so they are on only if a case or its module asks.
const SELDOM_USED: [&str; 15] = [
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
];

/// Extensions that no capability names, and that make a dispatch safer or better defined.
const ALSO_USUAL: [&str; 6] = [
    "VK_KHR_robustness2",
    "VK_EXT_robustness2",
    "VK_EXT_image_robustness",
    "VK_EXT_subgroup_size_control",
    "VK_KHR_maintenance4",
    "VK_KHR_portability_subset",
];

type Names = BTreeSet<&'static str>;

#[derive(Clone, Debug)]
pub struct Offer {
    /// The device's version, or 1.3 if that is lower.
    pub api: u32,
    pub extensions: Names,
    /// Two extensions may each have a feature of one name.
    pub features: Vec<(&'static str, &'static FeatureStructure)>,
}

/// What a logical device is opened with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enabled {
    pub extensions: Names,
    pub features: Names,
}

impl Offer {
    /// Of the extensions that a device lists, those whose dependencies it has. It has no features yet.
    pub fn new(api: u32, listed: &[String]) -> Offer {
        let known = listed.iter().filter_map(|name| REGISTRY.extensions.get_key_value(name.as_str()));
        let extensions = known.map(|(&name, _)| name).filter(|name| !REPLACED.contains(name)).collect();
        let all = Offer { api, extensions, features: Vec::new() };
        let usable = all.extensions.iter().copied().filter(|name| all.with_dependencies(name).is_some());
        Offer { extensions: usable.collect(), ..all }
    }

    /// The usual choice, and these features and extensions as far as the device offers them.
    pub fn enabling(&self, wanted: &[&str], is_robust: bool) -> Enabled {
        let usual = self.extensions.iter().copied().filter(|name| !is_core(name, self.api) && is_usual(name));
        let named = self.extensions.iter().copied().filter(|name| wanted.contains(name));
        let mut extensions: Names =
            usual.chain(named).filter_map(|name| self.with_dependencies(name)).flatten().collect();
        for name in wanted {
            let structures = || self.features.iter().filter(|(own, _)| own == name).map(|&(_, it)| it);
            if !structures().any(|structure| structure.is_provided(self.api, &extensions)) {
                let mut providers = structures().flat_map(FeatureStructure::providers);
                extensions
                    .extend(providers.find_map(|name| self.with_dependencies(name)).unwrap_or_default());
            }
        }
        let is_on = |name: &&str| {
            let is_usual = !ON_REQUEST.iter().any(|part| name.contains(part))
                && !BUFFERS_UPDATED_AFTER_BIND.contains(name)
                && (is_robust || !crate::exec::registry::makes_access_robust(name));
            is_usual || wanted.contains(name)
        };
        let provided = self.features.iter().filter(|(_, it)| it.is_provided(self.api, &extensions));
        Enabled { features: provided.map(|&(name, _)| name).filter(is_on).collect(), extensions }
    }

    /// Whether this is something to turn on, and is not on.
    pub fn is_left_off(&self, name: &str, enabled: &Enabled) -> bool {
        if self.extensions.contains(name) {
            return !enabled.extensions.contains(name) && !is_core(name, self.api);
        }
        !enabled.features.contains(name) && self.features.iter().any(|(own, _)| *own == name)
    }

    /// `None` if the device lacks the extension, or one that it needs.
    fn with_dependencies(&self, extension: &str) -> Option<Names> {
        let extension = *self.extensions.get(extension)?;
        let satisfy = |name: &str| match version(name) {
            Some(version) => (version <= self.api).then(Names::new),
            None if is_core(name, self.api) => Some(Names::new()),
            None => self.with_dependencies(name),
        };
        let whole = |group: &str| {
            let names = group.split('+').filter(|name| !name.is_empty());
            names.map(satisfy).collect::<Option<Vec<Names>>>().map(|all| all.into_iter().flatten())
        };
        let choices = REGISTRY.dependencies(extension).filter_map(whole);
        choices.map(|needed| needed.chain([extension]).collect::<Names>()).min_by_key(Names::len)
    }
}

fn is_usual(extension: &str) -> bool {
    let structures = REGISTRY.structures.iter().filter(|it| it.providers().any(|own| own == extension));
    let mut names = structures.flat_map(|structure| structure.names.split(' ')).chain([extension]);
    ALSO_USUAL.contains(&extension)
        || (!SELDOM_USED.iter().any(|part| extension.contains(part))
            && names.any(|name| REGISTRY.allows_anything(name)))
}

#[cfg(test)]
mod tests {
    use ash::vk::{API_VERSION_1_2, API_VERSION_1_3};

    use super::*;

    /// A device with every feature of these extensions.
    fn offer(api: u32, extensions: &str) -> Offer {
        let mut offer = Offer::new(api, &Vec::from_iter(extensions.split(' ').map(str::to_owned)));
        for structure in REGISTRY.structures.iter().filter(|it| it.is_provided(api, &offer.extensions)) {
            offer.features.extend(structure.names.split(' ').map(|name| (name, structure)));
        }
        offer
    }

    #[test]
    fn the_usual_extensions_are_those_that_add_to_shaders() {
        let offered = "VK_EXT_shader_atomic_float VK_KHR_maintenance4 VK_EXT_mesh_shader VK_KHR_maintenance8";
        let enabled = |api| Vec::from_iter(offer(api, offered).enabling(&[], true).extensions);
        assert_eq!(enabled(API_VERSION_1_2), ["VK_EXT_shader_atomic_float", "VK_KHR_maintenance4"]);
        assert_eq!(enabled(API_VERSION_1_3), ["VK_EXT_shader_atomic_float"]);
    }

    #[test]
    fn a_feature_brings_its_extension_and_what_that_needs() {
        let all = "VK_KHR_acceleration_structure VK_KHR_deferred_host_operations VK_KHR_ray_query";
        let offer = offer(API_VERSION_1_3, all);
        assert!(offer.is_left_off("rayQuery", &offer.enabling(&[], true)));
        let enabled = offer.enabling(&["rayQuery"], true);
        assert!(enabled.features.contains("rayQuery") && !offer.is_left_off("VK_KHR_ray_query", &enabled));
        assert_eq!(Vec::from_iter(enabled.extensions).join(" "), all);
    }

    #[test]
    fn what_cannot_be_turned_on_is_not_offered() {
        let listed = "VK_KHR_ray_query VK_KHR_swapchain VK_EXT_buffer_device_address";
        assert_eq!(offer(API_VERSION_1_3, listed).extensions, Names::new());
    }

    #[test]
    fn robustness_comes_by_either_name_and_can_be_left_off() {
        for extension in ["VK_EXT_robustness2", "VK_KHR_robustness2"] {
            let features = |is_robust| offer(API_VERSION_1_3, extension).enabling(&[], is_robust).features;
            assert!(features(true).is_superset(&["robustBufferAccess", "robustBufferAccess2"].into()));
            assert!(features(true).is_disjoint(&BUFFERS_UPDATED_AFTER_BIND.into()));
            assert!(features(false).iter().all(|name| !name.starts_with("robust")));
        }
    }

    #[test]
    fn the_features_of_a_portable_device_are_on() {
        let enabled = offer(API_VERSION_1_2, "VK_KHR_portability_subset").enabling(&[], true);
        assert!(enabled.features.contains("mutableComparisonSamplers"));
    }
}
