//! A failed check of an array with rows, drawn in the array's own shape.
//!
//! `u8[32][48][4]` is 32 rows of 48 elements with four channels, whatever indices the check used.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::shades::Shades;
use crate::formula::Type;
use crate::num::ScalarType;

/// Cells along each side of a map, at most.
const LONGEST_SIDE: u64 = 128;
const MOST_CHANNELS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArrayMap {
    pub rows: u64,
    pub columns: u64,
    pub rows_per_cell: u64,
    pub columns_per_cell: u64,
    /// Row after row of `x` (something differs), `o` (all match) and `.` (not compared).
    pub cells: String,
    /// The position and the cell of each value that the mismatch lists.
    pub listed: Vec<(u64, usize)>,
    /// Four bytes of RGBA for each cell, in base64. A check with no one expected value has no pictures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
}

/// One compared scalar.
#[derive(Clone, Copy)]
pub struct Sample {
    pub holds: bool,
    pub expected: Option<i128>,
    pub actual: i128,
}

/// Gathers the samples of one check.
pub struct Canvas {
    scalar: ScalarType,
    rows: u64,
    columns: u64,
    channels: usize,
    /// What stands for each channel of each cell: its first wrong sample, or else its first.
    samples: Vec<[Option<Sample>; MOST_CHANNELS]>,
    listed: Vec<(u64, usize)>,
}

impl Canvas {
    /// `None` unless the buffer has rows of scalars, and the check's `positions` make up a fair part of it.
    pub fn new(buffer: &Type, positions: u64) -> Option<Canvas> {
        let Type::Scalar(scalar) = *buffer.innermost() else { return None };
        let mut shape = buffer.dimensions();
        let has_channels = shape.len() > 2 && shape.last() <= Some(&(MOST_CHANNELS as u64));
        let channels = if has_channels { shape.pop()? as usize } else { 1 };
        let (columns, rows) = (shape.pop()?, shape.iter().product::<u64>());
        if rows < 2 || columns < 2 || positions < (rows * columns).div_ceil(4) {
            return None;
        }
        let cells = cells_along(rows) * cells_along(columns);
        Some(Canvas {
            scalar,
            rows,
            columns,
            channels,
            samples: vec![Default::default(); cells as usize],
            listed: Vec::new(),
        })
    }

    /// The cell that holds this byte of the buffer.
    fn cell_of(&self, byte: u64) -> usize {
        let element = byte / (self.scalar.bytes() * self.channels) as u64;
        let row = element / self.columns / per_cell(self.rows);
        let column = element % self.columns / per_cell(self.columns);
        (row * cells_along(self.columns) + column) as usize
    }

    pub fn add(&mut self, byte: u64, sample: Sample) {
        let (cell, channel) = (self.cell_of(byte), byte as usize / self.scalar.bytes() % self.channels);
        let kept = &mut self.samples[cell][channel];
        if kept.is_none_or(|kept| kept.holds && !sample.holds) {
            *kept = Some(sample);
        }
    }

    pub fn list(&mut self, position: u64, byte: u64) {
        self.listed.push((position, self.cell_of(byte)));
    }

    pub fn into_map(self) -> ArrayMap {
        let mark = |cell: &[Option<Sample>; MOST_CHANNELS]| match cell
            .iter()
            .flatten()
            .map(|sample| sample.holds)
            .min()
        {
            Some(false) => 'x',
            Some(true) => 'o',
            None => '.',
        };
        let has_pictures = self.all_samples().all(|sample| sample.expected.is_some());
        ArrayMap {
            rows: self.rows,
            columns: self.columns,
            rows_per_cell: per_cell(self.rows),
            columns_per_cell: per_cell(self.columns),
            cells: self.samples.iter().map(mark).collect(),
            expected: has_pictures.then(|| self.picture(|sample| sample.expected)),
            actual: has_pictures.then(|| self.picture(|sample| Some(sample.actual))),
            listed: self.listed,
        }
    }

    fn all_samples(&self) -> impl Iterator<Item = &Sample> {
        self.samples.iter().flatten().flatten()
    }

    /// They follow from the expected values alone, so that one wild result does not turn the rest of both
    /// pictures grey.
    fn shades(&self) -> Shades {
        if self.scalar == ScalarType::U8 && self.channels > 1 {
            return Shades::up_to(self.scalar, 255.0);
        }
        let expected = self.all_samples().filter_map(|sample| sample.expected);
        expected.fold(Shades::up_to(self.scalar, 1.0), Shades::including)
    }

    /// A fourth channel is left out, since a transparent pixel would hide its colour.
    fn picture(&self, value_of: impl Fn(&Sample) -> Option<i128>) -> String {
        let shades = self.shades();
        let pixel = |cell: &[Option<Sample>; MOST_CHANNELS]| {
            let colours = (0..3).filter_map(|place| Some((place, value_of(cell[place].as_ref()?)?)));
            if cell.iter().any(Option::is_some) { shades.pixel(self.channels, colours) } else { [0; 4] }
        };
        BASE64_STANDARD.encode(self.samples.iter().flat_map(pixel).collect::<Vec<u8>>())
    }
}

fn per_cell(length: u64) -> u64 {
    length.div_ceil(LONGEST_SIDE)
}

fn cells_along(length: u64) -> u64 {
    length.div_ceil(per_cell(length))
}
