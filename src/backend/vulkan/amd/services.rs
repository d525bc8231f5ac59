//! Code that a shader holds once, however many places use it.
//!
//! Drivers inline every SPIR-V function. So a service is a block instead: its caller stores the
//! arguments and the position to come back to, and jumps there.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::memory_unit;
use super::split::split;
use crate::ir::{Access, AccessKind, Block, Builder, Combine, Node, Op, Routine, Value, Variable};

/// Variables from here on are the same slots, the first ones, in every program of a shader.
pub const FIRST_SHARED: u32 = 1 << 30;

pub const RETURN: Variable = Variable(FIRST_SHARED);

/// A loop calls other services, so its variables lie above theirs: where it returns to, the site that it
/// serves, its arguments, and then its temporaries.
const LOOP_RETURN: Variable = Variable(FIRST_SHARED + 48);
pub const LOOP_SITE: Variable = Variable(LOOP_RETURN.0 + 1);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Service {
    Memory,
    Exchange(Combine),
    Routine(Arc<Routine>),
    /// With the body of a `Repeat`.
    Loop(Arc<Routine>),
}

impl Service {
    pub fn of(node: &Node) -> Option<Service> {
        match &node.op {
            Op::Memory(_) => Some(Service::Memory),
            Op::Ballot { .. } => Some(Service::Exchange(Combine::Or)),
            Op::Exchange(combine) => Some(Service::Exchange(*combine)),
            Op::Call(routine) => Some(Service::Routine(routine.clone())),
            Op::Repeat(repeat) => Some(Service::Loop(repeat.body.clone())),
            _ => None,
        }
    }

    /// What a copy adds to the time to compile, counted in arithmetic nodes.
    pub fn size(&self) -> usize {
        match self {
            Service::Memory => 900,
            Service::Exchange(_) => 120,
            Service::Routine(routine) | Service::Loop(routine) => routine.nodes.len(),
        }
    }

    pub fn result_count(&self) -> usize {
        match self {
            Service::Memory => 2,
            Service::Exchange(_) => 1,
            Service::Routine(routine) | Service::Loop(routine) => routine.results.len(),
        }
    }

    pub fn result(&self, index: usize) -> Variable {
        match self {
            Service::Loop(body) => self.argument(body.input_count - body.results.len() + index),
            _ => {
                assert!(index < (LOOP_RETURN.0 - RETURN.0 - 1) as usize, "a routine has too many values");
                Variable(RETURN.0 + 1 + index as u32)
            }
        }
    }

    pub fn argument(&self, index: usize) -> Variable {
        match self {
            Service::Loop(_) => Variable(LOOP_SITE.0 + 1 + index as u32),
            _ => self.result(self.result_count() + index),
        }
    }

    /// Whether a shader holds it once even where a copy would be smaller than a call.
    pub fn is_always_called(&self) -> bool {
        matches!(self, Service::Memory | Service::Loop(_))
    }
}

/// The services that a shader's blocks have called so far.
#[derive(Default)]
pub struct Services {
    /// The first position that no block has.
    free_position: u32,
    positions: IndexMap<Service, u32>,
    kinds: IndexSet<AccessKind>,
    /// By the position that the memory unit returns to.
    pub accesses: HashMap<u32, Access>,
}

impl Services {
    pub fn after(positions: u32) -> Services {
        Services { free_position: positions, ..Services::default() }
    }

    /// Stores a call's arguments. Gives the position of the service, and the one that it returns to.
    pub fn call(&mut self, b: &Builder, service: &Service, op: &Op, mut arguments: Vec<Value>) -> (u32, u32) {
        let back = self.free_position;
        let position = *self.positions.entry(service.clone()).or_insert(back + 1);
        self.free_position += 2;
        if let Op::Memory(access) = op {
            let (kind, _) = self.kinds.insert_full(access.kind.clone());
            arguments[0] = memory_unit::request(b, arguments[0], access.bytes, kind);
            self.accesses.insert(back, access.clone());
        }
        for (index, argument) in arguments.into_iter().enumerate() {
            // A routine has dropped the settings that were folded into it.
            let is_read = |routine: &Routine| routine.nodes.iter().any(|node| node.op == Op::Input(index));
            if !matches!(service, Service::Routine(routine) if !is_read(routine)) {
                b.set(service.argument(index), argument);
            }
        }
        match op {
            Op::Repeat(repeat) => {
                b.set(LOOP_SITE, repeat.site);
                b.set(LOOP_RETURN, back);
            }
            _ => b.set(RETURN, back),
        }
        (position, back)
    }

    /// The loops, each cut into pieces at its own calls. A round ends by going back to the first piece.
    pub fn loop_blocks(&mut self, is_called: impl Fn(&Service) -> bool) -> Vec<(u32, Block)> {
        let mut blocks = Vec::new();
        for (service, position) in self.positions.clone() {
            let Service::Loop(body) = &service else { continue };
            let b = Builder::default();
            let rounds = b.get(service.argument(0), true);
            let values = (1..body.input_count).map(|index| b.get(service.argument(index), false));
            let results = b.expand(body, &[b.ctz(rounds)].into_iter().chain(values).collect::<Vec<_>>());
            results.into_iter().enumerate().for_each(|(index, result)| b.set(service.result(index), result));
            let later = b.and(rounds, b.sub(rounds, 1));
            b.set(service.argument(0), later);
            let next = b.select(b.ne(later, 0), position, b.get(LOOP_RETURN, true));
            let whole = Block::new(b.into_nodes(), next, Vec::new());
            blocks.extend(split(&whole, (position, 0), service.argument(body.input_count), self, &is_called));
        }
        blocks
    }

    /// All but the loops.
    pub fn blocks(&self, lanes: u32, banks: u32) -> impl Iterator<Item = (Service, u32, Block)> {
        self.positions.iter().filter_map(move |(service, &position)| {
            let b = Builder::default();
            let argument = |index| b.get(service.argument(index), false);
            let (results, next) = match service {
                Service::Memory => {
                    let kinds = self.kinds.iter().cloned().collect();
                    memory_unit::Unit { b: &b, kinds, lanes, banks, position }.turn()
                }
                Service::Exchange(combine) => {
                    (vec![b.exchange(*combine, argument(0), argument(1), argument(2))], b.get(RETURN, true))
                }
                Service::Routine(routine) => {
                    let inputs: Vec<Value> = (0..routine.input_count).map(argument).collect();
                    (b.expand(routine, &inputs), b.get(RETURN, true))
                }
                Service::Loop(_) => return None,
            };
            results.into_iter().enumerate().for_each(|(index, result)| b.set(service.result(index), result));
            Some((service.clone(), position, Block::new(b.into_nodes(), next, Vec::new())))
        })
    }
}
