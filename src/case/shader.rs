//! A shader's text, compiled as far as it can be before its dispatch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::shader_text::ShaderText;
use crate::amd::{self, Program, Target};
use crate::base::diag::{Span, suggest};
use crate::formula::compile::{Compiled, Compiler, Purpose, Scope};
use crate::formula::{Term, Ty};
use crate::num::ScalarType;
use crate::shader::{self, CodeObjects, OpenclSource, Overrides};
use crate::spirv::{Module, Scalar, Stage};
use crate::syntax::ast::{self, Name, ShaderBody};

#[derive(Clone)]
pub struct LoadedShader {
    pub text: Arc<ShaderText>,
    pub kind: ShaderKind,
    /// The specialization constants that it must be compiled again for.
    overrides: Overrides,
    pub from_device: bool,
}

#[derive(Clone)]
pub enum ShaderKind {
    /// A compiler's kernel has its own wave size. Any other program is assembled at the dispatch.
    Amd {
        target: Target,
        kernel: Option<Arc<Program>>,
    },
    Module(Arc<Module>),
    OpenclC(Arc<OpenclSource>),
}

/// What compiling needs to know of the case so far.
pub struct Toolchain<'a> {
    pub settings: &'a shader::Settings,
    pub code_objects: &'a CodeObjects,
    pub scope: &'a Scope,
    /// The value of each `spec`, by id.
    pub specs: &'a BTreeMap<u32, (Term, Span)>,
    /// What `threads` has stated, and where.
    pub threads: Option<([u32; 3], &'a Span)>,
    pub deadline: Instant,
}

/// Whether an AMD shader has to be read to know the sizes.
pub fn may_be_kernel(statement: &ast::Shader) -> bool {
    match &statement.body {
        ShaderBody::Inline(template) if Target::from_name(&statement.language.text).is_some() => {
            amd::Artefact::Text(template.text.text()).may_hold_kernel()
        }
        _ => true,
    }
}

pub fn check_language(language: &Name, settings: &shader::Settings) -> Compiled<()> {
    let languages = || Target::ALL.iter().map(|target| target.name()).chain(settings.languages());
    if languages().any(|known| known == language.text) {
        return Ok(());
    }
    let help = suggest(&language.text, languages()).unwrap_or_else(|| {
        format!(
            "the languages are {}, and those named in gtest.yaml",
            languages().collect::<Vec<_>>().join(", ")
        )
    });
    Err(language.span.error(format!("there is no shader language `{}`", language.text)).with_help(help))
}

impl LoadedShader {
    /// Whether it is a stage of a draw.
    pub fn draws(&self) -> bool {
        matches!(&self.kind, ShaderKind::Module(module) if module.stage != Stage::Compute)
    }

    pub fn new(
        mut text: ShaderText,
        target: Option<Target>,
        from_device: bool,
        toolchain: &Toolchain,
    ) -> Compiled<LoadedShader> {
        let no_values = BTreeMap::new();
        let request = toolchain.request(&text, &no_values);
        let overrides = shader::overrides(&request).map_err(|error| text.locate(error))?;
        let kind = match target {
            Some(target) => {
                let compiled =
                    toolchain.code_objects.compile(&request).map_err(|error| text.locate(error))?;
                if compiled.as_ref().is_some_and(|bytes| !amd::Artefact::Binary(bytes).may_hold_kernel()) {
                    let message = "the compiler wrote neither a code object nor an offload bundle";
                    return Err(text
                        .header
                        .error(message)
                        .with_help("its `target` in gtest.yaml says that it does"));
                }
                text.binary = compiled.or(text.binary);
                ShaderKind::Amd { target, kernel: load_kernel(&text, target)? }
            }
            None => match OpenclSource::of(&request).map_err(|error| text.locate(error))? {
                Some(source) => ShaderKind::OpenclC(Arc::new(source)),
                None => ShaderKind::Module(toolchain.compile(&text, &overrides)?),
            },
        };
        Ok(LoadedShader { text: Arc::new(text), kind, overrides, from_device })
    }

