//! The sweep's handle on one worker process.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{self, WORKER_ARGUMENT};
use crate::base::subprocess::{Channel, Group, Loss, Subprocess};

/// Time for a driver to store its shader cache.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub struct WorkerProcess {
    process: Subprocess,
    /// If it is lost now, that may not be the doing of the step that it is on.
    pub is_compiling_ahead: bool,
}

impl WorkerProcess {
    pub fn spawn(program: &Path, show_output: bool) -> io::Result<WorkerProcess> {
        let mut process =
            Subprocess::spawn(Command::new(program).arg(WORKER_ARGUMENT), Channel::Socket, Group::Its)?;
        process.shows_log = show_output;
        Ok(WorkerProcess { process, is_compiling_ahead: false })
    }

    pub fn send<T: Serialize>(&mut self, requests: impl IntoIterator<Item = T>) {
        let mut lines = Vec::new();
        protocol::send(&mut lines, requests).expect("a request has only string keys");
        self.process.send(&lines);
    }

    pub fn receive<T: DeserializeOwned>(
        &mut self,
        limit: Duration,
        cancelled: impl Fn() -> bool,
    ) -> Result<T, Loss> {
        let describe = |status: &str, _| format!("the worker process died ({status})");
        let line = self.process.receive(usize::MAX, Instant::now() + limit, cancelled, describe)?;
        serde_json::from_slice(&line)
            .map_err(|error| Loss::Died(format!("the worker's reply is damaged: {error}")))
    }

    pub fn forget_output(&mut self) {
        self.process.forget_log();
    }

    /// Lets the worker close its device.
    pub fn close(mut self, cancelled: impl Fn() -> bool) {
        self.process.close(Instant::now() + CLOSING_TIME, cancelled);
    }
}
