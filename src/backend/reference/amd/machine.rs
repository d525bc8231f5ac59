//! One dispatch: what all its waves share, and how a group starts, takes turns and ends.

use std::sync::atomic::{AtomicBool, Ordering};

use super::addresses::AddressSpace;
use super::compiled::Compiled;
use super::gang;
use super::liveness::Variables;
use super::origins::{Origins, UnsetSource};
use super::scratch::Scratch;
use super::step::GANG;
use super::unset::Shadow;
use super::waits::{Counts, Passage, Waits, issued_by};
use super::wave::{self, Caches, Leg, Wave};
use crate::amd::Program;
use crate::amd::fault::{Cause, Halt, explain};
use crate::amd::launch::{Launch, Register, Registers};
use crate::amd::lower::variables;
use crate::audit::{Actors, GroupMemory, Groups, Hazard, Origin, Race, Space, Stream, Turn};
use crate::base::memory::POISON_WORD;
use crate::exec::Stop;
use crate::ir::{Position, Variable};

/// The instructions that a wave may run before the next gets its turn.
const FUEL: usize = 4096;

/// After a fault, the instructions in which a lower wave may reach one of its own, which is then the one named.
const GRACE: usize = 1 << 20;

const STREAMS: [Stream; Stream::COUNT] = {
    let (mut streams, mut index) = ([Stream(0); Stream::COUNT], 0);
    while index < Stream::COUNT {
        streams[index] = Stream(index as u8);
        index += 1;
    }
    streams
};

pub struct Machine<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub compiled: &'a Compiled,
    pub addresses: AddressSpace,
    pub waits: Waits<'a>,
    pub origins: Origins,
    pub follows_unset: bool,
    pub starts: Vec<Start<'a>>,
    /// Set when a computed jump goes to an instruction at which no block starts.
    pub jumped_into_block: AtomicBool,
}

/// What a variable holds at the launch, laid out as in [`Registers`].
pub struct Start<'a> {
    variable: Variable,
    values: Option<&'a [u32]>,
    is_set: bool,
    /// The bits that are unset even so.
    unset: Option<&'a [u32]>,
}

impl<'a> Start<'a> {
    pub fn of(
        variable: Variable,
        program: &Program,
        launch: &Launch<'a>,
        unset: Option<&'a Registers>,
    ) -> Start<'a> {
        let find =
            |registers: &'a Registers| registers.get(&variables::register(variable)?).map(Vec::as_slice);
        let values = find(launch.registers);
        // A launch zeroes these, and the hardware does not. A bare program may count on it.
        let is_zeroed = matches!(
            variables::register(variable),
            Some(Register::VccLo | Register::VccHi | Register::Scc | Register::M0)
        );
        let is_set = match values {
            Some(words) => !(is_zeroed && program.kernel.is_some() && words.iter().all(|&word| word == 0)),
            None => matches!(variable, variables::MODE | variables::HAS_SIGNALLED),
        };
        Start { variable, values, is_set, unset: unset.and_then(find) }
    }
}

pub struct Group<const N: usize> {
    pub waves: Vec<Wave<N>>,
    caches: Caches<N>,
}

/// A register of one wave that has ended. Each list is as long as its part of [`Registers`], or empty.
pub struct ReadBack {
    pub register: Register,
    pub wave: usize,
    pub values: Vec<u32>,
    pub unset: Vec<u32>,
    pub origin: Origin,
}

