//! `--profile console` gives a runner only what a console would.

use serde_json::Value;

use crate::suite::Suite;

const RECORDING_RUNNER: &str =
    "--profile console --runner 'tee -a requests.jsonl | gtest runner --device cpu'";

const CASES: &str = r#"
    test "partial waves"
    threads 5, 7
    groups 2
    v1 = f32(lane)
    shader rdna2
      v_add_f32 v2, v1, v1
    end
    expect v2 = 2 * v1

    test "a formula that follows the mode"
    v1 = f32.denorm_min
    shader rdna2
      v_add_f32 v2, v1, v1
    end
    expect v2 = mode.denorm32 ? 2 * v1 : 0.0

    test "one that does not"
    v1 = f32.denorm_min
    shader rdna2
      v_add_f32 v2, v1, v1
    end
    expect v2 = 2 * v1

    test "one that is wrong in any mode"
    shader rdna2
      v_mov_b32 v2, 1
    end
    expect v2 = 2

    test "another mode"
    mode.round32 = "up"
    shader rdna2
      v_mov_b32 v2, 1
    end
    expect v2 = 1

    test "another chip"
    shader rdna2
      v_dot4_u32_u8 v2, 1, 1, 1
    end
    expect v2 = 2
"#;

/// Gives their number.
fn check_requests(suite: &Suite) -> usize {
    let lines = suite.read("requests.jsonl");
    let messages = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let requests: Vec<Value> = messages.filter(|message| message.get("code").is_some()).collect();
    for request in &requests {
        let threads: u64 = request["threads"].as_array().unwrap().iter().filter_map(Value::as_u64).product();
        assert_eq!(threads % request["wave"].as_u64().unwrap(), 0);
        assert_eq!((request["target"].as_str(), request["mode"].as_u64()), (Some("gfx1013"), Some(0xc0)));
        assert_eq!(request["force_alignment"], true);
    }
    requests.len()
}

#[test]
fn run_skips_what_is_outside_it_and_still_fails_what_is_wrong() {
    let suite = Suite::new(&[("cases/a.gtest", CASES)]);
    let run = suite.run(&format!("--jobs 1 {RECORDING_RUNNER}"));
    assert_eq!(run.statuses(), ["pass", "pass", "skip", "fail", "skip", "skip"]);
    run.says("hold only in another mode").says("sets another mode").says("gfx1013 has no `v_dot4_u32_u8");
    assert!(!run.report.to_string().contains("denormals"), "what all cases share is no cause");
    // The handshake is one.
    assert_eq!(check_requests(&suite), 4);
}

#[test]
fn it_has_a_baseline_of_its_own_and_no_snapshots() {
    let suite = Suite::new(&[("cases/a.gtest", CASES)]);
    suite.run("--profile console --record-baseline").ends(0, "3 passed, 0 failed, 3 skipped");
    assert!(suite.has("baselines/cpu-console.yaml") && !suite.has("snapshots"));
    suite.gtest("run --profile console --snapshots accept").refuses("implies `--snapshots off`");
}

#[test]
fn compare_keeps_to_it() {
    let suite = Suite::new(&[]);
    suite
        .gtest(&format!("compare --jobs 1 --programs 100 {RECORDING_RUNNER}"))
        .ends(0, "programs: 100, differences: 0");
    assert!(check_requests(&suite) > 100);
}
