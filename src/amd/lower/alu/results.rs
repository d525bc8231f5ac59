//! Writes results: `omod`, then `clamp`, then into a part of the register, in the enabled lanes.

use super::sources::bits_of;
use super::{Datum, Frame};
use crate::amd::isa::{Form, Generation, Omod, Operand, Traits, Type, Unused};
use crate::ir::float::Float;
use crate::ir::{Bit, Value};

impl Frame<'_, '_> {
    pub(super) fn modified(&self, result: Datum) -> Datum {
        if !result.ty.is_float() {
            return result;
        }
        let scaled = self.scaled(result.float());
        if self.instruction.output.clamp { self.floats().clamp(scaled).into() } else { scaled.into() }
    }

    fn scaled(&self, x: Float) -> Float {
        let (w, f) = (self.wave, self.floats());
        let exponent: i32 = match self.instruction.output.omod {
            Omod::None => return x,
            Omod::Mul2 => 1,
            Omod::Mul4 => 2,
            Omod::Div2 => -1,
        };
        let kept = w.both((!self.scales_in_any_denormal_mode).into(), f.keeps_denormal_results(x.format));
        let is_ignored = w.both(
            (self.instruction.op.generation() != Generation::Rdna4).into(),
            w.either(f.is_ieee(), kept),
        );
        let cases = [(is_ignored, x), (f.is_zero_or_denormal(x), Float::zero(x.format))];
        f.first_of(cases, f.with_denormals(x.format, 0).ldexp(x, exponent as u32))
    }

    /// `writes` is clear in the lanes that DPP turns off.
    pub(super) fn write(&self, results: &[Datum], writes: Bit) {
        let w = self.wave;
        let enabled = w.both(w.active(), writes);
        let slots = self.instruction.op.signature.results.iter();
        for ((slot, &operand), result) in slots.zip(&self.instruction.results).zip(results) {
            let words = &result.words[..usize::from(slot.ty.registers(w.size()))];
            match (slot.ty, operand) {
                (Type::Scc, _) => w.set_scc(result.bit),
                (Type::Mask, Operand::Scalar(first)) => w.write_mask(first, w.both(enabled, result.bit)),
                (_, Operand::Vector(first)) => {
                    for (index, &word) in (0..).zip(words) {
                        self.write_vector(first.wrapping_add(index), enabled, |old| {
                            self.merged(slot.ty, old, word)
                        });
                    }
                }
                _ => w.write_words(operand, words),
            }
        }
    }

    fn write_vector(&self, number: u8, enabled: Bit, new: impl Fn(Value) -> Value) {
        let w = self.wave;
        match self.result_offset {
            None => w.write_vgpr_where(enabled, number, new(w.vgpr(number))),
            Some(offset) => {
                let number = w.add(offset, u32::from(number));
                let old = w.vgpr_indexed(number);
                w.write_vgpr_indexed(number, w.select(enabled, new(old), old));
            }
        }
    }

    /// A register that held `old`, with a result of type `ty` in it.
    fn merged(&self, ty: Type, old: Value, word: Value) -> Value {
        let (w, output) = (self.wave, self.instruction.output);
        if self.instruction.form == Form::Sdwa {
            let word = if ty.is_16_bit() { w.field(word, 0, 16) } else { word };
            let (offset, width) = bits_of(output.select);
            return match output.unused {
                Unused::Pad => w.insert(0, word, offset, width),
                Unused::Sext => w.shl(w.signed_field(word, 0, width), offset),
                Unused::Preserve => w.insert(old, word, offset, width),
            };
        }
        match ty {
            Type::High => w.insert(old, word, 16, 16),
            _ if ty.is_16_bit() => w.insert(old, word, 16 * u32::from(output.op_sel), 16),
            // `v_mad_u32_u16` and `v_mad_i32_i16`, which have no other half to keep.
            Type::U32 | Type::I32
                if output.op_sel
                    && self.instruction.op.has(Traits::OP_SEL)
                    && self.has_16_bit_integer_source() =>
            {
                w.shl(word, 16)
            }
            _ => word,
        }
    }

    fn has_16_bit_integer_source(&self) -> bool {
        self.instruction.op.signature.sources.iter().any(|slot| matches!(slot.ty, Type::U16 | Type::I16))
    }
}
