//! From a case's state to a back end's input, and from its results back to a state.

use std::collections::BTreeSet;
use std::time::Instant;

use super::state::State;
use crate::amd::kernel::Start;
use crate::case::{Case, Dispatch};
use crate::exec::{Addresses, Region, Stop};
use crate::formula::{Memory, Type};
use crate::num::ScalarType;
use crate::work::{Finished, Input};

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
    let own_regions = start.regions.iter().map(|(address, bytes)| Region { address: *address, bytes });
    let memory: Vec<Region> = own_regions.chain(before.regions(case)).collect();
    let buffers = (start.regions.len()..memory.len()).zip(&case.buffers);
    let mut finished = execute(&Input {
        grid: dispatch.grid,
        addresses: &Addresses::default(),
        memory: &memory,
        address_holders: &Vec::from_iter(buffers.filter(|(_, own)| holds_u64(&own.ty)).map(|(at, _)| at)),
        push: before.get(Memory::Push),
        registers: &start.registers,
        read_back: &read.iter().flat_map(|&memory| State::words_of(memory)).collect(),
        deadline,
    })?;
    let mut after = State::of_buffers(finished.memory.split_off(start.regions.len()));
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
