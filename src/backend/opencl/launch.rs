//! One run of a kernel over a case's buffers.
//!
//! Buffers are ordinary `cl_mem` objects, which have no address and can be passed only whole. A case that
//! passes `address(a) + 4`, or that may keep addresses in memory, gets shared virtual memory in their place.

use super::arguments::Argument;
use super::compiled::CompiledKernel;
use super::driver::{DeviceInfo, KernelCall, Session};
use super::guarded::{GUARD_BYTES, Guarded};
use crate::backend::relocation::{self, AddressHolders, Relocation, Translation};
use crate::base::diag::TextError;
use crate::base::memory::Contents;
use crate::exec::{Grid, Region, Stop, at_most};
use crate::work::{Finished, Input};

pub fn run(
    session: &Session,
    info: &DeviceInfo,
    kernel: &CompiledKernel,
    arguments: &[Argument],
    input: &Input,
) -> Result<Finished, Stop> {
    let in_svm = match needs_addresses(arguments, input) {
        true if !info.has_svm => {
            let why = "the device lacks shared virtual memory, so a pointer can only be an argument, and only to the start of a buffer";
            return Err(Stop::Unsupported(why.into()));
        }
        is_needed => is_needed || info.has_svm && !input.address_holders.is_empty(),
    };
    let launch = KernelLaunch { session, info, kernel, arguments, input, in_svm };
    let mut ran = launch.run()?;
    if let Some(relocation) = ran.relocation.take() {
        ran.move_back(&relocation, input.addresses, || launch.run())?;
    }
    let contents = |(after, region): (Option<Vec<u8>>, &Region)| -> Contents {
        Box::new(after.unwrap_or_else(|| region.bytes.to_vec()))
    };
    Ok(Finished::of_memory(ran.contents.into_iter().zip(input.memory).map(contents).collect()))
}

fn needs_addresses(arguments: &[Argument], input: &Input) -> bool {
    let known = input.addresses.values();
    let holds_one = |bytes: &[u8]| relocation::words(bytes).any(|word| known.contains(&word));
    arguments.iter().any(|argument| match argument {
        Argument::Pointer { offset, .. } => *offset != 0,
        Argument::Value(bytes) => holds_one(bytes),
        Argument::Null | Argument::LocalBytes(_) => false,
    }) || input.address_holders.iter().any(|&holder| holds_one(input.memory[holder].bytes))
}

struct KernelLaunch<'a> {
    session: &'a Session,
    info: &'a DeviceInfo,
    kernel: &'a CompiledKernel,
    arguments: &'a [Argument],
    input: &'a Input<'a>,
    in_svm: bool,
}

/// What a run has left.
struct AfterKernel<'a> {
    input: &'a Input<'a>,
    /// Of each region that the kernel could reach.
    contents: Vec<Option<Vec<u8>>>,
    relocation: Option<Relocation>,
    /// Kept, so that a second run gets other addresses.
    _buffers: Vec<Option<Guarded<'a>>>,
}

