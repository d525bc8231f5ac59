//! Every call into an OpenCL driver. The loader is opened at run time, so gtest starts without one.

#![allow(unsafe_code)]

mod info;
mod memory;
mod program;

use std::sync::mpsc;
use std::time::Instant;

pub use info::{DeviceInfo, devices};
pub use memory::Allocation;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::{self, ClError};
pub use program::{BuildError, BuiltProgram, KernelCall};

use crate::exec::Stop;

/// A device that is ready for work.
pub struct Session {
    queue: CommandQueue,
    context: Context,
}

impl Session {
    pub fn open(info: &DeviceInfo) -> Result<Session, Stop> {
        let context = Context::from_device(&info.device).map_err(failed("clCreateContext"))?;
        // The call that replaces it is missing from OpenCL 1.2.
        #[allow(deprecated)]
        let queue = CommandQueue::create_default(&context, 0).map_err(failed("clCreateCommandQueue"))?;
        Ok(Session { queue, context })
    }

    /// Runs a kernel whose arguments are set, with one size for each dimension. After a timeout it is
    /// still running, and nothing that it uses may be freed.
    pub fn run(
        &self,
        call: &KernelCall,
        global: &[usize],
        local: &[usize],
        deadline: Instant,
    ) -> Result<(), Stop> {
        assert_eq!(global.len(), local.len());
        let (kernel, no_offset) = (call.kernel.get(), std::ptr::null());
        // SAFETY: both arrays have that many sizes. What the kernel does with memory is under test, and
        // that is why cases run in a worker process.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel,
                global.len() as u32,
                no_offset,
                global.as_ptr(),
                local.as_ptr(),
                &[],
            )
        };
        let event = event.map_err(failed("clEnqueueNDRangeKernel"))?;
        // OpenCL has no wait with a time limit.
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || sender.send(event.wait()));
        match ended.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(ended) => ended.map_err(|error| Stop::Crash(format!("the kernel ended abnormally: {error}"))),
            Err(_) => Err(Stop::Timeout),
        }
    }
}

fn failed<E: Into<ClError>>(call: &str) -> impl Fn(E) -> Stop {
    move |error| match error.into() {
        // A GPU that has faulted gives this to whichever call comes next.
        error @ ClError(error_codes::CL_OUT_OF_RESOURCES) => Stop::Crash(format!("{call} gave {error}")),
        error => Stop::Error(format!("{call} gave {error}")),
    }
}
