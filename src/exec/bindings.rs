//! Which bytes and samplers a case puts in which of a shader's slots.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use super::format::Format;
use super::kernel_arguments::PushedValue;
use super::sampler::Sampler;

/// A place in the pipeline's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
    /// In an array of descriptors.
    pub index: u32,
    /// The mip level of an image.
    pub level: u32,
}

/// An image and a sampler in one slot make a combined image sampler.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    pub buffers: BTreeMap<Slot, Bound>,
    pub samplers: BTreeMap<Slot, Sampler>,
    /// For an OpenCL kernel, what each of its parameters takes.
    pub arguments: Vec<PushedValue>,
    pub leniency: Leniency,
}

/// How far a case has said that it means to give less than its shader declares.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leniency {
    pub short_buffers: bool,
    /// What is missing of the push constants is poison.
    pub short_push: bool,
    pub unfilled: Unfilled,
}

/// What becomes of a slot that the shader uses and nothing fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unfilled {
    #[default]
    Error,
    /// A null descriptor: reads give zero, and writes are dropped.
    Null,
    /// The shader must not touch it as it runs.
    Unwritten,
}

/// Bytes of one of the case's buffers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub buffer: usize,
    pub range: Range<usize>,
    /// The start of the range reaches the driver as a dynamic offset.
    pub dynamic: bool,
    /// Present for an image.
    pub texels: Option<Texels>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texels {
    pub format: &'static Format,
    /// Outermost first, so the width is last.
    pub shape: Vec<usize>,
}

impl Bindings {
    /// What is bound at each mip level of the slot, from level 0.
    pub fn levels(&self, slot: Slot) -> impl Iterator<Item = &Bound> {
        self.buffers.range(slot..=Slot { level: u32::MAX, ..slot }).map(|(_, bound)| bound)
    }
}

impl Slot {
    pub fn new(set: u32, binding: u32, index: u32) -> Slot {
        Slot { set, binding, index, level: 0 }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.index > 0 {
            write!(f, "index {} of ", self.index)?;
        }
        write!(f, "binding {} of set {}", self.binding, self.set)
    }
}

impl Bound {
    pub fn new(buffer: usize, range: Range<usize>) -> Bound {
        Bound { buffer, range, dynamic: false, texels: None }
    }

    pub fn overlaps(&self, other: &Bound) -> bool {
        self.buffer == other.buffer
            && self.range.start < other.range.end
            && other.range.start < self.range.end
    }
}
