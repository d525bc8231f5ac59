//! Which buffer fills which of a shader's bindings.

use std::collections::BTreeMap;

use super::build::Builder;
use crate::diag::{Diagnostic, Span};
use crate::formula::Memory;
use crate::formula::compile::{Compiled, Value};
use crate::spirv::{Bindings, Bound, Culprit, Misfit, Module, Slot};
use crate::syntax::ast::{self, Expr};

#[derive(Default)]
pub struct Slots {
    pub bindings: Bindings,
    /// The statement that filled each.
    filled_at: BTreeMap<Slot, Span>,
    /// Slots that two declarations claim, with the earlier buffer.
    contested: BTreeMap<Slot, usize>,
}

impl Builder<'_> {
    /// The n-th buffer is binding n of set 0 unless it says otherwise.
    pub(super) fn bind_declared(&mut self, buffer: usize, slot: &ast::Slot, span: &Span) -> Compiled<()> {
        let slot = self.slot(slot, buffer as u32, span)?;
        let bytes = self.declarations.scope.buffers[buffer].ty.bytes() as usize;
        self.slots.filled_at.insert(slot, span.clone());
        if let Some(earlier) = self.slots.bindings.buffers.insert(slot, Bound::new(buffer, 0..bytes)) {
            self.slots.contested.insert(slot, earlier.buffer);
        }
        Ok(())
    }

    pub(super) fn bind(&mut self, buffer: &Expr, slot: &ast::Slot, span: &Span) -> Compiled<()> {
        if slot.binding.is_none() {
            return Err(span.error("`bind` needs `binding N`"));
        }
        let (bound, _) =
            self.declarations.constants(span, |compiler| match compiler.reference(buffer)? {
                Value::View(view) if view.length.is_none() => {
                    let Memory::Buffer(index) = view.memory else {
                        return Err(buffer.span.error("only a buffer can be bound"));
                    };
                    let start = compiler.constant(view.offset, &buffer.span)? as usize;
                    Ok(Bound::new(index, start..start + view.ty.bytes() as usize))
                }
                other => Err(compiler.expected("a buffer or a constant slice of one", &other, &buffer.span)),
            })?;
        let slot = self.slot(slot, 0, span)?;
        self.slots.bindings.buffers.insert(slot, bound);
        self.slots.filled_at.insert(slot, span.clone());
        self.slots.contested.remove(&slot);
        self.running.note_module_only(span);
        Ok(())
    }

    fn slot(&mut self, slot: &ast::Slot, default_binding: u32, span: &Span) -> Compiled<Slot> {
        let (slot, _) = self.declarations.constants(span, |compiler| {
            let mut number = |stated: &Option<Expr>, what: &str, default: u32| {
                stated.as_ref().map_or(Ok(default), |formula| compiler.number(formula, what, 0..=u32::MAX))
            };
            let set = number(&slot.set, "`set`", 0)?;
            Ok(Slot::new(
                set,
                number(&slot.binding, "`binding`", default_binding)?,
                number(&slot.index, "`index`", 0)?,
            ))
        })?;
        Ok(slot)
    }

    /// Checks what the case binds and pushes against what the module uses.
    pub(super) fn check_bindings(&self, module: &Module, shader: &Span) -> Compiled<()> {
        let (slots, buffers) = (&self.slots, &self.declarations.scope.buffers);
        for slot in module.descriptors.iter().flat_map(|descriptor| descriptor.slots(&slots.bindings).take(1))
        {
            if let Some(&earlier) = slots.contested.get(&slot) {
                let message = format!("`{}` is already at {slot}", buffers[earlier].name);
                let help = "the n-th buffer is binding n unless it says otherwise; `bind` replaces a binding";
                return Err(slots.filled_at[&slot].error(message).with_help(help));
            }
        }
        let push_bytes = self.running.push.as_ref().map_or(0, |(ty, _)| ty.bytes() as usize);
        module.check(&slots.bindings, push_bytes).map_err(|misfit| self.located(misfit, shader))
    }

    fn located(&self, misfit: Misfit, shader: &Span) -> Diagnostic {
        let (span, ty) = match (misfit.culprit, &self.running.push) {
            (Culprit::Push, Some((ty, span))) => (span, Some(ty)),
            (Culprit::Slot(slot), _) => {
                let bound = self.slots.bindings.buffers.get(&slot);
                (
                    self.slots.filled_at.get(&slot).unwrap_or(shader),
                    bound.map(|own| &self.declarations.scope.buffers[own.buffer].ty),
                )
            }
            _ => (shader, None),
        };
        let help = misfit.help.map(|help| match ty {
            Some(ty) => format!("{help}\nthe case's layout:\n{}", ty.layout()),
            None => help,
        });
        span.error(misfit.message).with_suggestion(help)
    }
}
