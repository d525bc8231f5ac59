//! Seeded random encodings of an opcode, and lines of text with random changes.

use gtest_engine::internal::amd::isa::Generation;
use proptest::prelude::Rng;
use proptest::test_runner::TestRng;

use super::mnemonic_of;
use crate::opcode_list::Listed;

pub struct Random(pub TestRng);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A valid encoding, and the position and width of each field that may vary.
pub struct Shape {
    bits: u128,
    words: usize,
    fields: Vec<(u32, u32)>,
}

pub fn shapes(row: &Listed, generation: Generation) -> Vec<Shape> {
    const VOP3: &[(u32, u32)] =
        &[(0, 8), (8, 3), (11, 4), (8, 7), (15, 1), (32, 9), (41, 9), (50, 9), (59, 2), (61, 3)];
    const SDWA: &[(u32, u32)] = &[
        (32, 8),
        (40, 3),
        (43, 2),
        (45, 1),
        (46, 2),
        (48, 3),
        (51, 1),
        (52, 2),
        (55, 1),
        (56, 3),
        (59, 1),
        (60, 2),
        (63, 1),
    ];
    const DPP: &[(u32, u32)] = &[(32, 8), (40, 9), (40, 7), (50, 2), (52, 2), (54, 2), (56, 8)];
    let is_rdna2 = generation == Generation::Rdna2;
    let fields: &[(u32, u32)] = match row.family {
        "VOPD" => &[(0, 9), (9, 8), (17, 5), (22, 4), (32, 9), (41, 8), (49, 7), (56, 8)],
        "SMEM" if generation == Generation::Rdna4 => &[(0, 6), (6, 7), (21, 2), (23, 2), (32, 24), (57, 7)],
        "MUBUF" | "MTBUF" if generation == Generation::Rdna4 => {
            &[(0, 7), (22, 1), (32, 8), (41, 7), (50, 2), (52, 3), (55, 7), (62, 2), (64, 8), (72, 24)]
        }
        "FLAT" | "GLOBAL" | "SCRATCH" if generation == Generation::Rdna4 => {
            &[(0, 7), (32, 8), (49, 1), (50, 2), (52, 3), (55, 8), (64, 8), (72, 24)]
        }
        "SMEM" if !is_rdna2 => &[(0, 6), (6, 7), (13, 2), (32, 21), (57, 7)],
        "MUBUF" | "MTBUF" if !is_rdna2 => {
            &[(0, 12), (12, 3), (32, 8), (40, 8), (48, 5), (53, 1), (54, 2), (56, 8), (19, 7)]
                [..8 + usize::from(row.family == "MTBUF")]
        }
        "FLAT" | "GLOBAL" | "SCRATCH" if !is_rdna2 => {
            &[(0, 13), (13, 3), (32, 8), (40, 8), (48, 7), (55, 1), (56, 8)]
        }
        "SOP1" => &[(0, 8), (16, 7)],
        "SOP2" => &[(0, 8), (8, 8), (16, 7)],
        "SOPC" => &[(0, 8), (8, 8)],
        "SOPK" => &[(0, 16), (0, 6), (16, 7)],
        "SOPP" => &[(0, 16), (0, 4)],
        "SMEM" => &[(0, 6), (6, 7), (14, 1), (16, 1), (32, 21), (57, 7)],
        "VOP1" => &[(0, 9), (17, 8)],
        "VOP2" => &[(0, 9), (9, 8), (17, 8)],
        "VOPC" => &[(0, 9), (9, 8)],
        "VOP3" | "VOP3P" => VOP3,
        "MIMG" => {
            &[(3, 3), (7, 1), (8, 4), (12, 2), (15, 3), (25, 1), (32, 8), (40, 8), (48, 5), (53, 5), (62, 2)]
        }
        "DS" => &[(0, 8), (8, 8), (17, 1), (32, 8), (40, 8), (48, 8), (56, 8)],
        "MUBUF" => {
            &[(0, 12), (12, 2), (14, 2), (16, 1), (32, 8), (40, 8), (48, 5), (54, 1), (55, 1), (56, 8)]
        }
        "MTBUF" => &[(0, 12), (12, 2), (14, 2), (19, 7), (32, 8), (40, 8), (48, 5), (54, 1), (56, 8)],
        _ => &[(0, 12), (12, 1), (13, 1), (16, 2), (32, 8), (40, 8), (48, 7), (56, 8)],
    };
    let has_literal = row.example.contains("0x")
        && row.family.starts_with(['S', 'V'])
        && !["SMEM", "SCRATCH"].contains(&row.family)
        && row.bytes.len() > 4;
    let bytes = &row.bytes[..row.bytes.len() - 4 * usize::from(has_literal && !is_rdna2)];
    let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let mut shapes = vec![Shape { bits, words: bytes.len() / 4, fields: fields.to_vec() }];
    if row.family == "MIMG" {
        // With a list of addresses in one more word, and in two.
        let listed = |words: usize| {
            let fields = fields.iter().copied().chain([(64, 8), (72, 8)]).collect();
            Shape { bits: bits | (words as u128) << 1 | 7 << 64, words: 2 + words, fields }
        };
        shapes.extend([1, 2].map(listed));
    }
    if ["VOP1", "VOP2", "VOPC"].contains(&row.family) {
        let extended = |code: u128, word: u128, more: &[(u32, u32)]| Shape {
            bits: bits & 0xffff_fe00 | code | word << 32,
            words: 2,
            fields: [&fields[1..], more].concat(),
        };
        let selects = if row.family == "VOP1" { 0x0006_0604 } else { 0x0606_0004 };
        shapes.extend(is_rdna2.then(|| extended(0xf9, selects, SDWA)));
        shapes.extend([extended(0xfa, 0xff01_0104, DPP), extended(0xe9, 4, &[(0, 2), (32, 8), (40, 24)])]);
    }
    if let Some(number) = row.vop3_number {
        let result = if row.mnemonic.starts_with("v_cmpx") { 0x7e } else { 0 };
        let sources = if row.family == "VOP1" { 0x104 } else { 0x104 | 0x108 << 9 };
        shapes.push(Shape {
            bits: 0xd400_0000 | u128::from(number) << 16 | result | sources << 32,
            words: 2,
            fields: VOP3.to_vec(),
        });
    }
    // From RDNA3 on, VOP3 and VOP3P take DPP too.
    if let Some(long) = shapes.last().filter(|last| !is_rdna2 && last.fields == VOP3).map(|last| last.bits) {
        for (code, word, more) in
            [(0xfa, 0xff01_0104, &[(72, 9), (82, 2), (88, 8)][..]), (0xe9, 4, &[(32, 2), (72, 24)])]
        {
            let fields =
                VOP3.iter().filter(|&&(at, _)| at != 32).chain(more).chain(&[(64, 8)]).copied().collect();
            shapes.push(Shape { bits: long & !(0x1ff << 32) | code << 32 | word << 64, words: 3, fields });
        }
    }
    shapes
}

