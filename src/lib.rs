//! gtest: a test language and engine for GPU programs.
//!
//! `docs/architecture.md` is the code map. Each module uses only those that it lists before it.

pub mod check;

pub mod diag;

pub mod ir;

pub mod rdna2;

pub mod memory;

pub mod machine;

pub mod cache;

pub mod shader;

pub mod spirv;

pub mod vulkan;

pub mod formula;

pub mod num;

pub mod syntax;

pub mod case;

pub mod runner;

pub mod compare;

pub mod settings;

pub mod report;

pub mod sweep;

pub mod harness;

pub mod cli;

mod atomic;

mod yaml;

mod stack;

mod lsp;
