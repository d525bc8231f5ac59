//! Runs `rdna2` programs in another process, such as an adapter around somebody's translator.
//! `docs/runners.md` is the specification.
//!
//! A runner gets what hardware gets and returns memory alone, or a module that gtest runs to get that memory. So `wrapper` puts code around a program
//! that loads and stores its registers. Invariant: only a whole, timely reply to the very request, in
//! which every lane has reached the wrapper's end, becomes a result.

mod client;
mod module_layout;
mod module_reply;
mod process;
pub mod protocol;
mod server;
mod wrapper;

pub use client::Runner;
pub use server::serve;
