//! `file("...")`: raw bytes, or a NumPy array brought to little-endian C order.

use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::{Compiled, Compiler, Value, View};
use crate::formula::{Memory, Type};
use crate::num::ScalarType;
use crate::syntax::ast::Expr;

impl Compiler<'_> {
    pub(super) fn file(&mut self, name: &Expr) -> Compiled<Value> {
        let path = name.span.source.beside(&self.text(name)?);
        let failed = |reason: String| name.span.error(format!("cannot read {}: {reason}", path.display()));
        self.reads.file = true;
        let bytes = read(&path, self.scope.max_buffer_bytes).map_err(failed)?;
        let file = self.graph.files.len();
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy")) {
            self.graph.files.push(bytes.into());
            return Ok(Value::RawFile(file));
        }
        let (ty, bytes) = npy(&bytes).map_err(failed)?;
        self.graph.files.push(bytes.into());
        Ok(View::whole(Memory::File(file), ty).into())
    }
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    match path.metadata().map_err(|error| error.to_string())? {
        metadata if !metadata.is_file() => Err("it is not a file".into()),
        metadata if metadata.len() > limit => {
            Err(format!("it exceeds the limit of {limit} bytes of buffers"))
        }
        _ => std::fs::read(path).map_err(|error| error.to_string()),
    }
}

fn npy(mut bytes: &[u8]) -> Result<(Type, Vec<u8>), String> {
    let header =
        NpyHeader::from_reader(&mut bytes).map_err(|error| format!("it is not a .npy file ({error})"))?;
    let unsupported =
        || format!("its type is {}, and gtest reads integers and floats", header.dtype().descr());
    let DType::Plain(element) = header.dtype() else { return Err(unsupported()) };
    let letter = match element.type_char() {
        TypeChar::Uint | TypeChar::Bool => 'u',
        TypeChar::Int => 'i',
        TypeChar::Float => 'f',
        _ => return Err(unsupported()),
    };
    let scalar = ScalarType::from_name(&format!("{letter}{}", element.size_field().saturating_mul(8)))
        .ok_or_else(unsupported)?;
    let shape = header.shape();
    let ty = shape.iter().rfold(Type::Scalar(scalar), |element, &length| Type::array(element, length));
    if ty.bytes() != bytes.len() as u64 || bytes.is_empty() {
        return Err(format!("its header says {ty}, and {} bytes follow it", bytes.len()));
    }

    let width = scalar.bytes();
    let mut data = match header.order() {
        Order::C => bytes.to_vec(),
        Order::Fortran => {
            let source = |flat: u64| {
                shape
                    .iter()
                    .rfold((flat, 0), |(rest, at), &length| (rest / length, at * length + rest % length))
                    .1
            };
            (0..ty.scalars())
                .flat_map(|flat| &bytes[source(flat) as usize * width..][..width])
                .copied()
                .collect()
        }
    };
    if element.endianness() == Endianness::Big {
        data.chunks_exact_mut(width).for_each(<[u8]>::reverse);
    }
    Ok((ty, data))
}
