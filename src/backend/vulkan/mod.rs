//! The Vulkan back end. A user's module goes to the driver unaltered, and an AMD program is translated.

pub mod amd;
pub mod driver;

use std::sync::Arc;

use amd::Translator;
use driver::{Device, Kind, ModuleDispatch};

use super::{Backend, Listed, OpenOptions, Precompiler, Provider};
use crate::exec::{Capabilities, OpenError, Stop, registry};
use crate::work::{Finished, Input, Work};

pub const PROVIDER: Provider = Provider { name: "vulkan", list, open };

fn list() -> Result<Vec<Listed>, OpenError> {
    let devices = driver::list()?;
    let best = driver::choose(&devices, None)?.index;
    let listed = devices.iter().map(|device| Listed {
        selector: device.index.to_string(),
        name: device.name.clone(),
        details: format!(
            "{}, driver {} {}, Vulkan {}, subgroups of {}",
            device.kind, device.driver, device.driver_version, device.api_version, device.subgroup_size,
        ),
        is_default: device.index == best,
        is_in_all: true,
    });
    Ok(listed.collect())
}

fn open(OpenOptions { selector, validate }: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    let options = driver::Options { selector: selector.map(str::to_owned), validate, ..Default::default() };
    Ok(Box::new(Vulkan::new(Device::open(&options)?)))
}

pub struct Vulkan {
    device: Arc<Device>,
    capabilities: Capabilities,
    translator: Translator,
}

impl Vulkan {
    pub fn new(device: Device) -> Vulkan {
        let info = &device.info;
        let capabilities = Capabilities {
            name: info.name.clone(),
            driver: info.driver.clone(),
            is_gpu: info.kind != Kind::Software,
            subgroup_size: info.subgroup_size,
            features: registry::known_names().filter(|name| info.has(name)).collect(),
        };
        let device = Arc::new(device);
        Vulkan { translator: Translator::new(Arc::clone(&device)), device, capabilities }
    }
}

impl Backend for Vulkan {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        match work {
            Work::Amd(_) => Ok(()),
            Work::Module(run) => self.device.check_module(&run.module, run.subgroup),
        }
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        match work {
            Work::Amd(run) => self.translator.run(&run.program, &run.launch(input)),
            Work::Module(run) => {
                let dispatch = ModuleDispatch {
                    module: &run.module,
                    groups: input.grid.groups,
                    subgroup: run.subgroup,
                    push: input.push,
                    memory: input.memory,
                    address_holders: input.address_holders,
                    bindings: &run.bindings,
                    deadline: input.deadline,
                };
                self.device.dispatch(&dispatch).map(Finished::of_memory)
            }
        }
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
            if let Work::Module(run) = work {
                device.module_pipeline(&run.module, run.subgroup, &run.bindings).ok();
            }
        }))
    }

    fn take_validation_messages(&mut self) -> Vec<String> {
        self.device.take_validation_messages()
    }

    fn is_usable(&self) -> bool {
        self.device.is_usable()
    }
}
