//! A script's buffers as arrays: their declarations, and the text for their parts and values.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::{Writer, list};
use crate::base::diag::Span;
use crate::exec::Format;
use crate::formula::compile::Compiler;
use crate::num::{Float, ScalarType};
use crate::script::Parsed;
use crate::script::element::{Datum, Number};
use crate::script::model::{Buffer, Contents, Dialect};

/// The indices and functions of the formulas that are written here, which no buffer may hide.
const OWN_NAMES: &str = "i j k x y z c abs all any after bitcast bits int isnan mode oneof real sort sqrt sum file raw_file count len min max";

const VALUES_PER_LINE: usize = 16;

/// Far beyond the limit on a case's buffers. Below it, no arithmetic on sizes overflows.
const MAX_BYTES: usize = 1 << 40;

/// The most cells that `DATA` may spread over.
const MAX_LISTED_CELLS: usize = 1 << 22;

/// A declared buffer or image. A cell is one of its scalars; the script's padding takes cells too.
#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub cell: ScalarType,
    pub dimensions: Vec<usize>,
    pub format: Option<&'static Format>,
}

/// What one of the script's buffers became. A buffer that never got a size has no level.
#[derive(Clone, Default)]
pub struct Arrays {
    pub levels: Vec<Array>,
    pub stencil: Option<Array>,
}

impl Writer<'_> {
    pub(super) fn declare_buffers(&mut self) -> Parsed<()> {
        let script = self.script;
        let mut taken: HashSet<String> = OWN_NAMES.split(' ').map(str::to_owned).collect();
        for (index, buffer) in script.buffers.iter().enumerate() {
            let mut arrays = Arrays::default();
            if buffer.elements() > 0 && self.is_needed(index) {
                for level in 0..buffer.levels {
                    let name = if level == 0 {
                        buffer.name.clone()
                    } else {
                        format!("{}_level_{level}", buffer.name)
                    };
                    arrays.levels.push(Array::new(buffer, level, unique_name(&name, &mut taken))?);
                }
                arrays.stencil = buffer.has_stencil.then(|| Array {
                    name: unique_name(&format!("{}_stencil", buffer.name), &mut taken),
                    cell: ScalarType::U8,
                    dimensions: buffer.shape.clone(),
                    format: Format::named("s8_uint"),
                });
            }
            for (position, array) in arrays.levels.iter().chain(&arrays.stencil).enumerate() {
                let contents =
                    if position == 0 { array.contents(buffer, script.dialect)? } else { "0".to_owned() };
                let ty: String = array.dimensions.iter().map(|length| format!("[{length}]")).collect();
                let (keyword, format) = array
                    .format
                    .map_or(("buffer", String::new()), |own| ("image", format!(" format {}", own.name)));
                self.line(
                    &buffer.span,
                    format!("{keyword} {}: {}{ty}{format} = {contents}", array.name, array.cell),
                );
            }
            self.arrays.push(arrays);
        }
        Ok(())
    }

    /// VkRunner's format always has a framebuffer, which a compute script leaves alone.
    fn is_needed(&self, buffer: usize) -> bool {
        let script = self.script;
        let is_unused_colour = |pipeline: &crate::script::model::Pipeline| {
            !pipeline.is_graphics && pipeline.colours.get(&0) == Some(&(buffer, 0))
        };
        !(script.buffers[buffer].span.range.is_empty()
            && !script.pipelines.is_empty()
            && script.pipelines.iter().all(is_unused_colour))
    }

    pub(super) fn array(&self, buffer: usize, span: &Span) -> Parsed<Array> {
        self.levels(buffer, span).map(|levels| levels[0].clone())
    }

    pub(super) fn levels(&self, buffer: usize, span: &Span) -> Parsed<&[Array]> {
        let levels = Some(&self.arrays[buffer].levels[..]).filter(|levels| !levels.is_empty());
        levels.ok_or_else(|| span.error(format!("`{}` has no elements", self.script.buffers[buffer].name)))
    }

    /// The arrays of two buffers that must have one type and size, side by side.
    pub(super) fn alike(&self, buffers: [usize; 2], span: &Span) -> Parsed<Vec<(Array, Array)>> {
        let [left, right] = buffers.map(|buffer| &self.script.buffers[buffer]);
        let first = (self.array(buffers[0], span)?, self.array(buffers[1], span)?);
        if (first.0.cell, first.0.cells()) != (first.1.cell, first.1.cells())
            || left.element.format != right.element.format
        {
            return Err(span.error(format!("`{}` and `{}` differ in type or size", left.name, right.name)));
        }
        let [left, right] = buffers.map(|buffer| self.arrays[buffer].stencil.clone());
        Ok([first].into_iter().chain(left.zip(right)).collect())
    }
}

