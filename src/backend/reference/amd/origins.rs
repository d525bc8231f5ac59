//! Where unset bits came from, packed into the one word that travels with them.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;

use crate::audit::{HazardKind, HazardKinds, Origin};
use crate::ir::Variable;

/// Where two origins meet in one value, the later of these is kept, as the likelier mistake. Switched-off
/// lanes of registers are unset in most programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnsetSource {
    Register(Variable),
    Scratch,
    Lds,
    Buffer,
    PastEnd,
}

impl UnsetSource {
    pub fn kind(self) -> HazardKind {
        if self == UnsetSource::PastEnd { HazardKind::OutOfRange } else { HazardKind::Uninitialized }
    }
}

/// From the top: a bit for a kind that is sought, so that an excused origin hides no other; the source's
/// tag; the instruction's word; and a variable.
const TAG_SHIFT: u32 = 28;
const SITE_SHIFT: u32 = 9;
const SITE_MASK: u32 = (1 << (TAG_SHIFT - SITE_SHIFT)) - 1;
/// The tag of an index into `Origins::stored`.
const STORED: u32 = 7;

pub struct Origins {
    sought: HazardKinds,
    /// An origin, and the offset of an instruction that stored its bits to a buffer.
    stored: Mutex<IndexSet<(u32, u32)>>,
}

impl Origins {
    pub fn new(sought: HazardKinds) -> Origins {
        Origins { sought, stored: Mutex::default() }
    }

    /// `site` is the offset of the instruction that first meets the bits.
    pub fn pack(&self, source: UnsetSource, site: Option<u32>) -> Origin {
        let (tag, variable) = match source {
            UnsetSource::Register(variable) => (1, variable.0),
            UnsetSource::Scratch => (2, 0),
            UnsetSource::Lds => (3, 0),
            UnsetSource::Buffer => (4, 0),
            UnsetSource::PastEnd => (5, 0),
        };
        let word = site.map(|site| site / 4 + 1).filter(|&word| word <= SITE_MASK).unwrap_or(0);
        Origin(
            u32::from(self.sought.contains(source.kind())) << 31
                | tag << TAG_SHIFT
                | word << SITE_SHIFT
                | variable,
        )
    }

    pub fn unpack(origin: Origin) -> (UnsetSource, Option<u32>) {
        let source = match origin.0 >> TAG_SHIFT & 7 {
            1 => UnsetSource::Register(Variable(origin.0 % (1 << SITE_SHIFT))),
            2 => UnsetSource::Scratch,
            3 => UnsetSource::Lds,
            4 => UnsetSource::Buffer,
            _ => UnsetSource::PastEnd,
        };
        (source, (origin.0 >> SITE_SHIFT & SITE_MASK).checked_sub(1).map(|word| 4 * word))
    }

    /// What a buffer keeps for bits that the instruction at `site` stores there.
    pub fn with_store(&self, origin: Origin, site: u32) -> Origin {
        let (index, _) =
            self.stored.lock().unwrap_or_else(PoisonError::into_inner).insert_full((origin.0, site));
        Origin(STORED << TAG_SHIFT | index as u32)
    }

    /// The reverse of `with_store`. Any other origin has no store.
    pub fn without_store(&self, origin: Origin) -> (Origin, Option<u32>) {
        if origin.0 >> TAG_SHIFT != STORED {
            return (origin, None);
        }
        let (origin, site) =
            self.stored.lock().unwrap_or_else(PoisonError::into_inner)[origin.0 as usize % (1 << TAG_SHIFT)];
        (Origin(origin), Some(site))
    }
}
