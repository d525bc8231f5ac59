//! The module setup: `bind`, `sampler`, `subgroups` and `robustness`, and the work that they make with a SPIR-V module.

mod bindings;
mod controls;
mod images;
pub mod specs;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub use bindings::{Binder, group_counts};

use super::draft::Draft;
use super::shader_text::ShaderId;
use super::{Dispatch, Step};
use crate::base::diag::Span;
use crate::exec::{Bound, ExtremeSize, Subgroup};
use crate::formula::compile::Compiled;
use crate::spirv::{Module, Stage};
use crate::syntax::ast::{self, Expr, Name};
use crate::work::{ModuleRun, Work};

#[derive(Default)]
pub struct ModuleSetup {
    binder: Binder,
    /// What `subgroups` has asked for since the last dispatch. It then stays with that shader.
    subgroup: Option<Subgroup>,
    subgroups_by_shader: HashMap<ShaderId, Subgroup>,
    robustness_off: Option<Span>,
    /// The ids of the specialization constants that some dispatch has taken.
    used_specs: BTreeSet<u32>,
    /// The first statement that only a module can use.
    pub first_statement: Option<Span>,
}

impl ModuleSetup {
    pub fn binder(&self) -> &Binder {
        &self.binder
    }

    /// Gives the buffer that was just declared its slot, unless it is a target. Returns all of it.
    pub fn bind_declared(
        &mut self,
        draft: &mut Draft,
        index: usize,
        buffer: &ast::Buffer,
        span: &Span,
    ) -> Compiled<Bound> {
        self.binder.bind_declared(&mut draft.declarations, index, buffer, span)
    }

    pub fn bind(
        &mut self,
        draft: &mut Draft,
        buffer: &Expr,
        slot: &ast::SlotClauses,
        span: &Span,
    ) -> Compiled<()> {
        self.note(span);
        self.binder.bind(&mut draft.declarations, buffer, slot, span)
    }

    pub fn unbind(&mut self, span: &Span) {
        self.note(span);
        self.binder.unbind();
    }

    pub fn bind_sampler(
        &mut self,
        draft: &mut Draft,
        settings: Option<&Expr>,
        slot: &ast::SlotClauses,
        span: &Span,
    ) -> Compiled<()> {
        self.note(span);
        self.binder.bind_sampler(&mut draft.declarations, settings, slot, span)
    }

    pub fn set_subgroups(&mut self, wishes: &[Name], span: &Span) -> Compiled<()> {
        self.note(span);
        const WISHES: [&str; 4] = ["full", "varying", "smallest", "largest"];
        let [full, varying, smallest, largest] =
            WISHES.map(|word| wishes.iter().any(|wish| wish.text == word));
        let unknown = wishes.iter().find(|wish| !WISHES.contains(&wish.text.as_str()));
        if unknown.is_some()
            || [varying, smallest, largest].into_iter().filter(|&is_wished| is_wished).count() > 1
        {
            let span = unknown.map_or(span, |wish| &wish.span);
            return Err(
                span.error("`subgroups` takes `full`, and one of `varying`, `smallest` and `largest`")
            );
        }
        let extreme = smallest.then_some(ExtremeSize::Smallest).or(largest.then_some(ExtremeSize::Largest));
        self.subgroup = Some(Subgroup { size: None, full, varying, extreme });
        Ok(())
    }

    pub fn turn_robustness_off(&mut self, span: &Span) {
        self.robustness_off = Some(span.clone());
    }

    /// For the dispatches from here on.
    pub fn set_leniency(&mut self, required: &[String], allows_short: bool) {
        self.binder.bindings.leniency = controls::leniency(required, allows_short);
    }

    /// Tells every run what the whole case asks of the device, once that is known.
    pub fn finish(&self, steps: &mut [Step], required: &[String]) -> Compiled<()> {
        let wishes = controls::device_wishes(required, self.robustness_off.as_ref())?;
        for step in steps {
            let runs = match step {
                Step::Dispatch(Dispatch { work: Work::Module(run), .. }) => std::slice::from_mut(run),
                Step::Dispatch(Dispatch { work: Work::Draw(run), .. }) => &mut run.stages,
                _ => continue,
            };
            runs.iter_mut().for_each(|run| run.device = Arc::clone(&wishes));
        }
        Ok(())
    }

    fn note(&mut self, statement: &Span) {
        self.first_statement.get_or_insert_with(|| statement.clone());
    }

    /// The work of a dispatch of the module at `header`, once it is seen to fit the settings.
    pub fn work(&mut self, draft: &Draft, module: &Arc<Module>, header: &Span) -> Compiled<ModuleRun> {
        let (threads, wave) = (draft.declarations.threads.as_ref(), draft.declarations.wave.as_ref());
        if let Some(threads) =
            threads.filter(|threads| threads.sizes != module.local_size && module.stage == Stage::Compute)
        {
            let [x, y, z] = module.local_size;
            return Err(threads.span.error(format!("the shader at {header} declares {x}, {y}, {z} threads")));
        }
        let wished = self.subgroups_by_shader.entry(ShaderId::of(header)).or_default();
        *wished = self.subgroup.take().unwrap_or(*wished);
        let subgroup = Subgroup { size: wave.map(|wave| wave.sizes[0]), ..*wished };
        if let Some(wave) = wave.filter(|_| subgroup.varying) {
            return Err(wave
                .span
                .error("`wave` requires one subgroup size, and `subgroups varying` allows any"));
        }
        if let Some(wave) = wave.filter(|_| subgroup.extreme.is_some()) {
            return Err(wave
                .span
                .error("`wave` requires one subgroup size, and `subgroups` asks for the device's own"));
        }
        if module.stage != Stage::Compute && *wished != Subgroup::default() {
            return Err(header.error("`subgroups` belongs to compute shaders"));
        }
        self.binder.check(draft, module, header)?;
        self.binder.bind_arguments(draft, module, header)?;
        self.used_specs.extend(module.specialization.keys());
        let (module, bindings) = (Arc::clone(module), self.binder.bindings.clone());
        Ok(ModuleRun { module, subgroup, bindings, indirect: None, device: Arc::default() })
    }

    /// The id and the value of the first `spec` that no dispatch has taken.
    pub fn unused_spec<'d>(&self, draft: &'d Draft) -> Option<(u32, &'d Span)> {
        let mut specs = draft.declarations.specs.values.iter().map(|(&id, (_, span))| (id, span));
        specs.find(|(id, _)| !self.used_specs.contains(id))
    }
}
