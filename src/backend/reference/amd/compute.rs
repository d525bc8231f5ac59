//! Runs the steps that only compute.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use multiversion::multiversion;

use super::layout::{Layout, Steps};
use super::step::{Action, Detail, File, Row, Slot, Step, ballot, each_lane, or_of_lanes};
use super::translate::Translator;
use crate::ir::float::HostFloat;
use crate::ir::{Combine, Routine};

/// Runs `steps` from `first`, and gives the index of the first that needs its detail, or their number.
#[inline(always)]
pub fn compute<const N: usize>(
    steps: &[Step],
    first: usize,
    rows: &mut [Row<N>],
    scalars: &mut [u32],
) -> usize {
    for (index, step) in steps.iter().enumerate().skip(first) {
        let (result, sources) = (step.result.number(), &step.sources);
        macro_rules! row {
            ($source:literal) => {
                &rows[sources[$source].number()].0
            };
        }
        macro_rules! scalar {
            ($source:literal) => {
                scalars[sources[$source].number()]
            };
        }
        match step.action {
            Action::Binary(binary) => {
                let (x, y) = (row!(0), row!(1));
                rows[result].0 = binary.apply_to_lanes(
                    #[inline(always)]
                    |lane| (x[lane], y[lane]),
                );
            }
            Action::BinaryWithScalar(binary) => {
                let (x, y) = (row!(0), scalar!(1));
                rows[result].0 = binary.apply_to_lanes(
                    #[inline(always)]
                    |lane| (x[lane], y),
                );
            }
            Action::ScalarBinary(binary) => scalars[result] = binary.apply(scalar!(0), scalar!(1)),
            Action::Unary(unary) => rows[result].0 = unary.apply_to_lanes(row!(0)),
            Action::ScalarUnary(unary) => scalars[result] = unary.apply(scalar!(0)),
            Action::Select => {
                let (tested, x, y) = (row!(0), row!(1), row!(2));
                rows[result].0 = each_lane(
                    #[inline(always)]
                    |lane| {
                        let (x, y) = (x[lane], y[lane]);
                        if tested[lane] != 0 { x } else { y }
                    },
                );
            }
            Action::ScalarSelect => scalars[result] = if scalar!(0) != 0 { scalar!(1) } else { scalar!(2) },
            Action::Copy => rows[result].0 = *row!(0),
            Action::ScalarCopy => scalars[result] = scalar!(0),
            Action::Spread => rows[result].0 = [scalar!(0); N],
            Action::Ballot(half) => scalars[result] = ballot(row!(0), half.into()),
            Action::OrOfLanes => scalars[result] = or_of_lanes(row!(0)),
            Action::ReadLane => scalars[result] = (row!(0))[scalar!(1) as usize % N],
            Action::Shuffle => rows[result].0 = shuffle(row!(0), row!(1)),
            Action::Exchange(combine) => rows[result].0 = exchange(combine, row!(0), row!(1), row!(2)),
            Action::Single(operation, flushes) => match operation.apply(flushes, [row!(0), row!(1), row!(2)])
            {
                Some(words) => rows[result].0 = words,
                None => return index,
            },
            Action::Detailed => return index,
        }
    }
    steps.len()
}

#[inline(always)]
pub fn shuffle<const N: usize>(values: &[u32; N], sources: &[u32; N]) -> [u32; N] {
    each_lane(
        #[inline(always)]
        |lane| values[sources[lane] as usize % N],
    )
}

pub fn exchange<const N: usize>(
    combine: Combine,
    targets: &[u32; N],
    values: &[u32; N],
    sources: &[u32; N],
) -> [u32; N] {
    let mut cells = [0; N];
    for (&target, &value) in targets.iter().zip(values) {
        let cell = &mut cells[target as usize % N];
        *cell = match combine {
            Combine::Or => *cell | value,
            Combine::Max => value.max(*cell),
        };
    }
    shuffle(&cells, sources)
}

/// Tells whether the host could give the call's results.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
pub fn call_on_host<const N: usize>(host: HostFloat, call: &Detail, file: &mut File<N>) -> bool {
    let mut inputs = [file.row(call.sources[0]); 8];
    inputs.iter_mut().zip(&call.sources).for_each(|(input, &slot)| *input = file.row(slot));
    let Some(results) = host.apply(&inputs[..call.sources.len()]) else { return false };
    call.results.iter().zip(&results).for_each(|(&slot, words)| file.rows[slot.number()].0 = *words);
    true
}

struct CompiledRoutine {
    layout: Layout,
    steps: Steps,
}

impl CompiledRoutine {
    /// Each is compiled once in a process.
    fn of(routine: &Arc<Routine>) -> Arc<CompiledRoutine> {
        static ALL: LazyLock<Mutex<HashMap<Arc<Routine>, Arc<CompiledRoutine>>>> =
            LazyLock::new(Mutex::default);
        let compile = || {
            let mut layout = Layout::new(routine.input_count);
            let mut translator = Translator::new(&routine.nodes, &mut layout);
            translator.run(false, |_| unreachable!("a routine touches no memory"));
            let results: Vec<_> = routine.results.iter().map(|&value| translator.row(value)).collect();
            let Translator { drafts, temporaries, .. } = translator;
            Arc::new(CompiledRoutine { steps: layout.allocate(drafts, temporaries, &results), layout })
        };
        ALL.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(routine.clone())
            .or_insert_with(compile)
            .clone()
    }
}

/// The routines that a group has called, each with a file to work in.
#[derive(Default)]
pub struct Routines<const N: usize> {
    known: Vec<(Arc<Routine>, Arc<CompiledRoutine>, File<N>)>,
}

impl<const N: usize> Routines<N> {
    pub fn call(&mut self, routine: &Arc<Routine>, call: &Detail, file: &mut File<N>) {
        let position = self.known.iter().position(|(known, ..)| known == routine).unwrap_or_else(|| {
            let compiled = CompiledRoutine::of(routine);
            self.known.push((routine.clone(), compiled.clone(), compiled.layout.file()));
            self.known.len() - 1
        });
        let (_, compiled, own) = &mut self.known[position];
        for (index, &slot) in call.sources.iter().enumerate() {
            own.set(Slot::new(index, false), *file.row(slot));
        }
        run_routine(&compiled.steps.steps, own);
        call.results
            .iter()
            .zip(&compiled.steps.outputs)
            .for_each(|(&slot, &output)| file.set(slot, *own.row(output)));
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn run_routine<const N: usize>(steps: &[Step], file: &mut File<N>) {
    compute(steps, 0, &mut file.rows, &mut file.scalars);
}
