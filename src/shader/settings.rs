//! The `shaders` part of a suite's settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Language;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Where `#include` looks after the including file's own directory.
    pub include: Vec<PathBuf>,
    /// By language. One named `glsl` or `hlsl` takes the place of glslang.
    pub compilers: BTreeMap<String, Compiler>,
    /// Where relative paths in these settings start.
    #[serde(skip)]
    pub root: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compiler {
    /// Words as a shell splits them, in which `{input}`, `{output}`, `{entry}` and `{directory}`
    /// are replaced. No shell runs it.
    pub command: String,
    /// How the input file's name ends. The default is the language's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
    /// The AMD language that it writes a code object for, in the place of SPIR-V.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

impl Settings {
    /// Every language but AMD's.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        let built_in = Language::BUILT_IN.iter().map(|&(name, _)| name).chain([super::opencl::LANGUAGE]);
        built_in.chain(self.compilers.keys().map(String::as_str))
    }
}
