//! `gtest init`, `review`, `run --watch` and `completions`.

use std::io::Write;

use super::*;

fn review(suite: &Suite, answers: &str) -> Run {
    let mut child = suite.command("review").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(answers.as_bytes()).unwrap();
    suite.finish(child.wait_with_output().unwrap())
}

#[test]
fn init_makes_a_suite_that_passes_and_replaces_nothing() {
    let suite = Suite::new(&[("new/.gitignore", "mine\n")]);
    assert_eq!(suite.gtest("init new").code, Some(0));
    assert_eq!(suite.read("new/.gitignore"), "mine\n");
    suite.gtest("run new/cases").ends(0, "1 passed, 0 failed, 0 skipped");
    suite.gtest("review --accept new/cases").ends(0, "1 accepted, 0 rejected, 0 left");
    suite.run_with(&[("CI", "1")], "new").ends(0, "1 passed, 0 failed, 0 skipped");
}

#[test]
fn init_inside_a_package_makes_no_second_manifest() {
    let suite = Suite::new(&[("Cargo.toml", "[package]\nname = \"mine\"\n")]);
    suite.gtest("init gpu");
    assert!(suite.has("gpu/cases/first.gtest") && !suite.has("gpu/Cargo.toml"));
}

#[test]
fn review_shows_each_change_and_does_only_what_it_is_told() {
    let suite = Suite::new(&[]);
    let write_all = |value| {
        ["a", "b", "c", "d"].map(|file| suite.write(&format!("cases/{file}.gtest"), &passing("t", value)))
    };
    write_all(1);
    suite.run("--snapshots accept");
    write_all(57);
    suite.run("");
    review(&suite, "a\nwhat\nr\ns\n").ends(0, "1 accepted, 1 rejected, 2 left").says("57");
    let pending = ["a", "b", "c", "d"].map(|file| suite.has(&format!("snapshots/{file}.snap.new")));
    assert_eq!(pending, [false, false, true, true]);
    assert_eq!(suite.run("").statuses(), ["pass", "fail", "fail", "fail"]);
    review(&suite, "s\nA\n").ends(0, "2 accepted, 0 rejected, 1 left");
    suite.gtest("review --reject").ends(0, "0 accepted, 1 rejected, 0 left");
    suite.gtest("review").ends(0, "no snapshots to review");
}

#[test]
fn review_accepts_neither_a_damaged_snapshot_nor_one_that_it_did_not_show() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1))]);
    suite.run("");
    let mut running = Running::start(suite.command("review").stdin(Stdio::piped()));
    running.wait_for("+t:");
    suite.write("cases/a.gtest", &passing("t", 2));
    suite.run("");
    running.child.stdin.take().unwrap().write_all(b"a\n").unwrap();
    running.finish(&suite).refuses("changed during the review");

    suite.write("snapshots/a.snap.new", "<<<<<<< HEAD");
    suite.gtest("review --accept").refuses("a.snap.new");
    assert!(!suite.has("snapshots/a.snap"));
}

#[test]
fn watch_runs_again_what_a_saved_file_affects() {
    let user = format!("use \"../shared/values.gtinc\"\n{}", test("t", 1, "expect v1 = wanted"));
    let suite = Suite::new(&[
        ("cases/a.gtest", &user),
        ("cases/b.gtest", &passing("t", 1)),
        ("shared/values.gtinc", "let wanted = 1\n"),
    ]);
    let mut running = Running::start(&mut suite.run_command("--watch"));
    running.wait_for("2 passed, 0 failed, 0 skipped");
    running.wait_for("watching");
    for (path, text, file, counts) in [
        ("shared/values.gtinc", "let wanted = 2\n", "cases/a.gtest", "0 passed, 1 failed"),
        ("shared/values.gtinc", "let wanted = \n", "cases/a.gtest", "0 passed, 1 failed"),
        ("shared/values.gtinc", "let wanted = 1\n", "cases/a.gtest", "1 passed, 0 failed"),
        ("cases/c.gtest", &matrix("m", 3), "cases/c.gtest", "3 passed, 0 failed"),
        ("gtest.yaml", "timeout: 50\n", "cases/b.gtest", "5 passed, 0 failed"),
    ] {
        // As an editor saves.
        suite.write("draft", text);
        std::fs::rename(suite.path("draft"), suite.path(path)).unwrap();
        let output = running.wait_for("watching");
        assert!(output.contains(file) && output.contains(counts), "after saving {path}:\n{output}");
    }
    running.signal(Signal::INT);
    assert_eq!(running.finish(&suite).code, Some(130));
}

