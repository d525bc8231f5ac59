//! What the audit has to know of a memory instruction, beside its address.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::waits::{Counts, streams};
use crate::amd::Program;
use crate::amd::isa::{Class, Counter, Instruction, Operand, RegisterHalves};
use crate::amd::program::Located;
use crate::audit::Stream;
use crate::ir::Access;

/// How many instructions may lie between a load and the compare-and-swap that checks its value.
const FARTHEST_SWAP: usize = 200;

#[derive(Clone)]
pub struct Transfer {
    pub access: Access,
    /// Its index in the program's `instructions`.
    pub instruction: usize,
    /// If not, an address in an aperture is a fault.
    pub reaches_apertures: bool,
    /// The stream in which it is counted, and how many come before it there in its block.
    pub in_lds: (Stream, u32),
    pub elsewhere: (Stream, u32),
    /// A load that may meet atomics.
    pub is_coherent: bool,
    /// Whether the wave learns what it read, and so comes after whoever released that.
    pub acquires: bool,
}

/// Of the instructions of one block.
pub struct Transfers<'a> {
    program: &'a Program,
    /// By offset: the index, and the accesses before it.
    counted: HashMap<u32, (usize, Counts)>,
}

impl<'a> Transfers<'a> {
    pub fn new(program: &'a Program, instructions: Range<usize>) -> Transfers<'a> {
        let (mut counted, mut counts) = (HashMap::new(), Counts::default());
        for index in instructions {
            let located = &program.instructions[index];
            if !located.instruction.op.facts.counters.is_empty() {
                counted.insert(located.offset, (index, counts));
                streams(&located.instruction).for_each(|counter| counts[counter as usize] += 1);
            }
        }
        Transfers { program, counted }
    }

    pub fn of(&self, access: &Access) -> Transfer {
        let (index, before) = self.counted[&access.site];
        let instruction = &self.program.instructions[index].instruction;
        let counted = |is_lds: bool| {
            let counter = streams(instruction).min_by_key(|&counter| (counter == Counter::Lds) != is_lds);
            let stream = counter.expect("an access is counted") as usize;
            (Stream(stream as u8), before[stream])
        };
        let is_load = instruction.op.facts.class == Class::Load;
        let acquires =
            if is_load { instruction.memory.is_coherent() } else { !instruction.writes().is_empty() };
        Transfer {
            access: access.clone(),
            instruction: index,
            reaches_apertures: true,
            in_lds: counted(true),
            elsewhere: counted(false),
            is_coherent: is_load && (acquires || seeds_a_swap(self.program, index)),
            acquires,
        }
    }
}

/// Compilers turn an atomic that the chip lacks, such as a float sum, into a loop of compare-and-swap,
/// and start it with a plain load. That load is only a guess, which the swap checks, so it is no race.
fn seeds_a_swap(program: &Program, load: usize) -> bool {
    let codes = |named: Vec<RegisterHalves>| -> BTreeSet<u32> {
        named.iter().map(|named| Operand::code(named.register)).collect()
    };
    let after = |index: usize| program.instructions[index + 1..].iter().take(FARTHEST_SWAP);
    if !after(load).any(|located| located.instruction.op.facts.class == Class::Atomic) {
        return false;
    }
    // The registers that hold the value, and the places to which unoptimised code has spilled it.
    let (mut copies, mut spills) = (codes(program.instructions[load].instruction.writes()), Vec::new());
    for (index, located) in (load + 1..).zip(after(load)) {
        let instruction = &located.instruction;
        let (read, written) = (codes(instruction.reads()), codes(instruction.writes()));
        let (is_fed, memory) = (!read.is_disjoint(&copies), &instruction.memory);
        let place = (memory.address, memory.base, memory.scalar_offset, memory.offset);
        let is_retried = || {
            let retried = program.instructions[load].next()..=located.offset;
            after(index).filter_map(Located::branch_target).any(|target| retried.contains(&target))
        };
        match instruction.op.facts.class {
            Class::Atomic if compares(instruction, written.len(), &copies) && is_retried() => return true,
            Class::Vector | Class::Scalar if is_fed && instruction.sources.len() == 1 => {
                copies.extend(written)
            }
            Class::Store if is_fed => spills.push(place),
            Class::Load if spills.contains(&place) => copies.extend(written),
            _ => copies.retain(|code| !written.contains(code)),
        }
    }
    false
}

/// Whether an atomic that returns so many words is a swap that compares memory with one of the registers.
fn compares(atomic: &Instruction, words: usize, registers: &BTreeSet<u32>) -> bool {
    let data = atomic.sources.iter().zip(&atomic.op.signature.sources).flat_map(|(source, slot)| {
        source.operand.code()..source.operand.code() + u32::from(slot.ty.registers(atomic.wave))
    });
    // A swap in LDS has two operands, whose order differs between generations.
    let first = if atomic.sources.len() == 1 { words } else { 0 };
    data.clone().count() == 2 * words && data.skip(first).any(|code| registers.contains(&code))
}
