//! How much of each dispatch is audited.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AuditMode {
    /// Within [`BUDGET`](crate::audit::BUDGET).
    #[default]
    On,
    Full,
    Off,
}

impl AuditMode {
    /// As `--audit` spells it.
    pub fn name(self) -> &'static str {
        match self {
            AuditMode::On => "on",
            AuditMode::Full => "full",
            AuditMode::Off => "off",
        }
    }
}

impl FromStr for AuditMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<AuditMode, Self::Err> {
        let mut modes = [AuditMode::On, AuditMode::Full, AuditMode::Off].into_iter();
        modes.find(|mode| mode.name() == text).ok_or("it may be on, full or off")
    }
}
