//! The bits that tell an instruction's encoding, opcode and form.

use crate::amd::isa::Encoding::{self, *};
use crate::amd::isa::{Dpp, Form, Generation, Instruction};

/// Values of a first source field which say that one more word extends the instruction.
const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
const SDWA: u32 = 0xf9;
const DPP16: u32 = 0xfa;

/// Where the opcodes of other encodings lie among VOP3's. Only RDNA2 has the last.
const WITHIN_VOP3: [(Encoding, std::ops::Range<u16>); 4] =
    [(Vopc, 0..256), (Vop2, 256..320), (Vop1, 384..512), (Vintrp, 512..516)];

/// How the first word of an encoding looks.
struct Header {
    encoding: Encoding,
    /// The bits that tell it from the others, and their values.
    mask: u64,
    value: u64,
    /// The bits of the opcode's number, low ones first.
    number: &'static [(u32, u32)],
    /// Not counting a literal, SDWA, DPP or a list of addresses.
    words: usize,
}

/// An encoding whose first word starts with the `width` bits of `prefix`.
const fn header(
    encoding: Encoding,
    prefix: u64,
    width: u32,
    number: &'static [(u32, u32)],
    words: usize,
) -> Header {
    Header {
        encoding,
        mask: ((1 << width) - 1) << (32 - width),
        value: prefix << (32 - width),
        number,
        words,
    }
}

impl Header {
    /// For encodings that share a prefix, and differ in two more bits.
    const fn segment(self, at: u32, segment: u64) -> Header {
        Header { mask: self.mask | 3 << at, value: self.value | segment << at, ..self }
    }
}

/// Where one prefix starts another, the longer comes first.
const SHARED: [Header; 12] = [
    header(Vop1, 0x3f, 7, &[(9, 8)], 1),
    header(Vopc, 0x3e, 7, &[(17, 8)], 1),
    header(Vop2, 0, 1, &[(25, 6)], 1),
    header(Sop1, 0x17d, 9, &[(8, 8)], 1),
    header(Sopc, 0x17e, 9, &[(16, 7)], 1),
    header(Sopp, 0x17f, 9, &[(16, 7)], 1),
    header(Sopk, 0xb, 4, &[(23, 5)], 1),
    header(Sop2, 2, 2, &[(23, 7)], 1),
    header(Vop3p, 0x198, 9, &[(16, 7)], 2),
    header(Vop3, 0x35, 6, &[(16, 10)], 2),
    header(Ds, 0x36, 6, &[(18, 8)], 2),
    header(Exp, 0x3e, 6, &[], 2),
];

const RDNA2: &[Header] = &[
    header(Vintrp, 0x32, 6, &[(16, 2)], 1),
    header(Smem, 0x3d, 6, &[(18, 8)], 2),
    header(Flat, 0x37, 6, &[(18, 7)], 2).segment(14, 0),
    header(Scratch, 0x37, 6, &[(18, 7)], 2).segment(14, 1),
    header(Global, 0x37, 6, &[(18, 7)], 2).segment(14, 2),
    header(Mubuf, 0x38, 6, &[(18, 8)], 2),
    header(Mtbuf, 0x3a, 6, &[(16, 3), (53, 1)], 2),
    header(Mimg, 0x3c, 6, &[(18, 7), (0, 1)], 2),
];

const RDNA3: &[Header] = &[
    header(Vopd, 0x32, 6, &[(22, 4)], 2),
    header(Vinterp, 0xcd, 8, &[(16, 7)], 2),
    header(Ldsdir, 0xce, 8, &[(20, 2)], 1),
    header(Smem, 0x3d, 6, &[(18, 8)], 2),
    header(Flat, 0x37, 6, &[(18, 7)], 2).segment(16, 0),
    header(Scratch, 0x37, 6, &[(18, 7)], 2).segment(16, 1),
    header(Global, 0x37, 6, &[(18, 7)], 2).segment(16, 2),
    header(Mubuf, 0x38, 6, &[(18, 8)], 2),
    header(Mtbuf, 0x3a, 6, &[(15, 4)], 2),
    header(Mimg, 0x3c, 6, &[(18, 8)], 2),
];

