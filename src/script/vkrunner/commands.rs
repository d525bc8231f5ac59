//! The lines of a `[test]` section.
//!
//! No line declares a buffer: it has the size of all that the script stores in it or probes.

use std::collections::BTreeMap;

use super::{glsl_type, properties, stage};
use crate::num::ScalarType;
use crate::script::Parsed;
use crate::script::element::{Datum, Element, Matrix};
use crate::script::lines::{Line, LineWords};
use crate::script::model::{
    Buffer, ClearValues, Command, Descriptors, Dialect, DrawFields, Pipeline, Probe, Script, Shape, Tolerance,
};
use crate::spirv::Stage;

const COMMANDS: [&str; 11] =
    ["draw", "compute", "clear", "probe", "relative", "ssbo", "ubo", "push", "uniform", "tolerance", "patch"];

/// VkRunner's, for `~=` and for pixels.
const DEFAULT_TOLERANCE: Tolerance = Tolerance { amount: 0.01, is_percent: false };

pub fn read(script: Script, pipeline: Pipeline, lines: &[&Line]) -> Parsed<Script> {
    let is_amber = script.dialect == Dialect::Amber;
    let mut reader = Reader {
        script,
        pipeline,
        clear_values: ClearValues::default(),
        tolerances: if is_amber { Vec::new() } else { vec![DEFAULT_TOLERANCE] },
        layouts: BTreeMap::from([("ubo", Layout { is_std140: true, is_row_major: false })]),
        extents: BTreeMap::new(),
    };
    reader.pipeline.state.set("depth.compare", if is_amber { "always" } else { "less" });
    for line in lines {
        let command = line.read(|words| reader.command(words))?;
        reader.script.commands.extend(command.map(|command| (command, line.span.clone())));
    }
    Ok(reader.finish())
}

struct Reader {
    script: Script,
    /// As the lines so far have left it. Each draw or dispatch takes a copy.
    pipeline: Pipeline,
    clear_values: ClearValues,
    tolerances: Vec<Tolerance>,
    /// Of `ssbo`, `ubo` and `push`.
    layouts: BTreeMap<&'static str, Layout>,
    extents: BTreeMap<usize, Extent>,
}

#[derive(Clone, Copy, Default)]
struct Layout {
    is_std140: bool,
    is_row_major: bool,
}

/// What the lines say about one buffer's size and type.
#[derive(Default)]
struct Extent {
    stated: usize,
    /// In bytes.
    used: usize,
    stride: Option<usize>,
    scalars: Vec<ScalarType>,
}

impl Reader {
    fn command(&mut self, words: &mut LineWords) -> Parsed<Option<Command>> {
        if let Some(stage) = stage(words)? {
            words.keyword("entrypoint")?;
            let shader = self.pipeline.shaders.get_mut(&stage);
            let shader =
                shader.ok_or_else(|| words.line.span.error(format!("there is no {stage} shader")))?;
            shader.entry = words.word("an entry point")?.to_owned();
            return Ok(None);
        }
        if properties::read(&mut self.pipeline.state, words)? {
            return Ok(None);
        }
        Ok(match words.one_of(&COMMANDS)? {
            "draw" => Some(Command::Draw { shape: self.shape(words)?, pipeline: self.snapshot(true) }),
            "compute" if !self.pipeline.shaders.contains_key(&Stage::Compute) => {
                return Err(words.last().error("there is no compute shader"));
            }
            "compute" => Some(Command::Dispatch {
                pipeline: self.snapshot(false),
                groups: [words.count()?, words.count()?, words.count()?],
            }),
            "clear" => self.clear(words)?,
            "probe" if words.take("ssbo") => Some(Command::Probe(self.probe_values(words)?)),
            "probe" => Some(Command::Probe(self.probe_pixels(false, words)?)),
            "relative" => {
                Some(Command::Probe(words.keyword("probe").and_then(|()| self.probe_pixels(true, words))?))
            }
            "ssbo" => self.store("ssbo", words)?,
            "ubo" => self.store("ubo", words)?,
            "uniform" if words.take("ubo") => self.store("ubo", words)?,
            "uniform" | "push" => self.store("push", words)?,
            "tolerance" => {
                self.tolerances = words.tolerances()?;
                None
            }
            _ => {
                words.keyword("parameter")?;
                self.pipeline.state.set("patch", words.count_after("vertices")?);
                None
            }
        })
    }

