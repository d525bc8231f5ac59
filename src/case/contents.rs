//! The statements that fill memory: a buffer's initial value, assignments and `push`.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use super::amd::{AmdSetup, RegisterSetup};
use super::draft::Draft;
use super::place::{self, Formula, Place};
use super::{Step, Store, store};
use crate::base::diag::Span;
use crate::base::memory::POISON;
use crate::formula::compile::{Compiled, Compiler, Purpose, RegisterSource, RegisterTypes, Value, View};
use crate::formula::{Memory, Op, Term, Ty, Type};
use crate::num::ScalarType;
use crate::syntax::ast::{Assignment, Buffer, Expr};

/// Compiles them. It needs the AMD setup, since their formulas may read registers.
pub struct Filler<'s, 'a> {
    pub draft: &'s mut Draft<'a>,
    pub amd: &'s mut AmdSetup,
}

impl Filler<'_, '_> {
    /// Allocates the buffer that was just declared, and gives it its initial value.
    pub fn buffer(&mut self, index: usize, buffer: &Buffer, span: &Span) -> Compiled<()> {
        let (memory, ty) = (Memory::Buffer(index), self.draft.declarations.scope.buffers[index].ty.clone());
        // Zeroed pages cost nothing until they are written.
        let is_all_set = buffer.initial.is_some() && matches!(ty.innermost(), Type::Scalar(_));
        self.draft.steps.push(Step::Allocate {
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
        self.draft.steps.push(Step::Store(store));
        Ok(())
    }

    pub fn assign(&mut self, assignment: &Arc<Assignment>, span: &Span) -> Compiled<()> {
        let (root, _) = place::root(&assignment.place);
        if root.as_name() == Some("mode") && !self.draft.declarations.scope.names.contains_key("mode") {
            return self.amd.set_mode(self.draft, assignment, span);
        }
        let memory = match self.draft.declarations.compiler(Purpose::Setup(0)).reference(root) {
            Ok(Value::View(view)) => view.memory,
            Ok(Value::Register(register)) => {
                self.amd.set_register(self.draft, assignment, register.cells[0], span);
                return Ok(());
            }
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
        self.draft.steps.push(Step::Store(store));
        Ok(())
    }

    pub fn push(&mut self, formulas: &[Expr], span: &Span) -> Compiled<()> {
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
        self.draft.steps.push(Step::Allocate {
            memory: Memory::Push,
            bytes: ty.bytes().next_multiple_of(4),
            fill: POISON,
        });
        self.draft.steps.push(Step::Store(store));
        self.draft.push = Some((ty, span.clone()));
        Ok(())
    }

    /// Compiles a statement that sets `memory`. If it reads registers, they are evaluated before it.
    fn compile_store(
        &mut self,
        memory: Memory,
        span: &Span,
        compile: impl FnOnce(&mut Compiler) -> Compiled<Store>,
    ) -> Compiled<Store> {
        let ordinal = self.draft.next_ordinal(memory);
        let key = self.draft.random_key(memory, ordinal);
        let (draft, amd) = (&*self.draft, RefCell::new(&mut *self.amd));
        let registers =
            OnDemand { setup: OnceCell::new(), compile: || amd.borrow_mut().compile_registers(draft, span) };
        let mut compiler = draft.declarations.compiler(Purpose::Setup(key));
        compiler.registers = Some(&registers);
        let store = compile(&mut compiler);
        let reads = compiler.reads;
        if let Some(setup) = registers.setup.into_inner() {
            setup?.add_to(self.draft, span);
        }
        self.draft.declarations.note_sizes(reads.sizes, span);
        store
    }
}

/// Register statements wait for the dispatch, unless a formula reads a register before it.
struct OnDemand<F> {
    setup: OnceCell<Compiled<RegisterSetup>>,
    compile: F,
}

impl<F: Fn() -> Compiled<RegisterSetup>> RegisterSource for OnDemand<F> {
    fn types(&self) -> Compiled<&RegisterTypes> {
        self.setup.get_or_init(&self.compile).as_ref().map(|setup| &setup.types).map_err(Clone::clone)
    }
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
