//! A failed check, told element by element.

pub mod array_map;
pub mod shades;

use self::array_map::{Canvas, Sample};
use super::judge::{Judge, Tally};
use super::{Difference, LaneMap, Mismatch};
use crate::base::diag::{Diagnostic, Span};
use crate::case::{Case, Check, CheckKind, Comparison};
use crate::exec::Grid;
use crate::formula::eval::Chunk;
use crate::formula::{Axis, Memory, Term, Ty};

/// Elements of a mismatch that a report gets; the message has the first few of them.
pub const MOST_SHOWN: usize = 256;
const ROWS_IN_MESSAGE: usize = 10;
const MOST_CELLS: u64 = 4096;

pub struct Failure {
    pub error: Diagnostic,
    pub mismatch: Mismatch,
    pub first_wrong: Option<Wrong>,
}

/// Where a wrong result lies, and how it differs from what was expected.
#[derive(Clone, Copy)]
pub struct Wrong {
    pub memory: Memory,
    pub byte: u64,
    pub bytes: u64,
    pub differing_bits: u64,
}

impl Wrong {
    /// `offset` is in bits for a `bool`, and else in bytes.
    pub fn new(memory: Memory, offset: u64, ty: Ty, expected: i128, actual: i128) -> Wrong {
        match ty.typed() {
            Some(scalar) => {
                let differing_bits = scalar.to_bits(expected) ^ scalar.to_bits(actual);
                Wrong { memory, byte: offset, bytes: scalar.bytes() as u64, differing_bits }
            }
            None => Wrong { memory, byte: offset / 8, bytes: 1, differing_bits: 1 },
        }
    }
}

pub fn mismatch(
    judge: &Judge,
    check: &Check,
    comparison: &Comparison,
    tally: &Tally,
) -> Result<Failure, Diagnostic> {
    let graph = &check.formulas.graph;
    let inputs: Vec<&(String, Term)> =
        check.inputs.iter().filter(|(_, term)| graph.is_over(*term, &comparison.domain)).collect();
    let offset = comparison.location.map_or(Term::int(0), |(_, offset)| offset);
    let shown = if comparison.masked { comparison.recorded } else { comparison.actual };
    let input_terms = inputs.iter().map(|(_, term)| *term);
    let roots: Vec<Term> =
        [offset, shown].into_iter().chain(comparison.expected.iter().copied()).chain(input_terms).collect();
    let first_input = 2 + comparison.expected.len();
    let plan = judge.plan(check, comparison, &roots)?;

    let Survey { map, mut canvas, first: [wrong, right] } = survey(judge, check, comparison, shown)?;
    let mut first_wrong = None;
    let mut describe = |positions: Vec<u64>| {
        let mut differences = Vec::new();
        for position in positions {
            plan.visit(position..position + 1, |chunk| {
                let value = |root: usize| chunk.column(root).get(0);
                let location = comparison.location.map(|(memory, _)| (memory, value(0) as u64));
                let expected: Vec<i128> = (2..first_input).map(value).collect();
                let wrong = |(memory, at)| {
                    Wrong::new(memory, at, shown.ty, expected.first().copied().unwrap_or(0), value(1))
                };
                canvas.iter_mut().for_each(|canvas| canvas.list(position, value(0) as u64));
                first_wrong = first_wrong.or(location.map(wrong));
                let at = position_name(judge.case, comparison, position, location);
                let inputs = inputs
                    .iter()
                    .zip(first_input..)
                    .map(|((name, _), root)| (name.clone(), input_text(chunk, root)));
                differences.push(Difference {
                    inputs: inputs.collect(),
                    ..Difference::new(position, at, shown.ty, &expected, value(1))
                });
                Ok(())
            })?;
        }
        Ok::<_, Diagnostic>(differences)
    };
    let (differences, matches) = (describe(wrong)?, describe(right)?);

    let Tally { differing, compared, .. } = *tally;
    let noun = match &comparison.domain.axes[..] {
        [only] if only.name == "lane" || only.name == "wave" => &only.name,
        _ => "element",
    };
    let headline = match check.kind {
        CheckKind::Assert if compared == 1 => "the assertion is false".to_owned(),
        CheckKind::Assert => format!("the assertion is false in {differing} of {compared} lanes"),
        _ if compared == 1 => format!("`{}` differs", comparison.label),
        _ => format!(
            "{differing} of {compared} {noun}s of `{}` {}",
            comparison.label,
            if differing == 1 { "differs" } else { "differ" }
        ),
    };
    let span = &check.formulas.span;
    Ok(Failure {
        error: span.error(headline),
        mismatch: Mismatch {
            array: canvas.map(Canvas::into_map),
            ..summary(span, (differing, compared), differences, matches, map)
        },
        first_wrong,
    })
}

