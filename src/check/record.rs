//! What a case's checks covered, as its snapshot entry. The text and the hash are a stored format.

use std::collections::HashSet;

use indexmap::IndexMap;
use multiversion::multiversion;

use super::{Entry, Record};
use crate::base::mix::mix;
use crate::case::{Case, Check, CheckKind, Comparison};
use crate::formula::Ty;
use crate::formula::eval::{Chunk, Column};
use crate::num::Float;

const SHOWN_OF_EXPECT: usize = 64;
/// A reviewer has nothing but these values to judge a `snapshot` by.
const SHOWN_OF_SNAPSHOT: usize = 256;
const ROW: usize = 8;
const MOST_RECORDS: usize = 64;
const OPEN: &str = "open";
const OPEN_NAN: &str = "nan(open)";
const NAN_HASH: &str = ", NaN hash ";

#[derive(Default)]
pub struct Records {
    /// Each record, and the place's label if it is that of a `snapshot` statement.
    all: Vec<(Record, Option<String>)>,
    /// The labels of the places of which a formula has left some value open.
    left_open: HashSet<String>,
}

impl Records {
    /// With no recorder, the whole comparison is open.
    pub fn add(&mut self, check: &Check, comparison: &Comparison, recorder: Option<Recorder>) {
        let is_snapshot = check.kind == CheckKind::Snapshot;
        if !is_snapshot && recorder.as_ref().is_none_or(|recorder| recorder.open > 0) {
            self.left_open.insert(comparison.label.clone());
        }
        let mut record =
            Record { place: comparison.label.clone(), values: IndexMap::new(), whole: Some(OPEN.into()) };
        if let Some(recorder) = recorder.filter(|recorder| recorder.open < recorder.count) {
            let is_unordered = matches!(check.kind, CheckKind::Unordered { .. });
            record.place +=
                &format!(" as {}{}", comparison.recorded.ty, if is_unordered { ", order open" } else { "" });
            record.values = recorder.rows(comparison);
            let is_cut = recorder.count > recorder.first.len() as u64;
            let nans = recorder.nan_hash.filter(|_| recorder.has_nan);
            let nans = nans.map_or(String::new(), |hash| format!("{NAN_HASH}{hash:016x}"));
            record.whole =
                is_cut.then(|| format!("{} values, hash {:016x}{nans}", recorder.count, recorder.hash));
        }
        self.all.push((record, is_snapshot.then(|| comparison.label.clone())));
    }

    /// Also returns the indices of the `snapshot` records whose place a formula leaves open.
    pub fn into_entry(mut self, case: &Case) -> (Entry, Vec<usize>) {
        // If the number of checks depends on the device, only those that have no formula are kept.
        self.all.retain(|(_, snapshot)| snapshot.is_some() || !case.rounds_from_device);
        let (mut records, labels): (Vec<Record>, Vec<_>) = self.all.into_iter().unzip();
        let is_open =
            |index: &usize| labels[*index].as_ref().is_some_and(|label| self.left_open.contains(label));
        let open = (0..records.len().min(MOST_RECORDS)).filter(is_open).collect();
        if records.len() > MOST_RECORDS {
            let rest = records.split_off(MOST_RECORDS);
            let texts = rest
                .iter()
                .flat_map(|own| own.values.iter().flat_map(|(key, row)| [key, row]).chain(&own.whole));
            let hash = texts
                .flat_map(|text| text.bytes().chain([b'\n']))
                .fold(0, |hash, byte| mix(hash, byte.into()));
            let whole = Some(format!("{} checks, hash {hash:016x}", rest.len()));
            records.push(Record { place: "the rest".into(), values: IndexMap::new(), whole });
        }
        (Entry(records), open)
    }
}

impl Entry {
    /// Whether it is the stored one. Where that has left a NaN open, any NaN is.
    pub fn matches(&self, stored: &Entry) -> bool {
        let is_same = |(own, stored): (&Record, &Record)| own == stored || own.with_open_nans() == *stored;
        self.0.len() == stored.0.len() && self.0.iter().zip(&stored.0).all(is_same)
    }
}

