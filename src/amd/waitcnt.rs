//! The rule on missing `s_waitcnt`: reading a load's result that no path has waited for is an error.
//!
//! The engine finishes each load at once, so without this rule a program that is wrong on hardware
//! would pass. Each register of each load is followed along every path until something overwrites it.
//! A read is refused if it is reached from the load, and none of the paths between them waits.

use std::collections::{BTreeSet, HashSet};

use super::isa::names::{LGKMCNT, VMCNT};
use super::isa::{Encoding, Instruction, Operand, Role, Select, Special, Type, Unused};
use super::program::{Located, Program};
use crate::base::diag::TextError;

pub fn check(program: &Program) -> Result<(), TextError> {
    for load in program.instructions.iter().filter(|located| counters(&located.instruction).contains(&true)) {
        for part in writes(&load.instruction) {
            let search = Search { program, load, part };
            // Correct code ends here, after a search that stops at the first wait.
            let early = search.reads(false);
            if early.is_empty() {
                continue;
            }
            if let Some(&index) = early.difference(&search.reads(true)).next() {
                return Err(search.error(&program.instructions[index]));
            }
        }
    }
    Ok(())
}

/// For `vmcnt` and `lgkmcnt`: whether the instruction adds to it. Vector stores and atomics that return
/// nothing have another counter. A flat access is on both, since its address may be in LDS.
fn counters(instruction: &Instruction) -> [bool; 2] {
    use Encoding::*;
    let loads = !instruction.results.is_empty() && (instruction.returns() || instruction.memory.lds);
    match instruction.op.encoding {
        Ds(_) => [false, !instruction.roles().is_empty()],
        Smem(_) => [false, loads],
        Flat(_) => [loads, true],
        Mubuf(_) | Mtbuf(_) | Global(_) | Scratch(_) => [loads, false],
        _ => [false, false],
    }
}

/// All but scalar loads finish in the order in which they joined their counter.
fn is_in_order(instruction: &Instruction) -> bool {
    !matches!(instruction.op.encoding, Encoding::Smem(_))
}

/// For `vmcnt` and `lgkmcnt`: the greatest count that proves the load finished, or `None` once one has.
type Pending = [Option<u16>; 2];
const FINISHED: Pending = [None; 2];

/// One register, or a half of one.
#[derive(Clone, Copy)]
struct Part {
    register: Operand,
    halves: u8,
}

const LOW: u8 = 1;
const HIGH: u8 = 2;
const WHOLE: u8 = LOW | HIGH;

struct Search<'a> {
    program: &'a Program,
    load: &'a Located,
    part: Part,
}

impl Search<'_> {
    /// The indices of the instructions that read the part, on a path that has waited or on one that has not.
    fn reads(&self, after_wait: bool) -> BTreeSet<usize> {
        let start: Pending = counters(&self.load.instruction).map(|is_counted| is_counted.then_some(0));
        let mut waiting = vec![(self.load.next(), start, self.part.halves)];
        let (mut seen, mut found) = (HashSet::new(), BTreeSet::new());
        while let Some(state @ (offset, pending, halves)) = waiting.pop() {
            let Some(index) = self.program.index_at(offset) else { continue };
            if (pending == FINISHED && !after_wait) || !seen.insert(state) {
                continue;
            }
            let located = &self.program.instructions[index];
            if self.overlap(reads(&located.instruction)) & halves != 0 {
                if (pending == FINISHED) == after_wait {
                    found.insert(index);
                } else {
                    // A wait that only comes after an early read does not excuse it in the next round.
                    continue;
                }
            }
            let halves = halves & !self.overlap(writes(&located.instruction));
            let pending = self.advance(pending, &located.instruction);
            // A function may wait before it returns, and a compiler's always does.
            let is_call = matches!(located.instruction.op.mnemonic.as_str(), "s_call_b64" | "s_swappc_b64");
            let state_at =
                |next| (next, if is_call && next == located.next() { FINISHED } else { pending }, halves);
            waiting.extend(located.successors().filter(|_| halves != 0).map(state_at));
        }
        found
    }

    fn overlap(&self, parts: Vec<Part>) -> u8 {
        parts
            .iter()
            .filter(|part| part.register == self.part.register)
            .fold(0, |halves, part| halves | part.halves)
    }

    fn advance(&self, pending: Pending, instruction: &Instruction) -> Pending {
        let is_behind = is_in_order(&self.load.instruction) && is_in_order(instruction);
        let later = counters(instruction).map(|is_counted| u16::from(is_counted && is_behind));
        let limits = limits(instruction);
        [0, 1].map(|counter| {
            pending[counter].map(|count| count + later[counter]).filter(|&count| count < limits[counter])
        })
    }

    fn error(&self, reader: &Located) -> TextError {
        let wait = match counters(&self.load.instruction) {
            [true, true] => "vmcnt(0) lgkmcnt(0)",
            [true, false] => "vmcnt(0)",
            _ => "lgkmcnt(0)",
        };
        let why = match is_in_order(&self.load.instruction) {
            true => "a count of n leaves the latest n accesses unfinished",
            false => "scalar loads finish in any order, so only a count of 0 waits for one",
        };
        let (register, load) = (self.part.register.text(1), &self.load.instruction);
        let message = format!("{register} is read before any `s_waitcnt` has waited for `{load}`");
        reader.error(message).with_help(format!("put `s_waitcnt {wait}` before it: {why}"))
    }
}

