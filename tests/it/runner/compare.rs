//! `gtest compare` finds planted faults, and none where there are none.

use std::collections::BTreeSet;

use super::faulty::{self, FAULTS};
use crate::suite::Suite;

#[test]
fn it_finds_and_shrinks_each_planted_fault() {
    let suite = Suite::new(&[]);
    // Each opcode comes about five times. A wrong `scc` shows only where no later instruction sets it.
    faulty::gtest(&suite, "compare --jobs 1 --programs 600 --out cases")
        .says("1 unsupported")
        .ends(1, "programs: 600, differences: 6");

    let mut blamed = BTreeSet::new();
    for file in std::fs::read_dir(suite.path("cases")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let text = suite.read(&format!("cases/{name}"));
        println!("{text}");
        let shader = text.lines().skip_while(|&line| line != "shader rdna2").skip(1);
        assert!(shader.take_while(|&line| line != "end").count() <= 3, "{name}");
        assert!(text.lines().count() < 30, "{name}");
        blamed.insert(name.split('-').next().unwrap().to_owned());
    }
    assert_eq!(blamed, FAULTS.iter().map(|(mnemonic, _)| mnemonic.to_string()).collect());
    suite.run("--snapshots off").ends(0, "6 passed, 0 failed, 0 skipped");
    assert_eq!(faulty::gtest(&suite, "run --jobs 1 --report report.json").statuses(), ["fail"; 6]);
}

#[test]
fn it_finds_nothing_on_vulkan() {
    let suite = Suite::new(&[]);
    suite.gtest("compare --device 0 --programs 12 --seed 5").ends(0, "programs: 12, differences: 0");
    assert!(!suite.has("differences"));
}

#[test]
fn it_agrees_with_the_python_adapter_on_what_that_supports() {
    let suite = Suite::new(&[("adapter.py", include_str!("../../../examples/adapter.py"))]);
    let compare =
        |filters| suite.gtest(&format!("compare --runner 'python3 adapter.py' --programs 3 {filters}"));
    compare("-f v_lshlrev_b32 -f s_cselect_b32 -f v_add_f32")
        .says("opcodes: 2 compared, 1 unsupported")
        .ends(0, "programs: 3, differences: 0");
    compare("-f v_add_f32").refuses("nothing was compared");
    compare("-f v_rcp").refuses("no opcode that can be compared");
}

#[test]
fn a_program_that_kills_the_runner_is_a_difference() {
    let adapter = include_str!("../../../examples/adapter.py").replace("operator.xor", "operator.concat");
    let suite = Suite::new(&[("adapter.py", &adapter)]);
    let runner = "--runner 'python3 adapter.py'";
    suite
        .gtest(&format!("compare {runner} --programs 3 --filter v_xor_b32 --filter v_and_b32 --out cases"))
        .says("DIFFERS v_xor_b32 (1 instruction)")
        .ends(1, "programs: 3, differences: 1");
    assert_eq!([suite.run("").statuses(), suite.run(runner).statuses()], [["pass"], ["crash"]]);
}

#[test]
fn a_fault_in_the_wrappers_instructions_is_not_laid_on_others() {
    let adapter = include_str!("../../../examples/adapter.py").replace("))][scc]", "))][1]");
    Suite::new(&[("adapter.py", &adapter)])
        .gtest("compare --runner 'python3 adapter.py' --filter v_xor_b32 --programs 9")
        .says("DIFFERS s_nop")
        .says("suspect the wrapper's instructions");
}