impl Record {
    fn with_open_nans(&self) -> Record {
        fn open(value: &str) -> &str {
            if value.contains("nan") { OPEN_NAN } else { value }
        }
        let row = |(key, row): (&String, &String)| {
            (key.clone(), Vec::from_iter(row.split(' ').map(open)).join(" "))
        };
        let whole = self.whole.as_ref().and_then(|whole| whole.split(NAN_HASH).next()).map(String::from);
        Record { place: self.place.clone(), values: self.values.iter().map(row).collect(), whole }
    }
}

/// The first values of one comparison, and a hash of all that does not depend on their order of arrival.
#[derive(Default)]
pub struct Recorder {
    shown: usize,
    /// The format, if a NaN's payload is open.
    any_nan: Option<Float>,
    /// Positions, and their bits unless they are open.
    first: Vec<(u64, Option<u64>)>,
    count: u64,
    open: u64,
    has_nan: bool,
    is_masked: bool,
    /// Every NaN counts alike in it.
    hash: u64,
    /// Of a `snapshot`, which has no formula to say that any NaN will do: a hash of their bits.
    nan_hash: Option<u64>,
}

impl Recorder {
    pub fn new(check: &Check, comparison: &Comparison) -> Recorder {
        Recorder {
            shown: if check.kind == CheckKind::Snapshot { SHOWN_OF_SNAPSHOT } else { SHOWN_OF_EXPECT },
            any_nan: comparison.open_nan(),
            is_masked: comparison.masked,
            nan_hash: (check.kind == CheckKind::Snapshot).then_some(0),
            ..Recorder::default()
        }
    }

    pub fn has_open(&self) -> bool {
        self.open > 0 || self.has_nan || self.is_masked
    }

    pub fn add_chunk(&mut self, chunk: &Chunk, selected: &Column, open: &Column, values: &Column) {
        let Some(is_open) =
            open.uniform().map(|open| open != 0).filter(|_| selected.count(chunk.len) == chunk.len)
        else {
            return values.for_each_bits(chunk.len, |k, bits| {
                if selected.get(k) != 0 {
                    self.add(chunk.start + k as u64, (open.get(k) == 0).then_some(bits));
                }
            });
        };
        if self.first.len() < self.shown {
            let first = (0..chunk.len.min(self.shown - self.first.len())).map(|k| (k, values.bits(k)));
            self.first.extend(first.map(|(k, bits)| (chunk.start + k as u64, (!is_open).then_some(bits))));
        }
        self.count += chunk.len as u64;
        if is_open {
            self.open += chunk.len as u64;
        } else {
            let (hash, has_nan) = hash_all(values, chunk.start, chunk.len, self.any_nan);
            (self.hash, self.has_nan) = (self.hash.wrapping_add(hash), self.has_nan | has_nan);
            if has_nan && self.nan_hash.is_some() {
                values.for_each_bits(chunk.len, |k, bits| self.hash_if_nan(chunk.start + k as u64, bits));
            }
        }
    }

    fn hash_if_nan(&mut self, position: u64, bits: u64) {
        if self.any_nan.is_some_and(|float| float.is_nan(bits)) {
            self.nan_hash = self.nan_hash.map(|hash| hash.wrapping_add(hashed(position, bits)));
        }
    }

    /// Adds the values at consecutive positions.
    pub fn add_run<C: Copy + Into<u64>>(&mut self, first: u64, values: &[C]) {
        let mut values = (first..).zip(values.iter().map(|&bits| bits.into()));
        let one_by_one = if self.any_nan.is_some() { usize::MAX } else { self.shown - self.first.len() };
        values.by_ref().take(one_by_one).for_each(|(position, bits)| self.add(position, Some(bits)));
        for (position, bits) in values {
            self.count += 1;
            self.hash = self.hash.wrapping_add(hashed(position, bits));
        }
    }

