//! Which buffer fills which of a shader's bindings.

use std::collections::BTreeMap;

use super::build::Builder;
use super::images::texels;
use crate::base::diag::{Diagnostic, Span};
use crate::exec::{Bindings, Bound, Format, Slot};
use crate::formula::compile::{Compiled, Value};
use crate::formula::{Memory, Type};
use crate::spirv::{Culprit, Misfit, Module};
use crate::syntax::ast::{self, Expr};

#[derive(Default)]
pub struct Slots {
    pub bindings: Bindings,
    /// The statement that filled each.
    filled_at: BTreeMap<Slot, Span>,
    /// Slots that two declarations claim, with the earlier buffer.
    contested: BTreeMap<Slot, usize>,
    /// Of each buffer that is an image.
    formats: BTreeMap<usize, &'static Format>,
}

impl Builder<'_> {
    /// The n-th buffer is binding n of set 0 unless it says otherwise.
    pub(super) fn bind_declared(
        &mut self,
        buffer: usize,
        declared: &ast::Buffer,
        span: &Span,
    ) -> Compiled<()> {
        let slot = self.slot(&declared.slot, buffer as u32, span)?;
        if let Some(format) = &declared.format {
            let format = self.format(format)?;
            self.slots.formats.insert(buffer, format);
        }
        let bound = self.bound(buffer, 0, &self.declarations.scope.buffers[buffer].ty, &declared.ty.span)?;
        self.slots.filled_at.insert(slot, span.clone());
        if let Some(earlier) = self.slots.bindings.buffers.insert(slot, bound) {
            self.slots.contested.insert(slot, earlier.buffer);
        }
        Ok(())
    }

    pub(super) fn bind(&mut self, buffer: &Expr, slot: &ast::Slot, span: &Span) -> Compiled<()> {
        if slot.binding.is_none() {
            return Err(span.error("`bind` needs `binding N`"));
        }
        let ((index, start, ty), _) =
            self.declarations.constants(span, |compiler| match compiler.reference(buffer)? {
                Value::View(view) if view.length.is_none() => {
                    let Memory::Buffer(index) = view.memory else {
                        return Err(buffer.span.error("only a buffer can be bound"));
                    };
                    let start = compiler.constant(view.offset, &buffer.span)? as usize;
                    Ok((index, start, view.ty.clone()))
                }
                other => Err(compiler.expected("a buffer or a constant slice of one", &other, &buffer.span)),
            })?;
        let bound = Bound { dynamic: slot.dynamic, ..self.bound(index, start, &ty, &buffer.span)? };
        let slot = self.slot(slot, 0, span)?;
        self.slots.bindings.buffers.insert(slot, bound);
        self.slots.filled_at.insert(slot, span.clone());
        self.slots.contested.remove(&slot);
        self.running.note_module_only(span);
        Ok(())
    }

    fn bound(&self, buffer: usize, start: usize, ty: &Type, span: &Span) -> Compiled<Bound> {
        let texels = self.slots.formats.get(&buffer).map(|format| texels(ty, format, span)).transpose()?;
        Ok(Bound { texels, ..Bound::new(buffer, start..start + ty.bytes() as usize) })
    }

    pub(super) fn slot(&mut self, slot: &ast::Slot, default_binding: u32, span: &Span) -> Compiled<Slot> {
        let (slot, _) = self.declarations.constants(span, |compiler| {
            let mut number = |stated: &Option<Expr>, what: &str, default: u32| {
                stated.as_ref().map_or(Ok(default), |formula| compiler.number(formula, what, 0..=u32::MAX))
            };
            Ok(Slot {
                set: number(&slot.set, "`set`", 0)?,
                binding: number(&slot.binding, "`binding`", default_binding)?,
                index: number(&slot.index, "`index`", 0)?,
                level: number(&slot.level, "`level`", 0)?,
            })
        })?;
        Ok(slot)
    }

    /// Checks what the case binds and pushes against what the module uses.
    pub(super) fn check_bindings(&self, module: &Module, shader: &Span) -> Compiled<()> {
        let (slots, buffers) = (&self.slots, &self.declarations.scope.buffers);
        for (slot, &earlier) in &slots.contested {
            if module.descriptors.iter().any(|used| (used.set, used.binding) == (slot.set, slot.binding)) {
                let message = format!("`{}` is already at {slot}", buffers[earlier].name);
                let help = "the n-th buffer is binding n unless it says otherwise; `bind` replaces a binding";
                return Err(slots.filled_at[slot].error(message).with_help(help));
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
            Some(ty) if misfit.shows_layout => format!("{help}\nthe case's layout:\n{}", ty.layout()),
            _ => help,
        });
        span.error(misfit.message).with_suggestion(help)
    }
}