impl Machine<'_> {
    pub fn actors(&self) -> Actors {
        Actors { per_group: self.launch.grid.waves_per_group(), per_row: 1, per_subgroup: 1, noun: "wave" }
    }

    /// How many accesses of each stream the wave has waited for, when it gets to an instruction of its block.
    pub fn finished_before<const N: usize>(&self, wave: &Wave<N>, instruction: usize) -> Counts {
        let earlier = self.compiled.blocks[wave.block as usize].instructions.start..instruction;
        let (issued, (passage, _)) =
            (issued_by(&self.program.instructions[earlier.clone()]), self.waits.after(wave.waits, earlier));
        std::array::from_fn(|stream| {
            wave.issued[stream].wrapping_add(issued[stream]).saturating_sub(passage.unfinished[stream].into())
        })
    }

    /// The origin of unset bits that the instruction at `site` finds in memory. No space is scratch memory.
    pub fn loaded(&self, space: Option<Space>, origin: Origin, site: u32) -> Origin {
        let source = match space {
            _ if origin != Origin::NEVER_WRITTEN => return self.origins.without_store(origin).0,
            Some(Space::Shared) => UnsetSource::Lds,
            Some(Space::Region(_)) => UnsetSource::Buffer,
            None => UnsetSource::Scratch,
        };
        self.origins.pack(source, Some(site))
    }

    pub fn stored(&self, space: Space, origin: Origin, site: u32) -> Origin {
        if space == Space::Shared { origin } else { self.origins.with_store(origin, site) }
    }

    fn start_wave<const N: usize>(&self, wave: &mut Wave<N>, number: usize) {
        (wave.number, wave.position, wave.fault) = (number, self.compiled.entry, None);
        (wave.passage, wave.issued, wave.unset) =
            (Passage::default(), Counts::default(), Variables::default());
        wave.finished_at_signal = None;
        wave.scratch.clear();
        wave.loads_into_lds.clear();
        let lanes = self.launch.grid.lanes_of(number);
        for &Start { variable, values, is_set, unset } in &self.starts {
            let slot = self.compiled.layout.slot(variable);
            let own = if slot.is_scalar() { number..number + 1 } else { lanes.clone() };
            let fill = |words: &mut [u32], given: Option<&[u32]>, otherwise: u32, unlaunched: u32| {
                let (launched, rest) = words.split_at_mut(own.len());
                match given {
                    Some(given) => launched.copy_from_slice(&given[own.clone()]),
                    None => launched.fill(otherwise),
                }
                rest.fill(unlaunched);
            };
            let otherwise = if variable == variables::MODE { self.launch.mode.bits() } else { POISON_WORD };
            fill(wave.file.words_mut(slot), values, otherwise, POISON_WORD);
            let is_whole = is_set && unset.is_none() && (slot.is_scalar() || lanes.len() == N);
            if self.follows_unset && !is_whole {
                let bits = wave.shadow.words_mut(slot);
                fill(bits, unset, if is_set { 0 } else { u32::MAX }, u32::MAX);
                wave.unset.set(variable, bits.iter().any(|&bits| bits != 0));
                wave.shadow.set_origin(slot, self.origins.pack(UnsetSource::Register(variable), None));
            }
        }
    }

    fn stop_at_fault<const N: usize>(&self, wave: &Wave<N>, site: u32) -> Stop {
        let word = |variable| Some(wave.file.word(self.compiled.layout.find(variable)?, 0));
        let cause = wave.fault.clone().unwrap_or_else(|| Cause::of_flow(site, word));
        let halt = explain(cause, self.program, self.launch, wave.number);
        self.jumped_into_block.fetch_or(matches!(halt, Halt::JumpIntoBlock), Ordering::Relaxed);
        halt.into()
    }
}

/// A machine whose waves have `N` lanes. `observe` is called after each block of the waves in `traced`.
pub struct Interpreter<'a, const N: usize, Observer> {
    pub machine: &'a Machine<'a>,
    pub traced: std::ops::Range<usize>,
    pub observe: Observer,
}

impl<const N: usize, Observer: Fn(&Wave<N>) -> Result<(), Stop>> Interpreter<'_, N, Observer> {
    fn run_wave(
        &self,
        wave: &mut Wave<N>,
        memory: &mut GroupMemory,
        caches: &mut Caches<N>,
        fuel: usize,
        leg: Leg,
    ) -> Result<usize, Stop> {
        if !self.traced.contains(&wave.number) {
            return Ok(wave::run(self.machine, wave, memory, caches, fuel, leg));
        }
        let mut spent = 0;
        while leg.takes_next(self.machine, wave) && spent < fuel {
            let had_race = memory.race().is_some();
            wave.writes = Some(Default::default());
            spent += wave::run(self.machine, wave, memory, caches, 1, leg);
            let race = memory.race().filter(|_| !had_race).map(|race| self.machine.describe_race(race));
            wave.writes.get_or_insert_default().hazards.extend(race);
            (self.observe)(wave)?;
            wave.writes = None;
        }
        Ok(spent)
    }

    fn run_quiet_loops(&self, group: &mut Group<N>, memory: &mut GroupMemory) -> Result<usize, Stop> {
        let (caches, mut spent) = (&mut group.caches, 0);
        for waves in group.waves.chunks_mut(GANG) {
            if self.traced.is_empty() {
                spent += gang::run(self.machine, waves, memory, caches, FUEL);
                continue;
            }
            for wave in waves {
                spent += self.run_wave(wave, memory, caches, FUEL, Leg::InQuietLoop)?;
            }
        }
        Ok(spent)
    }
}

