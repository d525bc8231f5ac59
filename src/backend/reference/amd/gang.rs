//! Runs up to eight waves through a loop side by side.
//!
//! Finding a step's function and its slots takes longer than its arithmetic. A gang does that once for all
//! its waves, and one vector operation does a scalar step for all of them. That is safe in a *quiet* loop,
//! one with no memory access or barrier: there no wave can tell how far the others have come.
//!
//! The waves need not keep together. Say that a loop has the blocks 3, 4 and 5, and that some waves skip 4.
//! The gang goes round the blocks in their order, and runs each for the waves that stand there. So those
//! that skipped wait at 5 while the others run 4.

use multiversion::multiversion;

use super::compiled::Version;
use super::liveness::Variables;
use super::machine::Machine;
use super::step::{File, GANG, GangFile, Slot, Task};
use super::waits::Passage;
use super::wave::{self, Caches, Leg, Wave};
use crate::amd::lower::variables::{self, EXEC};
use crate::audit::{GroupMemory, lanes_in};
use crate::base::simd::{each_lane, lanes_where, merge};
use crate::ir::Position;

/// A wave first runs this many instructions alone, and one for each row that it would have to copy. So a
/// short loop never pays for a gang.
const TRIAL: usize = 32;

/// Gives the same result as running each wave for a [`Leg::InQuietLoop`].
pub fn run<const N: usize>(
    machine: &Machine,
    waves: &mut [Wave<N>],
    memory: &mut GroupMemory,
    caches: &mut Caches<N>,
    fuel: usize,
) -> usize {
    let looping = |waves: &[Wave<N>]| {
        lanes_where::<GANG>(|index| {
            waves.get(index).is_some_and(|wave| Leg::InQuietLoop.takes_next(machine, wave))
        })
    };
    let mut spent = [0; GANG];
    let mut run_alone = |waves: &mut [Wave<N>], caches: &mut _, spent: &mut [u32; GANG], fuel: usize| {
        for index in lanes_in(looping(waves)) {
            let left = fuel.saturating_sub(spent[index] as usize);
            spent[index] +=
                wave::run(machine, &mut waves[index], memory, caches, left, Leg::InQuietLoop) as u32;
        }
    };
    if looping(waves).count_ones() > 1 {
        run_alone(waves, caches, &mut spent, fuel.min(TRIAL + waves[0].file.rows.len()));
        let members = looping(waves);
        if members.count_ones() > 1 {
            let mut file = std::mem::take(&mut caches.gang_file);
            run_together(machine, waves, members, &mut file, caches, &mut spent, fuel as u32);
            caches.gang_file = file;
        }
    }
    run_alone(waves, caches, &mut spent, fuel);
    spent.iter().map(|&count| count as usize).sum()
}

/// A wave drops out at the end of its fuel, and at any block where the audit has something to do.
#[multiversion(targets("x86_64+avx2+fma+bmi1"))]
fn run_together<const N: usize>(
    machine: &Machine,
    waves: &mut [Wave<N>],
    members: u64,
    file: &mut GangFile<N>,
    caches: &mut Caches<N>,
    spent: &mut [u32; GANG],
    fuel: u32,
) {
    // A wait in a loop has nothing left to do after the first round, so this seldom changes.
    let waits = waves[members.trailing_zeros() as usize].passage.state;
    let mut going =
        members & lanes_where::<GANG>(|own| waves.get(own).is_some_and(|wave| wave.passage.state == waits));
    let unset_in = |waves: &[Wave<N>]| {
        // On the heap, since the compiler would scatter it over registers and gather it again for each block.
        let mut all = Box::<Variables>::default();
        lanes_in(members).for_each(|own| all.add_all(&waves[own].unset));
        all
    };
    let (mut unset, exec) = (unset_in(waves), machine.compiled.layout.slot(variables::scalar(EXEC)).number());
    let mut positions = each_lane::<GANG>(|own| waves.get(own).map_or(0, |wave| wave.position.word()));
    lanes_in(members).for_each(|own| file.take_in(own, &waves[own].file));
    let (mut index, mut lowest) = (u32::MAX, 0);
    while going != 0 {
        let here = going & lanes_where::<GANG>(|own| positions[own] == index);
        let block = machine.compiled.blocks.get(index as usize).filter(|block| block.is_in_quiet_loop);
        // Branches find the next block, since the CPU can guess those. It would have to wait for arithmetic.
        if here == 0 && block.is_some() {
            index += 1;
            continue;
        } else if here == 0 {
            if going & lanes_where::<GANG>(|own| positions[own] == lowest) == 0
                || going & lanes_where::<GANG>(|own| positions[own] < lowest) != 0
            {
                lowest = lanes_in(going).map(|own| positions[own]).min().unwrap_or(0);
            }
            index = lowest;
            continue;
        }
        let block = block.filter(|block| {
            let &Passage { state, has_early_use, .. } = caches.passage(machine, index, waits);
            block.beyond_registers.is_none() && state == waits && !has_early_use
        });
        let has_all_lanes = (0..N / 32).all(|half| {
            here & lanes_where::<GANG>(|own| file.scalars[exec + half][own] != u32::MAX) == 0
                && !unset.contains(variables::scalar(EXEC + half as u8))
        });
        index = index.wrapping_add(1);
        let Some(block) = block else {
            going &= !here;
            continue;
        };
        let version = block.version(has_all_lanes);
        if !version.only_computes || unset.meets(&version.reads) {
            going &= !here;
            continue;
        }
        run_steps(version, waves, here, file, caches);
        if unset.meets(&version.writes) {
            lanes_in(here).for_each(|own| waves[own].unset.remove_all(&version.writes));
            unset = unset_in(waves);
        }
        positions = merge(here as u32, &file.scalars[version.steps.outputs[0].number()], &positions);
        *spent = merge(here as u32, &each_lane(|own| spent[own] + block.fuel() as u32), spent);
        going &= lanes_where::<GANG>(|own| spent[own] < fuel);
    }
    for own in lanes_in(members) {
        file.hand_out(own, &mut waves[own].file);
        waves[own].position = Position::from_word(positions[own]);
    }
}

#[inline(always)]
fn run_steps<const N: usize>(
    version: &Version,
    waves: &mut [Wave<N>],
    here: u64,
    file: &mut GangFile<N>,
    caches: &mut Caches<N>,
) {
    for step in &version.steps.steps {
        for own in lanes_in(caches.operators.run_for_gang(step, file, here)) {
            let detail = &version.steps.details[step.detail as usize];
            let Task::Call(routine, host) = &detail.task else { unreachable!("the block only computes") };
            let alone: &mut File<N> = &mut waves[own].file;
            let row = |slot: &Slot| slot.number();
            detail.sources.iter().map(row).for_each(|row| alone.rows[row] = file.rows[row][own]);
            caches.call(step, (routine, *host), detail, alone);
            detail.results.iter().map(row).for_each(|row| file.rows[row][own] = alone.rows[row]);
        }
    }
}
