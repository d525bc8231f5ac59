//! Which kinds of operand each field takes.

use crate::amd::isa::{
    Class, Encoding, Form, Generation, Instruction, Operand, Place, Role, Special, Traits, Type,
};

/// The kinds of operand that a field takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Accepts {
    Vector,
    /// A vector register, or `lds_direct`.
    Lanes,
    ScalarRegister,
    /// A scalar register, or a source such as `src_scc`.
    ScalarNamed,
    /// A scalar register or an inline constant.
    ScalarInline,
    Scalar,
    /// The accumulator of a matrix product.
    VectorOrInline,
    AnyButLiteral,
    Any,
    Vcc,
    Immediate,
    Literal,
}

impl Accepts {
    pub fn of(instruction: &Instruction, role: Role) -> Accepts {
        let (slot, encoding) = (instruction.slot(role), instruction.op.encoding);
        let names_masks =
            instruction.is_vop3() || (instruction.form == Form::Sdwa && role == Role::Result(0));
        let is_scalar = encoding.is_scalar_alu() || encoding == Encoding::Smem;
        match (role, slot.place) {
            (Role::Address, _) => Accepts::Vector,
            (Role::Offset, _) => Accepts::Literal,
            (Role::ScalarOffset, _) if !is_scalar && instruction.op.generation() != Generation::Rdna4 => {
                Accepts::ScalarInline
            }
            (Role::Base | Role::Sampler | Role::ScalarOffset, _) => Accepts::ScalarRegister,
            (_, Place::Imm) => Accepts::Immediate,
            (_, Place::Literal) => Accepts::Literal,
            (Role::Source(_), _) if slot.ty == Type::Mask && names_masks => Accepts::ScalarNamed,
            _ if slot.ty == Type::Mask && names_masks => Accepts::ScalarRegister,
            _ if slot.ty == Type::Mask => Accepts::Vcc,
            (Role::Result(_), place) if is_scalar || place == Place::Sgpr => Accepts::ScalarRegister,
            (_, Place::Vgpr) if instruction.slot(Role::Result(0)).place == Place::Sgpr => Accepts::Lanes,
            (Role::Result(_), _) | (_, Place::Vgpr) => Accepts::Vector,
            _ if instruction.op.facts.class == Class::Matrix => Accepts::VectorOrInline,
            (Role::Source(0), _) if instruction.form.is_dpp() => Accepts::Vector,
            _ if instruction.form.is_dpp() && !instruction.is_short_vector() => Accepts::AnyButLiteral,
            _ if encoding == Encoding::Sopk => Accepts::ScalarRegister,
            // A relative move adds to the register's number.
            (_, Place::Sgpr) if is_scalar && instruction.op.has(Traits::RELATIVE) => Accepts::ScalarRegister,
            (_, Place::Sgpr) if is_scalar => Accepts::ScalarNamed,
            _ if is_scalar => Accepts::Scalar,
            _ if !encoding.is_vector_alu() || slot.ty == Type::B128 => Accepts::Vector,
            // The lane of `v_readlane_b32` and `v_writelane_b32`.
            (Role::Source(1), Place::Sgpr) if instruction.op.field_sources() == 2 => Accepts::ScalarInline,
            (_, Place::Sgpr) => Accepts::Scalar,
            _ if instruction.is_vop3() || instruction.is_packed() => Accepts::Any,
            _ if instruction.form == Form::Sdwa => Accepts::AnyButLiteral,
            (Role::Source(0), _) if instruction.form == Form::Native => Accepts::Any,
            _ => Accepts::Vector,
        }
    }

    pub fn takes_constants(self) -> bool {
        !matches!(
            self,
            Accepts::Vector | Accepts::Lanes | Accepts::ScalarRegister | Accepts::ScalarNamed | Accepts::Vcc
        )
    }

    pub fn includes(self, operand: Operand) -> bool {
        use Accepts::*;
        match operand {
            Operand::Vector(_) => matches!(self, Vector | Lanes | VectorOrInline | AnyButLiteral | Any),
            Operand::VCC if self == Vcc => true,
            Operand::Scalar(_) => {
                matches!(self, ScalarRegister | ScalarNamed | ScalarInline | Scalar | AnyButLiteral | Any)
            }
            Operand::Special(Special::LdsDirect) => matches!(self, Lanes | Any),
            Operand::Special(_) if self == ScalarNamed => true,
            Operand::Integer(_) | Operand::Float(_) if self == VectorOrInline => true,
            Operand::Integer(_) | Operand::Float(_) | Operand::Special(_) => {
                matches!(self, ScalarInline | Scalar | AnyButLiteral | Any)
            }
            Operand::Literal(_) => matches!(self, Scalar | Any | Literal),
            Operand::Immediate(_) => self == Immediate,
        }
    }

    pub fn expected(self, wave: u32) -> String {
        let what = match self {
            Accepts::Vector | Accepts::Lanes => "a vector register",
            Accepts::ScalarRegister | Accepts::ScalarNamed => "a scalar register",
            Accepts::ScalarInline => "a scalar register or an inline constant, such as -16 to 64",
            Accepts::Scalar => "a scalar register or a constant",
            Accepts::VectorOrInline => "a vector register or an inline constant",
            Accepts::AnyButLiteral => {
                "a register or an inline constant: SDWA and DPP have no room for a literal"
            }
            Accepts::Any => "a register or a constant",
            Accepts::Vcc if wave == 32 => "`vcc_lo`: only the `_e64` form names another lane mask",
            Accepts::Vcc => "`vcc`: only the `_e64` form names another lane mask",
            Accepts::Immediate | Accepts::Literal => "a constant",
        };
        format!("expected {what}")
    }
}
