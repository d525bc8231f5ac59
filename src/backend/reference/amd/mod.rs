//! Runs AMD programs on the CPU, and audits them on the way.
//!
//! It runs the same lowered blocks as a device, so no instruction's meaning is written here. Each block
//! becomes a list of steps (`compiled`, `translate`, `layout`), each of which works on all lanes of a
//! wave at once (`compute`, `access`). `audit` holds the memory and finds races. What is AMD's own is
//! here: the wait counters (`waits`), and the unset bits of registers (`unset`).

mod access;
mod addresses;
mod calls;
mod changer;
mod compiled;
mod dot_product;
mod gang;
mod hazards;
mod layout;
mod liveness;
mod machine;
mod operators;
mod origins;
mod plain_load;
mod scratch;
mod step;
mod transfer;
mod translate;
mod unset;
mod waits;
mod wave;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use addresses::AddressSpace;
use compiled::Compiled;
use machine::{Interpreter, Machine, ReadBack, Start};
use origins::Origins;
use waits::Waits;
use wave::Wave;

use super::request::{AuditReport, AuditRequest, Holder, UnsetResult};
use super::trace::{TracedStep, Tracer};
use crate::amd::Program;
use crate::amd::isa::Instruction;
use crate::amd::isa::Traits;
use crate::amd::launch::{Launch, Registers};
use crate::amd::lower::Grain;
use crate::amd::lower::variables::{self, EXEC, SCC, VCC};
use crate::audit::{self, HazardKinds, InputRegion, Job, Origin, Ran, lanes_in};
use crate::base::memory::Contents;
use crate::work::Finished;

/// How many vector registers a wave has, where a kernel's descriptor says.
fn granted_registers(program: &Program) -> Option<u32> {
    program.kernel.as_ref()?.vector_registers
}

fn signals_barrier(instruction: &Instruction) -> bool {
    instruction.op.has(Traits::SIGNALS_BARRIER)
}

/// With no request, it looks for nothing and gives the values.
pub fn run(
    program: &Program,
    launch: &Launch,
    request: Option<&AuditRequest>,
    mut tracer: Option<Tracer>,
) -> AuditReport {
    // A computed jump that lands inside a block starts the run over, with a block for each instruction.
    let mut grain = if tracer.is_some() { Grain::Instructions } else { Grain::Branches };
    loop {
        let compiled = match program.lowered(launch.mode, grain) {
            Ok(lowered) => Compiled::new(program, &lowered, launch.read_back, tracer.is_some()),
            Err(error) => return AuditReport { stop: Some(error.into()), ..AuditReport::default() },
        };
        let sought = request.map_or(HazardKinds::default(), |request| request.sought);
        let start =
            |variable| Start::of(variable, program, launch, request.map(|request| request.unset_registers));
        let machine = Machine {
            program,
            launch,
            compiled: &compiled,
            addresses: AddressSpace::new(program, launch),
            waits: Waits::new(program, launch.lds > 0),
            origins: Origins::new(sought),
            follows_unset: request.is_some(),
            starts: compiled.variables.iter().map(start).collect(),
            jumped_into_block: false.into(),
        };
        let unset = |index: usize| request.and_then(|request| *request.unset.get(index)?);
        let all = launch
            .memory
            .iter()
            .map(|region| region.bytes)
            .chain([launch.changed_code.unwrap_or(&program.code)]);
        let regions: Vec<InputRegion> =
            all.enumerate().map(|(index, bytes)| InputRegion { bytes, unset: unset(index) }).collect();
        let job = Job {
            groups: launch.grid.group_count(),
            actors: machine.actors(),
            shared_bytes: launch.lds as usize,
            regions: &regions,
            sought,
            budget: request.and_then(|request| request.budget),
            wants_values: request.is_none_or(|request| request.wants_values),
            deadline: launch.deadline,
        };
        let ran = if program.wave == 64 {
            run_job::<64>(&machine, &job, tracer.take())
        } else {
            run_job::<32>(&machine, &job, tracer.take())
        };
        if grain == Grain::Instructions
            || !machine.jumped_into_block.load(std::sync::atomic::Ordering::Relaxed)
        {
            return report(&machine, ran, job.wants_values);
        }
        grain = Grain::Instructions;
    }
}

