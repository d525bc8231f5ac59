//! Matches a mnemonic and its operands to one form of a row in the opcode table.

use super::lines::Word;
use super::modifiers::{self, Modifier};
use super::parse::{Item, ItemKind};
use super::sections::Fixup;
use super::symbols::Symbols;
use super::{AsmResult, error, immediates, operand};
use crate::amd::isa::{
    Dpp, Encoding, Flow, Form, Generation, Instruction, Opcode, Operand, Role, Target, Traits, Type,
};
use crate::amd::{AssemblyOptions, rules};
use crate::base::diag::{self, TextError};

/// The longest comes first.
const SUFFIXES: [&str; 5] = ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp"];

/// What other generations call an instruction, for the message: LLVM does not take these.
const OTHER_NAMES: [(&str, &str); 12] = [
    ("v_add_u32", "v_add_nc_u32"),
    ("v_sub_u32", "v_sub_nc_u32"),
    ("v_subrev_u32", "v_subrev_nc_u32"),
    ("v_add_i32", "v_add_nc_i32"),
    ("v_sub_i32", "v_sub_nc_i32"),
    ("v_add_u16", "v_add_nc_u16"),
    ("v_sub_u16", "v_sub_nc_u16"),
    ("v_addc_co_u32", "v_add_co_ci_u32"),
    ("v_subb_co_u32", "v_sub_co_ci_u32"),
    ("v_lshl_b32", "v_lshlrev_b32"),
    ("v_lshr_b32", "v_lshrrev_b32"),
    ("v_ashr_i32", "v_ashrrev_i32"),
];

pub struct Mnemonic {
    op: &'static Opcode,
    suffix: &'static str,
}

