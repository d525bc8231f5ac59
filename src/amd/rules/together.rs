//! The rules on several operands together: one literal, the constant bus, and the banks of a dual instruction.

use super::Violation;
use crate::amd::isa::{Generation, Instruction, Operand, Place, Role, Special, Traits, Type};

pub fn check_literals(instruction: &Instruction) -> Result<(), Violation> {
    let first = instruction.literal();
    let is_another = |operand| matches!(operand, Operand::Literal(word) if Some(word) != first);
    match instruction.sources.iter().position(|source| is_another(source.operand)) {
        Some(index) => Err(Violation { role: Some(Role::Source(index)), message: ONE_LITERAL.into() }),
        None => Ok(()),
    }
}

pub const ONE_LITERAL: &str = "an instruction has room for only one literal constant";

pub fn check_constant_bus(instruction: &Instruction) -> Result<(), Violation> {
    let op = instruction.op;
    if !op.encoding.is_vector_alu() {
        return Ok(());
    }
    let limit = if op.has(Traits::ONE_SCALAR) { 1 } else { 2 };
    let mut read = Vec::new();
    if op.signature.sources.iter().any(|slot| slot.place == Place::Vcc) {
        read.push((Operand::VCC, 2));
    }
    for (index, (source, slot)) in instruction.sources.iter().zip(&op.signature.sources).enumerate() {
        let value = (source.operand, slot.ty.registers(instruction.wave));
        if uses_bus(source.operand) && slot.is_written() && !read.contains(&value) {
            read.push(value);
        }
        if read.len() > limit {
            let most = if limit == 1 {
                "one scalar register or literal"
            } else {
                "two scalar registers or literals"
            };
            let message = format!("the constant bus is overloaded: `{}` can read only {most}", op.mnemonic);
            return Err(Violation { role: Some(Role::Source(index)), message });
        }
    }
    Ok(())
}

/// The two operations share the ports of the register file and the constant bus.
pub fn check_dual(first: &Instruction, second: &Instruction) -> Result<(), String> {
    /// The numbers of the registers of each source have to differ in these bits.
    const BANKS: [u8; 3] = [3, 3, 1];
    /// The first operation's field holds only the numbers below this.
    const FIRST_OPCODES: u16 = 16;
    if first.wave != 32 {
        return Err("a dual instruction needs `wave 32`".into());
    }
    if first.op.number >= FIRST_OPCODES {
        return Err(format!("`{}` can only be the second operation", first.op.mnemonic));
    }
    if (first.results[0].code() ^ second.results[0].code()) & 1 == 0 {
        return Err("one result must go to an even register, and the other to an odd one".into());
    }
    // RDNA4 reads the second of two moves through another port, and a register that both want only once.
    let is_rdna4 = first.op.generation() == Generation::Rdna4;
    let are_moves = is_rdna4 && first.sources.len() + second.sources.len() == 2;
    for ((x, y), bank) in first.sources.iter().zip(&second.sources).zip(BANKS).filter(|_| !are_moves) {
        if let (Operand::Vector(x), Operand::Vector(y)) = (x.operand, y.operand)
            && (x ^ y) & bank == 0
            && !(is_rdna4 && x == y)
        {
            return Err(format!(
                "v{x} and v{y} are in one bank: their numbers must differ modulo {}",
                bank + 1
            ));
        }
    }
    let mut scalars: Vec<u32> = Vec::new();
    for own in [first, second] {
        if own.literal().is_some_and(|word| Some(word) != first.literal()) {
            return Err(ONE_LITERAL.into());
        }
        let sources = own.sources.iter().zip(&own.op.signature.sources);
        let on_bus = sources.filter(|(source, slot)| uses_bus(source.operand) || slot.ty == Type::Mask);
        scalars.extend(on_bus.map(|(source, _)| source.operand.code()));
    }
    scalars.sort_unstable();
    scalars.dedup();
    if scalars.len() > 2 {
        return Err(
            "the constant bus is overloaded: the two can read only two scalar registers or literals".into()
        );
    }
    Ok(())
}

fn uses_bus(operand: Operand) -> bool {
    matches!(operand, Operand::Scalar(_) | Operand::Special(_) | Operand::Literal(_))
        && !matches!(operand, Operand::NULL | Operand::Special(Special::LdsDirect))
}
