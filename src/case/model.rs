//! A built case: steps in which every name, type and size has been resolved.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::audit_mode::AuditMode;
use super::shader_text::ShaderText;
use crate::amd::Program;
use crate::audit::HazardKinds;
use crate::base::diag::{Diagnostic, Span, TextError};
use crate::exec::Grid;
use crate::formula::compile::BufferDeclaration;
use crate::formula::{Domain, Graph, Memory, Term};
use crate::num::Float;
use crate::shader;
use crate::spirv::Module;
use crate::work::{AmdRun, ModuleRun, Work};

pub struct Case {
    pub span: Span,
    /// A skipped case has no steps.
    pub skip: Option<String>,
    pub xfail: Option<String>,
    /// How many checks it runs depends on the device.
    pub rounds_from_device: bool,
    /// A size, a condition or another constant follows from `driver` or from the device's subgroup size.
    pub depends_on_device: bool,
    /// Features and extensions.
    pub requirements: Vec<String>,
    /// It says `finish`, so it needs to compare nothing.
    pub checks_finish: bool,
    pub audit: AuditMode,
    /// What its shaders were compiled with.
    pub(super) compilers: shader::Settings,
    pub buffers: Vec<BufferDeclaration>,
    /// The buffers that lie over a variable, each with a program of the file that has it.
    pub symbols: BTreeMap<usize, Arc<Program>>,
    pub steps: Vec<Step>,
}

pub enum Step {
    /// Makes a buffer or the push constants, full of one byte.
    Allocate {
        memory: Memory,
        bytes: u64,
        fill: u8,
    },
    /// Gives every register its value at launch. `dimensions` of `tid` go to `v0` and up.
    ResetRegisters {
        grid: Grid,
        dimensions: usize,
    },
    Store(Store),
    Dispatch(Dispatch),
}

/// The compiled formulas of one statement.
pub struct Formulas {
    pub graph: Graph,
    pub span: Span,
    /// The `where` condition.
    pub selection: Option<Span>,
    /// They depend on `driver` or on a subgroup size that the case does not state.
    pub from_device: bool,
}

pub struct Store {
    pub formulas: Formulas,
    pub writes: Vec<Write>,
    /// It sets every scalar of its buffer.
    pub is_whole: bool,
}

/// At each selected position of the domain, a value for an offset.
pub struct Write {
    pub domain: Domain,
    pub selected: Term,
    pub memory: Memory,
    pub offset: Term,
    pub value: Term,
}

pub struct Dispatch {
    pub grid: Grid,
    pub shader: Arc<ShaderText>,
    pub work: Work,
    /// The latest `push` statement.
    pub push: Option<Span>,
    /// It is submitted with the next dispatch, and has no checks.
    pub is_queued: bool,
    /// The hazards that no `allow` has excused.
    pub sought: HazardKinds,
    pub checks: Vec<Check>,
}

pub struct Check {
    pub formulas: Formulas,
    pub kind: CheckKind,
    /// One for each field of a record, and each word of a range of registers.
    pub comparisons: Vec<Comparison>,
    /// The text and value of what the formulas read.
    pub inputs: Vec<(String, Term)>,
    /// It covers every scalar of its buffer.
    pub is_whole: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    Expect,
    /// An `expect` whose elements are the steps of the domains' axis with this id.
    Unordered {
        axis: usize,
    },
    Assert,
    Snapshot,
}

/// At each selected position of the domain, a result and whether it is right.
pub struct Comparison {
    /// The place as the case writes it, and the field.
    pub label: String,
    pub domain: Domain,
    pub selected: Term,
    /// Selected, and not left to `any` or a zero mask.
    pub compared: Term,
    /// Compared, and with something other than `poison`.
    pub needs_value: Term,
    /// True where it is not selected.
    pub holds: Term,
    /// If it has a tolerance: whether it would hold without.
    pub holds_exactly: Option<Term>,
    /// Where the result lies; an `assert` has no one place.
    pub location: Option<(Memory, Term)>,
    /// Evaluating these marks what the check covers.
    pub covers: Vec<Term>,
    pub actual: Term,
    /// One value, or those of a `oneof`.
    pub expected: Vec<Term>,
    /// The result within its mask.
    pub recorded: Term,
    /// More than one result would hold.
    pub open: Term,
    /// An expected NaN stands for any NaN.
    pub any_nan: bool,
    pub masked: bool,
}

impl Comparison {
    /// The results' format, if a NaN's payload is left open.
    pub fn open_nan(&self) -> Option<Float> {
        self.recorded.ty.float().filter(|_| self.any_nan)
    }
}

