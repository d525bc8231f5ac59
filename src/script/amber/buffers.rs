//! `BUFFER`, `IMAGE` and `STRUCT`.

use std::rc::Rc;

use super::Reader;
use crate::base::diag::Source;
use crate::exec::Format;
use crate::num::ScalarType;
use crate::script::Parsed;
use crate::script::element::{Element, Matrix, Number, number_for};
use crate::script::lines::{self, LineWords};
use crate::script::model::{Buffer, Contents};

const STD140_ALIGNMENT: usize = 16;

/// Structs of structs can double in size with each line.
const MAX_STRUCT_SCALARS: usize = 1 << 16;

/// A type's element and alignment, in std430 and in std140.
#[derive(Clone)]
pub struct DataType(Rc<[(Element, usize); 2]>);

impl Reader {
    pub(super) fn buffer(&self, name: &str, words: &mut LineWords) -> Parsed<Buffer> {
        if words.one_of(&["DATA_TYPE", "FORMAT"])? == "FORMAT" {
            let mut buffer = Buffer::of_format(name, words)?;
            while !words.is_done() {
                match words.one_of(&["MIP_LEVELS", "SAMPLES", "FILE"])? {
                    "MIP_LEVELS" => buffer.levels = words.count_in(1..=16)?,
                    "SAMPLES" => buffer.samples = words.count_in(1..=64)?,
                    _ => read_file(&mut buffer, words)?,
                }
            }
            return Ok(buffer);
        }
        let ty = self.data_type(words)?;
        let is_std140 = !words.take("STD430") && words.take("STD140");
        let mut buffer = Buffer::new(name, &words.line.span, ty.0[usize::from(is_std140)].0.clone());
        if let Some(size) = words.optional_count("SIZE")? {
            buffer.shape = vec![size];
        } else if let Some(width) = words.optional_count("WIDTH")? {
            buffer.shape = vec![words.count_after("HEIGHT")?, width];
        }
        if buffer.shape.len() < 2 || !words.is_done() {
            read_contents(&mut buffer, words)?;
        }
        Ok(buffer)
    }

    pub(super) fn image(&self, name: &str, words: &mut LineWords) -> Parsed<Buffer> {
        let mut buffer = Buffer::default_framebuffer(&words.line.span);
        let (mut has_type, mut dimensions, mut size) = (false, 2, [1; 3]);
        let (mut levels, mut samples) = (1, 1);
        while words.peek().is_some_and(|word| !["FILL", "SERIES_FROM", "DATA"].contains(&word)) {
            let extents = ["DIM_1D", "DIM_2D", "DIM_3D", "WIDTH", "HEIGHT", "DEPTH"];
            match words.one_of(&[&extents[..], &["FORMAT", "DATA_TYPE", "MIP_LEVELS", "SAMPLES"]].concat())? {
                "FORMAT" => (buffer, has_type) = (Buffer::of_format(name, words)?, true),
                "DATA_TYPE" => (buffer.element, has_type) = (self.data_type(words)?.0[0].0.clone(), true),
                "MIP_LEVELS" => levels = words.count_in(1..=16)?,
                "SAMPLES" => samples = words.count_in(1..=64)?,
                "DEPTH" => size[0] = words.count()?,
                "HEIGHT" => size[1] = words.count()?,
                "WIDTH" => size[2] = words.count()?,
                dimension => dimensions = 1 + extents.iter().take_while(|own| **own != dimension).count(),
            }
        }
        if !has_type {
            return Err(words.expected("`FORMAT` or `DATA_TYPE`"));
        }
        buffer.use_as_image();
        let shape = size[3 - dimensions..].to_vec();
        let mut buffer = Buffer { name: name.to_owned(), shape, levels, samples, ..buffer };
        if !words.is_done() {
            read_contents(&mut buffer, words)?;
        }
        Ok(buffer)
    }

    pub(super) fn structure(&self, words: &mut LineWords) -> Parsed<DataType> {
        let stride = words.optional_count("STRIDE")?;
        let (mut members, mut scalars) = (Vec::new(), 0);
        for line in words.line.body()? {
            let member = line.read(|words| {
                let ty = self.data_type(words)?;
                words.word("a member's name")?;
                let mut offset = None;
                while !words.is_done() {
                    // Amber reads the two strides, and gives them no effect.
                    let is_offset = words.one_of(&["OFFSET", "ARRAY_STRIDE", "MATRIX_STRIDE"])? == "OFFSET";
                    offset = Some(words.count()?).filter(|_| is_offset).or(offset);
                }
                Ok((ty, offset))
            })?;
            scalars += member.0.0[0].0.scalars.len();
            if scalars > MAX_STRUCT_SCALARS {
                return Err(line.span.error(format!("a struct holds at most {MAX_STRUCT_SCALARS} numbers")));
            }
            members.push(member);
        }
        if members.is_empty() {
            return Err(words.line.span.error("a struct needs a member"));
        }
        let layouts = [false, true].map(|is_std140| lay_out(&members, stride, is_std140));
        if layouts
            .iter()
            .any(|(element, _)| element.scalars.iter().any(|(at, ty)| at + ty.bytes() > element.stride))
        {
            return Err(words.line.span.error("the members do not fit in the struct's stride"));
        }
        Ok(DataType(Rc::new(layouts)))
    }

    fn data_type(&self, words: &mut LineWords) -> Parsed<DataType> {
        words.parsed("a type, such as `uint32`, `vec4<float>` or `R8G8_UNORM`", |word| {
            let of_format = |format| DataType(Rc::new([(); 2].map(|()| (Element::of_format(format), 1))));
            self.structs
                .0
                .get(word)
                .cloned()
                .or_else(|| numeric_type(word))
                .or_else(|| Format::of_vulkan_name(word).map(of_format))
        })
    }
}

