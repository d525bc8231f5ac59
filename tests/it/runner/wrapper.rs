//! A case gives the same result through a runner as on our own machines.

use super::OWN_RUNNER;
use crate::suite::{STILL_RUNNING, Suite, with_one_timeout};

const CASES: &str = include_str!("../../data/wrapper.gtest");
const ADAPTER: &str = include_str!("../../../examples/adapter.py");

#[test]
fn our_runner_gives_the_references_snapshots() {
    let suite = Suite::new(&[("cases/wrapper.gtest", CASES)]);
    suite.run("--snapshots accept").ends(0, "28 passed, 0 failed, 0 skipped");
    suite.run_with(&[("CI", "1")], OWN_RUNNER).ends(0, "28 passed, 0 failed, 0 skipped");
}

#[test]
fn so_does_it_on_vulkan() {
    let suite = Suite::new(&[("cases/wrapper.gtest", CASES)]);
    let filters = "--filter 'differs by wave[size=64]' --filter 'among the code[size=32]'";
    suite.gtest(&format!("run {OWN_RUNNER} {filters}")).ends(0, "2 passed, 0 failed, 0 skipped");
}

/// Its registers and LDS start as zeros, so here all poison is the wrapper's.
#[test]
fn the_python_adapter_runs_the_wrapper_and_turns_down_the_rest() {
    let suite = Suite::new(&[("cases/wrapper.gtest", CASES), ("adapter.py", ADAPTER)]);
    let run = suite.run("--runner 'python3 adapter.py'");
    run.ends(0, "14 passed, 0 failed, 14 skipped").says("the runner does not support `v_readlane_b32`");
    for (id, status) in run.column("id").into_iter().zip(run.statuses()) {
        assert_eq!(status == "pass", id.contains("::plain") || id.contains("::all registers"), "{id}");
    }
}

#[test]
fn a_case_that_leaves_no_registers_skips_and_says_so() {
    let vectors =
        "shader rdna2\n.set k, 0\n.rept 256\nv_mov_b32 v[k], 1\n.set k, k + 1\n.endr\nend\nexpect v0 = 1";
    let scalars = "shader rdna2\ns_nop 0\nend\nexpect s[0:105] = [u32(poison) for k in 0..106]";
    let relative = "shader rdna2\nagain: v_movreld_b32 v0, 1\ns_add_u32 m0, m0, 1\ns_cmp_lg_u32 m0, 256\n\
                    s_cbranch_scc1 again\nend\nexpect v0 = 1";
    let suite =
        Suite::new(&[("cases/a.gtest", vectors), ("cases/b.gtest", scalars), ("cases/c.gtest", relative)]);
    suite.run("").ends(0, "3 passed, 0 failed, 0 skipped");
    let run = suite.run(OWN_RUNNER);
    assert_eq!(run.statuses(), ["skip"; 3]);
    assert!(run.column("message").iter().all(|message| message.contains("leaves no registers")));
}

#[test]
fn a_fault_a_wrong_lane_and_an_endless_loop_keep_their_verdicts() {
    let store = "buffer out: u32[4]\ns[0:1] = address(out)\nv1 = 0x7000_0000\n\
                 shader rdna2\ns_nop 0\nglobal_store_dword v1, v0, s[0:1]\nend\nexpect v0 = lane";
    let wrong = "shader rdna2\nv_min_u32 v1, 30, v0\nend\nexpect v1 = lane";
    let endless = "shader rdna2\nagain: s_branch again\nend\nexpect v0 = lane";
    let glsl = "buffer out: u32[1]\nshader glsl\n#version 450\nlayout(local_size_x = 1) in;\n\
                layout(binding = 0) buffer Out { uint x; };\nvoid main() { x = 1u; }\nend\nexpect out = 1";
    let files = [
        ("cases/a.gtest", store),
        ("cases/b.gtest", wrong),
        ("cases/c.gtest", glsl),
        ("endless.gtest", endless),
    ];
    let suite = Suite::new(&files);
    let run = suite.run(OWN_RUNNER);
    assert_eq!(run.statuses(), ["fail", "fail", "skip"]);
    run.says("cases/a.gtest:6:1").says("outside every buffer").says("--runner 'gtest runner'");
    let run = with_one_timeout(STILL_RUNNING, |seconds| {
        suite.run(&format!("{OWN_RUNNER} --timeout {seconds} endless.gtest"))
    });
    assert_eq!(run.statuses(), ["timeout"]);
}
