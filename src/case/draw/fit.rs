//! Whether a draw's shaders, buffers and settings go together. Where they do not, Vulkan defines no result.

use super::StageShader;
use super::state::{self, topology_name};
use crate::base::diag::Diagnostic;
use crate::exec::{Bindings, DrawSettings, Format, Numeric};
use crate::formula::compile::{BufferDeclaration, Compiled};
use crate::spirv::{Module, Stage, Varying};

pub fn check_stages(shaders: &[StageShader], settings: &DrawSettings) -> Compiled<()> {
    let has = |stage: Stage| shaders.iter().any(|shader| shader.module.stage == stage);
    let parts = [
        has(Stage::TessellationControl),
        has(Stage::TessellationEvaluation),
        topology_name(&settings.state) == "patch_list",
    ];
    if parts.contains(&true) && parts.contains(&false) {
        return Err(Diagnostic::new(
            "tessellation needs both of its shaders, and the topology \"patch_list\"",
        ));
    }
    // A draw that only clears runs no shader.
    if settings.vertices.count == 0 {
        return Ok(());
    }
    shaders.iter().try_for_each(|shader| check_primitive(shader, topology_name(&settings.state)))?;
    let (vertex, last) = (&shaders[0], &shaders[shaders.len() - 1]);
    for input in &vertex.module.inputs {
        let place = format!("the vertex shader reads location {}", input.location);
        let Some(attribute) = settings.vertices.attributes.iter().find(|own| own.location == input.location)
        else {
            return Err(Diagnostic::new(format!("{place}, and nothing fills it"))
                .with_help("give it a buffer with `draw {vertices: [...]}`"));
        };
        check_numbers(input, attribute.format, &place)?;
    }
    // `--validate` matches the locations one by one.
    for pair in shaders.windows(2).filter(|pair| pair[0].module.outputs.is_empty()) {
        if let Some(input) = pair[1].module.inputs.first() {
            let message = format!(
                "this shader reads location {}, and the {} shader writes none",
                input.location, pair[0].module.stage
            );
            return Err(pair[1].text.header.error(message));
        }
    }
    for output in last.module.outputs.iter().filter(|_| last.module.stage == Stage::Fragment) {
        if let Some(target) = settings.framebuffer.colours.get(output.location as usize) {
            check_numbers(
                output,
                target.format,
                &format!("the fragment shader writes location {}", output.location),
            )?;
        }
    }
    Ok(())
}

fn check_primitive(shader: &StageShader, topology: &str) -> Compiled<()> {
    let corners = ["point", "line", "triangle"].iter().position(|kind| topology.starts_with(kind));
    let given = corners.map(|index| (index as u32 + 1) << u32::from(topology.ends_with("adjacency")));
    match shader.module.primitive_vertices.zip(given).filter(|(taken, given)| taken != given) {
        Some((taken, given)) => Err(shader.text.header.error(format!(
            "this shader takes primitives of size {taken}, and \"{topology}\" has {given} vertices in each"
        ))),
        None => Ok(()),
    }
}

fn check_numbers(varying: &Varying, format: &Format, place: &str) -> Compiled<()> {
    let kind = |numeric: Numeric| match numeric {
        Numeric::Uint => "unsigned integers",
        Numeric::Sint => "signed integers",
        _ => "floats",
    };
    match varying.numeric.map(kind).filter(|&own| own != kind(format.numeric)) {
        Some(own) => Err(Diagnostic::new(format!(
            "{place} as {own}, and {} holds {}",
            format.name,
            kind(format.numeric)
        ))),
        None => Ok(()),
    }
}

/// A target lives apart from its buffer while the draw runs.
pub fn check_overlap(
    joined: &Module,
    bindings: &Bindings,
    settings: &DrawSettings,
    buffers: &[BufferDeclaration],
) -> Compiled<()> {
    let mut others = joined.bound(bindings).chain(settings.vertices.buffers());
    match others.find(|other| settings.framebuffer.targets().any(|target| target.bound.overlaps(other))) {
        Some(both) => Err(Diagnostic::new(format!(
            "`{}` is a target of this draw, and also one of its inputs",
            buffers[both.buffer].name
        ))),
        None => Ok(()),
    }
}

/// The features that no capability of the shaders names.
pub fn needs(shaders: &[StageShader], settings: &DrawSettings) -> impl Iterator<Item = &'static str> {
    let stores =
        shaders.iter().filter(|shader| shader.module.has_storage()).map(|shader| match shader.module.stage {
            Stage::Fragment => "fragmentStoresAndAtomics",
            _ => "vertexPipelineStoresAndAtomics",
        });
    let has_byte_indices = matches!(settings.vertices.indices, Some((_, 1)));
    state::needs(&settings.state).chain(stores).chain(has_byte_indices.then_some("indexTypeUint8"))
}
