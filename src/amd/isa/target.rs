//! Generations of chips, and the sets of instructions within each.

use std::fmt;

/// The chips of one generation share their encodings and their opcode table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Rdna2,
}

impl Generation {
    pub const ALL: [Generation; 1] = [Generation::Rdna2];

    /// The first is the one that has the generation's name.
    pub fn targets(self) -> impl Iterator<Item = Target> {
        Target::ALL.iter().copied().filter(move |target| target.generation() == self)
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
}

impl Target {
    pub const ALL: &[Target] = &[Target::Rdna2, Target::Gfx1030, Target::Gfx1013];

    pub fn generation(self) -> Generation {
        match self {
            Target::Rdna2 | Target::Gfx1030 | Target::Gfx1013 => Generation::Rdna2,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Target::Rdna2 => "rdna2",
            Target::Gfx1030 => "gfx1030",
            Target::Gfx1013 => "gfx1013",
        }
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
