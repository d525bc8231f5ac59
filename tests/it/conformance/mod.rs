//! In each generation, the conformance suite covers every opcode, and tells each from the others.
//!
//! `examples/swaps.rs` tries every swap; the tests here try a sample.

mod equivalents;
mod suite;
mod swap;

use std::sync::OnceLock;

use gtest_engine::internal::amd::isa::{Generation, Opcode};
use gtest_engine::internal::formula::mix;
use suite::Suite;
use swap::Swap;

use crate::opcode_list::opcodes;

fn suite(generation: Generation) -> &'static Suite {
    static SUITES: [OnceLock<Suite>; Generation::ALL.len()] =
        [const { OnceLock::new() }; Generation::ALL.len()];
    SUITES[generation as usize].get_or_init(|| Suite::load(generation))
}

fn op(generation: Generation, mnemonic: &str) -> &'static Opcode {
    generation.opcode(mnemonic).unwrap_or_else(|| panic!("{generation} has no `{mnemonic}`"))
}

fn is_noticed(generation: Generation, from: &str, to: &str) -> bool {
    Swap { from: op(generation, from), to: op(generation, to) }.is_noticed(suite(generation))
}

#[test]
fn every_opcode_that_runs_has_a_case() {
    for generation in Generation::ALL {
        let listed =
            opcodes(generation).into_iter().filter(|row| row.runs).map(|row| op(generation, row.mnemonic));
        let running = listed.chain(generation.opcodes().iter().filter(|op| op.refusal().is_none()));
        let lacking = running.filter(|op| suite(generation).cases_with(op).is_empty());
        let lacking: Vec<&str> = lacking.map(|op| op.mnemonic).collect();
        assert!(lacking.is_empty(), "no case for {generation} has {lacking:?}");
    }
}

#[test]
fn the_suite_notices_one_swap_of_each_opcode() {
    for generation in Generation::ALL {
        let mut swaps = Swap::all(generation);
        swaps.retain(|swap| swap.equivalence().or(swap.obstacle()).is_none());
        let by_opcode = swaps.chunk_by(|a, b| a.from == b.from).zip(0..);
        let sample: Vec<Swap> = by_opcode.map(|(own, k)| own[mix(1, k) as usize % own.len()]).collect();
        assert!(sample.len() > 900, "only {} opcodes of {generation} have a swap", sample.len());
        let tried = swap::try_each(&sample, suite(generation)).into_iter();
        let missed: Vec<Swap> = tried.filter(|(_, noticed)| !noticed).map(|(swap, _)| swap).collect();
        assert!(missed.is_empty(), "no case for {generation} fails for {missed:?}");
    }
}

#[test]
fn a_swap_that_changes_nothing_is_not_noticed() {
    assert!(is_noticed(Generation::Rdna2, "s_min_i32", "s_min_u32"));
    assert!(!is_noticed(Generation::Rdna2, "s_min_i32", "s_min_i32"));
    assert!(!is_noticed(Generation::Rdna2, "s_cmp_eq_i32", "s_cmp_eq_u32"));
    assert!(is_noticed(Generation::Rdna4, "v_dual_min_num_f32", "v_dual_max_num_f32"));
    assert!(!is_noticed(Generation::Rdna4, "v_dual_min_num_f32", "v_dual_min_num_f32"));
}

#[test]
fn a_swap_that_does_not_assemble_is_not_noticed() {
    assert!(!is_noticed(Generation::Rdna2, "v_mbcnt_lo_u32_b32", "s_mul_i32"));
}
