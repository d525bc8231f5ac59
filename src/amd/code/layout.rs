//! Where each operand and modifier lies in an instruction's words.
//!
//! Each function here runs in both directions: it either fills the instruction from the bits, or the
//! bits from the instruction.

use super::bits::Bits;
use crate::amd::isa::{Encoding, Form, Instruction, Operand, Place, Source, Traits, Type, names};

pub fn transfer(bits: &mut Bits, instruction: &mut Instruction) {
    use Encoding::*;
    match instruction.op.encoding {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => scalar(bits, instruction),
        Vop3p => packed(bits, instruction),
        Vop1 | Vop2 | Vopc if instruction.form != Form::Vop3 => short_vector(bits, instruction),
        Vop1 | Vop2 | Vopc | Vop3 => vop3(bits, instruction),
        Mimg => image_addresses(bits, instruction),
        Vintrp | Exp => {}
        _ if instruction.results.is_empty() && instruction.sources.is_empty() => {}
        Smem => scalar_memory(bits, instruction),
        Ds => data_share(bits, instruction),
        Mubuf | Mtbuf => buffer(bits, instruction),
        Flat | Global | Scratch => flat(bits, instruction),
    }
}

/// Up to three more words list an address register in each byte.
fn image_addresses(bits: &mut Bits, instruction: &mut Instruction) {
    bits.byte(32, 8, instruction.memory.address.get_or_insert(0));
    let list = &mut instruction.more_addresses;
    let words = bits.field(1, 2, list.len().div_ceil(4) as u32);
    list.resize(4 * words as usize, 0);
    (64..).step_by(8).zip(list).for_each(|(at, register)| bits.byte(at, 8, register));
}

fn scalar(bits: &mut Bits, instruction: &mut Instruction) {
    let signature = &instruction.op.signature;
    if signature.results.first().is_some_and(|slot| slot.has_field()) {
        bits.operand(16, 7, &mut instruction.results[0]);
    }
    let is_sopk = instruction.op.encoding == Encoding::Sopk;
    let mut fields = if is_sopk { [(16, 7)].iter() } else { [(0, 8), (8, 8)].iter() };
    for (source, slot) in instruction.sources.iter_mut().zip(&signature.sources) {
        if slot.place == Place::Imm {
            source.operand = Operand::Immediate(bits.field(0, 16, source.operand.code()) as u16);
        } else if slot.has_field()
            && let Some(&(at, width)) = fields.next()
        {
            bits.operand(at, width, &mut source.operand);
        }
    }
}

/// The first result of a vector instruction, unless that is a lane mask.
fn vector_result(bits: &mut Bits, at: u32, instruction: &mut Instruction) {
    match instruction.op.signature.results.first() {
        Some(slot) if slot.place == Place::Sgpr => bits.operand(at, 8, &mut instruction.results[0]),
        Some(slot) if slot.ty != Type::Mask => bits.vector(at, &mut instruction.results[0]),
        _ => {}
    }
}

/// VOP1, VOP2 and VOPC, bare or with a word of SDWA or DPP. Their lane masks are `vcc`.
fn short_vector(bits: &mut Bits, instruction: &mut Instruction) {
    vector_result(bits, 17, instruction);
    if instruction.form == Form::Sdwa {
        sdwa_result(bits, instruction);
    }
    match &mut instruction.form {
        Form::Dpp16(dpp) => {
            dpp.control = bits.field(40, 9, dpp.control.into()) as u16;
            bits.require(names::dpp_control(dpp.control).is_some(), "DPP control");
            bits.flag(50, &mut dpp.fetch_inactive);
            bits.flag(51, &mut dpp.bound_ctrl);
            bits.byte(56, 4, &mut dpp.bank_mask);
            bits.byte(60, 4, &mut dpp.row_mask);
        }
        Form::Dpp8 { lanes, .. } => *lanes = bits.field(40, 24, *lanes),
        _ => {}
    }
    let slots = &instruction.op.signature.sources;
    let fields = (0..slots.len()).filter(|&index| slots[index].has_field() && slots[index].ty != Type::Mask);
    for (number, index) in (0..).zip(fields) {
        let is_integer = instruction.allows_sext(index);
        let source = &mut instruction.sources[index];
        let at = if number == 0 { 32 } else { 9 };
        match instruction.form {
            Form::Native if number == 0 => bits.operand(0, 9, &mut source.operand),
            Form::Sdwa => sdwa_source(bits, at, 48 + 8 * number, source),
            _ => bits.vector(at, &mut source.operand),
        }
        if let Form::Dpp16(_) = instruction.form {
            bits.flag(52 + 2 * number, if is_integer { &mut source.sext } else { &mut source.neg });
            bits.flag(53 + 2 * number, &mut source.abs);
        }
    }
}

