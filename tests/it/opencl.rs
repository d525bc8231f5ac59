//! OpenCL kernels on PoCL: what goes wrong with them, and which device a sweep gives them.
//! `cases/opencl` has those that go right.

use crate::suite::{Run, Suite, with_one_timeout};

const POCL: &str = "--device opencl:pocl --snapshots off --jobs 1";
const VULKAN: &str = "--device llvmpipe --snapshots off --jobs 1";

/// One kernel for most tests, since the driver takes a second to compile each.
const COPY: &str = "
shader opencl
  typedef struct { uint offset; float2 unused; } Shift; typedef float real;
  kernel void copy(global const uint *from, global uint *to, Shift shift, real scale, local uint *spare) {
    int id = get_global_id(0);
    to[id + (int)shift.offset] = from[id] * (uint)scale;
  }
end
";
const PUSH: &str = "push address(from), address(to), {offset: 0, _: 0, unused: [0.0, 0.0]}, 1.0, 4";

const AMD: &str = "test \"amd\"\nshader rdna2\n  v_mov_b32 v1, 7\nend\nexpect v1 = 7\n";

/// A test of `COPY`, with one piece of its text replaced.
fn copy(name: &str, old: &str, new: &str) -> String {
    let test = format!(
        "test \"{name}\"\nthreads 8\ngroups 1\nbuffer from: u32[8] = i\nbuffer to: u32[8]\n{PUSH}\n{COPY}expect to[j] = j\n"
    );
    assert!(test.contains(old), "{old}");
    test.replace(old, new)
}

fn right(name: &str) -> String {
    copy(name, "groups 1", "groups 1")
}

fn suite(tests: &[String]) -> Suite {
    Suite::new(&[("cases/a.gtest", &tests.concat()), ("no drivers/.keep", "")])
}

fn without_driver(suite: &Suite, variables: &[(&str, &str)], arguments: &str) -> Run {
    let folder = suite.path("no drivers");
    suite.run_with(&[variables, &[("OCL_ICD_VENDORS", folder.to_str().unwrap())]].concat(), arguments)
}

/// Each test must have that status, and a message with all those texts.
#[track_caller]
fn assert_each(arguments: &str, tests: &[(&str, &str, &str, &[&str])]) {
    let texts = tests.iter().enumerate().map(|(at, (old, new, ..))| copy(&format!("test {at}"), old, new));
    let run = suite(&Vec::from_iter(texts)).run(arguments);
    assert_eq!(run.statuses(), Vec::from_iter(tests.iter().map(|test| test.2)));
    for (message, (.., parts)) in run.column("message").into_iter().zip(tests) {
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in {message}");
    }
}

#[test]
fn a_store_outside_a_buffer_fails() {
    assert_each(
        POCL,
        &[
            // What strays here was read from the other buffer's guard.
            ("groups 1", "groups 2", "fail", &["wrote byte 32 of the 32-byte buffer"]),
            ("offset: 0", "offset: -1", "fail", &["wrote byte -4 of"]),
            ("offset: 0", "offset: 16000", "fail", &["wrote byte 64000 of"]),
            ("address(to)", "address(to) + 4", "fail", &["wrote byte 32 of"]),
            ("1.0, 4", "2.0, 4", "fail", &["7 of 8 elements"]),
            ("groups 1", "groups 1", "pass", &[]),
        ],
    );
}

#[test]
fn what_is_pushed_must_fit_the_arguments() {
    let at_push = "| push address(from)";
    assert_each(
        POCL,
        &[
            (
                ", 1.0, 4",
                ", 1.0",
                "error",
                &["has 5 arguments, and `push` gives 4", "argument 5 (`spare`) is", at_push],
            ),
            (PUSH, "", "error", &["`push` gives 0", "| shader opencl"]),
            ("address(to)", "1", "error", &["argument 2 (`to`) needs an `address(buffer)`", at_push]),
            ("address(to)", "u64(64)", "error", &["argument 2 (`to`) needs 0 or an address in a buffer"]),
            (
                " _: 0,",
                "",
                "error",
                &["argument 3 (`shift`) needs 16 bytes, and `push` gives a record of 12"],
            ),
            ("1.0, 4", "1, 4", "error", &["needs one 4-byte float, and `push` gives one 4-byte integer"]),
            ("1.0, 4", "f64(1), 4", "error", &["gives one 8-byte float"]),
            ("1.0, 4", "1.0, 0", "error", &["argument 5 (`spare`) needs the number of bytes"]),
            ("1.0, 4", "1.0, address(to)", "error", &["argument 5 (`spare`) needs the number of bytes"]),
            ("1.0, 4", "1.0, 1 << 31", "skip", &["CL_DEVICE_LOCAL_MEM_SIZE"]),
            ("threads 8", "threads 1 << 20", "skip", &["CL_KERNEL_WORK_GROUP_SIZE"]),
            (
                "expect to",
                "dispatch\nshader rdna2\ns_nop 0\nend\nexpect to",
                "error",
                &["no device runs both"],
            ),
            ("groups 1", "wave 8", "skip", &["chooses its own subgroups"]),
            ("groups 1", "subgroups full", "error", &["`shader opencl` has no `bind`"]),
            ("local uint *spare", "read_only image2d_t spare", "skip", &["argument 5 (`spare`) is an image"]),
        ],
    );
}

