//! The directives that make data or choose a section.

use super::lines::Word;
use super::parse::{Item, ItemKind};
use super::reader::{self, LineRun};
use super::sections::{Fixup, FixupField, Purpose, S_NOP, little_endian};
use super::{AsmResult, Assembler, SIZE_LIMIT, error, macros};
use crate::amd::image::LdsVariable;
use crate::base::diag;

const INTEGERS: [(&str, usize); 10] = [
    (".byte", 1),
    (".short", 2),
    (".hword", 2),
    (".value", 2),
    (".2byte", 2),
    (".long", 4),
    (".int", 4),
    (".4byte", 4),
    (".quad", 8),
    (".8byte", 8),
];

/// What speaks to linkers and debuggers. So do all that start with `.cfi_`, and `load` reads the target.
const IGNORED: [&str; 17] = [
    ".globl",
    ".global",
    ".local",
    ".hidden",
    ".protected",
    ".internal",
    ".type",
    ".ident",
    ".file",
    ".loc",
    ".addrsig",
    ".addrsig_sym",
    ".warning",
    ".print",
    ".amdgcn_target",
    ".amd_amdgpu_isa",
    ".amdhsa_code_object_version",
];

const OTHERS: [&str; 14] = [
    ".set", ".equ", ".text", ".section", ".fill", ".zero", ".space", ".p2align", ".balign", ".ascii",
    ".asciz", ".float", ".double", ".error",
];

