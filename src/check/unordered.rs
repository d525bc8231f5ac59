//! `unordered`: compares the elements of an array, each with all its scalars, as a multiset.

use std::cmp::Ordering;

use super::explain::{self, Failure, MOST_SHOWN};
use super::judge::{Judge, Tally};
use super::record::Recorder;
use super::{Difference, LaneMap};
use crate::base::diag::Diagnostic;
use crate::case::{Check, Comparison};
use crate::formula::Ty;

/// The selected scalars of the elements, laid out as rows.
struct Table {
    /// Scalars per element.
    width: usize,
    actual: Vec<u64>,
    expected: Vec<u64>,
    /// Whether each element has a selected scalar.
    selected: Vec<bool>,
}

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
    let per_array = shape(&check.comparisons[0]).0;
    let (elements, width) =
        (check.comparisons[0].domain.size() as usize / widths[0], widths.iter().sum::<usize>());
    const MOST_SCALARS: usize = 1 << 28;
    if elements.saturating_mul(width) > MOST_SCALARS {
        return Err(check.formulas.span.error(format!("`unordered` has a limit of {MOST_SCALARS} scalars")));
    }
    let cells = vec![0; elements * width];
    let mut table = Table { width, actual: cells.clone(), expected: cells, selected: vec![false; elements] };
    let mut tallies = Vec::new();
    let columns: Vec<usize> =
        widths.iter().scan(0, |next, width| Some(std::mem::replace(next, *next + width))).collect();
    for ((comparison, &column), &width) in check.comparisons.iter().zip(&columns).zip(&widths) {
        tallies.push(table.fill(judge, check, comparison, column, width)?);
    }

    let mut differences = Vec::new();
    let mut differing = 0;
    let types: Vec<Ty> = check
        .comparisons
        .iter()
        .zip(&widths)
        .flat_map(|(own, &width)| vec![own.recorded.ty; width])
        .collect();
    for start in (0..elements).step_by(per_array) {
        let [actual, expected] =
            [&table.actual, &table.expected].map(|cells| table.sorted(cells, start..start + per_array));
        let (extra, missing) = surplus(&actual, &expected);
        differing += extra.len() as u64;
        let pairs = extra.into_iter().zip(missing).take(MOST_SHOWN - differences.len());
        differences
            .extend(pairs.map(|(extra, missing)| difference(check, &types, extra, missing, widths[0])));
        for (rank, (row, _)) in actual.iter().enumerate() {
            for ((tally, &column), &width) in tallies.iter_mut().zip(&columns).zip(&widths) {
                (0..width).for_each(|k| {
                    tally.recorder.add(((start + rank) * width + k) as u64, Some(row[column + k]))
                });
            }
        }
    }
    if differing > 0 {
        let (span, compared) =
            (&check.formulas.span, table.selected.iter().filter(|&&own| own).count() as u64);
        let error = span.error(format!("{differing} of {compared} elements have no match, in any order"));
        let error =
            error.with_help("each row has a result that is left over, and an expected value that is missing");
        let mismatch =
            explain::summary(span, (differing, compared), differences, Vec::new(), LaneMap::default());
        failures.push(Failure { error, mismatch, first_wrong: None });
    }
    Ok(tallies)
}

/// An element's scalars, and its number.
type Row<'a> = (&'a [u64], usize);

impl Table {
    fn fill(
        &mut self,
        judge: &Judge,
        check: &Check,
        comparison: &Comparison,
        column: usize,
        width: usize,
    ) -> Result<Tally, Diagnostic> {
        let mut tally = Tally { recorder: Recorder::new(check, comparison), ..Tally::default() };
        let any_nan = comparison.open_nan();
        let roots = [comparison.selected, comparison.covers[0], comparison.recorded, comparison.expected[0]];
        judge.plan(check, comparison, &roots)?.visit(0..comparison.domain.size(), |chunk| {
            let selected = chunk.checked(0, None)?;
            chunk.checked(1, Some(selected))?;
            for (root, cells) in [(2, &mut self.actual), (3, &mut self.expected)] {
                chunk.checked(root, Some(selected))?.for_each_bits(chunk.len, |k, bits| {
                    let position = chunk.start as usize + k;
                    if selected.get(k) != 0 {
                        let nan = any_nan.filter(|float| float.is_nan(bits));
                        cells[position / width * self.width + column + position % width] =
                            nan.map_or(bits, |float| float.nan());
                        self.selected[position / width] = true;
                    }
                });
            }
            tally.selected += selected.count(chunk.len) as u64;
            Ok(())
        })?;
        Ok(Tally { compared: tally.selected, ..tally })
    }

    fn sorted<'a>(&self, cells: &'a [u64], elements: std::ops::Range<usize>) -> Vec<Row<'a>> {
        let selected = elements.filter(|&element| self.selected[element]);
        let mut rows: Vec<Row> =
            selected.map(|element| (&cells[element * self.width..][..self.width], element)).collect();
        rows.sort_unstable();
        rows
    }
}

/// The rows of each sorted list that the other has no match for.
fn surplus<'a>(mut a: &[Row<'a>], mut b: &[Row<'a>]) -> (Vec<Row<'a>>, Vec<Row<'a>>) {
    let (mut only_a, mut only_b) = (Vec::new(), Vec::new());
    while let (Some(x), Some(y)) = (a.first(), b.first()) {
        match x.0.cmp(y.0) {
            Ordering::Equal => (a, b) = (&a[1..], &b[1..]),
            Ordering::Less => only_a.extend(a.split_off_first()),
            Ordering::Greater => only_b.extend(b.split_off_first()),
        }
    }
    ([&only_a, a].concat(), [&only_b, b].concat())
}

fn difference(
    check: &Check,
    types: &[Ty],
    (extra, element): Row,
    (missing, _): Row,
    width: usize,
) -> Difference {
    let show = |row: &[u64], hex: bool| {
        let scalars =
            row.iter().zip(types).filter_map(|(&bits, ty)| ty.typed().map(|ty| (ty, ty.wrap(bits.into()))));
        scalars
            .take(16)
            .map(|(ty, value)| if hex { ty.show_hex(value) } else { ty.show(value) })
            .collect::<Vec<_>>()
            .join(", ")
    };
    Difference {
        position: element as u64,
        at: check.comparisons[0].domain.describe((element * width) as u64),
        inputs: Vec::new(),
        expected: show(missing, false),
        expected_hex: show(missing, true),
        actual: show(extra, false),
        actual_hex: show(extra, true),
        ulp: None,
    }
}
