//! Shards, `gtest merge` and JUnit.

use quick_junit::TestCaseStatus;

use super::*;

fn sharded_suite() -> Suite {
    let suite = Suite::new(&[("cases/a-b.gtest", &failing("t")), ("cases/a/b.gtest", &matrix("m", 5))]);
    (0..3).for_each(|n| suite.write(&format!("cases/{n}.gtest"), &passing("t", n)));
    for number in 1..=3 {
        suite.run(&format!("--shard {number}/3 --report shards/{number}.json"));
    }
    suite
}

#[test]
fn merged_shards_give_the_result_of_one_run() {
    let suite = sharded_suite();
    let whole = suite.run("");
    let merged = suite.gtest("merge shards/3.json shards/1.json shards/2.json --report report.json");
    merged.ends(1, "8 passed, 1 failed, 0 skipped");
    for field in ["id", "status", "message"] {
        assert_eq!(merged.column(field), whole.column(field));
    }
    let holders = (1..=3).filter(|number| suite.read(&format!("shards/{number}.json")).contains("::m["));
    assert_eq!(holders.count(), 1, "a file is not divided");
}

#[test]
fn a_merge_with_a_part_missing_or_twice_is_no_pass() {
    let suite = sharded_suite();
    suite.gtest("merge shards/1.json shards/3.json").refuses("shard 2/3 is missing");
    suite.gtest("merge shards/1.json shards/1.json").refuses("both hold");
    suite.gtest("merge cases/0.gtest").refuses("not a JSON report");
    suite.run("cases/0.gtest --report early.json");
    suite.write("early.json", &suite.read("early.json").replace("\"complete\": true", "\"complete\": false"));
    suite.gtest("merge early.json").refuses("ended early");
}

#[test]
fn a_shard_of_another_sweep_does_not_fill_a_gap() {
    let suite = sharded_suite();
    suite.write("cases/a-b.gtest", &passing("t", 1));
    for other in [
        "check",
        "run --device llvmpipe",
        "run --device cpu --filter nothing",
        "run --device cpu cases/0.gtest cases/1.gtest",
    ] {
        suite.gtest(&format!("{other} --shard 2/3 --report other.json"));
        suite.gtest("merge shards/1.json other.json shards/3.json").refuses("shard 2/3 is missing for cpu");
    }
}

#[test]
fn a_shard_with_no_file_leaves_no_gap() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1))]);
    suite.run("--shard 1/2 --report 1.json");
    suite.run("--shard 2/2 --report 2.json");
    suite.gtest("merge 1.json 2.json").ends(0, "1 passed, 0 failed, 0 skipped");
}

#[test]
fn a_run_that_cannot_start_replaces_an_earlier_report() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1))]);
    suite.run("--report kept.json");
    suite.write("gtest.yaml", "timeuot: 1");
    suite.run("--report kept.json").ends(2, "0 passed, 0 failed, 0 skipped");
    suite.gtest("merge kept.json").refuses("ended early");
}

#[test]
fn junit_keeps_statuses_and_names_as_text() {
    let name = "<b>&amp; ]]> é";
    let suite = Suite::new(&[
        ("cases/a.gtest", &(passing("good", 1) + &failing(name))),
        ("cases/b.gtest", "?"),
        ("cases/c.gtest", &format!("skip \"<why>\"\n{}", passing("t", 1))),
    ]);
    let run = suite.run("--report out/junit.xml");
    let junit = quick_junit::Report::deserialize_from_str(&suite.read("out/junit.xml")).unwrap();
    assert_eq!((junit.tests, junit.failures, junit.errors, junit.skipped), (4, 1, 1, 1));
    let failed = &junit.test_suites[0].test_cases[1];
    assert_eq!((junit.test_suites[0].name.as_str(), failed.name.as_str()), ("cases/a.gtest", name));
    let TestCaseStatus::NonSuccess { description: Some(description), .. } = &failed.status else {
        panic!("no failure")
    };
    assert_eq!(description.as_str().trim(), run.column("message")[1].trim());
}

#[test]
fn control_characters_reach_neither_the_terminal_nor_the_xml() {
    let suite = Suite::new(&[("cases/a\u{1b}[2J\u{7}.gtest", &failing("t"))]);
    let run = suite.run("--report junit.xml");
    assert_eq!(run.column("id"), ["cases/a\u{1b}[2J\u{7}.gtest::t"]);
    assert!(!(run.stdout + &suite.read("junit.xml")).contains(['\u{1b}', '\u{7}']));
}
