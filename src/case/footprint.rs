//! The limits on memory that a case takes beside its buffers.

use std::collections::BTreeSet;

use super::{Case, Step};
use crate::base::diag::Diagnostic;
use crate::formula::Memory;

/// What RDNA2 can give a group of 1,024 lanes.
const MOST_SCRATCH_OF_A_GROUP: u64 = 256 << 20;

/// A register is held before and after the dispatch, by the case and by the back end.
const COPIES_OF_A_REGISTER: u64 = 4;

pub fn check(case: &Case, max_buffer_bytes: u64) -> Result<(), Diagnostic> {
    let mut registers = BTreeSet::new();
    for step in &case.steps {
        match step {
            Step::ResetRegisters { dimensions, .. } => {
                registers = (0..*dimensions as u8).map(Memory::Vector).collect()
            }
            Step::Store(store) => {
                registers.extend(store.writes.iter().map(|write| write.memory).filter(is_vector))
            }
            Step::Dispatch(dispatch) => {
                let Some(run) = dispatch.work.amd() else { continue };
                let (lanes, threads) = (dispatch.grid.lanes() as u64, dispatch.grid.lanes_per_group() as u64);
                let header = &dispatch.shader.header;
                if u64::from(run.scratch) * threads > MOST_SCRATCH_OF_A_GROUP {
                    let needed = format!("{threads} lanes with {} bytes of `scratch` each", run.scratch);
                    return Err(header.error(format!("{needed} exceed the limit of 256 MiB in a group")));
                }
                let read = dispatch.checks.iter().flat_map(|check| check.formulas.graph.results_read());
                registers.extend(read.filter(is_vector));
                let limit = max_buffer_bytes.max(1 << 30) / COPIES_OF_A_REGISTER;
                if registers.len() as u64 * lanes * 4 > limit {
                    let needed =
                        format!("{} vector registers are set or checked in {lanes} lanes", registers.len());
                    let help =
                        "pass the data in buffers; `max_buffer_gib` in gtest.yaml raises the limit too";
                    return Err(header
                        .error(format!("{needed}, beyond the limit of {} MiB", limit >> 20))
                        .with_help(help));
                }
            }
            Step::Allocate { .. } => {}
        }
    }
    Ok(())
}

fn is_vector(memory: &Memory) -> bool {
    matches!(memory, Memory::Vector(_))
}
