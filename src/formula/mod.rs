//! Formulas: `compile` type-checks a syntax tree into a graph, and `eval` runs it over whole columns.
//!
//! It shares no arithmetic with `ir` or `rdna2`. That they can disagree is what makes a pass mean something.

mod bounds;
pub mod compile;
mod data;
pub mod eval;
mod graph;
mod meaning;
mod tolerance;
mod types;

pub use data::{corners, mix};
pub use graph::{Axis, Domain, Fold, Graph, Kind, Memory, Run, Term};
pub use meaning::{Function, Op};
pub use types::{Field, Record, Ty, Type};
