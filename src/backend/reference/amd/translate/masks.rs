//! Keeps lane masks in scalars.
//!
//! The IR is shaped for a device, where making a mask from the lanes' bits is dear and a lane's own bit is
//! cheap. On the CPU one word does for 32 lanes, so this finds the masks again.

use super::super::step::Action;
use super::{DraftOperand, Translated, Translator};
use crate::ir::{Binary, Node, Op, Value};

impl Translator<'_> {
    /// The low and the high word of the scalar mask whose bits `bit` has, lane by lane.
    pub(super) fn mask(&self, bit: Value) -> Option<[Value; 2]> {
        let node = &self.nodes[bit.node()?];
        match (&node.op, node.arguments.as_slice()) {
            (Op::Select, &[is_low, low, high]) if self.is_by_lane(is_low, |lane| (lane < 32).into()) => {
                Some([self.mask_word(low)?, self.mask_word(high)?])
            }
            _ => Some([self.mask_word(bit)?; 2]),
        }
    }

    /// The scalar whose bit `lane % 32` is `bit`.
    fn mask_word(&self, bit: Value) -> Option<Value> {
        if let Value::Constant(bit @ (0 | 1)) = bit {
            return Some(bit.wrapping_neg().into());
        }
        let [is_clear, Value::Constant(1)] = self.operands(bit, Binary::Xor)? else { return None };
        let [picked, Value::ZERO] = self.operands(is_clear, Binary::Equal)? else { return None };
        let [x, y] = self.operands(picked, Binary::And)?;
        let (word, picker) = if self.is_scalar(x) { (x, y) } else { (y, x) };
        (self.is_scalar(word) && self.is_by_lane(picker, |lane| 1 << (lane % 32))).then_some(word)
    }

    fn is_by_lane(&self, value: Value, rule: fn(u32) -> u32) -> bool {
        matches!(self.get(value), Ok(Translated::ByLane(words)) if (0..).zip(words.iter()).all(|(lane, &word)| word == rule(lane)))
    }

    /// A comparison's mask is `exec & ballot(x < y)`, for which no lane's bit need be worked out.
    pub(super) fn ballot(&mut self, bit: Value, half: u8) -> DraftOperand {
        if let Some(&known) = self.ballots.get(&(bit, half)) {
            return known;
        }
        let nodes = self.nodes;
        let logic = bit
            .node()
            .map(|index| &nodes[index])
            .filter(|node| self.is_comparison(bit) || self.is_logic_on_bits(node));
        let word = match (self.mask(bit), logic.map(|node| (&node.op, node.arguments.as_slice()))) {
            (Some(halves), _) => self.scalar(halves[usize::from(half)]),
            (_, Some((&Op::Binary(binary @ (Binary::And | Binary::Or | Binary::Xor)), &[x, y]))) => {
                let operands = [self.ballot(x, half), self.ballot(y, half)];
                self.scalar_binary(binary, operands)
            }
            (_, Some((&Op::Binary(comparison), arguments))) => {
                self.on_rows(Action::BallotOf(comparison, half), arguments, true)
            }
            _ => match bit.constant() {
                Some(bit) => self.scalar(bit.wrapping_neg().into()),
                None => self.on_rows(Action::Ballot(half), &[bit], true),
            },
        };
        self.ballots.insert((bit, half), word);
        word
    }

    /// The low and the high word of a mask with each lane's `bit`, if that spares spreading one over the lanes.
    pub(super) fn mask_to_select_by(&mut self, bit: Value) -> Option<[DraftOperand; 2]> {
        if !self.is_masked[bit.node()?] {
            return None;
        }
        let low = self.ballot(bit, 0);
        Some([low, if self.lanes > 32 { self.ballot(bit, 1) } else { low }])
    }

    pub(super) fn scalar_binary(&mut self, binary: Binary, [x, y]: [DraftOperand; 2]) -> DraftOperand {
        let complement = |operand| self.complements.get(&operand).copied().filter(|_| binary == Binary::And);
        if let Some((kept, removed)) = Some(x).zip(complement(y)).or(Some(y).zip(complement(x))) {
            return self.push(Action::ScalarAndNot, vec![kept, removed], true);
        }
        let result = self.push(Action::ScalarBinary(binary), vec![x, y], true);
        if binary == Binary::Xor && y == DraftOperand::Fixed(self.layout.constant(u32::MAX)) {
            self.complements.insert(result, x);
        }
        result
    }

    /// Of the next node, once `is_bit` has it.
    pub(super) fn gives_masked_bit(&self, node: &Node) -> bool {
        let own = self.translated.len();
        let has_masked =
            node.arguments.iter().filter_map(|value| value.node()).any(|index| self.is_masked[index]);
        self.is_bit[own]
            && (self.is_logic_on_bits(node) && has_masked || self.mask(Value::Node(own as u32)).is_some())
    }

    fn is_bit(&self, value: Value) -> bool {
        value.node().map_or(value.constant() < Some(2), |index| self.is_bit[index])
    }

    fn is_logic_on_bits(&self, node: &Node) -> bool {
        matches!(node.op, Op::Binary(Binary::And | Binary::Or | Binary::Xor))
            && node.arguments.iter().all(|&value| self.is_bit(value))
    }

    /// Whether the next node is a comparison, a mask's bit, a word's lowest bit, or logic on such.
    pub(super) fn gives_bit(&self, node: &Node) -> bool {
        match node.op {
            Op::Binary(Binary::Equal | Binary::Less | Binary::LessSigned) => true,
            Op::Binary(Binary::And) if node.arguments.contains(&Value::Constant(1)) => true,
            _ => {
                self.is_logic_on_bits(node) || self.mask(Value::Node(self.translated.len() as u32)).is_some()
            }
        }
    }
}
