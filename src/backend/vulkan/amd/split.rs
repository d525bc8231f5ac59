//! Cuts a block into pieces at its calls of services, and expands the routines that are not called.
//!
//! A value that a later piece needs waits in a variable: the one that it was read from or is bound
//! for, where that is safe, and else a temporary.

use std::collections::{BTreeSet, HashMap};

use super::services::{Service, Services};
use crate::ir::{Block, Builder, Combine, Node, Op, Value, Variable};

/// The pieces, each with its position. The first has `position`, and `base` is added to the next.
pub fn split(
    block: &Block,
    (position, base): (u32, u32),
    first_temporary: Variable,
    services: &mut Services,
    is_called: impl Fn(&Service) -> bool,
) -> Vec<(u32, Block)> {
    let calls: Vec<Option<Service>> =
        block.nodes.iter().map(|node| Service::of(node).filter(&is_called)).collect();
    let homes = Homes::new(block, &calls, first_temporary);
    let mut pieces = Vec::new();
    let mut piece = Piece::new(position, &block.nodes, &homes.of_node);
    for (index, node) in block.nodes.iter().enumerate() {
        if homes.needless_sets.contains(&index) {
            continue;
        }
        let value = match &calls[index] {
            None => piece.copy(node),
            Some(service) => {
                let arguments = piece.arguments(node);
                let (target, back) = services.call(&piece.b, service, &node.op, arguments);
                let caller = std::mem::replace(&mut piece, Piece::new(back, &block.nodes, &homes.of_node));
                pieces.push(caller.finish(target.into()));
                piece.results =
                    (0..service.result_count()).map(|n| piece.b.get(service.result(n), false)).collect();
                piece.results.first().copied().unwrap_or(Value::ZERO)
            }
        };
        piece.values.insert(index, value);
        if let Some(home) = homes.of_node[index].filter(|&home| node.op != Op::Get(home)) {
            piece.b.set(home, value);
        }
    }
    let next = piece.value(block.next);
    let next = piece.b.add(next, base);
    pieces.push(piece.finish(next));
    pieces
}

struct Piece<'a> {
    position: u32,
    b: Builder,
    nodes: &'a [Node],
    homes: &'a [Option<Variable>],
    /// What each node of the whole block is in this piece.
    values: HashMap<usize, Value>,
    /// Those of the latest node that has several.
    results: Vec<Value>,
}

impl<'a> Piece<'a> {
    fn new(position: u32, nodes: &'a [Node], homes: &'a [Option<Variable>]) -> Piece<'a> {
        Piece { position, b: Builder::default(), nodes, homes, values: HashMap::new(), results: Vec::new() }
    }

    fn value(&mut self, value: Value) -> Value {
        let Some(index) = value.node() else { return value };
        *self.values.entry(index).or_insert_with(|| match self.homes[index] {
            Some(home) => self.b.get(home, false),
            None => self.b.push(self.nodes[index].op.clone(), &[]),
        })
    }

    /// A ballot's are those of the exchange that computes it.
    fn arguments(&mut self, node: &Node) -> Vec<Value> {
        let arguments: Vec<Value> = node.arguments.iter().map(|&argument| self.value(argument)).collect();
        match node.op {
            Op::Ballot { half } => {
                vec![Value::ZERO, self.b.ballot_share(self.b.ne(arguments[0], 0), half), Value::ZERO]
            }
            _ => arguments,
        }
    }

    fn copy(&mut self, node: &Node) -> Value {
        let arguments = self.arguments(node);
        match &node.op {
            Op::Result(index) => self.results[*index],
            Op::Ballot { .. } => self.b.push(Op::Exchange(Combine::Or), &arguments),
            Op::Call(routine) => {
                self.results = self.b.expand(routine, &arguments);
                Value::ZERO
            }
            op => self.b.push(op.clone(), &arguments),
        }
    }

    fn finish(self, next: Value) -> (u32, Block) {
        (self.position, Block::new(self.b.into_nodes(), next, Vec::new()))
    }
}

struct Homes {
    of_node: Vec<Option<Variable>>,
    /// The `Set` nodes whose value is in their variable already.
    needless_sets: BTreeSet<usize>,
}

impl Homes {
    fn new(block: &Block, calls: &[Option<Service>], first_temporary: Variable) -> Homes {
        let uses = Uses::new(block);
        let mut homes = Homes { of_node: vec![None; calls.len()], needless_sets: BTreeSet::new() };
        let mut temporaries: Vec<usize> = Vec::new();
        let mut later_calls = (0..calls.len()).filter(|&index| calls[index].is_some()).peekable();
        for (index, node) in block.nodes.iter().enumerate() {
            later_calls.next_if_eq(&index);
            let Some(&next_call) = later_calls.peek() else { break };
            let last_use = uses.last[index];
            // A call reads its arguments before the cut.
            if last_use <= next_call || node.op == Op::Lane {
                continue;
            }
            homes.of_node[index] = Some(match (&node.op, uses.early_set(index)) {
                (Op::Get(variable), _) if uses.keeps(*variable, last_use) => *variable,
                (_, Some((set, variable))) => {
                    homes.needless_sets.insert(set);
                    variable
                }
                _ => {
                    let free =
                        temporaries.iter().position(|&busy_until| busy_until <= index).unwrap_or_else(|| {
                            temporaries.push(0);
                            temporaries.len() - 1
                        });
                    temporaries[free] = last_use;
                    Variable(first_temporary.0 + free as u32)
                }
            });
        }
        homes
    }
}

/// Who reads and writes what in a block, by node index.
struct Uses {
    last: Vec<usize>,
    /// A `Set` of each value that has one.
    sets: HashMap<usize, (usize, Variable)>,
    reads: HashMap<Variable, usize>,
    writes: HashMap<Variable, usize>,
    /// Without indexed access, a block reads a variable at most once, and writes it once, later.
    has_indexed: bool,
}

impl Uses {
    fn new(block: &Block) -> Uses {
        let (sets, reads, writes) = Default::default();
        let mut uses = Uses { last: vec![0; block.nodes.len()], sets, reads, writes, has_indexed: false };
        for (index, node) in block.nodes.iter().enumerate() {
            node.arguments.iter().filter_map(|value| value.node()).for_each(|used| uses.last[used] = index);
            match node.op {
                Op::Get(variable) => _ = uses.reads.insert(variable, index),
                Op::Set(variable) => {
                    uses.writes.insert(variable, index);
                    uses.sets.extend(node.arguments[0].node().map(|value| (value, (index, variable))));
                }
                Op::GetIndexed { .. } | Op::SetIndexed { .. } => uses.has_indexed = true,
                _ => {}
            }
        }
        if let Some(next) = block.next.node() {
            uses.last[next] = block.nodes.len();
        }
        uses
    }

    /// Whether a variable still has its old value at a node.
    fn keeps(&self, variable: Variable, index: usize) -> bool {
        !self.has_indexed && self.writes.get(&variable).is_none_or(|&write| write >= index)
    }

    /// A `Set` of this value that may as well happen at once.
    fn early_set(&self, value: usize) -> Option<(usize, Variable)> {
        let (set, variable) = *self.sets.get(&value).filter(|_| !self.has_indexed)?;
        self.reads.get(&variable).is_none_or(|&read| self.last[read] <= value).then_some((set, variable))
    }
}
