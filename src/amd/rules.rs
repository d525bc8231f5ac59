//! Which instructions are legal: operand kinds, register alignment, modifiers and the constant bus.
//!
//! Text and machine code pass through the same rules, so the lowering sees nothing that LLVM refuses.

use super::isa::names::{FIRST_TRAP_REGISTER, SCALAR_REGISTERS, TRAP_REGISTERS};
use super::isa::{
    Class, Encoding, Form, Instruction, Omod, Operand, Place, Role, Special, Target, Traits, Type,
};

pub struct Violation {
    /// The operand at fault, if it is one.
    pub role: Option<Role>,
    pub message: String,
}

pub fn check(instruction: &Instruction, target: Target) -> Result<(), Violation> {
    let roles = instruction.roles();
    for &role in &roles {
        check_operand(instruction, role, target)
            .map_err(|message| Violation { role: Some(role), message })?;
    }
    check_modifiers(instruction).map_err(|message| Violation { role: None, message })?;
    check_literals(instruction)?;
    check_constant_bus(instruction)
}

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
            (Role::ScalarOffset, _) if !is_scalar => Accepts::ScalarInline,
            (Role::Base | Role::ScalarOffset, _) => Accepts::ScalarRegister,
            (_, Place::Imm) => Accepts::Immediate,
            (_, Place::Literal) => Accepts::Literal,
            (Role::Source(_), _) if slot.ty == Type::Mask && names_masks => Accepts::ScalarNamed,
            _ if slot.ty == Type::Mask && names_masks => Accepts::ScalarRegister,
            _ if slot.ty == Type::Mask => Accepts::Vcc,
            (Role::Result(_), place) if is_scalar || place == Place::Sgpr => Accepts::ScalarRegister,
            (_, Place::Vgpr) if instruction.slot(Role::Result(0)).place == Place::Sgpr => Accepts::Lanes,
            (Role::Result(_), _) | (_, Place::Vgpr) => Accepts::Vector,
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
            Operand::Vector(_) => matches!(self, Vector | Lanes | AnyButLiteral | Any),
            Operand::VCC if self == Vcc => true,
            Operand::Scalar(_) => {
                matches!(self, ScalarRegister | ScalarNamed | ScalarInline | Scalar | AnyButLiteral | Any)
            }
            Operand::Special(Special::LdsDirect) => matches!(self, Lanes | Any),
            Operand::Special(_) if self == ScalarNamed => true,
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
            Accepts::AnyButLiteral => "a register or an inline constant: SDWA has no room for a literal",
            Accepts::Any => "a register or a constant",
            Accepts::Vcc if wave == 32 => "`vcc_lo`: only the `_e64` form names another lane mask",
            Accepts::Vcc => "`vcc`: only the `_e64` form names another lane mask",
            Accepts::Immediate | Accepts::Literal => "a constant",
        };
        format!("expected {what}")
    }
}

fn check_operand(instruction: &Instruction, role: Role, target: Target) -> Result<(), String> {
    let Some(operand) = instruction.operand(role) else {
        let is_scratch = instruction.op.encoding == Encoding::Scratch && !instruction.memory.lds;
        if is_scratch
            && instruction.memory.address.is_none()
            && role == Role::Base
            && target == Target::Gfx1013
        {
            return Err("gfx1013 needs an address in a vector or a scalar register".into());
        }
        return Ok(());
    };
    let accepts = Accepts::of(instruction, role);
    if !accepts.includes(operand) {
        return Err(accepts.expected(instruction.wave));
    }
    let count = instruction.registers(role);
    match operand {
        Operand::Vector(first) if first.checked_add(count - 1).is_none() => {
            Err(format!("{count} registers from v{first} go past v255"))
        }
        Operand::Scalar(first) => {
            check_scalar_range(first, count)?;
            check_scalar_use(instruction, role, first)
        }
        Operand::Special(special)
            if accepts == Accepts::ScalarNamed && instruction.slot(role).ty == Type::U64 =>
        {
            if special as u32 > Special::PrivateLimit as u32 {
                Err("expected an address".into())
            } else {
                Ok(())
            }
        }
        Operand::Float(float) if instruction.form == Form::Sdwa && instruction.slot(role).ty.is_16_bit() => {
            let is_lost = !instruction.slot(role).ty.is_float() && float.bits(Type::F32) as u16 != 0;
            if is_lost {
                Err("1/(2π) is no inline constant for a 16-bit integer in SDWA".into())
            } else {
                Ok(())
            }
        }
        Operand::Special(Special::LdsDirect)
            if role != Role::Source(0) || count > 1 || instruction.op.has(Traits::REVERSED) =>
        {
            Err("`lds_direct` can only be a 32-bit first source, and not of a reversed instruction".into())
        }
        _ => Ok(()),
    }
}

