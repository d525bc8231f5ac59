//! WGSL, through naga.

use std::error::Error;

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::diag::TextError;

/// The module's bytes. Overrides take their default values.
pub fn compile(text: &str) -> Result<Vec<u8>, TextError> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| {
        let labels = error.labels().map(|(_, label)| label);
        let notes: Vec<&str> = labels.chain(error.notes()).filter(|note| !note.is_empty()).collect();
        TextError::new(error.message(), error.labels().next().and_then(|(span, _)| span.to_range()))
            .with_help((!notes.is_empty()).then(|| notes.join("\n")))
    })?;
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
    let (module, info) =
        naga::back::pipeline_constants::process_overrides(&module, &info, None, &Default::default())
            .map_err(|error| {
                TextError::new(causes(&error), None)
                    .with_help("give the override a default, such as `= ${value}`".to_owned())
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
        ..Default::default()
    };
    let words = spv::write_vec(&module, &info, &options, None)
        .map_err(|error| TextError::new(causes(&error), None))?;
    Ok(bytemuck::cast_slice(&words).to_vec())
}

fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
