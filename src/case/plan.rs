//! A case that has been found and not yet built.

use std::sync::Arc;

use crate::amd::launch::Mode;
use crate::base::diag::{Diagnostic, Span};
use crate::exec::Grid;
use crate::formula::compile::{Binding, Names, Scope, SizeSet};
use crate::syntax::ast::Statement;

pub struct CaseFile {
    pub cases: Vec<CasePlan>,
}

/// A test with one value chosen for each of its `for` lines.
pub struct CasePlan {
    pub(super) name: String,
    pub(super) test: Arc<Test>,
    pub(super) choices: Vec<Arc<Choice>>,
    /// Why the `for` line after the last choice has no values.
    pub(super) stopped: Option<Diagnostic>,
}

pub struct Test {
    pub name: String,
    pub span: Span,
    /// The statements before the file's first `test`. Of a run of shared `let`s, it has only the last.
    pub preamble: Arc<[Arc<Statement>]>,
    pub shared_lets: Names,
    pub body: Vec<Arc<Statement>>,
}

impl Test {
    pub fn statements(&self) -> impl Iterator<Item = &Arc<Statement>> {
        self.preamble.iter().chain(&self.body)
    }
}

impl CasePlan {
    /// Such as `test name[T=i32,k=3]`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn span(&self) -> &Span {
        &self.test.span
    }

    pub fn test_name(&self) -> &str {
        &self.test.name
    }

    /// On another device, its `for` lines may give other rows.
    pub fn depends_on_device(&self) -> bool {
        self.choices.iter().any(|choice| choice.from_device)
    }

    /// Its test may have cases that are not among its file's here.
    pub fn may_have_other_cases(&self) -> bool {
        self.depends_on_device() || self.stopped.is_some()
    }

    /// Changes with the test's name or the text of any of its statements, and with nothing else.
    pub fn test_hash(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for text in self.test.statements().map(|statement| statement.span.text()).chain([self.test_name()]) {
            hasher.update(text.as_bytes()).update(b"\n");
        }
        format!("{:.16}", hasher.finalize().to_hex())
    }
}

/// One row of a `for` line.
pub struct Choice {
    pub bindings: Vec<Binding>,
    pub read: Surroundings,
    pub label: String,
    pub from_device: bool,
}

/// What a `for` line read to find its rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Surroundings {
    pub sizes: SizeSet,
    pub mode: Option<Mode>,
    /// Zero where it was not read.
    grid: Grid,
}

impl Surroundings {
    pub fn of(scope: &Scope, sizes: SizeSet, reads_mode: bool) -> Surroundings {
        let Grid { wave, threads, groups } = scope.sizes.grid;
        let if_read = |size: SizeSet, value: u32| if sizes.overlaps(size) { value } else { 0 };
        let grid = Grid {
            wave: if_read(SizeSet::WAVE, wave),
            threads: threads.map(|size| if_read(SizeSet::THREADS, size)),
            groups: groups.map(|size| if_read(SizeSet::GROUPS, size)),
        };
        Surroundings { sizes, mode: reads_mode.then_some(scope.mode), grid }
    }
}
