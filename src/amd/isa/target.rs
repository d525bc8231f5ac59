//! Generations of chips, and the sets of instructions within each.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The chips of one generation share their encodings and their opcode table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Generation {
    Rdna2,
    Rdna3,
    Rdna4,
}

impl Generation {
    pub const ALL: [Generation; 3] = [Generation::Rdna2, Generation::Rdna3, Generation::Rdna4];

    /// The one in its name.
    pub fn number(self) -> u8 {
        2 + self as u8
    }

    /// The major version in its chips' names: 10 for gfx1030.
    pub fn major(self) -> u8 {
        10 + self as u8
    }

    /// The target that has its name, and takes the instructions of its latest chip.
    pub fn target(self) -> Target {
        match self {
            Generation::Rdna2 => Target::Rdna2,
            Generation::Rdna3 => Target::Rdna3,
            Generation::Rdna4 => Target::Rdna4,
        }
    }

    /// The first is the one that has the generation's name.
    pub fn targets(self) -> impl Iterator<Item = Target> {
        Target::ALL.iter().copied().filter(move |target| target.generation() == self)
    }
}

/// As in `RDNA2`.
impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.target().name().to_uppercase())
    }
}

/// The set of instructions that a program may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Target {
    /// gfx1030, plus gfx1013's `v_mad_f32`, `v_mac_f32`, `v_madak_f32` and `v_madmk_f32`.
    #[default]
    Rdna2,
    Gfx1030,
    Gfx1013,
    /// The instructions of gfx1150, which include all of gfx1100's.
    Rdna3,
    Gfx1100,
    /// RDNA 3.5, which adds scalar floats.
    Gfx1150,
    Rdna4,
    Gfx1200,
}

/// How the names of each family's chips start, and the target that has their instructions.
const FAMILIES: [(&str, Target); 9] = [
    ("gfx101", Target::Gfx1013),
    ("gfx10-1", Target::Gfx1013),
    ("gfx103", Target::Gfx1030),
    ("gfx10-3", Target::Gfx1030),
    ("gfx110", Target::Gfx1100),
    ("gfx11-", Target::Gfx1100),
    ("gfx115", Target::Gfx1150),
    ("gfx120", Target::Gfx1200),
    ("gfx12-g", Target::Gfx1200),
];

impl Target {
    pub const ALL: &[Target] = {
        use Target::*;
        &[Rdna2, Gfx1030, Gfx1013, Rdna3, Gfx1100, Gfx1150, Rdna4, Gfx1200]
    };

    pub fn generation(self) -> Generation {
        match self {
            Target::Rdna2 | Target::Gfx1030 | Target::Gfx1013 => Generation::Rdna2,
            Target::Rdna3 | Target::Gfx1100 | Target::Gfx1150 => Generation::Rdna3,
            Target::Rdna4 | Target::Gfx1200 => Generation::Rdna4,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Target::Rdna2 => "rdna2",
            Target::Gfx1030 => "gfx1030",
            Target::Gfx1013 => "gfx1013",
            Target::Rdna3 => "rdna3",
            Target::Gfx1100 => "gfx1100",
            Target::Gfx1150 => "gfx1150",
            Target::Rdna4 => "rdna4",
            Target::Gfx1200 => "gfx1200",
        }
    }

    /// The one with the instructions of a chip such as `gfx1102` or `gfx11-generic`.
    pub fn of_chip(chip: &str) -> Option<Target> {
        FAMILIES.iter().find(|(start, _)| chip.starts_with(start)).map(|&(_, target)| target)
    }

    pub fn from_name(name: &str) -> Option<Target> {
        Target::ALL.iter().copied().find(|target| target.name() == name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
