//! The rules for snapshots: where they are, what fails, and what a run may write.

use super::*;

const STORED: &str = "snapshots/a.snap";
const PENDING: &str = "snapshots/a.snap.new";

fn snapshot_only(name: &str, value: u32) -> String {
    test(name, value, "snapshot v1")
}

fn accepted(text: &str) -> Suite {
    let suite = Suite::new(&[("cases/a.gtest", text)]);
    assert_eq!(suite.run("--snapshots accept").code, Some(0));
    suite
}

/// The file that storing the results of `text` gives.
fn snapshot_of(text: &str) -> String {
    accepted(text).read(STORED)
}

fn pending(suite: &Suite) -> String {
    without_comment(&suite.read(PENDING))
}

fn without_comment(snapshot: &str) -> String {
    snapshot.split_inclusive('\n').filter(|line| !line.starts_with("# changed: ")).collect()
}

fn pair(first: u32, second: u32) -> String {
    passing("first", first) + &passing("second", second)
}

#[test]
fn a_snapshot_mirrors_the_nearest_cases_folder_or_lies_beside_its_file() {
    let text = passing("t", 1);
    let suite = Suite::new(&[
        ("cases/a/b.c.gtest", &text),
        ("cases/x/cases/y.gtest", &text),
        ("loose/d.gtest", &text),
    ]);
    let run = suite.run("--snapshots accept . cases/a/../a");
    assert_eq!(run.column("id"), ["cases/a/b.c.gtest::t", "cases/y.gtest::t", "d.gtest::t"]);
    for path in ["snapshots/a/b.c.snap", "cases/x/snapshots/y.snap", "loose/snapshots/d.snap"] {
        assert!(suite.has(path), "{path}");
    }
    let inside = suite.finish(
        suite.run_command("b.c.gtest").env("CI", "1").current_dir(suite.path("cases/a")).output().unwrap(),
    );
    inside.ends(0, "1 passed, 0 failed, 0 skipped");
}

#[test]
fn two_files_may_not_share_a_snapshot() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1)), ("a.gtest", &passing("t", 2))]);
    assert_eq!(suite.run("--snapshots accept .").says("the same snapshot").statuses(), ["error", "pass"]);
}

#[test]
fn the_stored_form_is_instas_header_and_yaml() {
    let text = snapshot_of(&test("yes: no", 1, "expect v1 = lane / 32 + 1"));
    let body = text
        .strip_prefix("---\nsource: cases/a.gtest\ndescription: \"gtest results, format 1\"\n---\n")
        .unwrap();
    let entries: serde_yaml::Value = serde_yaml::from_str(body).unwrap();
    assert_eq!(entries["yes: no"][0]["place"], "v1 as u32");
    assert_eq!(entries["yes: no"][0]["values"]["lane 8"], "1 1 1 1 1 1 1 1");
}

#[test]
fn any_test_name_reads_back() {
    let long = "long ".repeat(300);
    let names = ["======= a", "<<<<<<< b", "---", "<<", "null", "1e3", "# c", " d ", "é'", &long];
    let suite = accepted(&names.map(|name| snapshot_only(name, 1)).concat());
    suite.run("").ends(0, "10 passed, 0 failed, 0 skipped");
    assert!(!suite.has(PENDING));
    suite.write("cases/a.gtest", &snapshot_only("100%41 \u{2028}", 1));
    suite.run("");
    suite.gtest("review --accept").ends(0, "1 accepted, 0 rejected, 0 left");
    suite.run("").ends(0, "1 passed, 0 failed, 0 skipped");
}

#[test]
fn a_missing_entry_is_left_for_review_and_fails_only_a_snapshot_check() {
    let text = passing("formula", 1) + &snapshot_only("snap", 2);
    let suite = Suite::new(&[("cases/a.gtest", &text)]);
    assert_eq!(suite.run("").statuses(), ["pass", "fail"]);
    assert_eq!(pending(&suite), snapshot_of(&text));
    assert!(!suite.has(STORED));
    assert_eq!(suite.run("").statuses(), ["pass", "fail"], "a pending entry is no expectation");
}

