//! WGSL, through naga.

use std::collections::BTreeMap;
use std::error::Error;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::{Request, Version};
use crate::base::diag::TextError;
use crate::num::ScalarType;
use crate::spirv::{Scalar, Stage, with_logical_layouts};

/// The `override`s that have an `@id`.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub types: BTreeMap<u32, Scalar>,
    /// The one that is the workgroup's size along each axis, if one is.
    pub sizes: [Option<u32>; 3],
}

pub fn overrides(text: &str, request: &Request) -> Result<Overrides, TextError> {
    if !text.contains("override") {
        return Ok(Overrides::default());
    }
    let module = parse(text)?;
    let id = |size: Option<naga::Handle<naga::Expression>>| match module.global_expressions[size?] {
        naga::Expression::Override(constant) => module.overrides[constant].id.map(u32::from),
        _ => None,
    };
    let sizes = entry_point(&module, request).and_then(|entry| entry.workgroup_size_overrides);
    Ok(Overrides { types: override_types(&module), sizes: sizes.unwrap_or_default().map(id) })
}

/// Reflection explains a name that is not there.
fn entry_point<'a>(module: &'a naga::Module, request: &Request) -> Option<&'a naga::EntryPoint> {
    let stage = match request.options.stage {
        Stage::Compute => naga::ShaderStage::Compute,
        Stage::Vertex => naga::ShaderStage::Vertex,
        Stage::Fragment => naga::ShaderStage::Fragment,
        _ => return None,
    };
    let of_stage: Vec<_> = module.entry_points.iter().filter(|own| own.stage == stage).collect();
    match (request.entry, &of_stage[..]) {
        (None, [only]) => Some(only),
        (name, _) => of_stage.into_iter().find(|own| own.name == name.unwrap_or("main")),
    }
}

fn override_types(module: &naga::Module) -> BTreeMap<u32, Scalar> {
    let typed = |(_, constant): (_, &naga::Override)| {
        let naga::Scalar { kind, width } = module.types[constant.ty].inner.scalar()?;
        let bits = u32::from(width) * 8;
        let scalar = match kind {
            naga::ScalarKind::Bool => Scalar::Bool,
            naga::ScalarKind::Float => Scalar::Float { bits },
            _ => Scalar::Int { bits, signed: kind == naga::ScalarKind::Sint },
        };
        Some((constant.id?.into(), scalar))
    };
    module.overrides.iter().filter_map(typed).collect()
}

/// The module's bytes, with the request's values for overrides and the defaults for the rest.
pub fn compile(text: &str, request: &Request) -> Result<Vec<u8>, TextError> {
    let (module, values) = (parse(text)?, request.overrides);
    if module.entry_points.is_empty() {
        return Err(TextError::new(
            format!("the shader has no `@{}` entry point", request.options.stage),
            None,
        ));
    }
    if !request.options.flags.is_empty() {
        return Err(TextError::new("WGSL's compiler is built in, and takes no `flags`", None));
    }
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).map_err(|error| {
            // The spans run from the function inwards.
            TextError::new(
                causes(error.as_inner()),
                error.spans().last().and_then(|(span, _)| span.to_range()),
            )
        })?;
    let given = |(id, scalar): (u32, Scalar)| Some((id.to_string(), number(scalar, values.get(&id)?)));
    let constants = override_types(&module).into_iter().filter_map(given).collect();
    let entry = entry_point(&module, request).map(|own| (own.stage, own.name.as_str()));
    let (module, info) = process_overrides(&module, &info, entry, &constants).map_err(|error| {
        let help = "give it a default, or an `@id(N)` and a `spec N = value` above the shader";
        TextError::new(causes(&error), None)
            .with_help(matches!(error, PipelineConstantError::MissingValue(_)).then(|| help.to_owned()))
    })?;
    // WGSL defines every index. The device's robust access does that for buffers.
    let restrict = BoundsCheckPolicy::Restrict;
    let version = request.options.version.unwrap_or(Version::DEFAULT);
    let options = spv::Options {
        lang_version: (1, version.minor),
        flags: spv::WriterFlags::DEBUG,
        bounds_check_policies: BoundsCheckPolicies {
            index: restrict,
            // naga's way to clamp unsigned coordinates is invalid SPIR-V.
            image_load: if has_unsigned_texel_load(&module, &info) {
                BoundsCheckPolicy::ReadZeroSkipWrite
            } else {
                restrict
            },
            ..Default::default()
        },
        debug_info: request.options.debug_lines.then_some(spv::DebugInfo {
            source_code: text,
            file_name: "shader.wgsl",
            // Debian's validator is older than WGSL's number.
            language: spv::SourceLanguage::Unknown,
        }),
        force_loop_bounding: false,
        use_storage_input_output_16: false,
        ..Default::default()
    };
    let mut words = spv::write_vec(&module, &info, &options, None)
        .map_err(|error| TextError::new(causes(&error), None))?;
    // Earlier versions cannot convert between layouts, and need that for workgroup memory alone.
    if version > Version::V1_3 {
        words = with_logical_layouts(&words).map_err(|message| TextError::new(message, None))?;
    }
    Ok(bytemuck::cast_slice(&words).to_vec())
}

fn parse(text: &str) -> Result<naga::Module, TextError> {
    naga::front::wgsl::parse_str(text).map_err(|error| {
        let labels = error.labels().map(|(_, label)| label);
        let notes: Vec<&str> = labels.chain(error.notes()).filter(|note| !note.is_empty()).collect();
        TextError::new(error.message(), error.labels().next().and_then(|(span, _)| span.to_range()))
            .with_help((!notes.is_empty()).then(|| notes.join("\n")))
    })
}

fn number(scalar: Scalar, bytes: &[u8]) -> f64 {
    let ty = ScalarType::from_name(&scalar.to_string()).unwrap_or(ScalarType::U32);
    let value = ty.read(bytes);
    ty.float().map_or(value as f64, |float| float.value(value as u64))
}

fn has_unsigned_texel_load(module: &naga::Module, info: &ModuleInfo) -> bool {
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries =
        module.entry_points.iter().enumerate().map(|(at, entry)| (&entry.function, info.get_entry_point(at)));
    functions.chain(entries).any(|(function, info)| {
        function.expressions.iter().any(|(_, expression)| {
            let &naga::Expression::ImageLoad { coordinate, .. } = expression else { return false };
            info[coordinate].ty.inner_with(&module.types).scalar_kind() == Some(naga::ScalarKind::Uint)
        })
    })
}

fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
