//! A baseline: the cases that one driver or runner fails or skips today, in a file that people review.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Source};
use crate::base::{files, yaml};
use crate::check::Status;
use crate::settings::shown;

const FORMAT: u32 = 1;
const HEADING: &str =
    "# The cases that fail or are skipped. `gtest run --record-baseline` writes this file.\n";

#[derive(Clone, Debug, Default)]
pub struct BaselineOptions {
    /// In place of the suite's own for the driver.
    pub path: Option<PathBuf>,
    pub record: bool,
    /// The name of the run's profile or generation, each of which has a baseline of its own.
    pub variant: Option<&'static str>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(rename = "baseline")]
    format: u32,
    driver: String,
    /// By file from the root, and then by the case's name.
    pub cases: BTreeMap<String, BTreeMap<String, Status>>,
}

impl Baseline {
    /// `None` if the suite has none for the driver, and none is asked for.
    pub fn open(
        root: &Path,
        driver: &str,
        options: &BaselineOptions,
    ) -> Result<Option<Baseline>, Diagnostic> {
        let suffix = options.variant.map_or(String::new(), |variant| format!("-{variant}"));
        let name = format!("{}{suffix}.yaml", driver.replace('/', "_"));
        let usual = || shown(&root.join("baselines").join(name)).to_owned();
        let path = options.path.clone().unwrap_or_else(usual);
        if options.record && files::at_stake(&path)?.is_none() {
            return Ok(Some(Baseline {
                path,
                format: FORMAT,
                driver: driver.to_owned(),
                cases: BTreeMap::new(),
            }));
        } else if options.path.is_none() && path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let source = Source::read(&path)?;
        let baseline: Baseline = yaml::from_typed_text(&source.text).map_err(|error| {
            let error = error.in_source(&source);
            Diagnostic { message: format!("this is no baseline: {}", error.message), ..error }
        })?;
        let mut statuses = baseline.cases.values().flat_map(BTreeMap::values);
        let wrong = if baseline.format != FORMAT {
            format!("has format {}, not {FORMAT}", baseline.format)
        } else if baseline.driver != driver {
            format!("is the baseline of `{}`, and this run is on `{driver}`", baseline.driver)
        } else if let Some(status) = statuses.find(|status| status.is_pass() || **status == Status::Xpass) {
            format!("lists a case as `{status}`; it may be fail, error, crash, timeout or skip")
        } else {
            return Ok(Some(Baseline { path, ..baseline }));
        };
        Err(Diagnostic::new(format!("{} {wrong}", path.display())))
    }

    pub fn status(&self, file: &str, name: &str) -> Option<Status> {
        self.cases.get(file)?.get(name).copied()
    }

    /// `None` takes the case off the list.
    pub fn set(&mut self, file: &str, name: &str, status: Option<Status>) {
        let names = self.cases.entry(file.to_owned()).or_default();
        match status {
            Some(status) => names.insert(name.to_owned(), status),
            None => names.remove(name),
        };
    }

    /// Returns a line that says what was written.
    pub fn write(mut self) -> Result<String, Diagnostic> {
        self.cases.retain(|_, names| !names.is_empty());
        files::write(&self.path, (HEADING.to_owned() + &yaml::to_text(&self)).as_bytes())?;
        let (skips, failures): (Vec<&Status>, Vec<_>) =
            self.cases.values().flat_map(BTreeMap::values).partition(|status| **status == Status::Skip);
        Ok(format!("recorded {}: {} failing, {} skipped", self.path.display(), failures.len(), skips.len()))
    }
}