#[test]
fn in_ci_a_missing_entry_fails_and_nothing_is_written() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1))]);
    assert_eq!(suite.run_with(&[("CI", "true")], "").says("CI is set").statuses(), ["fail"]);
    assert_eq!(suite.run("--snapshots check").statuses(), ["pass"]);
    assert!(!suite.has("snapshots"));
    assert_eq!(suite.run_with(&[("CI", "true")], "--snapshots new").statuses(), ["fail"]);
    assert!(suite.has(PENDING));
    assert_eq!(suite.run_with(&[("CI", "true")], "--snapshots accept").statuses(), ["pass"]);
    assert_eq!(suite.run_with(&[("CI", "true")], "").statuses(), ["pass"]);
    assert!(!suite.has(PENDING));
}

#[test]
fn a_changed_entry_fails_only_its_case_until_it_is_changed_back() {
    let suite = accepted(&pair(1, 2));
    suite.write("cases/a.gtest", &pair(1, 3));
    assert_eq!(suite.run("--snapshots check").statuses(), ["pass", "fail"]);
    assert!(!suite.has(PENDING));
    assert_eq!(suite.run("").says("differ from the snapshot").statuses(), ["pass", "fail"]);
    assert_eq!((suite.read(STORED), pending(&suite)), (snapshot_of(&pair(1, 2)), snapshot_of(&pair(1, 3))));
    suite.write("cases/a.gtest", &pair(1, 2));
    assert_eq!(suite.run("").statuses(), ["pass", "pass"]);
    assert!(!suite.has(PENDING));
}

#[test]
fn insta_update_works_as_in_insta() {
    let changed = passing("first", 5) + &passing("new", 6);
    let (old, half, new) = (passing("first", 1), passing("first", 1) + &passing("new", 6), changed.clone());
    for (value, statuses, stored, is_pending) in [
        ("no", ["fail", "pass"], &old, false),
        ("new", ["fail", "pass"], &old, true),
        ("auto", ["fail", "pass"], &old, true),
        ("unseen", ["fail", "pass"], &half, true),
        ("always", ["pass", "pass"], &new, false),
    ] {
        let suite = accepted(&old);
        suite.write("cases/a.gtest", &changed);
        assert_eq!(suite.run_with(&[("INSTA_UPDATE", value)], "").statuses(), statuses, "{value}");
        assert_eq!((suite.read(STORED), suite.has(PENDING)), (snapshot_of(stored), is_pending), "{value}");
    }
    accepted(&old).run_with(&[("INSTA_UPDATE", "allways")], "").refuses("INSTA_UPDATE");
}

#[test]
fn insta_force_pass_hides_no_change() {
    let suite = accepted(&pair(1, 2));
    suite.write("cases/a.gtest", &pair(1, 3));
    assert_eq!(suite.run_with(&[("INSTA_FORCE_PASS", "1")], "").code, Some(1));
}

#[test]
fn a_case_that_failed_was_skipped_or_was_filtered_out_keeps_both_its_entries() {
    let skipped =
        "test \"second\"\nskip \"not today\"\n".to_owned() + passing("second", 9).split_once('\n').unwrap().1;
    for (second, arguments) in
        [(failing("second"), ""), (skipped, ""), (passing("second", 9), "--filter first")]
    {
        let suite = accepted(&pair(1, 2));
        suite.write("cases/a.gtest", &pair(1, 3));
        suite.run("");
        suite.write("cases/a.gtest", &(passing("first", 4) + &second));
        suite.run(arguments);
        assert_eq!(
            (suite.read(STORED), pending(&suite)),
            (snapshot_of(&pair(1, 2)), snapshot_of(&pair(4, 3)))
        );
        suite.run(&format!("--snapshots accept {arguments}"));
        assert_eq!(
            (suite.read(STORED), pending(&suite)),
            (snapshot_of(&pair(4, 2)), snapshot_of(&pair(4, 3)))
        );
    }
}

#[test]
fn an_entry_is_dropped_only_by_an_unfiltered_run_of_a_file_without_errors() {
    let suite = accepted(&pair(1, 2));
    let (both, first) = (suite.read(STORED), passing("first", 1));
    let with_error = first.clone() + &test("broken", 1, "expect v1 = unknown");
    for (text, arguments) in
        [(&first, "--filter first"), (&first, "cases/a.gtest::first"), (&with_error, ""), (&"?".into(), "")]
    {
        suite.write("cases/a.gtest", text);
        suite.run(&format!("--snapshots accept {arguments}"));
        assert_eq!((suite.read(STORED), suite.has(PENDING)), (both.clone(), false));
    }
    suite.write("cases/a.gtest", &first);
    suite.run("").ends(0, "1 passed, 0 failed, 0 skipped").says("snapshots/a.snap: second");
    assert_eq!((suite.read(STORED), pending(&suite)), (both, snapshot_of(&first)));
    suite.run("--snapshots accept");
    assert_eq!((suite.read(STORED), suite.has(PENDING)), (snapshot_of(&first), false));
}

