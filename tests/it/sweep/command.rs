//! Which cases a command takes, what it prints, and its exit status.

use super::*;

const NO_DRIVER: [(&str, &str); 2] = [("VK_ICD_FILENAMES", "no_such_driver.json"), ("GTEST_DEVICE", "")];
const GLSL: &str = "buffer out: u32[1]
shader glsl
  #version 450
  layout(local_size_x = 1) in;
  layout(binding = 0) buffer Out { uint result; };
  void main() { result = 7; }
end
expect out = 7
";

#[test]
fn every_status_is_counted_and_one_bad_file_stops_nothing() {
    let suite = Suite::new(&[
        ("cases/1.gtest", "this is not a case"),
        ("cases/2.gtest", &(passing("good", 1) + &failing("bad"))),
        ("cases/3.gtest", &format!("xfail \"known\"\n{}{}", failing("still"), passing("mended", 1))),
        ("cases/4.gtest", &format!("skip \"not here\"\n{}", passing("t", 1))),
        ("cases/notes.txt", "no case"),
        ("cases/.#1.gtest", "an editor's lock"),
    ]);
    let run = suite.run("");
    run.ends(1, "2 passed, 3 failed, 1 skipped").says("cases/1.gtest:1:").says("not here");
    assert_eq!(run.statuses(), ["error", "pass", "fail", "xfail", "xpass", "skip"]);
    assert_eq!(run.column("id")[..2], ["cases/1.gtest", "cases/2.gtest::good"]);
    assert_eq!(run.column("file")[1], "cases/2.gtest");
}

#[test]
fn running_nothing_is_status_2() {
    let suite =
        Suite::new(&[("cases/a.gtest", &format!("skip \"no\"\n{}", passing("t", 1))), ("empty/.keep", "")]);
    suite.run("").ends(2, "0 passed, 0 failed, 1 skipped");
    suite.run("--filter nothing").ends(2, "0 passed, 0 failed, 0 skipped");
    suite.run("empty").ends(2, "0 passed, 0 failed, 0 skipped");
}

#[test]
fn a_wrong_call_is_status_2_and_names_its_cause() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1)), ("notes.txt", "")]);
    for (arguments, cause) in [
        ("missing.gtest", "missing.gtest"),
        ("notes.txt", "not a .gtest file"),
        ("--jobs 0", "--jobs"),
        ("--timeout 0", "a timeout is"),
        ("--shard 3/2", "K from 1 to N"),
        ("--shard 0/2", "K from 1 to N"),
        ("--report out.txt", ".json"),
        ("--report notes.txt/out.json", "cannot write notes.txt/out.json"),
        ("--device nonesuch", "nonesuch"),
        ("--validate", "needs a Vulkan device"),
    ] {
        suite.run(arguments).refuses(cause);
    }
    Suite::new(&[]).run("").refuses("gtest init");
    suite.write("gtest.yaml", "time_out: 5\n");
    suite.run("").refuses("`time_out`");
}

#[test]
fn without_vulkan_cases_run_on_the_cpu() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1)), ("cases/b.gtest", GLSL)]);
    let run = suite.run_with(&NO_DRIVER, "");
    assert_eq!(run.says("CPU reference").says("mesa-vulkan-drivers").statuses(), ["pass", "pass"]);
    suite.run_with(&NO_DRIVER, "--device llvmpipe").refuses("mesa-vulkan-drivers");
    suite.finish(suite.command("devices").envs(NO_DRIVER).output().unwrap()).refuses("mesa-vulkan-drivers");
}

#[test]
fn under_ci_the_cpu_runs_only_if_it_is_named() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1))]);
    for ci in [("CI", "1"), ("TF_BUILD", "True")] {
        let variables = [NO_DRIVER[0], NO_DRIVER[1], ci];
        suite.run_with(&variables, "--snapshots off").refuses("--device cpu");
        assert_eq!(suite.run_with(&variables, "--device cpu").says("CI is set").statuses(), ["fail"]);
    }
    assert_eq!(
        suite.run_with(&[NO_DRIVER[0], NO_DRIVER[1], ("CI", "false"), ("TF_BUILD", "1")], "").code,
        Some(0)
    );
}

#[test]
fn the_default_device_is_vulkans_and_is_named() {
    let suite = Suite::new(&[("cases/a.gtest", GLSL)]);
    let run = suite.run_with(&[("GTEST_DEVICE", "")], "");
    let device = run.column("device")[0];
    run.ends(0, "1 passed, 0 failed, 0 skipped").says(&format!("device: {device}"));
    suite.gtest("devices").says(&format!("{device} (default)"));
}

