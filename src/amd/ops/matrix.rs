//! WMMA and SWMMAC: `D = A * B + C` for matrices that are spread over the lanes. D and C are 16 by 16.
//!
//! Each 16 lanes are a bank. Lane `l` holds parts of row `l % 16` of A, and of column `l % 16` of B, C and
//! D. So a lane fetches its whole column of B, and a row of A for each of its elements of D. On RDNA3 every
//! bank has a copy of all of A and B; on RDNA4 the banks share them out. `exec` plays no part.
//!
//! A sparse A stores two of every four elements of a row, and a register of indices says which.

use super::Meaning;
use super::bytes::products;
use super::compute::saturate_to;
use super::dot::{Accumulator, BYTE_FLOATS, DotProduct, Factor};
use crate::amd::isa::{
    Class, Facts, Flow, Generation, Instruction, Operand, OperandSlot, Operation, Place, Precision,
    Signature, Traits, Type, op,
};
use crate::amd::lower::Wave;
use crate::ir::{Bit, Value, Wide};

/// What A and B hold.
#[derive(Clone, Copy)]
enum Elements {
    Floats([Factor; 2], Accumulator),
    /// Of so many bits, summed in an `i32`.
    Integers(u32),
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Rdna3,
    Dense,
    Sparse,
}

#[derive(Clone, Copy)]
struct Product {
    elements: Elements,
    /// The columns of A.
    depth: u32,
    layout: Layout,
}

pub fn rows() -> Vec<Operation> {
    use Elements::{Floats, Integers};
    let shared = [
        ("f32", "f16", Floats([Factor::F16; 2], Accumulator::F32)),
        ("f32", "bf16", Floats([Factor::Bf16; 2], Accumulator::F32)),
        ("f16", "f16", Floats([Factor::F16; 2], Accumulator::F16)),
        ("bf16", "bf16", Floats([Factor::Bf16; 2], Accumulator::Bf16)),
        ("i32", "iu8", Integers(8)),
        ("i32", "iu4", Integers(4)),
    ];
    let bytes = BYTE_FLOATS.map(|(from, factors)| ("f32", from, Floats(factors, Accumulator::F32)));
    let deep = [("i32", "iu4", Integers(4))];
    let families: [(&[_], _, _, _); 7] = [
        (&shared, Layout::Rdna3, 16, ""),
        (&shared, Layout::Dense, 16, "/rdna4"),
        (&bytes, Layout::Dense, 16, ""),
        (&deep, Layout::Dense, 32, ""),
        (&shared, Layout::Sparse, 32, ""),
        (&bytes, Layout::Sparse, 32, ""),
        (&deep, Layout::Sparse, 64, ""),
    ];
    let mut rows = Vec::new();
    for (kinds, layout, depth, suffix) in families {
        let stem = if layout == Layout::Sparse { "swmmac" } else { "wmma" };
        rows.extend(kinds.iter().map(|&(to, from, elements)| {
            Product { elements, depth, layout }.row(format!("v_{stem}_{to}_16x16x{depth}_{from}{suffix}"))
        }));
    }
    rows
}

impl Product {
    fn row(self, name: String) -> Operation {
        let is_packed = self.layout != Layout::Rdna3 && self.sum_type().is_16_bit();
        let sums = OperandSlot::new(Type::Tile(self.sum_type(), if is_packed { [4, 2] } else { [8, 4] }));
        let element = match self.bits() {
            4 => &Type::Nibbles,
            8 => &Type::Bytes,
            _ => &Type::U16,
        };
        let [a, b] = [0, 1].map(|index| {
            let registers = [32, 64].map(|wave| (self.words(index) / self.banks(index, wave)) as u8);
            OperandSlot::new(Type::Tile(element, registers)).at(Place::Vgpr)
        });
        let mut facts = Facts::instant(Class::Matrix, Flow::Next);
        let (mut traits, mut sources) = (Traits::empty(), vec![a, b, sums]);
        if self.layout == Layout::Sparse {
            (traits, facts.precision) = (Traits::SPARSE, Precision::Assumed);
            sources = vec![a, b, OperandSlot::new(Type::U32).at(Place::Vgpr), sums.at(Place::Dest)];
        }
        if let Elements::Integers(_) = self.elements {
            traits |= Traits::CLAMP | Traits::SIGNS_BY_NEG;
        }
        let meaning = Meaning::runs(move |w, instruction| self.lower(w, instruction));
        op(name, facts, Signature { results: vec![sums], sources }, meaning).with(traits | Traits::NO_DPP)
    }

