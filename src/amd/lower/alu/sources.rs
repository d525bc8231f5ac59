//! Fetches sources: from another lane, then a part of the word, then `abs` and `neg`.

use super::{Datum, Fetch, Frame};
use crate::amd::isa::{Encoding, Generation, Operand, Select, Source, Type};
use crate::ir::Value;
use crate::ir::float::{Float, Format};

impl Frame<'_, '_> {
    pub(super) fn sources(&self, mut fetch: Option<Fetch>) -> Result<Vec<Datum>, String> {
        (0..self.instruction.sources.len()).map(|index| self.source(index, fetch.take())).collect()
    }

    fn source(&self, index: usize, fetch: Option<Fetch>) -> Result<Datum, String> {
        let (w, op) = (self.wave, self.instruction.op);
        let (ty, source) = (op.signature.sources[index].ty, &self.instruction.sources[index]);
        // What `op_sel_hi` makes of a mixed source also decides how its constants are read.
        let stored = match ty {
            Type::Mix if source.op_sel_hi => Type::F16,
            Type::Mix => Type::F32,
            _ => ty,
        };
        let mut words = match (source.operand, self.source_offset) {
            (Operand::Vector(number), Some(offset)) => vec![w.vgpr_indexed(w.add(offset, u32::from(number)))],
            (operand, _) => w.read_words(operand, stored)?,
        };
        words[0] = self.part(stored, source, fetch.map_or(words[0], |fetch| fetch.read(w, words[0])));
        // RDNA4 picks halves from the factors of `v_dot4` and `v_dot8` too, where `neg` has another meaning.
        if self.instruction.is_packed()
            && ty == Type::U32
            && index < 2
            && op.generation() == Generation::Rdna4
        {
            words[0] = self.halves(&Source { neg: false, neg_hi: false, ..*source }, words[0]);
        }
        let datum = Datum::read(w, stored, &words);
        Ok(match stored {
            Type::Mask => w.mask_bit(datum.wide()).into(),
            Type::Scc => w.scc().into(),
            Type::F16 if ty == Type::Mix => {
                self.floats().convert(Format::F32, self.signed(source, datum)).into()
            }
            Type::F16 | Type::F32 | Type::F64 => self.signed(source, datum).into(),
            // These have their sign where an f16 has it.
            Type::Bf16 | Type::U16 if source.neg || source.abs => {
                self.signed(source, Datum::read(w, Type::F16, &words)).top.into()
            }
            _ => datum,
        })
    }

    /// What SDWA or `op_sel` picks from a word.
    fn part(&self, ty: Type, source: &Source, word: Value) -> Value {
        let w = self.wave;

        let is_packed_form = self.instruction.op.encoding == Encoding::Vop3p;
        // From RDNA3 on, outside VOP3P, an inline constant, `neg` and `abs` each serve both halves.
        if ty.is_packed() && self.instruction.op.generation() != Generation::Rdna2 {
            let is_inline = matches!(source.operand, Operand::Integer(_) | Operand::Float(_));
            let word = if is_inline && (!is_packed_form || ty == Type::Bf16x2) {
                w.insert(word, word, 16, 16)
            } else {
                word
            };
            if !is_packed_form {
                let both_signs = |is_set: bool| if is_set { 0x8000_8000_u32 } else { 0 };
                return w.xor(w.and(word, !both_signs(source.abs)), both_signs(source.neg));
            }
            return self.halves(source, word);
        }
        if ty.is_packed() {
            return self.halves(source, word);
        }
        if source.op_sel && (ty.is_16_bit() || !is_packed_form) {
            return w.field(word, 16, 16);
        }
        let (offset, width) = bits_of(source.select);
        if source.sext { w.signed_field(word, offset, width) } else { w.field(word, offset, width) }
    }

    /// The two halves that `op_sel` and `op_sel_hi` pick, with `neg_lo` and `neg_hi`.
    fn halves(&self, source: &Source, word: Value) -> Value {
        let w = self.wave;
        let half = |high: bool| w.field(word, 16 * u32::from(high), 16);
        let is_plain = !source.op_sel && source.op_sel_hi;
        let halves =
            if is_plain { word } else { w.insert(half(source.op_sel), half(source.op_sel_hi), 16, 16) };
        // Also of an integer, `neg` flips the top bit.
        w.xor(halves, u32::from(source.neg) << 15 | u32::from(source.neg_hi) << 31)
    }

    fn signed(&self, source: &Source, datum: Datum) -> Float {
        let f = self.floats();
        f.neg_if(source.neg.into(), if source.abs { f.abs(datum.float()) } else { datum.float() })
    }
}

/// The offset and width of a part of a word.
pub(super) fn bits_of(select: Select) -> (u32, u32) {
    match select {
        Select::Byte0 => (0, 8),
        Select::Byte1 => (8, 8),
        Select::Byte2 => (16, 8),
        Select::Byte3 => (24, 8),
        Select::Word0 => (0, 16),
        Select::Word1 => (16, 16),
        Select::Dword => (0, 32),
    }
}
