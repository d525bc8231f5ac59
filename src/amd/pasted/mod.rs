//! Listings that a disassembler printed, pasted as they are: `llvm-objdump`'s and RADV's.
//!
//! Assembling their text again would move the code. A linker leaves `s_addc_u32 s1, s1, -1` with a literal, and an
//! assembler makes that an inline constant, which is 4 bytes shorter. Every distance to a function or a constant
//! would then be wrong. So the words beside each instruction are what runs, and its text has to agree with them.

mod objdump;
mod radv;

use std::ops::Range;

use super::image::CodeImage;
use super::isa::{Instruction, Traits};
use super::program::Located;
use super::{AssemblyOptions, asm, code};
use crate::base::diag::TextError;
use crate::base::memory::POISON;

/// `None` if the text is no listing.
pub fn image(text: &str, options: AssemblyOptions) -> Option<Result<CodeImage, TextError>> {
    let lines = || {
        let lines =
            text.lines().map(|line| line.trim_matches(|own: char| own.is_whitespace() || own == '\u{feff}'));
        lines.filter(|line| !line.is_empty()).map(|line| {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            PastedLine { text: line, range: start..start + line.len() }
        })
    };
    let paste = |read: fn(&mut Paster, &[PastedLine]) -> Result<(), TextError>| {
        let mut paster =
            Paster { options, image: CodeImage::default(), instructions: Vec::new(), branches: Vec::new() };
        read(&mut paster, &lines().collect::<Vec<_>>()).and_then(|()| paster.finish())
    };
    match () {
        _ if lines().any(|line| objdump::is_sign(line.text)) => Some(paste(objdump::read)),
        _ if lines().any(|line| radv::is_sign(line.text)) => Some(paste(radv::read)),
        // With no heading, lines that were edited are plain assembly with comments.
        _ if lines().all(|line| objdump::has_words(line.text)) => paste(objdump::read).ok().map(Ok),
        _ => None,
    }
}

struct PastedLine<'a> {
    /// Without the blanks around it.
    text: &'a str,
    range: Range<usize>,
}

impl PastedLine<'_> {
    fn error(&self, message: impl Into<String>) -> TextError {
        TextError::new(message, self.range.clone())
    }
}

/// The image so far.
struct Paster {
    options: AssemblyOptions,
    image: CodeImage,
    /// Those that decode.
    instructions: Vec<Located>,
    /// Each index of `instructions` whose text names a label, and the label.
    branches: Vec<(usize, String)>,
}

impl Paster {
    /// What a listing leaves out holds the poison.
    fn place(&mut self, bytes: &[u8], offset: usize, line: &PastedLine) -> Result<(), TextError> {
        let end = self.image.code.len();
        self.image.place(bytes, offset).map_err(|message| line.error(message))?;
        self.image.code[end.min(offset)..offset].fill(POISON);
        Ok(())
    }

    fn label(&mut self, name: &str) {
        self.image.labels.insert(name.to_owned(), self.image.text.end);
    }

