//! `tests/data/rdna2-opcodes.tsv`: every mnemonic that LLVM 19 has for gfx1030 and gfx1013, with an
//! example that LLVM encoded. Its `scope` column is model-labelled.

use std::collections::BTreeSet;

use gtest_engine::internal::amd::isa::{Generation, Opcode};
use gtest_engine::internal::amd::{Options, Program, Target, assemble, machine_code};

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

    fn options(&self) -> Options {
        Options {
            target: if self.is_on(Target::Gfx1030) { Target::Gfx1030 } else { Target::Gfx1013 },
            wave: 32,
        }
    }
}

pub fn opcodes() -> Vec<Listed> {
    let row = |line: &'static str| {
        let columns: Vec<&str> = line.split('\t').collect();
        let [mnemonic, family, number, example, bytes, scope, targets, vop3_number, _] = columns[..] else {
            panic!("{line}")
        };
        let was_dropped = targets == "gfx1013" && !family.starts_with("VOP");
        let reaches_mode = mnemonic.starts_with("s_getreg") || mnemonic.starts_with("s_setreg");
        Listed {
            mnemonic,
            family,
            number: number.parse().unwrap(),
            example,
            bytes: bytes.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect(),
            vop3_number: vop3_number.parse().ok(),
            runs: (scope == "compute" && !was_dropped) || reaches_mode,
            targets,
        }
    };
    include_str!("../data/rdna2-opcodes.tsv").lines().skip(1).map(row).collect()
}

#[test]
fn the_table_has_exactly_the_listed_opcodes() {
    const CHIPS: [Target; 2] = [Target::Gfx1030, Target::Gfx1013];
    let listed: BTreeSet<_> = opcodes()
        .iter()
        .map(|row| (row.mnemonic, (row.family, row.number), CHIPS.map(|chip| row.is_on(chip)), row.runs))
        .collect();
    let ours: BTreeSet<_> = Generation::Rdna2
        .opcodes()
        .iter()
        .map(|op| {
            (
                op.mnemonic,
                (op.encoding.name(), op.number),
                CHIPS.map(|chip| op.targets.contains(&chip)),
                op.refusal().is_none(),
            )
        })
        .collect();
    let differences: Vec<_> = listed.symmetric_difference(&ours).collect();
    assert!(differences.is_empty(), "{differences:?}");
    assert_eq!(Generation::Rdna2.opcodes().len(), listed.len(), "a row is in the table twice");
}

#[test]
fn rdna2_is_gfx1030_and_four_multiply_adds() {
    let differs = |op: &&Opcode| op.targets.contains(&Target::Rdna2) != op.targets.contains(&Target::Gfx1030);
    let extra: Vec<&str> = Generation::Rdna2.opcodes().iter().filter(differs).map(|op| op.mnemonic).collect();
    assert_eq!(extra, ["v_mac_f32", "v_madmk_f32", "v_madak_f32", "v_mad_f32"]);
}

#[test]
fn each_example_that_runs_has_the_listed_bytes() {
    for row in opcodes().iter().filter(|row| row.runs) {
        assert_eq!(machine_code(row.example, row.options()), Ok(row.bytes.clone()), "{}", row.example);
    }
}

#[test]
fn each_other_example_is_refused_with_a_reason_as_text_and_as_code() {
    for row in opcodes().iter().filter(|row| !row.runs) {
        let reason = format!("`{}` does not run: ", row.mnemonic);
        let as_text = assemble(row.example, row.options()).unwrap_err();
        assert!(as_text.message.contains(&reason) && as_text.range.is_some(), "{}: {as_text:?}", row.example);
        let as_code = Program::from_code(&row.bytes, row.options()).unwrap_err();
        assert!(as_code.message.contains(&reason), "{}: {as_code:?}", row.example);
    }
}
