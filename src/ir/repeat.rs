//! A loop inside a block, for work that is too large to write out at each place that needs it.
//!
//! A filtered sample reads up to 16 texels, with some thousand nodes for each, and a driver would take
//! minutes to compile a few samples that were written out. So a device's shader holds the body once and
//! loops over it. The reference compiles nothing, and [unrolls](Builder::unroll) it.

use std::sync::Arc;

use super::routine::RoutineKey;
use super::{Access, Builder, Op, Routine, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Repeat {
    /// From the round's number, the fixed values and the carried ones to the next carried ones. Unlike other
    /// routines it may call routines and load from memory.
    pub body: Arc<Routine>,
    /// A bit for each round that can be needed.
    pub possible: u32,
    /// It stands for [`Repeat::BODY_SITE`] in the body's accesses.
    pub site: u32,
}

impl Repeat {
    /// The site of an access in a body, which serves many instructions.
    pub const BODY_SITE: u32 = u32::MAX;

    /// `body` runs once per process and `key`, and gives `carried` values.
    pub fn shared_body(
        key: impl RoutineKey + PartialEq,
        [fixed, carried]: [usize; 2],
        body: impl FnOnce(&Builder, Value, &[Value], &[Value]) -> Vec<Value>,
    ) -> Arc<Routine> {
        Routine::find_or_build(key, &[], || {
            Routine::build_in(Builder::default(), 1 + fixed + carried, |b, inputs| {
                body(b, inputs[0], &inputs[1..=fixed], &inputs[1 + fixed..])
            })
        })
    }
}

impl Builder {
    /// Runs the rounds whose bits are set in `needed`, which is the same in every lane and not 0, in rising
    /// order. The carried values start at 0. Any other possible round may run too, so it must change nothing.
    pub fn repeat(&self, repeat: Repeat, needed: Value, fixed: &[Value]) -> Vec<Value> {
        let carried = repeat.body.results.len();
        let node = self.push(Op::Repeat(repeat), &[&[needed], fixed, &vec![Value::ZERO; carried]].concat());
        (0..carried).map(|index| self.push(Op::Result(index), &[node])).collect()
    }

    /// Copies the body in for every possible round, and gives the results of the last.
    pub fn unroll(&self, repeat: &Repeat, arguments: &[Value]) -> Vec<Value> {
        let (fixed, first) = arguments[1..].split_at(arguments.len() - 1 - repeat.body.results.len());
        let at_site = |op: &Op| match op {
            Op::Memory(access) => Op::Memory(Access { site: repeat.site, ..access.clone() }),
            other => other.clone(),
        };
        (0..32).filter(|round| repeat.possible >> round & 1 == 1).fold(
            first.to_vec(),
            |carried, round: u32| {
                self.expand_with(&repeat.body, &[&[round.into()], fixed, &carried].concat(), at_site)
            },
        )
    }
}
