//! gtest: a test language and engine for GPU programs.
//!
//! A Rust project needs only [`harness`]. `docs/architecture.md` is the code map.

// The command alone uses some of the engine.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod harness;

mod amd;
mod audit;
mod backend;
mod base;
mod case;
mod check;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod compare;
mod exec;
mod formula;
mod ir;
#[cfg(feature = "cli")]
mod lsp;
mod num;
mod report;
mod script;
mod settings;
mod shader;
mod spirv;
mod sweep;
mod syntax;
mod work;

/// The door for this package's own binary and tests. What is behind it changes freely.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod internal {
    macro_rules! show {
        ($($module:ident)*) => {
            $(pub mod $module {
                pub use crate::$module::*;
            })*
        };
    }
    show!(amd audit backend base case check cli exec formula shader spirv sweep syntax work);
}
