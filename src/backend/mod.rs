//! What runs dispatches.

pub mod reference;
pub mod runner;
pub mod vulkan;
pub mod waves;
