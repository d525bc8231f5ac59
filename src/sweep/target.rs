//! What cases run on, and how it is opened.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::handshake;
use crate::amd::isa::Generation;
use crate::amd::launch::Profile;
use crate::backend::reference::{self, Reference};
use crate::backend::runner::Runner;
use crate::backend::{self, Backend, OpenOptions};
use crate::base::ci;
use crate::base::diag::Diagnostic;
use crate::exec::{Capabilities, OpenError};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SweepTarget {
    /// The best Vulkan device, or the CPU reference if there is none and this is not CI.
    Best,
    /// The value of `--device`.
    Named(String),
    /// Another program, which runs AMD cases by the runner protocol.
    Runner(RunnerTarget),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunnerTarget {
    pub command: String,
    /// For it to start and pass the handshake.
    pub(super) limit: Duration,
    /// Its name, once it has passed.
    passed_as: Option<String>,
    pub profile: Option<Profile>,
    /// Of all its cases, if that is known.
    pub generation: Option<Generation>,
    /// Where its modules run, if it answers with SPIR-V. The default is the reference.
    pub device: Option<String>,
    /// The command line names that device. One from the environment may be for the runner to heed.
    pub device_is_stated: bool,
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

impl SweepTarget {
    /// From the value of `--device`.
    pub fn named(name: Option<&str>) -> SweepTarget {
        match name {
            None | Some("") => SweepTarget::Best,
            Some(name) => SweepTarget::Named(name.to_owned()),
        }
    }

    /// For a worker that joins a sweep. A runner that has once started well costs only a case if it does not.
    pub(super) fn after(&self, opened: Option<&DeviceLabel>) -> SweepTarget {
        let mut target = self.clone();
        if let SweepTarget::Runner(RunnerTarget { passed_as, .. }) = &mut target {
            *passed_as = opened.map(|label| label.name.clone());
        }
        target
    }

    /// How much longer than a driver it may take to open.
    pub(super) fn extra_time(&self) -> Duration {
        if let SweepTarget::Runner(runner) = self { runner.limit } else { Duration::ZERO }
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, SweepTarget::Named(name) if name.eq_ignore_ascii_case(reference::PROVIDER.name))
    }

    /// It holds for the default even where the reference stands in for Vulkan.
    pub fn is_vulkan(&self) -> bool {
        match self {
            SweepTarget::Best => true,
            SweepTarget::Named(name) => backend::is_vulkan(name),
            SweepTarget::Runner(_) => false,
        }
    }

    pub(super) fn may_be_gpu(&self) -> bool {
        !self.is_reference() && !matches!(self, SweepTarget::Runner(_))
    }

    pub fn open(&self, validate: bool) -> Result<(Box<dyn Backend>, DeviceLabel), Diagnostic> {
        let options = OpenOptions { selector: None, validate };
        let mut note = None;
        let opened: Result<Box<dyn Backend>, OpenError> = match self {
            SweepTarget::Runner(target) => {
                let runner = target.open(validate)?;
                note = runner.narrow_subgroups();
                Ok(Box::new(runner))
            }
            SweepTarget::Named(name) => backend::open(OpenOptions { selector: Some(name), ..options }),
            SweepTarget::Best => match backend::open(options) {
                // Nobody reads the log of a green run.
                Err(OpenError::Unavailable(why)) if ci::is_running() => Err(OpenError::Unavailable(format!(
                    "{why}\nUnder CI, the CPU reference does not stand in for a device; `--device cpu` or \
                     GTEST_DEVICE=cpu asks for it."
                ))),
                Err(OpenError::Unavailable(why)) if !validate => {
                    note = Some(format!("{why}\nUntil then, cases run on the CPU reference."));
                    Ok(Box::new(Reference))
                }
                opened => opened,
            },
        };
        let backend = opened.map_err(|error| Diagnostic::new(error.to_string()))?;
        let label = DeviceLabel { note, ..DeviceLabel::of(backend.capabilities()) };
        Ok((backend, label))
    }
}

impl DeviceLabel {
    pub(super) fn of(device: &Capabilities) -> DeviceLabel {
        DeviceLabel {
            name: device.name.clone(),
            driver: device.driver.clone(),
            is_gpu: device.is_gpu,
            note: None,
        }
    }
}

impl RunnerTarget {
    /// From the value of `--runner`. However short a case's time, a runner gets some seconds to start.
    pub fn new(
        command: &str,
        timeout: Option<Duration>,
        profile: Option<Profile>,
        generation: Option<Generation>,
    ) -> RunnerTarget {
        RunnerTarget {
            command: command.to_owned(),
            limit: timeout.unwrap_or(super::DEFAULT_TIMEOUT).max(Duration::from_secs(5)),
            passed_as: None,
            profile,
            generation,
            device: None,
            device_is_stated: false,
        }
    }

    fn open(&self, validate: bool) -> Result<Runner, Diagnostic> {
        let selector =
            self.device.as_deref().filter(|name| !name.is_empty()).or(Some(reference::PROVIDER.name));
        let device = backend::open(OpenOptions { selector, validate });
        let mut runner =
            Runner::new(&self.command, self.passed_as.as_deref().unwrap_or_default(), self.profile, device);
        if self.passed_as.is_some() {
            // If it fails now, that is for the first case to find.
            runner.connect(Instant::now() + self.limit).ok();
        } else {
            handshake::start(&mut runner, self, validate)?;
        }
        Ok(runner)
    }
}