impl Mnemonic {
    pub fn find<'a>(
        name: &str,
        word: &Word,
        target: Target,
        macros: impl Iterator<Item = &'a str>,
    ) -> AsmResult<Mnemonic> {
        let split = SUFFIXES.iter().find_map(|&suffix| Some((name.strip_suffix(suffix)?, suffix)));
        let (bare, suffix) = split.unwrap_or((name, ""));
        let generation = target.generation();
        let Some(op) = generation.opcode(bare) else {
            let renamed = OTHER_NAMES.iter().find(|(other, _)| *other == bare);
            let elsewhere = || Generation::ALL.into_iter().find_map(|other| other.opcode(bare));
            let known = macros.chain(generation.opcodes().iter().map(|op| -> &str { op.mnemonic }));
            let help = renamed
                .map(|(_, name)| format!("{generation} has `{name}`"))
                .or_else(|| {
                    elsewhere().map(|op| format!("{generation} does not have it; `{}` does", op.targets[0]))
                })
                .or_else(|| diag::suggest(bare, known));
            return Err(word.error(format!("unknown instruction `{}`", word.name)).with_help(help));
        };
        if op.assembles() && !op.targets.contains(&target) {
            let help = format!("the target `{}` has it", op.targets[0]);
            return Err(word.error(format!("`{bare}` is not an instruction of {target}")).with_help(help));
        }
        Ok(Mnemonic { op, suffix })
    }

    /// The bare opcode, if it is refused and so has no operands to read.
    pub fn stand_in(&self, options: AssemblyOptions) -> Option<Instruction> {
        (!self.op.assembles()).then(|| Instruction::blank(self.op, Form::Native, options.wave))
    }

    /// The instruction of the rest of the line, and what of it waits for a label.
    pub fn assemble(
        &self,
        word: &Word,
        symbols: &Symbols,
        options: AssemblyOptions,
    ) -> AsmResult<(Instruction, Option<Fixup>)> {
        if let Some(reason) = self.op.refusal().filter(|_| !self.op.assembles()) {
            return Err(word.error(format!("`{}` does not run: {reason}", self.op.mnemonic)));
        }
        let items = word.operands()?;
        let Some((Item { kind: ItemKind::Second(name, second_items), range }, items)) = items.split_last()
        else {
            if self.op.encoding == Encoding::Vopd {
                return Err(word.error("a dual instruction needs `::` and a second operation"));
            }
            return self.assemble_one(word, items, symbols, options);
        };
        let second_word = word.line.word_at(range.start);
        let second =
            Mnemonic::find(&name.to_ascii_lowercase(), &second_word, options.target, std::iter::empty())?;
        if let Some((_, word)) = [(self, word), (&second, &second_word)]
            .into_iter()
            .find(|(own, _)| own.op.encoding != Encoding::Vopd)
        {
            return Err(word.error("`::` joins two operations whose names start with `v_dual_`"));
        }
        let (mut first, first_fixup) = self.assemble_one(word, items, symbols, options)?;
        let (second, second_fixup) = second.assemble_one(&second_word, second_items, symbols, options)?;
        if first_fixup.is_some() && second_fixup.is_some() {
            return Err(error(rules::ONE_LITERAL, range));
        }
        first.second = Some(Box::new(second));
        rules::check(&first, options.target).map_err(|violation| TextError::new(violation.message, None))?;
        Ok((first, first_fixup.or(second_fixup)))
    }

    /// In the first form that  its operands fit.
    fn assemble_one(
        &self,
        word: &Word,
        items: &[Item],
        symbols: &Symbols,
        options: AssemblyOptions,
    ) -> AsmResult<(Instruction, Option<Fixup>)> {
        let is_symbol = |name: &str| self.op.encoding.is_scalar_alu() || symbols.is_defined(name);
        let (operands, modifiers) = modifiers::separate(items, is_symbol)?;
        let mut failure = None;
        for form in self.forms(&operands, &modifiers) {
            let instruction = Instruction::blank(self.op, form, options.wave);
            let mut draft = PartialInstruction {
                instruction,
                fixup: None,
                has_op_sel: modifiers.iter().any(|own| own.name == "op_sel"),
                symbols,
            };
            match draft.fill(word, &operands, &modifiers, options.target) {
                Ok(()) => return Ok((draft.instruction, draft.fixup)),
                // VOP3 takes the most, so its complaint is the real one.
                Err(error) if failure.is_none() || form.is_vop3() => failure = Some(error),
                Err(_) => {}
            }
        }
        let asked = self.asked_form(&operands, &modifiers).map_or(self.suffix, Form::name);
        Err(failure.unwrap_or_else(|| word.error(format!("`{}` has no {asked} form", self.op.mnemonic))))
    }

    fn forms(&self, operands: &[&Item], modifiers: &[Modifier]) -> Vec<Form> {
        let is_long = matches!(self.op.encoding, Encoding::Vop3 | Encoding::Vop3p);
        let was_short = self.op.has(Traits::WAS_SHORT);
        let mut forms = match (self.suffix, self.asked_form(operands, modifiers)) {
            ("_e64_dpp", Some(form)) if !is_long => vec![form.in_vop3()],
            ("", Some(form)) if form.is_dpp() => vec![form, form.in_vop3()],
            (_, Some(form)) => vec![form],
            ("_e32", _) if is_long && !was_short => Vec::new(),
            ("_e32", _) => vec![Form::Native],
            ("_e64", _) if is_long && !was_short => vec![Form::Native],
            ("_e64", _) => vec![Form::Vop3],
            _ => vec![Form::Native, Form::Vop3, Form::Sdwa],
        };
        forms.retain(|&form| self.op.allows(form));
        forms
    }

    /// SDWA or DPP, if the suffix or else a modifier calls for it.
    fn asked_form(&self, operands: &[&Item], modifiers: &[Modifier]) -> Option<Form> {
        let has = |wanted: fn(&str) -> bool| modifiers.iter().any(|modifier| wanted(modifier.name));
        let has_sext =
            || operands.iter().any(|item| matches!(&item.kind, ItemKind::Call(name, _) if name == "sext"));
        let is_integer = || self.op.signature.sources.first().is_some_and(|slot| !slot.ty.is_float());
        match self.suffix {
            "" | "_dpp" | "_e64_dpp" if has(|name| name == "dpp8") => {
                Some(Form::Dpp8 { lanes: 0, fetch_inactive: false, is_vop3: false })
            }
            "" | "_dpp" | "_e64_dpp" if !self.suffix.is_empty() || has(modifiers::is_dpp) => {
                Some(Form::Dpp16(Dpp { row_mask: 15, bank_mask: 15, ..Dpp::default() }))
            }
            "" if has(modifiers::is_sdwa) || (has_sext() && is_integer()) => Some(Form::Sdwa),
            "_sdwa" => Some(Form::Sdwa),
            _ => None,
        }
    }
}

