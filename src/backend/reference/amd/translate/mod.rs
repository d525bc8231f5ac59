//! Turns nodes into steps whose values have no slots yet.

mod masks;
mod memory;

use std::collections::HashMap;

use super::layout::Layout;
use super::step::{Action, Slot, Task};
use super::transfer::Transfer;
use crate::amd::lower::variables;
use crate::ir::{Access, Binary, Combine, Node, Op, Value, Variable};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DraftOperand {
    /// A constant or a variable.
    Fixed(Slot),
    Temporary {
        number: usize,
        is_scalar: bool,
    },
}

impl DraftOperand {
    pub fn is_scalar(self) -> bool {
        match self {
            DraftOperand::Fixed(slot) => slot.is_scalar(),
            DraftOperand::Temporary { is_scalar, .. } => is_scalar,
        }
    }
}

pub struct DraftStep {
    pub action: Action,
    pub task: Option<Task>,
    pub sources: Vec<DraftOperand>,
    pub results: Vec<DraftOperand>,
}

/// What a node has become.
#[derive(Clone)]
enum Translated {
    Constant(u32),
    /// Computed from the lane's number alone.
    ByLane(Box<[u32; 64]>),
    One(DraftOperand),
    Several(Vec<DraftOperand>),
}

pub struct Translator<'a> {
    nodes: &'a [Node],
    layout: &'a mut Layout,
    translated: Vec<Translated>,
    /// The row that a scalar was spread to.
    spread: HashMap<DraftOperand, DraftOperand>,
    is_bit: Vec<bool>,
    /// Of each node, whether it is a mask's bit or logic on one.
    is_masked: Vec<bool>,
    /// What some scalars are the complement of.
    complements: HashMap<DraftOperand, DraftOperand>,
    lanes: u32,
    ballots: HashMap<(Value, u8), DraftOperand>,
    pub drafts: Vec<DraftStep>,
    pub temporaries: usize,
}

