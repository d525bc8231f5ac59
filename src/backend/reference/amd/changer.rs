//! Works out what a store or an atomic leaves in memory, lane by lane.

use super::calls::Routines;
use super::layout::Steps;
use super::operators::Operators;
use super::step::{File, Slot};
use super::unset::SET;
use super::wave::Wave;
use crate::audit::{Held, Origin};
use crate::ir::{AccessKind, Bits};

/// What runs the routines of atomics, for one lane at a time.
#[derive(Default)]
pub struct Atomics {
    routines: Routines<1>,
    operators: Option<Operators<1>>,
}

pub struct Changer<'a, const N: usize> {
    kind: &'a AccessKind,
    wave: &'a Wave<N>,
    data: &'a [Slot],
    /// Of the data's unset bits.
    origin: Origin,
    routine: Option<((&'a Steps, &'a mut File<1>), &'a Operators<1>)>,
}

impl<'a, const N: usize> Changer<'a, N> {
    /// `follows` tells whether the wave's shadow is being kept.
    pub fn new(
        kind: &'a AccessKind,
        wave: &'a Wave<N>,
        data: &'a [Slot],
        follows: bool,
        atomics: &'a mut Atomics,
    ) -> Changer<'a, N> {
        let origin = if follows { wave.shadow.origin_of_all(data) } else { SET };
        let routine = if let AccessKind::Atomic(routine) = kind {
            Some((atomics.routines.prepare(routine), &*atomics.operators.get_or_insert_default()))
        } else {
            None
        };
        Changer { kind, wave, data, origin, routine }
    }

    /// Nothing for a load.
    #[inline(always)]
    pub fn apply(&mut self, lane: usize, old: Held) -> Option<Held> {
        let Changer { wave, data, origin, .. } = *self;
        let word = |index: usize| Bits {
            value: wave.file.word(data[index], lane),
            unset: if origin == SET { 0 } else { wave.shadow.word(data[index], lane) },
        };
        let held = [0, 32]
            .map(|shift| Bits { value: (old.value >> shift) as u32, unset: (old.unset >> shift) as u32 });
        let inputs = (0..2 + data.len()).map(|index| if index < 2 { held[index] } else { word(index - 2) });
        let [low, high] = match (self.kind, &mut self.routine) {
            (AccessKind::Store, _) => [word(0), word(1)],
            (AccessKind::Atomic(routine), _) if (origin, old.unset) != (SET, 0) => {
                let results = routine.evaluate_bits(&inputs.collect::<Vec<_>>());
                [results[0], results[1]]
            }
            (_, Some(((steps, file), operators))) => {
                for (index, input) in inputs.enumerate() {
                    file.rows[index].0 = [input.value];
                }
                operators.run(&steps.steps, 0, file);
                [0, 1].map(|index| file.row(steps.outputs[index])[0].into())
            }
            _ => return None,
        };
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        Some(Held {
            value: join(low.value, high.value),
            unset: join(low.unset, high.unset),
            origin: origin.max(old.origin),
        })
    }
}