/// The most that `vmcnt` and `lgkmcnt` can be after this instruction. A full counter stalls the wave too.
fn limits(instruction: &Instruction) -> [u16; 2] {
    let immediate = instruction.sources.last().map_or(0, |source| source.operand.code() as u16);
    // A register adds to the count. Its value is not known here, and may be 0.
    match instruction.op.mnemonic.as_str() {
        "s_waitcnt" => [VMCNT.get(immediate), LGKMCNT.get(immediate)],
        "s_waitcnt_vmcnt" => [immediate & VMCNT.max(), LGKMCNT.max()],
        "s_waitcnt_lgkmcnt" => [VMCNT.max(), immediate & LGKMCNT.max()],
        "s_wait_idle" => [0, 0],
        _ => [VMCNT.max(), LGKMCNT.max()],
    }
}

fn reads(instruction: &Instruction) -> Vec<Part> {
    let mut read = Vec::new();
    for (index, source) in instruction.sources.iter().enumerate() {
        let ty = instruction.slot(Role::Source(index)).ty;
        let half = |is_high| if is_high { HIGH } else { LOW };
        let halves = match ty {
            _ if source.select != Select::Dword => selected(source.select),
            Type::High => HIGH,
            Type::Mix if source.op_sel_hi => half(source.op_sel),
            _ if ty == Type::Low || ty.is_16_bit() => half(source.op_sel),
            _ if ty.is_packed() => half(source.op_sel) | half(source.op_sel_hi),
            _ => WHOLE,
        };
        read.extend(parts(instruction, Role::Source(index), halves));
    }
    for role in [Role::Address, Role::Base, Role::ScalarOffset] {
        read.extend(parts(instruction, role, WHOLE));
    }
    let tests_vcc = instruction.op.mnemonic.starts_with("s_cbranch_vcc")
        || instruction.sources.iter().any(|source| source.operand == Operand::Special(Special::Vccz));
    if tests_vcc {
        read.extend(run(Operand::VCC, Type::Mask.registers(instruction.wave), WHOLE));
    }
    read
}

fn writes(instruction: &Instruction) -> Vec<Part> {
    let output = &instruction.output;
    let written = |index| {
        let halves = match instruction.slot(Role::Result(index)).ty {
            _ if index > 0 || output.unused != Unused::Preserve => WHOLE,
            // A byte leaves the rest of its half as it was.
            _ if !matches!(output.select, Select::Dword | Select::Word0 | Select::Word1) => 0,
            _ if output.select != Select::Dword => selected(output.select),
            ty if ty == Type::High || output.op_sel => HIGH,
            ty if ty == Type::Low || ty.is_16_bit() => LOW,
            _ => WHOLE,
        };
        parts(instruction, Role::Result(index), halves)
    };
    (0..instruction.results.len()).flat_map(written).collect()
}

fn selected(select: Select) -> u8 {
    if matches!(select, Select::Byte0 | Select::Byte1 | Select::Word0) { LOW } else { HIGH }
}

fn parts(instruction: &Instruction, role: Role, halves: u8) -> impl Iterator<Item = Part> + use<> {
    let first = instruction.operand(role).unwrap_or(Operand::NULL);
    run(first, instruction.registers(role), halves)
}

fn run(first: Operand, count: u8, halves: u8) -> impl Iterator<Item = Part> {
    let is_register = matches!(first, Operand::Vector(_) | Operand::Scalar(_)) && first != Operand::NULL;
    let codes = first.code()..first.code() + if is_register { count.into() } else { 0 };
    codes.filter_map(Operand::from_code).map(move |register| Part { register, halves })
}
