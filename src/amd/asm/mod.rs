//! The assembler: text in LLVM's syntax to an [`CodeImage`] of machine code.
//!
//! It reads the text once, and fills in what depends on a label at the end. Invariant: an
//! instruction that LLVM also takes gets the same bytes. Until [`lines::Line::locate`] has moved it,
//! the range of an error counts from the start of its line.

mod directives;
mod expression;
mod immediates;
mod instruction;
mod kernels;
mod lines;
mod macros;
mod mimg;
mod modifiers;
mod operand;
mod parse;
mod reader;
mod registers;
mod sections;
mod symbols;

use std::ops::Range;

pub(super) use expression::{Relocation, StoredBits};
use kernels::KernelText;
use lines::Word;
use reader::{LineRun, Reader};
use sections::{FixupField, Sections};
use symbols::Symbols;

use super::image::{CodeImage, LdsVariable, SIZE_LIMIT};
use super::kernel::{MESA_HEADER_BYTES, Metadata};
use super::{Artefact, AssemblyOptions, code};
use crate::base::diag::TextError;

const NESTING_LIMIT: usize = 256;
const LINE_LIMIT: usize = 1_000_000;

type AsmResult<T> = Result<T, TextError>;

pub fn image(text: &str, options: AssemblyOptions) -> AsmResult<CodeImage> {
    let mut assembler = Assembler {
        text,
        options,
        reader: Reader::new(lines::split(text)?),
        symbols: Symbols::new(options.target.generation()),
        sections: Sections::new(),
        kernels: Vec::new(),
        has_kernels: Artefact::Text(text).may_hold_kernel(),
        next_mesa_kernel: None,
        lds_variables: Vec::new(),
        metadata: None,
    };
    while let Some(line) = assembler.reader.next_line()? {
        assembler.line(&line).map_err(|error| line.first().locate(error))?;
    }
    assembler.finish()
}

/// The value of each `directive` in the text, before any macro or condition is applied.
pub fn values_of<'a>(directive: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let values = text.lines().filter_map(move |line| line.trim_start().strip_prefix(directive));
    values.filter_map(|rest| rest.split([';', '/']).next()).map(|value| macros::unquoted(value.trim()))
}

struct Assembler<'a> {
    text: &'a str,
    options: AssemblyOptions,
    reader: Reader,
    symbols: Symbols,
    sections: Sections,
    kernels: Vec<KernelText>,
    /// Known before their descriptors come.
    has_kernels: bool,
    /// The name that the next `.amd_kernel_code_t` gets.
    next_mesa_kernel: Option<String>,
    lds_variables: Vec<LdsVariable>,
    metadata: Option<Metadata>,
}

impl Assembler<'_> {
    fn line(&mut self, line: &LineRun) -> AsmResult<()> {
        self.symbols.here = self.sections.here();
        let mut word = line.first().word_at(0);
        while let Some(label) = word.with_mark(':').filter(|label| !label.name.is_empty()) {
            if !self.reader.is_skipping() {
                self.symbols.define_label(word.name, &word.range)?;
            }
            word = label.next();
        }
        let name = word.name.to_ascii_lowercase();
        if self.reader.steer(&name, &word, line, &self.symbols)? {
            return Ok(());
        }
        match word.with_mark('=') {
            _ if name.is_empty() && word.rest().is_empty() => Ok(()),
            _ if name.is_empty() => Err(parse::unexpected(&word.line.text, word.range.start)),
            Some(assigned) => self.symbols.assign(word.name, assigned.one_operand()?),
            None if name.starts_with('.') => self.directive(&name, &word, line),
            None => self.instruction(&name, &word, line),
        }
    }

    fn instruction(&mut self, name: &str, word: &Word, line: &LineRun) -> AsmResult<()> {
        let mnemonic =
            instruction::Mnemonic::find(name, word, self.options.target, self.reader.macro_names())?;
        // One kernel of a compiler's file may run although another has what does not.
        let (instruction, fixup) = match mnemonic.stand_in(self.options).filter(|_| self.has_kernels) {
            Some(instruction) => (instruction, None),
            None => mnemonic.assemble(word, &self.symbols, self.options)?,
        };
        if self.sections.purpose() != sections::Purpose::Code {
            return Err(word
                .error("this instruction stands in a section of data")
                .with_help("add `.text`".to_owned()));
        }
        if self.sections.gap_to(4) != 0 {
            let help = "add `.p2align 2` after the data before it".to_owned();
            return Err(word.error("an instruction must start at a multiple of 4 bytes").with_help(help));
        }
        let bytes: Vec<u8> = code::encode(&instruction).into_iter().flat_map(u32::to_le_bytes).collect();
        self.sections.emit_instruction(&bytes, line)?;
        if let Some(fixup) = fixup {
            let back = if fixup.field == FixupField::Branch { bytes.len() } else { 4 };
            self.sections.defer(fixup, back, line);
        }
        Ok(())
    }

    fn finish(mut self) -> AsmResult<CodeImage> {
        let descriptors =
            self.kernels.iter().map(|kernel| Ok((kernel.name.clone(), self.descriptor(kernel)?)));
        let kernels = descriptors.collect::<AsmResult<_>>()?;
        let mut image = CodeImage { kernels, metadata: self.metadata, ..CodeImage::default() };
        // A compiler also declares those that it has placed itself.
        self.lds_variables.retain(|variable| self.sections.waits_for(&variable.name));
        image.place_in_lds(self.lds_variables);
        let mut image = self.sections.link(image, &self.symbols)?;
        for (name, _) in image.kernels.iter().filter(|(_, descriptor)| descriptor.is_for_mesa) {
            image.labels.entry(name.clone()).and_modify(|offset| *offset += MESA_HEADER_BYTES);
        }
        Ok(image)
    }
}

fn error(message: impl Into<String>, range: &Range<usize>) -> TextError {
    TextError::new(message, range.clone())
}
