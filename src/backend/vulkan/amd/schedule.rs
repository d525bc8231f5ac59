//! Gives waves turns until all have ended, and opens barriers.
//!
//! A device cannot simply run each wave to its end. A wave may wait at a barrier or spin on a flag for
//! another that the device has not started, and an endless loop would hang the GPU. So a wave keeps its
//! registers and its position in a buffer, and a *turn* runs it only until it ends, reaches a barrier
//! or has gone round its loops a fixed number of times. Between turns the host looks at the positions.
//!
//! Take a group of two waves and one `s_barrier`. After the first turn wave 0 is `Waiting`, and wave 1 is
//! still `At` a block of a long loop. After the second both are `Waiting`, so the host sets both to `At`
//! the block behind the barrier. The third turn ends them.
//!
//! A large dispatch runs in batches of groups, one after another. A batch that takes long is set
//! aside for the others and resumed later, so a wave may wait for any other in the dispatch.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::state::{Batch, untouched_registers};
use super::turns::{Turns, WaveBuffers};
use crate::amd::Program;
use crate::amd::fault::{Halt, explain};
use crate::amd::launch::{Launch, Registers};
use crate::exec::Stop;
use crate::ir::Position;

/// A batch has at most this many lanes, counting the idle ones of partial waves.
const BATCH_LANES: usize = 1 << 17;

/// What a batch may have of variables, and again of LDS and scratch memory.
pub const BATCH_BYTES: usize = 64 << 20;

/// How long a batch runs before the others get their turn. Each that is set aside holds memory, and
/// adds as much again, so that batches which are merely slow do not pile up.
const QUANTUM: Duration = Duration::from_millis(250);

/// After a fault, how long lower waves get to reach one of their own, which is then the one named.
const GRACE: Duration = Duration::from_millis(500);

struct Running {
    batch: Batch,
    waves: WaveBuffers,
    positions: Vec<Position>,
}

/// Runs every wave to its end, and gives the registers to read back.
pub fn run(turns: &mut Turns, program: &Program, launch: &Launch) -> Result<Registers, Halt> {
    let mut registers = untouched_registers(launch);
    let (groups, step) = (launch.grid.group_count(), turns.groups_per_batch());
    let mut unstarted = (0..groups)
        .step_by(step)
        .map(|first| Batch { grid: launch.grid, groups: first..groups.min(first + step) });
    let mut set_aside = VecDeque::new();
    loop {
        let mut running = match unstarted.next() {
            Some(batch) => Running {
                waves: turns.start(&batch)?,
                positions: vec![turns.member.entry; batch.waves()],
                batch,
            },
            None => match set_aside.pop_front() {
                Some(running) => running,
                None => return Ok(registers),
            },
        };
        running.take_turns(turns, QUANTUM * (1 + set_aside.len() as u32), launch.deadline)?;
        if let Some((wave, payload)) = running.first_fault() {
            let cause = turns.cause(&mut running.waves, &running.batch, wave, payload)?;
            return Err(explain(cause, program, launch, running.batch.first_wave() + wave));
        }
        if !running.has_ended() {
            set_aside.push_back(running);
        } else if !registers.is_empty() {
            turns.member.slots.collect(running.waves.state()?, &running.batch, &mut registers);
        }
    }
}

impl Running {
    /// Runs until the batch ends, faults or has had its time.
    fn take_turns(&mut self, turns: &mut Turns, quantum: Duration, deadline: Instant) -> Result<(), Stop> {
        let mut until = None;
        while !self.has_ended() && self.first_fault().is_none() {
            if Instant::now() >= deadline {
                return Err(Stop::Timeout);
            }
            self.take_turn(turns)?;
            // The first turn does not count, as a driver may compile during it.
            if Instant::now() >= *until.get_or_insert_with(|| Instant::now() + quantum) {
                break;
            }
        }
        let until = deadline.min(Instant::now() + GRACE);
        while let Some((wave, _)) = self.first_fault()
            && self.positions[..wave].iter().any(|position| matches!(position, Position::At(_)))
            && Instant::now() < until
        {
            self.take_turn(turns)?;
        }
        Ok(())
    }

    fn take_turn(&mut self, turns: &mut Turns) -> Result<(), Stop> {
        turns.advance(&mut self.waves, &self.batch, &mut self.positions)?;
        self.positions.chunks_mut(self.batch.grid.waves_per_group()).for_each(open_barrier);
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.positions.iter().all(|&position| position == Position::Ended)
    }

    fn first_fault(&self) -> Option<(usize, u32)> {
        self.positions.iter().enumerate().find_map(|(wave, position)| match position {
            Position::Faulted(payload) => Some((wave, *payload)),
            _ => None,
        })
    }
}

/// As on the hardware, a barrier does not wait for waves that have ended.
fn open_barrier(group: &mut [Position]) {
    if group.iter().all(|position| matches!(position, Position::Waiting(_) | Position::Ended)) {
        for position in group {
            *position = position.block().map_or(Position::Ended, Position::At);
        }
    }
}

/// How many groups fit a batch, if each needs `bytes`.
pub fn groups_that_fit(launch: &Launch, bytes: usize) -> usize {
    let lanes = launch.grid.waves_per_group() * launch.grid.wave as usize;
    (BATCH_LANES / lanes).min(BATCH_BYTES / bytes.max(1)).max(1)
}
