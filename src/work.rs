//! What crosses the seam between a case and a back end: the work, what it starts from and its results.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use crate::amd::Program;
use crate::amd::launch::{Launch, Mode, Register, Registers};
use crate::base::memory::Contents;
use crate::exec::{
    Addresses, Bindings, Bound, DrawSettings, Grid, MAX_LANES, PushedValue, Region, Stop, Subgroup,
};
use crate::shader::OpenclSource;
use crate::spirv::Module;

/// A shader with its settings. It is known once the case is built, before any buffer is filled.
pub enum Work {
    Amd(AmdRun),
    Module(ModuleRun),
    Draw(Box<DrawRun>),
    OpenclC(OpenclCRun),
}

pub struct AmdRun {
    /// It has passed `amd::lower::check`.
    pub program: Arc<Program>,
    pub mode: Mode,
    /// Bytes per group.
    pub lds: u32,
    /// Bytes per lane.
    pub scratch: u32,
    /// For a compiler's kernel, each pushed value's offset among the arguments, and its bytes in the push constants.
    pub arguments: Vec<(usize, Range<usize>)>,
}

pub struct ModuleRun {
    /// Validated and specialized. The bindings fit it.
    pub module: Arc<Module>,
    pub subgroup: Subgroup,
    pub bindings: Bindings,
    /// For `dispatch from`, the three words that hold the numbers of groups.
    pub indirect: Option<Bound>,
    pub device: Arc<DeviceWishes>,
}

pub struct DrawRun {
    /// In the order in which they run, from the vertex shader on. All have the same bindings.
    pub stages: Vec<ModuleRun>,
    /// What the stages and the settings ask of the case and of the device, as if of one module.
    pub joined: Module,
    pub settings: DrawSettings,
}

/// A kernel as text, which only an OpenCL driver can run.
pub struct OpenclCRun {
    pub source: Arc<OpenclSource>,
    /// Nothing has held them to the kernel's parameters yet.
    pub arguments: Vec<PushedValue>,
    pub subgroup: Subgroup,
}

/// How a case wants its device to be opened.
#[derive(Default)]
pub struct DeviceWishes {
    /// Features and extensions.
    pub required: Vec<String>,
    pub without_robustness: bool,
}

/// What one run of some work starts from.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub grid: Grid,
    /// Every buffer of the case, by rising address. An AMD program's variables and a kernel's arguments are among them.
    pub memory: &'a [Region<'a>],
    /// The regions whose type has a `u64`. Only they and `push` can hold a buffer's address.
    pub address_holders: &'a [usize],
    pub addresses: &'a Addresses,
    pub push: &'a [u8],
    /// For AMD work, as [`Launch`] describes them.
    pub registers: &'a Registers,
    pub read_back: &'a BTreeSet<Register>,
    pub changed_code: Option<&'a [u8]>,
    pub deadline: Instant,
}

/// The state after every lane has ended.
pub struct Finished {
    /// One per region of the input, of the same length.
    pub memory: Vec<Contents>,
    /// Those that the input asked to read back.
    pub registers: Registers,
}

impl Work {
    /// The stated grid, with the numbers of groups that an indirect dispatch finds in this memory.
    pub fn grid(&self, stated: Grid, memory: &[Region]) -> Result<Grid, Stop> {
        let Some(counts) = self.module().and_then(|run| run.indirect.as_ref()) else { return Ok(stated) };
        let words = memory[counts.buffer].bytes[counts.range.clone()].as_chunks().0;
        let groups @ [x, y, z] = [0, 1, 2].map(|axis| u32::from_le_bytes(words[axis]));
        let lanes = groups
            .iter()
            .fold(stated.lanes_per_group() as u64, |lanes, &count| lanes.saturating_mul(count.into()));
        if lanes > MAX_LANES {
            return Err(Stop::Error(format!(
                "`dispatch from` finds {x} x {y} x {z} groups, beyond the limit of 2^26 lanes"
            )));
        }
        Ok(Grid { groups, ..stated })
    }

    pub fn amd(&self) -> Option<&AmdRun> {
        if let Work::Amd(run) = self { Some(run) } else { None }
    }

    pub fn module(&self) -> Option<&ModuleRun> {
        if let Work::Module(run) = self { Some(run) } else { None }
    }

    pub fn draw(&self) -> Option<&DrawRun> {
        if let Work::Draw(run) = self { Some(run) } else { None }
    }

    /// OpenCL C, or a module with the `Kernel` capability.
    pub fn is_opencl(&self) -> bool {
        matches!(self, Work::OpenclC(_)) || self.module().is_some_and(|run| run.module.kernel.is_some())
    }

    /// A compute shader's run, or those of a draw's stages.
    pub fn module_runs(&self) -> &[ModuleRun] {
        match self {
            Work::Amd(_) | Work::OpenclC(_) => &[],
            Work::Module(run) => std::slice::from_ref(run),
            Work::Draw(run) => &run.stages,
        }
    }

    /// What its modules' descriptors hold, and a draw's targets.
    pub fn bound(&self) -> impl Iterator<Item = &Bound> {
        let targets = self.draw().into_iter().flat_map(|run| run.settings.framebuffer.targets());
        let described = self.module_runs().iter().flat_map(|run| run.module.bound(&run.bindings));
        described.chain(targets.map(|target| &target.bound))
    }
}

impl AmdRun {
    pub fn launch<'a>(&self, input: &Input<'a>) -> Launch<'a> {
        let AmdRun { mode, lds, scratch, .. } = *self;
        let Input { grid, memory, registers, read_back, changed_code, deadline, .. } = *input;
        Launch { grid, lds, scratch, mode, registers, read_back, memory, changed_code, deadline }
    }
}

impl Finished {
    pub fn of_memory(memory: Vec<Contents>) -> Finished {
        Finished { memory, registers: Registers::new() }
    }
}
