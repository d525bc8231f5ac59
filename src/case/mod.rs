//! A file's syntax tree -> its cases, each type-checked and compiled. Nothing here needs a device.
//!
//! `load` finds the cases cheaply; `CasePlan::build` turns one into the steps that `check` runs.

mod bindings;
mod build;
mod declarations;
mod dispatch;
mod expectation;
mod images;
mod kernel;
mod labels;
mod load;
mod matrix;
mod model;
mod place;
mod register_place;
mod registers;
mod setup;
mod shader_text;
mod shape;
mod store;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::base::diag::{Diagnostic, Span};
use crate::exec::Capabilities;
use crate::formula::compile::Probe;
use crate::shader;
use crate::syntax::ast::Statement;
pub use declarations::MAX_LANES;
pub use dispatch::MAX_RDNA2_THREADS;
pub use load::{load, load_source};
pub use model::{Case, Check, CheckKind, Comparison, Dispatch, Formulas, Step, Store, Write};
pub use shader_text::ShaderText;

const MAX_CASES: usize = 100_000;
const MAX_STATEMENTS: u64 = 1_000_000;

/// What a case can learn about where it runs, and the suite's settings.
#[derive(Clone, Debug)]
pub struct Environment {
    pub driver: String,
    pub subgroup_size: u32,
    /// Stands in for every `seed` statement.
    pub seed: Option<u64>,
    pub max_buffer_bytes: u64,
    pub compilers: shader::Settings,
    /// For finding a file's cases. The default is a backstop: a sweep bounds the time itself.
    pub expansion_time: Duration,
    pub probe: Option<Arc<Probe>>,
}

impl Default for Environment {
    fn default() -> Environment {
        Environment {
            driver: String::new(),
            subgroup_size: 32,
            seed: None,
            max_buffer_bytes: 4 << 30,
            compilers: shader::Settings::default(),
            expansion_time: Duration::from_secs(3600),
            probe: None,
        }
    }
}

impl Environment {
    pub fn of(device: &Capabilities) -> Environment {
        Environment {
            driver: device.driver.clone(),
            subgroup_size: device.subgroup_size,
            ..Environment::default()
        }
    }
}

pub struct CaseFile {
    pub cases: Vec<CasePlan>,
}

/// A test with one value chosen for each of its `for` lines.
pub struct CasePlan {
    name: String,
    test: Arc<Test>,
    choices: Vec<Arc<matrix::Choice>>,
    /// Why the `for` line after the last choice has no values.
    stopped: Option<Diagnostic>,
}

struct Test {
    name: String,
    span: Span,
    preamble: Arc<[Arc<Statement>]>,
    body: Vec<Arc<Statement>>,
}

impl Test {
    fn statements(&self) -> impl Iterator<Item = &Arc<Statement>> {
        self.preamble.iter().chain(&self.body)
    }
}

impl CasePlan {
    /// Such as `test name[T=i32,k=3]`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn test_name(&self) -> &str {
        &self.test.name
    }

    /// An error at or after the deadline means that time ran out.
    pub fn build(&self, environment: &Environment, deadline: Instant) -> Result<Case, Diagnostic> {
        build::build(self, environment, deadline).map_err(|error| error.at(&self.test.span))
    }
}
