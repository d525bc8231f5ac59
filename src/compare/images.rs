//! Image instructions. Each has a buffer of its own, seen as one row of one level. A lane loads and stores the
//! first texel of its slot, and samples take the nearest texel, so nothing depends on an order or on rounding.

use super::operands::TrialBuilder;
use super::trial::{Pointer, SLOT_BYTES};
use crate::amd::isa::{AddressValue, Class, Dimension, Form, ImageTraits, Instruction, Opcode, Role, Type};
use crate::amd::texture::build::{ViewWishes, texture_words};
use crate::exec::Format;

/// `None` if the registers have run out.
pub fn add(builder: &mut TrialBuilder, op: &'static Opcode) -> Option<()> {
    let instruction = builder.attempt(|builder| {
        let mut instruction = Instruction::blank(op, Form::Native, builder.trial.grid.wave);
        let format = draw_components(builder, &mut instruction);
        let data = builder.fresh(true, Type::B128)?;
        match instruction.sources.first_mut() {
            Some(source) => source.operand = data,
            None => instruction.results[0] = data,
        }
        instruction.tie_operands();
        let buffer = builder.buffer(Type::U32);
        instruction.memory.base = Some(builder.pointer(false, Pointer::Texture(buffer, format))?);
        if op.image.contains(ImageTraits::SAMPLER) {
            instruction.image.sampler = builder.pointer(false, Pointer::Sampler)?;
        }
        draw_address(builder, &mut instruction, format)?;
        Some(instruction)
    })?;
    builder.push(instruction);
    Some(())
}

/// Sets `dmask` and the other modifiers, and gives a format that suits them.
fn draw_components(builder: &mut TrialBuilder, instruction: &mut Instruction) -> &'static Format {
    let (op, random) = (instruction.op, &mut *builder.random);
    let (mut dmask, mut format) = (1 + random.below(15) as u8, random.pick(&["rgba32_uint", "rgba8_sint"]));
    if op.facts.class == Class::Atomic {
        let (words, operands) = (random.pick(&[1, 2]), instruction.slot(Role::Source(0)).ty.registers(32));
        (dmask, format) = ((1 << (words * operands)) - 1, if words == 1 { "r32_uint" } else { "rg32_uint" });
        instruction.memory.glc = !random.one_in(4);
    } else if op.image.contains(ImageTraits::COMPARE) {
        (dmask, format) = (1, "d16_unorm");
    } else if op.image.contains(ImageTraits::GATHER) {
        dmask = 1 << random.below(4);
    }
    let image = &mut instruction.image;
    (image.dmask, image.dimension, image.unorm) =
        (dmask, Dimension::D2, !op.image.contains(ImageTraits::SAMPLER));
    Format::named(format).expect("the table has it")
}

fn draw_address(builder: &mut TrialBuilder, instruction: &mut Instruction, format: &Format) -> Option<()> {
    let is_sampled = instruction.op.image.contains(ImageTraits::SAMPLER);
    let mut slots = instruction.address_slots();
    slots.dedup_by_key(|slot| slot.register);
    let register = |value: AddressValue| match value {
        AddressValue::Offsets => builder.fresh(true, Type::U32).map(|operand| operand.code() as u8),
        AddressValue::Coordinate(0) if !is_sampled => {
            builder.pointer(true, Pointer::SlotTexel(texels_in_slot(format)))
        }
        AddressValue::Coordinate(0) | AddressValue::Reference => builder.pointer(true, Pointer::SlotFraction),
        _ => builder.pointer(true, Pointer::Zero),
    };
    let mut list: Vec<u8> = slots.into_iter().map(|slot| slot.value).map(register).collect::<Option<_>>()?;
    let (first, is_in_a_row) = (list.remove(0), builder.random.one_in(2));
    instruction.memory.address = Some(first);
    // They were allocated one after another, so both forms name the same registers.
    instruction.more_addresses = if is_in_a_row { Vec::new() } else { list };
    Some(())
}

fn texels_in_slot(format: &Format) -> usize {
    SLOT_BYTES / format.texel_bytes()
}

/// The T# of a buffer whose address has this high word.
pub fn descriptor(format: &Format, lanes: usize, high: u32) -> Vec<u32> {
    let shape = [1, (lanes * texels_in_slot(format)) as u64];
    let mut words = texture_words(format, &shape, &ViewWishes::default()).expect("a trial's image is small");
    (words[0], words[1]) = (high << 24, words[1] | high >> 8);
    words.to_vec()
}
