//! The fields of an image instruction, in both directions as in `layout`.

use super::bits::Bits;
use crate::amd::isa::{Dimension, ImageTraits, Instruction};

/// As RDNA2 has them. Those of its addresses are left out.
pub fn image_fields(bits: &mut Bits, instruction: &mut Instruction) {
    let (memory, image) = (&mut instruction.memory, &mut instruction.image);
    bits.choice(3, 3, &Dimension::NAMED, &mut image.dimension);
    bits.byte(8, 4, &mut image.dmask);
    for (at, flag) in [
        (7, &mut memory.dlc),
        (12, &mut image.unorm),
        (13, &mut memory.glc),
        (15, &mut image.r128),
        (16, &mut memory.tfe),
        (17, &mut image.lwe),
        (25, &mut memory.slc),
        (62, &mut image.a16),
    ] {
        bits.flag(at, flag);
    }
    if instruction.op.image.contains(ImageTraits::CONVERTS) {
        bits.flag(63, &mut image.d16);
    }
    memory.base = Some(bits.field(48, 5, memory.base.map_or(0, u32::from) / 4) as u8 * 4);
    if instruction.op.image.contains(ImageTraits::SAMPLER) {
        image.sampler = bits.field(53, 5, u32::from(image.sampler) / 4) as u8 * 4;
    }
    super::memory::vector_data(bits, 40, instruction);
}
