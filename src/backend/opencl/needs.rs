//! Whether a device can take some work, as far as that is known before the driver sees it.

use std::collections::BTreeSet;

use super::driver::DeviceInfo;
use crate::exec::Subgroup;
use crate::exec::registry::OPENCL_EXTENSIONS;
use crate::spirv::{KernelEntry, Module};
use crate::work::Work;

/// A module's capabilities and extensions, and the device's extension that allows each. Every driver
/// that takes SPIR-V allows those with none.
const ALLOWED: &[(&str, Option<&str>)] = &[
    ("Addresses Kernel Linkage Int8 Int16 Int64 Vector16 Float16Buffer GenericPointer", None),
    ("Float16", Some("cl_khr_fp16")),
    ("Float64", Some("cl_khr_fp64")),
    ("Int64Atomics", Some("cl_khr_int64_base_atomics")),
    ("Groups SubgroupDispatch", Some("cl_khr_subgroups")),
    ("GroupNonUniform GroupNonUniformVote", Some("cl_khr_subgroup_non_uniform_vote")),
    ("GroupNonUniformArithmetic", Some("cl_khr_subgroup_non_uniform_arithmetic")),
    ("GroupNonUniformClustered", Some("cl_khr_subgroup_clustered_reduce")),
    ("GroupNonUniform GroupNonUniformBallot", Some("cl_khr_subgroup_ballot")),
    ("GroupNonUniformShuffle", Some("cl_khr_subgroup_shuffle")),
    ("GroupNonUniformShuffleRelative", Some("cl_khr_subgroup_shuffle_relative")),
    ("GroupNonUniformRotateKHR SPV_KHR_subgroup_rotate", Some("cl_khr_subgroup_rotate")),
    (
        "DotProduct DotProductInput4x8Bit DotProductInput4x8BitPacked SPV_KHR_integer_dot_product",
        Some("cl_khr_integer_dot_product"),
    ),
    ("BitInstructions SPV_KHR_bit_instructions", Some("cl_khr_extended_bit_ops")),
    ("ExpectAssumeKHR SPV_KHR_expect_assume", Some("cl_khr_expect_assume")),
    ("SPV_KHR_no_integer_wrap_decoration", Some("cl_khr_spirv_no_integer_wrap_decoration")),
    ("SPV_KHR_linkonce_odr", Some("cl_khr_spirv_linkonce_odr")),
    ("AtomicFloat32AddEXT AtomicFloat64AddEXT SPV_EXT_shader_atomic_float_add", Some("cl_ext_float_atomics")),
    (
        "AtomicFloat32MinMaxEXT AtomicFloat64MinMaxEXT SPV_EXT_shader_atomic_float_min_max",
        Some("cl_ext_float_atomics"),
    ),
];

/// The names that `require` finds on it. Vulkan's names for types hold too.
pub fn features(info: &DeviceInfo) -> BTreeSet<&'static str> {
    let has = |extension: &&str| info.extensions.contains(*extension);
    let floats = [("cl_khr_fp16", "shaderFloat16"), ("cl_khr_fp64", "shaderFloat64")];
    let floats = floats.into_iter().filter(|(extension, _)| has(extension)).map(|(_, feature)| feature);
    OPENCL_EXTENSIONS
        .split_whitespace()
        .filter(has)
        .chain(floats)
        .chain(["shaderInt8", "shaderInt16", "shaderInt64"])
        .collect()
}

/// The error is the reason to skip.
pub fn check(work: &Work, info: &DeviceInfo) -> Result<(), String> {
    let subgroup = match (work, work.module().and_then(|run| run.module.kernel.as_ref())) {
        (Work::OpenclC(run), _) => run.subgroup,
        (Work::Module(run), Some(kernel)) => {
            check_module(&run.module, kernel, info).map(|()| run.subgroup)?
        }
        _ => return Err("an OpenCL device runs only OpenCL C and `Kernel` modules".into()),
    };
    if (Subgroup { varying: false, ..subgroup }) != Subgroup::default() {
        return Err("an OpenCL driver chooses its own subgroups, so it takes no `wave` or `subgroups`".into());
    }
    Ok(())
}

fn check_module(module: &Module, kernel: &KernelEntry, info: &DeviceInfo) -> Result<(), String> {
    let minor = (module.words[1] >> 8) as u8;
    match info.spirv_versions.last() {
        None => return Err("the driver takes OpenCL C, and no SPIR-V".into()),
        Some(latest) if !info.spirv_versions.contains(&minor) => {
            return Err(format!("the driver takes SPIR-V up to 1.{latest}, and the module is 1.{minor}"));
        }
        _ if kernel.address_bits != info.address_bits => {
            return Err(format!(
                "the device's addresses have {} bits, and the module's {}",
                info.address_bits, kernel.address_bits
            ));
        }
        _ => {}
    }
    let lacking = |declared: &String| {
        let rows = ALLOWED.iter().filter(|(names, _)| names.split(' ').any(|name| name == declared));
        let allowing = Vec::from_iter(rows.map(|&(_, extension)| extension));
        // To load, store and shuffle halves takes no arithmetic of them.
        let is_allowed = allowing.iter().any(|own| own.is_none_or(|own| info.extensions.contains(own)))
            || declared == "Float16" && !kernel.computes_with_halves;
        (!is_allowed).then(|| allowing.first().copied().flatten().unwrap_or(declared).to_owned())
    };
    match Vec::from_iter(BTreeSet::from_iter(module.needs.declared.iter().filter_map(lacking))).as_slice() {
        [] => Ok(()),
        names => Err(format!("the device lacks {}", names.join(", "))),
    }
}
