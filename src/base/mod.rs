//! Plumbing that knows nothing of the language or of a device.

pub mod cache;
pub mod ci;
pub mod diag;
pub mod drivers;
pub mod files;
pub mod hex_float;
pub mod inputs;
pub mod memory;
pub mod mix;
pub mod png;
pub mod radix;
pub mod simd;
pub mod stack;
pub mod subprocess;
pub mod yaml;
