//! Writes blocks of `ir` as a SPIR-V compute shader that needs no optional feature, unless it
//! has a `DeviceOp::Float`.
//!
//! A workgroup is one wave, and an invocation one lane. The shader loads the wave's variables, runs
//! blocks until the wave stops or its fuel is spent, and stores the variables again. Blocks stand
//! one after another, each behind a test of the wave's position, so a forward jump needs no loop.
//!
//! Invariant: control flow is the same in all invocations wherever there is a barrier, and no loop
//! runs without using fuel. Some drivers silently end a shader's loops after 65,535 rounds in all.

mod floats;
mod module;
mod nodes;
mod state;

use std::collections::BTreeSet;
use std::ops::Range;

pub use floats::FLOAT_FEATURES;
use module::{Id, ModuleWriter};
use rspirv::spirv::Op;

use crate::ir::{self, Block, Parameter, Position};

/// The most fuel that a dispatch may have. It leaves room for loading and storing the variables.
pub const MAX_FUEL: u32 = 50_000;

/// Storage buffers of set 0. A shader without banks has only the first two.
#[derive(Clone, Copy)]
pub enum Binding {
    /// Two words per wave: its position before the dispatch, and after it.
    Positions,
    /// Each variable in turn, for every lane of every wave.
    State,
    Regions,
    Locks,
    FirstBank,
}

pub struct Shader {
    pub lanes: u32,
    /// Variables are numbered from 0.
    pub variables: u32,
    pub banks: u32,
    /// Each block with the position that runs it. They have no `Call`, `Ballot` or `Memory` nodes.
    pub blocks: Vec<(u32, Block)>,
    /// Runs of `blocks` with consecutive positions that get a loop of their own. Rising and disjoint.
    pub loops: Vec<Range<usize>>,
    /// Whether any other jump goes backwards.
    pub repeats: bool,
    /// Its time to run matters more than its time to compile.
    pub is_for_speed: bool,
}

impl Shader {
    pub fn words(&self) -> Vec<u32> {
        let m = ModuleWriter::begin(self);
        let before = m.word(Op::IMul, [m.wave_index, m.constant(2)]);
        let position = m.load_element(Binding::Positions as usize, before);
        m.store(m.position, position);
        let runs = m.below(position, Position::Waiting(0).word());
        m.when(runs, |m| {
            m.load_state(&self.variables_of(|_| true));
            if self.repeats {
                m.repeat(|m| {
                    let before = m.load(m.position);
                    self.emit_blocks(m);
                    // A wave that stays put is at a block of another shader, or at worst resumes later.
                    let has_moved = m.bit(Op::INotEqual, [m.load(m.position), before]);
                    m.bit(Op::LogicalAnd, [has_moved, m.may_go_on(0..Position::Waiting(0).word())])
                });
            } else {
                self.emit_blocks(m);
            }
            m.store_state(&self.variables_of(ir::Op::has_effect));
        });
        m.when(m.below(m.lane, 1), |m| {
            let after = m.word(Op::IAdd, [before, m.constant(1)]);
            m.store(m.buffer_element(Binding::Positions as usize, after), m.load(m.position));
        });
        m.finish()
    }

    pub fn bindings(&self) -> u32 {
        if self.banks == 0 { Binding::Regions as u32 } else { Binding::FirstBank as u32 + self.banks }
    }

    fn ops(&self) -> impl Iterator<Item = &ir::Op> {
        self.blocks.iter().flat_map(|(_, block)| &block.nodes).map(|node| &node.op)
    }

    fn variables_of(&self, counts: fn(&ir::Op) -> bool) -> BTreeSet<u32> {
        self.ops().filter(|op| counts(op)).flat_map(ir::Op::variables).map(|variable| variable.0).collect()
    }

    /// The variables that some node reaches by a computed index.
    fn indexed(&self) -> Range<u32> {
        let ranges = self.ops().filter_map(|op| match *op {
            ir::Op::GetIndexed { first, count } | ir::Op::SetIndexed { first, count } => {
                Some(first.0..first.0 + count)
            }
            _ => None,
        });
        ranges.reduce(|all, range| all.start.min(range.start)..all.end.max(range.end)).unwrap_or(0..0)
    }

    fn emit_blocks(&self, m: &ModuleWriter) {
        let emit_run = |m: &ModuleWriter, run: &[(u32, Block)]| {
            for (position, block) in run {
                let is_here = m.bit(Op::IEqual, [m.load(m.position), m.constant(*position)]);
                m.when(is_here, |m| nodes::emit_block(m, block));
            }
        };
        let mut done = 0;
        for range in &self.loops {
            emit_run(m, &self.blocks[done..range.start]);
            let first = self.blocks[range.start].0;
            m.repeat(|m| {
                emit_run(m, &self.blocks[range.clone()]);
                m.may_go_on(first..first + range.len() as u32)
            });
            done = range.end;
        }
        emit_run(m, &self.blocks[done..]);
    }
}

impl ModuleWriter {
    /// Whether the wave is at one of `positions` and has fuel.
    fn may_go_on(&self, positions: Range<u32>) -> Id {
        let distance = self.word(Op::ISub, [self.load(self.position), self.constant(positions.start)]);
        let has_fuel = self.bit(Op::ULessThan, [self.load(self.rounds), self.parameter(Parameter::Fuel)]);
        self.bit(Op::LogicalAnd, [self.below(distance, positions.len() as u32), has_fuel])
    }
}
