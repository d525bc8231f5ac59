//! A lowered program, made ready to run.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use super::layout::{Layout, Steps};
use super::liveness::{Variables, live_after};
use super::step::Task;
use super::transfer::Transfers;
use super::translate::Translator;
use super::waits::{Counts, issued_by};
use crate::amd::Program;
use crate::amd::isa::{Flow, Operand};
use crate::amd::launch::Register;
use crate::amd::lower::Lowered;
use crate::amd::lower::variables::{self, EXEC, SCC, VCC};
use crate::amd::program::Located;
use crate::ir::{Block, Builder, Op, Position, Value, Variable};

/// A routine of at most this many nodes is copied into its caller, where its scalar parts stay scalar.
const LONGEST_EXPANDED: usize = 64;

pub struct Compiled {
    pub layout: Layout,
    pub blocks: Vec<CompiledBlock>,
    pub entry: Position,
    /// Every variable that has a slot.
    pub variables: Variables,
}

pub struct CompiledBlock {
    /// Indices in the program's `instructions`.
    pub instructions: Range<usize>,
    /// How many of them each stream counts.
    pub issued: Counts,
    /// Whether it is part of a loop with no memory access or barrier.
    pub is_in_quiet_loop: bool,
    general: Version,
    /// For a wave that starts the block with every lane on. Its writes need not keep any old lanes.
    with_all_lanes: Option<Version>,
    /// The first instruction that names a vector register which the kernel does not have, and that one.
    pub beyond_registers: Option<(usize, u8)>,
    /// The offset of the first instruction that names each variable.
    pub first_uses: OnceLock<Vec<(Variable, u32)>>,
}

pub struct Version {
    /// Its one output is the next position.
    pub steps: Steps,
    pub reads: Variables,
    pub writes: Variables,
    /// Whether no step needs more of the wave than its slots.
    pub only_computes: bool,
}

impl CompiledBlock {
    #[inline(always)]
    pub fn version(&self, has_all_lanes: bool) -> &Version {
        self.with_all_lanes.as_ref().filter(|_| has_all_lanes).unwrap_or(&self.general)
    }

    #[inline(always)]
    pub fn fuel(&self) -> usize {
        self.instructions.len().max(1)
    }
}

impl Compiled {
    /// A trace shows every write, so it keeps those too that nothing reads.
    pub fn new(
        program: &Program,
        lowered: &Lowered,
        read_back: &BTreeSet<Register>,
        is_traced: bool,
    ) -> Compiled {
        let shown = [EXEC, EXEC + 1, VCC, VCC + 1].map(variables::scalar).into_iter().chain([SCC]);
        let used = lowered.blocks.iter().flat_map(|block| &block.nodes).flat_map(|node| node.op.variables());
        let asked: Variables = read_back.iter().map(|&register| variables::of(register)).collect();
        let all: Variables = used.chain(shown).chain(asked.iter()).collect();
        let mut layout = Layout::new(0);
        all.iter().for_each(|variable| layout.add_variable(variable, variables::is_scalar(variable)));

        let plain = |block: &Block| if is_traced { block.clone() } else { block.without_masked_detours() };
        let plain: Vec<Block> = lowered.blocks.iter().map(plain).collect();
        let live = (!is_traced).then(|| live_after(&plain, asked));
        let start = |block: usize| lowered.offsets.get(block).and_then(|&offset| program.index_at(offset));
        let mut blocks = Vec::with_capacity(lowered.blocks.len());
        for (index, block) in plain.iter().enumerate() {
            let [first, end] =
                [index, index + 1].map(|block| start(block).unwrap_or(program.instructions.len()));
            let transfers = Transfers::new(program, first..end);
            let mut version =
                |block: &Block| Version::new(block, &mut layout, program.wave, live.is_none(), &transfers);
            let live = live.as_ref().map(|live| &live[index]);
            let general = version(&specialised(block, live.unwrap_or(&Variables::ALL), 0));
            let reads_exec = general.reads.contains(variables::scalar(EXEC));
            blocks.push(CompiledBlock {
                instructions: first..end,
                issued: issued_by(&program.instructions[first..end]),
                is_in_quiet_loop: false,
                with_all_lanes: live
                    .filter(|_| reads_exec)
                    .map(|live| version(&specialised(block, live, program.wave))),
                general,
                beyond_registers: first_beyond_registers(program, first..end),
                first_uses: OnceLock::new(),
            });
        }
        mark_quiet_loops(program, &plain, &mut blocks);
        Compiled { layout, blocks, entry: lowered.entry, variables: all }
    }
}

