//! A `shader` statement: its text with each `${}` replaced, the way back from that text to the
//! case's lines, and its compiled form.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::declarations::Declarations;
use super::kernel;
use crate::amd::{Artefact, Program, Target};
use crate::base::diag::{Diagnostic, Source, Span, TextError, suggest};
use crate::formula::compile::{Compiled, Compiler, Purpose, Value};
use crate::formula::{Term, Ty, Type};
use crate::num::ScalarType;
use crate::shader::{self, Code};
use crate::spirv::{Module, Scalar};
use crate::syntax::{self, ast};

const BINARY_ENDINGS: [&str; 7] = ["bin", "spv", "o", "so", "co", "hsaco", "elf"];

#[derive(Debug)]
pub struct ShaderText {
    /// The statement's first line.
    pub header: Span,
    pub entry: Option<String>,
    /// Empty if the shader is binary.
    pub text: String,
    pub binary: Option<Vec<u8>>,
    /// Where each piece of `text` starts, its source, and whether it is the value of a `${}`.
    pieces: Vec<(usize, Span, bool)>,
}

#[derive(Clone)]
pub struct Shader {
    pub text: Arc<ShaderText>,
    pub kind: ShaderKind,
    /// Its program, if it is a compiler's kernel.
    pub kernel: Option<Arc<Program>>,
    /// The specialization constants that it must be compiled again for.
    overrides: BTreeMap<u32, Scalar>,
    pub from_device: bool,
}

#[derive(Clone)]
pub enum ShaderKind {
    /// Assembled at the dispatch, when its wave size is known.
    Rdna2(Target),
    Module(Arc<Module>),
}

pub fn read(declarations: &mut Declarations, statement: &ast::Shader) -> Compiled<Shader> {
    let (language, settings) = (&statement.language, &declarations.environment.compilers);
    let languages = || Target::ALL.iter().map(|target| target.name()).chain(settings.languages());
    if !languages().any(|known| known == language.text) {
        let help = suggest(&language.text, languages()).unwrap_or_else(|| {
            format!(
                "the languages are {}, and those named in gtest.yaml",
                languages().collect::<Vec<_>>().join(", ")
            )
        });
        return Err(language
            .span
            .error(format!("there is no shader language `{}`", language.text))
            .with_help(help));
    }
    let (text, from_device) =
        declarations.constants(&language.span, |compiler| expand(compiler, statement))?;
    let overrides = shader::overrides(&text.request(declarations, &BTreeMap::new()))
        .map_err(|error| text.locate(error))?;
    let kind = match Target::from_name(&language.text) {
        Some(target) => ShaderKind::Rdna2(target),
        None => ShaderKind::Module(text.compile(declarations, &overrides)?),
    };
    let kernel = match kind {
        ShaderKind::Rdna2(target) => kernel::load(&text, target)?,
        ShaderKind::Module(_) => None,
    };
    Ok(Shader { text: Arc::new(text), kind, kernel, overrides, from_device })
}