#[test]
fn a_seed_turns_snapshots_off_and_skips_cases_that_have_nothing_else() {
    let both = test("both", 3, "expect v1 = 3\nsnapshot v0");
    let suite =
        Suite::new(&[("cases/a.gtest", &(passing("formula", 1) + &snapshot_only("snap", 2) + &both))]);
    for arguments in ["--seed 5", "--snapshots off"] {
        assert_eq!(suite.run_with(&[("CI", "1")], arguments).statuses(), ["pass", "skip", "pass"]);
        assert!(!suite.has("snapshots"));
    }
    suite.run("--seed 5 --snapshots accept").refuses("--snapshots off");
}

#[test]
fn a_changed_snapshot_can_be_the_expected_failure_and_is_never_stored() {
    let suite = accepted(&snapshot_only("t", 1));
    let stored = suite.read(STORED);
    for (value, status) in [(2, "xfail"), (1, "xpass")] {
        suite.write("cases/a.gtest", &format!("xfail \"wrong\"\n{}", snapshot_only("t", value)));
        assert_eq!(suite.run("--snapshots accept").statuses(), [status]);
        assert_eq!((suite.read(STORED), suite.has(PENDING)), (stored.clone(), false));
    }
}

#[test]
fn a_damaged_snapshot_is_a_located_error_and_is_never_replaced() {
    let suite = accepted(&pair(1, 2));
    let good = suite.read(STORED);
    for (damaged, cause) in [
        (good.replace("second:", "<<<<<<< HEAD\nsecond:") + "=======\n>>>>>>> other\n", "merge conflict"),
        (good.replacen("- place", "- palce", 1), "snapshots/a.snap:6:"),
        (good.replace("format 1", "format 2"), "format 1"),
        (format!("\u{feff}{good}"), "byte-order mark"),
        (String::new(), "header"),
    ] {
        suite.write(STORED, &damaged);
        assert_eq!(suite.run("--snapshots accept --prune").says(cause).statuses(), ["error", "error"]);
        assert_eq!((suite.read(STORED), suite.has(PENDING)), (damaged, false));
    }
    suite.write(STORED, &good);
    suite.write(PENDING, "---\nnonsense");
    assert_eq!(suite.run("").says(PENDING).statuses(), ["pass", "pass", "error"]);
    assert_eq!(suite.read(PENDING), "---\nnonsense");
}

#[test]
fn a_checkout_with_crlf_passes_and_is_left_alone() {
    let suite = accepted(&pair(1, 2));
    let converted = suite.read(STORED).replace('\n', "\r\n");
    suite.write(STORED, &converted);
    suite.write("cases/a.gtest", &pair(1, 2).replace('\n', "\r\n"));
    assert_eq!(suite.run_with(&[("CI", "1")], "--snapshots new").statuses(), ["pass", "pass"]);
    assert_eq!((suite.read(STORED), suite.has(PENDING)), (converted, false));
}

#[test]
fn snapshots_with_no_case_are_reported_and_pruned() {
    let suite = accepted(&pair(1, 2));
    suite.write("cases/gone/b.gtest", &passing("t", 1));
    suite.write("cases/other_shard.gtest", &passing("t", 1));
    suite.run("--snapshots accept");
    std::fs::remove_dir_all(suite.path("cases/gone")).unwrap();
    suite.write("cases/a.gtest", &passing("first", 1));
    suite.write("snapshots/rust_test.snap", "---\nsource: src/lib.rs\n---\n42\n");

    let run = suite.run("--snapshots check");
    run.ends(0, "2 passed, 0 failed, 0 skipped")
        .says("snapshots/gone/b.snap")
        .says("snapshots/a.snap: second");
    assert!(suite.has("snapshots/gone/b.snap"));
    suite.run("--prune --shard 1/2");
    assert_eq!(suite.read(STORED), snapshot_of(&passing("first", 1)));
    assert!(!suite.has("snapshots/gone/b.snap") && !suite.has(PENDING));
    assert!(suite.has("snapshots/rust_test.snap") && suite.has("snapshots/other_shard.snap"));
}

