//! An AMD shader that is a compiler's kernel. Its descriptor stands in for what the case leaves
//! unstated, and `push` gives its arguments.

use std::ops::Range;

use crate::amd::kernel::Kernel;
use crate::case::ShaderText;
use crate::case::draft::Draft;
use crate::formula::Type;
use crate::formula::compile::Compiled;

/// The bytes of LDS and of scratch memory. A case may state more than its kernel asks for.
pub fn memory(
    kernel: &Kernel,
    [stated_lds, stated_scratch]: [Option<u32>; 2],
    text: &ShaderText,
) -> Compiled<[Option<u32>; 2]> {
    let at_least = |stated: Option<u32>, needed: u32, name: &str| match stated {
        Some(stated) if stated < needed => Err(text
            .header
            .error(format!("`{}` needs `{name} {needed}`, and the case states {stated}", kernel.name))),
        _ => Ok(stated.unwrap_or(needed)),
    };
    let lds = at_least(stated_lds, kernel.lds, "lds")?;
    let scratch = at_least(stated_scratch, kernel.scratch, "scratch")?;
    // A kernel that uses LDS and asks for none expects it from its caller.
    Ok([stated_lds.or((lds > 0).then_some(lds)), Some(scratch)])
}

/// Where each pushed value goes among the arguments and lies in the push constants, once they and the sizes are seen to fit.
pub fn arguments(kernel: &Kernel, draft: &Draft, text: &ShaderText) -> Compiled<Vec<(usize, Range<usize>)>> {
    let grid = draft.declarations.scope.sizes.grid;
    let threads_span = draft.declarations.threads.as_ref().map_or(&text.header, |threads| &threads.span);
    let threads = draft.declarations.threads.as_ref().map_or(grid.threads, |threads| threads.sizes);
    kernel.check_threads(threads).map_err(|message| threads_span.error(message))?;

    let (fields, span) = match &draft.push {
        Some((Type::Record(record), span)) => (record.fields.as_slice(), span),
        _ => (&[][..], &text.header),
    };
    let ranges = fields.iter().map(|field| field.offset as usize..(field.offset + field.ty.bytes()) as usize);
    let help = "a pointer is `address(buffer)`, and an untyped value has 4 bytes: write `u64(n)` or `u8(n)` for another size";
    let values =
        Vec::from_iter(fields.iter().map(|own| (own.ty.bytes() as usize, own.ty.alignment() as usize)));
    let offsets = kernel.argument_offsets(&values).map_err(|message| span.error(message).with_help(help))?;
    Ok(offsets.into_iter().zip(ranges).collect())
}
