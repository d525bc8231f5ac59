//! Numbers, and where the numbers of one element of a buffer lie.

use super::Parsed;
use super::lines::{Line, LineWords};
use crate::exec::Format;
use crate::num::ScalarType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole(i128),
    /// Amber takes its value for a float, and VkRunner its bits.
    Hex(u64),
    Real(f64),
}

impl Number {
    pub fn parse(word: &str) -> Option<Number> {
        if let Some(digits) = word.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().map(Number::Hex);
        }
        let whole = word.parse().ok().filter(|whole: &i128| whole.unsigned_abs() <= u64::MAX.into());
        whole.map(Number::Whole).or_else(|| word.parse().ok().map(Number::Real))
    }

    pub fn real(self) -> f64 {
        match self {
            Number::Whole(whole) => whole as f64,
            Number::Hex(whole) => whole as f64,
            Number::Real(real) => real,
        }
    }

    pub fn whole(self) -> Option<i128> {
        match self {
            Number::Whole(whole) => Some(whole),
            Number::Hex(whole) => Some(whole.into()),
            Number::Real(real) => (real.fract() == 0.0).then_some(real as i128),
        }
    }
}

/// A number at its place in a buffer. It is whole if its scalar is an integer.
#[derive(Clone, Copy)]
pub struct Datum {
    pub offset: usize,
    pub scalar: ScalarType,
    pub number: Number,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// The offset and type of each number, in the order in which a script lists them.
    pub scalars: Vec<(usize, ScalarType)>,
    /// From one element to the next.
    pub stride: usize,
    /// What it is as a texel or a vertex attribute.
    pub format: Option<&'static Format>,
}

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub scalar: ScalarType,
    pub columns: usize,
    pub rows: usize,
}

impl Matrix {
    pub fn vector(scalar: ScalarType, rows: usize) -> Matrix {
        Matrix { scalar, columns: 1, rows }
    }

    /// Each column takes a power of two of scalars, and a multiple of `column_alignment` bytes.
    pub fn element(self, column_alignment: usize) -> Element {
        let Matrix { scalar, columns, rows } = self;
        let column_stride = self.column_stride(column_alignment);
        let offset = |k: usize| k / rows * column_stride + k % rows * scalar.bytes();
        Element {
            scalars: (0..columns * rows).map(|k| (offset(k), scalar)).collect(),
            stride: columns * column_stride,
            format: Format::of_scalars(scalar, rows).filter(|_| columns == 1),
        }
    }

    /// The numbers are still listed column by column.
    pub fn row_major_element(self, row_alignment: usize) -> Element {
        let Matrix { scalar, columns, rows } = self;
        let transposed = Matrix { scalar, columns: rows, rows: columns }.element(row_alignment);
        let scalars =
            (0..columns * rows).map(|k| transposed.scalars[k % rows * columns + k / rows]).collect();
        Element { scalars, ..transposed }
    }

    pub fn column_stride(self, alignment: usize) -> usize {
        (self.rows.next_power_of_two() * self.scalar.bytes()).next_multiple_of(alignment)
    }
}

impl Element {
    /// Three channels are padded to four, as a `vec3` is.
    pub fn of_format(format: &'static Format) -> Element {
        Element { format: Some(format), ..Matrix::vector(format.scalar(), format.channels).element(1) }
    }

    /// The numbers that follow, as an array of these elements from `start` on.
    pub fn read(&self, words: &mut LineWords, start: usize) -> Parsed<Vec<Datum>> {
        let mut data = Vec::new();
        while data.is_empty() || words.has_number() {
            data.push(self.datum(words, start, data.len())?);
        }
        Ok(data)
    }

    /// Lines of nothing but numbers, as such an array.
    pub fn read_lines(&self, lines: &[Line]) -> Parsed<Vec<Datum>> {
        let mut data = Vec::new();
        for line in lines {
            line.read_each(|words| self.datum(words, 0, data.len()).map(|datum| data.push(datum)))?;
        }
        Ok(data)
    }

    /// The next word, as number `k` of such an array.
    pub fn datum(&self, words: &mut LineWords, start: usize, k: usize) -> Parsed<Datum> {
        let (offset, scalar) = self.scalars[k % self.scalars.len()];
        let offset = start + k / self.scalars.len() * self.stride + offset;
        Ok(Datum { offset, scalar, number: number_for(words, scalar)? })
    }
}

pub fn number_for(words: &mut LineWords, scalar: ScalarType) -> Parsed<Number> {
    if scalar.is_float() {
        return words.number();
    }
    words.parsed("a whole number", |word| Number::parse(word)?.whole().map(Number::Whole))
}
