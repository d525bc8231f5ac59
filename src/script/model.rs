//! What a script says, in either format. Buffers and pipelines are named by their position.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use indexmap::IndexMap;

use super::element::{Datum, Element, Number};
use super::{Parsed, lines};
use crate::base::diag::Span;
use crate::exec::Format;
use crate::spirv::Stage;

/// The width and height of a framebuffer, unless the script states them.
pub const FRAMEBUFFER_SIZE: [usize; 2] = [250, 250];

/// Whose reading applies where the two tools differ.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Amber,
    VkRunner,
}

#[derive(Default)]
pub struct Script {
    pub dialect: Dialect,
    /// Features and extensions, by Vulkan's names.
    pub requirements: Vec<(String, Span)>,
    /// Why gtest cannot run it.
    pub skip: Option<(&'static str, Span)>,
    pub buffers: Vec<Buffer>,
    pub pipelines: Vec<Pipeline>,
    pub commands: Vec<(Command, Span)>,
}

#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    pub span: Span,
    pub element: Element,
    /// In elements, the width last. It is empty until something gives the buffer a size.
    pub shape: Vec<usize>,
    pub contents: Contents,
    pub is_image: bool,
    /// A part of it is bound, which is written as a slice of its scalars.
    pub is_sliced: bool,
    pub levels: usize,
    pub samples: usize,
    /// Its format has a stencil value beside the depth, which gtest keeps in an image of its own.
    pub has_stencil: bool,
}

#[derive(Clone)]
pub enum Contents {
    Fill(Number),
    Series { start: Number, step: Number },
    Data(Vec<Datum>),
    RawFile(String),
    Picture(String),
}

#[derive(Clone)]
pub struct Pipeline {
    pub span: Span,
    pub is_graphics: bool,
    pub shaders: BTreeMap<Stage, AttachedShader>,
    /// By set and binding.
    pub descriptors: BTreeMap<(usize, usize), Descriptors>,
    pub push: Option<(usize, Span)>,
    pub size: [usize; 2],
    /// The buffer and mip level at each location.
    pub colours: BTreeMap<usize, (usize, usize)>,
    /// For each multisampled colour buffer in turn.
    pub resolves: Vec<usize>,
    pub depth_stencil: Option<usize>,
    pub attributes: Vec<Attribute>,
    pub indices: Option<usize>,
    pub state: DrawFields,
}

pub struct Shader {
    pub span: Span,
    /// As gtest names it.
    pub language: &'static str,
    pub code: Code,
    /// Such as `spv1.3`.
    pub target: Option<String>,
}

pub enum Code {
    /// Lines, each with the place that errors in it point to.
    Text(Vec<(String, Span)>),
    File(String),
    /// The vertex shader that passes location 0 on as the position.
    Passthrough,
}

#[derive(Clone)]
pub struct AttachedShader {
    pub shader: Rc<Shader>,
    pub entry: String,
    /// Each constant's id and its value as a formula.
    pub constants: Vec<(usize, String, Span)>,
    pub optimizations: Vec<String>,
    /// `wave` and `subgroups` statements.
    pub subgroups: Vec<(String, Span)>,
}

/// What fills the elements of one binding.
#[derive(Clone)]
pub struct Descriptors {
    pub span: Span,
    pub buffers: Vec<BoundBuffer>,
    /// The settings of each sampler.
    pub samplers: Vec<String>,
    pub is_writable: bool,
    pub is_dynamic: bool,
    pub base_level: usize,
}

#[derive(Clone, Copy)]
pub struct BoundBuffer {
    pub buffer: usize,
    pub offset: usize,
    pub bytes: Option<usize>,
}

#[derive(Clone)]
pub struct Attribute {
    pub buffer: usize,
    pub location: usize,
    pub format: &'static Format,
    pub offset: usize,
    pub stride: usize,
    pub per_instance: bool,
}

/// Fields of a `draw` statement, each value as a formula. `blend.op` is a field of the record `blend`.
#[derive(Clone, Default)]
pub struct DrawFields {
    pub values: IndexMap<String, String>,
    /// A script sets up blending and the like apart from turning it on.
    pub enabled: BTreeSet<&'static str>,
}

