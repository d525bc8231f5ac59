//! A `shader` statement's text with each `${}` replaced, and the way back from it to the case's lines.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use crate::amd::kernel::TritonMetadata;
use crate::amd::{Artefact, Target};
use crate::base::diag::{Diagnostic, Source, Span, TextError};
use crate::base::inputs;
use crate::formula::Type;
use crate::formula::compile::{Compiled, Compiler, Value};
use crate::shader::{self, Code, Options, Version};
use crate::spirv::Stage;
use crate::syntax::{self, ast};

const BINARY_ENDINGS: [&str; 7] = ["bin", "spv", "o", "so", "co", "hsaco", "elf"];

#[derive(Debug)]
pub struct ShaderText {
    /// The statement's first line.
    pub header: Span,
    pub entry: Option<String>,
    pub options: Options,
    /// Empty if the shader is binary.
    pub text: String,
    pub binary: Option<Vec<u8>>,
    /// From the JSON file beside an AMD shader's.
    pub triton: Option<TritonMetadata>,
    /// Where each piece of `text` starts, its source, and whether it is the value of a `${}`.
    pieces: Vec<(usize, Span, bool)>,
}

/// Tells one `shader` statement from another, by where it stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShaderId(usize, usize);

impl ShaderId {
    pub fn of(header: &Span) -> ShaderId {
        ShaderId(Arc::as_ptr(&header.source).addr(), header.range.start)
    }
}

/// `required` are the names in the test's `require` statements.
pub fn expand(compiler: &mut Compiler, statement: &ast::Shader, required: &[String]) -> Compiled<ShaderText> {
    let entry = statement.entry.as_ref().map(|entry| compiler.text(entry)).transpose()?;
    let header = statement.language.span.clone();
    let options = options(compiler, statement, required)?;
    let mut shader = ShaderText {
        header,
        entry,
        options,
        text: String::new(),
        binary: None,
        triton: None,
        pieces: Vec::new(),
    };
    match &statement.body {
        ast::ShaderBody::Inline(template) => shader.fill(compiler, template)?,
        ast::ShaderBody::File(name) => {
            let path = name.span.source.beside(&compiler.text(name)?);
            if Target::from_name(&statement.language.text).is_some() {
                shader.triton = triton_metadata(&path, &name.span)?;
            }
            if is_binary(&path) {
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

/// A code object may have any name, such as `a.out`.
fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let read_start = |file: File| file.take(32).read_to_end(&mut start);
    path.extension().is_some_and(|own| BINARY_ENDINGS.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
        || path.is_file()
            && File::open(path).and_then(read_start).is_ok()
            && Artefact::Binary(&start).may_hold_kernel()
}

/// Triton writes `add.json` beside `add.amdgcn` and `add.hsaco`.
fn triton_metadata(shader: &Path, name: &Span) -> Compiled<Option<TritonMetadata>> {
    let path = shader.with_extension("json");
    if path == shader {
        return Err(name
            .error("this is metadata, not a shader")
            .with_help("name the `.amdgcn` or `.hsaco` file beside it"));
    }
    inputs::note(&path);
    let Ok(source) = Source::read(&path) else { return Ok(None) };
    TritonMetadata::from_json(&source.text)
        .map_err(|message| name.error(format!("{}: {message}", path.display())))
}

fn options(compiler: &mut Compiler, statement: &ast::Shader, required: &[String]) -> Compiled<Options> {
    let ast::Shader { stage, version, flags, validator, optimize, .. } = statement;
    let clauses = [version, flags, validator, optimize].into_iter().flatten().map(|clause| &clause.span);
    let first = stage.iter().map(|stage| &stage.span).chain(clauses).next();
    if let (Some(span), Some(_)) = (first, Target::from_name(&statement.language.text)) {
        return Err(span.error("this belongs to a shader that becomes SPIR-V"));
    }
    Ok(Options {
        debug_lines: false,
        stage: stage.as_ref().and_then(|stage| Stage::named(&stage.text)).unwrap_or_default(),
        version: clause(compiler, version, Version::parse)?,
        flags: clause(compiler, flags, shader::arguments)?.unwrap_or_default(),
        validator: clause(compiler, validator, shader::validator_arguments)?.unwrap_or_default(),
        optimize: clause(compiler, optimize, shader::arguments)?.unwrap_or_default(),
        required: required.to_vec(),
    })
}

fn clause<T>(
    compiler: &mut Compiler,
    stated: &Option<ast::Expr>,
    parse: fn(&str) -> Result<T, String>,
) -> Compiled<Option<T>> {
    let Some(stated) = stated else { return Ok(None) };
    parse(&compiler.text(stated)?).map(Some).map_err(|message| stated.span.error(message))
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

    pub(super) fn request<'a>(
        &'a self,
        overrides: &'a BTreeMap<u32, Vec<u8>>,
        settings: &'a shader::Settings,
        deadline: Instant,
    ) -> shader::Request<'a> {
        shader::Request {
            language: self.header.text(),
            code: self.binary.as_deref().map_or(Code::Text(&self.text), Code::Binary),
            entry: self.entry.as_deref(),
            options: &self.options,
            overrides,
            directory: self.directory(),
            settings,
            deadline,
        }
    }

    /// Where an `#include` starts from.
    fn directory(&self) -> &Path {
        let origin = self.pieces.first().map_or(&self.header, |(_, span, _)| span);
        origin.source.path.parent().unwrap_or(Path::new(""))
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
