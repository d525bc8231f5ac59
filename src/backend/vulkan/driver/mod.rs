//! Modules and bytes in, bytes out. The only user of ash, and the only unsafe code.
//!
//! Invariants that every `unsafe` block here relies on:
//! - a handle lives as long as the `Owned` that lists it, which keeps its device alive;
//! - `Context::submit` returns only when the device has finished, or else marks the device as
//!   stuck, after which nothing is submitted, reused or destroyed;
//! - a user's module was validated, and checked against the device's features and limits.
#![allow(unsafe_code)]

mod addresses;
mod buffer;
mod context;
mod dispatch;
mod features;
mod image;
mod info;
mod instance;
mod layout;
mod limits;
mod pipeline;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use buffer::Buffer;
pub use dispatch::ModuleDispatch;
pub use info::{DeviceInfo, Kind, choose};
pub use limits::Limits;
pub use pipeline::Pipeline;

use context::Context;
use instance::Instance;

use crate::exec::{OpenError, Stop};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// An index, or part of a device's or driver's name. The default is the best device.
    pub selector: Option<String>,
    /// Runs under Khronos's validation layer.
    pub validate: bool,
    /// Copies buffers to and from device-local memory, as on a discrete GPU, on any device.
    pub stage: bool,
}

/// Every usable device, in the loader's order. It is never empty.
pub fn list() -> Result<Vec<DeviceInfo>, OpenError> {
    Instance::new(false)?.devices()
}

/// An open device. Threads may share it, and their dispatches then take turns.
pub struct Device {
    pub info: DeviceInfo,
    context: Arc<Context>,
    pipelines: pipeline::Cache,
    spare_buffers: buffer::Pool,
    stages_buffers: bool,
}

impl Device {
    pub fn open(options: &Options) -> Result<Device, OpenError> {
        let instance = Instance::new(options.validate)?;
        let info = choose(&instance.devices()?, options.selector.as_deref())?.clone();
        let context = Context::new(instance, &info)
            .map_err(|error| OpenError::Refused(format!("cannot open {}: {error}", info.name)))?;
        // A layer that is older than the driver objects to every feature that it has not heard of.
        context.instance.take_messages();
        Ok(Device {
            stages_buffers: options.stage || info.kind == Kind::Discrete,
            info,
            context: Arc::new(context),
            pipelines: Default::default(),
            spare_buffers: Default::default(),
        })
    }

    /// What the validation layer has said since the last call.
    pub fn take_validation_messages(&self) -> Vec<String> {
        self.context.instance.take_messages()
    }

    /// False once a dispatch has hung or the device was lost. Only the process's end frees it then.
    pub fn is_usable(&self) -> bool {
        !self.context.is_stuck()
    }
}

/// No lock here guards anything that a panic leaves half-changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl From<ash::vk::Result> for Stop {
    fn from(error: ash::vk::Result) -> Stop {
        match error {
            ash::vk::Result::ERROR_DEVICE_LOST => Stop::Crash("the device was lost".to_owned()),
            _ => Stop::Error(format!("the driver returned VK_{error:?}")),
        }
    }
}
