//! WGSL, through naga.

use std::collections::BTreeMap;
use std::error::Error;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::base::diag::TextError;
use crate::num::ScalarType;
use crate::spirv::Scalar;

/// The type of each `override` that has an `@id`.
pub fn overrides(text: &str) -> Result<BTreeMap<u32, Scalar>, TextError> {
    if !text.contains("override") {
        return Ok(BTreeMap::new());
    }
    parse(text).map(|module| override_types(&module))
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

/// The module's bytes, with these little-endian values for overrides and the defaults for the rest.
pub fn compile(
    text: &str,
    entry: Option<&str>,
    values: &BTreeMap<u32, Vec<u8>>,
) -> Result<Vec<u8>, TextError> {
    let module = parse(text)?;
    if module.entry_points.is_empty() {
        return Err(TextError::new("the shader has no `@compute` entry point", None));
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
    // Reflection explains a name that is not there.
    let entry = module
        .entry_points
        .iter()
        .find(|own| Some(own.name.as_str()) == entry)
        .map(|own| (own.stage, own.name.as_str()));
    let (module, info) = process_overrides(&module, &info, entry, &constants).map_err(|error| {
        let help = "give it a default, or an `@id(N)` and a `spec N = value` above the shader";
        TextError::new(causes(&error), None)
            .with_help(matches!(error, PipelineConstantError::MissingValue(_)).then(|| help.to_owned()))
    })?;
    // WGSL defines every index. The device's robust access does that for buffers.
    let restrict = BoundsCheckPolicy::Restrict;
    let options = spv::Options {
        lang_version: (1, 5),
        flags: spv::WriterFlags::DEBUG,
        bounds_check_policies: BoundsCheckPolicies {
            index: restrict,
            image_load: restrict,
            ..Default::default()
        },
        force_loop_bounding: false,
        use_storage_input_output_16: false,
        ..Default::default()
    };
    let words = spv::write_vec(&module, &info, &options, None)
        .map_err(|error| TextError::new(causes(&error), None))?;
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

fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
