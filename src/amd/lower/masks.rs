//! Lane masks: `exec`, `vcc` and any scalar register that a comparison writes.
//!
//! Turning a bit per lane into a number makes the lanes exchange values, which is costly on a device.
//! So a lane's bit is traced back through the bitwise operations to the comparison that made it,
//! and the number is computed only if something still needs it.

use super::Wave;
use super::variables::{self, EXEC, NULL};
use crate::ir::{Binary, Bit, Node, Op, Value, Variable, Wide};

impl Wave<'_> {
    /// This lane's bit of `exec`.
    pub fn active(&self) -> Bit {
        self.mask_bit(self.mask(EXEC))
    }

    /// The mask that starts at a scalar register, zero-extended in wave32.
    pub fn mask(&self, first: u8) -> Wide {
        if self.size() == 64 { self.sgpr_pair(first) } else { self.sgpr(first).into() }
    }

    pub fn is_empty(&self, first: u8) -> Bit {
        self.eq64(self.mask(first), 0)
    }

    /// This lane's bit of a mask.
    pub fn mask_bit(&self, mask: Wide) -> Bit {
        let low = self.lane_bit(mask.lo, 0);
        if self.size() == 32 {
            return low;
        }
        self.select_bit(self.ult(self.lane(), 32), low, self.lane_bit(mask.hi, 1))
    }

    /// Every lane's bit as a mask, active or not.
    pub fn ballot(&self, bit: Bit) -> Wide {
        let word = |half| self.push(Op::Ballot { half }, &[bit.into()]);
        Wide::new(word(0), if self.size() == 64 { word(1) } else { Value::ZERO })
    }

    /// Writes every lane's bit, active or not, to the mask that starts at a scalar register.
    pub fn write_mask(&self, first: u8, bit: Bit) {
        let mask = self.ballot(bit);
        self.set_sgpr(first, mask.lo);
        if self.size() == 64 && first != NULL {
            self.set_sgpr(first + 1, mask.hi);
        }
    }

    /// The lowest active lane, or lane 0 if there is none.
    pub fn first_active_lane(&self) -> Value {
        self.and(self.ctz64(self.mask(EXEC)), self.size() - 1)
    }

    /// Bit `lane % 32` of `word`, right for the lanes from `32 * half` to `32 * half + 31`.
    fn lane_bit(&self, word: Value, half: u32) -> Bit {
        if let Some(&known) = self.lane_bits.borrow().get(&(word, half)) {
            return known;
        }
        let bit = match word {
            Value::Constant(u32::MAX) => Bit::TRUE,
            _ => self.traced_bit(word, half).unwrap_or_else(|| self.bit(word, self.lane())),
        };
        self.lane_bits.borrow_mut().insert((word, half), bit);
        bit
    }

    fn traced_bit(&self, word: Value, half: u32) -> Option<Bit> {
        let Node { op, arguments } = self.definition(word).filter(|_| self.is_from_ballot(word))?;
        let bit = |index: usize| self.lane_bit(arguments[index], half);
        match op {
            Op::Ballot { half: source } if source == half => Some(self.ne(arguments[0], 0)),
            Op::Binary(Binary::And) => Some(self.both(bit(0), bit(1))),
            Op::Binary(Binary::Or) => Some(self.either(bit(0), bit(1))),
            Op::Binary(Binary::Xor) => Some(self.differ(bit(0), bit(1))),
            _ => None,
        }
    }

    /// A value whose OR over the lanes is `value`, if `value` itself takes an exchange.
    pub(super) fn share(&self, variable: Variable, value: Value) -> Option<Value> {
        if !variables::is_scalar(variable) || !self.is_from_ballot(value) {
            return None;
        }
        let of_word = |word, half| self.ballot_share(self.lane_bit(word, half), half);
        if variable != variables::SCC {
            return Some(of_word(value, variable.0 % (self.size() / 32)));
        }
        // Scalar logic sets `scc` to `result != 0`, where a 64-bit result is the OR of its words.
        let is_zero = self.operands(value, Binary::Xor).filter(|[_, one]| one.constant() == Some(1))?[0];
        let result = self.operands(is_zero, Binary::Equal).filter(|[_, zero]| *zero == Value::ZERO)?[0];
        let share = match self.operands(result, Binary::Or) {
            Some([lo, hi]) if self.size() == 64 => self.or(of_word(lo, 0), of_word(hi, 1)),
            _ => of_word(result, 0),
        };
        Some(self.ne(share, 0).into())
    }

    fn operands(&self, value: Value, binary: Binary) -> Option<[Value; 2]> {
        self.definition(value).filter(|node| node.op == Op::Binary(binary))?.arguments.try_into().ok()
    }
}
