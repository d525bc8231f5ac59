//! The one supervisor of other processes: workers, runners and shader tools.
//!
//! It feeds a process and reads both its outputs in a single `poll` loop, so no pipe fills up, no wait
//! outlasts its deadline, and no thread is needed. The process is killed when its handle is dropped.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// How often a wait looks whether it was cancelled.
const TICK: Duration = Duration::from_millis(50);
/// For a process that has closed its output to say why.
const DYING_TIME: Duration = Duration::from_millis(150);
/// How much of the start of a log is kept, and how much of its end.
const LOG_START_BYTES: usize = 1 << 16;
const LOG_END_BYTES: usize = 2000;
const READ_BYTES: usize = 1 << 14;

/// What else ends with the process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Nothing. It stays in our process group, and ends with that.
    Ours,
    /// All that it starts. It must itself notice if we are killed.
    Its,
    /// All that it starts, even if we are killed: a guard leads the group, and kills it once our end of a
    /// pipe closes.
    Guarded,
}

/// How messages travel. Whatever else the process prints is its log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    StandardStreams,
    /// Both ways on its standard input, which nothing that a library prints can reach.
    Socket,
}

pub struct Subprocess {
    child: Child,
    guard: Option<Child>,
    group: Option<Pid>,
    socket: Option<UnixStream>,
    /// Each is `None` once it is closed.
    input: Option<File>,
    output: Option<File>,
    log: Option<File>,
    unsent: io::Cursor<Vec<u8>>,
    received: Vec<u8>,
    log_start: Vec<u8>,
    log_end: Vec<u8>,
    /// Copies the log to our standard error as it comes.
    pub shows_log: bool,
}

/// Why no line came.
pub enum Loss {
    /// With how it ended, and what it printed last.
    Died(String),
    Silent,
    Cancelled,
}

/// What a process gave that ran to its end.
pub struct Completed {
    pub status: ExitStatus,
    pub output: Vec<u8>,
    /// The start of its log.
    pub errors: String,
}

/// Gives a command its input and waits for its end. An error of kind `TimedOut` is the deadline.
pub fn run(command: &mut Command, input: &[u8], deadline: Instant) -> io::Result<Completed> {
    let mut process = Subprocess::spawn(command, Channel::StandardStreams, Group::Ours)?;
    process.send(input);
    // What it leaves running may keep its streams open, so it is its own end that counts.
    let sent = process.pump(deadline, &|| false, |own| own.input.is_none() || !own.has_unsent());
    if sent.is_err() || !process.close(deadline, || false) {
        return Err(ErrorKind::TimedOut.into());
    }
    let errors = String::from_utf8_lossy(&process.log_start).into_owned();
    Ok(Completed { status: process.end()?, output: std::mem::take(&mut process.received), errors })
}

