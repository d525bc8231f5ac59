//! How the rows of a `for` line show in a case's id.

use std::collections::HashMap;

use crate::formula::compile::Value;
use crate::syntax::ast::Name;

/// One value of a row.
pub struct Cell {
    shown: String,
    /// The same for two values only if they are equal.
    exact: String,
}

impl Cell {
    pub fn constant(value: &Value) -> Cell {
        Cell { shown: value.show(false).replace(char::is_control, " "), exact: value.show(true) }
    }

    pub fn text(source: &str) -> Cell {
        let shown = source.split_whitespace().collect::<Vec<_>>().join(" ");
        Cell { exact: shown.replace(' ', ""), shown }
    }
}

/// Each row as `T=i32,k=3`, with as many values as tell it from the others.
pub fn of_rows(names: &[Name], rows: &[Vec<Cell>]) -> Result<Vec<String>, String> {
    let exact = labels(names, rows, |cell| &cell.exact);
    if let Some(twin) = exact.iter().position(Option::is_none) {
        let values: Vec<&str> = rows[twin].iter().map(|cell| cell.shown.as_str()).collect();
        return Err(format!("this `for` has the row `{}` twice", values.join(", ")));
    }
    // Values that differ yet look alike, such as `u8(1)` and `u16(1)`, show their types.
    let shown = labels(names, rows, |cell| &cell.shown);
    Ok(shown.into_iter().zip(exact).filter_map(|(shown, exact)| shown.or(exact)).collect())
}

fn labels(names: &[Name], rows: &[Vec<Cell>], text: impl Fn(&Cell) -> &String) -> Vec<Option<String>> {
    let mut labels: Vec<Option<String>> = vec![None; rows.len()];
    let mut prefixes = vec![String::new(); rows.len()];
    for (column, name) in names.iter().enumerate() {
        for (prefix, row) in prefixes.iter_mut().zip(rows) {
            *prefix += &format!("{}{}={}", if column == 0 { "" } else { "," }, name.text, text(&row[column]));
        }
        let mut counts: HashMap<&str, usize> = HashMap::new();
        prefixes.iter().for_each(|prefix| *counts.entry(prefix).or_default() += 1);
        for (label, prefix) in labels.iter_mut().zip(&prefixes) {
            if label.is_none() && counts[prefix.as_str()] == 1 {
                *label = Some(prefix.clone());
            }
        }
    }
    labels
}
