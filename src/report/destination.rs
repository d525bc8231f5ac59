//! The files that reports go to. A report replaces only a report of its own format.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Report, html, junit};
use crate::base::diag::Diagnostic;
use crate::base::files;

/// A file to write a report to, in the format that its ending names.
#[derive(Clone, Debug)]
pub struct Destination {
    path: PathBuf,
    format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Json,
    Junit,
    Html,
}

/// Enough of a JSON report to tell it from other JSON.
#[derive(Deserialize)]
struct JsonOutline {
    #[serde(rename = "version")]
    _version: u32,
    #[serde(rename = "complete")]
    _complete: bool,
    #[serde(rename = "cases")]
    _cases: Vec<IgnoredAny>,
    #[serde(default)]
    merged: bool,
}

impl Destination {
    pub fn new(path: PathBuf) -> Result<Destination, &'static str> {
        let format = Format::of(&path).ok_or("a report's name ends in .json, .xml (JUnit) or .html")?;
        Ok(Destination { path, format })
    }

    /// Refuses to lose a file. `arguments` are the command's other paths.
    ///
    /// The usual slip is `--report *.json`, which the shell turns into a report and some arguments.
    pub fn check(&self, arguments: &[PathBuf], is_merge: bool) -> Result<(), Diagnostic> {
        let Some(old) = files::at_stake(&self.path)? else { return Ok(()) };
        let refuse = |why: &str| {
            let error = Diagnostic::new(format!("--report would replace {}, {why}", self.path.display()));
            Err(error.with_help("name another file after --report, or delete this one"))
        };
        if arguments.iter().any(|argument| files::is_same(argument, &self.path)) {
            return refuse("which is also an input");
        }
        let start = String::from_utf8_lossy(&old[..old.len().min(4096)]);
        let outline = || serde_json::from_slice::<JsonOutline>(&old);
        let is_ours = match self.format {
            Format::Json => outline().is_ok(),
            Format::Junit => start.contains("<testsuites name=\"gtest\""),
            Format::Html => start.contains("<title>gtest report</title>"),
        };
        let is_alike = |argument: &PathBuf| !argument.is_dir() && Format::of(argument) == Some(self.format);
        if !is_ours {
            refuse("which is no report of gtest")
        } else if is_merge && self.format == Format::Json {
            if outline().is_ok_and(|outline| outline.merged) {
                Ok(())
            } else {
                refuse("which is a run's own report")
            }
        } else if arguments.iter().any(is_alike) {
            refuse("which seems to be the first of a list of files")
        } else {
            Ok(())
        }
    }

    /// Whether something is there that could be taken for the report of a run that has yet to end.
    pub fn is_occupied(&self) -> bool {
        self.path.is_file()
    }

    pub fn write(&self, report: &Report) -> Result<(), Diagnostic> {
        let text = match self.format {
            Format::Json => {
                serde_json::to_string_pretty(report).expect("a report has only string keys") + "\n"
            }
            Format::Junit => junit::render(report),
            Format::Html => html::render(report),
        };
        files::write(&self.path, text.as_bytes())
    }
}

impl Format {
    fn of(path: &Path) -> Option<Format> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Format::Json),
            "xml" => Some(Format::Junit),
            "html" => Some(Format::Html),
            _ => None,
        }
    }
}
