//! The fields of RDNA4's memory encodings, in both directions as in `layout`. Only DS stayed as it was.

use super::bits::Bits;
use super::layout::vector_result;
use super::memory::{flat_address, scalar_base};
use crate::amd::isa::{Class, Encoding, Instruction, Operand, Traits};

pub fn transfer(bits: &mut Bits, instruction: &mut Instruction) {
    if instruction.op.encoding == Encoding::Smem {
        return scalar(bits, instruction);
    }
    let (op, memory) = (instruction.op, &mut instruction.memory);
    bits.byte(50, 2, &mut memory.scope);
    if op.facts.class == Class::Atomic {
        bits.flag(52, &mut memory.glc);
        memory.hint = (bits.field(53, 2, u32::from(memory.hint) >> 1) << 1) as u8;
    } else {
        bits.byte(52, 3, &mut memory.hint);
    }
    if op.facts.class == Class::Hint {
        bits.code(0, 7, Operand::NULL.code());
        return;
    }
    bits.signed(72, 24, &mut memory.offset);
    let source_at = match op.encoding {
        Encoding::Mubuf | Encoding::Mtbuf => {
            buffer_address(bits, instruction);
            32
        }
        _ => {
            flat_address(bits, [0, 64, 49], op, memory);
            55
        }
    };
    instruction.sources.iter_mut().for_each(|source| bits.vector(source_at, &mut source.operand));
    if instruction.returns() {
        vector_result(bits, 32, instruction);
    }
}

fn buffer_address(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    bits.operand(0, 7, memory.scalar_offset.get_or_insert(Operand::NULL));
    bits.flag(22, &mut memory.tfe);
    memory.base = Some(bits.code(41, 7, memory.base.map_or(0, u32::from)) as u8);
    // An instruction with no format of its own has a 1 there.
    let mut unused = 1;
    bits.byte(
        55,
        7,
        if instruction.op.encoding == Encoding::Mtbuf { &mut memory.format } else { &mut unused },
    );
    bits.flag(62, &mut memory.offen);
    bits.flag(63, &mut memory.idxen);
    if memory.offen || memory.idxen {
        bits.byte(64, 8, memory.address.get_or_insert(0));
    }
}

/// A prefetch has its size where a load has its result.
fn scalar(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    match (instruction.results.first_mut(), instruction.sources.first_mut()) {
        (None, None) => return,
        (None, Some(size)) => size.operand = Operand::Immediate(bits.field(6, 7, size.operand.code()) as u16),
        (Some(result), _) => {
            bits.operand(6, 7, result);
            bits.byte(21, 2, &mut memory.scope);
            bits.byte(23, 2, &mut memory.hint);
        }
    }
    if !instruction.op.has(Traits::NO_ADDRESS) {
        scalar_base(bits, memory);
    }
    bits.signed(32, 24, &mut memory.offset);
    bits.operand(57, 7, memory.scalar_offset.get_or_insert(Operand::NULL));
}
