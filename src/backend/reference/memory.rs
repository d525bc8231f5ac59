//! The program's address space on the CPU. `vulkan::memory_unit` keeps the same rules.

use std::borrow::Cow;

use crate::amd::Program;
use crate::amd::address::{LDS_APERTURE, READ_GRANULE, SCRATCH_APERTURE};
use crate::amd::launch::Launch;
use crate::backend::waves::state::Batch;
use crate::base::memory::{Contents, POISON};
use crate::ir::{Access, AccessKind};

pub struct Memory<'a> {
    program: &'a Program,
    /// By rising address. A buffer is copied when it is first written.
    buffers: Vec<(u64, Cow<'a, [u8]>)>,
}

/// The LDS and scratch memory of a batch.
pub struct Local {
    lds: Vec<u8>,
    scratch: Vec<u8>,
    lds_bytes: usize,
    scratch_bytes: usize,
    batch: Batch,
}

/// The part of `Local` that one lane sees.
pub struct Own<'a> {
    lds: &'a mut [u8],
    scratch: &'a mut [u8],
}

impl Local {
    pub fn new(launch: &Launch, batch: &Batch) -> Local {
        let (lds_bytes, scratch_bytes) = (launch.lds as usize, launch.scratch as usize);
        let (lds, scratch) =
            (vec![POISON; lds_bytes * batch.groups.len()], vec![POISON; scratch_bytes * batch.stride()]);
        Local { lds, scratch, lds_bytes, scratch_bytes, batch: batch.clone() }
    }

    pub fn of_lane(&mut self, wave: usize, lane: usize) -> Own<'_> {
        let group = wave / self.batch.grid.waves_per_group();
        let lane = wave * self.batch.grid.wave as usize + lane;
        Own {
            lds: &mut self.lds[group * self.lds_bytes..][..self.lds_bytes],
            scratch: &mut self.scratch[lane * self.scratch_bytes..][..self.scratch_bytes],
        }
    }
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch) -> Memory<'a> {
        let buffers = launch.memory.iter().map(|region| (region.address, region.bytes.into())).collect();
        Memory { program, buffers }
    }

    pub fn into_contents(self) -> Vec<Contents> {
        self.buffers.into_iter().map(|(_, bytes)| Box::new(bytes.into_owned()) as Contents).collect()
    }

    /// The bytes that memory held, or nothing if the access is a fault.
    pub fn access(&mut self, own: Own, access: &Access, address: u64, data: &[u32]) -> Option<u64> {
        let length = access.bytes as usize;
        if matches!(access.kind, AccessKind::Atomic(_)) && !address.is_multiple_of(length as u64) {
            return None;
        }
        let offset = address as u32;
        match address - u64::from(offset) {
            LDS_APERTURE => (!own.lds.is_empty()).then(|| access_lds(own.lds, access, offset, data)),
            SCRATCH_APERTURE => {
                Some(update(own.scratch.get_mut(offset as usize..)?.get_mut(..length)?, access, data))
            }
            _ => self.access_global(access, address, data),
        }
    }

    fn access_global(&mut self, access: &Access, address: u64, data: &[u32]) -> Option<u64> {
        let length = access.bytes as usize;
        let code = (self.program.address, self.program.code.as_slice());
        let below = self.buffers.partition_point(|&(start, _)| start <= address);
        let buffer =
            self.buffers[..below].last_mut().filter(|(start, _)| address < code.0 || *start > code.0);
        if access.kind.writes() {
            let (start, bytes) = buffer?;
            let bytes = bytes.to_mut().get_mut((address - *start) as usize..)?.get_mut(..length)?;
            return Some(update(bytes, access, data));
        }
        let (start, bytes) = buffer.map_or(code, |(start, bytes)| (*start, bytes));
        let first = address.checked_sub(start)? as usize;
        let end =
            first.checked_add(length).filter(|&end| end <= bytes.len().next_multiple_of(READ_GRANULE))?;
        Some(number((first..end).map(|index| bytes.get(index).copied().unwrap_or(POISON))))
    }
}

/// Bytes beyond the size read as 0 and are not written, and the offset wraps.
fn access_lds(lds: &mut [u8], access: &Access, offset: u32, data: &[u32]) -> u64 {
    let indices = (0..access.bytes).map(|byte| offset.wrapping_add(byte) as usize);
    let mut bytes = number(indices.clone().map(|index| lds.get(index).copied().unwrap_or(0))).to_le_bytes();
    let old = update(&mut bytes[..access.bytes as usize], access, data);
    for (index, byte) in indices.zip(bytes) {
        if let Some(place) = lds.get_mut(index) {
            *place = byte;
        }
    }
    old
}

fn update(bytes: &mut [u8], access: &Access, data: &[u32]) -> u64 {
    let old = number(bytes.iter().copied());
    let new = match &access.kind {
        AccessKind::Load | AccessKind::CoherentLoad => return old,
        AccessKind::Store => [data[0], data[1]],
        AccessKind::Atomic(routine) => {
            let new = routine.evaluate(&[&[old as u32, (old >> 32) as u32], data].concat());
            [new[0], new[1]]
        }
    };
    bytes.copy_from_slice(&(u64::from(new[1]) << 32 | u64::from(new[0])).to_le_bytes()[..bytes.len()]);
    old
}

fn number(bytes: impl DoubleEndedIterator<Item = u8>) -> u64 {
    bytes.rev().fold(0, |number, byte| number << 8 | u64::from(byte))
}
