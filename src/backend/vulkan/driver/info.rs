//! What a device is and offers, and the choice among several.

use std::collections::BTreeSet;
use std::fmt;

use ash::vk;

use super::enabling::{BUFFERS_UPDATED_AFTER_BIND, Offer};
use super::features::Chain;
use super::matrices::Products;
use super::{Instance, Limits};
use crate::exec::OpenError;
use crate::exec::registry::{FLOAT_CONTROLS, REGISTRY, SUBGROUP_OPERATIONS, is_core};
use crate::spirv::{DENORM_INDEPENDENCE, Needs, ROUNDING_INDEPENDENCE};

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Discrete,
    Integrated,
    Virtual,
    Software,
}

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    /// In the list of usable devices.
    pub index: usize,
    pub name: String,
    /// As formulas see it: `llvmpipe`, `swiftshader`, `nvidia`, `radv`, ...
    pub driver: String,
    pub driver_version: String,
    pub api_version: String,
    pub kind: Kind,
    pub subgroup_size: u32,
    pub limits: Limits,
    pub(super) physical: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    /// That queue takes draws too.
    pub(super) draws: bool,
    pub(super) offer: Offer,
    products: Products,
    /// Also the properties that `require` takes as features.
    features: BTreeSet<&'static str>,
}

/// In the loader's order.
#[derive(Clone, Debug, Default)]
pub struct Devices {
    /// There is at least one.
    pub usable: Vec<DeviceInfo>,
    pub unusable: Vec<Unusable>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{name} cannot be used: {why}")]
pub struct Unusable {
    pub name: String,
    pub why: String,
}

impl Devices {
    /// The device that the selector names, or the best one.
    pub fn choose(&self, selector: Option<&str>) -> Result<&DeviceInfo, OpenError> {
        let selector = selector.unwrap_or("");
        let wanted = selector.to_lowercase().replace("lavapipe", "llvmpipe");
        let matches = |device: &&DeviceInfo| match wanted.parse::<usize>() {
            Ok(index) if index < self.usable.len().max(100) => device.index == index,
            _ => device.driver == wanted || device.name.to_lowercase().contains(&wanted),
        };
        self.usable.iter().filter(matches).min_by_key(|device| device.kind).ok_or_else(|| {
            let usable = self.usable.iter().map(|device| format!("\n  {}: {device}", device.index));
            let listed: String =
                usable.chain(self.unusable.iter().map(|device| format!("\n  {device}"))).collect();
            OpenError::Refused(format!("no device matches `{selector}`; there are:{listed}"))
        })
    }
}

impl DeviceInfo {
    /// Whether it has this feature or extension. An extension that its version includes counts.
    pub fn has(&self, name: &str) -> bool {
        self.features.contains(name) || self.offer.extensions.contains(name) || is_core(name, self.offer.api)
    }

    pub(super) fn query(
        owner: &Instance,
        physical: vk::PhysicalDevice,
        index: usize,
    ) -> Result<DeviceInfo, Unusable> {
        let instance = &owner.handle;
        // SAFETY: the device is this instance's.
        let (core, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
                instance.enumerate_device_extension_properties(physical),
            )
        };
        let name = text(core.device_name_as_c_str());
        let [major, minor, patch] = [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
            .map(|part| part(core.api_version));
        let unusable = |why: String| Unusable { name: name.clone(), why };
        let api = core.api_version.min(vk::API_VERSION_1_3);
        if api < vk::API_VERSION_1_2 {
            return Err(unusable(format!("it has Vulkan {major}.{minor}, and gtest needs 1.2")));
        }
        let family_with =
            |flags| families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE | flags));
        let drawing_family = family_with(vk::QueueFlags::GRAPHICS);
        let queue_family = drawing_family.or(family_with(vk::QueueFlags::empty()));
        let queue_family = queue_family.ok_or_else(|| unusable("it has no compute queue".to_owned()))? as u32;
        let extensions = extensions.map_err(|error| unusable(format!("its driver returned VK_{error:?}")))?;
        let mut offer =
            Offer::new(api, &Vec::from_iter(extensions.iter().map(|it| text(it.extension_name_as_c_str()))));
        offer.features = Chain::query(instance, physical, api, &offer.extensions).supported().collect();

        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
        if offer.features.iter().any(|&(name, _)| name == "subgroupSizeControl") {
            properties = properties.push_next(&mut sizes);
        }
        // SAFETY: the device supports each structure of the chain.
        unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
        if v12.robust_buffer_access_update_after_bind == vk::FALSE {
            offer.features.retain(|(name, _)| !BUFFERS_UPDATED_AFTER_BIND.contains(name));
        }
        let mut features: BTreeSet<&str> = offer.features.iter().map(|&(name, _)| name).collect();
        features.extend(properties_as_features(&v11, &v12));
        features.insert("vulkan1.2");
        features.extend((api >= vk::API_VERSION_1_3).then_some("vulkan1.3"));

