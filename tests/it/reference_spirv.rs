//! Shaders on the CPU reference: their values, their audit, their loops and their traces.

use crate::suite::{Run, Suite, with_one_timeout};

fn run_in_place(paths: &[String]) -> Run {
    let whole = |path: &String| format!("{}/tests/{path}", env!("CARGO_MANIFEST_DIR"));
    let paths: Vec<String> = paths.iter().map(whole).collect();
    let paths = shlex::try_join(paths.iter().map(String::as_str)).unwrap();
    Suite::new(&[]).run(&format!("{paths} --snapshots off"))
}

/// A suite of one case, whose `main` has this body.
fn glsl(before: &str, width: u32, body: &str, after: &str) -> Suite {
    let text = format!(
        "{before}
shader glsl
  #version 450
  #extension GL_KHR_shader_subgroup_arithmetic : require
  layout(local_size_x = {width}) in;
  layout(binding = 0) coherent buffer B {{ uint b[]; }};
  shared uint t[{width}];
  void main() {{
    uint k = gl_GlobalInvocationID.x;
    {body}
  }}
end
{after}
"
    );
    Suite::new(&[("cases/a.gtest", &text)])
}

#[test]
fn every_family_of_instructions_gives_what_its_formula_does() {
    let run = run_in_place(&["reference".into()]);
    assert!(run.statuses().len() >= 690 && run.statuses().iter().all(|status| *status == "pass"));
}

#[test]
fn each_hazard_is_found_and_its_correct_twin_is_not() {
    for kind in ["barrier", "out_of_range", "race", "uninitialized"] {
        let run =
            run_in_place(&["fail", "pass"].map(|status| format!("shader_hazards/{status}-{kind}.gtest")));
        for case in run.report["cases"].as_array().unwrap() {
            match case["file"].as_str().unwrap().contains("fail-") {
                true => assert_eq!(case["hazard"]["kind"], kind, "{}", case["name"]),
                false => assert_eq!(case["status"], "pass", "{}", case["name"]),
            }
        }
    }
}

#[test]
fn a_message_shows_the_source_lines_in_every_language_and_on_a_driver() {
    let race = format!("{}/tests/shader_hazards/fail-race.gtest", env!("CARGO_MANIFEST_DIR"));
    for (case, lines) in [
        ("barrier() alone does not order buffer memory", ["t[k] = k + 1;", "y[k] = t[31 - k];"]),
        (
            "HLSL: a memory barrier without the group sync",
            ["t[k] = x[k];", "if (k > 0) x[k] = t[k] - t[k - 1];"],
        ),
        (
            "WGSL: a tile is refilled with no barrier after its reads",
            ["s += tile[min(k + 1u, 15u)];", "tile[k] = x[r * 16u + k];"],
        ),
    ] {
        let name = shlex::try_quote(&format!("{race}::{case}")).unwrap().into_owned();
        let run = Suite::new(&[]).run(&format!("{name} --snapshots off --device llvmpipe"));
        let shown = run.report["cases"][0]["hazard"]["lines"].as_array().unwrap();
        assert_eq!(shown.iter().map(|line| line["text"].as_str().unwrap()).collect::<Vec<_>>(), lines);
    }
}

#[test]
fn what_the_reference_lacks_is_skipped_by_name_and_counted_elsewhere() {
    let clock = "buffer b: u32[1] = 0\nshader glsl\n#version 450\n#extension GL_ARB_shader_clock : require
        layout(binding = 0) buffer B { uint b; };\nvoid main() { b = clock2x32ARB().x & b; }\nend\nexpect b = 0\n";
    let suite = Suite::new(&[("cases/a.gtest", clock)]);
    suite.run("").says("the reference lacks VK_KHR_shader_clock");
    suite.run("--device llvmpipe").ends(0, "1 passed, 0 failed, 0 skipped").says("not audited: 1 case");
}

#[test]
fn invocations_that_wait_for_each_other_all_get_their_turn() {
    let wait = "if (k == WAITER) { while (atomicAdd(b[0], 0) == 0) {} b[1] = 1; } if (k == SETTER) atomicAdd(b[0], 1);";
    // In another group, in another subgroup, and in the same one.
    for (waiter, setter) in [("0", "191"), ("0", "63"), ("1", "0")] {
        let body = wait.replace("WAITER", waiter).replace("SETTER", setter);
        let run = glsl("groups 3\nbuffer b: u32[2] = 0", 64, &body, "expect b = 1").run("--snapshots off");
        assert_eq!(run.statuses(), ["pass"], "{waiter} waits for {setter}");
    }
}

#[test]
fn a_subgroup_meets_again_after_one_of_its_invocations_has_waited() {
    let body = "if (k == 0) { while (atomicAdd(b[64], 0) == 0) {} }
        b[k] = subgroupAdd(1);
        if (k == 63) atomicAdd(b[64], 32);";
    glsl("buffer b: u32[65] = 0", 64, body, "expect b = 32").run("").ends(0, "1 passed, 0 failed, 0 skipped");
}

