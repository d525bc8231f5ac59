//! The rules of image instructions.

use crate::amd::isa::{Class, ImageTraits, Instruction, Role};

pub fn check_image(instruction: &Instruction) -> Result<(), String> {
    let (op, image) = (instruction.op, &instruction.image);
    if op.facts.class == Class::Atomic {
        let operands = instruction.slot(Role::Source(0)).ty.registers(instruction.wave);
        let [narrow, wide] = [1, 2].map(|words| (1 << (words * operands)) - 1);
        if ![narrow, wide].contains(&image.dmask) {
            return Err(format!("`{}` needs `dmask:{narrow}`, or `dmask:{wide}` for 64 bits", op.mnemonic));
        }
    }
    if op.image.contains(ImageTraits::GATHER) && image.dmask.count_ones() != 1 {
        return Err("a gather's `dmask` picks one component: it must be 1, 2, 4 or 8".into());
    }
    if op.image.contains(ImageTraits::GATHER) && image.d16 && instruction.memory.tfe {
        return Err("a gather takes `d16` or `tfe`, and not both".into());
    }
    let (listed, needed) = (instruction.more_addresses.len() + 1, instruction.address_length());
    if listed > 1 && listed < needed {
        return Err(format!("the address takes {needed} registers, and its list has {listed}"));
    }
    Ok(())
}