#[test]
fn check_compiles_without_a_device_and_runs_nothing() {
    let suite = Suite::new(&[("cases/a.gtest", &failing("t")), ("cases/b.gtest", GLSL)]);
    let check = || suite.finish(suite.command("check").envs(NO_DRIVER).output().unwrap());
    check().ends(0, "2 passed, 0 failed, 0 skipped");
    suite.write("cases/b.gtest", &GLSL.replace("result = 7", "result = seven"));
    check().ends(1, "1 passed, 1 failed, 0 skipped").says("cases/b.gtest:6:");
    assert!(!suite.has("snapshots"));
}

#[test]
fn cases_are_chosen_by_filter_or_by_name() {
    let suite = Suite::new(&[
        ("cases/a.gtest", &(matrix("add", 2) + &passing("add more", 1))),
        ("cases/b.gtest", &passing("t", 1)),
    ]);
    let ids = |arguments| suite.gtest(&format!("run --list {arguments}")).stdout.replace("cases/", "");
    assert_eq!(ids(""), "a.gtest::add[k=0]\na.gtest::add[k=1]\na.gtest::add more\nb.gtest::t\n");
    assert_eq!(ids("--filter k=1 --filter b.gtest"), "a.gtest::add[k=1]\nb.gtest::t\n");
    assert_eq!(ids("cases/a.gtest::add"), "a.gtest::add[k=0]\na.gtest::add[k=1]\n");
    assert_eq!(
        ids("cases/b.gtest cases/a.gtest::add[k=1] ./cases/b.gtest"),
        "a.gtest::add[k=1]\nb.gtest::t\n"
    );
    suite
        .run("'cases/a.gtest::add mor'")
        .ends(1, "0 passed, 1 failed, 0 skipped")
        .says("did you mean `add more`?");
}

#[test]
fn the_rerun_line_runs_just_its_case_in_a_shell() {
    let name = "it's $(touch owned) *";
    let suite = Suite::new(&[("cases/a b.gtest", &(failing(name) + &failing(&format!("{name} too"))))]);
    let run = suite.run("--seed 3");
    let line = run.stdout.lines().find_map(|line| line.strip_prefix("rerun: gtest ")).unwrap();
    assert!(line.ends_with("--device cpu --seed 3"), "{line}");
    assert_eq!(run.column("rerun")[0], format!("gtest {line}"));
    let mut shell = suite.program("sh");
    shell.args(["-c", &format!("\"$0\" {line} --report report.json"), env!("CARGO_BIN_EXE_gtest")]);
    assert_eq!(suite.finish(shell.output().unwrap()).column("id"), [format!("cases/a b.gtest::{name}")]);
    assert!(!suite.has("owned"));
}

#[test]
fn fail_fast_stops_at_the_first_failure() {
    let suite = Suite::new(&[
        ("cases/a.gtest", &(passing("a", 1) + &failing("b") + &failing("c"))),
        ("cases/b.gtest", &failing("d")),
    ]);
    let run = suite.run("--fail-fast --jobs 1");
    run.ends(1, "1 passed, 1 failed, 0 skipped");
    assert_eq!(run.report["complete"], false);
}

#[test]
fn last_failed_takes_what_has_not_passed_since() {
    let suite = Suite::new(&[
        ("cases/a.gtest", &(passing("a", 1) + &failing("b") + &failing("c"))),
        ("cases/b.gtest", "?"),
    ]);
    suite.run("");
    suite.run("--filter ::a");
    suite.write("cases/a.gtest", &(passing("a", 1) + &passing("b", 1) + &failing("c")));
    suite.write("cases/b.gtest", &passing("mended", 1));
    assert_eq!(
        suite.run("--last-failed").column("id"),
        ["cases/a.gtest::b", "cases/a.gtest::c", "cases/b.gtest::mended"]
    );
    assert_eq!(suite.run("--last-failed").column("id"), ["cases/a.gtest::c"]);
}

#[test]
fn repeat_names_a_case_whose_runs_disagree() {
    let suite = Suite::new(&[("cases/a.gtest", &(passing("steady", 1) + &endless("unsteady")))]);
    let mut running =
        Running::start(&mut suite.run_command("--repeat 2 --jobs 1 --verbose --timeout 1000000"));
    running.wait_for("pass cases/a.gtest::steady");
    suite.write("cases/a.gtest", &(passing("steady", 1) + &passing("unsteady", 1)));
    running.workers().into_iter().for_each(|worker| kill_process(worker, Signal::KILL).unwrap());
    let run = running.finish(&suite);
    run.ends(1, "1 passed, 1 failed, 0 skipped")
        .says("2 runs gave 1 crash, 1 pass")
        .says("flaky:\n  cases/a.gtest::unsteady");
    assert_eq!(run.report["cases"][1]["flaky"], true);
}

#[test]
fn known_failures_hold_for_one_driver_and_an_unexpected_pass_fails() {
    let broken = test("broken", 1, "expect v1 = unknown");
    let suite = Suite::new(&[
        ("cases/a.gtest", &(failing("wrong") + &passing("mended", 1) + &broken)),
        ("gtest.yaml", "known_failures:\n  llvmpipe:\n    - case: cases/a.gtest\n      reason: bug 12\n"),
    ]);
    assert_eq!(suite.run("--device llvmpipe").says("bug 12").statuses(), ["xfail", "xpass", "error"]);
    assert_eq!(suite.run("--device cpu").statuses(), ["fail", "pass", "error"]);
}

