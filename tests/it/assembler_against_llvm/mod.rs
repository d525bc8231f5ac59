//! The assembler and disassembler against `llvm-mc`, over seeded random encodings of every opcode.
//!
//! `GTEST_LLVM_SAMPLES` raises the number of encodings per opcode and form, for a longer search.

mod samples;

use std::collections::{BTreeMap, BTreeSet};

use gtest_engine::internal::amd::isa::Generation;
use gtest_engine::internal::amd::{AssemblyOptions, Target, disassemble, machine_code};
use proptest::test_runner::{RngAlgorithm, TestRng};
use samples::{Random, alter, shapes, with_constants};

use crate::llvm;
use crate::opcode_list::{Listed, opcodes};

#[test]
fn gfx1030_wave32() {
    compare(AssemblyOptions { target: Target::Gfx1030, wave: 32 }, 1);
}

#[test]
fn gfx1030_wave64() {
    compare(AssemblyOptions { target: Target::Gfx1030, wave: 64 }, 2);
}

#[test]
fn gfx1013_wave32() {
    compare(AssemblyOptions { target: Target::Gfx1013, wave: 32 }, 3);
}

#[test]
fn gfx1013_wave64() {
    compare(AssemblyOptions { target: Target::Gfx1013, wave: 64 }, 4);
}

#[test]
fn gfx1100_wave64() {
    compare(AssemblyOptions { target: Target::Gfx1100, wave: 64 }, 5);
}

#[test]
fn gfx1150_wave32() {
    compare(AssemblyOptions { target: Target::Gfx1150, wave: 32 }, 6);
}

#[test]
fn gfx1200_wave32() {
    compare(AssemblyOptions { target: Target::Gfx1200, wave: 32 }, 7);
}

#[test]
fn gfx1200_wave64() {
    compare(AssemblyOptions { target: Target::Gfx1200, wave: 64 }, 8);
}

/// Random changes seldom bring a rare constant to a rare operand.
#[test]
fn each_kind_of_constant_in_each_operand() {
    for target in [Target::Gfx1150, Target::Gfx1200] {
        let is_wanted = |row: &&Listed| row.runs && row.is_on(target) && row.family.contains("OP");
        let rows = opcodes(target.generation());
        let lines: Vec<String> =
            rows.iter().filter(is_wanted).flat_map(|row| with_constants(row.example)).collect();
        let mut report = Report::default();
        let options = AssemblyOptions { target, wave: 32 };
        let agreed = report.compare_texts(&lines, options);
        println!(
            "{target}: {} of {} lines agree; {} are refused by both",
            agreed.len(),
            lines.len(),
            report.refused_by_both
        );
        report.assert_clean();
        assert!(agreed.len() > lines.len() / 4);
    }
}

/// Only a longer search comes upon these.
#[test]
fn rare_listings_read_back_in_llvm() {
    let lines = [
        "v_swmmac_f32_16x16x32_f16 v[0:7], v[8:11], v[16:23], v0 index_key:1 neg_lo:[0,1,0]",
        "v_wmma_f16_16x16x16_f16 v[0:3], v[8:11], v[16:19], 0.15915494309189532",
        "v_add_f32_e64 v0, abs(lit(1.0)), v1",
        "v_pk_fmac_f16 v0, 0x3c003c00, v1",
        "v_add_nc_u16 v0.l, -17, v1.l",
    ];
    let (options, mut report) = (AssemblyOptions { target: Target::Gfx1200, wave: 32 }, Report::default());
    let agreed = report.compare_texts(&lines.map(str::to_owned), options);
    report.compare_listings(&agreed, &[], options);
    report.assert_clean();
    assert_eq!(agreed.len(), lines.len());
}

