//! From a case's state to a back end's input, and from its results back to a state.

use std::collections::BTreeSet;
use std::time::Instant;

use super::file_memory::FileMemory;
use super::state::State;
use crate::amd::kernel::Start;
use crate::base::memory::Contents;
use crate::case::{Case, Dispatch};
use crate::exec::{Addresses, Region, Stop};
use crate::formula::{Memory, Type};
use crate::num::ScalarType;
use crate::work::{Finished, Input};

/// What a region of a dispatch holds.
enum Content {
    /// What a runtime prepares for a compiler's AMD kernel.
    Runtime,
    Variables,
    Buffer(usize),
}

/// Gives `execute` the input of a dispatch. Returns the buffers, and the registers that the checks read.
pub fn dispatch<E: From<Stop>>(
    case: &Case,
    dispatch: &Dispatch,
    before: &State,
    deadline: Instant,
    execute: impl FnOnce(&Input) -> Result<Finished, E>,
) -> Result<State, E> {
    let (mut read, mut start) = (BTreeSet::new(), kernel_start(dispatch, before)?);
    if dispatch.work.amd().is_some() {
        read.extend(dispatch.checks.iter().flat_map(|check| check.formulas.graph.results_read()));
        start.registers.extend(before.registers());
        before.add_poisoned(&read, &mut start.registers);
    }
    let file = FileMemory::before(case, dispatch, before);
    let own_regions = start.regions.iter().map(|(address, bytes)| Region { address: *address, bytes });
    let buffers = before.regions(case).into_iter().enumerate();
    let (over_symbols, buffers): (Vec<_>, Vec<_>) =
        buffers.partition(|(index, _)| case.symbols.contains_key(index));
    let mut regions: Vec<(Region, Content)> = (own_regions.map(|region| (region, Content::Runtime)))
        .chain(file.iter().filter_map(FileMemory::variables).map(|region| (region, Content::Variables)))
        .chain(buffers.into_iter().map(|(index, region)| (region, Content::Buffer(index))))
        .collect();
    // Only for AMD shaders can a buffer lie anywhere but after the one before it.
    regions.sort_by_key(|(region, _)| region.address);
    let (memory, contents): (Vec<Region>, Vec<Content>) = regions.into_iter().unzip();
    let holds_address =
        |&at: &usize| matches!(contents[at], Content::Buffer(index) if holds_u64(&case.buffers[index].ty));
    let finished = execute(&Input {
        grid: dispatch.grid,
        addresses: &Addresses::default(),
        memory: &memory,
        changed_code: file.as_ref().and_then(FileMemory::changed_code),
        address_holders: &Vec::from_iter((0..memory.len()).filter(holds_address)),
        push: before.get(Memory::Push),
        registers: &start.registers,
        read_back: &read.iter().flat_map(|&memory| State::words_of(memory)).collect(),
        deadline,
    })?;
    let copy = |(index, region): (usize, Region)| (index, Box::new(region.bytes.to_vec()) as Contents);
    let (mut buffers, mut variables) = (Vec::from_iter(over_symbols.into_iter().map(copy)), Vec::new());
    for (content, bytes) in contents.into_iter().zip(finished.memory) {
        match content {
            Content::Buffer(index) => buffers.push((index, bytes)),
            Content::Variables => variables = (*bytes).as_ref().to_vec(),
            Content::Runtime => {}
        }
    }
    let mut after = State::of_buffers(buffers);
    if let Some(file) = file {
        file.store(case, dispatch, variables, &mut after);
    }
    read.into_iter().for_each(|memory| after.take_register(memory, &finished.registers));
    Ok(after)
}

/// What a compiler's AMD kernel needs beside the case's own registers and buffers; nothing for other work.
fn kernel_start(dispatch: &Dispatch, before: &State) -> Result<Start, Stop> {
    let Some(run) = dispatch.work.amd() else { return Ok(Start::default()) };
    let Some(kernel) = &run.program.kernel else { return Ok(Start::default()) };
    let values: Vec<(usize, &[u8])> = run
        .arguments
        .iter()
        .map(|(offset, range)| (*offset, &before.get(Memory::Push)[range.clone()]))
        .collect();
    kernel.start(&dispatch.grid, run.lds, &values).map_err(Stop::Error)
}

fn holds_u64(ty: &Type) -> bool {
    match ty.innermost() {
        Type::Record(record) => record.fields.iter().any(|field| holds_u64(&field.ty)),
        scalar => *scalar == Type::Scalar(ScalarType::U64),
    }
}
