//! Takes an address apart into what the lanes share and what they do not.

use super::super::step::{Action, Task};
use super::super::transfer::Transfer;
use super::{Translated, Translator};
use crate::amd::address::NOT_FLAT;
use crate::ir::{Binary, Op, Value};

impl Translator<'_> {
    /// Most addresses are a scalar base plus a row of offsets. Finding the base again spares the steps
    /// of a 64-bit sum, and shows that all lanes have one high word.
    pub(super) fn memory(&mut self, mut transfer: Transfer, arguments: &[Value]) -> Translated {
        let (enabled, mut low, mut high) = (arguments[0], arguments[1], arguments[2]);
        let select = high.node().map(|index| &self.nodes[index]).filter(|node| node.op == Op::Select);
        if let Some(&[_, marked, plain]) = select.map(|node| node.arguments.as_slice())
            && self.operands(marked, Binary::Or) == Some([plain, Value::Constant((NOT_FLAT >> 32) as u32)])
        {
            (high, transfer.reaches_apertures) = (plain, false);
        }
        let mut addend = Value::ZERO;
        if let Some([x, y]) =
            self.operands(low, Binary::Add).filter(|terms| terms.iter().any(|&term| self.is_scalar(term)))
        {
            let is_carry = |value| {
                self.operands(value, Binary::Less)
                    .is_some_and(|[sum, term]| sum == low && [x, y].contains(&term))
            };
            let without_carry = match self.operands(high, Binary::Add) {
                Some([rest, carry] | [carry, rest]) if is_carry(carry) => Some(rest),
                _ => is_carry(high).then_some(Value::ZERO),
            };
            if let Some(rest) = without_carry {
                (high, (addend, low)) = (rest, if self.is_scalar(x) { (x, y) } else { (y, x) });
            }
        }
        let mut sources = vec![self.operand(enabled), self.scalar(addend), self.row(low), self.operand(high)];
        sources.extend(arguments[3..].iter().map(|&value| self.operand(value)));
        let words = transfer.access.bytes.div_ceil(4) as usize;
        self.detailed(Action::Detailed, Task::Memory(transfer), sources, words)
    }
}
