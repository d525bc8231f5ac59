//! The 64 bytes of a kernel descriptor, and the `.amdhsa_` directives that set their fields.

use std::ops::Range;

use crate::amd::launch::{Mode, Rounding};
use crate::base::diag::{self, TextError};

/// The bits of one field.
#[derive(Clone, Copy)]
pub struct Setting {
    word: usize,
    shift: u32,
    width: u32,
}

const fn field(word: usize, shift: u32, width: u32) -> Setting {
    Setting { word, shift, width }
}

pub const LDS_SIZE: Setting = field(0, 0, 32);
pub const SCRATCH_SIZE: Setting = field(1, 0, 32);
pub const ARGUMENTS_SIZE: Setting = field(2, 0, 32);
pub const VECTOR_GRANULES: Setting = field(12, 0, 6);
/// The next four together.
pub const FLOAT_MODE: Setting = field(12, 12, 8);
const ROUND_32: Setting = field(12, 12, 2);
const ROUND_64: Setting = field(12, 14, 2);
const DENORM_32: Setting = field(12, 16, 2);
const DENORM_64: Setting = field(12, 18, 2);
pub const DX10_CLAMP: Setting = field(12, 21, 1);
pub const IEEE: Setting = field(12, 23, 1);
pub const FP16_OVERFLOW: Setting = field(12, 26, 1);
pub const USER_SGPR_COUNT: Setting = field(13, 1, 5);
/// How many of `tid.y` and `tid.z` a wave gets.
pub const EXTRA_LANE_IDS: Setting = field(13, 11, 2);
pub const WAVE_32: Setting = field(14, 10, 1);
pub const USES_DYNAMIC_STACK: Setting = field(14, 11, 1);

/// The values that a wave can ask to start with, in the order of their scalar registers.
pub const USER_SGPRS: [(&str, Setting); 7] = [
    ("user_sgpr_private_segment_buffer", field(14, 0, 1)),
    ("user_sgpr_dispatch_ptr", field(14, 1, 1)),
    ("user_sgpr_queue_ptr", field(14, 2, 1)),
    ("user_sgpr_kernarg_segment_ptr", field(14, 3, 1)),
    ("user_sgpr_dispatch_id", field(14, 4, 1)),
    ("user_sgpr_flat_scratch_init", field(14, 5, 1)),
    ("user_sgpr_private_segment_size", field(14, 6, 1)),
];
pub const SYSTEM_SGPRS: [(&str, Setting); 5] = [
    ("system_sgpr_workgroup_id_x", field(13, 7, 1)),
    ("system_sgpr_workgroup_id_y", field(13, 8, 1)),
    ("system_sgpr_workgroup_id_z", field(13, 9, 1)),
    ("system_sgpr_workgroup_info", field(13, 10, 1)),
    ("system_sgpr_private_segment_wavefront_offset", field(13, 0, 1)),
];

const OTHER_SETTINGS: [(&str, Setting); 15] = [
    ("enable_private_segment", SYSTEM_SGPRS[4].1),
    ("group_segment_fixed_size", LDS_SIZE),
    ("private_segment_fixed_size", SCRATCH_SIZE),
    ("kernarg_size", ARGUMENTS_SIZE),
    ("float_round_mode_32", ROUND_32),
    ("float_round_mode_16_64", ROUND_64),
    ("float_denorm_mode_32", DENORM_32),
    ("float_denorm_mode_16_64", DENORM_64),
    ("dx10_clamp", DX10_CLAMP),
    ("ieee_mode", IEEE),
    ("fp16_overflow", FP16_OVERFLOW),
    ("user_sgpr_count", USER_SGPR_COUNT),
    ("system_vgpr_workitem_id", EXTRA_LANE_IDS),
    ("wavefront_size32", WAVE_32),
    ("uses_dynamic_stack", USES_DYNAMIC_STACK),
];

