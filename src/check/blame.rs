//! Names the instruction that last wrote a wrong value, by running the dispatch again on the CPU.

use std::time::{Duration, Instant};

use super::execute;
use super::explain::{Failure, Wrong};
use super::judge::Judge;
use super::state::State;
use crate::amd::isa::{Instruction, Operand};
use crate::amd::launch::Register;
use crate::backend::reference::spirv;
use crate::backend::reference::trace::{Suspect, last_writer};
use crate::exec::{Capabilities, Grid, Stop};
use crate::formula::Memory;
use crate::work::Input;

/// For all failures of a dispatch. A note that would take longer is left out.
const TIME: Duration = Duration::from_secs(2);

/// The text of each failure, with its note.
pub fn texts(judge: &Judge, failures: &[Failure], device: &Capabilities) -> Vec<String> {
    // The case has failed, and must not become a timeout.
    let deadline = Instant::now() + TIME.min(judge.deadline.saturating_duration_since(Instant::now()) / 2);
    let text = |failure: &Failure| match note(judge, failure, device, deadline) {
        Some(note) => format!("{}\n{note}", failure.text()),
        None => failure.text(),
    };
    failures.iter().map(text).collect()
}

fn note(judge: &Judge, failure: &Failure, device: &Capabilities, deadline: Instant) -> Option<String> {
    let (dispatch, wrong) = (judge.dispatch, failure.first_wrong.filter(|_| Instant::now() < deadline)?);
    // What a queued dispatch leaves for the next is not known here.
    if judge.case.dispatches().any(|own| own.is_queued) {
        return None;
    }
    let (memory, byte) = first_wrong_byte(wrong);
    // The instruction's offset, and what to call it.
    let mut writer: Option<(u32, String)> = None;
    let reference = execute::dispatch(judge.case, dispatch, judge.before, deadline, |input| {
        let unknown = || Stop::Unsupported("no writer can be named".into());
        let address =
            if let Memory::Buffer(index) = memory { Some(judge.case.buffers[index].address) } else { None };
        if let Some(run) = dispatch.work.module() {
            let region =
                input.memory.iter().position(|region| Some(region.address) == address).ok_or_else(unknown)?;
            let input = Input { grid: dispatch.work.grid(input.grid, input.memory)?, ..*input };
            let (finished, last) = spirv::trace::last_writer(run, &input, device, (region, byte))?;
            writer = last
                .map(|last| (last.site, format!("invocation {} of group {}", last.invocation, last.group)));
            return Ok::<_, Stop>(finished);
        }
        let run = dispatch.work.amd().ok_or_else(unknown)?;
        let suspect = match address {
            Some(address) => Suspect::Byte(address + byte),
            None => register(memory, byte, wrong.bytes, dispatch.grid).ok_or_else(unknown)?,
        };
        let mut last = None;
        let finished = last_writer(&run.program, &run.launch(input), &suspect, &mut last)?;
        writer = last.map(|last| {
            let located = &run.program.instructions[last.instruction];
            let lane = last.lane.filter(|_| address.is_some()).map(|lane| format!(" in lane {lane}"));
            (
                located.offset,
                format!("`{}`{}", mnemonic(&located.instruction, &suspect), lane.unwrap_or_default()),
            )
        });
        Ok(finished)
    });
    let byte_in = |state: &State| state.get(memory).get(byte as usize).copied();
    let aside = match byte_in(&reference.ok()?) == byte_in(judge.after) {
        true => "",
        false => " on the CPU reference, which gets another value",
    };
    let Some((offset, who)) = writer else {
        return Some(format!("note: no instruction wrote the first wrong value{aside}"));
    };
    let message = format!("{who} last wrote the first wrong value{aside}");
    Some(judge.case.at_instruction(dispatch, offset, &message, deadline).render("note"))
}

/// In a pair of registers, that may be in the second.
fn first_wrong_byte(Wrong { memory, byte, differing_bits, .. }: Wrong) -> (Memory, u64) {
    let skip = u64::from(differing_bits.trailing_zeros() % 64 / 8);
    match memory {
        Memory::Vector(first) => (Memory::Vector(first + skip as u8 / 4), byte + skip % 4),
        Memory::Scalar(first) => (Memory::Scalar(first + skip as u8 / 4), byte + skip % 4),
        _ => (memory, byte + skip),
    }
}

/// The register that holds a byte of a value of `bytes` bytes.
fn register(memory: Memory, byte: u64, bytes: u64, grid: Grid) -> Option<Suspect> {
    let (words, index) = (State::words_of(memory), byte as usize / 4);
    let register = *words.get(index.checked_rem(words.len())?)?;
    let (wave, lane) =
        if let Register::Vector(_) = register { grid.locate(index) } else { (index / words.len(), 0) };
    Some(Suspect::Register {
        register,
        bits: if bytes == 2 { 0xffff << ((byte & 2) * 8) } else { u32::MAX },
        wave,
        lane,
    })
}

/// Of a dual instruction, that of the operation with the suspect as its result.
fn mnemonic(instruction: &Instruction, suspect: &Suspect) -> &'static str {
    match (&instruction.second, suspect) {
        (Some(second), &Suspect::Register { register: Register::Vector(number), .. })
            if second.results[0] == Operand::Vector(number) =>
        {
            second.op.mnemonic
        }
        _ => instruction.op.mnemonic,
    }
}
