//! Runs blocks of `ir` node by node, each for all lanes of a wave.

use std::collections::BTreeMap;
use std::ops::Range;

use super::memory::{Local, Memory};
use crate::ir::{
    Access, Block, Combine, Lanes, MAX_LANES, Node, Op, Position, Variable, evaluate_pure, read,
};
use crate::machine::fault::Cause;
use crate::machine::schedule::{Executor, groups_that_fit};
use crate::machine::state::{Batch, Slots};
use crate::memory::Contents;
use crate::rdna2::Program;
use crate::rdna2::launch::{Launch, Stop};
use crate::rdna2::lower::Lowered;

/// A wave's turn ends with the block in which it has run this many nodes.
const NODES_PER_TURN: usize = 2000;

pub struct Interpreter<'a> {
    lowered: &'a Lowered,
    launch: &'a Launch<'a>,
    slots: Slots,
    memory: Memory<'a>,
    /// The value of each node of the running block.
    values: Vec<Lanes>,
    /// The results of the latest node that has several. Its `Result` nodes come right after it.
    results: Vec<Lanes>,
    routine_values: Vec<Lanes>,
}

pub struct Waves {
    state: Vec<u32>,
    local: Local,
    faults: BTreeMap<usize, Cause>,
}

/// One wave of a batch.
struct Place<'a> {
    waves: &'a mut Waves,
    batch: &'a Batch,
    wave: usize,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program, lowered: &'a Lowered, launch: &'a Launch) -> Interpreter<'a> {
        let longest = lowered.blocks.iter().map(|block| block.nodes.len()).max().unwrap_or(0);
        Interpreter {
            lowered,
            launch,
            slots: Slots::new(&lowered.blocks, 0),
            memory: Memory::new(program, launch),
            values: vec![[0; MAX_LANES]; longest],
            results: Vec::new(),
            routine_values: Vec::new(),
        }
    }

    pub fn into_contents(self) -> Vec<Contents> {
        self.memory.into_contents()
    }

    fn run_block(&mut self, block: &Block, place: &mut Place) -> Position {
        let lanes = self.launch.grid.wave as usize;
        for (index, node) in block.nodes.iter().enumerate() {
            if matches!(node.op, Op::Unary(_) | Op::Binary(_) | Op::Select) {
                let (earlier, rest) = self.values.split_at_mut(index);
                evaluate_pure(node, earlier, &mut rest[0][..lanes]);
            } else if let Op::Memory(access) = &node.op {
                if let Err(cause) = self.access(access, node, place) {
                    place.waves.faults.insert(place.wave, cause);
                    return Position::Faulted(access.site);
                }
            } else {
                self.values[index] = self.run_node(node, place, lanes);
            }
        }
        Position::from_word(read(&self.values, block.next)[0])
    }

    fn run_node(&mut self, node: &Node, place: &mut Place, lanes: usize) -> Lanes {
        let argument = |index: usize| read(&self.values, node.arguments[index]);
        let words_of = |variable: Variable, index: u32| -> Range<usize> {
            let slot = self.slots.get(variable).expect("every variable of the blocks has a slot");
            place.batch.place(slot + index, place.wave)
        };
        let state = &mut place.waves.state;
        let mut result = [0; MAX_LANES];
        match &node.op {
            Op::Lane => result = std::array::from_fn(|lane| lane as u32),
            Op::Get(variable) => result[..lanes].copy_from_slice(&state[words_of(*variable, 0)]),
            Op::Set(variable) => state[words_of(*variable, 0)].copy_from_slice(&argument(0)[..lanes]),
            Op::GetIndexed { first, .. } => {
                for (lane, &index) in argument(0)[..lanes].iter().enumerate() {
                    result[lane] = state[words_of(*first, index)][lane];
                }
            }
            Op::SetIndexed { first, .. } => {
                for (lane, (index, word)) in argument(0).into_iter().zip(argument(1)).take(lanes).enumerate()
                {
                    state[words_of(*first, index)][lane] = word;
                }
            }
            Op::Ballot { half } => {
                let bits = &argument(0)[32 * *half as usize..][..32];
                result.fill(bits.iter().rev().fold(0, |word, bit| word << 1 | bit));
            }
            Op::Exchange(combine) => result = exchange(*combine, [0, 1, 2].map(argument), lanes),
            Op::Call(routine) => {
                let inputs: Vec<Lanes> = (0..node.arguments.len()).map(argument).collect();
                self.results = routine.evaluate_lanes(&inputs, &mut self.routine_values);
            }
            Op::Result(index) => result = self.results[*index],
            other => unreachable!("no lowered block has {other:?} here"),
        }
        result
    }

    fn access(&mut self, access: &Access, node: &Node, place: &mut Place) -> Result<(), Cause> {
        let arguments: Vec<Lanes> = node.arguments.iter().map(|&value| read(&self.values, value)).collect();
        self.results = vec![[0; MAX_LANES]; 2];
        let mut data = Vec::new();
        for lane in (0..self.launch.grid.wave as usize).filter(|&lane| arguments[0][lane] != 0) {
            let address = u64::from(arguments[2][lane]) << 32 | u64::from(arguments[1][lane]);
            data.clear();
            data.extend(arguments[3..].iter().map(|words| words[lane]));
            let own = place.waves.local.of_lane(place.wave, lane);
            let Some(old) = self.memory.access(own, access, address, &data) else {
                return Err(Cause::Access { access: access.clone(), lane, address });
            };
            (self.results[0][lane], self.results[1][lane]) = (old as u32, (old >> 32) as u32);
        }
        Ok(())
    }
}