#[test]
fn sweeps_at_once_lose_none_of_each_others_entries() {
    let text: String = (0..4).map(|n| matrix(&format!("part{n}"), 3)).collect();
    let expected = snapshot_of(&text);
    for (mode, ending) in [("accept", "snap"), ("new", "snap.new")] {
        let suite = Suite::new(&[]);
        (0..12).for_each(|file| suite.write(&format!("cases/{file}.gtest"), &text));
        let start = |n| {
            Running::start(
                &mut suite.command(&format!("run --device cpu --snapshots {mode} --filter part{n}")),
            )
        };
        for running in [0, 1, 2, 3].map(start) {
            running.finish(&suite).ends(0, "36 passed, 0 failed, 0 skipped");
        }
        for file in 0..12 {
            assert_eq!(
                without_comment(&suite.read(&format!("snapshots/{file}.{ending}"))),
                expected.replace("a.gtest", &format!("{file}.gtest"))
            );
        }
        assert_eq!(std::fs::read_dir(suite.path("snapshots")).unwrap().count(), 12);
    }
}

#[test]
fn cargo_insta_accepts_and_rejects_in_a_new_suite() {
    let suite = Suite::new(&[("cases/a.gtest", &snapshot_only("t", 1))]);
    suite.gtest("init");
    let insta = |verb| {
        assert_eq!(suite.finish(suite.program("cargo").args(["insta", verb]).output().unwrap()).code, Some(0))
    };
    assert_eq!(suite.run("cases/a.gtest").statuses(), ["fail"]);
    insta("accept");
    assert_eq!((suite.read(STORED), suite.has(PENDING)), (snapshot_of(&snapshot_only("t", 1)), false));
    assert_eq!(suite.run("cases/a.gtest").statuses(), ["pass"]);

    suite.write("cases/a.gtest", &snapshot_only("t", 2));
    suite.run("cases/a.gtest");
    insta("reject");
    assert_eq!((suite.read(STORED), suite.has(PENDING)), (snapshot_of(&snapshot_only("t", 1)), false));
}

#[test]
fn an_old_pending_snapshot_does_not_undo_what_was_stored_since() {
    for runs_again in [false, true] {
        let suite = accepted(&pair(1, 2));
        suite.write("cases/a.gtest", &pair(3, 2));
        suite.run("");
        // A colleague's change to the other test arrives.
        suite.write("cases/a.gtest", &pair(3, 4));
        suite.write(STORED, &snapshot_of(&pair(1, 4)));
        if runs_again {
            suite.run("--filter first");
            assert_eq!(pending(&suite), snapshot_of(&pair(3, 4)));
        }
        suite.gtest("review --accept cases/a.gtest::first").refuses("as a whole");
        suite.gtest("review --accept").ends(0, "1 accepted, 0 rejected, 0 left");
        assert_eq!(suite.read(STORED), snapshot_of(&pair(3, 4)));
    }
}

#[test]
fn a_filtered_run_keeps_a_proposal_to_drop_an_entry() {
    let suite = accepted(&pair(1, 2));
    suite.write("cases/a.gtest", &passing("first", 1));
    suite.run("");
    suite.run("--filter first");
    assert_eq!(pending(&suite), snapshot_of(&passing("first", 1)));
}

#[test]
fn with_snapshots_off_a_case_whose_formulas_compared_nothing_is_skipped() {
    let suite =
        Suite::new(&[("cases/a.gtest", &test("t", 1, "expect v1 = lane < 99 ? any : 5\nsnapshot v0"))]);
    assert_eq!(suite.run("--snapshots off").statuses(), ["skip"]);
}

#[test]
fn a_dead_link_is_an_error_and_its_snapshots_are_not_pruned() {
    let suite = Suite::new(&[("cases/a.gtest", &passing("t", 1)), ("elsewhere/b.gtest", &passing("t", 1))]);
    std::os::unix::fs::symlink("../elsewhere", suite.path("cases/linked")).unwrap();
    suite.run("--snapshots accept").ends(0, "2 passed, 0 failed, 0 skipped");
    std::fs::remove_dir_all(suite.path("elsewhere")).unwrap();
    suite.run("--prune").says("cases/linked").ends(1, "1 passed, 1 failed, 0 skipped");
    assert!(suite.has("snapshots/linked/b.snap"));
}

