//! One wave: its state, and the loop that runs its blocks.

use std::ops::Range;
use std::sync::Arc;

use multiversion::multiversion;

use super::access::access;
use super::calls::{Routines, call_on_host};
use super::changer::Atomics;
use super::compiled::{CompiledBlock, Version};
use super::liveness::Variables;
use super::machine::Machine;
use super::operators::Operators;
use super::origins::{Origins, UnsetSource};
use super::plain_load::load_plainly;
use super::scratch::Scratch;
use super::step::{Action, Detail, File, GangFile, Slot, Step, Task};
use super::transfer::Transfer;
use super::unset::{SET, Shadow};
use super::waits::{Counts, Passage};
use crate::amd::fault::Cause;
use crate::amd::isa::Operand;
use crate::amd::lower::variables::{self, EXEC};
use crate::audit::{Access, AccessKind, GroupMemory, Hazard, HazardKind, Scope, Space, Stream};
use crate::backend::reference::trace::{RegisterWrite, Writes};
use crate::base::simd::lanes_where;
use crate::ir::float::HostFloat;
use crate::ir::{Position, Routine, Variable};

pub struct Wave<const N: usize> {
    /// In the dispatch, and in its group.
    pub number: usize,
    pub row: usize,
    pub position: Position,
    /// Why an access failed.
    pub fault: Option<Cause>,
    pub file: File<N>,
    pub shadow: Shadow<N>,
    /// The variables with unset bits. The shadow of any other is out of date between blocks.
    pub unset: Variables,
    pub scratch: Scratch<N>,
    /// The block that runs or ran last, and the state of `waits` before it and after.
    pub block: u32,
    pub waits: u32,
    pub passage: Passage,
    /// The accesses of each stream before the running block.
    pub issued: Counts,
    /// The accesses of each stream that it had waited for, if it is between the halves of a split barrier.
    pub finished_at_signal: Option<Counts>,
    pub loads_into_lds: Vec<LoadIntoLds>,
    /// What the running block has written, if the wave is traced.
    pub writes: Option<Writes>,
}

pub struct LoadIntoLds {
    pub instruction: usize,
    pub stream: Stream,
    pub time: u32,
    pub bytes: Vec<Range<u32>>,
}

/// What the waves of a group keep to save time.
pub struct Caches<const N: usize> {
    routines: Routines<N>,
    pub operators: Operators<N>,
    pub gang_file: GangFile<N>,
    atomics: Atomics,
    /// A block and the state of `waits` before it, and what it makes of that.
    passages: Box<[((u32, u32), Passage); 128]>,
}

impl<const N: usize> Default for Caches<N> {
    fn default() -> Caches<N> {
        Caches {
            routines: Routines::default(),
            operators: Operators::default(),
            gang_file: GangFile::default(),
            atomics: Atomics::default(),
            passages: Box::new([((u32::MAX, 0), Passage::default()); 128]),
        }
    }
}

impl<const N: usize> Caches<N> {
    #[inline(always)]
    pub fn passage(&mut self, machine: &Machine, block: u32, waits: u32) -> &Passage {
        let (key, passage) = &mut self.passages[(block as usize + 37 * waits as usize) % 128];
        if *key != (block, waits) {
            let instructions = machine.compiled.blocks[block as usize].instructions.clone();
            (*key, *passage) = ((block, waits), machine.waits.after(waits, instructions).0);
        }
        passage
    }

    /// A step with an action of its own has been tried on the host already.
    #[inline(always)]
    pub fn call(
        &mut self,
        step: &Step,
        (routine, host): (&Arc<Routine>, Option<HostFloat>),
        detail: &Detail,
        file: &mut File<N>,
    ) {
        if step.action != Action::Detailed || !host.is_some_and(|host| call_on_host(host, detail, file)) {
            self.routines.call(routine, detail, file, &self.operators);
        }
    }
}

/// Which blocks a wave runs before it lets others go on. Waves meet at a quiet loop, to form a gang.
#[derive(Clone, Copy)]
pub enum Leg {
    UpToQuietLoop,
    InQuietLoop,
    Any,
}

impl Leg {
    pub fn takes_next<const N: usize>(self, machine: &Machine, wave: &Wave<N>) -> bool {
        matches!(wave.position, Position::At(index) if self.takes(&machine.compiled.blocks[index as usize]))
    }

    #[inline(always)]
    fn takes(self, block: &CompiledBlock) -> bool {
        match self {
            Leg::UpToQuietLoop => !block.is_in_quiet_loop,
            Leg::InQuietLoop => block.is_in_quiet_loop,
            Leg::Any => true,
        }
    }
}

