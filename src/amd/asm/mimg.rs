//! The modifiers and the address of an image instruction.

use super::immediates::choose;
use super::modifiers::Modifier;
use super::parse::{Item, ItemKind};
use super::registers::{self, RegisterRun};
use super::symbols::Symbols;
use super::{AsmResult, error};
use crate::amd::isa::{Dimension, ImageTraits, Instruction, Operand};

/// Tells whether the instruction has such a modifier.
pub fn apply(instruction: &mut Instruction, modifier: &Modifier, symbols: &Symbols) -> AsmResult<bool> {
    let (memory, image) = (&mut instruction.memory, &mut instruction.image);
    match modifier.name {
        "dmask" => image.dmask = symbols.number_in(modifier.value, 0..=15, "`dmask`")? as u8,
        "dim" => {
            let name = modifier.value.word().unwrap_or_default();
            let name = name.strip_prefix(Dimension::PREFIX).unwrap_or(name);
            image.dimension = choose(name, modifier.value, Dimension::NAMED, "dimension")?
        }
        "unorm" => image.unorm = modifier.is_on,
        "r128" => image.r128 = modifier.is_on,
        "lwe" => image.lwe = modifier.is_on,
        "a16" => image.a16 = modifier.is_on,
        "d16" if instruction.op.image.contains(ImageTraits::CONVERTS) => image.d16 = modifier.is_on,
        "glc" => memory.glc = modifier.is_on,
        "slc" => memory.slc = modifier.is_on,
        "dlc" => memory.dlc = modifier.is_on,
        "tfe" => memory.tfe = modifier.is_on,
        _ => return Ok(false),
    }
    Ok(true)
}

/// A range, or a list of any registers, which takes more words even if they are in a row.
pub fn fill_address(instruction: &mut Instruction, item: &Item, symbols: &Symbols) -> AsmResult<()> {
    let vectors = |item: &Item| match registers::resolve(item, symbols)? {
        Some(RegisterRun { first: Operand::Vector(first), count: Some(count), half: None }) => {
            Ok((first, count))
        }
        _ => Err(error("expected a vector register", &item.range)),
    };
    let single = |item: &Item| match vectors(item)? {
        (number, 1) => Ok(number),
        _ => Err(error("expected a single register", &item.range)),
    };
    let needed = instruction.address_length();
    let (first, count) = match &item.kind {
        ItemKind::List(items) => {
            instruction.more_addresses = items[1..].iter().map(single).collect::<AsmResult<_>>()?;
            (single(&items[0])?, items.len())
        }
        // LLVM once had no ranges of five to seven registers, and still takes eight for them.
        _ => vectors(item).map(|(first, count)| match (count, needed) {
            (8, 5..=7) => (first, needed),
            _ => (first, count as usize),
        })?,
    };
    if count != needed {
        let plural = if needed == 1 { "" } else { "s" };
        let help = "the opcode, `dim` and `a16` decide how many an image address has".to_owned();
        return Err(
            error(format!("expected {needed} register{plural}, not {count}"), &item.range).with_help(help)
        );
    }
    instruction.memory.address = Some(first);
    let padded = instruction.more_addresses.len().next_multiple_of(4);
    instruction.more_addresses.resize(padded, 0);
    Ok(())
}
