//! Where a suite's root is, and the optional `gtest.yaml` in it.
//!
//! Every key is optional, and an unknown one is an error: a misspelt setting must not be ignored.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::amd::Target;
use crate::base::diag::{Diagnostic, Source};
use crate::base::{drivers, yaml};
use crate::case::{AuditMode, Environment};
use crate::check::Status;
use crate::shader;

pub const FILE_NAME: &str = "gtest.yaml";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub timeout: Option<Timeout>,
    max_buffer_gib: Option<u32>,
    audit: Option<AuditMode>,
    /// Names beyond the usual ones.
    drivers: Vec<String>,
    /// By driver.
    known_failures: IndexMap<String, Vec<KnownFailure>>,
    shaders: shader::Settings,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFailure {
    /// A case's id, or the part of it that names a test, a file or a folder.
    pub case: String,
    pub reason: String,
    #[serde(default)]
    pub status: FailureKind,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailureKind {
    #[default]
    Fail,
    Error,
    Crash,
    Timeout,
}

impl Settings {
    pub fn load(root: &Path) -> Result<Settings, Diagnostic> {
        let path = root.join(FILE_NAME);
        if !path.exists() && path.with_extension("yml").exists() {
            let message = format!("{} is not read", shown(&path.with_extension("yml")).display());
            return Err(Diagnostic::new(message).with_help(format!("rename it to {FILE_NAME}")));
        }
        let mut settings =
            if path.exists() { Settings::parse(&*Source::read(shown(&path))?)? } else { Settings::default() };
        settings.shaders.root = root.to_owned();
        Ok(settings)
    }

    /// The settings of the suite that a `.gtest` file belongs to.
    pub fn of_file(file: &Path) -> Result<Settings, Diagnostic> {
        Settings::load(&root_of(&absolute(file)))
    }

    fn parse(source: &Source) -> Result<Settings, Diagnostic> {
        // YAML forbids indenting with tabs, but editors do it.
        let untab = |line: &str| {
            let (indent, rest) = line.split_at(line.len() - line.trim_start_matches([' ', '\t']).len());
            let rest = rest.strip_prefix("-\t").map_or(rest.to_owned(), |item| format!("- {item}"));
            indent.replace('\t', "  ") + &rest + "\n"
        };
        let has_tabs = source.text.contains("\n\t") || source.text.contains(" \t");
        let source = Source::new(&source.path, &source.text.lines().map(untab).collect::<String>());
        let settings: Option<Settings> =
            yaml::from_typed_text(&source.text).map_err(|error| match error.in_source(&source) {
                error if has_tabs => {
                    error.with_more_help("a tab counts as two spaces here; YAML indents with spaces".into())
                }
                error => error,
            })?;
        let mut settings = settings.unwrap_or_default();
        settings.shaders.compilers.values_mut().try_for_each(settle_target)?;
        Ok(settings)
    }

    /// A device's environment, with what the suite sets.
    pub fn environment(&self, device: Environment) -> Environment {
        let max_buffer_bytes =
            self.max_buffer_gib.map_or(device.max_buffer_bytes, |gib| u64::from(gib) << 30);
        Environment {
            max_buffer_bytes,
            audit: device.audit.or(self.audit),
            compilers: self.shaders.clone(),
            declared_drivers: self.drivers.as_slice().into(),
            ..device
        }
    }

    /// Refuses a list of known failures that no driver would ever use.
    pub fn check_drivers(&self, in_use: &str) -> Result<(), Diagnostic> {
        self.known_failures.keys().try_for_each(|name| {
            drivers::check_name(name, self.drivers.iter().map(String::as_str).chain([in_use])).map_err(
                |error| Diagnostic {
                    message: format!("{FILE_NAME} has `known_failures`, but {}", error.message),
                    ..error
                },
            )
        })
    }

    /// Each with its driver.
    pub fn all_known_failures(&self) -> impl Iterator<Item = (&str, &KnownFailure)> {
        self.known_failures
            .iter()
            .flat_map(|(driver, list)| list.iter().map(move |known| (driver.as_str(), known)))
    }

    /// Those that name a file, something in it, or a folder above it.
    pub fn known_failures_in(&self, file: &str) -> impl Iterator<Item = (&str, &KnownFailure)> {
        self.all_known_failures().filter(move |(_, known)| {
            file.strip_prefix(known.file()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    }
}

/// Checks a compiler's `target`. The default follows from the chip that its command names, if it names one.
fn settle_target(compiler: &mut shader::Compiler) -> Result<(), Diagnostic> {
    let chip = ["--offload-arch=", "-mcpu="].iter().find_map(|option| compiler.command.split_once(option));
    let implied = chip.and_then(|(_, chip)| Target::of_chip(chip)).map(|own| own.generation().target());
    compiler.target = compiler.target.take().or(implied.map(|target| target.name().to_owned()));
    match &compiler.target {
        Some(name) if Target::from_name(name).is_none() => {
            let names = Vec::from_iter(Target::ALL.iter().map(|target| target.name())).join(", ");
            let message =
                format!("{FILE_NAME} has a compiler with a `target`, but `{name}` is no AMD language");
            Err(Diagnostic::new(message).with_help(format!("they are {names}")))
        }
        _ => Ok(()),
    }
}

impl KnownFailure {
    /// As the ids of its cases begin.
    pub fn id(&self) -> &str {
        self.case.trim_start_matches("./").trim_end_matches('/')
    }

    /// The file or folder that it names.
    pub fn file(&self) -> &str {
        self.id().split_once("::").map_or(self.id(), |(file, _)| file)
    }

    /// The test or case that it names.
    pub fn name(&self) -> Option<&str> {
        self.id().split_once("::").map(|(_, name)| name)
    }
}

impl From<FailureKind> for Status {
    fn from(kind: FailureKind) -> Status {
        match kind {
            FailureKind::Fail => Status::Fail,
            FailureKind::Error => Status::Error,
            FailureKind::Crash => Status::Crash,
            FailureKind::Timeout => Status::Timeout,
        }
    }
}

/// A case's time limit, given in seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout(pub Duration);

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Timeout, Self::Error> {
        if seconds > 0.0 && seconds <= 1e6 {
            Ok(Timeout(Duration::from_secs_f64(seconds)))
        } else {
            Err("a timeout is a number of seconds above 0 and up to 1000000")
        }
    }
}

impl FromStr for Timeout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Timeout, Self::Err> {
        Timeout::try_from(text.parse().unwrap_or(f64::NAN))
    }
}

/// Whether `id` is `whole`, or a case of the test, file or folder that `whole` names.
pub fn is_within(id: &str, whole: &str) -> bool {
    let Some(rest) = id.strip_prefix(whole) else { return false };
    let is_path = !whole.contains("::") && split_id(id).is_some();
    rest.is_empty() || rest.starts_with('[') || (is_path && (rest.starts_with("::") || rest.starts_with('/')))
}

/// A `.gtest` file or a script, by its name.
pub fn is_case_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gtest"))
        || crate::script::is_script(path)
}

/// The file and the name in `FILE::NAME`.
pub fn split_id(id: &str) -> Option<(&str, &str)> {
    let mut splits = id.match_indices("::").map(|(at, mark)| (&id[..at], &id[at + mark.len()..]));
    splits.find(|(file, _)| is_case_file(Path::new(file)))
}

/// The parent of the nearest `cases` folder above an absolute path, or else the file's own folder.
pub fn root_of(file: &Path) -> PathBuf {
    let cases = file.ancestors().skip(1).find(|folder| folder.ends_with("cases"));
    cases.unwrap_or(file).parent().unwrap_or(file).to_owned()
}

static WORKING_DIRECTORY: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_dir().unwrap_or_default());

