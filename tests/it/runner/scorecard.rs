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
        ["v_not_b32", "blocked"],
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

#[test]
fn a_lost_opcode_fails_a_run_that_has_a_baseline() {
    let suite = Suite::new(&[("cases/a.gtest", CASES)]);
    let run = |lacking, options: &str| {
        faulty::gtest_with(
            &faulty::FAULTS,
            lacking,
            &suite,
            &format!("run --jobs 1 --report report.json {options}"),
        )
    };
    run(None, "--record-baseline").ends(0, "4 passed, 0 failed, 0 skipped");
    let same = run(None, "");
    same.ends(0, "4 passed, 0 failed, 0 skipped");
    assert!(verdicts(&same.report).contains(&["s_sub_u32", "wrong"]));
    let lost = run(Some("v_perm_b32"), "");
    lost.ends(1, "3 passed, 1 failed, 0 skipped").says("a new skip");
    assert!(verdicts(&lost.report).contains(&["v_perm_b32", "unsupported"]));
}

/// The part of the suite that has these opcodes is swept once on a runner that is right. Each fault then
/// replaces the results of the cases that hold its opcode.
#[test]
fn each_of_ten_faults_convicts_its_opcode_and_at_most_one_other() {
    let suite = Suite::new(&[]);
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/cases"), suite.path("cases")).unwrap();
    let options = "--snapshots off --audit off --timeout 1000 --report report.json";
    let parts = "lds flat/global.gtest flat/addressing.gtest flat/atomics.gtest integer/shift.gtest \
                 integer/carry.gtest scalar/arithmetic.gtest float/minmax.gtest";
    let paths: String = parts.split(' ').map(|part| format!("cases/rdna2/{part} ")).collect();
    let right = suite.gtest(&format!("run {paths} {options} --runner 'gtest runner --device cpu'"));
    assert_eq!(right.code, Some(0));
    for fault @ (mnemonic, _) in faulty::BASIC_FAULTS.into_iter().chain(faulty::FAULTS) {
        let holds_it = |case: &Value| {
            let lists = ["opcodes", "wrapper_opcodes"].into_iter().filter_map(|field| case[field].as_array());
            lists.flatten().any(|own| own == mnemonic)
        };
        let mut report = right.report.clone();
        let cases = report["cases"].as_array_mut().unwrap();
        let affected: Vec<Value> = cases.extract_if(.., |case| holds_it(case)).collect();
        let ids = shlex::try_join(affected.iter().map(|case| case["id"].as_str().unwrap())).unwrap();
        let wrong = faulty::gtest_with(&[fault], None, &suite, &format!("run {ids} {options} --jobs 1"));
        for case in wrong.report["cases"].as_array().unwrap() {
            cases.push(case.clone());
            cases.last_mut().unwrap()["device"] = right.report["devices"][0].clone();
        }
        suite.write("all.json", &report.to_string());
        let merged = suite.gtest("merge all.json --report report.json").report;
        let with = |wanted| verdicts(&merged).into_iter().filter(move |[_, verdict]| *verdict == wanted);
        let convicted: Vec<&str> = with("wrong").map(|[name, _]| name).collect();
        println!("{mnemonic} convicts {convicted:?} and blocks {}", with("blocked").count());
        assert!(convicted.contains(&mnemonic) && convicted.len() <= 2, "{mnemonic} convicts {convicted:?}");
        let untested = |report: &Value| {
            report["scorecards"][0]["families"].as_array().unwrap().last().unwrap()["untested"].clone()
        };
        assert_eq!(
            untested(&merged),
            untested(&right.report),
            "what {mnemonic} spoils is blocked, not untested"
        );
    }
}