    fn snapshot(&mut self, is_graphics: bool) -> usize {
        let mut pipeline = Pipeline { is_graphics, ..self.pipeline.clone() };
        pipeline.shaders.retain(|&stage, _| (stage != Stage::Compute) == is_graphics);
        self.script.pipelines.push(pipeline);
        self.script.pipelines.len() - 1
    }

    fn shape(&self, words: &mut LineWords) -> Parsed<Shape> {
        let is_rectangle = words.one_of(&["rect", "arrays"])? == "rect";
        let known = if is_rectangle { ["ortho", "patch"] } else { ["indexed", "instanced"] };
        let options =
            Vec::from_iter(std::iter::from_fn(|| known.into_iter().find(|option| words.take(option))));
        if is_rectangle {
            let mut area = words.reals()?;
            if !options.contains(&"ortho") {
                let [width, height] = self.pipeline.size.map(|length| length as f64 / 2.0);
                area = [(area[0] + 1.0) * width, (area[1] + 1.0) * height, area[2] * width, area[3] * height];
            }
            return Ok(Shape::Rectangle { area, cells: None, is_patch: options.contains(&"patch") });
        }
        let mut fields = DrawFields::default();
        fields.set("topology", properties::topology(words.word("a topology")?));
        fields.set("first", words.count()?);
        fields.set("count", words.count()?);
        if options.contains(&"instanced") && !words.is_done() {
            fields.set("instances", words.count()?);
        }
        Ok(Shape::Vertices { fields, is_indexed: options.contains(&"indexed") })
    }

    fn clear(&mut self, words: &mut LineWords) -> Parsed<Option<Command>> {
        if words.is_done() {
            return Ok(Some(Command::Clear { pipeline: self.snapshot(true), values: self.clear_values }));
        }
        match words.one_of(&["color", "depth", "stencil"])? {
            "color" => self.clear_values.colour = words.reals()?,
            "depth" => self.clear_values.depth = words.real()?,
            _ => self.clear_values.stencil = words.count_in(0..=255)?,
        }
        Ok(None)
    }

    /// `kind` is `ssbo`, `ubo` or `push`.
    fn store(&mut self, kind: &'static str, words: &mut LineWords) -> Parsed<Option<Command>> {
        if words.take("layout") {
            let layout = self.layouts.entry(kind).or_default();
            layout.is_row_major = false;
            while !words.is_done() {
                match words.one_of(&["std140", "std430", "row_major", "column_major"])? {
                    order @ ("row_major" | "column_major") => layout.is_row_major = order == "row_major",
                    standard => layout.is_std140 = standard == "std140",
                }
            }
            return Ok(None);
        }
        let buffer = self.buffer(kind, words)?;
        if words.has_number() {
            self.extents.entry(buffer).or_default().stated = words.count()?;
            return Ok(None);
        }
        words.take("subdata");
        let (element, _) = self.element(kind, words)?;
        let offset = words.count()?;
        Ok(Some(Command::Store { buffer, data: self.data(buffer, &element, offset, words)? }))
    }

    /// The push constants, or the buffer at the `BINDING` or `SET:BINDING` that follows.
    fn buffer(&mut self, kind: &str, words: &mut LineWords) -> Parsed<usize> {
        let span = &words.line.span;
        let mut add = |name: &str| {
            self.script.add_buffer(Buffer::new(name, span, Matrix::vector(ScalarType::U8, 1).element(1)))
        };
        if kind == "push" {
            return Ok(self.pipeline.push.get_or_insert_with(|| (add("constants"), span.clone())).0);
        }
        let (set, binding) = words.parsed("a binding, such as `2` or `1:2`", |word| {
            let (set, binding) = word.split_once(':').unwrap_or(("0", word));
            Some((set.parse().ok()?, binding.parse().ok()?))
        })?;
        let descriptors = self.pipeline.descriptors.entry((set, binding)).or_insert_with(|| {
            let name = if set == 0 { format!("{kind}_{binding}") } else { format!("{kind}_{set}_{binding}") };
            Descriptors { is_writable: true, ..Descriptors::of_buffers(&[add(&name)], span) }
        });
        Ok(descriptors.buffers[0].buffer)
    }

    fn element(&self, kind: &str, words: &mut LineWords) -> Parsed<(Element, Matrix)> {
        let ty = words.parsed("a type, such as `uint` or `vec4`", glsl_type)?;
        let layout = self.layouts.get(kind).copied().unwrap_or_default();
        // Amber lays out several scalars or vectors as members, and VkRunner as an array.
        let is_array = ty.columns > 1 || self.script.dialect == Dialect::VkRunner;
        let alignment = if layout.is_std140 && is_array { 16 } else { 1 };
        Ok((
            if layout.is_row_major && ty.columns > 1 {
                ty.row_major_element(alignment)
            } else {
                ty.element(alignment)
            },
            ty,
        ))
    }

