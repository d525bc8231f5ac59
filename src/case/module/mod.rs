//! The module setup: `bind`, `sampler` and `subgroups`, and the work that they make with a SPIR-V module.

mod bindings;
mod images;

use std::collections::BTreeSet;
use std::sync::Arc;

use bindings::Binder;

use super::draft::Draft;
use crate::base::diag::Span;
use crate::exec::Subgroup;
use crate::formula::compile::Compiled;
use crate::spirv::Module;
use crate::syntax::ast::{self, Expr, Name};
use crate::work::ModuleRun;

#[derive(Default)]
pub struct ModuleSetup {
    binder: Binder,
    /// What `subgroups` asked for.
    subgroup: Subgroup,
    /// The ids of the specialization constants that some dispatch has taken.
    used_specs: BTreeSet<u32>,
    /// The first statement that only a module can use.
    pub first_statement: Option<Span>,
}

impl ModuleSetup {
    /// Gives the buffer that was just declared its slot.
    pub fn bind_declared(
        &mut self,
        draft: &mut Draft,
        index: usize,
        buffer: &ast::Buffer,
        span: &Span,
    ) -> Compiled<()> {
        self.binder.bind_declared(&mut draft.declarations, index, buffer, span)
    }

    pub fn bind(&mut self, draft: &mut Draft, buffer: &Expr, slot: &ast::Slot, span: &Span) -> Compiled<()> {
        self.note(span);
        self.binder.bind(&mut draft.declarations, buffer, slot, span)
    }

    pub fn bind_sampler(
        &mut self,
        draft: &mut Draft,
        settings: Option<&Expr>,
        slot: &ast::Slot,
        span: &Span,
    ) -> Compiled<()> {
        self.note(span);
        self.binder.bind_sampler(&mut draft.declarations, settings, slot, span)
    }

    pub fn set_subgroups(&mut self, wishes: &[Name], span: &Span) -> Compiled<()> {
        self.note(span);
        if let Some(other) = wishes.iter().find(|wish| !matches!(wish.text.as_str(), "full" | "varying")) {
            return Err(other.span.error("`subgroups` takes `full`, `varying` or both"));
        }
        let [full, varying] = ["full", "varying"].map(|word| wishes.iter().any(|wish| wish.text == word));
        self.subgroup = Subgroup { size: None, full, varying };
        Ok(())
    }

    fn note(&mut self, statement: &Span) {
        self.first_statement.get_or_insert_with(|| statement.clone());
    }

    /// The work of a dispatch of the module at `header`, once it is seen to fit the settings.
    pub fn work(&mut self, draft: &Draft, module: &Arc<Module>, header: &Span) -> Compiled<ModuleRun> {
        let (threads, wave) = (draft.declarations.threads.as_ref(), draft.declarations.wave.as_ref());
        if let Some(threads) = threads.filter(|threads| threads.sizes != module.local_size) {
            let [x, y, z] = module.local_size;
            return Err(threads.span.error(format!("the shader at {header} declares {x}, {y}, {z} threads")));
        }
        if let Some(wave) = wave.filter(|_| self.subgroup.varying) {
            return Err(wave
                .span
                .error("`wave` requires one subgroup size, and `subgroups varying` allows any"));
        }
        self.binder.check(draft, module, header)?;
        self.used_specs.extend(module.specialization.keys());
        let subgroup = Subgroup { size: wave.map(|wave| wave.sizes[0]), ..self.subgroup };
        Ok(ModuleRun { module: Arc::clone(module), subgroup, bindings: self.binder.bindings.clone() })
    }

    /// The id and the value of the first `spec` that no dispatch has taken.
    pub fn unused_spec<'d>(&self, draft: &'d Draft) -> Option<(u32, &'d Span)> {
        let mut specs = draft.declarations.specs.iter().map(|(&id, (_, span))| (id, span));
        specs.find(|(id, _)| !self.used_specs.contains(id))
    }
}
