//! The names that assembly text gives to registers and to the values of fields.

use super::{Class, Counter, Generation, Omod, Select, Unused};

pub const SCALAR_REGISTERS: u8 = 106;
pub const FIRST_TRAP_REGISTER: u8 = 108;
pub const TRAP_REGISTERS: u8 = 16;

/// Name, number and width in registers.
pub const NAMED_REGISTERS: [(&str, u8, u8); 8] = [
    ("vcc", 106, 2),
    ("vcc_lo", 106, 1),
    ("vcc_hi", 107, 1),
    ("m0", 124, 1),
    ("null", 125, 1),
    ("exec", 126, 2),
    ("exec_lo", 126, 1),
    ("exec_hi", 127, 1),
];

/// Each of these three lists is in the order of the field's values.
pub const SELECTS: [(&str, Select); 7] = [
    ("BYTE_0", Select::Byte0),
    ("BYTE_1", Select::Byte1),
    ("BYTE_2", Select::Byte2),
    ("BYTE_3", Select::Byte3),
    ("WORD_0", Select::Word0),
    ("WORD_1", Select::Word1),
    ("DWORD", Select::Dword),
];
pub const UNUSED: [(&str, Unused); 3] =
    [("UNUSED_PAD", Unused::Pad), ("UNUSED_SEXT", Unused::Sext), ("UNUSED_PRESERVE", Unused::Preserve)];
pub const OMODS: [(&str, Omod); 4] =
    [("mul:1", Omod::None), ("mul:2", Omod::Mul2), ("mul:4", Omod::Mul4), ("div:2", Omod::Div2)];

/// The DPP controls that take a count up to 15: name, the control for a count of 0, and the least count.
pub const DPP_ROWS: [(&str, u16, u16); 5] = [
    ("row_shl", 0x100, 1),
    ("row_shr", 0x110, 1),
    ("row_ror", 0x120, 1),
    ("row_share", 0x150, 0),
    ("row_xmask", 0x160, 0),
];
pub const DPP_MIRRORS: [(&str, u16); 2] = [("row_mirror", 0x140), ("row_half_mirror", 0x141)];

/// The text of a DPP16 control, if RDNA2 has it.
pub fn dpp_control(control: u16) -> Option<String> {
    if control <= 0xff {
        let [a, b, c, d] = [0, 2, 4, 6].map(|shift| control >> shift & 3);
        return Some(format!("quad_perm:[{a},{b},{c},{d}]"));
    }
    let count = control & 15;
    let row = DPP_ROWS.iter().find(|&&(_, zero, least)| zero == control - count && count >= least);
    let mirror = DPP_MIRRORS.iter().find(|&&(_, value)| value == control);
    row.map(|(name, ..)| format!("{name}:{count}")).or(mirror.map(|(name, _)| (*name).to_owned()))
}

/// A counter in the immediate of `s_waitcnt` or `s_waitcnt_depctr`. Its greatest value waits for nothing.
#[derive(Clone, Copy, Debug)]
pub struct WaitField {
    pub name: &'static str,
    /// The bits that hold it, lowest first.
    pub mask: u16,
}

/// The fields of `s_waitcnt`.
pub fn wait_fields(generation: Generation) -> [(Counter, WaitField); 3] {
    let [loads, exports, lds] =
        if generation == Generation::Rdna2 { [0xc00f, 0x70, 0x3f00] } else { [0xfc00, 0x7, 0x3f0] };
    [
        (Counter::Load, WaitField { name: "vmcnt", mask: loads }),
        (Counter::Export, WaitField { name: "expcnt", mask: exports }),
        (Counter::Lds, WaitField { name: "lgkmcnt", mask: lds }),
    ]
}

/// gfx1013 lacks the first.
pub const DEPENDENCIES: [WaitField; 7] = [
    WaitField { name: "depctr_hold_cnt", mask: 0x80 },
    WaitField { name: "depctr_sa_sdst", mask: 1 },
    WaitField { name: "depctr_va_vdst", mask: 0xf000 },
    WaitField { name: "depctr_va_sdst", mask: 0xe00 },
    WaitField { name: "depctr_va_ssrc", mask: 0x100 },
    WaitField { name: "depctr_va_vcc", mask: 2 },
    WaitField { name: "depctr_vm_vsrc", mask: 0x1c },
];

impl WaitField {
    pub fn max(self) -> u16 {
        (1 << self.mask.count_ones()) - 1
    }

