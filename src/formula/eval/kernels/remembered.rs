//! A format of 16 bits or fewer has so few values that a slow function of each need be computed only once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::Column;
use super::loops::map1;
use crate::formula::{Function, Op, Ty, meaning};

/// Fewer values do not pay for a table.
const LEAST_VALUES: usize = 256;

/// For each operand, its result plus one, or zero until that is needed.
type Results = Arc<[AtomicU32]>;

/// Declines a wider type.
pub fn run(function: Function, out: &mut Column, a: &Column) -> bool {
    static KNOWN: LazyLock<Mutex<HashMap<(Function, Ty), Results>>> = LazyLock::new(Mutex::default);
    let (from, to) = (a.ty, out.ty);
    if from.typed().is_none_or(|scalar| scalar.bits() > 16) || a.len() < LEAST_VALUES {
        return false;
    }
    let empty = || (0..1 << from.bits()).map(|_| AtomicU32::new(0)).collect();
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let results = Arc::clone(known().entry((function, from)).or_insert_with(empty));
    let results = &*results;
    map1(out, a, move |bits: u32| {
        // An element with a fault may have any bits.
        let bits = bits as usize & (results.len() - 1);
        results[bits].load(Relaxed).checked_sub(1).unwrap_or_else(|| {
            let result = meaning::apply(Op::Function(function), to, from, &[bits as i128]);
            let result = result.expect("a float function always has a value") as u32;
            results[bits].store(result + 1, Relaxed);
            result
        })
    })
}
