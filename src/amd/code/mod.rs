//! Instructions to machine words and back.
//!
//! Invariant: both directions walk the one description of the fields in `layout` and `memory`, so they cannot
//! disagree about where a field lies.

mod bits;
mod layout;
mod memory;
mod memory_rdna4;
mod mimg;
mod opcode;

use bits::Bits;

use super::AssemblyOptions;
use super::isa::{Encoding, Form, Instruction, Operand};

/// The words of an instruction that `rules::check` accepts.
pub fn encode(instruction: &Instruction) -> Vec<u32> {
    let mut bits = Bits::writing(opcode::bits(instruction), instruction.op.generation());
    layout::transfer(&mut bits, &mut instruction.clone());
    let mut words = bits.words[..opcode::word_count(instruction)].to_vec();
    words.extend(instruction.literal());
    words
}

/// The instruction that `code` starts with, and its size in bytes. Like the hardware, this ignores
/// the bits that the opcode has no use for. A refused opcode comes without operands.
pub fn decode(code: &[u8], options: AssemblyOptions) -> Result<(Instruction, u32), String> {
    let word = |index: usize| {
        let bytes = code.as_chunks().0.get(index).ok_or("the code ends in the middle of an instruction")?;
        Ok::<u32, String>(u32::from_le_bytes(*bytes))
    };
    let first = word(0)?;
    let unknown = || format!("{first:#010x} is no instruction of {}", options.target);
    let words = std::array::from_fn(|index| word(index).unwrap_or(0));
    let generation = options.target.generation();
    let (encoding, number, form) =
        opcode::identify(u64::from(first) | u64::from(words[1]) << 32, generation).ok_or_else(unknown)?;
    let op = options.target.opcode_numbered(encoding, number).ok_or_else(unknown)?;
    if !op.allows(form) {
        return Err(format!("`{}` has no {} form", op.mnemonic, form.name()));
    }

    let mut instruction = Instruction::blank(op, form, options.wave);
    if encoding == Encoding::Vopd {
        let op = options.target.opcode_numbered(encoding, (first >> layout::SECOND_OPCODE & 31) as u16);
        instruction.second =
            Some(Box::new(Instruction::blank(op.ok_or_else(unknown)?, Form::Native, options.wave)));
    }
    let mut bits = Bits::reading(words, generation);
    layout::transfer(&mut bits, &mut instruction);
    let mut words = opcode::word_count(&instruction);
    word(words - 1)?;
    if let Some(field) = bits.invalid {
        return Err(format!("`{}` has a reserved value in its {field} field", op.mnemonic));
    }
    instruction.tie_operands();
    if instruction.literal().is_some() {
        let literal = word(words)?;
        words += 1;
        let second = instruction.second.iter_mut().flat_map(|second| &mut second.sources);
        for source in instruction.sources.iter_mut().chain(second) {
            if let Operand::Literal(word) = &mut source.operand {
                *word = literal;
            }
        }
    }
    Ok((instruction, words as u32 * 4))
}
