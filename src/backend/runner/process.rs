//! A runner's process: a line in, a line out, and never a wait past the deadline.

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io};

use crate::base::subprocess::{Channel, Group, Loss, Subprocess};

/// A reply holds the request's memory, perhaps with escapes, and may have this much more.
pub const SPARE_BYTES: usize = 1 << 20;
/// The same for a runner that answers with modules.
pub const SPARE_BYTES_FOR_SPIRV: usize = 64 << 20;
/// For a runner to store its caches.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub struct RunnerProcess(Subprocess);

impl RunnerProcess {
    pub fn spawn(command: &str) -> io::Result<RunnerProcess> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).env("PATH", search_path());
        let mut process = Subprocess::spawn(&mut shell, Channel::StandardStreams, Group::Guarded)?;
        process.shows_log = true;
        Ok(RunnerProcess(process))
    }

    /// A line that is too long comes back cut.
    pub fn ask(&mut self, line: &[u8], spare_bytes: usize, deadline: Instant) -> Result<Vec<u8>, Loss> {
        let describe = |status: &str, lingered| match lingered {
            true => "the runner closed its output without a reply".to_owned(),
            false => format!("the runner ended ({status}) without a reply"),
        };
        self.0.send(line);
        let reply = self.0.receive(2 * line.len() + spare_bytes, deadline, || false, describe)?;
        // On a busy machine the wait ends late, and may find a reply that is late too.
        if Instant::now() < deadline { Ok(reply) } else { Err(Loss::Silent) }
    }

    /// Lets the runner end by itself.
    pub fn close(mut self) {
        self.0.close(Instant::now() + CLOSING_TIME, || false);
    }
}

/// With this program's directory last, so that `gtest runner` works before gtest is installed.
fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let own = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    env::join_paths(env::split_paths(&path).chain(own)).unwrap_or(path)
}
