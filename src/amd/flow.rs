//! Finds the instructions of an image by following its branches, so that data among them does no harm.

use std::collections::{BTreeMap, BTreeSet};

use super::image::CodeImage;
use super::isa::{Flow, Opcode};
use super::program::{Located, Program};
use super::{Options, code, rules};
use crate::base::diag::TextError;

/// As many as assembly text may have lines.
const MOST_INSTRUCTIONS: usize = 1_000_000;

/// The instructions that a wave starting at `entry` may execute, by rising offset.
pub fn instructions(
    image: &CodeImage,
    entry: u32,
    options: Options,
    can_run: &dyn Fn(&Located) -> bool,
) -> Result<Vec<Located>, TextError> {
    let mut found = follow(image, entry, options)?;
    if found.values().any(Located::is_computed_jump) {
        // No call leads into another kernel, and leaving those out saves compiling them.
        let entries = image.kernels.iter().filter_map(|(name, _)| image.labels.get(name));
        let others = entries.filter_map(|&other| follow(image, other, options).ok());
        let others: BTreeMap<u32, Located> = others.filter(|_| image.kernels.len() > 1).flatten().collect();
        for located in
            sweep(image, options, can_run).into_iter().filter(|located| !others.contains_key(&located.offset))
        {
            found.entry(located.offset).or_insert(located);
            check_count(found.len())?;
        }
    }
    Ok(found.into_values().collect())
}

/// The `s_trap` or other instruction that does not run, and that the one at `site` leads to.
pub fn refused_after(program: &Program, site: u32) -> Option<&'static Opcode> {
    let options = Options { target: program.target, wave: program.wave };
    let decode = |offset: u32| code::decode(program.code.get(offset as usize..)?, options).ok();
    let next = program.instructions[program.index_at(site)?].successors().filter_map(decode);
    next.map(|(instruction, _)| instruction.op).find(|op| op.refusal().is_some())
}

/// The instructions at offsets that are known, by rising offset.
pub fn instructions_at(
    image: &CodeImage,
    offsets: &[u32],
    options: Options,
) -> Result<Vec<Located>, TextError> {
    BTreeSet::from_iter(offsets).into_iter().map(|&offset| runnable_at(image, offset, options)).collect()
}

fn follow(image: &CodeImage, entry: u32, options: Options) -> Result<BTreeMap<u32, Located>, TextError> {
    let mut found = BTreeMap::new();
    let (mut waiting, mut may_turn_away) = (vec![entry], false);
    while let Some(offset) = waiting.pop() {
        if offset == image.text.end || found.contains_key(&offset) {
            continue;
        }
        // It gets no instruction, so a wave that does arrive there faults.
        if may_turn_away && is_dead_end(image.code.get(offset as usize..).unwrap_or_default(), options) {
            continue;
        }
        let located = runnable_at(image, offset, options)?;
        may_turn_away |= located.successors().count() > 1 || located.is_computed_jump();
        if located.branch_target().is_some_and(|target| target < image.text.start || target > image.text.end)
        {
            return Err(located.error("this branch leaves the program"));
        }
        waiting.extend(located.successors());
        found.insert(offset, located);
        check_count(found.len())?;
    }
    Ok(found)
}

fn is_dead_end(code: &[u8], options: Options) -> bool {
    code::decode(code, options).is_ok_and(|(instruction, _)| instruction.op.facts.flow == Flow::DeadEnd)
}

fn check_count(count: usize) -> Result<(), TextError> {
    if count > MOST_INSTRUCTIONS {
        return Err(TextError::new("the program has more than the limit of a million instructions", None));
    }
    Ok(())
}

/// Every instruction that a computed jump could go to. Assembly tells instructions from data. In machine
/// code, any word may be one, if it can run.
fn sweep(image: &CodeImage, options: Options, can_run: &dyn Fn(&Located) -> bool) -> Vec<Located> {
    let is_assembly = !image.lines.is_empty();
    let mut waiting = if is_assembly { image.written.clone() } else { vec![image.text.start] };
    let (mut seen, mut found) = (BTreeSet::new(), Vec::new());
    while let Some(offset) = waiting.pop().filter(|_| found.len() <= MOST_INSTRUCTIONS) {
        if !image.text.contains(&offset) || !seen.insert(offset) {
            continue;
        }
        let located = runnable_at(image, offset, options).ok();
        if is_assembly {
            waiting.extend(located.iter().flat_map(Located::successors));
            found.extend(located);
        } else {
            waiting.push(located.as_ref().map_or(offset + 4, Located::next));
            found.extend(located.filter(can_run));
        }
    }
    found
}

fn runnable_at(image: &CodeImage, offset: u32, options: Options) -> Result<Located, TextError> {
    let range = image.line_at(offset);
    let fail = |message: String| match range {
        Some(_) => TextError::new(format!("this line is reached, and {message}"), range.clone()),
        None => TextError::new(format!("at offset {offset:#x}: {message}"), None),
    };
    let code = image.code.get(offset as usize..image.text.end as usize).unwrap_or_default();
    let (instruction, size) = code::decode(code, options).map_err(fail)?;
    let mnemonic = &instruction.op.mnemonic;
    if let Some(reason) = instruction.op.refusal() {
        return Err(fail(format!("`{mnemonic}` does not run: {reason}")));
    }
    let illegal =
        |violation: rules::Violation| fail(format!("this `{mnemonic}` is not legal: {}", violation.message));
    rules::check(&instruction, options.target).map_err(illegal)?;
    Ok(Located { instruction, offset, size, range })
}
