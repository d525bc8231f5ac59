//! The swaps that no case can notice: those between opcodes that mean the same, and a few more.

use gtest_engine::internal::amd::isa::Generation;

/// Why a swap that does change the meaning is out of every case's reach, if it is. These count as missed.
pub fn obstacle(generation: Generation, from: &str, to: &str) -> Option<&'static str> {
    match (from, to) {
        ("s_sendmsg", _) => Some("the one message that runs ends a program and has no visible effect"),
        (_, "s_sendmsg" | "s_barrier_wait") => Some("the new opcode is refused with the old one's operand"),
        ("v_fma_f16", "v_fma_mixlo_f16") | ("v_fma_mixlo_f16", "v_fma_f16")
            if generation == Generation::Rdna4 =>
        {
            Some("with f16 sources they differ only outside IEEE mode, which RDNA4 dropped")
        }
        _ => None,
    }
}

/// Why two opcodes of one shape mean the same, if they do.
pub fn reason(a: &str, b: &str) -> Option<&'static str> {
    let are = |pair: [&str; 2]| pair == [a, b] || pair == [b, a];
    if are(["v_mul_lo_u32", "v_mul_lo_i32"]) {
        return Some("the low word of a product does not depend on the signs");
    }
    if are(["v_rcp_f32", "v_rcp_iflag_f32"]) {
        return Some("they differ only in the exception that they raise");
    }
    let (a, b) = (Comparison::named(a)?, Comparison::named(b)?);
    let are_integers_of_one_width = a.kind != "f" && b.kind != "f" && a.width == b.width;
    match (a.relation, b.relation) {
        _ if a.family != b.family => None,
        ("f", "f") | ("t" | "tru", "t" | "tru") => Some("the result is constant, whatever the type"),
        ("eq", "eq") | ("ne", "ne") | ("lg", "lg") if are_integers_of_one_width => {
            Some("equality does not depend on the sign")
        }
        _ => None,
    }
}

/// The parts of a mnemonic such as `v_cmp_eq_i32`.
struct Comparison<'a> {
    family: &'static str,
    relation: &'a str,
    kind: &'a str,
    width: &'a str,
}

impl Comparison<'_> {
    fn named(mnemonic: &str) -> Option<Comparison<'_>> {
        // Not `s_cmpk_`, which extends its constant by the sign.
        let family = ["s_cmp_", "v_cmp_", "v_cmpx_"].into_iter().find(|own| mnemonic.starts_with(own))?;
        let (relation, ty) = mnemonic[family.len()..].split_once('_')?;
        let (kind, width) = ty.split_at(1);
        Some(Comparison { family, relation, kind, width })
    }
}
