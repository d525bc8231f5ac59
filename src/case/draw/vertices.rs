//! The fields of `draw` that say which vertices it draws.

use super::Buffers;
use super::fields::{DrawField, Fields};
use crate::base::diag::Diagnostic;
use crate::exec::{Format, VertexAttribute, Vertices};
use crate::formula::Type;
use crate::formula::compile::{Compiled, Value};

const MAX_GRID_CELLS: u64 = 1 << 20;

/// Also gives the topology that suits them.
pub fn read(fields: &mut Fields, buffers: &Buffers, size: [u32; 2]) -> Compiled<(Vertices, &'static str)> {
    let mut attributes = Vec::new();
    for item in fields.take("vertices").map_or(Ok(Vec::new()), |field| field.items())? {
        let members = match item.value {
            Value::Record(_) => item.members()?,
            _ => vec![DrawField { name: "data".into(), ..item }],
        };
        let location = attributes.len() as u32;
        let attribute = Fields::read(fields.compiler, members, |own| attribute(own, buffers, location))?;
        if attributes.iter().any(|other: &VertexAttribute| other.location == attribute.location) {
            return Err(Diagnostic::new(format!(
                "two of the `vertices` have location {}",
                attribute.location
            )));
        }
        attributes.push(attribute);
    }
    let indices = fields.take("indices").map(|field| {
        let (bound, ty) = buffers.bound(fields.compiler, &field)?;
        match ty.innermost() {
            Type::Scalar(index) if !index.is_float() && index.bytes() <= 4 => Ok((bound, index.bytes())),
            _ => Err(field.takes("an array of `u8`, `u16` or `u32`")),
        }
    });
    let mut vertices = Vertices {
        attributes,
        generated: Vec::new(),
        indices: indices.transpose()?,
        first: fields.count("first")?.unwrap_or(0),
        count: 0,
        vertex_offset: 0,
        first_instance: fields.count("first_instance")?.unwrap_or(0),
        instances: fields.count("instances")?.unwrap_or(1),
    };
    if vertices.indices.is_none() {
        fields.refuse(&["vertex_offset"], "`indices`")?;
    }
    vertices.vertex_offset =
        fields.whole("vertex_offset", i32::MIN.into()..=i32::MAX.into())?.unwrap_or(0) as i32;

    let (count, mut topology) = (fields.count("count")?, "triangle_list");
    let brings_own = vertices.indices.is_some() || vertices.attributes.iter().any(|own| own.location == 0);
    if brings_own || count.is_some_and(|count| count > 0) {
        fields.refuse(&["rect", "grid"], "a draw with no `count`, no `indices` and nothing at location 0")?;
    } else {
        let area = fields.reals("rect")?.unwrap_or([0.0, 0.0, size[0].into(), size[1].into()]);
        let cells = fields.counts("grid", 1)?;
        topology = if cells.is_some() { topology } else { "triangle_strip" };
        vertices.generated = rectangle(area, size, cells)?;
        let format = Format::named("rg32_float").expect("the table has it");
        vertices.attributes.push(VertexAttribute {
            source: None,
            location: 0,
            format,
            stride: 8,
            per_instance: false,
        });
    }
    vertices.count = checked_count(&vertices, count)?;
    Ok((vertices, topology))
}

fn attribute(fields: &mut Fields, buffers: &Buffers, position: u32) -> Compiled<VertexAttribute> {
    let data = fields
        .take("data")
        .ok_or_else(|| Diagnostic::new("each of the `vertices` needs `data`, an array"))?;
    let (mut source, ty) = buffers.bound(fields.compiler, &data)?;
    let Type::Array(element, _) = &ty else {
        return Err(data.takes("an array with an element for each vertex"));
    };
    let format = match (fields.take("format"), &source.texels, element.innermost()) {
        (Some(field), ..) => match &field.value {
            Value::Text(name) => {
                Format::named(name).ok_or_else(|| field.takes("a format, such as \"rgba8_unorm\""))?
            }
            _ => return Err(field.takes("a string")),
        },
        (None, Some(texels), _) => texels.format,
        (None, None, innermost) => {
            let natural = if let Type::Scalar(scalar) = innermost {
                Format::of_scalars(*scalar, element.scalars() as usize)
            } else {
                None
            };
            natural.ok_or_else(|| {
                data.span
                    .error(format!("no format fits {element}"))
                    .with_help("write `{data: ..., format: \"...\"}`")
            })?
        }
    };
    let offset = fields.whole("offset", 0..=source.range.len() as i64)?.unwrap_or(0);
    source.range.start += offset as usize;
    let stride = fields.count("stride")?.unwrap_or(element.bytes() as u32);
    let alignment = format.scalar().bytes();
    if !source.range.start.is_multiple_of(alignment) || !(stride as usize).is_multiple_of(alignment) {
        return Err(data
            .span
            .error(format!("the offset and the stride of {} are multiples of {alignment}", format.name)));
    }
    Ok(VertexAttribute {
        source: Some(source),
        location: fields.count("location")?.unwrap_or(position),
        format,
        stride,
        per_instance: fields.choice("per", "vertex instance")? == Some(1),
    })
}

/// The stated count, or all that there are. Indices' values are known only when the draw runs.
fn checked_count(vertices: &Vertices, stated: Option<u32>) -> Compiled<u32> {
    let (available, what) = match &vertices.indices {
        Some((bound, width)) => (Some((bound.range.len() / width) as u64), "indices"),
        None => (vertices.available(false), "vertices"),
    };
    let rest = available.and_then(|all| u32::try_from(all.saturating_sub(vertices.first.into())).ok());
    let count = stated.or(rest).ok_or_else(|| Diagnostic::new("this draw needs a `count`"))?;
    let ranges = [
        (vertices.first, count, available, what),
        (vertices.first_instance, vertices.instances, vertices.available(true), "instances"),
    ];
    for (first, count, available, what) in ranges {
        let end = u64::from(first) + u64::from(count);
        if let Some(available) = available.filter(|&available| end > available) {
            return Err(Diagnostic::new(format!(
                "the draw needs {end} {what}, and its data has {available}"
            )));
        }
    }
    Ok(count)
}

/// A strip of two triangles, or a list with two for each cell. The area is in pixels.
fn rectangle(area: [f64; 4], size: [u32; 2], cells: Option<[u32; 2]>) -> Compiled<Vec<[f32; 2]>> {
    let [columns, rows] = cells.unwrap_or([1, 1]);
    if u64::from(columns) * u64::from(rows) > MAX_GRID_CELLS {
        return Err(Diagnostic::new(format!("a grid has at most {MAX_GRID_CELLS} cells")));
    }
    let corner = |column: u32, row: u32| {
        let shares = [f64::from(column) / f64::from(columns), f64::from(row) / f64::from(rows)];
        [0, 1].map(|axis| {
            ((area[axis] + area[axis + 2] * shares[axis]) / f64::from(size[axis]) * 2.0 - 1.0) as f32
        })
    };
    // Both are clockwise on the screen.
    let order: &[_] = match cells {
        None => &[(0, 1), (0, 0), (1, 1), (1, 0)],
        Some(_) => &[(1, 1), (0, 1), (0, 0), (1, 1), (0, 0), (1, 0)],
    };
    let cell =
        |k: u32| order.iter().map(move |(right, down)| corner(k % columns + right, k / columns + down));
    Ok((0..columns * rows).flat_map(cell).collect())
}
