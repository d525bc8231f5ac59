//! The format of an `image`, which is a buffer whose scalars make texels.

use crate::base::diag::suggest;
use crate::case::declarations::Declarations;
use crate::exec::Format;
use crate::formula::compile::Compiled;
use crate::syntax::ast::Expr;

/// A format is a bare name, or a formula that gives a string.
pub fn format(declarations: &mut Declarations, format: &Expr) -> Compiled<&'static Format> {
    let (name, _) = declarations.constants(&format.span, |compiler| match format.as_name() {
        Some(name) if !compiler.is_defined(name) => Ok(name.to_owned()),
        _ => compiler.text(format),
    })?;
    Format::named(&name).ok_or_else(|| {
        let nearest = suggest(&name, Format::all().map(|format| format.name));
        let help = "formats have names such as `rgba8_unorm`, `r32_uint` and `rg16_float`".to_owned();
        format.span.error(format!("unknown format `{name}`")).with_help(nearest.unwrap_or(help))
    })
}