#[test]
fn what_the_driver_refuses_is_an_error_at_its_place() {
    let hidden = "#define N 4\nkernel __attribute__((reqd_work_group_size(N, 1, 1))) void";
    assert_each(
        POCL,
        &[
            ("from[id]", "form[id]", "error", &["undeclared identifier 'form'", "cases/a.gtest:12:34"]),
            ("  typedef", "#include \"gone.h\"\ntypedef", "error", &["cannot find the included file gone.h"]),
            (
                "shader opencl",
                "shader opencl entry \"cpy\"",
                "error",
                &["no kernel `cpy`", "did you mean `copy`"],
            ),
            (
                "shader opencl",
                "shader opencl flags \"-no-such-flag\"",
                "error",
                &["CL_INVALID_BUILD_OPTIONS"],
            ),
            ("shader opencl", "shader opencl version \"1.2\"", "error", &["only `entry` and `flags`"]),
            ("  typedef", "kernel void other() {}\ntypedef", "error", &["several kernels"]),
            ("kernel void", hidden, "error", &["requires groups of 4, 1, 1", "state `threads 4, 1, 1`"]),
        ],
    );
}

#[test]
fn a_crash_or_a_hang_costs_one_case() {
    let wild = copy("wild", "address(to)", "u64(0)");
    assert_eq!(suite(&[wild, right("next")]).run(POCL).statuses(), ["crash", "pass"]);

    let endless = copy(
        "endless",
        "    to[id",
        "while (*(volatile global uint *)from == 0) *(volatile global uint *)to = 1;\nto[id",
    );
    let suite = suite(&[endless, AMD.to_owned()]);
    let run =
        with_one_timeout("had not ended", |seconds| suite.run(&format!("{VULKAN} --timeout {seconds}")));
    assert_eq!(run.statuses(), ["timeout", "pass"]);
}

#[test]
fn a_programs_variables_last_for_one_case() {
    let counting = "for case in 0..2\nthreads 1\nbuffer out: u32[1]\npush address(out)\n\
                    shader opencl flags \"-cl-std=CL2.0\"\nglobal uint runs = 0;\n\
                    kernel void count(global uint *out) { *out = ++runs; }\nend\n\
                    dispatch\ndispatch\nexpect out = 2\n";
    assert_eq!(suite(&[counting.to_owned()]).run(POCL).statuses(), ["pass", "pass"]);
}

#[test]
fn a_sweep_on_vulkan_takes_kernels_to_the_opencl_device() {
    let suite = suite(&[
        AMD.to_owned(),
        copy("own driver", "groups 1", "skip \"elsewhere\" if driver != \"pocl\""),
        copy("not here", "groups 1", "skip \"not on PoCL\" if driver == \"pocl\""),
        copy("known", "1.0, 4", "2.0, 4"),
        copy("listed", "groups 1", "for k in 0..wave / 8"),
    ]);
    suite.write(
        "gtest.yaml",
        "known_failures:\n  pocl:\n    - {case: 'cases/a.gtest::known', reason: doubles}\n",
    );
    let run = suite.run(VULKAN);
    assert_eq!(run.statuses()[..5], ["pass", "pass", "skip", "xfail", "error"]);
    run.says("not on PoCL").says("listed for Vulkan").says("OpenCL kernels ran on").says("not audited");
    let (amd, kernel) = (&run.report["cases"][0], &run.report["cases"][1]);
    assert!(amd["ran_on"].is_null() && amd["device"] == kernel["device"]);
    suite.gtest("devices").says(kernel["ran_on"].as_str().unwrap()).says("driver pocl");
}

#[test]
fn a_named_device_skips_what_it_cannot_run() {
    let suite = suite(&[AMD.to_owned(), right("kernel")]);
    assert_eq!(suite.run(POCL).statuses(), ["skip", "pass"]);
    assert_eq!(suite.run("--snapshots off").says("does not compile OpenCL C").statuses(), ["pass", "skip"]);
    suite.run("--device opencl:nothing").refuses("no OpenCL device matches `nothing`");
    suite.run("--device opencl --validate").refuses("needs a Vulkan device");
}

#[test]
fn with_no_driver_opencl_c_is_skipped_but_not_under_ci() {
    let suite = suite(&[AMD.to_owned(), right("kernel")]);
    assert_eq!(without_driver(&suite, &[], VULKAN).says("pocl-opencl-icd").statuses(), ["pass", "skip"]);
    assert_eq!(without_driver(&suite, &[("CI", "true")], VULKAN).statuses(), ["pass", "error"]);
    without_driver(&suite, &[], POCL).refuses("pocl-opencl-icd");
}

#[test]
fn snapshots_hold_a_kernel() {
    let snapshot = |scale: &str| copy("kernel", "1.0, 4", scale).replace("expect to[j] = j", "snapshot to");
    let suite = suite(&[snapshot("1.0, 4")]);
    suite.run("--device opencl:pocl --snapshots accept").ends(0, "1 passed, 0 failed, 0 skipped");
    suite.run("--device llvmpipe --snapshots check").ends(0, "1 passed, 0 failed, 0 skipped");
    suite.write("cases/a.gtest", &snapshot("2.0, 4"));
    suite.run("--device llvmpipe --snapshots check").ends(1, "0 passed, 1 failed, 0 skipped");
}

#[test]
fn a_suites_own_compiler_named_opencl_takes_the_drivers_place() {
    let glsl = "buffer x: u32[1] = 1\nshader opencl\n#version 450\nlayout(local_size_x = 1) in;\n\
                layout(binding = 0) buffer X { uint x; };\nvoid main() { x += 1; }\nend\nexpect x[0] = 2\n";
    let suite = suite(&[glsl.to_owned()]);
    let command = "glslangValidator -V -S comp {input} -o {output}";
    suite.write("gtest.yaml", &format!("shaders:\n  compilers:\n    opencl:\n      command: {command}\n"));
    let run = suite.run(VULKAN);
    assert!(run.statuses() == ["pass"] && run.report["cases"][0]["ran_on"].is_null());
}
