//! The variables and named data of a program's file, which every kernel of that file shares.

use std::collections::BTreeMap;
use std::ops::Range;

use super::CODE_ADDRESS;
use super::address::{HOST_CALLS, UNDEFINED, UNDEFINED_SPACING};
use super::image::CodeImage;
use super::kernel::names;

/// Is the same for two programs if they come from the same file.
pub type FileId = [u8; 32];

#[derive(Clone, Debug, Default)]
pub struct FileData {
    pub id: FileId,
    /// What the writable sections hold before the first dispatch. It may be empty.
    pub variables: Vec<u8>,
    pub variables_address: u64,
    /// The addresses of each label outside the instructions.
    symbols: BTreeMap<String, Range<u64>>,
    undefined: Vec<String>,
}

impl FileData {
    /// Also returns the rest of the image: the code and its constants.
    pub(super) fn split_off(image: CodeImage) -> (FileData, Vec<u8>) {
        let CodeImage { mut code, text, labels, sizes, gap, undefined, .. } = image;
        let (id, length) = (blake3::hash(&code).into(), code.len() as u32);
        let gap = gap.unwrap_or(length..length);
        let mut starts: Vec<u32> = labels.values().copied().chain([gap.start, length]).collect();
        starts.sort_unstable();
        let symbol = |(name, start): (String, u32)| {
            let limit = if start < gap.start { gap.start } else { length };
            let next_label = || starts.get(starts.partition_point(|&other| other <= start)).copied();
            let end = sizes.get(&name).map(|&size| start.saturating_add(size)).or_else(next_label)?;
            let is_data = !text.contains(&start) && !gap.contains(&start) && !name.ends_with(".kd");
            let address = |offset: u32| CODE_ADDRESS + u64::from(offset);
            (is_data && start < limit).then(|| (name, address(start)..address(end.min(limit))))
        };
        let data = FileData {
            id,
            variables: code.split_off(gap.end as usize),
            variables_address: CODE_ADDRESS + u64::from(gap.end),
            symbols: labels.into_iter().filter_map(symbol).collect(),
            undefined: undefined.into_keys().collect(),
        };
        code.truncate(gap.start as usize);
        (data, code)
    }

    /// The addresses of a variable or constant. An error comes with its help.
    pub fn symbol(&self, name: &str) -> Result<Range<u64>, (String, Option<String>)> {
        let known = || self.symbols.keys().map(String::as_str);
        match names::find(name, known())? {
            Some(found) => Ok(self.symbols[found].clone()),
            None => Err((format!("the shader has no variable `{name}`"), names::suggest(name, known()))),
        }
    }

    /// Such as "byte 4 of `total`".
    pub fn byte_name(&self, address: u64) -> Option<String> {
        let (name, own) = self.symbols.iter().find(|(_, own)| own.contains(&address))?;
        Some(format!("byte {} of {}", address - own.start, names::readable(name)))
    }

    /// What an address stands for, if it was handed out in the place of something that is not there.
    pub fn missing_at(&self, address: u64) -> Option<String> {
        if address >> 32 == HOST_CALLS >> 32 {
            return Some("the host, as `printf`, `malloc` and a failed assertion do; there is none".into());
        }
        let index = UNDEFINED.contains(&address).then(|| (address - UNDEFINED.start) / UNDEFINED_SPACING)?;
        let name = names::readable(self.undefined.get(index as usize)?);
        Some(format!("`{name}`, which is not defined: link the library that has it"))
    }
}
