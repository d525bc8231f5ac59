//! The steps of `sum`, `sort` and the like, laid end to end and evaluated in batches. That suits
//! many short ranges and one long range alike.

use std::ops::Range;
use std::time::Instant;

use super::frame::Frame;
use super::schedule::Body;
use super::{Column, Fault, in_time};
use crate::base::diag::Diagnostic;
use crate::formula::Fold;
use crate::formula::meaning::Problem;

#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub body: &'a Body<'a>,
    pub node: usize,
    /// `start, end, reached`, then what the body captures, and last the rank of a `sort`.
    pub operands: &'a [&'a Column],
    pub deadline: Instant,
}

/// All that decides the items of a range: its [`Reduction::identity`], and its end.
pub type RangeKey = (Vec<i128>, i128);

/// Consecutive steps of one element's range.
pub struct Piece {
    pub element: usize,
    first: i128,
    /// Where they lie in the batch.
    pub rows: Range<usize>,
}

#[derive(Default)]
pub struct Batch {
    pub pieces: Vec<Piece>,
}

impl Batch {
    pub fn rows(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.rows.end)
    }

    /// Takes as many of the steps as fit, and tells whether the batch is then full.
    pub fn take(&mut self, element: usize, steps: &mut Range<i128>, capacity: usize) -> bool {
        let start = self.rows();
        let count = steps.end.abs_diff(steps.start).min((capacity - start) as u128) as usize;
        self.pieces.push(Piece { element, first: steps.start, rows: start..start + count });
        steps.start += count as i128;
        start + count == capacity
    }

    /// The element of each row.
    pub fn elements(&self) -> impl Iterator<Item = usize> {
        self.pieces.iter().flat_map(|piece| std::iter::repeat_n(piece.element, piece.rows.len()))
    }
}

impl Reduction<'_> {
    pub fn run(&self, frame: &mut Frame, out: &mut Column, len: usize) -> Result<(), Diagnostic> {
        let reached = self.operands[2];
        if reached.count(len) == 0 {
            out.push(Err(self.left_out()));
            return Ok(());
        }
        if self.body.fold == Fold::Ranked { self.rank(frame, out, len) } else { self.fold(frame, out, len) }
    }

    pub fn captures(&self) -> &[&Column] {
        &self.operands[3..3 + self.body.captures]
    }

    /// Whether two elements have the very same items, as all lanes of a wave do in a `ballot`.
    pub fn is_same_for(&self, element: usize, other: usize) -> bool {
        self.operands[..3 + self.body.captures].iter().all(|own| own.element(element) == own.element(other))
    }

    /// All that an element's items depend on, but for where they end.
    pub fn identity(&self, element: usize) -> Option<Vec<i128>> {
        self.operands[..1].iter().chain(self.captures()).map(|own| own.element(element).ok()).collect()
    }

    /// An empty range ends at its start.
    #[inline]
    pub fn steps(&self, element: usize) -> Result<Range<i128>, Fault> {
        let (start, end) = (self.operands[0].element(element)?, self.operands[1].element(element)?);
        if self.operands[2].element(element) == Ok(1) {
            Ok(start..end.max(start))
        } else {
            Err(self.left_out())
        }
    }

    /// A fault, so that the shortcut can never pass for a value.
    fn left_out(&self) -> Fault {
        self.fault("this range is needed in a lane that its `where` or condition leaves out")
    }

    pub fn fault(&self, message: &'static str) -> Fault {
        Fault { node: self.node, problem: Problem { message, value: 0 } }
    }

    pub fn run_batch(&self, frame: &mut Frame, batch: &Batch) -> Result<(), Diagnostic> {
        in_time(self.deadline)?;
        let block = &self.body.block;
        let runs = || batch.pieces.iter().map(|piece| (piece.element, piece.rows.len()));
        frame.capture(block, |column, capture| match &batch.pieces[..] {
            [only] => column.repeat_from(self.captures()[capture], std::iter::once((only.element, 1))),
            _ => column.repeat_from(self.captures()[capture], runs()),
        });
        if let Some(counter) = block.counter {
            let column = &mut frame.columns[counter];
            column.clear();
            batch.pieces.iter().for_each(|piece| column.count_from(piece.first, piece.rows.len()));
        }
        frame.run(block, 0, batch.rows(), self.deadline)
    }

    /// Evaluates the elements' steps, and calls `visit` on each batch until it returns false.
    pub fn for_batches(
        &self,
        frame: &mut Frame,
        elements: impl Iterator<Item = usize>,
        mut visit: impl FnMut(&mut Frame, &Batch) -> Result<bool, Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let mut batch = Batch::default();
        for element in elements {
            let mut steps = self.steps(element).unwrap_or_default();
            while !steps.is_empty() {
                if batch.take(element, &mut steps, self.body.block.chunk) {
                    self.run_batch(frame, &batch)?;
                    if !visit(frame, &batch)? {
                        return Ok(());
                    }
                    batch.pieces.clear();
                }
            }
        }
        if batch.rows() > 0 {
            self.run_batch(frame, &batch)?;
            visit(frame, &batch)?;
        }
        Ok(())
    }

    /// The columns `keep` and `item` of the steps that ran last.
    pub fn results<'f>(&self, frame: &'f Frame) -> [&'f Column; 2] {
        [0, 1].map(|root| &frame.columns[self.body.block.roots[root]])
    }
}
