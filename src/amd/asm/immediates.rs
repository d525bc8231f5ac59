//! The small languages of immediate fields: counters, `hwreg`, `swizzle` and buffer formats.

use std::ops::RangeInclusive;

use super::instruction::PartialInstruction;
use super::parse::{Item, ItemKind};
use super::sections::{Fixup, FixupField};
use super::symbols::Symbols;
use super::{AsmResult, error};
use crate::amd::isa::names::{self, WaitField};
use crate::amd::isa::{Encoding, Flow, Generation, Instruction, Role, Target, Traits, Type};
use crate::base::diag;

/// The 16-bit immediate of SOPK or SOPP.
pub fn read(draft: &mut PartialInstruction, role: Role, item: &Item) -> AsmResult<u16> {
    let (op, ty) = (draft.instruction.op, draft.instruction.slot(role).ty);
    match (ty, &item.kind) {
        (Type::Hwreg, ItemKind::Call(name, arguments)) if name == "hwreg" => {
            return match arguments.as_slice() {
                [id] => hardware_register([Some(id), None, None], draft),
                [id, offset, size] => hardware_register([id, offset, size].map(Some), draft),
                _ => Err(error(
                    "expected `hwreg(register)` or `hwreg(register, first bit, size)`",
                    &item.range,
                )),
            };
        }
        (Type::Hwreg, ItemKind::Fields(fields)) => {
            return hardware_register(named_fields(fields, ["id", "offset", "size"])?, draft);
        }
        (Type::Message, ItemKind::Call(name, arguments)) if name == "sendmsg" => {
            return message(item, arguments, draft.symbols, op.generation());
        }
        _ => {}
    }
    let expression = draft.symbols.bind(item)?;
    if ty == Type::Label && expression.is_deferred() {
        draft.fixup = Some(Fixup { field: FixupField::Branch, expression, range: item.range.clone() });
        return Ok(0);
    }
    let compares_unsigned =
        ty == Type::U32 && op.encoding == Encoding::Sopk && !op.signature.results.is_empty();
    let is_unsigned =
        compares_unsigned || matches!(ty, Type::Hwreg | Type::Message) || op.facts.flow == Flow::End;
    let least = if is_unsigned { 0 } else { i16::MIN.into() };
    let (most, what) = match op.encoding {
        Encoding::Sop1 => (u8::MAX.into(), "a message"),
        _ => (u16::MAX.into(), "this 16-bit immediate"),
    };
    Ok(draft.symbols.number_in(item, least..=most, what)? as u16)
}

/// The immediate of a wait, if its operands name counters.
pub fn counter_list(
    instruction: &Instruction,
    items: &[&Item],
    symbols: &Symbols,
    target: Target,
) -> Option<AsmResult<u16>> {
    let counters: &[WaitField] = match (instruction.op.signature.sources.first()?.ty, &items.first()?.kind) {
        (Type::Counters, ItemKind::Call(..)) => {
            &names::wait_fields(target.generation()).map(|(_, field)| field)
        }
        (Type::Dependencies, ItemKind::Call(..)) => {
            &names::DEPENDENCIES[usize::from(target == Target::Gfx1013)..]
        }
        (Type::Delay, ItemKind::Call(..)) => return Some(delays(items)),
        _ => return None,
    };
    let waits_for_nothing = counters.iter().fold(0, |bits, counter| bits | counter.mask);
    Some(items.iter().try_fold(waits_for_nothing, |immediate, item| {
        let (name, [count]) =
            call(item).ok_or_else(|| error("expected a counter and its value", &item.range))?;
        let bare = name.strip_suffix("_sat").unwrap_or(name);
        let counter = choose(bare, item, counters.iter().map(|counter| (counter.name, counter)), "counter")?;
        let most = if bare == name { counter.max().into() } else { i64::MAX };
        let count = symbols.number_in(count, 0..=most, &format!("`{bare}`"))?.min(counter.max().into());
        Ok(counter.set(immediate, count as u16))
    }))
}

