//! Who touches memory, and how.

/// The actors of a group are what can race: waves on AMD, and invocations in SPIR-V.
///
/// They act in rows. Actor `a` is lane `a % per_row` of row `a / per_row`.
#[derive(Clone, Copy, Debug)]
pub struct Actors {
    pub per_group: usize,
    /// At most 64. Where it is 1, all lanes of an access belong to the row's one actor.
    pub per_row: usize,
    /// The actors that a subgroup barrier joins. It divides `per_row`, or is a multiple of it.
    pub per_subgroup: usize,
    /// What a message calls one.
    pub noun: &'static str,
}

impl Actors {
    pub(super) fn rows(&self) -> usize {
        self.per_group.div_ceil(self.per_row)
    }

    pub(super) fn subgroup(&self, row: usize, lane: usize) -> usize {
        (row * self.per_row + lane) / self.per_subgroup
    }

    /// A bit for each actor that the row has.
    pub(super) fn of_row(&self, row: usize) -> u64 {
        u64::MAX >> (64 - self.per_row.min(self.per_group - row * self.per_row))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    /// The group's own memory: LDS, or `Workgroup` variables.
    Shared,
    /// A buffer or an image, by its index in [`Job::regions`](super::Job::regions).
    Region(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Subgroup,
    Group,
    Device,
}

/// Accesses that a wait or a fence orders together: those of one wait counter on AMD, and those of
/// one storage class in SPIR-V. The interpreter numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream(pub u8);

impl Stream {
    pub const COUNT: usize = 8;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    /// An atomic load, or AMD's load with `glc`.
    AtomicRead,
    /// An atomic that may write. It passes on what earlier ones released.
    Update,
    /// AMD's aligned store, which is also how compilers write an atomic store: it is an atomic to an
    /// atomic and a plain write to anything else, and it releases.
    Publish,
}

impl AccessKind {
    pub fn writes(self) -> bool {
        !matches!(self, AccessKind::Read | AccessKind::AtomicRead)
    }

    pub(super) fn is_atomic(self) -> bool {
        matches!(self, AccessKind::AtomicRead | AccessKind::Update)
    }
}

/// What one instruction does in the lanes of one row.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub kind: AccessKind,
    pub space: Space,
    /// In each lane: 1 to 4, or 8 for an update or an unopposed read.
    pub bytes: u32,
    pub row: usize,
    /// A bit for each lane that takes part.
    pub lanes: u64,
    pub stream: Stream,
    /// Of an atomic, with whom it is atomic. Of any other access, how far a release can order it: an
    /// access to a buffer that is not `Coherent` stays within its group.
    pub scope: Scope,
    /// The interpreter's number for the instruction.
    pub site: u32,
}

/// The positions of the set bits, rising.
#[inline(always)]
pub fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}
