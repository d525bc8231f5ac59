//! Register statements. They wait for the dispatch, and are compiled afresh, in order, at each.

use std::rc::Rc;
use std::sync::Arc;

use crate::amd::isa::Generation;
use crate::amd::launch::Mode;
use crate::base::diag::{Source, Span};
use crate::case::draft::Draft;
use crate::case::place::{Formula, Place, PlaceRoot};
use crate::case::{Step, Store, store};
use crate::exec::Grid;
use crate::formula::compile::{Binding, Compiled, Purpose, RegisterRef, RegisterTypes, SizeSet};
use crate::formula::{Memory, Term, Ty};
use crate::num::ScalarType;
use crate::syntax;
use crate::syntax::ast::{Assignment, StatementKind};

#[derive(Default)]
pub struct RegisterStatements {
    all: Vec<Rc<RegisterStatement>>,
    /// Those that still matter, as long as formulas see the same sizes and modes.
    needed: Vec<Rc<RegisterStatement>>,
    needed_under: Option<(Grid, Mode)>,
    reads_sizes_or_modes: bool,
}

struct RegisterStatement {
    assignment: Arc<Assignment>,
    span: Span,
    /// The names of the `repeat` rounds around it, which may have ended by the dispatch.
    round: Vec<(String, Binding)>,
    memory: Memory,
    ordinal: u64,
}

impl RegisterStatement {
    /// What the hardware does from RDNA3 on, in place of a register for each axis.
    fn packed_ids(span: &Span) -> Compiled<RegisterStatement> {
        let parsed = syntax::parse(&Source::new("", "v0 = u32(tid.x + (tid.y << 10) + (tid.z << 20))\n"))?;
        let StatementKind::Assign(assignment) = &parsed[0].kind else { unreachable!("it is an assignment") };
        let (assignment, memory) = (Arc::clone(assignment), Memory::Vector(0));
        Ok(RegisterStatement { assignment, span: span.clone(), round: Vec::new(), memory, ordinal: 0 })
    }
}

/// The steps that give the registers their values, and the types that they then have.
pub struct RegisterSetup {
    pub types: RegisterTypes,
    steps: Vec<Step>,
}

impl RegisterSetup {
    /// The registers' values follow from the sizes, which the statement at `span` thereby reads.
    pub fn add_to(self, draft: &mut Draft, span: &Span) -> RegisterTypes {
        let sizes = SizeSet::WAVE | SizeSet::THREADS | SizeSet::GROUPS;
        draft.declarations.note_sizes(sizes, span);
        draft.declarations.read_device |= draft.declarations.scope.sizes.from_device.overlaps(sizes);
        draft.steps.extend(self.steps);
        self.types
    }
}

/// What a statement does to the registers.
struct Effect {
    /// The register, and whether it is set lane by lane as a mask.
    sets: (Arc<RegisterRef>, bool),
    is_partial: bool,
    reads: Vec<Memory>,
}

impl RegisterStatements {
    pub fn defer(&mut self, draft: &mut Draft, assignment: &Arc<Assignment>, memory: Memory, span: &Span) {
        let (assignment, ordinal) = (Arc::clone(assignment), draft.next_ordinal(memory));
        let statement = Rc::new(RegisterStatement {
            assignment,
            span: span.clone(),
            round: draft.round.clone(),
            memory,
            ordinal,
        });
        self.all.push(Rc::clone(&statement));
        self.needed.push(statement);
    }

    pub fn compile_all(
        &mut self,
        draft: &Draft,
        generation: Generation,
        span: &Span,
    ) -> Compiled<RegisterSetup> {
        let dimensions = draft.declarations.threads.as_ref().map_or(1, |threads| threads.dimensions);
        let is_packed = dimensions > 1 && generation != Generation::Rdna2;
        let dimensions = if is_packed { 1 } else { dimensions };
        let grid = draft.declarations.scope.sizes.grid;
        let steps = vec![Step::ResetRegisters { grid, dimensions }];
        let mut setup = RegisterSetup { types: RegisterTypes::default(), steps };
        for number in 0..dimensions as u8 {
            setup.types.set(&RegisterRef::new(vec![Memory::Vector(number)]), ScalarType::U32);
        }
        if is_packed {
            self.compile(draft, &RegisterStatement::packed_ids(span)?, &mut setup)?;
        }
        let now = (grid, draft.declarations.scope.mode);
        if self.needed_under.replace(now) != Some(now) && self.reads_sizes_or_modes {
            self.needed.clone_from(&self.all);
        }
        let statements = std::mem::take(&mut self.needed);
        let effects = statements
            .iter()
            .map(|statement| self.compile(draft, statement, &mut setup))
            .collect::<Compiled<Vec<_>>>()?;
        self.needed = still_needed(statements, effects);
        Ok(setup)
    }

    fn compile(
        &mut self,
        draft: &Draft,
        statement: &RegisterStatement,
        RegisterSetup { types, steps }: &mut RegisterSetup,
    ) -> Compiled<Effect> {
        let Assignment { place, formula, selection } = &*statement.assignment;
        let mut compiler = draft
            .declarations
            .compiler(Purpose::Setup(draft.random_key(statement.memory, statement.ordinal)));
        (compiler.registers, compiler.round) = (Some(&*types as _), &statement.round);
        let place = Place::resolve(&mut compiler, place, selection.as_ref())?;
        let PlaceRoot::Register(register) = &place.target else {
            return Err(place.span.error("this is no longer a register at the dispatch"));
        };
        let (writes, part_types) = store::writes(&mut compiler, &place, &Formula::written(formula))?;
        let terms: Vec<Term> = writes.iter().flat_map(|write| [write.selected, write.value]).collect();
        let reads = compiler.graph.loads(&terms).map(|(memory, _)| memory).collect();
        let selection = selection.as_ref().map(|condition| &condition.span);
        let store = Store::new(&mut compiler, writes, &statement.span, selection, false)?;
        self.reads_sizes_or_modes |= compiler.reads.named_size || compiler.reads.mode;
        steps.push(Step::Store(store));

        for (word, ty) in part_types.iter().enumerate() {
            let part = if part_types.len() == 1 { (**register).clone() } else { register.word(word) };
            if let Some(ty) = ty.typed().filter(|_| !register.is_mask()) {
                types.set(&part, ty);
            }
        }
        Ok(Effect {
            sets: (Arc::clone(register), part_types[0] == Ty::Bool),
            is_partial: selection.is_some(),
            reads,
        })
    }
}

/// Drops the statements whose value is replaced before anything reads it. Otherwise a `repeat` that
/// sets a register would evaluate all earlier rounds in each.
fn still_needed(statements: Vec<Rc<RegisterStatement>>, effects: Vec<Effect>) -> Vec<Rc<RegisterStatement>> {
    let mut replaced: Vec<(Arc<RegisterRef>, bool)> = Vec::new();
    let mut needed = Vec::new();
    for (statement, effect) in statements.into_iter().zip(effects).rev() {
        if replaced.contains(&effect.sets) {
            continue;
        }
        if !effect.is_partial {
            replaced.push(effect.sets);
        }
        replaced.retain(|(register, _)| register.cells.iter().all(|cell| !effect.reads.contains(cell)));
        needed.push(statement);
    }
    needed.reverse();
    needed
}
