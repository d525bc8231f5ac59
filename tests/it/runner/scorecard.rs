//! What a sweep on a runner with planted faults says about its opcodes.

use serde_json::{Value, json};

use super::faulty;
use crate::suite::Suite;
use crate::sweep::html::in_browser;

const CASES: &str = r#"
test "a small count"
shader rdna2
  v_lshlrev_b32 v1, 1, v0
  v_or_b32 v1, 1, v1
end
expect v1 = lane * 2 + 1

test "a large count"
shader rdna2
  v_lshlrev_b32 v1, 33, v0
end
expect v1 = lane * 2

test "among others"
s0 = 1
shader rdna2
  s_sub_u32 s1, s0, 2
  v_or_b32 v1, 1, v0
end
expect scc = 1

test "turned down"
shader rdna2
  v_perm_b32 v1, v0, v0, 0
  v_not_b32 v1, v1
end
expect v1 = ~u32(lane * 0x01010101)
"#;

fn verdicts(report: &Value) -> Vec<[&str; 2]> {
    let opcodes = report["scorecards"][0]["opcodes"].as_array().unwrap();
    opcodes.iter().map(|own| ["mnemonic", "verdict"].map(|field| own[field].as_str().unwrap())).collect()
}

#[test]
fn blame_goes_to_the_wrong_opcodes_in_every_report() {
    let suite = Suite::new(&[("cases/a.gtest", CASES)]);
    let run = faulty::gtest(
        &suite,
        "run --jobs 1 --report report.json --report part.json --report all.xml --report report.html",
    );
    run.ends(1, "1 passed, 2 failed, 1 skipped").says("fails 1 of 2, such as cases/a.gtest::a large count");
    let expected = [
        ["s_sub_u32", "wrong"],
        ["v_lshlrev_b32", "wrong"],
        ["v_or_b32", "right"],
        ["v_perm_b32", "unsupported"],
    ];
    assert_eq!(verdicts(&run.report), expected);
    let families = run.report["scorecards"][0]["families"].as_array().unwrap();
    let vop2 = families.iter().find(|family| family["name"] == "VOP2").unwrap();
    assert_eq!([&vop2["right"], &vop2["wrong"], &vop2["unsupported"]], [&json!(1), &json!(1), &json!(0)]);
    assert!(suite.read("all.xml").contains(r#"<property name="s_sub_u32" value="wrong"/>"#));
    let steps = "const shown = texts('.opcode.fail'); all('.opcode.fail')[0].click(); return [shown, texts('#detail h2')];";
    assert_eq!(
        in_browser(&suite, steps),
        json!([["s_sub_u32", "v_lshlrev_b32"], ["fail cases/a.gtest::among others"]])
    );

    let merged = suite.gtest("merge part.json --report report.json");
    assert_eq!(verdicts(&merged.says("scorecard of faulty").report), expected);
    assert_eq!(suite.run("").report["scorecards"], Value::Null);
}

#[test]
fn an_approximate_instruction_is_judged_by_its_tolerance() {
    let cases = r#"
        v1 = f32(1 << lane)
        shader rdna2
          v_rcp_f32 v2, v1
          v_lshlrev_b32 v3, 33, v0
        end
        test "tolerance"
        expect v2 = 1 / v1 within 1 ulp
        test "tolerance and snapshot"
        expect v2 = 1 / v1 within 1 ulp
        snapshot v2
        test "no tolerance"
        expect v2 = 1 / v1
        test "snapshot alone"
        snapshot v2
        test "tolerance for another place"
        expect v2 = 1 / v1 within 1 ulp
        snapshot v3
        test "tolerance for some lanes"
        expect v2 = lane < 4 ? 1 / v1 : any within 1 ulp
        snapshot v2
    "#;
    let suite = Suite::new(&[("cases/a.gtest", cases)]);
    suite.run("--snapshots accept").ends(0, "6 passed, 0 failed, 0 skipped");
    let run = faulty::gtest(&suite, "run --jobs 1 --report report.json");
    assert_eq!(run.statuses(), ["pass", "pass", "fail", "fail", "fail", "fail"]);
}
