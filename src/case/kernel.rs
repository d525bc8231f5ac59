//! An `rdna2` shader that is a compiler's kernel. Its descriptor stands in for what the case leaves
//! unstated, and `push` gives its arguments.

use std::ops::Range;
use std::sync::Arc;

use super::ShaderText;
use super::build::Builder;
use super::declarations::Declarations;
use crate::amd::kernel::Kernel;
use crate::amd::launch::Mode;
use crate::amd::{self, Program, Request, Target};
use crate::formula::Type;
use crate::formula::compile::Compiled;
use crate::syntax::ast::{self, ShaderBody};

/// Whether the statement has to be read to know the sizes.
pub fn may_be_kernel(shader: &ast::Shader) -> bool {
    Target::from_name(&shader.language.text).is_some()
        && match &shader.body {
            ShaderBody::File(_) => true,
            ShaderBody::Inline(template) => amd::Artefact::Text(template.text.text()).may_hold_kernel(),
        }
}

/// The shader's program, if it is a kernel, which needs no wave size from the case.
pub fn load(text: &ShaderText, target: Target) -> Compiled<Option<Arc<Program>>> {
    if !text.artefact().may_hold_kernel() {
        return Ok(None);
    }
    let request = Request { target, wave: None, entry: text.entry.as_deref() };
    let program = amd::load(text.artefact(), request).map_err(|error| text.locate(error))?;
    Ok(program.kernel.is_some().then(|| Arc::new(program)))
}

impl Declarations<'_> {
    /// Gives each float mode that the case has not set its value in `base`.
    pub(super) fn rebase_mode(&mut self, base: Mode) {
        let own = self.scope.mode;
        let source = |field: &str| if self.stated_modes.contains(field) { own } else { base };
        self.scope.mode = Mode {
            round32: source("round32").round32,
            round64: source("round64").round64,
            denorm32: source("denorm32").denorm32,
            denorm64: source("denorm64").denorm64,
            ieee: source("ieee").ieee,
            dx10_clamp: source("dx10_clamp").dx10_clamp,
        };
    }
}

impl Builder<'_> {
    /// The bytes of LDS and of scratch memory. A case may state more than its kernel asks for.
    pub(super) fn kernel_memory(&self, kernel: &Kernel, text: &ShaderText) -> Compiled<[Option<u32>; 2]> {
        let at_least = |stated: Option<u32>, needed: u32, name: &str| match stated {
            Some(stated) if stated < needed => Err(text
                .header
                .error(format!("`{}` needs `{name} {needed}`, and the case states {stated}", kernel.name))),
            _ => Ok(stated.unwrap_or(needed)),
        };
        let lds = at_least(self.running.lds, kernel.lds, "lds")?;
        let scratch = at_least(self.running.scratch, kernel.scratch, "scratch")?;
        // A kernel that uses LDS and asks for none expects it from its caller.
        Ok([self.running.lds.or((lds > 0).then_some(lds)), Some(scratch)])
    }

    /// Where each pushed value lies in the push constants, once they and the sizes are seen to fit.
    pub(super) fn kernel_arguments(&self, kernel: &Kernel, text: &ShaderText) -> Compiled<Vec<Range<usize>>> {
        let grid = self.declarations.scope.sizes.grid;
        let threads_span = self.declarations.threads.as_ref().map_or(&text.header, |threads| &threads.span);
        let threads = self.declarations.threads.as_ref().map_or(grid.threads, |threads| threads.sizes);
        kernel.check_threads(threads).map_err(|message| threads_span.error(message))?;

        let (fields, span) = match &self.running.push {
            Some((Type::Record(record), span)) => (record.fields.as_slice(), span),
            _ => (&[][..], &text.header),
        };
        let ranges =
            fields.iter().map(|field| field.offset as usize..(field.offset + field.ty.bytes()) as usize);
        let ranges: Vec<Range<usize>> = ranges.collect();
        let help = "a pointer is `address(buffer)`, and an untyped value has 4 bytes: write `u64(n)` or `u8(n)` for another size";
        let sizes: Vec<usize> = ranges.iter().map(Range::len).collect();
        kernel.argument_offsets(&sizes).map_err(|message| span.error(message).with_help(help))?;
        Ok(ranges)
    }
}
