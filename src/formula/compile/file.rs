//! `file("...")`: a NumPy array, or raw bytes.

use std::io::{Cursor, Read};
use std::path::Path;

use zip::ZipArchive;

use super::{Compiled, Compiler, Value, View, npy};
use crate::base::png;
use crate::formula::{Memory, Type};
use crate::num::ScalarType;
use crate::syntax::ast::Expr;

const ZIP_MAGIC: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// A file's data, and its type unless it is raw bytes.
type Data = (Option<Type>, Vec<u8>);

impl Compiler<'_> {
    /// `file(name)`
    pub(super) fn file(&mut self, name: &Expr) -> Compiled<Value> {
        let limit = self.scope.max_buffer_bytes;
        self.data_of(name, |path, bytes| {
            let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
            let raw = "`raw_file(...)` reads its very bytes";
            match ending.to_str() {
                Some("npy") => npy::read(&bytes).map(|(ty, bytes)| (Some(ty), bytes)),
                Some("png") => png::decode(&bytes, limit).map(|picture| {
                    let channel = Type::Scalar(ScalarType::unsigned_of(picture.channel_bytes as u64));
                    let shape = [4, picture.width as u64, picture.height as u64];
                    (Some(shape.into_iter().fold(channel, Type::array)), picture.bytes)
                }),
                _ if bytes.starts_with(npy::MAGIC) => {
                    Err(format!("it is a NumPy array, whose name must end in .npy; {raw}"))
                }
                _ if ZIP_MAGIC.iter().any(|magic| bytes.starts_with(magic)) => Err(format!(
                    "it is a zip archive. `file(name, \"array\")` reads one array of a .npz, and {raw}"
                )),
                _ => Ok((None, bytes)),
            }
        })
    }

    /// `file(name, array)`
    pub(super) fn archived_array(&mut self, name: &Expr, array: &Expr) -> Compiled<Value> {
        let (array, limit) = (self.text(array)?, self.scope.max_buffer_bytes);
        self.data_of(name, |_, bytes| {
            npy::read(&unzip(&bytes, &array, limit)?).map(|(ty, bytes)| (Some(ty), bytes))
        })
    }

    pub(super) fn raw_file(&mut self, name: &Expr) -> Compiled<Value> {
        self.data_of(name, |_, bytes| Ok((None, bytes)))
    }

    fn data_of(
        &mut self,
        name: &Expr,
        decode: impl FnOnce(&Path, Vec<u8>) -> Result<Data, String>,
    ) -> Compiled<Value> {
        let path = name.span.source.beside(&self.text(name)?);
        self.reads.file = true;
        let (ty, bytes) = read(&path, self.scope.max_buffer_bytes)
            .and_then(|bytes| decode(&path, bytes))
            .map_err(|reason| name.span.error(format!("cannot read {}: {reason}", path.display())))?;
        // A statement may name one file many times, as each field of a record does.
        let files = &mut self.graph.files;
        let file = files.iter().position(|known| **known == bytes).unwrap_or_else(|| {
            files.push(bytes.into());
            files.len() - 1
        });
        Ok(ty.map_or(Value::RawFile(file), |ty| View::whole(Memory::File(file), ty).into()))
    }
}

fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let bytes = match path.metadata().map_err(|error| error.to_string())? {
        metadata if !metadata.is_file() => return Err("it is not a file".into()),
        metadata if metadata.len() > limit => return Err(too_large(limit)),
        _ => std::fs::read(path).map_err(|error| error.to_string())?,
    };
    if bytes.starts_with(LFS_POINTER) {
        return Err("it is a Git LFS pointer, not the data; run `git lfs pull`".into());
    }
    Ok(bytes)
}

fn unzip(archive: &[u8], array: &str, limit: u64) -> Result<Vec<u8>, String> {
    let mut archive =
        ZipArchive::new(Cursor::new(archive)).map_err(|error| format!("it is not a .npz file ({error})"))?;
    let Some(index) = archive.index_for_name(&format!("{array}.npy")) else {
        let names = archive
            .file_names()
            .flatten()
            .filter_map(|name| Some(format!("{:?}", name.strip_suffix(".npy")?)));
        return Err(format!("it has no array {array:?}, but [{}]", names.collect::<Vec<_>>().join(", ")));
    };
    let member = archive.by_index(index).map_err(|error| error.to_string())?;
    if member.size() > limit {
        return Err(too_large(limit));
    }
    let mut bytes = Vec::new();
    member.take(limit).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    Ok(bytes)
}

fn too_large(limit: u64) -> String {
    format!("it exceeds the limit of {limit} bytes of buffers")
}
