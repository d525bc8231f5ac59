//! Where a launch's memory lies in storage buffers.
//!
//! The code and the buffers are packed into as few banks as the device's limits allow, usually one.
//! A table gives the shader each region's address, length and place.

use std::ops::Range;
use std::sync::Arc;

use super::memory_unit::{BANK_SHIFT, CELL_BYTES};
use super::schedule::{BATCH_BYTES, groups_that_fit};
use super::speculation::{Owner, Window};
use crate::amd::Program;
use crate::amd::address::{LDS_APERTURE, READ_GRANULE, SCRATCH_APERTURE};
use crate::amd::launch::Launch;
use crate::amd::program::CODE_STARTS;
use crate::backend::vulkan::driver::{Buffer, Device, Limits};
use crate::base::memory::{Contents, POISON};
use crate::exec::{Region, Stop};

const MAX_BANKS: usize = 1 << (32 - BANK_SHIFT);
const MAX_LOCKS: usize = 1 << 16;

/// A launch up to this size is one batch, and its LDS and scratch memory share the buffers' bank.
const SMALL_LANES: usize = 4096;
const SMALL_LOCAL_BYTES: usize = BATCH_BYTES / 8;

pub struct HeapLayout<'a> {
    /// The launch's buffers, and then the code.
    regions: Vec<(Region<'a>, Place)>,
    /// The length of each bank that all batches share.
    banks: Vec<usize>,
    lds: Local,
    scratch: Local,
    /// The length of the bank that each batch has to itself, if it has one.
    own_bank: Option<usize>,
    pub groups_per_batch: usize,
}

#[derive(Clone, Default)]
struct Place {
    bank: usize,
    bytes: Range<usize>,
}

/// LDS or scratch memory.
struct Local {
    /// For one group or lane.
    length: u32,
    /// From its start to the end of both.
    place: Place,
}

pub struct Heap {
    pub table: Buffer,
    pub locks: Buffer,
    pub banks: Vec<Buffer>,
}

impl<'a> HeapLayout<'a> {
    pub fn new(program: &'a Program, launch: &Launch<'a>, limits: &Limits) -> Result<HeapLayout<'a>, Stop> {
        let lanes = launch.grid.waves_per_group() * launch.grid.wave as usize;
        let [lds, scratch] =
            [launch.lds, launch.scratch].map(|bytes| (bytes as usize).next_multiple_of(CELL_BYTES));
        let (groups, per_group) = (launch.grid.group_count(), lds + scratch * lanes);
        let is_small = groups * lanes <= SMALL_LANES && groups * per_group <= SMALL_LOCAL_BYTES;
        let groups_per_batch = groups_that_fit(launch, per_group).min(groups);
        let (lds_bytes, local_bytes) = (lds * groups_per_batch, per_group * groups_per_batch);

