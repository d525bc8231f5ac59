//! Buffers that the host reads and writes in place.
//!
//! Each has memory of its own, so that robust access keeps a stray write out of every other. On a
//! discrete GPU, shaders work on a device-local twin, and changed ranges are copied across.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ash::vk::{self, MemoryPropertyFlags as Memory};

use super::context::{Commands, Owned};
use super::limits::at_most;
use super::{Device, Kind, Stop, lock};
use crate::base::memory::{Contents, HUGE_PAGE_BYTES};

/// Allocating takes up to a millisecond on a GPU, so small buffers are kept for reuse.
const SMALLEST_BYTES: usize = 4096;
const LARGEST_POOLED_BYTES: usize = 1 << 20;
const POOL_BYTES: usize = 16 << 20;
const POOL_BUFFERS: usize = 64;

/// A copy that takes this long has hung.
const COPY_TIME: Duration = Duration::from_secs(60);

pub type Pool = Arc<Mutex<Vec<Storage>>>;

pub struct Storage {
    owned: Owned,
    capacity: usize,
    host: vk::Buffer,
    /// The same as `host`, unless buffers are staged.
    local: vk::Buffer,
    mapped: NonNull<u8>,
}

// SAFETY: the mapping belongs to this storage alone, and is written only through `&mut`.
unsafe impl Send for Storage {}
unsafe impl Sync for Storage {}

pub struct Buffer {
    /// `None` only while it is dropped.
    storage: Option<Storage>,
    pool: Pool,
    length: usize,
    /// What the host has written and the twin has not yet received.
    unsent: Vec<Range<usize>>,
    /// A shader may have changed the twin.
    stale: bool,
}

impl Device {
    /// A buffer whose contents are unspecified.
    pub fn buffer(&self, length: usize) -> Result<Buffer, Stop> {
        at_most("maxMemoryAllocationSize", length as u64, self.info.limits.allocation_bytes)?;
        let is_pooled = length <= LARGEST_POOLED_BYTES;
        let capacity = if is_pooled { length.next_power_of_two().max(SMALLEST_BYTES) } else { length };
        let spare = {
            let mut spares = lock(&self.spare_buffers);
            spares.iter().rposition(|spare| spare.capacity == capacity).map(|at| spares.remove(at))
        };
        let storage = Some(spare.map_or_else(|| self.storage(capacity), Ok)?);
        Ok(Buffer {
            storage,
            pool: Arc::clone(&self.spare_buffers),
            length,
            unsent: Vec::new(),
            stale: false,
        })
    }

    fn storage(&self, capacity: usize) -> Result<Storage, Stop> {
        let mut owned = Owned::new(&self.context);
        let coherent = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
        let (host, memory) =
            self.allocate(&mut owned, capacity, &[coherent | Memory::HOST_CACHED, coherent])?;
        let local = match self.stages_buffers {
            true => self.allocate(&mut owned, capacity, &[Memory::DEVICE_LOCAL])?.0,
            false => host,
        };
        // SAFETY: the memory is host-visible and not yet mapped.
        let mapped =
            unsafe { self.context.device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) }?;
        let mapped = NonNull::new(mapped.cast()).ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
        if self.info.kind == Kind::Software && capacity >= 2 * HUGE_PAGE_BYTES {
            advise_huge_pages(mapped, capacity);
        }
        Ok(Storage { owned, capacity, host, local, mapped })
    }

    fn allocate(
        &self,
        owned: &mut Owned,
        bytes: usize,
        choices: &[Memory],
    ) -> Result<(vk::Buffer, vk::DeviceMemory), Stop> {
        use vk::BufferUsageFlags as Usage;
        let addressable = self.info.has("bufferDeviceAddress");
        let usage = (Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::INDIRECT_BUFFER)
            | (Usage::STORAGE_TEXEL_BUFFER | Usage::UNIFORM_TEXEL_BUFFER)
            | (Usage::VERTEX_BUFFER | Usage::INDEX_BUFFER)
            | (Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
            | if addressable { Usage::SHADER_DEVICE_ADDRESS } else { Usage::empty() };
        let info = vk::BufferCreateInfo::default().size(bytes as u64).usage(usage);
        // SAFETY: the size is not zero, and the memory meets the buffer's requirements.
        unsafe {
            let buffer = owned.create(|device| device.create_buffer(&info, None))?;
            let requirements = self.context.device.get_buffer_memory_requirements(buffer);
            let memory = owned.allocate(requirements, choices, addressable)?;
            self.context.device.bind_buffer_memory(buffer, memory, 0)?;
            Ok((buffer, memory))
        }
    }
}

