//! Seeded choices, and values that are hard for their type.

use crate::amd::isa::Type;
use crate::formula::{corners, mix};
use crate::num::ScalarType;

pub struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    pub fn new(seed: u64) -> Random {
        Random { seed: mix(seed, 0), drawn: 0 }
    }

    pub fn bits(&mut self) -> u64 {
        self.drawn += 1;
        mix(self.seed, self.drawn)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.bits() % bound as u64) as usize
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }

    /// For each of `count` lanes or waves, the words of a value of `registers` registers.
    pub fn operands(&mut self, ty: Type, registers: usize, count: usize) -> Vec<Vec<u32>> {
        let scalar = match ty {
            Type::F16 | Type::F16x2 => ScalarType::F16,
            Type::Mix => self.pick(&[ScalarType::F16, ScalarType::F32]),
            Type::F32 => ScalarType::F32,
            Type::F64 => ScalarType::F64,
            _ if ty.is_16_bit() || ty.is_packed() || ty == Type::Exponent => ScalarType::U16,
            _ if registers == 2 => ScalarType::U64,
            _ => ScalarType::U32,
        };
        let corners = corners(scalar);
        let mut operand = || {
            let values = (0..4 * registers / scalar.bytes()).map(|_| self.hard(scalar, &corners));
            let bytes: Vec<u8> =
                values.flat_map(|bits| bits.to_le_bytes().into_iter().take(scalar.bytes())).collect();
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
        };
        (0..count).map(|_| operand()).collect()
    }

    fn hard(&mut self, ty: ScalarType, corners: &[i128]) -> u64 {
        match (self.below(16), ty.float()) {
            (0..8, _) => ty.to_bits(self.pick(corners)),
            (8, Some(float)) => float.infinity() + 1 + self.below(255) as u64,
            // Of like size, so that sums and products round.
            (9..13, Some(float)) => float.round((self.bits() as i64) as f64 / (1_u64 << 58) as f64),
            // Shift counts, lanes, and the offset and width of a field.
            (8..11, None) => self.below(70) as u64,
            (11, None) => (self.below(40) << 16 | self.below(40)) as u64,
            _ => self.bits(),
        }
    }
}
