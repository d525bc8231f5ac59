//! Moves and logic on the halves of vector registers, which RDNA3 added.

use super::Meaning;
use super::compute::{compute, words};
use crate::amd::isa::{Facts, Instruction, Operation, Traits, Type, op, sig};
use crate::amd::lower::Wave;

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    vec![
        op("v_mov_b16", Facts::VECTOR, sig!(U16 <- U16), words(|_, [x]| x)),
        op("v_not_b16", Facts::VECTOR, sig!(U16 <- U16), words(|b, [x]| b.not(x))),
        op("v_and_b16", Facts::VECTOR, sig!(U16 <- U16, U16), words(|b, [x, y]| b.and(x, y))),
        op("v_or_b16", Facts::VECTOR, sig!(U16 <- U16, U16), words(|b, [x, y]| b.or(x, y))),
        op("v_xor_b16", Facts::VECTOR, sig!(U16 <- U16, U16), words(|b, [x, y]| b.xor(x, y))),
        op("v_cvt_i32_i16", Facts::VECTOR, sig!(I32 <- I16), words(|_, [x]| x)),
        op("v_cvt_u32_u16", Facts::VECTOR, sig!(U32 <- U16), words(|_, [x]| x)),
        op("v_cndmask_b16", Facts::VECTOR, sig!(U16 <- U16, U16, Mask), compute(|b, [x, y, mask]| b.select(mask.bit, y.word(), x.word()))).with(Traits::SIGN_MODIFIERS),
        op("v_swap_b16", Facts::VECTOR, sig!(U16, U16@Source <- U16@Vgpr, U16@Dest), Meaning::runs(swap)),
    ]
}

/// The two may be the halves of one register.
fn swap(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let [x, y] = [0, 1].map(|index| instruction.sources[index]);
    let word = |operand| w.read_word(operand, Type::U32, 0);
    let offset = |is_high: bool| 16 * u32::from(is_high);
    let [from_x, from_y] =
        [w.shr(word(x.operand)?, offset(x.op_sel)), w.shr(word(y.operand)?, offset(y.op_sel))];
    for (to, value) in [(y, from_x), (x, from_y)] {
        w.write_words(to.operand, &[w.insert(word(to.operand)?, value, offset(to.op_sel), 16)]);
    }
    Ok(())
}
