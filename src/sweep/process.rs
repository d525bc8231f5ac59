//! The sweep's handle on one worker process.
//!
//! The protocol runs on a socket that is the worker's standard input, so nothing that a driver prints
//! can reach it. A worker leads its own process group, which ends when the handle is dropped.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{self, WORKER_ARGUMENT};

/// How often a wait looks whether the sweep was stopped.
const TICK: Duration = Duration::from_millis(50);
/// Time for a driver to store its shader cache.
const CLOSING_TIME: Duration = Duration::from_secs(2);
const SHOWN_OUTPUT_BYTES: u64 = 2000;

pub struct Worker {
    child: Child,
    socket: BufReader<UnixStream>,
    /// What the worker printed, unless that goes to the terminal.
    output: Option<File>,
    ended: bool,
    /// If it is lost now, that may not be the doing of the step that it is on.
    pub is_compiling_ahead: bool,
}

/// Why no reply came.
pub enum Loss {
    Died(String),
    Silent,
    Cancelled,
}

impl Worker {
    pub fn spawn(program: &Path, show_output: bool) -> io::Result<Worker> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(TICK))?;
        ours.set_write_timeout(Some(CLOSING_TIME))?;
        let mut command = Command::new(program);
        command.arg(WORKER_ARGUMENT).stdin(OwnedFd::from(theirs)).process_group(0);
        let output = if show_output {
            command.stdout(io::stderr());
            None
        } else {
            let file = tempfile::Builder::new().append(true).tempfile()?.into_file();
            command.stdout(file.try_clone()?).stderr(file.try_clone()?);
            Some(file)
        };
        Ok(Worker {
            child: command.spawn()?,
            socket: BufReader::new(ours),
            output,
            ended: false,
            is_compiling_ahead: false,
        })
    }

    pub fn send<T: Serialize>(&mut self, requests: impl IntoIterator<Item = T>) {
        // A worker that cannot be written to gives no reply either, and `receive` tells why.
        protocol::send(self.socket.get_ref(), requests).ok();
    }

    pub fn receive<T: DeserializeOwned>(
        &mut self,
        limit: Duration,
        cancelled: impl Fn() -> bool,
    ) -> Result<T, Loss> {
        let deadline = Instant::now() + limit;
        let mut line = Vec::new();
        loop {
            match self.socket.read_until(b'\n', &mut line) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if cancelled() {
                        return Err(Loss::Cancelled);
                    } else if Instant::now() >= deadline {
                        return Err(Loss::Silent);
                    }
                }
                _ => return serde_json::from_slice(&line).map_err(|_| Loss::Died(self.describe_end())),
            }
        }
    }

    /// Keeps the output from growing, and an old warning out of a later crash's message.
    pub fn forget_output(&self) {
        if let Some(output) = &self.output {
            output.set_len(0).ok();
        }
    }

    /// Lets the worker close its device.
    pub fn close(mut self, cancelled: impl Fn() -> bool) {
        self.socket.get_ref().shutdown(Shutdown::Write).ok();
        self.receive::<()>(CLOSING_TIME, cancelled).ok();
    }

    fn describe_end(&mut self) -> String {
        let ending = self.end().map_or_else(|error| error.to_string(), |status| status.to_string());
        match self.last_output().unwrap_or_default().trim() {
            "" => format!("the worker process died ({ending})"),
            output => format!("the worker process died ({ending}). Its last output:\n{output}"),
        }
    }

    fn last_output(&self) -> Option<String> {
        let output = self.output.as_ref()?;
        let length = output.metadata().ok()?.len();
        let mut bytes = vec![0; length.min(SHOWN_OUTPUT_BYTES) as usize];
        output.read_exact_at(&mut bytes, length.saturating_sub(SHOWN_OUTPUT_BYTES)).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        // Once the worker is reaped its id may be another's, so the signal goes out only before that.
        if !std::mem::replace(&mut self.ended, true) {
            kill_process_group(Pid::from_child(&self.child), Signal::KILL).ok();
        }
        self.child.wait()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end().ok();
    }
}
