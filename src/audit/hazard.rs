//! What the audit finds.

use serde::{Deserialize, Serialize};

use super::{AccessKind, Actors, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HazardKind {
    Race,
    Unwaited,
    Uninitialized,
    OutOfRange,
    Barrier,
}

impl HazardKind {
    pub const ALL: [HazardKind; 5] = {
        use HazardKind::*;
        [Race, Unwaited, Uninitialized, OutOfRange, Barrier]
    };

    /// As `allow` spells it.
    pub fn name(self) -> &'static str {
        match self {
            HazardKind::Race => "race",
            HazardKind::Unwaited => "unwaited",
            HazardKind::Uninitialized => "uninitialized",
            HazardKind::OutOfRange => "out_of_range",
            HazardKind::Barrier => "barrier",
        }
    }
}

/// A set of kinds. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HazardKinds(u8);

impl HazardKinds {
    pub const ALL: HazardKinds = HazardKinds((1 << HazardKind::ALL.len()) - 1);

    pub fn contains(self, kind: HazardKind) -> bool {
        self.0 >> kind as u8 & 1 != 0
    }

    pub fn with(self, kind: HazardKind) -> HazardKinds {
        HazardKinds(self.0 | 1 << kind as u8)
    }

    pub fn without(self, kind: HazardKind) -> HazardKinds {
        HazardKinds(self.0 & !(1 << kind as u8))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    /// One sentence, with the lanes or waves.
    pub summary: String,
    /// The byte at stake, if it is in memory. Whoever shows the hazard knows the element's name.
    pub byte: Option<(Space, u64)>,
    /// In the order in which they ran.
    pub involved: Vec<Involved>,
    pub cure: String,
}

/// An instruction that has a part in a hazard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Involved {
    /// The interpreter's number for it: on AMD, its offset.
    pub site: u32,
    /// Such as "wave 1 of group 0 reads it".
    pub role: String,
}

/// Two accesses to one byte that nothing orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Race {
    pub space: Space,
    pub offset: u64,
    pub earlier: Party,
    pub later: Party,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Party {
    pub group: usize,
    /// In its group.
    pub actor: usize,
    pub kind: AccessKind,
    pub site: u32,
}

impl Race {
    pub fn is_within_group(&self) -> bool {
        self.earlier.group == self.later.group
    }

    pub fn hazard(&self, actors: &Actors, cure: impl Into<String>) -> Hazard {
        let parties = [self.earlier, self.later];
        let [first, second] = parties.map(|party| {
            let verb = match party.kind {
                AccessKind::Read => "reads",
                AccessKind::AtomicRead => "atomically reads",
                AccessKind::Write | AccessKind::Publish => "writes",
                AccessKind::Update => "atomically updates",
            };
            format!("{} {} of group {} {verb}", actors.noun, party.actor, party.group)
        });
        let summary = format!("{first} a byte that {second}, and nothing orders the two");
        let involved = parties.iter().zip([first, second]);
        Hazard {
            kind: HazardKind::Race,
            summary,
            byte: Some((self.space, self.offset)),
            involved: involved
                .map(|(party, does)| Involved { site: party.site, role: format!("{does} it") })
                .collect(),
            cure: cure.into(),
        }
    }
}
