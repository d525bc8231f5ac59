//! The formats of `image` and the settings of `sampler`. An image is a buffer whose scalars make texels of a format.

use crate::base::diag::{Diagnostic, Span, suggest};
use crate::case::declarations::Declarations;
use crate::exec::{Format, Sampler, SamplerValue, Texels};
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::formula::{Ty, Type};
use crate::num::ScalarType;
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

/// The texels of an image, or of a part of one, of this type.
pub fn texels(ty: &Type, format: &'static Format, span: &Span) -> Compiled<Texels> {
    let mut shape: Vec<usize> = ty.dimensions().into_iter().map(|length| length as usize).collect();
    let scalar = format.scalar().to_string();
    let has_channels = format.channels == 1 || shape.pop() == Some(format.channels);
    if has_channels && !shape.is_empty() && ty.innermost().to_string() == scalar {
        return Ok(Texels { format, shape });
    }
    let channels = if format.channels == 1 { String::new() } else { format!("[{}]", format.channels) };
    Err(span
        .error(format!("{ty} is not an array of {} texels", format.name))
        .with_help(format!("a 2D image in this format has the type {scalar}[height][width]{channels}")))
}

pub fn sampler(compiler: &mut Compiler, settings: &Expr) -> Compiled<Sampler> {
    let span = &settings.span;
    let fields = match compiler.reference(settings)? {
        Value::Record(fields) => fields,
        other => return Err(compiler.expected("settings such as `{filter: \"linear\"}`", &other, span)),
    };
    let mut sampler = Sampler::default();
    for (name, value) in fields.iter() {
        sampler.set(name, &mut SamplerField { compiler, value, span }).map_err(|error| error.at(span))?;
    }
    sampler.check().map(|()| sampler)
}

struct SamplerField<'a, 'scope> {
    compiler: &'a mut Compiler<'scope>,
    value: &'a Value,
    span: &'a Span,
}

impl SamplerField<'_, '_> {
    fn constant(&mut self, ty: Ty) -> Compiled<i128> {
        let term = self.compiler.meet(self.value, ty, true, self.span)?;
        self.compiler.constant(term, self.span)
    }
}

impl SamplerValue for SamplerField<'_, '_> {
    fn text(&mut self) -> Result<String, Diagnostic> {
        match self.value {
            Value::Text(text) => Ok(text.to_string()),
            other => Err(self.compiler.expected("a string", other, self.span)),
        }
    }

    fn number(&mut self) -> Result<f32, Diagnostic> {
        Ok(f32::from_bits(self.constant(Ty::Typed(ScalarType::F32))? as u32))
    }

    fn flag(&mut self) -> Result<bool, Diagnostic> {
        Ok(self.constant(Ty::Bool)? != 0)
    }
}
