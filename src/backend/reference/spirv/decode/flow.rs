//! Control flow: calls are inlined, and an `OpPhi` is a variable that each block before it sets.

use std::collections::HashMap;
use std::rc::Rc;

use rspirv::spirv::Op;

use super::super::decoded::Exit;
use super::draft::Label;
use super::order::{BasicBlock, ordered_blocks};
use super::types::DataType;
use super::{Component, Decoder, Decoding, IdValue, MOST_ROWS, Statement};

const DEEPEST_CALLS: usize = 256;

/// One inlined copy of a function.
struct Call<'a, 'b> {
    function: u32,
    blocks: &'b [BasicBlock<'a>],
    index_of: HashMap<u32, usize>,
    /// That of its first block. The one after its last block's is where it returns to.
    first_label: Label,
    is_entry: bool,
}

impl<'a> Decoder<'a> {
    pub fn parameters(&self, function: u32) -> Decoding<impl Iterator<Item = &'a Statement<'a>> + use<'a>> {
        Ok(self.body(function)?.iter().filter(|statement| statement.op == Op::FunctionParameter))
    }

    fn body(&self, function: u32) -> Decoding<&'a [Statement<'a>]> {
        let body = self.functions.get(&function).copied();
        body.filter(|body| body.iter().any(|statement| statement.op == Op::Label))
            .ok_or_else(|| format!("the imported function `{}`", self.name(function)))
    }

    /// Decodes a function whose parameters have their values.
    pub fn inline(&mut self, function: u32) -> Decoding<()> {
        if self.depth == DEEPEST_CALLS {
            return Err(format!("calls more than {DEEPEST_CALLS} deep"));
        }
        let blocks = ordered_blocks(self.body(function)?, |id| self.wide_integers.contains(&id));
        let call = Call {
            function,
            blocks: &blocks,
            index_of: blocks.iter().zip(0..).map(|(block, at)| (block.label, at)).collect(),
            first_label: self.draft.labels(blocks.len() + 1),
            is_entry: self.depth == 0,
        };
        self.depth += 1;
        for (at, block) in blocks.iter().enumerate() {
            if at > 0 {
                self.draft.open(call.first_label + at, block.is_meeting_place);
            }
            crate::base::stack::deeper(|| self.basic_block(&call, block))?;
        }
        self.depth -= 1;
        if !call.is_entry {
            let returns = blocks.iter().filter(|block| block.successors.is_empty()).count();
            self.draft.open(call.first_label + blocks.len(), returns > 1);
        }
        Ok(())
    }

    pub fn call(&mut self, statement: &Statement) -> Decoding<Vec<Component>> {
        let function = statement.operands[0];
        for (parameter, &argument) in self.parameters(function)?.zip(&statement.operands[1..]) {
            let value = self.value(argument)?.clone();
            self.values.insert(parameter.id, value);
        }
        self.inline(function)?;
        self.draft.site = statement.site;
        self.read_whole(function, &*self.ty(statement.ty)?)
    }

    fn basic_block(&mut self, call: &Call<'a, '_>, block: &BasicBlock<'a>) -> Decoding<()> {
        let (last, code) = block.code.split_last().ok_or("an empty block")?;
        for statement in code {
            self.draft.site = statement.site;
            self.statement(statement)?;
            self.decoded_statements += 1;
            if self.draft.presets.len().max(self.decoded_statements) > MOST_ROWS {
                return Err(super::too_large());
            }
        }
        self.draft.site = last.site;
        let mut successors: Vec<usize> = block.successors.iter().map(|label| call.index_of[label]).collect();
        let named = successors.clone();
        let mut edge_of = HashMap::new();
        successors.retain(|&successor| {
            let next = edge_of.len();
            *edge_of.entry(successor).or_insert(next) == next
        });
        for &successor in &successors {
            self.feed_phis(block.label, &call.blocks[successor])?;
        }
        let mut targets: Vec<Label> = successors.iter().map(|at| call.first_label + at).collect();
        let (exit, tested) = match last.op {
            Op::Branch | Op::BranchConditional | Op::Switch if targets.len() == 1 => (Exit::Jump, Vec::new()),
            Op::BranchConditional => (Exit::Branch, vec![self.scalar(last.operands[0])?.rows[0]]),
            Op::Switch => {
                let selector = self.scalar(last.operands[0])?;
                let literal = |case: &[u32]| super::literal(&case[..case.len() - 1], selector.bits());
                let values = last.operands[2..].chunks(if selector.is_wide() { 3 } else { 2 }).map(literal);
                let edges = named[1..].iter().map(|successor| edge_of[successor]);
                let mut cases: Vec<(u64, usize)> = values.zip(edges).collect();
                cases.sort_unstable();
                (Exit::Switch(cases), selector.rows.to_vec())
            }
            Op::Return | Op::ReturnValue if call.is_entry => (Exit::End, Vec::new()),
            Op::Return | Op::ReturnValue => {
                if let Some(&returned) = last.operands.first() {
                    let components = self.components(returned)?;
                    self.write_whole(call.function, &components);
                }
                targets.push(call.first_label + call.blocks.len());
                (Exit::Jump, Vec::new())
            }
            Op::Unreachable => (Exit::Unreachable, Vec::new()),
            _ => return Err(last.refusal()),
        };
        self.draft.close(exit, tested, &targets);
        Ok(())
    }

    fn feed_phis(&mut self, from: u32, successor: &BasicBlock) -> Decoding<()> {
        for phi in successor.code.iter().take_while(|statement| statement.op == Op::Phi) {
            if let Some(pair) = phi.operands.chunks_exact(2).find(|pair| pair[1] == from) {
                let components = self.components(pair[0])?;
                self.write_whole(phi.id, &components);
            }
        }
        Ok(())
    }

    /// Ends the segment at a barrier, since other lanes may run while these wait.
    pub fn wait_at(&mut self, exit: Exit) {
        let after = self.draft.labels(1);
        self.draft.close(exit, Vec::new(), &[after]);
        self.draft.open(after, true);
    }

    fn write_whole(&mut self, id: u32, components: &[Component]) {
        for (offset, &component) in (0..).step_by(8).zip(components) {
            self.write_variable(id, offset, component);
        }
    }

    pub fn read_whole(&mut self, id: u32, ty: &DataType) -> Decoding<Vec<Component>> {
        let leaves = (0..).step_by(8).zip(ty.leaves()?);
        Ok(leaves.map(|(offset, (_, scalar))| self.read_variable(id, offset, scalar)).collect())
    }

    pub fn define(&mut self, id: u32, ty: Rc<DataType>, components: Vec<Component>) {
        self.values.insert(id, IdValue::Components(ty, components.into()));
    }
}
