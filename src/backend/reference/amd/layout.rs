//! Gives variables, constants and temporary values their slots.

use std::collections::HashMap;

use super::step::{Action, Detail, File, Row, Slot, Step, Task};
use super::translate::{DraftOperand, DraftStep};
use crate::ir::Variable;

/// Every wave has its own copy of each, so further constants are spread when they are needed.
const MOST_CONSTANT_ROWS: usize = 48;

pub struct Layout {
    variables: Vec<Option<Slot>>,
    /// What each scalar starts with.
    scalars: Vec<u32>,
    constants: HashMap<u32, Slot>,
    constant_rows: HashMap<[u32; 64], Slot>,
    rows: usize,
    /// Blocks share these, rows first.
    temporaries: [Vec<Slot>; 2],
}

/// The steps of a block or a routine.
pub struct Steps {
    pub steps: Vec<Step>,
    pub details: Vec<Detail>,
    /// Where its position or its results are at the end.
    pub outputs: Vec<Slot>,
}

impl Layout {
    /// The first `input_rows` rows are left for a routine's inputs.
    pub fn new(input_rows: usize) -> Layout {
        Layout {
            variables: Vec::new(),
            scalars: vec![0],
            constants: HashMap::from([(0, Slot::ZERO)]),
            constant_rows: HashMap::new(),
            rows: input_rows,
            temporaries: Default::default(),
        }
    }

    /// Variables that are added one after another are neighbours, as indexing needs.
    pub fn add_variable(&mut self, variable: Variable, is_scalar: bool) {
        self.variables.resize(self.variables.len().max(variable.0 as usize + 1), None);
        self.variables[variable.0 as usize] = Some(self.new_slot(is_scalar));
    }

    #[inline(always)]
    pub fn find(&self, variable: Variable) -> Option<Slot> {
        self.variables.get(variable.0 as usize).copied().flatten()
    }

    #[inline(always)]
    pub fn slot(&self, variable: Variable) -> Slot {
        self.find(variable).expect("each variable that a block uses has a slot")
    }

    fn new_slot(&mut self, is_scalar: bool) -> Slot {
        let slot = Slot::new(if is_scalar { self.scalars.len() } else { self.rows }, is_scalar);
        if is_scalar {
            self.scalars.push(0)
        } else {
            self.rows += 1
        }
        slot
    }

    pub fn constant(&mut self, word: u32) -> Slot {
        *self.constants.entry(word).or_insert_with(|| {
            self.scalars.push(word);
            Slot::new(self.scalars.len() - 1, true)
        })
    }

    pub fn has_row_for(&self, word: u32) -> bool {
        self.constant_rows.len() < MOST_CONSTANT_ROWS || self.constant_rows.contains_key(&[word; 64])
    }

    pub fn constant_row(&mut self, words: [u32; 64]) -> Slot {
        *self.constant_rows.entry(words).or_insert_with(|| {
            self.rows += 1;
            Slot::new(self.rows - 1, false)
        })
    }

    pub fn temporaries(&self) -> impl Iterator<Item = Slot> {
        self.temporaries.iter().flatten().copied()
    }

    /// One more than the greatest [`Slot::index`].
    pub fn indices(&self) -> usize {
        2 * self.rows.max(self.scalars.len())
    }

    pub fn file_of_zeros<const N: usize>(&self) -> File<N> {
        File { rows: vec![Row([0; N]); self.rows], scalars: vec![0; self.scalars.len()] }
    }

    /// With the constants in place.
    pub fn file<const N: usize>(&self) -> File<N> {
        let mut file = File { scalars: self.scalars.clone(), ..self.file_of_zeros() };
        self.constant_rows
            .iter()
            .for_each(|(words, slot)| file.rows[slot.number()].0.copy_from_slice(&words[..N]));
        file
    }

