//! Runs the SPIR-V that a runner has answered with, and gives the memory that any other runner would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::module_layout::ModuleLayout;
use super::protocol::{MemoryBlock, ModuleReply, Request};
use crate::amd::launch::Registers;
use crate::backend::Backend;
use crate::exec::{Bindings, Capabilities, Grid, MAX_LANES, Slot, Stop, Subgroup};
use crate::shader;
use crate::spirv::{DescriptorKind, Module};
use crate::work::{Input, ModuleRun, Work};

pub fn run(
    reply: &ModuleReply,
    request: &Request,
    device: &mut dyn Backend,
    deadline: Instant,
) -> Result<Vec<MemoryBlock>, Stop> {
    let module = validated(reply, deadline)?;
    let (capabilities, mut layout) = (device.capabilities(), ModuleLayout::new(request));
    let size = reply.subgroup_size.or(module.uses_subgroups().then_some(request.wave));
    if let Some(size) = size.filter(|size| !capabilities.limits.subgroup_sizes.contains(size)) {
        let sizes = Vec::from_iter(capabilities.limits.subgroup_sizes.iter().map(u32::to_string)).join(", ");
        return Err(Stop::Unsupported(format!(
            "the runner's module needs subgroups of {size}, and those of {} have {sizes}",
            capabilities.name
        )));
    }
    let grid = Grid {
        wave: size.unwrap_or(capabilities.subgroup_size),
        threads: module.local_size,
        groups: reply.groups,
    };
    let lanes =
        grid.threads.iter().chain(&grid.groups).fold(1_u64, |all, &size| all.saturating_mul(size.into()));
    if lanes > MAX_LANES {
        return Err(wrong("launches more than the limit of 2^26 invocations"));
    }
    let bindings = bindings(reply, &module, capabilities, &mut layout)?;
    let push = layout
        .relocated(reply.push.0.clone(), &reply.relocations)
        .map_err(|why| wrong(format!("has a `push` that {why}")))?;
    module
        .check(&bindings, push.len())
        .map_err(|misfit| wrong(format!("does not fit its module: {misfit}")))?;

    let subgroup = Subgroup { size, ..Subgroup::default() };
    let work = Work::Module(ModuleRun { module, subgroup, bindings, indirect: None, device: Arc::default() });
    let input = Input {
        grid,
        memory: &layout.regions(),
        address_holders: &layout.address_holders,
        addresses: &layout.addresses,
        push: &push,
        registers: &Registers::new(),
        read_back: &BTreeSet::new(),
        changed_code: None,
        deadline,
    };
    let finished =
        device.admit(&work).and_then(|()| device.run(&work, &input)).map_err(|stop| match stop {
            Stop::Unsupported(why) => Stop::Unsupported(format!("the runner's module cannot run: {why}")),
            // The offset is the module's, and would be taken for one in the case's program.
            Stop::Fault { message, .. } => {
                Stop::Fault { offset: None, message: format!("in the runner's module, {message}") }
            }
            stop => stop,
        })?;
    layout.results(&finished.memory)
}

fn wrong(what: impl std::fmt::Display) -> Stop {
    Stop::Error(format!("the runner's reply {what}"))
}

fn validated(reply: &ModuleReply, deadline: Instant) -> Result<Arc<Module>, Stop> {
    let request = shader::Request {
        language: "spirv",
        code: shader::Code::Binary(&reply.module.0),
        entry: reply.entry.as_deref(),
        options: &shader::Options::default(),
        overrides: &BTreeMap::new(),
        directory: Path::new(""),
        settings: &shader::Settings::default(),
        deadline,
    };
    let values = reply.spec.iter().map(|constant| (constant.id, constant.data.0.clone())).collect();
    let specialized = shader::compile(&request).and_then(|module| {
        let module = module
            .specialize(&values)
            .map_err(|misfit| crate::base::diag::TextError::new(misfit.message, None))?;
        if !module.specialization.is_empty() {
            shader::check_specialized(&module, &request)?;
        }
        Ok(module)
    });
    match specialized {
        Ok(module) if module.kernel.is_some() => Err(wrong("has a module for OpenCL, and not for Vulkan")),
        Ok(module) => Ok(module),
        Err(_) if Instant::now() >= deadline => Err(Stop::Timeout),
        Err(error) => {
            let help = error.help.map(|help| format!("; {help}")).unwrap_or_default();
            Err(wrong(format!("has a module that cannot be used: {}{help}", error.message)))
        }
    }
}

fn bindings(
    reply: &ModuleReply,
    module: &Module,
    device: &Capabilities,
    layout: &mut ModuleLayout,
) -> Result<Bindings, Stop> {
    if module.descriptors.iter().any(|own| own.image().is_some() || own.has_sampler()) {
        return Err(Stop::Unsupported(
            "the runner's module uses an image or a sampler, and a reply binds only buffers".into(),
        ));
    }
    let mut bindings = Bindings::default();
    // A translator declares a guest's buffer at the largest size that it may have.
    bindings.leniency.short_buffers = true;
    for binding in &reply.bindings {
        let is_uniform = module.descriptors.iter().any(|own| {
            (own.set, own.binding) == (binding.set, binding.binding)
                && matches!(own.kind, DescriptorKind::Uniform(_))
        });
        let alignment =
            if is_uniform { device.limits.uniform_alignment } else { device.limits.storage_alignment };
        for (index, element) in (0..).zip(&binding.elements) {
            let slot = Slot::new(binding.set, binding.binding, index);
            let bound = layout
                .place(element)
                .map_err(|why| wrong(format!("fills {slot} with an element that {why}")))?;
            if !(bound.range.start as u64).is_multiple_of(alignment) {
                return Err(wrong(format!(
                    "fills {slot} from an address that is no multiple of the greeting's alignment, {alignment}"
                )));
            }
            if bindings.buffers.insert(slot, bound).is_some() {
                return Err(wrong(format!("fills {slot} twice")));
            }
        }
    }
    Ok(bindings)
}
