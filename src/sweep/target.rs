//! What cases run on, and how it is opened.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::backend::runner::Runner;
use crate::backend::vulkan::driver::{self, OpenError};
use crate::base::diag::Diagnostic;
use crate::check::Executor;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// The best Vulkan device, or the CPU reference if there is none.
    Best,
    /// A Vulkan device by its index or a part of its name.
    Vulkan(String),
    Cpu,
    /// Another program, which runs `rdna2` cases by the runner protocol.
    Runner {
        command: String,
        /// For it to start and pass the handshake.
        limit: Duration,
        /// Its name, once it has passed.
        passed_as: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceLabel {
    pub name: String,
    /// The value of `driver` in formulas, and the key of known failures.
    pub driver: String,
    pub is_gpu: bool,
    /// Why this is not the device that one would expect.
    pub note: Option<String>,
}

impl Target {
    /// From the value of `--device`.
    pub fn named(name: Option<&str>) -> Target {
        match name {
            None | Some("") => Target::Best,
            Some(name) if name.eq_ignore_ascii_case("cpu") => Target::Cpu,
            Some(name) => Target::Vulkan(name.to_owned()),
        }
    }

    /// From the value of `--runner`. However short a case's time, a runner gets some seconds to start.
    pub fn runner(command: &str, timeout: Option<Duration>) -> Target {
        let limit = timeout.unwrap_or(super::DEFAULT_TIMEOUT).max(Duration::from_secs(5));
        Target::Runner { command: command.to_owned(), limit, passed_as: None }
    }

    /// For a worker that joins a sweep. A runner that has once started well costs only a case if it does not.
    pub(super) fn after(&self, opened: Option<&DeviceLabel>) -> Target {
        let mut target = self.clone();
        if let Target::Runner { passed_as, .. } = &mut target {
            *passed_as = opened.map(|label| label.name.clone());
        }
        target
    }

    /// How much longer than a driver it may take to open.
    pub(super) fn extra_time(&self) -> Duration {
        if let Target::Runner { limit, .. } = self { *limit } else { Duration::ZERO }
    }

    pub fn open(&self, validate: bool) -> Result<(Executor, DeviceLabel), Diagnostic> {
        let cpu = |note| (Executor::cpu(), "CPU reference".to_owned(), note);
        let open_vulkan = |selector: Option<&String>| {
            let options = driver::Options { selector: selector.cloned(), validate, ..Default::default() };
            let device = driver::Device::open(&options)?;
            let name = device.info.name.clone();
            Ok((Executor::vulkan(device), name, None))
        };
        let opened = match self {
            Target::Cpu | Target::Runner { .. } if validate => {
                return Err(Diagnostic::new("--validate needs a Vulkan device"));
            }
            Target::Runner { command, limit, passed_as } => {
                let (runner, name) = match passed_as {
                    Some(name) => (Runner::restart(command, *limit), name.clone()),
                    None => Runner::start(command, *limit)?,
                };
                Ok((Executor::of_runner(runner), name, None))
            }
            Target::Cpu => Ok(cpu(None)),
            Target::Vulkan(selector) => open_vulkan(Some(selector)),
            Target::Best => match open_vulkan(None) {
                Err(OpenError::Unavailable(why)) if !validate => {
                    Ok(cpu(Some(format!("{why}\nUntil then, rdna2 cases run on the CPU reference."))))
                }
                opened => opened,
            },
        };
        let (executor, name, note) = opened.map_err(|error: OpenError| Diagnostic::new(error.to_string()))?;
        let driver = executor.environment().driver;
        let is_gpu = executor.device().is_some_and(|device| device.info.kind != driver::Kind::Software);
        Ok((executor, DeviceLabel { name, driver, is_gpu, note }))
    }
}