/// `instid0(VALU_DEP_1) | instskip(NEXT)`
fn delays(items: &[&Item]) -> AsmResult<u16> {
    items.iter().try_fold(0, |immediate, item| {
        let (name, [value]) =
            call(item).ok_or_else(|| error("expected a field and its value", &item.range))?;
        let (field, values) = choose(name, item, names::DELAY_FIELDS.map(|own| (own.0.name, own)), "field")?;
        Ok(field.set(
            immediate,
            choose(value.word().unwrap_or_default(), value, values.iter().zip(0..), "delay")?,
        ))
    })
}

/// From RDNA3 on, a message has no operation and no stream, and LLVM prints a 0 for each.
fn message(item: &Item, arguments: &[Item], symbols: &Symbols, generation: Generation) -> AsmResult<u16> {
    let (id, rest) = (&arguments[0], &arguments[1..]);
    if rest.len() > 2 {
        return Err(error("expected `sendmsg(message)`", &item.range));
    }
    rest.iter().try_for_each(|item| symbols.number_in(item, 0..=0, "this part of a message").map(drop))?;
    match id.word().filter(|name| !symbols.is_defined(name)) {
        Some(name) => choose(name, id, names::messages(generation).iter().copied(), "message"),
        None => Ok(symbols.number_in(id, 0..=255, "a message")? as u16),
    }
}

fn call<const N: usize>(item: &Item) -> Option<(&str, &[Item; N])> {
    let ItemKind::Call(name, arguments) = &item.kind else { return None };
    Some((name, arguments.as_slice().try_into().ok()?))
}

/// The value of one of some names.
pub fn choose<N: AsRef<str>, T>(
    name: &str,
    item: &Item,
    known: impl IntoIterator<Item = (N, T)>,
    what: &str,
) -> AsmResult<T> {
    let mut others = Vec::new();
    for (candidate, value) in known {
        if candidate.as_ref() == name {
            return Ok(value);
        }
        others.push(candidate.as_ref().to_owned());
    }
    let all = || (others.len() < 10).then(|| format!("expected one of {}", others.join(", ")));
    Err(error(format!("unknown {what}"), &item.range).with_help(diag::suggest(name, &others).or_else(all)))
}

/// The value that `{a: 1, b: 2}` has for each of the names.
fn named_fields<'a, const N: usize>(
    fields: &'a [Item],
    names: [&str; N],
) -> AsmResult<[Option<&'a Item>; N]> {
    let mut values = [None; N];
    for field in fields {
        let ItemKind::Modifier(name, value) = &field.kind else { unreachable!("the grammar has only these") };
        if values[choose(name, field, names.into_iter().zip(0..N), "field")?].replace(&**value).is_some() {
            return Err(error(format!("there is already a field `{name}`"), &field.range));
        }
    }
    Ok(values)
}

fn hardware_register([id, offset, size]: [Option<&Item>; 3], draft: &PartialInstruction) -> AsmResult<u16> {
    let (symbols, generation) = (draft.symbols, draft.instruction.op.generation());
    let offset = offset.map_or(Ok(0), |item| symbols.number_in(item, 0..=31, "the first bit"))?;
    let size = size.map_or(Ok(32), |item| symbols.number_in(item, 1..=32, "the size"))?;
    let of_one_chip = [("HW_ID", 23), ("XNACK_MASK", 22), ("SHADER_CYCLES", 29)];
    let other_names = of_one_chip.iter().filter(|_| generation == Generation::Rdna2);
    // LLVM has named RDNA4's both with `WAVE_` and without.
    let known = names::hardware_registers(generation).iter().chain(other_names);
    let known = known.flat_map(|&(name, id)| {
        [name, name.trim_start_matches("WAVE_")].map(|name| (format!("HW_REG_{name}"), id))
    });
    let number = |item: &Item| match item.word().filter(|name| !symbols.is_defined(name)) {
        Some(name) => choose(name, item, known, "hardware register"),
        None => Ok(symbols.number_in(item, 0..=63, "a hardware register")? as u16),
    };
    Ok(id.map_or(Ok(0), number)? | (offset as u16) << 6 | (size as u16 - 1) << 11)
}

