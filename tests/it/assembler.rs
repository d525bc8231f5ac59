//! The assembler's own language, its errors and its limits; and how a program's instructions are found.

use gtest_engine::internal::amd::{
    Artefact, AssemblyOptions, Program, ProgramRequest, Target, assemble, code, disassemble, load,
    machine_code,
};
use gtest_engine::internal::base::diag::TextError;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::llvm;

const WAVE32: AssemblyOptions = AssemblyOptions { target: Target::Rdna2, wave: 32 };

fn refusal(text: &str) -> TextError {
    assemble(text, WAVE32).map(drop).expect_err(text)
}

#[test]
fn directives_macros_and_expressions_give_the_bytes_that_llvm_gives() {
    let text = include_str!("../data/assembler-tour.s");
    let (ours, theirs) = (machine_code(text, WAVE32).unwrap(), llvm::text_section(text, 32));
    assert_eq!(disassemble(&ours, WAVE32), disassemble(&theirs, WAVE32));
}

#[test]
fn a_hardware_register_may_be_given_by_named_fields() {
    let text = "s_getreg_b32 s0, {id: 51, offset: 1, size: 3}
                s_getreg_b32 s0, {size: 3}
                s_getreg_b32 s0, {}
                s_setreg_b32 {offset: 2, id: 1}, s3
                s_setreg_imm32_b32 {id: 1 + 1, size: 32}, 3";
    assert_eq!(machine_code(text, WAVE32).unwrap(), llvm::text_section(text, 32));
}

#[test]
fn a_list_of_addresses_belongs_to_its_instruction() {
    let text = "image_sample_d v[0:3], [v4, v9, v2, v7, v1, v8], s[0:7], s[8:11] dmask:0xf dim:SQ_RSRC_IMG_2D
                s_nop 3";
    let code = llvm::text_section(text, 32);
    let (instruction, size) = code::decode(&code, WAVE32).unwrap();
    assert_eq!(
        (instruction.memory.address, &instruction.more_addresses[..5]),
        (Some(4), &[9, 2, 7, 1, 8][..])
    );
    assert_eq!((size, code::encode(&instruction).len()), (16, 4));
    assert!(disassemble(&code, WAVE32).lines().nth(1).unwrap().starts_with("s_nop 3"));
}

#[test]
fn text_as_people_save_it_gives_the_same_bytes() {
    let clean = machine_code("v_add_f32 v0, v1, v2\ns_nop 0\n", WAVE32).unwrap();
    let saved = "\u{feff}\tV_ADD_F32\tv0 ,v1,\tv2  \r\n\r\n ; caf\u{e9}\r\n  S_NOP 0";
    assert_eq!(machine_code(saved, WAVE32).unwrap(), clean);
}

