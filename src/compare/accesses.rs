//! Memory instructions. Each has a buffer of its own, and each lane an aligned place in a slot of its own,
//! so nothing depends on the order of lanes, on caches or on a range check.

use super::operands::TrialBuilder;
use super::trial::{Pointer, SLOT_BYTES};
use crate::amd::isa::{Class, Encoding, Form, Generation, Instruction, Opcode, Operand, Role, Traits, Type};

/// LDS and scratch memory are no part of the results, so these fill a slot before and read it after.
const LDS_SCAFFOLD: [&str; 2] = ["ds_write_b128", "ds_read_b128"];
const SCRATCH_SCAFFOLD: [&str; 2] = ["scratch_store_dwordx4", "scratch_load_dwordx4"];

pub fn is_scaffold(mnemonic: &str) -> bool {
    LDS_SCAFFOLD.contains(&mnemonic) || SCRATCH_SCAFFOLD.contains(&mnemonic)
}

/// `None` if the registers have run out.
pub fn add(builder: &mut TrialBuilder, op: &'static Opcode) -> Option<()> {
    let scaffold = match op.encoding {
        Encoding::Ds if !moves_between_lanes(op) => LDS_SCAFFOLD,
        Encoding::Scratch => SCRATCH_SCAFFOLD,
        _ => return add_one(builder, op),
    };
    let [fill, read] = scaffold.map(|mnemonic| op.generation().opcode(mnemonic).expect("the table has it"));
    [fill, op, read].into_iter().try_for_each(|op| add_one(builder, op))
}

fn add_one(builder: &mut TrialBuilder, op: &'static Opcode) -> Option<()> {
    let instruction = builder.attempt(|builder| {
        let mut instruction = Instruction::blank(op, Form::Native, builder.trial.grid.wave);
        instruction.memory.glc = op.returns_on_request() && !builder.random.one_in(4);
        builder.draw_operands(&mut instruction)?;
        draw_address(builder, &mut instruction)?;
        draw_offset(builder, &mut instruction);
        Some(instruction)
    })?;
    builder.push(instruction);
    Some(())
}

fn moves_between_lanes(op: &Opcode) -> bool {
    op.facts.class == Class::Shuffle
}

fn draw_address(builder: &mut TrialBuilder, instruction: &mut Instruction) -> Option<()> {
    let op = instruction.op;
    let words =
        if op.signature.sources.iter().any(|slot| slot.ty == Type::U64) { Type::U64 } else { Type::U32 };
    let has_base = builder.random.one_in(2);
    let (address, base) = match op.encoding {
        Encoding::Ds if moves_between_lanes(op) => {
            instruction.memory.address = Some(builder.fresh(true, Type::U32)?.code() as u8);
            return Some(());
        }
        Encoding::Ds => (Some(Pointer::LdsSlot), None),
        Encoding::Scratch if has_base => (None, Some(Pointer::Zero)),
        Encoding::Scratch => (Some(Pointer::Zero), None),
        Encoding::Smem if op.has(Traits::DESCRIPTOR) => {
            (None, Some(Pointer::Descriptor(builder.buffer(words))))
        }
        Encoding::Smem => (None, Some(Pointer::Address(builder.buffer(words)))),
        Encoding::Mubuf => (Some(Pointer::SlotOffset), Some(Pointer::Descriptor(builder.buffer(words)))),
        Encoding::Global if has_base => {
            (Some(Pointer::SlotOffset), Some(Pointer::Address(builder.buffer(words))))
        }
        _ => (Some(Pointer::SlotAddress(builder.buffer(words))), None),
    };
    let memory = &mut instruction.memory;
    if let Some(pointer) = address {
        memory.address = Some(builder.pointer(true, pointer)?);
    }
    if let Some(pointer) = base {
        memory.base = Some(builder.pointer(false, pointer)?);
    }
    match op.encoding {
        Encoding::Mubuf if op.generation() == Generation::Rdna4 => {
            (memory.offen, memory.scalar_offset) = (true, Some(Operand::NULL))
        }
        Encoding::Mubuf => (memory.offen, memory.scalar_offset) = (true, Some(Operand::Integer(0))),
        Encoding::Smem => memory.scalar_offset = Some(Operand::NULL),
        _ => {}
    }
    Some(())
}

fn draw_offset(builder: &mut TrialBuilder, instruction: &mut Instruction) {
    let (op, random) = (instruction.op, &mut *builder.random);
    let data =
        instruction.roles().into_iter().filter(|role| matches!(role, Role::Source(_) | Role::Result(_)));
    let alignment =
        data.map(|role| 4 * usize::from(instruction.registers(role))).max().unwrap_or(4).next_power_of_two();
    let memory = &mut instruction.memory;
    if op.has(Traits::TWO_OFFSETS) {
        // Eight steps of 64 elements lie beyond every lane's slot.
        let mut offsets = [0, if op.has(Traits::STRIDE_64) { 8 } else { 1 }];
        random.shuffle(&mut offsets);
        (memory.offset, memory.offset1) = (offsets[0].into(), offsets[1]);
    } else if op.has(Traits::SWIZZLE) {
        // The masks, or a permutation of each four lanes.
        memory.offset =
            if random.one_in(2) { random.below(0x8000) } else { 0x8000 + random.below(256) } as i32;
    } else {
        memory.offset = (random.below(SLOT_BYTES) / alignment * alignment) as i32;
    }
}
