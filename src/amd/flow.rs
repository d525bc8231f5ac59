//! Finds the instructions of an image by following its branches, so that data among them does no harm.
//!
//! A dead end is an instruction that a correct program may have and must not reach: a trap, a message, a clock.
//! It is left out, so a wave that does arrive there faults. If every wave would, it is an error at once.

use std::collections::{BTreeMap, BTreeSet};

use super::image::CodeImage;
use super::isa::{Flow, Type};
use super::program::Located;
use super::{AssemblyOptions, code, rules};
use crate::base::diag::TextError;

/// As many as assembly text may have lines.
const MOST_INSTRUCTIONS: usize = 1_000_000;

#[derive(Default)]
pub struct Reachable {
    /// By offset.
    pub instructions: BTreeMap<u32, Located>,
    /// What each is, and why it does not run.
    pub dead_ends: BTreeMap<u32, String>,
}

pub struct Walker<'a> {
    pub image: &'a CodeImage,
    pub options: AssemblyOptions,
    /// Why an instruction cannot be lowered, if it cannot.
    pub refusal: &'a dyn Fn(&Located) -> Option<String>,
}

impl Walker<'_> {
    /// What a wave starting at `entry` may come to.
    pub fn reachable(&self, entry: u32) -> Result<Reachable, TextError> {
        let (image, mut found) = (self.image, self.follow(entry)?);
        if found.instructions.values().any(Located::is_computed_jump) {
            // No call leads into another kernel, and leaving those out saves compiling them.
            let kernels = image.kernels.iter().filter(|_| image.kernels.len() > 1);
            let others = kernels.filter_map(|(name, _)| self.follow(*image.labels.get(name)?).ok());
            let others: BTreeSet<u32> = others.flat_map(|other| other.instructions.into_keys()).collect();
            let swept = self.sweep();
            found.dead_ends.extend(swept.dead_ends);
            for (offset, located) in swept.instructions.into_iter().filter(|(at, _)| !others.contains(at)) {
                found.instructions.entry(offset).or_insert(located);
            }
            check_count(found.instructions.len())?;
        }
        Ok(found)
    }

    /// The instructions at offsets that are known.
    pub fn at_offsets(&self, offsets: &[u32]) -> Result<Reachable, TextError> {
        let runnable = |&offset: &u32| Ok((offset, self.runnable(self.decode(offset)?)?));
        let instructions = offsets.iter().map(runnable).collect::<Result<_, TextError>>()?;
        Ok(Reachable { instructions, ..Reachable::default() })
    }

    fn follow(&self, entry: u32) -> Result<Reachable, TextError> {
        let (text, mut found) = (&self.image.text, Reachable::default());
        let (mut waiting, mut may_turn_away) = (vec![entry], false);
        while let Some(offset) = waiting.pop() {
            if offset == text.end || found.instructions.contains_key(&offset) {
                continue;
            }
            let located = self.decode(offset)?;
            if may_turn_away && let Some(what) = self.dead_end(&located) {
                found.dead_ends.insert(offset, what);
                continue;
            }
            let located = self.runnable(located)?;
            may_turn_away |= located.successors().count() > 1 || located.is_computed_jump();
            if located.branch_target().is_some_and(|target| target < text.start || target > text.end) {
                return Err(located.error("this branch leaves the program"));
            }
            waiting.extend(located.successors());
            found.instructions.insert(offset, located);
            check_count(found.instructions.len())?;
        }
        Ok(found)
    }

    /// Everything that a computed jump could go to. Assembly tells instructions from data. In machine
    /// code, any word may be one, if it can run.
    fn sweep(&self) -> Reachable {
        let (image, mut found) = (self.image, Reachable::default());
        let is_assembly = !image.lines.is_empty();
        let mut waiting = if is_assembly { image.written.clone() } else { vec![image.text.start] };
        let mut seen = BTreeSet::new();
        while let Some(offset) = waiting.pop().filter(|_| found.instructions.len() <= MOST_INSTRUCTIONS) {
            if !image.text.contains(&offset) || !seen.insert(offset) {
                continue;
            }
            let located = self.decode(offset).ok();
            if let Some(what) = located.as_ref().and_then(|located| self.dead_end(located)) {
                found.dead_ends.insert(offset, what);
                waiting.extend(located.filter(|_| !is_assembly).map(|located| located.next()));
                continue;
            }
            let located = located.and_then(|located| self.runnable(located).ok());
            if is_assembly {
                waiting.extend(located.iter().flat_map(Located::successors));
            } else {
                waiting.push(located.as_ref().map_or(offset + 4, Located::next));
            }
            let located = located.filter(|located| is_assembly || (self.refusal)(located).is_none());
            found.instructions.extend(located.map(|located| (offset, located)));
        }
        found
    }

    fn dead_end(&self, located: &Located) -> Option<String> {
        let op = located.instruction.op;
        // Whether these run depends on the message or the register.
        let is_doubtful =
            op.signature.sources.iter().any(|slot| matches!(slot.ty, Type::Message | Type::Hwreg));
        let why = match op.refusal() {
            Some(reason) => (op.facts.flow == Flow::DeadEnd).then(|| reason.to_owned()),
            None if is_doubtful => (self.refusal)(located),
            None => self.undefined_symbol(located).map(|error| error.message.clone()),
        };
        Some(format!("`{}`: {}", op.mnemonic, why?))
    }

    /// A compiler may compute an address long before it knows that it will use it, so in a kernel only the use
    /// fails. That takes the whole address, which an absolute one may not be: an offset into LDS has 32 bits.
    fn undefined_symbol(&self, located: &Located) -> Option<&TextError> {
        let (_, used) = self.image.undefined_uses.range(located.offset..located.next()).next()?;
        (self.image.kernels.is_empty() || !used.is_relative).then(|| &self.image.undefined[used.index])
    }

    fn decode(&self, offset: u32) -> Result<Located, TextError> {
        let code = self.image.code.get(offset as usize..self.image.text.end as usize).unwrap_or_default();
        let (instruction, size) = code::decode(code, self.options).map_err(|why| self.error(offset, why))?;
        Ok(Located { instruction, offset, size, range: self.image.line_at(offset) })
    }

    fn runnable(&self, located: Located) -> Result<Located, TextError> {
        let (op, fail) = (located.instruction.op, |message| self.error(located.offset, message));
        if let Some(reason) = op.refusal() {
            return Err(fail(format!("`{}` does not run: {reason}", op.mnemonic)));
        }
        rules::check(&located.instruction, self.options.target).map_err(|violation| {
            fail(format!("this `{}` is not legal: {}", op.mnemonic, violation.message))
        })?;
        self.undefined_symbol(&located).map_or(Ok(located), |error| Err(error.clone()))
    }

    fn error(&self, offset: u32, message: String) -> TextError {
        match self.image.line_at(offset) {
            Some(range) => TextError::new(format!("this line is reached, and {message}"), range),
            None => TextError::new(format!("at offset {offset:#x}: {message}"), None),
        }
    }
}

fn check_count(count: usize) -> Result<(), TextError> {
    if count > MOST_INSTRUCTIONS {
        return Err(TextError::new("the program has more than the limit of a million instructions", None));
    }
    Ok(())
}
