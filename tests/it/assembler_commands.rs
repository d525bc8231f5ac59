//! `gtest asm`, `gtest disasm` and `gtest ops`.

use crate::suite::Suite;

#[test]
fn what_disasm_prints_assembles_to_the_same_file() {
    let suite = Suite::new(&[(
        "a.s",
        "\u{feff}top: v_cmp_eq_u32 vcc, 100, v1\r\nv_mul_lo_i32 v0, v1, v2\r\ns_branch top",
    )]);
    let chip = "--wave 64 --target gfx1013";
    assert_eq!(suite.gtest(&format!("asm a.s -o a.bin {chip}")).code, Some(0));
    let listing = suite.gtest(&format!("disasm a.bin {chip}")).stdout;
    let lines: Vec<String> =
        listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines,
        [
            "v_cmp_eq_u32_e32 vcc, 0x64, v1 ; 0000",
            "v_mul_lo_i32 v0, v1, v2 ; 0008",
            "s_branch -5 ; 0010 -> 0000"
        ]
    );

    suite.write("b.s", &listing);
    assert_eq!(suite.gtest(&format!("asm b.s -o b.bin {chip}")).code, Some(0));
    assert_eq!(std::fs::read(suite.path("a.bin")).unwrap(), std::fs::read(suite.path("b.bin")).unwrap());
}

#[test]
fn asm_locates_an_error_and_overwrites_nothing() {
    let suite = Suite::new(&[
        ("bad.s", "s_nop 0\n  s_mov_b64 s[1:2], 0\n"),
        ("good.s", "s_nop 0"),
        ("old.bin", "kept"),
    ]);
    let run = suite.gtest("asm bad.s -o old.bin");
    assert!(run.code == Some(1) && run.stderr.contains("bad.s:2:13"), "{}", run.stderr);
    assert_eq!(suite.gtest("asm good.s -o ./good.s").code, Some(2));
    assert_eq!((suite.read("old.bin"), suite.read("good.s")), ("kept".into(), "s_nop 0".into()));
    for wrong_call in
        ["asm none.s -o x.bin", "asm good.s -o x.bin --wave 16", "disasm old.bin --target gfx900"]
    {
        assert_eq!(suite.gtest(wrong_call).code, Some(2), "{wrong_call}");
    }
}

#[test]
fn ops_lists_what_matches_with_its_status() {
    let suite = Suite::new(&[]);
    assert!(suite.gtest("ops").stdout.ends_with("1106 run, 139 refused\n"));
    let listing = suite.gtest("ops 'V_ADD*ci'").stdout;
    assert_eq!(
        listing,
        "v_add_co_ci_u32  VOP2 40 +VOP3 +SDWA +DPP  u32, mask <- u32, u32, mask  runs\n1 run, 0 refused\n"
    );
    assert!(suite.gtest("ops vintrp").stdout.contains("refused: it needs the graphics pipeline"));
    suite.gtest("ops wmma").refuses("try `--target rdna3`");
    let misspelt = suite.gtest("ops v_ad_f32");
    assert!(misspelt.code == Some(2) && misspelt.stderr.contains("did you mean `v_add_f32`?"));
}
