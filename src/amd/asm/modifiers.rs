//! What follows an instruction's operands: flags such as `glc`, and settings such as `offset:16`.

use std::ops::Range;

use super::immediates::{self, choose, pack};
use super::instruction::PartialInstruction;
use super::lines::Word;
use super::parse::{Item, ItemKind};
use super::symbols::Symbols;
use super::{AsmResult, error, mimg};
use crate::amd::isa::{
    Class, Dpp, Encoding, Form, Generation, Instruction, Omod, Place, Source, Traits, names,
};
use crate::base::diag::{self, TextError};

const FLAGS: [&str; 16] = [
    "unorm",
    "r128",
    "lwe",
    "a16",
    "d16",
    "clamp",
    "glc",
    "slc",
    "dlc",
    "offen",
    "idxen",
    "lds",
    "tfe",
    "gds",
    "row_mirror",
    "row_half_mirror",
];
const SETTINGS: [&str; 32] = [
    "dmask",
    "dim",
    "th",
    "scope",
    "byte_sel",
    "index_key",
    "offset",
    "offset0",
    "offset1",
    "format",
    "mul",
    "div",
    "op_sel",
    "op_sel_hi",
    "neg_lo",
    "neg_hi",
    "dst_sel",
    "dst_unused",
    "src0_sel",
    "src1_sel",
    "quad_perm",
    "row_shl",
    "row_shr",
    "row_ror",
    "row_share",
    "row_xmask",
    "row_mask",
    "bank_mask",
    "bound_ctrl",
    "fi",
    "dpp8",
    "row_bcast",
];

pub struct Modifier<'a> {
    pub name: &'a str,
    /// False for a flag with `no` in front.
    pub is_on: bool,
    /// What follows the colon, or the flag itself.
    pub value: &'a Item,
    range: &'a Range<usize>,
}

pub fn is_sdwa(name: &str) -> bool {
    matches!(name, "dst_sel" | "dst_unused" | "src0_sel" | "src1_sel")
}

pub fn is_dpp(name: &str) -> bool {
    name.starts_with("row_") || matches!(name, "quad_perm" | "bank_mask" | "bound_ctrl" | "fi")
}

fn is_dpp_control(name: &str) -> bool {
    name == "quad_perm" || (name.starts_with("row_") && name != "row_mask")
}

pub fn unknown(name: &str, range: &Range<usize>) -> TextError {
    let message = match name {
        "row_bcast" | "wave_shl" | "wave_shr" | "wave_rol" | "wave_ror" => format!("RDNA has no `{name}`"),
        _ if FLAGS.contains(&name) => format!("`{name}` takes no value"),
        _ if SETTINGS.contains(&name) => format!("`{name}` needs a colon and a value"),
        _ => {
            let help = diag::suggest(name, FLAGS.iter().chain(&SETTINGS));
            return error(format!("unknown modifier `{name}`"), range).with_help(help);
        }
    };
    error(message, range)
}

/// The operands and the modifiers, none of which may repeat or contradict another. A name for which
/// `is_symbol` holds is no flag.
pub fn separate(
    items: &[Item],
    is_symbol: impl Fn(&str) -> bool,
) -> AsmResult<(Vec<&Item>, Vec<Modifier<'_>>)> {
    let (mut operands, mut modifiers) = (Vec::new(), Vec::<Modifier>::new());
    for item in items {
        let flag = item
            .word()
            .filter(|word| !is_symbol(word))
            .map(|word| word.strip_prefix("no").unwrap_or(word))
            .filter(|name| FLAGS.contains(name));
        let (name, value) = match (&item.kind, flag) {
            (ItemKind::Modifier(name, value), _) if SETTINGS.contains(&name.as_str()) => {
                (name.as_str(), &**value)
            }
            (ItemKind::Modifier(name, _), _) => return Err(unknown(name, &item.range)),
            (_, Some(flag)) => (flag, item),
            // An older syntax has a buffer's format before its last operand.
            _ if modifiers.iter().any(|modifier| modifier.name != "format") => {
                let misplaced = || error("an operand cannot follow a modifier", &item.range);
                return Err(item.word().map_or_else(misplaced, |name| unknown(name, &item.range)));
            }
            _ => {
                operands.push(item);
                continue;
            }
        };
        let scales = |name: &str| name == "mul" || name == "div";
        let clashes =
            |other: &str| other == name || [scales, is_dpp_control].iter().any(|is| is(other) && is(name));
        if let Some(other) = modifiers.iter().find(|other| clashes(other.name)) {
            return Err(error(format!("the instruction already has `{}`", other.name), &item.range));
        }
        modifiers.push(Modifier {
            name,
            is_on: flag.is_none() || item.word() == flag,
            value,
            range: &item.range,
        });
    }
    Ok((operands, modifiers))
}

