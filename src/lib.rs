//! gtest: a test language and engine for GPU programs.
//!
//! A Rust project needs only [`harness`]. The other modules are public for this package's own tests,
//! and change freely. `docs/architecture.md` is the code map.

mod atomic;
pub mod cache;
pub mod case;
pub mod check;
pub mod cli;
pub mod compare;
pub mod diag;
pub mod formula;
pub mod harness;
mod inputs;
pub mod ir;
mod lsp;
pub mod machine;
pub mod memory;
pub mod num;
pub mod rdna2;
pub mod report;
pub mod runner;
pub mod settings;
pub mod shader;
pub mod spirv;
mod stack;
pub mod sweep;
pub mod syntax;
pub mod vulkan;
mod yaml;
