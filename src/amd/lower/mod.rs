//! Turns a program into blocks of `ir`, by asking each instruction's row for its meaning.
//!
//! Every back end runs these blocks, so they agree on what an instruction does.

pub mod alu;
mod cache;
mod exit;
mod listing;
mod masks;
pub mod variables;
mod wave;

use std::collections::BTreeSet;

pub use cache::Lowerings;
use exit::Exit;
pub use listing::listing;
pub use wave::Wave;

use super::Program;
use super::address::{LDS_APERTURE, SCRATCH_APERTURE};
use super::isa::{Instruction, Traits};
use super::launch::Mode;
use super::ops::Meaning;
use super::program::Located;
use crate::base::diag::TextError;
use crate::ir::{self, Block, Builder, Op, Position, Value, Wide};

/// In instructions. A shader can only be cut between blocks.
const LONGEST_BLOCK: usize = 512;

/// How finely a program is cut into blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grain {
    /// At branches and their targets. A computed jump into the middle of a block faults.
    Branches,
    /// At every instruction, and every register holds its plain value between two of them.
    Instructions,
}

pub struct Lowered {
    /// In the order of the code, and then the block that resolves computed jumps, if there are any.
    pub blocks: Vec<Block>,
    /// The offset of each block's first instruction.
    pub offsets: Vec<u32>,
    pub entry: Position,
}

/// The first instruction of a program that is certain to need each kind of memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryNeeds<'a> {
    pub lds: Option<&'a Located>,
    pub scratch: Option<&'a Located>,
}

/// Finds what a program needs, or its first instruction that cannot run.
pub fn check(program: &Program, mode: Mode) -> Result<MemoryNeeds<'_>, TextError> {
    let lowered = program.lowered(mode, Grain::Branches)?;
    let first_access = |aperture: u64| {
        lowered.blocks.iter().flat_map(|block| &block.nodes).find_map(|node| match &node.op {
            Op::Memory(access) if node.arguments[2] == Wide::from(aperture).hi => {
                program.instructions.get(program.index_at(access.site)?)
            }
            _ => None,
        })
    };
    // A kernel that calls holds every function of its file, and those of other kernels too.
    let has_others = program.kernel.is_some() && program.instructions.iter().any(Located::is_computed_jump);
    Ok(MemoryNeeds {
        lds: first_access(LDS_APERTURE).filter(|_| !has_others),
        scratch: first_access(SCRATCH_APERTURE),
    })
}

/// Why the instruction could not run as a part of the program, if it could not.
pub fn refusal(program: &Program, located: &Located) -> Option<String> {
    lower_instruction(&Wave::new(program, Mode::default(), true, located), &located.instruction).err()
}

fn lower(program: &Program, mode: Mode, grain: Grain) -> Result<Lowered, TextError> {
    let mut cuts = Cuts::new(program, mode, grain);
    // Lowering can find a new start of a block or a write to MODE. Each is found only once.
    loop {
        let (blocks, found) = cuts.blocks()?;
        let sets_mode =
            blocks.iter().flat_map(|block| &block.nodes).any(|node| node.op == Op::Set(variables::MODE));
        if found.iter().all(|offset| cuts.block_at(*offset).is_some()) && !(sets_mode && cuts.is_mode_fixed) {
            let entry = cuts.position(program.entry, program.entry);
            let blocks =
                if grain == Grain::Branches { ir::choose_shares(blocks) } else { without_shares(blocks) };
            return Ok(Lowered { blocks, offsets: cuts.starts, entry });
        }
        cuts.add_starts(found);
        cuts.is_mode_fixed &= !sets_mode;
    }
}

fn without_shares(mut blocks: Vec<Block>) -> Vec<Block> {
    let sets =
        blocks.iter_mut().flat_map(|block| &mut block.nodes).filter(|node| matches!(node.op, Op::Set(_)));
    sets.for_each(|node| node.arguments.truncate(1));
    blocks
}

struct Cuts<'a> {
    program: &'a Program,
    /// What the program starts with.
    mode: Mode,
    /// No instruction is known to change MODE.
    is_mode_fixed: bool,
    /// The offsets at which blocks start, rising.
    starts: Vec<u32>,
}

