//! Float dot products from RDNA3 on. Matrix products are chains of the same steps.

mod step;

pub use step::{Accumulator, DotProduct, F16_SATURATES, Factor};

use super::Meaning;
use super::compute::compute;
use crate::amd::isa::{Facts, Operation, Traits, op, sig};

/// Each pair of 8-bit formats, as mnemonics name it.
pub const BYTE_FLOATS: [(&str, [Factor; 2]); 4] = [
    ("fp8_fp8", [Factor::Fp8, Factor::Fp8]),
    ("fp8_bf8", [Factor::Fp8, Factor::Bf8]),
    ("bf8_fp8", [Factor::Bf8, Factor::Fp8]),
    ("bf8_bf8", [Factor::Bf8, Factor::Bf8]),
];

#[rustfmt::skip]
pub fn rows() -> Vec<Operation> {
    let plain = Traits::NO_OMOD | Traits::NO_CLAMP;
    let mut rows = vec![
        op("v_dot2_f32_f16/rdna3", Facts::VECTOR, sig!(F32 <- F16x2, F16x2, F32), dot([Factor::F16; 2], Accumulator::F32)),
        op("v_dot2_f32_bf16", Facts::VECTOR, sig!(F32 <- Bf16x2, Bf16x2, F32), dot([Factor::Bf16; 2], Accumulator::F32)),
        op("v_dot2acc_f32_f16", Facts::VECTOR, sig!(F32 <- F16x2, F16x2, F32@Dest), dot([Factor::F16; 2], Accumulator::F32)).with(Traits::NO_VOP3),
        op("v_dot2acc_f32_bf16", Facts::VECTOR, sig!(F32 <- Bf16x2, Bf16x2, F32@Dest), dot([Factor::Bf16; 2], Accumulator::F32)),
        op("v_dot2_f16_f16", Facts::VECTOR, sig!(F16 <- F16x2, F16x2, F16), dot([Factor::F16; 2], Accumulator::F16)).with(plain),
        op("v_dot2_bf16_bf16", Facts::VECTOR, sig!(Bf16 <- Bf16x2, Bf16x2, Bf16), dot([Factor::Bf16; 2], Accumulator::Bf16)).with(plain),
    ];
    rows.extend(BYTE_FLOATS.map(|(names, factors)| {
        op(format!("v_dot4_f32_{names}"), Facts::VECTOR, sig!(F32 <- U32, U32, F32), dot(factors, Accumulator::F32)).with(plain)
    }));
    rows
}

/// Gives bits rather than a float, since `clamp` does nothing to it.
fn dot(factors: [Factor; 2], accumulator: Accumulator) -> Meaning {
    compute(move |b, [x, y, sum]| {
        let (generation, modifiers) = (b.instruction.op.generation(), b.instruction.sources[2]);
        // In VOP3P, `neg_hi` of the accumulator means `abs`, which comes before `neg`.
        let sum =
            if modifiers.neg_hi { b.insert(sum.word(), u32::from(modifiers.neg), 31, 1) } else { sum.word() };
        let product = DotProduct { generation, factors, accumulator, words_per_step: 1, words: 1 };
        product.apply(b, b.mode, [&[x.word()], &[y.word()]], sum)
    })
}
