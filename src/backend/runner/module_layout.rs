//! The memory of a runner's module: the request's blocks, and the buffers that the reply adds.
//!
//! None lies at its guest address. Only a value that is a device address is translated for a driver, and a
//! translator's page table holds both kinds side by side: they must not be the same number.

use std::ops::Range;

use super::protocol::{Element, MemoryBlock, Relocation, Request};
use crate::amd::address::READ_GRANULE;
use crate::base::memory::Contents;
use crate::exec::{Addresses, Bound, Region, Stop};

/// No round number, and far above a case's buffers.
const FIRST_ADDRESS: u64 = 0x6b5d_2c41_7300;
const ADDRESS_GAP: u64 = 1 << 28;

/// Of the buffers that a reply adds.
const MOST_ADDED_BYTES: usize = 1 << 30;
const MOST_BUFFERS: usize = 1 << 16;

pub struct ModuleLayout<'a> {
    /// The request's memory, and then its code. They are the first buffers.
    blocks: Vec<&'a MemoryBlock>,
    /// Each with its device address.
    buffers: Vec<(u64, Vec<u8>)>,
    added_bytes: usize,
    pub address_holders: Vec<usize>,
    pub addresses: Addresses,
}

impl<'a> ModuleLayout<'a> {
    pub fn new(request: &'a Request) -> ModuleLayout<'a> {
        let mut layout = ModuleLayout {
            blocks: request.memory.iter().chain([&request.code]).collect(),
            buffers: Vec::new(),
            added_bytes: 0,
            address_holders: Vec::new(),
            addresses: Addresses::default(),
        };
        for block in layout.blocks.clone() {
            // A program may read to the end of its last granule, and a translator reads whole words.
            let mut bytes = block.data.clone();
            bytes.resize(padded_length(block), 0);
            layout.add(bytes);
        }
        layout
    }

    pub fn regions(&self) -> Vec<Region<'_>> {
        self.buffers.iter().map(|(address, bytes)| Region { address: *address, bytes }).collect()
    }

    /// The bytes that an element stands for. An error says what is wrong with it.
    pub fn place(&mut self, element: &Element) -> Result<Bound, String> {
        let bytes = match element {
            &Element { address: Some(address), bytes, data: None, zeros: None, ref relocations } if relocations.is_empty() => {
                return self.guest_range(address, bytes);
            }
            Element { address: None, bytes: None, data: Some(data), zeros: None, .. } => {
                self.reserve(data.0.len())?;
                data.0.clone()
            }
            &Element { address: None, bytes: None, data: None, zeros: Some(zeros), .. } => {
                self.reserve(zeros)?;
                vec![0; zeros]
            }
            _ => return Err("needs exactly one of `address`, `data` and `zeros`; `bytes` goes with the first, and `relocations` with the others".into()),
        };
        let bytes = self.relocated(bytes, &element.relocations)?;
        self.address_holders.extend((!element.relocations.is_empty()).then_some(self.buffers.len()));
        Ok(self.add(bytes))
    }

    /// The bytes with a device address at each relocation's offset.
    pub fn relocated(&mut self, mut bytes: Vec<u8>, relocations: &[Relocation]) -> Result<Vec<u8>, String> {
        for &Relocation { offset, ref target } in relocations {
            let target = self.place(target).map_err(|why| format!("has a relocation that {why}"))?;
            let address = self.buffers[target.buffer].0 + target.range.start as u64;
            let word = bytes.get_mut(offset..).and_then(<[u8]>::first_chunk_mut).filter(|_| offset % 8 == 0);
            *word.ok_or_else(|| {
                format!("has a relocation at {offset}, where it has no aligned 64-bit word")
            })? = address.to_le_bytes();
            self.addresses.values().insert(address);
        }
        Ok(bytes)
    }

    /// The request's blocks, from what the module has left in the regions.
    pub fn results(&self, after: &[Contents]) -> Result<Vec<MemoryBlock>, Stop> {
        let (code, mut memory) = (self.blocks.len() - 1, Vec::new());
        for (index, block) in self.blocks.iter().enumerate() {
            let (before, after, length) =
                (&self.buffers[index].1, (*after[index]).as_ref(), block.data.len());
            let mut unwritable: Range<usize> = if index == code { 0 } else { length }..before.len();
            if let Some(byte) = unwritable.find(|&at| before[at] != after[at]) {
                return Err(Stop::stray_store(byte as isize, length, block.address));
            }
            memory.push(MemoryBlock { address: block.address, data: after[..length].to_vec() });
        }
        memory.truncate(code);
        Ok(memory)
    }

    /// A range that is longer than its block ends with it, as a descriptor's often is.
    fn guest_range(&self, address: u64, bytes: Option<u64>) -> Result<Bound, String> {
        let holds = |block: &&MemoryBlock| {
            address.checked_sub(block.address).is_some_and(|offset| offset < padded_length(block) as u64)
        };
        let buffer =
            self.blocks.iter().position(holds).ok_or_else(|| {
                format!("has the address {address:#x}, which is in no block of the request")
            })?;
        let start = (address - self.blocks[buffer].address) as usize;
        let rest = self.buffers[buffer].1.len() - start;
        Ok(Bound::new(buffer, start..start + bytes.map_or(rest, |bytes| bytes.min(rest as u64) as usize)))
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), String> {
        self.added_bytes = self.added_bytes.saturating_add(bytes);
        if self.added_bytes > MOST_ADDED_BYTES || self.buffers.len() >= MOST_BUFFERS {
            return Err(format!("exceeds the limit of {MOST_BUFFERS} buffers, or of 1 GiB in them"));
        }
        Ok(())
    }

    fn add(&mut self, bytes: Vec<u8>) -> Bound {
        let after = |(address, bytes): &(u64, Vec<u8>)| {
            address + (bytes.len() as u64).next_multiple_of(ADDRESS_GAP) + ADDRESS_GAP
        };
        let bound = Bound::new(self.buffers.len(), 0..bytes.len());
        self.buffers.push((self.buffers.last().map_or(FIRST_ADDRESS, after), bytes));
        bound
    }
}

fn padded_length(block: &MemoryBlock) -> usize {
    block.data.len().max(1).next_multiple_of(READ_GRANULE)
}