impl<'a> Translator<'a> {
    /// The steps serve waves of up to `lanes` lanes.
    pub fn new(nodes: &'a [Node], layout: &'a mut Layout, lanes: u32) -> Translator<'a> {
        Translator {
            nodes,
            layout,
            translated: Vec::new(),
            spread: HashMap::new(),
            is_bit: Vec::new(),
            is_masked: Vec::new(),
            complements: HashMap::new(),
            lanes,
            ballots: HashMap::new(),
            drafts: Vec::new(),
            temporaries: 0,
        }
    }

    /// A routine's input `n` is row `n`. With `announces`, each write to a variable is told first.
    pub fn run(&mut self, announces: bool, transfer: impl Fn(&Access) -> Transfer) {
        for node in self.nodes {
            if announces {
                self.announce(node);
            }
            self.is_bit.push(self.gives_bit(node));
            self.is_masked.push(self.gives_masked_bit(node));
            let translated = self.by_lane(node).unwrap_or_else(|| self.node(node, &transfer));
            self.translated.push(translated);
        }
    }

    fn node(&mut self, node: &Node, transfer: impl Fn(&Access) -> Transfer) -> Translated {
        let arguments = node.arguments.as_slice();
        let is_uniform = arguments.iter().all(|&value| self.is_scalar(value));
        if let Some(halves) = self.mask(Value::Node(self.translated.len() as u32)) {
            let sources = halves.map(|half| self.scalar(half)).to_vec();
            return Translated::One(self.push(Action::LaneBits, sources, false));
        }
        Translated::One(match (&node.op, arguments) {
            (&Op::Input(index), _) => DraftOperand::Fixed(Slot::new(index, false)),
            (&Op::Unary(unary), _) if is_uniform => self.on_scalars(Action::ScalarUnary(unary), arguments),
            (&Op::Unary(unary), _) => self.on_rows(Action::Unary(unary), arguments, false),
            (&Op::Binary(binary), &[x, y]) if is_uniform => {
                let operands = [self.scalar(x), self.scalar(y)];
                self.scalar_binary(binary, operands)
            }
            (&Op::Binary(binary), &[x, y]) => self.binary(binary, x, y),
            (Op::Select, &[bit, if_set, if_clear]) => self.select(bit, if_set, if_clear),
            (&Op::Ballot { half }, &[bit]) => self.ballot(bit, half as u8),
            (&Op::Exchange(combine), &[cell, value, source]) => self.exchange(combine, cell, value, source),
            (&Op::Result(index), &[Value::Node(call)]) => match &self.translated[call as usize] {
                Translated::Several(results) if index < results.len() => results[index],
                // The high word of a short access.
                Translated::Several(_) => return Translated::Constant(0),
                _ => unreachable!("only a call or an access has results"),
            },
            (&Op::Get(variable), _) => {
                let slot = self.layout.slot(variable);
                self.push(copy(slot), vec![DraftOperand::Fixed(slot)], slot.is_scalar())
            }
            (&Op::Set(variable), &[value]) => {
                let (slot, value) = (self.layout.slot(variable), self.as_held(variable, value));
                self.drafts.push(DraftStep {
                    action: copy(slot),
                    task: None,
                    sources: vec![value],
                    results: vec![DraftOperand::Fixed(slot)],
                });
                value
            }
            (&Op::GetIndexed { first, .. }, &[index]) => {
                let (sources, result) =
                    (vec![self.scalar(index)], self.temporary(variables::is_scalar(first)));
                self.drafts.push(DraftStep {
                    action: Action::Detailed,
                    task: Some(Task::GetIndexed(first)),
                    sources,
                    results: vec![result],
                });
                result
            }
            (&Op::SetIndexed { first, .. }, &[index, value]) => {
                let sources = vec![self.scalar(index), self.as_held(first, value)];
                return self.detailed(Action::Detailed, Task::SetIndexed(first), sources, 0);
            }
            (Op::Call(routine), _) => {
                let host = routine.host_float();
                let single = host.and_then(|host| host.as_single(arguments[0].constant()?));
                let action = single
                    .map_or(Action::Detailed, |(operation, flushes)| Action::Single(operation, flushes));
                let sources = arguments.iter().map(|&value| self.row(value)).collect();
                return self.detailed(
                    action,
                    Task::Call(routine.clone(), host),
                    sources,
                    routine.results.len(),
                );
            }
            (Op::Memory(access), _) => return self.memory(transfer(access), arguments),
            (op, _) => unreachable!("no verified block has {op:?} with these arguments"),
        })
    }

    fn by_lane(&self, node: &Node) -> Option<Translated> {
        let is_known = |value: &Value| {
            value.node().is_none_or(|index| matches!(self.translated[index], Translated::ByLane(_)))
        };
        let argument = |index: usize, lane: usize| match self.get(node.arguments[index]) {
            Err(word) => word,
            Ok(Translated::ByLane(words)) => words[lane],
            Ok(_) => unreachable!("all arguments are known"),
        };
        let words = match node.op {
            _ if !node.arguments.iter().all(is_known) => return None,
            Op::Lane => std::array::from_fn(|lane| lane as u32),
            Op::Unary(unary) => std::array::from_fn(|lane| unary.apply(argument(0, lane))),
            Op::Binary(binary) => {
                std::array::from_fn(|lane| binary.apply(argument(0, lane), argument(1, lane)))
            }
            Op::Select => {
                std::array::from_fn(|lane| argument(if argument(0, lane) != 0 { 1 } else { 2 }, lane))
            }
            _ => return None,
        };
        Some(if words == [words[0]; 64] {
            Translated::Constant(words[0])
        } else {
            Translated::ByLane(Box::new(words))
        })
    }

    fn binary(&mut self, binary: Binary, x: Value, y: Value) -> DraftOperand {
        let (x, y) = if binary.commutes() && self.is_scalar(x) { (y, x) } else { (x, y) };
        if self.is_scalar(y) {
            let sources = vec![self.row(x), self.scalar(y)];
            return self.push(Action::BinaryWithScalar(binary), sources, false);
        }
        self.on_rows(Action::Binary(binary), &[x, y], false)
    }

    /// A step selects on any word, so a test for zero or a negation costs nothing.
    fn select(&mut self, bit: Value, if_set: Value, if_clear: Value) -> DraftOperand {
        if let Some([low, high]) = self.mask_to_select_by(bit) {
            let sources = vec![low, self.row(if_set), self.row(if_clear), high];
            return self.push(Action::SelectByMask, sources, false);
        }
        if let Some([inner, Value::Constant(1)]) =
            self.operands(bit, Binary::Xor).filter(|[inner, _]| self.is_comparison(*inner))
        {
            return self.select(inner, if_clear, if_set);
        }
        let arguments = match self.operands(bit, Binary::Equal) {
            Some([word, Value::ZERO]) => [word, if_clear, if_set],
            _ => [bit, if_set, if_clear],
        };
        match arguments.iter().all(|&value| self.is_scalar(value)) {
            true => self.on_scalars(Action::ScalarSelect, &arguments),
            false => self.on_rows(Action::Select, &arguments, false),
        }
    }

    fn exchange(&mut self, combine: Combine, cell: Value, value: Value, source: Value) -> DraftOperand {
        let has_own_cell = cell.node().is_some_and(|index| self.nodes[index].op == Op::Lane);
        if has_own_cell && self.is_scalar(source) {
            let sources = vec![self.row(value), self.scalar(source)];
            self.push(Action::ReadLane, sources, true)
        } else if has_own_cell {
            self.on_rows(Action::Shuffle, &[value, source], false)
        } else if (combine, cell, source) == (Combine::Or, Value::ZERO, Value::ZERO) {
            self.on_rows(Action::OrOfLanes, &[value], true)
        } else {
            self.on_rows(Action::Exchange(combine), &[cell, value, source], false)
        }
    }

    fn announce(&mut self, node: &Node) {
        let (variable, index, value) = match (&node.op, node.arguments.as_slice()) {
            (&Op::Set(variable), &[value]) => (variable, Value::ZERO, value),
            (&Op::SetIndexed { first, .. }, &[index, value]) => (first, index, value),
            _ => return,
        };
        // A write to some lanes is a select between the new value and the old.
        let definition = |value: Value| value.node().map(|index| &self.nodes[index]);
        let is_old = |value| {
            definition(value)
                .is_some_and(|old| matches!(old.op, Op::GetIndexed { .. }) || old.op == Op::Get(variable))
        };
        let select =
            definition(value).filter(|select| select.op == Op::Select && is_old(select.arguments[2]));
        let written = select.map_or(1.into(), |select| select.arguments[0]);
        let sources = vec![self.scalar(index), self.operand(value), self.operand(written)];
        self.detailed(Action::Detailed, Task::Announce(variable), sources, 0);
    }

    fn operands(&self, value: Value, binary: Binary) -> Option<[Value; 2]> {
        let node = Some(&self.nodes[value.node()?]).filter(|node| node.op == Op::Binary(binary))?;
        node.arguments.as_slice().try_into().ok()
    }

    fn is_comparison(&self, value: Value) -> bool {
        [Binary::Equal, Binary::Less, Binary::LessSigned]
            .into_iter()
            .any(|binary| self.operands(value, binary).is_some())
    }

    /// A constant is the error.
    fn get(&self, value: Value) -> Result<&Translated, u32> {
        match value {
            Value::Constant(word) => Err(word),
            Value::Node(index) => match &self.translated[index as usize] {
                Translated::Constant(word) => Err(*word),
                other => Ok(other),
            },
        }
    }

    fn is_scalar(&self, value: Value) -> bool {
        match self.get(value) {
            Ok(Translated::One(operand)) => operand.is_scalar(),
            other => other.is_err(),
        }
    }

    fn operand(&mut self, value: Value) -> DraftOperand {
        match self.get(value).cloned() {
            Err(word) => DraftOperand::Fixed(self.layout.constant(word)),
            Ok(Translated::ByLane(words)) => DraftOperand::Fixed(self.layout.constant_row(*words)),
            Ok(Translated::One(operand)) => operand,
            Ok(_) => unreachable!("no verified block uses a node that has several results"),
        }
    }

    pub fn row(&mut self, value: Value) -> DraftOperand {
        if let Some(word) = self.get(value).err().filter(|&word| self.layout.has_row_for(word)) {
            return DraftOperand::Fixed(self.layout.constant_row([word; 64]));
        }
        let operand = self.operand(value);
        if operand.is_scalar() && !self.spread.contains_key(&operand) {
            let row = self.push(Action::Spread, vec![operand], false);
            self.spread.insert(operand, row);
        }
        self.spread.get(&operand).copied().unwrap_or(operand)
    }

    /// A row that is given for a scalar holds it in every lane, or holds its shares.
    pub fn scalar(&mut self, value: Value) -> DraftOperand {
        let operand = self.operand(value);
        if operand.is_scalar() { operand } else { self.push(Action::OrOfLanes, vec![operand], true) }
    }

    fn as_held(&mut self, variable: Variable, value: Value) -> DraftOperand {
        if variables::is_scalar(variable) { self.scalar(value) } else { self.row(value) }
    }

    fn on_rows(&mut self, action: Action, arguments: &[Value], gives_scalar: bool) -> DraftOperand {
        let sources = arguments.iter().map(|&value| self.row(value)).collect();
        self.push(action, sources, gives_scalar)
    }

    fn on_scalars(&mut self, action: Action, arguments: &[Value]) -> DraftOperand {
        let sources = arguments.iter().map(|&value| self.scalar(value)).collect();
        self.push(action, sources, true)
    }

    fn temporary(&mut self, is_scalar: bool) -> DraftOperand {
        self.temporaries += 1;
        DraftOperand::Temporary { number: self.temporaries - 1, is_scalar }
    }

    fn push(&mut self, action: Action, sources: Vec<DraftOperand>, gives_scalar: bool) -> DraftOperand {
        let result = self.temporary(gives_scalar);
        self.drafts.push(DraftStep { action, task: None, sources, results: vec![result] });
        result
    }

    fn detailed(
        &mut self,
        action: Action,
        task: Task,
        sources: Vec<DraftOperand>,
        rows: usize,
    ) -> Translated {
        let results: Vec<DraftOperand> = (0..rows).map(|_| self.temporary(false)).collect();
        self.drafts.push(DraftStep { action, task: Some(task), sources, results: results.clone() });
        Translated::Several(results)
    }
}

fn copy(slot: Slot) -> Action {
    if slot.is_scalar() { Action::ScalarCopy } else { Action::Copy }
}
