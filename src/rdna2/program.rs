//! Machine code with its instructions found and decoded.
//!
//! Invariant: instructions always come from decoding `code`, also when it was assembled from text.

use std::ops::Range;

use super::isa::{Instruction, Target};
use crate::diag::TextError;

/// Where a program's `code` lies in its own address space, to be read but not written.
pub const CODE_ADDRESS: u64 = 0x7_0000_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub target: Target,
    /// 32 or 64.
    pub wave: u32,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub target: Target,
    pub wave: u32,
    /// The instructions' words, little-endian, and any constant data.
    pub code: Vec<u8>,
    /// The offset at which a wave starts.
    pub entry: u32,
    /// The offset after the last instruction. Reaching it is `s_endpgm`.
    pub end: u32,
    /// By rising offset: all that branches can reach from the entry and, if one of those is a computed
    /// jump, every other that can run. Arriving at an offset with none is a fault.
    pub instructions: Vec<Located>,
}

#[derive(Clone, Debug)]
pub struct Located {
    pub instruction: Instruction,
    /// In bytes from the start of the code.
    pub offset: u32,
    pub size: u32,
    /// The bytes of the assembly text that produced it.
    pub range: Option<Range<usize>>,
}

impl Program {
    /// Decodes bare machine code, which starts at its first byte.
    pub fn from_code(_code: &[u8], _options: Options) -> Result<Program, TextError> {
        Err(TextError::new("the decoder has not landed yet", None))
    }

    /// The index in `instructions` of the one at this offset.
    pub fn index_at(&self, offset: u32) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |located| located.offset).ok()
    }
}

impl Located {
    /// The offset of the instruction after this one.
    pub fn next(&self) -> u32 {
        self.offset + self.size
    }

    /// Where its `Label` operand points. In a reachable instruction that is another one, or the end.
    pub fn branch_target(&self) -> Option<u32> {
        let slots = &self.instruction.op.signature.sources;
        let index = slots.iter().position(|slot| slot.ty == super::isa::Type::Label)?;
        let words = self.instruction.sources[index].operand.code() as i16;
        Some(self.next().wrapping_add_signed(i32::from(words) * 4))
    }

    /// An error about this instruction: at its line, or for machine code with its offset and text.
    pub fn error(&self, message: impl Into<String>) -> TextError {
        TextError::new(message, self.range.clone())
    }
}

pub fn assemble(_text: &str, _options: Options) -> Result<Program, TextError> {
    Err(TextError::new("the assembler has not landed yet", None))
}