#[test]
fn an_error_marks_the_text_at_fault_and_gives_the_reason() {
    #[rustfmt::skip]
    let cases = [
        ("v_ad_f32 v0, v1, v2", "v_ad_f32", "did you mean `v_add_f32`?"),
        ("v_add_u32 v0, v1, v2", "v_add_u32", "RDNA2 has `v_add_nc_u32`"),
        ("s_nop 0\n  s_trap 2", "s_trap 2", "does not run"),
        ("s_endpgm\n  s_rfe_b64 s[0:1]", "s_rfe_b64", "does not run"),
        ("v_mul_lo_i32 v0, v1, v2", "v_mul_lo_i32", "the target `gfx1013` has it"),
        ("v_fma_f32 v0, s0, s1, s2", "s2", "constant bus"),
        ("v_lshlrev_b64 v[0:1], s0, s[2:3]", "s[2:3]", "only one scalar"),
        ("v_fma_f32 v0, 1.5, 2.5, v0", "2.5", "only one literal"),
        ("s_add_u32 s0, a - b, b - a\na:\nb:", "b - a", "only one literal"),
        ("s_mov_b64 s[1:2], 0", "s[1:2]", "multiple of 2"),
        ("s_mov_b32 s0, 0x100000000", "0x100000000", "does not fit"),
        ("v_add_f16 v0, 70000.0, v1", "70000.0", "too large or too small for f16"),
        ("v_mov_b32 v256, 0", "v256", "v0 to v255"),
        ("v_mov_b32 v0, V1", "V1", "lower case"),
        ("v_mov_b32 v0, vcc_low", "vcc_low", "did you mean `vcc_lo`?"),
        ("v_cmp_eq_u32 vcc, v0, v1", "vcc", "in wave32 a lane mask is one register"),
        ("v_add_f32_e32 v0, v1, s2", "s2", "expected a vector register"),
        ("v_and_b32 v0, -v1, v2", "v_and_b32 v0, -v1, v2", "takes no `neg`"),
        ("v_add_f32 v0, v1", "v_add_f32", "takes 3 operands, not 2"),
        ("v_add_f64 v[0:1], v[0:1], 0 row_shl:1", "v_add_f64", "has no DPP form"),
        ("v_mov_b32 v0, v1 row_bcast:15", "row_bcast:15", "RDNA has no"),
        ("v_mov_b32 v0, v1 row_shl:1 row_mask:16", "16", "from 0 to 15"),
        ("v_mov_b32 v0, v1 src0_sel:WORD1", "WORD1", "did you mean `WORD_1`?"),
        ("global_load_dword v0, v[0:1], off glx", "glx", "did you mean `glc`?"),
        ("global_load_dword v0, v0, off", "v0", "the address is a pair before `off`"),
        ("global_atomic_add v0, v[0:1], v2, off", "off", "if it has `glc`"),
        ("buffer_load_dword v0, v1, s[0:3], 0", "v1", "`offen` or `idxen`"),
        ("buffer_load_dword v0, off, s[0:3], 0 offset:4096", "4096", "from 0 to 4095"),
        ("v_permlane16_b32 v0, v1, s2, s3 op_sel:[0,0,0,1]", "op_sel:[0,0,0,1]", "two entries"),
        ("v_permlanex16_b32 v0, v1, s2, s3 op_sel:[1,0,1]", "op_sel:[1,0,1]", "two entries"),
        ("s_getreg_b32 s0, {id: 1, id: 2}", "id: 2", "already a field"),
        ("s_getreg_b32 s0, {id: 1, ofset: 2}", "ofset: 2", "did you mean `offset`?"),
        ("s_getreg_b32 s0, {size: 0}", "0", "from 1 to 32"),
        ("s_waitcnt vmcnt(64)", "64", "from 0 to 63"),
        ("s_waitcnt lgkcnt(0)", "lgkcnt(0)", "did you mean `lgkmcnt`?"),
        ("loop: s_branch lop", "lop", "did you mean `loop`?"),
        ("a:\n a: s_nop 0", "a", "already defined"),
        ("s_branch 1b\n1:", "1b", "no label `1:`"),
        ("s_branch far\n.fill 32768, 4\nfar:", "far", "128 KiB"),
        ("s_mov_b32 s0, 1 / (2 - 2)", "1 / (2 - 2)", "division by zero"),
        ("s_mov_b32 s0, (1 + 2", "(", "never closed"),
        ("s_mov_b32 s0, 09", "09", "octal"),
        ("s_mov_b32 s0, 1 # one", "#", "unexpected `#`"),
        ("\u{a0}s_nop 0", "\u{a0}", "U+00A0"),
        ("s_mov_b32 s0, \u{2212}1", "\u{2212}", "U+2212"),
        (".byte 1\ns_nop 0", "s_nop", "multiple of 4"),
        (".byte 256", "256", "8 bits"),
        (".lung 1", ".lung", "did you mean `.long`?"),
        (".if 1\ns_nop 0", ".if", "no `.endif`"),
        (".rept 2\n.if 1\n.endr\n.endif", ".if", "no `.endif`"),
        (".if 0\n.else\n.else\n.endif", ".else", "after an `.else`"),
        (".rept 2\ns_nop 0", ".rept", "no `.endr`"),
        (".endm", ".endm", "closes nothing"),
        ("s_nop 0 /* open", "/*", "no `*/`"),
        (".macro m r\n v_mov_b32 \\r, 0\n.endm\nm s1", "v_mov_b32 \\r, 0", "in the expansion `v_mov_b32 s1, 0`"),
        (".macro m r:req\n.endm\nm", "m", "needs a value for `r`"),
        ("a = b\nb = a\n.long a", "a", "circle"),
        ("s_nop 0\n.long 0xffffffff", ".long 0xffffffff", "is no instruction"),
        ("s_nop 0\ns_code_end", "s_code_end", "must not be reached"),
        ("s_branch 5", "s_branch 5", "leaves the program"),
    ];
    for (text, marked, reason) in cases {
        let error = refusal(text);
        let told = format!("{}; {}", error.message, error.help.unwrap_or_default());
        assert!(told.contains(reason), "{text}: {told}");
        assert_eq!(&text[error.range.unwrap()], marked, "{text}: {told}");
    }
}