        let has = |name: &str| features.contains(name) || offer.extensions.contains(name);
        Ok(DeviceInfo {
            index,
            name,
            driver: driver_name(v12.driver_id)
                .map_or(text(v12.driver_name_as_c_str()).to_lowercase(), str::to_owned),
            driver_version: text(v12.driver_info_as_c_str()),
            api_version: format!("{major}.{minor}.{patch}"),
            kind: match core.device_type {
                vk::PhysicalDeviceType::DISCRETE_GPU => Kind::Discrete,
                vk::PhysicalDeviceType::INTEGRATED_GPU => Kind::Integrated,
                vk::PhysicalDeviceType::CPU => Kind::Software,
                _ => Kind::Virtual,
            },
            subgroup_size: v11.subgroup_size,
            limits: Limits::new(&core.limits, &v11, &sizes),
            physical,
            queue_family,
            draws: drawing_family.is_some(),
            products: Products::query(owner, physical, has),
            offer,
            features,
        })
    }

    /// The features and extensions that must be on for a module with these needs.
    pub fn allowing<'a>(&self, needs: &'a Needs) -> impl Iterator<Item = &'a str> {
        let declared = needs.declared.iter().map(|declared| REGISTRY.allowing(declared));
        let allowing = declared.filter_map(|names| names.into_iter().find(|name| self.has(name)));
        allowing.map(|name| -> &'a str { name }).chain(needs.features.iter().map(String::as_str))
    }

    /// What to name in a skip: each feature or extension that these needs lack.
    pub(super) fn lacking(&self, needs: &Needs) -> BTreeSet<String> {
        let for_declared = |declared: &String| match REGISTRY.allowing(declared).as_slice() {
            [] => Some(format!("the SPIR-V capability or extension {declared}")),
            names if names.iter().any(|&name| self.has(name) || needs.features.contains(name)) => None,
            [usual, ..] => Some(usual.to_string()),
        };
        let features = needs.features.iter().filter(|name| !self.has(name)).cloned();
        let mut lacking: BTreeSet<String> =
            needs.declared.iter().filter_map(for_declared).chain(features).collect();
        if lacking.is_empty() {
            lacking
                .extend(needs.matrices.iter().find(|need| !self.products.has(need)).map(ToString::to_string));
        }
        lacking
    }
}

fn text(name: Result<&std::ffi::CStr, std::ffi::FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn properties_as_features(
    v11: &vk::PhysicalDeviceVulkan11Properties,
    v12: &vk::PhysicalDeviceVulkan12Properties,
) -> impl Iterator<Item = &'static str> + use<> {
    let in_compute = v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let operations = if in_compute { v11.subgroup_supported_operations.as_raw() } else { 0 };
    let operations = SUBGROUP_OPERATIONS.into_iter().zip((0..).map(move |bit| operations >> bit & 1));
    let controls = FLOAT_CONTROLS.into_iter().zip([
        v12.shader_signed_zero_inf_nan_preserve_float16,
        v12.shader_signed_zero_inf_nan_preserve_float32,
        v12.shader_signed_zero_inf_nan_preserve_float64,
        v12.shader_denorm_preserve_float16,
        v12.shader_denorm_preserve_float32,
        v12.shader_denorm_preserve_float64,
        v12.shader_denorm_flush_to_zero_float16,
        v12.shader_denorm_flush_to_zero_float32,
        v12.shader_denorm_flush_to_zero_float64,
        v12.shader_rounding_mode_rte_float16,
        v12.shader_rounding_mode_rte_float32,
        v12.shader_rounding_mode_rte_float64,
        v12.shader_rounding_mode_rtz_float16,
        v12.shader_rounding_mode_rtz_float32,
        v12.shader_rounding_mode_rtz_float64,
    ]);
    let independence = |names: [&'static str; 2], offered| {
        let count = match offered {
            vk::ShaderFloatControlsIndependence::ALL => 2,
            vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => 1,
            _ => 0,
        };
        names.into_iter().take(count)
    };
    let flagged = operations.chain(controls).filter(|&(_, flag)| flag != 0).map(|(name, _)| name);
    flagged
        .chain(independence(DENORM_INDEPENDENCE, v12.denorm_behavior_independence))
        .chain(independence(ROUNDING_INDEPENDENCE, v12.rounding_mode_independence))
}

fn driver_name(id: vk::DriverId) -> Option<&'static str> {
    Some(match id {
        vk::DriverId::MESA_LLVMPIPE => "llvmpipe",
        vk::DriverId::GOOGLE_SWIFTSHADER => "swiftshader",
        vk::DriverId::NVIDIA_PROPRIETARY => "nvidia",
        vk::DriverId::MESA_NVK => "nvk",
        vk::DriverId::MESA_RADV => "radv",
        vk::DriverId::AMD_OPEN_SOURCE => "amdvlk",
        vk::DriverId::AMD_PROPRIETARY => "amd",
        vk::DriverId::INTEL_OPEN_SOURCE_MESA => "anv",
        vk::DriverId::INTEL_PROPRIETARY_WINDOWS => "intel",
        vk::DriverId::MESA_TURNIP => "turnip",
        vk::DriverId::QUALCOMM_PROPRIETARY => "qualcomm",
        vk::DriverId::ARM_PROPRIETARY => "arm",
        vk::DriverId::MOLTENVK => "moltenvk",
        _ => return None,
    })
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::Discrete => "discrete GPU",
            Kind::Integrated => "integrated GPU",
            Kind::Virtual => "virtual GPU",
            Kind::Software => "software",
        })
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let driver = format!("{} {}", self.driver, self.driver_version);
        write!(f, "{}, {}, driver {}, Vulkan {}", self.name, self.kind, driver.trim(), self.api_version)
    }
}
