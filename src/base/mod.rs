//! Plumbing that knows nothing of the language or of a device.

pub mod cache;
pub mod diag;
pub mod files;
pub mod inputs;
pub mod memory;
pub mod stack;
pub mod yaml;
