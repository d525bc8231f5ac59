//! What a user sees of the audit.

use serde_json::json;

use crate::suite::Suite;

/// Every group stores its own number to one word, and any of them would be right.
const RACE: &str = "threads 1
groups 4
buffer winner: u32[2] = 9
s[0:1] = address(winner)
v1 = 4
v2 = group
BEFORE
shader rdna2
  global_store_dword v1, v2, s[0:1]
end
expect winner[1] = oneof(0, 1, 2, 3)
";

fn race(before: &str) -> Suite {
    Suite::new(&[("cases/a.gtest", &RACE.replace("BEFORE", before))])
}

#[test]
fn a_hazard_fails_the_case_on_every_device_and_is_data_in_the_report() {
    for device in ["cpu", "llvmpipe"] {
        let run = race("").run(&format!("--device {device}"));
        run.ends(1, "0 passed, 1 failed, 0 skipped").says("race: `winner[1]`").says("cases/a.gtest:9:");
        let case = &run.report["cases"][0];
        assert_eq!((&case["reason"], &case["hazard"]["kind"]), (&json!("hazard"), &json!("race")));
        assert_eq!(case["hazard"]["element"], "winner[1]");
        let lines = case["hazard"]["lines"].as_array().unwrap();
        assert_eq!(lines.len(), 2);
        assert!(
            lines.iter().all(|own| own["line"] == 9 && own["text"] == "global_store_dword v1, v2, s[0:1]")
        );
    }
}

#[test]
fn only_allow_of_that_kind_excuses_it() {
    for (before, status) in [
        ("allow race \"any may win\"", "pass"),
        ("allow race \"any may win\" if groups > 4", "fail"),
        ("allow barrier \"another kind\"", "fail"),
        ("xfail \"wrong values\"", "fail"),
    ] {
        assert_eq!(race(before).run("").statuses(), [status], "{before}");
    }
}

#[test]
fn the_option_overrides_the_settings_and_what_was_left_out_is_counted() {
    let suite = race("");
    suite.write("gtest.yaml", "audit: off\n");
    let run = suite.run("--report report.xml");
    run.ends(0, "1 passed, 0 failed, 0 skipped").says("not audited: 1 case (the audit is off)");
    assert_eq!(run.report["cases"][0]["audit"], json!({"extent": "none", "reason": "the audit is off"}));
    assert!(suite.read("report.xml").contains("not audited: the audit is off"));
    assert!(suite.run("--audit on").column("rerun")[0].ends_with("--audit on"));
    suite.run("--audit some").refuses("on, full or off");
}

#[test]
fn what_one_dispatch_leaves_unset_is_unset_for_the_next() {
    let text = "threads 1
buffer a: u32[1] = 0
s[0:1] = address(a)
v1 = 0
shader rdna2
  v_xor_b32 v2, 1, v9
  global_store_dword v1, v2, s[0:1]
end
dispatch
BETWEEN
shader rdna2
  global_load_dword v2, v1, s[0:1]
  s_waitcnt vmcnt(0)
end
assert after(v2) != 0
";
    for (between, status) in [("", "fail"), ("a[0] = 5", "pass")] {
        let run = Suite::new(&[("cases/a.gtest", &text.replace("BETWEEN", between))]).run("");
        assert_eq!(run.statuses(), [status]);
        assert_eq!(run.report["cases"][0]["hazard"]["kind"] == "uninitialized", status == "fail");
    }
}