fn sdwa_result(bits: &mut Bits, instruction: &mut Instruction) {
    let Some(slot) = instruction.op.signature.results.first() else { return };
    if slot.ty != Type::Mask {
        let output = &mut instruction.output;
        bits.choice(40, 3, &names::SELECTS, &mut output.select);
        bits.choice(43, 2, &names::UNUSED, &mut output.unused);
        bits.flag(45, &mut output.clamp);
        bits.choice(46, 2, &names::OMODS, &mut output.omod);
    } else if slot.has_field() && bits.field(47, 1, (instruction.results[0] != Operand::VCC).into()) == 1 {
        bits.operand(40, 7, &mut instruction.results[0]);
    }
}

fn sdwa_source(bits: &mut Bits, at: u32, modifiers_at: u32, source: &mut Source) {
    match bits.field(modifiers_at + 7, 1, (!matches!(source.operand, Operand::Vector(_))).into()) {
        0 => bits.vector(at, &mut source.operand),
        _ => bits.operand(at, 8, &mut source.operand),
    }
    bits.require(!matches!(source.operand, Operand::Literal(_)), "source");
    bits.choice(modifiers_at, 3, &names::SELECTS, &mut source.select);
    bits.flag(modifiers_at + 3, &mut source.sext);
    bits.flag(modifiers_at + 4, &mut source.neg);
    bits.flag(modifiers_at + 5, &mut source.abs);
}

fn vop3(bits: &mut Bits, instruction: &mut Instruction) {
    let op = instruction.op;
    vector_result(bits, 0, instruction);
    if op.is_comparison() {
        // `v_cmpx` names `exec` here, and the hardware does not look.
        let mut mask = instruction.results[0];
        let is_named = op.signature.results[0].has_field();
        bits.operand(0, 8, if is_named { &mut instruction.results[0] } else { &mut mask });
    }
    match op.has_carry_out() {
        true => bits.operand(8, 7, &mut instruction.results[1]),
        false => bits.flag(14, &mut instruction.output.op_sel),
    }
    bits.flag(15, &mut instruction.output.clamp);
    bits.choice(59, 2, &names::OMODS, &mut instruction.output.omod);
    for index in 0..op.field_sources() {
        let is_integer = instruction.allows_sext(index);
        let (number, source) = (index as u32, &mut instruction.sources[index]);
        bits.operand(32 + 9 * number, 9, &mut source.operand);
        bits.flag(61 + number, if is_integer { &mut source.sext } else { &mut source.neg });
        if !op.has_carry_out() {
            bits.flag(8 + number, &mut source.abs);
            bits.flag(11 + number, &mut source.op_sel);
        }
    }
}