pub fn offset(instruction: &Instruction, item: &Item, symbols: &Symbols) -> AsmResult<i32> {
    if let ItemKind::Call(name, arguments) = &item.kind
        && name == "swizzle"
        && instruction.op.has(Traits::SWIZZLE)
    {
        return Ok(swizzle(item, arguments, symbols)? as i32);
    }
    let (least, most) = instruction.offset_range().into_inner();
    Ok(symbols.number_in(item, least.into()..=most.into(), "the offset")? as i32)
}

/// A lane reads from `(lane & and | or) ^ xor`, unless bit 15 asks for a permutation of four.
fn swizzle(item: &Item, arguments: &[Item], symbols: &Symbols) -> AsmResult<i64> {
    let masks = |and: i64, or: i64, xor: i64| and | or << 5 | xor << 10;
    let group =
        |item: &Item, bounds: RangeInclusive<i64>| match symbols.number_in(item, bounds, "the group size")? {
            size if size.count_ones() == 1 => Ok(size),
            _ => Err(error("the group size must be a power of two", &item.range)),
        };
    match (arguments[0].word(), &arguments[1..]) {
        (Some("QUAD_PERM"), lanes @ [_, _, _, _]) => Ok(0x8000 | i64::from(pack(lanes, 2, symbols)?)),
        (Some("FFT"), [kept]) => Ok(0xe000 | symbols.number_in(kept, 0..=31, "the mask")?),
        (Some("ROTATE"), [direction, count]) => {
            let direction = symbols.number_in(direction, 0..=1, "the direction")?;
            Ok(0xc000 | masks(0, symbols.number_in(count, 0..=31, "the count")?, direction))
        }
        (Some("SWAP"), [size]) => Ok(masks(31, 0, group(size, 1..=16)?)),
        (Some("REVERSE"), [size]) => Ok(masks(31, 0, group(size, 2..=32)? - 1)),
        (Some("BROADCAST"), [size, lane]) => {
            let size = group(size, 2..=32)?;
            Ok(masks(32 - size, symbols.number_in(lane, 0..=size - 1, "the lane")?, 0))
        }
        (Some("BITMASK_PERM"), [Item { kind: ItemKind::String(letters), range }]) => {
            if letters.len() != 5 || !letters.iter().all(|letter| b"01pi".contains(letter)) {
                return Err(error("expected five of the characters 0, 1, p and i", range));
            }
            let bits = |set: &[u8]| {
                letters.iter().fold(0, |bits, letter| bits << 1 | i64::from(set.contains(letter)))
            };
            Ok(masks(bits(b"pi"), bits(b"1"), bits(b"i")))
        }
        _ => {
            let help = "the modes are QUAD_PERM,a,b,c,d; BITMASK_PERM,\"01pip\"; BROADCAST,size,lane; SWAP,size; REVERSE,size; ROTATE,direction,count; FFT,mask";
            Err(error("unknown swizzle", &item.range).with_help(help.to_owned()))
        }
    }
}

/// Values of `width` bits each, the first one lowest.
pub fn pack(items: &[Item], width: u32, symbols: &Symbols) -> AsmResult<u32> {
    let entry = |item| symbols.number_in(item, 0..=(1 << width) - 1, "each entry");
    items.iter().rev().try_fold(0, |bits, item| Ok(bits << width | entry(item)? as u32))
}

/// A number, `[BUF_FMT_32_FLOAT]`, or the older `[BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_FLOAT]`.
pub fn buffer_format(item: &Item, generation: Generation, symbols: &Symbols) -> AsmResult<u8> {
    let ItemKind::List(parts) = &item.kind else {
        return Ok(symbols.number_in(item, 0..=127, "a format")? as u8);
    };
    let words: Vec<&str> = parts.iter().map(|part| part.word().unwrap_or_default()).collect();
    let part = |prefix: &str| words.iter().find_map(|word| word.strip_prefix(prefix));
    let (widths, kind) = (part("BUF_DATA_FORMAT_"), part("BUF_NUM_FORMAT_"));
    let name = match widths.into_iter().chain(kind).count() == words.len() {
        true => format!("BUF_FMT_{}_{}", widths.unwrap_or("8"), kind.unwrap_or("UNORM")),
        false => words.join(","),
    };
    let known = names::buffer_format_names(generation);
    choose(&name, item, known.chain([("BUF_FMT_INVALID".to_owned(), 0)]), "buffer format")
}
