//! `draw` statements.

use indexmap::IndexMap;

use super::arrays::{Array, real};
use super::{Writer, list};
use crate::base::diag::Span;
use crate::exec::Format;
use crate::script::Parsed;
use crate::script::model::{Attribute, ClearValues, Code, Dialect, DrawFields, Pipeline, Shape};
use crate::spirv::Stage;

/// The fields that count only when they are turned on, each with its switch and a value that is a script's default.
const SWITCHED: [(&str, &str, &str); 8] = [
    ("depth.compare", "depth", "\"always\""),
    ("depth.write", "depth", "false"),
    ("depth_bias.constant", "depth_bias", "0.0"),
    ("depth_bounds.max", "depth_bounds", "0.0"),
    ("stencil_front.compare", "stencil", "\"always\""),
    ("stencil_back.compare", "stencil", "\"always\""),
    ("blend.color_op", "blend", "\"add\""),
    ("logic_op", "logic_op", "\"clear\""),
];

type Fields = IndexMap<String, String>;

pub fn same_targets(a: &Pipeline, b: &Pipeline) -> bool {
    (&a.colours, &a.resolves, a.depth_stencil) == (&b.colours, &b.resolves, b.depth_stencil)
}

impl Writer<'_> {
    /// With no shape, it only clears.
    pub(super) fn draw(
        &mut self,
        pipeline: &Pipeline,
        shape: Option<&Shape>,
        clear: Option<ClearValues>,
        span: &Span,
    ) -> Parsed<()> {
        let mut written = self.use_pipeline(pipeline, span)?;
        let (targets, samples) = self.targets(pipeline, span)?;
        let mut fields = Fields::from([(
            "targets".to_owned(),
            format!("[{}]", list(targets.iter().map(|own| &own.name))),
        )]);
        let mut add = |field: &str, value: String| _ = fields.insert(field.to_owned(), value);
        let stages = pipeline.shaders.iter().filter(|(_, own)| !matches!(own.shader.code, Code::Passthrough));
        let stages = Vec::from_iter(stages.map(|(stage, _)| stage));
        if self.stages.keys().any(|stage| *stage != Stage::Compute && !stages.contains(&stage)) {
            add("stages", format!("[{}]", list(stages.iter().map(|stage| format!("\"{stage}\"")))));
        }
        if samples > 1 {
            add("samples", samples.to_string());
        }
        // Amber leaves a multisampled image's contents undefined until it is cleared.
        if let Some(values) = clear.or((samples > 1).then(ClearValues::default)) {
            for format in targets.iter().filter_map(|target| target.format).rev() {
                let (field, value) = clear_field(format, values);
                add(field, value);
            }
        }
        fields.extend(state_fields(&pipeline.state, &targets));
        match shape {
            None => _ = fields.insert("count".to_owned(), "0".to_owned()),
            Some(shape) => fields.extend(self.shape_fields(pipeline, shape, span)?),
        }
        self.line(span, format!("draw {}", record(&fields)));
        written.extend(targets.into_iter().map(|target| target.name));
        self.unchecked = Some(written);
        Ok(())
    }

    /// gtest keeps no samples, so a multisampled buffer gives way to the one that it resolves to.
    fn targets(&self, pipeline: &Pipeline, span: &Span) -> Parsed<(Vec<Array>, usize)> {
        if !pipeline.colours.keys().copied().eq(0..pipeline.colours.len()) {
            return Err(pipeline.span.error("the locations of colour buffers count from 0, with no gap"));
        }
        let (mut targets, mut resolves, mut samples) = (Vec::new(), pipeline.resolves.iter(), 1);
        for &(buffer, level) in pipeline.colours.values() {
            let own_samples = self.script.buffers[buffer].samples;
            samples = samples.max(own_samples);
            targets.push(match own_samples {
                1 => self.levels(buffer, span)?[level].clone(),
                _ => {
                    let unresolved = || {
                        pipeline
                            .span
                            .error("gtest needs a `resolve` buffer for each multisampled colour buffer")
                    };
                    self.array(*resolves.next().ok_or_else(unresolved)?, span)?
                }
            });
        }
        if let Some(buffer) = pipeline.depth_stencil {
            targets.push(self.array(buffer, span)?);
            targets.extend(self.arrays[buffer].stencil.clone());
        }
        Ok((targets, samples))
    }

    fn shape_fields(&self, pipeline: &Pipeline, shape: &Shape, span: &Span) -> Parsed<Fields> {
        let mut own = DrawFields::default();
        match shape {
            Shape::Rectangle { cells, .. }
                if pipeline.attributes.len() > usize::from(cells.is_none())
                    && self.script.dialect == Dialect::Amber =>
            {
                return Err(span.error("this draw brings its own vertices, and the pipeline has vertex data"));
            }
            Shape::Rectangle { area, cells, is_patch } => {
                if *area != [0, 0, pipeline.size[0], pipeline.size[1]].map(|length| length as f64) {
                    own.set("rect", area);
                }
                cells.iter().for_each(|cells| own.set("grid", cells));
                if *is_patch {
                    own.set("topology", "patch_list");
                    (self.script.dialect == Dialect::VkRunner).then(|| own.set("patch", 4));
                }
            }
            Shape::Vertices { fields, is_indexed } => {
                own = fields.clone();
                let attributes = pipeline.attributes.iter().map(|attribute| self.attribute(attribute, span));
                own.values.insert(
                    "vertices".to_owned(),
                    format!("[{}\n  ]", attributes.collect::<Parsed<String>>()?),
                );
                if *is_indexed {
                    let indices = self.array(
                        pipeline.indices.ok_or_else(|| span.error("the pipeline has no indices"))?,
                        span,
                    )?;
                    // Both tools start at the first index, and add the script's start to each.
                    let start = own.values.shift_remove("first").unwrap_or("0".to_owned());
                    own.values.entry("count".to_owned()).or_insert(format!("{} - {start}", indices.cells()));
                    own.values
                        .extend([("indices".to_owned(), indices.name), ("vertex_offset".to_owned(), start)]);
                }
            }
        }
        Ok(own.values)
    }

    fn attribute(&self, attribute: &Attribute, span: &Span) -> Parsed<String> {
        let &Attribute { buffer, location, format, offset, stride, per_instance } = attribute;
        let offset = if offset > 0 { format!(", offset: {offset}") } else { String::new() };
        let rate = if per_instance { ", per: \"instance\"" } else { "" };
        let (name, format) = (self.array(buffer, span)?.name, format.name);
        Ok(format!(
            "\n    {{data: {name}, location: {location}, format: \"{format}\", stride: {stride}{offset}{rate}}},"
        ))
    }
}