#[test]
fn the_suites_settings_reach_its_cases() {
    let settings = "max_buffer_gib: 0\nknown_failures:\n  cpu:\n    - {case: cases/a.gtest, reason: spins, status: timeout}\n";
    let with_buffer = format!("buffer data: u32[4] = 0\n{}", passing("t", 1));
    let suite = Suite::new(&[("cases/a.gtest", &endless("t")), ("cases/b.gtest", &with_buffer)]);
    let run = with_one_timeout("spins", |seconds| {
        suite.write("gtest.yaml", &format!("timeout: {seconds}\n{settings}"));
        suite.run("")
    });
    assert_eq!(run.statuses(), ["xfail", "error"]);
}

#[test]
fn device_all_gives_a_table_of_cases_by_device() {
    let is_lavapipe = |path: &std::path::PathBuf| path.to_string_lossy().contains("lvp_icd");
    let lavapipe = std::fs::read_dir("/usr/share/vulkan/icd.d")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(is_lavapipe);
    let drivers = format!("{}:{SWIFTSHADER}", lavapipe.unwrap().display());
    let picky = test("picky", 1, "expect v1 = driver == \"swiftshader\" ? 2 : 1");
    let suite = Suite::new(&[("cases/a.gtest", &(passing("same", 1) + &picky))]);
    let run = suite.run_with(&[("VK_ICD_FILENAMES", &drivers)], "--device all");
    run.ends(1, "3 passed, 1 failed, 0 skipped").says("pass     pass     cases/a.gtest::same");
    let row = if run.column("device")[0].contains("llvmpipe") { "pass     fail " } else { "fail     pass " };
    run.says(&format!("{row}    cases/a.gtest::picky"));
}

#[test]
fn a_message_from_the_validation_layer_fails_the_case() {
    let suite = Suite::new(&[("cases/a.gtest", GLSL), ("cases/b.gtest", &matrix("m", 2))]);
    suite.run("--device llvmpipe --validate").ends(0, "3 passed, 0 failed, 0 skipped");
    // Told to be fussy, the layer objects to small allocations.
    let fussy = [("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_BEST_PRACTICES_EXT")];
    let run = suite.run_with(&fussy, "--device llvmpipe --validate cases/a.gtest");
    assert_eq!(run.says("the validation layer reports").statuses(), ["fail"]);
}

#[test]
fn the_slowest_cases_are_listed() {
    let suite = Suite::new(&[("cases/a.gtest", &(passing("quick", 1) + &endless("slow")))]);
    let run =
        with_one_timeout(STILL_RUNNING, |seconds| suite.run(&format!("--timeout {seconds} --slowest 1")));
    let listed = run.stdout.split_once("slowest:\n").unwrap().1.lines().next().unwrap();
    assert!(listed.ends_with(" s  cases/a.gtest::slow"), "{listed}");
}

#[test]
fn a_dump_leaves_nothing_of_an_earlier_run_and_keeps_suites_apart() {
    let suite = Suite::new(&[("x/a.gtest", &passing("t", 1)), ("y/a.gtest", &passing("t", 2))]);
    suite.run("x y --dump out");
    assert!(suite.has("out/x/a/t/v1.npy") && suite.has("out/y/a/t/v1.npy"));
    suite.write("x/a.gtest", &test("t", 1, "require rayQuery\nexpect v1 = 1"));
    suite.write("out/x/a/t/mine.npy", "");
    suite.run("x --dump out");
    assert!(!suite.has("out/x/a/t/v1.npy") && suite.has("out/x/a/t/mine.npy"));
}

#[test]
fn listing_starts_no_compiler_and_says_where_cases_depend_on_the_device() {
    let plain = format!("{GLSL}for k in 0..2\n");
    let suite = Suite::new(&[
        ("cases/a.gtest", &plain),
        ("cases/b.gtest", &format!("for k in 0..wave / 16\n{GLSL}")),
    ]);
    let list = suite.gtest("run --list");
    list.says("cases/b.gtest depend on the device");
    assert!(!list.stderr.contains("a.gtest") && !list.stdout.contains("note") && !suite.has(".cache"));
    suite.gtest("check cases/b.gtest").says("cases/b.gtest depend on the device");
}

#[test]
fn a_failure_is_explained_when_a_check_reads_a_register_that_no_instruction_touches() {
    let suite = Suite::new(&[("cases/a.gtest", &format!("v3 = 5\n{}expect v3 = 5\n", failing("t")))]);
    assert_eq!(suite.run("").says("`v_mov_b32` last wrote").statuses(), ["fail"]);
}