/// How the names start of the settings that change no result: allocation, scheduling and traps.
const WITHOUT_EFFECT: [&str; 9] = [
    "round_robin_scheduling",
    "next_free_",
    "reserve_",
    "exception_",
    "shared_vgpr_count",
    "workgroup_processor_mode",
    "memory_ordered",
    "forward_progress",
    "inst_pref_size",
];

/// The field that a directive sets, or `None` if it has no effect here.
pub fn setting(directive: &str, range: &Range<usize>) -> Result<Option<Setting>, TextError> {
    let name = directive.strip_prefix(".amdhsa_").unwrap_or_default();
    let all = || USER_SGPRS.iter().chain(&SYSTEM_SGPRS).chain(&OTHER_SETTINGS);
    let found = all().find(|(known, _)| *known == name).map(|&(_, setting)| setting);
    if found.is_none() && !WITHOUT_EFFECT.iter().any(|start| name.starts_with(start)) {
        let help = diag::suggest(directive, all().map(|(known, _)| format!(".amdhsa_{known}")));
        return Err(TextError::new("expected a kernel's setting", range.clone()).with_help(help));
    }
    Ok(found)
}

#[derive(Clone, Debug)]
pub struct RawDescriptor {
    words: [u32; 16],
    /// How many the kernel asks for, if that is known.
    pub vector_registers: Option<u32>,
    /// It stands for the header of a kernel that was compiled for Mesa.
    pub is_for_mesa: bool,
}

impl RawDescriptor {
    /// What an empty `.amdhsa_kernel` block gives.
    pub fn with_defaults(wave: u32) -> RawDescriptor {
        let mut words = [0; 16];
        let defaults = [
            (DENORM_64, 3),
            (DX10_CLAMP, 1),
            (IEEE, 1),
            (SYSTEM_SGPRS[0].1, 1),
            (WAVE_32, u32::from(wave == 32)),
        ];
        for (setting, value) in defaults {
            words[setting.word] |= value << setting.shift;
        }
        RawDescriptor { words, vector_registers: None, is_for_mesa: false }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<RawDescriptor> {
        let words = bytes.as_chunks().0.first_chunk::<16>()?;
        Some(RawDescriptor::from_words(words.map(u32::from_le_bytes), false))
    }

    pub fn from_words(words: [u32; 16], is_for_mesa: bool) -> RawDescriptor {
        RawDescriptor { words, vector_registers: None, is_for_mesa }.with_counted_registers()
    }

    pub fn lds(&self) -> u32 {
        self.get(LDS_SIZE)
    }

    /// With as many vector registers as its field says.
    pub fn with_counted_registers(self) -> RawDescriptor {
        let count = (self.get(VECTOR_GRANULES) + 1) * self.vector_granule();
        RawDescriptor { vector_registers: Some(count), ..self }
    }

    /// A descriptor counts vector registers in steps of this many.
    pub fn vector_granule(&self) -> u32 {
        256 / self.wave()
    }

    pub fn get(&self, setting: Setting) -> u32 {
        self.words[setting.word] >> setting.shift & setting.max()
    }

    pub fn set(&mut self, setting: Setting, value: i64) -> Result<(), String> {
        let value = u32::try_from(value).ok().filter(|&value| value <= setting.max());
        let value = value.ok_or_else(|| format!("the value must be from 0 to {}", setting.max()))?;
        self.words[setting.word] ^= (self.get(setting) ^ value) << setting.shift;
        Ok(())
    }

    pub fn wave(&self) -> u32 {
        64 >> self.get(WAVE_32)
    }

    pub fn mode(&self) -> Mode {
        let rounding = |setting| {
            [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero]
                [self.get(setting) as usize]
        };
        Mode {
            round32: rounding(ROUND_32),
            round64: rounding(ROUND_64),
            denorm32: self.get(DENORM_32) as u8,
            denorm64: self.get(DENORM_64) as u8,
            ieee: self.get(IEEE) == 1,
            dx10_clamp: self.get(DX10_CLAMP) == 1,
            ..Mode::default()
        }
    }
}

impl Setting {
    fn max(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }
}
