//! A runner as a machine. One that dies, hangs or breaks the protocol is killed, and the next launch
//! starts it anew.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::handshake;
use super::process::{Loss, Process};
use super::protocol::{self, Block, Hello, Reply, Request, VERSION};
use super::wrapper::Wrapper;
use crate::amd::Program;
use crate::amd::launch::{Finished, Launch};
use crate::backend::waves::Machine;
use crate::base::diag::Diagnostic;
use crate::exec::Stop;

/// How the message of a case starts that the runner turned down.
pub const UNSUPPORTED: &str = "the runner does not support";

const SHOWN_CHARACTERS: usize = 200;

pub struct Runner {
    command: String,
    process: Option<Process>,
    last_id: u64,
}

impl Runner {
    /// Starts the command and holds it to the handshake case. Returns its name too.
    pub fn start(command: &str, limit: Duration) -> Result<(Box<dyn Machine>, String), Diagnostic> {
        let broken = |why: String| {
            Diagnostic::new(format!(
                "the runner `{command}` failed the handshake, so the fault lies in its adapter or in one of \
                 the wrapper's instructions (see docs/runners.md):\n{why}"
            ))
        };
        let deadline = Instant::now() + limit;
        let mut runner = Runner { command: command.to_owned(), process: None, last_id: 0 };
        let name = runner.connect(deadline).map_err(|stop| match stop {
            Stop::Crash(why) => broken(why),
            _ => broken(format!(
                "it did not answer the first line in {} s; does it flush its output?",
                limit.as_secs_f64()
            )),
        })?;
        Ok((handshake::run(Box::new(runner), deadline).map_err(broken)?, name))
    }

    /// Starts a command that has passed the handshake before. If it fails now, that is for the first
    /// launch to find.
    pub fn restart(command: &str, limit: Duration) -> Box<dyn Machine> {
        let mut runner = Runner { command: command.to_owned(), process: None, last_id: 0 };
        runner.connect(Instant::now() + limit).ok();
        Box::new(runner)
    }

    fn connect(&mut self, deadline: Instant) -> Result<String, Stop> {
        let mut process = Process::spawn(&self.command)
            .map_err(|error| Stop::Crash(format!("cannot start the runner: {error}")))?;
        let hello: Hello = ask(&mut process, &Hello { protocol: VERSION, name: "gtest".into() }, deadline)?;
        if hello.protocol != VERSION {
            return Err(Stop::Crash(format!("the runner speaks protocol {}, not {VERSION}", hello.protocol)));
        }
        self.process = Some(process);
        Ok(shortened(&hello.name))
    }

    fn exchange(&mut self, request: &Request, deadline: Instant) -> Result<Reply, Stop> {
        if self.process.is_none() {
            self.connect(deadline)?;
        }
        // It is put back only if it has kept to the protocol.
        let mut process = self.process.take().expect("it was just started");
        let reply = ask(&mut process, request, deadline)?;
        check_reply(&reply, request).map_err(|why| Stop::Crash(format!("the runner's reply {why}")))?;
        self.process = Some(process);
        Ok(reply)
    }
}

impl Machine for Runner {
    fn run(&mut self, program: &Arc<Program>, launch: &Launch) -> Result<Finished, Stop> {
        let wrapper = Wrapper::new(program, launch)?;
        self.last_id += 1;
        let reply = self.exchange(&wrapper.request(self.last_id), launch.deadline)?;
        let culprit = reply.offset.and_then(|offset| wrapper.instruction_at(offset));
        match reply {
            Reply { memory: Some(memory), .. } => wrapper.results(memory),
            Reply { unsupported: Some(why), .. } => {
                let what = culprit.map_or("this".into(), |own| format!("`{}`", own.instruction.op.mnemonic));
                Err(Stop::Unsupported(format!("{UNSUPPORTED} {what}: {why}")))
            }
            Reply { fault: Some(message), .. } => {
                Err(Stop::Fault { offset: culprit.map(|located| located.offset), message })
            }
            Reply { error, .. } => {
                Err(Stop::Error(format!("the runner says: {}", error.unwrap_or_default())))
            }
        }
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            process.close();
        }
    }
}

fn ask<T: DeserializeOwned>(
    process: &mut Process,
    message: &impl Serialize,
    deadline: Instant,
) -> Result<T, Stop> {
    let line = process.ask(protocol::line(message), deadline).map_err(|loss| match loss {
        Loss::Died(how) => Stop::Crash(how),
        Loss::Silent => Stop::Timeout,
    })?;
    serde_json::from_slice(&line).map_err(|error| {
        Stop::Crash(format!(
            "the runner's line is not of the protocol ({}); logs belong on standard error. It was:\n{}",
            shortened(&error.to_string()),
            shortened(String::from_utf8_lossy(&line).trim_end())
        ))
    })
}

fn check_reply(reply: &Reply, request: &Request) -> Result<(), String> {
    if reply.id != request.id {
        return Err(format!("has the id {}, and the request had {}", reply.id, request.id));
    }
    let reasons = [&reply.unsupported, &reply.fault, &reply.error].into_iter().flatten().count();
    if reasons + usize::from(reply.memory.is_some()) != 1 {
        return Err("must have exactly one of `memory`, `unsupported`, `fault` and `error`".into());
    }
    let Some(memory) = &reply.memory else { return Ok(()) };
    if memory.len() != request.memory.len() {
        return Err(format!("has {} regions, and the request had {}", memory.len(), request.memory.len()));
    }
    let shape = |block: &Block| format!("{} bytes at {:#x}", block.data.len(), block.address);
    match memory.iter().map(shape).zip(request.memory.iter().map(shape)).find(|(got, sent)| got != sent) {
        Some((got, sent)) => Err(format!("has {got} where the request had {sent}")),
        None => Ok(()),
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