impl<'a> KernelLaunch<'a> {
    fn run(&self) -> Result<AfterKernel<'a>, Stop> {
        let (input, call) = (self.input, self.kernel.program.call(self.session, &self.kernel.name)?);
        self.check_threads(&call)?;
        let mut buffers = self.allocate()?;
        let moves = buffers.iter().zip(input.memory).filter_map(|(buffer, region)| {
            let start = buffer.as_ref()?.allocation.address()? + GUARD_BYTES as u64;
            Some((region.address, region.bytes.len() as u64, start))
        });
        let relocation = Relocation::new(moves);
        let forward = relocation.translation(input.addresses.values().iter().copied());
        for (index, buffer) in buffers.iter_mut().enumerate() {
            let (Some(buffer), bytes) = (buffer, input.memory[index].bytes) else { continue };
            match input.address_holders.contains(&index) && !forward.is_empty() {
                true => buffer.write(&translated(&forward, bytes))?,
                false => buffer.write(bytes)?,
            }
        }
        self.set_arguments(&call, &buffers, &forward)?;
        let read = |buffer: &Option<Guarded>| buffer.as_ref().map(Guarded::read).transpose();
        match self.execute(&call).and_then(|()| buffers.iter().map(read).collect()) {
            Ok(contents) => Ok(AfterKernel {
                input,
                contents,
                relocation: self.in_svm.then_some(relocation),
                _buffers: buffers,
            }),
            Err(stop @ (Stop::Timeout | Stop::Fault { .. })) => {
                // The kernel still runs, or may have overwritten the records of a CPU driver's heap.
                std::mem::forget(buffers);
                Err(stop)
            }
            Err(stop) => Err(stop),
        }
    }

    fn check_threads(&self, call: &KernelCall) -> Result<(), Stop> {
        let threads = self.input.grid.threads.map(|size| size as usize);
        if let Some(&[x, y, z]) = call.required_threads()?.filter(|required| *required != threads).as_deref()
        {
            let error = TextError::new(format!("the kernel requires groups of {x}, {y}, {z} threads"), None);
            return Err(Stop::in_shader(error.with_help(format!("state `threads {x}, {y}, {z}`"))));
        }
        at_most(
            "CL_KERNEL_WORK_GROUP_SIZE",
            threads.iter().product::<usize>() as u64,
            call.most_threads()? as u64,
        )?;
        let mut sizes = threads.iter().zip(&self.info.most_threads);
        sizes
            .try_for_each(|(&size, &most)| at_most("CL_DEVICE_MAX_WORK_ITEM_SIZES", size as u64, most as u64))
    }

    /// Each region that the kernel can reach.
    fn allocate(&self) -> Result<Vec<Option<Guarded<'a>>>, Stop> {
        let allocate = |(index, &region): (usize, &Region<'a>)| {
            let points_here =
                |own: &Argument| matches!(own, Argument::Pointer { region, .. } if *region == index);
            if !self.in_svm && !self.arguments.iter().any(points_here) {
                return Ok(None);
            }
            let bytes = (region.bytes.len() + 2 * GUARD_BYTES) as u64;
            at_most("CL_DEVICE_MAX_MEM_ALLOC_SIZE", bytes, self.info.buffer_bytes)?;
            Guarded::new(self.session, region, self.in_svm).map(Some)
        };
        self.input.memory.iter().enumerate().map(allocate).collect()
    }

    fn set_arguments(
        &self,
        call: &KernelCall,
        buffers: &[Option<Guarded>],
        forward: &Translation,
    ) -> Result<(), Stop> {
        let local_at_most = |bytes| at_most("CL_DEVICE_LOCAL_MEM_SIZE", bytes, self.info.local_bytes);
        for (index, argument) in self.arguments.iter().enumerate() {
            match *argument {
                Argument::Null => call.set_null(index),
                Argument::Pointer { region, offset } => {
                    let buffer = buffers[region].as_ref().expect("an argument's buffer is allocated");
                    call.set_pointer(index, &buffer.allocation, GUARD_BYTES.wrapping_add_signed(offset))
                }
                Argument::LocalBytes(bytes) => {
                    local_at_most(bytes).and_then(|()| call.set_local(index, bytes as usize))
                }
                Argument::Value(ref bytes) => call.set_value(index, &translated(forward, bytes)),
            }?;
        }
        local_at_most(call.local_bytes()?)?;
        call.may_reach(buffers.iter().flatten().map(|buffer| &buffer.allocation))
    }

    fn execute(&self, call: &KernelCall) -> Result<(), Stop> {
        let Grid { threads, groups, .. } = self.input.grid;
        if groups.contains(&0) {
            return Ok(());
        }
        let global = [0, 1, 2].map(|axis| threads[axis] as usize * groups[axis] as usize);
        let dimensions = global.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
        let local = threads.map(|size| size as usize);
        self.session.run(call, &global[..dimensions], &local[..dimensions], self.input.deadline)
    }
}

impl AddressHolders for AfterKernel<'_> {
    fn each_holder(&mut self, mut visit: impl FnMut(&mut [u8], &[u8])) {
        for &holder in self.input.address_holders {
            if let Some(after) = &mut self.contents[holder] {
                visit(after, self.input.memory[holder].bytes);
            }
        }
    }
}

fn translated(forward: &Translation, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    relocation::translate(forward, &mut bytes);
    bytes
}
