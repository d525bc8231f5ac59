//! Runs through a case's statements from top to bottom, and hands each to the setup that owns it.
//!
//! A new statement is an arm of [`CaseBuilder::set_up`] if it changes the next dispatch, and otherwise of
//! [`CaseBuilder::statement`]. A new kind of work is a setup beside `amd`, `module` and `draw`, and an arm of
//! [`CaseBuilder::dispatch`].

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use super::allowed::Allowed;
use super::amd::AmdSetup;
use super::contents::Filler;
use super::declarations::{Declarations, check_lanes};
use super::draft::Draft;
use super::draw::DrawSetup;
use super::module::{self, ModuleSetup};
use super::plan::CasePlan;
use super::rounds::{self, StatementCount};
use super::shader::{LoadedShader, ShaderKind};
use super::shader_text::ShaderText;
use super::{AuditMode, Case, Check, Dispatch, Environment, Step, expectation, opencl};
use crate::base::diag::{Diagnostic, Span, suggest};
use crate::base::stack;
use crate::exec::registry;
use crate::formula::compile::{Binding, Compiled, Compiler, Purpose, RegisterTypes, SizeSet};
use crate::formula::eval::in_time;
use crate::formula::{Memory, Term};
use crate::syntax::ast::{self, Expr, Name, Rounds, Setting, Statement, StatementKind};
use crate::work::Work;

impl CasePlan {
    /// An error at or after the deadline means that time ran out.
    pub fn build(&self, environment: &Environment, deadline: Instant) -> Result<Case, Diagnostic> {
        // A script's verdict is Amber's.
        let default_audit =
            if self.test.span.source.is_translated() { AuditMode::Off } else { AuditMode::On };
        let builder = CaseBuilder {
            plan: self,
            case: Case::new(
                self.test.span.clone(),
                environment.audit.unwrap_or(default_audit),
                environment.compilers.clone(),
            ),
            draft: Draft::new(Declarations::new(&self.test, environment, deadline)),
            amd: AmdSetup::default(),
            module: ModuleSetup::default(),
            draw: DrawSetup::default(),
            register_types: None,
            allowed: Allowed::default(),
            progress: Progress { in_preamble: true, round_is_new: true, ..Progress::default() },
        };
        builder.build().map_err(|error| error.at(&self.test.span)).and_then(opencl::for_one_device)
    }
}

struct CaseBuilder<'a> {
    plan: &'a CasePlan,
    /// It gets its steps and buffers from the draft, at the end.
    case: Case,
    draft: Draft<'a>,
    amd: AmdSetup,
    module: ModuleSetup,
    draw: DrawSetup,
    /// Of the latest dispatch, if it has registers.
    register_types: Option<RegisterTypes>,
    allowed: Allowed,
    progress: Progress,
}

/// How far the builder has come, and what still waits for a dispatch.
#[derive(Default)]
struct Progress {
    in_preamble: bool,
    repeats: usize,
    choices_made: usize,
    executed: StatementCount,
    /// The setup since the last dispatch, and all that one has followed.
    undispatched: Vec<Arc<Statement>>,
    dispatched: HashSet<*const Statement>,
    /// No dispatch has run since the current round began.
    round_is_new: bool,
    /// The current shader has not run; and whether it stands in the preamble.
    unused_shader: Option<bool>,
    /// The latest dispatch, if it waits to be submitted with the next.
    queued: Option<Span>,
}

impl<'a> CaseBuilder<'a> {
    fn build(mut self) -> Compiled<Case> {
        self.block(&self.plan.test.preamble)?;
        self.progress.in_preamble = false;
        self.block(&self.plan.test.body)?;
        if self.case.skip.is_none() {
            self.submit_queue();
            self.module.finish(&mut self.draft.steps, &self.case.requirements)?;
            self.case.steps = std::mem::take(&mut self.draft.steps);
            if self.case.comparing_checks().next().is_none() && !self.case.checks_finish {
                return Err(self.case.compares_nothing());
            }
            super::footprint::check(&self.case, self.draft.declarations.environment.max_buffer_bytes)?;
            self.check_everything_dispatched()?;
            self.check_everything_used()?;
            self.draw.check_everything_used(&self.case, &self.draft)?;
        }
        let Declarations { scope, read_device, addresses, .. } = self.draft.declarations;
        Ok(Case {
            buffers: scope.buffers,
            symbols: addresses.symbols,
            depends_on_device: read_device,
            ..self.case
        })
    }

