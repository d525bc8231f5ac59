//! The statements that set something up for the next dispatch.

use std::sync::Arc;

use super::build::Builder;
use super::place::{self, Formula, Place};
use super::{Step, Store, store};
use crate::amd::launch::Rounding;
use crate::base::diag::{Span, suggest};
use crate::base::memory::POISON;
use crate::formula::compile::{Compiled, Compiler, Purpose, Value, View};
use crate::formula::{Memory, Op, Term, Ty, Type, mix};
use crate::num::ScalarType;
use crate::syntax::ast::{Assignment, Buffer, Expr, ExprKind, Setting, Statement, StatementKind};

const MAX_LDS: u32 = 65536;

const ROUNDINGS: [(&str, Rounding); 4] = [
    ("nearest_even", Rounding::NearestEven),
    ("up", Rounding::Up),
    ("down", Rounding::Down),
    ("toward_zero", Rounding::TowardZero),
];

impl Builder<'_> {
    pub(super) fn set_up(&mut self, statement: &Statement) -> Compiled<()> {
        let span = &statement.span;
        match &statement.kind {
            StatementKind::Setting(setting, values) => self.setting(*setting, values, span),
            StatementKind::Buffer(buffer) => self.buffer(buffer, span),
            StatementKind::Bind { buffer, slot } => self.bind(buffer, slot, span),
            StatementKind::Sampler { settings, slot } => self.sampler(settings.as_ref(), slot, span),
            StatementKind::Subgroups(wishes) => self.subgroups(wishes, span),
            StatementKind::Assign(assignment) => self.assign(assignment, span),
            StatementKind::Push(values) => self.push(values, span),
            StatementKind::Spec { id, value } => self.declarations.set_spec(id, value),
            StatementKind::Shader(shader) => self.shader(shader),
            other => unreachable!("{other:?} sets nothing up"),
        }
    }

    fn setting(&mut self, setting: Setting, values: &[Expr], span: &Span) -> Compiled<()> {
        let (what, most) = match setting {
            Setting::Wave | Setting::Threads | Setting::Groups => {
                return self.declarations.set_size(setting, values, span);
            }
            Setting::Seed => ("`seed`", u64::MAX),
            Setting::Lds => ("`lds`", MAX_LDS.into()),
            Setting::Scratch => ("`scratch`", u32::MAX.into()),
        };
        let [value] = values else { return Err(span.error(format!("{what} takes one number"))) };
        let (value, from_device) =
            self.declarations.constants(span, |compiler| compiler.number(value, what, 0..=most))?;
        match setting {
            Setting::Seed => (self.seed, self.declarations.scope.seed_from_device) = (value, from_device),
            Setting::Lds => self.running.lds = Some(value as u32),
            _ => self.running.scratch = Some(value as u32),
        }
        if setting != Setting::Seed {
            self.running.note_rdna2_only(span);
        }
        Ok(())
    }

    fn buffer(&mut self, buffer: &Buffer, span: &Span) -> Compiled<()> {
        let index = self.declarations.declare_buffer(buffer)?;
        self.bind_declared(index, buffer, span)?;
        let (memory, ty) = (Memory::Buffer(index), self.declarations.scope.buffers[index].ty.clone());
        // Zeroed pages cost nothing until they are written.
        let is_all_set = buffer.initial.is_some() && matches!(ty.innermost(), Type::Scalar(_));
        self.case.steps.push(Step::Allocate {
            memory,
            bytes: ty.bytes(),
            fill: if is_all_set { 0 } else { POISON },
        });
        let Some(initial) = &buffer.initial else { return Ok(()) };
        let store = self.compile_store(memory, span, |compiler| {
            let place = Place::of_view(View::whole(memory, ty.clone()), &buffer.name.span);
            let (writes, _) = store::writes(compiler, &place, &Formula::written(initial))?;
            let values: Vec<Term> = writes.iter().map(|write| write.value).collect();
            if compiler.graph.loads(&values).any(|(read, _)| read == memory) {
                return Err(initial.span.error(format!("`{}` has no value yet", buffer.name.text)));
            }
            Store::new(compiler, writes, span, None, true)
        })?;
        self.case.steps.push(Step::Store(store));
        Ok(())
    }

    fn assign(&mut self, assignment: &Arc<Assignment>, span: &Span) -> Compiled<()> {
        let (root, _) = place::root(&assignment.place);
        if root.as_name() == Some("mode") && !self.declarations.scope.names.contains_key("mode") {
            return self.set_mode(assignment, span);
        }
        let memory = match self.declarations.compiler(Purpose::Setup(0)).reference(root) {
            Ok(Value::View(view)) => view.memory,
            Ok(Value::Register(register)) => return self.defer_register(assignment, register.cells[0], span),
            Ok(_) => return Err(place::not_a_place(root)),
            Err(error) if error.help.is_some() || root.as_name().is_none() => return Err(error),
            Err(error) => return Err(error.with_help("`buffer` declares memory, and `let` names a formula")),
        };
        let selection = assignment.selection.as_ref();
        let store = self.compile_store(memory, span, |compiler| {
            let place = Place::resolve(compiler, &assignment.place, selection)?;
            let (writes, _) = store::writes(compiler, &place, &Formula::written(&assignment.formula))?;
            let is_whole = place.is_whole(compiler);
            Store::new(compiler, writes, span, selection.map(|condition| &condition.span), is_whole)
        })?;
        self.case.steps.push(Step::Store(store));
        Ok(())
    }

    fn push(&mut self, formulas: &[Expr], span: &Span) -> Compiled<()> {
        let mut ty = Type::record(Vec::new());
        let store = self.compile_store(Memory::Push, span, |compiler| {
            let mut members = Vec::new();
            for (position, formula) in formulas.iter().enumerate() {
                let value = compiler.reference(formula)?;
                members.push(((position + 1).to_string(), pushed(compiler, value, &formula.span)?));
            }
            let value;
            (ty, value) = pushed_record(members);
            let place = Place::of_view(View::whole(Memory::Push, ty.clone()), span);
            let (writes, _) = store::writes(compiler, &place, &Formula::given(value, span))?;
            if writes.iter().any(|write| compiler.graph.depends_on_lane(write.value)) {
                return Err(
                    span.error("a push constant is the same for every lane, so it cannot depend on one")
                );
            }
            Store::new(compiler, writes, span, None, true)
        })?;
        self.case.steps.push(Step::Allocate {
            memory: Memory::Push,
            bytes: ty.bytes().next_multiple_of(4),
            fill: POISON,
        });
        self.case.steps.push(Step::Store(store));
        self.running.push = Some((ty, span.clone()));
        Ok(())
    }

    /// Compiles a statement that sets `memory`. If it reads registers, they are evaluated before it.
    fn compile_store(
        &mut self,
        memory: Memory,
        span: &Span,
        mut compile: impl FnMut(&mut Compiler) -> Compiled<Store>,
    ) -> Compiled<Store> {
        let ordinal = self.next_ordinal(memory);
        let key = self.draw_key(memory, ordinal);
        let mut registers = None;
        loop {
            let mut compiler = self.declarations.compiler(Purpose::Setup(key));
            compiler.registers = registers.as_ref();
            let store = compile(&mut compiler);
            let reads = compiler.reads;
            if store.is_ok() || !reads.missed_registers {
                self.declarations.note_sizes(reads.sizes, span);
                return store;
            }
            registers = Some(self.evaluate_registers(span)?);
        }
    }

    pub(super) fn next_ordinal(&mut self, memory: Memory) -> u64 {
        *self.times_set.entry(memory).and_modify(|times| *times += 1).or_insert(0)
    }

    /// What a statement's draws follow from: the seed, what it sets, and how often that was set before.
    pub(super) fn draw_key(&self, memory: Memory, ordinal: u64) -> u64 {
        let name = memory.name(&self.declarations.scope.buffers);
        let seed = self.declarations.environment.seed.unwrap_or(self.seed);
        mix(name.bytes().fold(mix(seed, 0), |state, byte| mix(state, byte.into())), ordinal)
    }

    fn set_mode(&mut self, assignment: &Assignment, span: &Span) -> Compiled<()> {
        let field = match (&assignment.place.kind, &assignment.selection) {
            (ExprKind::Field(base, field), None) if base.as_name().is_some() => field,
            _ => return Err(span.error("a mode is set for the whole dispatch, as in `mode.ieee = false`")),
        };
        let mut mode = self.declarations.scope.mode;
        self.declarations.constants(span, |compiler| {
            compiler.reference(&assignment.place)?;
            let formula = &assignment.formula;
            match field.text.as_str() {
                "round32" => mode.round32 = rounding(compiler, formula)?,
                "round64" => mode.round64 = rounding(compiler, formula)?,
                "ieee" => mode.ieee = compiler.flag(formula)?,
                "dx10_clamp" => mode.dx10_clamp = compiler.flag(formula)?,
                "denorm32" => mode.denorm32 = 3 * u8::from(compiler.flag(formula)?),
                _ => mode.denorm64 = 3 * u8::from(compiler.flag(formula)?),
            }
            Ok(())
        })?;
        self.declarations.scope.mode = mode;
        self.declarations.stated_modes.insert(field.text.clone());
        self.running.note_rdna2_only(span);
        Ok(())
    }
}