impl Subprocess {
    pub fn spawn(command: &mut Command, channel: Channel, group: Group) -> io::Result<Subprocess> {
        let start_guard = || {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", "read -r line; kill -KILL 0"]).process_group(0);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        };
        let guard = (group == Group::Guarded).then(start_guard).transpose()?;
        if group != Group::Ours {
            command.process_group(guard.as_ref().map_or(0, |guard| guard.id() as i32));
        }
        let (log, their_log) = io::pipe()?;
        let (input, output, socket): (OwnedFd, OwnedFd, _) = if channel == Channel::Socket {
            let (ours, theirs) = UnixStream::pair()?;
            command.stdin(OwnedFd::from(theirs)).stdout(their_log.try_clone()?);
            (ours.try_clone()?.into(), ours.try_clone()?.into(), Some(ours))
        } else {
            let ((their_input, input), (output, their_output)) = (io::pipe()?, io::pipe()?);
            command.stdin(their_input).stdout(their_output);
            (input.into(), output.into(), None)
        };
        let never_blocking =
            |end: OwnedFd| rustix::io::ioctl_fionbio(&end, true).map(|()| Some(File::from(end)));
        let (input, output, log) =
            (never_blocking(input)?, never_blocking(output)?, never_blocking(log.into())?);
        let child = command.stderr(their_log).spawn();
        // Our copies of its ends would keep us from seeing it close them.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let child = child?;
        Ok(Subprocess {
            group: (group != Group::Ours).then(|| Pid::from_child(guard.as_ref().unwrap_or(&child))),
            child,
            guard,
            socket,
            input,
            output,
            log,
            unsent: io::Cursor::default(),
            received: Vec::new(),
            log_start: Vec::new(),
            log_end: Vec::new(),
            shows_log: false,
        })
    }

    /// What does not fit now goes out during the next wait. A process that does not listen may still have
    /// something to say, so that is no error.
    pub fn send(&mut self, bytes: &[u8]) {
        self.unsent.get_mut().extend(bytes);
        self.write_some();
    }

    /// The next line. One that is longer than `longest` comes back cut. `describe` words a death, from the
    /// exit status and whether the process only closed its output and had to be killed.
    pub fn receive(
        &mut self,
        longest: usize,
        deadline: Instant,
        cancelled: impl Fn() -> bool,
        describe: impl Fn(&str, bool) -> String,
    ) -> Result<Vec<u8>, Loss> {
        let (mut searched, mut length) = (0, None);
        self.pump(deadline, &cancelled, |own| {
            let newline = own.received[searched..].iter().position(|&byte| byte == b'\n');
            length =
                newline.map(|at| searched + at + 1).or((own.received.len() >= longest).then_some(longest));
            searched = own.received.len();
            length.is_some() || own.output.is_none()
        })?;
        let Some(length) = length else { return Err(self.death(describe)) };
        let rest = self.received.split_off(length);
        Ok(std::mem::replace(&mut self.received, rest))
    }

    /// Keeps an old warning out of a later crash's message.
    pub fn forget_log(&mut self) {
        self.log_end.clear();
    }

    /// Closes its input, and tells whether it then ends by the deadline.
    pub fn close(&mut self, deadline: Instant, cancelled: impl Fn() -> bool) -> bool {
        self.input = None;
        self.socket.as_ref().map(|socket| socket.shutdown(Shutdown::Write));
        let has_ended = self.pump(deadline, &cancelled, Subprocess::has_ended).is_ok();
        if has_ended {
            self.drain(deadline);
        }
        has_ended
    }

    /// What a process wrote last is still in the pipes when it has ended.
    fn drain(&mut self, deadline: Instant) {
        while self.transfer() && Instant::now() < deadline {}
    }

    fn death(&mut self, describe: impl Fn(&str, bool) -> String) -> Loss {
        let lingered = !self.close(Instant::now() + DYING_TIME, || false);
        let status = self.end().map_or_else(|error| error.to_string(), |status| status.to_string());
        self.drain(Instant::now() + DYING_TIME);
        Loss::Died(match String::from_utf8_lossy(&self.log_end).trim() {
            "" => describe(&status, lingered),
            log => format!("{}. Its last output:\n{log}", describe(&status, lingered)),
        })
    }

    /// Moves bytes until `is_done`.
    fn pump(
        &mut self,
        deadline: Instant,
        cancelled: &dyn Fn() -> bool,
        mut is_done: impl FnMut(&Subprocess) -> bool,
    ) -> Result<(), Loss> {
        // No stream tells of a process's end, which usually comes just after they close.
        let mut pause = Duration::from_micros(20);
        while !is_done(self) {
            let left = deadline.saturating_duration_since(Instant::now());
            let readers =
                [&self.output, &self.log].into_iter().flatten().map(|end| PollFd::new(end, PollFlags::IN));
            let writer =
                self.input.iter().filter(|_| self.has_unsent()).map(|end| PollFd::new(end, PollFlags::OUT));
            let mut ends: Vec<PollFd> = readers.chain(writer).collect();
            pause = if ends.is_empty() { (pause * 2).min(TICK) } else { pause };
            let wait = Timespec::try_from(left.min(if ends.is_empty() { pause } else { TICK })).ok();
            // A signal only ends the wait early.
            _ = poll(&mut ends, wait.as_ref());
            self.transfer();
            if is_done(self) {
                break;
            } else if cancelled() {
                return Err(Loss::Cancelled);
            } else if left.is_zero() {
                return Err(Loss::Silent);
            }
        }
        Ok(())
    }

    fn write_some(&mut self) {
        let position = self.unsent.position() as usize;
        if let Some(input) = self.input.as_mut().filter(|_| position < self.unsent.get_ref().len()) {
            match input.write(&self.unsent.get_ref()[position..]) {
                Ok(count) => self.unsent.set_position((position + count) as u64),
                Err(error) if is_passing(&error) => {}
                Err(_) => self.input = None,
            }
        }
        if self.input.is_none() || !self.has_unsent() {
            self.unsent = io::Cursor::default();
        }
    }

    /// Moves what can be moved without waiting, and tells whether anything was read.
    fn transfer(&mut self) -> bool {
        self.write_some();
        let (buffer, received_before) = (&mut [0; READ_BYTES], self.received.len());
        self.received.extend(read_some(&mut self.output, buffer));
        let logged = read_some(&mut self.log, buffer);
        if self.shows_log {
            _ = io::stderr().write_all(logged);
        }
        self.log_start.extend(logged.iter().take(LOG_START_BYTES - self.log_start.len()));
        self.log_end.extend(logged);
        self.log_end.drain(..self.log_end.len().saturating_sub(LOG_END_BYTES));
        self.received.len() > received_before || !logged.is_empty()
    }

    fn has_unsent(&self) -> bool {
        (self.unsent.position() as usize) < self.unsent.get_ref().len()
    }

    /// It is not reaped, so that its id stays its own until the group is killed.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(Pid::from_child(&self.child)), options), Ok(None))
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        self.group.take().map(|group| kill_process_group(group, Signal::KILL));
        _ = self.child.kill();
        self.guard.take().map(|mut guard| guard.wait());
        self.child.wait()
    }
}

