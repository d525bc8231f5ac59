//! Finds external tools and runs them until a deadline.

#[cfg(feature = "spirv-tools-bindings")]
pub mod built_in;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

use crate::base::diag::TextError;
use crate::base::subprocess::{self, Completed};

/// More of a tool's messages than this are dropped.
const MESSAGE_BYTES: usize = 1 << 16;

/// Set to `installed`, it turns a built-in SPIRV-Tools off.
const CHOICE_VARIABLE: &str = "GTEST_SPIRV_TOOLS";

pub static SPIRV_AS: Tool = Tool::new(&["spirv-as"], "spirv-tools");
pub static SPIRV_VAL: Tool = Tool::new(&["spirv-val"], "spirv-tools");
pub static SPIRV_OPT: Tool = Tool::new(&["spirv-opt"], "spirv-tools");
/// Used only where it is installed, so its package is never named.
pub static DXC: Tool = Tool::new(&["dxc"], "");
pub static GLSLANG: Tool = Tool::new(&["glslangValidator", "glslang"], "glslang-tools");

pub struct Tool {
    names: &'static [&'static str],
    package: &'static str,
    found: OnceLock<(PathBuf, String)>,
}

impl Tool {
    const fn new(names: &'static [&'static str], package: &'static str) -> Tool {
        Tool { names, package, found: OnceLock::new() }
    }

    pub fn command(&self) -> Result<Command, TextError> {
        Ok(Command::new(&self.find()?.0))
    }

    pub fn is_installed(&self) -> bool {
        self.find().is_ok()
    }

    /// Changes when the tool does, and costs no run of it.
    pub fn identity(&self) -> Result<&[u8], TextError> {
        #[cfg(feature = "spirv-tools-bindings")]
        if built_in::stands_in_for(self.names[0]) && !self.is_installed() {
            return Ok(b"built in");
        }
        Ok(self.find()?.1.as_bytes())
    }

    fn find(&self) -> Result<&(PathBuf, String), TextError> {
        if let Some(found) = self.found.get() {
            return Ok(found);
        }
        let mut paths = self.names.iter().filter_map(|name| which::which(name).ok());
        let found = paths.find_map(|path| Some((std::path::absolute(&path).ok()?, identify(&path)?)));
        let found = found.ok_or_else(|| {
            TextError::new(format!("`{}` is not on the PATH", self.names[0]), None).with_help(format!(
                "install it: `apt-get install {}` on Debian and Ubuntu; it is also in the Vulkan SDK",
                self.package
            ))
        })?;
        Ok(self.found.get_or_init(|| found))
    }
}

/// The identity of this executable, which holds naga and chooses the tools' arguments.
pub fn own_identity() -> &'static [u8] {
    static OWN: LazyLock<String> = LazyLock::new(|| {
        let executable = std::env::current_exe().ok().and_then(|path| identify(&path));
        format!("{executable:?} {:?}", std::env::var_os(CHOICE_VARIABLE))
    });
    OWN.as_bytes()
}

fn identify(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
    Some(format!("{:?} {} {:?}", path.canonicalize().ok()?, metadata.len(), metadata.modified().ok()))
}

impl Completed {
    /// What it said on either stream, or how it ended if it said nothing.
    pub fn complaint(&self) -> String {
        let output = &self.output[..self.output.len().min(MESSAGE_BYTES)];
        let said = format!("{}\n{}", self.errors, String::from_utf8_lossy(output));
        if said.trim().is_empty() { format!("it ended with {}", self.status) } else { said.trim().to_owned() }
    }
}

/// An empty directory for a tool to start in, where it finds no file that the cache does not know of.
pub fn scratch_directory() -> Result<tempfile::TempDir, TextError> {
    tempfile::tempdir().map_err(|error| io_error(&error))
}

pub fn io_error(error: &io::Error) -> TextError {
    TextError::new(format!("cannot prepare the compiler's files: {error}"), None)
}

pub fn run(command: &mut Command, input: &[u8], deadline: Instant) -> Result<Completed, TextError> {
    let name = Path::new(command.get_program()).display().to_string();
    subprocess::run(command, input, deadline).map_err(|error| match error.kind() {
        io::ErrorKind::TimedOut => TextError::new(format!("`{name}` had not finished at the timeout"), None),
        _ => TextError::new(format!("cannot run `{name}`: {error}"), None),
    })
}
