//! What a case's AMD programs ask of a translator. The scorecard lays failures on these.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::amd::isa::{Form, Generation, Instruction};
use crate::amd::launch::Register::{self, ExecHi, ExecLo};
use crate::amd::launch::{Mode, Profile};
use crate::backend::RunnerAccount;
use crate::case::Case;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Exercised {
    /// Of the first program's chip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<String>,
    /// The distinct mnemonics of the programs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub opcodes: Vec<String>,
    /// Those of the code that was put around them for a runner.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wrapper_opcodes: Vec<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub causes: BTreeSet<Cause>,
    /// The opcode that a runner turned down, if it said which.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_opcode: Option<String>,
}

/// What many opcodes share, so that a translator has it wrong for all of them at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// The long form of an opcode that has a short one.
    Vop3,
    Dpp,
    Sdwa,
    Omod,
    /// A MODE that flushes some.
    Denormals,
    /// A MODE that does not round to nearest.
    Rounding,
    Wave64,
    /// Scalar code that writes `exec` in a partial wave, and so may switch on lanes that were not launched.
    Unlaunched,
}

impl Exercised {
    pub(super) fn by(case: &Case, account: &RunnerAccount) -> Exercised {
        let (mut opcodes, mut causes) = (BTreeSet::new(), BTreeSet::new());
        for (run, grid) in case.dispatches().filter_map(|own| Some((own.work.amd()?, own.grid))) {
            let has_partial_wave = !grid.lanes_per_group().is_multiple_of(grid.wave as usize);
            let (mode, usual) = (run.mode, Mode::default());
            // Under the profile every case has its mode, which would then take the blame for any of them.
            let flushes = (mode.denorm32, mode.denorm64) != (usual.denorm32, usual.denorm64)
                && mode != Profile::Console.mode();
            let rounds = (mode.round32, mode.round64) != (usual.round32, usual.round64);
            let shared = [
                (flushes, Cause::Denormals),
                (rounds, Cause::Rounding),
                (run.program.wave == 64, Cause::Wave64),
            ];
            causes.extend(shared.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)));
            for instruction in
                run.program.instructions.iter().flat_map(|located| located.instruction.operations())
            {
                opcodes.insert(instruction.op.mnemonic);
                causes.extend(causes_of(instruction));
                causes.extend((has_partial_wave && sets_exec(instruction)).then_some(Cause::Unlaunched));
            }
        }
        let generation = case.amd_runs().next().map(|run| run.program.target.generation());
        Exercised {
            generation: generation.map(generation_name),
            opcodes: opcodes.into_iter().map(str::to_owned).collect(),
            causes,
            wrapper_opcodes: account.wrapper_opcodes.iter().map(|&own| own.to_owned()).collect(),
            refused_opcode: account.refused_opcode.map(str::to_owned),
        }
    }
}

pub fn generation_name(generation: Generation) -> String {
    format!("{generation:?}").to_lowercase()
}

/// A vector instruction can only switch lanes off.
fn sets_exec(instruction: &Instruction) -> bool {
    instruction.op.encoding.is_scalar_alu()
        && instruction
            .writes()
            .iter()
            .any(|written| matches!(Register::of(written.register), Some(ExecLo | ExecHi)))
}

fn causes_of(instruction: &Instruction) -> impl Iterator<Item = Cause> + use<> {
    let form = match instruction.form {
        Form::Vop3 => Some(Cause::Vop3),
        Form::Sdwa => Some(Cause::Sdwa),
        Form::Dpp16(_) | Form::Dpp8 { .. } => Some(Cause::Dpp),
        _ => None,
    };
    form.into_iter().chain((instruction.output.omod != Default::default()).then_some(Cause::Omod))
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