impl Assembler<'_> {
    /// `name` is the word in lower case.
    pub fn directive(&mut self, name: &str, word: &Word, line: &LineRun) -> AsmResult<()> {
        match name {
            ".text" => self.sections.switch(name, Purpose::Code),
            ".rodata" => self.sections.switch(name, Purpose::Constants),
            ".data" | ".bss" => self.sections.switch(name, Purpose::Variables),
            ".weak" => self.symbols.weak.extend(word.rest().split(',').map(|name| name.trim().to_owned())),
            ".size" => self.note_size(word),
            ".section" => self.switch_section(word),
            ".set" | ".equ" | ".equiv" => {
                let symbol = word.next().with_mark(',').filter(|symbol| !symbol.name.is_empty());
                let symbol = symbol.ok_or_else(|| word.error("expected a name, a comma and a value"))?;
                if name == ".equiv" && self.symbols.is_defined(symbol.name) {
                    return Err(symbol.error(format!("`{}` is already defined", symbol.name)));
                }
                self.symbols.assign(symbol.name, symbol.one_operand()?)?;
            }
            ".comm" => self.common(word, line)?,
            ".amdgpu_lds" => self.declare_in_lds(word)?,
            ".amdhsa_kernel" => self.open_kernel(word)?,
            ".amdgpu_hsa_kernel" => self.next_mesa_kernel = Some(word.rest().to_owned()),
            ".amd_kernel_code_t" => self.open_mesa_kernel(word, line)?,
            ".amdgpu_pal_metadata" => {
                drop(self.reader.take_block(word, &[], &[".end_amdgpu_pal_metadata"])?)
            }
            ".amdgpu_metadata" => self.read_metadata(word)?,
            ".error" | ".err" => return Err(word.error(format!("`{name}` was reached: {}", word.rest()))),
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => {}
            _ if self.sections.purpose() == Purpose::Dropped => {}
            _ => self.data(name, word, line)?,
        }
        Ok(())
    }

    fn data(&mut self, name: &str, word: &Word, line: &LineRun) -> AsmResult<()> {
        if let Some(&(_, size)) = INTEGERS.iter().find(|(known, _)| *known == name) {
            return word.operands()?.iter().try_for_each(|item| self.integer(item, size, line));
        }
        match name {
            ".float" | ".single" | ".double" | ".ascii" | ".asciz" | ".string" => {
                word.operands()?.iter().try_for_each(|item| self.constant(name, item, line))
            }
            ".fill" => {
                let [count, size, value] = self.numbers(word, [0, 1, 0])?;
                let size = usize::try_from(size).ok().filter(|&size| size <= 8);
                let size = size.ok_or_else(|| word.error("the size of a `.fill` must be from 0 to 8"))?;
                // A wide element has the value in its low four bytes only.
                self.fill(word, count, &(value & 0xffff_ffff).to_le_bytes()[..size], line)
            }
            ".zero" | ".space" | ".skip" => {
                let [count, value] = self.numbers(word, [0, 0])?;
                self.fill(word, count, &[value as u8], line)
            }
            ".align" | ".balign" | ".balignw" | ".balignl" | ".p2align" | ".p2alignw" | ".p2alignl" => {
                self.align(name, word, line)
            }
            _ => {
                let known = INTEGERS.iter().map(|(name, _)| name).chain(&OTHERS).chain(&reader::DIRECTIVES);
                Err(word.error(format!("unknown directive `{name}`")).with_help(diag::suggest(name, known)))
            }
        }
    }

    /// A variable of zeros, which leaves the current section as it is.
    fn common(&mut self, word: &Word, line: &LineRun) -> AsmResult<()> {
        let symbol = sized_symbol(word)?;
        let [size, alignment] = self.numbers(&symbol, [0, 1])?;
        let alignment = usize::try_from(alignment).ok().filter(|&bytes| bytes <= SIZE_LIMIT);
        let alignment = alignment.ok_or_else(|| word.error("the alignment must be from 0 to 2^26"))?;
        let before = self.sections.here();
        self.sections.switch(".bss", Purpose::Variables);
        // A compiler may state less than the type needs, and leave the rest to the linker.
        let gap = self.sections.gap_to(alignment.next_power_of_two().max(16));
        self.sections.emit(&[0], gap, line)?;
        self.symbols.here = self.sections.here();
        self.symbols.define_label(symbol.name, &symbol.range)?;
        self.fill(word, size, &[0], line)?;
        self.symbols.sizes.insert(symbol.name.to_owned(), size as u32);
        self.sections.return_to(before);
        Ok(())
    }

    fn declare_in_lds(&mut self, word: &Word) -> AsmResult<()> {
        let symbol = sized_symbol(word)?;
        let [Ok(size), Ok(alignment)] = self.numbers(&symbol, [0, 4])?.map(u32::try_from) else {
            return Err(word.error("the size and the alignment must be from 0 to 2^32 - 1"));
        };
        self.lds_variables.push(LdsVariable { name: symbol.name.to_owned(), size, alignment });
        Ok(())
    }

    /// A size only bounds what a case may lay over the symbol, so one that is not yet known does no harm.
    fn note_size(&mut self, word: &Word) {
        let Some(symbol) = word.next().with_mark(',') else { return };
        let size = symbol.one_operand().and_then(|size| self.symbols.number(size)).ok();
        let size = size.and_then(|size| size.try_into().ok());
        self.symbols.sizes.extend(size.map(|size| (symbol.name.to_owned(), size)));
    }

    fn switch_section(&mut self, word: &Word) {
        let mut parts = word.rest().split(',').map(|part| macros::unquoted(part.trim()));
        let (name, flags) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let purpose = match () {
            _ if starts(&[".text"]) || flags.contains('x') => Purpose::Code,
            _ if starts(&[".debug", ".note", ".comment", ".AMDGPU.", ".llvm"]) => Purpose::Dropped,
            _ if starts(&[".data", ".bss"]) || flags.contains('w') => Purpose::Variables,
            _ => Purpose::Constants,
        };
        self.sections.switch(name, purpose);
    }

    /// The operands' values, and the defaults of those left out at the end.
    fn numbers<const N: usize>(&self, word: &Word, mut values: [i64; N]) -> AsmResult<[i64; N]> {
        let items = word.operands()?;
        if !(1..=N).contains(&items.len()) {
            return Err(word.error(format!("`{}` takes 1 to {N} values", word.name)));
        }
        for (value, item) in values.iter_mut().zip(items) {
            *value = self.symbols.number(item)?;
        }
        Ok(values)
    }

    fn integer(&mut self, item: &Item, size: usize, line: &LineRun) -> AsmResult<()> {
        self.symbols.here = self.sections.here();
        let expression = self.symbols.bind(item)?;
        let number = if expression.is_deferred() { 0 } else { self.symbols.number(item)? };
        self.sections.emit(
            &little_endian(number, size).map_err(|message| error(message, &item.range))?,
            1,
            line,
        )?;
        if expression.is_deferred() {
            self.sections.defer(
                Fixup { field: FixupField::Data(size), expression, range: item.range.clone() },
                size,
                line,
            );
        }
        Ok(())
    }

    /// A string or a float.
    fn constant(&mut self, name: &str, item: &Item, line: &LineRun) -> AsmResult<()> {
        let float = || {
            self.symbols
                .bind(item)?
                .float()
                .map_or_else(|| Ok(self.symbols.number(item)? as f64), AsmResult::Ok)
        };
        let bytes = match (name, &item.kind) {
            (".float" | ".single", _) => (float()? as f32).to_le_bytes().to_vec(),
            (".double", _) => float()?.to_le_bytes().to_vec(),
            (".ascii", ItemKind::String(bytes)) => bytes.clone(),
            (_, ItemKind::String(bytes)) => [bytes.as_slice(), &[0]].concat(),
            _ => return Err(error("expected a string", &item.range)),
        };
        self.sections.emit(&bytes, 1, line)
    }

    fn fill(&mut self, word: &Word, count: i64, element: &[u8], line: &LineRun) -> AsmResult<()> {
        let count = usize::try_from(count).map_err(|_| word.error("the count cannot be negative"))?;
        self.sections.emit(element, count, line)
    }

    fn align(&mut self, name: &str, word: &Word, line: &LineRun) -> AsmResult<()> {
        let [amount, value, most] = self.numbers(word, [0, 0, i64::MAX])?;
        let alignment = match name.starts_with(".p2") {
            true => u32::try_from(amount).ok().and_then(|power| 1_usize.checked_shl(power)),
            false => usize::try_from(amount.max(1)).ok().filter(|alignment| alignment.is_power_of_two()),
        };
        let alignment = alignment.filter(|&alignment| alignment <= SIZE_LIMIT);
        let gap = self
            .sections
            .gap_to(alignment.ok_or_else(|| word.error("the alignment must be a power of two, up to 2^26"))?);
        let element = match name.as_bytes()[name.len() - 1] {
            _ if gap as i64 > most => return Ok(()),
            b'l' => (value as u32).to_le_bytes().to_vec(),
            b'w' => (value as u16).to_le_bytes().to_vec(),
            _ if value == 0 && self.sections.purpose() == Purpose::Code => S_NOP.to_le_bytes().to_vec(),
            _ => vec![value as u8],
        };
        self.sections.emit(&[0], gap % element.len(), line)?;
        self.sections.emit(&element, gap / element.len(), line)
    }
}

/// The name after a directive such as `.comm`.
fn sized_symbol<'a>(word: &Word<'a>) -> AsmResult<Word<'a>> {
    let symbol = word.next().with_mark(',').filter(|symbol| !symbol.name.is_empty());
    symbol.ok_or_else(|| word.error("expected a name, a comma and a size"))
}
