//! Finds the devices of every installed driver, and what each offers.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::get_platforms;

pub struct DeviceInfo {
    pub(super) device: Device,
    pub name: String,
    /// The value of `driver` in formulas.
    pub driver: String,
    pub driver_version: String,
    /// Such as `OpenCL 3.0`.
    pub api_version: String,
    pub is_gpu: bool,
    pub extensions: BTreeSet<String>,
    /// The N of each SPIR-V 1.N that it takes.
    pub spirv_versions: BTreeSet<u8>,
    pub address_bits: u32,
    /// It has shared virtual memory, in which a buffer has an address that the host knows.
    pub has_svm: bool,
    pub most_threads: Vec<usize>,
    pub local_bytes: u64,
    pub buffer_bytes: u64,
}

/// The best comes first. There are none if there is no loader.
pub fn devices() -> Vec<DeviceInfo> {
    let mut found = Vec::new();
    for platform in get_platforms().unwrap_or_default() {
        let driver = driver_name(&platform.name().unwrap_or_default());
        let devices =
            platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(Device::new);
        found.extend(devices.filter(is_usable).filter_map(|device| describe(device, &driver).ok()));
    }
    found.sort_by_key(|info| Reverse((info.is_gpu, info.spirv_versions.len())));
    found
}

fn is_usable(device: &Device) -> bool {
    [device.available(), device.compiler_available(), device.endian_little()]
        .into_iter()
        .all(|has| has.unwrap_or(false))
}

/// The first word, as in `NVIDIA CUDA`, `Intel(R) OpenCL` and `rusticl`. PoCL spells its name out.
fn driver_name(platform: &str) -> String {
    match platform.split(|own: char| !own.is_alphanumeric()).next().unwrap_or_default() {
        "Portable" => "pocl".to_owned(),
        word => word.to_lowercase(),
    }
}

fn describe(device: Device, driver: &str) -> opencl3::Result<DeviceInfo> {
    // Before OpenCL 2.1, a driver need not know this question.
    let languages = device.il_version().unwrap_or_default();
    let minor = |language: &str| language.strip_prefix("SPIR-V_1.")?.parse().ok();
    Ok(DeviceInfo {
        name: device.name()?.trim().to_owned(),
        driver: driver.to_owned(),
        driver_version: device.driver_version()?,
        api_version: Vec::from_iter(device.version()?.split(' ').take(2)).join(" "),
        is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
        extensions: device.extensions()?.split_whitespace().map(str::to_owned).collect(),
        spirv_versions: languages.split_whitespace().filter_map(minor).collect(),
        address_bits: device.address_bits()?,
        has_svm: device.svm_mem_capability() != 0,
        most_threads: device.max_work_item_sizes()?,
        local_bytes: device.local_mem_size()?,
        buffer_bytes: device.max_mem_alloc_size()?,
        device,
    })
}
