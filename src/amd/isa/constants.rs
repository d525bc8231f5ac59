//! What a constant in assembly text stands for. The assembler and the printer follow LLVM here, oddities included.

use super::{Encoding, Form, Generation, Instruction, Operand, Place, Role, Type};

impl Instruction {
    /// The type as which text is read, which is not always the one as which the instruction reads the bits.
    pub fn constant_type(&self, role: Role) -> Type {
        match (self.slot(role).ty.of_constants(), self.op.encoding) {
            (Type::F16, Encoding::Sop1) => Type::U32,
            (Type::F16, Encoding::Sopc) => Type::U16,
            // SDWA reads the classes of `v_cmp_class_f16` at the width of the value.
            (Type::U32, _) if self.form == Form::Sdwa && self.slot(Role::Source(0)).ty == Type::F16 => {
                Type::U16
            }
            (ty, _) => ty,
        }
    }

    /// The inline constant or literal that an integer stands for, if it fits.
    pub fn for_integer(&self, role: Role, value: i64) -> Option<Operand> {
        let operand = Operand::for_integer(value, self.constant_type(role))?;
        let (low, high) = (value as u16, (value >> 16) as u16);
        Some(match operand {
            Operand::Literal(_) | Operand::Float(_) if self.spells_both_halves() => {
                let inline = Operand::inline(low.into(), Type::F16).filter(|_| low == high);
                inline.unwrap_or(Operand::Literal(value as u32))
            }
            Operand::Literal(_) if self.extends_literal(role) => Operand::Literal(value as u32),
            operand => operand,
        })
    }

    /// Whether a negative 16-bit integer fills the upper half of its literal with ones.
    pub fn extends_literal(&self, role: Role) -> bool {
        let has_own_literal = || self.op.signature.sources.iter().any(|slot| slot.place == Place::Literal);
        self.op.generation() != Generation::Rdna2
            && match self.constant_type(role) {
                Type::U16 | Type::I16 => true,
                Type::F16 => has_own_literal(),
                _ => false,
            }
    }

    /// Whether text gives an inline float as the bits of both halves that it fills, and `1.0` is the low half alone.
    /// That is so for `v_pk_fmac_f16`, from RDNA3 on.
    pub fn spells_both_halves(&self) -> bool {
        self.op.generation() != Generation::Rdna2
            && self.op.encoding == Encoding::Vop2
            && self.op.signature.sources.iter().all(|slot| slot.ty.is_packed())
    }
}