#[test]
fn input_past_a_limit_is_refused_and_the_limit_named() {
    let nested = |open: &str, middle: &str, close: &str, depth| {
        [&open.repeat(depth), middle, &close.repeat(depth)].concat()
    };
    let deep = [
        |nested: &dyn Fn(&str, &str, &str) -> String| format!("s_nop {}", nested("(", "1", ")")),
        |nested: &dyn Fn(&str, &str, &str) -> String| nested(".if 1\n", "s_nop 1\n", ".endif\n"),
        |nested: &dyn Fn(&str, &str, &str) -> String| nested(".rept 1\n", "s_nop 1\n", ".endr\n"),
    ];
    for text in deep {
        assert_eq!(
            machine_code(&text(&|a, b, c| nested(a, b, c, 256)), WAVE32),
            machine_code("s_nop 1", WAVE32)
        );
        assert!(refusal(&text(&|a, b, c| nested(a, b, c, 257))).message.contains("limit of 256"));
    }
    let cases = [
        (".macro m\nm\n.endm\nm", "limit of 256"),
        (".rept 1 << 62\ns_nop 0\n.endr", "a million assembler lines"),
        (".rept 2000\n.rept 2000\ns_nop 0\n.endr\n.endr", "a million assembler lines"),
        ("n = 1001\n.rept n\n.rept n\n.if 0\n.endif\n.endr\n.endr", "a million assembler lines"),
        (".macro m a\nm \\a\\a\n.endm\nm x", "limit of 64 MiB"),
        (".fill 1 << 40, 4", "limit of 64 MiB"),
        ("x = later\n.rept 100\nx = x + x\n.endr\nlater:", "limit of 4096 terms"),
    ];
    for (text, limit) in cases {
        assert!(refusal(text).message.contains(limit), "{text}");
    }
    assert_eq!(machine_code(".rept 1 << 62\n.endr", WAVE32), Ok(Vec::new()));
}

#[test]
fn a_program_has_the_instructions_that_can_be_reached_with_their_lines() {
    let text =
        "s_branch over\n.long 0xffffffff, 0xbf800001\nover: s_mov_b32 s0, 100 ; a literal\n.long 0xbf800002";
    let program = assemble(text, WAVE32).unwrap();
    let found = program
        .instructions
        .iter()
        .map(|at| (at.offset, at.instruction.to_string(), &text[at.range.clone().unwrap()]));
    let expected = [
        (0, "s_branch 2", "s_branch over"),
        (12, "s_mov_b32 s0, 0x64", "over: s_mov_b32 s0, 100"),
        (20, "s_nop 2", ".long 0xbf800002"),
    ];
    assert_eq!(
        found.collect::<Vec<_>>(),
        expected.map(|(offset, text, line)| (offset, text.to_owned(), line))
    );
    assert_eq!(program.end, 24);
}

