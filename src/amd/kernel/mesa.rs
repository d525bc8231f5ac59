//! Kernels for the triple `amdgcn-mesa-mesa3d`. They have no descriptor and no metadata: their code follows a
//! header, `amd_kernel_code_t`, which has the same settings in other places.

use super::descriptor::{self, RawDescriptor, SYSTEM_SGPRS, Setting, USER_SGPRS};

pub const MESA_HEADER_BYTES: u32 = 256;

const SETTINGS: [(&str, Setting); 23] = [
    ("granulated_workitem_vgpr_count", descriptor::VECTOR_GRANULES),
    ("float_mode", descriptor::FLOAT_MODE),
    ("enable_dx10_clamp", descriptor::DX10_CLAMP),
    ("enable_ieee_mode", descriptor::IEEE),
    ("user_sgpr_count", descriptor::USER_SGPR_COUNT),
    ("enable_sgpr_workgroup_id_x", SYSTEM_SGPRS[0].1),
    ("enable_sgpr_workgroup_id_y", SYSTEM_SGPRS[1].1),
    ("enable_sgpr_workgroup_id_z", SYSTEM_SGPRS[2].1),
    ("enable_sgpr_workgroup_info", SYSTEM_SGPRS[3].1),
    ("enable_sgpr_private_segment_wave_byte_offset", SYSTEM_SGPRS[4].1),
    ("enable_vgpr_workitem_id", descriptor::EXTRA_LANE_IDS),
    ("enable_sgpr_private_segment_buffer", USER_SGPRS[0].1),
    ("enable_sgpr_dispatch_ptr", USER_SGPRS[1].1),
    ("enable_sgpr_queue_ptr", USER_SGPRS[2].1),
    ("enable_sgpr_kernarg_segment_ptr", USER_SGPRS[3].1),
    ("enable_sgpr_dispatch_id", USER_SGPRS[4].1),
    ("enable_sgpr_flat_scratch_init", USER_SGPRS[5].1),
    ("enable_sgpr_private_segment_size", USER_SGPRS[6].1),
    ("enable_wavefront_size32", descriptor::WAVE_32),
    ("is_dynamic_callstack", descriptor::USES_DYNAMIC_STACK),
    ("workitem_private_segment_byte_size", descriptor::SCRATCH_SIZE),
    ("workgroup_group_segment_byte_size", descriptor::LDS_SIZE),
    ("kernarg_segment_byte_size", descriptor::ARGUMENTS_SIZE),
];

/// What a field of the header's text sets. Its fifty other fields change no result.
pub fn mesa_setting(field: &str) -> Option<Setting> {
    SETTINGS.iter().find(|(known, _)| *known == field).map(|&(_, setting)| setting)
}

impl RawDescriptor {
    /// `None` if the header is cut short.
    pub fn from_mesa_header(bytes: &[u8]) -> Option<RawDescriptor> {
        let header = bytes.as_chunks().0.first_chunk::<19>()?.map(u32::from_le_bytes);
        let [.., resources_1, resources_2, properties, scratch, lds, _, arguments] = header;
        let has_dynamic_stack = properties >> 20 & 1;
        let mut words = [0; 16];
        words[..3].copy_from_slice(&[lds, scratch, arguments]);
        words[12..15].copy_from_slice(&[
            resources_1,
            resources_2,
            properties & 0x7ff | has_dynamic_stack << 11,
        ]);
        Some(RawDescriptor::from_words(words, true))
    }
}
