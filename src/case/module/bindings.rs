//! Which buffer fills which of a shader's bindings.

use std::collections::BTreeMap;

use super::images;
use crate::base::diag::{Diagnostic, Span};
use crate::case::declarations::Declarations;
use crate::case::draft::Draft;
use crate::exec::{Bindings, Bound, Format, Sampler, Slot, check_arguments};
use crate::formula::compile::{Compiled, Compiler, Value, texels};
use crate::formula::{Memory, Type};
use crate::num::ScalarType;
use crate::spirv::{Culprit, Misfit, Module};
use crate::syntax::ast::{self, Expr};

#[derive(Default)]
pub struct Binder {
    pub bindings: Bindings,
    /// The statement that filled each.
    filled_at: BTreeMap<Slot, Span>,
    /// Slots that two declarations claim, with the earlier buffer.
    contested: BTreeMap<Slot, usize>,
    /// Of each buffer that is an image.
    formats: BTreeMap<usize, &'static Format>,
    /// How many of the buffers are targets, which have no binding.
    targets: usize,
}

impl Binder {
    /// The n-th buffer is binding n of set 0 unless it says otherwise.
    pub fn bind_declared(
        &mut self,
        declarations: &mut Declarations,
        buffer: usize,
        declared: &ast::Buffer,
        span: &Span,
    ) -> Compiled<Bound> {
        let slot = resolve(declarations, &declared.slot, (buffer - self.targets) as u32, span)?;
        if let Some(format) = &declared.format {
            let format = images::format(declarations, format)?;
            self.formats.insert(buffer, format);
            declarations.scope.buffers[buffer].format = Some(format);
        }
        let bound = self.bound(buffer, 0, &declarations.scope.buffers[buffer].ty, &declared.ty.span)?;
        if declared.is_target {
            self.targets += 1;
            return Ok(bound);
        }
        self.filled_at.insert(slot, span.clone());
        if let Some(earlier) = self.bindings.buffers.insert(slot, bound.clone()) {
            self.contested.insert(slot, earlier.buffer);
        }
        Ok(bound)
    }

    pub fn unbind(&mut self) {
        self.bindings.buffers.clear();
        self.bindings.samplers.clear();
        self.filled_at.clear();
        self.contested.clear();
    }

    /// A buffer or a constant part of one, and its type.
    pub fn bound_of(&self, compiler: &mut Compiler, value: &Value, span: &Span) -> Compiled<(Bound, Type)> {
        let (index, start, ty) = slice_of(compiler, value, span)?;
        Ok((self.bound(index, start, &ty, span)?, ty))
    }

    pub fn bind(
        &mut self,
        declarations: &mut Declarations,
        buffer: &Expr,
        slot: &ast::SlotClauses,
        span: &Span,
    ) -> Compiled<()> {
        if slot.binding.is_none() {
            return Err(span.error("`bind` needs `binding N`"));
        }
        let (index, start, ty) = slice(declarations, buffer, span)?;
        let bound = Bound { dynamic: slot.dynamic, ..self.bound(index, start, &ty, &buffer.span)? };
        let slot = resolve(declarations, slot, 0, span)?;
        self.bindings.buffers.insert(slot, bound);
        self.filled_at.insert(slot, span.clone());
        self.contested.remove(&slot);
        Ok(())
    }

    pub fn bind_sampler(
        &mut self,
        declarations: &mut Declarations,
        settings: Option<&Expr>,
        slot: &ast::SlotClauses,
        span: &Span,
    ) -> Compiled<()> {
        if slot.binding.is_none() || slot.level.is_some() || slot.dynamic {
            return Err(span.error("`sampler` needs `binding N`, and may have `set N` and `index N`"));
        }
        let (sampler, _) = declarations.constants(span, |compiler| {
            let sampler = settings.map_or(Ok(Sampler::default()), |settings| compiler.sampler(settings))?;
            sampler.check().map(|()| sampler)
        })?;
        self.bindings.samplers.insert(resolve(declarations, slot, 0, span)?, sampler);
        Ok(())
    }

