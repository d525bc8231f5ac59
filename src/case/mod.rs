//! A file's syntax tree -> its cases, each type-checked and compiled. Nothing here needs a device.
//!
//! `load` and `matrix` find the cases cheaply, as plans. `build` turns one plan into the steps that `check`
//! runs: it hands each statement to the setup that owns it (`amd`, `module`, or `contents` for what fills
//! memory), and all of them write into one `draft`.

mod addresses;
mod allowed;
mod amd;
mod audit_mode;
mod build;
mod contents;
mod declarations;
mod draft;
mod draw;
mod environment;
mod expectation;
mod footprint;
mod generations;
mod labels;
mod load;
mod matrix;
mod model;
mod module;
mod opencl;
mod place;
mod plan;
mod register_place;
mod rounds;
mod rule;
mod shader;
mod shader_text;
mod shape;
mod store;

pub use allowed::Allowed;
pub use audit_mode::AuditMode;
pub use environment::Environment;
pub use load::{load, load_source};
pub use model::{Case, Check, CheckKind, Comparison, Dispatch, Formulas, Step, Store, Write};
pub use plan::{CaseFile, CasePlan};
pub use shader_text::ShaderText;

const MAX_CASES: usize = 100_000;
const MAX_STATEMENTS: u64 = 1_000_000;
