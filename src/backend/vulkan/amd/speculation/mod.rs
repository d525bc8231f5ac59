//! Rewrites a program for a large launch, on the guess that nothing unusual happens in it.
//!
//! The memory unit and the float routines handle every case, and are slow for it. A branch round them
//! would not help, since some drivers run both sides of every branch. So this shader has only the usual
//! case: a load is a load, and a product is the device's. Each lane notes in [`DOUBTS`] when a guess was
//! wrong. The host looks after every turn, and then starts the launch over without that guess.
//!
//! Say one lane multiplies a denormal, which the device may flush. It goes on with a wrong number, but
//! sets [`FLOAT_DOUBT`]. The host drops all results, and runs a shader with plain loads and exact floats.

mod floats;
mod memory;

use std::sync::Arc;

use indexmap::IndexMap;
pub use memory::{Owner, Window};

use super::link::loops;
use super::services::{FIRST_SHARED, Service};
use crate::amd::lower::Lowered;
use crate::backend::vulkan::driver::DeviceInfo;
use crate::ir::{Bit, Block, Builder, Op, Value, Variable};
use crate::spirv::emit::FLOAT_FEATURES;

/// Starts at 0, and gains a bit for each kind of guess that was wrong in the lane.
pub const DOUBTS: Variable = Variable(FIRST_SHARED - 1);
const FLOAT_DOUBT: u32 = 1;
const MEMORY_DOUBT: u32 = 2;

/// A shader of its own pays from this many lanes, and this many calls of services in all of them.
const LEAST_LANES: usize = 1024;
const LEAST_CALLS: usize = 1 << 21;

/// How often a loop is taken to go round.
const ROUNDS: usize = 64;

/// No call cuts a rewritten block, and one with more calls than this would take too long to compile.
const MOST_CALLS_IN_BLOCK: usize = 1024;

/// Each access tests every window.
const MOST_WINDOWS: usize = 24;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Guesses {
    /// Sums and products of f32 meet no NaN and no denormal.
    floats: bool,
    /// Accesses are aligned and lie in these, and lanes that store to one word store the same.
    windows: Option<Vec<Window>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    pub floats: bool,
    pub accesses: bool,
}

impl Guesses {
    /// Those that are worth making, if each lane would save `calls` from [`calls_to_save`].
    pub fn new(lanes: usize, calls: usize, device: &DeviceInfo, windows: Vec<Window>) -> Guesses {
        if lanes < LEAST_LANES || lanes.saturating_mul(calls) < LEAST_CALLS {
            return Guesses::default();
        }
        Guesses {
            floats: FLOAT_FEATURES.iter().all(|feature| device.has(feature)),
            windows: (windows.len() <= MOST_WINDOWS).then_some(windows),
        }
    }

    pub fn kinds(&self) -> Held {
        Held { floats: self.floats, accesses: self.windows.is_some() }
    }

    pub fn any(&self) -> bool {
        self.floats || self.windows.is_some()
    }

    pub fn without(self, doubts: u32) -> Guesses {
        Guesses {
            floats: self.floats && doubts & FLOAT_DOUBT == 0,
            windows: self.windows.filter(|_| doubts & MEMORY_DOUBT == 0),
        }
    }

    pub fn apply(&self, program: Arc<Lowered>, lanes: u32) -> Arc<Lowered> {
        if !self.any() {
            return program;
        }
        let memory = self.windows.as_deref().map(|windows| memory::Direct::new(windows, &program, lanes));
        let blocks =
            program.blocks.iter().map(|block| rewrite(block, self.floats, memory.as_ref())).collect();
        Arc::new(Lowered { blocks, offsets: program.offsets.clone(), entry: program.entry })
    }
}

/// About how many calls of services a lane makes that guesses could save.
pub fn calls_to_save(program: &Lowered) -> usize {
    let calls_in = |block: &Block| block.nodes.iter().filter_map(Service::of).count();
    let calls: Vec<usize> = program.blocks.iter().map(calls_in).collect();
    if calls.iter().any(|&calls| calls > MOST_CALLS_IN_BLOCK) {
        return 0;
    }
    let in_loops: usize = loops(program).into_iter().flat_map(|span| &calls[span]).sum();
    calls.iter().sum::<usize>() + ROUNDS * in_loops
}

fn rewrite(block: &Block, guesses_floats: bool, memory: Option<&memory::Direct>) -> Block {
    let b = Builder::default();
    let needed = floats::lanes_needed(block);
    let (mut values, mut replaced) = (Vec::new(), None::<Vec<Value>>);
    let (mut float_doubts, mut memory_doubt) = (IndexMap::<Value, Bit>::new(), Bit::FALSE);
    for (node, &needed) in block.nodes.iter().zip(&needed) {
        let arguments: Vec<Value> = node.arguments.iter().map(|value| value.renamed(&values)).collect();
        if let (Op::Result(index), Some(results)) = (&node.op, &replaced) {
            values.push(results[*index]);
            continue;
        }
        let guess = match (&node.op, memory) {
            (Op::Call(routine), _) if guesses_floats => {
                floats::on_device(&b, routine, &arguments).map(|(result, doubt)| {
                    let earlier = float_doubts.entry(needed).or_insert(Bit::FALSE);
                    *earlier = b.either(*earlier, doubt);
                    vec![result]
                })
            }
            (Op::Memory(access), Some(memory)) => {
                memory.access(&b, access, &arguments).map(|(found, doubt)| {
                    memory_doubt = b.either(memory_doubt, doubt);
                    found.words().to_vec()
                })
            }
            _ => None,
        };
        values.push(if guess.is_some() { Value::ZERO } else { b.push(node.op.clone(), &arguments) });
        // A `Result` picks from the latest service.
        if Service::of(node).is_some() && !matches!(node.op, Op::Exchange(_) | Op::Ballot { .. }) {
            replaced = guess;
        }
    }
    let counts = |(needed, doubt): (Value, Bit)| b.both(b.ne(needed.renamed(&values), 0), doubt);
    let float_doubt = b.any(float_doubts.into_iter().map(counts));
    let doubts = b.or(b.mul(float_doubt, FLOAT_DOUBT), b.mul(memory_doubt, MEMORY_DOUBT));
    if doubts != Value::ZERO {
        b.set(DOUBTS, b.or(b.get(DOUBTS, false), doubts));
    }
    Block::new(b.into_nodes(), block.next.renamed(&values), block.successors.clone())
}
