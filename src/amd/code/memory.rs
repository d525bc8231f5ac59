//! The fields of RDNA2's and RDNA3's memory encodings, in both directions as in `layout`.

use super::bits::Bits;
use super::layout::vector_result;
use crate::amd::isa::{Encoding, Generation, Instruction, Memory, Opcode, Operand, Traits};

pub fn scalar_base(bits: &mut Bits, memory: &mut Memory) {
    // The field cannot hold the odd number of `null`, so on RDNA2 LLVM writes that of `m0`.
    let base = bits.field(0, 6, bits.swapped(memory.base.map_or(0, u32::from)) / 2) * 2;
    memory.base = Some(if base == Operand::M0.code() { Operand::NULL.code() } else { base } as u8);
}

pub fn scalar_memory(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    bits.operand(6, 7, &mut instruction.results[0]);
    if instruction.op.has(Traits::NO_ADDRESS) {
        return;
    }
    scalar_base(bits, memory);
    let [dlc, glc] = if bits.generation == Generation::Rdna2 { [14, 16] } else { [13, 14] };
    bits.flag(dlc, &mut memory.dlc);
    bits.flag(glc, &mut memory.glc);
    bits.signed(32, 21, &mut memory.offset);
    bits.operand(57, 7, memory.scalar_offset.get_or_insert(Operand::NULL));
}

pub fn data_share(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    let has_two_offsets = instruction.op.has(Traits::TWO_OFFSETS);
    memory.offset = bits.field(0, if has_two_offsets { 8 } else { 16 }, memory.offset as u32) as i32;
    if has_two_offsets {
        bits.byte(8, 8, &mut memory.offset1);
    }
    if bits.generation != Generation::Rdna4 {
        bits.flag(17, &mut memory.gds);
    }
    if !instruction.op.has(Traits::NO_ADDRESS) {
        bits.byte(32, 8, memory.address.get_or_insert(0));
    }
    for (at, source) in [40, 48].into_iter().zip(&mut instruction.sources) {
        bits.vector(at, &mut source.operand);
    }
    vector_result(bits, 56, instruction);
}

pub fn buffer(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    memory.offset = bits.field(0, 12, memory.offset as u32) as i32;
    let is_rdna2 = bits.generation == Generation::Rdna2;
    let [offen, idxen, slc, dlc, tfe] = if is_rdna2 { [12, 13, 54, 15, 55] } else { [54, 55, 12, 13, 53] };
    bits.flag(offen, &mut memory.offen);
    bits.flag(idxen, &mut memory.idxen);
    bits.flag(14, &mut memory.glc);
    // It means nothing to an atomic, and on RDNA2 LLVM leaves it out.
    if !(is_rdna2 && instruction.op.returns_on_request()) {
        bits.flag(dlc, &mut memory.dlc);
    }
    if instruction.op.encoding == Encoding::Mtbuf {
        bits.byte(19, 7, &mut memory.format);
    } else if is_rdna2 {
        bits.flag(16, &mut memory.lds);
    }
    if memory.offen || memory.idxen {
        bits.byte(32, 8, memory.address.get_or_insert(0));
    }
    memory.base = Some(bits.field(48, 5, memory.base.map_or(0, u32::from) / 4) as u8 * 4);
    bits.flag(slc, &mut memory.slc);
    bits.flag(tfe, &mut memory.tfe);
    bits.operand(56, 8, memory.scalar_offset.get_or_insert(Operand::NULL));
    vector_data(bits, 40, instruction);
}

/// FLAT, GLOBAL and SCRATCH.
pub fn flat(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    if bits.generation == Generation::Rdna2 {
        bits.signed(0, 12, &mut memory.offset);
        for (at, flag) in
            [(12, &mut memory.dlc), (13, &mut memory.lds), (16, &mut memory.glc), (17, &mut memory.slc)]
        {
            bits.flag(at, flag);
        }
        rdna2_flat_address(bits, instruction.op, memory);
    } else {
        bits.signed(0, 13, &mut memory.offset);
        for (at, flag) in [(13, &mut memory.dlc), (14, &mut memory.glc), (15, &mut memory.slc)] {
            bits.flag(at, flag);
        }
        flat_address(bits, [48, 32, 55], instruction.op, memory);
    }
    vector_data(bits, 56, instruction);
}

/// A base of `null` is none, and SCRATCH has a bit that says whether there is a vector register.
pub fn flat_address(
    bits: &mut Bits,
    [base_at, address_at, has_address_at]: [u32; 3],
    op: &Opcode,
    memory: &mut Memory,
) {
    let base = bits.code(base_at, 7, memory.base.map_or(Operand::NULL.code(), u32::from));
    memory.base = (base != Operand::NULL.code() && op.encoding != Encoding::Flat).then_some(base as u8);
    let has_address = match op.encoding {
        Encoding::Scratch => bits.field(has_address_at, 1, memory.address.is_some().into()) == 1,
        _ => !op.has(Traits::NO_ADDRESS),
    };
    if has_address {
        bits.byte(address_at, 8, memory.address.get_or_insert(0));
    }
}

fn rdna2_flat_address(bits: &mut Bits, op: &Opcode, memory: &mut Memory) {
    const NO_BASE: u32 = 0x7d;
    const NO_BASE_OR_ADDRESS: u32 = 0x7f;
    let is_scratch = op.encoding == Encoding::Scratch;
    let no_base = if is_scratch && memory.address.is_none() { NO_BASE_OR_ADDRESS } else { NO_BASE };
    let base = bits.field(48, 7, memory.base.map_or(no_base, u32::from));
    let has_base = match op.encoding {
        Encoding::Flat => false,
        _ => base != NO_BASE && !(is_scratch && base == NO_BASE_OR_ADDRESS),
    };
    memory.base = has_base.then_some(base as u8);
    if !op.has(Traits::NO_ADDRESS) && (!is_scratch || base == NO_BASE) {
        bits.byte(32, 8, memory.address.get_or_insert(0));
    }
}

pub fn vector_data(bits: &mut Bits, result_at: u32, instruction: &mut Instruction) {
    if let Some(source) = instruction.sources.first_mut() {
        bits.vector(40, &mut source.operand);
    }
    if instruction.returns() {
        vector_result(bits, result_at, instruction);
    }
}

/// More words may follow, with an address register in each byte: up to three on RDNA2, and one on RDNA3.
pub fn image_addresses(bits: &mut Bits, instruction: &mut Instruction) {
    bits.byte(32, 8, instruction.memory.address.get_or_insert(0));
    let list = &mut instruction.more_addresses;
    let (at, width) = if bits.generation == Generation::Rdna2 { (1, 2) } else { (0, 1) };
    let words = bits.field(at, width, list.len().div_ceil(4) as u32);
    list.resize(4 * words as usize, 0);
    (64..).step_by(8).zip(list).for_each(|(at, register)| bits.byte(at, 8, register));
}