fn expand(compiler: &mut Compiler, statement: &ast::Shader) -> Compiled<ShaderText> {
    let entry = statement.entry.as_ref().map(|entry| compiler.text(entry)).transpose()?;
    let header = statement.language.span.clone();
    let mut shader = ShaderText { header, entry, text: String::new(), binary: None, pieces: Vec::new() };
    match &statement.body {
        ast::ShaderBody::Inline(template) => shader.fill(compiler, template)?,
        ast::ShaderBody::File(name) => {
            let path = name.span.source.beside(&compiler.text(name)?);
            if path
                .extension()
                .is_some_and(|own| BINARY_ENDINGS.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
            {
                let unreadable = |error| name.span.error(format!("cannot read {}: {error}", path.display()));
                shader.binary = Some(std::fs::read(&path).map_err(unreadable)?);
            } else {
                let source = Source::read(&path).map_err(|error| error.at(&name.span))?;
                shader.fill(compiler, &syntax::template(Span::new(&source, 0..source.text.len()))?)?;
            }
        }
    }
    Ok(shader)
}

impl ShaderText {
    fn fill(&mut self, compiler: &mut Compiler, template: &ast::Template) -> Compiled<()> {
        let mut position = template.text.range.start;
        let mut copy_until = |shader: &mut ShaderText, skipped: Range<usize>| {
            let literal = Span::new(&template.text.source, position..skipped.start);
            shader.pieces.push((shader.text.len(), literal.clone(), false));
            shader.text += literal.text();
            position = skipped.end;
        };
        for (hole, formula) in &template.holes {
            copy_until(self, hole.range.clone());
            self.pieces.push((self.text.len(), hole.clone(), true));
            self.text += &interpolated(compiler, formula)?;
        }
        copy_until(self, template.text.range.end..template.text.range.end);
        Ok(())
    }

    fn request<'a>(
        &'a self,
        declarations: &'a Declarations,
        overrides: &'a BTreeMap<u32, Vec<u8>>,
    ) -> shader::Request<'a> {
        let origin = self.pieces.first().map_or(&self.header, |(_, span, _)| span);
        shader::Request {
            language: self.header.text(),
            code: self.binary.as_deref().map_or(Code::Text(&self.text), Code::Binary),
            entry: self.entry.as_deref(),
            overrides,
            directory: origin.source.path.parent().unwrap_or(Path::new("")),
            settings: &declarations.environment.compilers,
            deadline: declarations.deadline,
        }
    }

    fn compile(
        &self,
        declarations: &Declarations,
        overrides: &BTreeMap<u32, Scalar>,
    ) -> Compiled<Arc<Module>> {
        let values = spec_values(declarations, overrides)?;
        let mut module =
            shader::compile(&self.request(declarations, &values)).map_err(|error| self.locate(error))?;
        if !overrides.is_empty() {
            // A driver ignores the value of a constant that its module does not have.
            let module = Arc::make_mut(&mut module);
            (module.spec_constants, module.specialization) = (overrides.clone(), values);
        }
        Ok(module)
    }

    pub fn artefact(&self) -> Artefact<'_> {
        self.binary.as_deref().map_or(Artefact::Text(&self.text), Artefact::Binary)
    }

    /// The source of some bytes of the text; of the whole statement if there are none.
    pub fn span_of(&self, range: Option<Range<usize>>) -> Span {
        let Some(range) = range.filter(|_| !self.pieces.is_empty()) else { return self.header.clone() };
        let source_of = |byte: usize| {
            let (start, span, is_value) =
                &self.pieces[self.pieces.partition_point(|(start, ..)| *start <= byte) - 1];
            let at = span.range.start + byte - start;
            if *is_value { span.range.clone() } else { at..at + 1 }
        };
        let last = range.end.saturating_sub(1).max(range.start);
        Span::new(&self.pieces[0].1.source, source_of(range.start).start..source_of(last).end)
    }

    pub fn locate(&self, error: TextError) -> Diagnostic {
        let span = self.span_of(error.range.clone());
        let expanded = error.range.filter(|_| span.line_text().contains("${")).map(|range| {
            let line = Span::new(&Source::new("", &self.text), range);
            format!("the line reads `{}`", line.line_text().trim())
        });
        expanded
            .into_iter()
            .fold(span.error(error.message).with_suggestion(error.help), Diagnostic::with_more_help)
    }
}

fn interpolated(compiler: &mut Compiler, formula: &ast::Expr) -> Compiled<String> {
    let term = match compiler.reference(formula)? {
        Value::Text(text) => return Ok(text.to_string()),
        Value::Type(Type::Scalar(ty)) => return Ok(ty.to_string()),
        other => compiler.term(other, &formula.span)?,
    };
    let value = compiler.constant(term, &formula.span)?;
    match term.ty.float().map(|float| float.value(value as u64)) {
        None => Ok(value.to_string()),
        // The digits of the f64 are exact for a reader of any width.
        Some(real) if real.is_finite() => Ok(format!("{real:?}")),
        Some(_) => Err(formula
            .span
            .error("an infinity or NaN has no text in a shader")
            .with_help("write its `bits(...)`")),
    }
}

impl Shader {
    /// Applies the constants that the module has, and returns its size.
    pub fn specialize(&mut self, declarations: &Declarations) -> Compiled<Option<[u32; 3]>> {
        let ShaderKind::Module(module) = &mut self.kind else { return Ok(None) };
        let values = spec_values(declarations, &module.spec_constants)?;
        if !self.overrides.is_empty() && values != module.specialization {
            *module = self.text.compile(declarations, &self.overrides)?;
        }
        *module = module
            .specialize(&values)
            .map_err(|misfit| self.text.header.error(misfit.message).with_suggestion(misfit.help))?;
        Ok(Some(module.local_size))
    }
}

/// The bytes that the case has stated so far for these constants.
fn spec_values(
    declarations: &Declarations,
    constants: &BTreeMap<u32, Scalar>,
) -> Compiled<BTreeMap<u32, Vec<u8>>> {
    let mut values = BTreeMap::new();
    for (id, (value, span)) in &declarations.specs {
        if let Some(&scalar) = constants.get(id) {
            values.insert(
                *id,
                spec_bytes(&mut declarations.compiler(Purpose::Constant), *value, scalar, span)?,
            );
        }
    }
    Ok(values)
}

/// An untyped value takes the constant's type, and an integer may differ from it in sign.
fn spec_bytes(compiler: &mut Compiler, value: Term, scalar: Scalar, span: &Span) -> Compiled<Vec<u8>> {
    let named = |letter: char, bits: u32| {
        ScalarType::from_name(&format!("{letter}{bits}")).map_or(value.ty, Ty::Typed)
    };
    let ty = match scalar {
        Scalar::Bool if value == Term::int(0) || value == Term::int(1) => Ty::Int,
        Scalar::Bool => Ty::Bool,
        Scalar::Int { bits, .. } if value.ty == named('i', bits) => value.ty,
        Scalar::Int { bits, .. } => named('u', bits),
        Scalar::Float { bits } => named('f', bits),
    };
    let value = compiler.meet(&value.into(), ty, false, span)?;
    Ok(compiler.constant(value, span)?.to_le_bytes()[..scalar.bytes()].to_vec())
}
