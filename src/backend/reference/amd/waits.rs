//! Which of a wave's accesses are unfinished, and which registers they have yet to fill.
//!
//! That depends only on the path that the wave has taken, and most waves take the same few paths. So the
//! state after a block is worked out once for each state before it, and a wave holds only a number.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexSet;

use crate::amd::Program;
use crate::amd::isa::{Class, Counter, Generation, Halves, Instruction, Operand};
use crate::amd::program::Located;
use crate::audit::Stream;

/// A number for each stream. There is a stream for each counter, but scalar loads always have their own,
/// since they finish in any order.
pub type Counts = [u32; Stream::COUNT];

pub fn streams(instruction: &Instruction) -> impl Iterator<Item = Counter> + Clone {
    let is_on = move |&counter: &Counter| match instruction.finishes_in_order() {
        true => instruction.is_counted_on(counter),
        false => counter == Counter::Scalar,
    };
    Counter::ALL
        .into_iter()
        .take(if instruction.op.facts.counters.is_empty() { 0 } else { usize::MAX })
        .filter(is_on)
}

/// RDNA4 counts its vector memory loads in order, but may write their registers in any. Where there is LDS, a flat
/// load from it may overtake one from memory.
fn lands_in_order(load: &Instruction, has_lds: bool) -> bool {
    let is_flat = streams(load).count() > 1;
    load.finishes_in_order()
        && !(is_flat && has_lds)
        && (load.op.generation() != Generation::Rdna4 || streams(load).eq([Counter::Lds]))
}

pub fn issued_by(instructions: &[Located]) -> Counts {
    let mut counts = Counts::default();
    instructions
        .iter()
        .flat_map(|located| streams(&located.instruction))
        .for_each(|counter| counts[counter as usize] += 1);
    counts
}

/// More than any counter holds.
const MANY: u32 = 64;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Unfinished {
    /// This many of each stream's latest accesses.
    counts: Counts,
    loads: Vec<Load>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Load {
    instruction: usize,
    register: Operand,
    halves: Halves,
    /// In each stream on which it is unfinished: its place from the latest, which is 1.
    places: [u8; Stream::COUNT],
}

/// A use of a register before a load has filled it. Instructions are indices.
#[derive(Clone, Copy)]
pub struct EarlyUse {
    pub load: usize,
    pub user: usize,
    pub register: Operand,
    pub is_read: bool,
}

/// What a block makes of one state.
#[derive(Clone, Copy, Default)]
pub struct Passage {
    pub state: u32,
    /// So many of the latest accesses are unfinished after it.
    pub unfinished: [u8; Stream::COUNT],
    /// If it signals a split barrier, so many were unfinished then or came later.
    pub since_signal: Option<Counts>,
    pub has_early_use: bool,
}

/// State 0 has nothing unfinished.
pub struct Waits<'a> {
    program: &'a Program,
    has_lds: bool,
    known: Mutex<Known>,
}

struct Known {
    states: IndexSet<Unfinished>,
    /// By the state before, and the first instruction and the one after the last.
    walks: HashMap<(u32, Range<usize>), (Passage, Option<EarlyUse>)>,
}

impl<'a> Waits<'a> {
    pub fn new(program: &'a Program, has_lds: bool) -> Waits<'a> {
        let states = IndexSet::from([Unfinished::default()]);
        Waits { program, has_lds, known: Mutex::new(Known { states, walks: HashMap::new() }) }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn after(&self, state: u32, instructions: Range<usize>) -> (Passage, Option<EarlyUse>) {
        let Known { states, walks } = &mut *self.known();
        *walks.entry((state, instructions.clone())).or_insert_with(|| {
            let (mut unfinished, mut early_use, mut since_signal) =
                (states[state as usize].clone(), None, None);
            for index in instructions {
                let instruction = &self.program.instructions[index].instruction;
                early_use = early_use.or_else(|| unfinished.early_use(self, index));
                unfinished.advance(instruction, index);
                if super::signals_barrier(instruction) {
                    since_signal = Some(unfinished.counts);
                } else if let Some(counts) = &mut since_signal {
                    streams(instruction).for_each(|counter| counts[counter as usize] += 1);
                }
            }
            let counts = unfinished.counts.map(|count| count as u8);
            let state = states.insert_full(unfinished).0 as u32;
            (
                Passage { state, unfinished: counts, since_signal, has_early_use: early_use.is_some() },
                early_use,
            )
        })
    }

    /// The instruction of an unfinished load into a register.
    pub fn load_into(&self, state: u32, register: Operand) -> Option<usize> {
        let known = self.known();
        let load = known.states[state as usize].loads.iter().find(|load| load.register == register);
        load.map(|load| load.instruction)
    }
}

impl Unfinished {
    fn early_use(&self, &Waits { program, has_lds, .. }: &Waits, user: usize) -> Option<EarlyUse> {
        let instruction = &program.instructions[user].instruction;
        if self.loads.is_empty() {
            return None;
        }
        let reads = instruction.reads().into_iter().map(|named| (named, true));
        reads.chain(instruction.writes().into_iter().map(|named| (named, false))).find_map(
            |(named, is_read)| {
                let lands_later = |load: &Load| {
                    let earlier = &program.instructions[load.instruction].instruction;
                    !is_read
                        && lands_in_order(instruction, has_lds)
                        && streams(earlier).eq(streams(instruction))
                };
                let is_it = |load: &&Load| {
                    load.register == named.register
                        && load.halves.intersects(named.halves)
                        && !lands_later(load)
                };
                self.loads.iter().find(is_it).map(|load| EarlyUse {
                    load: load.instruction,
                    user,
                    register: named.register,
                    is_read,
                })
            },
        )
    }

    fn advance(&mut self, instruction: &Instruction, index: usize) {
        let mut places = [0; Stream::COUNT];
        for stream in streams(instruction).map(|counter| counter as usize) {
            self.counts[stream] = MANY.min(self.counts[stream] + 1);
            let behind = self
                .loads
                .iter_mut()
                .filter(|load| load.places[stream] > 0 && instruction.finishes_in_order());
            behind.for_each(|load| load.places[stream] += 1);
            places[stream] = 1;
        }
        if places != [0; Stream::COUNT] {
            for named in instruction.writes() {
                self.loads
                    .retain(|load| load.register != named.register || !named.halves.contains(load.halves));
                self.loads.push(Load {
                    instruction: index,
                    register: named.register,
                    halves: named.halves,
                    places,
                });
            }
        } else if !matches!(instruction.op.facts.class, Class::Wait(_)) {
            return;
        }
        for counter in Counter::ALL {
            let most = match instruction.most_unfinished(counter.within(instruction.op.generation())) {
                1.. if counter == Counter::Scalar => MANY,
                most => most.into(),
            };
            let stream = counter as usize;
            self.counts[stream] = most.min(self.counts[stream]);
            let finished = self.loads.iter_mut().filter(|load| u32::from(load.places[stream]) > most);
            finished.for_each(|load| load.places[stream] = 0);
        }
        self.loads.retain(|load| load.places != [0; Stream::COUNT]);
    }
}