fn rounding(compiler: &mut Compiler, formula: &Expr) -> Compiled<Rounding> {
    let Value::Text(name) = compiler.reference(formula)? else {
        return Ok(ROUNDINGS[usize::from(compiler.number(formula, "a rounding mode's number", 0..=3u8)?)].1);
    };
    let names = ROUNDINGS.map(|(name, _)| name);
    ROUNDINGS.iter().find(|(own, _)| *own == &*name).map(|&(_, rounding)| rounding).ok_or_else(|| {
        let help = suggest(&name, names).unwrap_or_else(|| format!("the modes are {}", names.join(", ")));
        formula.span.error(format!("there is no rounding mode \"{name}\"")).with_help(help)
    })
}

/// The layout of a push constant, and its value with each `bool` as a number.
fn pushed(compiler: &mut Compiler, value: Value, span: &Span) -> Compiled<(Type, Value)> {
    let mut all = |items: Vec<&Value>| {
        items.into_iter().map(|item| pushed(compiler, item.clone(), span)).collect::<Compiled<Vec<_>>>()
    };
    match &value {
        Value::View(view) if view.length.is_none() && view.ty.bytes() > 0 => Ok((view.ty.clone(), value)),
        Value::Record(fields) => {
            let members = all(fields.iter().map(|(_, value)| value).collect())?;
            Ok(pushed_record(fields.iter().map(|(name, _)| name.clone()).zip(members).collect()))
        }
        Value::List(items) if !items.is_empty() => {
            let (types, items): (Vec<_>, Vec<_>) = all(items.iter().collect())?.into_iter().unzip();
            Ok((Type::array(types[0].clone(), items.len() as u64), Value::List(items.into())))
        }
        Value::Poison => Ok((Type::Scalar(ScalarType::U32), value)),
        _ => {
            let term = compiler.term(value, span)?;
            Ok(match term.ty {
                Ty::Typed(ty) => (Type::Scalar(ty), term.into()),
                Ty::Real => (Type::Scalar(ScalarType::F32), term.into()),
                Ty::Int => (Type::Scalar(ScalarType::U32), term.into()),
                Ty::Bool => (
                    Type::Scalar(ScalarType::U32),
                    compiler.apply(Op::Convert, Ty::U32, &[term], span)?.into(),
                ),
            })
        }
    }
}

fn pushed_record(members: Vec<(String, (Type, Value))>) -> (Type, Value) {
    let ty = Type::record(members.iter().map(|(name, (ty, _))| (name.clone(), ty.clone())).collect());
    (
        ty,
        Value::Record(
            members
                .into_iter()
                .filter(|(name, _)| name != "_")
                .map(|(name, (_, value))| (name, value))
                .collect(),
        ),
    )
}
