//! The AMD setup: registers, modes, `lds` and `scratch`, and the work that they make with a program.

mod kernel;
mod mode;
mod registers;

use std::sync::Arc;

pub use registers::RegisterSetup;
use registers::RegisterStatements;

use super::ShaderText;
use super::declarations::Declarations;
use super::draft::Draft;
use crate::amd::launch::Mode;
use crate::amd::{self, Program, Target, lower};
use crate::base::diag::Span;
use crate::exec::MAX_AMD_THREADS;
use crate::formula::Memory;
use crate::formula::compile::Compiled;
use crate::syntax::ast::{Assignment, Expr};
use crate::work::AmdRun;

const MAX_LDS: u64 = 65536;

#[derive(Default)]
pub struct AmdSetup {
    lds: Option<u32>,
    scratch: Option<u32>,
    registers: RegisterStatements,
    /// The shader that ran last. It is assembled again only for another wave size.
    assembled: Option<Assembled>,
    /// The first statement that only an AMD shader can use.
    pub first_statement: Option<Span>,
}

struct Assembled {
    text: Arc<ShaderText>,
    program: Arc<Program>,
    /// The first instruction that needs each.
    lds: Option<Span>,
    scratch: Option<Span>,
}

impl AmdSetup {
    pub fn set_lds(&mut self, draft: &mut Draft, values: &[Expr], span: &Span) -> Compiled<()> {
        self.note(span);
        self.lds = Some(draft.declarations.one_number("`lds`", MAX_LDS, values, span)?.0 as u32);
        Ok(())
    }

    pub fn set_scratch(&mut self, draft: &mut Draft, values: &[Expr], span: &Span) -> Compiled<()> {
        self.note(span);
        self.scratch =
            Some(draft.declarations.one_number("`scratch`", u32::MAX.into(), values, span)?.0 as u32);
        Ok(())
    }

    pub fn set_mode(&mut self, draft: &mut Draft, assignment: &Assignment, span: &Span) -> Compiled<()> {
        self.note(span);
        mode::set(&mut draft.declarations, assignment, span)
    }

    pub fn set_register(
        &mut self,
        draft: &mut Draft,
        assignment: &Arc<Assignment>,
        first: Memory,
        span: &Span,
    ) {
        self.note(span);
        self.registers.defer(draft, assignment, first, span);
    }

    fn note(&mut self, statement: &Span) {
        self.first_statement.get_or_insert_with(|| statement.clone());
    }

    /// What gives the registers their values, for the statement at `span`.
    pub fn compile_registers(&mut self, draft: &Draft, span: &Span) -> Compiled<RegisterSetup> {
        let target = self.assembled.as_ref().map(|own| own.program.target).unwrap_or_default();
        self.registers.compile_all(draft, target.generation(), span)
    }

    /// The work of a dispatch of this shader, once it is seen to fit the settings.
    pub fn work(
        &mut self,
        draft: &Draft,
        text: &Arc<ShaderText>,
        target: Target,
        compiled_kernel: Option<&Arc<Program>>,
    ) -> Compiled<AmdRun> {
        check_sizes(&draft.declarations, target)?;
        let wave = draft.declarations.scope.sizes.grid.wave;
        let is_current = |own: &Assembled| Arc::ptr_eq(&own.text, text) && own.program.wave == wave;
        let assembled = match self.assembled.take().filter(is_current) {
            Some(assembled) => assembled,
            None => assemble(text, target, compiled_kernel, wave, draft.declarations.scope.mode)?,
        };
        let stated = [self.lds, self.scratch];
        let ([lds, scratch], arguments) = match &assembled.program.kernel {
            Some(own) => (kernel::memory(own, stated, text)?, kernel::arguments(own, draft, text)?),
            None => (stated, Vec::new()),
        };
        for (first_use, bytes, name) in
            [(&assembled.lds, lds, "lds"), (&assembled.scratch, scratch, "scratch")]
        {
            if let (Some(first_use), None) = (first_use, bytes) {
                let message = format!("this instruction uses {name} memory, and the case states none");
                return Err(first_use.error(message).with_help(format!("add `{name} BYTES`")));
            }
        }
        let program = Arc::clone(&self.assembled.insert(assembled).program);
        let (lds, scratch) = (lds.unwrap_or(0), scratch.unwrap_or(0));
        Ok(AmdRun { program, mode: draft.declarations.scope.mode, lds, scratch, arguments })
    }
}

fn check_sizes(declarations: &Declarations, target: Target) -> Compiled<()> {
    let (grid, language) = (declarations.scope.sizes.grid, target.name());
    if let Some(wave) = declarations.wave.as_ref().filter(|_| !matches!(grid.wave, 32 | 64)) {
        return Err(wave.span.error(format!("an `{language}` wave has 32 or 64 lanes, not {}", grid.wave)));
    }
    match declarations.threads.as_ref().filter(|_| grid.lanes_per_group() > MAX_AMD_THREADS) {
        Some(threads) => {
            Err(threads.span.error(format!("an `{language}` group has at most {MAX_AMD_THREADS} lanes")))
        }
        None => Ok(()),
    }
}

fn assemble(
    text: &Arc<ShaderText>,
    target: Target,
    compiled_kernel: Option<&Arc<Program>>,
    wave: u32,
    mode: Mode,
) -> Compiled<Assembled> {
    let request = amd::ProgramRequest { target, wave: Some(wave), entry: text.entry.as_deref() };
    let program = match compiled_kernel.filter(|program| program.wave == wave) {
        Some(program) => Arc::clone(program),
        None => Arc::new(amd::load(text.artefact(), request).map_err(|error| text.locate(error))?),
    };
    let needs = lower::check(&program, mode).map_err(|error| text.locate(error))?;
    let [lds, scratch] =
        [needs.lds, needs.scratch].map(|first| first.map(|located| text.span_of(located.range.clone())));
    Ok(Assembled { text: Arc::clone(text), program, lds, scratch })
}
