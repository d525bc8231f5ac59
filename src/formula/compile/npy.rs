//! A NumPy array, brought to little-endian C order and C's layout of records.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::base::memory::number_in;
use crate::formula::Type;
use crate::num::ScalarType;
use crate::syntax::MAX_NESTING;

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn read(file: &[u8]) -> Result<(Type, Vec<u8>), String> {
    let (header, bytes) = header(file)?;
    let (dtype, shape) = (header.dtype(), header.shape());
    let size = dtype.num_bytes().unwrap_or(0);
    let unsupported =
        || format!("its type is {}, and gtest reads integers, floats and records of them", dtype.descr());
    let element = type_of(&dtype).ok_or_else(unsupported)?;
    let ty = shape.iter().rfold(element.clone(), |element, &length| Type::array(element, length));
    if shape.iter().fold(size as u64, |total, &length| total.saturating_mul(length)) != bytes.len() as u64
        || bytes.is_empty()
    {
        return Err(format!("its header says {ty}, and {} bytes follow it", bytes.len()));
    }
    let is_big_endian = |dtype: &npyz::TypeStr| dtype.endianness() == Endianness::Big;
    if header.order() == Order::C && matches!(&dtype, DType::Plain(plain) if !is_big_endian(plain)) {
        return Ok((ty, bytes.to_vec()));
    }
    let position = |flat: u64| match header.order() {
        Order::C => flat,
        Order::Fortran => {
            shape
                .iter()
                .rfold((flat, 0), |(rest, at), &length| (rest / length, at * length + rest % length))
                .1
        }
    };
    let mut data = vec![0; ty.bytes() as usize];
    for (flat, target) in (0..).zip(data.chunks_exact_mut(element.bytes() as usize)) {
        copy(&dtype, &bytes[position(flat) as usize * size..], &element, target);
    }
    Ok((ty, data))
}

/// The header, and the bytes after it.
fn header(file: &[u8]) -> Result<(NpyHeader, &[u8]), String> {
    let start = if file.get(MAGIC.len()) == Some(&1) { 10 } else { 12 };
    let length = file.get(8..start).filter(|_| file.starts_with(MAGIC)).ok_or("it is not a .npy file")?;
    let length = number_in(length) as usize;
    let (head, bytes) = file.split_at_checked(start + length).ok_or("it ends inside its header")?;
    // NumPy also reads `'=u4'`, the order of the host, which our reader does not know.
    let mut head = head.to_vec();
    let mut depth = 0_usize;
    for at in start..head.len() {
        match head[at - 1..=at] {
            [b'\'' | b'"', b'='] => head[at] = b'<',
            [_, b'[' | b'(' | b'{'] if depth == MAX_NESTING => {
                return Err("its header nests too deeply".into());
            }
            [_, b'[' | b'(' | b'{'] => depth += 1,
            [_, b']' | b')' | b'}'] => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let header =
        NpyHeader::from_reader(&head[..]).map_err(|error| format!("it is not a .npy file ({error})"))?;
    Ok((header, bytes))
}

/// NumPy's padding is a field with no name.
fn is_padding(field: &npyz::Field) -> bool {
    field.name.is_empty() || field.name == "_"
}

fn type_of(dtype: &DType) -> Option<Type> {
    match dtype {
        DType::Plain(plain) => {
            let letter = match plain.type_char() {
                // `ml_dtypes` saves bf16 and fp8 as plain bytes.
                TypeChar::Uint | TypeChar::Bool | TypeChar::RawData => 'u',
                TypeChar::Int => 'i',
                TypeChar::Float if plain.size_field() > 1 => 'f',
                _ => return None,
            };
            ScalarType::from_name(&format!("{letter}{}", plain.size_field().saturating_mul(8)))
                .map(Type::Scalar)
        }
        DType::Array(length, element) => Some(Type::array(type_of(element)?, *length))
            .filter(|ty| (1..=u32::MAX.into()).contains(&ty.bytes())),
        DType::Record(fields) => {
            let named = fields.iter().filter(|field| !is_padding(field));
            let members = named.map(|field| Some((field.name.clone(), type_of(&field.dtype)?)));
            Some(Type::record(members.collect::<Option<_>>()?)).filter(|record| record.bytes() > 0)
        }
    }
}

/// One value, from the file's layout to that of its type.
fn copy(dtype: &DType, source: &[u8], ty: &Type, target: &mut [u8]) {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or(0);
    match (dtype, ty) {
        (DType::Array(_, own), Type::Array(element, length)) => {
            for k in 0..*length as usize {
                copy(own, &source[k * size(own)..], element, &mut target[k * element.bytes() as usize..]);
            }
        }
        (DType::Record(fields), Type::Record(record)) => {
            let (mut members, mut offset) = (record.fields.iter(), 0);
            for field in fields {
                if let Some(member) = (!is_padding(field)).then(|| members.next()).flatten() {
                    copy(&field.dtype, &source[offset..], &member.ty, &mut target[member.offset as usize..]);
                }
                offset += size(&field.dtype);
            }
        }
        _ => {
            let target = &mut target[..size(dtype)];
            target.copy_from_slice(&source[..size(dtype)]);
            if matches!(dtype, DType::Plain(plain) if plain.endianness() == Endianness::Big) {
                target.reverse();
            }
        }
    }
}