    #[inline]
    fn add(&mut self, position: u64, bits: Option<u64>) {
        let nan = self.any_nan.filter(|float| bits.is_some_and(|bits| float.is_nan(bits)));
        bits.inspect(|&bits| self.hash_if_nan(position, bits));
        let alike = nan.map_or(bits, |float| Some(float.sign() - 1));
        self.has_nan |= nan.is_some();
        self.count += 1;
        self.open += u64::from(bits.is_none());
        self.hash = self.hash.wrapping_add(alike.map_or(0, |bits| hashed(position, bits)));
        if self.first.len() < self.shown {
            self.first.push((position, bits));
        }
    }

    /// Adds what was recorded of the positions that come next.
    pub fn append(&mut self, next: Recorder) {
        self.first.extend(next.first.into_iter().take(self.shown - self.first.len()));
        self.count += next.count;
        self.open += next.open;
        self.has_nan |= next.has_nan;
        self.nan_hash = self.nan_hash.zip(next.nan_hash).map(|(own, next)| own.wrapping_add(next));
        self.hash = self.hash.wrapping_add(next.hash);
    }

    /// Rows of consecutive positions, each under the lane or index of its first.
    fn rows(&self, comparison: &Comparison) -> IndexMap<String, String> {
        let ty = comparison.recorded.ty;
        // Small numbers read best in decimal, and bit patterns in hex.
        let is_large = |&(_, bits): &(u64, Option<u64>)| bits.is_some_and(|bits| bits > 0xffff);
        let in_hex = ty.typed().is_some_and(|own| own == own.unsigned())
            && (self.is_masked || self.first.iter().any(is_large));
        let open_nan = self.any_nan.filter(|_| self.nan_hash.is_none());
        let show = |&(_, bits): &(u64, Option<u64>)| match (bits, ty) {
            (None, _) => OPEN.to_owned(),
            (Some(bits), _) if open_nan.is_some_and(|float| float.is_nan(bits)) => OPEN_NAN.to_owned(),
            (Some(bits), Ty::Typed(scalar)) if in_hex => scalar.show_hex(bits.into()),
            (Some(bits), Ty::Typed(scalar)) => scalar.show(scalar.wrap(bits.into())),
            (Some(bits), _) => bits.to_string(),
        };
        let runs = self.first.chunk_by(|(a, _), (b, _)| a + 1 == *b).flat_map(|run| run.chunks(ROW));
        let row = |row: &[(u64, Option<u64>)]| {
            let key = Some(comparison.domain.describe(row[0].0)).filter(|key| !key.is_empty());
            (key.unwrap_or_else(|| "value".into()), row.iter().map(show).collect::<Vec<_>>().join(" "))
        };
        runs.map(row).collect()
    }
}

/// The sum of the values' hashes, and whether one is a NaN whose payload is open. It is most of
/// the cost of a large check, so it is also compiled for wider vectors.
#[multiversion(targets("x86_64+avx512f+avx512dq+avx512vl", "x86_64+avx2"))]
fn hash_all(values: &Column, start: u64, len: usize, any_nan: Option<Float>) -> (u64, bool) {
    let (magnitude, last_number) = any_nan.map_or((0, 0), |float| (float.sign() - 1, float.last_number()));
    let (mut hash, mut nans) = (0u64, 0u64);
    values.for_each_bits(len, |k, bits| {
        let is_nan = bits & magnitude > last_number;
        nans |= u64::from(is_nan);
        hash = hash.wrapping_add(hashed(start + k as u64, if is_nan { magnitude } else { bits }));
    });
    (hash, nans != 0)
}

/// One-to-one in the bits, so a change to a single value always changes the sum.
#[inline]
fn hashed(position: u64, bits: u64) -> u64 {
    let mixed = (bits ^ position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        .wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 29
}