fn packed(bits: &mut Bits, instruction: &mut Instruction) {
    const OP_SEL_HI: [u32; 3] = [59, 60, 14];
    vector_result(bits, 0, instruction);
    bits.flag(15, &mut instruction.output.clamp);
    let (is_mixed, count) = (instruction.is_mixed(), instruction.op.field_sources());
    for (number, source) in (0..).zip(&mut instruction.sources[..count]) {
        bits.operand(32 + 9 * number, 9, &mut source.operand);
        bits.flag(61 + number, &mut source.neg);
        bits.flag(8 + number, if is_mixed { &mut source.abs } else { &mut source.neg_hi });
        bits.flag(11 + number, &mut source.op_sel);
        bits.flag(OP_SEL_HI[number as usize], &mut source.op_sel_hi);
    }
    if count < 3 {
        bits.field(OP_SEL_HI[2], 1, 1);
    }
}

fn scalar_memory(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    // The field cannot hold the odd number of `null`, so LLVM writes that of `m0`.
    let base = bits.field(0, 6, memory.base.map_or(0, u32::from) / 2) * 2;
    memory.base = Some(if base == Operand::M0.code() { Operand::NULL.code() } else { base } as u8);
    bits.operand(6, 7, &mut instruction.results[0]);
    bits.flag(14, &mut memory.dlc);
    bits.flag(16, &mut memory.glc);
    bits.signed(32, 21, &mut memory.offset);
    bits.operand(57, 7, memory.scalar_offset.get_or_insert(Operand::NULL));
}

fn data_share(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    let has_two_offsets = instruction.op.has(Traits::TWO_OFFSETS);
    memory.offset = bits.field(0, if has_two_offsets { 8 } else { 16 }, memory.offset as u32) as i32;
    if has_two_offsets {
        bits.byte(8, 8, &mut memory.offset1);
    }
    bits.flag(17, &mut memory.gds);
    if !instruction.op.has(Traits::NO_ADDRESS) {
        bits.byte(32, 8, memory.address.get_or_insert(0));
    }
    for (at, source) in [40, 48].into_iter().zip(&mut instruction.sources) {
        bits.vector(at, &mut source.operand);
    }
    vector_result(bits, 56, instruction);
}

fn buffer(bits: &mut Bits, instruction: &mut Instruction) {
    let memory = &mut instruction.memory;
    memory.offset = bits.field(0, 12, memory.offset as u32) as i32;
    bits.flag(12, &mut memory.offen);
    bits.flag(13, &mut memory.idxen);
    bits.flag(14, &mut memory.glc);
    // It means nothing to an atomic, and LLVM leaves it out.
    if !instruction.op.returns_on_request() {
        bits.flag(15, &mut memory.dlc);
    }
    match instruction.op.encoding {
        Encoding::Mtbuf => bits.byte(19, 7, &mut memory.format),
        _ => bits.flag(16, &mut memory.lds),
    }
    if memory.offen || memory.idxen {
        bits.byte(32, 8, memory.address.get_or_insert(0));
    }
    memory.base = Some(bits.field(48, 5, memory.base.map_or(0, u32::from) / 4) as u8 * 4);
    bits.flag(54, &mut memory.slc);
    bits.flag(55, &mut memory.tfe);
    bits.operand(56, 8, memory.scalar_offset.get_or_insert(Operand::NULL));
    vector_data(bits, 40, instruction);
}

/// FLAT, GLOBAL and SCRATCH.
fn flat(bits: &mut Bits, instruction: &mut Instruction) {
    const NO_BASE: u32 = 0x7d;
    const NO_BASE_OR_ADDRESS: u32 = 0x7f;
    let (op, memory) = (instruction.op, &mut instruction.memory);
    bits.signed(0, 12, &mut memory.offset);
    bits.flag(12, &mut memory.dlc);
    bits.flag(13, &mut memory.lds);
    bits.flag(16, &mut memory.glc);
    bits.flag(17, &mut memory.slc);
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
    vector_data(bits, 56, instruction);
}

fn vector_data(bits: &mut Bits, result_at: u32, instruction: &mut Instruction) {
    if let Some(source) = instruction.sources.first_mut() {
        bits.vector(40, &mut source.operand);
    }
    if instruction.returns() {
        vector_result(bits, result_at, instruction);
    }
}