/// The whole of a comparison at a glance.
struct Survey {
    map: LaneMap,
    /// Its results in their buffer's own shape, if that has rows.
    canvas: Option<Canvas>,
    /// Its first wrong positions, and its first right ones.
    first: [Vec<u64>; 2],
}

fn survey(judge: &Judge, check: &Check, comparison: &Comparison, actual: Term) -> Result<Survey, Diagnostic> {
    let positions = comparison.domain.size();
    let per_cell = positions.div_ceil(MOST_CELLS).next_power_of_two();
    let mut cells = vec![b'.'; positions.div_ceil(per_cell) as usize];
    let (mut first, mut canvas) = ([Vec::new(), Vec::new()], None);
    let mut roots = vec![comparison.compared, comparison.holds];
    if let Some((Memory::Buffer(buffer), offset)) = comparison.location {
        canvas = Canvas::new(&judge.case.buffers[buffer].ty, positions);
        let painted = [offset, actual].into_iter().chain(comparison.expected.first().copied());
        roots.extend(painted.filter(|_| canvas.is_some()));
    }
    judge.plan(check, comparison, &roots)?.visit(0..positions, |chunk| {
        for k in (0..chunk.len).filter(|&k| chunk.column(0).get(k) != 0) {
            let value = |root: usize| chunk.column(root).get(k);
            let (position, holds) = (chunk.start + k as u64, value(1) != 0);
            let (cell, list) = (&mut cells[(position / per_cell) as usize], &mut first[usize::from(holds)]);
            *cell = if holds && *cell != b'x' { b'o' } else { b'x' };
            list.extend((list.len() < MOST_SHOWN).then_some(position));
            if let Some(canvas) = &mut canvas {
                let expected = (roots.len() > 4).then(|| value(4));
                canvas.add(value(2) as u64, Sample { holds, expected, actual: value(3) });
            }
        }
        Ok(())
    })?;
    let by_lane = matches!(&comparison.domain.axes[..], [only] if only.id == Axis::LANE);
    let (grid, cells) = (judge.dispatch.grid, cells.into_iter().map(char::from).collect());
    let threads = grid.lanes_per_group() as u32;
    Ok(Survey {
        map: LaneMap { by_lane, positions, wave: grid.wave, threads, per_cell, cells },
        canvas,
        first,
    })
}

fn position_name(
    case: &Case,
    comparison: &Comparison,
    position: u64,
    location: Option<(Memory, u64)>,
) -> String {
    let place = comparison.domain.describe(position);
    match location {
        Some((memory @ Memory::Buffer(_), offset)) => {
            match place.split(',').next().filter(|first| first.starts_with("lane ")) {
                Some(lane) => format!("{lane}: {}", element_name(case, memory, offset)),
                None => element_name(case, memory, offset),
            }
        }
        _ => place,
    }
}

/// An input that this element's formula does not reach may have no value.
fn input_text(chunk: &Chunk, root: usize) -> String {
    let column = chunk.column(root);
    match (column.fault(0), column.ty, column.get(0)) {
        (Some(_), ..) => "-".into(),
        (_, Ty::Typed(ty), value) if ty == ty.unsigned() && value > 0xffff => ty.show_hex(value),
        (_, ty, value) => ty.show(value),
    }
}

