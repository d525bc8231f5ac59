//! Probes of pixels. A script gives a colour from 0 to 1, and gtest checks the stored values.

use super::arrays::{Array, literal, real};
use super::probes::within;
use super::{Writer, list};
use crate::base::diag::Span;
use crate::exec::{Format, Numeric};
use crate::script::Parsed;
use crate::script::model::{Dialect, Tolerance};

/// The stored values of one channel that satisfy a probe.
enum Accepted {
    Any,
    /// The formula of an `expect`, and its tolerance.
    Near(String, String),
    /// Floats between two reals, or no integer at all.
    Between(f64, f64),
}

impl Writer<'_> {
    pub(super) fn pixels(
        &mut self,
        buffer: usize,
        area: [usize; 4],
        colour: &[f64],
        tolerances: &[Tolerance],
        span: &Span,
    ) -> Parsed<()> {
        let array = self.array(buffer, span)?;
        let shape = &self.script.buffers[buffer].shape;
        let format =
            array.format.filter(|format| !format.is_packed() && !format.is_depth() && !format.is_stencil());
        let format = format
            .ok_or_else(|| span.error("only a colour format that is not packed has pixels to probe"))?;
        let [x, y, width, height] = area;
        let length = |from_end: usize| shape.iter().nth_back(from_end).copied().unwrap_or(1);
        if x.saturating_add(width) > length(0)
            || y.saturating_add(height) > length(1)
            || width == 0
            || height == 0
        {
            let message = format!(
                "{width} x {height} pixels at {x}, {y} are not part of {} x {}",
                length(0),
                length(1)
            );
            return Err(span.error(message));
        }
        let axes = [("z", 0, 1, length(2)), ("y", y, height, length(1)), ("x", x, width, length(0))];
        // A slice, unlike a `where`, costs nothing for the pixels outside it.
        let (mut pixel, mut ranges) = (array.name.clone(), Vec::new());
        for &(name, start, count, length) in &axes[3 - shape.len()..] {
            pixel += &match count {
                1 => format!("[{start}]"),
                _ if count == length => format!("[{name}]"),
                _ => format!("[{start}..{}][{name}]", start + count),
            };
            ranges.extend((count > 1).then(|| format!("{name} in 0..{count}")));
        }

        let tolerance_of = |channel: usize| tolerances[if tolerances.len() == 4 { channel } else { 0 }];
        // Amber ignores the channels that the format lacks. VkRunner reads them as 0, 0, 0, 1.
        for (channel, &wanted) in colour.iter().enumerate().skip(format.channels) {
            let (read, (low, high)) =
                (f64::from(channel == 3), ends(wanted, tolerance_of(channel), self.script.dialect));
            if self.script.dialect == Dialect::VkRunner && !(low..=high).contains(&read) {
                return Err(
                    span.error(format!("{} lacks channel {channel}, which reads as {read}", format.name))
                );
            }
        }
        let accepted = Vec::from_iter(format.channel_order().map(|channel| {
            let tolerance = tolerance_of(channel);
            colour.get(channel).map_or(Accepted::Any, |&wanted| {
                accepted(&array, format, channel, wanted, tolerance, self.script.dialect)
            })
        }));
        if accepted.iter().all(|own| matches!(own, Accepted::Any)) {
            self.check(span, "finish  # The script's tolerance lets every colour pass.");
            return Ok(());
        }
        let shared = accepted
            .iter()
            .find_map(|own| if let Accepted::Near(_, within) = own { Some(within) } else { None });
        let together = accepted.iter().map(|own| match own {
            Accepted::Any => Some("any"),
            Accepted::Near(formula, within) if Some(within) == shared => Some(formula.as_str()),
            _ => None,
        });
        if let (Some(formulas), Some(within), true) =
            (together.collect::<Option<Vec<_>>>(), shared, format.channels > 1)
        {
            self.check(span, &format!("expect {pixel} = [{}]{within}", list(formulas)));
            if width * height * format.channels == array.cells() {
                self.note_covered(&array);
            }
            return Ok(());
        }
        for (position, accepted) in accepted.iter().enumerate() {
            let place = if format.channels > 1 { format!("{pixel}[{position}]") } else { pixel.clone() };
            match accepted {
                Accepted::Any => {}
                Accepted::Near(formula, within) => {
                    self.check(span, &format!("expect {place} = {formula}{within}"))
                }
                Accepted::Between(low, high) => {
                    let holds = format!(
                        "real(after({place})) >= {} && real(after({place})) <= {}",
                        real(*low),
                        real(*high)
                    );
                    let holds =
                        ranges.iter().rfold(holds, |holds, range| format!("all({holds} for {range})"));
                    self.check(span, &format!("assert {holds}"));
                }
            }
        }
        Ok(())
    }
}

fn accepted(
    array: &Array,
    format: &Format,
    channel: usize,
    wanted: f64,
    tolerance: Tolerance,
    dialect: Dialect,
) -> Accepted {
    let (low, high) = ends(wanted, tolerance, dialect);
    if let Some(float) = array.cell.float() {
        let stored = float.round(wanted);
        return match !tolerance.is_percent && float.value(stored) == wanted {
            true => Accepted::Near(literal(array.cell, stored.into()), within(tolerance)),
            false => Accepted::Between(low, high),
        };
    }
    let (least, most) = array.cell.range();
    let stored = |value: f64| match format.numeric {
        Numeric::Unorm if format.is_srgb() && channel < 3 && dialect == Dialect::Amber => {
            to_srgb(value) * most as f64
        }
        Numeric::Unorm | Numeric::Snorm => value * most as f64,
        _ => value,
    };
    // A colour is an f32, so 3 / 255 is not quite that, and a tolerance of 0 must still accept 3.
    const SLACK: f64 = 1e-7;
    let [low, high] = [low - low.abs() * SLACK, high + high.abs() * SLACK].map(stored);
    let (first, last) = ((low.ceil() as i128).max(least), (high.floor() as i128).min(most));
    if first > last || wanted.is_nan() {
        return Accepted::Between(low, high);
    }
    if (first, last) == (least, most) {
        return Accepted::Any;
    }
    // Where the tolerance reaches past an end of the type, it can stay centred on the script's value.
    let centre = (stored(wanted).round() as i128).clamp(first, last);
    let radius = (centre - first).max(last - centre);
    let (formula, radius) = if ((centre - radius).max(least), (centre + radius).min(most)) == (first, last) {
        (centre.to_string(), radius)
    } else {
        let radius = (last - first) / 2;
        let [below, above] = [first + radius, last - radius];
        (if below == above { below.to_string() } else { format!("oneof({below}, {above})") }, radius)
    };
    Accepted::Near(formula, if radius == 0 { String::new() } else { format!(" within {radius}") })
}

/// The least and the greatest value that a probe accepts.
fn ends(wanted: f64, tolerance: Tolerance, dialect: Dialect) -> (f64, f64) {
    let share = tolerance.amount / 100.0;
    let ends = match (tolerance.is_percent, dialect) {
        (false, _) => [wanted - tolerance.amount, wanted + tolerance.amount],
        (true, Dialect::VkRunner) => [wanted * (1.0 - share), wanted * (1.0 + share)],
        // Amber takes the percentage of the result.
        (true, Dialect::Amber) if share < 1.0 => [wanted / (1.0 + share), wanted / (1.0 - share)],
        (true, Dialect::Amber) => [wanted / (1.0 + share), f64::INFINITY.copysign(wanted)],
    };
    (ends[0].min(ends[1]), ends[0].max(ends[1]))
}

fn to_srgb(linear: f64) -> f64 {
    if linear <= 0.04045 / 12.92 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