fn unique_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name: String =
        wanted.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    if !name.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        name.insert_str(0, "buffer_");
    }
    while Compiler::is_reserved(&name) || !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}

impl Array {
    fn new(buffer: &Buffer, level: usize, name: String) -> Parsed<Array> {
        let element = &buffer.element;
        if buffer.elements().saturating_mul(element.stride) > MAX_BYTES {
            return Err(buffer.span.error("a buffer takes at most 1 TiB"));
        }
        let first = element.scalars[0].1;
        let alignments = element.scalars.iter().flat_map(|&(offset, scalar)| [offset, scalar.bytes()]);
        let alignment =
            1 << alignments.chain([element.stride]).fold(0, |bits, bytes| bits | bytes).trailing_zeros();
        let is_uniform =
            alignment == first.bytes() && element.scalars.iter().all(|&(_, scalar)| scalar == first);
        let cell = if is_uniform { first } else { ScalarType::unsigned_of(alignment as u64) };
        let per_element = element.stride / cell.bytes();
        let mut dimensions: Vec<usize> = buffer.shape.iter().map(|length| (length >> level).max(1)).collect();
        dimensions.extend((buffer.samples > 1).then_some(buffer.samples));
        dimensions.extend((per_element > 1).then_some(per_element));
        if buffer.is_sliced && !buffer.is_image {
            dimensions = vec![buffer.elements().saturating_mul(per_element)];
        }
        let format =
            element.format.filter(|format| buffer.is_image && format.texel_bytes() == element.stride);
        if buffer.is_image && format.is_none() {
            return Err(buffer
                .span
                .error("this is used as an image, and no format has its type and padding"));
        }
        Ok(Array { name, cell, dimensions, format })
    }

    pub fn cells(&self) -> usize {
        self.dimensions.iter().fold(1, |cells, &length| cells.saturating_mul(length))
    }

    pub fn bytes(&self) -> usize {
        self.cells().saturating_mul(self.cell.bytes())
    }

    fn contents(&self, buffer: &Buffer, dialect: Dialect) -> Parsed<String> {
        let per_element = buffer.element.stride / self.cell.bytes();
        let too_long = || buffer.span.error(format!("a list holds at most {MAX_LISTED_CELLS} numbers"));
        let dense = |data: &[Datum], cells: usize| {
            let mut texts =
                vec![
                    "0".to_owned();
                    Some(cells).filter(|&cells| cells <= MAX_LISTED_CELLS).ok_or_else(too_long)?
                ];
            self.encode(data, dialect).into_iter().for_each(|(cell, text)| texts[cell] = text);
            Parsed::Ok(texts)
        };
        Ok(match &buffer.contents {
            Contents::Fill(number) => {
                let datum = |&(offset, scalar)| Datum { offset, scalar, number: *number };
                let texts = dense(&Vec::from_iter(buffer.element.scalars.iter().map(datum)), per_element)?;
                match texts.iter().all(|text| *text == texts[0]) || *number == Number::Whole(0) {
                    true => texts[0].clone(),
                    false => format!("[{}][i % {per_element}]", list(texts)),
                }
            }
            Contents::Series { start, step } => {
                let [start, step] = [start, step].map(|number| match number {
                    Number::Whole(whole) if !self.cell.is_float() => whole.to_string(),
                    _ => real(number.real()),
                });
                match per_element {
                    1 => format!("{}({start} + i * {step})", self.cell),
                    _ => format!(
                        "i % {per_element} == 0 ? {}({start} + i / {per_element} * {step}) : 0",
                        self.cell
                    ),
                }
            }
            Contents::Data(data) => nested(&dense(data, self.cells())?, &self.dimensions),
            Contents::RawFile(name) => format!("raw_file({name:?})"),
            Contents::Picture(name) => format!("file({name:?})"),
        })
    }

