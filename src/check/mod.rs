//! Runs a checked case and judges its results.

mod outcome;

pub use outcome::{Difference, Entry, LaneMap, Mismatch, Outcome, Record, Status};
