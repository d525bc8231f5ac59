//! Collects nodes, folding what is constant and sharing what repeats.
//!
//! Methods take `&self`, so that calls nest: `b.add(b.mul(x, y), 1)`. The arithmetic is in `word`
//! and `wide`.

use std::cell::RefCell;
use std::collections::HashMap;

use super::fold::{self, Facts};
use super::{Access, Binary, Bit, Combine, Node, Op, Value, Variable, Wide};

#[derive(Default)]
pub struct Builder {
    graph: RefCell<Graph>,
    /// Routines do not call each other: inside one, another is expanded in place.
    pub(super) in_routine: bool,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    facts: Vec<Facts>,
    known: HashMap<Node, Value>,
}

impl Builder {
    pub(super) fn for_routine() -> Builder {
        Builder { in_routine: true, ..Builder::default() }
    }

    /// Adds a node, unless its value is at hand.
    pub fn push(&self, op: Op, arguments: &[Value]) -> Value {
        let mut node = Node { op, arguments: arguments.to_vec() };
        if matches!(node.op, Op::Binary(binary) if binary.commutes()) {
            node.arguments.sort();
        }
        if let Some(value) = fold::simplify(self, &node) {
            return value;
        }
        let facts = Facts::of(self, &node);
        if facts.possible_ones == 0 {
            return Value::ZERO;
        }
        self.append(node, facts)
    }

    fn append(&self, node: Node, facts: Facts) -> Value {
        let mut graph = self.graph.borrow_mut();
        let value = Value::Node(graph.nodes.len() as u32);
        if node.op.is_repeatable() {
            let known = *graph.known.entry(node.clone()).or_insert(value);
            if known != value {
                return known;
            }
        }
        graph.nodes.push(node);
        graph.facts.push(facts);
        value
    }

    pub fn into_nodes(self) -> Vec<Node> {
        self.graph.into_inner().nodes
    }

    /// The node that makes `value`, unless it is a constant.
    pub fn definition(&self, value: Value) -> Option<Node> {
        value.node().map(|index| self.graph.borrow().nodes[index].clone())
    }

    pub(super) fn facts(&self, value: Value) -> Facts {
        match value {
            Value::Constant(word) => Facts { possible_ones: word, uniform: true, from_ballot: false },
            Value::Node(index) => self.graph.borrow().facts[index as usize],
        }
    }

    /// Whether `value` is computed from a `Ballot`.
    pub fn is_from_ballot(&self, value: Value) -> bool {
        self.facts(value).from_ballot
    }

    pub(super) fn binary(&self, binary: Binary, x: impl Into<Value>, y: impl Into<Value>) -> Value {
        self.push(Op::Binary(binary), &[x.into(), y.into()])
    }

    /// The lane's position in its wave.
    pub fn lane(&self) -> Value {
        self.push(Op::Lane, &[])
    }

    /// Reads a variable. `uniform` promises that it is the same in every lane.
    pub fn get(&self, variable: Variable, uniform: bool) -> Value {
        let facts = Facts { possible_ones: u32::MAX, uniform, from_ballot: false };
        self.append(Node { op: Op::Get(variable), arguments: Vec::new() }, facts)
    }

    pub fn set(&self, variable: Variable, value: impl Into<Value>) {
        self.push(Op::Set(variable), &[value.into()]);
    }

    /// See `Op::Exchange`. Both cells must be less than the wave's size.
    pub fn exchange(&self, combine: Combine, cell: Value, value: Value, cell_to_read: Value) -> Value {
        self.push(Op::Exchange(combine), &[cell, value, cell_to_read])
    }

    /// The OR of `value` over all lanes.
    pub fn or_of_lanes(&self, value: impl Into<Value>) -> Value {
        let value = value.into();
        if self.facts(value).uniform {
            return value;
        }
        self.exchange(Combine::Or, Value::ZERO, value, Value::ZERO)
    }

    /// What `value` is in lane `source`, which must be less than the wave's size.
    pub fn shuffle(&self, value: Value, source: Value) -> Value {
        if self.facts(value).uniform || source == self.lane() {
            return value;
        }
        self.exchange(Combine::Or, self.lane(), value, source)
    }

    /// This lane's part of a `Ballot`: its own bit, in place.
    pub fn ballot_share(&self, bit: Bit, half: u32) -> Value {
        let in_half = self.eq(self.shr(self.lane(), 5), half);
        self.shl(self.both(bit, in_half), self.lane())
    }

    /// See `Op::Memory`.
    pub fn access(&self, access: Access, enabled: Bit, address: Wide, data: &[Value]) -> Wide {
        let arguments = [&[enabled.into(), address.lo, address.hi], data].concat();
        let access = self.push(Op::Memory(access), &arguments);
        let [lo, hi] = self.results(access);
        Wide { lo, hi }
    }

    /// The results of a node that has several.
    pub fn results<const N: usize>(&self, node: Value) -> [Value; N] {
        std::array::from_fn(|index| self.push(Op::Result(index), &[node]))
    }
}
