//! What runs a case's dispatches: a Vulkan device, or for `rdna2` any machine.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::state::State;
use super::{Ended, Status, ended};
use crate::amd::kernel::Start;
use crate::amd::launch;
use crate::backend::reference::Cpu;
use crate::backend::vulkan::amd::Vulkan;
use crate::backend::vulkan::driver::{self, Device};
use crate::backend::waves::Machine;
use crate::case::{Case, Dispatch, Environment, Launch, ModuleRun, Rdna2Run};
use crate::exec::{Region, Stop};
use crate::formula::{Memory, Type};
use crate::num::ScalarType;

pub struct Executor {
    machine: Box<dyn Machine>,
    device: Option<Arc<Device>>,
    driver: String,
    /// It is there to test `rdna2` alone, so a case in another language is none of its business.
    skips_modules: bool,
}

impl Executor {
    pub fn vulkan(device: Device) -> Executor {
        let device = Arc::new(device);
        let machine = Box::new(Vulkan::new(Arc::clone(&device)));
        Executor { machine, driver: device.info.driver.clone(), device: Some(device), skips_modules: false }
    }

    pub fn cpu() -> Executor {
        Executor::of_machine(Box::new(Cpu), "cpu")
    }

    /// One that runs `rdna2` alone.
    pub fn of_machine(machine: Box<dyn Machine>, driver: &str) -> Executor {
        Executor { machine, device: None, driver: driver.to_owned(), skips_modules: false }
    }

    /// One whose machine is a runner.
    pub fn of_runner(runner: Box<dyn Machine>) -> Executor {
        Executor { skips_modules: true, ..Executor::of_machine(runner, "runner") }
    }

    pub fn into_machine(self) -> Box<dyn Machine> {
        self.machine
    }

    pub fn driver(&self) -> &str {
        &self.driver
    }

    pub fn device(&self) -> Option<&Arc<Device>> {
        self.device.as_ref()
    }

    pub fn environment(&self) -> Environment {
        let defaults = Environment::default();
        let subgroup_size = self.device().map_or(defaults.subgroup_size, |device| device.info.subgroup_size);
        Environment { driver: self.driver.clone(), subgroup_size, ..defaults }
    }

    /// Names the cases that run next, so that their small programs can be compiled together.
    pub fn prepare(&mut self, cases: &[&Case]) {
        let mut upcoming: Vec<_> = cases
            .iter()
            .flat_map(|case| case.rdna2_runs())
            .map(|run| (Arc::clone(&run.program), run.mode))
            .collect();
        upcoming.dedup_by(|a, b| Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1);
        self.machine.prepare(&upcoming);
    }

    /// Whether a crash in this case could be the doing of another that [`Executor::prepare`] was given.
    pub fn may_share_pipeline(&self, case: &Case) -> bool {
        self.device.is_some() && case.rdna2_runs().next().is_some()
    }

    pub fn take_validation_messages(&mut self) -> Vec<String> {
        self.device().map_or(Vec::new(), |device| device.take_validation_messages())
    }

    /// Turns a case away before its buffers are filled.
    pub(super) fn admit(&self, case: &Case) -> Result<(), Ended> {
        for dispatch in case.dispatches() {
            match (&dispatch.launch, self.device()) {
                (Launch::Rdna2(_), _) => {}
                (Launch::Module(run), Some(device)) => {
                    device
                        .check_module(&run.module, run.subgroup)
                        .map_err(|stop| super::stopped(stop, dispatch))?;
                }
                (Launch::Module(_), None) if self.skips_modules => {
                    return Err(ended(Status::Skip, "a runner takes only `rdna2` shaders"));
                }
                (Launch::Module(_), None) => {
                    let message =
                        format!("this shader needs a Vulkan device; `{}` runs only `rdna2`", self.driver);
                    let help = "on Debian or Ubuntu, install libvulkan1 and mesa-vulkan-drivers; `gtest devices` lists the devices";
                    return Err(dispatch.shader.header.error(message).with_help(help).into());
                }
            }
        }
        let lacking = case.lacking(self.device().map(|device| &device.info));
        if lacking.is_empty() {
            Ok(())
        } else {
            Err(ended(Status::Skip, format!("the device lacks {}", lacking.join(", "))))
        }
    }

