//! One machine's way of running programs, for a translator that needs to know no other.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Mode;
use crate::amd::{Program, Target, rules};

/// A chip, and the modes that its programs start in. A runner gets only full waves under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Profile {
    /// The PlayStation 5, as most of its games set it up.
    Console,
}

impl Profile {
    /// As `--profile` spells it.
    pub fn name(self) -> &'static str {
        "console"
    }

    pub fn target(self) -> Target {
        Target::Gfx1013
    }

    /// It flushes f32 denormals, keeps the others, and has neither `ieee` nor `dx10_clamp`.
    pub fn mode(self) -> Mode {
        Mode { unaligned: false, ..Mode::from_bits(0xc0) }
    }

    /// Why the machine would never be given this program in this mode.
    pub fn objection(self, program: &Program, mode: Mode) -> Option<String> {
        let chip = self.target();
        let mut instructions = program.instructions.iter().map(|located| &located.instruction);
        match instructions.find(|own| !own.op.targets.contains(&chip) || rules::check(own, chip).is_err()) {
            Some(instruction) => Some(format!("{chip} has no `{instruction}`")),
            None => (mode != self.mode()).then(|| "the case sets another mode".to_owned()),
        }
    }
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Profile, Self::Err> {
        Some(Profile::Console).filter(|profile| profile.name() == text).ok_or("the only profile is console")
    }
}