    fn block(&mut self, statements: &[Arc<Statement>]) -> Compiled<()> {
        for statement in statements {
            if self.case.skip.is_some() {
                break;
            }
            self.progress.executed.add(1, &statement.span)?;
            in_time(self.draft.declarations.deadline)?;
            self.statement(statement).map_err(|error| error.at(&statement.span))?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Arc<Statement>) -> Compiled<()> {
        let span = &statement.span;
        match &statement.kind {
            StatementKind::Test(_) | StatementKind::Use(_) => unreachable!("loading takes these out"),
            StatementKind::For { names, .. } => {
                let Some(choice) = self.plan.choices.get(self.progress.choices_made) else {
                    return Err(self.plan.stopped.clone().expect("a `for` has a value or an error"));
                };
                self.progress.choices_made += 1;
                self.draft.declarations.choose(names, choice)?;
            }
            StatementKind::Let(definition) => {
                self.draft.declarations.define(definition)?;
                if self.progress.repeats > 0 {
                    self.draft
                        .round
                        .push((definition.name.text.clone(), Binding::Formula(Arc::clone(definition))));
                }
            }
            StatementKind::Require { names, condition } => self.require(names, condition.as_ref())?,
            StatementKind::Skip { reason, condition } => {
                self.case.skip = self.reason(reason, condition.as_ref())?
            }
            // It does not hold, or there would be no such case. It may have an error, though.
            StatementKind::Omit(condition) => _ = self.draft.declarations.omits(condition)?,
            StatementKind::Xfail { reason, condition } => {
                let reason = self.reason(reason, condition.as_ref())?;
                self.case.xfail = self.case.xfail.take().or(reason);
            }
            StatementKind::Allow { kind, reason, condition } => {
                let allowed = self.allowed.with(kind)?;
                if self.reason(reason, condition.as_ref())?.is_some() {
                    self.allowed = allowed;
                }
            }
            StatementKind::Repeat { rounds, body } => self.repeat(rounds, body, span)?,
            StatementKind::RobustnessOff { condition } => {
                if self.draft.declarations.applies(condition.as_ref())? {
                    self.module.turn_robustness_off(span);
                }
            }
            StatementKind::Dispatch { from, is_queued } => {
                self.stated_dispatch(from.as_ref(), *is_queued, span)?
            }
            StatementKind::Draw(fields) => self.draw(fields.as_ref(), span)?,
            StatementKind::Finish => {
                self.dispatch_for_check(span)?;
                self.case.checks_finish = true;
            }
            StatementKind::Expect(own) => {
                self.check(span, |compiler| expectation::expect(compiler, own, span))?
            }
            StatementKind::Assert(own) => {
                self.check(span, |compiler| expectation::assert(compiler, own, span))?
            }
            StatementKind::Snapshot { place, selection } => {
                self.check(span, |compiler| {
                    expectation::snapshot(compiler, place, selection.as_ref(), span)
                })?;
            }
            _ => {
                self.set_up(statement)?;
                self.progress.undispatched.push(Arc::clone(statement));
            }
        }
        Ok(())
    }

    /// A statement after which the next check needs a new dispatch.
    fn set_up(&mut self, statement: &Statement) -> Compiled<()> {
        let (draft, span) = (&mut self.draft, &statement.span);
        let sets_memory = matches!(statement.kind, StatementKind::Buffer(_) | StatementKind::Assign(_));
        if let Some(queued) = self.progress.queued.as_ref().filter(|_| sets_memory) {
            return Err(span
                .error(format!("the dispatch at {queued} is still queued, so no buffer can be set here"))
                .with_help("move this above it"));
        }
        match &statement.kind {
            StatementKind::Setting(Setting::Seed, values) => {
                (draft.seed, draft.declarations.scope.seed_from_device) =
                    draft.declarations.one_number("`seed`", u64::MAX, values, span)?;
                Ok(())
            }
            StatementKind::Setting(Setting::Lds, values) => self.amd.set_lds(draft, values, span),
            StatementKind::Setting(Setting::Scratch, values) => self.amd.set_scratch(draft, values, span),
            StatementKind::Setting(size, values) => draft.declarations.set_size(*size, values, span),
            StatementKind::Buffer(buffer) => {
                let index = draft.declarations.declare_buffer(buffer)?;
                let whole = self.module.bind_declared(draft, index, buffer, span)?;
                if buffer.is_target {
                    self.draw.add_target(whole, span);
                }
                self.filler().buffer(index, buffer, span)
            }
            StatementKind::Assign(assignment) => self.filler().assign(assignment, span),
            StatementKind::Push(values) => self.filler().push(values, span),
            StatementKind::Bind { buffer, slot } => self.module.bind(draft, buffer, slot, span),
            StatementKind::Unbind => {
                self.module.unbind(span);
                Ok(())
            }
            StatementKind::Sampler { settings, slot } => {
                self.module.bind_sampler(draft, settings.as_ref(), slot, span)
            }
            StatementKind::Subgroups(wishes) => self.module.set_subgroups(wishes, span),
            StatementKind::Spec { id, value } => draft.declarations.set_spec(id, value),
            StatementKind::Shader(shader) => self.shader(shader),
            other => unreachable!("{other:?} sets nothing up"),
        }
    }

    fn filler(&mut self) -> Filler<'_, 'a> {
        Filler { draft: &mut self.draft, amd: &mut self.amd }
    }

    fn reason(&mut self, reason: &Expr, condition: Option<&Expr>) -> Compiled<Option<String>> {
        let (reason, _) =
            self.draft.declarations.constants(&reason.span, |compiler| compiler.text(reason))?;
        Ok(self.draft.declarations.applies(condition)?.then_some(reason))
    }

    fn require(&mut self, names: &[Name], condition: Option<&Expr>) -> Compiled<()> {
        if let Some(unknown) =
            names.iter().find(|name| registry::known_names().all(|known| known != name.text))
        {
            let message =
                format!("`{}` is not a Vulkan feature or extension, nor one of OpenCL's", unknown.text);
            return Err(unknown
                .span
                .error(message)
                .with_suggestion(suggest(&unknown.text, registry::known_names())));
        }
        if self.draft.declarations.applies(condition)? {
            self.case.requirements.extend(names.iter().map(|name| name.text.clone()));
        }
        Ok(())
    }

    fn shader(&mut self, shader: &ast::Shader) -> Compiled<()> {
        // A test may replace the shader that the file gives every test.
        let in_preamble = self.progress.in_preamble;
        let earlier = self.draft.declarations.shader.as_ref().filter(|own| !own.draws());
        let wasted = earlier.filter(|_| self.progress.unused_shader == Some(in_preamble));
        let wasted = wasted.map(|earlier| earlier.text.header.clone());
        self.progress.unused_shader = Some(in_preamble);
        self.draw.settle_shader(&mut self.draft)?;
        let loaded = self.draft.declarations.set_shader(shader);
        if let Some(header) = wasted.or(self.draw.add_shader(&self.draft, in_preamble)) {
            let message = format!(
                "no dispatch follows this shader before the one at {} replaces it",
                shader.language.span
            );
            return Err(header.error(message).with_help("add `dispatch` or `draw` between them"));
        }
        // The tools that come with an older driver may not know of a feature that it lacks either.
        let device = self.draft.declarations.environment.device.as_ref().filter(|_| loaded.is_err());
        match device.map(|device| device.lacking(&self.case.requirements)).as_deref() {
            None | Some([]) => loaded,
            Some(lacking) => {
                self.case.skip = Some(format!("the device lacks {}", lacking.join(", ")));
                Ok(())
            }
        }
    }

    fn repeat(&mut self, rounds: &Rounds, body: &[Arc<Statement>], span: &Span) -> Compiled<()> {
        if self.progress.repeats == 0 {
            self.progress.executed.foresee(&self.draft.declarations, rounds, body, span)?;
        }
        let (range, from_device) = rounds::range(&mut self.draft.declarations, rounds, span)?;
        self.case.rounds_from_device |= from_device;
        self.progress.repeats += 1;
        for index in range {
            let outer_names = self.draft.round.len();
            if let Some(name) = &rounds.name {
                let binding = Binding::Constant { value: Term::int(index).into(), from_device };
                self.draft.declarations.bind(name, binding.clone())?;
                self.draft.round.push((name.text.clone(), binding));
            }
            let was_new = std::mem::replace(&mut self.progress.round_is_new, true);
            self.progress.executed.add(body.is_empty().into(), span)?;
            stack::deeper(|| self.block(body))?;
            self.progress.round_is_new &= was_new;
            for (name, _) in self.draft.round.drain(outer_names..) {
                self.draft.declarations.scope.names.remove(&name);
            }
            if self.case.skip.is_some() {
                break;
            }
        }
        self.progress.repeats -= 1;
        Ok(())
    }

    /// Adds a dispatch of the current shader, with the current settings.
    fn dispatch(&mut self, span: &Span) -> Compiled<()> {
        let draft = &mut self.draft;
        let Some(shader) = draft.declarations.shader.clone() else {
            return Err(span
                .error("there is no shader to run")
                .with_help("`shader` must come before the first check"));
        };
        let grid = draft.declarations.scope.sizes.grid;
        check_lanes(grid.lanes() as i128, draft.declarations.groups.as_ref().map_or(span, |own| &own.span))?;
        draft.declarations.run_shader()?;
        self.module.set_leniency(&self.case.requirements, self.allowed.short);
        let work = match &shader.kind {
            ShaderKind::Amd { .. } | ShaderKind::OpenclC(_)
                if grid.group_count() == 0 || self.progress.queued.is_some() =>
            {
                return Err(
                    span.error("`groups 0` and `dispatch queued` belong to shaders that become SPIR-V")
                );
            }
            ShaderKind::Amd { target, kernel } => {
                Work::Amd(self.amd.work(draft, &shader.text, *target, kernel.as_ref())?)
            }
            ShaderKind::OpenclC(source) => Work::OpenclC(opencl::work(draft, source)),
            ShaderKind::Module(module) if shader.draws() => {
                let message = format!("the latest shader is a {} shader: use `draw`", module.stage);
                return Err(span.error(message).with_help("for a compute shader, state it again"));
            }
            ShaderKind::Module(module) => {
                Work::Module(self.module.work(draft, module, &shader.text.header)?)
            }
        };
        self.progress.unused_shader = None;
        self.add_work(work, shader.text, span)
    }

    fn draw(&mut self, fields: Option<&Expr>, span: &Span) -> Compiled<()> {
        if let Some(queued) = &self.progress.queued {
            return Err(queued
                .error("a draw follows, and cannot join a queue")
                .with_help("remove `queued` here"));
        }
        self.module.set_leniency(&self.case.requirements, self.allowed.short);
        let (run, text) = self.draw.work(&mut self.draft, &mut self.module, fields, span)?;
        self.add_work(Work::Draw(Box::new(run)), text, span)
    }

    fn add_work(&mut self, work: Work, shader: Arc<ShaderText>, span: &Span) -> Compiled<()> {
        let (grid, draft) = (self.draft.declarations.scope.sizes.grid, &mut self.draft);
        self.register_types = work
            .amd()
            .map(|_| self.amd.compile_registers(draft, span))
            .transpose()?
            .map(|setup| setup.add_to(draft, span));
        draft.steps.push(Step::Dispatch(Dispatch {
            grid,
            shader,
            work,
            push: draft.push.as_ref().map(|(_, span)| span.clone()),
            is_queued: false,
            sought: self.allowed.sought(),
            checks: Vec::new(),
        }));
        draft.declarations.read_sizes.clear();

        let progress = &mut self.progress;
        progress.dispatched.extend(progress.undispatched.drain(..).map(|statement| Arc::as_ptr(&statement)));
        (progress.round_is_new, progress.queued) = (false, None);
        Ok(())
    }

    /// The `dispatch` statement.
    fn stated_dispatch(&mut self, from: Option<&Expr>, is_queued: bool, span: &Span) -> Compiled<()> {
        let counts =
            from.map(|counts| module::group_counts(&mut self.draft.declarations, counts)).transpose()?;
        self.dispatch(span)?;
        match self.draft.last_dispatch() {
            Some(Dispatch { work: Work::Module(run), is_queued: waits, .. }) => {
                (run.indirect, *waits) = (counts, is_queued)
            }
            _ if counts.is_some() || is_queued => {
                return Err(span.error("`from` and `queued` belong to compute shaders that become SPIR-V"));
            }
            _ => {}
        }
        self.progress.queued = is_queued.then(|| span.clone());
        Ok(())
    }

    /// Makes the latest dispatch the last of its submission.
    fn submit_queue(&mut self) {
        if let Some(dispatch) = self.progress.queued.take().and(self.draft.last_dispatch()) {
            dispatch.is_queued = false;
        }
    }

    fn dispatch_for_check(&mut self, span: &Span) -> Compiled<()> {
        if self.progress.round_is_new || !self.progress.undispatched.is_empty() {
            match self.draft.declarations.shader.as_ref().is_some_and(LoadedShader::draws) {
                true => self.draw(None, span)?,
                false => self.dispatch(span)?,
            }
        }
        self.submit_queue();
        Ok(())
    }

    fn check(&mut self, span: &Span, compile: impl FnOnce(&mut Compiler) -> Compiled<Check>) -> Compiled<()> {
        self.dispatch_for_check(span)?;
        let mut compiler = self.draft.declarations.compiler(Purpose::Check);
        compiler.registers = self.register_types.as_ref().map(|types| types as _);
        let check = compile(&mut compiler)?;
        let is_register = |(memory, _): (Memory, Term)| !matches!(memory, Memory::Buffer(_));
        if compiler.registers.is_none()
            && check.comparisons.iter().filter_map(|own| own.location).any(is_register)
        {
            return Err(span.error("registers belong to `shader rdna2`"));
        }
        let reads_wave = compiler.reads.sizes.overlaps(SizeSet::WAVE);
        let dispatch = self.draft.last_dispatch().expect("a check follows its dispatch");
        if reads_wave
            && dispatch
                .work
                .module()
                .is_some_and(|run| run.subgroup.varying || run.subgroup.extreme.is_some())
        {
            return Err(span
                .error("this check reads `wave`, and `subgroups` leaves that to the driver")
                .with_help("have the shader store its subgroup's size, and read that with `after`"));
        }
        dispatch.checks.push(check);
        Ok(())
    }

    fn check_everything_dispatched(&self) -> Compiled<()> {
        // In the last round of a `repeat`, setup may trail that earlier rounds dispatched.
        let Progress { undispatched, dispatched, .. } = &self.progress;
        let help = "statements run from top to bottom: move it up, or add a check after it";
        match undispatched.iter().find(|own| !dispatched.contains(&Arc::as_ptr(own))) {
            Some(idle) => Err(idle.span.error("no dispatch follows this statement").with_help(help)),
            None => Ok(()),
        }
    }

    /// A setting that no shader of the case could see is a mistake, and might hide one.
    fn check_everything_used(&self) -> Compiled<()> {
        if let (Some(span), None) = (&self.amd.first_statement, self.case.amd_runs().next()) {
            return Err(span.error("registers, modes, `lds` and `scratch` belong to `shader rdna2`"));
        }
        let unused_spec = self.module.unused_spec(&self.draft).filter(|_| !self.allowed.unused);
        let Some(last) = self.case.module_runs().next_back() else {
            if self.case.works().any(Work::is_opencl) {
                let first = self.module.first_statement.as_ref().or(unused_spec.map(|(_, span)| span));
                let message = "`shader opencl` has no `bind`, `spec`, `sampler` or `subgroups`";
                return first.map_or(Ok(()), |span| {
                    Err(span.error(message).with_help("`push` gives a kernel its arguments"))
                });
            }
            let has_kernel = self.case.amd_runs().any(|run| run.program.kernel.is_some());
            let pushed = self.draft.push.as_ref().filter(|_| !has_kernel).map(|(_, span)| span);
            let first = self.module.first_statement.as_ref().or(pushed).or(unused_spec.map(|(_, span)| span));
            let language = self.case.amd_runs().next().map_or("", |run| run.program.target.name());
            let message =
                format!("`shader {language}` has no `bind`, `push`, `spec`, `sampler` or `subgroups`");
            let help = "it gets its arguments in registers, as in `s[0:1] = address(out)`; only a compiled kernel takes `push`";
            return first.map_or(Ok(()), |span| Err(span.error(message).with_help(help)));
        };
        match unused_spec.map(|(id, span)| (last.module.spec_constant(id), span)) {
            Some((Err(misfit), span)) => Err(span.error(misfit.message).with_suggestion(misfit.help)),
            _ => Ok(()),
        }
    }
}
