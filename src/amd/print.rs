//! Instructions as text in LLVM's syntax.
//!
//! Invariant: what [`disassemble`] prints assembles to the same bytes, here and in LLVM.

use std::fmt;

use super::isa::names::{self, FIRST_TRAP_REGISTER, WaitField};
use super::isa::{
    Class, Dimension, Encoding, Flow, Form, Generation, Instruction, Omod, Operand, OperandSlot, Place, Role,
    Source, Traits, Type,
};
use super::program::{self, Located};
use super::{Artefact, AssemblyOptions, code, rules};
use crate::base::diag::TextError;

/// A listing with one instruction to a line and its offset in a comment. Words that no instruction's
/// text would reproduce are printed as `.long`.
pub fn disassemble(code: &[u8], options: AssemblyOptions) -> String {
    let mut listing = String::new();
    let mut offset = 0;
    while offset < code.len() {
        let (text, note, size) = line(&code[offset..], offset as u32, options);
        listing += &format!("{text:<56} ; {offset:04x}{note}\n");
        offset += size;
    }
    listing
}

/// The listing of a file of bare code, or of a code object's instructions. The code object knows its
/// own chip and, if it has a kernel, its wave size.
pub fn disassemble_file(bytes: &[u8], options: AssemblyOptions) -> Result<String, TextError> {
    let (image, target) = program::read(Artefact::Binary(bytes), options.into())?;
    let wave = image.kernels.first().map_or(options.wave, |(_, descriptor)| descriptor.wave());
    Ok(disassemble(
        &image.code[image.text.start as usize..image.text.end as usize],
        AssemblyOptions { target, wave },
    ))
}

/// The text, the comment and the size of what `code` starts with.
fn line(code: &[u8], offset: u32, options: AssemblyOptions) -> (String, String, usize) {
    if code.len() < 4 {
        return (format!(".byte {:#04x}", code[0]), String::new(), 1);
    }
    let data = |size: u32, note: String| {
        let words = code[..size as usize].as_chunks().0.iter();
        let words: Vec<String> = words.map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
        (format!(".long {}", words.join(", ")), note, size as usize)
    };
    let Ok((instruction, size)) = code::decode(code, options) else { return data(4, String::new()) };
    if !instruction.op.assembles() {
        return data(size, format!(": {}", instruction.op.mnemonic));
    }
    if let Err(violation) = rules::check(&instruction, options.target) {
        return data(size, format!(": {}: {}", instruction.op.mnemonic, violation.message));
    }
    if !is_canonical(&instruction, &code[..size as usize]) {
        return data(size, format!(": {instruction}"));
    }
    let located = Located { instruction, offset, size, range: None };
    let note = located.branch_target().map_or(String::new(), |target| format!(" -> {target:04x}"));
    (located.instruction.to_string(), note, size as usize)
}

/// False if an unused bit is set, or if no text gives its literal or its `op_sel`.
fn is_canonical(instruction: &Instruction, bytes: &[u8]) -> bool {
    let has_op_sel = instruction.output.op_sel || instruction.sources.iter().any(|source| source.op_sel);
    instruction.operations().all(|own| (0..own.sources.len()).all(|index| keeps_literal(own, index)))
        && (!has_op_sel || instruction.op_sel_entries() > 0 || instruction.is_short_vector())
        && !has_unspoken_selects(instruction)
        && !has_odd_padding(instruction)
        && !has_descriptor_in_vcc(instruction)
        && hint_text(instruction).is_some()
        && !is_taken_for_bypass(instruction)
        && code::encode(instruction).iter().flat_map(|word| word.to_le_bytes()).eq(bytes.iter().copied())
}

fn keeps_literal(instruction: &Instruction, index: usize) -> bool {
    let (role, source) = (Role::Source(index), &instruction.sources[index]);
    let (slot, has_lit) = (instruction.slot(role), instruction.op.generation() != Generation::Rdna2);
    let Operand::Literal(word) = source.operand else { return true };
    let is_spelt = match instruction.for_integer(role, literal_value(instruction, role, word)) {
        None => false,
        Some(operand) => has_lit || slot.place == Place::Literal || operand == source.operand,
    };
    is_spelt && signed_double(source, slot).is_none_or(f64::is_finite)
}