impl Buffer {
    pub fn length(&self) -> usize {
        self.length
    }

    /// Bytes for the caller to overwrite, all of them. The next dispatch sees them.
    pub fn write(&mut self, range: Range<usize>) -> &mut [u8] {
        if self.is_staged() && !range.is_empty() {
            self.unsent.push(range.clone());
        }
        &mut self.host_mut()[range]
    }

    pub fn read(&mut self, range: Range<usize>) -> Result<&[u8], Stop> {
        assert!(range.end <= self.length, "a read beyond the buffer");
        if self.stale && !range.is_empty() {
            let context = Arc::clone(&self.storage().owned.context);
            context.submit(Instant::now() + COPY_TIME, |commands| {
                if self.record_upload(commands) {
                    commands.barrier();
                }
                self.record_download(commands, range.clone());
            })?;
        }
        Ok(&self.host()[range])
    }

    /// The whole buffer, with no copy on the host.
    pub fn into_contents(self) -> Result<Contents, Stop> {
        let whole = 0..self.length;
        self.into_part(whole)
    }

    pub(super) fn into_part(mut self, range: Range<usize>) -> Result<Contents, Stop> {
        self.read(range.clone())?;
        Ok(Box::new(Mapped(self, range)))
    }

    /// What shaders bind.
    pub(super) fn handle(&self) -> vk::Buffer {
        self.storage().local
    }

    /// Sends what the host wrote, ahead of a shader that may change the buffer. True if it recorded
    /// a copy, which a barrier must follow.
    pub(super) fn record_upload(&mut self, commands: &Commands) -> bool {
        self.stale = self.is_staged();
        let mut unsent = std::mem::take(&mut self.unsent);
        unsent.sort_by_key(|range| range.start);
        // The regions of one copy may not overlap.
        unsent.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        copy(commands, self.storage().host, self.storage().local, &unsent);
        !unsent.is_empty()
    }

    pub(super) fn record_download(&mut self, commands: &Commands, range: Range<usize>) {
        if self.is_staged() && !range.is_empty() {
            self.stale &= range != (0..self.length);
            copy(commands, self.storage().local, self.storage().host, &[range]);
        }
    }

    /// The host's side, whether or not it is current.
    pub(super) fn host_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is at least this long, and a dispatch borrows the buffer until it ends.
        unsafe { std::slice::from_raw_parts_mut(self.storage().mapped.as_ptr(), self.length) }
    }

    fn host(&self) -> &[u8] {
        // SAFETY: as in `host_mut`.
        unsafe { std::slice::from_raw_parts(self.storage().mapped.as_ptr(), self.length) }
    }

    fn is_staged(&self) -> bool {
        self.storage().host != self.storage().local
    }

    fn storage(&self) -> &Storage {
        self.storage.as_ref().expect("only `drop` takes the storage")
    }
}

/// A software driver's memory is the process's own, and has not been touched yet.
fn advise_huge_pages(start: NonNull<u8>, length: usize) {
    let skipped = start.align_offset(HUGE_PAGE_BYTES);
    // SAFETY: the range lies in the mapping, and this advice changes no byte of it.
    #[cfg(target_os = "linux")]
    unsafe {
        let whole_pages = (length - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        rustix::mm::madvise(
            start.add(skipped).as_ptr().cast(),
            whole_pages,
            rustix::mm::Advice::LinuxHugepage,
        )
        .ok();
    }
}

fn copy(commands: &Commands, from: vk::Buffer, to: vk::Buffer, ranges: &[Range<usize>]) {
    let region = |range: &Range<usize>| {
        let start = range.start as u64;
        vk::BufferCopy { src_offset: start, dst_offset: start, size: range.len() as u64 }
    };
    let regions: Vec<vk::BufferCopy> = ranges.iter().map(region).collect();
    if !regions.is_empty() {
        // SAFETY: the ranges lie in both buffers, and do not overlap.
        unsafe { commands.device.cmd_copy_buffer(commands.handle, from, to, &regions) };
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let is_reusable = |it: &Storage| it.capacity <= LARGEST_POOLED_BYTES && !it.owned.context.is_stuck();
        let Some(storage) = self.storage.take().filter(is_reusable) else { return };
        let mut spares = lock(&self.pool);
        spares.push(storage);
        while spares.len() > POOL_BUFFERS
            || spares.iter().map(|spare| spare.capacity).sum::<usize>() > POOL_BYTES
        {
            spares.remove(0);
        }
    }
}

struct Mapped(Buffer, Range<usize>);

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        &self.0.host()[self.1.clone()]
    }
}
