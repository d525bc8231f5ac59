//! Where each operand and modifier lies in an instruction's words.
//!
//! Each function here runs in both directions: it either fills the instruction from the bits, or the
//! bits from the instruction.

use super::bits::Bits;
use super::memory::{buffer, data_share, flat, image_addresses, scalar_memory};
use super::memory_rdna4;
use super::mimg::image_fields;
use crate::amd::isa::{
    Encoding, Form, Generation, Instruction, Operand, Place, Role, Source, Traits, Type, names,
};

/// Where VOPD has the number of its second operation.
pub const SECOND_OPCODE: u32 = 17;

pub fn transfer(bits: &mut Bits, instruction: &mut Instruction) {
    use Encoding::*;
    match instruction.op.encoding {
        Sop1 | Sop2 | Sopk | Sopc | Sopp => scalar(bits, instruction),
        Vop3p => packed(bits, instruction),
        Vop1 | Vop2 | Vopc if !instruction.form.is_vop3() => short_vector(bits, instruction),
        Vop1 | Vop2 | Vopc | Vop3 => vop3(bits, instruction),
        Vopd => dual(bits, instruction),
        Mimg | Vsample if bits.generation == Generation::Rdna4 => {}
        Smem | Mubuf | Mtbuf | Flat | Global | Scratch if bits.generation == Generation::Rdna4 => {
            memory_rdna4::transfer(bits, instruction)
        }
        Mimg if instruction.is_image() => {
            image_addresses(bits, instruction);
            image_fields(bits, instruction);
        }
        Mimg => image_addresses(bits, instruction),
        Vintrp | Vinterp | Ldsdir | Vsample | Exp => {}
        _ if instruction.results.is_empty() && instruction.sources.is_empty() => {}
        Smem => scalar_memory(bits, instruction),
        Ds => data_share(bits, instruction),
        Mubuf | Mtbuf => buffer(bits, instruction),
        Flat | Global | Scratch => flat(bits, instruction),
    }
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
            let width = if instruction.op.encoding == Encoding::Sop1 { 8 } else { 16 };
            source.operand = Operand::Immediate(bits.field(0, width, source.operand.code()) as u16);
        } else if slot.has_field()
            && let Some(&(at, width)) = fields.next()
        {
            bits.operand(at, width, &mut source.operand);
        }
    }
}

/// The first result of a vector instruction, unless that is a lane mask.
pub fn vector_result(bits: &mut Bits, at: u32, instruction: &mut Instruction) {
    match instruction.op.signature.results.first() {
        Some(slot) if slot.place == Place::Sgpr => bits.operand(at, 8, &mut instruction.results[0]),
        Some(slot) if slot.ty != Type::Mask => bits.vector(at, &mut instruction.results[0]),
        _ => {}
    }
}

/// VOP1, VOP2 and VOPC, bare or with a word of SDWA or DPP. Their lane masks are `vcc`.
fn short_vector(bits: &mut Bits, instruction: &mut Instruction) {
    vector_result(bits, 17, instruction);
    if !instruction.results.is_empty() && instruction.names_half(Role::Result(0)) {
        bits.half(17, &mut instruction.results[0], &mut instruction.output.op_sel);
    }
    if instruction.form == Form::Sdwa {
        sdwa_result(bits, instruction);
    }
    dpp_word(bits, 32, &mut instruction.form);
    let slots = &instruction.op.signature.sources;
    let fields = (0..slots.len()).filter(|&index| slots[index].has_field() && slots[index].ty != Type::Mask);
    for (number, index) in (0..).zip(fields) {
        let (is_integer, is_half) =
            (instruction.allows_sext(index), instruction.names_half(Role::Source(index)));
        let source = &mut instruction.sources[index];
        let at = if number == 0 { 32 } else { 9 };
        match instruction.form {
            Form::Native if number == 0 => bits.operand(0, 9, &mut source.operand),
            Form::Sdwa => sdwa_source(bits, at, 48 + 8 * number, source),
            _ => bits.vector(at, &mut source.operand),
        }
        if is_half {
            let at = if number == 0 && instruction.form == Form::Native { 0 } else { at };
            bits.half(at, &mut source.operand, &mut source.op_sel);
        }
        if let Form::Dpp16(_) = instruction.form {
            bits.flag(52 + 2 * number, if is_integer { &mut source.sext } else { &mut source.neg });
            bits.flag(53 + 2 * number, &mut source.abs);
        }
    }
}

