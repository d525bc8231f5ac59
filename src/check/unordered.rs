//! `unordered`: compares the elements of an array, each with all its scalars, as a multiset.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::explain::{self, Failure, MOST_SHOWN};
use super::judge::{Judge, Tally};
use super::record::Recorder;
use super::{Difference, LaneMap};
use crate::base::diag::Diagnostic;
use crate::base::radix;
use crate::case::{Check, Comparison};
use crate::formula::{Term, Ty};

const MOST_SCALARS: usize = 1 << 28;

/// How the check's scalars make rows. A row is one element, with the scalars of each comparison in turn.
struct Layout<'a> {
    judge: &'a Judge<'a>,
    check: &'a Check,
    /// How many scalars of a row each comparison has, and all of them together.
    widths: Vec<usize>,
    width: usize,
    rows: usize,
    /// Each run of this many rows is a multiset of its own.
    per_array: usize,
}

/// The unsigned integer that holds the widest scalar, so that a table is no larger than its buffer.
trait Cell: Copy + Ord + Default + Into<u64> + TryFrom<u64> {}

impl<T: Copy + Ord + Default + Into<u64> + TryFrom<u64>> Cell for T {}

/// A tally for each of the check's comparisons.
pub fn compare(
    judge: &Judge,
    check: &Check,
    axis: usize,
    failures: &mut Vec<Failure>,
) -> Result<Vec<Tally>, Diagnostic> {
    let shape = |comparison: &Comparison| {
        let (axis, stride) =
            comparison.domain.strides().find(|(own, _)| own.id == axis).expect("every part has the axis");
        (axis.extent.max(1) as usize, stride as usize)
    };
    let widths: Vec<usize> = check.comparisons.iter().map(|comparison| shape(comparison).1).collect();
    let (rows, width) =
        (check.comparisons[0].domain.size() as usize / widths[0], widths.iter().sum::<usize>());
    if rows.saturating_mul(width) > MOST_SCALARS {
        return Err(check.formulas.span.error(format!("`unordered` has a limit of {MOST_SCALARS} scalars")));
    }
    let layout = Layout { judge, check, widths, width, rows, per_array: shape(&check.comparisons[0]).0 };
    match check.comparisons.iter().map(|comparison| comparison.recorded.ty.bits()).max() {
        Some(..=8) => layout.compare::<u8>(failures),
        Some(..=16) => layout.compare::<u16>(failures),
        Some(..=32) => layout.compare::<u32>(failures),
        _ => layout.compare::<u64>(failures),
    }
}

/// The rows of results, or of expected values.
struct Table<C> {
    cells: Vec<C>,
    /// Whether each row has a selected scalar; empty if all have.
    is_selected: Vec<bool>,
    /// How many scalars each comparison has selected.
    counts: Vec<u64>,
}

/// A result that is left over in the array with this number, and an expected value that is missing.
type Unmatched<C> = (usize, Vec<C>, Vec<C>);