fn check_scalar_range(first: u8, count: u8) -> Result<(), String> {
    let operand = Operand::Scalar(first);
    if count == 1 || (count == 2 && [Operand::VCC, Operand::EXEC, Operand::NULL].contains(&operand)) {
        return Ok(());
    }
    let alignment = count.next_power_of_two().min(4);
    if !first.is_multiple_of(alignment) {
        return Err(format!("a range of {count} scalar registers must start at a multiple of {alignment}"));
    }
    let end =
        if first < FIRST_TRAP_REGISTER { SCALAR_REGISTERS } else { FIRST_TRAP_REGISTER + TRAP_REGISTERS };
    if first + count > end {
        return Err(format!("expected {count} scalar registers in a row"));
    }
    Ok(())
}

fn check_scalar_use(instruction: &Instruction, role: Role, first: u8) -> Result<(), String> {
    let is_exec = u32::from(first) >= Operand::EXEC.code();
    match (role, instruction.op.encoding) {
        (Role::Result(_), Encoding::Smem) if is_exec || Operand::Scalar(first) == Operand::M0 => {
            Err("a scalar load cannot write `exec` or `m0`".into())
        }

        (Role::Base, Encoding::Scratch) if u32::from(first) > Operand::EXEC.code() => {
            Err("`exec_hi` cannot be an offset".into())
        }
        _ => Ok(()),
    }
}

fn check_modifiers(instruction: &Instruction) -> Result<(), String> {
    let (op, output, memory) = (instruction.op, &instruction.output, &instruction.memory);
    let refuse = |name: &str| Err(format!("{} takes no {name}", instruction.title()));
    // The hardware has `op_sel` on a few 16-bit instructions for which LLVM has no syntax.
    let is_half =
        op.encoding == Encoding::Vop3 && op.signature.results.iter().any(|slot| slot.ty.is_16_bit());
    let op_sel_entries = if is_half { op.field_sources() + 1 } else { instruction.op_sel_entries() };
    for (index, source) in instruction.sources.iter().enumerate() {
        let modifiers = [
            ("neg", source.neg && !instruction.allows_neg(index) && !instruction.is_packed()),
            ("abs", source.abs && !instruction.allows_abs(index)),
            ("sext", source.sext && !instruction.allows_sext(index)),
            ("op_sel", source.op_sel && index >= op_sel_entries),
        ];
        if let Some((name, _)) = modifiers.iter().find(|(_, is_wrong)| *is_wrong) {
            return refuse(&format!("`{name}` on source {index}"));
        }
    }
    let is_plain_load = op.encoding == Encoding::Mubuf && op.signature.sources.is_empty();
    let modifiers = [
        ("`clamp`", output.clamp && !instruction.allows_clamp()),
        ("`mul` or `div`", output.omod != Omod::None && !instruction.allows_omod()),
        ("`op_sel` on its result", output.op_sel && op_sel_entries <= op.field_sources()),
        ("`lds`", memory.lds && !instruction.allows_lds()),
        ("`tfe`", memory.tfe && (!is_plain_load || memory.lds)),
        ("`gds`", memory.gds && op.facts.class == Class::Shuffle && !op.has(Traits::SWIZZLE)),
        ("such offset", !instruction.offset_range().contains(&memory.offset)),
    ];
    modifiers.iter().find(|(_, is_wrong)| *is_wrong).map_or(Ok(()), |(name, _)| refuse(name))
}

fn check_literals(instruction: &Instruction) -> Result<(), Violation> {
    let first = instruction.literal();
    let is_another = |operand| matches!(operand, Operand::Literal(word) if Some(word) != first);
    match instruction.sources.iter().position(|source| is_another(source.operand)) {
        Some(index) => Err(Violation { role: Some(Role::Source(index)), message: ONE_LITERAL.into() }),
        None => Ok(()),
    }
}

pub const ONE_LITERAL: &str = "an instruction has room for only one literal constant";

fn check_constant_bus(instruction: &Instruction) -> Result<(), Violation> {
    let op = instruction.op;
    if !op.encoding.is_vector_alu() {
        return Ok(());
    }
    let limit = if op.has(Traits::ONE_SCALAR) { 1 } else { 2 };
    let mut read = Vec::new();
    if op.signature.sources.iter().any(|slot| slot.place == Place::Vcc) {
        read.push((Operand::VCC, 2));
    }
    for (index, (source, slot)) in instruction.sources.iter().zip(&op.signature.sources).enumerate() {
        let uses_bus = match source.operand {
            Operand::NULL | Operand::Special(Special::LdsDirect) => false,
            Operand::Scalar(_) | Operand::Special(_) | Operand::Literal(_) => slot.is_written(),
            _ => false,
        };
        let value = (source.operand, slot.ty.registers(instruction.wave));
        if uses_bus && !read.contains(&value) {
            read.push(value);
        }
        if read.len() > limit {
            let most = if limit == 1 {
                "one scalar register or literal"
            } else {
                "two scalar registers or literals"
            };
            let message = format!("the constant bus is overloaded: `{}` can read only {most}", op.mnemonic);
            return Err(Violation { role: Some(Role::Source(index)), message });
        }
    }
    Ok(())
}
