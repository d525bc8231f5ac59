//! What an opcode does.

use std::sync::Arc;

use crate::amd::isa::Instruction;
use crate::amd::lower::Wave;

/// Adds an instruction's effect to a wave, or says why this use of the opcode does not run.
pub type Lowering = dyn Fn(&Wave, &Instruction) -> Result<(), String> + Send + Sync;

#[derive(Clone)]
pub enum Meaning {
    /// It does not run, for this reason.
    Refused(&'static str),
    /// It changes nothing that a program can see, as a cache hint does.
    Nothing,
    Runs(Arc<Lowering>),
}

impl Meaning {
    pub fn runs(
        lower: impl Fn(&Wave, &Instruction) -> Result<(), String> + Send + Sync + 'static,
    ) -> Meaning {
        Meaning::Runs(Arc::new(lower))
    }
}
