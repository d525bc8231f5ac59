//! Machine code with its instructions found and decoded.
//!
//! Invariant: instructions always come from decoding `code`, also when it was assembled from text.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::data::FileData;
use super::flow::{Reachable, Walker};
use super::image::CodeImage;
use super::isa::{Instruction, Target, Type};
use super::kernel::{self, Kernel, bundle};
use super::lower::{self, Lowerings};
use super::{asm, pasted, waitcnt};
use crate::base::diag::TextError;

/// Where a program's `code` lies in its own address space, to be read but not written.
pub const CODE_ADDRESS: u64 = 0x7_0000_0000;

/// Where code may start, and no buffer: a runner's wrapper puts its own before a case's.
pub const CODE_STARTS: RangeInclusive<u64> = CODE_ADDRESS - (1 << 30)..=CODE_ADDRESS;

const DEFAULT_WAVE: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AssemblyOptions {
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
    /// Of `code`: one of [`CODE_STARTS`].
    pub address: u64,
    /// The offset at which a wave starts.
    pub entry: u32,
    /// The offset after the last instruction. Reaching it is `s_endpgm`.
    pub end: u32,
    /// By rising offset: all that branches can reach from the entry and, if one of those is a computed
    /// jump, every other that can run. Arriving at an offset with none is a fault.
    pub instructions: Vec<Located>,
    /// By offset, those that a wave must not reach, each with the reason.
    pub dead_ends: BTreeMap<u32, String>,
    pub data: FileData,
    /// What the compiler said about the kernel, if the program is one.
    pub kernel: Option<Kernel>,
    pub lowerings: Lowerings,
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

/// A shader as its file holds it.
#[derive(Clone, Copy, Debug)]
pub enum Artefact<'a> {
    /// Assembly, which may be a compiler's whole output or a disassembler's listing.
    Text(&'a str),
    /// Bare machine code, an AMDGPU code object, or a bundle or host file that holds one.
    Binary(&'a [u8]),
}

const ELF_MAGIC: &[u8] = b"\x7fELF";

impl Artefact<'_> {
    /// A quick look, which is never wrong when it says no.
    pub fn may_hold_kernel(self) -> bool {
        match self {
            Artefact::Text(text) => {
                let text = text.to_ascii_lowercase();
                text.contains(".amdhsa_kernel") || text.contains(".amd_kernel_code_t")
            }
            Artefact::Binary(bytes) => bytes.starts_with(ELF_MAGIC) || bundle::is_bundle(bytes),
        }
    }
}

/// What a case says about its shader.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProgramRequest<'a> {
    pub target: Target,
    /// A kernel has its own, which must agree. Otherwise the default is 32.
    pub wave: Option<u32>,
    /// The kernel or label at which to start.
    pub entry: Option<&'a str>,
}

/// The program of a case, checked in every way, also for a missing `s_waitcnt`.
pub fn load(artefact: Artefact, request: ProgramRequest) -> Result<Program, TextError> {
    let program = Program::new(artefact, request)?;
    program.check_waits()?;
    Ok(program)
}

/// The program of some assembly text. [`load`] also checks its waits.
pub fn assemble(text: &str, options: AssemblyOptions) -> Result<Program, TextError> {
    Program::new(Artefact::Text(text), options.into())
}

/// The bytes of some assembly text, whether or not they could run.
pub fn machine_code(text: &str, options: AssemblyOptions) -> Result<Vec<u8>, TextError> {
    let (image, _) = read(Artefact::Text(text), options.into())?;
    image.undefined.into_values().next().map_or(Ok(image.code), Err)
}

/// The image of a file, and the target that it is to be read for, which a compiler's output may narrow.
pub(super) fn read(artefact: Artefact, request: ProgramRequest) -> Result<(CodeImage, Target), TextError> {
    let whole = |message| TextError::new(message, None);
    match artefact {
        Artefact::Text(text) => {
            let text = &bundle::assembly(text, request.target).map_err(whole)?;
            let target = kernel::target_of_text(text, request.target).map_err(whole)?;
            let wave = kernel::wave_of_text(text).or(request.wave).unwrap_or(DEFAULT_WAVE);
            let options = AssemblyOptions { target, wave };
            Ok((pasted::image(text, options).unwrap_or_else(|| asm::image(text, options))?, target))
        }
        Artefact::Binary(bytes) => read_binary(bytes, request.target).map_err(whole),
    }
}