fn clear_field(format: &Format, values: ClearValues) -> (&'static str, String) {
    if format.is_depth() {
        ("clear_depth", real(values.depth))
    } else if format.is_stencil() {
        ("clear_stencil", values.stencil.to_string())
    } else {
        // Both tools hand Vulkan floats, whose bits an integer format reads. Drivers saturate those.
        let channel = |value: f64| {
            if format.is_integer() {
                i128::from((value as f32).to_bits()).min(format.scalar().range().1).to_string()
            } else {
                format!("{:?}", value as f32)
            }
        };
        ("clear", format!("[{}]", list(values.colour.map(channel))))
    }
}

fn state_fields(state: &DrawFields, targets: &[Array]) -> Fields {
    let has = |is_kind: fn(&Format) -> bool| targets.iter().filter_map(|target| target.format).any(is_kind);
    let is_on = |switch: &str| match switch {
        "stencil" => has(Format::is_stencil) && state.enabled.contains(switch),
        "depth" | "depth_bounds" => has(Format::is_depth) && state.enabled.contains(switch),
        _ => state.enabled.contains(switch),
    };
    let mut fields = Fields::new();
    // gtest tests and writes a depth target unless it is told not to.
    for (field, switch, default) in SWITCHED {
        if is_on(switch) || (switch == "depth" && has(Format::is_depth)) {
            fields.insert(field.to_owned(), default.to_owned());
        }
    }
    for (field, value) in &state.values {
        let switch = SWITCHED.iter().find(|(own, ..)| own.split('.').next() == field.split('.').next());
        // Each draw of a script has a topology of its own.
        if switch.is_none_or(|(_, switch, _)| is_on(switch)) && field != "topology" {
            fields.insert(field.clone(), value.clone());
        }
    }
    fields
}

fn record(fields: &Fields) -> String {
    let mut records: IndexMap<&str, Vec<String>> = IndexMap::new();
    let mut items = Vec::new();
    for (field, value) in fields {
        match field.split_once('.') {
            Some((record, field)) => records.entry(record).or_default().push(format!("{field}: {value}")),
            None => items.push(format!("{field}: {value}")),
        }
    }
    items.extend(records.into_iter().map(|(record, fields)| format!("{record}: {{{}}}", list(fields))));
    match list(&items) {
        line if line.len() < 100 && !line.contains('\n') => format!("{{{line}}}"),
        _ => format!("{{\n{}}}", items.iter().map(|item| format!("  {item},\n")).collect::<String>()),
    }
}
