//! Has the CPU reference audit each dispatch, and notes what it had to leave out.

use serde::{Deserialize, Serialize};

use super::hazard::LocatedHazard;
use super::loop_limit::{LOOP_LIMIT, cuts_loops};
use super::taint::Taint;
use crate::audit::BUDGET;
use crate::backend::Backend;
use crate::backend::reference::{AuditReport, AuditRequest};
use crate::case::{AuditMode, Case, Dispatch};
use crate::exec::{Region, Stop};
use crate::work::{Finished, Input};

/// Why a case was not audited whole.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AuditGap {
    pub extent: AuditExtent,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AuditExtent {
    Part,
    None,
}

impl AuditExtent {
    pub fn words(self) -> &'static str {
        match self {
            AuditExtent::Part => "audited in part",
            AuditExtent::None => "not audited",
        }
    }
}

/// Why a dispatch gave no results to judge.
pub enum Objection {
    Stop(Stop),
    Hazard(Box<LocatedHazard>),
}

impl From<Stop> for Objection {
    fn from(stop: Stop) -> Objection {
        Objection::Stop(stop)
    }
}

pub struct Auditor<'a> {
    case: &'a Case,
    /// The first reason to leave something out.
    left_out: Option<String>,
    has_audited: bool,
    pub taint: Taint,
}

impl<'a> Auditor<'a> {
    pub fn new(case: &'a Case) -> Auditor<'a> {
        Auditor { case, left_out: None, has_audited: false, taint: Taint::default() }
    }

    pub fn gap(&self) -> Option<AuditGap> {
        let extent = if self.has_audited { AuditExtent::Part } else { AuditExtent::None };
        self.left_out.clone().map(|reason| AuditGap { extent, reason })
    }

    /// Audits the dispatches of one submission, each with its push constants. If the device is the
    /// reference, that run also gives the results.
    pub fn audit(
        &mut self,
        submission: &[(&Dispatch, &[u8])],
        input: &Input,
        device: &mut dyn Backend,
    ) -> Result<Option<Finished>, Objection> {
        if self.case.audit == AuditMode::Off {
            self.leave_out("the audit is off".into());
            return Ok(None);
        }
        let mut finished: Option<Finished> = None;
        for (position, &(dispatch, push)) in submission.iter().enumerate() {
            // The device gives no values between the dispatches of a submission, so the reference has to.
            let wants_values = device.is_reference() || position + 1 < submission.len();
            let mut memory: Vec<Region> = input.memory.to_vec();
            let left = finished.iter().flat_map(|earlier| &earlier.memory);
            memory.iter_mut().zip(left).for_each(|(region, bytes)| region.bytes = (**bytes).as_ref());
            let grid = dispatch.work.grid(dispatch.grid, &memory)?;
            let input = Input { grid, memory: &memory, push, ..*input };
            finished = self.audit_one(dispatch, &input, device, wants_values)?.finished;
            if finished.is_none() {
                break;
            }
        }
        Ok(finished.filter(|_| device.is_reference()))
    }

    fn audit_one(
        &mut self,
        dispatch: &Dispatch,
        input: &Input,
        device: &mut dyn Backend,
        wants_values: bool,
    ) -> Result<AuditReport, Objection> {
        let capabilities = device.capabilities().clone();
        let request = AuditRequest {
            sought: dispatch.sought,
            budget: (self.case.audit == AuditMode::On && !wants_values).then_some(BUDGET),
            follows_long_loops: false,
            wants_values,
            unset: &self.taint.of_regions(input),
            unset_registers: &self.taint.registers,
            device: &capabilities,
            requirements: &self.case.requirements,
        };
        let mut report = device.audit(&dispatch.work, input, &request);
        let may_be_cut = report.hazard.is_none()
            && report.stop.is_none()
            && (report.loop_rounds > LOOP_LIMIT || report.has_cut_group)
            && !device.is_reference()
            && cuts_loops(device, input.deadline);
        if may_be_cut && report.has_cut_group {
            // A group that never ends is a timeout, on this driver too.
            let request = AuditRequest { follows_long_loops: true, ..request };
            let AuditReport { hazard, stop, loop_rounds, .. } = device.audit(&dispatch.work, input, &request);
            report = AuditReport { hazard, stop, loop_rounds: loop_rounds.max(report.loop_rounds), ..report };
        }
        let is_cut = may_be_cut && report.loop_rounds > LOOP_LIMIT;
        if let Some(hazard) = &report.hazard {
            let located = LocatedHazard::new(hazard, self.case, dispatch, input);
            return Err(Objection::Hazard(Box::new(located)));
        }
        self.taint.update(&report, self.case, dispatch, input);
        match report.stop.take() {
            Some(Stop::Unsupported(why)) => self.leave_out(why),
            Some(stop) => return Err(stop.into()),
            None if is_cut => {
                let why = format!(
                    "the shader loops more than the {LOOP_LIMIT} rounds after which this driver silently stops"
                );
                return Err(Stop::Unsupported(why).into());
            }
            None => {
                self.has_audited = true;
                if report.groups < input.grid.group_count() {
                    self.leave_out("past the audit's budget; `--audit full` takes every group".into());
                }
            }
        }
        Ok(report)
    }

    fn leave_out(&mut self, why: String) {
        self.left_out.get_or_insert(why);
    }
}