/// Runs blocks until the wave cannot go on or has run `fuel` instructions, and counts those.
#[multiversion(targets("x86_64+avx2+fma"))]
pub fn run<const N: usize>(
    machine: &Machine,
    wave: &mut Wave<N>,
    memory: &mut GroupMemory,
    caches: &mut Caches<N>,
    fuel: usize,
    leg: Leg,
) -> usize {
    let (exec, mut spent) = (machine.compiled.layout.slot(variables::scalar(EXEC)).number(), 0);
    while let Position::At(index) = wave.position
        && let block = &machine.compiled.blocks[index as usize]
        && spent < fuel
        && leg.takes(block)
    {
        wave.enter(machine, memory, caches, index, block);
        let has_all_lanes = wave.file.scalars[exec..exec + N / 32].iter().all(|&bits| bits == u32::MAX)
            && !(0..N as u8 / 32).any(|half| wave.unset.contains(variables::scalar(EXEC + half)));
        let version = block.version(has_all_lanes);
        wave.position = wave.run_block(machine, memory, caches, block, version).unwrap_or_else(|cause| {
            wave.fault = Some(cause);
            Position::Faulted(0)
        });
        wave.issued.iter_mut().zip(block.issued).for_each(|(count, more)| *count = count.wrapping_add(more));
        spent += block.fuel();
    }
    spent
}

impl<const N: usize> Wave<N> {
    /// Finds the hazards that the path alone decides.
    #[inline(always)]
    fn enter(
        &mut self,
        machine: &Machine,
        memory: &mut GroupMemory,
        caches: &mut Caches<N>,
        index: u32,
        block: &CompiledBlock,
    ) {
        (self.block, self.waits) = (index, self.passage.state);
        let passage = caches.passage(machine, index, self.waits);
        self.passage = *passage;
        if let Some(since) = &passage.since_signal {
            let after = |stream: usize| self.issued[stream].wrapping_add(block.issued[stream]);
            self.finished_at_signal =
                Some(std::array::from_fn(|stream| after(stream).saturating_sub(since[stream])));
        }
        if passage.has_early_use || block.beyond_registers.is_some() {
            machine.report_path(self, memory, block);
        }
    }

    #[inline(always)]
    fn run_block(
        &mut self,
        machine: &Machine,
        memory: &mut GroupMemory,
        caches: &mut Caches<N>,
        block: &CompiledBlock,
        version: &Version,
    ) -> Result<Position, Cause> {
        let steps = version.steps.steps.as_slice();
        let (mut follows, mut at) = (self.unset.meets(&version.reads), 0);
        if follows {
            self.start_following(machine, block, version);
        }
        while at < steps.len() {
            let mut end = steps.len();
            if follows {
                end = at + 1;
                if steps[at].action != Action::Detailed {
                    self.shadow.follow(&steps[at], &self.file);
                }
            }
            at = caches.operators.run(&steps[..end], at, &mut self.file);
            if at == end {
                continue;
            }
            let detail = &version.steps.details[steps[at].detail as usize];
            match &detail.task {
                Task::Memory(transfer) => {
                    let is_plain = !transfer.access.kind.writes() && !transfer.is_coherent;
                    if is_plain
                        && !(follows && self.shadow.origin_of_all(&detail.sources) != SET)
                        && load_plainly(machine, self, memory, transfer, detail)
                    {
                        detail.results.iter().for_each(|&slot| self.shadow.set_origin(slot, SET));
                    } else if access(machine, self, memory, &mut caches.atomics, (transfer, detail), follows)?
                        && !follows
                    {
                        follows = true;
                        self.follow_from_load(machine, version, &detail.results);
                    }
                }
                Task::Call(routine, host) => {
                    if follows && steps[at].action == Action::Detailed {
                        self.shadow.follow_call(detail);
                    }
                    caches.call(&steps[at], (routine, *host), detail, &mut self.file);
                }
                _ => self.by_index(machine, memory, block, detail, follows),
            }
            at += 1;
        }
        let next = version.steps.outputs[0];
        if follows {
            self.stop_following(machine, memory, block, version, next);
        } else {
            self.unset.remove_all(&version.writes);
        }
        Ok(Position::from_word(self.file.scalars[next.number()]))
    }

    /// Brings the shadow of the variables that the block reads up to date.
    fn start_following(&mut self, machine: &Machine, block: &CompiledBlock, version: &Version) {
        for variable in version.reads.iter() {
            let slot = machine.compiled.layout.slot(variable);
            if !self.unset.contains(variable) {
                self.shadow.set_origin(slot, SET);
            } else if Origins::unpack(self.shadow.origin(slot)) == (UnsetSource::Register(variable), None) {
                self.shadow.set_origin(
                    slot,
                    machine
                        .origins
                        .pack(UnsetSource::Register(variable), first_use(machine, block, variable)),
                );
            }
        }
    }