/// Resolves `..` but no later link, so that a linked `cases` folder keeps its name.
pub fn absolute(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in WORKING_DIRECTORY.join(path).components() {
        resolved.push(component);
        if component == Component::ParentDir {
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// An absolute path as messages show it: from the working directory, if it lies below.
pub fn shown(path: &Path) -> &Path {
    path.strip_prefix(&*WORKING_DIRECTORY).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings, String> {
        Settings::parse(&Source::new(FILE_NAME, text)).map_err(|error| error.to_string())
    }

    #[test]
    fn the_root_is_above_the_nearest_cases_folder() {
        assert_eq!(root_of(Path::new("/a/cases/b/cases/c/d.gtest")), Path::new("/a/cases/b"));
        assert_eq!(root_of(Path::new("/a/my_cases/d.gtest")), Path::new("/a/my_cases"));
    }

    #[test]
    fn a_file_as_editors_save_it_reads_like_a_clean_one() {
        let text = "\u{feff}timeout:\t2.5  \r\nknown_failures:\r\n\tradv:\r\n\t\t- case: cases/é b.gtest\r\n\t\t  reason: slow";
        let settings = parse(text).unwrap();
        assert_eq!(settings.timeout.unwrap().0, Duration::from_millis(2500));
        let (driver, known) = settings.known_failures_in("cases/é b.gtest").next().unwrap();
        assert_eq!((driver, known.reason.as_str()), ("radv", "slow"));
    }

    #[test]
    fn a_tab_may_follow_a_dash_and_a_key_may_not_come_twice() {
        let list = "\tradv:\n\t-\tcase: ./cases/a.gtest\n\t\treason: slow\n";
        let settings = parse(&format!("known_failures:\n{list}")).unwrap();
        assert_eq!(settings.known_failures_in("cases/a.gtest").count(), 1);
        assert!(parse(&format!("known_failures:\n{list}{list}")).unwrap_err().contains("duplicate"));
    }

    #[test]
    fn tabs_that_do_not_line_up_are_named() {
        let error = parse("known_failures:\n  cpu:\n\t- case: a\n      reason: b").unwrap_err();
        assert!(error.contains("a tab counts as two spaces"), "{error}");
    }

    #[test]
    fn a_file_of_comments_sets_nothing() {
        assert!(parse("# timeout: 5\n").unwrap().timeout.is_none());
    }

    #[test]
    fn an_unknown_key_is_named_and_located() {
        let error = parse("# é\ntimeout: 5\ntimeuot: 6\n").unwrap_err();
        assert!(error.contains("`timeuot`") && error.contains("gtest.yaml:3:1"), "{error}");
        let error = parse("known_failures:\n  radv:\n    - {case: a, reason: b, why: c}\n").unwrap_err();
        assert!(error.contains("`why`"), "{error}");
    }

    #[test]
    fn a_timeout_must_be_positive_and_finite() {
        for value in ["0", "-1", ".inf", ".nan", "1e30"] {
            assert!(parse(&format!("timeout: {value}")).unwrap_err().contains("a timeout is"), "{value}");
        }
    }

    #[test]
    fn a_known_failure_covers_whole_parts_of_an_id() {
        let id = "cases/f16/add.gtest::round/even[k=1]";
        for whole in ["cases/f16", "cases/f16/add.gtest", "cases/f16/add.gtest::round/even", id] {
            assert!(is_within(id, whole), "{whole}");
        }
        for part in ["cases/f1", "cases/f16/add", "cases/f16/add.gtest::round", "add.gtest"] {
            assert!(!is_within(id, part), "{part}");
        }
    }
}
