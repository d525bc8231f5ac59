//! A module as the interpreter runs it: segments of operations on rows.
//!
//! A row holds one 32-bit word for each invocation. A vector takes a row per component, a 64-bit value
//! takes two, a narrower one is extended with zeros, and a `bool` is 0 or 1. Calls are inlined.
//!
//! An operation writes a scratch row in all lanes, active or not. Only a [`Move`] looks at the active
//! lanes, and it is the only way for a value to leave its segment.

use super::combine::Combine;
use super::hazards::UnsetSource;
use super::lanewise::Compute;
use crate::audit::Scope;
use crate::spirv::{Dimension, Scalar};

pub type RowId = u32;

/// An instruction, by its offset in the module, in words.
pub type Site = u32;

/// The rows that every module has. Those of three dimensions are followed by their y and z.
pub mod fixed {
    use super::RowId;

    pub const ZERO: RowId = 0;
    pub const LOCAL_INDEX: RowId = 1;
    pub const LOCAL_ID: RowId = 2;
    pub const GROUP_ID: RowId = 5;
    pub const GROUP_COUNT: RowId = 8;
    pub const COUNT: RowId = 11;
}

pub struct Decoded {
    /// In an order in which lanes that part meet again if the lowest segment always runs first.
    pub segments: Vec<Segment>,
    pub rows: usize,
    pub presets: Vec<(RowId, Preset)>,
    pub objects: Vec<Object>,
    pub private_words: usize,
    /// It is an OpenCL kernel, whose control flow need not say where lanes meet again.
    pub is_kernel: bool,
    /// Under Vulkan's memory model, a barrier orders only what is also acquired.
    pub has_vulkan_model: bool,
    /// Its compiler loads both sides of a `?:`, as HLSL's do.
    pub loads_eagerly: bool,
}

impl Decoded {
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.segments.iter().flat_map(|segment| &segment.operations).map(|operation| &operation.action)
    }
}

#[derive(Clone, Copy)]
pub enum Preset {
    Constant(u32),
    Unset(UnsetSource),
}

#[derive(Default)]
pub struct Segment {
    pub operations: Vec<RowOp>,
    /// What other segments need of its results.
    pub keeps: Vec<Move>,
    pub exit: Exit,
    /// The condition or selector of the exit.
    pub tested: Vec<RowId>,
    pub edges: Vec<Edge>,
    pub exit_site: Site,
}

#[derive(Default)]
pub enum Exit {
    Jump,
    /// To the first edge if the condition holds.
    Branch,
    /// Each value has its edge, and the first edge is the default.
    Switch(Vec<(u64, usize)>),
    /// A control barrier of the whole group.
    Barrier(Fence),
    #[default]
    End,
    Unreachable,
}

pub struct Edge {
    pub target: usize,
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: RowId,
    pub to: RowId,
    /// Nothing reads `from` afterwards, so the rows may trade places.
    pub is_last_use: bool,
}

pub struct RowOp {
    pub action: Action,
    pub inputs: Vec<RowId>,
    pub outputs: Vec<RowId>,
    pub site: Site,
}

pub enum Action {
    Compute(Compute),
    /// The inputs are the path's. There is an output for each of its words.
    Load(Box<Path>),
    /// The inputs are the path's, and then one for each of its words.
    Store(Box<Path>),
    /// The inputs are the path's, the value's two, and two to compare with.
    Atomic(Box<Path>, AtomicOp),
    /// Makes a private object unset again.
    Forget(u32),
    /// The bytes of the object whose handle is the input.
    Size,
    Fence(Fence),
    SubgroupBarrier(Fence),
    /// The inputs are a value's two words, and the lane to take it from.
    Shuffle(Team),
    Fold(Fold),
    Image(Box<ImageOp>),
    /// For a trace: the inputs are the path's, and two for each value.
    Show(Box<Path>, Vec<Scalar>),
}

impl Action {
    /// Whether it must run even if nothing uses its result. A load must, since it may be a hazard.
    pub fn has_effect(&self) -> bool {
        !matches!(self, Action::Compute(_) | Action::Size | Action::Shuffle(_) | Action::Fold(_))
    }
}

/// The way to some words of memory. Its inputs are a pointer's two rows, and then two for each index.
pub struct Path {
    pub offset: i64,
    pub indices: Vec<Index>,
    pub words: Vec<MemoryWord>,
    /// From its start to the end of its last word.
    pub extent: u64,
    /// As the source might write it, with [`Path::INDEX`] for each index.
    pub text: String,
    pub reach: Reach,
    /// Reading it again may show what another invocation has stored.
    pub is_polled: bool,
    pub may_be_shared: bool,
    pub may_be_buffer: bool,
}

impl Path {
    pub const INDEX: char = '\0';
    /// The text of what a trace shows for an instruction's own result.
    pub const RESULT: &str = "%";

    pub fn input_count(&self) -> usize {
        2 + 2 * self.indices.len()
    }

