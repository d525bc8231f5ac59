//! `PIPELINE` and `DERIVE_PIPELINE`.

use std::rc::Rc;

use super::{Reader, buffers, stage};
use crate::script::Parsed;
use crate::script::lines::LineWords;
use crate::script::model::{AttachedShader, Attribute, Buffer, Descriptors, DrawFields, Pipeline};
use crate::spirv::Stage;

const STATEMENTS: [&str; 14] = [
    "ATTACH",
    "BIND",
    "VERTEX_DATA",
    "INDEX_DATA",
    "FRAMEBUFFER_SIZE",
    "VIEWPORT",
    "POLYGON_MODE",
    "PATCH_CONTROL_POINTS",
    "DEPTH",
    "STENCIL",
    "BLEND",
    "SUBGROUP",
    "SHADER_OPTIMIZATION",
    "COMPILE_OPTIONS",
];

const BUFFER_USES: [&str; 13] = [
    "color",
    "depth_stencil",
    "resolve",
    "push_constant",
    "uniform",
    "storage",
    "uniform_dynamic",
    "storage_dynamic",
    "uniform_texel_buffer",
    "storage_texel_buffer",
    "storage_image",
    "sampled_image",
    "combined_image_sampler",
];

impl Reader {
    pub(super) fn pipeline(&mut self, is_derived: bool, words: &mut LineWords) -> Parsed<()> {
        let is_graphics = !is_derived && words.one_of(&["compute", "graphics"])? == "graphics";
        let name = self.pipelines.new_name(words)?;
        let mut pipeline = Pipeline::new(&words.line.span, is_graphics);
        if is_derived {
            words.keyword("FROM")?;
            let parent = &self.script.pipelines[*self.pipelines.find("pipeline", words)?];
            pipeline = Pipeline { span: pipeline.span, ..parent.clone() };
        }
        for line in words.line.body()? {
            line.read(|words| self.pipeline_statement(&mut pipeline, words))?;
        }
        let needed = if pipeline.is_graphics { Stage::Vertex } else { Stage::Compute };
        if !pipeline.shaders.contains_key(&needed) {
            return Err(pipeline.span.error(format!("this pipeline needs a {needed} shader")));
        }
        if pipeline.is_graphics && pipeline.colours.is_empty() {
            let known = self.buffers.0.get("framebuffer").copied();
            let buffer =
                known.unwrap_or_else(|| self.add_buffer(Buffer::default_framebuffer(&pipeline.span)));
            pipeline.colours.insert(0, (buffer, 0));
        }
        self.script.size_targets(&pipeline);
        self.pipelines.add(name, self.script.pipelines.len());
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    fn pipeline_statement(&mut self, pipeline: &mut Pipeline, words: &mut LineWords) -> Parsed<()> {
        let state = &mut pipeline.state;
        match words.one_of(&STATEMENTS)? {
            "ATTACH" => self.attach(pipeline, words)?,
            "BIND" => self.bind(pipeline, words)?,
            "VERTEX_DATA" => pipeline.attributes.push(self.attribute(words)?),
            "INDEX_DATA" => pipeline.indices = Some(*self.buffers.find("buffer", words)?),
            "FRAMEBUFFER_SIZE" => pipeline.size = [words.count()?, words.count()?],
            "VIEWPORT" => viewport(state, words)?,
            "POLYGON_MODE" => state.set("polygon", words.one_of(&["fill", "line", "point"])?),
            "PATCH_CONTROL_POINTS" => state.set("patch", words.count()?),
            "DEPTH" => each_setting(words, |words| depth(state, words))?,
            "STENCIL" => {
                let faces = words.one_of(&["front", "back", "front_and_back"])?;
                each_setting(words, |words| stencil(state, faces, words))?;
            }
            "BLEND" => {
                state.enable("blend", true);
                each_setting(words, |words| blend(state, words))?;
            }
            "SUBGROUP" => subgroups(self.attached(pipeline, words)?, words)?,
            "SHADER_OPTIMIZATION" => {
                let attached = self.attached(pipeline, words)?;
                each_setting(words, |words| {
                    words.word("a pass").map(|pass| attached.optimizations.push(pass.into()))
                })?;
            }
            _ => return Err(words.last().error("only an OpenCL C shader takes `COMPILE_OPTIONS`")),
        }
        Ok(())
    }

    fn attach(&self, pipeline: &mut Pipeline, words: &mut LineWords) -> Parsed<()> {
        let (shader, own_stage) = self.shaders.find("shader", words)?;
        let stage = match (words.take("TYPE"), own_stage) {
            (true, _) => stage(words)?,
            (false, own) => own.ok_or_else(|| words.expected("`TYPE`, since the shader is `multi`"))?,
        };
        if pipeline.is_graphics == (stage == Stage::Compute) {
            return Err(words.line.span.error(format!("this kind of pipeline takes no {stage} shader")));
        }
        let mut attached = AttachedShader::new(Rc::clone(shader));
        if words.take("ENTRY_POINT") {
            attached.entry = words.word("an entry point")?.to_owned();
        }
        while let Some(id) = words.optional_count("SPECIALIZE")? {
            words.keyword("AS")?;
            attached.constants.push((id, buffers::constant(words)?, words.last()));
        }
        pipeline.shaders.insert(stage, attached);
        Ok(())
    }

    fn attached<'p>(
        &self,
        pipeline: &'p mut Pipeline,
        words: &mut LineWords,
    ) -> Parsed<&'p mut AttachedShader> {
        let (shader, _) = self.shaders.find("shader", words)?;
        let attached = pipeline.shaders.values_mut().find(|own| Rc::ptr_eq(&own.shader, shader));
        attached.ok_or_else(|| words.last().error("this shader is not attached to the pipeline"))
    }

    fn bind(&mut self, pipeline: &mut Pipeline, words: &mut LineWords) -> Parsed<()> {
        let span = &words.line.span;
        let kind = words.one_of(&["BUFFER", "BUFFER_ARRAY", "SAMPLER", "SAMPLER_ARRAY"])?;
        let has_more = |words: &LineWords| {
            kind.ends_with("ARRAY") && !matches!(words.peek(), Some("AS" | "DESCRIPTOR_SET"))
        };
        if kind.starts_with("SAMPLER") {
            let mut descriptors = Descriptors::of_buffers(&[], span);
            while descriptors.samplers.is_empty() || has_more(words) {
                descriptors.samplers.push(self.samplers.find("sampler", words)?.clone());
            }
            pipeline.descriptors.insert(set_and_binding(words)?, descriptors);
            return Ok(());
        }
        let mut buffers = Vec::new();
        while buffers.is_empty() || has_more(words) {
            buffers.push(*self.buffers.find("buffer", words)?);
        }
        words.keyword("AS")?;
        match words.one_of(&BUFFER_USES)? {
            "color" => {
                let location = words.count_after("LOCATION")?;
                pipeline.colours.insert(location, (buffers[0], self.base_level(buffers[0], words)?));
            }
            "depth_stencil" => pipeline.depth_stencil = Some(buffers[0]),
            "resolve" => pipeline.resolves.push(buffers[0]),
            "push_constant" => pipeline.push = Some((buffers[0], span.clone())),
            usage => {
                let mut descriptors = Descriptors::of_buffers(&buffers, span);
                if usage == "combined_image_sampler" {
                    words.keyword("SAMPLER")?;
                    descriptors.samplers = vec![self.samplers.find("sampler", words)?.clone(); buffers.len()];
                }
                let slot = set_and_binding(words)?;
                descriptors.base_level = self.base_level(buffers[0], words)?;
                (descriptors.is_writable, descriptors.is_dynamic) =
                    (usage.starts_with("storage"), usage.ends_with("dynamic"));
                read_ranges(&mut descriptors, words)?;
                for bound in &descriptors.buffers {
                    let buffer = &mut self.script.buffers[bound.buffer];
                    if usage.contains("image") || usage.contains("texel") {
                        buffer.use_as_image();
                    }
                    buffer.is_sliced |= bound.offset > 0 || bound.bytes.is_some();
                }
                pipeline.descriptors.insert(slot, descriptors);
            }
        }
        Ok(())
    }

    fn base_level(&self, buffer: usize, words: &mut LineWords) -> Parsed<usize> {
        let last = self.script.buffers[buffer].levels as u32 - 1;
        if words.take("BASE_MIP_LEVEL") { words.count_in(0..=last) } else { Ok(0) }
    }

    fn attribute(&self, words: &mut LineWords) -> Parsed<Attribute> {
        let buffer = *self.buffers.find("buffer", words)?;
        let location = words.count_after("LOCATION")?;
        let mut element = self.script.buffers[buffer].element.clone();
        let (mut offset, mut stride, mut per_instance) = (0, None, false);
        while !words.is_done() {
            match words.one_of(&["RATE", "FORMAT", "OFFSET", "STRIDE"])? {
                "RATE" => per_instance = words.one_of(&["vertex", "instance"])? == "instance",
                "FORMAT" => element = Buffer::of_format("", words)?.element,
                "OFFSET" => offset = words.count()?,
                _ => stride = Some(words.count()?),
            }
        }
        let format =
            element.format.ok_or_else(|| words.expected("`FORMAT`, since the buffer's type is none"))?;
        Ok(Attribute {
            buffer,
            location,
            format,
            offset,
            stride: stride.unwrap_or(element.stride),
            per_instance,
        })
    }
}

