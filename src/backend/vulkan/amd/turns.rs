//! Runs one launch on a device. A turn of all waves of a batch is one dispatch.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::heap::{Heap, HeapLayout};
use super::link::{Linked, Member, Page};
use super::memory_unit::{ACCESS_FAULT, ADDRESS, HAS_FAULTED, REQUEST};
use super::schedule::groups_that_fit;
use super::services::{FIRST_SHARED, LOOP_SITE, Service};
use super::speculation::DOUBTS;
use super::state::Batch;
use crate::amd::fault::Cause;
use crate::amd::launch::Launch;
use crate::backend::vulkan::driver::{Buffer, Device};
use crate::base::memory::Contents;
use crate::exec::Stop;
use crate::ir::{Access, Parameter, Position, Repeat, Variable};
use crate::spirv::emit::MAX_FUEL;

/// The fuel is tuned so that a dispatch takes about this long. That is long enough to hide its own
/// cost, and short enough for a wave that others wait for, for a timeout, and for a desktop.
const TURN: Duration = Duration::from_millis(20);
const MIN_FUEL: usize = 256;

/// A dispatch ends by itself, so one that began in time may finish. That keeps the device usable.
const OVERTIME: Duration = Duration::from_secs(2);

pub struct Turns<'a> {
    device: &'a Device,
    kernel: &'a Linked,
    pub member: &'a Member,
    layout: &'a HeapLayout<'a>,
    launch: &'a Launch<'a>,
    heap: Option<Heap>,
    /// The fuel of all running waves together.
    fuel: usize,
    /// The guesses that were wrong. Any ends the run.
    pub doubts: u32,
}

/// What the device holds for a batch that has started.
pub struct WaveBuffers {
    positions: Buffer,
    state: Buffer,
    own_bank: Option<Buffer>,
}

impl WaveBuffers {
    pub fn state(&mut self) -> Result<&[u32], Stop> {
        Ok(bytemuck::cast_slice(self.state.read(0..self.state.length())?))
    }
}

