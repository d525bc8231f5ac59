//! Shaders on the CPU reference. The cases of `tests/reference` hold its values to formulas.

use crate::suite::{Run, Suite};

fn run_in_place(paths: &[&str], options: &str) -> Run {
    let quoted = |path: &&str| {
        shlex::try_quote(&format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap().into_owned()
    };
    let paths: Vec<String> = paths.iter().map(quoted).collect();
    Suite::new(&[]).run(&format!("{} --snapshots off {options}", paths.join(" ")))
}

#[test]
fn every_family_of_instructions_gives_what_its_formula_does() {
    let run = run_in_place(&["tests/reference"], "");
    assert!(run.statuses().len() >= 45 && run.statuses().iter().all(|status| *status == "pass"));
}