pub fn apply(draft: &mut PartialInstruction, word: &Word, modifiers: &[Modifier]) -> AsmResult<()> {
    let (instruction, symbols) = (&mut draft.instruction, draft.symbols);
    for modifier in modifiers {
        let was_known = match instruction.op.encoding {
            encoding
                if encoding.is_scalar_alu()
                    || (instruction.roles().is_empty()
                        && !encoding.is_vector_alu()
                        && encoding != Encoding::Global) =>
            {
                false
            }
            Encoding::Mimg => mimg::apply(instruction, modifier, symbols)?,
            encoding if !encoding.is_vector_alu() => apply_to_memory(instruction, modifier, symbols)?,
            _ if is_dpp(modifier.name) || modifier.name == "dpp8" => {
                apply_dpp(&mut instruction.form, modifier, symbols)?
            }
            _ if is_sdwa(modifier.name) => apply_sdwa(instruction, modifier)?,
            _ => apply_to_arithmetic(instruction, modifier, symbols)?,
        };
        if !was_known {
            return Err(error(
                format!("{} takes no `{}`", instruction.title(), modifier.name),
                modifier.range,
            ));
        }
    }
    if instruction.is_image() && !modifiers.iter().any(|modifier| modifier.name == "dim") {
        return Err(word.error("an image instruction needs a dimension, such as `dim:SQ_RSRC_IMG_2D`"));
    }
    if matches!(instruction.form, Form::Dpp16(_))
        && !modifiers.iter().any(|modifier| is_dpp_control(modifier.name))
    {
        return Err(word.error("DPP needs a control, such as `row_shl:1` or `quad_perm:[0,1,2,3]`"));
    }
    Ok(())
}

/// Each of these functions tells whether the instruction has such a modifier.
fn apply_to_memory(instruction: &mut Instruction, modifier: &Modifier, symbols: &Symbols) -> AsmResult<bool> {
    let encoding = instruction.op.encoding;
    let (is_ds, is_buffer) =
        (encoding == Encoding::Ds, matches!(encoding, Encoding::Mubuf | Encoding::Mtbuf));
    let has_two_offsets = instruction.op.has(Traits::TWO_OFFSETS);
    let offset = || immediates::offset(instruction, modifier.value, symbols);
    let (op, mut memory, word) =
        (instruction.op, instruction.memory, modifier.value.word().unwrap_or_default());
    let is_rdna4 = op.generation() == Generation::Rdna4;
    let is_hint = op.facts.class == Class::Hint;
    match modifier.name {
        "th" | "scope" if !is_rdna4 || is_ds || (is_hint && encoding == Encoding::Smem) => return Ok(false),
        "scope" => memory.scope = choose(word, modifier.value, names::SCOPES.into_iter().zip(0..), "scope")?,
        "th" => {
            let hints = names::temporal_hints(op.facts.class).iter().chain(&[("DEFAULT", 0)]);
            let hint = choose(
                word,
                modifier.value,
                hints.map(|&(name, hint)| (format!("TH_{name}"), hint)),
                "hint",
            )?;
            memory.glc = op.facts.class == Class::Atomic && hint & 1 == 1;
            memory.hint = hint - u8::from(memory.glc);
        }
        "glc" | "slc" | "dlc" if is_rdna4 => {
            let help =
                "it has `th:` and `scope:`, and an atomic returns with `th:TH_ATOMIC_RETURN`".to_owned();
            return Err(error(format!("RDNA4 has no `{}`", modifier.name), modifier.range).with_help(help));
        }
        _ if is_hint => return Ok(false),
        "offset" if !has_two_offsets => memory.offset = offset()?,
        "offset0" if has_two_offsets => memory.offset = offset()?,
        "offset1" if has_two_offsets => memory.offset1 = offset()? as u8,
        "format" if encoding == Encoding::Mtbuf => {
            memory.format = immediates::buffer_format(modifier.value, instruction.op.generation(), symbols)?
        }
        "glc" if !is_ds => memory.glc = modifier.is_on,
        "dlc" if !is_ds => memory.dlc = modifier.is_on,
        "slc" if !is_ds && encoding != Encoding::Smem => memory.slc = modifier.is_on,
        "offen" if is_buffer => memory.offen = modifier.is_on,
        "idxen" if is_buffer => memory.idxen = modifier.is_on,
        "tfe" if is_buffer => memory.tfe = modifier.is_on,
        "lds" if instruction.allows_lds() => memory.lds = modifier.is_on,
        "gds" if is_ds && !is_rdna4 => memory.gds = modifier.is_on,
        _ => return Ok(false),
    }
    instruction.memory = memory;
    Ok(true)
}