/// Such as `rows[3].sum`.
pub fn element_name(case: &Case, memory: Memory, byte: u64) -> String {
    match memory {
        Memory::Buffer(index) => {
            format!("{}{}", case.buffers[index].name, case.buffers[index].ty.path_to(byte))
        }
        _ => memory.name(&case.buffers),
    }
}

/// The lane that a bit of `exec` or `vcc` belongs to, if it was launched.
pub fn lane_of_bit(grid: Grid, bit: u64) -> Option<usize> {
    let (wave, position) = (bit as usize / 64, bit as usize % 64);
    let tid = wave % grid.waves_per_group() * grid.wave as usize + position;
    (position < grid.wave as usize && tid < grid.lanes_per_group())
        .then(|| wave / grid.waves_per_group() * grid.lanes_per_group() + tid)
}

pub fn summary(
    span: &Span,
    (differing, compared): (u64, u64),
    differences: Vec<Difference>,
    matches: Vec<Difference>,
    map: LaneMap,
) -> Mismatch {
    let (check, file, line) =
        (span.line_text().trim().to_owned(), span.source.path.display().to_string(), span.line_column().0);
    Mismatch { check, file, line, compared, differing, differences, matches, map, array: None }
}

impl Difference {
    pub(super) fn new(position: u64, at: String, ty: Ty, expected: &[i128], actual: i128) -> Difference {
        let hex = |value: i128| ty.typed().map_or(String::new(), |scalar| scalar.show_hex(value));
        let distinct = || {
            expected
                .iter()
                .enumerate()
                .filter(|&(k, value)| !expected[..k].contains(value))
                .map(|(_, &value)| value)
        };
        let either = |texts: Vec<String>| texts.join(" or ");
        let float = ty.typed().filter(|scalar| scalar.is_float());
        Difference {
            position,
            at,
            inputs: Vec::new(),
            expected: either(distinct().map(|value| ty.show(value)).collect()),
            expected_hex: either(distinct().map(hex).filter(|text| !text.is_empty()).collect()),
            actual: ty.show(actual),
            actual_hex: hex(actual),
            ulp: float
                .and_then(|float| distinct().filter_map(|value| float.steps_between(value, actual)).min()),
        }
    }
}

impl Failure {
    pub fn text(&self) -> String {
        let shown = &self.mismatch.differences[..self.mismatch.differences.len().min(ROWS_IN_MESSAGE)];
        let input_names = shown.iter().take(1).flat_map(|first| &first.inputs).map(|(name, _)| name.as_str());
        let header = ["at"]
            .into_iter()
            .chain(input_names)
            .chain(["expected", "hex", "actual", "hex", "ulp"])
            .map(String::from)
            .collect();
        let row = |own: &Difference| {
            let inputs = own.inputs.iter().map(|(_, value)| value);
            let cells = [&own.at].into_iter().chain(inputs).chain([
                &own.expected,
                &own.expected_hex,
                &own.actual,
                &own.actual_hex,
            ]);
            cells.cloned().chain([own.ulp.map_or(String::new(), |steps| steps.to_string())]).collect()
        };
        let mut text =
            format!("{}\n{}", self.error.render("mismatch"), table(header, shown.iter().map(row).collect()));
        let hidden = self.mismatch.differing - shown.len() as u64;
        if hidden > 0 {
            text += &format!("\n  and {hidden} more");
        }
        text
    }
}

/// Leaves out the columns that are empty in every row.
fn table(header: Vec<String>, rows: Vec<Vec<String>>) -> String {
    let used: Vec<usize> =
        (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let lines = || [&header].into_iter().chain(&rows);
    let width = |column: usize| lines().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let cell = |line: &[String], column: usize| match column {
        0 => format!("  {:<1$}", line[0], width(0)),
        _ => format!("  {:>1$}", line[column], width(column)),
    };
    let text = |line: &Vec<String>| {
        used.iter().map(|&column| cell(line, column)).collect::<String>().trim_end().to_owned()
    };
    lines().map(text).collect::<Vec<_>>().join("\n")
}
