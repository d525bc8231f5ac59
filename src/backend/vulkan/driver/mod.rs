//! Modules and bytes in, bytes out. The only user of ash, and the only unsafe code.
//!
//! Invariants that every `unsafe` block here relies on:
//! - a handle lives as long as the `Owned` that lists it, which keeps its device alive;
//! - `Context::submit` returns only when the device has finished, or else marks the device as
//!   stuck, after which nothing is submitted, reused or destroyed;
//! - a user's module was validated, and checked against the device's features and limits.
#![allow(unsafe_code)]

mod buffer;
mod context;
mod dispatch;
mod draw;
mod enabling;
mod features;
mod formats;
mod image;
mod info;
mod instance;
mod layout;
mod limits;
mod matrices;
mod multisample;
mod pipeline;
mod uploaded;
mod variants;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use buffer::Buffer;
pub use dispatch::ModuleDispatch;
pub use info::{DeviceInfo, Devices, Kind};
pub use limits::Limits;
pub use pipeline::Pipeline;
pub use uploaded::CaseMemory;

use context::Context;
use enabling::Enabled;
use instance::Instance;

use crate::exec::{OpenError, Stop};

#[derive(Clone, Debug, Default)]
pub struct DeviceOptions {
    /// An index, or part of a device's or driver's name. The default is the best device.
    pub selector: Option<String>,
    /// Runs under Khronos's validation layer.
    pub validate: bool,
    /// Copies buffers to and from device-local memory, as on a discrete GPU, on any device.
    pub stage: bool,
}

pub fn list() -> Result<Devices, OpenError> {
    Instance::new(false)?.devices()
}

/// An open device. Threads may share it, and their dispatches then take turns.
pub struct Device {
    pub info: DeviceInfo,
    context: Arc<Context>,
    pipelines: pipeline::Cache,
    spare_buffers: buffer::Pool,
    stages_buffers: bool,
    enabled: Enabled,
    /// The latest first.
    variants: Mutex<Vec<Arc<Device>>>,
}

impl Device {
    pub fn open(options: &DeviceOptions) -> Result<Device, OpenError> {
        let instance = Arc::new(Instance::new(options.validate)?);
        let info = instance.devices()?.choose(options.selector.as_deref())?.clone();
        let (name, enabled) = (info.name.clone(), info.offer.enabling(&[], true));
        let stages_buffers = options.stage || info.kind == Kind::Discrete;
        Device::with(instance, info, enabled, stages_buffers)
            .map_err(|error| OpenError::Refused(format!("cannot open {name}: {error}")))
    }

    fn with(
        instance: Arc<Instance>,
        info: DeviceInfo,
        enabled: Enabled,
        stages_buffers: bool,
    ) -> Result<Device, ash::vk::Result> {
        // A layer that is older than the driver objects to every feature that it has not heard of.
        let context = instance.unheard(|| Context::new(Arc::clone(&instance), &info, &enabled))?;
        Ok(Device {
            pipelines: pipeline::empty_cache(info.kind),
            info,
            context: Arc::new(context),
            spare_buffers: Default::default(),
            stages_buffers,
            enabled,
            variants: Mutex::default(),
        })
    }

    /// What the validation layer has said since the last call.
    pub fn take_validation_messages(&self) -> Vec<String> {
        self.context.instance.take_messages()
    }

    /// False once a dispatch has hung or the device was lost. Only the process's end frees it then.
    pub fn is_usable(&self) -> bool {
        !self.context.is_stuck() && lock(&self.variants).iter().all(|variant| variant.is_usable())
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
            ash::vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | ash::vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                Stop::Error(format!("the driver ran out of memory: VK_{error:?}"))
            }
            // All that the driver is given was checked, so the case is not to blame.
            _ => Stop::Crash(format!("the driver failed on valid work, with VK_{error:?}")),
        }
    }
}
