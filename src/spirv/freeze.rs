//! A module as the driver sees it once its specialization constants have their values.
//!
//! A valid module can be invalid then, with an array of no elements or members that overlap.
//! `spirv-val` sees that only if the constants are plain ones. No driver is given this copy.

use std::collections::HashSet;

use rspirv::spirv::{Decoration, Op};

use super::declarations::Declarations;
use super::instruction::{HEADER_WORDS, Instruction, instructions, split};
use super::module::Module;
use super::types::{Kind, Scalar};

impl Module {
    pub fn frozen(&self) -> Vec<u32> {
        let all: Vec<Instruction> = instructions(&self.words).collect();
        let declarations = Declarations::read(&all, &self.specialization);
        let mut frozen = self.words[..HEADER_WORDS].to_vec();
        // The constants whose operations reflection does not compute.
        let mut unknown: HashSet<u32> = HashSet::new();
        for (opcode, operands) in split(&self.words) {
            let mut write = |opcode: u32, operands: &[u32]| {
                frozen.push((operands.len() as u32 + 1) << 16 | opcode);
                frozen.extend(operands);
            };
            match (Op::from_u32(opcode), operands) {
                (Some(Op::Decorate), &[_, decoration, _]) if decoration == Decoration::SpecId as u32 => {}
                (Some(Op::SpecConstantComposite), [_, _, parts @ ..])
                    if !parts.iter().any(|part| unknown.contains(part)) =>
                {
                    write(Op::ConstantComposite as u32, operands);
                }
                (
                    Some(
                        Op::SpecConstant
                        | Op::SpecConstantTrue
                        | Op::SpecConstantFalse
                        | Op::SpecConstantOp
                        | Op::SpecConstantComposite
                        | Op::SpecConstantCompositeReplicateEXT,
                    ),
                    &[ty, id, ..],
                ) => match (&declarations.ty(ty).kind, declarations.scalar(id)) {
                    (&Kind::Scalar(scalar), Some(bits)) => {
                        let (op, literal) = plain_constant(scalar, bits);
                        write(op as u32, &[&[ty, id], &literal[..]].concat());
                    }
                    _ => {
                        unknown.insert(id);
                        write(opcode, operands);
                    }
                },
                _ => write(opcode, operands),
            }
        }
        frozen
    }
}

fn plain_constant(scalar: Scalar, value: u64) -> (Op, Vec<u32>) {
    match scalar {
        Scalar::Bool => (if value == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, Vec::new()),
        _ if scalar.bytes() == 8 => (Op::Constant, vec![value as u32, (value >> 32) as u32]),
        // A narrow signed literal fills its word with its sign.
        Scalar::Int { bits, signed: true } => {
            (Op::Constant, vec![((value as i32) << (32 - bits) >> (32 - bits)) as u32])
        }
        _ => (Op::Constant, vec![value as u32]),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_constant_keeps_the_encoding_of_its_float() {
        let of_type = |float: &[u32]| {
            let mut words = vec![0; HEADER_WORDS];
            let spec_id = [2, Decoration::SpecId as u32, 7];
            for (op, operands) in
                [(Op::Decorate, &spec_id[..]), (Op::TypeFloat, float), (Op::SpecConstant, &[1, 2, 0])]
            {
                words.push((operands.len() as u32 + 1) << 16 | op as u32);
                words.extend(operands);
            }
            Declarations::read(&Vec::from_iter(instructions(&words)), &BTreeMap::new()).spec_constants[&7]
                .to_string()
        };
        assert_eq!([&[1, 16][..], &[1, 16, 0], &[1, 8, 4214]].map(of_type), ["f16", "bf16", "e4m3"]);
    }

    #[test]
    fn a_narrow_signed_constant_fills_its_word() {
        assert_eq!(plain_constant(Scalar::Int { bits: 8, signed: true }, 0xfe).1, [0xffff_fffe]);
        assert_eq!(plain_constant(Scalar::Int { bits: 8, signed: false }, 0xfe).1, [0xfe]);
    }
}
