//! Carries out an assignment.

use std::collections::BTreeMap;
use std::time::Instant;

use super::explain;
use super::state::State;
use super::unset_mask::UnsetMask;
use crate::base::diag::Diagnostic;
use crate::case::{Case, Store, Write};
use crate::formula::eval::{Chunk, Column, Inputs, Plan};
use crate::formula::{Memory, Run, Term, Ty};

const SELECTED: usize = 0;
const VALUE: usize = 1;
const OFFSET: usize = 2;

pub fn run(store: &Store, state: &mut State, case: &Case, deadline: Instant) -> Result<(), Diagnostic> {
    let Store { formulas, writes, is_whole } = store;
    let terms: Vec<Term> =
        writes.iter().flat_map(|write| [write.selected, write.value, write.offset]).collect();
    // Every write reads the values from before the statement.
    let mut targets = BTreeMap::new();
    for write in writes {
        let is_read = || formulas.graph.loads(&terms).any(|(memory, _)| memory == write.memory);
        targets.entry(write.memory).or_insert_with(|| state.take(write.memory, is_read()));
    }
    let mut selected = 0;
    for write in writes {
        let bytes = targets.get_mut(&write.memory).expect("it was taken above");
        let size = write.value.ty.bits() as usize / 8;
        let run =
            formulas.graph.run(write.offset, &write.domain).filter(|run| size > 0 && run.stride >= size);
        let roots = [write.selected, write.value, write.offset];
        let plan = Plan::new(
            &formulas.graph,
            &write.domain,
            &roots[..if run.is_some() { OFFSET } else { OFFSET + 1 }],
            state,
            deadline,
        )?;
        selected += match run {
            Some(run) => write_run(&plan, run, bytes)?,
            None => scatter(&plan, write, bytes, store, case)?,
        };
        drop(plan);
        if size > 0 {
            note_written(store, write, run, bytes, state, deadline)?;
        }
    }
    if let (0, Some(error)) = (selected, formulas.selects_nothing()) {
        return Err(error);
    }
    let is_open = state.leaves_open(formulas, &terms);
    for (memory, bytes) in targets {
        state.put_back(memory, bytes);
        if is_open || matches!(memory, Memory::Buffer(index) if case.buffers[index].from_device) {
            state.open.insert(memory);
        } else if *is_whole {
            state.open.remove(&memory);
        }
    }
    Ok(())
}

/// Keeps track of the bytes that are unset: fewer after a write, and more after one of `poison`.
fn note_written(
    store: &Store,
    write: &Write,
    run: Option<Run>,
    bytes: &[u8],
    state: &mut State,
    deadline: Instant,
) -> Result<(), Diagnostic> {
    let (graph, size) = (&store.formulas.graph, write.value.ty.bits() as usize / 8);
    let may_unset = graph.mentions_poison(write.value);
    let fills_all =
        run.is_some() && write.selected == Term::TRUE && write.domain.size() as usize * size == bytes.len();
    let mut masks = state.take_unset(write.memory).map(|mask| {
        mask.filter(|_| !fills_all).or_else(|| may_unset.then(|| UnsetMask::new(bytes.len(), false)))
    });
    if masks.iter().all(Option::is_none) {
        return Ok(());
    }
    let (plan, poison) =
        (Plan::new(graph, &write.domain, &[write.selected, write.offset], state, deadline)?, state.poison());
    plan.visit(0..write.domain.size(), |chunk| {
        for k in (0..chunk.len).filter(|&k| chunk.column(0).get(k) != 0) {
            let start = chunk.column(1).get(k) as usize;
            let is_poison = may_unset && bytes[start..start + size].iter().all(|&byte| byte == poison);
            masks.iter_mut().flatten().for_each(|mask| mask.mark(start..start + size, is_poison));
        }
        Ok(())
    })?;
    drop(plan);
    state.put_unset(write.memory, masks);
    Ok(())
}

