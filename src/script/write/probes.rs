//! Probes of numbers, and comparisons of two buffers.
//!
//! Amber lets a NaN through `<` and the like, since it tests for the opposite. Here it fails them.

use super::Writer;
use super::arrays::{Array, expected, literal, real};
use crate::base::diag::Span;
use crate::num::ScalarType;
use crate::script::Parsed;
use crate::script::element::Datum;
use crate::script::model::{Buffer, Dialect, Likeness, Probe, Tolerance};

impl Writer<'_> {
    pub(super) fn probe(&mut self, probe: &Probe, span: &Span) -> Parsed<()> {
        match probe {
            Probe::Values { buffer, data, relation, tolerances } => {
                self.values(&self.array(*buffer, span)?, data, relation, tolerances, span)
            }
            Probe::Pixels { buffer, area, colour, tolerances } => {
                self.pixels(*buffer, *area, colour, tolerances, span)
            }
            Probe::Buffers { buffers, likeness } => self.buffers(*buffers, *likeness, span),
        }
    }

    fn values(
        &mut self,
        array: &Array,
        data: &[Datum],
        relation: &str,
        tolerances: &[Tolerance],
        span: &Span,
    ) -> Parsed<()> {
        let dialect = self.script.dialect;
        if let Some(beyond) = data.iter().find(|datum| datum.offset + datum.scalar.bytes() > array.bytes()) {
            return Err(span.error(format!(
                "this probes byte {} of a buffer of {}",
                beyond.offset,
                array.bytes()
            )));
        }
        if data.iter().any(|datum| !datum.offset.is_multiple_of(array.cell.bytes())) {
            return Err(span.error(format!("the offset is not a multiple of {} bytes", array.cell.bytes())));
        }
        let usual = |datum: &Datum| {
            (datum.scalar.is_float()).then_some(match dialect {
                Dialect::Amber => Tolerance::EQUAL,
                Dialect::VkRunner => Tolerance { amount: 0.0, is_percent: false },
            })
        };
        let tolerance = |k: usize| tolerances.get(k % tolerances.len().max(1)).copied().or(usual(&data[k]));
        // What `expect` can say: equality with values of the array's own type, under one tolerance.
        let own_value = |(k, datum): (usize, &Datum)| {
            let (scalar, value) = expected(datum, dialect);
            let is_plain = relation == "==" && datum.scalar == array.cell && tolerance(k) == tolerance(0);
            let value = match (scalar.float(), array.cell.float()) {
                (Some(from), Some(to)) => Some(to.convert(from, value as u64))
                    .filter(|&own| from.convert(to, own) == value as u64)?
                    .into(),
                _ => value,
            };
            is_plain.then(|| (datum.offset / array.cell.bytes(), literal(array.cell, value)))
        };
        let Some(mut cells) = data.iter().enumerate().map(own_value).collect::<Option<Vec<_>>>() else {
            for (k, datum) in data.iter().enumerate() {
                let condition =
                    condition(&array.result(datum), relation, expected(datum, dialect), tolerance(k));
                self.check(span, &format!("assert {condition}"));
            }
            return Ok(());
        };
        cells.sort();
        let within = tolerance(0).map_or(String::new(), within);
        for run in cells.chunk_by(|(cell, _), (next, _)| cell + 1 == *next) {
            for equation in
                array.equations(run[0].0, &Vec::from_iter(run.iter().map(|(_, text)| text.clone())))
            {
                self.check(span, &format!("expect {equation}{within}"));
            }
        }
        if cells.len() == array.cells() {
            self.note_covered(array);
        }
        Ok(())
    }

    fn buffers(&mut self, buffers: [usize; 2], likeness: Likeness, span: &Span) -> Parsed<()> {
        let pairs = self.alike(buffers, span)?;
        let (left, right) = &pairs[0];
        let Buffer { element, shape, .. } = &self.script.buffers[buffers[0]];
        let (elements, channels) = (self.script.buffers[buffers[0]].elements(), element.scalars.len());

        // The two distances sum over the elements, for each channel `c`.
        let axes = || ["z", "y", "x"][3 - shape.len()..].iter().zip(shape);
        let over_elements = |item: String| {
            axes().rfold(item, |item, (name, length)| format!("sum({item} for {name} in 0..{length})"))
        };
        let has_channels = left.cells() > elements;
        let indices: String = axes()
            .map(|(name, _)| format!("[{name}]"))
            .chain(has_channels.then(|| "[c]".to_owned()))
            .collect();
        let [a, b] = [left, right].map(|array| format!("after({}{indices})", array.name));
        let is_plain = left.dimensions == right.dimensions
            && left.dimensions.len() == shape.len() + usize::from(has_channels)
            && element.scalars.iter().all(|&(_, scalar)| scalar == left.cell);
        let condition = match likeness {
            Likeness::Equal => {
                for (left, right) in &pairs {
                    let exact = if left.cell.is_float() { " exact" } else { "" };
                    self.check(
                        span,
                        &format!("expect {} = after({}){exact}", left.name, right.in_shape_of(left)),
                    );
                    self.note_covered(left);
                }
                return Ok(());
            }
            _ if !is_plain => {
                return Err(span.error("a distance needs two buffers of one shape, with numbers of one type"));
            }
            Likeness::RootMeanSquare(limit) => {
                let cells =
                    super::list(element.scalars.iter().map(|(offset, scalar)| offset / scalar.bytes()));
                let squares = over_elements(format!("(real({a}) - real({b})) * (real({a}) - real({b}))"));
                format!(
                    "sqrt(sum(\n  {squares}\n  for c in [{cells}]) / {}) <= {}",
                    elements * channels,
                    real(limit)
                )
            }
            Likeness::Histogram(_) if (left.cell, channels) != (ScalarType::U8, 4) => {
                return Err(span.error("a histogram needs four channels of 8 bits"));
            }
            Likeness::Histogram(limit) => {
                // The earth mover's distance is least if the values pair up in sorted order. Moving each value to
                // its twin is one way to move the earth, and bounds it with no sorting.
                let limit = format!("{} * 256 * {elements}", real(limit));
                let bound = over_elements(format!("abs(int({a}) - int({b}))"));
                let index = |axis: usize| {
                    format!("[j / {} % {}]", shape[axis + 1..].iter().product::<usize>(), shape[axis])
                };
                let element: String = (0..shape.len()).map(index).collect();
                let [a, b] = [left, right].map(|array| {
                    format!("int(sort(after({}{element}[c]) for j in 0..{elements})[k])", array.name)
                });
                format!(
                    "all(\n  {bound} <= {limit} ||\n  sum(abs(\n    {a} -\n    {b}\n  ) for k in 0..{elements}) <= {limit}\n  for c in 0..4)"
                )
            }
        };
        self.check(span, &format!("assert {condition}"));
        Ok(())
    }
}

