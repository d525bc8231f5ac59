//! Runs the groups of a dispatch on the CPU, and finds the hazards that a lucky order would hide.
//!
//! Nothing here knows an instruction set. An interpreter implements [`Groups`], and makes every access
//! to a buffer, an image or shared memory through [`GroupMemory`]. That holds the bytes, knows which
//! bits nothing has set, and looks for races. [`run`] decides which groups run, and on which cores.

mod access;
mod byte_set;
mod deferred;
mod hazard;
mod history;
mod memory;
mod order;
mod outcome;
mod pages;
mod pieces;
mod releases;
mod sample;
mod schedule;
#[cfg(test)]
mod tests;
mod visit;
mod workspace;

pub use access::{Access, AccessKind, Actors, Scope, Space, Stream, lanes_in};
pub use byte_set::ByteSet;
pub use hazard::{Hazard, HazardKind, HazardKinds, Involved, Party, Race};
pub use memory::{GroupMemory, Held, Origin, Unset};
pub use order::Order;
pub use outcome::{Extent, Ran, RegionAfter, UnsetBytes};
pub use pages::InputRegion;
pub use sample::BUDGET;
pub use schedule::{Groups, Job, Turn, run, run_in_order};