#[test]
fn a_long_loop_is_right_or_skipped_whatever_the_driver_does_with_it() {
    // The first is past the limit within the audit's budget, and the second beyond that.
    for (width, rounds) in [(1, 70_000), (512, 70_000)] {
        let body =
            "uint n = b[k], x = 1, j = 0; for (; j < n && x != 0; j++) x = x * x + 7 | 1; b[k] = j + 1;";
        let suite =
            glsl(&format!("buffer b: u32[{width}] = {rounds}"), width, body, "expect b[j] = b[j] + 1");
        let run = suite.run("--device llvmpipe --snapshots off");
        if run.statuses() != ["pass"] {
            run.says("0 passed, 0 failed, 1 skipped").says("65535 rounds");
        }
    }
}

#[test]
fn a_shader_that_never_ends_is_a_timeout_on_a_driver_too() {
    let suite =
        glsl("buffer b: u32[2] = 0", 1, "while (atomicAdd(b[0], 0) == 0) {} b[1] = 1;", "expect b[1] = 1");
    for device in ["cpu", "llvmpipe"] {
        with_one_timeout("had not ended", |seconds| {
            suite.run(&format!("--device {device} --timeout {seconds}"))
        });
    }
}

#[test]
fn a_trace_shows_each_store_with_its_line_and_then_the_hazard() {
    let suite =
        glsl("buffer b: u32[4] = 0", 4, "t[k] = k / 2;\n    b[k] = t[3 - k];", "expect b[j] = 1 - j / 2");
    let run = suite.gtest("trace cases/a.gtest");
    run.says("group 0, lanes 0..4").says("10: t[k] = k / 2;").says("3: t[3] = 1").says("race: ");
    assert_eq!(run.code, Some(1));
    let one_lane = suite.gtest("trace cases/a.gtest --lane 1").stdout;
    assert!(one_lane.contains("        b[1] = 1\n") && !one_lane.contains("b[2] ="));
}

#[test]
fn a_note_names_the_line_and_the_invocation_that_wrote_a_wrong_value() {
    let body = "b[k] = 1;\n    if (k == 5) b[k] = 2;";
    let run = glsl("groups 2\nbuffer b: u32[8]", 4, body, "expect b = 1").run("--device llvmpipe");
    run.says("note: invocation 1 of group 1 last wrote the first wrong value").says("if (k == 5) b[k] = 2;");
}

/// The manual's example that has this text.
fn example(text: &str) -> &'static str {
    let blocks = include_str!("../../docs/spirv-reference.md").split("```").skip(1).step_by(2);
    blocks.filter_map(|block| block.split_once('\n')).find(|(_, case)| case.contains(text)).unwrap().1
}

#[test]
fn the_manuals_example_runs_at_each_of_its_sizes() {
    Suite::new(&[("cases/a.gtest", example("wave size"))]).run("").ends(0, "3 passed, 0 failed, 0 skipped");
}

/// The manual's kernel, with one line of it replaced.
fn kernel(old: &str, new: &str) -> Suite {
    Suite::new(&[("cases/a.gtest", &example(old).replace(old, new))])
}

#[test]
fn a_kernel_runs_and_is_audited_on_the_reference_where_no_driver_takes_it() {
    let no_opencl = [("OCL_ICD_VENDORS", "/no/such/folder")];
    let run = kernel("groups 4", "groups 4").run_with(&no_opencl, "--device llvmpipe");
    assert_eq!((run.statuses(), run.column("ran_on")), (vec!["pass"], vec!["CPU reference"]));
    // No driver can be asked for a size.
    let run = kernel("groups 4", "groups 4\nwave 8").run("--device llvmpipe");
    assert_eq!((run.statuses(), run.column("ran_on")), (vec!["pass"], vec!["CPU reference"]));
    let run = kernel("groups 4", "groups 5").run("--device llvmpipe");
    assert_eq!(run.report["cases"][0]["hazard"]["kind"], "out_of_range");
    run.says("invocation 0 of group 4 reads").says("%old = OpLoad %u32 %place");
}

#[test]
fn what_is_pushed_must_fit_a_kernels_arguments() {
    for (push, message) in [
        ("push address(x)", "the kernel has 2 arguments, and `push` gives 1"),
        (
            "push address(x), u64(5)",
            "argument 2 needs one 4-byte integer, and `push` gives one 8-byte integer",
        ),
        ("push address(x), 5.0", "gives one 4-byte float"),
        ("push 0, 5", "argument 1 needs an `address(buffer)`"),
    ] {
        assert_eq!(kernel("push address(x), 5", push).run("").says(message).statuses(), ["error"]);
    }
}
