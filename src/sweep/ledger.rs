//! Keeps the books of one sweep: takes results in any order, judges them, and passes them on in the
//! order of the files. A file's snapshot is written once, when its last result is in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::case_list::CaseList;
use super::conclusion::{conclude, excuse_approximations};
use super::expected::Expectations;
use super::protocol::{Loaded, name_hash};
use super::queue::CaseJob;
use super::rounds::Rounds;
use super::snapshot::{FileSnapshot, Origin};
use super::{DeviceLabel, Listener, Sweep, SweepPlan, SweepTarget, Task};
use crate::base::diag::{Diagnostic, suggest};
use crate::check::{Outcome, Reason, Status, Verdict};
use crate::report::{CaseResult, DetailBudget};
use crate::script::is_script;

pub struct Ledger<'a> {
    plan: &'a SweepPlan<'a>,
    listener: &'a mut dyn Listener,
    sweep: Sweep,
    /// Known once the first worker has named the device.
    expectations: Option<Expectations<'a>>,
    /// The files that are loaded and not yet passed on.
    open: HashMap<usize, OpenFile>,
    /// The first file that is not passed on whole, and where its results begin in the sweep's.
    next_file: usize,
    next_file_start: usize,
    repeating: HashMap<(usize, usize), Rounds>,
    details: DetailBudget,
    done: usize,
    /// A file counts as one case until it is loaded.
    total: usize,
}

