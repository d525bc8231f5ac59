//! The built cases of `cases/rdna2`, by the opcodes in their programs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gtest_engine::internal::amd::isa::Opcode;
use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::Reference;
use gtest_engine::internal::case::{self, Case};
use gtest_engine::internal::check::{self, Status};
use gtest_engine::internal::sweep::discover;

/// No case comes near it, so only a loop that a swap has made endless does.
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Suite {
    by_mnemonic: HashMap<&'static str, Vec<Arc<Built>>>,
}

pub struct Built {
    case: Case,
    passes: OnceLock<bool>,
}

impl Suite {
    pub fn load() -> Suite {
        let files = discover(&[Path::new(env!("CARGO_MANIFEST_DIR")).join("cases/rdna2")]).unwrap();
        let mut cases: Vec<Case> = files.iter().flat_map(|file| build(&file.absolute)).collect();
        cases.retain(|case| case.skip.is_none() && case.xfail.is_none());
        cases.sort_by_key(cost);

        let mut by_mnemonic: HashMap<_, Vec<_>> = HashMap::new();
        for built in cases.into_iter().map(|case| Arc::new(Built { case, passes: OnceLock::new() })) {
            let instructions = built.case.amd_runs().flat_map(|run| &run.program.instructions);
            let mnemonics: BTreeSet<&'static str> =
                instructions.map(|located| located.instruction.op.mnemonic).collect();
            for mnemonic in mnemonics {
                by_mnemonic.entry(mnemonic).or_default().push(Arc::clone(&built));
            }
        }
        Suite { by_mnemonic }
    }

    /// The cheapest come first.
    pub fn cases_with(&self, op: &Opcode) -> &[Arc<Built>] {
        self.by_mnemonic.get(op.mnemonic).map_or(&[], Vec::as_slice)
    }
}

impl Built {
    /// Whether it fails a check or faults on this back end, and passes on the reference.
    pub fn catches(&self, backend: impl Backend) -> bool {
        self.status(backend) == Status::Fail
            && *self.passes.get_or_init(|| self.status(Reference) == Status::Pass)
    }

    fn status(&self, mut backend: impl Backend) -> Status {
        check::run(&self.case, &mut backend, Instant::now() + TIMEOUT).status
    }
}

fn build(path: &Path) -> Vec<Case> {
    let environment = case::Environment::of(Reference.capabilities());
    let file = case::load(path, &environment).unwrap_or_else(|error| panic!("{error}"));
    let built = file.cases.iter().map(|plan| plan.build(&environment, Instant::now() + TIMEOUT));
    built.map(|case| case.unwrap_or_else(|error| panic!("{error}"))).collect()
}

/// The instructions count first, which puts the programs with loops last.
fn cost(case: &Case) -> (usize, usize) {
    let instructions = case.amd_runs().map(|run| run.program.instructions.len()).sum();
    (instructions, case.dispatches().map(|dispatch| dispatch.grid.waves()).sum())
}