impl Drop for Subprocess {
    fn drop(&mut self) {
        _ = self.end();
    }
}

/// Reads once, and gives what came. Closes the stream at its end.
fn read_some<'a>(stream: &mut Option<File>, buffer: &'a mut [u8]) -> &'a [u8] {
    match stream.as_mut().map(|stream| stream.read(buffer)) {
        Some(Ok(count @ 1..)) => return &buffer[..count],
        Some(Err(error)) if is_passing(&error) => {}
        _ => *stream = None,
    }
    &[]
}

fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]);
        shell
    }

    fn never() -> Instant {
        Instant::now() + Duration::from_secs(3600)
    }

    #[test]
    fn no_full_pipe_blocks_either_side() {
        let input: Vec<u8> = (0..3_000_000u32).map(|n| n as u8).collect();
        let completed =
            run(&mut shell("head -c 1000000 /dev/zero >&2; cat; exit 3"), &input, never()).unwrap();
        assert_eq!((completed.status.code(), completed.errors.len()), (Some(3), LOG_START_BYTES));
        assert!(completed.output == input);
        assert!(run(&mut shell("true"), &input, never()).unwrap().status.success());
    }

    #[test]
    fn a_deadline_ends_a_process_that_never_would() {
        let error = run(&mut shell("exec sleep 3600"), &[], Instant::now()).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
    }

    #[test]
    fn lines_come_one_by_one_and_a_death_has_the_last_output() {
        let mut command =
            shell("read -r line; echo noise; printf '%s\\nsecond\\nhalf' \"$line\" >&0; exit 7");
        let mut process = Subprocess::spawn(&mut command, Channel::Socket, Group::Its).unwrap();
        process.send(b"first\n");
        let mut receive = || process.receive(100, never(), || false, |status, _| status.to_owned());
        assert_eq!([receive().ok().unwrap(), receive().ok().unwrap()], [&b"first\n"[..], b"second\n"]);
        let Err(Loss::Died(how)) = receive() else { panic!("half a line is none") };
        assert_eq!(how, "exit status: 7. Its last output:\nnoise");
    }
}
