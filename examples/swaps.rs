//! Runs each opcode as each other of its shape, and counts the swaps that the conformance suite notices.
//!
//! `cargo run --release --example swaps GENERATION [PREFIX...]` tries the opcodes whose names start so, or all.

#[path = "../tests/it/conformance/equivalents.rs"]
mod equivalents;
#[path = "../tests/it/conformance/suite.rs"]
mod suite;
#[path = "../tests/it/conformance/swap.rs"]
mod swap;

use std::collections::BTreeMap;
use std::process::ExitCode;

use gtest_engine::internal::amd::Target;
use suite::Suite;
use swap::Swap;

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let Some(generation) = arguments.next().and_then(|name| Target::from_name(&name)).map(Target::generation)
    else {
        eprintln!("usage: swaps rdna2|rdna3|rdna4 [PREFIX...]");
        return ExitCode::from(2);
    };
    let prefixes: Vec<String> = arguments.collect();
    let mut swaps = Swap::all(generation);
    swaps
        .retain(|swap| prefixes.is_empty() || prefixes.iter().any(|own| swap.from.mnemonic.starts_with(own)));
    if swaps.is_empty() {
        eprintln!("no opcode that starts so has a swap");
        return ExitCode::from(2);
    }

    let tried = swap::try_each(&swaps, &Suite::load(generation));
    summarize(&tried);
    let mut is_sound = true;
    for (swap, noticed) in &tried {
        match (noticed, swap.equivalence(), swap.obstacle()) {
            (true, None, _) | (false, Some(_), _) => continue,
            (false, None, Some(obstacle)) => {
                println!("missed, since {obstacle}: {swap:?}");
                continue;
            }
            (false, None, None) => println!("missed: {swap:?}"),
            (true, Some(_), _) => println!("listed as equivalent, yet noticed: {swap:?}"),
        }
        is_sound = false;
    }
    if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn summarize(tried: &[(Swap, bool)]) {
    let mut reasons: BTreeMap<&str, usize> = BTreeMap::new();
    for reason in tried.iter().filter_map(|(swap, _)| swap.equivalence()) {
        *reasons.entry(reason).or_default() += 1;
    }
    for (reason, count) in reasons {
        println!("{count} equivalent: {reason}");
    }
    let tally = |title: &str, belongs: fn(&Swap) -> bool| {
        let counted = tried.iter().filter(|(swap, _)| belongs(swap) && swap.equivalence().is_none());
        let noticed = counted.clone().filter(|(_, noticed)| *noticed).count();
        println!("{title}: {noticed} of {} swaps noticed", counted.count());
    };
    tally("same operand widths", |_| true);
    tally("same operand types", |swap| swap.from.signature == swap.to.signature);
}
