//! What a run may do to snapshots, from the command line and insta's environment variables.

use std::env;

use crate::base::diag::Diagnostic;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum SnapshotMode {
    /// Neither compare nor write; skip cases that have only `snapshot` checks
    #[default]
    Off,
    /// Compare, and write nothing
    Check,
    /// Compare, and leave what changed or is missing in a .snap.new for review
    New,
    /// Store what changed or is missing, and pass it
    Accept,
    /// insta's `unseen`: `accept` for a missing entry, `new` for a changed one.
    #[cfg_attr(feature = "cli", value(skip))]
    Unseen,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    pub mode: SnapshotMode,
    /// Every missing entry fails.
    pub in_ci: bool,
    /// Entries with no case are dropped without review.
    pub prune: bool,
    /// `cargo insta test` runs us, and itself fails if a snapshot is left for review.
    pub reviewed_afterwards: bool,
    /// Another device has had its say on every stored entry.
    pub follows_a_device: bool,
}

impl Policy {
    /// `mode` is the command line's, which comes before `INSTA_UPDATE`.
    pub fn from_environment(mode: Option<SnapshotMode>) -> Result<Policy, Diagnostic> {
        let in_ci = crate::base::ci::is_running();
        let mode = match (mode, env::var("INSTA_UPDATE").unwrap_or_default().as_str()) {
            (Some(mode), _) => mode,
            (None, "" | "auto") if in_ci => SnapshotMode::Check,
            (None, "" | "auto" | "new") => SnapshotMode::New,
            (None, "always" | "1" | "force") => SnapshotMode::Accept,
            (None, "unseen") => SnapshotMode::Unseen,
            (None, "no") => SnapshotMode::Check,
            (None, other) => {
                return Err(Diagnostic::new(format!("INSTA_UPDATE is `{other}`"))
                    .with_help("it may be auto, new, no, unseen, always or force"));
            }
        };
        Ok(Policy { mode, in_ci, ..Policy::default() })
    }

    /// For a device that must agree with the one before it, and so may not replace its entries.
    pub fn for_later_device(self) -> Policy {
        let mode = match self.mode {
            SnapshotMode::Off => SnapshotMode::Off,
            SnapshotMode::Check | SnapshotMode::New => SnapshotMode::Check,
            SnapshotMode::Accept | SnapshotMode::Unseen => SnapshotMode::Unseen,
        };
        Policy { mode, follows_a_device: true, ..self }
    }

    pub fn is_off(self) -> bool {
        self.mode == SnapshotMode::Off
    }

    pub(super) fn writes(self) -> bool {
        !matches!(self.mode, SnapshotMode::Off | SnapshotMode::Check)
    }

    pub(super) fn accepts(self, was_missing: bool) -> bool {
        self.mode == SnapshotMode::Accept || (self.mode == SnapshotMode::Unseen && was_missing)
    }

    pub(super) fn passes_pending(self) -> bool {
        self.reviewed_afterwards && self.writes()
    }

    pub(super) fn advice(self) -> &'static str {
        if self.follows_a_device {
            "Every device must give what is stored, and only the first may change it."
        } else if self.writes() {
            "If the results are right, accept them with `gtest review` or `cargo insta review`."
        } else {
            "If the results are right, store them with `gtest run --snapshots accept`."
        }
    }
}
