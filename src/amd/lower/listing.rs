//! A program's lowered blocks as text.

use super::{Grain, variables};
use crate::amd::Program;
use crate::amd::launch::Mode;
use crate::ir;

/// The blocks are verified first, so a mistake in an instruction's meaning shows here.
pub fn listing(program: &Program, mode: Mode) -> Result<String, String> {
    let lowered = program.lowered(mode, Grain::Branches).map_err(|error| error.message)?;
    ir::verify(&lowered.blocks, variables::is_scalar)
        .map_err(|flaw| format!("the IR is malformed: {flaw}"))?;
    let mut text = format!("entry: {}\n", lowered.entry);
    for (index, block) in lowered.blocks.iter().enumerate() {
        let start = match lowered.offsets.get(index) {
            Some(offset) => format!("from {offset:04x}"),
            None => "which finds a computed jump's target".into(),
        };
        text += &format!("\nblock {index}, {start}:\n{}", ir::listing(block, variables::name));
    }
    Ok(text)
}
