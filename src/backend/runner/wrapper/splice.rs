//! Joins the prologue, a program and the epilogue into one piece of code.
//!
//! Invariant: the program keeps its address and its layout, so computed jumps, `s_getpc_b64` and its
//! constant data work unchanged. Only the ways in which it ends are redirected.

use crate::amd::Program;
use crate::amd::address::READ_GRANULE;
use crate::amd::code::encode;
use crate::amd::isa::{Flow, Form, Instruction, Traits};
use crate::amd::program::Located;

const S_NOP: u32 = 0xbf80_0000;

pub struct Spliced {
    pub bytes: Vec<u8>,
    /// The offset of every instruction.
    pub offsets: Vec<u32>,
    pub program_start: u32,
    /// Where the program's last instruction was and is, if it had to move.
    moved: Option<(u32, u32)>,
}

/// An error says why this program cannot be wrapped.
pub fn splice(prologue: &Program, program: &Program, epilogue: &Program) -> Result<Spliced, String> {
    let mut code = Spliced { bytes: Vec::new(), offsets: Vec::new(), program_start: 0, moved: None };
    let branch = program.target.generation().opcode("s_branch").expect("every generation has it");
    let branch = encode(&Instruction::blank(branch, Form::Native, program.wave))[0];
    let has_data = program.code.len() > program.end as usize;
    let needs_branch = program.entry > 0 || (has_data && program.end == 0);
    // Hardware wants the first instruction aligned, as the program's is.
    let length = prologue.code.len() + 4 * usize::from(needs_branch);
    (0..(length.next_multiple_of(READ_GRANULE) - length) / 4).for_each(|_| code.add_word(S_NOP));
    code.add(prologue);
    if needs_branch {
        code.add_word(branch);
    }
    let start = code.add(program);
    code.program_start = start;
    code.bytes.resize(code.bytes.len().next_multiple_of(4), 0);

    // Running off the end must not run into the data.
    let runs_off =
        |last: &&Located| last.next() == program.end && last.successors().last() == Some(program.end);
    if let Some(last) = program.instructions.iter().rfind(runs_off).filter(|_| has_data) {
        code.move_to_end(last, branch)?;
    }
    let exit = code.add(epilogue);
    let destination = |offset: u32| if offset == program.end { exit } else { start + offset };
    if needs_branch {
        code.aim(start - 4, destination(program.entry))?;
    }
    for located in &program.instructions {
        let moved = code.moved.filter(|&(from, _)| from == located.offset);
        let at = moved.map_or(start + located.offset, |(_, to)| to);
        if located.instruction.op.facts.flow == Flow::End {
            code.set_word(at, branch);
            code.aim(at, exit)?;
        } else if let Some(target) =
            located.branch_target().filter(|&to| to == program.end || moved.is_some())
        {
            code.aim(at, destination(target))?;
        }
    }
    Ok(code)
}

impl Spliced {
    /// Where an instruction at this offset would be in the program.
    pub fn program_offset(&self, offset: u32) -> Option<u32> {
        match self.moved {
            Some((from, to)) if to == offset => Some(from),
            _ => offset.checked_sub(self.program_start),
        }
    }

    /// Takes the bytes that a case has changed. They never lie among the instructions.
    pub fn set_constants(&mut self, program: &Program, changed: &[u8]) {
        let own = self.bytes[self.program_start as usize..].iter_mut();
        own.zip(changed.iter().zip(&program.code))
            .filter(|(_, (new, old))| new != old)
            .for_each(|(byte, (new, _))| *byte = *new);
    }

    fn end(&self) -> u32 {
        self.bytes.len() as u32
    }

    /// Returns where it starts.
    fn add(&mut self, part: &Program) -> u32 {
        let start = self.end();
        self.offsets.extend(part.instructions.iter().map(|located| start + located.offset));
        self.bytes.extend(&part.code);
        start
    }

    fn add_word(&mut self, word: u32) {
        self.offsets.push(self.end());
        self.bytes.extend(word.to_le_bytes());
    }

    fn set_word(&mut self, offset: u32, word: u32) {
        self.bytes[offset as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// Leaves a branch in its place.
    fn move_to_end(&mut self, last: &Located, branch: u32) -> Result<(), String> {
        let mnemonic = &last.instruction.op.mnemonic;
        if last.instruction.op.has(Traits::READS_PC) {
            return Err(format!("the runner's wrapper needs an `s_endpgm` after the last `{mnemonic}`"));
        }
        let (from, to) = (self.program_start + last.offset, self.end());
        self.bytes.extend_from_within(from as usize..(from + last.size) as usize);
        self.offsets.push(to);
        self.moved = Some((last.offset, to));
        (from..from + last.size).step_by(4).for_each(|offset| self.set_word(offset, S_NOP));
        self.set_word(from, branch);
        self.aim(from, to)
    }

    /// Sets the target of the branch at an offset.
    fn aim(&mut self, branch: u32, target: u32) -> Result<(), String> {
        let words = i16::try_from((i64::from(target) - i64::from(branch) - 4) / 4).map_err(
            |_| "the runner's wrapper is further from an end of the program than a branch reaches, 128 KiB",
        )?;
        self.bytes[branch as usize..][..2].copy_from_slice(&words.to_le_bytes());
        Ok(())
    }
}
