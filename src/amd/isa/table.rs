//! The one opcode table, and its indexes. The rows are written in `ops`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Encoding, Op, Target};
use crate::amd::ops;

/// Every row of every target, ordered by encoding.
pub fn all() -> &'static [Op] {
    static ROWS: LazyLock<Vec<Op>> = LazyLock::new(|| {
        let mut rows = ops::rows();
        rows.sort_by_key(|row| row.encoding);
        rows
    });
    &ROWS
}

/// The row of a lower-case mnemonic with no suffix, whichever targets have it.
pub fn by_mnemonic(mnemonic: &str) -> Option<&'static Op> {
    static INDEX: LazyLock<HashMap<&'static str, &'static Op>> =
        LazyLock::new(|| all().iter().map(|row| (row.mnemonic.as_str(), row)).collect());
    INDEX.get(mnemonic).copied()
}

pub fn by_encoding(encoding: Encoding, target: Target) -> Option<&'static Op> {
    let rows = &all()[all().partition_point(|row| row.encoding < encoding)..];
    rows.iter().take_while(|row| row.encoding == encoding).find(|row| row.targets.contains(&target))
}