/// Each position has an element of its own, so threads can write side by side.
fn write_run(plan: &Plan, run: Run, bytes: &mut [u8]) -> Result<usize, Diagnostic> {
    let task_size = plan.task_size();
    let tasks = bytes[run.start..].chunks_mut(task_size as usize * run.stride).map(|bytes| (bytes, 0));
    let tasks = plan.visit_all(tasks, |(bytes, count), chunk| {
        let selected = chunk.checked(SELECTED, None)?;
        let values = chunk.checked(VALUE, Some(selected))?;
        let bytes = &mut bytes[(chunk.start % task_size) as usize * run.stride..];
        let write = match values.ty.bits() {
            8 => write_chunk::<1>,
            16 => write_chunk::<2>,
            32 => write_chunk::<4>,
            _ => write_chunk::<8>,
        };
        write(bytes, run.stride, values, selected, chunk.len);
        *count += selected.count(chunk.len);
        Ok(())
    })?;
    Ok(tasks.iter().map(|(_, count)| count).sum())
}

fn write_chunk<const N: usize>(
    bytes: &mut [u8],
    stride: usize,
    values: &Column,
    selected: &Column,
    len: usize,
) {
    let low = |bits: u64| -> [u8; N] { std::array::from_fn(|byte| (bits >> (8 * byte)) as u8) };
    if stride == N && selected.count(len) == len {
        // Pages that are still zero cost no memory until something writes to them.
        if values.uniform() == Some(0) && bytes[..len * N].iter().fold(0, |any, byte| any | byte) == 0 {
            return;
        }
        let elements = &mut bytes.as_chunks_mut().0[..len];
        values.for_each_bits(len, |k, bits| elements[k] = low(bits));
    } else {
        values.for_each_bits(len, |k, bits| {
            if selected.get(k) != 0 {
                bytes[k * stride..][..N].copy_from_slice(&low(bits));
            }
        });
    }
}

/// Two positions may have the same element, and must then agree on its value.
fn scatter(
    plan: &Plan,
    write: &Write,
    bytes: &mut [u8],
    store: &Store,
    case: &Case,
) -> Result<usize, Diagnostic> {
    let ty = write.value.ty;
    let size = (ty.bits() as usize / 8).max(1);
    let mut written =
        vec![
            0u64;
            if ty == Ty::Bool || write.domain.size() == 1 { 0 } else { (bytes.len() / size).div_ceil(64) }
        ];
    let mut count = 0;
    let mut element = |chunk: &Chunk, k: usize, offset: usize, value: i128| {
        let Ty::Typed(scalar) = ty else {
            bytes[offset / 8] = bytes[offset / 8] & !(1 << (offset % 8)) | (value as u8) << (offset % 8);
            return Ok(());
        };
        let (target, flag) = (&mut bytes[offset..][..size], 1 << (offset / size % 64));
        if let Some(flags) = written.get_mut(offset / size / 64) {
            if *flags & flag != 0 && scalar.read(target) != value {
                let (name, old) = (
                    explain::element_name(case, write.memory, offset as u64),
                    scalar.show(scalar.read(target)),
                );
                let place = write.domain.describe(chunk.start + k as u64);
                let message =
                    format!("`{name}` is given two values: {old} and, at {place}, {}", scalar.show(value));
                return Err(store.formulas.span.error(message));
            }
            *flags |= flag;
        }
        target.copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    };
    plan.visit(0..write.domain.size(), |chunk| {
        let selected = chunk.checked(SELECTED, None)?;
        let (offsets, values) =
            (chunk.checked(OFFSET, Some(selected))?, chunk.checked(VALUE, Some(selected))?);
        count += selected.count(chunk.len);
        (0..chunk.len)
            .filter(|&k| selected.get(k) != 0)
            .try_for_each(|k| element(chunk, k, offsets.get(k) as usize, values.get(k)))
    })?;
    Ok(count)
}
