//! Baselines, and lists that name what does not exist.

use super::*;

const FILE: &str = "baselines/cpu.yaml";

fn skipped(name: &str) -> String {
    test(name, 1, "skip \"not yet\"\nexpect v1 = 1")
}

fn recorded() -> Suite {
    let suite = Suite::new(&[("cases/a.gtest", &(passing("p", 1) + &failing("f") + &skipped("s")))]);
    suite.run("--record-baseline").ends(0, "2 passed, 0 failed, 1 skipped").says("1 failing, 1 skipped");
    suite
}

#[test]
fn after_a_baseline_only_a_change_fails() {
    let suite = recorded();
    assert!(
        suite
            .read(FILE)
            .ends_with("baseline: 1\ndriver: cpu\ncases:\n  cases/a.gtest:\n    f: fail\n    s: skip\n")
    );
    let run = suite.run("");
    assert_eq!((run.code, run.statuses()), (Some(0), vec!["pass", "xfail", "skip"]));
    assert_eq!(run.column("reason"), ["held", "mismatch", "skip_statement"]);
    assert_eq!(suite.run("--device llvmpipe").statuses(), ["pass", "fail", "skip"]);
    for (text, statuses, says) in [
        (failing("p") + &failing("f") + &skipped("s"), ["fail", "xfail", "skip"], "expect v1 = 2"),
        (skipped("p") + &skipped("f") + &failing("s"), ["fail", "fail", "fail"], "a new skip"),
        (passing("p", 1) + &passing("f", 1) + &passing("s", 1), ["pass", "xpass", "xpass"], "mended"),
    ] {
        suite.write("cases/a.gtest", &text);
        let run = suite.run("");
        assert_eq!((run.says(says).code, run.statuses()), (Some(1), statuses.to_vec()));
    }
}

#[test]
fn recording_changes_only_the_cases_that_ran_or_are_gone() {
    let suite = recorded();
    suite.write("cases/a.gtest", &(failing("p") + &passing("f", 1)));
    assert_eq!(suite.run("").says("lists `s`").statuses(), ["fail", "xpass", "error"]);
    suite.run("--record-baseline --filter ::p");
    assert!(suite.read(FILE).ends_with("  cases/a.gtest:\n    f: fail\n    p: fail\n"));
    std::fs::rename(suite.path("cases/a.gtest"), suite.path("cases/b.gtest")).unwrap();
    suite.run("").refuses("cases/a.gtest, which is gone");
    suite.run("--record-baseline");
    assert!(suite.read(FILE).ends_with("cases:\n  cases/b.gtest:\n    p: fail\n"));
}

#[test]
fn a_baseline_is_of_one_driver_and_replaces_no_other_file() {
    let suite = recorded();
    suite.run(&format!("--device llvmpipe --baseline {FILE}")).refuses("the baseline of `cpu`");
    suite.run("--baseline missing.yaml").refuses("missing.yaml");
    suite.write("gtest.yaml", "# nothing yet\n");
    suite.run("--record-baseline --baseline gtest.yaml").refuses("this is no baseline");
    assert_eq!(suite.read("gtest.yaml"), "# nothing yet\n");
    suite.write(FILE, &suite.read(FILE).replace("f: fail", "f: pass"));
    suite.run("").refuses("lists a case as `pass`");
}

#[test]
fn a_known_failure_must_name_a_driver_and_a_case() {
    let suite = Suite::new(&[("cases/a.gtest", &matrix("carry", 1)), ("cases/empty/notes.txt", "")]);
    let list = |driver: &str, case: &str, more: &str| {
        suite.write(
            "gtest.yaml",
            &format!("known_failures:\n  {driver}:\n    - {{case: '{case}', reason: r}}\n{more}"),
        );
        suite.run("")
    };
    list("lavapipe", "cases/a.gtest", "").refuses("calls itself `llvmpipe`");
    assert_eq!(list("mine", "cases/a.gtest::carry", "drivers: [mine]").code, Some(0));
    for path in ["a.gtest", "cases/b.gtest::carry", "cases/empty", "cases/../cases/a.gtest"] {
        list("radv", path, "").refuses("there is no such case");
    }
    for (driver, name) in [("cpu", "cary"), ("radv", "carry[k=1]")] {
        let run = list(driver, &format!("cases/a.gtest::{name}"), "");
        assert_eq!(run.says("there is no such case").statuses(), ["pass", "error"]);
    }
}

#[test]
fn a_formula_must_compare_driver_with_a_drivers_name() {
    let conditions =
        ["driver == \"lavapipe\"", "\"mine\" != here", "on(\"RADV\")", "on(\"radv\") || \"cpu\" == \"x\""];
    let case =
        |(n, condition)| test(&format!("t{n}"), 1, &format!("skip \"no\" if {condition}\nexpect v1 = 1"));
    let cases: String = conditions.into_iter().enumerate().map(case).collect();
    let suite = Suite::new(&[(
        "cases/a.gtest",
        &format!("let here = driver\nlet on(name) = driver == name\n{cases}"),
    )]);
    let run = suite.run("");
    assert_eq!(
        run.says("calls itself `llvmpipe`").says("`radv`?").statuses(),
        ["error", "error", "error", "pass"]
    );
    suite.gtest("check").ends(1, "1 passed, 3 failed, 0 skipped");
    suite.write("gtest.yaml", "drivers: [mine]\n");
    assert_eq!(suite.run("").statuses()[1], "skip");
}
