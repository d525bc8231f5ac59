//! A program's lowered blocks as text.

use crate::amd::Program;
use crate::amd::launch::Mode;
use crate::amd::lower::{self, Grain, variables};
use crate::ir;

/// The blocks are verified first, so a mistake in an instruction's meaning shows here.
pub fn ir_listing(program: &Program, mode: Mode) -> Result<String, String> {
    let lowered = lower::lower(program, mode, Grain::Branches).map_err(|error| error.message)?;
    ir::verify(&lowered.blocks, variables::is_scalar)
        .map_err(|flaw| format!("the IR is malformed: {flaw}"))?;
    let mut text = format!("entry: {}\n", lowered.entry);
    for (index, block) in lowered.blocks.iter().enumerate() {
        let start = match lowered.offsets.get(index) {
            Some(offset) => format!("from {offset:04x}"),
            None => "which finds a computed jump's target".into(),
        };
        text += &format!("\nblock {index}, {start}:\n{}", ir::listing(block, variable_name));
    }
    Ok(text)
}

pub fn variable_name(variable: ir::Variable) -> String {
    use variables::{FLAT_SCRATCH, HAS_SIGNALLED, JUMP_SITE, JUMP_TARGET, MODE};
    let own = [
        (MODE, "mode"),
        (FLAT_SCRATCH[0], "flat_scratch_lo"),
        (FLAT_SCRATCH[1], "flat_scratch_hi"),
        (JUMP_TARGET[0], "jump_target_lo"),
        (JUMP_TARGET[1], "jump_target_hi"),
        (JUMP_SITE, "jump_site"),
        (HAS_SIGNALLED, "has_signalled"),
    ];
    let named = own.into_iter().find(|&(known, _)| known == variable).map(|(_, name)| name.to_owned());
    let register = || variables::register(variable).map(|register| register.to_string());
    named.or_else(register).unwrap_or_else(|| crate::amd::isa::Operand::Scalar(variable.0 as u8).text(1))
}