#[test]
fn a_review_stores_nothing_of_a_case_that_has_changed_since() {
    let text = |first: u32| {
        format!("test \"second\"\nshader rdna2 from \"b.s\"\nsnapshot v1\n{}", snapshot_only("first", first))
    };
    let write = |suite: &Suite, first, second: u32| {
        suite.write("cases/a.gtest", &text(first));
        suite.write("cases/b.s", &format!("v_mov_b32 v1, {second}\n"));
    };
    for (first, second, left_out) in [(1, 777, "first"), (666, 2, "second")] {
        let suite = Suite::new(&[]);
        write(&suite, 1, 2);
        suite.run("--snapshots accept");
        write(&suite, 666, 777);
        suite.run("");
        write(&suite, first, second);
        suite.gtest("review --accept").refuses(&format!("a.snap: {left_out}"));
        assert_eq!(suite.run("").statuses(), ["pass", "pass"]);
    }

    let suite = accepted(&pair(1, 2));
    suite.write("cases/a.gtest", &passing("first", 1));
    suite.run("");
    suite.write("cases/a.gtest", &pair(1, 2));
    suite.gtest("review --accept").ends(2, "0 accepted, 1 rejected, 0 left");
    assert_eq!(suite.read(STORED), snapshot_of(&pair(1, 2)));
}

#[test]
fn a_pending_snapshot_that_lists_only_names_is_accepted() {
    let suite = accepted(&pair(1, 2));
    suite.write("cases/a.gtest", &pair(3, 2));
    suite.write(PENDING, &snapshot_of(&pair(3, 2)).replacen('\n', "\n# changed: [\"first\"]\n", 1));
    suite.gtest("review --accept").ends(0, "1 accepted, 0 rejected, 0 left");
    assert_eq!(suite.read(STORED), snapshot_of(&pair(3, 2)));
}

#[test]
fn one_device_keeps_the_entries_of_cases_that_only_another_makes() {
    let by_subgroup = "test \"t\"\nbuffer b: u32[1]\nshader wgsl\n@group(0) @binding(0) var<storage, read_write> b: u32;\n\
                       @compute @workgroup_size(1) fn main() { b = 1; }\nend\nfor k in wave - 1..wave\nexpect b = 1\n";
    let suite = Suite::new(&[("cases/a.gtest", &(by_subgroup.to_owned() + &passing("gone", 1)))]);
    suite.run("--device llvmpipe --snapshots accept").ends(0, "2 passed, 0 failed, 0 skipped");
    let before = suite.read(STORED);
    suite.write("cases/a.gtest", by_subgroup);
    suite.run_with(&[("VK_ICD_FILENAMES", SWIFTSHADER)], "--device swiftshader --snapshots accept --prune");
    let of_lavapipe = before.lines().find(|line| line.starts_with("t[k=")).unwrap();
    let after = suite.read(STORED);
    assert!(after.contains("t[k=3]:") && after.contains(of_lavapipe) && !after.contains("gone"), "{after}");
}

#[test]
fn prune_removes_nothing_of_another_suite() {
    let suite = Suite::new(&[
        ("cases/a.gtest", &passing("ours", 1)),
        ("other/cases/a.gtest", &passing("theirs", 1)),
        ("other/cases/o.gtest", &passing("t", 1)),
    ]);
    suite.run("--snapshots accept other");
    std::os::unix::fs::symlink("other/snapshots", suite.path("snapshots")).unwrap();
    suite.run("--snapshots accept --prune").ends(0, "1 passed, 0 failed, 0 skipped");
    assert!(suite.has("other/snapshots/o.snap") && suite.read("other/snapshots/a.snap").contains("theirs"));
}

#[test]
fn prune_removes_nothing_after_a_run_of_nothing() {
    let suite = accepted(&pair(1, 2));
    let stored = suite.read(STORED);
    suite.write("cases/a.gtest", &format!("skip \"not here\"\n{}", passing("first", 1)));
    assert_eq!(suite.run("--prune").code, Some(2));
    std::fs::remove_file(suite.path("cases/a.gtest")).unwrap();
    assert_eq!(suite.run("--prune").code, Some(2));
    assert_eq!(suite.read(STORED), stored);
}
