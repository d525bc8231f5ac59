//! The Vulkan back end. A user's module goes to the driver unaltered, and an AMD program is translated.

pub mod amd;
pub mod driver;

use std::sync::Arc;

use amd::AmdTranslator;
use driver::{CaseMemory, Device, Kind, ModuleDispatch};

use super::{Backend, Listed, OpenOptions, Precompiler, Provider};
use crate::exec::{Capabilities, OpenError, Stop, registry};
use crate::work::{DeviceWishes, Finished, Input, Work};

pub const PROVIDER: Provider = Provider { name: "vulkan", list, open };

const NO_OPENCL: &str = "Vulkan runs no OpenCL kernels";

fn list() -> Result<Vec<Listed>, OpenError> {
    let devices = driver::list()?;
    let best = devices.choose(None)?.index;
    let listed = devices.usable.iter().map(|device| Listed {
        selector: device.index.to_string(),
        name: device.name.clone(),
        details: format!(
            "{}, driver {} {}, Vulkan {}, subgroups of {}",
            device.kind, device.driver, device.driver_version, device.api_version, device.subgroup_size,
        ),
        is_default: device.index == best,
        is_in_all: true,
    });
    let unusable = devices.unusable.iter().map(|device| Listed {
        selector: "-".to_owned(),
        name: device.name.clone(),
        details: format!("cannot be used: {}", device.why),
        is_default: false,
        is_in_all: false,
    });
    Ok(listed.chain(unusable).collect())
}

fn open(OpenOptions { selector, validate }: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    let options =
        driver::DeviceOptions { selector: selector.map(str::to_owned), validate, ..Default::default() };
    Ok(Box::new(Vulkan::new(Device::open(&options)?)))
}

pub struct Vulkan {
    device: Arc<Device>,
    capabilities: Capabilities,
    translator: AmdTranslator,
}

impl Vulkan {
    pub fn new(device: Device) -> Vulkan {
        let info = &device.info;
        let capabilities = Capabilities {
            name: info.name.clone(),
            driver: info.driver.clone(),
            is_gpu: info.kind != Kind::Software,
            subgroup_size: info.subgroup_size,
            features: Arc::new(registry::known_names().filter(|name| info.has(name)).collect()),
            limits: info.limits.of_compute(info.subgroup_size),
        };
        let device = Arc::new(device);
        Vulkan { translator: AmdTranslator::new(Arc::clone(&device)), device, capabilities }
    }
}

/// Does the work on a device that has on all that this work of one case needs.
fn on_device_for<T>(
    works: &[&Work],
    device: &Device,
    work: impl FnOnce(&Device) -> Result<T, Stop>,
) -> Result<T, Stop> {
    let DeviceWishes { required, without_robustness } = &*works[0].module_runs()[0].device;
    let modules = works
        .iter()
        .filter_map(|work| work.module().map(|run| &*run.module).or(work.draw().map(|run| &run.joined)));
    let needed = modules.flat_map(|module| device.info.allowing(&module.needs));
    device.with_features(
        &Vec::from_iter(needed.chain(required.iter().map(String::as_str))),
        !without_robustness,
        work,
    )
}

fn case_memory<'a>(input: &Input<'a>) -> CaseMemory<'a> {
    CaseMemory { regions: input.memory, address_holders: input.address_holders, addresses: input.addresses }
}

impl Backend for Vulkan {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        match work {
            Work::Amd(_) => Ok(()),
            Work::Module(run) if run.module.kernel.is_some() => Err(Stop::Unsupported(NO_OPENCL.into())),
            Work::OpenclC(_) => Err(Stop::Unsupported(NO_OPENCL.into())),
            Work::Module(run) => self.device.check_module(&run.module, run.subgroup).map(drop),
            Work::Draw(run) => self.device.check_draw(run),
        }
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        match work {
            Work::Amd(run) => self.translator.run(&run.program, &run.launch(input)),
            Work::OpenclC(_) => Err(Stop::Unsupported(NO_OPENCL.into())),
            Work::Module(_) => self.run_queue(&[(work, *input)]),
            Work::Draw(run) => on_device_for(&[work], &self.device, |device| {
                device.draw(run, input.push, case_memory(input), input.deadline).map(Finished::of_memory)
            }),
        }
    }

    fn run_queue(&mut self, queue: &[(&Work, Input)]) -> Result<Finished, Stop> {
        let runs = Vec::from_iter(queue.iter().filter_map(|(work, _)| work.module()));
        let dispatches = Vec::from_iter(runs.iter().zip(queue).map(|(run, (_, input))| ModuleDispatch {
            module: &run.module,
            groups: input.grid.groups,
            indirect: run.indirect.as_ref(),
            subgroup: run.subgroup,
            push: input.push,
            bindings: &run.bindings,
        }));
        let (works, first) = (Vec::from_iter(queue.iter().map(|(work, _)| *work)), &queue[0].1);
        on_device_for(&works, &self.device, |device| {
            device.dispatch(&dispatches, case_memory(first), first.deadline)
        })
        .map(Finished::of_memory)
    }

    fn prepare(&mut self, upcoming: &[&Work]) {
        let runs = upcoming.iter().filter_map(|work| work.amd());
        let mut programs: Vec<_> = runs.map(|run| (Arc::clone(&run.program), run.mode)).collect();
        programs.dedup_by(|a, b| Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1);
        self.translator.prepare(&programs);
    }

    fn may_share_pipeline(&self, work: &Work) -> bool {
        work.amd().is_some()
    }

    fn precompiler(&self) -> Option<Precompiler> {
        let device = Arc::clone(&self.device);
        Some(Arc::new(move |work| {
            match work {
                Work::Module(_) if work.is_opencl() => None,
                Work::Amd(_) | Work::OpenclC(_) => None,
                Work::Module(run) => on_device_for(&[work], &device, |own| {
                    own.module_pipeline(&run.module, run.subgroup, &run.bindings)
                })
                .ok(),
                Work::Draw(run) => on_device_for(&[work], &device, |own| own.draw_pipeline(run)).ok(),
            };
        }))
    }

    fn take_validation_messages(&mut self) -> Vec<String> {
        self.device.take_validation_messages()
    }

    fn is_usable(&self) -> bool {
        self.device.is_usable()
    }
}