fn compare(options: AssemblyOptions, seed: u8) {
    let mut random = Random(TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let generation = options.target.generation();
    let is_wanted =
        |row: &Listed| row.runs && row.is_on(options.target) && (row.family != "VOPD" || options.wave == 32);
    let rows: Vec<Listed> = opcodes(generation).into_iter().filter(is_wanted).collect();
    let count = std::env::var("GTEST_LLVM_SAMPLES")
        .map_or(if generation == Generation::Rdna2 { 12 } else { 4 }, |count| count.parse().unwrap());
    let shapes = rows.iter().flat_map(|row| shapes(row, generation));
    let samples: Vec<Vec<u8>> = shapes
        .flat_map(|shape| (0..count).map(|round| shape.sample(round, &mut random)).collect::<Vec<_>>())
        .collect();

    let mnemonics: BTreeSet<&str> = rows.iter().map(|row| row.mnemonic).collect();
    let mut printed = llvm::disassemble_each(&samples, options);
    printed.retain(|line| mnemonics.contains(mnemonic_of(line)) && !line.contains("/*"));
    let mut report = Report::default();
    let agreed = report.compare_texts(&printed, options);
    let covered: BTreeSet<&str> =
        agreed.iter().flat_map(|(line, _)| line.split(" :: ").map(mnemonic_of)).collect();
    report.compare_listings(&agreed, &samples, options);
    let altered: Vec<String> = agreed.iter().map(|(line, _)| alter(line, generation, &mut random)).collect();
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
    ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"]
        .iter()
        .find_map(|suffix| word.strip_suffix(suffix))
        .unwrap_or(word)
}

#[derive(Default)]
struct Report {
    /// Examples by kind of difference.
    differences: BTreeMap<String, Vec<String>>,
    refused_by_both: usize,
}

impl Report {
    /// Returns the lines that both assemble to the same bytes.
    fn compare_texts(&mut self, lines: &[String], options: AssemblyOptions) -> Vec<(String, Vec<u8>)> {
        let (mut agreed, generation) = (Vec::new(), options.target.generation());
        for (line, theirs) in lines.iter().zip(llvm::assemble_each(lines, options)) {
            match (machine_code(line, options), theirs) {
                (Ok(ours), Ok(theirs)) if ours == theirs => agreed.push((line.clone(), ours)),
                (Ok(ours), Ok(theirs)) => {
                    self.note("other bytes", format!("{line}: {ours:02x?}, LLVM {theirs:02x?}"))
                }
                (Err(_), Err(_)) => self.refused_by_both += 1,
                (Ok(ours), Err(_))
                    if llvm_cannot_parse(line) || names_some_halves(line, &disassemble(&ours, options)) => {}
                (Ok(_), Err(why)) if generation == Generation::Rdna4 && is_one_source_twice(line, &why) => {}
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
    fn compare_listings(
        &mut self,
        agreed: &[(String, Vec<u8>)],
        samples: &[Vec<u8>],
        options: AssemblyOptions,
    ) {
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
        let agreed: BTreeSet<String> =
            self.compare_texts(&printed, options).into_iter().map(|(line, _)| line).collect();
        for line in
            printed.into_iter().filter(|line| !agreed.contains(line) && machine_code(line, options).is_err())
        {
            self.note("a line of our listing is refused", line);
        }
    }

    fn note(&mut self, kind: &str, example: String) {
        self.differences.entry(kind.to_owned()).or_default().push(example);
    }

    fn assert_clean(&self) {
        for (kind, examples) in &self.differences {
            println!("{kind} ({} times)", examples.len());
            examples
                .iter()
                .step_by(examples.len().div_ceil(10))
                .for_each(|example| println!("    {}", example.trim_end()));
        }
        assert!(self.differences.is_empty());
    }
}

/// LLVM takes some operands that mean nothing there, or that their field cannot hold, and then encodes something else.
fn llvm_garbles(line: &str, our_message: &str) -> bool {
    let operands_and_messages = [
        ("src_", "expected a scalar register"),
        ("0xffff", "no room for a literal"),
        ("lit(", "only one literal"),
        ("lit(", "no room for a literal"),
        ("src_", "expected `m0`"),
        ("v_fma_mix", "no room for a literal"),
        ("_prefetch_", "from 0 to 31"),
        ("v_ldexp_f16", "takes no `sext`"),
        ("v_dot", "another second source"),
        ("mma_", "takes no `neg_"),
        ("v_dot4_f32", "takes no `neg_"),
        ("v_align", "takes no `clamp`"),
        ("_class_f16", "on source 1"),
        ("v_ldexp_f16", "does not fit in a literal of 16 bits"),
        ("_class_f16", "does not fit in a literal of 16 bits"),
        ("v_ldexp_f16", "too large or too small"),
        ("v_div_scale", "takes no `abs`"),
        ("v_dot2_", "no room for a literal"),
        ("v_s_", "expected a scalar register"),
        ("null", "expected `m0`"),
        ("s_", "16-bit immediate must be"),
        ("s_", "a float can only be a whole operand"),
        ("s_", "expected a number"),
        ("s_", "write the bits of the f16"),
        ("s_setreg_imm32", "write its bits"),
        ("v_cndmask_b16", "no room for a literal"),
        ("lds_direct", "has no `lds_direct`"),
        ("lds_direct", "expected a scalar register or a constant"),
        ("_addtid_", "`exec` cannot be an address"),
        ("v_wmma", "does not fit in a literal"),
        ("null", "expected a vector register or an inline constant"),
        ("_load_", "`null` stands for at most 2"),
    ];
    operands_and_messages
        .iter()
        .any(|(operand, message)| line.contains(operand) && our_message.contains(message))
}

/// Both operations of a dual instruction read one register, which LLVM allows only after version 22.
fn is_one_source_twice(line: &str, why: &str) -> bool {
    let Some((first, second)) = line.split_once(" :: ") else { return false };
    let [first, second] =
        [first, second].map(|half| half.split([',', ' ']).filter(|word| word.starts_with('v')));
    let second: Vec<&str> = second.skip(2).collect();
    why.contains("different VGPR banks") && first.skip(2).any(|source| second.contains(&source))
}

/// LLVM wants `.l` or `.h` on all 16-bit operands, or on none.
fn names_some_halves(line: &str, our_listing: &str) -> bool {
    let [written, all] =
        [line, our_listing].map(|text| text.matches(".l").count() + text.matches(".h").count());
    written < all && (written > 0 || line.contains("op_sel") || line.contains("_b16"))
}

/// Text that has a clear encoding, and that LLVM reads in every other instruction.
fn llvm_cannot_parse(line: &str) -> bool {
    let has_own_literal =
        ["v_fmaak", "v_fmamk", "v_madak", "v_madmk"].iter().any(|name| line.starts_with(name));
    (has_own_literal && line.contains(['(', '|']))
        || (["v_dot4", "v_dot8", "v_cndmask_b16", "v_fmac_f16", "v_wmma", "v_swmmac"]
            .iter()
            .any(|name| line.starts_with(name))
            && line.contains("op_sel"))
        || (line.starts_with("v_s_") && line.contains("exec"))
        || (line.contains("_b96") && line.contains("ttmp["))
        || line.contains("-lit(")
        || (line.starts_with("v_read") && line.contains("_b32 m0,"))
        || (line.starts_with("v_wmma") && ["0x", "0.15915494"].iter().any(|own| line.contains(own)))
        || (line.starts_with("v_dot2acc") && line.contains("lit("))
        || (line.contains("_load_") && line.contains(" offset:0x0"))
        || line.contains("ATOMIC_NT_RETURN scope:SCOPE_SYS")
        || (line.contains("MSAA_ARRAY")
            && ["_sample", "_gather", "_mip"].iter().any(|form| line.contains(form)))
        || (line.starts_with("v_ldexp_f16") && line.contains("0x3c00"))
        || (line.contains("_f16") && line.contains("0.15915494") && line.contains(':'))
}
