//! What every target and back end shares: the shape of a dispatch, its memory, and how it ends.

mod addresses;
mod bindings;
mod device;
mod draw;
mod format;
mod kernel_arguments;
pub mod registry;
mod sampler;
mod stop;

use std::ops::Range;

pub use addresses::Addresses;
pub use bindings::{Bindings, Bound, Leniency, Slot, Texels, Unfilled};
pub use device::{Capabilities, ComputeLimits, OpenError};
pub use draw::{
    BlendState, DrawSettings, FixedState, Framebuffer, RenderTarget, StencilState, VertexAttribute, Vertices,
};
pub use format::{Format, Numeric};
pub use kernel_arguments::{KernelParameter, NumberKind, ParameterKind, PushedValue, check_arguments};
pub use sampler::{Sampler, SamplerValue};
pub use stop::{MistakeIn, Stop, at_most};

use crate::base::diag::TextError;

/// In one dispatch.
pub const MAX_LANES: u64 = 1 << 26;
/// In one group.
pub const MAX_AMD_THREADS: usize = 1024;

/// The sizes of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    pub wave: u32,
    pub threads: [u32; 3],
    pub groups: [u32; 3],
}

impl Grid {
    pub fn lanes_per_group(&self) -> usize {
        self.threads.iter().map(|&size| size as usize).product()
    }

    pub fn group_count(&self) -> usize {
        self.groups.iter().map(|&size| size as usize).product()
    }

    pub fn lanes(&self) -> usize {
        self.lanes_per_group() * self.group_count()
    }

    pub fn waves_per_group(&self) -> usize {
        self.lanes_per_group().div_ceil(self.wave as usize)
    }

    pub fn waves(&self) -> usize {
        self.waves_per_group() * self.group_count()
    }

    /// The lanes of the dispatch that one of its waves holds. The last wave of a group may be short.
    pub fn lanes_of(&self, wave: usize) -> Range<usize> {
        let group = wave / self.waves_per_group() * self.lanes_per_group();
        let first = group + wave % self.waves_per_group() * self.wave as usize;
        first..(first + self.wave as usize).min(group + self.lanes_per_group())
    }

    /// The wave of the dispatch that holds `lane`, and the lane's position in it.
    pub fn locate(&self, lane: usize) -> (usize, usize) {
        let (group, tid) = (lane / self.lanes_per_group(), lane % self.lanes_per_group());
        let wave = self.wave as usize;
        (group * self.waves_per_group() + tid / wave, tid % wave)
    }
}

/// What a case asks of a module's subgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subgroup {
    pub size: Option<u32>,
    /// Every subgroup must be launched with all its lanes.
    pub full: bool,
    /// The driver may choose any size that it has. It excludes `size`.
    pub varying: bool,
    /// It takes the place of `size`.
    pub extreme: Option<ExtremeSize>,
}

/// An end of a device's range of subgroup sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExtremeSize {
    Smallest,
    Largest,
}

/// Buffers lie at or above this address and below 2^47. Lower addresses are free for the code and
/// for a runner's own regions.
pub const FIRST_BUFFER_ADDRESS: u64 = 0x1000_0000_0000;

/// A buffer in the program's address space. Regions are sorted, far apart and 256-byte aligned.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
}

impl From<TextError> for Stop {
    fn from(error: TextError) -> Stop {
        Stop::Error(error.message)
    }
}
