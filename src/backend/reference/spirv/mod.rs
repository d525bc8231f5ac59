//! Runs and audits SPIR-V modules: Vulkan's compute shaders, and OpenCL's kernels.
//!
//! A module is first [decoded](decode) into operations on [rows](decoded) of invocations. The
//! [interpreter](run) runs those, and makes every access to memory through [`crate::audit`].

mod combine;
mod decode;
mod decoded;
mod features;
mod floats;
mod hazards;
mod lanewise;
mod long_loops;
mod run;
pub mod trace;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use super::{AuditReport, AuditRequest, Holder, UnsetResult};
use crate::amd::launch::Registers;
use crate::audit::{self, HazardKinds, InputRegion, Job, Ran, RegionAfter};
use crate::base::memory::Contents;
use crate::exec::{Capabilities, ComputeLimits, ExtremeSize, Region, Stop, Unfilled};
use crate::spirv::Module;
use crate::work::{Finished, Input, ModuleRun};
use decode::Setting;
use decoded::Decoded;
pub use features::features;
use run::{Ending, Interpreter, MOST_LANES, MOST_SHARED_BYTES, Robustness};

const SUBGROUP_SIZES: std::ops::RangeInclusive<u32> = 4..=128;

/// All the rows of one group's private memory may have so many words.
const MOST_PRIVATE_WORDS: usize = 1 << 26;

/// What naga writes as the generator in a module's header. It compiles WGSL, which defines every index.
const NAGA: u32 = 28;

pub fn limits() -> ComputeLimits {
    ComputeLimits {
        subgroup_sizes: SUBGROUP_SIZES.filter(|size| size.is_power_of_two()).collect(),
        storage_alignment: 4,
        uniform_alignment: 4,
        storage_bytes: u32::MAX,
        uniform_bytes: u32::MAX,
        push_bytes: u32::MAX,
        shared_bytes: MOST_SHARED_BYTES as u32,
        threads: MOST_LANES as u32,
    }
}

/// Turns away a module that the reference cannot run as a device of its own.
pub fn admit(run: &ModuleRun, device: &Capabilities) -> Result<(), Stop> {
    let (setting, width) =
        (setting(run, run.module.local_size, device.subgroup_size), run.module.local_size[0]);
    // Vulkan's conformance tests ask for full subgroups at a width that no size divides, and expect a short last one.
    let fits_another_size = width.is_multiple_of(*SUBGROUP_SIZES.start());
    if run.subgroup.full && fits_another_size && !width.is_multiple_of(setting.subgroup_size) {
        let size = setting.subgroup_size;
        return Err(Stop::Unsupported(format!(
            "`subgroups full` needs a workgroup width that is a multiple of {size}, and this one is {width}"
        )));
    }
    decoded(&run.module, setting).map(drop)
}

/// With no audit.
pub fn run(run: &ModuleRun, input: &Input, device: &Capabilities) -> Result<Finished, Stop> {
    audit(run, input, &values_alone(device)).into_finished()
}

pub fn audit(run: &ModuleRun, input: &Input, request: &AuditRequest) -> AuditReport {
    let setting = setting(run, input.grid.threads, input.grid.wave);
    let audited = with_interpreter(run, input, request, setting, |interpreter, job| {
        if request.follows_long_loops {
            return long_loops::follow(interpreter, job);
        }
        report(interpreter, input, request, audit::run(interpreter, job))
    });
    audited.unwrap_or_else(|stop| AuditReport { stop: Some(stop), ..AuditReport::default() })
}

fn values_alone(device: &Capabilities) -> AuditRequest<'_> {
    static NO_REGISTERS: Registers = Registers::new();
    AuditRequest {
        sought: HazardKinds::default(),
        budget: None,
        follows_long_loops: false,
        wants_values: true,
        unset: &[],
        unset_registers: &NO_REGISTERS,
        device,
        requirements: &[],
    }
}

fn setting(run: &ModuleRun, threads: [u32; 3], usual_size: u32) -> Setting {
    let extreme = run.subgroup.extreme.map(|extreme| match extreme {
        ExtremeSize::Smallest => *SUBGROUP_SIZES.start(),
        ExtremeSize::Largest => *SUBGROUP_SIZES.end(),
    });
    Setting { threads, subgroup_size: run.subgroup.size.or(extreme).unwrap_or(usual_size), traced: false }
}