    /// The text of each cell that the numbers fill.
    fn encode(&self, data: &[Datum], dialect: Dialect) -> BTreeMap<usize, String> {
        let mut cells = BTreeMap::new();
        for datum in data {
            let (value, first) = (stored(datum, dialect), datum.offset / self.cell.bytes());
            let bytes = datum.scalar.to_bits(value).to_le_bytes();
            for (k, part) in bytes[..datum.scalar.bytes()].chunks(self.cell.bytes()).enumerate() {
                let value = self.cell.read(part);
                cells.insert(
                    first + k,
                    if datum.scalar == self.cell { literal(self.cell, value) } else { format!("{value:#x}") },
                );
            }
        }
        cells
    }

    pub fn stores(&self, data: &[Datum], dialect: Dialect) -> Vec<String> {
        let cells = Vec::from_iter(self.encode(data, dialect));
        let runs = cells.chunk_by(|(cell, _), (next, _)| cell + 1 == *next);
        runs.flat_map(|run| {
            self.equations(run[0].0, &Vec::from_iter(run.iter().map(|(_, text)| text.clone())))
        })
        .collect()
    }

    /// `PLACE = VALUES` for consecutive cells, in as few places as the dimensions allow.
    pub fn equations(&self, first: usize, mut texts: &[String]) -> Vec<String> {
        let (mut equations, mut start) = (Vec::new(), first);
        while !texts.is_empty() {
            let size = |depth: usize| self.dimensions[depth + 1..].iter().product::<usize>();
            let fits = |&depth: &usize| start.is_multiple_of(size(depth)) && size(depth) <= texts.len();
            let depth = (0..self.dimensions.len()).find(fits).expect("a single cell fits");
            let index = start / size(depth) % self.dimensions[depth];
            let count = (texts.len() / size(depth)).min(self.dimensions[depth] - index);
            let mut place = self.place(start, depth);
            let mut shape = self.dimensions[depth..].to_vec();
            if count == 1 && shape[0] > 1 {
                place += &format!("[{index}]");
                shape.remove(0);
            } else if count < std::mem::replace(&mut shape[0], count) {
                place += &format!("[{index}..{}]", index + count);
            }
            let (own, rest) = texts.split_at(count * size(depth));
            equations.push(format!("{place} = {}", nested(own, &shape)));
            (texts, start) = (rest, start + own.len());
        }
        equations
    }

    /// The name with the first `depth` indices of a cell.
    fn place(&self, cell: usize, depth: usize) -> String {
        let index = |axis: usize| {
            cell / self.dimensions[axis + 1..].iter().product::<usize>() % self.dimensions[axis]
        };
        (0..depth).fold(self.name.clone(), |place, axis| format!("{place}[{}]", index(axis)))
    }

    /// As the formula for all of another array with as many cells.
    pub fn in_shape_of(&self, other: &Array) -> String {
        let index = |axis: usize| {
            let size = self.dimensions[axis + 1..].iter().product::<usize>();
            format!("[i / {size} % {}]", self.dimensions[axis])
        };
        let axes = 0..if self.dimensions == other.dimensions { 0 } else { self.dimensions.len() };
        self.name.clone() + &axes.map(index).collect::<String>()
    }