impl Shape {
    /// The first round changes nothing. A word follows, for an operand that has become a literal.
    pub fn sample(&self, round: usize, random: &mut Random) -> Vec<u8> {
        const CODES: [u64; 20] =
            [0, 2, 8, 104, 106, 107, 112, 124, 125, 126, 127, 128, 193, 235, 242, 248, 253, 255, 255, 255];
        const LITERALS: [u32; 8] =
            [1, 0x41, 0x3c00, 0xffff, 0x3f80_0000, 0x3ff0_0000, 0x8000_0000, 0xffff_fff0];
        let mut bits = self.bits;
        for _ in 0..round.min(1 + random.below(5)) {
            let (at, width) = random.pick(&self.fields);
            let value =
                if random.below(2) == 0 && width >= 7 { random.pick(&CODES) } else { random.0.next_u64() };
            bits ^= ((bits >> at ^ u128::from(value)) & ((1 << width) - 1)) << at;
        }
        let literal = if round == 0 {
            // Every type takes it, so no opcode goes without a line.
            0x41
        } else if random.below(3) == 0 {
            random.pick(&LITERALS)
        } else {
            // LLVM crashes on some buffer instructions, which an unused literal could start.
            (random.0.next_u32() & !(1 << 30)) >> random.pick(&[0, 16])
        };
        without_reserved_selects([&bits.to_le_bytes()[..4 * self.words], &literal.to_le_bytes()].concat())
    }
}

