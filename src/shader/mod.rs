//! A shader's text or binary -> a validated, reflected SPIR-V module.
//!
//! No module leaves here that SPIRV-Tools has not validated, now or when it was cached.

mod assembly;
mod code_object;
mod compilers;
mod hlsl;
mod include;
mod lines;
mod opencl;
mod options;
mod settings;
mod source;
mod tool;
mod validate;
mod wgsl;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use lru::LruCache;

use crate::base::cache::{Cache, Key};
use crate::base::diag::{TextError, suggest};
use crate::spirv::Module;
pub use code_object::CodeObjects;
use include::{Expanded, Unresolved};
pub use opencl::{OpenclSource, unplaced_error};
pub use options::{Options, Version, arguments, validator_arguments};
pub use settings::{Compiler, Settings};
pub use source::at_instruction;
use validate::Validated;
pub use wgsl::Overrides;

/// Modules that a process keeps, so that the cases of a file share one.
const RECENT_MODULES: NonZeroUsize = NonZeroUsize::new(256).unwrap();

#[derive(Clone, Copy)]
pub enum Code<'a> {
    Text(&'a str),
    /// The bytes of a `.spv` file.
    Binary(&'a [u8]),
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub language: &'a str,
    pub code: Code<'a>,
    pub entry: Option<&'a str>,
    pub options: &'a Options,
    /// Little-endian values for some of the shader's [`overrides`].
    pub overrides: &'a BTreeMap<u32, Vec<u8>>,
    /// Where `#include` looks first.
    pub directory: &'a Path,
    pub settings: &'a Settings,
    /// A tool that is still running then is killed, which gives an error.
    pub deadline: Instant,
}

pub fn compile(request: &Request) -> Result<Arc<Module>, TextError> {
    let text = match request.code {
        Code::Text(text) => text,
        Code::Binary(bytes) => {
            if !request.options.flags.is_empty() {
                return Err(TextError::new("no compiler reads a binary, so it takes no `flags`", None));
            }
            return cached(request, &[], &[bytes], || validate::binary(bytes, "invalid SPIR-V", request));
        }
    };
    let language = Language::of(request)?;
    let expanded = Expanded::new(text, request, language.unresolved_includes())?;
    compile_text(language, &expanded.text, request).map_err(|error| expanded.locate(error))
}

/// Validates a module again, with its specialization constants at their values.
pub fn check_specialized(module: &Module, request: &Request) -> Result<(), TextError> {
    let options = &Options { optimize: Vec::new(), ..request.options.clone() };
    let request = &Request { entry: Some(&module.entry), options, ..*request };
    let values = format!("frozen {:?}", module.specialization);
    let heading = "with these `spec` values the SPIR-V is invalid";
    let validated = || validate::binary(bytemuck::cast_slice(&module.frozen()), heading, request);
    cached(request, &[], &[module.hash.as_bytes(), values.as_bytes()], validated).map(drop)
}

/// The specialization constants that take their values when the shader is compiled, as WGSL's do.
pub fn overrides(request: &Request) -> Result<Overrides, TextError> {
    let (Code::Text(text), Ok(language @ Language::Wgsl)) = (request.code, Language::of(request)) else {
        return Ok(Overrides::default());
    };
    let expanded = Expanded::new(text, request, language.unresolved_includes())?;
    wgsl::overrides(&expanded.text, request).map_err(|error| expanded.locate(error))
}

#[derive(Clone, Copy)]
enum Language<'a> {
    Assembly,
    Glsl,
    Hlsl,
    Wgsl,
    Configured(&'a Compiler),
}

impl<'a> Language<'a> {
    const BUILT_IN: [(&'static str, Language<'static>); 4] = [
        ("spirv", Language::Assembly),
        ("glsl", Language::Glsl),
        ("hlsl", Language::Hlsl),
        ("wgsl", Language::Wgsl),
    ];

    fn of(request: &Request<'a>) -> Result<Language<'a>, TextError> {
        let name = request.language;
        let configured = request.settings.compilers.get(name).map(Language::Configured);
        let built_in = Language::BUILT_IN.iter().find(|(known, _)| *known == name).map(|&(_, it)| it);
        configured.or(built_in).ok_or_else(|| {
            let help = "name its compiler under `shaders: compilers:` in gtest.yaml".to_owned();
            TextError::new(format!("unknown shader language `{name}`"), None)
                .with_help(suggest(name, request.settings.languages()).unwrap_or(help))
        })
    }

    fn unresolved_includes(self) -> Unresolved {
        match self {
            Language::Assembly | Language::Wgsl => Unresolved::Refuse,
            Language::Glsl | Language::Hlsl => Unresolved::ErrorDirective,
            Language::Configured(_) => Unresolved::Keep,
        }
    }
}

fn compile_text(language: Language, text: &str, request: &Request) -> Result<Arc<Module>, TextError> {
    let from_text = |tools: &[&tool::Tool], build: &dyn Fn() -> Result<Validated, TextError>| {
        let overrides = format!("{:?}", request.overrides);
        cached(request, tools, &[request.language.as_bytes(), text.as_bytes(), overrides.as_bytes()], build)
    };
    match language {
        Language::Assembly => from_text(&[&tool::SPIRV_AS], &|| assembly::assemble(text, request)),
        Language::Glsl => {
            // Whichever function it calls, the module's entry point is `main`.
            let inputs = ["glsl", text, request.entry.unwrap_or("main")].map(str::as_bytes);
            cached(&Request { entry: None, ..*request }, &[&tool::GLSLANG], &inputs, || {
                validate::compiled(&compilers::glsl(text, request)?, "glslang", request)
            })
        }
        Language::Hlsl => from_text(&[hlsl::compiler()], &|| hlsl::compile(text, request))
            .and_then(|module| hlsl::refuse_shared_registers(&module).map(|()| module)),
        Language::Wgsl => {
            from_text(&[], &|| validate::compiled(&wgsl::compile(text, request)?, "naga", request))
        }
        Language::Configured(compiler) => {
            // It may read files that we cannot know of, so it always runs.
            let bytes = compilers::configured(compiler, text, request)?;
            if [&b"\x7fELF"[..], b"__CLANG_OFFLOAD", b"CCOB"].iter().any(|magic| bytes.starts_with(magic)) {
                let help =
                    "if it is for an AMD chip, add `target: rdna3` or the like to the compiler in gtest.yaml";
                return Err(
                    TextError::new("the compiler wrote a code object", None).with_help(help.to_owned())
                );
            }
            cached(request, &[], &[&bytes], || validate::compiled(&bytes, "the compiler", request))
        }
    }
}

/// The module that `build` makes, which depends on nothing but the entry, the options, the tools and the inputs.
fn cached(
    request: &Request,
    tools: &[&tool::Tool],
    inputs: &[&[u8]],
    build: impl FnOnce() -> Result<Validated, TextError>,
) -> Result<Arc<Module>, TextError> {
    static RECENT: LazyLock<Mutex<LruCache<Key, Arc<Module>>>> =
        LazyLock::new(|| Mutex::new(LruCache::new(RECENT_MODULES)));
    let recent = || RECENT.lock().unwrap_or_else(std::sync::PoisonError::into_inner);

    let options = format!("{:?}", request.options);
    let mut parts = vec![request.entry.unwrap_or("").as_bytes(), options.as_bytes(), tool::own_identity()];
    let optimizer = (!request.options.optimize.is_empty()).then_some(&tool::SPIRV_OPT);
    for tool in tools.iter().copied().chain([&tool::SPIRV_VAL]).chain(optimizer) {
        parts.push(tool.identity()?);
    }
    let key = Key::of(&[&parts, inputs].concat());
    if let Some(module) = recent().get(&key) {
        return Ok(Arc::clone(module));
    }
    let validated = match Cache::user().get(key).and_then(|bytes| Validated::from_bytes(&bytes)) {
        Some(validated) => validated,
        None => {
            build()?.optimized(request).inspect(|validated| Cache::user().put(key, &validated.to_bytes()))?
        }
    };
    let module = Arc::new(validated.reflect(request.options.stage, request.entry)?);
    recent().put(key, Arc::clone(&module));
    Ok(module)
}

/// The bytes of a line, counted from 1, from the column on, or else without its indentation.
fn line_range(text: &str, line: usize, column: Option<usize>) -> Option<std::ops::Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.checked_sub(1)?).map(str::len).sum();
    let line = lines.next()?.trim_end();
    let column = column.map(|column| column.saturating_sub(1)).filter(|&at| line.is_char_boundary(at));
    Some(start + column.unwrap_or(line.len() - line.trim_start().len())..start + line.len())
}