/// The integer that text gives for a literal.
fn literal_value(instruction: &Instruction, role: Role, word: u32) -> i64 {
    if instruction.extends_literal(role) { (word as i32).into() } else { word.into() }
}

/// The hardware runs a buffer's descriptor in s104, s105 and `vcc`, but no text names those four.
fn has_descriptor_in_vcc(instruction: &Instruction) -> bool {
    matches!(instruction.op.encoding, Encoding::Mubuf | Encoding::Mtbuf)
        && instruction.operand(Role::Base) == Some(Operand::Scalar(names::SCALAR_REGISTERS - 2))
}

/// From RDNA3 on, LLVM has no `op_sel` for `v_cndmask_b16`, or for a product of vectors or matrices with no halves to pick.
fn has_unspoken_selects(instruction: &Instruction) -> bool {
    let (op, sources) = (instruction.op, &instruction.sources);
    let has_no_halves = match op.facts.class {
        Class::Matrix => {
            op.generation() == Generation::Rdna4 || !op.signature.results[0].ty.of_constants().is_16_bit()
        }
        _ => instruction.is_packed() && op.signature.sources[0].ty == Type::U32,
    };
    op.generation() != Generation::Rdna2
        && ((op.has(Traits::SIGN_MODIFIERS) && needs_op_sel(instruction))
            || (has_no_halves && sources.iter().any(|source| source.op_sel || !source.op_sel_hi)))
}

/// LLVM refuses `th:TH_ATOMIC_NT_RETURN scope:SCOPE_SYS`, whose bits mean a bypass in a load.
fn is_taken_for_bypass(instruction: &Instruction) -> bool {
    let memory = &instruction.memory;
    memory.glc && memory.hint == 2 && memory.scope == 3
}

/// Text pads a list of addresses with zeros, and only up to a whole word.
fn has_odd_padding(instruction: &Instruction) -> bool {
    let padding = &instruction.more_addresses[instruction.listed_addresses().count()..];
    padding.len() > 3 || padding.iter().any(|&register| register != 0)
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.form {
            Form::Native if self.op.allows(Form::Vop3) && !self.results.is_empty() => "_e32",
            Form::Native => "",
            Form::Vop3 => "_e64",
            Form::Sdwa => "_sdwa",
            Form::Dpp16(_) | Form::Dpp8 { .. } if self.is_short_vector() => "_dpp",
            Form::Dpp16(_) | Form::Dpp8 { .. } => "_e64_dpp",
        };
        write!(f, "{}{suffix}", self.op.mnemonic)?;
        let operands: Vec<String> = self.roles().into_iter().map(|role| operand_text(self, role)).collect();
        let modifiers = match self.op.encoding {
            _ if self.is_image() => image_modifiers(self),
            encoding if encoding.is_vector_alu() => alu_modifiers(self),
            _ => memory_modifiers(self),
        };
        let mut parts = [operands.join(", ")].into_iter().chain(modifiers).filter(|part| !part.is_empty());
        parts.try_for_each(|part| write!(f, " {part}"))?;
        self.second.iter().try_for_each(|second| write!(f, " :: {second}"))
    }
}

impl Operand {
    /// The text of this operand where it takes `count` registers.
    pub fn text(self, count: u8) -> String {
        let range = |prefix: &str, first: u8| match count {
            0 | 1 => format!("{prefix}{first}"),
            _ => format!("{prefix}[{first}:{}]", u32::from(first) + u32::from(count) - 1),
        };
        let is_named = |number: u8, width: u8| {
            self == Operand::Scalar(number) && (width == count || self == Operand::NULL)
        };
        if let Some((name, ..)) =
            names::NAMED_REGISTERS.iter().find(|&&(_, number, width)| is_named(number, width))
        {
            return (*name).to_owned();
        }
        match self {
            Operand::Vector(first) => range("v", first),
            Operand::Scalar(first @ ..FIRST_TRAP_REGISTER) => range("s", first),
            Operand::Scalar(first) => range("ttmp", first - FIRST_TRAP_REGISTER),
            Operand::Integer(value) => value.to_string(),
            Operand::Float(float) => float.text(count > 1).to_owned(),
            Operand::Literal(word) => format!("{word:#x}"),
            Operand::Immediate(half @ ..10) => half.to_string(),
            Operand::Immediate(half) => format!("{half:#x}"),
            Operand::Special(special) => format!("src_{}", special.name()),
        }
    }
}

