//! A wave's registers, as an instruction's meaning reads and writes them.
//!
//! Within a block a register is just the value last given to it. Variables are written when the
//! block ends. A scalar register must only be given a value that is the same in every lane.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Deref;

use super::exit::Exit;
use super::variables::{self, EXEC, NULL, SCALAR_COUNT, VCC, VECTOR_COUNT};
use crate::amd::address::{APERTURE_LIMIT, LDS_APERTURE, SCRATCH_APERTURE};
use crate::amd::isa::{Generation, Operand, Special, Type};
use crate::amd::launch::Mode;
use crate::amd::program::{Located, Program};
use crate::ir::{Bit, Builder, Op, Value, Variable, Wide};

/// One block under construction. It is also the block's `Builder`.
pub struct Wave<'a> {
    builder: Builder,
    size: u32,
    pub(super) code_address: u64,
    /// MODE, in a program that never changes it.
    fixed_mode: Option<u32>,
    allows_unaligned: bool,
    current: RefCell<BTreeMap<Variable, Value>>,
    unsaved: RefCell<BTreeSet<Variable>>,
    pub(super) lane_bits: RefCell<HashMap<(Value, u32), Bit>>,
    pub(super) located: Cell<&'a Located>,
    pub(super) exit: Cell<Option<Exit>>,
}

impl Deref for Wave<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl<'a> Wave<'a> {
    pub(super) fn new(program: &Program, mode: Mode, is_mode_fixed: bool, first: &'a Located) -> Wave<'a> {
        Wave {
            builder: Builder::default(),
            size: program.wave,
            code_address: program.address,
            fixed_mode: is_mode_fixed.then(|| mode.bits()),
            allows_unaligned: mode.unaligned,
            current: RefCell::default(),
            unsaved: RefCell::default(),
            lane_bits: RefCell::default(),
            located: Cell::new(first),
            exit: Cell::new(None),
        }
    }

    /// 32 or 64.
    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn allows_unaligned(&self) -> bool {
        self.allows_unaligned
    }

    /// The instruction being lowered.
    pub fn located(&self) -> &'a Located {
        self.located.get()
    }

    /// Word `index` of a source of type `ty`, with no modifier applied.
    pub fn read_word(&self, operand: Operand, ty: Type, index: u8) -> Result<Value, String> {
        let half = |wide: u64| Value::from((wide >> (32 * u32::from(index.min(1)))) as u32);
        Ok(match operand {
            Operand::Vector(first) => self.vgpr(first.wrapping_add(index)),
            Operand::NULL => Value::ZERO,
            Operand::Scalar(first) => self.sgpr(first + index),
            Operand::Special(special) => match special {
                Special::SharedBase => half(LDS_APERTURE),
                Special::SharedLimit => half(LDS_APERTURE + APERTURE_LIMIT),
                Special::PrivateBase => half(SCRATCH_APERTURE),
                Special::PrivateLimit => half(SCRATCH_APERTURE + APERTURE_LIMIT),
                Special::Vccz | Special::Execz | Special::Scc if index > 0 => Value::ZERO,
                Special::Vccz => self.is_empty(VCC).into(),
                Special::Execz => self.is_empty(EXEC).into(),
                Special::Scc => self.scc().into(),
                Special::PopsExitingWaveId | Special::LdsDirect => {
                    return Err(format!("`{}` belongs to pixel shaders, and does not run", special.name()));
                }
            },
            constant => half(constant.constant(ty).unwrap_or_default()),
        })
    }

    /// Every word of a source of type `ty`.
    pub fn read_words(&self, operand: Operand, ty: Type) -> Result<Vec<Value>, String> {
        (0..ty.registers(self.size)).map(|index| self.read_word(operand, ty, index)).collect()
    }

    /// Writes consecutive registers: vector ones in the active lanes, and `null` not at all.
    pub fn write_words(&self, operand: Operand, words: &[Value]) {
        for (index, &word) in (0..).zip(words) {
            match operand {
                Operand::Vector(first) => self.write_vgpr(first.wrapping_add(index), word),
                Operand::Scalar(first) if first != NULL => self.set_sgpr(first + index, word),
                _ => {}
            }
        }
    }

    pub fn vgpr(&self, number: u8) -> Value {
        self.state(variables::vector(number))
    }

    pub fn vgpr_pair(&self, first: u8) -> Wide {
        Wide::new(self.vgpr(first), self.vgpr(first.wrapping_add(1)))
    }

    /// Writes the lanes that `exec` has.
    pub fn write_vgpr(&self, number: u8, value: Value) {
        self.write_vgpr_where(self.active(), number, value);
    }

