//! Drops what nothing uses, and packs a draft's values into few rows, so that they stay in the cache.

use std::collections::HashMap;

use super::super::decoded::{Action, Move, Preset, RowId, Segment, fixed};
use super::draft::DraftSegment;

pub struct Allocated {
    pub segments: Vec<Segment>,
    pub rows: usize,
    pub presets: Vec<(RowId, Preset)>,
}

pub fn allocate(mut draft: DraftSegment) -> Allocated {
    drop_unused(&mut draft);
    // For each segment, the joins that it feeds: their segment, their row and its source.
    let mut feeds = vec![Vec::new(); draft.segments.len()];
    for join in &draft.joins {
        for &(from, source) in join.sources.iter().filter(|(_, source)| *source != join.row) {
            feeds[from].push((join.segment, join.row, source));
        }
    }

    // Whatever a segment reads and has not computed needs a lasting row.
    let mut lasting: HashMap<RowId, RowId> = (0..fixed::COUNT).map(|row| (row, row)).collect();
    let mut computed_in = vec![usize::MAX; draft.presets.len()];
    for (at, segment) in draft.segments.iter().enumerate() {
        let operations = segment.operations.iter();
        operations.clone().flat_map(|it| &it.outputs).for_each(|&row| computed_in[row as usize] = at);
        let fed = feeds[at].iter().flat_map(|(_, join, source)| [join, source]);
        for &row in operations.flat_map(|it| &it.inputs).chain(&segment.tested).chain(fed) {
            if computed_in[row as usize] != at {
                let next = lasting.len() as RowId;
                lasting.entry(row).or_insert(next);
            }
        }
    }

    let ends = draft.segments.iter_mut().zip(&feeds).map(|(segment, feeds)| rename(segment, feeds, &lasting));
    let rows = ends.max().unwrap_or(0) as usize;
    let presets = lasting.iter().filter_map(|(&old, &new)| Some((new, draft.presets[old as usize]?)));
    Allocated { rows, presets: presets.collect(), segments: draft.segments }
}

fn drop_unused(draft: &mut DraftSegment) {
    let mut sources: Vec<Vec<RowId>> = vec![Vec::new(); draft.presets.len()];
    let mut needed = Vec::new();
    for segment in &draft.segments {
        needed.extend(&segment.tested);
        for operation in &segment.operations {
            if operation.action.has_effect() {
                needed.extend(&operation.inputs);
            } else {
                operation.outputs.iter().for_each(|&row| sources[row as usize] = operation.inputs.clone());
            }
        }
    }
    for join in &draft.joins {
        sources[join.row as usize] = join.sources.iter().map(|&(_, source)| source).collect();
    }
    let mut is_used = vec![false; sources.len()];
    while let Some(row) = needed.pop() {
        is_used[row as usize] = true;
        needed.append(&mut sources[row as usize]);
    }
    draft.joins.retain(|join| is_used[join.row as usize]);
    for segment in &mut draft.segments {
        let is_any_used = |rows: &[RowId]| rows.iter().any(|&row| is_used[row as usize]);
        for operation in &mut segment.operations {
            if let Action::Atomic(_, atomic) = &mut operation.action {
                atomic.is_read = is_any_used(&operation.outputs);
            }
        }
        segment.operations.retain(|it| it.action.has_effect() || is_any_used(&it.outputs));
    }
}

/// Gives the segment its rows and its moves, and returns the first row that it does not use.
fn rename(segment: &mut Segment, feeds: &[(usize, RowId, RowId)], lasting: &HashMap<RowId, RowId>) -> RowId {
    let mut last_use = HashMap::new();
    for (at, operation) in segment.operations.iter().enumerate() {
        last_use.extend(operation.outputs.iter().chain(&operation.inputs).map(|&row| (row, at)));
    }
    let read_at_exit = segment.tested.iter().chain(feeds.iter().map(|(_, _, source)| source));
    last_use.extend(read_at_exit.map(|&row| (row, usize::MAX)));

    let (mut scratch, mut free, mut end) = (HashMap::new(), Vec::new(), lasting.len() as RowId);
    let mut new_row = || {
        end += 1;
        end - 1
    };
    for (at, operation) in segment.operations.iter_mut().enumerate() {
        let touched = [operation.inputs.as_slice(), &operation.outputs].concat();
        for row in &mut operation.inputs {
            *row = scratch.get(row).copied().unwrap_or_else(|| lasting[row]);
        }
        for row in &mut operation.outputs {
            let own = free.pop().unwrap_or_else(&mut new_row);
            scratch.insert(*row, own);
            segment.keeps.extend(lasting.get(row).map(|&to| Move { from: own, to, is_last_use: true }));
            *row = own;
        }
        let finished = touched.iter().filter(|row| last_use[row] == at && !lasting.contains_key(row));
        free.extend(finished.filter_map(|row| scratch.remove(row)));
    }

    let at_exit = |row: &RowId| lasting.get(row).copied().unwrap_or_else(|| scratch[row]);
    segment.tested.iter_mut().for_each(|row| *row = at_exit(row));
    for edge in &mut segment.edges {
        let feeds: Vec<_> = feeds.iter().filter(|(target, ..)| *target == edge.target).collect();
        let written_at: HashMap<RowId, usize> = feeds.iter().zip(0..).map(|(it, at)| (it.1, at)).collect();
        let last_read_at: HashMap<RowId, usize> = feeds.iter().zip(0..).map(|(it, at)| (it.2, at)).collect();
        for (at, (_, join, source)) in feeds.into_iter().enumerate() {
            let mut from = at_exit(source);
            // A loop that swaps two variables would overwrite one before it is read.
            if written_at.get(source).is_some_and(|&written| written < at) {
                let copy = new_row();
                segment.keeps.push(Move { from, to: copy, is_last_use: false });
                from = copy;
            }
            let is_last_use = !lasting.contains_key(source) && last_read_at[source] == at;
            edge.moves.push(Move { from, to: lasting[join], is_last_use });
        }
    }
    end
}
