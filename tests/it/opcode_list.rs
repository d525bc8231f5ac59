//! `tests/data/rdna*-opcodes.tsv`: every mnemonic that LLVM has for the chips of each generation, with an
//! example that LLVM encoded: LLVM 19 for RDNA2, and 22 for the others. The `scope` column is model-labelled.

use std::collections::BTreeSet;

use gtest_engine::internal::amd::isa::{Generation, Opcode};
use gtest_engine::internal::amd::{AssemblyOptions, Program, Target, assemble, machine_code};

pub struct Listed {
    pub mnemonic: &'static str,
    pub family: &'static str,
    pub number: u16,
    pub example: &'static str,
    pub bytes: Vec<u8>,
    pub vop3_number: Option<u16>,
    pub runs: bool,
    targets: &'static str,
}

impl Listed {
    pub fn is_on(&self, target: Target) -> bool {
        self.targets.contains(target.name())
    }

    fn options(&self) -> AssemblyOptions {
        AssemblyOptions {
            target: Target::from_name(self.targets.split(',').next().unwrap()).unwrap(),
            wave: 32,
        }
    }
}

pub fn opcodes(generation: Generation) -> Vec<Listed> {
    let row = |line: &'static str| {
        let columns: Vec<&str> = line.split('\t').collect();
        let [mnemonic, family, number, example, bytes, scope, targets, vop3_number, _] = columns[..] else {
            panic!("{line}")
        };
        let was_dropped = targets == "gfx1013" && !family.starts_with("VOP");
        let reaches_mode = mnemonic.starts_with("s_getreg") || mnemonic.starts_with("s_setreg");
        let is_modelled_image = generation == Generation::Rdna2
            && scope == "image"
            && !["msaa", "bvh"].iter().any(|part| mnemonic.contains(part));
        Listed {
            mnemonic,
            family,
            number: number.parse().unwrap(),
            example,
            bytes: bytes.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect(),
            vop3_number: vop3_number.parse().ok(),
            runs: (scope == "compute" && !was_dropped) || reaches_mode || is_modelled_image,
            targets,
        }
    };
    let list = match generation {
        Generation::Rdna2 => include_str!("../data/rdna2-opcodes.tsv"),
        Generation::Rdna3 => include_str!("../data/rdna3-opcodes.tsv"),
        Generation::Rdna4 => include_str!("../data/rdna4-opcodes.tsv"),
    };
    list.lines().skip(1).map(row).collect()
}

fn all_opcodes() -> impl Iterator<Item = Listed> {
    Generation::ALL.into_iter().flat_map(opcodes)
}

#[test]
fn each_table_has_exactly_the_listed_opcodes() {
    for generation in Generation::ALL {
        let chips =
            |has: &dyn Fn(Target) -> bool| generation.targets().skip(1).map(has).collect::<Vec<bool>>();
        let listed = opcodes(generation).into_iter();
        let listed: BTreeSet<_> = listed
            .map(|row| (row.mnemonic, row.family, row.number, chips(&|chip| row.is_on(chip)), row.runs))
            .collect();
        let row = |op: &Opcode| {
            let chips = chips(&|chip| op.targets.contains(&chip));
            (op.mnemonic, op.encoding.name(), op.number, chips, op.refusal().is_none())
        };
        let ours: BTreeSet<_> = generation.opcodes().iter().map(row).collect();
        let differences: Vec<_> = listed.symmetric_difference(&ours).collect();
        assert!(differences.is_empty(), "{differences:?}");
        assert_eq!(generation.opcodes().len(), listed.len(), "a row is in the table twice");
    }
}

#[test]
fn rdna2_is_gfx1030_and_four_multiply_adds() {
    let differs = |op: &&Opcode| op.targets.contains(&Target::Rdna2) != op.targets.contains(&Target::Gfx1030);
    let extra: Vec<&str> = Generation::Rdna2.opcodes().iter().filter(differs).map(|op| op.mnemonic).collect();
    assert_eq!(extra, ["v_mac_f32", "v_madmk_f32", "v_madak_f32", "v_mad_f32"]);
}

#[test]
fn each_example_that_runs_has_the_listed_bytes() {
    for row in all_opcodes().filter(|row| row.runs) {
        assert_eq!(machine_code(row.example, row.options()), Ok(row.bytes.clone()), "{}", row.example);
    }
}

#[test]
fn each_other_example_is_refused_with_a_reason_as_text_and_as_code() {
    for row in all_opcodes().filter(|row| !row.runs) {
        let reason = format!("`{}` does not run: ", row.mnemonic);
        let as_text = assemble(row.example, row.options()).unwrap_err();
        assert!(as_text.message.contains(&reason) && as_text.range.is_some(), "{}: {as_text:?}", row.example);
        let as_code = Program::from_code(&row.bytes, row.options()).unwrap_err();
        assert!(as_code.message.contains(&reason), "{}: {as_code:?}", row.example);
    }
}