    fn data(
        &mut self,
        buffer: usize,
        element: &Element,
        offset: usize,
        words: &mut LineWords,
    ) -> Parsed<Vec<Datum>> {
        let (data, scalar) = (element.read(words, offset)?, element.scalars[0].1);
        if !offset.is_multiple_of(scalar.bytes()) {
            return Err(words
                .line
                .span
                .error(format!("the offset is not a multiple of {} bytes", scalar.bytes())));
        }
        let extent = self.extents.entry(buffer).or_default();
        extent.used = extent.used.max(offset + data.len().div_ceil(element.scalars.len()) * element.stride);
        extent.stride.get_or_insert(element.stride);
        extent.scalars.push(scalar);
        Ok(data)
    }

    fn probe_values(&mut self, words: &mut LineWords) -> Parsed<Probe> {
        let (element, ty) = self.element("ssbo", words)?;
        let known = self.script.buffers.len();
        let buffer = self.buffer("ssbo", words)?;
        if buffer == known {
            return Err(words.last().error("no `ssbo` line above fills this binding"));
        }
        let offset = words.count()?;
        let relations = ["==", "!=", "<", "<=", ">", ">=", "~="];
        let relation = words
            .parsed("a comparison, such as `==`", |word| relations.into_iter().find(|own| *own == word))?;
        let tolerances = match (relation, self.script.dialect) {
            ("~=", Dialect::Amber) => self.tolerances.iter().copied().take(1).collect(),
            ("~=", _) if ty.scalar.is_float() => {
                self.tolerances.iter().copied().cycle().take(ty.rows).collect()
            }
            _ => Vec::new(),
        };
        let relation = if relation == "~=" { "==" } else { relation };
        Ok(Probe::Values { buffer, data: self.data(buffer, &element, offset, words)?, relation, tolerances })
    }

    fn probe_pixels(&self, is_relative: bool, words: &mut LineWords) -> Parsed<Probe> {
        let size = self.pipeline.size;
        let region = ["all", "rect"].into_iter().find(|region| words.take(region));
        let channels = words.one_of(&["rgb", "rgba"])?.len();
        let mut area = if region == Some("all") { [0, 0, size[0], size[1]] } else { [0, 0, 1, 1] };
        let stated = region.map_or(2, |region| if region == "rect" { 4 } else { 0 });
        for (k, number) in area.iter_mut().enumerate().take(stated) {
            *number = (words.real()? as f32 * if is_relative { size[k % 2] as f32 } else { 1.0 }) as usize;
        }
        let colour = (0..channels)
            .map(|_| words.real().map(|channel| f64::from(channel as f32)))
            .collect::<Parsed<_>>()?;
        let tolerances =
            if self.tolerances.is_empty() { vec![Tolerance::PIXEL] } else { self.tolerances.clone() };
        Ok(Probe::Pixels { buffer: self.pipeline.colours[&0].0, area, colour, tolerances })
    }

    fn finish(mut self) -> Script {
        if self.script.pipelines.is_empty() {
            for is_graphics in [false, true] {
                if self.pipeline.shaders.keys().any(|&stage| (stage != Stage::Compute) == is_graphics) {
                    self.snapshot(is_graphics);
                }
            }
        }
        for (&buffer, extent) in &self.extents {
            // A buffer of several types is declared as the unsigned integers that fit them all.
            let smallest =
                extent.scalars.iter().copied().min_by_key(|scalar| scalar.bytes()).unwrap_or(ScalarType::U8);
            let scalar = if extent.scalars.iter().all(|&own| own == smallest) {
                smallest
            } else {
                smallest.unsigned()
            };
            // Amber counts a stated size in elements, and VkRunner in bytes.
            let unit = extent.stride.filter(|_| self.script.dialect == Dialect::Amber).unwrap_or(1);
            let buffer = &mut self.script.buffers[buffer];
            buffer.element = Matrix::vector(scalar, 1).element(1);
            buffer.shape = vec![extent.used.max(extent.stated * unit).div_ceil(scalar.bytes())];
        }
        // Every buffer is bound from the start.
        for pipeline in &mut self.script.pipelines {
            (pipeline.descriptors, pipeline.push) =
                (self.pipeline.descriptors.clone(), self.pipeline.push.clone());
        }
        self.script
    }
}
