//! Register operands: `v3`, `v3.h`, `s[4:7]`, `[s4,s5]`, `vcc_lo`.

use std::ops::Range;

use super::parse::{Item, ItemKind};
use super::symbols::Symbols;
use super::{AsmResult, error};
use crate::amd::isa::names::{FIRST_TRAP_REGISTER, NAMED_REGISTERS, SCALAR_REGISTERS, TRAP_REGISTERS};
use crate::amd::isa::{Halves, Operand, Special};

#[derive(Clone, Copy, Debug)]
pub struct RegisterRun {
    pub first: Operand,
    /// `None` for a source that serves at any width, such as `null`.
    pub count: Option<u32>,
    /// Of `v1.l` or `v1.h`.
    pub half: Option<Halves>,
}

/// The register that an item names, if it is of that kind.
pub fn resolve(item: &Item, symbols: &Symbols) -> AsmResult<Option<RegisterRun>> {
    match &item.kind {
        ItemKind::Register(register) => Ok(Some(*register)),
        ItemKind::RegisterRange(bank, ends, half) => {
            let (first, last) = (symbols.number(&ends[0])?, symbols.number(&ends[ends.len() - 1])?);
            in_bank(bank, first, last, &item.range).map(|run| Some(RegisterRun { half: *half, ..run }))
        }
        ItemKind::List(items) => consecutive(items, symbols).map(Some),
        _ => Ok(None),
    }
}

pub fn named(name: &str) -> Option<RegisterRun> {
    let bare = name.strip_prefix("src_").unwrap_or(name);
    let special = Special::ALL.iter().find(|special| special.name() == bare);
    if let Some(&special) = special {
        return Some(RegisterRun { first: Operand::Special(special), count: None, half: None });
    }
    let &(_, number, count) = NAMED_REGISTERS.iter().find(|(known, ..)| *known == name)?;
    let first = Operand::Scalar(number);
    Some(RegisterRun { first, count: (first != Operand::NULL).then_some(count.into()), half: None })
}

/// A bank's name with digits after it.
pub fn numbered(text: &str, range: &Range<usize>) -> AsmResult<RegisterRun> {
    let (text, half) = split_half(text);
    let bank = text.trim_end_matches(|character: char| character.is_ascii_digit());
    let number = text[bank.len()..].parse().unwrap_or(i64::MAX);
    Ok(RegisterRun { half, ..in_bank(bank, number, number, range)? })
}

/// A register's text without its `.l` or `.h`, and which of them it had.
pub fn split_half(text: &str) -> (&str, Option<Halves>) {
    let halves = [(".l", Halves::LOW), (".h", Halves::HIGH)];
    halves
        .into_iter()
        .find_map(|(suffix, half)| Some((text.strip_suffix(suffix)?, Some(half))))
        .unwrap_or((text, None))
}

fn in_bank(bank: &str, first: i64, last: i64, range: &Range<usize>) -> AsmResult<RegisterRun> {
    let size = match bank {
        "v" => 256,
        "s" => i64::from(SCALAR_REGISTERS),
        _ => i64::from(TRAP_REGISTERS),
    };
    if first < 0 || first.max(last) >= size {
        return Err(error(format!("no such register: they go from {bank}0 to {bank}{}", size - 1), range));
    }
    if last < first {
        return Err(error("the last register of a range comes before its first", range));
    }
    let operand = match bank {
        "v" => Operand::Vector(first as u8),
        "s" => Operand::Scalar(first as u8),
        _ => Operand::Scalar(FIRST_TRAP_REGISTER + first as u8),
    };
    Ok(RegisterRun { first: operand, count: Some((last - first + 1) as u32), half: None })
}

fn consecutive(items: &[Item], symbols: &Symbols) -> AsmResult<RegisterRun> {
    let single = |item: &Item| match resolve(item, symbols)? {
        Some(RegisterRun { first, count: Some(1), half: None }) => Ok(first),
        _ => Err(error("expected a single register", &item.range)),
    };
    let first = single(&items[0])?;
    for (index, item) in (0..).zip(items) {
        if single(item)?.code() != first.code() + index {
            return Err(error("the registers of a list must be consecutive", &item.range));
        }
    }
    Ok(RegisterRun { first, count: Some(items.len() as u32), half: None })
}