fn set_and_binding(words: &mut LineWords) -> Parsed<(usize, usize)> {
    Ok((words.count_after("DESCRIPTOR_SET")?, words.count_after("BINDING")?))
}

/// Each keyword has a number for each buffer.
fn read_ranges(descriptors: &mut Descriptors, words: &mut LineWords) -> Parsed<()> {
    for keyword in ["OFFSET", "DESCRIPTOR_OFFSET", "DESCRIPTOR_RANGE"] {
        if words.take(keyword) {
            for bound in &mut descriptors.buffers {
                match keyword {
                    "DESCRIPTOR_RANGE" => {
                        bound.bytes = (!words.take("-1")).then(|| words.count()).transpose()?
                    }
                    _ => bound.offset += words.count()?,
                }
            }
        }
    }
    Ok(())
}

/// Reads the block that the line opens. A line of it may hold several settings.
fn each_setting(opener: &LineWords, mut read: impl FnMut(&mut LineWords) -> Parsed<()>) -> Parsed<()> {
    opener.line.body()?.iter().try_for_each(|line| line.read_each(&mut read))
}

fn subgroups(attached: &mut AttachedShader, opener: &LineWords) -> Parsed<()> {
    let mut wishes = Vec::new();
    attached.subgroups.clear();
    each_setting(opener, |words| {
        match words.one_of(&["FULLY_POPULATED", "VARYING_SIZE", "REQUIRED_SIZE"])? {
            "FULLY_POPULATED" => wishes.extend(words.switch()?.then_some("full")),
            "VARYING_SIZE" => wishes.extend(words.switch()?.then_some("varying")),
            _ if words.has_number() => {
                attached.subgroups.push((format!("wave {}", words.count()?), words.last()))
            }
            _ => wishes.push(if words.one_of(&["MIN", "MAX"])? == "MIN" { "smallest" } else { "largest" }),
        }
        Ok(())
    })?;
    attached
        .subgroups
        .extend((!wishes.is_empty()).then(|| (format!("subgroups {}", wishes.join(", ")), opener.last())));
    Ok(())
}

