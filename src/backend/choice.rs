//! From the value of `--device` to an open back end.

use serde::{Deserialize, Serialize};

use super::{Backend, PROVIDERS};
use crate::exec::OpenError;

/// A kind of back end, and how its devices are found and opened.
pub struct Provider {
    /// `--device NAME` is its best device, and `--device NAME:SELECTOR` another.
    pub name: &'static str,
    pub list: fn() -> Result<Vec<Listed>, OpenError>,
    pub open: fn(OpenOptions) -> Result<Box<dyn Backend>, OpenError>,
}

#[derive(Clone, Copy, Default)]
pub struct OpenOptions<'a> {
    /// Which device; `None` for the best.
    pub selector: Option<&'a str>,
    /// A back end that has no validation layer refuses this.
    pub validate: bool,
}

/// A device, as `gtest devices` shows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    /// The value of `--device` that opens it.
    pub selector: String,
    pub name: String,
    pub details: String,
    pub is_default: bool,
    /// `--device all` takes it.
    pub is_in_all: bool,
}

/// Every device, and why some kind has none. This loads drivers.
pub fn list() -> (Vec<Listed>, Option<OpenError>) {
    let (mut devices, mut trouble) = (Vec::new(), None);
    for provider in PROVIDERS {
        match (provider.list)() {
            Ok(listed) => devices.extend(listed),
            Err(error) => trouble = trouble.or(Some(error)),
        }
    }
    (devices, trouble)
}

pub fn open(options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    let (provider, selector) = provider_of(options.selector);
    (provider.open)(OpenOptions { selector, ..options })
}

/// Whether this value of `--device` would be a Vulkan device's.
pub fn is_vulkan(device: &str) -> bool {
    provider_of(Some(device)).0.name == super::vulkan::PROVIDER.name
}

/// Splits a value of `--device` into a kind of back end and what chooses among its devices.
fn provider_of(device: Option<&str>) -> (&'static Provider, Option<&str>) {
    let whole = device.unwrap_or_default();
    let (name, selector) = whole.split_once(':').map_or((whole, None), |(name, rest)| (name, Some(rest)));
    match PROVIDERS.iter().find(|provider| provider.name.eq_ignore_ascii_case(name)) {
        Some(provider) => (provider, selector),
        None => (&PROVIDERS[0], device),
    }
}

impl OpenOptions<'_> {
    /// For a back end that is a single device with no validation layer.
    pub fn refuse_any(self, name: &str) -> Result<(), OpenError> {
        match self.selector {
            _ if self.validate => Err(OpenError::Refused("--validate needs a Vulkan device".into())),
            Some(selector) => Err(OpenError::Refused(format!("`{name}` has no device `{selector}`"))),
            None => Ok(()),
        }
    }
}