    fn sum_type(self) -> &'static Type {
        match self.elements {
            Elements::Floats(_, Accumulator::F32) => &Type::F32,
            Elements::Floats(_, Accumulator::F16) => &Type::F16,
            Elements::Floats(_, Accumulator::Bf16) => &Type::Bf16,
            Elements::Integers(_) => &Type::I32,
        }
    }

    /// Of an element of A or B.
    fn bits(self) -> u32 {
        match self.elements {
            Elements::Floats([factor, _], _) => factor.bits(),
            Elements::Integers(bits) => bits,
        }
    }

    /// In a row of A (0) or a column of B (1).
    fn words(self, index: usize) -> u32 {
        self.depth * self.bits() / if self.layout == Layout::Sparse && index == 0 { 64 } else { 32 }
    }

    /// How many banks share a row of A or a column of B.
    fn banks(self, index: usize, wave: u32) -> u32 {
        if self.layout == Layout::Rdna3 { 1 } else { self.words(index).min(wave / 16) }
    }

    fn lower(self, w: &Wave, instruction: &Instruction) -> Result<(), String> {
        let read = |index: usize| {
            w.read_words(instruction.sources[index].operand, instruction.op.signature.sources[index].ty)
        };
        let (a, b, bank) = (read(0)?, read(1)?, w.shr(w.lane(), 4));
        let column =
            if self.layout == Layout::Rdna3 { b } else { self.gather(w, 1, &b, w.and(w.lane(), 15)) };
        let first = instruction.results[0].code() as u8;
        let mut results = w.read_words(instruction.results[0], instruction.op.signature.results[0].ty)?;
        for element in 0..256 / w.size() {
            let number = match self.layout {
                Layout::Rdna3 => w.add(bank, element * w.size() / 16),
                _ => w.add(w.add(w.shl(w.and(bank, 1), 3), w.shl(w.shr(bank, 1), 2)), element),
            };
            let column = match self.layout {
                Layout::Sparse => {
                    self.selected(w, instruction, &column, &self.gather(w, 0, &read(2)?, number))
                }
                _ => column.clone(),
            };
            let (register, offset, width) = self.place(instruction, element);
            let addend = self.addend(w, instruction, register, offset)?;
            let sum = self.sum(w, instruction, [self.gather(w, 0, &a, number), column], addend);
            results[usize::from(register)] = w.insert(results[usize::from(register)], sum, offset, width);
        }
        (0..).zip(results).for_each(|(register, word)| w.write_vgpr_where(Bit::TRUE, first + register, word));
        Ok(())
    }

    /// The words of one row of A (0) or column of B (1), from the lanes that hold it.
    fn gather(self, w: &Wave, index: usize, registers: &[Value], number: Value) -> Vec<Value> {
        let own = if self.layout == Layout::Rdna3 { w.and(w.lane(), !15) } else { Value::ZERO };
        let order = if self.bits() == 16 { [0, 1, 2, 3] } else { [0, 2, 1, 3] };
        let banks = order.into_iter().filter(|&bank| bank < self.banks(index, w.size()));
        let holders = banks.map(|bank| w.add(w.add(own, 16 * bank), number));
        holders.flat_map(|holder| registers.iter().map(move |&word| w.shuffle(word, holder))).collect()
    }

    /// The elements of a column that meet those stored in a sparse row, whose indices are a word per bank.
    fn selected(
        self,
        w: &Wave,
        instruction: &Instruction,
        column: &[Value],
        indices: &[Value],
    ) -> Vec<Value> {
        let (bits, index_bits) = (self.bits(), instruction.index_bits());
        let element = |position: u32| {
            let at = u32::from(instruction.selector) * index_bits + 2 * position % index_bits;
            let index = w.field(indices[(2 * position / index_bits) as usize], at, 2);
            let start = position / 2 * 4 * bits;
            let word = start as usize / 32;
            let four = Wide::new(column[word], if bits == 16 { column[word + 1] } else { Value::ZERO });
            w.shr64(four, w.add(w.mul(index, bits), start % 32)).lo
        };
        let word = |word: u32| {
            (0..32 / bits).fold(Value::ZERO, |all, part| {
                w.insert(all, element(word * 32 / bits + part), part * bits, bits)
            })
        };
        (0..self.words(0)).map(word).collect()
    }

    /// The register, offset and width of one of a lane's elements of C and D. RDNA3 leaves a half of each
    /// register of 16-bit sums unused, and `op_sel` says which.
    fn place(self, instruction: &Instruction, element: u32) -> (u8, u32, u32) {
        match self.layout {
            _ if !self.sum_type().is_16_bit() => (element as u8, 0, 32),
            Layout::Rdna3 => (element as u8, 16 * u32::from(instruction.sources[2].op_sel), 16),
            Layout::Dense | Layout::Sparse => (element as u8 / 2, element % 2 * 16, 16),
        }
    }

    /// The element of C at a bit of a register. A constant is every element, and `neg_hi` means `abs`.
    fn addend(self, w: &Wave, instruction: &Instruction, register: u8, offset: u32) -> Result<Value, String> {
        let (source, ty) = (instruction.sources[instruction.sources.len() - 1], *self.sum_type());
        let bits = match source.operand {
            Operand::Vector(_) => w.shr(w.read_word(source.operand, ty, register)?, offset),
            constant => w.read_word(constant, ty, 0)?,
        };
        let sign = if ty.is_float() { 1 << if ty.is_16_bit() { 15 } else { 31 } } else { 0 };
        Ok(w.xor(w.and(bits, !(sign * u32::from(source.neg_hi))), sign * u32::from(source.neg)))
    }

    /// Of 16-bit floats, `neg_lo` and `neg_hi` negate a half of each word.
    fn sum(self, w: &Wave, instruction: &Instruction, mut vectors: [Vec<Value>; 2], addend: Value) -> Value {
        let generation = instruction.op.generation();
        match self.elements {
            Elements::Floats(factors, accumulator) => {
                for (words, source) in
                    vectors.iter_mut().zip(&instruction.sources).filter(|_| self.bits() == 16)
                {
                    let signs = u32::from(source.neg) << 15 | u32::from(source.neg_hi) << 31;
                    words.iter_mut().for_each(|word| *word = w.xor(*word, signs));
                }
                let words_per_step = if generation == Generation::Rdna3 { 1 } else { 2 };
                let product =
                    DotProduct { generation, factors, accumulator, words_per_step, words: vectors[0].len() };
                product.apply(w, w.mode(), [&vectors[0], &vectors[1]], addend)
            }
            Elements::Integers(bits) => {
                let signed = [0, 1].map(|index| instruction.sources[index].neg);
                let pairs = vectors[0].iter().zip(&vectors[1]);
                let terms: Vec<Value> =
                    pairs.flat_map(|(&x, &y)| products(w, [x, y], bits, signed)).collect();
                // `clamp` saturates after each stage, so a sum that leaves the range does not come back whole.
                let stage =
                    if generation == Generation::Rdna3 { 16 / bits as usize } else { terms.len() / 2 };
                terms.chunks(stage).fold(addend, |sum, terms| {
                    let part = terms.iter().fold(Value::ZERO, |part, &term| w.add(part, term));
                    match instruction.output.clamp {
                        true => saturate_to(w, Type::I32, w.add64(w.sign_extend(sum), w.sign_extend(part))),
                        false => w.add(sum, part),
                    }
                })
            }
        }
    }
}
