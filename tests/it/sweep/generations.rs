//! `--target` builds the cases that serve a generation for it, and leaves out the others.

use crate::suite::Suite;

const CASES: &str = r#"
    test "shared"
    for op in ["s_ff1_i32_b32", "s_ff0_i32_b32"]
    omit if rdna >= 3 && op == "s_ff0_i32_b32"
    s1 = op == "s_ff1_i32_b32" ? 8 : 7
    shader rdna2 onward
      ${op} s0, s1
      s_mov_b32 s2, ${rdna}
    end
    expect s0 = 3
    expect s2 = rdna

    test "only RDNA2"
    shader gfx1030
    end
    expect v0 = lane

    test "from RDNA3, and wrong on RDNA4"
    shader rdna3 onward
    end
    expect v0 = lane + rdna - 3

    test "all omitted later"
    omit if rdna > 2
    shader rdna2 onward
    end
    expect v0 = lane
"#;

#[test]
fn each_generation_has_its_own_cases() {
    let suite = Suite::new(&[("cases/a.gtest", CASES)]);
    let run = suite.run("--snapshots off");
    assert_eq!(run.column("generation"), ["rdna2", "rdna2", "rdna2", "rdna3", "rdna2"]);
    run.ends(0, "5 passed, 0 failed, 0 skipped");
    assert_eq!(suite.run("--target rdna2").column("generation"), ["rdna2"; 4]);
    let run = suite.run("--target rdna4");
    assert_eq!((run.column("generation"), run.statuses()), (vec!["rdna4"; 2], vec!["pass", "fail"]));
    assert_eq!(run.column("id")[0], "cases/a.gtest::shared[op=s_ff1_i32_b32]");
    run.says("--target rdna4");
    suite.gtest("trace cases/a.gtest::shared --target rdna3").says("s_ctz_i32_b32");
}

#[test]
fn it_has_a_baseline_of_its_own_and_no_snapshots() {
    let known = "known_failures:\n  cpu:\n    - {case: 'cases/a.gtest::only RDNA2', reason: elsewhere}\n";
    let suite = Suite::new(&[("cases/a.gtest", CASES), ("gtest.yaml", known)]);
    suite.run("--target rdna4 --record-baseline").ends(0, "2 passed, 0 failed, 0 skipped");
    assert!(suite.has("baselines/cpu-rdna4.yaml") && !suite.has("snapshots"));
    suite.gtest("run --target rdna4 --snapshots accept").refuses("implies `--snapshots off`");
}

#[test]
fn a_runner_needs_to_know_only_its_own_generation() {
    let suite = Suite::new(&[("cases/a.gtest", CASES)]);
    let run = suite.run("--jobs 1 --target rdna3 --runner 'tee requests.jsonl | gtest runner --device cpu'");
    run.ends(0, "2 passed, 0 failed, 0 skipped").says("in rdna3 opcodes");
    let requests = suite.read("requests.jsonl");
    assert_eq!((requests.matches("\"gfx1100\"").count(), requests.matches("\"target\"").count()), (3, 3));
}

#[test]
fn a_failure_names_the_operation_of_a_dual_instruction_that_wrote_the_value() {
    let case =
        "shader rdna3\nv_dual_mov_b32 v2, 1 :: v_dual_and_b32 v3, 0, v0\nend\nexpect v2 = 0\nexpect v3 = 1";
    let run = Suite::new(&[("cases/a.gtest", case)]).run("");
    run.says("`v_dual_mov_b32` last wrote");
    let run = Suite::new(&[("cases/a.gtest", &case.replace("v2 = 0", "v2 = 1"))]).run("");
    run.says("`v_dual_and_b32` last wrote");
}

#[test]
fn compare_deals_the_programs_of_each_generation() {
    let suite = Suite::new(&[]);
    for (target, chip) in [("rdna3", "gfx11"), ("rdna4", "gfx12")] {
        let runner = "--jobs 1 --runner 'tee requests.jsonl | gtest runner --device cpu'";
        assert_eq!(suite.gtest(&format!("compare --target {target} --programs 150 {runner}")).code, Some(0));
        assert!(suite.read("requests.jsonl").matches(&format!("\"target\":\"{chip}")).count() >= 150);
    }
}