fn viewport(state: &mut DrawFields, words: &mut LineWords) -> Parsed<()> {
    let [x, y] = words.reals()?;
    words.keyword("SIZE")?;
    let [width, height] = words.reals()?;
    let mut depths = [0.0, 1.0];
    while !words.is_done() {
        let is_max = words.one_of(&["MIN_DEPTH", "MAX_DEPTH"])? == "MAX_DEPTH";
        depths[usize::from(is_max)] = words.real()?;
    }
    state.set("viewport", [x, y, width, height]);
    state.set("depth_range", depths);
    Ok(())
}

fn depth(state: &mut DrawFields, words: &mut LineWords) -> Parsed<()> {
    match words.one_of(&["TEST", "WRITE", "COMPARE_OP", "CLAMP", "BOUNDS", "BIAS"])? {
        "TEST" => state.enable("depth", words.switch()?),
        "WRITE" => state.set("depth.write", words.switch()?),
        "COMPARE_OP" => state.set("depth.compare", words.word("a comparison")?),
        "CLAMP" => state.set("depth_clamp", words.switch()?),
        // Nothing in AmberScript turns the test of the bounds on.
        "BOUNDS" => ["min", "max"]
            .iter()
            .try_for_each(|end| words.keyword(end).and_then(|()| words.real().map(drop)))?,
        _ => {
            state.enable("depth_bias", true);
            for field in ["constant", "clamp", "slope"] {
                words.keyword(field)?;
                state.set(&format!("depth_bias.{field}"), words.real()?);
            }
        }
    }
    Ok(())
}

fn stencil(state: &mut DrawFields, faces: &str, words: &mut LineWords) -> Parsed<()> {
    let operations = ["FAIL_OP", "PASS_OP", "DEPTH_FAIL_OP", "COMPARE_OP"];
    let keyword =
        words.one_of(&[operations, ["TEST", "COMPARE_MASK", "WRITE_MASK", "REFERENCE"]].concat())?;
    if keyword == "TEST" {
        state.enable("stencil", words.switch()?);
        return Ok(());
    }
    let field = keyword.trim_end_matches("_OP").to_lowercase();
    let value = if operations.contains(&keyword) {
        format!("{:?}", words.word("an operation")?)
    } else {
        words.count()?.to_string()
    };
    state.values.extend(faces.split("_and_").map(|face| (format!("stencil_{face}.{field}"), value.clone())));
    Ok(())
}

fn blend(state: &mut DrawFields, words: &mut LineWords) -> Parsed<()> {
    let keywords = [
        "SRC_COLOR_FACTOR",
        "DST_COLOR_FACTOR",
        "COLOR_OP",
        "SRC_ALPHA_FACTOR",
        "DST_ALPHA_FACTOR",
        "ALPHA_OP",
    ];
    let field = words.one_of(&keywords)?.trim_end_matches("_FACTOR").to_lowercase();
    // Amber spells it so.
    state.set(
        &format!("blend.{field}"),
        words.word("a factor or an operation")?.replace("substract", "subtract"),
    );
    Ok(())
}
