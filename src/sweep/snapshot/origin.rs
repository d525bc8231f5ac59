//! What a pending entry was made from, so that a review stores nothing of a case that has changed since.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::diag::Diagnostic;
use crate::case::{self, Environment};
use crate::settings::{Settings, absolute};
use crate::sweep::SuiteFile;

/// What a case was built from.
#[derive(Default)]
pub struct Origin {
    pub test_hash: String,
    pub files_read: Vec<PathBuf>,
}

/// An origin as a pending snapshot has it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    test: String,
    /// The hash of each file, by its path from the root. That of a missing file is empty.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    files: BTreeMap<String, String>,
}

/// Reads each of a suite's files once.
pub struct FileHashes {
    root: PathBuf,
    known: HashMap<String, String>,
}

impl FileHashes {
    pub fn new(root: &Path) -> FileHashes {
        FileHashes { root: root.to_owned(), known: HashMap::new() }
    }

    pub fn fingerprint(&mut self, origin: &Origin) -> Fingerprint {
        let mut files = BTreeMap::new();
        for path in origin.files_read.iter().map(|path| absolute(path)) {
            let name = path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy();
            files.insert(name.to_string(), self.hash(&name).to_owned());
        }
        Fingerprint { test: origin.test_hash.clone(), files }
    }

    fn hash(&mut self, name: &str) -> &str {
        let read = |path: PathBuf| {
            let file = path.is_file().then(|| File::open(path).ok())??;
            Some(format!("{:.16}", blake3::Hasher::new().update_reader(file).ok()?.finalize().to_hex()))
        };
        self.known.entry(name.to_owned()).or_insert_with(|| read(self.root.join(name)).unwrap_or_default())
    }
}

/// A case file as it is now.
pub struct Present {
    tests: HashSet<String>,
    names: HashSet<String>,
    hashes: FileHashes,
}

impl Present {
    /// `None` is a file that is gone.
    pub fn of(file: Option<&SuiteFile>) -> Result<Present, Diagnostic> {
        let load = |file: &SuiteFile| {
            case::load(&file.path, &Settings::load(&file.root)?.environment(Environment::default()))
        };
        let cases = file.map(load).transpose()?.map(|file| file.cases).unwrap_or_default();
        Ok(Present {
            tests: cases
                .chunk_by(|a, b| a.test_name() == b.test_name())
                .map(|own| own[0].test_hash())
                .collect(),
            names: cases.iter().map(|case| case.name().to_owned()).collect(),
            hashes: FileHashes::new(file.map_or(Path::new(""), |file| &file.root)),
        })
    }

    pub fn has_case(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn matches(&mut self, Fingerprint { test, files }: &Fingerprint) -> bool {
        self.tests.contains(test) && files.iter().all(|(name, hash)| self.hashes.hash(name) == hash)
    }
}
