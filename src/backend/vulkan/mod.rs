//! Runs dispatches on a Vulkan device.

pub mod amd;
pub mod driver;