fn operand_text(instruction: &Instruction, role: Role) -> String {
    let Some(operand) = instruction.operand(role) else { return "off".to_owned() };
    let generation = instruction.op.generation();
    match (operand, instruction.slot(role).ty) {
        (Operand::Immediate(0), _) if instruction.op.facts.flow == Flow::End => String::new(),
        _ if role == Role::Address && !instruction.more_addresses.is_empty() => {
            let list = [operand].into_iter().chain(instruction.listed_addresses());
            format!("[{}]", list.map(|register| register.text(1)).collect::<Vec<_>>().join(", "))
        }
        (Operand::Immediate(words), Type::Label) => (words as i16).to_string(),
        (Operand::Immediate(counts), Type::Counters) => {
            counters_text(&names::wait_fields(generation).map(|(_, field)| field), counts)
        }
        (Operand::Immediate(field), Type::Hwreg) => hwreg_text(field, generation),
        (Operand::Immediate(delays), Type::Delay) => delay_text(delays).unwrap_or_else(|| operand.text(1)),
        (Operand::Immediate(names::DEALLOC_VGPRS), Type::Message) => "sendmsg(MSG_DEALLOC_VGPRS)".to_owned(),
        _ if role == Role::Offset => signed_hex(instruction.memory.offset),
        (Operand::NULL, _) if role == Role::ScalarOffset && is_scalar_load(instruction) => {
            signed_hex(instruction.memory.offset)
        }
        _ => {
            let mut text = operand.text(instruction.registers(role));
            if matches!(operand, Operand::Vector(_)) && instruction.names_half(role) {
                text += if instruction.is_high_half(role) { ".h" } else { ".l" };
            }
            let Role::Source(index) = role else { return text };
            let (source, slot) = (&instruction.sources[index], instruction.slot(role));
            let text = constant_text(instruction, role, operand).unwrap_or(text);
            let text = signed_double(source, slot).map_or(text, |value| format!("{value:e}"));
            with_source_modifiers(text, source, instruction.allows_neg(index))
        }
    }
}

/// Of a constant whose usual text may stand for another.
fn constant_text(instruction: &Instruction, role: Role, operand: Operand) -> Option<String> {
    match operand {
        Operand::Float(float) if instruction.spells_both_halves() => {
            Some(format!("{:#x}", float.bits(Type::F16) * 0x1_0001))
        }
        Operand::Literal(word) if instruction.op.generation() != Generation::Rdna2 => {
            let value = literal_value(instruction, role, word);
            let text = if value < 0 { value.to_string() } else { operand.text(1) };
            let is_plain = instruction.slot(role).place == Place::Literal
                || instruction.for_integer(role, value) == Some(operand);
            Some(if is_plain { text } else { format!("lit({text})") })
        }
        _ => None,
    }
}

/// The value of an f64 literal that has `neg` or `abs`, which LLVM reads only as a float.
fn signed_double(source: &Source, slot: OperandSlot) -> Option<f64> {
    let is_one =
        slot.ty == Type::F64 && matches!(source.operand, Operand::Literal(_)) && (source.neg || source.abs);
    source.operand.constant(slot.ty).filter(|_| is_one).map(f64::from_bits)
}

fn is_scalar_load(instruction: &Instruction) -> bool {
    instruction.op.encoding == Encoding::Smem && instruction.op.facts.class == Class::Load
}

fn with_source_modifiers(text: String, source: &Source, shows_neg: bool) -> String {
    let text = match source.abs {
        true if text.starts_with("lit") => format!("abs({text})"),
        true => format!("|{text}|"),
        false => text,
    };
    match source.neg && shows_neg {
        // A minus sign would become part of the number.
        true if !source.abs && source.operand.constant(Type::U32).is_some() => format!("neg({text})"),
        true => format!("-{text}"),
        false if source.sext => format!("sext({text})"),
        false => text,
    }
}

