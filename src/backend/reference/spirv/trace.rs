//! Runs a module one group after the other, and tells what it computes and stores.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::decode::Setting;
use super::run::{Batch, Ending, Interpreter};
use super::{report, setting, values_alone, with_interpreter};
use crate::audit::{self, GroupMemory, Groups, Hazard, Held, Race, Turn};
use crate::exec::{Capabilities, Stop};
use crate::spirv::Scalar;
use crate::work::{Finished, Input, ModuleRun};

/// A value that one instruction has computed or stored, in some invocations of one group.
pub struct Shown<'a> {
    /// The instruction's offset in the module, in words.
    pub site: u32,
    pub group: usize,
    /// Counted through the whole dispatch.
    pub lanes: &'a [usize],
    /// Of each of its scalars.
    pub types: &'a [Scalar],
    /// For a lane, what it stored to, such as `tile[3]`; or `None` for an instruction's result.
    pub target: &'a dyn Fn(usize) -> Option<String>,
    pub scalars: &'a dyn Fn(usize) -> Vec<Held>,
}

pub(super) enum Event<'a> {
    Shown(Shown<'a>),
    Stored { region: usize, bytes: Range<u64>, writer: Writer },
}

pub(super) type Observer<'a> = dyn Fn(Event) -> Result<(), Stop> + 'a;

#[derive(Clone, Copy)]
pub struct Writer {
    pub site: u32,
    pub group: usize,
    pub invocation: usize,
}

/// An error of `observe` ends the run.
pub fn trace(
    run: &ModuleRun,
    input: &Input,
    device: &Capabilities,
    observe: impl FnMut(&Shown) -> Result<(), Stop>,
) -> Result<Finished, Stop> {
    let observe = RefCell::new(observe);
    let setting = Setting { traced: true, ..setting(run, input.grid.threads, input.grid.wave) };
    watch(run, input, device, setting, &|event| {
        if let Event::Shown(shown) = event { observe.borrow_mut()(&shown) } else { Ok(()) }
    })
}

/// The results, and the instruction that last wrote a byte of a region.
pub fn last_writer(
    run: &ModuleRun,
    input: &Input,
    device: &Capabilities,
    (suspect, byte): (usize, u64),
) -> Result<(Finished, Option<Writer>), Stop> {
    let last = Cell::new(None);
    let finished = watch(run, input, device, setting(run, input.grid.threads, input.grid.wave), &|event| {
        match event {
            Event::Stored { region, bytes, writer } if region == suspect && bytes.contains(&byte) => {
                last.set(Some(writer))
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok((finished, last.get()))
}

fn watch(
    run: &ModuleRun,
    input: &Input,
    device: &Capabilities,
    setting: Setting,
    observer: &Observer,
) -> Result<Finished, Stop> {
    let request = values_alone(device);
    with_interpreter(run, input, &request, setting, |interpreter, job| {
        let ran = audit::run_in_order(&Watched { interpreter, observer }, job);
        report(interpreter, input, &request, ran).into_finished()
    })?
}

struct Watched<'a> {
    interpreter: &'a Interpreter<'a>,
    observer: &'a Observer<'a>,
}

impl Groups for Watched<'_> {
    type State = Batch;
    type Output = Ending;

    fn start(&self, group: usize, used: Option<Batch>) -> Batch {
        self.interpreter.start(group, used)
    }

    fn turn(&self, batch: &mut Batch, memory: &mut GroupMemory) -> Result<Turn, Stop> {
        self.interpreter.watched_turn(batch, memory, Some(self.observer))
    }

    fn output(&self, _: &mut Batch) -> Option<Ending> {
        None
    }

    fn describe(&self, race: &Race) -> Hazard {
        self.interpreter.describe(race)
    }
}