impl Case {
    pub(super) fn new(span: Span, audit: AuditMode, compilers: shader::Settings) -> Case {
        Case {
            span,
            skip: None,
            xfail: None,
            rounds_from_device: false,
            depends_on_device: false,
            requirements: Vec::new(),
            checks_finish: false,
            audit,
            compilers,
            buffers: Vec::new(),
            symbols: BTreeMap::new(),
            steps: Vec::new(),
        }
    }

    pub fn dispatches(&self) -> impl DoubleEndedIterator<Item = &Dispatch> {
        self.steps.iter().filter_map(|step| match step {
            Step::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        })
    }

    /// The index of the buffer whose own region starts at this address.
    pub fn buffer_at(&self, address: u64) -> Option<usize> {
        let index = self.buffers.iter().position(|buffer| buffer.address == address);
        index.filter(|index| !self.symbols.contains_key(index))
    }

    /// The buffers that lie over variables of the dispatch's file.
    pub fn symbols_of(&self, dispatch: &Dispatch) -> impl Iterator<Item = usize> {
        let file = dispatch.work.amd().map(|run| run.program.data.id);
        self.symbols.iter().filter(move |(_, program)| Some(program.data.id) == file).map(|(&index, _)| index)
    }

    pub fn works(&self) -> impl DoubleEndedIterator<Item = &Work> {
        self.dispatches().map(|dispatch| &dispatch.work)
    }

    pub fn amd_runs(&self) -> impl Iterator<Item = &AmdRun> {
        self.works().filter_map(Work::amd)
    }

    pub fn module_runs(&self) -> impl DoubleEndedIterator<Item = &ModuleRun> {
        self.works().flat_map(Work::module_runs)
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.module_runs().map(|run| &*run.module)
    }

    /// The checks that may compare something.
    pub(super) fn comparing_checks(&self) -> impl Iterator<Item = &Check> {
        let checks = self.dispatches().flat_map(|dispatch| &dispatch.checks);
        checks.filter(|check| check.comparisons.iter().any(|comparison| comparison.compared != Term::FALSE))
    }

    pub fn has_snapshot_check(&self) -> bool {
        self.comparing_checks().any(|check| check.kind == CheckKind::Snapshot)
    }

    pub fn only_snapshot_checks(&self) -> bool {
        self.skip.is_none()
            && !self.checks_finish
            && self.comparing_checks().all(|check| check.kind == CheckKind::Snapshot)
    }

    /// Places a message at an instruction of a dispatch: an AMD program's by its offset in bytes, and a
    /// module's by its offset in words.
    pub fn at_instruction(
        &self,
        dispatch: &Dispatch,
        offset: u32,
        message: &str,
        deadline: Instant,
    ) -> Diagnostic {
        let text = &dispatch.shader;
        text.locate(match &dispatch.work {
            Work::Amd(run) => match run.program.index_at(offset) {
                Some(index) => run.program.instructions[index].error(message),
                None => TextError::new(message, None),
            },
            Work::Draw(_) | Work::OpenclC(_) => TextError::new(message, None),
            Work::Module(ModuleRun { module, .. }) => {
                let request = text.request(&module.specialization, &self.compilers, deadline);
                shader::at_instruction(module, offset, message, &request)
            }
        })
    }

    pub fn compares_nothing(&self) -> Diagnostic {
        let last_check = self.dispatches().flat_map(|dispatch| &dispatch.checks).last();
        last_check.map_or(&self.span, |check| &check.formulas.span).error("this case compares nothing").with_help(
            "it needs an `expect`, `assert` or `snapshot` that can fail; `any`, a zero mask and an empty range compare nothing. If it only has to run, say `finish`",
        )
    }
}

impl Dispatch {
    /// Whether an `expect` compares the whole of each place that a `snapshot` has.
    pub fn snapshots_have_formulas(&self) -> bool {
        let of_kind = |kind| {
            self.checks.iter().filter(move |check| check.kind == kind).flat_map(|check| &check.comparisons)
        };
        of_kind(CheckKind::Snapshot).all(|stored| {
            of_kind(CheckKind::Expect)
                .any(|own| own.label == stored.label && own.compared == Term::TRUE && !own.masked)
        })
    }
}

impl Formulas {
    pub fn selects_nothing(&self) -> Option<Diagnostic> {
        self.selection.as_ref().map(|condition| condition.error("this `where` selects nothing"))
    }
}
