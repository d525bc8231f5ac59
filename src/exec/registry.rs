//! The names of Vulkan's features and extensions, and which of them allow each part of SPIR-V.
//!
//! They are the words of `require` and of every back end's capabilities, so they need no driver.
//! `tools/vulkan_registry.py` makes the table.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

/// In the order of `VkSubgroupFeatureFlagBits`.
pub const SUBGROUP_OPERATIONS: [&str; 9] = [
    "subgroupBasic",
    "subgroupVote",
    "subgroupArithmetic",
    "subgroupBallot",
    "subgroupShuffle",
    "subgroupShuffleRelative",
    "subgroupClustered",
    "subgroupQuad",
    "subgroupPartitioned",
];

/// In the order of `VkPhysicalDeviceFloatControlsProperties`.
pub const FLOAT_CONTROLS: [&str; 15] = [
    "shaderSignedZeroInfNanPreserveFloat16",
    "shaderSignedZeroInfNanPreserveFloat32",
    "shaderSignedZeroInfNanPreserveFloat64",
    "shaderDenormPreserveFloat16",
    "shaderDenormPreserveFloat32",
    "shaderDenormPreserveFloat64",
    "shaderDenormFlushToZeroFloat16",
    "shaderDenormFlushToZeroFloat32",
    "shaderDenormFlushToZeroFloat64",
    "shaderRoundingModeRTEFloat16",
    "shaderRoundingModeRTEFloat32",
    "shaderRoundingModeRTEFloat64",
    "shaderRoundingModeRTZFloat16",
    "shaderRoundingModeRTZFloat32",
    "shaderRoundingModeRTZFloat64",
];

/// Those of OpenCL's extensions that change what a kernel may say.
pub const OPENCL_EXTENSIONS: &str = "
    cl_khr_fp16 cl_khr_fp64 cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics
    cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics
    cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_integer_dot_product cl_khr_extended_bit_ops
    cl_khr_expect_assume cl_ext_float_atomics cl_khr_subgroups cl_khr_subgroup_extended_types
    cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot cl_khr_subgroup_non_uniform_arithmetic
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate
";

pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::parse(include_str!("registry.txt")));

/// Every name that `require` takes.
pub fn known_names() -> impl Iterator<Item = &'static str> {
    let features = REGISTRY.structures.iter().flat_map(|structure| structure.names.split(' '));
    let extensions = REGISTRY.extensions.keys().copied().chain(OPENCL_EXTENSIONS.split_whitespace());
    features.chain(SUBGROUP_OPERATIONS).chain(FLOAT_CONTROLS).chain(extensions)
}

/// Whether this version of Vulkan includes the extension.
pub fn is_core(extension: &str, api: u32) -> bool {
    REGISTRY.extensions.get(extension).copied().flatten().is_some_and(|version| version <= api)
}

/// Whether `robustness off` turns this feature off.
pub fn makes_access_robust(feature: &str) -> bool {
    feature.starts_with("robust") || feature.contains("RobustBuffer")
}

#[derive(Default)]
pub struct Registry {
    pub structures: Vec<FeatureStructure>,
    /// With the Vulkan version that includes each, if one does.
    pub extensions: HashMap<&'static str, Option<u32>>,
    /// The Vulkan version whose own structure has each.
    core_features: HashMap<&'static str, u32>,
    allowed_by: HashMap<&'static str, &'static str>,
    allowing_something: HashSet<&'static str>,
    depends: HashMap<&'static str, &'static str>,
}

#[derive(Debug)]
pub struct FeatureStructure {
    /// A version such as `1.2`, or extensions with commas between them.
    providers: &'static str,
    pub structure_type: i32,
    /// Its flags in order, with a space between them.
    pub names: &'static str,
}

impl FeatureStructure {
    /// An extension that was renamed shares its structure with its successor.
    pub fn providers(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.providers.split(',')
    }

    /// Whether it counts with this version and these extensions. It does not if the version's own
    /// structures have taken its flags over.
    pub fn is_provided(&self, api: u32, extensions: &BTreeSet<&str>) -> bool {
        let is_taken_over = |name| REGISTRY.core_features.get(name).is_some_and(|&since| since <= api);
        version(self.providers).is_some_and(|own| own <= api)
            || (self.providers().any(|own| extensions.contains(own))
                && !self.names.split(' ').all(is_taken_over))
    }
}

impl Registry {
    /// The names of which any one allows this SPIR-V capability or extension.
    pub fn allowing(&self, declared: &str) -> Vec<&'static str> {
        self.allowed_by.get(declared).map_or(Vec::new(), |names| names.split_whitespace().collect())
    }

    pub fn allows_anything(&self, name: &str) -> bool {
        self.allowing_something.contains(name)
    }

    /// The extension needs any one of these groups: extensions and versions, with `+` between them.
    pub fn dependencies(&self, extension: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.depends.get(extension).copied().unwrap_or("").split(' ')
    }

    fn parse(text: &'static str) -> Registry {
        let mut registry = Registry::default();
        for line in text.lines() {
            let mut words = line.splitn(3, ' ');
            let [kind, subject, rest] = [(); 3].map(|()| words.next().unwrap_or(""));
            match (kind, rest.split_once(' ').map(|(number, names)| (number.parse(), names))) {
                ("features", Some((Ok(structure_type), names))) => {
                    if let Some(since) = version(subject) {
                        registry.core_features.extend(names.split(' ').map(|name| (name, since)));
                    }
                    registry.structures.push(FeatureStructure { providers: subject, structure_type, names });
                }
                ("spirv", _) => {
                    registry.allowed_by.insert(subject, rest);
                    registry.allowing_something.extend(rest.split(' '));
                }
                ("depends", _) => _ = registry.depends.insert(subject, rest),
                ("extensions", _) => {
                    registry.extensions.extend(rest.split(' ').map(|it| (it, version(subject))))
                }
                _ => {}
            }
        }
        registry
    }
}

/// Reads `1.N`, and packs it as `VK_MAKE_API_VERSION` does.
pub fn version(text: &str) -> Option<u32> {
    Some(1 << 22 | text.strip_prefix("1.")?.parse::<u32>().ok()? << 12)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capabilities_lead_to_features() {
        assert_eq!(REGISTRY.allowing("Float64"), ["shaderFloat64"]);
        assert_eq!(REGISTRY.allowing("GroupNonUniformClustered"), ["subgroupClustered"]);
        assert!(REGISTRY.allowing("Kernel").is_empty());
    }
}