    /// Writes the lanes where `enabled` is set, whatever `exec` is.
    pub fn write_vgpr_where(&self, enabled: Bit, number: u8, value: Value) {
        self.set_state(variables::vector(number), self.select(enabled, value, self.vgpr(number)));
    }

    /// By the hardware's number, so also `variables::{VCC, M0, NULL, EXEC}`.
    pub fn sgpr(&self, number: u8) -> Value {
        if number == NULL { Value::ZERO } else { self.state(variables::scalar(number)) }
    }

    pub fn sgpr_pair(&self, first: u8) -> Wide {
        if first == NULL { 0.into() } else { Wide::new(self.sgpr(first), self.sgpr(first + 1)) }
    }

    pub fn set_sgpr(&self, number: u8, value: impl Into<Value>) {
        if number != NULL {
            self.set_state(variables::scalar(number), value.into());
        }
    }

    pub fn scc(&self) -> Bit {
        self.ne(self.state(variables::SCC), 0)
    }

    pub fn set_scc(&self, bit: Bit) {
        self.set_state(variables::SCC, bit.into());
    }

    /// The MODE register: a constant, unless some instruction of the program calls `set_mode`.
    pub fn mode(&self) -> Value {
        let is_rdna4 = self.located().instruction.op.generation() == Generation::Rdna4;
        let mode = self.fixed_mode.map_or_else(|| self.state(variables::MODE), Value::from);
        self.or(mode, if is_rdna4 { Mode::GONE_IN_RDNA4 } else { 0 })
    }

    pub fn set_mode(&self, mode: Value) {
        self.set_state(variables::MODE, mode);
    }

    /// The vector register of a computed number. A number past the last register reads `v0`.
    pub fn vgpr_indexed(&self, number: Value) -> Value {
        self.get_indexed(variables::vector(0), VECTOR_COUNT, number)
    }

    /// Writes the active lanes. A number past the last register writes nothing.
    pub fn write_vgpr_indexed(&self, number: Value, value: Value) {
        self.set_indexed(variables::vector(0), VECTOR_COUNT, number, self.active(), value);
    }

    /// The scalar register of a computed number. A number past `s105` reads `s0`.
    pub fn sgpr_indexed(&self, number: Value) -> Value {
        self.get_indexed(variables::scalar(0), SCALAR_COUNT, number)
    }

    /// A number past `s105` writes nothing.
    pub fn set_sgpr_indexed(&self, number: Value, value: Value) {
        self.set_indexed(variables::scalar(0), SCALAR_COUNT, number, Bit::TRUE, value);
    }

    /// Any of `variables`.
    pub fn state(&self, variable: Variable) -> Value {
        let load = || self.get(variable, variables::is_scalar(variable));
        *self.current.borrow_mut().entry(variable).or_insert_with(load)
    }

    pub fn set_state(&self, variable: Variable, value: Value) {
        self.current.borrow_mut().insert(variable, value);
        self.unsaved.borrow_mut().insert(variable);
    }

    fn get_indexed(&self, first: Variable, count: u32, index: Value) -> Value {
        let index = self.select(self.ult(index, count), index, 0);
        if let Some(index) = index.constant() {
            return self.state(Variable(first.0 + index));
        }
        let op = Op::GetIndexed { first, count };
        op.variables().for_each(|variable| self.save(variable));
        self.push(op, &[index])
    }

    fn set_indexed(&self, first: Variable, count: u32, index: Value, enabled: Bit, value: Value) {
        let in_range = self.ult(index, count);
        let value = self.select(self.both(enabled, in_range), value, self.get_indexed(first, count, index));
        let index = self.select(in_range, index, 0);
        if let Some(index) = index.constant() {
            return self.set_state(Variable(first.0 + index), value);
        }
        self.current.borrow_mut().retain(|variable, _| !(first.0..first.0 + count).contains(&variable.0));
        self.push(Op::SetIndexed { first, count }, &[index, value]);
    }

    fn save(&self, variable: Variable) {
        if self.unsaved.borrow_mut().remove(&variable) {
            let value = self.state(variable);
            let arguments: Vec<Value> = std::iter::once(value).chain(self.share(variable, value)).collect();
            self.push(Op::Set(variable), &arguments);
        }
    }

    /// Writes what changed to the variables.
    pub(super) fn finish(self) -> Builder {
        let unsaved = self.unsaved.borrow().clone();
        unsaved.into_iter().for_each(|variable| self.save(variable));
        self.builder
    }
}
