//! A runner as a back end. One that dies, hangs or breaks the protocol is killed, and the next launch
//! starts it anew.

use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::module_reply;
use super::process::{RunnerProcess, SPARE_BYTES, SPARE_BYTES_FOR_SPIRV};
use super::protocol::{self, DeviceOffer, Hello, MemoryBlock, Reply, Request, VERSION};
use super::wrapper::Wrapper;
use crate::amd::launch::Profile;
use crate::amd::launch::{Launch, Registers};
use crate::backend::{Backend, RunnerAccount};
use crate::base::subprocess::Loss;
use crate::exec::{Capabilities, Grid, OpenError, Stop};
use crate::work::{AmdRun, Finished, Input, Work};

const SHOWN_CHARACTERS: usize = 200;

pub struct Runner {
    command: String,
    profile: Option<Profile>,
    capabilities: Capabilities,
    /// Where its modules run. A device that did not open matters only once the runner turns out to need one.
    device: Result<Box<dyn Backend>, OpenError>,
    answers_with_spirv: bool,
    process: Option<RunnerProcess>,
    last_id: u64,
    account: RunnerAccount,
}

impl Runner {
    /// Nothing is started yet. A runner that cannot start is for [`Runner::connect`] or the first run to find.
    pub fn new(
        command: &str,
        name: &str,
        profile: Option<Profile>,
        device: Result<Box<dyn Backend>, OpenError>,
    ) -> Runner {
        let capabilities = Capabilities::plain(name, "runner");
        Runner {
            command: command.to_owned(),
            profile,
            capabilities,
            device,
            answers_with_spirv: false,
            process: None,
            last_id: 0,
            account: RunnerAccount::default(),
        }
    }

    /// Starts the command, and takes on the name that it gives.
    pub fn connect(&mut self, deadline: Instant) -> Result<(), Stop> {
        let mut process = RunnerProcess::spawn(&self.command)
            .map_err(|error| Stop::Crash(format!("cannot start the runner: {error}")))?;
        let offer = self.device.as_ref().ok().map(|device| {
            let Capabilities { name, driver, limits, features, .. } = device.capabilities().clone();
            DeviceOffer { name, driver, limits, features: features.iter().copied().collect() }
        });
        let hello: Hello =
            ask(&mut process, &Hello { device: offer, ..Hello::new("gtest") }, SPARE_BYTES, deadline)?;
        if hello.protocol != VERSION {
            return Err(Stop::Crash(format!("the runner speaks protocol {}, not {VERSION}", hello.protocol)));
        }
        self.process = Some(process);
        self.answers_with_spirv = hello.answers_with_spirv;
        self.capabilities.name = match self.module_device() {
            Some(Ok(device)) => format!("{} on {}", shortened(&hello.name), device.name),
            _ => shortened(&hello.name),
        };
        Ok(())
    }

    /// Where its modules run, if it answers with any.
    pub fn module_device(&self) -> Option<Result<&Capabilities, &OpenError>> {
        self.answers_with_spirv.then(|| self.device.as_ref().map(|device| device.capabilities()))
    }

    /// Says what it means for a sweep if no subgroup of that device holds a wave.
    pub fn narrow_subgroups(&self) -> Option<String> {
        let note = "The device's subgroups are narrower than a wave, so a module that needs a wave's worth is skipped. \
                    `--device cpu` has every size from 4 to 128.";
        self.module_device()?.ok()?.limits.subgroup_sizes.iter().all(|&size| size < 32).then(|| note.into())
    }

    /// The request's memory, once the reply's module has run on it.
    fn run_module(
        &mut self,
        spirv: serde_json::Value,
        request: &Request,
        deadline: Instant,
    ) -> Result<Vec<MemoryBlock>, Stop> {
        let reply = serde_json::from_value(spirv).map_err(|error| {
            Stop::Error(format!(
                "the runner's reply has a malformed `spirv`: {}",
                shortened(&error.to_string())
            ))
        })?;
        let device = self.device.as_mut().map_err(|error| Stop::Error(error.to_string()))?;
        module_reply::run(&reply, request, &mut **device, deadline)
    }