pub enum Command {
    Dispatch { pipeline: usize, groups: [usize; 3] },
    Draw { pipeline: usize, shape: Shape },
    Clear { pipeline: usize, values: ClearValues },
    Store { buffer: usize, data: Vec<Datum> },
    Copy { from: usize, to: usize },
    Probe(Probe),
    Repeat { rounds: usize, body: Vec<(Command, Span)> },
}

#[derive(Clone)]
pub enum Shape {
    /// In pixels: x, y, width and height.
    Rectangle { area: [f64; 4], cells: Option<[usize; 2]>, is_patch: bool },
    /// From the pipeline's vertex data.
    Vertices { fields: DrawFields, is_indexed: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub struct ClearValues {
    pub colour: [f64; 4],
    pub depth: f64,
    pub stencil: usize,
}

pub enum Probe {
    /// The numbers take the tolerances in turn. `relation` is an operator, such as `<`.
    Values {
        buffer: usize,
        data: Vec<Datum>,
        relation: &'static str,
        tolerances: Vec<Tolerance>,
    },
    /// Red, green, blue and perhaps alpha, in an area of x, y, width and height.
    Pixels {
        buffer: usize,
        area: [usize; 4],
        colour: Vec<f64>,
        tolerances: Vec<Tolerance>,
    },
    Buffers {
        buffers: [usize; 2],
        likeness: Likeness,
    },
}

#[derive(Clone, Copy)]
pub enum Likeness {
    Equal,
    RootMeanSquare(f64),
    Histogram(f64),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Tolerance {
    pub amount: f64,
    pub is_percent: bool,
}

impl Script {
    /// `Float16Int8Features.shaderFloat16` is `shaderFloat16`, and `SubgroupSupportedOperations.vote` is `subgroupVote`.
    pub fn require(&mut self, words: &mut lines::LineWords) -> Parsed<()> {
        let word = words.word("a feature or an extension")?;
        let name = match word.split_once('.').unwrap_or(("", word)) {
            ("SubgroupSupportedOperations", operation) => {
                let mut letters = operation.chars();
                let first = letters.next().unwrap_or_default().to_ascii_uppercase();
                format!("subgroup{first}{}", letters.as_str())
            }
            // A shader's own stage is checked when it uses a subgroup operation.
            ("SubgroupSupportedStages", _) => "subgroupBasic".to_owned(),
            (_, name) => name.to_owned(),
        };
        if !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') || name.is_empty() {
            return Err(words.last().error(format!("`{word}` is not a Vulkan feature or extension")));
        }
        self.requirements.push((name, words.last()));
        Ok(())
    }

    pub fn requires(&self, name: &str) -> bool {
        self.requirements.iter().any(|(own, _)| own == name)
    }

    pub fn add_buffer(&mut self, buffer: Buffer) -> usize {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }

    /// Gives each buffer that the pipeline draws into the size of its framebuffer.
    pub fn size_targets(&mut self, pipeline: &Pipeline) {
        let whole = pipeline.resolves.iter().chain(&pipeline.depth_stencil).map(|&buffer| (buffer, 0));
        for (buffer, level) in pipeline.colours.values().copied().chain(whole) {
            let [width, height] = pipeline.size.map(|length| length << level);
            self.buffers[buffer].shape = vec![height, width];
            self.buffers[buffer].use_as_image();
        }
    }
}

impl Buffer {
    pub fn new(name: &str, span: &Span, element: Element) -> Buffer {
        Buffer {
            name: name.to_owned(),
            span: span.clone(),
            element,
            shape: Vec::new(),
            contents: Contents::Fill(Number::Whole(0)),
            is_image: false,
            is_sliced: false,
            levels: 1,
            samples: 1,
            has_stencil: false,
        }
    }

    /// One whose elements have the format that the next word names, such as `D24_UNORM_S8_UINT`.
    pub fn of_format(name: &str, words: &mut lines::LineWords) -> Parsed<Buffer> {
        let (format, has_stencil) = words.parsed("a format, such as `R8G8B8A8_UNORM`", |word| {
            let depth = word.strip_suffix("_S8_UINT");
            Some((Format::of_vulkan_name(depth.unwrap_or(word))?, depth.is_some()))
        })?;
        Ok(Buffer { has_stencil, ..Buffer::new(name, &words.line.span, Element::of_format(format)) })
    }

    /// What a pipeline draws into unless the script gives it a colour buffer.
    pub fn default_framebuffer(span: &Span) -> Buffer {
        let format = Format::named("bgra8_unorm").expect("the table has it");
        Buffer::new("framebuffer", span, Element::of_format(format))
    }

    pub fn elements(&self) -> usize {
        self.shape
            .iter()
            .fold(usize::from(!self.shape.is_empty()), |count, &length| count.saturating_mul(length))
    }

    /// Texels have no padding, though a `vec3` has.
    pub fn use_as_image(&mut self) {
        let padded = self.element.stride;
        self.element.stride = self.element.format.map_or(padded, Format::texel_bytes);
        if let Contents::Data(data) = &mut self.contents {
            data.iter_mut()
                .for_each(|datum| datum.offset -= datum.offset / padded * (padded - self.element.stride));
        }
        self.is_image = true;
    }

    pub fn set_data(&mut self, data: Vec<Datum>) {
        self.shape = vec![data.len().div_ceil(self.element.scalars.len())];
        self.contents = Contents::Data(data);
    }
}

impl Pipeline {
    pub fn new(span: &Span, is_graphics: bool) -> Pipeline {
        Pipeline {
            span: span.clone(),
            is_graphics,
            shaders: BTreeMap::new(),
            descriptors: BTreeMap::new(),
            push: None,
            size: FRAMEBUFFER_SIZE,
            colours: BTreeMap::new(),
            resolves: Vec::new(),
            depth_stencil: None,
            attributes: Vec::new(),
            indices: None,
            state: DrawFields::default(),
        }
    }
}

impl Code {
    pub fn lines(text: &Span) -> Vec<(String, Span)> {
        let mut start = text.range.start;
        let line = |line: &str| {
            let span = Span::new(
                &text.source,
                start + line.len() - line.trim_start().len()..start + line.trim_end().len(),
            );
            start += line.len();
            (line.trim_end_matches('\n').to_owned(), span)
        };
        text.text().split_inclusive('\n').map(line).collect()
    }

    /// A module that is written as hexadecimal numbers of `width` bytes each, as assembly.
    pub fn of_hex(text: &Span, width: usize) -> Parsed<Code> {
        let mut bytes = Vec::new();
        for word in
            text.text().lines().flat_map(|line| line.split('#').next()).flat_map(str::split_whitespace)
        {
            let number = u32::from_str_radix(word.trim_start_matches("0x"), 16);
            let number = number.map_err(|_| text.error(format!("`{word}` is not a hexadecimal number")))?;
            bytes.extend(&number.to_le_bytes()[..width]);
        }
        let words: Vec<u32> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
        let assembly = crate::spirv::disassemble(&words).map_err(|reason| text.error(reason))?;
        Ok(Code::Text(assembly.lines().map(|line| (line.to_owned(), text.clone())).collect()))
    }
}

impl AttachedShader {
    pub fn new(shader: Rc<Shader>) -> AttachedShader {
        let entry = "main".to_owned();
        AttachedShader {
            shader,
            entry,
            constants: Vec::new(),
            optimizations: Vec::new(),
            subgroups: Vec::new(),
        }
    }
}

impl Descriptors {
    pub fn of_buffers(buffers: &[usize], span: &Span) -> Descriptors {
        Descriptors {
            span: span.clone(),
            buffers: buffers.iter().map(|&buffer| BoundBuffer { buffer, offset: 0, bytes: None }).collect(),
            samplers: Vec::new(),
            is_writable: false,
            is_dynamic: false,
            base_level: 0,
        }
    }
}

impl DrawFields {
    pub fn set(&mut self, field: &str, value: impl std::fmt::Debug) {
        self.values.insert(field.to_owned(), format!("{value:?}"));
    }

    pub fn enable(&mut self, record: &'static str, is_on: bool) {
        if is_on {
            self.enabled.insert(record);
        } else {
            self.enabled.remove(record);
        }
    }
}

impl Default for ClearValues {
    fn default() -> ClearValues {
        ClearValues { colour: [0.0; 4], depth: 1.0, stencil: 0 }
    }
}

impl Tolerance {
    /// What Amber allows between floats that it calls equal.
    pub const EQUAL: Tolerance = Tolerance { amount: 1e-6, is_percent: true };
    /// And between a pixel's channels, which run from 0 to 1.
    pub const PIXEL: Tolerance = Tolerance { amount: 0.002, is_percent: false };
}
