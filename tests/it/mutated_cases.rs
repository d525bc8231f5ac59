//! The parser, the type checker and the evaluator on damaged cases: an error with a place, or a
//! verdict, but never a panic.

use std::path::Path;
use std::time::Instant;

use gtest_engine::internal::backend::reference::Reference;
use gtest_engine::internal::base::diag::Source;
use gtest_engine::internal::case::{self, Environment};
use gtest_engine::internal::check;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::suite::PATIENCE;

/// The cases of `tests/rules` that need no tool, as tokens.
fn corpus() -> Vec<Vec<String>> {
    let mut cases = Vec::new();
    for name in ["syntax", "statements", "places", "formulas", "checks"] {
        let text = std::fs::read_to_string(
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/rules/{name}.txt")),
        )
        .unwrap();
        for block in text.split("=== ").skip(1).filter(|block| block.len() < 1500 && !block.contains("limit"))
        {
            let case = block.split_once('\n').unwrap().1.replace("NOP", "shader rdna2\nend");
            let characters: Vec<char> = case.chars().collect();
            let tokens =
                characters.chunk_by(|a, b| [a, b].iter().all(|own| own.is_alphanumeric() || **own == '_'));
            cases.push(tokens.map(String::from_iter).collect());
        }
    }
    cases
}

/// A loop in the shader, or a range beside a large number. The text decides and not the clock, so that every
/// machine tests the same cases to their ends.
fn may_take_hours(text: &str) -> bool {
    let is_large = |word: &str| word.len() > 4 && word.starts_with(|first: char| first.is_ascii_digit());
    let has_large_number = text.contains("<<")
        || text.contains("**")
        || text.split(|own: char| !own.is_alphanumeric()).any(is_large);
    text.contains("branch") || (text.contains("..") && has_large_number)
}

#[test]
fn a_damaged_case_never_panics() {
    let corpus = corpus();
    let tokens: Vec<&String> = corpus.iter().flatten().collect();
    let environment = Environment { max_buffer_bytes: 1 << 20, ..Environment::default() };
    let config =
        Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let edits = prop::collection::vec((any::<Index>(), any::<Index>(), 0..4), 1..4);
    let outcome = TestRunner::new(config).run(&(any::<Index>(), edits), |(case, edits)| {
        let mut text = case.get(&corpus).clone();
        text.push("\n".into());
        for (at, token, edit) in edits {
            let (at, token) = (at.index(text.len()), (*token.get(&tokens)).clone());
            match edit {
                0 => text[at].clear(),
                1 => text.insert(at, token),
                _ => text[at] = token,
            }
        }
        let text = text.concat();
        if may_take_hours(&text) {
            return Ok(());
        }
        let deadline = Instant::now() + PATIENCE;
        let built = case::load_source(Source::new("a.gtest", &text), &environment)
            .and_then(|file| file.cases[0].build(&environment, deadline));
        match built {
            Ok(case) => drop(check::run(&case, &mut Reference, deadline)),
            Err(error) => prop_assert!(error.to_string().contains("--> "), "{text}\n{error}"),
        }
        Ok(())
    });
    outcome.unwrap();
}