pub fn within(tolerance: Tolerance) -> String {
    format!(" within {}{}", real(tolerance.amount), if tolerance.is_percent { " percent" } else { "" })
}

fn condition(
    result: &str,
    relation: &str,
    (scalar, value): (ScalarType, i128),
    tolerance: Option<Tolerance>,
) -> String {
    let number = scalar.float().map(|float| float.value(value as u64));
    let (result, text) = match number {
        Some(number) => (format!("real({result})"), real(number)),
        None => (format!("int({result})"), value.to_string()),
    };
    let equal = match (tolerance, number) {
        _ if !matches!(relation, "==" | "!=") => return format!("{result} {relation} {text}"),
        (_, Some(number)) if number.is_nan() => format!("isnan({result})"),
        (Some(Tolerance { amount, is_percent }), _) if number.is_none_or(f64::is_finite) => {
            let scale = if is_percent { format!(" / 100 * abs({text})") } else { String::new() };
            format!("abs({result} - {text}) <= {}{scale}", real(amount))
        }
        _ => format!("{result} == {text}"),
    };
    match (relation, number) {
        ("==", _) => equal,
        (_, None) => format!("!({equal})"),
        // A NaN is unequal to every number, which no probe means to test.
        _ => format!("!({equal}) && !isnan({result})"),
    }
}