    /// The buffers and the registers that the checks read, after the dispatch.
    pub(super) fn dispatch(
        &mut self,
        case: &Case,
        dispatch: &Dispatch,
        before: &State,
        deadline: Instant,
    ) -> Result<State, Stop> {
        let regions = before.regions(case);
        match &dispatch.launch {
            Launch::Rdna2(run) => launch(run, dispatch, before, &regions, deadline, |launch| {
                self.machine.run(&run.program, launch)
            }),
            Launch::Module(run) => self.run_module(run, case, dispatch, before, &regions, deadline),
        }
    }

    fn run_module(
        &self,
        run: &ModuleRun,
        case: &Case,
        dispatch: &Dispatch,
        before: &State,
        memory: &[Region],
        deadline: Instant,
    ) -> Result<State, Stop> {
        let device = self.device().expect("the case was admitted");
        let address_holders: Vec<usize> =
            (0..memory.len()).filter(|&buffer| holds_u64(&case.buffers[buffer].ty)).collect();
        let contents = device.dispatch(&driver::Dispatch {
            module: &run.module,
            groups: dispatch.grid.groups,
            subgroup: run.subgroup,
            push: before.get(Memory::Push),
            memory,
            address_holders: &address_holders,
            bindings: &run.bindings,
            deadline,
        })?;
        Ok(State::of_buffers(contents))
    }
}

/// Gives `execute` the launch of an `rdna2` dispatch.
pub(super) fn launch(
    run: &Rdna2Run,
    dispatch: &Dispatch,
    before: &State,
    memory: &[Region],
    deadline: Instant,
    execute: impl FnOnce(&launch::Launch) -> Result<launch::Finished, Stop>,
) -> Result<State, Stop> {
    let mut read = BTreeSet::new();
    for check in &dispatch.checks {
        read.extend(check.formulas.graph.results_read());
    }
    let read_back = read.iter().flat_map(|&memory| State::words_of(memory)).collect();
    let Rdna2Run { mode, lds, scratch, .. } = *run;
    let start = kernel_start(run, dispatch, before)?;
    let mut registers = start.registers;
    registers.extend(before.registers());
    let own_regions = start.regions.iter().map(|(address, bytes)| Region { address: *address, bytes });
    let memory = &own_regions.chain(memory.iter().copied()).collect::<Vec<_>>();
    let launch = launch::Launch {
        grid: dispatch.grid,
        lds,
        scratch,
        mode,
        registers: &registers,
        read_back: &read_back,
        memory,
        deadline,
    };
    let mut finished = execute(&launch)?;
    let mut after = State::of_buffers(finished.memory.split_off(start.regions.len()));
    read.into_iter().for_each(|memory| after.take_register(memory, &finished.registers));
    Ok(after)
}

/// What a compiler's kernel needs beside the case's own registers and buffers; nothing for other programs.
fn kernel_start(run: &Rdna2Run, dispatch: &Dispatch, before: &State) -> Result<Start, Stop> {
    let Some(kernel) = &run.program.kernel else { return Ok(Start::default()) };
    let values: Vec<&[u8]> =
        run.arguments.iter().map(|range| &before.get(Memory::Push)[range.clone()]).collect();
    kernel.start(&dispatch.grid, run.lds, &values).map_err(Stop::Error)
}

fn holds_u64(ty: &Type) -> bool {
    match ty.innermost() {
        Type::Record(record) => record.fields.iter().any(|field| holds_u64(&field.ty)),
        scalar => *scalar == Type::Scalar(ScalarType::U64),
    }
}
