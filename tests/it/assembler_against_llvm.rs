//! The assembler and disassembler against `llvm-mc-19`, over seeded random encodings of every opcode.
//!
//! `GTEST_LLVM_SAMPLES` raises the number of encodings per opcode and form, for a longer search.

use std::collections::{BTreeMap, BTreeSet};

use gtest_engine::internal::amd::{Options, Target, disassemble, machine_code};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::llvm;
use crate::opcode_list::{Listed, opcodes};

#[test]
fn gfx1030_wave32() {
    compare(Options { target: Target::Gfx1030, wave: 32 }, 1);
}

#[test]
fn gfx1030_wave64() {
    compare(Options { target: Target::Gfx1030, wave: 64 }, 2);
}

#[test]
fn gfx1013_wave32() {
    compare(Options { target: Target::Gfx1013, wave: 32 }, 3);
}

#[test]
fn gfx1013_wave64() {
    compare(Options { target: Target::Gfx1013, wave: 64 }, 4);
}

fn compare(options: Options, seed: u8) {
    let mut random = Random(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let rows: Vec<Listed> =
        opcodes().into_iter().filter(|row| row.runs && row.is_on(options.target)).collect();
    let count = std::env::var("GTEST_LLVM_SAMPLES").map_or(12, |count| count.parse().unwrap());
    let shapes = rows.iter().flat_map(shapes);
    let samples: Vec<Vec<u8>> = shapes
        .flat_map(|shape| (0..count).map(|round| shape.sample(round, &mut random)).collect::<Vec<_>>())
        .collect();

    let mnemonics: BTreeSet<&str> = rows.iter().map(|row| row.mnemonic).collect();
    let mut printed = llvm::disassemble_each(&samples, options);
    printed.retain(|line| mnemonics.contains(mnemonic_of(line)) && !line.contains("/*"));
    let mut report = Report::default();
    let agreed = report.compare_texts(&printed, options);
    let covered: BTreeSet<&str> = agreed.iter().map(|(line, _)| mnemonic_of(line)).collect();
    report.compare_listings(&agreed, &samples, options);
    let altered: Vec<String> = agreed.iter().map(|(line, _)| alter(line, &mut random)).collect();
    let agreed_altered = report.compare_texts(&altered, options).len();

    println!(
        "{options:?}: {} printed and {agreed_altered} altered lines agree; {} are refused by both",
        agreed.len(),
        report.refused_by_both
    );
    report.assert_clean();
    assert_eq!(mnemonics.difference(&covered).collect::<Vec<_>>(), Vec::<&&str>::new(), "never compared");
    assert!(report.refused_by_both > altered.len() / 4 && agreed_altered > altered.len() / 8);
}

fn mnemonic_of(line: &str) -> &str {
    let word = line.split(' ').next().unwrap();
    ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word)
}

#[derive(Default)]
struct Report {
    /// Examples by kind of difference.
    differences: BTreeMap<String, Vec<String>>,
    refused_by_both: usize,
}

impl Report {
    /// Returns the lines that both assemble to the same bytes.
    fn compare_texts(&mut self, lines: &[String], options: Options) -> Vec<(String, Vec<u8>)> {
        let mut agreed = Vec::new();
        for (line, theirs) in lines.iter().zip(llvm::assemble_each(lines, options)) {
            match (machine_code(line, options), theirs) {
                (Ok(ours), Ok(theirs)) if ours == theirs => agreed.push((line.clone(), ours)),
                (Ok(ours), Ok(theirs)) => {
                    self.note("other bytes", format!("{line}: {ours:02x?}, LLVM {theirs:02x?}"))
                }
                (Err(_), Err(_)) => self.refused_by_both += 1,
                (Ok(_), Err(_)) if llvm_cannot_parse(line) => {}
                (Ok(_), Err(why)) => self.note(&format!("only LLVM refuses: {why}"), line.clone()),
                (Err(why), Ok(_)) if llvm_garbles(line, &why.message) => {}
                (Err(why), Ok(_)) => self.note(
                    &format!("only we refuse: {}", why.message.split('`').step_by(2).collect::<String>()),
                    line.clone(),
                ),
            }
        }
        agreed
    }

    /// What we print has to give the same bytes in both assemblers, and what they made needs no `.long`.
    fn compare_listings(&mut self, agreed: &[(String, Vec<u8>)], samples: &[Vec<u8>], options: Options) {
        let mut printed = Vec::new();
        for (line, bytes) in agreed {
            let listing = disassemble(bytes, options);
            if listing.starts_with('.') || listing.lines().count() != 1 {
                self.note("not printed as an instruction", format!("{line}: {listing}"));
            }
        }
        for bytes in agreed.iter().map(|(_, bytes)| bytes).chain(samples) {
            let listing = disassemble(bytes, options);
            if machine_code(&listing, options).as_ref() != Ok(bytes) {
                self.note("our listing does not read back", listing.clone());
            }
            printed.extend(listing.lines().filter(|line| !line.starts_with('.')).map(str::to_owned));
        }
        let refused_before = self.refused_by_both;
        self.compare_texts(&printed, options);
        assert_eq!(self.refused_by_both, refused_before);
    }

    fn note(&mut self, kind: &str, example: String) {
        self.differences.entry(kind.to_owned()).or_default().push(example);
    }

