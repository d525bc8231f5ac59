//! The SPIR-V of each `ir` node.

use std::cell::Cell;

use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op, Op as Spirv, Scope};

use super::Binding;
use super::module::{CELL_SETS, Id, ModuleWriter};
use crate::ir::{Binary, Block, Combine, DeviceOp, Node, Op, Parameter, Unary, Value};

pub fn emit_block(m: &ModuleWriter, block: &Block) {
    let mut emitter =
        Emitter { m, values: Vec::with_capacity(block.nodes.len()), exchanged: Cell::new(None) };
    for node in &block.nodes {
        let value = emitter.node(node);
        emitter.values.push(value);
    }
    m.store(m.position, emitter.word(block.next));
}

/// A comparison stays a SPIR-V bool until something needs it as a number.
#[derive(Clone, Copy)]
enum Emitted {
    Word(Id),
    Bit(Id),
    Composite(Id),
    Nothing,
}

/// How an exchange combines, and its cell and value.
type Written = (Combine, [Value; 2]);

struct Emitter<'a> {
    m: &'a ModuleWriter,
    values: Vec<Emitted>,
    /// What the latest exchange wrote, and its set of cells.
    exchanged: Cell<Option<(Written, Id)>>,
}

impl Emitter<'_> {
    fn node(&self, node: &Node) -> Emitted {
        let (m, arguments) = (self.m, node.arguments.as_slice());
        let word = |index: usize| self.word(arguments[index]);
        let indexed = |first: u32| m.variable_at(first, word(0));
        Emitted::Word(match node.op {
            Op::Unary(unary) => self.unary(unary, word(0)),
            Op::Binary(binary) => return self.binary(binary, arguments[0], arguments[1]),
            Op::Select if self.are_bits(&arguments[1..]) => {
                return Emitted::Bit(m.bit(Spirv::Select, [0, 1, 2].map(|index| self.bit(arguments[index]))));
            }
            Op::Select => self.select(self.bit(arguments[0]), [arguments[1], arguments[2]]),
            Op::Result(index) => m.part(word(0), index as u32),
            Op::Lane => m.lane,
            Op::Exchange(combine) => {
                let written = (combine, [arguments[0], arguments[1]]);
                let earlier = self.exchanged.get().filter(|&(earlier, _)| earlier == written);
                let set = earlier.map_or_else(|| self.exchange(combine, [0, 1].map(word)), |(_, set)| set);
                self.exchanged.set(Some((written, set)));
                m.load(m.cell(set, word(2)))
            }
            Op::Get(variable) => m.load(m.variable(variable.0)),
            Op::GetIndexed { first, .. } => m.load(indexed(first.0)),
            Op::Set(variable) => return self.store(m.variable(variable.0), word(0)),
            Op::SetIndexed { first, .. } => return self.store(indexed(first.0), word(1)),
            Op::Device(op) => return self.device(op, arguments),
            Op::Input(_) | Op::Call(_) | Op::Repeat(_) | Op::Ballot { .. } | Op::Memory(_) => {
                unreachable!("linking replaces {:?}", node.op)
            }
        })
    }

    fn word(&self, value: Value) -> Id {
        let m = self.m;
        match value {
            Value::Constant(word) => m.constant(word),
            Value::Node(index) => match self.values[index as usize] {
                Emitted::Word(id) | Emitted::Composite(id) => id,
                Emitted::Bit(bit) => self.select(bit, [1, 0].map(Value::Constant)),
                Emitted::Nothing => unreachable!("an effect has no value"),
            },
        }
    }

    /// Mesa 22.3 takes a choice between the bits of ±1.0 and ±0.0 for a bool made a float, and loses
    /// the zero's sign. It also folds other choices into that one, so none may show it two constants.
    fn select(&self, condition: Id, choices: [Value; 2]) -> Id {
        let m = self.m;
        let mut words = choices.map(|choice| self.word(choice));
        let hidden = usize::from(choices[1].constant().is_some());
        words[hidden] = m.word(Spirv::BitwiseOr, [words[hidden], m.parameter(Parameter::Zero)]);
        m.word(Spirv::Select, [condition, words[0], words[1]])
    }

    fn bit(&self, value: Value) -> Id {
        match value.node().map(|index| self.values[index]) {
            Some(Emitted::Bit(bit)) => bit,
            _ => self.m.bit(Spirv::INotEqual, [self.word(value), self.m.constant(0)]),
        }
    }

    fn are_bits(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| match value {
            Value::Constant(word) => word <= 1,
            Value::Node(index) => matches!(self.values[index as usize], Emitted::Bit(_)),
        })
    }

    fn store(&self, pointer: Id, word: Id) -> Emitted {
        self.m.store(pointer, word);
        Emitted::Nothing
    }

    fn unary(&self, unary: Unary, x: Id) -> Id {
        let m = self.m;
        match unary {
            Unary::CountOnes => m.word(Spirv::BitCount, [x]),
            Unary::Reverse => m.word(Spirv::BitReverse, [x]),
            Unary::LeadingZeros => {
                let function = Operand::LiteralExtInstInteger(GlslStd450Op::FindUMsb as u32);
                let operands = [Operand::IdRef(m.glsl), function, Operand::IdRef(x)];
                m.word(Spirv::ISub, [m.constant(31), m.compute(Spirv::ExtInst, m.word_type, operands)])
            }
        }
    }

    fn binary(&self, binary: Binary, x: Value, y: Value) -> Emitted {
        let m = self.m;
        let words = || [self.word(x), self.word(y)];
        let logic = |op| Emitted::Bit(m.bit(op, [self.bit(x), self.bit(y)]));
        let compare = |op| Emitted::Bit(m.bit(op, words()));
        let arithmetic = |op| Emitted::Word(m.word(op, words()));
        let are_bits = self.are_bits(&[x, y]);
        match binary {
            Binary::Xor if are_bits && y.constant() == Some(1) => {
                Emitted::Bit(m.bit(Spirv::LogicalNot, [self.bit(x)]))
            }
            Binary::And if are_bits => logic(Spirv::LogicalAnd),
            Binary::Or if are_bits => logic(Spirv::LogicalOr),
            Binary::Xor if are_bits => logic(Spirv::LogicalNotEqual),
            Binary::And => arithmetic(Spirv::BitwiseAnd),
            Binary::Or => arithmetic(Spirv::BitwiseOr),
            Binary::Xor => arithmetic(Spirv::BitwiseXor),
            Binary::Add => arithmetic(Spirv::IAdd),
            Binary::Subtract => arithmetic(Spirv::ISub),
            Binary::Multiply => arithmetic(Spirv::IMul),
            Binary::MultiplyHigh => {
                let product = m.compute(Spirv::UMulExtended, m.pair_type(), words().map(Operand::IdRef));
                Emitted::Word(m.part(product, 1))
            }
            Binary::Divide => arithmetic(Spirv::UDiv),
            Binary::ShiftLeft => arithmetic(Spirv::ShiftLeftLogical),
            Binary::ShiftRight => arithmetic(Spirv::ShiftRightLogical),
            Binary::ShiftRightSigned => arithmetic(Spirv::ShiftRightArithmetic),
            Binary::Equal => compare(Spirv::IEqual),
            Binary::Less => compare(Spirv::ULessThan),
            Binary::LessSigned => compare(Spirv::SLessThan),
        }
    }

    /// Gives the set of cells to read, which lasts until the next exchange.
    ///
    /// Three sets of cells make one barrier enough. After it, every lane has finished reading the
    /// set before this one, and none writes that set again until it has passed the next barrier.
    fn exchange(&self, combine: Combine, [cell, value]: [Id; 2]) -> Id {
        let m = self.m;
        let op = match combine {
            Combine::Or => Spirv::AtomicOr,
            Combine::Max => Spirv::AtomicUMax,
        };
        let set = m.load(m.cell_set);
        m.word(op, [m.cell(set, cell), m.constant(Scope::Workgroup as u32), m.constant(0), value]);
        m.barrier();
        let next = self.following_set(set);
        m.store(m.cell(self.following_set(next), m.lane), m.constant(0));
        m.store(m.cell_set, next);
        set
    }

    fn following_set(&self, set: Id) -> Id {
        let m = self.m;
        let next = m.word(Spirv::IAdd, [set, m.constant(m.lanes)]);
        m.word(Spirv::Select, [m.below(next, CELL_SETS * m.lanes), next, m.constant(0)])
    }

    fn device(&self, op: DeviceOp, arguments: &[Value]) -> Emitted {
        let m = self.m;
        let word = |index: usize| self.word(arguments[index]);
        let bank_binding = |bank: u32| Binding::FirstBank as usize + bank as usize;
        let set_lock = |value: u32| {
            let lock = m.buffer_element(Binding::Locks as usize, word(1));
            [lock, m.constant(Scope::Device as u32), m.constant(0), m.constant(value)]
        };
        match op {
            DeviceOp::Parameter(parameter) => return Emitted::Word(m.parameter(parameter)),
            DeviceOp::WaveIndex => return Emitted::Word(m.wave_index),
            DeviceOp::FindRegion => return Emitted::Composite(self.find_region(word(0), word(1))),
            DeviceOp::Read { bank } => {
                return Emitted::Composite(m.load_element(bank_binding(bank), word(0)));
            }
            DeviceOp::Write { bank } => m.when(self.bit(arguments[0]), |m| {
                let cell = m.compute(
                    Spirv::CompositeConstruct,
                    m.vector_type(2),
                    [word(2), word(3)].map(Operand::IdRef),
                );
                m.store(m.buffer_element(bank_binding(bank), word(1)), cell);
            }),
            DeviceOp::ReadWord { bank } => {
                return Emitted::Word(m.load(m.buffer_word(bank_binding(bank), word(0))));
            }
            DeviceOp::WriteWord { bank } => {
                m.when(self.bit(arguments[0]), |m| {
                    m.store(m.buffer_word(bank_binding(bank), word(1)), word(2))
                });
            }
            DeviceOp::Barrier => {
                m.fence();
                m.barrier();
            }
            DeviceOp::Float(operation) => {
                // A driver may fold `x * 0` or `x + 0` with no care for the sign.
                let hidden = |index| m.word(Spirv::BitwiseOr, [word(index), m.parameter(Parameter::Zero)]);
                let sources: Vec<Id> = (0..arguments.len()).map(hidden).collect();
                return Emitted::Word(m.float_operation(operation, &sources));
            }
            DeviceOp::Lock => {
                let take = |m: &ModuleWriter| m.word(Spirv::AtomicExchange, set_lock(1));
                let was_held = m.word_when(self.bit(arguments[0]), m.constant(1), take);
                m.fence();
                return Emitted::Bit(m.below(was_held, 1));
            }
            DeviceOp::Unlock => {
                m.fence();
                m.when(self.bit(arguments[0]), |m| m.effect(Spirv::AtomicStore, set_lock(0)));
            }
        }
        Emitted::Nothing
    }

    /// A binary search with the same number of rounds in every lane. The last has a step of 0, and
    /// so loads the row that was found.
    fn find_region(&self, lo: Id, hi: Id) -> Id {
        let m = self.m;
        let half = |word| m.word(Spirv::ShiftRightLogical, [word, m.constant(1)]);
        m.store(m.cursor, m.constant(0));
        m.store(m.counter, half(m.parameter(Parameter::RegionRows)));
        let mut row = 0;
        m.repeat(|m| {
            let (found, step) = (m.load(m.cursor), m.load(m.counter));
            let candidate = m.word(Spirv::IAdd, [found, step]);
            row = m.load_element(Binding::Regions as usize, candidate);
            let (start_lo, start_hi) = (m.part(row, 0), m.part(row, 1));
            let by_word = [[start_lo, lo], [start_hi, hi]].map(|words| m.bit(Spirv::ULessThanEqual, words));
            let reached =
                m.bit(Spirv::Select, [m.bit(Spirv::IEqual, [start_hi, hi]), by_word[0], by_word[1]]);
            m.store(m.cursor, m.word(Spirv::Select, [reached, candidate, found]));
            m.store(m.counter, half(step));
            m.bit(Spirv::INotEqual, [step, m.constant(0)])
        });
        row
    }
}