impl<'a> Turns<'a> {
    pub fn new(
        device: &'a Device,
        kernel: &'a Linked,
        index: usize,
        layout: &'a HeapLayout,
        launch: &'a Launch,
    ) -> Result<Turns<'a>, Stop> {
        let heap = kernel.has_memory.then(|| layout.upload(device)).transpose()?;
        Ok(Turns {
            device,
            kernel,
            member: &kernel.programs[index],
            layout,
            launch,
            heap,
            fuel: 0,
            doubts: 0,
        })
    }

    pub fn into_contents(self) -> Result<Vec<Contents>, Stop> {
        self.layout.contents(self.heap)
    }

    fn parameters(&self, batch: &Batch, fuel: usize) -> [u32; Parameter::COUNT] {
        let mut words = [0; Parameter::COUNT];
        for (parameter, value) in [
            (Parameter::Zero, 0),
            (Parameter::Stride, batch.stride()),
            (Parameter::Fuel, fuel),
            (Parameter::RegionRows, self.layout.table_rows()),
            (Parameter::Locks, self.layout.lock_count()),
            (Parameter::WavesPerGroup, batch.grid.waves_per_group()),
        ] {
            words[parameter as usize] = value as u32;
        }
        words
    }

    /// Where the state buffer has every lane's `DOUBTS`.
    fn doubt_bytes(&self, batch: &Batch) -> Option<Range<usize>> {
        let (slot, row) = (self.member.slots.get(DOUBTS)? as usize, 4 * batch.stride());
        Some(slot * row..(slot + 1) * row)
    }

    fn page_at(&self, position: Position) -> Option<usize> {
        let Position::At(block) = position else { return None };
        self.kernel.page_at.get(&block).copied()
    }

    fn run_page(
        &mut self,
        page: usize,
        waves: &mut WaveBuffers,
        batch: &Batch,
        positions: &mut [Position],
    ) -> Result<(), Stop> {
        let running = |turns: &Turns, positions: &[Position]| {
            positions.iter().filter(|&&position| turns.page_at(position) == Some(page)).count()
        };
        let sharing = running(self, positions).max(1);
        let fuel = (self.fuel / sharing).clamp(MIN_FUEL, MAX_FUEL as usize);
        let began = Instant::now();
        self.dispatch(&self.kernel.pages[page], waves, self.parameters(batch, fuel), positions)?;
        if began.elapsed() > 2 * TURN {
            self.fuel = fuel * sharing / 2;
        } else if began.elapsed() < TURN / 2 && running(self, positions) > 0 {
            self.fuel = fuel * sharing * 2;
        }
        Ok(())
    }

    fn dispatch(
        &mut self,
        page: &Page,
        waves: &mut WaveBuffers,
        parameters: [u32; Parameter::COUNT],
        positions: &mut [Position],
    ) -> Result<(), Stop> {
        let pipeline = match page.pipeline.get() {
            Some(pipeline) => pipeline,
            None => {
                let pipeline =
                    self.device.pipeline(&page.words, page.bindings, size_of_val(&parameters) as u32)?;
                page.pipeline.get_or_init(|| pipeline)
            }
        };
        let all = 0..waves.positions.length();
        let pairs: &mut [[u32; 2]] = bytemuck::cast_slice_mut(waves.positions.write(all.clone()));
        pairs.iter_mut().zip(&*positions).for_each(|(pair, position)| *pair = [position.word(); 2]);

        let mut buffers = vec![&mut waves.positions, &mut waves.state];
        if let Some(heap) = &mut self.heap {
            buffers.extend([&mut heap.table, &mut heap.locks]);
            buffers.extend(heap.banks.iter_mut().chain(&mut waves.own_bank));
        }
        let (groups, deadline) = ([positions.len() as u32, 1, 1], self.launch.deadline + OVERTIME);
        self.device.run(pipeline, &mut buffers, bytemuck::cast_slice(&parameters), groups, deadline)?;

        let pairs: &[[u32; 2]] = bytemuck::cast_slice(waves.positions.read(all)?);
        positions.iter_mut().zip(pairs).for_each(|(position, pair)| *position = Position::from_word(pair[1]));
        Ok(())
    }

    pub fn groups_per_batch(&self) -> usize {
        if self.layout.needs_one_batch() {
            return self.layout.groups_per_batch;
        }
        let bytes = 4 * self.kernel.variables * Batch { grid: self.launch.grid, groups: 0..1 }.stride();
        groups_that_fit(self.launch, bytes).min(self.layout.groups_per_batch)
    }

    pub fn start(&mut self, batch: &Batch) -> Result<WaveBuffers, Stop> {
        let mut state = self.device.buffer(4 * self.kernel.variables * batch.stride())?;
        self.member.slots.fill(bytemuck::cast_slice_mut(state.write(0..state.length())), self.launch, batch);
        if let Some(bytes) = self.doubt_bytes(batch) {
            state.write(bytes).fill(0);
        }
        let own_bank = if self.heap.is_some() { self.layout.new_own_bank(self.device)? } else { None };
        Ok(WaveBuffers { positions: self.device.buffer(8 * batch.waves())?, state, own_bank })
    }

    /// Runs each wave that is `At` a block for a short while.
    pub fn advance(
        &mut self,
        waves: &mut WaveBuffers,
        batch: &Batch,
        positions: &mut [Position],
    ) -> Result<(), Stop> {
        let pages: BTreeSet<usize> =
            positions.iter().filter_map(|&position| self.page_at(position)).collect();
        pages.into_iter().try_for_each(|page| self.run_page(page, waves, batch, positions))?;
        if let Some(bytes) = self.doubt_bytes(batch) {
            let lanes: &[u32] = bytemuck::cast_slice(waves.state.read(bytes)?);
            self.doubts = lanes.iter().fold(0, |all, doubts| all | doubts);
        }
        if self.doubts == 0 { Ok(()) } else { Err(Stop::Error("a guess was wrong".into())) }
    }

    /// Why a wave is at `Position::Faulted(payload)`.
    pub fn cause(
        &self,
        waves: &mut WaveBuffers,
        batch: &Batch,
        wave: usize,
        payload: u32,
    ) -> Result<Cause, Stop> {
        let state = waves.state()?;
        if payload & ACCESS_FAULT == 0 {
            let word = |variable| Some(state[batch.place(self.member.slots.get(variable)?, wave).start]);
            return Ok(Cause::of_flow(payload - self.member.base, word));
        }
        let shared = |variable: Variable| &state[batch.place(variable.0 - FIRST_SHARED, wave)];
        let argument = |index| shared(Service::Memory.argument(index));
        let lane = argument(REQUEST).iter().position(|request| request >> HAS_FAULTED & 1 != 0);
        let found = lane.zip(self.kernel.accesses.get(&(payload - ACCESS_FAULT)));
        let (lane, access) =
            found.ok_or_else(|| Stop::Error("the device reported a fault that no lane has".into()))?;
        let [lo, hi] = ADDRESS.map(|index| u64::from(argument(index)[lane]));
        let site = if access.site == Repeat::BODY_SITE { shared(LOOP_SITE)[0] } else { access.site };
        Ok(Cause::Access { access: Access { site, ..access.clone() }, lane, address: hi << 32 | lo })
    }
}