impl<const N: usize, Observer: Fn(&Wave<N>) -> Result<(), Stop>> Groups for Interpreter<'_, N, Observer> {
    type State = Group<N>;
    type Output = Vec<ReadBack>;

    fn start(&self, index: usize, used: Option<Group<N>>) -> Group<N> {
        let (layout, waves) = (&self.machine.compiled.layout, self.machine.launch.grid.waves_per_group());
        let new_wave = |row| Wave {
            number: 0,
            row,
            position: Position::Ended,
            fault: None,
            file: layout.file(),
            shadow: Shadow::new(layout),
            unset: Variables::default(),
            scratch: Scratch::default(),
            block: 0,
            waits: 0,
            passage: Passage::default(),
            issued: Counts::default(),
            finished_at_signal: None,
            loads_into_lds: Vec::new(),
            writes: None,
        };
        let mut group = used.unwrap_or_else(|| Group {
            waves: (0..waves).map(new_wave).collect(),
            caches: Caches::default(),
        });
        group.waves.iter_mut().for_each(|wave| self.machine.start_wave(wave, index * waves + wave.row));
        group
    }

    fn turn(&self, group: &mut Group<N>, memory: &mut GroupMemory) -> Result<Turn, Stop> {
        let mut spent = 0;
        while spent < FUEL {
            spent += self.run_quiet_loops(group, memory)?;
            for row in 0..group.waves.len() {
                spent += self.run_wave(
                    &mut group.waves[row],
                    memory,
                    &mut group.caches,
                    FUEL,
                    Leg::UpToQuietLoop,
                )?;
                if let Position::Faulted(site) = group.waves[row].position {
                    for lower in 0..row {
                        self.run_wave(&mut group.waves[lower], memory, &mut group.caches, GRACE, Leg::Any)?;
                        if let Position::Faulted(site) = group.waves[lower].position {
                            return Err(self.machine.stop_at_fault(&group.waves[lower], site));
                        }
                    }
                    return Err(self.machine.stop_at_fault(&group.waves[row], site));
                }
            }
            if group.waves.iter().all(|wave| wave.position == Position::Ended) {
                return Ok(Turn { instructions: spent.max(1) as u64, has_ended: true });
            } else if !group.waves.iter().any(|wave| matches!(wave.position, Position::At(_))) {
                open_barrier(&mut group.waves, memory);
            }
        }
        Ok(Turn { instructions: spent as u64, has_ended: false })
    }

    fn output(&self, group: &mut Group<N>) -> Option<Vec<ReadBack>> {
        let Machine { launch, compiled, .. } = self.machine;
        let read = |(wave, &register): (&Wave<N>, &Register)| {
            let (variable, count) = (
                variables::of(register),
                if register.is_vector() { launch.grid.lanes_of(wave.number).len() } else { 1 },
            );
            let (slot, is_unset) = (compiled.layout.slot(variable), wave.unset.contains(variable));
            let unset = if is_unset { wave.shadow.bits(slot)[..count].to_vec() } else { Vec::new() };
            ReadBack {
                register,
                wave: wave.number,
                values: wave.file.lanes(slot)[..count].to_vec(),
                unset,
                origin: wave.shadow.origin(slot),
            }
        };
        let all =
            group.waves.iter().flat_map(|wave| launch.read_back.iter().map(move |register| (wave, register)));
        (!launch.read_back.is_empty()).then(|| all.map(read).collect())
    }

    fn describe(&self, race: &Race) -> Hazard {
        self.machine.describe_race(race)
    }
}

/// As on the hardware, a barrier does not wait for waves that have ended. Their end has waited for everything.
/// Of a wave that has signalled, it orders only what was finished then.
fn open_barrier<const N: usize>(waves: &mut [Wave<N>], memory: &mut GroupMemory) {
    for wave in waves {
        let unfinished =
            if wave.position == Position::Ended { Default::default() } else { wave.passage.unfinished };
        let finished =
            std::array::from_fn(|stream| wave.issued[stream].saturating_sub(unfinished[stream].into()));
        let finished = wave.finished_at_signal.take().unwrap_or(finished);
        wave.finish(memory, &finished);
        wave.position = wave.position.block().map_or(Position::Ended, Position::At);
    }
    memory.barrier(&STREAMS);
}