fn run_job<const N: usize>(machine: &Machine, job: &Job, tracer: Option<Tracer>) -> Ran<Vec<ReadBack>> {
    let Some(Tracer { waves, observe }) = tracer else {
        return audit::run(&Interpreter { machine, traced: 0..0, observe: |_: &Wave<N>| Ok(()) }, job);
    };
    let observe = RefCell::new(observe);
    let show = |wave: &Wave<N>| {
        // A traced program has a block for each instruction, and may have one more.
        let (Some(located), Some(writes)) =
            (machine.program.instructions.get(wave.block as usize), &wave.writes)
        else {
            return Ok(());
        };
        let word = |variable| u64::from(wave.file.word(machine.compiled.layout.slot(variable), 0));
        let mask = |first| {
            word(variables::scalar(first))
                | if N == 64 { word(variables::scalar(first + 1)) << 32 } else { 0 }
        };
        let lanes = machine.launch.grid.lanes_of(wave.number);
        observe.borrow_mut()(&TracedStep {
            located,
            wave: wave.number,
            lanes,
            writes,
            exec: mask(EXEC),
            vcc: mask(VCC),
            scc: word(SCC) != 0,
        })
    };
    audit::run_in_order(&Interpreter { machine, traced: waves, observe: show }, job)
}

fn report(machine: &Machine, mut ran: Ran<Vec<ReadBack>>, wants_values: bool) -> AuditReport {
    let launch = machine.launch;
    ran.regions.truncate(launch.memory.len());
    let mut unset: BTreeMap<(Holder, Origin), Vec<Range<u64>>> = BTreeMap::new();
    let mut note = |holder, origin, bits: Range<u64>| {
        let ranges = unset.entry((holder, origin)).or_default();
        match ranges.last_mut().filter(|last| last.end == bits.start) {
            Some(last) => last.end = bits.end,
            None => ranges.push(bits),
        }
    };
    for (index, region) in ran.regions.iter().enumerate() {
        region.unset.iter().for_each(|bytes| {
            note(
                Holder::Region(index),
                bytes.origin,
                8 * bytes.range.start as u64..8 * bytes.range.end as u64,
            )
        });
    }
    let mut registers = Registers::new();
    for read in ran.outputs.into_iter().flat_map(|(_, read)| read) {
        let first =
            if read.register.is_vector() { machine.launch.grid.lanes_of(read.wave).start } else { read.wave };
        for (start, &bits) in (32 * first as u64..).step_by(32).zip(&read.unset) {
            let mut note = |range: Range<u64>| {
                note(Holder::Register(read.register), read.origin, start + range.start..start + range.end)
            };
            if bits == u32::MAX {
                note(0..32)
            } else {
                lanes_in(bits.into()).for_each(|bit| note(bit as u64..bit as u64 + 1))
            }
        }
        registers.entry(read.register).or_default().extend(read.values);
    }
    let mut unset_results: Vec<UnsetResult> = unset
        .into_iter()
        .map(|((holder, origin), bits)| UnsetResult { holder, bits, hazard: machine.unset_result(origin) })
        .collect();
    // The numbers of origins depend on which core came first.
    unset_results.sort_by_key(|result| (result.holder, result.bits[0].start));
    let finished = (wants_values && ran.stop.is_none()).then(|| {
        let contents = |(after, before): (&mut audit::RegionAfter, &crate::exec::Region)| -> Contents {
            match after.bytes.take() {
                Some(bytes) => Box::new(Written(bytes)),
                None => Box::new(before.bytes.to_vec()),
            }
        };
        Finished { memory: ran.regions.iter_mut().zip(launch.memory).map(contents).collect(), registers }
    });
    let written = ran.regions.into_iter().map(|region| region.written).collect();
    AuditReport {
        hazard: ran.hazard,
        stop: ran.stop,
        finished,
        groups: ran.extent.groups,
        written,
        unset_results,
        ..AuditReport::default()
    }
}

struct Written(crate::base::memory::Owned);

impl AsRef<[u8]> for Written {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
