//! Machine code and its data as they lie in memory, from text or from a code object.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use indexmap::IndexMap;

use super::CODE_ADDRESS;
use super::address::{READ_GRANULE, UNDEFINED, UNDEFINED_SPACING};
use super::kernel::{Metadata, RawDescriptor};
use crate::base::diag::TextError;

/// The most bytes in a program.
pub const SIZE_LIMIT: usize = 64 << 20;

/// Left free before the variables, where the file has no addresses of its own. A runner's wrapper goes there.
const GAP_BEFORE_VARIABLES: usize = 16 << 10;

#[derive(Default)]
pub struct CodeImage {
    pub code: Vec<u8>,
    /// The part of `code` that holds instructions.
    pub text: Range<u32>,
    /// By rising offset, where each line of assembly put its bytes. Empty for machine code.
    pub lines: Vec<(u32, Range<usize>)>,
    /// The offsets of the instructions that assembly has by their mnemonics.
    pub written: Vec<u32>,
    pub labels: HashMap<String, u32>,
    /// Of the labels whose size the file states.
    pub sizes: HashMap<String, u32>,
    /// If there are variables: the end of the code and its constants, and their start.
    pub gap: Option<Range<u32>>,
    /// The symbols that the file uses and does not define, each with the error that says so.
    pub undefined: IndexMap<String, TextError>,
    /// By the offset of the word that holds its address.
    pub undefined_uses: BTreeMap<u32, UndefinedUse>,
    /// Of the variables in LDS that the compiler has left for a driver to place, and where they end.
    pub lds_offsets: HashMap<String, u32>,
    pub lds_end: u32,
    pub kernels: Vec<(String, RawDescriptor)>,
    pub metadata: Option<Metadata>,
}

pub struct UndefinedUse {
    /// In `undefined`.
    pub index: usize,
    pub is_relative: bool,
}

pub struct LdsVariable {
    pub name: String,
    /// 0 if the launch decides.
    pub size: u32,
    pub alignment: u32,
}

impl CodeImage {
    /// Puts them after the LDS that the kernels have laid out themselves, with those of no size last.
    pub fn place_in_lds(&mut self, mut variables: Vec<LdsVariable>) {
        variables.sort_by_key(|variable| (variable.size == 0, !variable.alignment));
        let laid_out = self.kernels.iter().map(|(_, descriptor)| descriptor.lds()).max().unwrap_or(0);
        for LdsVariable { name, size, alignment } in variables {
            let offset =
                self.lds_end.max(laid_out).checked_next_multiple_of(alignment.max(1)).unwrap_or(u32::MAX);
            self.lds_offsets.insert(name, offset);
            self.lds_end = offset.saturating_add(size);
        }
    }

    /// Returns the offset that the bytes got.
    pub fn append(&mut self, bytes: &[u8], alignment: usize) -> Result<usize, String> {
        let start = self.code.len().checked_next_multiple_of(alignment.max(1)).unwrap_or(usize::MAX);
        self.place(bytes, start).map(|()| start)
    }

    pub fn place(&mut self, bytes: &[u8], start: usize) -> Result<(), String> {
        let end = start.saturating_add(bytes.len());
        check_size(end)?;
        self.code.resize(end.max(self.code.len()), 0);
        self.code[start..end].copy_from_slice(bytes);
        Ok(())
    }

    /// Makes all that is added from now on writable. `first` is where a linked file has its first variable.
    pub fn begin_variables(&mut self, first: Option<usize>) -> Result<(), String> {
        if self.gap.is_some() {
            return Ok(());
        }
        let end = self.code.len();
        let start = first.unwrap_or(end + GAP_BEFORE_VARIABLES) / READ_GRANULE * READ_GRANULE;
        // Variables that a linker script has put among the code stay read-only.
        if start >= end {
            self.place(&[], start)?;
            self.gap = Some(end as u32..start as u32);
        }
        Ok(())
    }

    /// Notes that the word at `at` needs a symbol that the file lacks, and returns the address that stands for it.
    pub fn undefined_address(
        &mut self,
        name: &str,
        (at, is_relative): (usize, bool),
        error: impl FnOnce() -> TextError,
    ) -> i64 {
        let entry = self.undefined.entry(name.to_owned());
        let index = entry.index();
        entry.or_insert_with(error);
        self.undefined_uses.insert(at as u32, UndefinedUse { index, is_relative });
        (UNDEFINED.start + index as u64 * UNDEFINED_SPACING).min(UNDEFINED.end - UNDEFINED_SPACING) as i64
    }

    /// Stores an address after the data, as a linker does in the global offset table, and returns where.
    pub fn address_slot(&mut self, address: i64) -> Result<i64, String> {
        Ok(CODE_ADDRESS as i64 + self.append(&address.to_le_bytes(), 8)? as i64)
    }

    /// The line that made the byte at this offset.
    pub fn line_at(&self, offset: u32) -> Option<Range<usize>> {
        self.lines[..self.lines.partition_point(|&(start, _)| start <= offset)]
            .last()
            .map(|(_, range)| range.clone())
    }
}

pub fn check_size(bytes: usize) -> Result<(), String> {
    if bytes > SIZE_LIMIT {
        return Err(format!("the program is larger than the limit of {} MiB", SIZE_LIMIT >> 20));
    }
    Ok(())
}
