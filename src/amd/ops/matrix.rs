//! WMMA: `D = A * B + C` for matrices that are spread over the lanes. D and C are 16 by 16.
//!
//! Lane `l` holds parts of row `l % 16` of A, and of column `l % 16` of B, C and D. So a lane fetches
//! its whole column of B, and a row of A for each of its elements of D. `exec` plays no part.

use super::Meaning;
use super::bytes::products;
use super::compute::saturate_to;
use super::dot::{Accumulator, DotProduct, Factor};
use crate::amd::isa::{
    Class, Facts, Flow, Instruction, Operand, Operation, Place, Signature, Slot, Traits, Type, op,
};
use crate::amd::lower::Wave;
use crate::ir::{Bit, Value};

/// What A and B hold.
#[derive(Clone, Copy)]
enum Elements {
    Floats([Factor; 2], Accumulator),
    /// Of so many bits, summed in an `i32`.
    Integers(u32),
}

pub fn rows() -> Vec<Operation> {
    use Elements::{Floats, Integers};
    [
        ("f32", "f16", Floats([Factor::F16; 2], Accumulator::F32)),
        ("f32", "bf16", Floats([Factor::Bf16; 2], Accumulator::F32)),
        ("f16", "f16", Floats([Factor::F16; 2], Accumulator::F16)),
        ("bf16", "bf16", Floats([Factor::Bf16; 2], Accumulator::Bf16)),
        ("i32", "iu8", Integers(8)),
        ("i32", "iu4", Integers(4)),
    ]
    .map(|(to, from, elements)| Product { elements, depth: 16 }.row(format!("v_wmma_{to}_16x16x16_{from}")))
    .into()
}

#[derive(Clone, Copy)]
struct Product {
    elements: Elements,
    /// The columns of A.
    depth: u32,
}

impl Product {
    fn row(self, name: String) -> Operation {
        let sums = Slot::new(Type::Tile(self.sum_type(), [8, 4]));
        let factors = Slot::new(Type::Tile(&Type::U32, [self.words() as u8; 2])).at(Place::Vgpr);
        let signature = Signature { results: vec![sums], sources: vec![factors, factors, sums] };
        let meaning = Meaning::runs(move |w, instruction| self.lower(w, instruction));
        let row = op(name, Facts::instant(Class::Matrix, Flow::Next), signature, meaning);
        if let Elements::Integers(_) = self.elements {
            row.with(Traits::CLAMP | Traits::SIGNS_BY_NEG)
        } else {
            row
        }
    }

    fn sum_type(self) -> &'static Type {
        match self.elements {
            Elements::Floats(_, Accumulator::F32) => &Type::F32,
            Elements::Floats(_, Accumulator::F16) => &Type::F16,
            Elements::Floats(_, Accumulator::Bf16) => &Type::Bf16,
            Elements::Integers(_) => &Type::I32,
        }
    }

    /// In a row of A.
    fn words(self) -> u32 {
        let bits = match self.elements {
            Elements::Floats([factor, _], _) => factor.bits(),
            Elements::Integers(bits) => bits,
        };
        self.depth * bits / 32
    }

    /// Every 16 lanes hold all of A and B. They take turns with the rows of D, one to a register.
    fn lower(self, w: &Wave, instruction: &Instruction) -> Result<(), String> {
        let (rows, column) = (self.factors(w, instruction, 0)?, self.factors(w, instruction, 1)?);
        let (first, groups) = (instruction.results[0].code() as u8, w.size() / 16);
        let own_group = w.add(w.and(w.lane(), !15), w.shr(w.lane(), 4));
        // `op_sel` picks the half of each register that a 16-bit sum has.
        let (offset, width) = if self.sum_type().is_16_bit() {
            (16 * u32::from(instruction.sources[2].op_sel), 16)
        } else {
            (0, 32)
        };
        let mut results = Vec::new();
        for register in 0..(16 / groups) as u8 {
            let holder = w.add(own_group, u32::from(register) * groups);
            let row: Vec<Value> = rows.iter().map(|&word| w.shuffle(word, holder)).collect();
            let sum =
                self.sum(w, instruction, [&row, &column], self.addend(w, instruction, register, offset)?);
            results.push(w.insert(w.vgpr(first + register), sum, offset, width));
        }
        (0..).zip(results).for_each(|(register, word)| w.write_vgpr_where(Bit::TRUE, first + register, word));
        Ok(())
    }

    /// This lane's registers of A or B. Of 16-bit floats, `neg_lo` and `neg_hi` negate a half of each.
    fn factors(self, w: &Wave, instruction: &Instruction, index: usize) -> Result<Vec<Value>, String> {
        let source = instruction.sources[index];
        let signs = match self.elements {
            Elements::Floats(..) => u32::from(source.neg) << 15 | u32::from(source.neg_hi) << 31,
            Elements::Integers(_) => 0,
        };
        let words = w.read_words(source.operand, instruction.op.signature.sources[index].ty)?;
        Ok(words.into_iter().map(|word| w.xor(word, signs)).collect())
    }

    /// The element of C at a bit of a register. A constant is every element, and `neg_hi` means `abs`.
    fn addend(self, w: &Wave, instruction: &Instruction, register: u8, offset: u32) -> Result<Value, String> {
        let (source, ty) = (instruction.sources[2], *self.sum_type());
        let bits = match source.operand {
            Operand::Vector(_) => w.shr(w.read_word(source.operand, ty, register)?, offset),
            constant => w.read_word(constant, ty, 0)?,
        };
        let sign = if ty.is_float() { 1 << if ty.is_16_bit() { 15 } else { 31 } } else { 0 };
        Ok(w.xor(w.and(bits, !(sign * u32::from(source.neg_hi))), sign * u32::from(source.neg)))
    }

    fn sum(self, w: &Wave, instruction: &Instruction, vectors: [&[Value]; 2], addend: Value) -> Value {
        let generation = instruction.op.generation();
        match self.elements {
            Elements::Floats(factors, accumulator) => {
                let product = DotProduct {
                    generation,
                    factors,
                    accumulator,
                    words_per_step: 1,
                    words: vectors[0].len(),
                };
                product.apply(w, w.mode(), vectors, addend)
            }
            Elements::Integers(bits) => {
                let signed = [0, 1].map(|index| instruction.sources[index].neg);
                let pairs = vectors[0].iter().zip(vectors[1]);
                let terms = pairs.flat_map(|(&x, &y)| products(w, [x, y], bits, signed));
                let total = terms.fold(Value::ZERO, |total, term| w.add(total, term));
                let exact = w.add64(w.sign_extend(addend), w.sign_extend(total));
                if instruction.output.clamp { saturate_to(w, Type::I32, exact) } else { exact.lo }
            }
        }
    }
}
