//! The statements that put a pipeline in force: its shaders and its bindings.

use std::collections::BTreeSet;

use super::{Statements, Writer};
use crate::base::diag::Span;
use crate::script::Parsed;
use crate::script::model::{AttachedShader, Code, Pipeline};
use crate::spirv::Stage;

/// The newest SPIR-V that each version of Vulkan takes.
const VULKAN_TARGETS: [(&str, &str); 6] = [
    ("vulkan1.0", "1.0"),
    ("vulkan1.1", "1.3"),
    ("vulkan1.1spv1.4", "1.4"),
    ("vulkan1.2", "1.5"),
    ("vulkan1.3", "1.6"),
    ("vulkan1.4", "1.6"),
];

impl Writer<'_> {
    /// Writes what differs from the pipeline before, and returns the arrays that its shaders may write.
    pub(super) fn use_pipeline(&mut self, pipeline: &Pipeline, span: &Span) -> Parsed<BTreeSet<String>> {
        self.set_up(span, "");
        let texts = |statements: &Statements| Vec::from_iter(statements.iter().map(|(text, _)| text.clone()));
        // The latest shader decides whether `dispatch` or `draw` may follow.
        self.stages
            .iter_mut()
            .filter(|(stage, _)| (**stage == Stage::Compute) == pipeline.is_graphics)
            .for_each(|(_, text)| text.clear());
        for (&stage, attached) in
            pipeline.shaders.iter().filter(|(_, own)| !matches!(own.shader.code, Code::Passthrough))
        {
            let statements = self.shader(stage, attached)?;
            if self.stages.insert(stage, texts(&statements)) != Some(texts(&statements)) {
                self.lines(&statements);
            }
        }
        let (statements, written) = self.bindings(pipeline)?;
        if self.bindings.replace(texts(&statements)) != Some(texts(&statements)) {
            self.lines(&statements);
        }
        self.push_constants(pipeline)?;
        Ok(written)
    }

    fn shader(&self, stage: Stage, attached: &AttachedShader) -> Parsed<Statements> {
        let (shader, span) = (&attached.shader, &attached.shader.span);
        let mut header = format!("shader {}", shader.language);
        if stage != Stage::Compute {
            header += &format!(" {stage}");
        }
        // Only SPIR-V can hold several entry points, of which a script means `main`.
        if attached.entry != "main" || shader.language == "spirv" {
            header += &format!(" entry {:?}", attached.entry);
        }
        if let Some(version) =
            self.version(shader.target.as_deref(), span)?.filter(|_| matches!(shader.code, Code::Text(_)))
        {
            header += &format!(" version {version:?}");
        }
        if !attached.optimizations.is_empty() {
            header += &format!(" optimize {:?}", attached.optimizations.join(" "));
        }
        let mut statements = vec![(header, span.clone())];
        match &shader.code {
            Code::File(name) => statements[0].0 += &format!(" from {name:?}"),
            Code::Text(lines) => {
                statements.extend(lines.iter().map(|(line, span)| (escaped(line), span.clone())));
                statements.push(("end".to_owned(), span.clone()));
            }
            Code::Passthrough => {}
        }
        statements.extend(
            attached.constants.iter().map(|(id, value, span)| (format!("spec {id} = {value}"), span.clone())),
        );
        statements.extend(attached.subgroups.iter().cloned());
        Ok(statements)
    }

    /// Of SPIR-V. The CTS gives its scripts a later one from outside, when they require an extension that allows it.
    fn version<'t>(&self, target: Option<&'t str>, span: &Span) -> Parsed<Option<&'t str>> {
        let Some(target) = target else {
            return Ok(Some(if self.script.requires("VK_KHR_spirv_1_4") { "1.4" } else { "1.0" }));
        };
        let of_vulkan = VULKAN_TARGETS.iter().find(|(name, _)| *name == target).map(|&(_, version)| version);
        match of_vulkan.or(target.strip_prefix("spv")) {
            None if !target.is_empty() => Err(span
                .error(format!("unknown target `{target}`"))
                .with_help("write one such as `spv1.3` or `vulkan1.2`")),
            version => Ok(version),
        }
    }

    fn bindings(&self, pipeline: &Pipeline) -> Parsed<(Statements, BTreeSet<String>)> {
        // Without it, each buffer would be at the binding that its position gives it.
        let mut statements = vec![("unbind".to_owned(), pipeline.span.clone())];
        let mut written = BTreeSet::new();
        for (&(set, binding), descriptors) in &pipeline.descriptors {
            let span = &descriptors.span;
            let slot = |index: usize, level: usize| {
                let numbers = [("set", set), ("index", index), ("level", level)];
                let stated = numbers
                    .iter()
                    .filter(|(_, number)| *number > 0)
                    .map(|(word, number)| format!(" {word} {number}"));
                format!("binding {binding}{}", stated.collect::<String>())
            };
            for (index, bound) in descriptors.buffers.iter().enumerate() {
                let levels = self.levels(bound.buffer, span)?.iter().skip(descriptors.base_level);
                for (level, array) in
                    levels.take(if descriptors.is_writable { 1 } else { usize::MAX }).enumerate()
                {
                    let part = array.slice(
                        bound.offset..bound.bytes.map_or(array.bytes(), |bytes| bound.offset + bytes),
                        span,
                    )?;
                    let dynamic = if descriptors.is_dynamic { " dynamic" } else { "" };
                    statements.push((format!("bind {part} {}{dynamic}", slot(index, level)), span.clone()));
                    written.extend(descriptors.is_writable.then(|| array.name.clone()));
                }
            }
            for (index, settings) in descriptors.samplers.iter().enumerate() {
                statements.push((format!("sampler {settings} {}", slot(index, 0)), span.clone()));
            }
        }
        Ok((statements, written))
    }

    /// Always written anew, since `push` takes the values that the buffer has at that line.
    fn push_constants(&mut self, pipeline: &Pipeline) -> Parsed<()> {
        if let Some((buffer, span)) = &pipeline.push {
            self.line(span, format!("push {}", self.array(*buffer, span)?.name));
        }
        Ok(())
    }
}

/// A line that gtest hands to the compiler as it is.
fn escaped(line: &str) -> String {
    let line = line.replace("${", "${\"$\"}{");
    if line.split('#').next().map(str::trim) == Some("end") {
        line.replacen("end", "${\"end\"}", 1)
    } else {
        line
    }
}