        let mut banks = Banks { lengths: vec![0], limits };
        let code = Region { address: program.address, bytes: launch.changed_code.unwrap_or(&program.code) };
        let place = |region: Region<'a>| Ok((region, banks.place(region.bytes.len(), "a buffer")?));
        let regions = launch.memory.iter().copied().chain([code]).map(place).collect::<Result<_, Stop>>()?;
        let has_own_bank = !is_small && local_bytes > 0;
        if has_own_bank {
            banks.lengths.push(0);
        }
        let Place { bank, bytes } = banks.place(local_bytes, "the LDS and scratch memory of a group")?;
        let own_bank = banks.lengths.pop_if(|_| has_own_bank);
        let part =
            |length, skip| Local { length, place: Place { bank, bytes: bytes.start + skip..bytes.end } };
        let (lds, scratch) = (part(launch.lds, 0), part(launch.scratch, lds_bytes));
        Ok(HeapLayout { regions, banks: banks.lengths, lds, scratch, own_bank, groups_per_batch })
    }

    pub fn bank_count(&self) -> u32 {
        self.banks.len() as u32 + u32::from(self.own_bank.is_some())
    }

    /// Whether batches would overwrite each other's LDS or scratch memory.
    pub fn needs_one_batch(&self) -> bool {
        self.own_bank.is_none() && !self.lds.place.bytes.is_empty()
    }

    pub fn table_rows(&self) -> usize {
        (self.regions.len() + 3).next_power_of_two()
    }

    pub fn lock_count(&self) -> usize {
        let bytes = self.banks.iter().chain(&self.own_bank).sum::<usize>();
        (bytes / CELL_BYTES).next_power_of_two().min(MAX_LOCKS)
    }

    /// What the table says, for a shader that has it as constants.
    pub fn windows(&self, waves_per_group: u32) -> Vec<Window> {
        let window = |address, [readable, writable]: [u32; 2], place: &Place, owner| Window {
            address,
            readable,
            writable,
            bank: place.bank as u32,
            first_byte: place.bytes.start as u32,
            owner,
        };
        let of_region = |(region, place): &(Region, Place)| {
            let writable = if CODE_STARTS.contains(&region.address) { 0 } else { region.bytes.len() as u32 };
            window(region.address, [place.bytes.len() as u32, writable], place, Owner::Launch)
        };
        let stride = |local: &Local| local.length.next_multiple_of(CELL_BYTES as u32);
        let locals = [
            (LDS_APERTURE, &self.lds, Owner::Group { waves: waves_per_group, stride: stride(&self.lds) }),
            (SCRATCH_APERTURE, &self.scratch, Owner::Lane { stride: stride(&self.scratch) }),
        ];
        let locals =
            locals.map(|(address, local, owner)| window(address, [local.length; 2], &local.place, owner));
        let mut windows = Vec::from_iter(self.regions.iter().map(of_region).chain(locals));
        windows.sort_by_key(|window| window.address);
        windows
    }

    pub fn upload(&self, device: &Device) -> Result<Heap, Stop> {
        let mut banks = self
            .banks
            .iter()
            .map(|&length| device.buffer(length.max(CELL_BYTES)))
            .collect::<Result<Vec<_>, _>>()?;
        for (region, place) in &self.regions {
            let (bytes, padding) =
                banks[place.bank].write(place.bytes.clone()).split_at_mut(region.bytes.len());
            bytes.copy_from_slice(region.bytes);
            padding.fill(POISON);
        }
        if let Some(bank) = banks.get_mut(self.lds.place.bank) {
            bank.write(self.lds.place.bytes.clone()).fill(POISON);
        }
        let rows = self.table();
        let mut table = device.buffer(size_of_val(rows.as_slice()))?;
        table.write(0..table.length()).copy_from_slice(bytemuck::cast_slice(&rows));
        Ok(Heap { table, locks: filled(device, 4 * self.lock_count(), 0)?, banks })
    }

    pub fn new_own_bank(&self, device: &Device) -> Result<Option<Buffer>, Stop> {
        self.own_bank.map(|length| filled(device, length, POISON)).transpose()
    }

    fn table(&self) -> Vec<[u32; 4]> {
        let regions =
            self.regions.iter().map(|(region, place)| (region.address, region.bytes.len() as u32, place));
        let locals = [(LDS_APERTURE, &self.lds), (SCRATCH_APERTURE, &self.scratch)];
        let nowhere = Place::default();
        let mut rows: Vec<_> = [(0, 0, &nowhere)].into_iter().chain(regions).collect();
        rows.extend(locals.map(|(address, local)| (address, local.length, &local.place)));
        rows.resize(self.table_rows(), (u64::MAX, 0, &nowhere));
        rows.sort_by_key(|&(address, ..)| address);
        let words = |(address, length, place): (u64, u32, &Place)| {
            let place = (place.bank << BANK_SHIFT) | (place.bytes.start / CELL_BYTES);
            [address as u32, (address >> 32) as u32, length, place as u32]
        };
        rows.into_iter().map(words).collect()
    }

    /// The buffers as they are in `heap`, or as they were if the program touches no memory.
    pub fn contents(&self, heap: Option<Heap>) -> Result<Vec<Contents>, Stop> {
        let buffers = self.regions[..self.regions.len() - 1].iter();
        let Some(heap) = heap else {
            return Ok(buffers.map(|(region, _)| Box::new(region.bytes.to_vec()) as Contents).collect());
        };
        let banks = heap
            .banks
            .into_iter()
            .map(|bank| bank.into_contents().map(Arc::new))
            .collect::<Result<Vec<_>, _>>()?;
        let part = |(region, place): &(Region, Place)| {
            let bytes = place.bytes.start..place.bytes.start + region.bytes.len();
            Box::new(BankPiece { bank: banks[place.bank].clone(), bytes }) as Contents
        };
        Ok(buffers.map(part).collect())
    }
}

struct Banks<'a> {
    lengths: Vec<usize>,
    limits: &'a Limits,
}

impl Banks<'_> {
    fn place(&mut self, length: usize, what: &str) -> Result<Place, Stop> {
        let range = u64::from(self.limits.storage_range);
        let capacity = range.min(self.limits.allocation_bytes) as usize;
        let padded = length.next_multiple_of(READ_GRANULE);
        if padded > capacity {
            let limit =
                if capacity as u64 == range { "maxStorageBufferRange" } else { "maxMemoryAllocationSize" };
            return Err(Stop::Unsupported(format!(
                "{what} has {length} bytes, and the device's {limit} is {capacity}"
            )));
        }
        if self.lengths.last().is_none_or(|used| used + padded > capacity) {
            self.lengths.push(0);
        }
        if self.lengths.len() > MAX_BANKS {
            let message = format!(
                "the buffers need more than {MAX_BANKS} times the device's maxStorageBufferRange of {range}"
            );
            return Err(Stop::Unsupported(message));
        }
        let bank = self.lengths.len() - 1;
        self.lengths[bank] += padded;
        Ok(Place { bank, bytes: self.lengths[bank] - padded..self.lengths[bank] })
    }
}

fn filled(device: &Device, length: usize, byte: u8) -> Result<Buffer, Stop> {
    let mut buffer = device.buffer(length)?;
    buffer.write(0..length).fill(byte);
    Ok(buffer)
}

/// One buffer's share of a bank.
struct BankPiece {
    bank: Arc<Contents>,
    bytes: Range<usize>,
}

impl AsRef<[u8]> for BankPiece {
    fn as_ref(&self) -> &[u8] {
        &(**self.bank).as_ref()[self.bytes.clone()]
    }
}
