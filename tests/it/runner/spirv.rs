//! Runners that answer with SPIR-V.

use serde_json::{Value, json};

use crate::suite::{Run, Suite};

/// The runner misbehaves in the second case.
const CASES: &str = "for mark in [1, 0xbad]\nbuffer data: u32[2] = [5, 6]\ns0 = mark\ns[4:7] = descriptor(data)\nv1 = lane\nv2 = 4\n\
                     shader rdna2\nv_add_nc_u32 v1, 3, v1\nv_mov_b32 v3, 9\nbuffer_store_dword v3, v2, s[4:7], 0 offen\nend\n\
                     expect v1 = lane + 3\nexpect data = [5, 9]";

const SHADER: &str = "#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#ifdef subgroups
#extension GL_KHR_shader_subgroup_basic : require
#endif
layout(local_size_x = 1) in;
layout(constant_id = 0) const uint scale = 0;
layout(binding = 0) buffer Guest { uint words[]; } guest[3];
layout(set = 1, binding = 0) buffer Changes { uint changes[][3]; };
#ifdef addresses
layout(buffer_reference) buffer Words { uint words[]; };
struct Page { uint64_t guest; Words device; };
layout(buffer_reference) buffer Pages { Page pages[]; };
layout(push_constant) uniform Push { Pages table; uint wave; };
#else
layout(push_constant) uniform Push { uvec2 table; uint wave; };
#endif
void main() {
  uint change[3] = changes[gl_WorkGroupID.x], added = wave == 0 ? 0 : change[2] * scale;
#ifdef subgroups
  if (gl_SubgroupSize != wave) return;
#endif
#ifdef addresses
  // The wrapper's records are the first block.
  if (table.pages[0].guest == 0xc00000000ul) table.pages[change[0]].device.words[change[1]] += added;
#else
  if (change[0] == 0) guest[0].words[change[1]] += added;
  if (change[0] == 1) guest[1].words[change[1]] += added;
  if (change[0] == 2) guest[2].words[change[1]] += added;
#endif
}
";

fn suite() -> Suite {
    let suite = Suite::new(&[
        ("cases/a.gtest", CASES),
        ("runner.py", include_str!("../../data/spirv_runner.py")),
        ("adapter.py", include_str!("../../../examples/adapter.py")),
        ("shader.comp", SHADER),
    ]);
    for form in ["plain", "addresses", "subgroups"] {
        let arguments = format!("--quiet --target-env vulkan1.2 -D{form} shader.comp -o {form}.spv");
        assert!(suite.program("glslangValidator").args(arguments.split(' ')).status().unwrap().success());
    }
    suite
}

fn run(suite: &Suite, how: &str, arguments: &str) -> Run {
    suite.run(&format!("--runner 'python3 runner.py {how}' --jobs 1 --snapshots off {arguments}"))
}

#[test]
fn a_module_runs_on_the_reference_or_on_the_device() {
    let suite = suite();
    for (arguments, driver) in [("", "cpu"), ("--device llvmpipe --validate", "llvmpipe")] {
        for how in ["right", "addresses"] {
            let run = run(&suite, how, arguments);
            assert_eq!(run.statuses(), ["pass", "pass"], "{how} on {driver}");
            let greeting: Value = serde_json::from_str(&suite.read("greeting.json")).unwrap();
            let device = &greeting["device"];
            assert_eq!((&greeting["protocol"], &device["driver"]), (&json!(1), &json!(driver)));
            assert_eq!(run.report["devices"][0], format!("copier on {}", device["name"].as_str().unwrap()));
            assert!(device["features"].as_array().unwrap().contains(&json!("bufferDeviceAddress")));
            assert!(device["subgroup_sizes"].as_array().unwrap().contains(&json!(8)));
            assert!(device["storage_alignment"].as_u64().unwrap().is_power_of_two());
        }
    }
}

#[test]
fn subgroups_hold_a_wave_or_the_handshake_says_why_not() {
    let suite = suite();
    suite.write("cases/a.gtest", &format!("for size in [32, 64]\nwave size\n{CASES}"));
    assert_eq!(run(&suite, "subgroups", "").statuses(), ["pass"; 4]);
    let narrow = run(&suite, "subgroups", "--device llvmpipe");
    narrow.refuses("subgroups are narrower than a wave");
    assert!(!narrow.stderr.contains("its adapter"));
    run(&suite, "right", "--device llvmpipe").says("subgroups are narrower than a wave");
}

#[test]
fn a_wrong_reply_costs_one_case() {
    let suite = suite();
    for (how, status, message) in [
        ("stray", "fail", "wrote byte 8 of the 8-byte buffer"),
        ("code", "fail", "wrote byte 0 of"),
        ("idle", "error", "lane 0 did not reach"),
        ("invalid", "error", "invalid SPIR-V"),
        ("entry", "error", "no compute entry point `other`"),
        ("unbound", "error", "binding 0 of set 1"),
        ("twice", "error", "fills binding 0 of set 0 twice"),
        ("short", "error", "`push` has 0 bytes"),
        ("huge", "error", "2^26"),
        ("shapeless", "error", "malformed `spirv`"),
        ("odd", "skip", "needs subgroups of 3"),
        ("misplaced", "error", "a relocation at 8"),
        ("nowhere", "error", "in no block of the request"),
        ("unaligned", "error", "greeting's alignment"),
        ("mixed", "error", "exactly one of `address`"),
        ("greedy", "error", "exceeds the limit"),
    ] {
        let run = run(&suite, how, "");
        assert_eq!(run.statuses(), ["pass", status], "{how}");
        assert!(run.column("message")[1].contains(message), "{how}");
    }
    run(&suite, "undeclared", "").refuses("answers_with_spirv");
    run(&suite, "right", "--device nothing").refuses("nothing");
}

/// It may have read GTEST_DEVICE, and used the name `spirv`, for ends of its own.
#[test]
fn a_runner_that_returns_memory_needs_no_device() {
    let suite = suite();
    let adapter = suite
        .read("adapter.py")
        .replace("{\"id\": request[\"id\"]}", "{\"id\": request[\"id\"], \"spirv\": 7}");
    assert_ne!(adapter, suite.read("adapter.py"));
    suite.write("adapter.py", &adapter);
    let run =
        suite.run_with(&[("GTEST_DEVICE", "my console")], "--runner 'python3 adapter.py' --snapshots off");
    assert_eq!(run.statuses(), ["pass", "pass"]);
    assert_eq!(run.report["devices"], json!(["the Python adapter"]));
}
