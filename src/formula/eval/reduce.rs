//! Runs `sum`, `all` and the like. The steps of all elements are laid end to end and evaluated in
//! chunks, which suits many short ranges and one long range alike.

use std::ops::Range;
use std::time::Instant;

use super::frame::Frame;
use super::schedule::{Action, Block};
use super::{Column, Fault, in_time};
use crate::base::diag::Diagnostic;
use crate::formula::meaning::{self, Problem};
use crate::formula::{Fold, Function, Op};

pub struct Reduction<'a> {
    pub fold: Fold,
    pub body: &'a Block<'a>,
    pub node: usize,
    /// `start, end, reached`, then what the body captures.
    pub operands: &'a [&'a Column],
    pub deadline: Instant,
}

/// An element's result so far; `None` before its first item.
type Total = Result<Option<i128>, Fault>;

/// Steps that wait to be evaluated: the element that each belongs to, and its index.
#[derive(Default)]
pub struct Batch {
    pub elements: Vec<usize>,
    pub counters: Vec<i128>,
}

impl Reduction<'_> {
    pub fn run(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let mut totals: Vec<Total> = vec![Ok(None); len];
        let mut batch = Batch::default();
        let is_repeat = |element: usize| element > 0 && self.is_same_for(element, element - 1);
        let repeats: Vec<bool> = (0..len).map(is_repeat).collect();
        for element in (0..len).filter(|&element| !repeats[element]) {
            let Range { start: mut next, end } = match self.steps(element) {
                Ok(steps) => steps,
                Err(fault) => {
                    totals[element] = Err(fault);
                    continue;
                }
            };
            while next < end && totals[element].is_ok() {
                let count = end.abs_diff(next).min((self.body.chunk - batch.elements.len()) as u128) as usize;
                batch.elements.extend(std::iter::repeat_n(element, count));
                batch.counters.extend((0..count).map(|step| next + step as i128));
                next += count as i128;
                if batch.elements.len() == self.body.chunk {
                    self.evaluate(frame, &mut batch, &mut totals)?;
                }
            }
        }
        if !batch.elements.is_empty() {
            self.evaluate(frame, &mut batch, &mut totals)?;
        }
        for element in 0..len {
            if repeats[element] {
                totals[element] = totals[element - 1];
            }
            out.push(totals[element].and_then(|total| total.map_or_else(|| self.of_nothing(), Ok)));
        }
        Ok(())
    }

    /// Neighbours often reduce the very same thing, as all lanes of a wave do in a `ballot`.
    pub fn is_same_for(&self, element: usize, other: usize) -> bool {
        self.operands.iter().all(|own| own.element(element) == own.element(other))
    }

    pub fn steps(&self, element: usize) -> Result<Range<i128>, Fault> {
        let [start, end, reached] = [0, 1, 2].map(|operand| self.operands[operand].element(element));
        let steps = start?..end?;
        // A fault, so that the shortcut can never pass for a value.
        let left_out =
            || self.fault("this range is needed in a lane that its `where` or condition leaves out");
        if reached == Ok(1) { Ok(steps) } else { Err(left_out()) }
    }

    pub fn run_body(&self, frame: &mut Frame, batch: &Batch) -> Result<(), Diagnostic> {
        in_time(self.deadline)?;
        for (step, column) in self.body.steps.iter().zip(&mut frame.columns) {
            match step.action {
                Action::Counter => {
                    column.clear();
                    column.extend(batch.counters.iter().copied());
                }
                Action::Captured(capture) => gather(column, self.operands[3 + capture], &batch.elements),
                _ => {}
            }
        }
        frame.run(self.body, 0, batch.elements.len(), self.deadline)
    }

    fn evaluate(&self, frame: &mut Frame, batch: &mut Batch, totals: &mut [Total]) -> Result<(), Diagnostic> {
        self.run_body(frame, batch)?;

        let [keep, items] = [0, 1].map(|root| &frame.columns[self.body.roots[root]]);
        for (k, &element) in batch.elements.iter().enumerate() {
            let Ok(total) = totals[element] else { continue };
            if keep.element(k) != Ok(0) {
                let item = keep.element(k).and(items.element(k));
                totals[element] = item.and_then(|item| self.combine(total, item, items)).map(Some);
            }
        }
        batch.elements.clear();
        batch.counters.clear();
        Ok(())
    }

    fn combine(&self, total: Option<i128>, item: i128, items: &Column) -> Result<i128, Fault> {
        let Some(total) = total else { return Ok(item) };
        let op = match self.fold {
            Fold::Sum => Op::Add,
            Fold::Min => Op::Function(Function::Min),
            Fold::Max => Op::Function(Function::Max),
            Fold::Agree if total != item => {
                return Err(self.fault("this differs between the lanes of a wave, which share the register"));
            }
            Fold::All => return Ok(total & item),
            Fold::Some => return Ok(total | item),
            Fold::Agree => return Ok(item),
        };
        meaning::apply(op, items.ty, items.ty, &[total, item])
            .map_err(|problem| Fault { node: self.node, problem })
    }

    fn of_nothing(&self) -> Result<i128, Fault> {
        match self.fold {
            Fold::Min | Fold::Max => Err(self.fault("`min` or `max` of an empty range has no value")),
            fold => Ok((fold == Fold::All).into()),
        }
    }

    fn fault(&self, message: &'static str) -> Fault {
        Fault { node: self.node, problem: Problem { message, value: 0 } }
    }
}

fn gather(column: &mut Column, outer: &Column, elements: &[usize]) {
    column.clear();
    if outer.len() == 1 || elements.first() == elements.last() {
        column.push(outer.element(elements[0]));
    } else if outer.has_faults() {
        elements.iter().for_each(|&element| column.push(outer.element(element)));
    } else {
        column.extend(elements.iter().map(|&element| outer.get(element)));
    }
}