fn signed_hex(value: i32) -> String {
    format!("{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs())
}

fn counters_text(counters: &[WaitField], immediate: u16) -> String {
    let known_bits = counters.iter().fold(0, |bits, counter| bits | counter.mask);
    let waiting = counters.iter().filter(|counter| counter.get(immediate) != counter.max());
    let parts: Vec<String> =
        waiting.map(|counter| format!("{}({})", counter.name, counter.get(immediate))).collect();
    if parts.is_empty() || immediate & !known_bits != 0 { format!("{immediate:#x}") } else { parts.join(" ") }
}

/// `None` if a field has a value with no name, or all are zero.
fn delay_text(delays: u16) -> Option<String> {
    let set = names::DELAY_FIELDS.iter().filter(|(field, _)| field.get(delays) != 0);
    let parts = set.map(|(field, values)| {
        Some(format!("{}({})", field.name, values.get(usize::from(field.get(delays)))?))
    });
    Some(parts.collect::<Option<Vec<_>>>()?.join(" | ")).filter(|_| (1..0x800).contains(&delays))
}

fn hwreg_text(field: u16, generation: Generation) -> String {
    let (id, offset, size) = (field & 63, field >> 6 & 31, (field >> 11) + 1);
    let name = names::hardware_registers(generation).iter().find(|&&(_, known)| known == id);
    let name = name.map_or(id.to_string(), |(name, _)| format!("HW_REG_{name}"));
    if (offset, size) == (0, 32) {
        format!("hwreg({name})")
    } else {
        format!("hwreg({name}, {offset}, {size})")
    }
}

fn list(name: &str, values: impl IntoIterator<Item = u32>) -> String {
    let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
    format!("{name}:[{}]", values.join(","))
}

/// `text` if the condition holds, and else nothing.
fn when(condition: bool, text: impl Into<String>) -> String {
    if condition { text.into() } else { String::new() }
}

fn alu_modifiers(instruction: &Instruction) -> Vec<String> {
    let (output, sources) = (&instruction.output, &instruction.sources[..instruction.op.field_sources()]);
    let flags = |name: &str, default: bool, flags: Vec<bool>| {
        when(flags.contains(&!default), list(name, flags.into_iter().map(u32::from)))
    };
    let each = |flag: fn(&Source) -> bool| sources.iter().map(flag).collect::<Vec<bool>>();
    let op_sel = instruction.sources.iter().map(|source| source.op_sel).chain([output.op_sel]);
    let entries = Some(instruction.op_sel_entries()).filter(|&entries| entries > 0).unwrap_or(usize::MAX);
    let mut parts =
        vec![when(needs_op_sel(instruction), flags("op_sel", false, op_sel.take(entries).collect()))];
    if let Some((name, _)) = instruction.selector_modifier().filter(|_| instruction.selector != 0) {
        parts.push(format!("{name}:{}", instruction.selector));
    }
    if instruction.is_packed() {
        parts.push(flags("op_sel_hi", !instruction.is_mixed(), each(|source| source.op_sel_hi)));
        parts.push(when(!instruction.is_mixed(), flags("neg_lo", false, each(|source| source.neg))));
        parts.push(flags("neg_hi", false, each(|source| source.neg_hi)));
    }
    parts.push(when(output.clamp, "clamp"));
    parts.push(when(output.omod != Omod::None, names::OMODS[output.omod as usize].0));
    parts.extend(form_modifiers(instruction));
    parts
}

/// Whether some operand has `op_sel`, and no `.h` that says so.
fn needs_op_sel(instruction: &Instruction) -> bool {
    let is_unsaid = |role| {
        let is_said =
            instruction.names_half(role) && matches!(instruction.operand(role), Some(Operand::Vector(_)));
        instruction.is_high_half(role) && !is_said && !matches!(role, Role::Result(1..))
    };
    instruction.roles().into_iter().any(is_unsaid)
}

fn form_modifiers(instruction: &Instruction) -> Vec<String> {
    match instruction.form {
        Form::Native | Form::Vop3 => Vec::new(),
        Form::Sdwa => {
            let output = &instruction.output;
            let (select, unused) =
                (names::SELECTS[output.select as usize].0, names::UNUSED[output.unused as usize].0);
            let result = when(instruction.allows_clamp(), format!("dst_sel:{select} dst_unused:{unused}"));
            let sources = instruction.sources.iter().take(2).enumerate();
            let selects = sources.map(|(index, source)| {
                format!("src{index}_sel:{}", names::SELECTS[source.select as usize].0)
            });
            [result].into_iter().chain(selects).collect()
        }
        Form::Dpp16(dpp) => vec![
            names::dpp_control(dpp.control).unwrap_or_default(),
            format!("row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask),
            when(dpp.bound_ctrl, "bound_ctrl:1"),
            when(dpp.fetch_inactive, "fi:1"),
        ],
        Form::Dpp8 { lanes, fetch_inactive, .. } => {
            vec![list("dpp8", (0..8).map(|lane| lanes >> (3 * lane) & 7)), when(fetch_inactive, "fi:1")]
        }
    }
}

/// `None` for a value that has no name.
fn hint_text(instruction: &Instruction) -> Option<String> {
    let (op, memory) = (instruction.op, &instruction.memory);
    let value = memory.hint | u8::from(memory.glc);
    let mut named = names::temporal_hints(op.facts.class).iter().filter(|&&(_, own)| own == value);
    // For the whole system, 3 means that the access goes round the caches.
    let is_bypass = value == 3 && memory.scope == 3 && op.facts.class != Class::Atomic;
    let (name, _) = if is_bypass { named.next_back() } else { named.next() }?;
    Some(when(value != 0 && op.generation() == Generation::Rdna4, format!("th:TH_{name}")))
}

fn image_modifiers(instruction: &Instruction) -> Vec<String> {
    let (memory, image) = (&instruction.memory, &instruction.image);
    vec![
        when(image.dmask != 0, format!("dmask:{:#x}", image.dmask)),
        format!("dim:{}{}", Dimension::PREFIX, Dimension::NAMED[image.dimension as usize].0),
        when(image.unorm, "unorm"),
        when(memory.glc, "glc"),
        when(memory.slc, "slc"),
        when(memory.dlc, "dlc"),
        when(image.r128, "r128"),
        when(image.a16, "a16"),
        when(memory.tfe, "tfe"),
        when(image.lwe, "lwe"),
        when(image.d16, "d16"),
    ]
}

fn memory_modifiers(instruction: &Instruction) -> Vec<String> {
    let (op, memory) = (instruction.op, &instruction.memory);
    let format = (op.encoding == Encoding::Mtbuf).then(|| {
        let named = names::buffer_format_names(op.generation()).find(|&(_, number)| number == memory.format);
        named.map_or_else(|| format!("format:{}", memory.format), |(name, _)| format!("format:[{name}]"))
    });
    let offset = match op.encoding {
        Encoding::Smem => when(
            memory.scalar_offset != Some(Operand::NULL) && is_scalar_load(instruction),
            format!("offset:{}", signed_hex(memory.offset)),
        ),
        _ if op.has(Traits::TWO_OFFSETS) => format!("offset0:{}", memory.offset),
        _ => format!("offset:{}", memory.offset),
    };
    vec![
        format.unwrap_or_default(),
        when(memory.idxen, "idxen"),
        when(memory.offen, "offen"),
        when(memory.offset != 0, offset),
        when(memory.offset1 != 0, format!("offset1:{}", memory.offset1)),
        when(memory.glc && op.generation() != Generation::Rdna4, "glc"),
        hint_text(instruction).unwrap_or_default(),
        when(memory.scope != 0, format!("scope:{}", names::SCOPES[usize::from(memory.scope)])),
        when(memory.slc, "slc"),
        when(memory.dlc, "dlc"),
        when(memory.lds, "lds"),
        when(memory.tfe, "tfe"),
        when(memory.gds, "gds"),
    ]
}
