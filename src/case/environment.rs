//! What a case is built for.

use std::sync::Arc;
use std::time::Duration;

use super::audit_mode::AuditMode;
use crate::amd::isa::Generation;
use crate::amd::launch::{Mode, Profile};
use crate::exec::Capabilities;
use crate::formula::compile::Probe;
use crate::shader;

/// What a case can learn about where it runs, and the suite's settings.
#[derive(Clone, Debug)]
pub struct Environment {
    pub driver: String,
    /// Names that `driver` may be compared with, beyond the usual ones.
    pub declared_drivers: Arc<[String]>,
    pub subgroup_size: u32,
    /// `None` while there is no device, as in `gtest check`.
    pub device: Option<Arc<Capabilities>>,
    /// Stands in for every `seed` statement.
    pub seed: Option<u64>,
    /// Gives the modes that a case does not set.
    pub profile: Option<Profile>,
    /// Keeps to the tests that serve it, and builds them for it.
    pub generation: Option<Generation>,
    /// `None` leaves it to the suite's settings.
    pub audit: Option<AuditMode>,
    pub max_buffer_bytes: u64,
    pub compilers: shader::Settings,
    /// For finding a file's cases. The default is a backstop: a sweep bounds the time itself.
    pub expansion_time: Duration,
    pub probe: Option<Arc<Probe>>,
}

impl Default for Environment {
    fn default() -> Environment {
        Environment {
            driver: String::new(),
            declared_drivers: Arc::default(),
            subgroup_size: 32,
            device: None,
            seed: None,
            profile: None,
            generation: None,
            audit: None,
            max_buffer_bytes: 4 << 30,
            compilers: shader::Settings::default(),
            expansion_time: Duration::from_secs(3600),
            probe: None,
        }
    }
}

impl Environment {
    pub fn default_mode(&self) -> Mode {
        self.profile.map_or(Mode::default(), Profile::mode)
    }

    pub fn of(device: &Capabilities) -> Environment {
        Environment::default().on(device)
    }

    /// The same suite and options, on this device.
    pub fn on(&self, device: &Capabilities) -> Environment {
        Environment {
            driver: device.driver.clone(),
            subgroup_size: device.subgroup_size,
            device: Some(Arc::new(device.clone())),
            ..self.clone()
        }
    }
}
