//! Builds a trial. An operand is mostly a register of its own, filled with hard values of its type, and
//! sometimes a constant or an earlier instruction's result.

use std::collections::BTreeMap;

use super::generate::float_result;
use super::random::Random;
use super::trial::{Pointer, SLOT_WORDS, Trial, TrialState, after};
use crate::amd::isa::{Generation, InlineFloat, Instruction, Operand, Place, Role, Traits, Type};
use crate::amd::launch::Profile;
use crate::amd::launch::{Mode, Register};
use crate::amd::rules::Accepts;
use crate::exec::Grid;

/// A scalar instruction gets as many sets of values.
const WAVES: u32 = 4;
/// The rest is left to a runner's wrapper.
const VECTORS: u8 = 248;
const SCALARS: u8 = 96;

pub struct TrialBuilder<'a> {
    pub random: &'a mut Random,
    pub trial: Trial,
    /// The next free vector and scalar registers.
    free: [u8; 2],
    /// The results that may be read, with their counts of registers.
    results: Vec<(Operand, u8)>,
}

impl<'a> TrialBuilder<'a> {
    pub fn new(generation: Generation, profile: Option<Profile>, random: &'a mut Random) -> TrialBuilder<'a> {
        let wave = random.pick(&[32, 64]);
        let grid = Grid { wave, threads: [wave, 1, 1], groups: [WAVES, 1, 1] };
        let mode = match random.one_in(2) {
            true => Mode::default(),
            false => Mode::from_bits(random.bits() as u32 & 0x30f | u32::from(denormal_modes(random)) << 4),
        };
        let (target, mode) = profile.map_or((generation.target(), mode), |own| (own.target(), own.mode()));
        let mut state = TrialState::default();
        let mut add = |register, draw: &mut dyn FnMut() -> u32| {
            let exists = wave == 64 || !matches!(register, Register::ExecHi | Register::VccHi);
            state.registers.insert(register, (0..WAVES).map(|_| if exists { draw() } else { 0 }).collect());
        };
        let is_partial = random.one_in(3);
        for half in [Register::ExecLo, Register::ExecHi] {
            add(half, &mut || if is_partial { mask(random) } else { u32::MAX });
        }
        add(Register::VccLo, &mut || mask(random));
        add(Register::VccHi, &mut || mask(random));
        add(Register::Scc, &mut || random.below(2) as u32);
        add(Register::M0, &mut || 0);
        let trial = Trial { target, grid, mode, instructions: Vec::new(), state, pointers: BTreeMap::new() };
        TrialBuilder { random, trial, free: [1, 0], results: Vec::new() }
    }

    /// Frees the registers that `draw` took, if it fails.
    pub fn attempt<T>(&mut self, draw: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let free = self.free;
        let drawn = draw(self);
        if drawn.is_none() {
            self.free = free;
            self.trial = self.trial.keeping(|_, _| true);
        }
        drawn
    }

    pub fn push(&mut self, instruction: Instruction) {
        for role in instruction.roles() {
            let is_open = role == Role::Result(0) && float_result(&instruction).is_some();
            if let (Role::Result(index), false) = (role, is_open) {
                self.results.push((instruction.results[index], instruction.registers(role)));
            }
        }
        self.trial.instructions.push(instruction);
    }

    /// Its sources and results. `None` if the registers have run out.
    pub fn draw_operands(&mut self, instruction: &mut Instruction) -> Option<()> {
        let roles = instruction.roles();
        for &role in &roles {
            if let Role::Source(index) = role {
                instruction.sources[index].operand = self.source(instruction, role)?;
            }
        }
        for &role in &roles {
            if let Role::Result(index) = role {
                instruction.results[index] = self.result(instruction, role)?;
            }
        }
        instruction.tie_operands();
        Some(())
    }

    /// Registers that nothing else uses, with hard values.
    pub fn fresh(&mut self, is_vector: bool, ty: Type) -> Option<Operand> {
        let grid = self.trial.grid;
        let count = ty.registers(grid.wave);
        let (first, register) = self.allocate(is_vector, count)?;
        let values =
            self.random.operands(ty, count.into(), if is_vector { grid.lanes() } else { grid.waves() });
        for step in 0..count {
            let words = values.iter().map(|words| words[usize::from(step)]).collect();
            self.trial.state.registers.insert(after(register, step), words);
        }
        Some(if is_vector { Operand::Vector(first) } else { Operand::Scalar(first) })
    }

    /// Returns the number of its first register.
    pub fn pointer(&mut self, is_vector: bool, pointer: Pointer) -> Option<u8> {
        let (first, register) = self.allocate(is_vector, pointer.registers())?;
        self.trial.pointers.insert(register, pointer);
        Some(first)
    }

    /// Returns its number.
    pub fn buffer(&mut self, ty: Type) -> usize {
        let number = self.trial.state.buffers.last_key_value().map_or(0, |(last, _)| last + 1);
        let slots = self.random.operands(ty, SLOT_WORDS, self.trial.grid.lanes());
        self.trial.state.buffers.insert(number, slots.concat());
        number
    }

    fn allocate(&mut self, is_vector: bool, count: u8) -> Option<(u8, Register)> {
        let [vector, scalar] = &mut self.free;
        let (free, alignment, end) = if is_vector {
            (vector, 1, VECTORS)
        } else {
            (scalar, count.next_power_of_two().min(4), SCALARS)
        };
        let first = free.next_multiple_of(alignment);
        *free = first.checked_add(count).filter(|&next| next <= end)?;
        Some((first, if is_vector { Register::Vector(first) } else { Register::Scalar(first) }))
    }

    fn source(&mut self, instruction: &Instruction, role: Role) -> Option<Operand> {
        let (accepts, ty) = (Accepts::of(instruction, role), instruction.slot(role).ty);
        match accepts {
            Accepts::Vcc => return Some(Operand::VCC),
            Accepts::Literal => return Some(self.literal(ty)),
            Accepts::Immediate => return Some(Operand::Immediate(self.immediate(instruction, ty))),
            _ => {}
        }
        // A tied result would overwrite the earlier one, or make a float of it.
        let is_tied = instruction.op.returns_on_request()
            || instruction.op.signature.results.iter().any(|slot| slot.place == Place::Source);
        let unusual = match self.random.below(8) {
            0 if !ty.is_packed() && ty != Type::Mix => Some(self.constant(ty)),
            1 | 2 if !is_tied && !self.results.is_empty() => {
                let (operand, count) = self.random.pick(&self.results);
                (count == instruction.registers(role)).then_some(operand)
            }
            _ => None,
        };
        unusual.filter(|&operand| accepts.includes(operand)).or_else(|| {
            let is_scalar = accepts.includes(Operand::Scalar(0)) && self.random.one_in(6);
            self.fresh(accepts.includes(Operand::Vector(0)) && !is_scalar, ty)
        })
    }

    fn result(&mut self, instruction: &Instruction, role: Role) -> Option<Operand> {
        let (accepts, ty) = (Accepts::of(instruction, role), instruction.slot(role).ty);
        if accepts == Accepts::Vcc {
            return Some(Operand::VCC);
        }
        let may_overwrite =
            role == Role::Result(0) && float_result(instruction).is_none() && ty.registers(64) == 1;
        let source = instruction.sources.first().map(|source| source.operand).filter(|&operand| {
            may_overwrite
                && accepts.includes(operand)
                && Register::of(operand).is_some()
                && self.random.one_in(6)
        });
        source.or_else(|| self.fresh(accepts == Accepts::Vector, ty))
    }

    /// How a literal fills a 64-bit source is our assumption.
    fn constant(&mut self, ty: Type) -> Operand {
        match self.random.below(3) {
            0 if ty.registers(32) == 1 => self.literal(ty),
            1 if ty.is_float() => Operand::Float(self.random.pick(&InlineFloat::all().collect::<Vec<_>>())),
            _ => Operand::Integer(self.random.below(81) as i8 - 16),
        }
    }

    fn literal(&mut self, ty: Type) -> Operand {
        let word = self.random.operands(ty, 1, 1)[0][0];
        Operand::Literal(if ty.is_half() { word & 0xffff } else { word })
    }

    fn immediate(&mut self, instruction: &Instruction, ty: Type) -> u16 {
        match ty {
            Type::Label => 0,
            _ if instruction.op.has(Traits::SETS_ROUNDING) => self.random.below(16) as u16,
            _ if instruction.op.has(Traits::SETS_DENORMALS) => denormal_modes(self.random),
            _ => self.random.operands(Type::U16, 1, 1)[0][0] as u16,
        }
    }
}

/// Each width keeps or flushes both its sources and its results. The mixed modes are partly our assumption.
fn denormal_modes(random: &mut Random) -> u16 {
    random.pick(&[0, 3, 12, 15])
}

fn mask(random: &mut Random) -> u32 {
    let bits = random.bits() as u32;
    random.pick(&[0, u32::MAX, bits, bits, bits, 1 << (bits % 32)])
}