    pub fn text_with(&self, mut indices: impl Iterator<Item = i64>) -> String {
        let pieces = self.text.split(Path::INDEX);
        pieces
            .map(|piece| piece.to_owned() + &indices.next().map_or(String::new(), |it| it.to_string()))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub struct Index {
    pub stride: u64,
    /// `None` if only the end of the object bounds it.
    pub length: Option<u32>,
    /// It has 64 bits, and not 32. Either is signed.
    pub is_wide: bool,
}

impl Index {
    #[inline(always)]
    pub fn value(&self, rows: u64) -> i64 {
        if self.is_wide { rows as i64 } else { (rows as i32).into() }
    }

    #[inline(always)]
    pub fn admits(&self, value: i64) -> bool {
        self.length.is_none_or(|length| (0..length.into()).contains(&value))
    }
}

/// One, two or four bytes, which fill one row.
#[derive(Clone, Copy)]
pub struct MemoryWord {
    pub offset: u32,
    pub bytes: u32,
}

/// A variable. Its handle is the high word of pointers into it, which no address of a buffer can be.
pub struct Object {
    pub name: String,
    pub storage: Storage,
    /// Of the arrays that it is made of, outermost first.
    pub strides: Vec<u64>,
    pub first_read: Option<Site>,
}

impl Object {
    const HANDLE: u32 = 1 << 31;
    pub const MOST: usize = 0x7fff;
    pub const LAST_ELEMENT: u32 = 0xffff;
    /// The handle of a pointer that has left its array.
    pub const NOWHERE: u32 = u32::MAX;
    /// That of a pointer to a texel outside its image, which has been judged already.
    pub const DROPPED: u32 = u32::MAX - 1;

    /// That of its first element. In an array of descriptors, the others follow.
    pub fn handle(object: u32) -> u32 {
        Object::HANDLE | object << 16
    }

    /// The object and the element.
    pub fn of_handle(handle: u32) -> Option<(usize, usize)> {
        (handle & Object::HANDLE != 0)
            .then_some(((handle & !Object::HANDLE) as usize >> 16, (handle & Object::LAST_ELEMENT) as usize))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    /// Only constants index it, so it lives in rows.
    Rows,
    Private {
        first_word: usize,
        bytes: u32,
    },
    /// All that are `aliased` start at one place.
    Shared {
        bytes: u32,
        aliased: bool,
        zeroed: bool,
    },
    Push,
    /// The bytes that were pushed for a kernel's n-th parameter.
    Argument(usize),
    /// What a kernel's `local` parameter points to. Its size was pushed.
    SharedArgument(usize),
    /// `reach` is that of an image's texels, which an access cannot know from the handle that it gets.
    Descriptor {
        set: u32,
        binding: u32,
        reach: Scope,
    },
}

/// How far apart two invocations may be if a fence or barrier is to order their accesses. `None` for
/// an access that is private to its invocation.
pub type Reach = Option<Scope>;

/// The kinds of memory that a fence can order, each with a bit of [`Fence::streams`].
pub mod stream {
    use crate::audit::Stream;

    pub const SHARED: Stream = Stream(0);
    pub const BUFFERS: Stream = Stream(1);
    pub const IMAGES: Stream = Stream(2);
    /// Accesses with no reach, which nothing orders.
    pub const PRIVATE: Stream = Stream(3);
    pub const ORDERED: [Stream; 3] = [SHARED, BUFFERS, IMAGES];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
    pub streams: u8,
}

#[derive(Clone, Copy)]
pub struct AtomicOp {
    pub change: Change,
    pub bits: u32,
    pub fence: Fence,
    /// A compare-exchange that finds another value acquires.
    pub failure_acquires: bool,
    /// Something uses its result, so a loop may be waiting for that to change.
    pub is_read: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Load,
    Store,
    CompareExchange,
    Combine(Combine),
}

/// The lanes that work together in an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Team {
    /// So many of a subgroup.
    Cluster(u32),
    Group,
}

#[derive(Clone, Copy)]
pub struct Fold {
    pub combine: Combine,
    pub bits: u32,
    pub team: Team,
    pub scan: Scan,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scan {
    Reduce,
    Inclusive,
    Exclusive,
}

/// Its inputs stand at the places that [`image_input`] gives. Its outputs are two for each of four values.
#[derive(Clone, Copy)]
pub struct ImageOp {
    pub kind: ImageAction,
    pub dimension: Dimension,
    pub arrayed: bool,
    pub reach: Reach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ImageAction {
    Read,
    Write,
    /// The pointer to a texel, for an atomic.
    Address,
    /// Width, height, depth and layers.
    Size,
    Levels,
    Samples,
    Sample {
        compares: bool,
        has_gradients: bool,
    },
    Gather {
        compares: bool,
        channel: usize,
    },
}

pub mod image_input {
    pub const IMAGE: usize = 0;
    pub const SAMPLER: usize = 1;
    /// Four.
    pub const COORDINATES: usize = 2;
    pub const LEVEL: usize = 6;
    pub const REFERENCE: usize = 7;
    /// Three.
    pub const OFFSET: usize = 8;
    /// Three in x, then three in y.
    pub const GRADIENTS: usize = 11;
    pub const SAMPLE: usize = 17;
    /// Two for each of the four values to write.
    pub const TEXEL: usize = 18;
    pub const COUNT: usize = 26;
}