    fn assert_clean(&self) {
        for (kind, examples) in &self.differences {
            println!("{kind} ({} times)", examples.len());
            examples
                .iter()
                .step_by(examples.len().div_ceil(14))
                .for_each(|example| println!("    {}", example.trim_end()));
        }
        assert!(self.differences.is_empty());
    }
}

/// LLVM takes some operands that their field cannot hold, and silently encodes something else.
fn llvm_garbles(line: &str, our_message: &str) -> bool {
    let operands_and_messages = [
        ("src_", "expected a scalar register"),
        ("0xffff", "SDWA has no room for a literal"),
        ("v_ldexp_f16", "does not fit in a literal of 16 bits"),
        ("_class_f16", "does not fit in a literal of 16 bits"),
        ("v_ldexp_f16", "too large or too small"),
        ("v_div_scale", "takes no `abs` on source 1"),
        ("s_", "16-bit immediate must be"),
        ("s_", "a float can only be a whole operand"),
        ("s_", "expected a number"),
    ];
    operands_and_messages
        .iter()
        .any(|(operand, message)| line.contains(operand) && our_message.contains(message))
}

/// Text that has a clear encoding, and that LLVM reads in every other instruction.
fn llvm_cannot_parse(line: &str) -> bool {
    let has_own_literal =
        ["v_fmaak", "v_fmamk", "v_madak", "v_madmk"].iter().any(|name| line.starts_with(name));
    (has_own_literal && line.contains(['(', '|']))
        || (line.starts_with("v_ldexp_f16") && line.contains("0x3c00"))
}

struct Random(TestRng);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// A valid encoding, and the position and width of each field that may vary.
struct Shape {
    bits: u64,
    words: usize,
    fields: Vec<(u32, u32)>,
}

fn shapes(row: &Listed) -> Vec<Shape> {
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
    let fields: &[(u32, u32)] = match row.family {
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
        "DS" => &[(0, 8), (8, 8), (17, 1), (32, 8), (40, 8), (48, 8), (56, 8)],
        "MUBUF" => {
            &[(0, 12), (12, 2), (14, 2), (16, 1), (32, 8), (40, 8), (48, 5), (54, 1), (55, 1), (56, 8)]
        }
        "MTBUF" => &[(0, 12), (12, 2), (14, 2), (19, 7), (32, 8), (40, 8), (48, 5), (54, 1), (56, 8)],
        _ => &[(0, 12), (12, 1), (13, 1), (16, 2), (32, 8), (40, 8), (48, 7), (56, 8)],
    };
    let bits = row.bytes.iter().take(8).rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let mut shapes = vec![Shape { bits, words: row.bytes.len().min(8) / 4, fields: fields.to_vec() }];
    if ["VOP1", "VOP2", "VOPC"].contains(&row.family) {
        let extended = |code: u64, word: u64, more: &[(u32, u32)]| Shape {
            bits: bits & 0xffff_fe00 | code | word << 32,
            words: 2,
            fields: [&fields[1..], more].concat(),
        };
        let selects = if row.family == "VOP1" { 0x0006_0604 } else { 0x0606_0004 };
        shapes.extend([
            extended(0xf9, selects, SDWA),
            extended(0xfa, 0xff01_0104, DPP),
            extended(0xe9, 4, &[(0, 2), (32, 8), (40, 24)]),
        ]);
    }
    if let Some(number) = row.vop3_number {
        let result = if row.mnemonic.starts_with("v_cmpx") { 0x7e } else { 0 };
        let sources = if row.family == "VOP1" { 0x104 } else { 0x104 | 0x108 << 9 };
        shapes.push(Shape {
            bits: 0xd400_0000 | u64::from(number) << 16 | result | sources << 32,
            words: 2,
            fields: VOP3.to_vec(),
        });
    }
    shapes
}

impl Shape {
    /// The first round changes nothing. A word follows, for an operand that has become a literal.
    fn sample(&self, round: usize, random: &mut Random) -> Vec<u8> {
        const CODES: [u64; 20] =
            [0, 2, 8, 104, 106, 107, 112, 124, 125, 126, 127, 128, 193, 235, 242, 248, 253, 255, 255, 255];
        const LITERALS: [u32; 8] =
            [1, 0x41, 0x3c00, 0xffff, 0x3f80_0000, 0x3ff0_0000, 0x8000_0000, 0xffff_fff0];
        let mut bits = self.bits;
        for _ in 0..round.min(1 + random.below(5)) {
            let (at, width) = random.pick(&self.fields);
            let value =
                if random.below(2) == 0 && width >= 7 { random.pick(&CODES) } else { random.0.next_u64() };
            bits ^= ((bits >> at ^ value) & ((1 << width) - 1)) << at;
        }
        let literal = if random.below(3) == 0 {
            random.pick(&LITERALS)
        } else {
            random.0.next_u32() >> random.pick(&[0, 16])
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
fn alter(line: &str, random: &mut Random) -> String {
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
    if rest.is_empty() || last.contains("cnt") || last.contains("depctr") || rest.contains("hwreg") {
        return format!("{mnemonic} {rest}");
    }
    *operands.last_mut().unwrap() = last;
    let choices: Vec<&str> = OPERANDS.split_whitespace().collect();
    for _ in 0..random.pick(&[0, 1, 1, 1, 2]) {
        let index = random.below(operands.len());
        operands[index] = random.pick(&choices);
    }
    let modifiers =
        if modifiers.is_empty() && random.below(4) == 0 { random.pick(&MODIFIERS) } else { modifiers };
    format!("{mnemonic} {} {modifiers}", operands.join(", "))
}
