//! A view of a validated module's instructions as plain words.
//!
//! rspirv's loader refuses some valid modules (a specialized vector shuffle, for one), so
//! reflection reads the words itself and takes only the grammar from rspirv.

use std::collections::HashMap;
use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::Op;

pub const HEADER_WORDS: usize = 5;

/// The opcode and operands of each instruction.
pub fn split(words: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (instruction, after) = rest.split_at_checked((*rest.first()? >> 16) as usize)?;
        rest = after;
        instruction.split_first().map(|(first, operands)| (first & 0xffff, operands))
    })
}

/// The instructions in order. One that is newer than the grammar comes as an `OpNop` whose operands
/// may all be ids, so that no variable that it uses is overlooked.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = Instruction<'_>> {
    static GRAMMAR: LazyLock<HashMap<u32, (Op, &[LogicalOperand])>> = LazyLock::new(|| {
        INSTRUCTION_TABLE.iter().map(|row| (row.opcode as u32, (row.opcode, row.operands))).collect()
    });
    const ANY_IDS: &[LogicalOperand] =
        &[LogicalOperand { kind: OperandKind::IdRef, quantifier: OperandQuantifier::ZeroOrMore }];
    split(words).map(|(opcode, operands)| {
        let (op, grammar) = GRAMMAR.get(&opcode).copied().unwrap_or((Op::Nop, ANY_IDS));
        Instruction { op, operands, grammar }
    })
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    /// Every word after the opcode, with the result type and id.
    pub operands: &'a [u32],
    grammar: &'static [LogicalOperand],
}

impl<'a> Instruction<'a> {
    /// An operand, or 0, which is no id, where there is none.
    pub fn word(&self, at: usize) -> u32 {
        self.operands.get(at).copied().unwrap_or(0)
    }

    pub fn words_from(&self, at: usize) -> &'a [u32] {
        self.operands.get(at..).unwrap_or_default()
    }

    pub fn string(&self, at: usize) -> String {
        let bytes = self.words_from(at).iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<u8>>()).into_owned()
    }

    /// The result's type and id.
    pub fn typed_result(&self) -> Option<(u32, u32)> {
        (self.grammar.first()?.kind == OperandKind::IdResultType).then(|| (self.word(0), self.word(1)))
    }

    /// The ids that it reads, up to its first operand of varying length.
    pub fn used_ids(&self) -> Vec<u32> {
        let mut ids = Vec::new();
        for (at, operand) in self.grammar.iter().enumerate() {
            match (operand.kind, operand.quantifier) {
                (OperandKind::IdRef | OperandKind::PairIdRefIdRef, OperandQuantifier::ZeroOrMore) => {
                    ids.extend(self.words_from(at));
                }
                (OperandKind::IdRef, _) => ids.push(self.word(at)),
                (OperandKind::LiteralString | OperandKind::ImageOperands, _) => break,
                (_, OperandQuantifier::One) => {}
                _ => break,
            }
        }
        ids
    }
}

/// "did you mean ...?" for a misspelt opcode, such as `OpIAd`.
pub fn suggest_opcode(name: &str) -> Option<String> {
    crate::base::diag::suggest(name, INSTRUCTION_TABLE.iter().map(|row| format!("Op{}", row.opname)))
}
