//! A case while it is being built: what every setup reads, and the steps that they add to.

use std::collections::HashMap;

use super::declarations::Declarations;
use super::{Dispatch, Step};
use crate::base::diag::Span;
use crate::formula::compile::Binding;
use crate::formula::{Memory, Type, mix};

pub struct Draft<'a> {
    pub declarations: Declarations<'a>,
    pub steps: Vec<Step>,
    /// The layout of the latest `push`, and the statement.
    pub push: Option<(Type, Span)>,
    /// The names that last as long as the current `repeat` rounds.
    pub round: Vec<(String, Binding)>,
    pub seed: u64,
    /// How many statements have set each buffer or register.
    times_set: HashMap<Memory, u64>,
}

impl<'a> Draft<'a> {
    pub fn new(declarations: Declarations<'a>) -> Draft<'a> {
        Draft {
            declarations,
            steps: Vec::new(),
            push: None,
            round: Vec::new(),
            seed: 0,
            times_set: HashMap::new(),
        }
    }

    pub fn last_dispatch(&mut self) -> Option<&mut Dispatch> {
        self.steps
            .iter_mut()
            .rev()
            .find_map(|step| if let Step::Dispatch(it) = step { Some(it) } else { None })
    }

    /// Counts a statement that sets `memory`, from 0.
    pub fn next_ordinal(&mut self, memory: Memory) -> u64 {
        *self.times_set.entry(memory).and_modify(|times| *times += 1).or_insert(0)
    }

    /// What a statement's random values follow from: the seed, what it sets, and how often that was set before.
    pub fn random_key(&self, memory: Memory, ordinal: u64) -> u64 {
        let name = memory.name(&self.declarations.scope.buffers);
        let seed = self.declarations.environment.seed.unwrap_or(self.seed);
        mix(name.bytes().fold(mix(seed, 0), |state, byte| mix(state, byte.into())), ordinal)
    }
}