fn with_interpreter<T>(
    run: &ModuleRun,
    input: &Input,
    request: &AuditRequest,
    setting: Setting,
    execute: impl FnOnce(&Interpreter, &Job) -> T,
) -> Result<T, Stop> {
    let decoded = decoded(&run.module, setting)?;
    let requires = |name: &str| request.requirements.iter().any(|required| required == name);
    let mut interpreter = Interpreter::new(&decoded, setting, run, input)?;
    interpreter.audits_a_driver = request.device.driver != super::PROVIDER.name;
    interpreter.robustness = Robustness {
        buffers: requires("robustBufferAccess2"),
        images: requires("robustImageAccess") || requires("robustImageAccess2"),
        null_descriptors: run.bindings.leniency.unfilled == Unfilled::Null,
        everything: run.module.words[2] == NAGA,
    };
    let unset = request.unset.iter().copied().chain(std::iter::repeat(None));
    let regions: Vec<InputRegion> = input
        .memory
        .iter()
        .zip(unset)
        .map(|(region, unset)| InputRegion { bytes: region.bytes, unset })
        .collect();
    let job = Job {
        groups: interpreter.batches(),
        actors: interpreter.actors(),
        shared_bytes: interpreter.shared_bytes(),
        regions: &regions,
        sought: request.sought,
        budget: request.budget,
        wants_values: request.wants_values,
        deadline: input.deadline,
    };
    Ok(execute(&interpreter, &job))
}

fn report(
    interpreter: &Interpreter,
    input: &Input,
    request: &AuditRequest,
    mut ran: Ran<Ending>,
) -> AuditReport {
    let mut unset_results = Vec::new();
    for (region, after) in ran.regions.iter().enumerate() {
        let mut by_origin: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for unset in &after.unset {
            by_origin
                .entry(unset.origin)
                .or_default()
                .push(8 * unset.range.start as u64..8 * unset.range.end as u64);
        }
        // An origin's number depends on which core met it first.
        let mut by_origin: Vec<_> = by_origin.into_iter().collect();
        by_origin.sort_by_key(|(_, bits)| bits[0].start);
        unset_results.extend(by_origin.into_iter().map(|(origin, bits)| UnsetResult {
            holder: Holder::Region(region),
            bits,
            hazard: interpreter.explainer.unset(origin, None),
        }));
    }
    let contents = |(after, before): (&mut RegionAfter, &Region)| -> Contents {
        match after.bytes.take() {
            Some(bytes) => Box::new(OwnedBytes(bytes)),
            None => Box::new(before.bytes.to_vec()),
        }
    };
    let finished = (request.wants_values && ran.stop.is_none())
        .then(|| Finished::of_memory(ran.regions.iter_mut().zip(input.memory).map(contents).collect()));
    AuditReport {
        has_cut_group: request
            .budget
            .is_some_and(|budget| long_loops::was_cut(&ran, budget, interpreter.batches())),
        hazard: ran.hazard,
        stop: ran.stop,
        finished,
        groups: interpreter.groups_in(ran.extent.groups),
        written: ran.regions.into_iter().map(|after| after.written).collect(),
        unset_results,
        loop_rounds: ran.outputs.iter().map(|(_, ending)| ending.loop_rounds).max().unwrap_or(0),
    }
}

struct OwnedBytes(crate::base::memory::Owned);

impl AsRef<[u8]> for OwnedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// A case admits its modules and then runs each, often many times, so the last few are kept.
fn decoded(module: &Arc<Module>, setting: Setting) -> Result<Arc<Decoded>, Stop> {
    const KEPT: usize = 8;
    type Entry = (Arc<Module>, Setting, Arc<Decoded>);
    static RECENT: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());
    let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    let is_same = |other: &Module| {
        (other.hash, &other.entry, &other.specialization)
            == (module.hash, &module.entry, &module.specialization)
    };
    if let Some((.., decoded)) = recent().iter().find(|(other, its, _)| *its == setting && is_same(other)) {
        return Ok(Arc::clone(decoded));
    }
    let decoded = Arc::new(decode_within_limits(module, setting).map_err(Stop::Unsupported)?);
    let mut recent = recent();
    recent.push_front((Arc::clone(module), setting, Arc::clone(&decoded)));
    recent.truncate(KEPT);
    Ok(decoded)
}

fn decode_within_limits(module: &Module, setting: Setting) -> Result<Decoded, String> {
    let (size, lanes) =
        (setting.subgroup_size, setting.threads.iter().map(|&size| u128::from(size)).product::<u128>());
    let lacking = features::lacking(module);
    if !lacking.is_empty() {
        return Err(format!("the reference lacks {}", lacking.join(", ")));
    } else if !SUBGROUP_SIZES.contains(&size) || !size.is_power_of_two() {
        return Err(format!(
            "the reference has subgroups of 4, 8, 16, 32, 64 or 128 invocations, and not {size}"
        ));
    } else if lanes > MOST_LANES as u128 {
        return Err(format!(
            "the reference's maxComputeWorkGroupInvocations is {MOST_LANES}, and this needs {lanes}"
        ));
    }
    let decoded =
        decode::decode(module, setting).map_err(|what| format!("the reference cannot run {what}"))?;
    if decoded.private_words * (lanes as usize).max(256) > MOST_PRIVATE_WORDS {
        return Err(format!(
            "the reference cannot give each invocation {} bytes of variables",
            4 * decoded.private_words
        ));
    }
    Ok(decoded)
}