    fn exchange(&mut self, request: &Request, deadline: Instant) -> Result<Reply, Stop> {
        if self.process.is_none() {
            self.connect(deadline)?;
        }
        // It is put back only if it has kept to the protocol.
        let mut process = self.process.take().expect("it was just started");
        let spare_bytes = if self.answers_with_spirv { SPARE_BYTES_FOR_SPIRV } else { SPARE_BYTES };
        let mut reply: Reply = ask(&mut process, request, spare_bytes, deadline)?;
        reply.spirv.take_if(|_| !self.answers_with_spirv);
        check_reply(&reply, request).map_err(|why| Stop::Crash(format!("the runner's reply {why}")))?;
        self.process = Some(process);
        Ok(reply)
    }
}

fn amd_run(work: &Work) -> Result<&AmdRun, Stop> {
    work.amd().ok_or_else(|| Stop::Unsupported("a runner takes only AMD programs".into()))
}

/// Drops the lanes that the `sent` grid has beyond the `stated` one.
fn keep_launched_lanes(registers: &mut Registers, stated: Grid, sent: Grid) {
    for (_, words) in registers.iter_mut().filter(|(register, _)| register.is_vector()) {
        let groups = words.chunks(sent.lanes_per_group());
        *words = groups.flat_map(|group| &group[..stated.lanes_per_group()]).copied().collect();
    }
}

impl Backend for Runner {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        amd_run(work).map(drop)
    }

    fn take_validation_messages(&mut self) -> Vec<String> {
        self.device.as_mut().map(|device| device.take_validation_messages()).unwrap_or_default()
    }

    fn is_usable(&self) -> bool {
        self.device.iter().all(|device| device.is_usable())
    }

    fn take_runner_account(&mut self) -> RunnerAccount {
        std::mem::take(&mut self.account)
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        let run = amd_run(work)?;
        let stated = run.launch(input);
        let full = self.profile.map(|_| stated.with_full_waves());
        let launch = match &full {
            Some((grid, registers)) => Launch { grid: *grid, registers, ..stated },
            None => stated,
        };
        let wrapper = Wrapper::new(&run.program, &launch)?;
        self.account.wrapper_opcodes.extend(&wrapper.opcodes);
        self.last_id += 1;
        let mut request = wrapper.request(self.last_id);
        if let Some(profile) = self.profile {
            request.target = profile.target().name().to_owned();
        }
        let mut reply = self.exchange(&request, launch.deadline)?;
        if let Some(spirv) = reply.spirv.take() {
            reply.memory = Some(self.run_module(spirv, &request, launch.deadline)?);
        }
        let culprit = reply.offset.and_then(|offset| wrapper.instruction_at(offset));
        match reply {
            Reply { memory: Some(memory), .. } => {
                let mut finished = wrapper.results(memory)?;
                keep_launched_lanes(&mut finished.registers, input.grid, launch.grid);
                Ok(finished)
            }
            Reply { unsupported: Some(why), .. } => {
                let words: Vec<&str> =
                    why.split(|letter: char| !letter.is_alphanumeric() && letter != '_').collect();
                let is_named = |mnemonic: &&str| words.iter().any(|word| word.eq_ignore_ascii_case(mnemonic));
                let mut mnemonics = run.program.instructions.iter().map(|own| own.instruction.op.mnemonic);
                let opcode =
                    culprit.map(|own| own.instruction.op.mnemonic).or_else(|| mnemonics.find(is_named));
                (self.account.refused, self.account.refused_opcode) = (true, opcode);
                let what = opcode.map_or("this".into(), |mnemonic| format!("`{mnemonic}`"));
                Err(Stop::Unsupported(format!("the runner does not support {what}: {why}")))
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
    process: &mut RunnerProcess,
    message: &impl Serialize,
    spare_bytes: usize,
    deadline: Instant,
) -> Result<T, Stop> {
    let line = process.ask(&protocol::line(message), spare_bytes, deadline).map_err(|loss| match loss {
        Loss::Died(how) => Stop::Crash(how),
        Loss::Silent | Loss::Cancelled => Stop::Timeout,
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
    if reasons + usize::from(reply.memory.is_some()) + usize::from(reply.spirv.is_some()) != 1 {
        return Err("must have exactly one of `memory`, `unsupported`, `fault`, `error` and, if its first line said `answers_with_spirv`, `spirv`".into());
    }
    let Some(memory) = &reply.memory else { return Ok(()) };
    if memory.len() != request.memory.len() {
        return Err(format!("has {} regions, and the request had {}", memory.len(), request.memory.len()));
    }
    let shape = |block: &MemoryBlock| format!("{} bytes at {:#x}", block.data.len(), block.address);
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