fn read_binary(bytes: &[u8], target: Target) -> Result<(CodeImage, Target), String> {
    if bytes.starts_with(ELF_MAGIC) {
        return kernel::read_code_object(bytes, target);
    }
    if bundle::is_bundle(bytes) {
        return kernel::read_code_object(&bundle::code_object(bytes, target)?, target);
    }
    let mut image = CodeImage { text: 0..bytes.len() as u32, ..CodeImage::default() };
    image.append(bytes, 1)?;
    Ok((image, target))
}

impl From<AssemblyOptions> for ProgramRequest<'_> {
    fn from(options: AssemblyOptions) -> Self {
        ProgramRequest { target: options.target, wave: Some(options.wave), entry: None }
    }
}

impl Program {
    /// The program of machine code, which starts at its first byte. [`load`] also checks its waits.
    pub fn from_code(code: &[u8], options: AssemblyOptions) -> Result<Program, TextError> {
        Program::new(Artefact::Binary(code), options.into())
    }

    /// The same, for code whose instructions are known to lie at these offsets.
    pub fn from_code_at(
        code: &[u8],
        offsets: &[u32],
        options: AssemblyOptions,
    ) -> Result<Program, TextError> {
        let (image, _) = read(Artefact::Binary(code), options.into())?;
        let found = Walker { image: &image, options, refusal: &|_| None }.at_offsets(offsets)?;
        Ok(Program::empty(options, 0, None).filled(image, found))
    }

    fn new(artefact: Artefact, request: ProgramRequest) -> Result<Program, TextError> {
        let (image, target) = read(artefact, request)?;
        let (entry, kernel) = kernel::choose(&image, request)?;
        let wave = kernel.as_ref().map(|kernel| kernel.wave).or(request.wave).unwrap_or(DEFAULT_WAVE);
        let options = AssemblyOptions { target, wave };
        let empty = Program::empty(options, entry, kernel);
        let refusal = &|located: &Located| lower::refusal(&empty, located);
        let found = Walker { image: &image, options, refusal }.reachable(entry)?;
        Ok(empty.filled(image, found))
    }

    fn empty(
        AssemblyOptions { target, wave }: AssemblyOptions,
        entry: u32,
        kernel: Option<Kernel>,
    ) -> Program {
        let (code, end, instructions, dead_ends, data, lowerings) = Default::default();
        let address = CODE_ADDRESS;
        Program { target, wave, code, address, entry, end, instructions, dead_ends, data, kernel, lowerings }
    }

    fn filled(self, image: CodeImage, Reachable { instructions, dead_ends }: Reachable) -> Program {
        let (end, (data, code)) = (image.text.end, FileData::split_off(image));
        Program { code, end, instructions: instructions.into_values().collect(), dead_ends, data, ..self }
    }

    /// The index in `instructions` of the one at this offset.
    pub fn index_at(&self, offset: u32) -> Option<usize> {
        self.instructions.binary_search_by_key(&offset, |located| located.offset).ok()
    }

    /// Refuses a read of a load's result that no path has waited for.
    pub fn check_waits(&self) -> Result<(), TextError> {
        waitcnt::check(self)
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
        let index = slots.iter().position(|slot| slot.ty == Type::Label)?;
        let words = self.instruction.sources[index].operand.code() as i16;
        Some(self.next().wrapping_add_signed(i32::from(words) * 4))
    }

    /// The offsets that can come next, apart from a computed jump's target. A call is taken to return.
    pub fn successors(&self) -> impl Iterator<Item = u32> + use<> {
        let continues = self.instruction.op.facts.flow.goes_on();
        self.branch_target().into_iter().chain(continues.then(|| self.next()))
    }

    pub fn is_computed_jump(&self) -> bool {
        self.instruction.op.facts.flow.is_computed()
    }

    /// An error about this instruction: at its line, or for machine code with its offset and text.
    pub fn error(&self, message: impl Into<String>) -> TextError {
        let message = match self.range {
            Some(_) => message.into(),
            None => format!("at offset {:#x}, `{}`: {}", self.offset, self.instruction, message.into()),
        };
        TextError::new(message, self.range.clone())
    }
}
