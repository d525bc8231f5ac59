//! What a sweep and its workers say to each other: a line of JSON each way per step.
//!
//! Every request gets exactly one reply, in order, so the sweep always knows which step a dead or
//! silent worker was on. Both ends are the same executable, so the format has no version.

use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::case_list::CaseList;
use super::target::{DeviceLabel, SweepTarget};
use crate::amd::isa::Generation;
use crate::amd::launch::Profile;
use crate::backend::Listed;
use crate::case::AuditMode;
use crate::check::Outcome;

/// The only argument of a process that is to be a worker.
pub const WORKER_ARGUMENT: &str = "--gtest-worker";

/// The first line to a worker. The reply is a [`Started`].
#[derive(Default, Serialize, Deserialize)]
pub struct WorkerSetup {
    /// `None` opens no device: a case passes once it is built.
    pub target: Option<SweepTarget>,
    pub validate: bool,
    pub dump: Option<OsString>,
    pub seed: Option<u64>,
    pub profile: Option<Profile>,
    pub generation: Option<Generation>,
    pub audit: Option<AuditMode>,
    pub snapshots_off: bool,
    /// A case passes once the device has admitted it.
    pub admit_only: bool,
}

/// A file, and the index of a case in it.
pub type CaseAddress = (OsString, usize);

/// Every device, and why some kind has none.
pub type Devices = (Vec<Listed>, Option<String>);

pub type Started = Result<Option<DeviceLabel>, String>;

#[derive(Serialize, Deserialize)]
pub enum WorkerRequest {
    /// The reply is a [`Devices`].
    ListDevices,
    /// The reply is a [`Loaded`].
    Load { path: OsString },
    /// Compiles cases' shaders and pipelines on all cores, into the caches. The reply is `()`, once
    /// only `next` is left to do.
    CompileAhead { now: Vec<CaseAddress>, next: Vec<CaseAddress>, limit: Duration },
    /// Builds a case into a slot and frees the later slots. The reply is a [`Built`].
    Build { path: OsString, index: usize, name_hash: u64, slot: usize, limit: Duration },
    /// Lets the built cases share pipelines. The reply is `()`.
    Prepare,
    /// The reply is a [`Ran`].
    Run { slot: usize, limit: Duration },
}

#[derive(Serialize, Deserialize)]
pub struct Loaded {
    pub cases: Result<CaseList, String>,
    pub depends_on_device: bool,
    pub files_read: Vec<OsString>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Built {
    /// Present if the case is an OpenCL kernel's, and the sweep's own device cannot take it.
    pub other_device: Option<DeviceLabel>,
    /// Present if the case needs no run.
    pub outcome: Option<Outcome>,
    pub may_share_pipeline: bool,
    pub depends_on_device: bool,
    pub test_hash: String,
    pub files_read: Vec<OsString>,
}

#[derive(Serialize, Deserialize)]
pub struct Ran {
    pub outcome: Outcome,
    /// The driver hung or lost the device.
    pub device_is_lost: bool,
}

/// Tells whether two workers that read a file at different times mean the same case.
pub fn name_hash(name: &str) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name)
}

/// Sends the messages with one write.
pub fn send<T: Serialize>(mut socket: impl Write, messages: impl IntoIterator<Item = T>) -> io::Result<()> {
    let mut lines = Vec::new();
    for message in messages {
        serde_json::to_writer(&mut lines, &message)?;
        lines.push(b'\n');
    }
    socket.write_all(&lines)
}
