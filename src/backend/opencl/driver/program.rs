//! Programs, their kernels, and a kernel's arguments.

use std::collections::BTreeMap;
use std::ffi::c_void;

use opencl3::device::Device;
use opencl3::error_codes::{self, ClError};
use opencl3::kernel::{self, Kernel};
use opencl3::memory::ClMem;
use opencl3::program::Program;

use super::memory::{Allocation, Storage};
use super::{Session, failed};
use crate::exec::{ParameterKind, Stop};

pub struct BuiltProgram {
    program: Program,
    /// It may have variables in global memory, which keep their values from one run to the next.
    pub has_state: bool,
}

pub enum BuildError {
    /// What the driver's compiler said.
    Log(String),
    Stop(Stop),
}

/// A kernel, with the arguments that have been set so far.
pub struct KernelCall {
    pub(super) kernel: Kernel,
    device: opencl3::types::cl_device_id,
}

/// What a driver tells of a parameter of OpenCL C.
pub struct DeclaredParameter {
    pub name: String,
    pub type_name: String,
    /// `None` for a value, of which only the type's name tells more.
    pub kind: Option<ParameterKind>,
}

impl BuiltProgram {
    pub fn from_source(session: &Session, text: &str, options: &str) -> Result<BuiltProgram, BuildError> {
        let program = Program::create_from_source(&session.context, text);
        let program = program.map_err(failed("clCreateProgramWithSource")).map_err(BuildError::Stop)?;
        BuiltProgram::build(session, program, &format!("-cl-kernel-arg-info {options}"))
    }

    pub fn from_spirv(
        session: &Session,
        words: &[u32],
        constants: &BTreeMap<u32, &[u8]>,
    ) -> Result<BuiltProgram, BuildError> {
        let program = Program::create_from_il(&session.context, bytemuck::cast_slice(words));
        let program = program.map_err(failed("clCreateProgramWithIL")).map_err(BuildError::Stop)?;
        for (&id, value) in constants {
            // SAFETY: the value has that size, and the driver copies it.
            let set = unsafe { program.set_specialization_constant(id, value.len(), value.as_ptr().cast()) };
            set.map_err(failed("clSetProgramSpecializationConstant")).map_err(BuildError::Stop)?;
        }
        BuiltProgram::build(session, program, "")
    }

    fn build(session: &Session, mut program: Program, options: &str) -> Result<BuiltProgram, BuildError> {
        let device = session.context.default_device();
        let Err(error) = program.build(&[device], options.trim_end()) else {
            let has_state = match Device::new(device).max_global_variable_size() {
                Ok(1..) => program.get_build_global_variable_total_size(device).is_ok_and(|bytes| bytes > 0),
                // PoCL 3 says that it has no such variables, and yet compiles them for OpenCL C 2.0.
                _ => options.contains("-cl-std=CL2"),
            };
            return Ok(BuiltProgram { program, has_state });
        };
        let log = program.get_build_log(device).unwrap_or_default();
        Err(match error {
            ClError(error_codes::CL_BUILD_PROGRAM_FAILURE) if !log.trim().is_empty() => BuildError::Log(log),
            _ => BuildError::Log(format!("{error}\n{log}")),
        })
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.program.kernel_names().split(';').filter(|name| !name.is_empty())
    }

    pub fn call(&self, session: &Session, name: &str) -> Result<KernelCall, Stop> {
        let kernel = Kernel::create(&self.program, name).map_err(failed("clCreateKernel"))?;
        Ok(KernelCall { kernel, device: session.context.default_device() })
    }
}

impl KernelCall {
    pub fn declared_parameters(&self) -> Result<Vec<DeclaredParameter>, Stop> {
        let declared = |index: u32| -> opencl3::Result<DeclaredParameter> {
            let type_name = self.kernel.get_arg_type_name(index)?;
            let is_handle = self.kernel.get_arg_access_qualifier(index)? != kernel::CL_KERNEL_ARG_ACCESS_NONE
                || matches!(type_name.as_str(), "sampler_t" | "queue_t");
            let kind = match self.kernel.get_arg_address_qualifier(index)? {
                _ if is_handle => Some(ParameterKind::Handle),
                kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE => None,
                kernel::CL_KERNEL_ARG_ADDRESS_LOCAL => Some(ParameterKind::Local),
                _ => Some(ParameterKind::Buffer),
            };
            Ok(DeclaredParameter { name: self.kernel.get_arg_name(index)?, type_name, kind })
        };
        self.kernel
            .num_args()
            .and_then(|count| (0..count).map(declared).collect())
            .map_err(failed("clGetKernelArgInfo"))
    }

    /// Its `reqd_work_group_size`.
    pub fn required_threads(&self) -> Result<Option<Vec<usize>>, Stop> {
        let sizes = self
            .kernel
            .get_compile_work_group_size(self.device)
            .map_err(failed("clGetKernelWorkGroupInfo"))?;
        Ok(Some(sizes).filter(|sizes| !sizes.contains(&0)))
    }

    /// In one group.
    pub fn most_threads(&self) -> Result<usize, Stop> {
        self.kernel.get_work_group_size(self.device).map_err(failed("clGetKernelWorkGroupInfo"))
    }

    /// Of its own variables, and of the arguments that are set.
    pub fn local_bytes(&self) -> Result<u64, Stop> {
        self.kernel.get_local_mem_size(self.device).map_err(failed("clGetKernelWorkGroupInfo"))
    }

    /// The caller has seen that the parameter is a value, and of this size.
    pub fn set_value(&self, index: usize, value: &[u8]) -> Result<(), Stop> {
        self.set(index, value.len(), value.as_ptr().cast())
    }

    pub fn set_local(&self, index: usize, bytes: usize) -> Result<(), Stop> {
        self.set(index, bytes, std::ptr::null())
    }

    pub fn set_null(&self, index: usize) -> Result<(), Stop> {
        self.set(index, size_of::<opencl3::types::cl_mem>(), std::ptr::null())
    }

    /// `offset` counts only in shared virtual memory. Of a buffer, the kernel gets the inner part.
    pub fn set_pointer(&self, index: usize, memory: &Allocation, offset: usize) -> Result<(), Stop> {
        match &memory.storage {
            Storage::Buffer { inner, .. } => {
                let handle = inner.get();
                self.set(index, size_of_val(&handle), (&raw const handle).cast())
            }
            // SAFETY: the driver only keeps the pointer.
            Storage::Svm(start) => {
                unsafe { self.kernel.set_arg_svm_pointer(index as u32, start.wrapping_add(offset).cast()) }
                    .map_err(failed("clSetKernelArgSVMPointer"))
            }
        }
    }

    /// Names the shared virtual memory that it may reach through a pointer that is no argument.
    pub fn may_reach<'a>(&self, memory: impl Iterator<Item = &'a Allocation<'a>>) -> Result<(), Stop> {
        let starts = Vec::from_iter(memory.filter_map(Allocation::address).map(|address| address as usize));
        if starts.is_empty() {
            return Ok(());
        }
        let (name, bytes) = (kernel::CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(starts.as_slice()));
        // SAFETY: the list has that size, and the driver copies it.
        unsafe { kernel::set_kernel_exec_info(self.kernel.get(), name, bytes, starts.as_ptr().cast()) }
            .map_err(failed("clSetKernelExecInfo"))
    }

    fn set(&self, index: usize, bytes: usize, value: *const c_void) -> Result<(), Stop> {
        // SAFETY: the value is null or has that size, and the driver copies it.
        unsafe { kernel::set_kernel_arg(self.kernel.get(), index as u32, bytes, value) }
            .map_err(failed("clSetKernelArg"))
    }
}
