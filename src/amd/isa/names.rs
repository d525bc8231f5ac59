//! The names that assembly text gives to registers and to the values of fields.

use super::{Counter, Omod, Select, Unused};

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
pub const WAIT_FIELDS: [(Counter, WaitField); 3] = [
    (Counter::Load, WaitField { name: "vmcnt", mask: 0xc00f }),
    (Counter::Export, WaitField { name: "expcnt", mask: 0x70 }),
    (Counter::Lds, WaitField { name: "lgkmcnt", mask: 0x3f00 }),
];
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

/// The hardware registers that both chips name. Any other is written as its number.
pub const HARDWARE_REGISTERS: [(&str, u16); 16] = [
    ("HW_REG_MODE", 1),
    ("HW_REG_STATUS", 2),
    ("HW_REG_TRAPSTS", 3),
    ("HW_REG_GPR_ALLOC", 5),
    ("HW_REG_LDS_ALLOC", 6),
    ("HW_REG_IB_STS", 7),
    ("HW_REG_SH_MEM_BASES", 15),
    ("HW_REG_TBA_LO", 16),
    ("HW_REG_TBA_HI", 17),
    ("HW_REG_TMA_LO", 18),
    ("HW_REG_TMA_HI", 19),
    ("HW_REG_FLAT_SCR_LO", 20),
    ("HW_REG_FLAT_SCR_HI", 21),
    ("HW_REG_HW_ID1", 23),
    ("HW_REG_HW_ID2", 24),
    ("HW_REG_POPS_PACKER", 25),
];

/// The buffer formats from 1 up, each as the widths of its components and their kind.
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