fn apply_to_arithmetic(
    instruction: &mut Instruction,
    modifier: &Modifier,
    symbols: &Symbols,
) -> AsmResult<bool> {
    let (count, entries) = (instruction.op.field_sources(), instruction.op_sel_entries());
    let (is_packed, is_mixed) = (instruction.is_packed(), instruction.is_mixed());
    let has_flags =
        !is_packed && instruction.op.signature.sources.first().is_some_and(|slot| slot.place == Place::Vgpr);
    if let Some((name, most)) = instruction.selector_modifier().filter(|&(name, _)| name == modifier.name) {
        instruction.selector =
            symbols.number_in(modifier.value, 0..=most.into(), &format!("`{name}`"))? as u8;
        return Ok(true);
    }
    let mut set_each = |length: usize, flag: fn(&mut Source) -> &mut bool| {
        let bits = flag_list(modifier, length, symbols)?;
        for (index, source) in instruction.sources[..count].iter_mut().enumerate() {
            *flag(source) = bits >> index & 1 == 1;
        }
        AsmResult::Ok(bits)
    };
    match modifier.name {
        "op_sel" if entries > 0 => {
            if has_flags && flag_list(modifier, 4, symbols)? >> entries != 0 {
                let message = "`op_sel` has two entries here: fetch from inactive lanes, and `bound_ctrl`";
                return Err(error(message, modifier.range));
            }
            let is_last_set = set_each(entries, |source| &mut source.op_sel)? >> count.max(entries - 1) == 1;
            instruction.output.op_sel = is_last_set && !instruction.op.is_comparison()
        }
        "op_sel_hi" if is_packed => drop(set_each(count, |source| &mut source.op_sel_hi)?),
        "neg_lo" if is_packed && !is_mixed => drop(set_each(count, |source| &mut source.neg)?),
        "neg_hi" if is_packed && !is_mixed => drop(set_each(count, |source| &mut source.neg_hi)?),
        "clamp" if instruction.allows_clamp() => instruction.output.clamp = modifier.is_on,
        "mul" | "div" if instruction.allows_omod() => {
            instruction.output.omod = match (modifier.name, symbols.number(modifier.value)?) {
                (_, 1) => Omod::None,
                ("mul", 2) => Omod::Mul2,
                ("mul", 4) => Omod::Mul4,
                ("div", 2) => Omod::Div2,
                _ => return Err(error("expected `mul:2`, `mul:4` or `div:2`", modifier.range)),
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// As in LLVM a list may be short, or have up to four entries. Those past `length` mean nothing.
fn flag_list(modifier: &Modifier, length: usize, symbols: &Symbols) -> AsmResult<u32> {
    match &modifier.value.kind {
        ItemKind::List(items) if items.len() <= 4 => Ok(pack(items, 1, symbols)? & ((1 << length) - 1)),
        _ => Err(error(format!("expected a list of {length} zeros and ones"), &modifier.value.range)),
    }
}

fn apply_sdwa(instruction: &mut Instruction, modifier: &Modifier) -> AsmResult<bool> {
    let (value, name) = (modifier.value, modifier.value.word().unwrap_or_default());
    let select = || choose(name, value, names::SELECTS, "part of a register");
    let (has_result, sources) = (instruction.allows_clamp(), instruction.op.field_sources());
    match modifier.name {
        _ if instruction.form != Form::Sdwa => return Ok(false),
        "dst_sel" if has_result => instruction.output.select = select()?,
        "dst_unused" if has_result => {
            instruction.output.unused = choose(name, value, names::UNUSED, "use for the other bits")?
        }
        "src0_sel" if sources > 0 => instruction.sources[0].select = select()?,
        "src1_sel" if sources > 1 => instruction.sources[1].select = select()?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn apply_dpp(form: &mut Form, modifier: &Modifier, symbols: &Symbols) -> AsmResult<bool> {
    let up_to = |most: i64| symbols.number_in(modifier.value, 0..=most, &format!("`{}`", modifier.name));
    match (form, modifier.name) {
        (Form::Dpp8 { lanes, .. }, "dpp8") => *lanes = lane_list(modifier, 8, symbols)?,
        (Form::Dpp8 { fetch_inactive, .. } | Form::Dpp16(Dpp { fetch_inactive, .. }), "fi") => {
            *fetch_inactive = up_to(1)? == 1
        }
        (Form::Dpp16(dpp), "row_mask") => dpp.row_mask = up_to(15)? as u8,
        (Form::Dpp16(dpp), "bank_mask") => dpp.bank_mask = up_to(15)? as u8,
        // `bound_ctrl:0` is the older spelling, and sets the bit too.
        (Form::Dpp16(dpp), "bound_ctrl") => dpp.bound_ctrl = up_to(1).map(|_| true)?,
        (Form::Dpp16(dpp), name) if is_dpp_control(name) => dpp.control = dpp_control(modifier, symbols)?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn dpp_control(modifier: &Modifier, symbols: &Symbols) -> AsmResult<u16> {
    let name = modifier.name;
    if let Some(&(_, zero, least)) = names::DPP_ROWS.iter().find(|(known, ..)| *known == name) {
        return Ok(zero + symbols.number_in(modifier.value, least.into()..=15, &format!("`{name}`"))? as u16);
    }
    match names::DPP_MIRRORS.iter().find(|(known, _)| *known == name) {
        Some(&(_, control)) => Ok(control),
        None if name == "quad_perm" => Ok(lane_list(modifier, 4, symbols)? as u16),
        None => Err(unknown(name, modifier.range)),
    }
}

fn lane_list(modifier: &Modifier, lanes: usize, symbols: &Symbols) -> AsmResult<u32> {
    match &modifier.value.kind {
        ItemKind::List(items) if items.len() == lanes => pack(items, lanes.ilog2(), symbols),
        _ => Err(error(format!("expected a list of {lanes} lanes"), &modifier.value.range)),
    }
}
