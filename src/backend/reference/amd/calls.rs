//! Calls routines: by a fast path, or as steps of their own.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use multiversion::multiversion;

use super::dot_product::multiply_rows;
use super::layout::{Layout, Steps};
use super::operators::Operators;
use super::step::{Detail, File, Slot};
use super::translate::Translator;
use crate::ir::Routine;
use crate::ir::float::HostFloat;

/// Tells whether the host could give the call's results.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512cd+avx512dq+avx512vl", "x86_64+avx2+fma"))]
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
            let mut translator = Translator::new(&routine.nodes, &mut layout, 64);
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
    /// Its steps, and the file whose first rows are its inputs.
    pub fn prepare(&mut self, routine: &Arc<Routine>) -> (&Steps, &mut File<N>) {
        let position = self.known.iter().position(|(known, ..)| known == routine).unwrap_or_else(|| {
            let compiled = CompiledRoutine::of(routine);
            self.known.push((routine.clone(), compiled.clone(), compiled.layout.file()));
            self.known.len() - 1
        });
        let (_, compiled, file) = &mut self.known[position];
        (&compiled.steps, file)
    }

    pub fn call(
        &mut self,
        routine: &Arc<Routine>,
        call: &Detail,
        file: &mut File<N>,
        operators: &Operators<N>,
    ) {
        if routine.key().is_some_and(|product| multiply_rows(product, call, file)) {
            return;
        }
        let (steps, own) = self.prepare(routine);
        for (index, &slot) in call.sources.iter().enumerate() {
            own.set(Slot::new(index, false), *file.row(slot));
        }
        operators.run(&steps.steps, 0, own);
        call.results.iter().zip(&steps.outputs).for_each(|(&slot, &output)| file.set(slot, *own.row(output)));
    }
}
