//! gtest: a test language and engine for GPU programs.
//!
//! A Rust project needs only [`harness`]. `docs/architecture.md` is the code map.

pub mod harness;

mod amd;
mod audit;
mod backend;
mod base;
mod case;
mod check;
mod cli;
mod compare;
mod exec;
mod formula;
mod ir;
mod lsp;
mod num;
mod report;
mod settings;
mod shader;
mod spirv;
mod sweep;
mod syntax;
mod work;

/// The door for this package's own binary and tests. What is behind it changes freely.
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
