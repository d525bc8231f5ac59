//! HLSL, through DXC where that is installed, and through glslang elsewhere.

use super::compilers::{glslang, run_on_file};
use super::lines::logical_lines;
use super::tool::{DXC, GLSLANG, Tool};
use super::validate::{self, Validated};
use super::{Request, Version};
use crate::base::diag::TextError;
use crate::spirv::{DescriptorKind, Module, Stage};

pub fn compiler() -> &'static Tool {
    if DXC.is_installed() { &DXC } else { &GLSLANG }
}

pub fn compile(text: &str, request: &Request) -> Result<Validated, TextError> {
    let entry = request.entry.unwrap_or("main");
    if DXC.is_installed() {
        return validate::compiled(&dxc(text, entry, request)?, "dxc", request);
    }
    let mut options = vec!["-D", "--auto-map-bindings", "-e", entry];
    options.extend(names_16_bit_type(text).then_some("--hlsl-enable-16bit-types"));
    // glslang's HLSL buffers are not valid in later versions of SPIR-V.
    validate::compiled(&glslang(text, &options, Version::V1_3, request)?, "glslang", request)
}

fn dxc(text: &str, entry: &str, request: &Request) -> Result<Vec<u8>, TextError> {
    let profile = match request.options.stage {
        Stage::Compute => "cs_6_6",
        Stage::Vertex => "vs_6_6",
        Stage::TessellationControl => "hs_6_6",
        Stage::TessellationEvaluation => "ds_6_6",
        Stage::Geometry => "gs_6_6",
        Stage::Fragment => "ps_6_6",
    };
    let version = request.options.version.unwrap_or(Version::DEFAULT);
    let environment = if version.minor == 4 { "vulkan1.1spirv1.4" } else { version.vulkan() };
    run_on_file(text, "shader.hlsl", "dxc", request, |input, output| {
        let mut command = DXC.command()?;
        command.args(["-spirv", "-T", profile, "-E", entry, &format!("-fspv-target-env={environment}")]);
        command.args(names_16_bit_type(text).then_some("-enable-16bit-types"));
        command.args(request.options.debug_lines.then_some("-fspv-debug=line"));
        command.args(&request.options.flags).arg(input).arg("-Fo").arg(output);
        command.current_dir(input.parent().unwrap_or(input));
        Ok(command)
    })
}

/// Turning these types on also makes `half` 16 bits wide, so a word in a comment must not do it.
fn names_16_bit_type(text: &str) -> bool {
    let is_type = |word: &str| {
        let shape = ["float16_t", "int16_t", "uint16_t"].iter().find_map(|scalar| word.strip_prefix(scalar));
        shape.is_some_and(|shape| {
            matches!(shape.as_bytes(), [] | [b'1'..=b'4'] | [b'1'..=b'4', b'x', b'1'..=b'4'])
        })
    };
    logical_lines(text).any(|(_, code)| {
        let outside_quotes = code.split('"').step_by(2);
        outside_quotes.flat_map(|code| code.split(|it: char| !it.is_alphanumeric() && it != '_')).any(is_type)
    })
}

/// Both compilers ignore a register's letter, so `t0` and `u0` would silently be one buffer.
pub fn refuse_shared_registers(module: &Module) -> Result<(), TextError> {
    for aliases in module.descriptors_by_binding() {
        let mut resources = aliases.iter().filter(|own| !matches!(own.kind, DescriptorKind::Sampler));
        if let (Some(first), Some(second)) = (resources.next(), resources.next()) {
            let [first_name, second_name] =
                [first, second].map(|own| own.name.as_deref().unwrap_or("a block"));
            let message = format!(
                "`{first_name}` and `{second_name}` both have binding {} of set {}",
                first.binding, first.set
            );
            return Err(TextError::new(message, None)
                .with_help("a register's number is its binding: number them apart".to_owned()));
        }
    }
    Ok(())
}