#[test]
fn watch_sees_the_save_that_mends_a_file_which_never_loaded() {
    let user = format!("use \"../shared/values.gtinc\"\n{}", test("t", 1, "expect v1 = wanted"));
    let suite = Suite::new(&[("cases/a.gtest", &user), ("shared/values.gtinc", "let wanted = ?\n")]);
    let mut running = Running::start(&mut suite.run_command("--watch"));
    assert!(running.wait_for("watching").contains("0 passed, 1 failed"));
    suite.write("shared/values.gtinc", "let wanted = 1\n");
    running.wait_for("1 passed, 0 failed");
    running.wait_for("watching");
    std::fs::remove_dir_all(suite.path("shared")).unwrap();
    assert!(running.wait_for("watching").contains("cannot read"));
    suite.write("shared/values.gtinc", "let wanted = 1\n");
    running.wait_for("1 passed, 0 failed");
}

#[test]
fn watch_sees_a_header_that_a_shaders_header_includes() {
    let case = "buffer b: u32[1]\nshader glsl\n#version 450\n#include \"a.h\"\n\
                layout(binding = 0) buffer B { uint b; };\nvoid main() { b = N; }\nend\nexpect b[0] = 3\n";
    let suite = Suite::new(&[
        ("cases/a.gtest", case),
        ("cases/a.h", "#include \"b.h\"\n"),
        ("cases/b.h", "#define N 3\n"),
    ]);
    let mut running = Running::start(&mut suite.run_command("--watch --device llvmpipe"));
    assert!(running.wait_for("watching").contains("1 passed, 0 failed"));
    suite.write("cases/b.h", "#define N 4\n");
    running.wait_for("0 passed, 1 failed");
}

#[test]
fn watch_knows_what_a_file_uses_that_was_opened_ahead_of_its_turn() {
    let user = format!("use \"values.gtinc\"\n{}", test("t", 1, "expect v1 = wanted"));
    let suite = Suite::new(&[("cases/z.gtest", &user), ("cases/values.gtinc", "let wanted = 1\n")]);
    (0..40).for_each(|n| suite.write(&format!("cases/{n}.gtest"), &passing("t", 1)));
    let mut running =
        Running::start(&mut suite.run_command("--watch --device llvmpipe --jobs 4 --worker-spacing 1000000"));
    assert!(running.wait_for("watching").contains("41 passed, 0 failed"));
    suite.write("cases/values.gtinc", "let wanted = 2\n");
    running.wait_for("0 passed, 1 failed");
}

#[test]
fn bash_completes_an_option() {
    let suite = Suite::new(&[]);
    suite.write("gtest.bash", &suite.gtest("completions bash").stdout);
    let script = "source gtest.bash; COMP_WORDS=(gtest run --snap); COMP_CWORD=2; _gtest gtest --snap run; echo ${COMPREPLY[*]}";
    suite.finish(suite.program("bash").args(["-c", script]).output().unwrap()).ends(0, "--snapshots");
}

#[test]
fn every_commands_help_has_examples() {
    let suite = Suite::new(&[]);
    let help = suite.gtest("--help").stdout;
    let commands =
        help.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|command| *command != "help") {
        let help = suite.gtest(&format!("{command} --help")).stdout;
        let examples = help.split_once("Examples:\n").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("gtest {command}")), "{command} has no example");
    }
}
