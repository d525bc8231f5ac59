//! gtest: a test language and engine for GPU programs.
//!
//! A Rust project needs only [`harness`]. The other modules are public for this package's own tests,
//! and change freely. `docs/architecture.md` is the code map.

pub mod amd;
pub mod backend;
pub mod base;
pub mod case;
pub mod check;
pub mod cli;
pub mod compare;
pub mod exec;
pub mod formula;
pub mod harness;
pub mod ir;
mod lsp;
pub mod num;
pub mod report;
pub mod settings;
pub mod shader;
pub mod spirv;
pub mod sweep;
pub mod syntax;
