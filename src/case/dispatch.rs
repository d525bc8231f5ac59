//! A dispatch: the current shader with the current settings, checked against each other.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::build::Builder;
use super::declarations::check_lanes;
use super::shader_text::{Shader, ShaderKind};
use super::{Dispatch, Step};
use crate::amd::{self, Program, Target, lower};
use crate::base::diag::Span;
use crate::exec::Subgroup;
use crate::formula::Type;
use crate::formula::compile::{Compiled, RegisterTypes};
use crate::spirv::Module;
use crate::syntax::ast;
use crate::work::{AmdRun, ModuleRun, Work};

pub const MAX_RDNA2_THREADS: usize = 1024;

/// The settings that last from one dispatch to the next, and what the dispatches have used.
#[derive(Default)]
pub struct Running {
    pub lds: Option<u32>,
    pub scratch: Option<u32>,
    pub push: Option<(Type, Span)>,
    /// What `subgroups` asked for.
    subgroup: Subgroup,
    /// Of the latest dispatch, if it was `rdna2`.
    pub register_types: Option<RegisterTypes>,
    /// The current shader, assembled.
    program: Option<Assembled>,
    /// The current shader has not run; and whether it stands before the first `test`.
    unused_shader: Option<bool>,
    /// The first statement that only one kind of shader can use, since one of that kind last ran.
    rdna2_only: Option<Span>,
    module_only: Option<Span>,
    used_specs: BTreeSet<u32>,
}

#[derive(Clone)]
struct Assembled {
    program: Arc<Program>,
    /// The first instruction that needs each.
    lds: Option<Span>,
    scratch: Option<Span>,
}

impl Running {
    pub fn note_rdna2_only(&mut self, span: &Span) {
        self.rdna2_only.get_or_insert_with(|| span.clone());
    }

    pub fn note_module_only(&mut self, span: &Span) {
        self.module_only.get_or_insert_with(|| span.clone());
    }
}

