//! The bits that tell an instruction's format, opcode and form.

use crate::amd::isa::Encoding::{self, *};
use crate::amd::isa::{Dpp, Form, Instruction};

/// Values of a first source field which say that a second word extends the instruction.
const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
const SDWA: u32 = 0xf9;
const DPP16: u32 = 0xfa;

/// Where the opcodes of other formats start among VOP3's.
const VOP2_IN_VOP3: u16 = 256;
const VOP1_IN_VOP3: u16 = 384;
const VINTRP_IN_VOP3: u16 = 512;

/// An encoding with a number in it.
type Numbered = (Encoding, u16);

pub fn identify(bits: u64) -> Option<(Numbered, Form)> {
    let field = |at: u32, width: u32| (bits >> at) as u16 & ((1 << width) - 1);
    let numbered = match field(26, 6) {
        0x00..=0x1f => {
            let numbered = match field(25, 6) {
                0x3f => (Vop1, field(9, 8)),
                0x3e => (Vopc, field(17, 8)),
                number => (Vop2, number),
            };
            return Some((numbered, extended_form(u32::from(field(0, 9)))));
        }
        0x20..=0x2b => (Sop2, field(23, 7)),
        0x2c..=0x2f => match field(23, 5) {
            0x1d => (Sop1, field(8, 8)),
            0x1e => (Sopc, field(16, 7)),
            0x1f => (Sopp, field(16, 7)),
            number => (Sopk, number),
        },
        0x32 => (Vintrp, field(16, 2)),
        0x33 if field(23, 3) == 0 => (Vop3p, field(16, 7)),
        0x35 => return Some(within_vop3(field(16, 10))),
        0x36 => (Ds, field(18, 8)),
        0x37 => (*[Flat, Scratch, Global].get(usize::from(field(14, 2)))?, field(18, 7)),
        0x38 => (Mubuf, field(18, 8)),
        0x3a => (Mtbuf, field(16, 3) | field(53, 1) << 3),
        0x3c => (Mimg, field(18, 7) | field(0, 1) << 7),
        0x3d => (Smem, field(18, 8)),
        0x3e => (Exp, 0),
        _ => return None,
    };
    Some((numbered, Form::Native))
}

fn extended_form(first_source: u32) -> Form {
    match first_source {
        DPP8 => Form::Dpp8 { lanes: 0, fetch_inactive: false },
        DPP8_FETCH_INACTIVE => Form::Dpp8 { lanes: 0, fetch_inactive: true },
        SDWA => Form::Sdwa,
        DPP16 => Form::Dpp16(Dpp::default()),
        _ => Form::Native,
    }
}

fn within_vop3(number: u16) -> (Numbered, Form) {
    match number {
        0..VOP2_IN_VOP3 => ((Vopc, number), Form::Vop3),
        VOP2_IN_VOP3..320 => ((Vop2, number - VOP2_IN_VOP3), Form::Vop3),
        VOP1_IN_VOP3..VINTRP_IN_VOP3 => ((Vop1, number - VOP1_IN_VOP3), Form::Vop3),
        VINTRP_IN_VOP3..516 => ((Vintrp, number - VINTRP_IN_VOP3), Form::Native),
        _ => ((Vop3, number), Form::Native),
    }
}

/// The inverse of [`identify`].
pub fn bits(instruction: &Instruction) -> u64 {
    let (encoding, number) = match (instruction.form, instruction.op.encoding, instruction.op.number) {
        (Form::Vop3, Vopc, number) => (Vop3, number),
        (Form::Vop3, Vop2, number) => (Vop3, number + VOP2_IN_VOP3),
        (Form::Vop3, Vop1, number) => (Vop3, number + VOP1_IN_VOP3),
        (_, encoding, number) => (encoding, number),
    };
    let number = u64::from(number);
    let format = match encoding {
        Vop2 => number << 25,
        Vopc => 0x3e << 25 | number << 17,
        Vop1 => 0x3f << 25 | number << 9,
        Sop2 => 0x2 << 30 | number << 23,
        Sopk => 0xb << 28 | number << 23,
        Sop1 => 0x17d << 23 | number << 8,
        Sopc => 0x17e << 23 | number << 16,
        Sopp => 0x17f << 23 | number << 16,
        Vintrp => 0x32 << 26 | number << 16,
        Vop3p => 0x33 << 26 | number << 16,
        Vop3 => 0x35 << 26 | number << 16,
        Ds => 0x36 << 26 | number << 18,
        Flat => 0x37 << 26 | number << 18,
        Scratch => 0x37 << 26 | number << 18 | 1 << 14,
        Global => 0x37 << 26 | number << 18 | 2 << 14,
        Mubuf => 0x38 << 26 | number << 18,
        Mtbuf => 0x3a << 26 | (number & 7) << 16 | (number >> 3) << 53,
        Mimg => 0x3c << 26 | (number & 0x7f) << 18 | number >> 7,
        Smem => 0x3d << 26 | number << 18,
        Exp => 0x3e << 26,
    };
    let first_source = match instruction.form {
        Form::Native | Form::Vop3 => 0,
        Form::Sdwa => SDWA,
        Form::Dpp16(_) => DPP16,
        Form::Dpp8 { fetch_inactive: false, .. } => DPP8,
        Form::Dpp8 { fetch_inactive: true, .. } => DPP8_FETCH_INACTIVE,
    };
    format | u64::from(first_source)
}

/// Not counting a literal.
pub fn word_count(instruction: &Instruction) -> usize {
    let encoding = instruction.op.encoding;
    let is_short = encoding.is_scalar_alu() || matches!(encoding, Vop1 | Vop2 | Vopc | Vintrp);
    1 + usize::from(!is_short || instruction.form != Form::Native)
        + instruction.more_addresses.len().div_ceil(4)
}