    fn bound(&self, buffer: usize, start: usize, ty: &Type, span: &Span) -> Compiled<Bound> {
        let texels = self.formats.get(&buffer).map(|format| texels(ty, format, span)).transpose()?;
        Ok(Bound { texels, ..Bound::new(buffer, start..start + ty.bytes() as usize) })
    }

    /// Checks what the case binds and pushes against what the module uses.
    pub fn check(&self, draft: &Draft, module: &Module, shader: &Span) -> Compiled<()> {
        let buffers = &draft.declarations.scope.buffers;
        for (slot, &earlier) in &self.contested {
            if module.descriptors.iter().any(|used| (used.set, used.binding) == (slot.set, slot.binding)) {
                let message = format!("`{}` is already at {slot}", buffers[earlier].name);
                let help = "the n-th buffer is binding n unless it says otherwise; `bind` replaces a binding";
                return Err(self.filled_at[slot].error(message).with_help(help));
            }
        }
        let push_bytes = draft.push.as_ref().map_or(0, |(ty, _)| ty.bytes() as usize);
        module.check(&self.bindings, push_bytes).map_err(|misfit| self.located(draft, misfit, shader))
    }

    /// Gives each parameter of an OpenCL kernel its pushed value.
    pub fn bind_arguments(&mut self, draft: &Draft, module: &Module, shader: &Span) -> Compiled<()> {
        let Some(kernel) = &module.kernel else { return Ok(()) };
        self.bindings.arguments = crate::case::opencl::pushed_values(draft);
        check_arguments(&kernel.parameters, &self.bindings.arguments).map_err(|error| {
            let span = draft.push.as_ref().map_or(shader, |(_, span)| span);
            span.error(error.message).with_suggestion(error.help)
        })
    }

    fn located(&self, draft: &Draft, misfit: Misfit, shader: &Span) -> Diagnostic {
        let (span, ty) = match (misfit.culprit, &draft.push) {
            (Culprit::Push, Some((ty, span))) => (span, Some(ty)),
            (Culprit::Slot(slot), _) => {
                let bound = self.bindings.buffers.get(&slot);
                (
                    self.filled_at.get(&slot).unwrap_or(shader),
                    bound.map(|own| &draft.declarations.scope.buffers[own.buffer].ty),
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

/// The buffer, the first byte and the type of a buffer or a constant part of one.
fn slice(declarations: &mut Declarations, buffer: &Expr, span: &Span) -> Compiled<(usize, usize, Type)> {
    let (slice, _) = declarations.constants(span, |compiler| {
        let value = compiler.reference(buffer)?;
        slice_of(compiler, &value, &buffer.span)
    })?;
    Ok(slice)
}

fn slice_of(compiler: &mut Compiler, value: &Value, span: &Span) -> Compiled<(usize, usize, Type)> {
    match value {
        Value::View(view) if view.length.is_none() => {
            let Memory::Buffer(index) = view.memory else {
                return Err(span.error("only a buffer can be bound"));
            };
            Ok((index, compiler.constant(view.offset, span)? as usize, view.ty.clone()))
        }
        other => Err(compiler.expected("a buffer or a constant slice of one", other, span)),
    }
}

/// Where `dispatch from` finds its numbers of groups.
pub fn group_counts(declarations: &mut Declarations, counts: &Expr) -> Compiled<Bound> {
    let (index, start, ty) = slice(declarations, counts, &counts.span)?;
    if ty != Type::array(Type::Scalar(ScalarType::U32), 3) {
        return Err(counts.span.error(format!("the numbers of groups are a u32[3], and this is {ty}")));
    }
    Ok(Bound::new(index, start..start + ty.bytes() as usize))
}

fn resolve(
    declarations: &mut Declarations,
    slot: &ast::SlotClauses,
    default_binding: u32,
    span: &Span,
) -> Compiled<Slot> {
    let (slot, _) = declarations.constants(span, |compiler| {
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
