//! Snapshot files: insta's header, then a YAML map from case names to entries.
//!
//! insta reads and writes the file, so ours are byte for byte what `cargo insta accept` makes of them.
//! A file that cannot be read is an error and is never replaced.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use insta::Snapshot;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};

use crate::base::diag::{Diagnostic, Source, Span};
use crate::base::files::{self, cannot};
use crate::base::yaml;
use crate::check::Entry;
use crate::sweep::SuiteFile;

const DESCRIPTION: &str = "gtest results, format 1";
const SHOWN_DIFF_LINES: usize = 40;

pub type Entries = IndexMap<String, Entry>;

/// Where a file's snapshot is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub stored: PathBuf,
}

impl Location {
    pub fn of(file: &SuiteFile) -> Location {
        let from_root = file.absolute.strip_prefix(&file.root).unwrap_or(&file.absolute);
        let mirrored = from_root.strip_prefix("cases").unwrap_or(from_root).with_extension("snap");
        Location::at(&file.root.join("snapshots").join(mirrored))
    }

    pub(super) fn at(stored: &Path) -> Location {
        Location { stored: crate::settings::shown(stored).to_owned() }
    }

    pub fn pending(&self) -> PathBuf {
        self.stored.with_extension("snap.new")
    }

    pub fn remove(&self) -> Result<(), Diagnostic> {
        self.reject_pending()?;
        remove(&self.stored)
    }

    /// Keeps `cargo insta test --unreferenced` from taking the snapshot for one with no test.
    pub fn tell_cargo_insta(&self) -> io::Result<()> {
        let Some(list) = std::env::var_os("INSTA_SNAPSHOT_REFERENCES_FILE") else { return Ok(()) };
        let line = format!("{}\n", std::path::absolute(&self.stored)?.display());
        File::options().append(true).create(true).open(list)?.write_all(line.as_bytes())
    }

    /// Locks the folder, since the files in it are replaced, and a lock file would litter it.
    pub(super) fn lock(&self) -> Result<File, Diagnostic> {
        let folder = self.stored.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let lock = || {
            fs::create_dir_all(folder)?;
            let handle = File::open(folder)?;
            flock(&handle, FlockOperation::LockExclusive)?;
            Ok(handle)
        };
        lock().map_err(|error| cannot("write in", folder, &error))
    }
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Entries>, Diagnostic> {
    let bytes = match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.map_err(|error| cannot("read", path, &error))?,
    };
    let parsed = parse(path, &bytes).map_err(|error| {
        let error = Diagnostic { message: format!("cannot use the snapshot: {}", error.message), ..error };
        error.with_help("mend or restore the file, or delete it and run again to get a new one")
    });
    parsed.map(Some)
}

fn parse(path: &Path, bytes: &[u8]) -> Result<Entries, Diagnostic> {
    let source = Source::new(path, &String::from_utf8_lossy(bytes));
    let error_at = |at: usize, message: &str| Span::new(&source, at..at).error(message);
    if let Some(at) = source.text.find("\n=======\n") {
        return Err(error_at(at + 1, "it holds a merge conflict"));
    }
    if bytes.starts_with("\u{feff}".as_bytes()) {
        return Err(error_at(0, "it starts with a byte-order mark, which insta does not read"));
    }
    if !source.text.starts_with("---\n") {
        return Err(error_at(0, "it does not start with insta's `---` header"));
    }
    let snapshot = Snapshot::from_file(path).map_err(|error| error_at(0, &error.to_string()))?;
    if snapshot.metadata().description() != Some(DESCRIPTION) {
        return Err(error_at(0, &format!("its header does not say `description: {DESCRIPTION}`")));
    }
    let body = snapshot.as_text().map(ToString::to_string).unwrap_or_default();
    let body_start = source.text.trim_end().len().saturating_sub(body.len());
    yaml::from_text(&body)
        .map_err(|error| error_at(body_start + error.range.map_or(0, |at| at.start), &error.message))
}

/// Whether gtest wrote the file. The folder may also hold a Rust project's own snapshots.
pub fn is_ours(path: &Path) -> bool {
    matches!(read(path), Ok(Some(_)))
}

#[derive(Serialize, Deserialize)]
struct Header {
    source: String,
    description: String,
}

/// The case file that a snapshot names.
pub fn source_of(path: &Path) -> Result<String, Diagnostic> {
    let file = Source::read(path)?;
    let header = file.text.split_once("\n---\n").map_or("", |(header, _)| header);
    yaml::from_text(header).map(|header: Header| header.source).map_err(|error| error.in_source(&file))
}

/// Replaces a stored snapshot, or removes it if there are no `entries`.
pub fn store(path: &Path, source: &str, entries: &Entries) -> Result<(), Diagnostic> {
    if entries.is_empty() { remove(path) } else { write(path, source, entries, "") }
}

/// `comment` is lines for the top of the header.
pub fn write(path: &Path, source: &str, entries: &Entries, comment: &str) -> Result<(), Diagnostic> {
    let header = yaml::to_text(&Header { source: source.to_owned(), description: DESCRIPTION.to_owned() });
    // insta lays out only what is in a file.
    let lay_out = || {
        let scratch = tempfile::NamedTempFile::new()?;
        fs::write(&scratch, format!("---\n{header}---\n{}", yaml::to_text(entries)))?;
        let saved = Snapshot::from_file(scratch.path()).and_then(|snapshot| snapshot.save(scratch.path()));
        saved.map_err(|error| io::Error::other(error.to_string()))?;
        fs::read_to_string(&scratch)
    };
    let text = lay_out().map_err(|error| cannot("write", path, &error))?;
    files::write(path, text.replacen('\n', &format!("\n{comment}"), 1).as_bytes())
}

pub fn remove(path: &Path) -> Result<(), Diagnostic> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot("remove", path, &error)),
        _ => Ok(()),
    }
}

pub fn describe_change(stored: &Entry, now: &Entry) -> String {
    let mut lines = diff(&yaml::to_text(stored), &yaml::to_text(now), 3);
    if lines.len() > SHOWN_DIFF_LINES {
        lines.truncate(SHOWN_DIFF_LINES);
        lines.push("...".to_owned());
    }
    lines.join("\n")
}

pub fn diff(old: &str, new: &str, context: usize) -> Vec<String> {
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let text = diff.unified_diff().context_radius(context).to_string();
    text.lines().filter(|line| !line.starts_with("@@")).map(str::to_owned).collect()
}
