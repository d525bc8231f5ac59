//! AMD's registers as formulas name and read them.

use std::collections::HashSet;
use std::sync::Arc;

use super::access::no_field;
use super::{Compiled, Compiler, SizeSet, Value};
use crate::base::diag::Span;
use crate::formula::{Memory, Op, Term, Ty};
use crate::num::ScalarType;
use crate::syntax::ast::{Name, Subscript};

const LAST_SCALAR: u8 = 105;

pub const MODE_FIELDS: &[&str] =
    &["ieee", "dx10_clamp", "denorm32", "denorm64", "round32", "round64", "unaligned"];

/// One register, a half of one or a range.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegisterRef {
    pub cells: Vec<Memory>,
    pub part: RegisterPart,
    /// The `k` of `v1[k]`.
    pub lane: Option<Term>,
    pub after: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterPart {
    Whole,
    Low,
    High,
}

/// Asked only once a formula reads a register, since the answer may take the register statements to be compiled.
pub trait RegisterSource {
    fn types(&self) -> Compiled<&RegisterTypes>;
}

impl RegisterSource for RegisterTypes {
    fn types(&self) -> Compiled<&RegisterTypes> {
        Ok(self)
    }
}

impl RegisterRef {
    pub fn new(cells: Vec<Memory>) -> RegisterRef {
        RegisterRef { cells, part: RegisterPart::Whole, lane: None, after: false }
    }

    pub fn is_reserved(name: &str) -> bool {
        let numbered =
            name.strip_prefix(['v', 's']).is_some_and(|number| number.bytes().all(|c| c.is_ascii_digit()));
        numbered || matches!(name, "m0" | "scc" | "exec" | "vcc")
    }

    pub(super) fn named(name: &str, span: &Span) -> Compiled<Option<RegisterRef>> {
        let (cell, part) = match name {
            "m0" => (Memory::M0, RegisterPart::Whole),
            "scc" => (Memory::Scc, RegisterPart::Whole),
            "exec" => (Memory::Exec, RegisterPart::Whole),
            "exec_lo" => (Memory::Exec, RegisterPart::Low),
            "exec_hi" => (Memory::Exec, RegisterPart::High),
            "vcc" => (Memory::Vcc, RegisterPart::Whole),
            "vcc_lo" => (Memory::Vcc, RegisterPart::Low),
            "vcc_hi" => (Memory::Vcc, RegisterPart::High),
            _ if !Self::is_reserved(name) => return Ok(None),
            _ => match (name.split_at(1), name[1..].parse()) {
                (("v", _), Ok(number)) => (Memory::Vector(number), RegisterPart::Whole),
                (("s", _), Ok(number @ ..=LAST_SCALAR)) => (Memory::Scalar(number), RegisterPart::Whole),
                _ => {
                    let help =
                        format!("the registers are v0 to v255 and s0 to s{LAST_SCALAR}; `v[4:5]` is a pair");
                    return Err(span.error(format!("there is no register `{name}`")).with_help(help));
                }
            },
        };
        Ok(Some(RegisterRef { part, ..RegisterRef::new(vec![cell]) }))
    }

    pub(super) fn half(&self, field: &Name) -> Compiled<RegisterRef> {
        let splits = self.part == RegisterPart::Whole
            && matches!(self.cells[..], [Memory::Vector(_) | Memory::Scalar(_)]);
        match field.text.as_str() {
            "lo" if splits => Ok(RegisterRef { part: RegisterPart::Low, ..self.clone() }),
            "hi" if splits => Ok(RegisterRef { part: RegisterPart::High, ..self.clone() }),
            _ => Err(no_field("this register", field, if splits { &["lo", "hi"] } else { &[] })),
        }
    }

