//! The CPU reference: it interprets work, with no driver.

mod amd;
mod request;
pub mod spirv;
pub mod trace;

use std::sync::{Arc, LazyLock};

pub use request::{AuditReport, AuditRequest, Holder, UnsetResult};

use super::{Backend, Listed, Provider};
use crate::amd::Program;
use crate::amd::launch::Launch;
use crate::exec::{Capabilities, Stop};
use crate::work::{Finished, Input, Work};

const NO_DRAWS: &str = "the CPU reference does not draw";
const NO_OPENCL_C: &str = "the CPU reference does not compile OpenCL C";

pub const PROVIDER: Provider = Provider {
    name: "cpu",
    list: || {
        let (name, details) =
            (CAPABILITIES.name.clone(), "runs compute shaders of every language with no driver".into());
        Ok(vec![Listed { selector: "cpu".into(), name, details, is_default: false, is_in_all: false }])
    },
    open: |options| {
        options.refuse_any("cpu")?;
        Ok(Box::new(Reference))
    },
};

static CAPABILITIES: LazyLock<Capabilities> = LazyLock::new(|| Capabilities {
    features: spirv::features().clone().into(),
    limits: spirv::limits(),
    ..Capabilities::plain("CPU reference", "cpu")
});

pub struct Reference;

impl Backend for Reference {
    fn is_reference(&self) -> bool {
        true
    }

    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        match work {
            Work::Amd(_) => Ok(()),
            Work::Module(run) => spirv::admit(run, &CAPABILITIES),
            Work::OpenclC(_) => Err(Stop::Unsupported(NO_OPENCL_C.into())),
            Work::Draw(_) => Err(Stop::Unsupported(NO_DRAWS.into())),
        }
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        match work {
            Work::Amd(run) => run_amd(&run.program, &run.launch(input)),
            Work::Module(run) => spirv::run(run, input, &CAPABILITIES),
            Work::OpenclC(_) => Err(Stop::Unsupported(NO_OPENCL_C.into())),
            Work::Draw(_) => Err(Stop::Unsupported(NO_DRAWS.into())),
        }
    }
}

/// Runs the work, or a sample of its groups, and looks for hazards.
pub fn audit(work: &Work, input: &Input, request: &AuditRequest) -> AuditReport {
    match work {
        Work::Amd(run) => amd::run(&run.program, &run.launch(input), Some(request), None),
        Work::Module(run) => spirv::audit(run, input, request),
        Work::Draw(_) => AuditReport::unsupported(NO_DRAWS),
        Work::OpenclC(_) => AuditReport::unsupported(NO_OPENCL_C),
    }
}

pub fn run_amd(program: &Program, launch: &Launch) -> Result<Finished, Stop> {
    amd::run(program, launch, None, None).into_finished()
}

/// The reference with a function in the place of [`run_amd`]: one that is wrong on purpose, for tests.
pub struct Altered<F>(pub F);

impl<F: FnMut(&Arc<Program>, &Launch) -> Result<Finished, Stop>> Backend for Altered<F> {
    fn capabilities(&self) -> &Capabilities {
        &CAPABILITIES
    }

    fn admit(&self, work: &Work) -> Result<(), Stop> {
        Reference.admit(work)
    }

    fn run(&mut self, work: &Work, input: &Input) -> Result<Finished, Stop> {
        match work.amd() {
            Some(run) => self.0(&run.program, &run.launch(input)),
            None => Reference.run(work, input),
        }
    }
}