/// Such as `float`, `vec3<int32>[]` and `mat2x3<float>`.
fn numeric_type(word: &str) -> Option<DataType> {
    let name = word.trim_end_matches("[]");
    let (shape, scalar) = name.strip_suffix('>').and_then(|name| name.split_once('<')).unwrap_or(("", name));
    let scalar = match scalar {
        "float" => ScalarType::F32,
        "double" => ScalarType::F64,
        "float16" => ScalarType::F16,
        _ => {
            let (sign, bits) = scalar.split_once("int").filter(|(sign, _)| ["", "u"].contains(sign))?;
            ScalarType::from_name(&format!("{}{bits}", if sign.is_empty() { "i" } else { "u" }))?
        }
    };
    let length = |digit: u8| (b'2'..=b'4').contains(&digit).then(|| usize::from(digit - b'0'));
    let (columns, rows) = match *shape.as_bytes() {
        [] => (1, 1),
        [b'v', b'e', b'c', rows] => (1, length(rows)?),
        [b'm', b'a', b't', columns, b'x', rows] => (length(columns)?, length(rows)?),
        _ => return None,
    };
    let matrix = Matrix { scalar, columns, rows };
    let is_array = columns > 1 || name != word;
    let alignments = [1, if is_array { STD140_ALIGNMENT } else { 1 }];
    Some(DataType(Rc::new(alignments.map(|least| (matrix.element(least), matrix.column_stride(least))))))
}

fn lay_out(
    members: &[(DataType, Option<usize>)],
    stride: Option<usize>,
    is_std140: bool,
) -> (Element, usize) {
    let (mut scalars, mut end) = (Vec::new(), 0usize);
    let mut alignment = if is_std140 { STD140_ALIGNMENT } else { 1 };
    for (ty, offset) in members {
        let (member, member_alignment) = &ty.0[usize::from(is_std140)];
        let start = offset.unwrap_or(end.next_multiple_of(*member_alignment));
        scalars.extend(member.scalars.iter().map(|&(offset, scalar)| (start + offset, scalar)));
        // A scalar may follow in the padding of a `vec3`.
        end = start
            + member.format.map_or(member.stride, |format| match format.channels {
                3 => format.texel_bytes(),
                _ => member.stride,
            });
        alignment = alignment.max(*member_alignment);
    }
    (Element { scalars, stride: stride.unwrap_or(end.next_multiple_of(alignment)), format: None }, alignment)
}

fn read_contents(buffer: &mut Buffer, words: &mut LineWords) -> Parsed<()> {
    let scalar = buffer.element.scalars[0].1;
    let choices: &[&str] =
        if buffer.shape.is_empty() { &["DATA"] } else { &["FILL", "SERIES_FROM", "DATA", "FILE"] };
    match words.one_of(choices)? {
        "FILL" => {
            let integer =
                buffer.element.scalars.iter().map(|&(_, scalar)| scalar).find(|own| !own.is_float());
            buffer.contents = Contents::Fill(number_for(words, integer.unwrap_or(scalar))?);
        }
        "SERIES_FROM" if buffer.element.scalars.len() > 1 => {
            return Err(words.last().error("a series needs a type with one number"));
        }
        "SERIES_FROM" => {
            let start = number_for(words, scalar)?;
            words.keyword("INC_BY")?;
            buffer.contents = Contents::Series { start, step: number_for(words, scalar)? };
        }
        "FILE" => read_file(buffer, words)?,
        _ => {
            let (shape, elements) = (buffer.shape.clone(), buffer.elements());
            buffer.set_data(buffer.element.read(words, 0)?);
            words.keyword("END")?;
            if !shape.is_empty() {
                if buffer.elements() != elements {
                    let message =
                        format!("the size is {elements} elements, and the data has {}", buffer.elements());
                    return Err(words.line.span.error(message));
                }
                buffer.shape = shape;
            }
        }
    }
    Ok(())
}

/// The file's own size counts, and not the `SIZE` before it.
fn read_file(buffer: &mut Buffer, words: &mut LineWords) -> Parsed<()> {
    let kind = ["TEXT", "BINARY", "PNG"].into_iter().find(|kind| words.take(kind));
    let name = words.word("a file")?;
    let path = words.line.span.source.beside(name);
    let unreadable = |reason: String| words.last().error(format!("cannot read {}: {reason}", path.display()));
    match kind {
        Some("TEXT") => {
            buffer.set_data(buffer.element.read_lines(&lines::of_amber(&Source::read(&path)?)?)?);
        }
        Some("BINARY") => {
            let bytes = path.metadata().map_err(|error| unreadable(error.to_string()))?.len();
            buffer.shape = vec![bytes as usize / buffer.element.stride];
            buffer.contents = Contents::RawFile(name.to_owned());
        }
        _ => {
            let [width, height] = crate::base::png::size(&path).map_err(unreadable)?;
            (buffer.shape, buffer.is_image) = (vec![height, width], true);
            buffer.contents = Contents::Picture(name.to_owned());
        }
    }
    Ok(())
}

/// The value of a `SPECIALIZE` clause, as a formula.
pub fn constant(words: &mut LineWords) -> Parsed<String> {
    let scalar = match words.one_of(&["uint32", "int32", "float"])? {
        "uint32" => ScalarType::U32,
        "int32" => ScalarType::I32,
        _ => ScalarType::F32,
    };
    Ok(match number_for(words, scalar)? {
        Number::Whole(whole) if !scalar.is_float() => scalar.wrap(whole).to_string(),
        number => crate::script::write::real(number.real()),
    })
}
