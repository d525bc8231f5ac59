//! Names the instruction that last wrote a wrong value, by running the dispatch again on the CPU.

use std::time::{Duration, Instant};

use super::execute;
use super::explain::{Failure, Wrong};
use super::judge::Judge;
use super::state::State;
use crate::amd::launch::Register;
use crate::backend::reference::trace::{Suspect, last_writer};
use crate::exec::Grid;
use crate::formula::Memory;

/// For all failures of a dispatch. A note that would take longer is left out.
const TIME: Duration = Duration::from_secs(2);

/// The text of each failure, with its note.
pub fn texts(judge: &Judge, failures: &[Failure]) -> Vec<String> {
    // The case has failed, and must not become a timeout.
    let deadline = Instant::now() + TIME.min(judge.deadline.saturating_duration_since(Instant::now()) / 2);
    let text = |failure: &Failure| match note(judge, failure, deadline) {
        Some(note) => format!("{}\n{note}", failure.text()),
        None => failure.text(),
    };
    failures.iter().map(text).collect()
}

fn note(judge: &Judge, failure: &Failure, deadline: Instant) -> Option<String> {
    let (dispatch, wrong) = (judge.dispatch, failure.first_wrong.filter(|_| Instant::now() < deadline)?);
    let run = dispatch.work.amd()?;
    let (memory, byte) = first_wrong_byte(wrong);
    let suspect = match memory {
        Memory::Buffer(index) => Suspect::Byte(judge.case.buffers[index].address + byte),
        _ => register(memory, byte, wrong.bytes, dispatch.grid)?,
    };
    let mut writer = None;
    let reference = execute::dispatch(judge.case, dispatch, judge.before, deadline, |input| {
        last_writer(&run.program, &run.launch(input), &suspect, &mut writer)
    });
    let byte_in = |state: &State| state.get(memory).get(byte as usize).copied();
    let aside = match byte_in(&reference.ok()?) == byte_in(judge.after) {
        true => "",
        false => " on the CPU reference, which gets another value",
    };
    let Some(writer) = writer else {
        return Some(format!("note: no instruction wrote the first wrong value{aside}"));
    };
    let located = &run.program.instructions[writer.instruction];
    let lane =
        writer.lane.filter(|_| matches!(memory, Memory::Buffer(_))).map(|lane| format!(" in lane {lane}"));
    let message = format!(
        "`{}`{} last wrote the first wrong value{aside}",
        located.instruction.op.mnemonic,
        lane.unwrap_or_default()
    );
    Some(dispatch.shader.locate(located.error(message)).render("note"))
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
