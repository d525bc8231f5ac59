//! Reads VkRunner's format: its sections here, and the lines of `[test]` in `commands`.

mod commands;
mod properties;

use std::rc::Rc;
use std::sync::Arc;

use super::Parsed;
use super::element::{Datum, Element, Matrix};
use super::lines::{self, Line, LineWords};
use super::model::{AttachedShader, Attribute, Buffer, Code, Dialect, Pipeline, Script, Shader};
use crate::base::diag::{Source, Span};
use crate::num::ScalarType;
use crate::spirv::Stage;

pub fn read(source: &Arc<Source>, dialect: Dialect) -> Parsed<Script> {
    let start = Span::new(source, 0..0);
    let mut script = Script { dialect, ..Script::default() };
    let mut pipeline = Pipeline::new(&start, true);
    let framebuffer = script.add_buffer(Buffer::default_framebuffer(&start));
    pipeline.colours.insert(0, (framebuffer, 0));

    let sections = lines::of_vkrunner(source)?;
    let (mut tests, mut target) = (Vec::new(), None);
    for section in &sections {
        section.read(|title| {
            if let Some(stage) = stage(title)? {
                return add_shader(&mut pipeline, stage, target.clone(), title);
            }
            match title.one_of(&["test", "require", "indices", "vertex", "comment"])? {
                "test" => tests.extend(section.body()?),
                "require" => {
                    for line in section.body()? {
                        line.read(|words| require(&mut script, &mut pipeline, &mut target, words))?;
                    }
                }
                "indices" => pipeline.indices = indices(section)?.map(|buffer| script.add_buffer(buffer)),
                "vertex" => {
                    title.keyword("data").and_then(|()| vertex_data(&mut script, &mut pipeline, section))?
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    script.size_targets(&pipeline);
    commands::read(script, pipeline, &tests)
}

/// Takes the name of a stage, if the line is about one: `vertex shader`, `tessellation control entrypoint`.
fn stage(words: &mut LineWords) -> Parsed<Option<Stage>> {
    if words.take("tessellation") {
        return Ok(Stage::named(&format!("tessellation_{}", words.one_of(&["control", "evaluation"])?)));
    }
    let names_stage = matches!(words.peek_at(1), Some("shader" | "entrypoint"));
    names_stage.then(|| words.parsed("a stage", Stage::named)).transpose()
}

fn add_shader(
    pipeline: &mut Pipeline,
    stage: Stage,
    mut target: Option<String>,
    title: &mut LineWords,
) -> Parsed<()> {
    title.keyword("shader")?;
    let (span, text) = (title.line.span.clone(), title.line.text()?);
    let is_assembly = title.take("spirv");
    let width = if title.take("binary") { Some(4) } else { title.take("hex").then_some(1) };
    let code = match width {
        Some(width) => {
            target = Some(String::new());
            Code::of_hex(text, width)?
        }
        None if stage == Stage::Vertex && title.take("passthrough") => Code::Passthrough,
        None => Code::Text(Code::lines(text)),
    };
    let language = if is_assembly || width.is_some() { "spirv" } else { "glsl" };
    let shader = AttachedShader::new(Rc::new(Shader { span, language, code, target }));
    match pipeline.shaders.insert(stage, shader) {
        Some(_) => Err(title
            .line
            .span
            .error(format!("gtest does not link two {stage} shaders"))
            .with_help("join their text")),
        None => Ok(()),
    }
}

fn require(
    script: &mut Script,
    pipeline: &mut Pipeline,
    target: &mut Option<String>,
    words: &mut LineWords,
) -> Parsed<()> {
    if words.take("framebuffer") {
        script.buffers[pipeline.colours[&0].0] = Buffer::of_format("framebuffer", words)?;
    } else if words.take("depthstencil") {
        pipeline.depth_stencil = Some(script.add_buffer(Buffer::of_format("depth", words)?));
    } else if words.take("fbsize") {
        pipeline.size = [words.count()?, words.count()?];
    } else if words.take("vulkan") {
        let minor =
            words.parsed("a version, such as 1.1", |word| word.strip_prefix("1.")?.split('.').next())?;
        *target = Some(format!("vulkan1.{minor}"));
    } else if words.optional_count("fence_timeout")?.is_none() {
        script.require(words)?;
    }
    Ok(())
}

fn indices(section: &Line) -> Parsed<Option<Buffer>> {
    let mut buffer = Buffer::new("indices", &section.span, Matrix::vector(ScalarType::U32, 1).element(1));
    let data = buffer.element.read_lines(section.body()?)?;
    buffer.set_data(data);
    Ok((buffer.elements() > 0).then_some(buffer))
}

/// A header for each column, and then a row for each vertex. Each column becomes a buffer.
fn vertex_data(script: &mut Script, pipeline: &mut Pipeline, section: &Line) -> Parsed<()> {
    let Some((header, rows)) = section.body()?.split_first().filter(|(_, rows)| !rows.is_empty()) else {
        return Ok(());
    };
    let mut columns: Vec<(usize, Element, Vec<Datum>)> = Vec::new();
    header.read_each(|words| {
        let (location, element) = words.parsed("a column, such as `0/R32G32_SFLOAT`", column)?;
        columns.push((location, element, Vec::new()));
        Ok(())
    })?;
    for row in rows {
        row.read(|words| {
            columns.iter_mut().try_for_each(|(_, element, data)| {
                (0..element.scalars.len())
                    .try_for_each(|_| element.datum(words, 0, data.len()).map(|datum| data.push(datum)))
            })
        })?;
    }
    for (location, element, data) in columns {
        let format = element
            .format
            .ok_or_else(|| header.span.error(format!("column {location} has no Vulkan format")))?;
        let stride = element.stride;
        let mut buffer = Buffer::new(&format!("attribute_{location}"), &header.span, element);
        buffer.set_data(data);
        let buffer = script.add_buffer(buffer);
        pipeline.attributes.push(Attribute {
            buffer,
            location,
            format,
            offset: 0,
            stride,
            per_instance: false,
        });
    }
    Ok(())
}

/// `0/R32G32_SFLOAT`, or Piglit's `0/float/vec2`.
fn column(header: &str) -> Option<(usize, Element)> {
    let (location, format) = header.split_once('/')?;
    let element = match format.split_once('/') {
        None => Element::of_format(crate::exec::Format::of_vulkan_name(format)?),
        Some((stored, declared)) => {
            use ScalarType::*;
            let names = ["byte", "ubyte", "short", "ushort", "int", "uint", "half", "float", "double"];
            let scalar =
                [I8, U8, I16, U16, I32, U32, F16, F32, F64][names.iter().position(|name| *name == stored)?];
            Matrix::vector(scalar, glsl_type(declared)?.rows).element(1)
        }
    };
    Some((location.parse().ok()?, element))
}

/// Such as `float`, `uint8_t`, `i16vec3` and `dmat2x4`.
fn glsl_type(name: &str) -> Option<Matrix> {
    let length = |digits: &str| {
        if digits.is_empty() {
            Some(4)
        } else {
            digits.parse().ok().filter(|length| (2..=4).contains(length))
        }
    };
    let (prefix, columns, rows) = if let Some((prefix, rows)) = name.split_once("vec") {
        (prefix, 1, length(rows)?)
    } else if let Some((prefix, size)) = name.split_once("mat") {
        let (columns, rows) = size.split_once('x').unwrap_or((size, size));
        (prefix, length(columns)?, length(rows)?)
    } else {
        (name.trim_end_matches("_t"), 1, 1)
    };
    let (kind, bits) =
        prefix.split_at(prefix.find(|letter: char| letter.is_ascii_digit()).unwrap_or(prefix.len()));
    let (letter, usual_bits) = match kind {
        "" | "f" | "float" => ('f', "32"),
        "d" | "double" => ('f', "64"),
        "i" | "int" => ('i', "32"),
        "u" | "uint" => ('u', "32"),
        _ => return None,
    };
    let scalar =
        ScalarType::from_name(&format!("{letter}{}", if bits.is_empty() { usual_bits } else { bits }))?;
    Some(Matrix { scalar, columns, rows })
}
