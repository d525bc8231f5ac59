//! Runs blocks of `ir` node by node, each for all lanes of a wave.

use std::collections::BTreeMap;

use super::memory::{Local, Memory};
use super::trace::{MemoryWrite, RegisterWrite, Step, Tracer, Writes};
use crate::amd::Program;
use crate::amd::launch::Launch;
use crate::amd::lower::Lowered;
use crate::amd::lower::variables::{self, EXEC, SCC, VCC};
use crate::backend::waves::fault::Cause;
use crate::backend::waves::schedule::{Executor, groups_that_fit};
use crate::backend::waves::state::{Batch, Slots};
use crate::base::memory::Contents;
use crate::exec::Stop;
use crate::ir::{
    Access, AccessKind, Block, Combine, Lanes, MAX_LANES, Node, Op, Position, Value, Variable, evaluate_pure,
    read,
};

/// A wave's turn ends with the block in which it has run this many nodes.
const NODES_PER_TURN: usize = 2000;

pub struct Interpreter<'a> {
    program: &'a Program,
    lowered: &'a Lowered,
    launch: &'a Launch<'a>,
    slots: Slots,
    memory: Memory<'a>,
    /// The value of each node of the running block.
    values: Vec<Lanes>,
    /// The results of the latest node that has several. Its `Result` nodes come right after it.
    results: Vec<Lanes>,
    routine_values: Vec<Lanes>,
    tracer: Option<Tracer<'a>>,
    /// What the running block has written, if its wave is traced.
    writes: Option<Writes>,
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
    pub fn new(
        program: &'a Program,
        lowered: &'a Lowered,
        launch: &'a Launch,
        tracer: Option<Tracer<'a>>,
    ) -> Interpreter<'a> {
        let used = lowered.blocks.iter().flat_map(|block| &block.nodes).flat_map(|node| node.op.variables());
        let shown = [EXEC, EXEC + 1, VCC, VCC + 1].map(variables::scalar).into_iter().chain([SCC]);
        let longest = lowered.blocks.iter().map(|block| block.nodes.len()).max().unwrap_or(0);
        Interpreter {
            program,
            tracer,
            writes: None,
            lowered,
            launch,
            slots: Slots::new(used.chain(shown).collect(), 0),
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
                if self.writes.is_some() {
                    self.note_register(block, node, place);
                }
                self.values[index] = self.run_node(node, place, lanes);
            }
        }
        Position::from_word(read(&self.values, block.next)[0])
    }

    fn run_node(&mut self, node: &Node, place: &mut Place, lanes: usize) -> Lanes {
        let argument = |index: usize| read(&self.values, node.arguments[index]);
        let words_of = |variable, index| self.slots.place(variable, index, place.batch, place.wave);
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
            if let Some(writes) = self.writes.as_mut().filter(|_| access.kind.writes()) {
                let load = Access { kind: AccessKind::Load, ..*access };
                let after =
                    self.memory.access(place.waves.local.of_lane(place.wave, lane), &load, address, &[]);
                writes.memory.push(MemoryWrite {
                    lane,
                    address,
                    bytes: access.bytes,
                    before: old,
                    after: after.unwrap_or(old),
                });
            }
        }
        Ok(())
    }

    /// Records a write that `node` is about to make.
    fn note_register(&mut self, block: &Block, node: &Node, place: &Place) {
        let (variable, value) = match (&node.op, node.arguments.as_slice()) {
            (Op::Set(variable), &[value]) => (*variable, value),
            (Op::SetIndexed { first, .. }, &[index, value]) => {
                (Variable(first.0 + read(&self.values, index)[0]), value)
            }
            _ => return,
        };
        let mut before = [0; MAX_LANES];
        let words = &place.waves.state[self.slots.place(variable, 0, place.batch, place.wave)];
        before[..words.len()].copy_from_slice(words);
        // A write to some lanes is a select between the new value and the old.
        let definition = |value: Value| value.node().map(|index| &block.nodes[index]);
        let is_old = |value| {
            definition(value)
                .is_some_and(|old| matches!(old.op, Op::GetIndexed { .. }) || old.op == Op::Get(variable))
        };
        let select =
            definition(value).filter(|select| select.op == Op::Select && is_old(select.arguments[2]));
        let enabled = read(&self.values, select.map_or(1.into(), |select| select.arguments[0]));
        let lanes = enabled[..words.len()].iter().rev().fold(0, |mask, &bit| mask << 1 | u64::from(bit));
        let write = RegisterWrite { variable, lanes, before, after: read(&self.values, value) };
        self.writes.get_or_insert_default().registers.push(write);
    }

    /// Runs a block, and shows the tracer what it did.
    fn step(&mut self, block: u32, place: &mut Place) -> Result<Position, Stop> {
        let wave = place.batch.first_wave() + place.wave;
        let is_traced = self.tracer.as_ref().is_some_and(|tracer| tracer.waves.contains(&wave));
        self.writes = is_traced.then(Writes::default);
        let position = self.run_block(&self.lowered.blocks[block as usize], place);
        // A traced program has a block for each instruction, and may have one more.
        if let (Some(tracer), Some(writes), Some(located)) =
            (&mut self.tracer, &self.writes, self.program.instructions.get(block as usize))
        {
            let word = |variable| {
                u64::from(place.waves.state[self.slots.place(variable, 0, place.batch, place.wave).start])
            };
            let mask = |first| {
                word(variables::scalar(first))
                    | if self.program.wave == 64 { word(variables::scalar(first + 1)) << 32 } else { 0 }
            };
            let lanes = place.batch.lanes_of(place.wave);
            (tracer.observe)(&Step {
                located,
                wave,
                lanes,
                writes,
                exec: mask(EXEC),
                vcc: mask(VCC),
                scc: word(SCC) != 0,
            })?;
        }
        Ok(position)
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
        for (wave, position) in positions.iter_mut().enumerate() {
            let mut nodes = 0;
            while let Position::At(block) = *position
                && nodes < NODES_PER_TURN
            {
                *position = self.step(block, &mut Place { waves, batch, wave })?;
                nodes += self.lowered.blocks[block as usize].nodes.len() + 1;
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