impl Layout<'_> {
    fn compare<C: Cell>(&self, failures: &mut Vec<Failure>) -> Result<Vec<Tally>, Diagnostic> {
        let mut actual = self.table::<C>(|comparison| comparison.recorded)?;
        let mut expected = self.table::<C>(|comparison| comparison.expected[0])?;
        let tally = |(comparison, &selected)| Tally {
            selected,
            compared: selected,
            differing: 0,
            recorder: Recorder::new(self.check, comparison),
        };
        let mut tallies: Vec<Tally> = self.check.comparisons.iter().zip(&actual.counts).map(tally).collect();
        let (mut unmatched, mut differing, mut compared) = (Vec::new(), 0, 0);
        for array in 0..self.rows / self.per_array {
            let (results, wanted) = (self.sorted(&mut actual, array), self.sorted(&mut expected, array));
            compared += (results.len() / self.width) as u64;
            if results != wanted {
                differing += self.surplus(results, wanted, array, &mut unmatched);
            }
            self.record(results, array * self.per_array, &mut tallies);
        }
        if differing > 0 {
            drop((actual, expected));
            failures.push(self.failure(&unmatched, (differing, compared))?);
        }
        Ok(tallies)
    }

    fn record<C: Cell>(&self, rows: &[C], first_row: usize, tallies: &mut [Tally]) {
        if let [only] = tallies {
            return only.recorder.add_run((first_row * self.width) as u64, rows);
        }
        for (row, mut cells) in (first_row..).zip(rows.chunks_exact(self.width)) {
            for (tally, &width) in tallies.iter_mut().zip(&self.widths) {
                let own = cells.split_off(..width).expect("the widths make up a row");
                tally.recorder.add_run((row * width) as u64, own);
            }
        }
    }

    fn table<C: Cell>(&self, term: impl Fn(&Comparison) -> Term) -> Result<Table<C>, Diagnostic> {
        let selects_all = self.check.comparisons.iter().any(|comparison| comparison.selected == Term::TRUE);
        let mut table = Table {
            cells: vec![C::default(); self.rows * self.width],
            is_selected: vec![false; if selects_all { 0 } else { self.rows }],
            counts: Vec::new(),
        };
        let mut first_column = 0;
        for (comparison, &width) in self.check.comparisons.iter().zip(&self.widths) {
            let (any_nan, mut count) = (comparison.open_nan(), 0);
            let roots = [comparison.selected, comparison.covers[0], term(comparison)];
            self.judge.plan(self.check, comparison, &roots)?.visit(0..comparison.domain.size(), |chunk| {
                let selected = chunk.checked(0, None)?;
                chunk.checked(1, Some(selected))?;
                let (values, selected_here) = (chunk.checked(2, Some(selected))?, selected.count(chunk.len));
                let cell = |bits: u64| {
                    let bits = any_nan.filter(|float| float.is_nan(bits)).map_or(bits, |float| float.nan());
                    C::try_from(bits).unwrap_or_default()
                };
                count += selected_here as u64;
                if selects_all && width == self.width {
                    let cells = &mut table.cells[chunk.start as usize..][..chunk.len];
                    values.for_each_bits(chunk.len, |k, bits| cells[k] = cell(bits));
                    return Ok(());
                }
                let (mut row, mut column) = (chunk.start as usize / width, chunk.start as usize % width);
                values.for_each_bits(chunk.len, |k, bits| {
                    if selected_here == chunk.len || selected.get(k) != 0 {
                        table.cells[row * self.width + first_column + column] = cell(bits);
                        table.is_selected.get_mut(row).into_iter().for_each(|flag| *flag = true);
                    }
                    (row, column) = if column + 1 == width { (row + 1, 0) } else { (row, column + 1) };
                });
                Ok(())
            })?;
            table.counts.push(count);
            first_column += width;
        }
        Ok(table)
    }

    /// Moves the selected rows of one array to its start, and sorts them there.
    fn sorted<'t, C: Cell>(&self, table: &'t mut Table<C>, array: usize) -> &'t [C] {
        let (width, first) = (self.width, array * self.per_array);
        let mut cells = &mut table.cells[first * width..][..self.per_array * width];
        if !table.is_selected.is_empty() {
            let mut kept = 0;
            for row in (0..self.per_array).filter(|row| table.is_selected[first + row]) {
                cells.copy_within(row * width..(row + 1) * width, kept);
                kept += width;
            }
            cells = &mut cells[..kept];
        }
        if width == 1 {
            radix::sort_by_key(cells, Into::into);
        } else {
            let row = |number: u32| &cells[number as usize * width..][..width];
            let mut order: Vec<u32> = (0..(cells.len() / width) as u32).collect();
            order.sort_unstable_by_key(|&number| row(number));
            let sorted: Vec<C> = order.into_iter().flat_map(row).copied().collect();
            cells.copy_from_slice(&sorted);
        }
        cells
    }

    /// Counts the sorted results that have no match, and notes the first of them.
    fn surplus<C: Cell>(
        &self,
        results: &[C],
        wanted: &[C],
        array: usize,
        unmatched: &mut Vec<Unmatched<C>>,
    ) -> u64 {
        let [mut results, mut wanted] =
            [results, wanted].map(|cells| cells.chunks_exact(self.width).peekable());
        let (mut extra, mut missing, mut count) = (Vec::new(), Vec::new(), 0);
        let room = MOST_SHOWN - unmatched.len();
        loop {
            let order = match (results.peek(), wanted.peek()) {
                (None, None) => break,
                (Some(result), Some(value)) => result.cmp(value),
                (result, _) => result.map_or(Ordering::Greater, |_| Ordering::Less),
            };
            match order {
                Ordering::Equal => drop((results.next(), wanted.next())),
                Ordering::Less => {
                    count += 1;
                    extra.extend(results.next().filter(|_| extra.len() < room));
                }
                Ordering::Greater => missing.extend(wanted.next().filter(|_| missing.len() < room)),
            }
        }
        unmatched.extend(
            extra.into_iter().zip(missing).map(|(extra, missing)| (array, extra.to_vec(), missing.to_vec())),
        );
        count
    }

    fn failure<C: Cell>(
        &self,
        unmatched: &[Unmatched<C>],
        counts: (u64, u64),
    ) -> Result<Failure, Diagnostic> {
        // Sorting has lost where each result lay. Of equal ones, the last are those left over.
        let table = self.table::<C>(|comparison| comparison.recorded)?;
        let mut sought: BTreeMap<(usize, &[C]), Vec<usize>> = BTreeMap::new();
        for (number, (array, extra, _)) in unmatched.iter().enumerate() {
            sought.entry((*array, extra)).or_default().push(number);
        }
        let mut rows = vec![0; unmatched.len()];
        for (row, cells) in table.cells.chunks_exact(self.width).enumerate().rev() {
            let waiting = sought.get_mut(&(row / self.per_array, cells));
            if let Some(number) =
                waiting.filter(|_| table.is_selected.get(row) != Some(&false)).and_then(Vec::pop)
            {
                rows[number] = row;
            }
        }
        let differences = unmatched.iter().zip(rows).map(|((_, extra, missing), row)| Difference {
            position: row as u64,
            at: self.check.comparisons[0].domain.describe((row * self.widths[0]) as u64),
            inputs: Vec::new(),
            expected: self.show(missing, false),
            expected_hex: self.show(missing, true),
            actual: self.show(extra, false),
            actual_hex: self.show(extra, true),
            ulp: None,
        });
        let span = &self.check.formulas.span;
        let error = span.error(format!("{} of {} elements have no match, in any order", counts.0, counts.1));
        Ok(Failure {
            error: error
                .with_help("each row has a result that is left over, and an expected value that is missing"),
            mismatch: explain::summary(span, counts, differences.collect(), Vec::new(), LaneMap::default()),
            first_wrong: None,
        })
    }

    fn show<C: Cell>(&self, row: &[C], hex: bool) -> String {
        const MOST_SCALARS_SHOWN: usize = 16;
        let parts = self.check.comparisons.iter().zip(&self.widths);
        let types = parts.flat_map(|(own, &width)| std::iter::repeat_n(own.recorded.ty, width));
        let texts =
            row.iter().zip(types.filter_map(Ty::typed)).take(MOST_SCALARS_SHOWN).map(|(&bits, ty)| {
                let value = ty.wrap(i128::from(bits.into()));
                if hex { ty.show_hex(value) } else { ty.show(value) }
            });
        texts.collect::<Vec<_>>().join(", ")
    }
}
