//! One operand of an instruction: a register or a constant, with the modifiers around it.

use half::{bf16, f16};

use super::instruction::PartialInstruction;
use super::parse::{Item, ItemKind};
use super::registers::{self, RegisterRun};
use super::sections::{Fixup, FixupField};
use super::{AsmResult, error, immediates, mimg};
use crate::amd::isa::{
    Encoding, Form, Generation, Halves, Instruction, Operand, OperandSlot, Place, Role, Source, Type,
};
use crate::amd::rules::{self, Accepts};

pub fn fill(draft: &mut PartialInstruction, role: Role, item: &Item) -> AsmResult<()> {
    let instruction = &draft.instruction;
    if instruction.slot(role).place == Place::Imm {
        let operand = Operand::Immediate(immediates::read(draft, role, item)?);
        set(&mut draft.instruction, role, operand);
        return Ok(());
    }
    if fill_address(draft, role, item)? {
        return Ok(());
    }
    let (mut signs, is_literal, bare) = unwrap(item)?;
    let instruction = &draft.instruction;
    let operand = match registers::resolve(bare, draft.symbols)? {
        Some(register) => {
            let operand = check_register(instruction, role, register, bare)?;
            register.half.map_or(Ok(()), |half| set_half(draft, role, operand, half, bare))?;
            operand
        }
        None if Accepts::of(instruction, role).takes_constants() => {
            // LLVM 19, which the RDNA2 assembler follows, does not look at `lit`.
            let is_literal = is_literal && instruction.op.generation() != Generation::Rdna2;
            constant(draft, role, bare, &mut signs, is_literal)?
        }
        None => return Err(error(Accepts::of(instruction, role).expected(instruction.wave), &bare.range)),
    };
    set(&mut draft.instruction, role, operand);
    set_signs(&mut draft.instruction, role, signs, item)
}

fn set_half(
    draft: &mut PartialInstruction,
    role: Role,
    operand: Operand,
    half: Halves,
    item: &Item,
) -> AsmResult<()> {
    let (instruction, is_high) = (&mut draft.instruction, half == Halves::HIGH);
    if !instruction.names_half(role) || !matches!(operand, Operand::Vector(_)) {
        let help = "from RDNA3 on, `.l` and `.h` name the 16-bit operands of vector arithmetic".to_owned();
        return Err(error("expected a whole register", &item.range).with_help(help));
    }
    if draft.has_op_sel && instruction.is_high_half(role) != is_high {
        return Err(error("`op_sel` names the other half", &item.range));
    }
    match role {
        Role::Source(index) => instruction.sources[index].op_sel = is_high,
        _ => instruction.output.op_sel = is_high,
    }
    Ok(())
}

fn set(instruction: &mut Instruction, role: Role, operand: Operand) {
    let number = Some(operand.code() as u8);
    match role {
        Role::Result(index) => instruction.results[index] = operand,
        Role::Source(index) => instruction.sources[index].operand = operand,
        Role::Address => instruction.memory.address = number,
        Role::Base => instruction.memory.base = number,
        Role::Sampler => instruction.image.sampler = operand.code() as u8,
        Role::ScalarOffset => instruction.memory.scalar_offset = Some(operand),
        Role::Offset => unreachable!("`fill_address` reads it"),
    }
}

/// Deals with `off` and with the number that a scalar load has for an offset, and tells if it was one.
fn fill_address(draft: &mut PartialInstruction, role: Role, item: &Item) -> AsmResult<bool> {
    let instruction = &mut draft.instruction;
    // From RDNA3 on, the two have one number.
    let is_null = (role, instruction.op.encoding) == (Role::Base, Encoding::Scratch)
        && instruction.op.generation() != Generation::Rdna2
        && matches!(item.kind, ItemKind::Register(RegisterRun { first: Operand::NULL, .. }));
    let is_off = is_null || item.word() == Some("off");
    match (role, instruction.op.encoding) {
        (Role::Address, Encoding::Mimg) => {
            mimg::fill_address(instruction, item, draft.symbols).map(|()| true)
        }
        (Role::Base, Encoding::Global | Encoding::Scratch) | (Role::Address, Encoding::Scratch) if is_off => {
            Ok(true)
        }
        (Role::Address, _) if instruction.registers(role) == 0 => match instruction.op.encoding {
            _ if is_off => Ok(true),
            Encoding::Scratch => {
                Err(error("expected `off`: the address is in the scalar register", &item.range))
            }
            _ => Err(error("expected `off`, or else `offen` or `idxen` to say what this is", &item.range)),
        },
        (Role::ScalarOffset | Role::Offset, Encoding::Smem)
            if role == Role::Offset
                || (matches!(item.kind, ItemKind::Expression(_)) && !instruction.results.is_empty()) =>
        {
            if instruction.memory.offset != 0 {
                return Err(error("expected a scalar register, since there is an `offset:`", &item.range));
            }
            instruction.memory.offset = immediates::offset(instruction, item, draft.symbols)?;
            Ok(true)
        }
        _ => Ok(false),
    }
}