    pub fn word(&self, index: usize) -> RegisterRef {
        RegisterRef { cells: vec![self.cells[index]], ..self.clone() }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.cells[0], Memory::Vector(_))
    }

    /// All of `exec` or `vcc`.
    pub fn is_mask(&self) -> bool {
        self.cell_bytes() == 8 && self.part == RegisterPart::Whole
    }

    fn cell_bytes(&self) -> u64 {
        if matches!(self.cells[0], Memory::Exec | Memory::Vcc) { 8 } else { 4 }
    }

    /// The unsigned type of its width. A mask is as wide as the wave.
    pub fn unsigned(&self, wave: u32) -> ScalarType {
        match (self.part, self.cell_bytes(), self.cells.len()) {
            (RegisterPart::Whole, 8, _) if wave == 32 => ScalarType::U32,
            (RegisterPart::Whole, 8, _) | (_, _, 2) => ScalarType::U64,
            (RegisterPart::Low | RegisterPart::High, 4, _) => ScalarType::U16,
            _ => ScalarType::U32,
        }
    }

    fn halves(&self) -> impl Iterator<Item = (Memory, RegisterPart)> {
        let halves = [RegisterPart::Low, RegisterPart::High]
            .into_iter()
            .filter(|&half| self.part == RegisterPart::Whole || self.part == half);
        halves.flat_map(|half| self.cells.iter().map(move |&cell| (cell, half)))
    }

    pub fn overlaps(&self, other: &RegisterRef) -> bool {
        self.halves().any(|own| other.halves().any(|half| half == own))
    }
}

/// The registers that have been set, and the type that each was set with.
#[derive(Clone, Debug, Default)]
pub struct RegisterTypes {
    set: HashSet<(Memory, RegisterPart)>,
    typed: Vec<(RegisterRef, ScalarType)>,
}

impl RegisterTypes {
    pub fn set(&mut self, register: &RegisterRef, ty: ScalarType) {
        self.set.extend(register.halves());
        self.typed.retain(|(own, _)| !own.overlaps(register));
        self.typed.push((register.clone(), ty));
    }

    /// A register that was set in other pieces than it is read in is unsigned.
    fn get(&self, register: &RegisterRef, wave: u32) -> Option<ScalarType> {
        let is_set = |cell: &Memory| {
            !matches!(cell, Memory::Vector(_) | Memory::Scalar(_))
                || register.halves().any(|half| half.0 == *cell && self.set.contains(&half))
        };
        let own = self.typed.iter().find(|(own, _)| own.cells == register.cells && own.part == register.part);
        register.cells.iter().all(is_set).then(|| own.map_or(register.unsigned(wave), |&(_, ty)| ty))
    }
}

