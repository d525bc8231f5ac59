//! Which 64-bit values in a case's memory are addresses.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The values that came from `address()`, or that a shader made of one. A back end whose buffers lie
/// elsewhere translates these and no others: among millions of random keys, some point into a buffer.
///
/// It lasts for a case. The statements that set memory add to it, and so does such a back end.
#[derive(Debug, Default)]
pub struct Addresses(Mutex<BTreeSet<u64>>);

impl Addresses {
    pub fn values(&self) -> MutexGuard<'_, BTreeSet<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
