//! The bytes made so far, and the places in them that wait for a label.
//!
//! In the finished image the code sections come first, then the constant data and then the variables,
//! each in the order of its first mention.

use std::ops::Range;

use super::expression::{Evaluated, Expression, Relocation, StoredBits, Term};
use super::reader::LineRun;
use super::symbols::Symbols;
use super::{AsmResult, error};
use crate::amd::CODE_ADDRESS;
use crate::amd::image::{self, CodeImage};
use crate::base::diag::TextError;

pub const S_NOP: u32 = 0xbf80_0000;

#[derive(Clone, Copy, Debug, Default)]
pub struct SectionOffset {
    section: usize,
    offset: usize,
}

impl SectionOffset {
    /// Its value while the sections have no addresses, which is enough for a difference.
    pub fn value(self) -> Evaluated {
        Evaluated { number: self.offset as i64, section: Some(self.section) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Code,
    Constants,
    /// Debugging information and notes, which a program cannot read.
    Dropped,
    Variables,
}

struct Section {
    name: String,
    purpose: Purpose,
    alignment: usize,
    bytes: Vec<u8>,
    /// The offset at which each line's bytes start.
    lines: Vec<(usize, Range<usize>)>,
    instructions: Vec<usize>,
}

/// A value that is stored once every label is known.
pub struct Fixup {
    pub field: FixupField,
    pub expression: Expression,
    /// In its line.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FixupField {
    Branch,
    Literal,
    /// Of so many bytes.
    Data(usize),
}

pub struct Sections {
    all: Vec<Section>,
    current: usize,
    size: usize,
    fixups: Vec<(SectionOffset, Fixup, LineRun)>,
}

impl Sections {
    pub fn new() -> Sections {
        let mut sections = Sections { all: Vec::new(), current: 0, size: 0, fixups: Vec::new() };
        sections.switch(".text", Purpose::Code);
        sections
    }

    pub fn switch(&mut self, name: &str, purpose: Purpose) {
        self.current = self.all.iter().position(|section| section.name == name).unwrap_or_else(|| {
            let name = name.to_owned();
            self.all.push(Section {
                name,
                purpose,
                alignment: 4,
                bytes: Vec::new(),
                lines: Vec::new(),
                instructions: Vec::new(),
            });
            self.all.len() - 1
        });
    }

    pub fn return_to(&mut self, position: SectionOffset) {
        self.current = position.section;
    }

    pub fn purpose(&self) -> Purpose {
        self.all[self.current].purpose
    }

    pub fn here(&self) -> SectionOffset {
        SectionOffset { section: self.current, offset: self.all[self.current].bytes.len() }
    }

    /// Appends `bytes`, `count` times over.
    pub fn emit(&mut self, bytes: &[u8], count: usize, line: &LineRun) -> AsmResult<()> {
        self.size = self.size.saturating_add(bytes.len().saturating_mul(count));
        image::check_size(self.size).map_err(|message| TextError::new(message, None))?;
        let section = &mut self.all[self.current];
        if count > 0 && !bytes.is_empty() {
            section.lines.push((section.bytes.len(), line.first().origin.clone()));
            section.bytes.extend(bytes.repeat(count));
        }
        Ok(())
    }

    pub fn emit_instruction(&mut self, bytes: &[u8], line: &LineRun) -> AsmResult<()> {
        let section = &mut self.all[self.current];
        section.instructions.push(section.bytes.len());
        self.emit(bytes, 1, line)
    }

    /// How many bytes are missing to the next multiple of `alignment`, which the section then keeps.
    pub fn gap_to(&mut self, alignment: usize) -> usize {
        let section = &mut self.all[self.current];
        section.alignment = section.alignment.max(alignment);
        section.bytes.len().next_multiple_of(alignment) - section.bytes.len()
    }

    /// Notes a fixup for the bytes that were emitted last, starting `back` bytes before their end.
    pub fn defer(&mut self, fixup: Fixup, back: usize, line: &LineRun) {
        let position = SectionOffset { offset: self.here().offset - back, ..self.here() };
        self.fixups.push((position, fixup, line.clone()));
    }

    /// Whether some place waits for this symbol.
    pub fn waits_for(&self, name: &str) -> bool {
        let mut terms = self.fixups.iter().flat_map(|(_, fixup, _)| &fixup.expression.terms);
        terms.any(|term| matches!(term, Term::Symbol(own) if **own == *name))
    }

    /// Adds the bytes and labels to an image that has only its kernels so far.
    pub fn link(self, mut image: CodeImage, symbols: &Symbols) -> AsmResult<CodeImage> {
        let whole = |message| TextError::new(message, None);
        let mut starts = vec![0; self.all.len()];
        let mut kept: Vec<_> = self.all.into_iter().enumerate().collect();
        kept.sort_by_key(|(_, section)| section.purpose);
        for (index, section) in kept {
            let alignment = if section.bytes.is_empty() { 1 } else { section.alignment };
            if section.purpose == Purpose::Variables && !section.bytes.is_empty() {
                image.begin_variables(None).map_err(whole)?;
            }
            starts[index] = image.append(&section.bytes, alignment).map_err(whole)?;
            if section.purpose == Purpose::Code {
                image.text.end = image.code.len() as u32;
                image
                    .written
                    .extend(section.instructions.iter().map(|offset| (starts[index] + offset) as u32));
                let lines = section.lines.into_iter();
                image.lines.extend(lines.map(|(offset, range)| ((starts[index] + offset) as u32, range)));
            }
        }
        let offset_of = |position: SectionOffset| starts[position.section] + position.offset;
        image.labels = symbols.labels().map(|(name, at)| (name.to_owned(), offset_of(at) as u32)).collect();
        image.sizes = symbols.sizes.clone();
        for (position, mut fixup, line) in self.fixups {
            fixup.replace_undefined(&mut image, offset_of(position), symbols, &line);
            let stored = fixup.store(&mut image, offset_of(position), symbols, &offset_of);
            stored.map_err(|error| line.first().locate(error))?;
        }
        Ok(image)
    }
}

impl Fixup {
    /// Gives an address to a symbol that a linker would find in another file. That is one with a suffix such as
    /// `@rel32@lo`, or a pointer in a compiler's data. Anywhere else an unknown name is a mistake.
    fn replace_undefined(&mut self, image: &mut CodeImage, at: usize, symbols: &Symbols, line: &LineRun) {
        let Expression { terms, relocation } = &mut self.expression;
        let is_pointer = self.field == FixupField::Data(8) && !image.kernels.is_empty();
        let Some(Term::Symbol(name)) = terms.first().filter(|_| relocation.is_some() || is_pointer) else {
            return;
        };
        let is_numeric_label = name.contains(':') && !name.starts_with('"');
        if symbols.is_defined(name) || is_numeric_label {
            return;
        }
        let user = (at, relocation.is_some_and(|relocation| relocation.is_relative));
        terms[0] = Term::Number(match image.lds_offsets.get(&**name) {
            Some(&offset) => offset.into(),
            None if symbols.weak.contains(&**name) => 0,
            None => image
                .undefined_address(name, user, || line.first().locate(symbols.unknown(name, &self.range))),
        });
    }

    fn store(
        &self,
        image: &mut CodeImage,
        at: usize,
        symbols: &Symbols,
        offset_of: &dyn Fn(SectionOffset) -> usize,
    ) -> AsmResult<()> {
        let fail = |message: String| error(message, &self.range);
        let address = |offset: usize| CODE_ADDRESS as i64 + offset as i64;
        let expression = symbols.complete(&self.expression, &self.range)?;
        let locate = |position| Evaluated { number: address(offset_of(position)), section: Some(0) };
        let Evaluated { mut number, section } = expression.evaluate(locate).map_err(fail)?;
        if expression.relocation.is_some_and(|relocation| relocation.is_indirect) {
            let symbol = Expression::of(expression.terms[0].clone()).evaluate(locate).map_err(fail)?.number;
            number = number.wrapping_add(image.address_slot(symbol).map_err(fail)? - symbol);
        }
        let relative = Relocation { is_relative: true, is_indirect: false, part: StoredBits::Whole };
        let (number, size) = match (self.field, expression.relocation) {
            (FixupField::Branch, _) if section.is_some() => {
                (branch_distance(number.wrapping_sub(address(at + 4))).map_err(fail)?, 2)
            }
            (FixupField::Branch, _) => (number, 2),
            // As in LLVM, a label by itself counts from the literal that holds it.
            (FixupField::Literal, None) if section.is_some() => (relative.apply(number, address(at)), 4),
            (FixupField::Literal, None) => (number, 4),
            (FixupField::Literal, Some(relocation)) => (relocation.apply(number, address(at)), 4),
            (FixupField::Data(size), None) => (number, size),
            (FixupField::Data(size), Some(relocation)) => (relocation.apply(number, address(at)), size),
        };
        image.code[at..at + size].copy_from_slice(&little_endian(number, size).map_err(fail)?);
        Ok(())
    }
}

fn branch_distance(bytes: i64) -> Result<i64, String> {
    match i16::try_from(bytes / 4) {
        _ if bytes % 4 != 0 => Err("the label is not at a multiple of 4 bytes".to_owned()),
        Ok(words) => Ok(words.into()),
        Err(_) => Err(format!("the label is {bytes} bytes away, and a branch reaches 128 KiB")),
    }
}

/// The bytes of a number that fits them, as signed or as unsigned.
pub fn little_endian(number: i64, size: usize) -> Result<Vec<u8>, String> {
    let bits = 8 * size;
    if size < 8 && !(-(1 << bits >> 1)..1 << bits).contains(&number) {
        return Err(format!("{number:#x} does not fit in {bits} bits"));
    }
    Ok(number.to_le_bytes()[..size].to_vec())
}
