//! Runners that break the protocol, and requests that do.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::OWN_RUNNER;
use crate::suite::{STILL_RUNNING, Suite, wait_until, with_one_timeout};

/// The second case is the marked one. It would pass on memory that no shader has touched.
const CASES: &str = "for mark in [1, 0xbad, 2]\nbuffer data: u32[1] = 5\ns0 = mark\nv1 = lane\n\
                     shader rdna2\ns_mov_b32 s1, s0\nend\nexpect v1 = lane\nexpect s0 = mark";

fn suite() -> Suite {
    Suite::new(&[("cases/a.gtest", CASES), ("runner.py", include_str!("../../data/misbehaving_runner.py"))])
}

fn assert_runners_end(suite: &Suite) {
    let is_alive =
        |pid| std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|own| !own.contains(") Z "));
    let pids = suite.read("pids");
    wait_until("a runner or its child lives on", || !pids.split_whitespace().any(is_alive));
}

#[test]
fn a_runner_that_misbehaves_costs_one_case() {
    for (how, status, message) in [
        ("dies", "crash", "my last words"),
        ("cuts", "crash", "without a reply"),
        ("floods", "crash", "not of the protocol"),
        ("logs", "crash", "compiling..."),
        ("stale", "crash", "has the id"),
        ("empty", "crash", "exactly one of"),
        ("both", "crash", "exactly one of"),
        ("fewer", "crash", "has 1 regions"),
        ("short", "crash", "has 0 bytes at"),
        ("garbled", "crash", "not base64"),
        ("echoes", "error", "lane 0 did not reach"),
        ("scribbles", "error", "a stray store"),
        ("drops", "fail", "expect v1 = lane"),
        ("diverges", "error", "disagree about s0"),
        ("error", "error", "so it says"),
        ("fault", "fail", "so it says"),
        ("unsupported", "skip", "so it says"),
    ] {
        let suite = suite();
        let run = suite.run(&format!("--runner 'python3 runner.py {how}' --jobs 1"));
        assert_eq!(run.statuses(), ["pass", status, "pass"], "{how}");
        assert!(run.column("message")[1].contains(message), "{how}");
        assert_runners_end(&suite);
    }
}

#[test]
fn a_runner_that_hangs_costs_one_case() {
    let suite = suite();
    let run = with_one_timeout(STILL_RUNNING, |seconds| {
        suite.run(&format!("--runner 'python3 runner.py hangs' --jobs 1 --timeout {seconds}"))
    });
    assert_eq!(run.statuses(), ["pass", "timeout", "pass"]);
    assert_runners_end(&suite);
}

#[test]
fn a_hanging_runner_ends_with_a_sweep_that_is_killed() {
    let suite = suite();
    let mut sweep = suite.run_command("--runner 'python3 runner.py hangs'").spawn().unwrap();
    wait_until("the runner never got its request", || suite.has("marked"));
    sweep.kill().unwrap();
    sweep.wait().unwrap();
    assert_runners_end(&suite);
}

#[test]
fn a_runner_that_cannot_start_again_costs_only_cases() {
    let run = suite().run("--runner 'test -e marked && exit 9; python3 runner.py dies' --jobs 1");
    assert_eq!(run.statuses(), ["pass", "crash", "crash"]);
    run.says("exit status: 9");
}

#[test]
fn a_broken_adapter_fails_the_handshake_and_no_case() {
    let hello = |version| format!(r#"read line; echo "{{\"protocol\": {version}, \"name\": \"x\"}}""#);
    for (command, cause) in [
        ("no-such-program".to_owned(), "not found"),
        ("echo hello".to_owned(), "not of the protocol"),
        (hello(2), "speaks protocol 2"),
        (hello(1), "without a reply"),
        ("cat".to_owned(), "did not reach the wrapper's last store"),
    ] {
        let run = suite().run(&format!("--runner '{command}'"));
        run.refuses("failed the handshake");
        run.says(cause).ends(2, "0 passed, 0 failed, 0 skipped");
    }
}

#[test]
fn a_runner_is_held_to_snapshots_and_writes_none() {
    let case = |value: u32| format!("shader rdna2\nv_mov_b32 v1, {value}\nend\nsnapshot v1");
    let suite = Suite::new(&[("cases/a.gtest", &case(1))]);
    suite.run("--snapshots accept").ends(0, "1 passed, 0 failed, 0 skipped");
    let stored = suite.read("snapshots/a.snap");
    suite.write("cases/a.gtest", &case(2));
    suite.run_with(&[("INSTA_UPDATE", "always")], OWN_RUNNER).ends(1, "0 passed, 1 failed, 0 skipped");
    suite.run(&format!("{OWN_RUNNER} --snapshots accept")).refuses("never stored");
    suite.run(&format!("{OWN_RUNNER} --prune")).refuses("--prune");
    suite.run(&format!("{OWN_RUNNER} --device 0")).refuses("takes the place of --device");
    assert_eq!(suite.read("snapshots/a.snap"), stored);
    assert!(!suite.has("snapshots/a.snap.new"));
}

#[test]
fn our_runner_names_what_is_wrong_with_a_request_and_goes_on() {
    // s_endpgm
    let good = json!({
        "id": 7, "target": "gfx1030", "code": {"address": 0x7_0000_0000_u64, "data": "AACBvw=="}, "wave": 32,
        "threads": [1, 1, 1], "groups": [1, 1, 1], "user_sgprs": [], "system_sgprs": [], "thread_ids": 1, "vgprs": 1,
        "mode": 0, "lds": 0, "scratch": 0, "memory": [{"address": 256, "data": "AQID"}], "seconds": 60,
    });
    let faults = [
        ("wave", json!(16), "`wave`"),
        ("threads", json!([0, 1, 1]), "1024 threads"),
        ("groups", json!([u32::MAX, u32::MAX, u32::MAX]), "2^26 lanes"),
        ("user_sgprs", json!([0; 17].as_slice()), "16 user SGPRs"),
        (
            "memory",
            json!([{"address": 256, "data": "AQID"}, {"address": 256, "data": ""}]),
            "sorted and apart",
        ),
        ("code", json!({"address": 0x7_0000_0000_u64, "data": "/////w=="}), "no instruction"),
        ("instructions", json!([4000]), "the code ends"),
    ];
    let mut input = String::from("{\"protocol\": 1, \"name\": \"test\"}\n");
    for (field, value, _) in &faults {
        let mut request = good.clone();
        request[field] = value.clone();
        input += &format!("{request}\n");
    }
    let suite = Suite::new(&[]);
    let mut runner =
        suite.command("runner -d cpu").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(runner.stdin.take().unwrap(), "{input}{good}").unwrap();
    let run = suite.finish(runner.wait_with_output().unwrap());

    let replies: Vec<Value> =
        run.stdout.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect();
    for ((_, _, rule), reply) in faults.iter().zip(&replies) {
        assert!(reply["error"].as_str().unwrap().contains(rule), "{reply}");
    }
    assert_eq!((run.code, &replies[faults.len()]), (Some(0), &json!({"id": 7, "memory": good["memory"]})));
}
