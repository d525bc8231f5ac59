//! The conformance suite's cases as they are built for one generation, by the opcodes in their programs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gtest_engine::internal::amd::isa::{Generation, Opcode};
use gtest_engine::internal::backend::Backend;
use gtest_engine::internal::backend::reference::Reference;
use gtest_engine::internal::case::{self, AuditMode, Case, Environment};
use gtest_engine::internal::check::{self, Status};
use gtest_engine::internal::sweep::discover;

const FOLDERS: [&str; 3] = ["cases/rdna2", "cases/rdna3/opcodes", "cases/rdna4/opcodes"];

pub struct Suite {
    by_mnemonic: HashMap<&'static str, Vec<Arc<Built>>>,
}

pub struct Built {
    case: Case,
    passes: OnceLock<bool>,
}

impl Suite {
    pub fn load(generation: Generation) -> Suite {
        let files =
            discover(&FOLDERS.map(|folder| Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))).unwrap();
        let mut cases: Vec<Case> = files.iter().flat_map(|file| build(&file.absolute, generation)).collect();
        cases.retain(|case| case.skip.is_none() && case.xfail.is_none());
        cases.sort_by_key(cost);

        let mut by_mnemonic: HashMap<_, Vec<_>> = HashMap::new();
        for built in cases.into_iter().map(|case| Arc::new(Built { case, passes: OnceLock::new() })) {
            let instructions = built.case.amd_runs().flat_map(|run| &run.program.instructions);
            let mnemonics: BTreeSet<&'static str> = instructions
                .flat_map(|located| located.instruction.operations())
                .map(|own| own.op.mnemonic)
                .collect();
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
        check::run(&self.case, &mut backend, never()).status
    }
}

/// A deadline that is none. A swap that could loop for ever counts its steps instead.
fn never() -> Instant {
    Instant::now() + Duration::from_secs(1 << 30)
}

fn build(path: &Path, generation: Generation) -> Vec<Case> {
    // The audit would run the program without the swap.
    let (audit, generation) = (Some(AuditMode::Off), Some(generation));
    let environment = Environment { audit, generation, ..Environment::of(Reference.capabilities()) };
    let file = case::load(path, &environment).unwrap_or_else(|error| panic!("{error}"));
    let built = file.cases.iter().map(|plan| plan.build(&environment, never()));
    built.map(|case| case.unwrap_or_else(|error| panic!("{error}"))).collect()
}

/// The instructions count first, which puts the programs with loops last.
fn cost(case: &Case) -> (usize, usize) {
    let instructions = case.amd_runs().map(|run| run.program.instructions.len()).sum();
    (instructions, case.dispatches().map(|dispatch| dispatch.grid.waves()).sum())
}