    /// A formula for the result that lies where the datum does, in the datum's type.
    pub fn result(&self, datum: &Datum) -> String {
        let cell = |k: usize| {
            format!("after({})", self.place(datum.offset / self.cell.bytes() + k, self.dimensions.len()))
        };
        if datum.scalar == self.cell {
            return cell(0);
        }
        let parts = 0..datum.scalar.bytes() / self.cell.bytes();
        let parts = parts
            .map(|k| format!("{}({}) << {}", datum.scalar.unsigned(), cell(k), k as u32 * self.cell.bits()));
        format!("bitcast({}, {})", datum.scalar, parts.collect::<Vec<_>>().join(" | "))
    }

    /// The whole array, or these bytes of it.
    pub fn slice(&self, bytes: Range<usize>, span: &Span) -> Parsed<String> {
        let width = self.bytes() / self.dimensions[0];
        if bytes == (0..self.bytes()) {
            Ok(self.name.clone())
        } else if bytes.start.is_multiple_of(width) && bytes.end.is_multiple_of(width) {
            Ok(format!("{}[{}..{}]", self.name, bytes.start / width, bytes.end / width))
        } else {
            Err(span.error(format!(
                "gtest cannot bind bytes {bytes:?} of `{}`, which split an element",
                self.name
            )))
        }
    }
}

/// What a buffer holds for the number: an integer's value, or a float's bits.
fn stored(datum: &Datum, dialect: Dialect) -> i128 {
    let real = datum.number.real();
    match (datum.scalar.float(), dialect, datum.number) {
        (None, ..) | (_, Dialect::VkRunner, Number::Hex(_)) => {
            datum.scalar.wrap(datum.number.whole().unwrap_or(0))
        }
        // Amber truncates to f16, and has no denormals there.
        (Some(Float::F16), Dialect::Amber, _) if real.is_finite() => {
            let size = if real.abs() < Float::F16.value(Float::F16.min_normal()) {
                0.0
            } else {
                f64::from(real.abs() as f32)
            };
            let nearest = Float::F16.round(size);
            let truncated = nearest - u64::from(Float::F16.value(nearest) > size);
            (truncated | if real.is_sign_negative() { Float::F16.sign() } else { 0 }).into()
        }
        (Some(float), ..) => float.round(real).into(),
    }
}

/// The number that a probe compares with. Amber compares an f16 as an f32.
pub fn expected(datum: &Datum, dialect: Dialect) -> (ScalarType, i128) {
    let scalar = if (datum.scalar, dialect) == (ScalarType::F16, Dialect::Amber) {
        ScalarType::F32
    } else {
        datum.scalar
    };
    (scalar, stored(&Datum { scalar, ..*datum }, dialect))
}

pub fn literal(scalar: ScalarType, value: i128) -> String {
    match scalar.float() {
        Some(float) if float.is_nan(value as u64) && value as u64 != float.nan() => {
            format!("bitcast({scalar}, {}({value:#x}))", scalar.unsigned())
        }
        _ => scalar.show(value),
    }
}

pub fn real(value: f64) -> String {
    if value.is_nan() { "nan".to_owned() } else { format!("{value:?}") }
}

/// The texts as lists within lists of this shape.
fn nested(texts: &[String], shape: &[usize]) -> String {
    let Some((&length, inner)) = shape.split_first() else { return texts[0].clone() };
    let size = texts.len() / length;
    let items = Vec::from_iter(texts.chunks(size).map(|item| nested(item, inner)));
    if texts.len() <= VALUES_PER_LINE {
        return format!("[{}]", list(items));
    }
    let lines = items
        .chunks((VALUES_PER_LINE / size).max(1))
        .map(|line| format!("  {},\n", list(line).replace('\n', "\n  ")));
    format!("[\n{}]", lines.collect::<String>())
}
