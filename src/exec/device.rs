//! What a back end says of itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Capabilities {
    /// The device, as reports name it.
    pub name: String,
    /// The value of `driver` in formulas, and the key of known failures.
    pub driver: String,
    pub is_gpu: bool,
    pub subgroup_size: u32,
    /// The names that `require` finds here, from [`super::registry`].
    pub features: Arc<BTreeSet<&'static str>>,
    pub limits: ComputeLimits,
}

/// What one who writes modules for a device must know. A runner is told these, by these names.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ComputeLimits {
    /// Those that a module can ask for.
    pub subgroup_sizes: Vec<u32>,
    /// Of the start of a descriptor's range.
    pub storage_alignment: u64,
    pub uniform_alignment: u64,
    /// Of one descriptor's range.
    pub storage_bytes: u32,
    pub uniform_bytes: u32,
    pub push_bytes: u32,
    /// Of one group.
    pub shared_bytes: u32,
    pub threads: u32,
}

impl Capabilities {
    /// Of something that is no GPU, has waves of 32 lanes and offers no feature.
    pub fn plain(name: &str, driver: &str) -> Capabilities {
        Capabilities {
            name: name.to_owned(),
            driver: driver.to_owned(),
            is_gpu: false,
            subgroup_size: 32,
            features: Arc::default(),
            limits: ComputeLimits::default(),
        }
    }

    /// Those of the features and extensions that it does not have.
    pub fn lacking<'a>(&self, required: &'a [String]) -> Vec<&'a str> {
        required.iter().map(String::as_str).filter(|name| !self.features.contains(name)).collect()
    }
}

/// Why a device could not be opened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    /// There is no loader or no usable device. The message says what to install.
    #[error("{0}")]
    Unavailable(String),
    /// There are devices, but not what was asked for.
    #[error("{0}")]
    Refused(String),
}