/// LLVM's disassembler crashes on them.
fn without_reserved_selects(mut bytes: Vec<u8>) -> Vec<u8> {
    if bytes[0] == 0xf9 && bytes[1] & 1 == 0 && bytes[3] < 0x80 {
        for (index, reserved) in [(5, 7), (5, 0x18), (6, 7), (7, 7)] {
            if bytes[index] & reserved == reserved {
                bytes[index] &= !reserved;
            }
        }
    }
    bytes
}

/// The line as a person might have written it, rightly or wrongly.
pub fn alter(line: &str, generation: Generation, random: &mut Random) -> String {
    const OPERANDS: &str = "v1 v[2:3] v[3:4] v[4:7] v255 v[255:256] s1 s2 s3 s106 s[2:3] s[3:4] s[6:7] s[4:7] s[6:9] s[8:15] \
        ttmp1 ttmp[2:3] [s2,s3] vcc vcc_lo vcc_hi exec exec_lo m0 null src_scc lds_direct -v1 |v1| -|s2| neg(v[2:3]) abs(s[2:3]) \
        sext(v1) -vcc_lo 0 64 65 -16 -17 0xffff 0x3c00 0x10000 0x3f800000 0xffffffff 0x100000000 -0x80000001 \
        0x3ff0000000000000 1.0 -4.0 0.0 -0.0 1.5 0.1 0.15915494 65520.0 1e-6 1e39 1e-40 neg(2.0) |-1.5| neg(7) 3*(2+5)";
    const MODIFIERS: [&str; 10] = [
        "clamp",
        "mul:2",
        "div:2",
        "op_sel:[1,0]",
        "op_sel:[0,1,1]",
        "neg_hi:[1,1]",
        "glc",
        "slc",
        "offset:8",
        "row_shr:2",
    ];
    let (mnemonic, rest) = line.split_once(' ').unwrap_or((line, ""));
    let mnemonic = if random.below(2) == 0 { mnemonic_of(line) } else { mnemonic };
    let mut operands: Vec<&str> = rest.split(", ").collect();
    let (last, modifiers) =
        operands[operands.len() - 1].split_once(' ').unwrap_or((operands[operands.len() - 1], ""));
    if rest.is_empty()
        || last.contains("cnt")
        || last.contains("depctr")
        || ["hwreg", "sendmsg", "inst"].iter().any(|word| rest.contains(word))
    {
        return format!("{mnemonic} {rest}");
    }
    *operands.last_mut().unwrap() = last;
    let halves = if generation == Generation::Rdna2 {
        ""
    } else {
        "v1.l v1.h v127.h v128.l v200.h -v2.h |v3.l| v[8:15]"
    };
    let choices: Vec<&str> = OPERANDS.split_whitespace().chain(halves.split_whitespace()).collect();
    for _ in 0..random.pick(&[0, 1, 1, 1, 2]) {
        let index = random.below(operands.len());
        operands[index] = random.pick(&choices);
    }
    let modifiers =
        if modifiers.is_empty() && random.below(4) == 0 { random.pick(&MODIFIERS) } else { modifiers };
    format!("{mnemonic} {} {modifiers}", operands.join(", "))
}

/// The line with each kind of constant in place of each operand after the first.
pub fn with_constants(line: &str) -> Vec<String> {
    const CONSTANTS: &str =
        "-1 -17 0xffff 0x3c00 0x3c003c00 0x10001 0x3f800000 1.0 1.5 0.15915494 lit(1) |lit(1.0)|";
    let (line, second) = line.split_at(line.find(" ::").unwrap_or(line.len()));
    let operands: Vec<&str> = line.split(", ").collect();
    let mut lines = Vec::new();
    for index in 1..operands.len() {
        let modifiers = operands[index].trim_start_matches(|own| own != ' ');
        for constant in CONSTANTS.split(' ') {
            let mut operands = operands.clone();
            let replaced = format!("{constant}{modifiers}");
            operands[index] = &replaced;
            lines.push(operands.join(", ") + second);
        }
    }
    lines
}