#[derive(Default)]
struct OpenFile {
    cases: CaseList,
    /// The selected cases that have no result yet.
    waiting: BTreeSet<usize>,
    /// By case index. Errors of the file itself come after its cases.
    results: BTreeMap<usize, CaseResult>,
    file_errors: usize,
    has_error: bool,
    has_run_a_case: bool,
    /// Of the cases that are built and have no result yet.
    origins: HashMap<usize, Origin>,
    other_devices: HashMap<usize, DeviceLabel>,
    snapshot: Option<FileSnapshot>,
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a SweepPlan<'a>, listener: &'a mut dyn Listener) -> Ledger<'a> {
        Ledger {
            plan,
            listener,
            sweep: Sweep { files_read: vec![BTreeSet::new(); plan.files.len()], ..Sweep::default() },
            expectations: None,
            open: HashMap::new(),
            next_file: 0,
            next_file_start: 0,
            repeating: HashMap::new(),
            details: DetailBudget::default(),
            done: 0,
            total: plan.files.len(),
        }
    }

    /// Whether the worker may be used. One that fell back to another device must not stand in.
    pub fn worker_started(&mut self, device: Option<DeviceLabel>) -> bool {
        match (&self.sweep.device, device) {
            (None, Some(device)) => {
                self.listener.device(&device);
                self.sweep.device = Some(device);
            }
            (Some(first), Some(device)) if *first != device => {
                let message = format!("{} is gone: a new worker found {} instead", first.name, device.name);
                self.abort(Diagnostic::new(message));
            }
            _ => {}
        }
        if self.expectations.is_none() {
            match Expectations::open(self.plan, self.device().map(|device| device.driver.as_str())) {
                Ok(expectations) => self.expectations = Some(expectations),
                Err(error) => self.abort(error),
            }
        }
        self.sweep.aborted.is_none()
    }

    pub fn device(&self) -> Option<&DeviceLabel> {
        self.sweep.device.as_ref()
    }

    pub fn abort(&mut self, reason: Diagnostic) {
        self.sweep.aborted.get_or_insert(reason);
        self.plan.halt();
    }

    pub fn case_built(
        &mut self,
        job: CaseJob,
        test_hash: String,
        files_read: Vec<OsString>,
        other_device: Option<DeviceLabel>,
    ) {
        let files_read: Vec<PathBuf> = files_read.into_iter().map(PathBuf::from).collect();
        self.sweep.files_read[job.file].extend(files_read.iter().cloned());
        let open = self.open.entry(job.file).or_default();
        open.origins.insert(job.index, Origin { test_hash, files_read });
        open.other_devices.extend(other_device.map(|device| (job.index, device)));
    }

    /// Returns the cases to run.
    pub fn file_loaded(&mut self, file: usize, loaded: Loaded) -> Vec<CaseJob> {
        self.sweep.files_read[file].extend(loaded.files_read.into_iter().map(PathBuf::from));
        let selection = loaded.cases.and_then(|cases| Ok((self.select(file, &cases)?, cases)));
        let (waiting, cases) = match selection {
            Ok(selection) => selection,
            Err(message) => {
                self.file_failed(file, Outcome::new(Reason::Error, message));
                return Vec::new();
            }
        };
        let names = cases.names();
        let job = |&index: &usize| CaseJob { file, index, name_hash: name_hash(&names[index]), alone: false };
        let mut jobs: Vec<CaseJob> = waiting.iter().map(job).collect();
        let policy = self.plan.options.snapshots;
        let snapshot = (!policy.is_off() && !jobs.is_empty() && !is_script(&self.plan.files[file].path))
            .then(|| FileSnapshot::open(&self.plan.files[file], policy));
        self.total = self.total + jobs.len() - 1;
        let expectations = self.expectations.as_mut().expect("a worker has started");
        let strays = expectations.strays(&self.plan.files[file], &cases);
        self.open.insert(file, OpenFile { cases, waiting, snapshot, ..OpenFile::default() });
        if !strays.is_empty() && self.plan.options.task != Task::List {
            self.add_file_error(file, Outcome::new(Reason::Error, strays.join("\n")));
        }
        if self.plan.options.task == Task::List {
            jobs.drain(..)
                .for_each(|job| self.case_finished(job, Outcome::new(Reason::Held, ""), Duration::ZERO));
        }
        self.pass_on();
        jobs
    }

    fn select(&self, file: usize, cases: &CaseList) -> Result<BTreeSet<usize>, String> {
        let (file, names) = (&self.plan.files[file], cases.names());
        let mut selected: BTreeSet<usize> = match &file.only {
            None => (0..names.len()).collect(),
            Some(_) => BTreeSet::new(),
        };
        for wanted in file.only.iter().flatten() {
            let found = cases.find(wanted);
            if found.is_empty() && !file.only_if_present {
                let help = suggest(wanted, names).map(|help| format!("; {help}")).unwrap_or_default();
                return Err(format!("{} has no test or case `{wanted}`{help}", file.path.display()));
            }
            selected.extend(found);
        }
        let filters = &self.plan.options.filters;
        if !filters.is_empty() {
            selected.retain(|&index| {
                let id = format!("{}::{}", file.name, names[index]);
                filters.iter().any(|filter| id.contains(filter))
            });
        }
        Ok(selected)
    }

    pub fn file_failed(&mut self, file: usize, outcome: Outcome) {
        self.total -= 1;
        self.add_file_error(file, outcome);
        self.pass_on();
    }

    /// Takes one run of a case, and tells whether that was its last.
    pub fn round_finished(&mut self, job: CaseJob, outcome: Outcome, time: Duration) -> bool {
        let rounds = self.add_round(job, outcome, time);
        let is_last = rounds.count() >= self.plan.options.repeat.get();
        if is_last {
            self.judge(job.file, job.index, rounds);
        } else {
            self.repeating.insert((job.file, job.index), rounds);
        }
        is_last
    }

    /// Takes an outcome that repeating cannot change.
    pub fn case_finished(&mut self, job: CaseJob, outcome: Outcome, time: Duration) {
        let rounds = self.add_round(job, outcome, time);
        self.judge(job.file, job.index, rounds);
    }

    fn add_round(&mut self, job: CaseJob, outcome: Outcome, time: Duration) -> Rounds {
        match self.repeating.remove(&(job.file, job.index)) {
            Some(mut rounds) => {
                rounds.add(outcome, time);
                rounds
            }
            None => Rounds::new(outcome, time),
        }
    }

    fn judge(&mut self, file: usize, index: usize, rounds: Rounds) {
        let seconds = rounds.longest.as_secs_f64();
        let mut outcome = rounds.into_outcome();
        let open = self.open.get_mut(&file).expect("a file is open until its last result");
        let expectations = self.expectations.as_mut().expect("a worker has started");
        let (suite_file, name) = (&self.plan.files[file], &open.cases.names()[index]);
        let stored = open.snapshot.as_ref().and_then(|snapshot| snapshot.stored(name));
        if let (SweepTarget::Runner(_), Some(stored)) = (&self.plan.options.target, stored) {
            excuse_approximations(&mut outcome, stored);
        }
        let snapshot = open.snapshot.as_mut().zip(Some(open.origins.remove(&index).unwrap_or_default()));
        let other_device = open.other_devices.remove(&index);
        let listing =
            expectations.listing(suite_file, name, other_device.as_ref().map(|own| own.driver.as_str()));
        let (verdict, mut message) = conclude(name, &mut outcome, snapshot, &listing);
        let ran_on = other_device.filter(|_| verdict.status != Status::Skip).map(|own| own.name);
        if let Some(device) = ran_on.as_ref().filter(|_| verdict.status.is_failure()) {
            message = format!("{}\nnote: the kernel's device is {device}", message.trim_end());
        }
        expectations.note(suite_file, name, verdict);
        let id = format!("{}::{name}", suite_file.name);
        open.has_run_a_case |= verdict.reason.status() != Status::Skip;
        open.waiting.remove(&index);
        let is_last = open.waiting.is_empty();
        let Verdict { status, reason, expected_by, .. } = verdict;
        let result = self.result(file, id, Outcome { status, message, ..outcome });
        self.add_result(
            file,
            index,
            CaseResult { reason: Some(reason), expected_by, ran_on, seconds, ..result },
        );
        if is_last {
            self.write_snapshot(file);
        }
        self.pass_on();
    }

    fn result(&self, file: usize, id: String, outcome: Outcome) -> CaseResult {
        let file = &self.plan.files[file];
        CaseResult {
            id,
            file: file.name.clone(),
            path: file.path.to_string_lossy().into_owned(),
            status: outcome.status,
            message: outcome.message,
            device: self.sweep.device.as_ref().map(|device| device.name.clone()).unwrap_or_default(),
            ran_on: None,
            seconds: 0.0,
            reason: Some(outcome.facts.ending),
            expected_by: None,
            rerun: None,
            flaky: outcome.facts.flaky,
            exercised: outcome.exercised,
            mismatches: outcome.mismatches,
            hazard: outcome.hazard,
            audit: outcome.audit_gap,
        }
    }

    fn add_file_error(&mut self, file: usize, outcome: Outcome) {
        let open = self.open.entry(file).or_default();
        let index = open.cases.names().len() + open.file_errors;
        open.file_errors += 1;
        self.total += 1;
        self.add_result(file, index, self.result(file, self.plan.files[file].name.clone(), outcome));
    }

    fn add_result(&mut self, file: usize, index: usize, result: CaseResult) {
        if result.status.is_failure() && self.plan.options.fail_fast {
            self.plan.halt();
        }
        let open = self.open.entry(file).or_default();
        open.has_error |= result.status == Status::Error;
        open.results.insert(index, result);
        self.done += 1;
        self.listener.progress(self.done, self.total);
    }

    fn write_snapshot(&mut self, file: usize) {
        let Some(open) = self.open.get_mut(&file) else { return };
        let Some(snapshot) = open.snapshot.take() else { return };
        let is_unfiltered = self.plan.files[file].only.is_none() && self.plan.options.filters.is_empty();
        let may_drop = is_unfiltered && open.waiting.is_empty() && open.has_run_a_case && !open.has_error;
        if let Err(error) = snapshot.close(&open.cases, may_drop, &mut self.sweep.snapshots) {
            self.add_file_error(file, Outcome::new(Reason::Error, error.to_string()));
        }
    }

    /// Passes on every result that has no unfinished case before it.
    fn pass_on(&mut self) {
        while let Some(open) = self.open.get_mut(&self.next_file) {
            let first_waiting = open.waiting.first().copied().unwrap_or(usize::MAX);
            while let Some(entry) = open.results.first_entry().filter(|entry| *entry.key() < first_waiting) {
                let mut result = entry.remove();
                self.details.trim(&mut result);
                self.listener.case(&result);
                self.sweep.cases.push(result);
            }
            if !open.waiting.is_empty() {
                return;
            }
            self.listener.file(&self.sweep.cases[self.next_file_start..]);
            self.open.remove(&self.next_file);
            self.next_file += 1;
            self.next_file_start = self.sweep.cases.len();
        }
    }

    /// After an early end, keeps what has been found out.
    pub fn finish(mut self) -> Sweep {
        self.sweep.complete = self.next_file == self.plan.files.len();
        for ((file, index), rounds) in std::mem::take(&mut self.repeating) {
            self.judge(file, index, rounds);
        }
        for file in self.next_file..self.plan.files.len() {
            self.write_snapshot(file);
            self.open.entry(file).or_default().waiting.clear();
        }
        self.pass_on();
        // Half a sweep would leave a baseline that passes for a whole one's.
        match self.expectations.filter(|_| self.sweep.complete).map(Expectations::record) {
            Some(Ok(lines)) => self.sweep.recorded = lines,
            Some(Err(error)) => self.sweep.aborted = Some(error),
            None => {}
        }
        self.sweep
    }
}