    /// Drops the drafts that nothing needs, and puts each temporary value in a slot that is free.
    pub fn allocate(
        &mut self,
        drafts: Vec<DraftStep>,
        temporaries: usize,
        outputs: &[DraftOperand],
    ) -> Steps {
        let (drafts, last_uses) = without_unused(drafts, temporaries, outputs);
        let mut homes = homes_in_variables(&drafts, &last_uses);
        let mut free = self.temporaries.clone();
        let mut borrowed = vec![false; temporaries];
        let (mut steps, mut details) = (Vec::new(), Vec::new());
        let slot_of = |homes: &[Option<Slot>], operand: &DraftOperand| match *operand {
            DraftOperand::Fixed(slot) => slot,
            DraftOperand::Temporary { number, .. } => {
                homes[number].expect("a value is made before it is used")
            }
        };
        for (position, draft) in drafts.into_iter().enumerate() {
            let give_back = |operands: &[DraftOperand],
                             free: &mut [Vec<Slot>; 2],
                             homes: &[Option<Slot>],
                             borrowed: &mut [bool]| {
                for number in
                    numbers(operands).filter(|&number| last_uses[number].is_none_or(|last| last == position))
                {
                    if let Some(slot) = homes[number].filter(|_| std::mem::take(&mut borrowed[number])) {
                        free[usize::from(slot.is_scalar())].push(slot);
                    }
                }
            };
            // A step reads all its sources before it writes, so a result may take the slot of one.
            give_back(&draft.sources, &mut free, &homes, &mut borrowed);
            for &result in &draft.results {
                if let DraftOperand::Temporary { number, is_scalar } = result
                    && homes[number].is_none()
                {
                    let slot =
                        free[usize::from(is_scalar)].pop().unwrap_or_else(|| self.new_temporary(is_scalar));
                    (homes[number], borrowed[number]) = (Some(slot), true);
                }
            }
            give_back(&draft.results, &mut free, &homes, &mut borrowed);
            let [sources, results]: [Vec<Slot>; 2] = [&draft.sources, &draft.results]
                .map(|operands| operands.iter().map(|operand| slot_of(&homes, operand)).collect());
            if is_copy(&draft) && sources == results {
                continue;
            }
            // A float routine's first input is MODE, and its last an integer.
            let own = if let Action::Single(..) = draft.action { &sources[1..] } else { &sources };
            steps.push(Step {
                action: draft.action,
                code: draft.action.code(),
                result: results.first().copied().unwrap_or(Slot::ZERO),
                sources: std::array::from_fn(|index| own.get(index).copied().unwrap_or(Slot::ZERO)),
                detail: details.len() as u32,
            });
            details.extend(draft.task.map(|task| Detail { task, sources, results }));
        }
        Steps { steps, details, outputs: outputs.iter().map(|output| slot_of(&homes, output)).collect() }
    }

    fn new_temporary(&mut self, is_scalar: bool) -> Slot {
        let slot = self.new_slot(is_scalar);
        self.temporaries[usize::from(is_scalar)].push(slot);
        slot
    }
}

fn numbers(operands: &[DraftOperand]) -> impl Iterator<Item = usize> {
    operands.iter().filter_map(|operand| {
        if let DraftOperand::Temporary { number, .. } = *operand { Some(number) } else { None }
    })
}

fn is_copy(draft: &DraftStep) -> bool {
    matches!(draft.action, Action::Copy | Action::ScalarCopy)
}

/// Also gives the position at which each temporary is last read. An output is read after the last.
fn without_unused(
    drafts: Vec<DraftStep>,
    temporaries: usize,
    outputs: &[DraftOperand],
) -> (Vec<DraftStep>, Vec<Option<usize>>) {
    let mut from_end = vec![None; temporaries];
    numbers(outputs).for_each(|number| from_end[number] = Some(0));
    let mut kept = Vec::with_capacity(drafts.len());
    for draft in drafts.into_iter().rev() {
        let has_effect =
            matches!(draft.task, Some(Task::Memory(_))) || numbers(&draft.results).next().is_none();
        if has_effect || numbers(&draft.results).any(|number| from_end[number].is_some()) {
            numbers(&draft.sources).for_each(|number| _ = from_end[number].get_or_insert(kept.len() + 1));
            kept.push(draft);
        }
    }
    kept.reverse();
    let last_uses = from_end.into_iter().map(|distance| Some(kept.len() - distance?)).collect();
    (kept, last_uses)
}

/// A block copies variables in at its start and out at its end. Where their lives do not overlap, the
/// old value and the new one can both stay in the variable's own slot, and the copies fall away.
fn homes_in_variables(drafts: &[DraftStep], last_uses: &[Option<usize>]) -> Vec<Option<Slot>> {
    let mut homes = vec![None; last_uses.len()];
    if drafts.iter().any(|draft| {
        matches!(draft.task, Some(Task::GetIndexed(_) | Task::SetIndexed(_) | Task::Announce(_)))
    }) {
        return homes;
    }
    let (mut made_at, mut gets, mut sets) = (vec![0; last_uses.len()], Vec::new(), Vec::new());
    for (position, draft) in drafts.iter().enumerate() {
        numbers(&draft.results).for_each(|number| made_at[number] = position);
        match (draft.sources.first(), draft.results.first()) {
            (Some(&DraftOperand::Fixed(slot)), Some(&DraftOperand::Temporary { number, .. }))
                if is_copy(draft) =>
            {
                gets.push((slot, number))
            }
            (Some(&source), Some(&DraftOperand::Fixed(slot))) if is_copy(draft) => {
                sets.push((slot, source, position))
            }
            _ => {}
        }
    }
    let set_at: HashMap<Slot, usize> = sets.iter().map(|&(slot, _, position)| (slot, position)).collect();
    let mut busy_until = HashMap::new();
    for (slot, number) in gets {
        let last_use = last_uses[number].unwrap_or(made_at[number]);
        let stays = set_at.get(&slot).is_none_or(|&set| last_use <= set);
        homes[number] = stays.then_some(slot);
        busy_until.insert(slot, if stays { last_use } else { made_at[number] });
    }
    for (slot, source, _) in sets {
        for number in numbers(&[source])
            .filter(|&number| busy_until.get(&slot).is_none_or(|&until| until <= made_at[number]))
        {
            homes[number].get_or_insert(slot);
        }
    }
    homes
}
