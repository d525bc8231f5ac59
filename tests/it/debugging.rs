//! `gtest trace`, `gtest show`, and the note that names who wrote a wrong value.

use crate::suite::Suite;

const MANUAL: &str = include_str!("../../docs/debugging.md");

/// The fenced blocks of the manual that have this language.
fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    MANUAL.split("```").filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn halve() -> Suite {
    let [halve, shift] = [0, 2].map(|at| blocks("text").nth(at).unwrap());
    Suite::new(&[("halve.gtest", halve), ("shift.gtest", shift)])
}

#[test]
fn the_manual_shows_what_the_commands_print() {
    let suite = halve();
    assert_eq!(blocks("console").count(), 3);
    for session in blocks("console") {
        let (command, output) = session.split_once('\n').unwrap();
        suite.gtest(command.strip_prefix("$ gtest ").unwrap()).says(output);
    }
    suite.run("halve.gtest").says(blocks("text").nth(1).unwrap());
}

#[test]
fn a_trace_follows_every_wave_through_loops_and_ends_with_the_verdict() {
    let case = "wave 64\nthreads 66\nlds 8\nshader rdna2
        v_cvt_f64_u32 v[2:3], 3
        s_mov_b32 s4, 1
        again: s_sub_u32 s4, s4, 1
        s_cbranch_scc0 again
        v_cmp_eq_u32 vcc, 65, v0
        s_mov_b64 exec, vcc
        v_mov_b32 v1, 2
        ds_write_b16 v1, v0
        end\nexpect v[2:3] = f64(3)";
    let suite = Suite::new(&[("a.gtest", case)]);
    let run = suite.gtest("trace a.gtest");
    run.ends(0, "pass").says("wave 1, lanes 64..66").says("v[2:3][0..64] = 0x4008000000000000 (3.0)");
    run.says("lds+0x2 = 0x0041 (65), was 0xcdcd (52685), by lane 65").says("vcc=0000000000000002 scc=1");
    assert_eq!(run.stdout.matches("7: again: s_sub_u32").count(), 4);
    let other_lane = suite.gtest("trace a.gtest --lane 64").stdout;
    assert!(other_lane.contains("wave 1") && !other_lane.contains("wave 0") && !other_lane.contains("lds+"));
    assert_eq!(halve().gtest("trace halve.gtest").code, Some(1));
}

#[test]
fn a_name_that_fits_no_one_case_is_refused_with_the_choices() {
    let glsl =
        "test \"g\"\nbuffer b: u32[1] = 1\nshader glsl\n#version 450\nvoid main() {}\nend\nexpect b = 1\n";
    let text =
        format!("test \"t\"\nfor k in 0..2\nshader rdna2\nv_mov_b32 v1, ${{k}}\nend\nexpect v1 = k\n{glsl}");
    let suite = Suite::new(&[("a.gtest", &text)]);
    suite.gtest("trace a.gtest::t").refuses("a.gtest::t[k=1]");
    suite.gtest("show a.gtest::u").refuses("names no case");
    suite.gtest("trace 'a.gtest::t[k=1]' --lane 32").refuses("there is no lane 32");
    suite.gtest("show a.gtest::g --only code").refuses("has that part");
    suite.gtest("show a.gtest::g").says("void main").says("OpEntryPoint");
    suite.gtest("show 'a.gtest::t[k=1]'").says("v_mov_b32 v1, 1").says("7e020281").says("OpEntryPoint");
}

#[test]
fn the_note_names_the_writer_of_that_lane_half_or_byte() {
    let shader = "threads 64\nbuffer out: u32[64]\ns[0:1] = address(out)\nv9 = 1\nshader rdna2
        v_mov_b32 v2, 0
        v_lshlrev_b32 v3, 2, v0
        global_store_dword v3, v2, s[0:1]
        v_cmpx_gt_u32 40, v0
        v_and_b32 v2, 0, v0
        v_cmpx_gt_u32 4, v0
        global_load_short_d16_hi v2, v3, s[0:1]
        global_store_byte v3, v0, s[0:1] offset:5
        s_mov_b32 s4, 1
        s_not_b32 s5, 0
        end\n";
    let checks = [
        ("expect v2 = lane == 50 ? 1 : any", "`v_mov_b32` last"),
        ("expect v2 = lane == 39 ? 1 : any", "`v_and_b32` last"),
        ("expect v2 = 1", "`global_load_short_d16_hi` last"),
        ("expect v2.lo = 1\nexpect v2.hi = any", "`v_mov_b32` last"),
        ("expect s[4:5] = 1", "`s_not_b32` last"),
        ("expect exec = lane < 5", "`v_cmpx_gt_u32` last"),
        ("expect v9 = 0", "no instruction wrote"),
        ("expect out[4] = 0", "`global_store_byte` in lane 3 last"),
        ("expect out[60] = 1", "`global_store_dword` in lane 60 last"),
    ];
    let tests: String = checks
        .iter()
        .enumerate()
        .map(|(index, (check, _))| format!("test \"{index}\"\n{check}\nexpect out = any\n"))
        .collect();
    let run = Suite::new(&[("a.gtest", &format!("{shader}{tests}"))]).run("a.gtest");
    assert_eq!(run.statuses(), ["fail"; 9]);
    for (message, (check, note)) in run.column("message").into_iter().zip(checks) {
        assert!(message.contains(&format!("note: {note}")), "{check}: {message}");
    }
}