    pub fn get(self, immediate: u16) -> u16 {
        self.bits().map(|(from, at)| (immediate >> at & 1) << from).sum()
    }

    pub fn set(self, immediate: u16, value: u16) -> u16 {
        immediate & !self.mask | self.bits().map(|(from, at)| (value >> from & 1) << at).sum::<u16>()
    }

    /// Each bit of the value, with its position in the immediate.
    fn bits(self) -> impl Iterator<Item = (usize, u16)> {
        (0..16).filter(move |at| self.mask >> at & 1 == 1).enumerate()
    }
}

/// The hardware registers that all chips of a generation name, without `HW_REG_`. Any other is written
/// as its number.
#[rustfmt::skip]
pub fn hardware_registers(generation: Generation) -> &'static [(&'static str, u16)] {
    match generation {
        Generation::Rdna2 => &[
            ("MODE", 1), ("STATUS", 2), ("TRAPSTS", 3), ("GPR_ALLOC", 5), ("LDS_ALLOC", 6), ("IB_STS", 7),
            ("SH_MEM_BASES", 15), ("TBA_LO", 16), ("TBA_HI", 17), ("TMA_LO", 18), ("TMA_HI", 19),
            ("FLAT_SCR_LO", 20), ("FLAT_SCR_HI", 21), ("HW_ID1", 23), ("HW_ID2", 24), ("POPS_PACKER", 25),
        ],
        Generation::Rdna3 => &[
            ("MODE", 1), ("STATUS", 2), ("TRAPSTS", 3), ("GPR_ALLOC", 5), ("LDS_ALLOC", 6), ("IB_STS", 7),
            ("SH_MEM_BASES", 15), ("PERF_SNAPSHOT_PC_LO", 18), ("PERF_SNAPSHOT_PC_HI", 19), ("FLAT_SCR_LO", 20),
            ("FLAT_SCR_HI", 21), ("HW_ID1", 23), ("HW_ID2", 24), ("PERF_SNAPSHOT_DATA", 27), ("SHADER_CYCLES", 29),
        ],
        Generation::Rdna4 => &[
            ("WAVE_MODE", 1), ("WAVE_STATUS", 2), ("WAVE_STATE_PRIV", 4), ("WAVE_GPR_ALLOC", 5), ("WAVE_LDS_ALLOC", 6),
            ("IB_STS", 7), ("PERF_SNAPSHOT_DATA", 10), ("PERF_SNAPSHOT_PC_LO", 11), ("PERF_SNAPSHOT_PC_HI", 12),
            ("PERF_SNAPSHOT_DATA1", 15), ("PERF_SNAPSHOT_DATA2", 16), ("WAVE_EXCP_FLAG_PRIV", 17),
            ("WAVE_EXCP_FLAG_USER", 18), ("WAVE_TRAP_CTRL", 19), ("WAVE_SCRATCH_BASE_LO", 20),
            ("WAVE_SCRATCH_BASE_HI", 21), ("WAVE_HW_ID1", 23), ("WAVE_HW_ID2", 24), ("WAVE_SCHED_MODE", 26),
            ("SHADER_CYCLES_LO", 29), ("SHADER_CYCLES_HI", 30), ("WAVE_DVGPR_ALLOC_LO", 31), ("WAVE_DVGPR_ALLOC_HI", 32),
        ],
    }
}

/// How far RDNA4 keeps an access coherent, in the order of the field's values.
pub const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];

/// RDNA4's hints to the caches, without `TH_`. Of two names for one value, the first is printed.
#[rustfmt::skip]
pub fn temporal_hints(class: Class) -> &'static [(&'static str, u8)] {
    match class {
        Class::Atomic => &[
            ("ATOMIC_RT", 0), ("ATOMIC_RETURN", 1), ("ATOMIC_RT_RETURN", 1), ("ATOMIC_NT", 2), ("ATOMIC_NT_RETURN", 3),
            ("ATOMIC_CASCADE_RT", 4), ("ATOMIC_CASCADE_NT", 6),
        ],
        Class::Store => &[
            ("STORE_RT", 0), ("STORE_NT", 1), ("STORE_HT", 2), ("STORE_WB", 3), ("STORE_RT_WB", 3), ("STORE_BYPASS", 3),
            ("STORE_NT_RT", 4), ("STORE_RT_NT", 5), ("STORE_NT_HT", 6), ("STORE_NT_WB", 7),
        ],
        _ => &[
            ("LOAD_RT", 0), ("LOAD_NT", 1), ("LOAD_HT", 2), ("LOAD_LU", 3), ("LOAD_BYPASS", 3), ("LOAD_NT_RT", 4),
            ("LOAD_RT_NT", 5), ("LOAD_NT_HT", 6),
        ],
    }
}