#[test]
fn a_computed_jump_may_reach_any_instruction_even_after_data() {
    // The data looks like an instruction whose literal is the next word.
    let program =
        assemble("s_setpc_b64 s[0:1]\n.long 0xffffffff, 0xbe8003ff\ns_nop 7\ns_code_end", WAVE32).unwrap();
    assert!(
        program.index_at(12).is_some() && program.index_at(4).is_none() && program.index_at(16).is_none()
    );
}

#[test]
fn an_entry_may_be_a_label() {
    let start = |entry| {
        load(
            Artefact::Text("s_nop 0\nsecond: s_nop 1"),
            ProgramRequest { entry: Some(entry), ..ProgramRequest::default() },
        )
    };
    assert_eq!(start("second").unwrap().entry, 4);
    assert_eq!(start("secnod").unwrap_err().help.unwrap(), "did you mean `second`?");
}

#[test]
fn the_two_chips_read_two_encodings_differently() {
    let code = machine_code("v_fmac_legacy_f32 v0, v1, v2\nv_fma_legacy_f32 v0, v1, v2, v3", WAVE32).unwrap();
    let program = Program::from_code(&code, AssemblyOptions { target: Target::Gfx1013, ..WAVE32 }).unwrap();
    let names: Vec<&str> = program.instructions.iter().map(|at| at.instruction.op.mnemonic).collect();
    assert_eq!(names, ["v_mac_legacy_f32", "v_mad_legacy_f32"]);
}

#[test]
fn an_error_in_machine_code_gives_the_offset() {
    let code = machine_code("s_nop 0\ns_mov_b32 s0, 100", WAVE32).unwrap();
    for length in 5..12 {
        let error = Program::from_code(&code[..length], WAVE32).unwrap_err();
        assert_eq!(error.message, "at offset 0x4: the code ends in the middle of an instruction");
    }
}

/// Lines of the tour, with pieces of others spliced in.
fn mangled_text() -> impl Strategy<Value = String> {
    let tour = include_str!("../data/assembler-tour.s");
    let lines = prop::sample::select(tour.lines().collect::<Vec<_>>());
    let pieces: Vec<&str> = tour
        .split_inclusive(|character: char| !character.is_alphanumeric())
        .chain(["\u{e9}", "'", "\"", "9999999999999999999", "-"])
        .collect();
    let splice = |(line, piece, at, cut): (&str, &str, usize, usize)| {
        let at = at % (line.len() + 1);
        format!(
            "{}{}{}\n",
            &line[..at],
            if cut < 6 { piece } else { "" },
            &line[(at + cut % 6).min(line.len())..]
        )
    };
    let line = (lines, prop::sample::select(pieces), 0..200_usize, prop_oneof![0..12_usize, Just(6)])
        .prop_map(splice);
    prop::collection::vec(line, 1..5).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_assembles_or_is_refused_at_a_place_in_it(text in mangled_text()) {
        if let Err(error) = load(Artefact::Text(&text), ProgramRequest::default()) {
            prop_assert!(error.range.clone().is_none_or(|range| text.get(range).is_some()), "{error:?}");
        }
    }

    #[test]
    fn any_bytes_disassemble_to_text_that_gives_them_back(bytes in prop::collection::vec(any::<u8>(), 0..30), wide: bool) {
        let options = AssemblyOptions { wave: if wide { 64 } else { 32 }, ..WAVE32 };
        let loaded = load(Artefact::Binary(&bytes), options.into());
        prop_assert!(loaded.is_err() || loaded.is_ok_and(|program| program.code == bytes));
        prop_assert_eq!(machine_code(&disassemble(&bytes, options), options), Ok(bytes));
    }
}
