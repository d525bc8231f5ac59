//! Translates AMD programs to SPIR-V and runs them on a Vulkan device.
//!
//! Compiling costs far more than running. So registers, addresses and sizes are data, a pipeline
//! serves every launch of its program, and small programs share one. Only a large launch
//! gets a shader that is made for it; see `speculation`.

mod heap;
mod link;
mod memory_unit;
mod pages;
mod schedule;
mod services;
mod speculation;
mod split;
mod state;
mod turns;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use heap::HeapLayout;
use indexmap::IndexMap;
use link::Linked;
use lru::LruCache;
use speculation::Guesses;
pub use speculation::Held;
use turns::Turns;

use crate::amd::fault::Halt;
use crate::amd::launch::{Launch, Mode};
use crate::amd::lower::{Grain, Lowered};
use crate::amd::{Program, Target};
use crate::backend::vulkan::driver::Device;
use crate::base::diag::TextError;
use crate::exec::Stop;
pub use crate::spirv::emit::FLOAT_FEATURES;
use crate::work::Finished;

/// How many programs, and how many kernels among them, are kept for reuse.
const KEPT_PROGRAMS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const KEPT_KERNELS: usize = 32;

/// Programs share a pipeline up to this many nodes. Beyond, compile time grows faster than size.
const MERGED_NODES: usize = 3000;

/// Some drivers run the code of every program in a pipeline for each wave, so a launch of more
/// lanes gets a pipeline to itself.
const MERGED_LANES: usize = 1 << 14;

pub struct AmdTranslator {
    device: Arc<Device>,
    /// With the program's index in the kernel.
    compiled: LruCache<Key, (Arc<Linked>, usize)>,
    upcoming: Vec<(Arc<Program>, Mode)>,
    held: Held,
}

/// Everything that a program's SPIR-V depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    code: blake3::Hash,
    shape: (Target, u32, u64, u32, u32),
    mode: Mode,
    grain: Grain,
    banks: u32,
    may_merge: bool,
    guesses: Guesses,
}

impl Key {
    fn new(program: &Program, mode: Mode) -> Key {
        let shape = (program.target, program.wave, program.address, program.entry, program.end);
        Key {
            code: blake3::hash(&program.code),
            shape,
            mode,
            grain: Grain::Branches,
            banks: 1,
            may_merge: true,
            guesses: Guesses::default(),
        }
    }
}

/// The shaders that run a program on its own: one, unless it is large.
pub fn spirv_modules(program: &Program, mode: Mode) -> Result<Vec<Vec<u32>>, TextError> {
    let kernel = link::link(&[program.lowered(mode, Grain::Branches)?], program.wave, 1, false);
    Ok(kernel.pages.into_iter().map(|page| page.words).collect())
}

/// Starts over with a block per instruction if a computed jump lands inside a block.
fn with_any_jump(mut run: impl FnMut(Grain) -> Result<Finished, Halt>) -> Result<Finished, Stop> {
    match run(Grain::Branches) {
        Err(Halt::JumpIntoBlock) => run(Grain::Instructions),
        result => result,
    }
    .map_err(Stop::from)
}

impl AmdTranslator {
    pub fn new(device: Arc<Device>) -> AmdTranslator {
        AmdTranslator {
            device,
            compiled: LruCache::new(KEPT_PROGRAMS),
            upcoming: Vec::new(),
            held: Held::default(),
        }
    }

    pub fn run(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop> {
        let layout = HeapLayout::new(program, launch, &self.device.info.limits)?;
        let (banks, may_merge) = (layout.bank_count(), launch.grid.lanes() <= MERGED_LANES);
        with_any_jump(|grain| {
            let key = Key { grain, banks, may_merge, ..Key::new(program, launch.mode) };
            // The driver compiles no kernel before it runs.
            let (general, index) = self.compile(program, key.clone())?;
            let (calls, windows) =
                (general.programs[index].calls_to_save, layout.windows(launch.grid.waves_per_group() as u32));
            let mut guesses = Guesses::new(launch.grid.lanes(), calls, &self.device.info, windows);
            loop {
                let (kernel, index) = match guesses.any() {
                    true => self.compile(program, Key { guesses: guesses.clone(), ..key.clone() })?,
                    false => (general.clone(), index),
                };
                self.held = guesses.kinds();
                let mut turns = Turns::new(&self.device, &kernel, index, &layout, launch)?;
                guesses = match schedule::run(&mut turns, program, launch) {
                    Ok(registers) => return Ok(Finished { registers, memory: turns.into_contents()? }),
                    Err(_) if turns.doubts != 0 => guesses.without(turns.doubts),
                    // A block notes its doubts at its end, so a fault within it may be a wrong guess's doing.
                    Err(Halt::Stop(Stop::Fault { .. })) if guesses.any() => Guesses::default(),
                    Err(halt) => return Err(halt),
                };
            }
        })
    }

    /// The guesses that the latest launch ended with. Results do not show them, so tests ask.
    pub fn held(&self) -> Held {
        self.held
    }

    /// Names programs that are likely to run soon, so that they can be compiled together.
    pub fn prepare(&mut self, upcoming: &[(Arc<Program>, Mode)]) {
        self.upcoming = upcoming.to_vec();
    }

    fn compile(&mut self, program: &Program, key: Key) -> Result<(Arc<Linked>, usize), Stop> {
        if let Some(compiled) = self.compiled.get(&key) {
            return Ok(compiled.clone());
        }
        let first = key.guesses.apply(program.lowered(key.mode, key.grain)?, program.wave);
        let mut members = IndexMap::from([(key.clone(), first)]);
        if key == Key::new(program, key.mode) && link::merges_well(&members[0]) {
            self.add_upcoming(&mut members, program.wave);
        }
        let (keys, programs): (Vec<Key>, Vec<_>) = members.into_iter().unzip();
        let kernel = Arc::new(link::link(&programs, program.wave, key.banks, key.guesses.any()));
        while self.kept_kernels() >= KEPT_KERNELS {
            self.compiled.pop_lru();
        }
        for (index, key) in keys.into_iter().enumerate() {
            self.compiled.put(key, (kernel.clone(), index));
        }
        Ok((kernel, 0))
    }

    /// Adds the next programs that have no pipeline yet, while they fit.
    fn add_upcoming(&mut self, members: &mut IndexMap<Key, Arc<Lowered>>, wave: u32) {
        let (mut is_full, limit) = (false, MERGED_NODES + 2 * link::shared_size(&members[0]));
        self.upcoming.retain(|(program, mode)| {
            if is_full || program.wave != wave {
                return true;
            }
            let key = Key::new(program, *mode);
            if self.compiled.contains(&key) || members.contains_key(&key) {
                return false;
            }
            let Some(lowered) = program.lowered(*mode, key.grain).ok().filter(|own| link::merges_well(own))
            else {
                return false;
            };
            is_full = link::size(members.values().chain([&lowered])) > limit;
            if !is_full {
                members.insert(key, lowered);
            }
            is_full
        });
    }

    fn kept_kernels(&self) -> usize {
        self.compiled.iter().map(|(_, (kernel, _))| Arc::as_ptr(kernel)).collect::<HashSet<_>>().len()
    }
}