    /// Adds an instruction after the last. With no words, its text is assembled. The text may be meant for any of
    /// the wave sizes.
    fn instruction(
        &mut self,
        line: &PastedLine,
        text: &str,
        words: &[u32],
        waves: &[u32],
    ) -> Result<(), TextError> {
        let assemble =
            |text: &str, wave| asm::image(text, AssemblyOptions { wave, ..self.options }).map(|own| own.code);
        let bytes = match words {
            [] => assemble(text, self.options.wave)
                .map_err(|error| TextError { range: Some(line.range.clone()), ..error })?,
            _ => bytes_of(words),
        };
        let offset = self.image.text.end;
        let located = code::decode(&bytes, self.options).ok().map(|(instruction, size)| Located {
            instruction,
            offset,
            size,
            range: Some(line.range.clone()),
        });
        let (mnemonic, operands) = text.rsplit_once([' ', '\t']).unwrap_or((text, ""));
        let names_label = operands.starts_with(|first: char| !first.is_ascii_digit() && first != '-');
        let is_branch = located.as_ref().is_some_and(|own| own.branch_target().is_some()) && names_label;
        // The target of a branch is checked once every label is known.
        let text = match &located {
            Some(own) if is_branch => {
                self.branches.push((self.instructions.len(), operands.to_owned()));
                &format!(
                    "{mnemonic} {}",
                    (own.branch_target().unwrap_or(0).wrapping_sub(own.next())) as i32 / 4
                )
            }
            _ => text,
        };
        // RADV describes what LLVM cannot print, as in `(invalid instruction)` and `integer addition + clamp`.
        let is_description = text.starts_with('(') || text.contains(" + ") && !text.contains(',');
        let decoded = located.as_ref().map(|own| &own.instruction);
        if !is_description && decoded.is_none_or(|own| own.op.assembles()) {
            let own =
                waves.iter().map(|&wave| assemble(text, wave)).reduce(Result::or).expect("there is a size");
            let own = own.map_err(|error| match assemble(text, 96 - self.options.wave) {
                Ok(_) => {
                    line.error(error.message).with_help(format!("state `wave {}`", 96 - self.options.wave))
                }
                Err(_) => TextError { range: Some(line.range.clone()), ..error },
            })?;
            // LLVM 19 prints a literal that could be an inline constant as if it were one.
            let shortest = || {
                decoded
                    .and_then(|own| assemble(&own.to_string().replace("lit(", "("), self.options.wave).ok())
            };
            if own != bytes && !decoded.is_some_and(|it| says_the_same(&own, it)) && shortest() != Some(own) {
                let meaning = decoded
                    .map_or(format!("no instruction of {}", self.options.target), |it| format!("`{it}`"));
                return Err(line.error(format!("the words of this line say {meaning}")).with_help(
                    "in a listing the words are what runs: to change a line, delete its words".to_owned(),
                ));
            }
        }
        self.place(&bytes, offset as usize, line)?;
        self.image.lines.push((offset, line.range.clone()));
        self.image.written.push(offset);
        self.image.text.end += bytes.len() as u32;
        self.instructions.extend(located);
        Ok(())
    }

    /// Each `s_getpc_b64`, and the instruction after it that adds a literal to its result.
    fn relative_addresses(&self) -> impl Iterator<Item = (&Located, &Located)> {
        let reads_pc = |own: &Instruction| own.op.has(Traits::READS_PC) && own.sources.is_empty();
        let starts = self.instructions.iter().enumerate().filter(move |(_, own)| reads_pc(&own.instruction));
        starts.filter_map(|(index, start)| {
            let low_half = start.instruction.results.first();
            let mut later = self.instructions[index + 1..].iter().take(8);
            let sum = later.find(|own| own.instruction.results.first() == low_half)?;
            sum.instruction.literal().map(|_| (start, sum))
        })
    }

    fn finish(self) -> Result<CodeImage, TextError> {
        for (index, label) in &self.branches {
            let branch = &self.instructions[*index];
            if self.image.labels.get(label).copied() != branch.branch_target() {
                let help = "paste the whole listing, and let each line keep its size".to_owned();
                return Err(branch
                    .error(format!("the words of this branch do not lead to `{label}`"))
                    .with_help(help));
            }
        }
        match self.image.written.is_empty() {
            true => Err(TextError::new("the listing has no instruction", None)),
            false => Ok(self.image),
        }
    }
}

/// Whether the bytes are the instruction's, apart from bits that it ignores and from `op_sel`, which LLVM
/// does not print for every instruction that has it.
fn says_the_same(bytes: &[u8], instruction: &Instruction) -> bool {
    let mut plain = instruction.clone();
    plain.output.op_sel = false;
    plain.sources.iter_mut().for_each(|source| source.op_sel = false);
    let has_hidden_bits = instruction.is_vop3() && !instruction.is_packed();
    bytes == bytes_of(&code::encode(instruction))
        || has_hidden_bits && bytes == bytes_of(&code::encode(&plain))
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The words of eight hexadecimal digits that a text starts with.
fn leading_words(text: &str) -> Vec<u32> {
    text.split_whitespace()
        .map_while(|word| u32::from_str_radix(word, 16).ok().filter(|_| word.len() == 8))
        .collect()
}