fn exchange(combine: Combine, [targets, values, sources]: [Lanes; 3], lanes: usize) -> Lanes {
    let mut cells = [0; MAX_LANES];
    for (&target, value) in targets[..lanes].iter().zip(values) {
        let cell = &mut cells[target as usize];
        *cell = match combine {
            Combine::Or => *cell | value,
            Combine::Max => value.max(*cell),
        };
    }
    std::array::from_fn(|lane| if lane < lanes { cells[sources[lane] as usize] } else { 0 })
}

impl Executor for Interpreter<'_> {
    type Waves = Waves;

    fn slots(&self) -> &Slots {
        &self.slots
    }

    fn entry(&self) -> Position {
        self.lowered.entry
    }

    fn groups_per_batch(&self) -> usize {
        let group = Batch { grid: self.launch.grid, groups: 0..1 };
        let per_lane = 4 * self.slots.count as usize + self.launch.scratch as usize;
        groups_that_fit(self.launch, group.stride() * per_lane + self.launch.lds as usize)
    }

    fn start(&mut self, batch: &Batch) -> Result<Waves, Stop> {
        let mut state = vec![0; self.slots.count as usize * batch.stride()];
        self.slots.fill(&mut state, self.launch, batch);
        Ok(Waves { state, local: Local::new(self.launch, batch), faults: BTreeMap::new() })
    }

    fn advance(&mut self, waves: &mut Waves, batch: &Batch, positions: &mut [Position]) -> Result<(), Stop> {
        let blocks = &self.lowered.blocks;
        for (wave, position) in positions.iter_mut().enumerate() {
            let mut nodes = 0;
            while let Position::At(block) = *position
                && nodes < NODES_PER_TURN
            {
                let block = &blocks[block as usize];
                *position = self.run_block(block, &mut Place { waves, batch, wave });
                nodes += block.nodes.len() + 1;
            }
        }
        Ok(())
    }

    fn state<'a>(&self, waves: &'a mut Waves) -> Result<&'a [u32], Stop> {
        Ok(&waves.state)
    }

    fn cause(&self, waves: &mut Waves, batch: &Batch, wave: usize, site: u32) -> Result<Cause, Stop> {
        Ok(waves
            .faults
            .remove(&wave)
            .unwrap_or_else(|| Cause::of_flow(site, &self.slots, &waves.state, batch, wave)))
    }
}