const RDNA4: &[Header] = &[
    header(Vopd, 0x32, 6, &[(22, 4)], 2),
    header(Vinterp, 0xcd, 8, &[(16, 5)], 2),
    header(Ldsdir, 0xce, 8, &[(20, 2)], 1),
    header(Smem, 0x3d, 6, &[(13, 6)], 2),
    header(Flat, 0xec, 8, &[(14, 8)], 3),
    header(Scratch, 0xed, 8, &[(14, 8)], 3),
    header(Global, 0xee, 8, &[(14, 8)], 3),
    header(Mtbuf, 0x31, 6, &[(14, 6)], 3).segment(20, 2),
    header(Mubuf, 0x31, 6, &[(14, 8)], 3),
    header(Mimg, 0x34, 6, &[(14, 8)], 3),
    header(Vsample, 0x39, 6, &[(14, 8)], 3),
];

fn headers(generation: Generation) -> impl Iterator<Item = &'static Header> {
    SHARED.iter().chain(match generation {
        Generation::Rdna2 => RDNA2,
        Generation::Rdna3 => RDNA3,
        Generation::Rdna4 => RDNA4,
    })
}

/// The encoding, the number and the form of the instruction that starts with these bits.
pub fn identify(bits: u64, generation: Generation) -> Option<(Encoding, u16, Form)> {
    let field = |at: u32, width: u32| (bits >> at) as u16 & ((1 << width) - 1);
    let header = headers(generation).find(|header| bits & header.mask == header.value)?;
    let number = header.number.iter().rfold(0, |number, &(at, width)| number << width | field(at, width));
    let form = match header.encoding {
        Vop1 | Vop2 | Vopc => extended_form(field(0, 9).into()),
        Vop3 | Vop3p if generation != Generation::Rdna2 => extended_form(field(32, 9).into()),
        _ => Form::Native,
    };
    let within = WITHIN_VOP3.iter().find(|(_, numbers)| header.encoding == Vop3 && numbers.contains(&number));
    Some(match within {
        Some((Vintrp, numbers)) if generation == Generation::Rdna2 => (Vintrp, number - numbers.start, form),
        Some((Vintrp, _)) | None => (header.encoding, number, form),
        Some(_) if form == Form::Sdwa => return None,
        Some((encoding, numbers)) => (*encoding, number - numbers.start, form.in_vop3()),
    })
}

fn extended_form(first_source: u32) -> Form {
    match first_source {
        DPP8 => Form::Dpp8 { lanes: 0, fetch_inactive: false, is_vop3: false },
        DPP8_FETCH_INACTIVE => Form::Dpp8 { lanes: 0, fetch_inactive: true, is_vop3: false },
        SDWA => Form::Sdwa,
        DPP16 => Form::Dpp16(Dpp::default()),
        _ => Form::Native,
    }
}

/// The header of the encoding that an instruction's form has, and its number there.
fn header_of(instruction: &Instruction) -> (&'static Header, u16) {
    let op = instruction.op;
    let within = WITHIN_VOP3.iter().find(|(own, _)| *own == op.encoding && instruction.form.is_vop3());
    let (encoding, first) = within.map_or((op.encoding, 0), |(_, numbers)| (Vop3, numbers.start));
    let header = headers(op.generation()).find(|header| header.encoding == encoding);
    (header.expect("a table has only its generation's encodings"), first + op.number)
}

/// The inverse of [`identify`].
pub fn bits(instruction: &Instruction) -> u64 {
    let (header, mut number) = header_of(instruction);
    let mut bits = header.value;
    for &(at, width) in header.number {
        bits |= u64::from(number & ((1 << width) - 1)) << at;
        number >>= width;
    }
    let first_source = match instruction.form {
        Form::Native | Form::Vop3 => 0,
        Form::Sdwa => SDWA,
        Form::Dpp16(_) => DPP16,
        Form::Dpp8 { fetch_inactive: false, .. } => DPP8,
        Form::Dpp8 { fetch_inactive: true, .. } => DPP8_FETCH_INACTIVE,
    };
    bits | u64::from(first_source) << if instruction.is_short_vector() { 0 } else { 32 }
}

/// Not counting a literal.
pub fn word_count(instruction: &Instruction) -> usize {
    let is_extended = instruction.form.is_dpp() || instruction.form == Form::Sdwa;
    header_of(instruction).0.words + usize::from(is_extended) + instruction.more_addresses.len().div_ceil(4)
}
