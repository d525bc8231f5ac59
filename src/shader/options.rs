//! What a `shader` statement says of how it is compiled and validated.

use std::fmt;

use crate::spirv::Stage;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub stage: Stage,
    pub version: Option<Version>,
    /// More arguments for the compiler, for `spirv-val` and, if there are any, for `spirv-opt`.
    pub flags: Vec<String>,
    pub validator: Vec<String>,
    pub optimize: Vec<String>,
    /// The features and extensions that the case requires. Some make more modules valid.
    pub required: Vec<String>,
    /// The compiler marks each instruction with its line. No module that runs is made so.
    pub debug_lines: bool,
}

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub minor: u8,
}

impl Version {
    pub const DEFAULT: Version = Version { minor: 5 };
    /// The last that has `BufferBlock`.
    pub const V1_3: Version = Version { minor: 3 };

    pub fn parse(text: &str) -> Result<Version, String> {
        let mut all = (0..=6).map(|minor| Version { minor });
        all.find(|version| version.to_string() == text)
            .ok_or_else(|| format!("unknown SPIR-V version `{text}`; the versions are 1.0 to 1.6"))
    }

    /// The first Vulkan that takes it, as the tools name that.
    pub(super) fn vulkan(self) -> &'static str {
        match self.minor {
            0 => "vulkan1.0",
            1..=4 => "vulkan1.1",
            5 => "vulkan1.2",
            _ => "vulkan1.3",
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

/// Splits a tool's arguments as a shell would. A path is refused: a case may not have a tool write
/// a file, or read one that the cache does not know of.
pub fn arguments(text: &str) -> Result<Vec<String>, String> {
    let words = shlex::split(text).ok_or("a quote in these arguments is not closed")?;
    let is_path =
        |word: &&String| !word.starts_with("-D") && (word.contains(['/', '\\']) || word.contains(".."));
    match words.iter().find(is_path) {
        Some(path) => {
            Err(format!("`{path}` is a path; name directories under `shaders: include:` in gtest.yaml"))
        }
        None => Ok(words),
    }
}

/// Also refuses what would make `spirv-val` succeed without reading the module, such as `--version`.
pub fn validator_arguments(text: &str) -> Result<Vec<String>, String> {
    let is_rule = |word: &String| {
        ["--relax-", "--allow-", "--max-", "--before-"].iter().any(|start| word.starts_with(start))
            || (word.starts_with("--") && word.ends_with("-layout"))
            || word.starts_with(|first: char| first.is_ascii_digit())
    };
    let words = arguments(text)?;
    match words.iter().find(|word| !is_rule(word)) {
        Some(other) => {
            Err(format!("`{other}` is not one of spirv-val's rules, such as `--relax-struct-store`"))
        }
        None => Ok(words),
    }
}
