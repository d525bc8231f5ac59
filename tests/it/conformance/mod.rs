//! The conformance suite covers every opcode, and tells each from the others.
//!
//! `examples/swaps.rs` tries every swap; the test here tries a sample.

mod equivalents;
mod suite;
mod swap;

use std::sync::LazyLock;

use gtest_engine::internal::amd::isa::{Generation, Opcode};
use gtest_engine::internal::formula::mix;
use suite::Suite;
use swap::Swap;

use crate::opcode_list::opcodes;

static SUITE: LazyLock<Suite> = LazyLock::new(Suite::load);

fn op(mnemonic: &str) -> &'static Opcode {
    Generation::Rdna2.opcode(mnemonic).unwrap_or_else(|| panic!("there is no `{mnemonic}`"))
}

fn swap(from: &str, to: &str) -> Swap {
    Swap { from: op(from), to: op(to) }
}

#[test]
fn every_opcode_that_runs_has_a_case() {
    let running = opcodes(Generation::Rdna2).into_iter().filter(|row| row.runs).map(|row| row.mnemonic);
    let lacking: Vec<&str> = running.filter(|name| SUITE.cases_with(op(name)).is_empty()).collect();
    assert!(lacking.is_empty(), "no case in cases/rdna2 has {lacking:?}");
}

#[test]
fn the_suite_notices_one_swap_of_each_opcode() {
    let swaps: Vec<Swap> = Swap::all().into_iter().filter(|swap| swap.equivalence().is_none()).collect();
    let by_opcode = swaps.chunk_by(|a, b| a.from == b.from).zip(0..);
    let sample: Vec<Swap> = by_opcode.map(|(own, k)| own[mix(1, k) as usize % own.len()]).collect();
    assert!(sample.len() > 900, "only {} opcodes have a swap", sample.len());
    let tried = swap::try_each(&sample, &SUITE).into_iter();
    let missed: Vec<Swap> = tried.filter(|(_, noticed)| !noticed).map(|(swap, _)| swap).collect();
    assert!(missed.is_empty(), "no case fails for {missed:?}");
}

#[test]
fn a_swap_that_changes_nothing_is_not_noticed() {
    assert!(swap("s_min_i32", "s_min_u32").is_noticed(&SUITE));
    assert!(!swap("s_min_i32", "s_min_i32").is_noticed(&SUITE));
    assert!(!swap("s_cmp_eq_i32", "s_cmp_eq_u32").is_noticed(&SUITE));
}

#[test]
fn a_swap_that_does_not_assemble_is_not_noticed() {
    assert!(!swap("v_mbcnt_lo_u32_b32", "s_mul_i32").is_noticed(&SUITE));
}