impl Compiler<'_> {
    /// `v[8 + c]` and `s[4:7]`
    pub(super) fn numbered_registers(
        &mut self,
        vector: bool,
        subscript: &Subscript,
        span: &Span,
    ) -> Compiled<Value> {
        let (first, last) = match subscript {
            Subscript::At(only) => (only, only),
            Subscript::Registers(first, last) => (first, last),
            _ => return Err(span.error("a range of registers is `[first:last]`, which includes both")),
        };
        let end = if vector { u8::MAX } else { LAST_SCALAR };
        let first = self.number(first, "a register's number", 0..=end)?;
        let last = self.number(last, "the last register's number", first..=end)?;
        let cells = (first..=last).map(if vector { Memory::Vector } else { Memory::Scalar }).collect();
        Ok(Value::Register(Arc::new(RegisterRef { after: self.context.after, ..RegisterRef::new(cells) })))
    }

    /// That register in another lane, or a word of a range longer than a pair.
    pub(super) fn register_index(
        &mut self,
        register: &RegisterRef,
        index: Term,
        span: &Span,
    ) -> Compiled<Value> {
        if register.cells.len() > 2 {
            let words = (0..register.cells.len()).map(|word| Value::Register(Arc::new(register.word(word))));
            return self.index(&Value::List(words.collect()), index, span);
        }
        if register.lane.is_some() {
            return Err(span.error("this register already has its lane"));
        }
        let lanes = self.lane_axis().extent;
        let lane = self.apply(Op::Index(lanes), Ty::Int, &[index], span)?;
        Ok(Value::Register(Arc::new(RegisterRef { lane: Some(lane), ..register.clone() })))
    }

    pub(super) fn read_register(&mut self, register: &RegisterRef, span: &Span) -> Compiled<Term> {
        let Some(source) = self.registers else {
            return Err(match self.purpose {
                super::Purpose::Constant => self.not_constant(span),
                _ => span.error("registers belong to `shader rdna2`"),
            });
        };
        let (after, wave) = (register.after || self.context.after, self.scope.sizes.grid.wave);
        let ty = match source.types()?.get(register, wave) {
            _ if register.is_mask() || register.cells == [Memory::Scc] => Ty::Bool,
            _ if after => Ty::Typed(register.unsigned(wave)),
            Some(ty) => Ty::Typed(ty),
            None => {
                let help = "a name means the value before the dispatch; `after(...)` reads a result";
                return Err(span.error(format!("`{}` has not been set", span.text())).with_help(help));
            }
        };
        let lane = register.lane.unwrap_or_else(|| self.lane(span));
        let pieces = self.pieces_in_lane(register, ty, lane, span)?;
        let term = self.load_pieces(&pieces, ty, after, span)?;
        Ok(self.note_input(term, span))
    }

    /// Where a lane finds the register. Of a mask it sees its own bit.
    pub fn pieces_in_lane(
        &mut self,
        register: &RegisterRef,
        ty: Ty,
        lane: Term,
        span: &Span,
    ) -> Compiled<Vec<(Memory, Term)>> {
        if register.is_vector() {
            return self.register_pieces(register, ty, lane, span);
        }
        let (wave, position) = self.wave_of(lane, span)?;
        let mut pieces = self.register_pieces(register, ty, wave, span)?;
        if register.is_mask() {
            pieces[0].1 = self.int(Op::Add, pieces[0].1, position, span)?;
        }
        Ok(pieces)
    }

    /// Where a lane's or a wave's value of `ty` lies: each memory, low word first, and the offset in it.
    pub fn register_pieces(
        &mut self,
        register: &RegisterRef,
        ty: Ty,
        cell: Term,
        span: &Span,
    ) -> Compiled<Vec<(Memory, Term)>> {
        let size = register.cell_bytes() * if ty == Ty::Bool { 8 } else { 1 };
        let start = self.int(Op::Mul, cell, size, span)?;
        let offset =
            self.int(Op::Add, start, if register.part == RegisterPart::High { size / 2 } else { 0 }, span)?;
        Ok(register.cells.iter().map(|&memory| (memory, offset)).collect())
    }

    /// The wave of the dispatch that holds a lane, and the lane's position in it.
    pub fn wave_of(&mut self, lane: Term, span: &Span) -> Compiled<(Term, Term)> {
        let grid = self.read_sizes(SizeSet::WAVE | SizeSet::THREADS);
        let (wave, threads) = (u64::from(grid.wave), grid.lanes_per_group() as u64);
        let mut padded = lane;
        if !threads.is_multiple_of(wave) {
            let group = self.int(Op::Div, lane, threads, span)?;
            let unlaunched = self.int(Op::Mul, group, wave - threads % wave, span)?;
            padded = self.int(Op::Add, lane, unlaunched, span)?;
        }
        Ok((self.int(Op::Div, padded, wave, span)?, self.int(Op::Rem, padded, wave, span)?))
    }

    pub(super) fn mode_field(&mut self, field: &Name) -> Compiled<Value> {
        let mode = self.scope.mode;
        self.reads.mode = true;
        Ok(Value::Term(match field.text.as_str() {
            "ieee" => Term::bool(mode.ieee),
            "dx10_clamp" => Term::bool(mode.dx10_clamp),
            "unaligned" => Term::bool(mode.unaligned),
            "denorm32" => Term::bool(mode.denorm32 != 0),
            "denorm64" => Term::bool(mode.denorm64 != 0),
            "round32" => Term::int(mode.round32 as u32),
            "round64" => Term::int(mode.round64 as u32),
            _ => {
                return Err(no_field("`mode`", field, MODE_FIELDS));
            }
        }))
    }
}
