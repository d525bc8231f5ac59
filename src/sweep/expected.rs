//! What a suite expects of its cases on the sweep's driver: known failures, and a baseline.
//!
//! An entry that names no case is an error, since it would excuse whatever takes that name next.

use std::collections::HashMap;
use std::path::{Component, Path};

use super::baseline::Baseline;
use super::case_list::CaseList;
use super::discover::has_case_files;
use super::{SuiteFile, SweepPlan};
use crate::base::diag::{Diagnostic, suggest};
use crate::check::{ExpectedBy, Listed, Reason, Status, Verdict};
use crate::settings::{self, KnownFailure, is_within};

const RECORD_AGAIN: &str = "Record the baseline again with `--record-baseline`.";

pub struct Expectations<'a> {
    plan: &'a SweepPlan<'a>,
    /// `None` if the sweep has no device.
    driver: Option<String>,
    /// By root.
    baselines: HashMap<&'a Path, Baseline>,
}

/// What is expected of one case.
pub enum Listing<'a> {
    Nowhere,
    KnownFailure(&'a KnownFailure),
    Baseline(&'a Path, Option<Status>),
    Recording(&'a Path),
}

impl<'a> Expectations<'a> {
    /// Reads the baselines, and checks what needs no case to be loaded.
    pub fn open(plan: &'a SweepPlan<'a>, driver: Option<&str>) -> Result<Expectations<'a>, Diagnostic> {
        let options = &plan.options.baseline;
        if options.path.is_some() && plan.settings.len() > 1 {
            return Err(Diagnostic::new("--baseline is for one suite, and these files have several roots"));
        }
        let mut baselines = HashMap::new();
        for (&root, settings) in &plan.settings {
            settings.check_drivers(driver.unwrap_or_default())?;
            // No id has a path with `..`, or an absolute one.
            let is_plain =
                |file: &str| Path::new(file).components().all(|own| matches!(own, Component::Normal(_)));
            let is_gone = |file: &str| !(is_plain(file) && has_case_files(&root.join(file)));
            if let Some((_, known)) = settings.all_known_failures().find(|(_, known)| is_gone(known.file())) {
                let error = Diagnostic::new(names_no_case(known));
                return Err(error.with_help("a case's id starts with its file's path from the suite's root"));
            }
            let Some(driver) = driver else { continue };
            let Some(mut baseline) = Baseline::open(root, driver, options)? else { continue };
            baseline.cases.retain(|file, _| !(options.record && is_gone(file)));
            if let Some(file) = baseline.cases.keys().find(|file| is_gone(file)) {
                let message = format!("{} lists {file}, which is gone", baseline.path.display());
                return Err(Diagnostic::new(message).with_help(RECORD_AGAIN));
            }
            baselines.insert(root, baseline);
        }
        Ok(Expectations { plan, driver: driver.map(str::to_owned), baselines })
    }

    /// Takes a file's cases, and returns a message for each entry that names none of them.
    pub fn strays(&mut self, file: &SuiteFile, cases: &CaseList) -> Vec<String> {
        let mut messages = Vec::new();
        for (driver, known) in self.plan.settings[file.root.as_path()].known_failures_in(&file.name) {
            let Some(name) = known.name() else { continue };
            let may_be_elsewhere = self.plan.options.generation.is_some()
                || self.driver.as_deref() != Some(driver) && cases.may_have_elsewhere(name);
            if !may_be_elsewhere && cases.find(name).is_empty() {
                let help = suggest(name, cases.names()).map(|help| format!("; {help}")).unwrap_or_default();
                messages.push(names_no_case(known) + &help);
            }
        }
        if let Some(Baseline { path, cases: listed, .. }) = self.baselines.get_mut(file.root.as_path())
            && let Some(names) = listed.get_mut(&file.name)
        {
            let is_gone = |name: &str| !cases.has(name) && !cases.may_have_elsewhere(name);
            names.retain(|name, _| !(self.plan.options.baseline.record && is_gone(name)));
            messages.extend(names.keys().filter(|name| is_gone(name)).map(|name| {
                format!(
                    "{} lists `{name}`, and {} has no such case\n{RECORD_AGAIN}",
                    path.display(),
                    file.name
                )
            }));
        }
        messages
    }

    /// `other_driver` has run the case in the place of the sweep's.
    pub fn listing(&self, file: &SuiteFile, name: &str, other_driver: Option<&str>) -> Listing<'_> {
        let id = format!("{}::{name}", file.name);
        let of_file = self.plan.settings[file.root.as_path()].known_failures_in(&file.name);
        let mut of_driver =
            of_file.filter(|(driver, _)| other_driver.or(self.driver.as_deref()) == Some(driver));
        match (
            of_driver.find(|(_, known)| is_within(&id, known.id())),
            self.baselines.get(file.root.as_path()),
        ) {
            (Some((_, known)), _) => Listing::KnownFailure(known),
            (None, Some(baseline)) if self.plan.options.baseline.record => Listing::Recording(&baseline.path),
            (None, Some(baseline)) => Listing::Baseline(&baseline.path, baseline.status(&file.name, name)),
            (None, None) => Listing::Nowhere,
        }
    }

    pub fn note(&mut self, file: &SuiteFile, name: &str, verdict: Verdict) {
        if let Some(baseline) = self.baselines.get_mut(file.root.as_path())
            && self.plan.options.baseline.record
            && verdict.reason != Reason::SnapshotsOff
        {
            let is_listed = verdict.expected_by == Some(ExpectedBy::Baseline);
            baseline.set(&file.name, name, is_listed.then(|| verdict.reason.status()));
        }
    }

    /// Writes the baselines that were being recorded, and returns a line about each.
    pub fn record(self) -> Result<Vec<String>, Diagnostic> {
        self.baselines
            .into_values()
            .filter(|_| self.plan.options.baseline.record)
            .map(Baseline::write)
            .collect()
    }
}

fn names_no_case(known: &KnownFailure) -> String {
    format!("{} lists `{}` as a known failure, and there is no such case", settings::FILE_NAME, known.case)
}

impl Listing<'_> {
    pub fn listed(&self) -> Listed {
        match *self {
            Listing::Nowhere => Listed::Nowhere,
            Listing::KnownFailure(known) => Listed::KnownFailure(known.status.into()),
            Listing::Baseline(_, status) => Listed::Baseline(status),
            Listing::Recording(_) => Listed::Recording,
        }
    }

    /// The message for a status that this listing has brought about. `found` is the case's own.
    pub fn explain(&self, status: Status, found: &str) -> String {
        match (self, status) {
            (Listing::Nowhere, _) => found.to_owned(),
            (Listing::KnownFailure(KnownFailure { case, reason, .. }), Status::Xpass) => format!(
                "the case passes, but gtest.yaml lists `{case}` as a known failure ({reason})\nTake it off the list."
            ),
            (Listing::KnownFailure(known), _) => format!("known failure: {}", known.reason),
            (Listing::Baseline(path, Some(listed)), Status::Xpass) => {
                format!(
                    "mended: the case passes, and {} lists it as `{listed}`\n{RECORD_AGAIN}",
                    path.display()
                )
            }
            (Listing::Baseline(path, _), Status::Fail) => {
                format!("a new skip, which {} does not list: {found}", path.display())
            }
            (Listing::Baseline(path, _) | Listing::Recording(path), _) => {
                format!("listed in {}\n{found}", path.display())
            }
        }
    }
}
