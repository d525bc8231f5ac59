//! An operation on whole columns, with its faults.

use super::{Column, Fault, kernels};
use crate::formula::{Op, meaning};

/// Replaces what `out` holds. A new fault is blamed on `node`.
pub fn apply(op: Op, node: usize, out: &mut Column, operands: &[&Column]) {
    let len = operands.iter().map(|operand| operand.len()).max().unwrap_or(1);
    out.clear();
    match op {
        Op::Pick => return pick(out, operands[0], &operands[1..], len),
        Op::Both => return both(node, out, operands),
        Op::Nth if operands[1..].iter().all(|flag| flag.len() == 1) => nth(node, out, operands),
        Op::Index(_) | Op::Fit { .. } if kernels::can_check_range(out, operands[0]) => {
            for k in kernels::copy_finding_outside(op, out, operands[0]) {
                let answer = meaning::apply(op, out.ty, out.ty, &[operands[0].get(k)]);
                out.faults.listed.extend(answer.err().map(|problem| (k, Fault { node, problem })));
            }
        }
        _ if kernels::run(op, out, operands) => {}
        _ => one_by_one(op, node, out, operands, len),
    }
    out.inherit_faults(operands);
}

fn one_by_one(op: Op, node: usize, out: &mut Column, operands: &[&Column], len: usize) {
    let mut values = vec![0; operands.len()];
    for k in 0..len {
        values.iter_mut().zip(operands).for_each(|(value, operand)| *value = operand.get(k));
        let result = meaning::apply(op, out.ty, operands[0].ty, &values);
        out.push(result.map_err(|problem| Fault { node, problem }));
    }
}

fn pick(out: &mut Column, index: &Column, items: &[&Column], len: usize) {
    let choice = |k: usize| (index.get(k) as usize).min(items.len() - 1);
    if !kernels::select(out, index, items, len) {
        out.extend((0..len).map(|k| items[choice(k)].get(k)));
    }
    if items.iter().any(|item| item.has_faults()) {
        out.faults.listed = elements_at_fault(items, len)
            .into_iter()
            .filter_map(|k| Some((k, items[choice(k)].fault(k)?)))
            .collect();
    }
    out.inherit_faults(&[index]);
}

fn both(node: usize, out: &mut Column, operands: &[&Column]) {
    apply(Op::And, node, out, operands);
    if out.has_faults() {
        out.faults = Default::default();
        for k in elements_at_fault(operands, out.len()) {
            match (operands[0].element(k), operands[1].element(k)) {
                (Ok(0), _) | (_, Ok(0)) => {}
                (a, b) => out.faults.listed.extend(a.and(b).err().map(|fault| (k, fault))),
            }
        }
    }
}

/// The elements where one of the columns may have a fault, in order.
fn elements_at_fault(columns: &[&Column], len: usize) -> Vec<usize> {
    if columns.iter().any(|column| column.may_fault_anywhere()) {
        return (0..len).collect();
    }
    let listed = columns.iter().flat_map(|column| &column.faults.listed);
    let mut elements: Vec<usize> = listed.map(|&(k, _)| k).collect();
    elements.sort();
    elements.dedup();
    elements
}

/// With the same flags at every position, they are counted once.
fn nth(node: usize, out: &mut Column, operands: &[&Column]) {
    let (index, flags) = (operands[0], &operands[1..]);
    let positions = meaning::true_positions(flags.iter().map(|flag| flag.get(0)));
    for k in 0..index.len() {
        out.push(meaning::nth(&positions, index.get(k)).map_err(|problem| Fault { node, problem }));
    }
}
