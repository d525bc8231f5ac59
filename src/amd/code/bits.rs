//! An instruction's words, as fields that are either read or written.

use crate::amd::isa::{Generation, Operand};

/// An image instruction with a list of 13 addresses has this many.
pub const MOST_WORDS: usize = 5;

pub struct Bits {
    pub words: [u32; MOST_WORDS],
    pub generation: Generation,
    is_reading: bool,
    /// The kind of field in which a reserved value was read.
    pub invalid: Option<&'static str>,
}

impl Bits {
    pub fn reading(words: [u32; MOST_WORDS], generation: Generation) -> Bits {
        Bits { words, generation, is_reading: true, invalid: None }
    }

    pub fn writing(opcode: u64, generation: Generation) -> Bits {
        let words = std::array::from_fn(|index| opcode.checked_shr(32 * index as u32).unwrap_or(0) as u32);
        Bits { words, generation, is_reading: false, invalid: None }
    }

    /// Returns the field, after storing `written` in it if this is writing. No field spans two words.
    pub fn field(&mut self, at: u32, width: u32, written: u32) -> u32 {
        let (word, shift, mask) = (&mut self.words[at as usize / 32], at % 32, (1 << width) - 1);
        if !self.is_reading {
            *word |= (written & mask) << shift;
        }
        *word >> shift & mask
    }

    pub fn require(&mut self, is_valid: bool, field: &'static str) {
        if !is_valid {
            self.invalid = Some(field);
        }
    }

    pub fn flag(&mut self, at: u32, flag: &mut bool) {
        *flag = self.field(at, 1, (*flag).into()) == 1;
    }

    pub fn byte(&mut self, at: u32, width: u32, value: &mut u8) {
        *value = self.field(at, width, (*value).into()) as u8;
    }

    pub fn signed(&mut self, at: u32, width: u32, value: &mut i32) {
        *value = (self.field(at, width, *value as u32) << (32 - width)) as i32 >> (32 - width);
    }

    pub fn choice<T: Copy + PartialEq>(&mut self, at: u32, width: u32, choices: &[(&str, T)], value: &mut T) {
        let written = choices.iter().position(|(_, choice)| choice == value).unwrap_or(0);
        match choices.get(self.field(at, width, written as u32) as usize) {
            Some(&(_, choice)) => *value = choice,
            None => self.invalid = Some("modifier"),
        }
    }

    /// Like `field`, for an operand's code as RDNA2 has it.
    pub fn code(&mut self, at: u32, width: u32, written: u32) -> u32 {
        let read = self.field(at, width, self.swapped(written));
        self.swapped(read)
    }

    /// RDNA3 swapped the codes of `m0` and `null`.
    pub fn swapped(&self, code: u32) -> u32 {
        code ^ u32::from(self.generation != Generation::Rdna2 && code & !1 == Operand::M0.code())
    }

    pub fn operand(&mut self, at: u32, width: u32, operand: &mut Operand) {
        match Operand::from_code(self.code(at, width, operand.code())) {
            Some(read) => *operand = read,
            None => self.invalid = Some("operand"),
        }
    }

    /// A half of one of `v0` to `v127`, in 8 bits. Any other operand is left alone.
    pub fn half(&mut self, at: u32, operand: &mut Operand, is_high: &mut bool) {
        if let Operand::Vector(number) = operand {
            self.byte(at, 7, number);
            self.flag(at + 7, is_high);
        }
    }

    pub fn vector(&mut self, at: u32, operand: &mut Operand) {
        *operand = Operand::Vector(self.field(at, 8, operand.code()) as u8);
    }
}