/// An instruction of one form, on its way to being complete.
pub struct PartialInstruction<'a> {
    pub instruction: Instruction,
    pub fixup: Option<Fixup>,
    /// Whether the text has `op_sel:`, with which `.l` and `.h` have to agree.
    pub has_op_sel: bool,
    pub symbols: &'a Symbols,
}

impl PartialInstruction<'_> {
    fn fill(
        &mut self,
        word: &Word,
        operands: &[&Item],
        modifiers: &[Modifier],
        target: Target,
    ) -> AsmResult<()> {
        modifiers::apply(self, word, modifiers)?;
        if let Some(counters) = immediates::counter_list(&self.instruction, operands, self.symbols, target) {
            self.instruction.sources[0].operand = Operand::Immediate(counters?);
            return Ok(());
        }
        let roles = self.written_roles(word, operands)?;
        let pairs = || roles.iter().copied().zip(operands.iter().copied());
        // The base goes first, since it decides how wide the address is.
        for (role, item) in pairs()
            .filter(|(role, _)| *role == Role::Base)
            .chain(pairs().filter(|(role, _)| *role != Role::Base))
        {
            operand::fill(self, role, item)?;
        }
        self.instruction.tie_operands();
        rules::check(&self.instruction, target).map_err(|violation| {
            let at_fault = pairs().find(|&(role, _)| Some(role) == violation.role);
            TextError::new(violation.message, at_fault.map(|(_, item)| item.range.clone()))
        })
    }

    /// One role for each operand. Text may leave out `vcc`, a scalar load's offset and `s_endpgm`'s code.
    fn written_roles(&self, word: &Word, operands: &[&Item]) -> AsmResult<Vec<Role>> {
        let instruction = &self.instruction;
        let all = instruction.roles();
        let is_optional = |role: Role| match instruction.op.encoding {
            Encoding::Smem => role == Role::ScalarOffset && !instruction.results.is_empty(),
            Encoding::Sopp => instruction.op.facts.flow == Flow::End,
            _ => {
                instruction.slot(role).ty == Type::Mask
                    && rules::Accepts::of(instruction, role) == rules::Accepts::Vcc
            }
        };
        let required: Vec<Role> = all.iter().copied().filter(|&role| !is_optional(role)).collect();
        match operands.len() {
            count if count == all.len() => Ok(all),
            count if count == required.len() => Ok(required),
            _ => Err(self.wrong_count(word, operands, all.len())),
        }
    }

    fn wrong_count(&self, word: &Word, operands: &[&Item], expected: usize) -> TextError {
        let (op, extra) = (self.instruction.op, operands.get(expected));
        let is_modifier =
            |&name: &&str| name != "off" && !op.encoding.is_scalar_alu() && !self.symbols.is_defined(name);
        if let Some((item, name)) = extra.and_then(|item| Some((item, item.word().filter(is_modifier)?))) {
            return modifiers::unknown(name, &item.range);
        }
        let plural = if expected == 1 { "" } else { "s" };
        let message = format!("`{}` takes {expected} operand{plural}, not {}", op.mnemonic, operands.len());
        let returns = op.returns_on_request() && !op.returns_in_place();
        let modifier = if op.generation() == Generation::Rdna4 { "th:TH_ATOMIC_RETURN" } else { "glc" };
        let help = returns.then(|| format!("an atomic has a result if it has `{modifier}`, and only then"));
        error(message, extra.map_or(&word.range, |item| &item.range)).with_help(help)
    }
}
