use serde_json::json;

use super::*;

/// A row is how many cases, their reason, and their opcodes and causes; the wrapper's opcodes follow a `+`.
/// Returns each verdict but `right`.
fn verdicts(rows: &[(usize, &str, &str)]) -> String {
    let case = |&(count, reason, words): &(usize, &str, &str)| {
        let (words, wrapper) = words.split_once(" + ").unwrap_or((words, ""));
        let wrapper = Vec::from_iter(wrapper.split_whitespace());
        let (opcodes, causes): (Vec<&str>, Vec<&str>) = words.split(' ').partition(|word| word.contains('_'));
        let case = json!({
            "id": "a.gtest::t", "file": "a.gtest", "path": "a.gtest", "device": "d", "status": "fail", "message": "",
            "seconds": 0, "reason": reason, "opcodes": opcodes, "causes": causes, "wrapper_opcodes": wrapper,
        });
        vec![serde_json::from_value::<CaseResult>(case).unwrap(); count]
    };
    let card = Scorecard::all("d", &rows.iter().flat_map(case).collect::<Vec<_>>()).remove(0);
    let opcodes = card.opcodes.iter().map(|own| (own.mnemonic.clone(), &own.score));
    let all = opcodes.chain(card.causes.iter().map(|own| (own.cause.to_string(), &own.score)));
    let text = |(name, score): (String, &Score)| {
        format!(
            "{name} {}{}",
            score.verdict,
            score.blocked_by.as_ref().map_or(String::new(), |by| format!(" by {by}"))
        )
    };
    let lines: BTreeSet<String> = all.filter(|(_, score)| score.verdict != Grade::Right).map(text).collect();
    Vec::from_iter(lines).join(", ")
}

#[test]
fn what_depends_on_a_wrong_opcode_is_blocked() {
    let rows = [
        (2, "mismatch", "ds_read_b32 ds_write_b32 s_waitcnt"),
        (3, "mismatch", "ds_add_u32 ds_read_b32 ds_write_b32 s_waitcnt"),
        (1, "held", "ds_read_u8 ds_write_b32 s_waitcnt"),
        (9, "held", "ds_read_b64 ds_write_b32 s_waitcnt"),
    ];
    assert_eq!(verdicts(&rows), "ds_add_u32 blocked by ds_read_b32, ds_read_b32 wrong");
}

#[test]
fn many_wrong_opcodes_do_not_convict_what_they_have_in_common() {
    let rows = [
        (1, "held", "v_lshlrev_b32"),
        (1, "held", "ds_read_b32 s_waitcnt v_lshlrev_b32"),
        (1, "held", "ds_read_u8 s_waitcnt v_lshlrev_b32"),
        (1, "mismatch", "ds_read_u8 s_waitcnt v_lshlrev_b32"),
        (1, "mismatch", "ds_read_i8 s_waitcnt v_lshlrev_b32"),
        (1, "crash", "ds_read_i16 s_waitcnt v_lshlrev_b32"),
    ];
    assert_eq!(verdicts(&rows), "ds_read_i16 wrong, ds_read_i8 wrong, ds_read_u8 wrong");
}

#[test]
fn nothing_in_an_unexplained_failure_is_right() {
    let rows =
        [(1, "held", "s_waitcnt v_not_b32"), (1, "mismatch", "s_waitcnt v_and_b32 v_or_b32 v_xor_b32")];
    assert_eq!(verdicts(&rows), "s_waitcnt suspect, v_and_b32 suspect, v_or_b32 suspect, v_xor_b32 suspect");
}

#[test]
fn a_shared_cause_takes_the_blame_for_its_opcodes() {
    let with = |reason| {
        let plain = ["v_and_b32", "v_or_b32", "v_xor_b32"].map(|opcode| (2, "held", opcode));
        let in_dpp = ["v_and_b32 dpp", "v_or_b32 dpp", "v_xor_b32 dpp"].map(|opcode| (1, reason, opcode));
        verdicts(&[plain, in_dpp].concat())
    };
    assert_eq!(with("refused"), "dpp unsupported");
    assert_eq!(
        with("mismatch"),
        "dpp wrong, v_and_b32 blocked by dpp, v_or_b32 blocked by dpp, v_xor_b32 blocked by dpp"
    );
}

#[test]
fn a_refusal_with_no_offset_is_placed() {
    let rows = [
        (1, "refused", "v_perm_b32 v_or_b32"),
        (1, "refused", "v_perm_b32 v_not_b32"),
        (1, "held", "v_or_b32"),
        (1, "skip_statement", "v_xor_b32"),
        (1, "hazard", "v_or_b32"),
    ];
    assert_eq!(verdicts(&rows), "v_not_b32 blocked by v_perm_b32, v_perm_b32 unsupported");
}

/// A translator that is half done, whose bad cases all have `v_mov_b32` as well.
#[test]
fn many_bad_opcodes_do_not_convict_a_common_one_that_mostly_works() {
    let bad = ["v_and_b32", "v_or_b32", "v_xor_b32", "v_not_b32"];
    let with = |reason, place: &str| {
        let words = bad.map(|opcode| format!("{opcode}{place}v_mov_b32"));
        let mut rows =
            vec![(1, reason, "v_mov_b32"), (1, "held", "s_not_b32"), (6, "held", "s_or_b32 + v_mov_b32")];
        rows.extend(words.iter().map(|words| (1, reason, words.as_str())));
        verdicts(&rows)
    };
    let all =
        |grade| ["and", "mov", "not", "or", "xor"].map(|name| format!("v_{name}_b32 {grade}")).join(", ");
    assert_eq!(with("mismatch", " + "), all("wrong"));
    assert_eq!(with("refused", " "), all("unsupported"));
}
