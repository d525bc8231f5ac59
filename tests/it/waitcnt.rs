//! The rule that a load's result may not be read before some path has waited for it.
//!
//! `kernels.rs` shows that it raises no alarm on a compiler's output.

use gtest_engine::internal::amd::{Artefact, AssemblyOptions, ProgramRequest, Target, load, machine_code};
use gtest_engine::internal::base::diag::TextError;

/// Lines are parted by ` / `, and a few instructions have short names.
fn expand(short: &str) -> String {
    const SHORT_NAMES: &str = r"
        .macro vload n
          global_load_dword v\n, v0, s[0:1]
        .endm
        .macro lds_load n
          ds_read_b32 v\n, v0
        .endm
        .macro sload n
          s_load_dword s\n, s[0:1]
        .endm
    ";
    format!("{SHORT_NAMES}\n{}", short.replace(" / ", "\n").replace("use ", "v_mov_b32 v99, "))
}

fn check(text: &str) -> Result<(), TextError> {
    load(Artefact::Text(text), ProgramRequest::default()).map(drop)
}

#[test]
fn a_read_that_no_path_waited_for_is_refused() {
    let refused = [
        "vload 1 / use v1",
        "vload 1 / s_waitcnt lgkmcnt(0) / use v1",
        "vload 1 / s_waitcnt_vscnt null, 0 / use v1",
        "vload 1 / vload 2 / s_waitcnt vmcnt(1) / use v2",
        "vload 1 / global_store_dword v0, v0, s[0:1] / s_waitcnt vmcnt(1) / use v1",
        "vload 1 / global_atomic_add v0, v0, s[0:1] / s_waitcnt vmcnt(1) / use v1",
        "global_atomic_add v1, v0, v0, s[0:1] glc / use v1",
        "buffer_atomic_add v1, off, s[0:3], 0 glc / use v1",
        "global_load_dwordx4 v[4:7], v0, s[0:1] / use v7",
        "vload 1 / global_store_dword v0, v1, s[0:1]",
        "vload 3 / global_load_dword v4, v[2:3], off",
        "vload 1 / v_fmac_f32 v1, v2, v3",
        "sload 4 / sload 5 / s_waitcnt lgkmcnt(1) / use s4",
        "sload 7 / buffer_load_dword v1, off, s[4:7], 0",
        "s_load_dword vcc_lo, s[0:1] / s_cbranch_vccz 0",
        "s_load_dword vcc_lo, s[0:1] / v_cndmask_b32 v1, v2, v3, vcc_lo",
        "lds_load 1 / sload 4 / s_waitcnt lgkmcnt(1) / use v1",
        "ds_bpermute_b32 v1, v0, v0 / s_waitcnt vmcnt(0) / use v1",
        "flat_load_dword v1, v[2:3] / s_waitcnt lgkmcnt(0) / use v1",
        "flat_load_dword v1, v[2:3] / s_waitcnt vmcnt(0) / use v1",
        "global_load_short_d16_hi v1, v0, s[0:1] / use v1",
        "global_load_short_d16_hi v1, v0, s[0:1] / ds_write_b8_d16_hi v0, v1",
        "global_load_short_d16 v1, v0, s[0:1] / ds_write_b16 v0, v1",
        "global_load_short_d16 v1, v0, s[0:1] / global_load_short_d16_hi v1, v0, s[0:1] / v_add_f16 v2, v1, v1",
        "s_cbranch_execz 1f / vload 1 / 1: use v1",
        "1: use v1 / vload 1 / s_cbranch_scc1 1b",
        "vload 1 / 1: use v1 / s_waitcnt vmcnt(0) / s_cbranch_scc1 1b",
        "vload 1 / v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE / v_add_f16 v2, v1, v1",
        "1: vload 1 / use v1 / s_waitcnt vmcnt(0) / s_cbranch_scc1 1b",
        "vload 1 / s_call_b64 s[4:5], 1f / s_endpgm / 1: use v1 / s_setpc_b64 s[4:5]",
    ];
    for short in refused {
        let error = check(&expand(short)).expect_err(short);
        assert!(error.message.contains("is read before any `s_waitcnt`"), "{short}: {error:?}");
    }
}

#[test]
fn a_read_that_some_path_waited_for_is_accepted() {
    let accepted = [
        "vload 1",
        "vload 1 / use v2",
        "vload 1 / s_waitcnt vmcnt(0) / use v1",
        "vload 1 / s_waitcnt 0 / use v1",
        "vload 1 / s_waitcnt_vmcnt null, 0 / use v1",
        "vload 1 / vload 2 / s_waitcnt vmcnt(1) / use v1",
        "vload 1 / .rept 63 / vload 2 / .endr / use v1",
        "vload 1 / v_mov_b32 v1, 0 / use v1",
        "buffer_atomic_add v1, off, s[0:3], 0 / use v1",
        "lds_load 1 / ds_write_b32 v0, v0 / sload 4 / s_waitcnt lgkmcnt(1) / use v1",
        "sload 4 / s_waitcnt_lgkmcnt null, 0 / use s4",
        "flat_load_dword v1, v[2:3] / s_waitcnt vmcnt(0) / s_waitcnt lgkmcnt(0) / use v1",
        "flat_load_dword v1, v[2:3] / flat_load_dword v4, v[2:3] / s_waitcnt vmcnt(1) lgkmcnt(1) / use v1",
        "lds_load 1 / flat_store_dword v[2:3], v0 / s_waitcnt lgkmcnt(1) / use v1",
        "ds_read_u16_d16 v1, v0 / ds_read_u16_d16_hi v1, v0 / s_waitcnt lgkmcnt(0) / use v1",
        "global_load_short_d16_hi v1, v0, s[0:1] / ds_write_b16 v0, v1 / global_store_byte v0, v1, s[0:1]",
        "ds_read_u16_d16 v1, v0 / global_store_short_d16_hi v0, v1, s[0:1]",
        "ds_read_u16_d16_hi v1, v0 / buffer_store_format_d16_x v1, off, s[0:3], 0",
        "ds_read_u16_d16 v1, v0 / ds_read_u16_d16_hi v1, v0 / s_waitcnt lgkmcnt(1) / v_add_f16 v2, v1, v1",
        "vload 1 / s_cbranch_execz 1f / s_waitcnt vmcnt(0) / 1: use v1",
        "vload 1 / 1: vload 2 / s_waitcnt vmcnt(1) / use v1 / vload 1 / s_cbranch_scc1 1b",
        "vload 1 / s_swappc_b64 s[30:31], s[4:5] / use v1",
    ];
    for short in accepted {
        assert_eq!(check(&expand(short)), Ok(()), "{short}");
    }
}

#[test]
fn the_error_names_the_read_the_load_and_the_wait() {
    let text = "s_load_dwordx2 s[4:5], s[0:1], 8\ns_mov_b32 s6, s5";
    let error = check(text).unwrap_err();
    let message = "s5 is read before any `s_waitcnt` has waited for `s_load_dwordx2 s[4:5], s[0:1], 0x8`";
    assert_eq!((&text[error.range.unwrap()], error.message.as_str()), ("s_mov_b32 s6, s5", message));
    assert!(error.help.unwrap().contains("`s_waitcnt lgkmcnt(0)`"));

    let code = machine_code(text, AssemblyOptions { target: Target::Rdna2, wave: 32 }).unwrap();
    let error = load(Artefact::Binary(&code), ProgramRequest::default()).unwrap_err();
    assert_eq!(error.message, format!("at offset 0x8, `s_mov_b32 s6, s5`: {message}"));
}