impl<'a> Cuts<'a> {
    fn new(program: &'a Program, mode: Mode, grain: Grain) -> Cuts<'a> {
        let mut cuts = Cuts { program, mode, is_mode_fixed: true, starts: Vec::new() };
        let mut starts = BTreeSet::from([program.entry]);
        let mut previous_end = None;
        let longest = if grain == Grain::Instructions { 1 } else { LONGEST_BLOCK };
        for (index, located) in program.instructions.iter().enumerate() {
            // The audit knows which loads are unfinished at a block's start, and a relative move may meet one.
            let is_relative = located.instruction.op.has(Traits::RELATIVE);
            if index % longest == 0 || previous_end != Some(located.offset) || is_relative {
                starts.insert(located.offset);
            }
            starts.extend(located.branch_target().into_iter().flat_map(|target| [target, located.next()]));
            previous_end = Some(located.next());
        }
        cuts.add_starts(starts);
        cuts
    }

    fn wave(&self, first: &'a Located) -> Wave<'a> {
        Wave::new(self.program, self.mode, self.is_mode_fixed, first)
    }

    fn add_starts(&mut self, offsets: BTreeSet<u32>) {
        self.starts.extend(offsets.into_iter().filter(|&offset| self.program.index_at(offset).is_some()));
        self.starts.sort_unstable();
        self.starts.dedup();
    }

    fn block_at(&self, offset: u32) -> Option<u32> {
        self.starts.binary_search(&offset).ok().map(|index| index as u32)
    }

    /// Where the instruction at `site` leads by going to `offset`.
    fn position(&self, offset: u32, site: u32) -> Position {
        match self.block_at(offset) {
            Some(block) => Position::At(block),
            None if offset == self.program.end => Position::Ended,
            None => Position::Faulted(site),
        }
    }

    /// The blocks, and the offsets of the instructions at which they need one to start.
    fn blocks(&self) -> Result<(Vec<Block>, BTreeSet<u32>), TextError> {
        let (mut blocks, mut found) = (Vec::new(), BTreeSet::new());
        let mut rest = self.program.instructions.as_slice();
        while let [first, ..] = rest {
            let wave = self.wave(first);
            let count = self.lower_run(&wave, rest)?;
            found.insert(first.offset);
            found.extend(self.likely_targets(&wave, &rest[count..]));
            blocks.push(self.close(wave));
            rest = &rest[count..];
        }
        let resolver = self.starts.len() as u32;
        if blocks.iter().any(|block| block.successors.contains(&resolver)) {
            blocks.push(self.resolver());
        }
        found.retain(|&offset| self.program.index_at(offset).is_some());
        Ok((blocks, found))
    }

    /// Lowers instructions up to the end of the block, and counts them.
    fn lower_run(&self, wave: &Wave<'a>, instructions: &'a [Located]) -> Result<usize, TextError> {
        for (index, located) in instructions.iter().enumerate() {
            if index > 0 && (wave.exit.get().is_some() || self.block_at(located.offset).is_some()) {
                return Ok(index);
            }
            wave.located.set(located);
            lower_instruction(wave, &located.instruction).map_err(|message| located.error(message))?;
        }
        Ok(instructions.len())
    }

    /// Where computed jumps are likely to go: a constant address, and the function after any padding.
    fn likely_targets(&self, wave: &Wave, rest: &[Located]) -> Vec<u32> {
        let is_padding = |located: &&Located| located.instruction.op.has(Traits::PADDING);
        let function = rest.iter().find(|located| !is_padding(located)).map(|located| located.offset);
        match wave.exit.get() {
            Some(Exit::Jump(address)) => {
                code_offset(address, self.program).into_iter().chain(function).collect()
            }
            Some(Exit::End) => function.into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn close(&self, wave: Wave) -> Block {
        let (site, after) = (wave.located().offset, wave.located().next());
        let onward = self.position(after, site);
        let only = |position: Position| (Value::from(position), vec![position]);
        let (next, positions) = match wave.exit.get() {
            None => only(onward),
            Some(Exit::End) => only(Position::Ended),
            Some(Exit::Barrier(is_allowed)) => {
                let waiting = onward.block().map_or(onward, Position::Waiting);
                (wave.select(is_allowed, waiting, Position::Faulted(site)), vec![waiting])
            }
            Some(Exit::Branch(taken, target)) => match (taken.constant(), self.position(target, site)) {
                (Some(true), target) => only(target),
                (_, target) => (wave.select(taken, target, onward), vec![target, onward]),
            },
            Some(Exit::Jump(address)) => {
                match code_offset(address, self.program).and_then(|offset| self.block_at(offset)) {
                    Some(block) => only(Position::At(block)),
                    None => {
                        wave.set_state(variables::JUMP_TARGET[0], address.lo);
                        wave.set_state(variables::JUMP_TARGET[1], address.hi);
                        wave.set_state(variables::JUMP_SITE, site.into());
                        only(Position::At(self.starts.len() as u32))
                    }
                }
            }
        };
        Block::new(
            wave.finish().into_nodes(),
            next,
            positions.into_iter().filter_map(Position::block).collect(),
        )
    }

    /// The block that turns a computed jump's address into a position.
    fn resolver(&self) -> Block {
        let b = Builder::default();
        let [lo, hi] = variables::JUMP_TARGET.map(|variable| b.get(variable, true));
        let offset = b.sub64(Wide::new(lo, hi), self.program.address);
        let fault = b.or(b.get(variables::JUMP_SITE, true), Position::Faulted(0));
        let found =
            self.starts.iter().chain([&self.program.end]).fold(fault, |others, &start| {
                b.select(b.eq(offset.lo, start), self.position(start, 0), others)
            });
        let next = b.select(b.eq(offset.hi, 0), found, fault);
        Block::new(b.into_nodes(), next, (0..self.starts.len() as u32).collect())
    }
}

fn lower_instruction(w: &Wave, instruction: &Instruction) -> Result<(), String> {
    let lower = |own: &Instruction| match &own.op.meaning {
        Meaning::Refused(reason) => Err(format!("`{}` does not run: {reason}", own.op.mnemonic)),
        Meaning::Nothing => Ok(()),
        Meaning::Runs(lower) => lower(w, own),
    };
    let Some(second) = &instruction.second else { return lower(instruction) };
    // The first result is held back, as the second operation may read that register.
    let register = variables::vector(instruction.results[0].code() as u8);
    let before = w.state(register);
    lower(instruction)?;
    let after = w.state(register);
    w.set_state(register, before);
    lower(second)?;
    w.set_state(register, after);
    Ok(())
}

fn code_offset(address: Wide, program: &Program) -> Option<u32> {
    address.constant()?.checked_sub(program.address)?.try_into().ok()
}