/// The message that gives a wave's vector registers back, just before it ends.
pub const DEALLOC_VGPRS: u16 = 3;

#[rustfmt::skip]
pub fn messages(generation: Generation) -> &'static [(&'static str, u16)] {
    match generation {
        Generation::Rdna2 => &[
            ("MSG_INTERRUPT", 1), ("MSG_SAVE_WAVE", 4), ("MSG_STALL_WAVE_GEN", 5), ("MSG_HALT_WAVES", 6),
            ("MSG_ORDERED_PS_DONE", 7), ("MSG_GS_ALLOC_REQ", 9), ("MSG_GET_DOORBELL", 10), ("MSG_GET_DDID", 11),
        ],
        _ => &[
            ("MSG_INTERRUPT", 1), ("MSG_HS_TESSFACTOR", 2), ("MSG_DEALLOC_VGPRS", DEALLOC_VGPRS), ("MSG_STALL_WAVE_GEN", 5),
            ("MSG_HALT_WAVES", 6), ("MSG_GS_ALLOC_REQ", 9), ("MSG_RTN_GET_DOORBELL", 128), ("MSG_RTN_GET_DDID", 129),
            ("MSG_RTN_GET_TMA", 130), ("MSG_RTN_GET_REALTIME", 131), ("MSG_RTN_SAVE_WAVE", 132), ("MSG_RTN_GET_TBA", 133),
            ("MSG_RTN_GET_TBA_TO_PC", 134), ("MSG_RTN_GET_SE_AID_ID", 135),
        ],
    }
}

/// The fields of `s_delay_alu`, each with the names of its values from 0 up.
#[rustfmt::skip]
pub const DELAY_FIELDS: [(WaitField, &[&str]); 3] = {
    const DELAYS: &[&str] = &[
        "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2",
        "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
    ];
    [
        (WaitField { name: "instid0", mask: 0xf }, DELAYS),
        (WaitField { name: "instskip", mask: 0x70 }, &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]),
        (WaitField { name: "instid1", mask: 0x780 }, DELAYS),
    ]
};

/// RDNA2's buffer formats from 1 up, each as the widths of its components and their kind.
pub fn buffer_formats() -> impl Iterator<Item = (u8, (&'static str, &'static str))> {
    const KINDS: [&str; 7] = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT"];
    let layouts = [
        ("8", 0..6),
        ("16", 0..7),
        ("8_8", 0..6),
        ("32", 4..7),
        ("16_16", 0..7),
        ("10_11_11", 0..7),
        ("11_11_10", 0..7),
        ("10_10_10_2", 0..6),
        ("2_10_10_10", 0..6),
        ("8_8_8_8", 0..6),
        ("32_32", 4..7),
        ("16_16_16_16", 0..7),
        ("32_32_32", 4..7),
        ("32_32_32_32", 4..7),
    ];
    (1..).zip(layouts.into_iter().flat_map(|(widths, kinds)| kinds.map(move |kind| (widths, KINDS[kind]))))
}

/// The formats that RDNA3 kept, in runs: the first number of each, and how much higher RDNA2's numbers are.
pub const KEPT_FORMATS: [(u8, u8); 5] = [(0, 0), (30, 6), (31, 12), (34, 14), (64, 64)];

/// RDNA2's number for a generation's buffer format. One that does not exist gets a number that does not.
pub fn rdna2_format(generation: Generation, number: u8) -> u8 {
    let run = KEPT_FORMATS.iter().rfind(|&&(first, _)| first <= number && generation != Generation::Rdna2);
    number + run.map_or(0, |&(_, gap)| gap)
}

/// The name of each buffer format of a generation.
pub fn buffer_format_names(generation: Generation) -> impl Iterator<Item = (String, u8)> {
    (1..=127).filter_map(move |number| {
        let (_, (widths, kind)) = buffer_formats().nth(usize::from(rdna2_format(generation, number)) - 1)?;
        Some((format!("BUF_FMT_{widths}_{kind}"), number))
    })
}
