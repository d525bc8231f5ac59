//! The devices of `--device all`. A worker lists them, since a driver may crash or hang as it loads.

use super::pool::START_LIMIT;
use super::process::WorkerProcess;
use super::protocol::{Devices, Started, WorkerRequest, WorkerSetup};
use super::{SweepOptions, SweepTarget};
use crate::base::diag::Diagnostic;
use crate::base::subprocess::Loss;

pub fn all_devices(options: &SweepOptions) -> Result<Vec<SweepTarget>, Diagnostic> {
    let failed = |why: String| Diagnostic::new(format!("cannot list the devices: {why}"));
    let mut worker = WorkerProcess::spawn(&super::worker_program()?, options.show_output)
        .map_err(|error| failed(error.to_string()))?;
    worker.send([WorkerSetup::default()]);
    worker.send([WorkerRequest::ListDevices]);
    let cancelled = || options.is_interrupted();
    let reply = worker
        .receive::<Started>(START_LIMIT, cancelled)
        .and_then(|_| worker.receive::<Devices>(START_LIMIT, cancelled));
    match reply {
        Ok((_, Some(trouble))) => Err(Diagnostic::new(trouble)),
        Ok((devices, None)) => {
            let taken = devices.into_iter().filter(|device| device.is_in_all);
            Ok(taken.map(|device| SweepTarget::Named(device.selector)).collect())
        }
        Err(Loss::Died(how)) => Err(failed(how)),
        Err(Loss::Silent) => Err(failed(format!("the drivers did not answer in {START_LIMIT:?}"))),
        Err(Loss::Cancelled) => Err(failed("interrupted".into())),
    }
}