fn check_register(
    instruction: &Instruction,
    role: Role,
    register: RegisterRun,
    item: &Item,
) -> AsmResult<Operand> {
    let accepts = Accepts::of(instruction, role);
    if !accepts.includes(register.first) {
        return Err(error(accepts.expected(instruction.wave), &item.range));
    }
    let expected = instruction.registers(role);
    let Some(count) = register.count.filter(|&count| count != u32::from(expected)) else {
        return Ok(register.first);
    };
    let plural = if expected == 1 { "" } else { "s" };
    let help = match (role, instruction.slot(role).ty) {
        (_, Type::Mask) if instruction.wave == 32 => {
            Some("in wave32 a lane mask is one register, such as `vcc_lo` or `s4`")
        }
        (_, Type::Mask) => Some("in wave64 a lane mask is a pair, such as `vcc` or `s[4:5]`"),
        (Role::Result(_) | Role::Source(_), _) if instruction.is_image() => {
            Some("`dmask`, `d16` and `tfe` decide how many")
        }
        (Role::Address, _) if instruction.op.encoding == Encoding::Global => {
            Some("the address is a pair before `off`, and one register before a scalar base")
        }
        _ => None,
    };
    Err(error(format!("expected {expected} register{plural}, not {count}"), &item.range)
        .with_help(help.map(str::to_owned)))
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Signs {
    neg: bool,
    abs: bool,
    sext: bool,
}

/// Takes off `neg`, `abs` and `lit`, in that order, or `sext`. Also tells whether there was a `lit`.
fn unwrap(mut item: &Item) -> AsmResult<(Signs, bool, &Item)> {
    let mut peel = |wrapper: &str| match &item.kind {
        ItemKind::Call(name, arguments) if name == wrapper && arguments.len() == 1 => {
            item = &arguments[0];
            true
        }
        _ => false,
    };
    let sext = peel("sext");
    let signs = Signs { neg: !sext && peel("neg"), abs: !sext && peel("abs"), sext };
    let is_literal = peel("lit");
    match &item.kind {
        ItemKind::Call(name, _) => Err(error(format!("`{name}` cannot stand here"), &item.range)),
        ItemKind::Register(_) | ItemKind::RegisterRange(..) if is_literal => {
            Err(error("expected a constant", &item.range))
        }
        _ => Ok((signs, is_literal, item)),
    }
}

fn set_signs(instruction: &mut Instruction, role: Role, signs: Signs, item: &Item) -> AsmResult<()> {
    if signs == Signs::default() {
        return Ok(());
    }
    let Role::Source(index) = role else {
        return Err(error("only a source can have `neg`, `abs` or `sext`", &item.range));
    };
    if instruction.is_packed() && !instruction.is_mixed() {
        let help = "`neg_lo:[...]` and `neg_hi:[...]` negate its halves".to_owned();
        return Err(error("a packed source takes no `neg`, `abs` or `sext`", &item.range).with_help(help));
    }
    let source = &mut instruction.sources[index];
    *source =
        Source { neg: source.neg | signs.neg, abs: source.abs | signs.abs, sext: signs.sext, ..*source };
    Ok(())
}

/// A 32-bit form has no bits for `neg` and `abs`, so it takes them out of `signs` and into the value.
fn constant(
    draft: &mut PartialInstruction,
    role: Role,
    item: &Item,
    signs: &mut Signs,
    is_literal: bool,
) -> AsmResult<Operand> {
    let instruction = &draft.instruction;
    let mut slot = OperandSlot { ty: instruction.constant_type(role), ..instruction.slot(role) };
    let expression = draft.symbols.bind(item)?;
    if draft.fixup.is_some() && expression.is_deferred() {
        return Err(error(rules::ONE_LITERAL, &item.range));
    }
    if expression.is_deferred() {
        draft.fixup = Some(Fixup { field: FixupField::Literal, expression, range: item.range.clone() });
        // No other literal is likely to equal this one, and so to seem to share its word.
        return Ok(Operand::Literal(0x9d2c_5681));
    }
    let is_short = instruction.form == Form::Native && instruction.is_short_vector();
    let folds =
        is_short && slot.ty.is_float() && !slot.ty.is_packed() && slot.place == Place::Field && !signs.sext;
    if is_literal {
        slot.place = Place::Literal;
    }
    let folded = if folds { std::mem::take(signs) } else { Signs::default() };
    let operand = match expression.float() {
        Some(value) => {
            let value = if folded.abs { value.abs() } else { value };
            float_constant(instruction, role, if folded.neg { -value } else { value }, slot.place)
        }
        None => {
            let operand = from_integer(instruction, role, draft.symbols.number(item)?, folded, slot.place);
            let is_literal = matches!(operand, Ok(Operand::Literal(_)));
            if slot.ty == Type::F64
                && (folded != Signs::default() || (is_literal && *signs != Signs::default()))
            {
                return Err(error("write a 64-bit float that has `neg` or `abs` as a float", &item.range));
            }
            operand
        }
    };
    operand.map_err(|message| error(message, &item.range))
}

fn from_integer(
    instruction: &Instruction,
    role: Role,
    mut value: i64,
    signs: Signs,
    place: Place,
) -> Result<Operand, String> {
    let ty = instruction.constant_type(role);
    let bits = if ty.is_16_bit() || matches!(ty, Type::Mix | Type::Exponent) { 16 } else { 32 };
    let too_wide = format!("{value:#x} does not fit in a literal of {bits} bits");
    Operand::for_integer(value, ty).ok_or(&too_wide)?;
    if signs != Signs::default() {
        let sign = 1 << (bits - 1);
        value &= (sign << 1) - 1;
        value = (if signs.abs { value & !sign } else { value }) ^ if signs.neg { sign } else { 0 };
    }
    match place {
        Place::Literal if instruction.extends_literal(role) => Ok(Operand::Literal(value as u32)),
        Place::Literal => Ok(Operand::Literal(value as u32 & u32::MAX >> (32 - bits))),
        _ => instruction.for_integer(role, value).ok_or(too_wide),
    }
}

/// Refuses a float for which LLVM 22 would silently encode another value.
fn float_constant(
    instruction: &Instruction,
    role: Role,
    value: f64,
    place: Place,
) -> Result<Operand, String> {
    let (op, read_as, ty) = (instruction.op, instruction.slot(role).ty, instruction.constant_type(role));
    // A constant for several registers is written as an f64's.
    let is_inline_f64 = instruction.registers(role) > 1 && place != Place::Literal;
    if let Some(inline) = Operand::inline(value.to_bits(), Type::F64).filter(|_| is_inline_f64) {
        return Ok(inline);
    }
    match from_float(value, ty, place)? {
        Operand::Float(float) if instruction.spells_both_halves() => {
            Ok(Operand::Literal(float.bits(ty) as u32))
        }
        Operand::Literal(_) if read_as == Type::F16 && ty != Type::F16 => Err(format!(
            "LLVM encodes an f32 here: write the bits of the f16, {:#x}",
            to_half(value).to_bits()
        )),
        Operand::Literal(word) if op.encoding == Encoding::Sopk && op.generation() != Generation::Rdna2 => {
            Err(format!("LLVM loses a float here: write its bits, {word:#x}"))
        }
        operand => Ok(operand),
    }
}

fn from_float(value: f64, ty: Type, place: Place) -> Result<Operand, String> {
    let in_range = |rounded: f64, least_normal: f64, name: &str| match rounded.abs() {
        magnitude if rounded == value || (magnitude >= least_normal && magnitude.is_finite()) => Ok(()),
        _ => Err(format!("{value:e} is too large or too small for {name}")),
    };
    let half =
        || in_range(to_half(value).to_f64(), f16::MIN_POSITIVE.to_f64(), "f16").map(|()| to_half(value));
    let single = || in_range((value as f32).into(), f32::MIN_POSITIVE.into(), "f32").map(|()| value as f32);
    let bits = match ty {
        Type::F16 | Type::F16x2 | Type::Mix | Type::Exponent => half()?.to_bits().into(),
        Type::Bf16 | Type::Bf16x2 => single().map(|_| to_bf16(value))?.into(),
        Type::U16 | Type::I16 => half().and(single())?.to_bits().into(),
        _ if ty.registers(32) > 1 => value.to_bits(),
        _ => single()?.to_bits().into(),
    };
    let inline = Operand::inline(bits, if ty == Type::Mix { Type::F16 } else { ty });
    match ty {
        Type::F64 if place == Place::Literal => Ok(Operand::Literal((bits >> 32) as u32)),
        _ if place == Place::Literal => Ok(Operand::Literal(bits as u32)),
        Type::F64 => Ok(inline
            .or(Operand::inline(bits >> 32 << 32, ty))
            .unwrap_or(Operand::Literal((bits >> 32) as u32))),
        Type::U64 | Type::I64 => {
            inline.ok_or("a 64-bit integer operand takes a float only as an inline constant".to_owned())
        }
        _ => Ok(inline.unwrap_or(Operand::Literal(bits as u32))),
    }
}

/// The inline constant 1/(2π) is cut short, and not rounded.
fn to_bf16(value: f64) -> u16 {
    if value == 0.15915494 { 0x3e22 } else { bf16::from_f64(value).to_bits() }
}

/// Rounds once: the way through f32 keeps a trace of the bits that it drops.
fn to_half(value: f64) -> f16 {
    const DROPPED: u64 = (1 << 29) - 1;
    let bits = value.to_bits();
    let sticky = if bits & DROPPED == 0 { 0 } else { DROPPED + 1 };
    f16::from_f32(f64::from_bits(bits & !DROPPED | sticky) as f32)
}