impl Builder<'_> {
    pub(super) fn shader(&mut self, shader: &ast::Shader) -> Compiled<()> {
        // A test may replace the shader that the file gives every test.
        if let (Some(earlier), true) =
            (&self.declarations.shader, self.running.unused_shader == Some(self.in_preamble))
        {
            let message = format!(
                "no dispatch follows this shader before the one at {} replaces it",
                shader.language.span
            );
            return Err(earlier.text.header.error(message).with_help("add `dispatch` between them"));
        }
        (self.running.unused_shader, self.running.program) = (Some(self.in_preamble), None);
        self.declarations.set_shader(shader)
    }

    pub(super) fn subgroups(&mut self, wishes: &[ast::Name], span: &Span) -> Compiled<()> {
        if let Some(other) = wishes.iter().find(|wish| !matches!(wish.text.as_str(), "full" | "varying")) {
            return Err(other.span.error("`subgroups` takes `full`, `varying` or both"));
        }
        let [full, varying] = ["full", "varying"].map(|word| wishes.iter().any(|wish| wish.text == word));
        self.running.subgroup = Subgroup { size: None, full, varying };
        self.running.note_module_only(span);
        Ok(())
    }

    pub(super) fn dispatch(&mut self, span: &Span) -> Compiled<()> {
        let Some(shader) = self.declarations.shader.clone() else {
            return Err(span
                .error("there is no shader to run")
                .with_help("`shader` must come before the first check"));
        };
        let grid = self.declarations.scope.sizes.grid;
        check_lanes(
            grid.lanes() as i128,
            self.declarations.groups.as_ref().map_or(span, |groups| &groups.span),
        )?;
        let work = match &shader.kind {
            ShaderKind::Rdna2(target) => Work::Amd(self.rdna2_run(&shader, *target, span)?),
            ShaderKind::Module(module) => Work::Module(self.module_run(module, &shader.text.header)?),
        };
        self.running.unused_shader = None;
        self.case.steps.push(Step::Dispatch(Dispatch {
            grid,
            shader: shader.text,
            work,
            checks: Vec::new(),
        }));
        Ok(())
    }

    fn rdna2_run(&mut self, shader: &Shader, target: Target, span: &Span) -> Compiled<AmdRun> {
        let (declarations, grid) = (&self.declarations, self.declarations.scope.sizes.grid);
        if let Some(wave) = declarations.wave.as_ref().filter(|_| !matches!(grid.wave, 32 | 64)) {
            return Err(wave.span.error(format!("an `rdna2` wave has 32 or 64 lanes, not {}", grid.wave)));
        }
        if let Some(threads) =
            declarations.threads.as_ref().filter(|_| grid.lanes_per_group() > MAX_RDNA2_THREADS)
        {
            return Err(threads
                .span
                .error(format!("an `rdna2` group has at most {MAX_RDNA2_THREADS} lanes")));
        }
        let assembled = match self.running.program.take().filter(|own| own.program.wave == grid.wave) {
            Some(assembled) => assembled,
            None => assemble(shader, target, grid.wave)?,
        };
        let ([lds, scratch], arguments) = match &assembled.program.kernel {
            Some(kernel) => {
                (self.kernel_memory(kernel, &shader.text)?, self.kernel_arguments(kernel, &shader.text)?)
            }
            None => ([self.running.lds, self.running.scratch], Vec::new()),
        };
        for (first_use, stated, name) in
            [(&assembled.lds, lds, "lds"), (&assembled.scratch, scratch, "scratch")]
        {
            if let (Some(first_use), None) = (first_use, stated) {
                let message = format!("this instruction uses {name} memory, and the case states none");
                return Err(first_use.error(message).with_help(format!("add `{name} BYTES`")));
            }
        }
        self.running.register_types = Some(self.evaluate_registers(span)?);
        self.running.rdna2_only = None;
        let program = Arc::clone(&self.running.program.insert(assembled).program);
        let (lds, scratch) = (lds.unwrap_or(0), scratch.unwrap_or(0));
        Ok(AmdRun { program, mode: self.declarations.scope.mode, lds, scratch, arguments })
    }

    fn module_run(&mut self, module: &Arc<Module>, header: &Span) -> Compiled<ModuleRun> {
        if let Some(threads) =
            self.declarations.threads.as_ref().filter(|threads| threads.sizes != module.local_size)
        {
            let [x, y, z] = module.local_size;
            return Err(threads.span.error(format!("the shader at {header} declares {x}, {y}, {z} threads")));
        }
        if let Some(wave) = self.declarations.wave.as_ref().filter(|_| self.running.subgroup.varying) {
            return Err(wave
                .span
                .error("`wave` requires one subgroup size, and `subgroups varying` allows any"));
        }
        self.check_bindings(module, header)?;
        (self.running.register_types, self.running.module_only) = (None, None);
        self.running.used_specs.extend(module.specialization.keys());
        let subgroup = Subgroup {
            size: self.declarations.wave.as_ref().map(|wave| wave.sizes[0]),
            ..self.running.subgroup
        };
        Ok(ModuleRun { module: Arc::clone(module), subgroup, bindings: self.slots.bindings.clone() })
    }

    /// A setting that no shader of the case could see is a mistake, and might hide one.
    pub(super) fn check_everything_used(&self) -> Compiled<()> {
        let has_rdna2 = self.case.amd_runs().next().is_some();
        let last_module = self.case.module_runs().next_back().map(|run| &run.module);
        if let (Some(span), false) = (&self.running.rdna2_only, has_rdna2) {
            return Err(span.error("registers, modes, `lds` and `scratch` belong to `shader rdna2`"));
        }
        let unused_spec =
            self.declarations.specs.iter().find(|(id, _)| !self.running.used_specs.contains(id));
        let Some(module) = last_module else {
            let has_kernel = self.case.amd_runs().any(|run| run.program.kernel.is_some());
            let pushed = self.running.push.as_ref().filter(|_| !has_kernel).map(|(_, span)| span);
            let first =
                self.running.module_only.as_ref().or(pushed).or(unused_spec.map(|(_, (_, span))| span));
            let help = "it gets its arguments in registers, as in `s[0:1] = address(out)`; only a compiled kernel takes `push`";
            return first.map_or(Ok(()), |span| {
                Err(span
                    .error("`shader rdna2` has no `bind`, `push`, `spec`, `sampler` or `subgroups`")
                    .with_help(help))
            });
        };
        match unused_spec.map(|(&id, (_, span))| (module.spec_constant(id), span)) {
            Some((Err(misfit), span)) => Err(span.error(misfit.message).with_suggestion(misfit.help)),
            _ => Ok(()),
        }
    }
}

fn assemble(shader: &Shader, target: Target, wave: u32) -> Compiled<Assembled> {
    let text = &shader.text;
    let request = amd::Request { target, wave: Some(wave), entry: text.entry.as_deref() };
    let program = match shader.kernel.clone().filter(|program| program.wave == wave) {
        Some(program) => program,
        None => Arc::new(amd::load(text.artefact(), request).map_err(|error| text.locate(error))?),
    };
    let needs = lower::check(&program).map_err(|error| text.locate(error))?;
    let [lds, scratch] =
        [needs.lds, needs.scratch].map(|first| first.map(|located| text.span_of(located.range.clone())));
    Ok(Assembled { program, lds, scratch })
}
