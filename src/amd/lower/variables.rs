//! The `ir` variable that holds each part of a wave's state.

use crate::amd::isa::Operand;
use crate::amd::launch::Register;
use crate::ir::Variable;

pub const VECTOR_COUNT: u32 = 256;
/// `s0` to `s105`.
pub const SCALAR_COUNT: u32 = 106;

/// The hardware's numbers for the scalar registers with names.
pub const VCC: u8 = 106;
pub const M0: u8 = 124;
pub const NULL: u8 = 125;
pub const EXEC: u8 = 126;

pub const SCC: Variable = scalar(128);
pub const MODE: Variable = scalar(129);
/// Kept only so that a program can read back what it wrote.
pub const FLAT_SCRATCH: [Variable; 2] = [scalar(130), scalar(131)];
/// The address that a computed jump goes to, and the offset of that jump.
pub const JUMP_TARGET: [Variable; 2] = [scalar(132), scalar(133)];
pub const JUMP_SITE: Variable = scalar(134);
/// 1 between a split barrier's signal and its wait.
pub const HAS_SIGNALLED: Variable = scalar(135);
/// This variable and all after it are free for a back end.
pub const FIRST_FREE: Variable = scalar(136);

pub const fn vector(number: u8) -> Variable {
    Variable(number as u32)
}

pub const fn scalar(number: u8) -> Variable {
    Variable(VECTOR_COUNT + number as u32)
}

/// A scalar variable is the OR of its lanes, which differ only after a share was stored.
pub fn is_scalar(variable: Variable) -> bool {
    variable.0 >= VECTOR_COUNT
}

pub fn of(register: Register) -> Variable {
    match register {
        Register::Vector(number) => vector(number),
        Register::Scalar(number) => scalar(number),
        Register::M0 => scalar(M0),
        Register::Scc => SCC,
        Register::ExecLo => scalar(EXEC),
        Register::ExecHi => scalar(EXEC + 1),
        Register::VccLo => scalar(VCC),
        Register::VccHi => scalar(VCC + 1),
    }
}

pub fn register(variable: Variable) -> Option<Register> {
    use Register::*;
    match variable.0.checked_sub(VECTOR_COUNT) {
        None => Some(Vector(variable.0 as u8)),
        Some(number @ (0..SCALAR_COUNT | 108..124)) => Some(Scalar(number as u8)),
        _ => [M0, Scc, ExecLo, ExecHi, VccLo, VccHi].into_iter().find(|&named| of(named) == variable),
    }
}

pub fn name(variable: Variable) -> String {
    let own = [
        (MODE, "mode"),
        (FLAT_SCRATCH[0], "flat_scratch_lo"),
        (FLAT_SCRATCH[1], "flat_scratch_hi"),
        (JUMP_TARGET[0], "jump_target_lo"),
        (JUMP_TARGET[1], "jump_target_hi"),
        (JUMP_SITE, "jump_site"),
        (HAS_SIGNALLED, "has_signalled"),
    ];
    let named = own.into_iter().find(|&(known, _)| known == variable).map(|(_, name)| name.to_owned());
    let of_register = || register(variable).map(|register| register.to_string());
    named.or_else(of_register).unwrap_or_else(|| Operand::Scalar(variable.0 as u8).text(1))
}
