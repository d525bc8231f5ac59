//! Writes a dispatch's results as NumPy arrays: each buffer, and each register that a check reads.
//! An image is also written as a PNG.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use npyz::{DType, Field, WriteOptions, WriterBuilder};

use super::explain::shades::Shades;
use super::state::State;
use crate::base::diag::Diagnostic;
use crate::base::files::{self, cannot};
use crate::base::png;
use crate::case::Case;
use crate::exec::{Format, Numeric};
use crate::formula::compile::RegisterRef;
use crate::formula::{Memory, Record, Type};
use crate::num::ScalarType;
use crate::work::Work;

const LONGEST_NAME: usize = 100;

pub(super) fn write(folder: &Path, case: &Case, results: &State) -> Result<(), Diagnostic> {
    results.memories().try_for_each(|memory| {
        let bytes = results.get(memory);
        let cells =
            |scalar: ScalarType| Type::array(Type::Scalar(scalar), (bytes.len() / scalar.bytes()) as u64);
        let ty = match memory {
            Memory::Buffer(index) => case.buffers[index].ty.clone(),
            Memory::Exec | Memory::Vcc => cells(ScalarType::U64),
            _ => cells(ScalarType::U32),
        };
        write_array(&folder.join(format!("{}.npy", memory.name(&case.buffers))), &ty, bytes)
    })?;
    let images = case
        .works()
        .flat_map(Work::bound)
        .filter_map(|bound| Some((bound.buffer, bound.texels.as_ref()?.format)));
    for (buffer, format) in BTreeMap::from_iter(images) {
        let (declared, bytes) = (&case.buffers[buffer], results.get(Memory::Buffer(buffer)));
        let path = folder.join(format!("{}.png", declared.name));
        if let Some(picture) = picture(&declared.ty, format, bytes).filter(|_| !is_other_file(&path)) {
            files::write(&path, &picture.map_err(|error| cannot("write", &path, &error))?)?;
        }
    }
    Ok(())
}

/// Only to look at; the array has the exact values. Floats show from 0 to 1.
fn picture(ty: &Type, format: &Format, bytes: &[u8]) -> Option<std::io::Result<Vec<u8>>> {
    let (scalar, dimensions) = (format.scalar(), ty.dimensions());
    let &[height, width, ..] = &dimensions[..] else { return None };
    if (height * width) as usize * format.texel_bytes() != bytes.len()
        || format.is_packed()
        || scalar.is_signed_integer()
    {
        return None;
    }
    let white = match format.numeric {
        _ if scalar.is_float() => 1.0,
        Numeric::Unorm => scalar.range().1 as f64,
        _ => 255.0,
    };
    let pixel = |texel: &[u8]| {
        let values = texel.chunks(scalar.bytes()).map(|channel| scalar.read(channel));
        Shades::up_to(scalar, white).pixel(format.channels, format.channel_order().zip(values))
    };
    let pixels = Vec::from_iter(bytes.chunks(format.texel_bytes()).flat_map(pixel));
    Some(png::encode([width as usize, height as usize], &pixels))
}

/// Removes an earlier run's arrays, which would pass for this run's. Other files there are the user's, and
/// so are links. A skipped case has not said what it reads, so its folder is left alone.
pub(super) fn clear(folder: &Path, case: &Case) -> Result<(), Diagnostic> {
    let is_ours =
        |name: &str| RegisterRef::is_reserved(name) || case.buffers.iter().any(|buffer| buffer.name == name);
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| case.skip.is_none());
    entries
        .filter(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .rsplit_once('.')
                .is_some_and(|(name, ending)| is_ours(name) && ["npy", "png"].contains(&ending))
        })
        .filter(|entry| entry.metadata().is_ok_and(|own| own.is_file() && !own.permissions().readonly()))
        .map(|entry| entry.path())
        .filter(|path| !is_other_file(path))
        .try_for_each(|path| fs::remove_file(&path).map_err(|error| cannot("remove", &path, &error)))
}

/// A file that is no NumPy array, or no PNG that gtest wrote.
fn is_other_file(path: &Path) -> bool {
    if path.extension().is_some_and(|ending| ending == "png") {
        return path.exists() && !png::is_ours(path);
    }
    let mut mark = [0; 6];
    path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
        && !(File::open(path).and_then(|mut file| file.read_exact(&mut mark)).is_ok()
            && mark == *b"\x93NUMPY")
}

/// A folder of its own for each case. A name that had to change ends in a hash of the whole.
pub fn dump_folder(file: &Path, case: &str) -> PathBuf {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || " _-=,[]".contains(character);
    let safe: String = case.chars().take(LONGEST_NAME).map(|it| if is_safe(it) { it } else { '_' }).collect();
    let is_whole = safe == case && !case.is_empty();
    file.with_extension("").join(if is_whole {
        safe
    } else {
        format!("{safe}~{:.8}", blake3::hash(case.as_bytes()).to_hex())
    })
}

fn write_array(path: &Path, ty: &Type, bytes: &[u8]) -> Result<(), Diagnostic> {
    if is_other_file(path) {
        return Err(Diagnostic::new(format!(
            "--dump would replace {}, which is no NumPy array",
            path.display()
        )));
    }
    let options = WriteOptions::new_header_only().dtype(dtype(ty.innermost())).shape(&ty.dimensions());
    let mut array = Vec::new();
    let written = options.writer(&mut array).write_header_only().and_then(|rest| rest.write_all(bytes));
    written.map_err(|error| cannot("write", path, &error))?;
    files::write(path, &array)
}

fn dtype(ty: &Type) -> DType {
    match ty {
        Type::Scalar(scalar) => plain(&format!("<{}{}", &scalar.in_numpy().name()[..1], scalar.bytes())),
        Type::Array(element, length) => DType::Array(*length, Box::new(dtype(element))),
        Type::Record(record) => DType::Record(fields(record, ty.bytes())),
    }
}

/// NumPy reads a field with no name as padding.
fn fields(record: &Record, bytes: u64) -> Vec<Field> {
    let padding =
        |bytes: u64| (bytes > 0).then(|| Field { name: String::new(), dtype: plain(&format!("|V{bytes}")) });
    let (mut fields, mut end) = (Vec::new(), 0);
    for field in &record.fields {
        fields.extend(padding(field.offset - end));
        fields.push(Field { name: field.name.clone(), dtype: dtype(&field.ty) });
        end = field.offset + field.ty.bytes();
    }
    fields.extend(padding(bytes - end));
    fields
}

fn plain(name: &str) -> DType {
    DType::Plain(name.parse().expect("NumPy has every width of ours"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_its_files_folder_or_takes_anothers() {
        let folder = |name| dump_folder(Path::new("cases/a.gtest"), name);
        assert_eq!(folder("carry[T=u32]"), Path::new("cases/a/carry[T=u32]"));
        let long = "x".repeat(300);
        let folders = ["..", "", "/etc", "a/b", "a_b", "a:b", &long, &long[1..]].map(folder);
        assert!(
            folders.iter().all(|it| it.parent() == Some(Path::new("cases/a")) && it.as_os_str().len() < 128)
        );
        assert_eq!(std::collections::BTreeSet::from(folders).len(), 8);
    }
}
