//! Which instructions are legal: operand kinds, register alignment, modifiers and the constant bus.
//!
//! Text and machine code pass through the same rules, so the lowering sees nothing that LLVM refuses.

mod accepts;
mod mimg;
mod together;

pub use accepts::Accepts;
pub use together::ONE_LITERAL;

use super::isa::names::{FIRST_TRAP_REGISTER, SCALAR_REGISTERS, TRAP_REGISTERS};
use super::isa::{
    Class, Encoding, Form, Generation, Instruction, Omod, Operand, Role, Special, Target, Traits, Type,
};

pub struct Violation {
    /// The operand at fault, if it is one.
    pub role: Option<Role>,
    pub message: String,
}

pub fn check(instruction: &Instruction, target: Target) -> Result<(), Violation> {
    if instruction.is_image() {
        mimg::check_image(instruction).map_err(|message| Violation { role: None, message })?;
    }
    let roles = instruction.roles();
    for &role in &roles {
        check_operand(instruction, role, target)
            .map_err(|message| Violation { role: Some(role), message })?;
    }
    check_modifiers(instruction).map_err(|message| Violation { role: None, message })?;
    together::check_literals(instruction)?;
    together::check_constant_bus(instruction)?;
    let Some(second) = &instruction.second else { return Ok(()) };
    let checked = check(second, target).map_err(|violation| violation.message);
    checked
        .and_then(|()| together::check_dual(instruction, second))
        .map_err(|message| Violation { role: None, message })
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
    if target.generation() != Generation::Rdna2 {
        check_since_rdna3(instruction, role, operand, target)?;
    }
    let count = instruction.registers(role);
    match operand {
        Operand::Vector(first) if first.checked_add(count - 1).is_none() => {
            Err(format!("{count} registers from v{first} go past v255"))
        }
        Operand::Scalar(first) => {
            // LLVM cannot write it, but a descriptor may run on from s104 and s105 into `vcc`.
            let is_buffer = matches!(instruction.op.encoding, Encoding::Mubuf | Encoding::Mtbuf);
            if !(is_buffer && role == Role::Base && first == SCALAR_REGISTERS - 2) {
                check_scalar_range(first, count)?;
            }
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
        Operand::Float(float)
            if (instruction.form == Form::Sdwa || instruction.form.is_dpp())
                && instruction.slot(role).ty.is_16_bit() =>
        {
            let is_lost = !instruction.slot(role).ty.is_float() && float.bits(Type::F32) as u16 != 0;
            if is_lost {
                Err("1/(2π) is no inline constant for a 16-bit integer in SDWA or DPP".into())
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

fn check_since_rdna3(
    instruction: &Instruction,
    role: Role,
    operand: Operand,
    target: Target,
) -> Result<(), String> {
    use Special::{Execz, LdsDirect, PopsExitingWaveId, Vccz};
    let is_short_half = instruction.is_short_vector() && instruction.names_half(role);
    let is_vector = matches!(operand, Operand::Vector(_));
    let is_second_value = role == Role::Source(1) && instruction.slot(role).ty != Type::Mask;
    Err(match operand {
        Operand::Special(special @ (Vccz | Execz | LdsDirect | PopsExitingWaveId)) => {
            format!("{target} has no `{}`", special.name())
        }
        Operand::NULL
            if role == Role::Base
                && matches!(instruction.op.encoding, Encoding::Global | Encoding::Scratch) =>
        {
            "expected `off`".into()
        }
        Operand::Special(_) if instruction.op.encoding == Encoding::Sop1 && is_bare_jump(instruction) => {
            "expected a scalar register".into()
        }
        Operand::EXEC if role == Role::Base && instruction.op.encoding == Encoding::Global => {
            "`exec` cannot be an address".into()
        }
        Operand::Scalar(_) | Operand::Literal(_) | Operand::Special(_)
            if instruction.op.has(Traits::SIGNALS_BARRIER) && operand != Operand::M0 =>
        {
            "expected `m0` or an inline constant, such as -1".into()
        }
        Operand::Immediate(32..) if instruction.op.encoding == Encoding::Smem => {
            "the size must be from 0 to 31".into()
        }
        Operand::Vector(128..) if is_short_half => "a 32-bit form has only the halves of v0 to v127".into(),
        _ if !is_vector
            && is_second_value
            && instruction.form.is_dpp()
            && (target == Target::Gfx1100 || instruction.is_packed()) =>
        {
            "expected a vector register: with DPP, only VOP3 from gfx1150 on takes another second source"
                .into()
        }
        _ if !is_vector && instruction.form.is_dpp() && is_of_small_floats(instruction) => {
            "expected a vector register: with DPP, it takes no other".into()
        }
        _ if instruction.is_vop3()
            && instruction.slot(role).ty.is_packed()
            && matches!(role, Role::Source(_))
            && instruction.is_high_half(role) =>
        {
            "`op_sel` cannot pick a half of a packed source here".into()
        }
        Operand::Scalar(_)
            if operand != Operand::NULL && matches!(instruction.op.facts.class, Class::Wait(_)) =>
        {
            format!("expected `null`: {target} adds no register to the count")
        }
        _ => return Ok(()),
    })
}

fn is_bare_jump(instruction: &Instruction) -> bool {
    instruction.results.is_empty() && instruction.slot(Role::Source(0)).ty == Type::U64
}

fn check_scalar_range(first: u8, count: u8) -> Result<(), String> {
    let operand = Operand::Scalar(first);
    if count == 1 || (count == 2 && [Operand::VCC, Operand::EXEC, Operand::NULL].contains(&operand)) {
        return Ok(());
    }
    if operand == Operand::NULL {
        return Err(format!("`null` stands for at most 2 registers, not {count}"));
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

/// The dot products of 8-bit floats.
fn is_of_small_floats(instruction: &Instruction) -> bool {
    instruction.is_packed() && instruction.op.has(Traits::NO_CLAMP)
}

/// In a product of matrices or of 8-bit floats, only a wider float has a sign to flip.
fn takes_packed_neg(instruction: &Instruction, source: usize, is_high: bool) -> bool {
    let (op, ty) = (instruction.op, instruction.slot(Role::Source(source)).ty.of_constants());
    let is_limited = op.facts.class == Class::Matrix || is_of_small_floats(instruction);
    !is_limited
        || ty.is_float()
        || ty == Type::U16
        || (op.has(Traits::SIGNS_BY_NEG) && source < 2 && !is_high)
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
            ("neg_lo", source.neg && !takes_packed_neg(instruction, index, false)),
            ("neg_hi", source.neg_hi && !takes_packed_neg(instruction, index, true)),
            ("abs", source.abs && !instruction.allows_abs(index)),
            ("sext", source.sext && !instruction.allows_sext(index)),
            (
                "op_sel",
                source.op_sel && index >= op_sel_entries && !instruction.names_half(Role::Source(index)),
            ),
        ];
        if let Some((name, _)) = modifiers.iter().find(|(_, is_wrong)| *is_wrong) {
            return refuse(&format!("`{name}` on source {index}"));
        }
    }
    let has_half_result = !instruction.results.is_empty() && instruction.names_half(Role::Result(0));
    let is_plain_load = op.encoding == Encoding::Mubuf && op.signature.sources.is_empty();
    let modifiers = [
        ("`clamp`", output.clamp && !instruction.allows_clamp()),
        ("`mul` or `div`", output.omod != Omod::None && !instruction.allows_omod()),
        ("`op_sel` on its result", output.op_sel && op_sel_entries <= op.field_sources() && !has_half_result),
        ("`lds`", memory.lds && !instruction.allows_lds()),
        ("`tfe`", memory.tfe && (!is_plain_load || memory.lds) && !instruction.is_image()),
        ("`gds`", memory.gds && op.facts.class == Class::Shuffle && !op.has(Traits::SWIZZLE)),
        ("such `th`", op.encoding == Encoding::Smem && memory.hint > 3),
        (
            "such `index_key`",
            instruction.selector > instruction.selector_modifier().map_or(0, |(_, most)| most),
        ),
        ("such offset", !instruction.offset_range().contains(&memory.offset)),
    ];
    modifiers.iter().find(|(_, is_wrong)| *is_wrong).map_or(Ok(()), |(name, _)| refuse(name))
}
