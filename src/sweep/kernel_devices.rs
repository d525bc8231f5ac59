//! Where a sweep on a Vulkan device runs its OpenCL kernels, which Vulkan cannot.

use std::time::Instant;

use crate::backend::reference::Reference;
use crate::backend::{Backend, opencl};
use crate::base::ci;
use crate::base::diag::Diagnostic;
use crate::case::{Case, CasePlan, Environment};
use crate::check::{self, Status};
use crate::work::Work;

/// The OpenCL devices, best first, and then the CPU reference. No driver is loaded until a case needs one.
#[derive(Default)]
pub struct KernelDevices(Vec<Box<dyn Backend>>);

/// Whether the case belongs on one of them. `built` is the case as the sweep's own device sees it.
pub fn is_kernel_case(
    built: &Result<Case, Diagnostic>,
    plan: &CasePlan,
    environment: &Environment,
    deadline: Instant,
) -> bool {
    match built {
        Ok(case) if case.skip.is_none() => case.works().any(Work::is_opencl),
        // It is skipped on every device.
        Ok(case) if !case.depends_on_device && case.requirements.is_empty() => false,
        _ => plan.has_opencl_kernel(environment, deadline),
    }
}

impl KernelDevices {
    /// Builds the case for the first device that does not skip it, and gives that device's index too.
    pub fn build(
        &mut self,
        plan: &CasePlan,
        suite: &Environment,
        deadline: Instant,
    ) -> (usize, Result<Case, Diagnostic>) {
        if self.0.is_empty() {
            self.0 = opencl::all_devices();
            self.0.push(Box::new(Reference));
        }
        let mut skipped = None;
        for (index, device) in self.0.iter().enumerate() {
            let case = match build_for(&**device, plan, suite, deadline) {
                Ok(case) => case,
                Err(error) => return (index, Err(error)),
            };
            if check::admit(&case, &**device).status != Status::Skip {
                return (index, Ok(case));
            }
            // The reference never runs OpenCL C, so a driver's reason to skip that says more.
            if skipped.is_none() || device.is_reference() && !case.has_opencl_c() {
                skipped = Some((index, case));
            }
        }
        let (index, mut case) = skipped.expect("the reference is always there");
        if self.0.len() == 1 && case.has_opencl_c() {
            // Nobody reads the log of a green run.
            if ci::is_running() {
                let help = "under CI that is no reason to skip; with `--device cpu` it is";
                return (index, Err(case.span.error(opencl::NO_DRIVER).with_help(help)));
            }
            case.skip = Some(opencl::NO_DRIVER.to_owned());
        }
        (index, Ok(case))
    }

    pub fn get(&mut self, index: usize) -> &mut (dyn Backend + 'static) {
        &mut *self.0[index]
    }
}

fn build_for(
    device: &dyn Backend,
    plan: &CasePlan,
    suite: &Environment,
    deadline: Instant,
) -> Result<Case, Diagnostic> {
    // The file's cases were listed for another device, and this one may have others.
    if plan.depends_on_device() {
        let message =
            "a `for` of this kernel's test reads `driver` or `wave`, and its cases were listed for Vulkan";
        return Err(plan
            .span()
            .error(message)
            .with_help("state `threads`, or run it with `--device opencl` or `--device cpu`"));
    }
    plan.build(&suite.on(device.capabilities()), deadline)
}
