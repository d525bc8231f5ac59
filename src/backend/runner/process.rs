//! A runner's process: a line in, a line out, and never a wait past the deadline.
//!
//! The runner and all that it starts are a process group. Its leader is a guard that kills the group
//! when its input closes, so they end with this process even if that is killed.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process_group};

/// A reply holds the request's memory, perhaps with escapes, and may have this much more.
const SPARE_BYTES: u64 = 1 << 20;
const SHOWN_LOG_BYTES: usize = 2000;
/// For a runner to store its caches.
const CLOSING_TIME: Duration = Duration::from_secs(1);
/// For a runner that has closed its output to say why.
const DYING_TIME: Duration = Duration::from_millis(150);

pub struct Process {
    guard: Child,
    child: Child,
    /// Dropping it closes the runner's input.
    requests: Option<Sender<Vec<u8>>>,
    replies: Receiver<Option<Vec<u8>>>,
    /// Gives the end of the runner's standard error, once that is closed.
    log: Receiver<Vec<u8>>,
}

/// Why no line came.
pub enum Loss {
    /// With how it ended.
    Died(String),
    Silent,
}

impl Process {
    pub fn spawn(command: &str) -> io::Result<Process> {
        let guard = shell("read -r line; kill -KILL 0")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let mut child = shell(command)
            .env("PATH", search_path())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(guard.id() as i32)
            .spawn()?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let ((requests, asked), (answer, replies)) = (mpsc::channel(), mpsc::channel());
        let (tell, log) = mpsc::channel();
        thread::spawn(move || converse(input, output, &asked, &answer));
        thread::spawn(move || tell.send(pass_on_log(errors)));
        Ok(Process { guard, child, requests: Some(requests), replies, log })
    }

    /// A line that is too long comes back cut.
    pub fn ask(&mut self, line: Vec<u8>, deadline: Instant) -> Result<Vec<u8>, Loss> {
        if let Some(requests) = &self.requests {
            // If the thread has gone, so has its end of `replies`.
            requests.send(line).ok();
        }
        match self.replies.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(Some(reply)) if Instant::now() < deadline => Ok(reply),
            // On a busy machine the wait ends late, and may find a reply that is late too.
            Ok(Some(_)) | Err(RecvTimeoutError::Timeout) => Err(Loss::Silent),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => Err(Loss::Died(self.describe_end())),
        }
    }

    /// Lets the runner end by itself.
    pub fn close(mut self) {
        self.requests = None;
        self.wait_for(CLOSING_TIME);
    }

    fn describe_end(&mut self) -> String {
        let ending = self
            .wait_for(DYING_TIME)
            .map_or("closed its output".to_owned(), |status| format!("ended ({status})"));
        self.kill();
        match String::from_utf8_lossy(&self.log.recv_timeout(DYING_TIME).unwrap_or_default()).trim() {
            "" => format!("the runner {ending} without a reply"),
            log => format!("the runner {ending} without a reply. Its last output:\n{log}"),
        }
    }

    fn wait_for(&mut self, limit: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + limit;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }

    /// The group's id is ours until the guard is reaped.
    fn kill(&mut self) {
        kill_process_group(Pid::from_child(&self.guard), Signal::KILL).ok();
        self.child.kill().ok();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        self.child.wait().ok();
        self.guard.wait().ok();
    }
}

fn shell(command: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(command).stdin(Stdio::piped());
    shell
}

/// With this program's directory last, so that `gtest runner` works before gtest is installed.
fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let own = env::current_exe().ok().and_then(|program| Some(program.parent()?.to_owned()));
    env::join_paths(env::split_paths(&path).chain(own)).unwrap_or(path)
}

/// Answers each request with a line, or with `None` if the output ends before one does.
fn converse(
    mut input: ChildStdin,
    output: ChildStdout,
    requests: &Receiver<Vec<u8>>,
    replies: &Sender<Option<Vec<u8>>>,
) {
    let mut output = BufReader::new(output);
    for request in requests {
        // A runner that does not listen may still have something to say.
        input.write_all(&request).ok();
        let limit = 2 * request.len() as u64 + SPARE_BYTES;
        drop(request);
        let mut line = Vec::new();
        output.by_ref().take(limit).read_until(b'\n', &mut line).ok();
        let is_whole = line.ends_with(b"\n") || line.len() as u64 == limit;
        replies.send(is_whole.then_some(line)).ok();
    }
}

/// Copies the runner's standard error to ours, and returns its end.
fn pass_on_log(mut errors: ChildStderr) -> Vec<u8> {
    let (mut end, mut chunk) = (VecDeque::new(), [0; 4096]);
    while let Ok(count @ 1..) = errors.read(&mut chunk) {
        io::stderr().write_all(&chunk[..count]).ok();
        end.extend(&chunk[..count]);
        end.drain(..end.len().saturating_sub(SHOWN_LOG_BYTES));
    }
    end.into()
}
