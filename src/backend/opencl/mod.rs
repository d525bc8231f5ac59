//! The OpenCL back end. It runs OpenCL C and `Kernel` modules, which go to the driver unaltered.

mod arguments;
mod compiled;
mod driver;
mod guarded;
mod launch;
mod needs;

use std::num::NonZeroUsize;

use compiled::CompiledKernel;
use driver::{DeviceInfo, Session};
use lru::LruCache;

use super::{Backend, Listed, OpenOptions, Provider};
use crate::exec::{Capabilities, OpenError, Stop};
use crate::work::{Finished, Input, Work};

pub const PROVIDER: Provider = Provider { name: "opencl", list, open };

pub const NO_DRIVER: &str = "no OpenCL driver is installed; `apt-get install ocl-icd-libopencl1 pocl-opencl-icd` gives one for the CPU";

/// The cases of a file often share a kernel.
const KEPT_KERNELS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// Every device, the best first. None costs more until it runs something.
pub fn all_devices() -> Vec<Box<dyn Backend>> {
    driver::devices().into_iter().map(Opencl::boxed).collect()
}

fn list() -> Result<Vec<Listed>, OpenError> {
    let listed = |(index, info): (usize, DeviceInfo)| {
        let DeviceInfo { name, driver, driver_version, api_version, .. } = &info;
        let kind = if info.is_gpu { "GPU" } else { "no GPU" };
        let spirv = info
            .spirv_versions
            .last()
            .map_or("no SPIR-V".to_owned(), |minor| format!("SPIR-V up to 1.{minor}"));
        Listed {
            selector: format!("{}:{index}", PROVIDER.name),
            name: name.clone(),
            details: format!(
                "{kind}, driver {driver} {driver_version}, {api_version}, takes OpenCL C and {spirv}"
            ),
            is_default: false,
            // A sweep on a Vulkan device brings its kernels here anyway.
            is_in_all: false,
        }
    };
    Ok(driver::devices().into_iter().enumerate().map(listed).collect())
}

fn open(options: OpenOptions) -> Result<Box<dyn Backend>, OpenError> {
    OpenOptions { selector: None, ..options }.refuse_any(PROVIDER.name)?;
    let (mut devices, wanted) = (driver::devices(), options.selector.unwrap_or_default().to_lowercase());
    if devices.is_empty() {
        return Err(OpenError::Unavailable(NO_DRIVER.into()));
    }
    let is_named = |info: &DeviceInfo| info.driver == wanted || info.name.to_lowercase().contains(&wanted);
    match wanted.parse().ok().or_else(|| devices.iter().position(is_named)) {
        Some(index) if index < devices.len() => Ok(Opencl::boxed(devices.swap_remove(index))),
        _ => Err(OpenError::Refused(format!(
            "no OpenCL device matches `{wanted}`; `gtest devices` lists them"
        ))),
    }
}

struct Opencl {
    info: DeviceInfo,
    capabilities: Capabilities,
    kernels: LruCache<blake3::Hash, CompiledKernel>,
    session: Option<Session>,
    /// A kernel is still running, has written where it may have damaged the driver, or has variables whose
    /// values the next case must not see. PoCL keeps those for as long as the process lives.
    is_lost: bool,
}

impl Opencl {
    fn boxed(info: DeviceInfo) -> Box<dyn Backend> {
        let capabilities = Capabilities {
            is_gpu: info.is_gpu,
            features: needs::features(&info).into(),
            ..Capabilities::plain(&info.name, &info.driver)
        };
        Box::new(Opencl {
            info,
            capabilities,
            kernels: LruCache::new(KEPT_KERNELS),
            session: None,
            is_lost: false,
        })
    }
}

impl Backend for Opencl {
    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        needs::check(work, &self.info).map_err(Stop::Unsupported)
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        let session = match &mut self.session {
            Some(session) => session,
            unopened => unopened.insert(Session::open(&self.info)?),
        };
        let compile = || CompiledKernel::new(work, session, input.deadline);
        let kernel = self.kernels.try_get_or_insert(compiled::key(work), compile)?;
        let finished = launch::run(session, &self.info, kernel, &arguments::of(work, kernel, input)?, input);
        self.is_lost |= kernel.program.has_state;
        self.is_lost |= matches!(finished, Err(Stop::Timeout | Stop::Crash(_) | Stop::Fault { .. }));
        finished
    }

    fn is_usable(&self) -> bool {
        !self.is_lost
    }
}

impl Drop for Opencl {
    fn drop(&mut self) {
        // Closing the queue would wait for a kernel that never ends.
        if self.is_lost {
            std::mem::forget(self.session.take());
        }
    }
}
