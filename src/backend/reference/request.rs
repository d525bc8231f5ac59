//! What is asked of the reference when it audits a dispatch, and what it answers.

use std::ops::Range;

use crate::amd::launch::{Register, Registers};
use crate::audit::{ByteSet, Hazard, HazardKinds};
use crate::exec::{Capabilities, Stop};
use crate::work::Finished;

#[derive(Clone, Copy)]
pub struct AuditRequest<'a> {
    /// Every kind that the case does not `allow`.
    pub sought: HazardKinds,
    /// `None` runs every group to its end.
    pub budget: Option<u64>,
    /// In place of the budget, a module's run ends with the first group that is long. That tells whether
    /// such a group ends, and after how many rounds.
    pub follows_long_loops: bool,
    /// The reference is also the device, so this run gives the results. There is no budget then.
    pub wants_values: bool,
    /// For each region of the input, the bytes that nothing has set.
    pub unset: &'a [Option<&'a ByteSet>],
    /// The unset bits of each register that is set in part. One that the input lacks is all unset.
    pub unset_registers: &'a Registers,
    /// What gives the values. A module's subgroups have its size.
    pub device: &'a Capabilities,
    /// What the case says after `require`.
    pub requirements: &'a [String],
}

#[derive(Default)]
pub struct AuditReport {
    /// It comes before `stop`, which it may have caused.
    pub hazard: Option<Hazard>,
    /// Why the run ended early. [`Stop::Unsupported`] says why the work cannot be audited.
    pub stop: Option<Stop>,
    /// Present if values were wanted and nothing stopped the run.
    pub finished: Option<Finished>,
    /// How many groups ran to their end.
    pub groups: usize,
    /// For each region, the bytes that those groups wrote.
    pub written: Vec<ByteSet>,
    /// Also of kinds that are not sought, since the next dispatch may seek them.
    pub unset_results: Vec<UnsetResult>,
    /// For a module, the most rounds that one subgroup ran of all its loops together.
    pub loop_rounds: u64,
    /// The budget ran out within a module's group, whose rounds are then unknown.
    pub has_cut_group: bool,
}

/// Results that were written from a value that nothing set, or that was read out of range. They are a
/// hazard only where a check reads them.
pub struct UnsetResult {
    pub holder: Holder,
    /// Counted in bits from the start of the region, or of the register's row in [`Registers`].
    pub bits: Vec<Range<u64>>,
    pub hazard: Hazard,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Region(usize),
    /// One that the input asked to read back.
    Register(Register),
}

impl AuditReport {
    /// Of a run that wanted values.
    pub fn into_finished(self) -> Result<Finished, Stop> {
        self.finished.ok_or_else(|| self.stop.expect("only a stop leaves a run without its values"))
    }

    pub fn unsupported(why: impl Into<String>) -> AuditReport {
        AuditReport { stop: Some(Stop::Unsupported(why.into())), ..AuditReport::default() }
    }
}

/// Of a run that looked for nothing.
impl From<Result<Finished, Stop>> for AuditReport {
    fn from(result: Result<Finished, Stop>) -> AuditReport {
        let (finished, stop) =
            result.map_or_else(|stop| (None, Some(stop)), |finished| (Some(finished), None));
        AuditReport { finished, stop, ..AuditReport::default() }
    }
}
