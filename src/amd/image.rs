//! Machine code and its constant data as they lie in memory, from text or from a code object.

use std::collections::HashMap;
use std::ops::Range;

use super::CODE_ADDRESS;
use super::kernel::{Metadata, RawDescriptor};

/// The most bytes in a program.
pub const SIZE_LIMIT: usize = 64 << 20;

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
    pub kernels: Vec<(String, RawDescriptor)>,
    pub metadata: Option<Metadata>,
}

impl CodeImage {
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
