//! From an instruction's place in a module's words to its place in the source.

use rspirv::spirv::Op;

use super::instruction::{HEADER_WORDS, Instruction, instructions};

/// An instruction of a module, by its position among them all.
#[derive(Clone, Copy)]
pub struct InstructionAt<'a> {
    words: &'a [u32],
    pub index: usize,
}

impl<'a> InstructionAt<'a> {
    /// The one that holds the word at this offset.
    pub fn word(words: &'a [u32], offset: usize) -> InstructionAt<'a> {
        let ends = instructions(words).scan(HEADER_WORDS, |end, own| {
            *end += 1 + own.operands.len();
            Some(*end)
        });
        InstructionAt { words, index: ends.take_while(|&end| end <= offset).count() }
    }

    /// The same instruction in another compilation of the text, if that differs only by debug lines.
    pub fn in_twin<'b>(self, twin: &'b [u32]) -> Option<InstructionAt<'b>> {
        let (own, other) = (code(self.words), code(twin));
        let position = own.iter().position(|&(index, _)| index == self.index)?;
        let is_same = own.iter().map(|(_, op)| op).eq(other.iter().map(|(_, op)| op));
        is_same.then(|| InstructionAt { words: twin, index: other[position].0 })
    }

    /// The file and the line of the last `OpLine` before it in its function.
    pub fn line(self) -> Option<(String, usize)> {
        let earlier: Vec<Instruction> = instructions(self.words).take(self.index).collect();
        let marker = earlier.iter().rfind(|own| matches!(own.op, Op::Line | Op::NoLine | Op::FunctionEnd));
        let line = marker.filter(|own| own.op == Op::Line)?;
        let file = earlier.iter().find(|own| own.op == Op::String && own.word(0) == line.word(0))?;
        Some((file.string(1), line.word(1) as usize))
    }

    /// For a reader who has no source: such as "`OpStore`, instruction 57 of the module".
    pub fn describe(self) -> String {
        let op = instructions(self.words).nth(self.index).map_or(Op::Nop, |own| own.op);
        let line = self.line().map_or(String::new(), |(file, line)| format!(" ({file}:{line})"));
        format!("`Op{op:?}`, instruction {} of the module{line}", self.index + 1)
    }
}

/// The index and opcode of each instruction in a function, but for debug lines.
fn code(words: &[u32]) -> Vec<(usize, Op)> {
    let all = instructions(words).map(|own| own.op).enumerate().skip_while(|&(_, op)| op != Op::Function);
    all.filter(|(_, op)| !matches!(op, Op::Line | Op::NoLine)).collect()
}