impl Version {
    fn new(
        block: &Block,
        layout: &mut Layout,
        lanes: u32,
        announces: bool,
        transfers: &Transfers,
    ) -> Version {
        let mut translator = Translator::new(&block.nodes, layout, lanes);
        translator.run(announces, |access| transfers.of(access));
        let next = translator.scalar(block.next);
        let Translator { drafts, temporaries, .. } = translator;
        let steps = layout.allocate(drafts, temporaries, &[next]);
        let only_computes = steps.details.iter().all(|detail| matches!(detail.task, Task::Call(..)));
        Version {
            steps,
            reads: Variables::read_by(block),
            writes: Variables::written_by(block),
            only_computes,
        }
    }
}

/// Compilers keep a loop's blocks together, so it is enough to look for branches back within a quiet stretch.
fn mark_quiet_loops(program: &Program, lowered: &[Block], blocks: &mut [CompiledBlock]) {
    let is_quiet = |located: &Located| {
        let facts = &located.instruction.op.facts;
        facts.counters.is_empty()
            && matches!(facts.flow, Flow::Next | Flow::Branch | Flow::Jump)
            && !super::signals_barrier(&located.instruction)
    };
    let is_loud =
        |block: &CompiledBlock| !program.instructions[block.instructions.clone()].iter().all(is_quiet);
    let mut first = 0;
    for stretch in blocks.split_mut(is_loud) {
        let mut loop_start = usize::MAX;
        for (index, block) in (first..first + stretch.len()).zip(&mut *stretch).rev() {
            let successors = lowered[index].successors.iter().map(|&next| next as usize);
            loop_start = successors.filter(|&next| next >= first).fold(loop_start, usize::min);
            block.is_in_quiet_loop = loop_start <= index;
        }
        first += stretch.len() + 1;
    }
}

/// Builds the block again, with only the writes that matter and with the first `lanes_on` lanes on.
fn specialised(block: &Block, live: &Variables, lanes_on: u32) -> Block {
    let (b, mut values, mut expanded) =
        (Builder::default(), Vec::with_capacity(block.nodes.len()), None::<Vec<Value>>);
    let live = &live.of_writes_in(block);
    for node in &block.nodes {
        let arguments: Vec<Value> = node.arguments.iter().map(|value| value.renamed(&values)).collect();
        if let Op::Call(_) | Op::Memory(_) = node.op {
            expanded = None;
        }
        values.push(match (&node.op, &expanded) {
            (&Op::Get(variable), _) if variable.0.wrapping_sub(variables::scalar(EXEC).0) < lanes_on / 32 => {
                u32::MAX.into()
            }
            (&Op::Get(variable), _) => b.get(variable, variables::is_scalar(variable)),
            (&Op::Set(variable), _) if !live.contains(variable) => Value::ZERO,
            (Op::Call(routine), _) if !routine.is_float() && routine.nodes.len() <= LONGEST_EXPANDED => {
                expanded = Some(b.expand(routine, &arguments));
                Value::ZERO
            }
            (Op::Repeat(repeat), _) => {
                expanded = Some(b.unroll(repeat, &arguments));
                Value::ZERO
            }
            (&Op::Result(index), Some(results)) => results[index],
            (op, _) => b.push(op.clone(), &arguments),
        });
    }
    Block::new(b.into_nodes(), block.next.renamed(&values), Vec::new())
}

fn first_beyond_registers(program: &Program, mut instructions: Range<usize>) -> Option<(usize, u8)> {
    let granted = super::granted_registers(program)?;
    instructions.find_map(|index| {
        let instruction = &program.instructions[index].instruction;
        instruction.reads().into_iter().chain(instruction.writes()).find_map(|named| match named.register {
            Operand::Vector(number) if u32::from(number) >= granted => Some((index, number)),
            _ => None,
        })
    })
}