    /// Everything that the block has touched before the load was set.
    fn follow_from_load(&mut self, machine: &Machine, version: &Version, loaded: &[Slot]) {
        let layout = &machine.compiled.layout;
        let variables =
            version.reads.iter().chain(version.writes.iter()).map(|variable| layout.slot(variable));
        variables
            .chain(layout.temporaries())
            .filter(|slot| !loaded.contains(slot))
            .for_each(|slot| self.shadow.set_origin(slot, SET));
    }

    fn stop_following(
        &mut self,
        machine: &Machine,
        memory: &mut GroupMemory,
        block: &CompiledBlock,
        version: &Version,
        next: Slot,
    ) {
        for variable in version.writes.iter() {
            self.unset.set(variable, self.shadow.origin(machine.compiled.layout.slot(variable)) != SET);
        }
        if self.shadow.origin(next) != SET {
            machine.report_unset_choice(self, memory, self.shadow.origin(next), block, false);
        }
    }

    fn by_index(
        &mut self,
        machine: &Machine,
        memory: &mut GroupMemory,
        block: &CompiledBlock,
        detail: &Detail,
        follows: bool,
    ) {
        let (Task::GetIndexed(first) | Task::SetIndexed(first) | Task::Announce(first)) = detail.task else {
            return;
        };
        let index = self.file.word(detail.sources[0], 0);
        let (variable, slot) = (Variable(first.0 + index), machine.compiled.layout.slot(first).plus(index));
        let (from, to) = match detail.task {
            Task::GetIndexed(_) => (slot, detail.results[0]),
            Task::SetIndexed(_) => (detail.sources[1], slot),
            _ => return self.announce(variable, slot, detail.sources[1], detail.sources[2]),
        };
        machine.check_register(self, memory, block, variable, matches!(detail.task, Task::GetIndexed(_)));
        if follows {
            if self.shadow.origin(detail.sources[0]) != SET {
                machine.report_unset_choice(self, memory, self.shadow.origin(detail.sources[0]), block, true);
            }
            self.shadow.set(to, self.shadow.bits(from), self.shadow.origin(from));
            self.unset.set(variable, self.shadow.origin(slot) != SET);
        }
        self.file.set(to, self.file.lanes(from));
    }

    fn announce(&mut self, variable: Variable, slot: Slot, value: Slot, written: Slot) {
        let Some(writes) = &mut self.writes else { return };
        let lanes = lanes_where::<N>(|lane| self.file.word(written, lane) != 0);
        writes.registers.push(RegisterWrite {
            variable,
            lanes,
            before: self.file.lanes(slot).into(),
            after: self.file.lanes(value).into(),
        });
    }

    /// Tells the audit's clock which instruction this is.
    #[inline(always)]
    pub fn begin_access(
        &self,
        memory: &mut GroupMemory,
        transfer: &Transfer,
        (space, kind): (Space, AccessKind),
        lanes: u64,
        bytes: u32,
    ) -> Access {
        let (stream, before) = if space == Space::Shared { transfer.in_lds } else { transfer.elsewhere };
        memory.order.set_now(self.row, self.issued[usize::from(stream.0)].wrapping_add(before));
        Access {
            kind,
            space,
            bytes,
            row: self.row,
            lanes,
            stream,
            scope: Scope::Device,
            site: transfer.access.site,
        }
    }

    /// `marks` count the accesses of each stream that it has waited for.
    pub fn finish(&self, memory: &mut GroupMemory, marks: &Counts) {
        for (stream, &time) in marks.iter().enumerate().filter(|&(_, &time)| time > 0) {
            memory.order.finish(self.row, 1, Stream(stream as u8), Scope::Device, time);
        }
    }

    pub fn report(&mut self, memory: &mut GroupMemory, kind: HazardKind, hazard: impl FnOnce() -> Hazard) {
        match &mut self.writes {
            Some(writes) if memory.seeks(kind) => {
                let hazard = hazard();
                writes.hazards.push(hazard.clone());
                memory.report(kind, || hazard);
            }
            _ => memory.report(kind, hazard),
        }
    }
}

fn first_use(machine: &Machine, block: &CompiledBlock, variable: Variable) -> Option<u32> {
    let uses = block.first_uses.get_or_init(|| {
        let mut uses = Vec::new();
        for located in &machine.program.instructions[block.instructions.clone()] {
            for named in located.instruction.reads().into_iter().chain(located.instruction.writes()) {
                match named.register {
                    Operand::Vector(number) => uses.push((variables::vector(number), located.offset)),
                    Operand::Scalar(number) => uses.push((variables::scalar(number), located.offset)),
                    _ => {}
                }
            }
        }
        uses.sort_unstable();
        uses.dedup_by_key(|&mut (variable, _)| variable);
        uses
    });
    uses.binary_search_by_key(&variable, |&(variable, _)| variable).ok().map(|index| uses[index].1)
}