    /// Applies the constants that the module has, and returns its size if it decides that.
    pub fn specialize(&mut self, toolchain: &Toolchain) -> Compiled<Option<[u32; 3]>> {
        let module = match &mut self.kind {
            ShaderKind::Module(module) => module,
            ShaderKind::OpenclC(source) if toolchain.threads.is_none() => {
                return Ok(source.required_threads());
            }
            _ => return Ok(None),
        };
        let values = toolchain.spec_values(&module.spec_constants, module.size_constants)?;
        if !self.overrides.types.is_empty() && values != module.specialization {
            *module = toolchain.compile(&self.text, &self.overrides)?;
        }
        *module = module
            .specialize(&values)
            .map_err(|misfit| self.text.header.error(misfit.message).with_suggestion(misfit.help))?;
        if module.kernel.as_ref().is_none_or(|kernel| kernel.states_size) {
            return Ok(Some(module.local_size));
        }
        if let Some((threads, _)) = toolchain.threads.filter(|(threads, _)| *threads != module.local_size) {
            Arc::make_mut(module).local_size = threads;
        }
        Ok(None)
    }

    /// For when every `spec` is stated: on the way there, one value may not yet suit another.
    pub fn check_specialized(&self, toolchain: &Toolchain) -> Compiled<()> {
        match &self.kind {
            ShaderKind::Module(module)
                if !module.specialization.is_empty() && self.overrides.types.is_empty() =>
            {
                shader::check_specialized(module, &toolchain.request(&self.text, &BTreeMap::new()))
                    .map_err(|error| self.text.locate(error))
            }
            _ => Ok(()),
        }
    }
}

fn load_kernel(text: &ShaderText, target: Target) -> Compiled<Option<Arc<Program>>> {
    if !text.artefact().may_hold_kernel() {
        return Ok(None);
    }
    let request = amd::ProgramRequest { target, wave: None, entry: text.entry.as_deref() };
    let mut program = amd::load(text.artefact(), request).map_err(|error| text.locate(error))?;
    if let (Some(kernel), Some(triton)) = (&mut program.kernel, &text.triton) {
        kernel.add_triton_metadata(triton).map_err(|message| text.header.error(message))?;
    }
    Ok(program.kernel.is_some().then(|| Arc::new(program)))
}

impl Toolchain<'_> {
    fn request<'a>(
        &'a self,
        text: &'a ShaderText,
        overrides: &'a BTreeMap<u32, Vec<u8>>,
    ) -> shader::Request<'a> {
        text.request(overrides, self.settings, self.deadline)
    }

    fn compile(&self, text: &ShaderText, overrides: &Overrides) -> Compiled<Arc<Module>> {
        let values = self.spec_values(&overrides.types, overrides.sizes)?;
        let mut module = shader::compile(&self.request(text, &values)).map_err(|error| text.locate(error))?;
        if !overrides.types.is_empty() {
            // A driver ignores the value of a constant that its module does not have.
            let module = Arc::make_mut(&mut module);
            (module.spec_constants, module.specialization) = (overrides.types.clone(), values);
            module.size_constants = overrides.sizes;
        }
        Ok(module)
    }

    /// The bytes that the case has stated so far for these constants. `threads` sets those that are
    /// the shader's sizes, unless a `spec` does.
    fn spec_values(
        &self,
        constants: &BTreeMap<u32, Scalar>,
        size_constants: [Option<u32>; 3],
    ) -> Compiled<BTreeMap<u32, Vec<u8>>> {
        let of_threads = self.threads.into_iter().flat_map(|(sizes, span)| {
            size_constants
                .into_iter()
                .zip(sizes)
                .filter_map(move |(id, size)| Some((id?, Term::int(size), span)))
        });
        let mut values = BTreeMap::new();
        for (id, value, span) in
            of_threads.chain(self.specs.iter().map(|(&id, (value, span))| (id, *value, span)))
        {
            if let Some(&scalar) = constants.get(&id) {
                let mut compiler = Compiler::new(self.scope, Purpose::Constant, self.deadline);
                values.insert(id, spec_bytes(&mut compiler, value, scalar, span)?);
            }
        }
        Ok(values)
    }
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
        Scalar::Bfloat16 => Ty::Typed(ScalarType::Bf16),
        // Formulas have no such floats, so the case gives the bits.
        Scalar::Float8 { .. } => named('u', 8),
    };
    let value = compiler.meet(&value.into(), ty, false, span)?;
    Ok(compiler.constant(value, span)?.to_le_bytes()[..scalar.bytes()].to_vec())
}
