//! The `gtest` command as a user meets it: sweeps, snapshots, reports and tools.

mod baseline;
mod command;
mod generations;
pub mod html;
mod outputs;
mod reports;
mod snapshots;
mod tools;
mod workers;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};

use rustix::process::{Pid, Signal, kill_process};

use crate::suite::{PATIENCE, Run, STILL_RUNNING, Suite, wait_until, with_one_timeout};

const SWIFTSHADER: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

/// A test whose shader puts `value` in `v1`.
fn test(name: &str, value: u32, check: &str) -> String {
    format!("test \"{name}\"\nshader rdna2\n  v_mov_b32 v1, {value}\nend\n{check}\n")
}

fn passing(name: &str, value: u32) -> String {
    test(name, value, &format!("expect v1 = {value}"))
}

fn failing(name: &str) -> String {
    test(name, 1, "expect v1 = 2")
}

fn endless(name: &str) -> String {
    format!("test \"{name}\"\nshader rdna2\nagain:\n  s_branch again\nend\nexpect v0 = tid\n")
}

fn matrix(name: &str, cases: u32) -> String {
    format!(
        "test \"{name}\"\nfor k in 0..{cases}\ns0 = k\nshader rdna2\n  v_mov_b32 v1, s0\nend\nexpect v1 = k\n"
    )
}

/// A `gtest` that is still running. It is killed if the test ends first.
struct Running {
    child: Child,
    lines: Receiver<String>,
    stdout: String,
}

impl Running {
    fn start(command: &mut Command) -> Running {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Running { child, lines, stdout: String::new() }
    }

    /// Returns the output up to the next line that holds `text`.
    #[track_caller]
    fn wait_for(&mut self, text: &str) -> String {
        let start = self.stdout.len();
        while !self.stdout[start..].contains(text) {
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("no {text:?} in {}", self.stdout));
            self.stdout += &(line + "\n");
        }
        self.stdout[start..].to_owned()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn workers(&self) -> Vec<Pid> {
        let processes = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        processes
            .filter_map(Pid::from_raw)
            .filter(|pid| parent_if_alive(*pid) == Some(self.child.id()))
            .collect()
    }

    fn finish(mut self, suite: &Suite) -> Run {
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.stdout += &(line + "\n");
        }
        let mut stderr = Vec::new();
        self.child.stderr.take().unwrap().read_to_end(&mut stderr).unwrap();
        suite.finish(Output {
            status: self.child.wait().unwrap(),
            stdout: self.stdout.clone().into(),
            stderr,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn parent_if_alive(pid: Pid) -> Option<u32> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    fields.next()?.parse().ok()
}
