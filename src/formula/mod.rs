//! Formulas: `compile` type-checks a syntax tree into a graph, and `eval` runs it over whole columns.
//!
//! It shares no arithmetic with `ir` or `rdna2`. That they can disagree is what makes a pass mean something.

mod bounds;
pub mod compile;
mod data;
mod domain;
pub mod eval;
mod graph;
mod linear;
mod meaning;
mod term;
mod tolerance;
mod types;

pub use crate::base::mix::mix;
pub use data::corners;
pub use domain::{Axis, Domain};
pub use graph::{Fold, Graph, Kind, Memory};
pub use linear::Run;
pub use meaning::{Function, Op};
pub use term::Term;
pub use types::{Field, Record, Ty, Type};