/// The lanes that DPP reads. Its word starts with the first source's register, which is not handled here.
fn dpp_word(bits: &mut Bits, at: u32, form: &mut Form) {
    match form {
        Form::Dpp16(dpp) => {
            dpp.control = bits.field(at + 8, 9, dpp.control.into()) as u16;
            bits.require(names::dpp_control(dpp.control).is_some(), "DPP control");
            bits.flag(at + 18, &mut dpp.fetch_inactive);
            bits.flag(at + 19, &mut dpp.bound_ctrl);
            bits.byte(at + 24, 4, &mut dpp.bank_mask);
            bits.byte(at + 28, 4, &mut dpp.row_mask);
        }
        Form::Dpp8 { lanes, .. } => *lanes = bits.field(at + 8, 24, *lanes),
        Form::Native | Form::Vop3 | Form::Sdwa => {}
    }
}

/// A source of VOP3 or VOP3P. With DPP, the first is in the third word.
fn long_source(bits: &mut Bits, number: u32, form: &mut Form, operand: &mut Operand) {
    if number == 0 && form.is_dpp() {
        bits.vector(64, operand);
        dpp_word(bits, 64, form);
    } else {
        bits.operand(32 + 9 * number, 9, operand);
    }
}

/// VOPD. The second result's lowest bit is the opposite of the first's, and is not stored.
fn dual(bits: &mut Bits, instruction: &mut Instruction) {
    let sources = |bits: &mut Bits, at: u32, own: &mut Instruction| {
        let slots = own.op.signature.sources.iter().zip(&mut own.sources);
        let mut fields = slots.filter(|(slot, _)| slot.has_field() && slot.ty != Type::Mask);
        fields.next().into_iter().for_each(|(_, source)| bits.operand(at, 9, &mut source.operand));
        fields.for_each(|(_, source)| bits.vector(at + 9, &mut source.operand));
    };
    sources(bits, 0, instruction);
    bits.vector(56, &mut instruction.results[0]);
    if let Some(second) = &mut instruction.second {
        bits.field(SECOND_OPCODE, 5, second.op.number.into());
        sources(bits, 32, second);
        let upper = bits.field(49, 7, second.results[0].code() >> 1);
        second.results[0] = Operand::Vector((upper << 1 | !instruction.results[0].code() & 1) as u8);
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
        false if op.has(Traits::BYTE_SOURCE) => {
            // The two bits are in the other order.
            let [high, low] =
                [(11, 1), (12, 0)].map(|(at, bit)| bits.field(at, 1, u32::from(instruction.selector) >> bit));
            instruction.selector = (high << 1 | low) as u8;
        }
        false if op.has(Traits::BYTE_RESULT) => bits.byte(13, 2, &mut instruction.selector),
        false if op.is_comparison() && bits.generation != Generation::Rdna2 => {}
        false => bits.flag(14, &mut instruction.output.op_sel),
    }
    bits.flag(15, &mut instruction.output.clamp);
    bits.choice(59, 2, &names::OMODS, &mut instruction.output.omod);
    for index in 0..op.field_sources() {
        let is_integer = instruction.allows_sext(index);
        let (number, source) = (index as u32, &mut instruction.sources[index]);
        long_source(bits, number, &mut instruction.form, &mut source.operand);
        bits.flag(61 + number, if is_integer { &mut source.sext } else { &mut source.neg });
        if !op.has_carry_out() {
            bits.flag(8 + number, &mut source.abs);
            if !op.has(Traits::BYTE_SOURCE) {
                bits.flag(11 + number, &mut source.op_sel);
            }
        }
    }
}

fn packed(bits: &mut Bits, instruction: &mut Instruction) {
    const OP_SEL_HI: [u32; 3] = [59, 60, 14];
    vector_result(bits, 0, instruction);
    bits.flag(15, &mut instruction.output.clamp);
    let is_sparse = instruction.op.has(Traits::SPARSE);
    if is_sparse {
        bits.byte(11, 2, &mut instruction.selector);
    }
    let (is_mixed, count) = (instruction.is_mixed(), instruction.op.field_sources());
    for (number, source) in (0..).zip(&mut instruction.sources[..count]) {
        long_source(bits, number, &mut instruction.form, &mut source.operand);
        bits.flag(61 + number, &mut source.neg);
        bits.flag(8 + number, if is_mixed { &mut source.abs } else { &mut source.neg_hi });
        if !is_sparse {
            bits.flag(11 + number, &mut source.op_sel);
        }
        bits.flag(OP_SEL_HI[number as usize], &mut source.op_sel_hi);
    }
    if count < 3 {
        bits.field(OP_SEL_HI[2], 1, 1);
    }
}
